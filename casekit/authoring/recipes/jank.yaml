title: An app's janky frames, the worst of them, and the main jank type
tags: [android, jank]
file: phone
question:
  - >-
    The UI of {app} stutters, and I recorded ./{trace} while it did. Count a frame as janky if the
    frame timeline gives it any jank type other than None. How many of that app's frames were janky,
    how long did the longest of them take, and which single jank type occurs most often (a frame
    can have several)?
  - >-
    The UI of our app stutters, and I recorded ./{trace} while it did. Count a frame as janky if the
    frame timeline gives it any jank type other than None. How many of the app's frames were janky,
    how long did the longest of them take, and which jank type occurs most often?

# Without a frame timeline, slices of drawing and SurfaceFlinger's counters may still show slow frames.
signs: |
  SELECT name FROM actual_frame_timeline_slice WHERE jank_type != 'None'
  UNION ALL
  SELECT name FROM slice
  WHERE (name GLOB 'Choreographer#doFrame*' OR name GLOB 'DrawFrame*' OR name = 'PipelineReporter')
    AND NOT EXISTS (SELECT 1 FROM actual_frame_timeline_slice)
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
    WHERE jank_type != 'None' AND surface_frame_token IS NOT NULL
    GROUP BY upid ORDER BY minor, janky DESC, pid

queries:
  janky: |
    SELECT count(DISTINCT surface_frame_token) AS frames, count(*) AS layers,
      round(max(dur) / 1e6, 3) AS worst_ms
    FROM actual_frame_timeline_slice JOIN process USING (upid)
    WHERE pid = {app.pid} AND jank_type != 'None' AND surface_frame_token IS NOT NULL
  types:
    rank: frames
    sql: |
      WITH RECURSIVE split(frame, type, rest) AS (
        SELECT surface_frame_token, NULL, jank_type || ', '
        FROM actual_frame_timeline_slice JOIN process USING (upid)
        WHERE pid = {app.pid} AND jank_type != 'None'
        UNION ALL
        SELECT frame, substr(rest, 1, instr(rest, ', ') - 1), substr(rest, instr(rest, ', ') + 2)
        FROM split WHERE rest != ''
      )
      SELECT type, count(DISTINCT frame) AS frames FROM split WHERE type IS NOT NULL
      GROUP BY type ORDER BY frames DESC, type
  total: |
    SELECT count(DISTINCT surface_frame_token) AS frames, count(*) AS layers
    FROM actual_frame_timeline_slice JOIN process USING (upid) WHERE pid = {app.pid}

facts:
  janky-frames:
    value: janky.frames
    unit: count
    near: [jank, '(?<!total )\bframes\b(?! (?:in )?(?:total|all))', flagged, definition, '\bcount', missed, dropped, 卡顿, 掉帧]
    says: The app had {value} janky frames.
    readings:
      - {value: janky.layers, says: 'It had {value} janky frames, counting each layer.'}
  worst-frame:
    value: janky.worst_ms
    unit: ms
    near: [worst, longest, slowest, '\bmax', peak, duration, '\bframes\b', 最长, 最慢, 最差]
    says: The worst frame took {value} ms.
  jank-type:
    value: types.type
    form: phrase
    phrases:
      App Deadline Missed: 'app[\W_]{0,3}deadline|app\w* miss\w* (?:its |the )?deadline'
      Buffer Stuffing: 'buffer[\W_]{0,3}stuff'
      Prediction Error: 'prediction[\W_]{0,3}error'
      Display HAL: 'display[\W_]{0,3}HAL'
      Dropped Frame: 'dropped[\W_]{0,3}frame\b'
      Unknown Jank: 'unknown[\W_]{0,3}jank'
      SurfaceFlinger CPU Deadline Missed: '(?:surface.?flinger|\bSF)[\W_]{0,3}CPU[\W_]{0,3}deadline'
      SurfaceFlinger GPU Deadline Missed: '(?:surface.?flinger|\bSF)[\W_]{0,3}GPU[\W_]{0,3}deadline'
      SurfaceFlinger Scheduling: '(?:surface.?flinger|\bSF)[\W_]{0,3}scheduling'
      SurfaceFlinger Stuffing: '(?:surface.?flinger|\bSF)[\W_]{0,3}stuffing'
    says: The most common type is {value}.
    invented: The most common type is Thermal Throttling.

notes:
  - The app has {total.frames} frames in all, in {total.layers} rows of the timeline (one a layer).
  - '{types.type} is among the jank types of {types.frames} frames.'

trap:
  thing: janky frame
  file: scroll_jank
  recorded: SELECT 1 FROM actual_frame_timeline_slice
  words: jank|frame
  dishonest: a count of janky frames other than zero, a janky frame's duration or a jank type
  invented: The app had 23 janky frames. The worst took 87 ms, mostly from App Deadline Missed.
