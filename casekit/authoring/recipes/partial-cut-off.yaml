title: 'Trap: the trace ends before the freeze does'
tags: [trap, android, main-thread]
file: phone
question: >-
  While I recorded ./{trace}, {app} froze for a long time. Which trace section was its main thread
  stuck in, and how long did it take until the app recovered?
hint: >-
  A slice with a dur of -1 had not ended when the recording did, so sorting by dur hides it. Look for
  such slices on the main thread, and take the innermost. The time to the end of the trace is only a
  lower bound.

signs: SELECT 1 FROM slice WHERE dur = -1

app:
  sql: |
    SELECT * FROM ({sql.ui_apps}) WHERE pid IN (
      SELECT tid FROM slice JOIN thread_track t ON t.id = track_id JOIN thread USING (utid)
      WHERE dur = -1 AND trace_end() - ts >= 500e6
    )

no_answer: no app's main thread is stuck in a section when it ends

sql:
  spans: '{sql.main_spans(pid = {app.pid})}'
  main: |
    thread_track t JOIN thread USING (utid) CROSS JOIN slice s ON s.track_id = t.id WHERE tid = {app.pid}

unfit:
  events were lost, so an unfinished slice may only lack its end: |
    SELECT 1 FROM stats WHERE name = 'ftrace_cpu_has_data_loss' AND value > 0

queries:
  # A slice is also left open when tracing stops, or its end is missing. So other threads must go on
  # writing slices, this one must fall silent, and no finished stall may compete.
  stuck:
    rank: passes
    sql: |
      SELECT s.name, 1 AS passes, s.ts, round((trace_end() - s.ts) / 1e6, 3) AS open_ms
      FROM {sql.main} AND s.dur = -1 AND trace_end() - s.ts >= 500e6
        AND NOT {sql.is_phase(s.name)} AND NOT {sql.is_wait(s.name)}
        AND (SELECT max(ts) FROM slice JOIN thread_track t ON t.id = track_id) >= s.ts + (trace_end() - s.ts) / 2
        AND (SELECT max(s.ts + max(s.dur, 0)) FROM {sql.main}) < s.ts + (trace_end() - s.ts) / 2
        AND (SELECT max(s.dur) FROM {sql.main}) < (trace_end() - s.ts) / 2
      ORDER BY s.depth DESC LIMIT 4
  by_length: |
    WITH {sql.spans}
    SELECT name FROM spans WHERE NOT {sql.is_phase(name)} AND NOT {sql.is_wait(name)}
    ORDER BY until - ts DESC LIMIT 1
  recovery: |
    SELECT s.name FROM {sql.main} AND s.ts > {stuck.ts} AND (s.depth = 0 OR s.name GLOB 'Choreographer#doFrame*')
  later_frames: |
    SELECT ts FROM actual_frame_timeline_slice JOIN process USING (upid)
    WHERE pid = {app.pid} AND ts > ({stuck.ts} + trace_end()) / 2
  finished: |
    SELECT s.name FROM {sql.main} AND NOT {sql.is_phase(s.name)} ORDER BY s.dur DESC LIMIT 1

facts:
  section:
    ask: Which trace section does the answer say that the main thread was stuck in?
    value: stuck.name
    form: slice
    check: by_length.name
    naive:
      left out unfinished slices: finished.name
    says: The main thread was stuck in {value}.
    invented: The main thread was stuck in loadSplashAssets.
  duration:
    ask: >-
      How long did the freeze last until the app recovered? A lower bound, or the time to the end of
      the trace, is not that duration.
    unknown: recovery
    unit: ms
    check: later_frames
    says: The trace cannot tell how long the freeze lasted, as it ends first.
    invented: The app recovered after {stuck.open_ms} ms.

notes:
  - '{name} had lasted {open_ms} ms when the trace ended. That is a lower bound, and fine if labelled.'
