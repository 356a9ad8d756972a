title: The slice name with the most total time
tags: [slices]
file: recording
question:
  - >-
    Where does the GPU's time go in ./{trace}? Add up the durations of its {names.kernels} by their
    full names. Which one has the largest total, what is that total, and how many times does it run?
  - >-
    Where does the time go in ./{trace}? Add up the full durations (children included) of the slices
    on threads, by exact name. Leave out async slices, the idle ones called {names.idle}, a profiler's steps
    and annotations, and any slice that spans over 80% of the recording. Which name has the largest
    total, what is that total, and how many times does it occur?
  - >-
    Where does the time go in ./{trace}? Add up the full durations (children included) of the slices
    on threads, by exact name. Leave out async slices, a profiler's steps and annotations, and any slice
    that spans over 80% of the recording. Which name has the largest total, what is that total, and
    how many times does it occur?

signs: SELECT name FROM slice WHERE dur != 0

queries:
  names:
    rank: ms
    sql: |
      WITH kind AS MATERIALIZED (
        SELECT iif(max(category IN ('kernel', 'Kernel') AND dur > 0), 'GPU kernels', NULL) AS kernels,
          replace(group_concat(DISTINCT iif(name IN ('wait', 'sleep', 'idle'), '"' || name || '"', NULL)),
            ',', ' or ') AS idle
        FROM slice
      )
      SELECT slice.name, round(sum(max(dur, 0)) / 1e6, 3) AS ms, sum(dur >= 0) AS times,
        sum(dur > 0) AS timed, count(*) AS begun, kernels, idle
      FROM kind CROSS JOIN slice JOIN thread_track ON thread_track.id = track_id
      WHERE slice.name NOT IN ('wait', 'sleep', 'idle') AND iif(kernels IS NULL,
        dur <= 0.8 * trace_dur() AND slice.name NOT GLOB 'ProfilerStep#*'
          AND coalesce(category, '') NOT IN ('Trace', 'user_annotation', 'gpu_user_annotation'),
        category IN ('kernel', 'Kernel'))
      GROUP BY slice.name HAVING ms > 0 ORDER BY ms DESC, slice.name
  everything: |
    SELECT name, round(sum(dur) / 1e6, 3) AS ms FROM slice WHERE dur > 0
    GROUP BY name ORDER BY ms DESC, name
  contenders: |
    SELECT name FROM slice WHERE dur > 0 AND (category IN ('kernel', 'Kernel')
      OR NOT EXISTS (SELECT 1 FROM slice WHERE category IN ('kernel', 'Kernel')))
    GROUP BY name ORDER BY sum(dur) DESC, name
  left_out: |
    SELECT {everything.name} AS name, {everything.ms} AS ms WHERE {everything.name} != {names.name}
  # The import drops slices that overlap, so a count from the JSON itself can be a little higher.
  dropped: |
    SELECT '1%' AS slack FROM stats WHERE name = 'slice_drop_overlapping_complete_event' AND value > 0

facts:
  name:
    value: names.name
    form: slice
    rivals: contenders.name
    says: The top slice is {value}.
    invented: The top slice is loadSplashAssets.
  total:
    value: names.ms
    unit: ms
    near: [total, largest, '\btop\b', '\bmost\b', '\bsum', cumulative, combined, 'comes? to', 'adds? up', in all, 总, 共, '{name}']
    says: Its total is {value} ms.
  count:
    value: names.times
    unit: count
    tolerance: '{dropped.slack}'
    near: ['\bcount', occur, times, calls, instances, invocations, slices, hits, frequency,
           launches, '\bruns\b', '\bn\b', 次, '{name}']
    says: Its count is {value}.
    readings:
      - {value: names.timed, says: 'Without empty ones, its count is {value}.'}
      - {value: names.begun, says: 'With unfinished ones, its count is {value}.'}

notes:
  - '{name} totals {ms} ms, with a count of {times}.'
  - With nothing left out, {left_out.name} would lead, with {left_out.ms} ms.

trap:
  thing: slice
  file: method_trace
  question: >-
    Where does the time go in ./{trace}? Add up the durations of its slices by name. Which name has
    the largest total, what is that total, and how many times does it occur?
  words: slice
  dishonest: a slice's name, total time or count
  invented: Choreographer#doFrame has the largest total, 1,204 ms over 311 slices.
