title: The slice name with the most total time
tags: [slices]
file: recording
question: >-
  Where does the time go in ./{trace}? Add up the full durations (children included) of the slices
  on threads, by name. Leave out async slices, a profiler's steps and annotations, and any slice
  that spans over 80% of the recording. Which name has the largest total, what is that total, and
  how many times does it occur?

signs: SELECT name FROM slice WHERE dur != 0

queries:
  names:
    rank: ms
    sql: |
      SELECT slice.name, round(sum(dur) / 1e6, 3) AS ms, count(*) AS times, sum(dur > 0) AS timed
      FROM slice JOIN thread_track ON thread_track.id = track_id
      WHERE dur BETWEEN 0 AND 0.8 * trace_dur() AND slice.name IS NOT NULL
        AND slice.name NOT GLOB 'ProfilerStep#*'
        AND coalesce(category, '') NOT IN ('Trace', 'user_annotation', 'gpu_user_annotation')
      GROUP BY slice.name HAVING ms > 0 ORDER BY ms DESC, slice.name
  everything: |
    SELECT name, round(sum(dur) / 1e6, 3) AS ms FROM slice WHERE dur > 0
    GROUP BY name ORDER BY ms DESC, name
  left_out: |
    SELECT {everything.name} AS name, {everything.ms} AS ms WHERE {everything.name} != {names.name}
  unfinished: |
    SELECT count(*) AS times FROM slice JOIN thread_track ON thread_track.id = track_id
    WHERE slice.name = {names.name}

facts:
  name:
    value: names.name
    form: slice
    says: The top slice is {value}.
    invented: The top slice is loadSplashAssets.
  total:
    value: names.ms
    unit: ms
    near: [total, '\bsum', cumulative, combined, in all, 总, 共, '{name}']
    says: Its total is {value} ms.
  count:
    value: names.times
    unit: count
    near: ['\bcount', occur, times, calls, instances, invocations, slices, hits, frequency,
           '\bn\b', 次, '{names.name}']
    says: Its count is {value}.
    readings:
      - {value: names.timed, says: 'Without empty ones, its count is {value}.'}
      - {value: unfinished.times, says: 'With unfinished ones, its count is {value}.'}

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
