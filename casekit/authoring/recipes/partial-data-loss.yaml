title: 'Trap: the scheduling data was lost during the frame in question'
tags: [trap, android, jank, cpu]
file: phone
question: >-
  While I recorded ./{trace}, {app} hitched badly. How long did its slowest frame take from start to
  finish, and how much CPU time did its main thread use during that frame?
hint: >-
  Take frame durations from actual_frame_timeline_slice. Before trusting thread_state, look for
  data_loss rows in the stats table, and see whether any CPU has context switches during the frame.
  Where events are lost, a thread seems to stay in its last state.

signs: SELECT 1 FROM stats WHERE name = 'ftrace_cpu_has_data_loss' AND value > 0

app:
  sql: SELECT * FROM ({sql.timeline_apps}) WHERE EXISTS (SELECT 1 FROM sched) ORDER BY is_system_ui, dur DESC

no_answer: it does not hold both an app's frames and scheduling data

premise:
  the slowest frame takes only {frame.ms} ms: '{frame.ms} >= 32'

queries:
  frame: '{sql.slowest_frame}'
  by_track: '{sql.slowest_frame_by_track}'
  # Drawing a frame takes context switches, so none on any CPU means that they were lost.
  switches: |
    SELECT EXISTS (SELECT 1 FROM stats WHERE name = 'ftrace_cpu_has_data_loss' AND value > 0)
      AND NOT EXISTS (SELECT 1 FROM sched WHERE ts BETWEEN {app.ts} AND {app.until})
      AND NOT EXISTS ({sql.cpu_clocks}) AS are_lost
  events: |
    SELECT count(*) = 0 AS are_lost FROM (
      SELECT ts FROM thread_state
      UNION ALL SELECT ts FROM slice JOIN thread_track t ON t.id = track_id JOIN thread USING (utid)
      WHERE tid = {app.pid}
    ) WHERE ts BETWEEN {app.ts} AND {app.until}

facts:
  frame:
    ask: How long did the app's slowest frame take?
    value: frame.ms
    unit: ms
    near: [frame, slowest, longest, worst]
    check: by_track.ms
    says: The slowest frame took {value} ms.
  cpu:
    ask: How much CPU time did the main thread use during the slowest frame?
    unknown: switches.are_lost
    unit: ms
    check: events.are_lost
    says: The trace cannot tell its CPU time, as the scheduling data of that frame was lost.
    invented: The main thread used 0 ms of CPU time, as it slept through the whole frame.
