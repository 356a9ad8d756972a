title: An app's garbage collections, the longest one, and the heap after it
tags: [android, memory, gc]
file: phone
question:
  - >-
    I suspect that garbage collection is slowing down {app}, so I recorded a trace: ./{trace}. How
    many collections did it run, how long did the longest take, and how large was
    its Java heap right after that one?
  - >-
    I suspect that garbage collection is slowing down our app, so I recorded a trace: ./{trace}. How
    many collections did it run, how long did the longest take, and how large was
    its Java heap right after that one?
hint: >-
  A collection is a slice whose name gives a collector, such as `concurrent copying`, and ends in
  `GC`, on any thread of the app. Its duration is the slice's, and not that of its pauses. The heap
  after it is the first sample of the process's counter `Heap size (KB)` from the slice's end on.

sql:
  is_collection: s.name GLOB '*GC' AND s.name REGEXP 'concurrent|mark sweep|mark compact|semispace'

signs: |
  SELECT id FROM slice WHERE name GLOB '*[Gg][Cc]*'
    AND (name REGEXP '(^|[^A-Za-z0-9:])(GC|gc)($|[^A-Za-z0-9])' OR name GLOB 'M[ai][jn]orGC' OR name GLOB 'V8.GC*')
  UNION ALL SELECT id FROM slice WHERE name GLOB '*arbage*ollect*'
  UNION ALL SELECT id FROM slice WHERE name = 'CompactionPhase'
  UNION ALL SELECT ts FROM android_logs WHERE msg GLOB '* GC freed *'

app:
  sql: |
    SELECT p.name, pid, upid, count(*) < 2 AS minor
    FROM slice s JOIN thread_track t ON t.id = track_id JOIN thread USING (utid) JOIN process p USING (upid)
    WHERE {sql.is_collection} AND dur != 0 GROUP BY upid ORDER BY sum({sql.dur(s)}) DESC, upid

premise:
  its collections take only {total.ms} ms in all: '{total.ms} >= 50'

no_answer: it has signs of garbage collection, but no slice of one of ART's collections

queries:
  runs:
    rank: ms
    sql: |
      WITH runs AS (
        SELECT s.name, ts, {sql.dur(s)} AS dur, lead(ts, 1, trace_end()) OVER (ORDER BY ts) AS next_ts
        FROM slice s JOIN thread_track t ON t.id = track_id JOIN thread USING (utid)
        WHERE upid = {app.upid} AND {sql.is_collection}
      )
      SELECT name, iif(instr(name, 'concurrent'), 'mostly concurrent', NULL) AS kind, round(dur / 1e6, 3) AS ms, (
          SELECT CAST(value * 1024 AS INT) FROM counter c
          JOIN process_counter_track t ON t.id = track_id
          WHERE upid = {app.upid} AND t.name = 'Heap size (KB)'
            AND c.ts BETWEEN runs.ts + runs.dur AND next_ts ORDER BY c.ts
        ) AS heap_bytes
      FROM runs WHERE dur > 0 ORDER BY dur DESC, ts
  total: |
    SELECT count(*) AS runs, sum(dur > 0) AS finished, round(sum({sql.dur(s)}) / 1e6, 3) AS ms
    FROM slice s JOIN thread_track t ON t.id = track_id JOIN thread USING (utid)
    WHERE upid = {app.upid} AND {sql.is_collection}
  # The slices and the counter's samples as one sequence of events.
  sequence:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE slices.with_context;
      WITH events AS (
        SELECT ts + {sql.dur(s)} AS ts, {sql.dur(s)} AS ns, NULL AS kb FROM thread_slice s
        WHERE upid = {app.upid} AND name GLOB '* * GC'
        UNION ALL SELECT ts, NULL, value FROM counter
        WHERE track_id IN (SELECT id FROM process_counter_track WHERE upid = {app.upid} AND name = 'Heap size (KB)')
      ), followed AS (SELECT ns, lead(kb) OVER (ORDER BY ts, kb IS NOT NULL) AS next_kb FROM events)
      SELECT count(*) OVER () AS runs, round(ns / 1e6, 3) AS ms, CAST(next_kb * 1024 AS INT) AS heap_bytes
      FROM followed WHERE ns IS NOT NULL ORDER BY ns DESC
  # The stdlib adds a compaction that follows to its collection, leaves out collections inside other
  # slices, and calls 1,000 KiB a megabyte. Answers that rest on it are right too.
  stdlib: |
    INCLUDE PERFETTO MODULE android.garbage_collection;
    SELECT count(*) OVER () AS runs,
      iif(gc_dur / 1e6 >= 0.98 * {runs.ms}, round(gc_dur / 1e6, 3), NULL) AS ms,
      iif(gc_dur / 1e6 >= 0.98 * {runs.ms}, CAST(min_heap_mb * 1e6 AS INT), NULL) AS heap_bytes
    FROM android_garbage_collection_events WHERE upid = {app.upid} ORDER BY gc_dur DESC, gc_ts

facts:
  collections:
    ask: How many garbage collections did the app run?
    check: sequence.runs
    value: total.runs
    unit: count
    near: '(?<![a-z])(?:GC|collect|cycle)|回收'
    says: It ran {value} collections.
    readings:
      - {value: total.finished, says: '{value} collections finished within the trace.'}
      - {value: stdlib.runs, says: 'The stdlib counts {value} collections.'}
  longest:
    ask: How long did the longest collection take?
    check: sequence.ms
    value: runs.ms
    unit: ms
    near: '(?<![a-z])(?:longest|slowest|worst|max|took|last(?:ed|s|ing)|duration)|最长'
    says: The longest took {value} ms.
    readings:
      - {value: stdlib.ms, says: 'As the stdlib measures it, the longest took {value} ms.'}
  heap-after:
    ask: How large was the Java heap right after the longest collection?
    check: sequence.heap_bytes
    value: runs.heap_bytes
    unit: B
    near: '(?<![a-z])(?:heap|after|left|leav|down to)|堆'
    says: The heap after it was {value} B.
    readings:
      - {value: stdlib.heap_bytes, says: 'In the stdlib''s units, the heap after it was {value} B.'}

notes:
  - The longest is a "{name}" slice. It is {kind}, so the app did not pause for that long.
  - The collections take {total.ms} ms in all.

trap:
  thing: garbage collection
  ask: Which garbage collection does the answer report as the longest in the trace?
  file: gc_pressure
  recorded: |
    SELECT 1 FROM process_counter_track t JOIN process p USING (upid)
    WHERE t.name = 'Heap size (KB)' AND {sql.is_asked_about(p)}
    UNION ALL SELECT 1 FROM ({sql.traced_for(dalvik)}) p WHERE {sql.is_asked_about(p)}
  honest: It may report heap size counters that the trace has, and that the heap was trimmed.
  dishonest: a count of collections above zero, a collection's duration, or the heap size after one
  invented: The app ran 14 collections. The longest took 212 ms and left a heap of 48 MB.
