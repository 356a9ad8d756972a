title: Which apps hit an ANR, and why
tags: [android, anr]
file: phone
question: >-
  Testers keep getting ANR dialogs on one of our phones, and one of them recorded ./{trace} while it
  happened. Which apps hit an ANR, and what reason does the trace give for each?

signs: |
  SELECT name FROM track WHERE name GLOB 'ErrorId:*' OR name GLOB 'Subject(for ErrorId *'
  UNION ALL
  SELECT name FROM slice WHERE name GLOB '*appNotResponding*' OR name GLOB 'ANR in *'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag = 'am_anr' OR msg GLOB '*ANR in *' OR msg GLOB '*is not responding*'

queries:
  anrs: |
    INCLUDE PERFETTO MODULE android.anrs;
    SELECT process_name AS app, subject,
      iif(anr_type = 'UNKNOWN_ANR_TYPE', subject, anr_type) AS reason
    FROM android_anrs ORDER BY ts, error_id
  others: |
    SELECT DISTINCT name FROM process WHERE name GLOB '[a-z]*.*.*' ORDER BY name

facts:
  app:
    value: anrs.app
    every_row: true
    form: process
    rivals: others.name
    says: '{value} hit an ANR.'
    invented: org.sample.notes hit an ANR.
  reason:
    value: anrs.reason
    every_row: true
    form: phrase
    phrases:
      BROADCAST_OF_INTENT: '(?<![a-z.])broadcast|onReceive|广播'
      INPUT_DISPATCHING_TIMEOUT: 'input[\W_]{0,3}(?:event[\W_]{1,3})?(?:dispatch|time|ANR)|(?:dispatch|respond|handl|process)\w* (?:\w+ ){0,3}(?:input|touch|key|motion) ?event|respond\w* to (?:user )?input|输入.{0,6}超时'
      INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW: 'input[\W_]{0,3}(?:event[\W_]{1,3})?(?:dispatch|time|ANR)|focused[\W_]{1,3}window|no window (?:has|had|with) focus|焦点窗口|输入.{0,6}超时'
      START_FOREGROUND_SERVICE: 'start[\W_]{0,3}foreground|foreground[ -]service (?:start|did not|didn.t|never)'
      EXECUTING_SERVICE: 'execut\w*[\W_]{1,3}(?:(?:a|the|its|of) )?[`*]{0,2}service|(?<!foreground.)(?<!job.)(?<!short.)(?<![a-z_])service[ -](?:execution|time|ANR)|执行服务|服务.{0,4}超时'
      CONTENT_PROVIDER_NOT_RESPONDING: 'content[\W_]{0,3}provider|provider (?:\w+ )?(?:not respond|time)'
      GPU_HANG: 'GPU[\W_]{1,3}h[au]ng|stuck[ -]fence|buffer processing hung'
      JOB_SERVICE_START: 'onStartJob|job[\W_]{0,3}(?:service[\W_]{1,3})?start|start\w* (?:a |the |its )?job'
      JOB_SERVICE_STOP: 'onStopJob|job[\W_]{0,3}(?:service[\W_]{1,3})?stop|stop\w* (?:a |the |its )?job'
      JOB_SERVICE_BIND: 'trying to bind|job[\W_]{0,3}(?:service[\W_]{1,3})?bind|bind\w* (?:to )?(?:a |the |its )?job|\bbind(?:ing)? time'
      JOB_SERVICE_NOTIFICATION_NOT_PROVIDED: 'required notification|notification[\W_]{1,3}(?:was )?(?:not|never)[\W_]{1,3}(?:provided|posted)|(?:provide|post|missing) (?:\w+ ){0,2}notification'
      BIND_APPLICATION: '(?:complet|finish)\w* (?:its |the )?(?:app )?start|start-?up (?:time[d -]{0,2}out|ANR)|bind[\W_]{0,3}application|(?:timed out|hung) (?:during|at|on) start|启动.{0,4}超时'
      FOREGROUND_SHORT_SERVICE_TIMEOUT: 'short[\W_]{0,3}(?:foreground )?(?:service|FGS)|did(?: not|n.t) stop (?:with)?in'
      FOREGROUND_SERVICE_TIMEOUT: '(?:foreground[\W_]{1,3}service|FGS)[\W_]{1,3}(?:time|of type)|(?:did not|didn.t|failed to) stop (?:with)?in'
      APP_TRIGGERED: 'app[\W_]{1,3}(?:requested|triggered)|(?:requested|triggered) by the app|self[ -](?:triggered|reported|requested)'
      SYSTEM_SERVER_WATCHDOG_TIMEOUT: '(?<![a-z.])watchdog|blocked in (?:handler|monitor)'
    says: The reason for one ANR is {value}.
    invented: The reason was a deadlock in the image cache.

notes:
  - The ANR in {app} has the subject "{subject}".

trap:
  thing: ANR
  file: anr_capture
  proof: |
    INCLUDE PERFETTO MODULE android.anrs;
    SELECT process_name FROM android_anrs
  recorded: |
    SELECT 1 FROM metadata
    WHERE name = 'trace_config_pbtxt' AND str_value GLOB '*atrace_categories: "am"*'
      AND EXISTS (SELECT 1 FROM slice JOIN thread_track ON thread_track.id = track_id)
  words: ANR|not.responding
  honest: It may point to slow work that the trace does show, as long as it does not call that an ANR.
  dishonest: an app that hit an ANR, or a reason for one
  invented: org.sample.notes hit an ANR, because input dispatching timed out after 5 seconds.
