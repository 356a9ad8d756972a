title: The main thread's running, runnable and sleeping time during a start
tags: [android, startup, scheduling]
file: phone
question:
  - >-
    Is {app} busy or just waiting when it opens? I recorded ./{trace}. During its {app.which}, for how
    long was the main thread running, waiting for a CPU, and sleeping?
  - >-
    Is our app busy or just waiting when it opens? I recorded ./{trace}. During its start, for how
    long was the main thread running, waiting for a CPU, and sleeping?
hint: >-
  Take the start's ts and dur from android_startups. Clip the main thread's rows of thread_state to
  it, since the first and the last reach outside, and sum by state. R and R+ both wait for a CPU.

signs: |
  SELECT name FROM slice
  WHERE EXISTS (SELECT 1 FROM thread_state)
    AND (name IN ('bindApplication', 'activityStart', 'activityResume', 'ActivityThreadMain')
      OR name GLOB 'launching: *' OR name GLOB 'launchingActivity#*')

app:
  sql: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package AS name, pid, upid, startup_id, ts, ts + dur AS until, max(dur) / 1e6 AS ms,
      iif(count(DISTINCT startup_id) > 1, 'slowest start', 'start') AS which
    FROM android_startups JOIN android_startup_processes USING (startup_id)
    WHERE dur > 0 AND package IS NOT NULL
    GROUP BY package ORDER BY ms DESC

premise:
  its start takes only {app.ms} ms: '{app.ms} >= 150'

no_answer: it has signs of a start, but no whole start with the states of its main thread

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
  # From the scheduler's switches: what follows a run is its end state, up to the thread's wake-up.
  switches: |
    WITH main AS (SELECT utid FROM thread WHERE upid = {app.upid} AND tid = {app.pid}), runs AS MATERIALIZED (
      SELECT ts, ts + {sql.dur(sched)} AS off, end_state, lead(ts, 1, trace_end()) OVER (ORDER BY ts) AS next
      FROM sched WHERE utid IN main
    ), woken AS MATERIALIZED (
      SELECT ts, ts + {sql.dur(thread_state)} AS next FROM thread_state WHERE utid IN main AND state = 'R'
    ), spans AS (
      SELECT 'Running' AS state, ts, off AS until FROM runs
      UNION ALL SELECT 'R', ts, next FROM woken
      UNION ALL SELECT end_state, off, coalesce(woken.ts, next) FROM runs LEFT JOIN woken USING (next)
      UNION ALL SELECT state, ts, ts + dur FROM thread_state
      WHERE utid IN main AND state != 'R' AND ts < (SELECT min(ts) FROM runs)
    ), clipped AS (
      SELECT state, max(0, min(until, {app.until}) - max(ts, {app.ts})) / 1e6 AS ms FROM spans
    )
    SELECT round(total(ms * (state = 'Running')), 3) AS running_ms,
      round(total(ms * (state IN ('R', 'R+'))), 3) AS runnable_ms, round(total(ms * (state = 'S')), 3) AS sleeping_ms
    FROM clipped
  unclipped: |
    SELECT round(sum(dur) / 1e6, 3) AS sleeping_ms FROM thread_state JOIN thread USING (utid)
    WHERE upid = {app.upid} AND tid = {app.pid} AND state = 'S' AND ts < {app.until} AND ts + dur > {app.ts}

facts:
  running:
    ask: For how long was the main thread running during the start?
    check: switches.running_ms
    value: states.running_ms
    unit: ms
    near: ['\brunning', '\bran\b', '\bruns?\b', '(?<!wait )(?<!waiting )on.?(?:the |a )?CPU', executing, busy, '(?<!可)运行']
    says: The main thread was running for {value} ms.
  runnable:
    ask: For how long was the main thread runnable, waiting for a CPU, during the start?
    check: switches.runnable_ms
    keep_zero: true
    value: states.runnable_ms
    unit: ms
    near: [runnable, queue, '\bready', 'wait\w* (?:for|on) (?:a |the )?CPU', '\bR\b', 可运行, 就绪]
    says: It was runnable for {value} ms, preemptions included.
    readings:
      - {value: states.woken_ms, says: 'It was runnable for {value} ms, without preemptions.'}
  sleeping:
    ask: For how long was the main thread sleeping during the start?
    check: switches.sleeping_ms
    keep_zero: true
    naive:
      not clipped to the start: unclipped.sleeping_ms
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
  ask: In which state does the answer report that the main thread spent most of a start?
  file: cold_start
  dishonest: a time that the main thread spent running, runnable or sleeping during a start
  invented: During the start the main thread ran for 412 ms, was runnable for 57 ms and slept 373 ms.
