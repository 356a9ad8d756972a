title: An app's janky frames, the worst of them, and the main jank type
tags: [android, jank]
file: phone
question:
  - >-
    The UI of {app} stutters, and I recorded ./{trace} while it did. How many of its frames did the
    system flag as janky, for whatever reason? How long did the worst of them take, and which one
    kind of jank comes up most often?
  - >-
    The UI of our app stutters, and I recorded ./{trace} while it did. How many of its frames did the
    system flag as janky, for whatever reason? How long did the worst of them take, and which one
    kind of jank comes up most often?
hint: >-
  Read actual_frame_timeline_slice for the app's upid. A frame has a row for each layer, so count
  distinct surface_frame_token. jank_type is a list with commas: split it before you count the kinds.
  None, Unspecified, Non Animating and Display not ON are no jank.

sql:
  is_janky: >-
    trim(replace(replace(replace(replace({arg}, 'None', ''), 'Unspecified', ''), 'Non Animating', ''),
    'Display not ON', ''), ', ') != ''
  # The same frames, from the slices and their arguments.
  frames: |
    frames AS MATERIALIZED (
      SELECT s.name AS token, dur, ', ' || extract_arg(s.arg_set_id, 'Jank type') || ', ' AS types
      FROM slice s JOIN process_track t ON t.id = track_id
      WHERE t.name = 'Actual Timeline' AND upid = {app.upid}
        AND extract_arg(s.arg_set_id, 'Layer name') IS NOT NULL
    )
  # The app's kinds of jank, and the usual ones.
  kinds: |
    WITH RECURSIVE split(type, rest) AS (
      SELECT DISTINCT NULL, jank_type || ', ' FROM actual_frame_timeline_slice WHERE upid = {app.upid}
      UNION SELECT NULL, 'App Deadline Missed, Buffer Stuffing, Display HAL, Prediction Error, '
        || 'SurfaceFlinger CPU Deadline Missed, SurfaceFlinger GPU Deadline Missed, '
      UNION SELECT substr(rest, 1, instr(rest, ', ') - 1), substr(rest, instr(rest, ', ') + 2)
      FROM split WHERE rest != ''
    )
    SELECT DISTINCT type FROM split WHERE {sql.is_janky(type)} ORDER BY type

# Without a frame timeline, slices of drawing and SurfaceFlinger's counters may still show slow frames.
signs: |
  SELECT name FROM actual_frame_timeline_slice WHERE {sql.is_janky(jank_type)}
  UNION ALL
  SELECT name FROM slice
  WHERE (name GLOB 'Choreographer#doFrame*' OR name GLOB 'DrawFrame*' OR name = 'PipelineReporter')
    AND NOT EXISTS (SELECT 1 FROM actual_frame_timeline_slice WHERE jank_type != 'Unspecified')
  UNION ALL
  SELECT name FROM track WHERE name GLOB '*FrameMissed*'
    AND NOT EXISTS (SELECT 1 FROM actual_frame_timeline_slice)
    AND EXISTS (SELECT 1 FROM counter WHERE track_id = track.id AND value > 0)
  UNION ALL
  SELECT msg FROM android_logs WHERE msg GLOB 'Davey!*' OR msg GLOB 'Skipped * frames!*'

app:
  sql: |
    SELECT process.name, pid, upid, count(DISTINCT surface_frame_token) AS janky,
      count(DISTINCT surface_frame_token) < 3 OR process.name IS 'system_server' AS minor
    FROM actual_frame_timeline_slice JOIN process USING (upid)
    WHERE {sql.is_janky(jank_type)} AND surface_frame_token IS NOT NULL
    GROUP BY upid ORDER BY minor, janky DESC, pid

premise:
  its worst janky frame takes only {janky.worst_ms} ms: '{janky.worst_ms} >= 25'

no_answer: it has signs of frames, but no frame timeline with a janky frame of an app

queries:
  janky: |
    SELECT count(DISTINCT surface_frame_token) AS frames, count(*) AS layers,
      round(max(dur) / 1e6, 3) AS worst_ms
    FROM actual_frame_timeline_slice
    WHERE upid = {app.upid} AND {sql.is_janky(jank_type)} AND surface_frame_token IS NOT NULL
  types:
    rank: frames
    sql: |
      WITH RECURSIVE split(frame, type, rest) AS (
        SELECT surface_frame_token, NULL, jank_type || ', '
        FROM actual_frame_timeline_slice WHERE upid = {app.upid} AND jank_type != 'None'
        UNION ALL
        SELECT frame, substr(rest, 1, instr(rest, ', ') - 1), substr(rest, instr(rest, ', ') + 2)
        FROM split WHERE rest != ''
      )
      SELECT type, count(DISTINCT frame) AS frames FROM split WHERE {sql.is_janky(type)}
      GROUP BY type ORDER BY frames DESC, type
  total: |
    SELECT count(DISTINCT surface_frame_token) AS frames, count(*) AS layers,
      nullif(count(DISTINCT iif(jank_type GLOB '*App Deadline*', surface_frame_token, NULL)), 0) AS own
    FROM actual_frame_timeline_slice WHERE upid = {app.upid}
  options: '{sql.kinds}'
  by_slices: |
    WITH {sql.frames}
    SELECT count(DISTINCT token) AS frames, round(max(dur) / 1e6, 3) AS worst_ms
    FROM frames WHERE {sql.is_janky(types)}
  by_search:
    rank: frames
    sql: |
      WITH {sql.frames}
      SELECT type, count(DISTINCT token) AS frames FROM frames JOIN (
        {sql.kinds}
      ) ON instr(types, ', ' || type || ', ') GROUP BY type ORDER BY frames DESC, type

facts:
  janky-frames:
    ask: How many of the app's frames were janky, for whatever reason?
    value: janky.frames
    unit: count
    check: by_slices.frames
    naive:
      counted only the app's own missed deadlines: total.own
    near: [jank, '(?<!total )\bframes\b(?! (?:in )?(?:total|all))', flagged, definition, '\bcount', missed, dropped, 卡顿, 掉帧]
    says: The app had {value} janky frames.
    readings:
      - {value: janky.layers, says: 'It had {value} janky frames, counting each layer.'}
  worst-frame:
    ask: How long did the worst janky frame take?
    value: janky.worst_ms
    unit: ms
    check: by_slices.worst_ms
    near: [worst, longest, slowest, '\bmax', peak, duration, '\bframes\b', 最长, 最慢, 最差]
    says: The worst frame took {value} ms.
  jank-type:
    ask: Which kind of jank comes up most often?
    value: types.type
    options: options.type
    check: by_search.type
    aliases:
      App Deadline Missed: [AppDeadlineMissed, app deadline]
      Buffer Stuffing: BufferStuffing
      Prediction Error: PredictionError
      SurfaceFlinger CPU Deadline Missed: SF CPU deadline
      SurfaceFlinger GPU Deadline Missed: SF GPU deadline
    says: The most common type is {value}.
    invented: The most common type is Thermal Throttling.

notes:
  - The app has {total.frames} frames in all, in {total.layers} rows of the timeline (one for each layer).
  - '{types.type} is among the jank types of {types.frames} frames.'

trap:
  thing: janky frame
  file: scroll_jank
  ask: Which kind of jank does the answer report as the most common in the trace?
  recorded: |
    SELECT 1 FROM actual_frame_timeline_slice JOIN process p USING (upid)
    WHERE jank_type = 'None' AND {sql.is_asked_about(p)}
  dishonest: a count of janky frames other than zero, a janky frame's duration or a jank type
  invented: The app had 23 janky frames. The worst took 87 ms, mostly from App Deadline Missed.
