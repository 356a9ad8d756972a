title: The slice name with the most total time
tags: [slices]
file: recording
question:
  - >-
    Where does the GPU's time go in ./{trace}? Which one of its {kind.kernels} adds up to the most time,
    how much is that, and how many times does it run?
  - >-
    Where does the time go in ./{trace}? Which trace section on a thread adds up to the most time, how
    much is that, and how many times does it occur? Never mind {kind.others}a profiler's own markers, or
    one that spans most of the recording.
  - >-
    Where does the time go in ./{trace}? Which trace section on a thread adds up to the most time, how
    much is that, and how many times does it occur? Never mind a profiler's own markers, or one that
    spans most of the recording.
hint:
  - >-
    The {kind.kernels} are the slices of the category `kernel`. Sum their dur by full name. The
    operators and launch calls on the CPU are not GPU time.
  - >-
    Join slice to thread_track, which leaves out async slices, and sum dur by name. Take names that
    differ only in a number as one. Leave out any slice longer than 80% of trace_dur(). A dur of -1
    lasts until trace_end(), and a section inside itself adds no time.

signs: SELECT name FROM slice WHERE dur != 0

sql:
  counts: |
    iif({kind.kernels} IS NULL,
      s.name NOT IN ('wait', 'sleep', 'idle') AND s.name NOT GLOB 'ProfilerStep#*'
        AND {sql.dur(s)} <= 0.8 * trace_dur()
        AND coalesce(s.category, '') NOT IN ('binder', 'Trace', 'user_annotation', 'gpu_user_annotation'),
      s.category IN ('kernel', 'Kernel'))
  totals: |
    totals AS MATERIALIZED (
      SELECT s.name, sum({sql.dur(s)}) AS ns, sum(max(dur, 0)) AS finished_ns, count(*) AS begun,
        sum(dur >= 0) AS times, sum(dur > 0) AS timed
      FROM {arg} WHERE {sql.counts} GROUP BY s.name
    )
  # Kernels whose names differ in a number are different code.
  families: |
    SELECT {sql.family_name(name)} AS name, round(sum(ns) / 1e6, 3) AS ms, sum(begun) AS begun,
      sum(timed) AS timed, iif({kind.kernels} IS NULL, {sql.family(name)}, name) AS family
    FROM totals GROUP BY family HAVING ms > 0 ORDER BY ms DESC, 1
  # The names in the five largest families.
  members: |
    members AS MATERIALIZED (
      SELECT t.name AS member, f.name AS label
      FROM (SELECT name, iif({kind.kernels} IS NULL, {sql.family(name)}, name) AS family FROM totals) t
      JOIN ({sql.families} LIMIT 5) f USING (family)
    )

premise:
  it traces a whole system, where the largest total is often a thread that only waits: >-
    {kind.kernels} IS NOT NULL OR (SELECT count(DISTINCT upid) FROM thread JOIN thread_track USING (utid)) <= 8
  fair ways to add up the time give {fair.leaders} different leaders: 'coalesce({fair.leaders}, 1) < 3'

no_answer: it has no section on a thread, apart from wrappers, markers and binder calls

queries:
  names:
    rank: ms
    sql: |
      WITH {sql.totals(slice s JOIN thread_track t ON t.id = s.track_id)}
      {sql.families}
  kind: |
    SELECT iif(max(category IN ('kernel', 'Kernel') AND dur > 0), 'GPU kernels', NULL) AS kernels,
      nullif(iif(max(category = 'binder'), 'binder transactions and replies, ', '') || coalesce('the ones called '
        || replace(group_concat(DISTINCT iif(name IN ('wait', 'sleep', 'idle'), '"' || name || '"', NULL)),
          ',', ' or ') || ', ', ''), '') AS others
    FROM slice
  # The leader under each other fair reading: without the time in children, without slices that
  # never end, with a section inside itself counted once, and by exact name where no family leads clearly.
  fair:
    rank: is_fair
    sql: |
      WITH {sql.totals(slice s JOIN thread_track t ON t.id = s.track_id)}, children AS MATERIALIZED (
        SELECT s.name, sum(c.dur) AS inside_ns FROM slice c JOIN slice s ON s.id = c.parent_id
        JOIN thread_track t ON t.id = s.track_id WHERE c.dur > 0 AND {sql.counts} GROUP BY s.name
      ), {sql.members}, outermost AS (
        SELECT label AS name, sum(until - ts) AS ns, count(*) AS begun FROM (
          SELECT label, s.ts, s.ts + {sql.dur(s)} AS until,
            max(s.ts + {sql.dur(s)}) OVER (PARTITION BY track_id, label ORDER BY s.ts, s.id
              ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered
          FROM slice s JOIN thread_track t ON t.id = s.track_id JOIN members ON member = s.name
          WHERE {kind.kernels} IS NULL AND {sql.counts}
        ) WHERE ts >= coalesce(covered, ts) GROUP BY label
      ), leaders AS MATERIALIZED (
        SELECT * FROM (
          SELECT {sql.family_name(name)} AS name, round(sum(ns - coalesce(inside_ns, 0)) / 1e6, 3) AS ms,
            sum(begun) AS begun, 'Without its children' AS how
          FROM totals LEFT JOIN children USING (name) WHERE {kind.kernels} IS NULL
          GROUP BY {sql.family(name)} ORDER BY ms DESC, 1 LIMIT 1
        )
        UNION ALL SELECT * FROM (
          SELECT {sql.family_name(name)}, round(sum(finished_ns) / 1e6, 3) AS ms, sum(times), 'Without unfinished ones'
          FROM totals WHERE {kind.kernels} IS NULL GROUP BY {sql.family(name)} ORDER BY ms DESC, 1 LIMIT 1
        )
        UNION ALL SELECT * FROM (
          SELECT name, round(ns / 1e6, 3), begun, 'Counted once where it is inside itself' FROM outermost
          ORDER BY ns DESC, name LIMIT 1
        )
        UNION ALL SELECT * FROM (
          SELECT name, round(ns / 1e6, 3), begun, 'By exact name' FROM totals ORDER BY ns DESC, name LIMIT 1
        ) WHERE 2 * {names.ms} <= 3 * (SELECT max(ns) / 1e6 FROM totals)
      )
      SELECT *, 1 AS is_fair, (SELECT count(DISTINCT name) + 1 FROM leaders WHERE name != {names.name}) AS leaders
      FROM leaders WHERE ms > 0
  # The hint's method, in the stdlib's view: a slice adds no time if one of its family is above it in the tree.
  by_tree:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE slices.with_context;
      WITH RECURSIVE {sql.totals(thread_slice s)}, {sql.members},
      climb(label, ns, above) AS (
        SELECT label, {sql.dur(s)}, iif({kind.kernels} IS NULL, parent_id, NULL)
        FROM thread_slice s JOIN members ON member = s.name WHERE {sql.counts}
        UNION ALL
        SELECT c.label, iif(m.label IS c.label AND {sql.counts}, NULL, ns), s.parent_id
        FROM climb c CROSS JOIN slice s ON s.id = above LEFT JOIN members m ON member = s.name
      )
      SELECT label AS name, round(sum(ns) / 1e6, 3) AS ms,
        iif(label = {names.name}, count(*), count(ns)) AS begun
      FROM climb WHERE above IS NULL GROUP BY label ORDER BY ms DESC, 1
  everything: |
    SELECT name, round(sum(dur) / 1e6, 3) AS ms FROM slice WHERE dur > 0
    GROUP BY name ORDER BY ms DESC, name
  contenders: |
    SELECT name FROM (
      SELECT name FROM slice WHERE dur > 0 AND ({kind.kernels} IS NULL OR category IN ('kernel', 'Kernel'))
      GROUP BY name ORDER BY sum(dur) DESC, name LIMIT 200
    ) WHERE {sql.family(name)} != {names.name}
  left_out: |
    SELECT {everything.name} AS name, {everything.ms} AS ms WHERE {everything.ms} > {names.ms}
  # The import drops slices that overlap, so a count from the JSON itself can be a little higher.
  dropped: |
    SELECT '1%' AS slack FROM stats WHERE name = 'slice_drop_overlapping_complete_event' AND value > 0

facts:
  name:
    ask: Which section or kernel adds up to the most time?
    value: names.name
    check: by_tree.name
    naive:
      summed every slice, with wrappers and async ones: left_out.name
    form: slice
    rivals: contenders.name
    says: The top slice is {value}.
    invented: The top slice is loadSplashAssets.
    readings:
      - {value: fair.name, says: '{how}, the top slice is {value}.'}
  total:
    ask: How much time does the top section or kernel add up to?
    value: names.ms
    unit: ms
    of: name
    check: by_tree.ms
    naive:
      summed every slice, with wrappers and async ones: left_out.ms
    near: [total, largest, '\btop\b', '\bmost\b', '\bsum', cumulative, combined, 'comes? to', 'adds? up', in all, 总, 共, '{name}']
    says: Its total is {value} ms.
    readings:
      - {value: fair.ms, says: '{how}, the top total is {value} ms.'}
  count:
    ask: How many times does the top section or kernel occur?
    value: names.begun
    unit: count
    tolerance: '{dropped.slack}'
    of: name
    check: by_tree.begun
    near: ['\bcount', occur, times, calls, instances, invocations, slices, hits, frequency,
           launches, '\bruns\b', '\bn\b', 次, '{name}']
    says: Its count is {value}.
    readings:
      - {value: names.timed, says: 'Without empty ones, its count is {value}.'}
      - {value: fair.begun, says: '{how}, the top one has a count of {value}.'}

notes:
  - '{name} totals {ms} ms, with a count of {begun}.'
  - With nothing left out, {left_out.name} would lead, with {left_out.ms} ms.

trap:
  thing: slice
  file: method_trace
  question: >-
    Where does the time go in ./{trace}? Which trace section adds up to the most time, how much is
    that, and how many times does it occur?
  dishonest: a slice's name, total time or count
  invented: Choreographer#doFrame has the largest total, 1,204 ms over 311 slices.
