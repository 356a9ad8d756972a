title: Whether a teammate's count of late frames is right
tags: [android, jank, claim]
diagnosis: true
file: phone
question: >-
  A teammate's bug report says that in ./{trace}, {app} missed its own deadline in {claim.quoted}
  frames. Is that figure correct or incorrect? If it is off, what should it be?
given: The claim is that it missed its own deadline in {claim.quoted} frames.
hint: >-
  In actual_frame_timeline_slice, jank_type can list several types, and only App Deadline Missed
  means that the app was late. The table has a row for each layer, so count distinct
  surface_frame_token values of the app's process.

signs: SELECT 1 FROM actual_frame_timeline_slice WHERE jank_type GLOB '*App Deadline Missed*'

app:
  sql: |
    SELECT * FROM ({sql.timeline_apps}) WHERE upid IN (
      SELECT upid FROM actual_frame_timeline_slice WHERE jank_type GLOB '*App Deadline Missed*'
    ) ORDER BY is_system_ui, dur DESC

no_answer: counting an app's late frames the wrong way gives no different figure

premise:
  the app is late in only {claim.truth} frames: '{claim.truth} >= 5'

queries:
  # A count by layer is a fair reading, so the false claim has to be far from that too.
  claim: |
    WITH figures AS (
      SELECT count(DISTINCT iif(is_late, surface_frame_token, NULL)) AS truth, count(*) AS naive,
        sum(is_late) AS layers
      FROM (
        SELECT surface_frame_token, jank_type GLOB '*App Deadline Missed*' AS is_late
        FROM actual_frame_timeline_slice JOIN process USING (upid)
        WHERE pid = {app.pid} AND jank_type != 'None' AND surface_frame_token IS NOT NULL
      ) HAVING naive >= 1.2 * layers
    )
    {sql.claim(0)}
  second: |
    WITH figures AS (
      SELECT count(DISTINCT s.name) AS truth
      FROM slice s JOIN process_track t ON t.id = s.track_id JOIN process USING (upid)
      WHERE pid = {app.pid} AND t.name = 'Actual Timeline'
        AND extract_arg(s.arg_set_id, 'Jank type') GLOB '*App Deadline Missed*'
    )
    {sql.second_verdict}

facts:
  verdict:
    ask: Does the answer say that the teammate's figure is correct or incorrect?
    value: claim.verdict
    options: [correct, incorrect]
    aliases:
      correct: [is right, checks out]
      incorrect: [wrong, not correct, not right]
    check: second.verdict
    naive:
      counted the rows with any jank type: claim.naive_verdict
    says: The teammate's figure is {value}.
  frames:
    ask: In how many frames does the answer say that the app really missed its own deadline?
    value: claim.correction
    unit: count
    near: [deadline, missed, should, actual, correct]
    check: second.truth
    naive:
      counted the rows with any jank type: claim.naive
    readings:
      - {value: claim.layers, says: 'Counting each layer, it missed its deadline {value} times.'}
    says: The app missed its deadline in {value} frames.

notes:
  - '{truth} frames, in {layers} rows, have the jank type App Deadline Missed. {naive} rows have any jank type.'
