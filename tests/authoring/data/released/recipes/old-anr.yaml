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
    SELECT process_name AS app, subject, CASE
        WHEN anr_type = 'UNKNOWN_ANR_TYPE' THEN subject
        -- One of the two input types is a kind of the other, so together they are one reason.
        WHEN anr_type GLOB 'INPUT_*' THEN (SELECT min(anr_type) FROM android_anrs WHERE anr_type GLOB 'INPUT_*')
        ELSE anr_type END AS reason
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
      BROADCAST_OF_INTENT: '(?<![a-z.])broadcast|onReceive|\breceiver (?:\w+ )?(?:time|ANR|did|took|hung)|广播'
      INPUT_DISPATCHING_TIMEOUT: 'input[\W_]{0,3}(?:event[\W_]{1,3})?(?:dispatch|time|ANR)|(?:dispatch|respon[ds]|handl|process|consum)(?!or)\w* (?:\w+ ){0,3}`?(?:(?:input|touch|key|motion|focus) ?event|(?:input|touch)\b)|(?:input|touch|key|motion) ?events? (?:\w+ )?(?:not|never|un)|输入.{0,6}超时'
      INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW: 'input[\W_]{0,3}(?:event[\W_]{1,3})?(?:dispatch|time|ANR)|focused[\W_]{1,3}window|no window (?:has|had|with) focus|焦点窗口|输入.{0,6}超时'
      START_FOREGROUND_SERVICE: 'start[\W_]{0,3}foreground|(?:foreground[ -]service|FGS)[ -]start|(?:foreground service|FGS) (?:did not|didn.t|never|failed to) (?!stop)|promot\w* (?:\w+ ){0,4}foreground'
      EXECUTING_SERVICE: 'execut\w*[\W_]{1,3}(?:(?:a|the|its|of) )?[`*]{0,2}[\w./]*service|(?<!foreground.)(?<!job.)(?<!job)(?<!short.)(?<!short)service[`*]*[ -](?:time|ANR|(?:\w+ ){0,4}execut)|执行服务|服务.{0,4}超时'
      CONTENT_PROVIDER_NOT_RESPONDING: 'content[\W_]{0,3}provider|provider (?:\w+ )?(?:not respond|time|ANR|hung)|unresponsive provider'
      GPU_HANG: 'GPU[\W_]{1,3}(?:is |was )?h[au]ng|hung GPU|stuck[ -]fence|buffer processing hung'
      JOB_SERVICE_START: 'onStartJob|job[\W_]{0,3}(?:service[\W_]{1,3})?(?:did not |didn.t |failed to )?start|start\w* (?:a |the |its )?job'
      JOB_SERVICE_STOP: 'onStopJob|job[\W_]{0,3}(?:service[\W_]{1,3})?(?:did not |didn.t |failed to )?stop|stop\w* (?:a |the |its )?job'
      JOB_SERVICE_BIND: '(?:trying to|while|not|n.t|failed to) bind(?:ing)?\b(?! app)|job[\W_]{0,3}(?:service[\W_]{1,3})?bind|bind\w* (?:to )?(?:a |the |its )?job|\bbind(?:ing)? time'
      JOB_SERVICE_NOTIFICATION_NOT_PROVIDED: 'required notification|notification[\W_]{1,3}(?:was )?(?:not|never)[\W_]{1,3}(?:provided|posted)|(?:provid|post|show|missing)\w* (?:\w+ ){0,2}notification|setNotification'
      BIND_APPLICATION: '(?:complet|finish)\w* (?:its |the )?(?:app )?(?:start|launch)|(?:start-?up|launch|(?:app|process)[ -]start) (?:time[d -]{0,2}out|ANR|(?:did not|didn.t|never) (?:complet|finish))|bind[\W_]{0,3}application|(?:time[d -]{0,2}out|hung|stuck) (?:during|at|on|in|while) (?:app )?(?:start|launch)(?!\w* (?:a |the |its )?(?:job|foreground))(?!Foreground)|(?:failed|too long) to (?:start|launch)(?: up| in time| within|[.,;)]|$)|启动.{0,4}超时'
      FOREGROUND_SHORT_SERVICE_TIMEOUT: 'short[\W_]{0,3}(?:foreground )?(?:service|FGS)|did(?: not|n.t) stop within a timeout|(?:foreground[ -]service|FGS) (?:time[d -]{0,2}out|(?:did not|didn.t|failed to) stop)'
      FOREGROUND_SERVICE_TIMEOUT: '(?<!short.)(?:foreground[\W_]{1,3}service|FGS)[\W_]{1,3}(?:time|of type|(?:did not|didn.t|failed to) stop|(?:ran|exceeded) (?:\w+ ){0,3}(?:long|time))|did(?: not|n.t) stop within its timeout'
      APP_TRIGGERED: 'app[\W_]{1,3}(?:itself )?(?:requested|triggered)|(?:requested|triggered) by the app|self[ -](?:triggered|reported|requested)'
      SYSTEM_SERVER_WATCHDOG_TIMEOUT: '(?<![a-z.])watchdog|blocked in (?:handler|monitor)'
      # The same, from an engine that has no type for it.
      Blocked in * for *: '(?<![a-z.])watchdog|blocked in (?:handler|monitor)'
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
