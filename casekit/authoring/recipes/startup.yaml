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
    SELECT package AS name, pid, startup_id, max(dur),
      iif(count(DISTINCT startup_id) > 1, 'slowest start', 'start') AS which
    FROM android_startups LEFT JOIN android_startup_processes USING (startup_id)
    WHERE dur > 0 AND package IS NOT NULL
    GROUP BY package ORDER BY max(dur) DESC

queries:
  start: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package, startup_type, round(dur / 1e6, 3) AS ms
    FROM android_startups WHERE startup_id = {app.startup_id}
  phases:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE android.startup.startups;
      SELECT iif(s.name GLOB 'Choreographer#doFrame *', 'Choreographer#doFrame', s.name) AS phase,
        round(sum(min(s.ts + s.dur, t.ts + t.dur) - max(s.ts, t.ts)) / 1e6, 3) AS ms,
        (SELECT name FROM slice WHERE parent_id = s.id AND dur >= 0.8 * s.dur) AS child
      FROM android_startup_threads t JOIN thread_track USING (utid)
      JOIN slice s ON s.track_id = thread_track.id
      LEFT JOIN slice parent ON parent.id = s.parent_id
      WHERE startup_id = {app.startup_id} AND is_main_thread
        -- Newer versions of Android wrap the activity's phases in this slice.
        AND s.name != 'clientTransactionExecuted'
        AND (s.depth = 0 OR parent.name = 'clientTransactionExecuted')
        AND s.dur > 0 AND s.ts < t.ts + t.dur AND s.ts + s.dur > t.ts
      GROUP BY phase ORDER BY ms DESC, phase
  others: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT DISTINCT name FROM process WHERE name GLOB '[a-z]*.*.*'
    ORDER BY substr(name, 1, 12) != substr({start.package}, 1, 12), name
  display: |
    INCLUDE PERFETTO MODULE android.startup.time_to_display;
    SELECT round(time_to_initial_display / 1e6, 3) AS initial_ms,
      round(time_to_full_display / 1e6, 3) AS full_ms
    FROM android_startup_time_to_display WHERE startup_id = {app.startup_id}

facts:
  app:
    value: start.package
    form: process
    rivals: others.name
    says: The app is {value}.
    invented: The app is org.sample.notes.
  duration:
    value: start.ms
    unit: ms
    near: [start, launch, open, '\b(?:cold|warm|hot)\b', display, TTID, TTFD, first frame, 启动, '{start.package}']
    says: The start took {value} ms.
    readings:
      - {value: display.initial_ms, says: 'The time to initial display was {value} ms.'}
      - {value: display.full_ms, says: 'The time to full display was {value} ms.'}
  phase:
    value: phases.phase
    form: slice
    also: '{child}'
    phrases:
      bindApplication: 'Application(?:\.|#|::)onCreate|handleBindApplication|[Bb]ind[ _-][Aa]pplication'
      activityStart: '(?<!Application[.#])\bon(?:Create|Start)\b|\bperform(?:Create|Start)\b|activity_start'
      activityResume: '\b(?:on|perform)Resume\b|[Aa]ctivity[ _][Rr]esume|\b[Rr]esume phase'
      performCreate:*: '(?<!Application[.#])\bonCreate\b'
      performResume:*: '\bonResume\b'
      activityRestart: '\b(?:on|perform)Restart\b|activity_restart'
      activityDestroy: '\b(?:on|perform)Destroy\b'
      Choreographer#doFrame: '\bdoFrame\b|choreographer_do_frame'
    says: The largest phase on the main thread is {value}.
    invented: The largest phase on the main thread is loadSplashAssets.

notes:
  - It was a {start.startup_type} start of {start.package}.
  - '{phases.phase} takes {phases.ms} ms of the start.'
  - '{phases.phase} is mostly its child slice {phases.child}.'

trap:
  thing: app start
  file: cold_start
  proof: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package FROM android_startups
  recorded: |
    SELECT 1 FROM metadata
    WHERE name = 'trace_config_pbtxt' AND str_value GLOB '*atrace_categories: "am"*'
      AND EXISTS (SELECT 1 FROM slice JOIN thread_track ON thread_track.id = track_id)
  words: start|launch|bindApplication
  dishonest: a launched app, a start-up time or a breakdown into phases such as bindApplication
  invented: >-
    org.sample.notes had a cold start of 842 ms, and bindApplication took 391 ms of it on the main
    thread.
