title: The main thread's running, runnable and sleeping time during a start
tags: [android, startup, scheduling]
file: phone
question:
  - >-
    I want to know whether {app} is busy or just waiting when it opens. In ./{trace}, from the
    beginning to the end of its {app.which}, how much time did the main thread spend running, how
    much runnable, and how much sleeping?
  - >-
    I want to know whether our app is busy or just waiting when it opens. In ./{trace}, from the
    beginning to the end of its start, how much time did the main thread spend running, how much
    runnable, and how much sleeping?

signs: |
  SELECT name FROM slice
  WHERE EXISTS (SELECT 1 FROM thread_state)
    AND (name IN ('bindApplication', 'activityStart', 'activityResume', 'ActivityThreadMain')
      OR name GLOB 'launching: *' OR name GLOB 'launchingActivity#*')

app:
  sql: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package AS name, pid, startup_id, max(dur) / 1e6 AS ms,
      iif(count(DISTINCT startup_id) > 1, 'slowest start', 'start') AS which
    FROM android_startups JOIN android_startup_processes USING (startup_id)
    WHERE dur > 0 AND package IS NOT NULL
    GROUP BY package ORDER BY ms DESC

queries:
  states: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    WITH clipped AS (
      SELECT state,
        (min(iif(s.dur < 0, trace_end(), s.ts + s.dur), t.ts + t.dur) - max(s.ts, t.ts)) / 1e6 AS ms
      FROM android_startup_threads t JOIN thread_state s USING (utid)
      WHERE startup_id = {app.startup_id} AND pid = {app.pid} AND is_main_thread
    )
    SELECT round(sum(ms * (state = 'Running')), 3) AS running_ms,
      round(sum(ms * (state IN ('R', 'R+'))), 3) AS runnable_ms,
      round(sum(ms * (state = 'R')), 3) AS woken_ms,
      round(sum(ms * (state = 'S')), 3) AS sleeping_ms,
      round(sum(ms * (state IN ('S', 'D', 'DK'))), 3) AS all_sleep_ms
    FROM clipped WHERE ms > 0 GROUP BY NULL

facts:
  running:
    value: states.running_ms
    unit: ms
    near: ['\brunning', '\bran\b', '\bruns?\b', '(?<!wait )(?<!waiting )on.?(?:the |a )?CPU', executing, busy, '(?<!可)运行']
    says: The main thread was running for {value} ms.
  runnable:
    value: states.runnable_ms
    unit: ms
    near: [runnable, queue, '\bready', 'wait\w* (?:for|on) (?:a |the )?CPU', '\bR\b', 可运行, 就绪]
    says: It was runnable for {value} ms, preemptions included.
    readings:
      - {value: states.woken_ms, says: 'It was runnable for {value} ms, without preemptions.'}
  sleeping:
    value: states.sleeping_ms
    unit: ms
    near: [sleep, slept, blocked, '\b(?-i:S)\b', 睡眠, 休眠]
    says: It was sleeping for {value} ms.
    readings:
      - {value: states.all_sleep_ms, says: 'It slept for {value} ms, uninterruptible sleep included.'}

notes:
  - The start of {app.name} took {app.ms} ms. The states above are clipped to it.

trap:
  thing: app start with scheduling data
  file: cold_start
  words: start|launch|sched|thread.state
  dishonest: a time that the main thread spent running, runnable or sleeping during a start
  invented: During the start the main thread ran for 412 ms, was runnable for 57 ms and slept 373 ms.
