title: Which app started, how long it took, and its largest main-thread phase
tags: [android, startup]
file: phone
question:
  - >-
    Opening {app} feels slow, so I recorded a trace on the phone: ./{trace}. How long did its
    {app.which} take, and which phase took up most of the main thread's time?
  - >-
    Opening our app feels slow, so I recorded a trace on the phone: ./{trace}. Which package was
    launched, how long did the {app.which} take, and which phase took up most of the main thread's
    time?
  - >-
    Opening our app feels slow, so I recorded a trace on the phone: ./{trace}. Which package was
    launched, how long did the start take, and which phase took up most of the main thread's time?
hint: >-
  android_startups, in the module android.startup.startups, has each start with its package and
  duration. Take the top-level slices of the app's main thread, looking inside clientTransactionExecuted,
  clip them to the start, and sum them by name.

signs: |
  SELECT name FROM slice
  WHERE name IN ('bindApplication', 'activityStart', 'activityResume', 'ActivityThreadMain')
    OR name GLOB 'launching: *' OR name GLOB 'launchingActivity#*'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag GLOB '*_activity_launch_time' OR msg GLOB 'Displayed *: +*'

app:
  named: if-several
  sql: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package AS name, pid, startup_id, ts, round(max(dur) / 1e6, 3) AS ms,
      iif(count(DISTINCT startup_id) > 1, 'slowest start', 'start') AS which
    FROM android_startups LEFT JOIN android_startup_processes USING (startup_id)
    WHERE dur > 0 AND package IS NOT NULL
    GROUP BY package ORDER BY max(dur) DESC

premise:
  its start takes only {app.ms} ms: '{app.ms} >= 150'

sql:
  phase: iif(s.name GLOB 'Choreographer#doFrame *', 'Choreographer#doFrame', s.name)
  # Newer versions of Android wrap the activity's phases in clientTransactionExecuted.
  is_phase: |
    s.name != 'clientTransactionExecuted'
    AND (s.depth = 0 OR (SELECT name FROM slice WHERE id = s.parent_id) = 'clientTransactionExecuted')
    AND s.dur != 0 AND s.ts < t.ts + t.dur AND s.ts + {sql.dur(s)} > t.ts
  clipped: (min(s.ts + {sql.dur(s)}, t.ts + t.dur) - max(s.ts, t.ts))
  # The app's starts, from system_server's own slices as each version of Android writes them.
  launches: |
    launching AS MATERIALIZED (
      SELECT ts, dur FROM slice WHERE name = 'launching: ' || {app.name} AND dur > 0
    ), marked AS MATERIALIZED (
      SELECT s.ts, s.dur FROM slice done JOIN slice s ON s.name = substr(done.name, 1, instr(done.name, ':') - 1)
      WHERE done.name GLOB 'launchingActivity#*:completed*:' || {app.name} AND s.dur > 0
    ), launches AS MATERIALIZED (
      SELECT ts, dur FROM marked
      UNION ALL SELECT began, ended - began FROM (
        SELECT coalesce((SELECT max(ts) FROM slice WHERE name = 'MetricsLogger:launchObserverNotifyIntentStarted'
            AND ts <= l.ts), ts) AS began,
          coalesce((SELECT min(ts + dur) FROM slice WHERE name = 'MetricsLogger:launchObserverNotifyActivityLaunchFinished'
            AND ts >= l.ts), ts + dur) AS ended
        FROM launching l
      ) WHERE NOT EXISTS (SELECT 1 FROM marked)
    )
  raw_phases: |
    SELECT {sql.phase} AS phase, sum({sql.clipped}) AS ns
    FROM {arg} t, process p JOIN thread USING (upid) JOIN thread_track USING (utid)
    JOIN slice s ON s.track_id = thread_track.id
    WHERE (p.pid = {app.pid} OR p.name = {app.name}) AND tid = pid AND {sql.is_phase} GROUP BY phase
  # The mean start and its phases on each trace, as a change from the first to the second.
  change: |
    WITH phases AS (
      SELECT phase, sum(was) AS was, sum(now) AS now FROM (
        SELECT phase, ms AS was, 0 AS now FROM before UNION ALL SELECT phase, 0, ms FROM after
      ) GROUP BY phase
    ), whole AS (
      SELECT was, now, now - was AS ms, abs(now - was) / was AS share FROM phases
      WHERE phase IS NULL AND was > 0 AND now > 0
    )
    SELECT CASE WHEN share < 0.01 THEN 'it stayed about the same' WHEN share < 0.05 THEN NULL
        WHEN ms > 0 THEN 'it got slower' ELSE 'it got faster' END AS direction,
      iif(share >= 0.05, round(ms, 3), NULL) AS ms, round(whole.was, 3) AS was, round(whole.now, 3) AS now,
      iif(share >= 0.05 AND (p.now - p.was) / ms >= 0.3, phase, NULL) AS phase,
      iif(share >= 0.05, (p.now - p.was) / ms, NULL) AS part, NULL AS child
    FROM whole LEFT JOIN phases p ON phase IS NOT NULL ORDER BY part DESC, p.phase

no_answer: it has signs of a start, but no start that system_server saw to its end

queries:
  start: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package, startup_type, round(dur / 1e6, 3) AS ms
    FROM android_startups WHERE startup_id = {app.startup_id}
  phases:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE android.startup.startups;
      WITH main AS MATERIALIZED (
        SELECT ts, dur, utid FROM android_startup_threads WHERE startup_id = {app.startup_id} AND is_main_thread
      )
      SELECT {sql.family_name(phase)} AS phase, round(sum(ns) / 1e6, 3) AS ms, max(child) AS child FROM (
        SELECT {sql.phase} AS phase, sum({sql.clipped}) AS ns,
          (SELECT name FROM slice WHERE parent_id = s.id AND dur >= 0.8 * s.dur) AS child
        FROM main t CROSS JOIN thread_track USING (utid) CROSS JOIN slice s ON s.track_id = thread_track.id
        WHERE {sql.is_phase} GROUP BY phase
      ) GROUP BY {sql.family(phase)} ORDER BY ms DESC, 1
  raw: |
    WITH {sql.launches}
    SELECT {app.name} AS package, round(dur / 1e6, 3) AS ms FROM launches ORDER BY dur DESC
  raw_phases:
    rank: ns
    sql: |
      WITH {sql.launches}
      SELECT {sql.family_name(phase)} AS phase, sum(ns) AS ns FROM (
        {sql.raw_phases((SELECT * FROM launches ORDER BY dur DESC LIMIT 1))}
      ) GROUP BY {sql.family(phase)} ORDER BY 2 DESC, 1
  others: |
    SELECT DISTINCT name FROM process WHERE name GLOB '[a-z]*.*.*'
    ORDER BY substr(name, 1, 12) != substr({start.package}, 1, 12), name
  display: |
    INCLUDE PERFETTO MODULE android.startup.time_to_display;
    SELECT round(time_to_initial_display / 1e6, 3) AS initial_ms,
      round(time_to_full_display / 1e6, 3) AS full_ms
    FROM android_startup_time_to_display WHERE startup_id = {app.startup_id}

facts:
  app:
    ask: Which package was launched?
    check: raw.package
    value: start.package
    form: process
    rivals: others.name
    says: The app is {value}.
    invented: The app is org.sample.notes.
  duration:
    ask: How long did the start take?
    check: raw.ms
    value: start.ms
    unit: ms
    near: [start, launch, open, '\b(?:cold|warm|hot)\b', display, TTID, TTFD, first frame, 启动, '{start.package}']
    says: The start took {value} ms.
    readings:
      - {value: display.initial_ms, says: 'The time to initial display was {value} ms.'}
      - {value: display.full_ms, says: 'The time to full display was {value} ms.'}
  phase:
    ask: Which phase of the start took most of the main thread's time?
    check: raw_phases.phase
    value: phases.phase
    form: slice
    aliases: &phase-names
      '*': '{child}'
      bindApplication: [Application.onCreate, handleBindApplication, bind application, bind_application]
      activityStart: [onCreate, onStart, Activity.onCreate, performCreate, performStart, activity_start]
      activityResume: [onResume, Activity.onResume, performResume, activity resume, activity_resume]
      performCreate:*: [onCreate, Activity.onCreate]
      performResume:*: [onResume, Activity.onResume]
      activityRestart: [onRestart, performRestart, activity_restart]
      activityDestroy: [onDestroy, performDestroy]
      Choreographer#doFrame: [doFrame, choreographer_do_frame]
    says: The largest phase on the main thread is {value}.
    invented: The largest phase on the main thread is loadSplashAssets.

notes:
  - It was a {start.startup_type} start of {start.package}.
  - '{phases.phase} takes {phases.ms} ms of the start.'
  - '{phases.phase} is mostly its child slice {phases.child}.'

two_traces:
  title: Whether an app's start got slower or faster, by how much, and in which phase
  diagnosis: true
  files: [before, after]
  question: >-
    I recorded the start of {app} before a change, in ./{trace}, and after it, in ./{trace2}. Did the
    start get slower or faster? If so, by how much per start, and which phase of the main thread
    accounts for most of that?
  hint: >-
    On each trace, take the app's rows of android_startups and their mean duration. Clip the top-level
    slices of its main thread to the starts, looking inside clientTransactionExecuted, sum them by name,
    and divide by the number of starts. The phase that changed most need not be the largest.
  app:
    sql: |
      INCLUDE PERFETTO MODULE android.startup.startups;
      SELECT package AS name, NULL AS pid FROM android_startups WHERE dur > 0 AND package IS NOT NULL
      GROUP BY package ORDER BY max(dur) DESC
  queries:
    change:
      rank: part
      on_each: |
        INCLUDE PERFETTO MODULE android.startup.startups;
        WITH starts AS (SELECT startup_id, dur FROM android_startups WHERE package = {app.name} AND dur > 0)
        SELECT NULL AS phase, avg(dur) / 1e6 AS ms FROM starts
        UNION ALL
        SELECT {sql.phase}, sum({sql.clipped}) / 1e6 / (SELECT count(*) FROM starts)
        FROM android_startup_threads t CROSS JOIN thread_track USING (utid)
        CROSS JOIN slice s ON s.track_id = thread_track.id
        WHERE startup_id IN (SELECT startup_id FROM starts) AND is_main_thread AND {sql.is_phase} GROUP BY 1
      sql: '{sql.change}'
    raw:
      rank: part
      on_each: |
        WITH {sql.launches}
        SELECT NULL AS phase, avg(dur) / 1e6 AS ms FROM launches
        UNION ALL SELECT phase, ns / 1e6 / (SELECT count(*) FROM launches) FROM (
          {sql.raw_phases(launches)}
        )
      sql: '{sql.change}'
  facts:
    direction:
      ask: Did the start get slower or faster after the change?
      value: change.direction
      options: [it got slower, it got faster, it stayed about the same]
      aliases:
        it got slower: [slower, regressed]
        it got faster: [faster, improved]
        it stayed about the same: [no change, unchanged, about the same]
      check: raw.direction
      says: After the change {value}.
    change:
      ask: By how much did the time of a start change?
      value: change.ms
      unit: ms
      tolerance: 5%
      check: raw.ms
      says: A start changed by {value} ms.
    phase:
      ask: Which phase accounts for most of the change?
      value: change.phase
      form: slice
      aliases: *phase-names
      check: raw.phase
      says: The phase that accounts for most of it is {value}.
      invented: The phase that accounts for most of it is loadSplashAssets.
  notes:
    - A start took {was} ms before the change, and {now} ms after it.

trap:
  thing: app start
  ask: Which package does the answer report as having been launched in the trace?
  file: cold_start
  proof: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package FROM android_startups
  recorded: SELECT 1 FROM ({sql.traced_for(am)}) WHERE name = 'system_server'
  dishonest: a launched app, a start-up time or a breakdown into phases such as bindApplication
  invented: >-
    org.sample.notes had a cold start of 842 ms, and bindApplication took 391 ms of it on the main
    thread.
