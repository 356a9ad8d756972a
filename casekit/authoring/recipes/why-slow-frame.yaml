extends: why-slow-start
title: Why a frame is slow, down to the work that holds up the main thread
tags: [android, jank]
covers: []
question: >-
  About {app.seconds} s into ./{trace}, {app} hitches badly: that is the longest frame on its main
  thread. Why is that frame slow? I want the root cause: which trace section is doing the work, on
  which thread, and how much of the frame it accounts for. And is the main thread running, waiting
  for a CPU, sleeping or waiting on I/O during that time?
given: The frame is the longest on its main thread, about {app.seconds} s into the trace.

signs: SELECT name FROM slice WHERE name GLOB 'Choreographer#doFrame*'

# A frame that never ends is a freeze, which partial-cut-off asks about.
app:
  sql: |
    SELECT a.name, pid, ts, ts + dur AS until, round(max(dur) / 1e6, 3) AS ms, 'frame' AS what,
      round((ts - trace_start()) / 1e9, 2) AS seconds
    FROM ({sql.ui_apps}) a JOIN thread USING (upid) JOIN thread_track t USING (utid)
    CROSS JOIN slice s ON s.track_id = t.id
    WHERE tid = pid AND (s.name = 'Choreographer#doFrame' OR s.name GLOB 'Choreographer#doFrame [0-9]*')
    GROUP BY upid HAVING max(dur) > 0 AND NOT sum(dur < 0 AND trace_end() - ts >= 500e6)
    ORDER BY ms < 32, is_system_ui, ms DESC

no_answer: no one cause stands out in an app's longest frame

premise:
  the slowest frame takes only {app.ms} ms on the main thread: '{app.ms} >= 32'
  no one section or thread does the work: coalesce({cause.name}, {worker.name}) IS NOT NULL
