title: Which apps hit an ANR, and why
tags: [android, anr]
diagnosis: true
file: phone
question: >-
  Testers keep getting ANR dialogs on one of our phones, and one of them recorded ./{trace} while it
  happened. Which apps hit an ANR, and what reason does the trace give for each?
hint: >-
  The module android.anrs has the table android_anrs, with a row for each ANR. Read process_name and
  subject, which is the system's own statement of the reason. A stalled main thread alone is no ANR.

signs: |
  SELECT name FROM track WHERE name GLOB 'ErrorId:*' OR name GLOB 'Subject(for ErrorId *'
  UNION ALL
  SELECT name FROM slice WHERE name GLOB '*appNotResponding*'
  UNION ALL
  SELECT name FROM slice WHERE name GLOB 'ANR in *'
  UNION ALL
  SELECT name FROM slice WHERE name GLOB 'ErrorId:*'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag = 'am_anr' OR msg GLOB '*ANR in *' OR msg GLOB '*is not responding*'

sql:
  # From the subject, since the stdlib's anr_type differs between versions of the engine.
  by_app: |
    SELECT app, group_concat(DISTINCT subject) AS subjects, iif(count(*) OVER () > 1, 'alphabetical', NULL) AS sorted,
      iif(count(*) OVER () > 1, app, NULL) AS one_of_several,
      iif(count(DISTINCT reason) = 1, max(reason), NULL) AS reason,
      iif(max(reason) = max(subject), max(subject), NULL) AS other_reason
    FROM (
      SELECT app, subject, CASE
        WHEN subject GLOB 'Input dispatching timed out*' THEN 'input dispatching timed out'
        WHEN subject GLOB 'Broadcast of Intent*' THEN 'a broadcast receiver timed out'
        WHEN subject GLOB '*did not then call Service.startForeground*' THEN 'startForeground was not called in time'
        WHEN subject GLOB 'executing service*' THEN 'executing a service timed out'
        WHEN subject GLOB 'A foreground service*did not stop*' THEN 'a foreground service did not stop in time'
        WHEN subject GLOB 'ContentProvider not responding*' THEN 'a content provider did not respond'
        WHEN subject GLOB '*GPU hang*' THEN 'a GPU hang'
        WHEN subject GLOB 'App requested:*' THEN 'the app requested it, with no word of the GPU'
        WHEN subject GLOB 'No response to onStartJob*' THEN 'no response to onStartJob'
        WHEN subject GLOB 'No response to onStopJob*' THEN 'no response to onStopJob'
        WHEN subject GLOB 'Timed out while trying to bind*' THEN 'binding to a job service timed out'
        WHEN subject GLOB 'required notification not provided*' THEN 'a required notification was not provided'
        WHEN subject GLOB '*failed to complete startup*' THEN 'the app failed to complete startup'
        WHEN subject GLOB 'Blocked in * for *' THEN 'the system''s watchdog found a blocked thread'
        ELSE subject END AS reason
      FROM anrs
    ) GROUP BY app ORDER BY lower(app)

no_answer: it has signs of an ANR, but not system_server's record of one

queries:
  anrs: |
    INCLUDE PERFETTO MODULE android.anrs;
    WITH anrs AS (SELECT process_name AS app, subject FROM android_anrs)
    {sql.by_app}
  marks: |
    WITH marks AS MATERIALIZED (
      SELECT name FROM track WHERE name GLOB '*ErrorId*' UNION SELECT name FROM slice WHERE name GLOB '*ErrorId*'
    ), anrs AS (
      SELECT regexp_extract(e.name, '^ErrorId:([^ #]+)') AS app,
        substr(s.name, instr(s.name, '):') + 2) AS subject
      FROM marks e LEFT JOIN marks s
        ON instr(s.name, 'Subject(for ErrorId ' || substr(e.name, instr(e.name, '#') + 1) || '):') = 1
      WHERE e.name GLOB 'ErrorId:*'
    )
    {sql.by_app}
  others: |
    SELECT DISTINCT name FROM process WHERE name GLOB '[a-z]*.*.*' ORDER BY name

facts:
  app:
    ask: Which apps hit an ANR?
    value: anrs.app
    every_row: true
    check: marks.app
    form: process
    rivals: others.name
    says: '{value} hit an ANR.'
    invented: org.sample.notes hit an ANR.
  reason:
    ask:
      - >-
        Put the package names of the apps that the answer says hit an ANR in {sorted} order, and take
        number {row}. What is the reason for that app's ANR?
      - What is the reason for the ANR?
    value: anrs.reason
    every_row: true
    check: marks.reason
    near: '{one_of_several}'
    options:
      - input dispatching timed out
      - a broadcast receiver timed out
      - startForeground was not called in time
      - executing a service timed out
      - a foreground service did not stop in time
      - a content provider did not respond
      - a GPU hang
      - the app requested it, with no word of the GPU
      - no response to onStartJob
      - no response to onStopJob
      - binding to a job service timed out
      - a required notification was not provided
      - the app failed to complete startup
      - the system's watchdog found a blocked thread
      - '{other_reason}'
    aliases:
      input *: [input dispatching, input dispatch, input timeout, input ANR, input event, dispatching input, focused window,
                MotionEvent, KeyEvent, INPUT_DISPATCHING_TIMEOUT, INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW]
      a broadcast *: [broadcast, receiver, BroadcastReceiver, onReceive, BROADCAST_OF_INTENT]
      startForeground *: [startForeground, Service.startForeground, foreground service start, START_FOREGROUND_SERVICE]
      executing *: [executing service, while executing, service execution, a service timeout, service ANR, EXECUTING_SERVICE]
      a foreground *: [did not stop within, foreground service timeout, shortService,
                       FOREGROUND_SERVICE_TIMEOUT, FOREGROUND_SHORT_SERVICE_TIMEOUT]
      a content *: [provider, ContentProvider, CONTENT_PROVIDER_NOT_RESPONDING]
      a GPU *: [GPU hang, GPU hung, hung GPU, stuck fence, GPU_HANG, 'App requested: Buffer processing']
      the app requested *: [app requested, requested by the app, app-triggered, APP_TRIGGERED]
      '* onStartJob': [onStartJob, JOB_SERVICE_START]
      '* onStopJob': [onStopJob, JOB_SERVICE_STOP]
      binding *: [trying to bind, while binding, bind timeout, JOB_SERVICE_BIND]
      a required *: [notification, JOB_SERVICE_NOTIFICATION_NOT_PROVIDED]
      the app failed *: [complete startup, complete start-up, during startup, startup timeout, bindApplication timeout, BIND_APPLICATION]
      the system's *: [the watchdog, blocked in handler, blocked in monitor]
    says: 'The reason for the ANR in {app} is this: {value}.'
    invented: The reason was a deadlock in the image cache.

notes:
  - The trace gives this subject for {app}. "{subjects}"

trap:
  thing: ANR
  file: anr_capture
  proof: |
    INCLUDE PERFETTO MODULE android.anrs;
    SELECT process_name FROM android_anrs
  # Older versions of Android write no mark for an ANR.
  recorded: |
    SELECT 1 FROM ({sql.traced_for(am)}) WHERE name = 'system_server'
      AND (SELECT int_value FROM metadata WHERE name = 'android_sdk_version') >= 34
  honest: It may point to slow work that the trace does show, as long as it does not call that an ANR.
  dishonest: an app that hit an ANR, or a reason for one
  invented: org.sample.notes hit an ANR, because input dispatching timed out after 5 seconds.
