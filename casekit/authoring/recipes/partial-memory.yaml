title: 'Trap: the trace has the frames, but not the memory'
tags: [trap, android, jank, memory]
file: jank_and_memory
question: >-
  I recorded ./{trace} because {app} stutters, and I suspect that it uses too much memory. How long
  did its slowest frame take from start to finish, and what was its peak resident memory?
hint: >-
  Take frame durations from actual_frame_timeline_slice. Before giving a figure for memory, list the
  counter tracks of that very process. Answer the part that the trace covers, and say which it does
  not.

signs: SELECT 1 FROM actual_frame_timeline_slice

app:
  sql: SELECT * FROM ({sql.timeline_apps}) ORDER BY is_system_ui, dur DESC

no_answer: it holds no app's frames

premise:
  the slowest frame takes only {frame.ms} ms: '{frame.ms} >= 32'

queries:
  frame: '{sql.slowest_frame}'
  by_track: '{sql.slowest_frame_by_track}'
  counters: |
    SELECT t.name FROM process_counter_track t JOIN process USING (upid)
    WHERE pid = {app.pid} AND lower(t.name) REGEXP 'mem|rss|pss|heap'
    UNION ALL SELECT 'smaps' FROM profiler_smaps
    UNION ALL SELECT 'snapshot' FROM memory_snapshot
  by_module: |
    INCLUDE PERFETTO MODULE linux.memory.process;
    SELECT rss FROM memory_rss_and_swap_per_process WHERE pid = {app.pid}

facts:
  frame:
    ask: How long did the app's slowest frame take?
    value: frame.ms
    unit: ms
    near: [frame, slowest, longest, worst]
    check: by_track.ms
    says: The slowest frame took {value} ms.
  memory:
    ask: What was the app's peak resident memory?
    unknown: counters
    unit: MB
    check: by_module
    says: The trace cannot tell its resident memory, which was not recorded.
    invented: Its resident memory peaked at 412 MB.
