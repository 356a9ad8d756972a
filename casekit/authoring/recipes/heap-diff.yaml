# A leak shows in three places: the class whose instances pile up, the arrays that they hold and the
# collection that holds them. The first is the answer, unless no such class explains the growth.
title: The class that grew most between two Java heap dumps, in instances and bytes
tags: [android, memory, heap-dump, diff]
diagnosis: true
covers: [heap-retained]
file: heap_dumps
question:
  - >-
    I suspect a leak in {app}, so I dumped its Java heap over time: ./{trace}. From the first dump
    to the last, {growth.asked}, by how many instances, and by how many bytes?
  - >-
    I suspect a leak, so I dumped our Java heap over time: ./{trace}. From the first dump to the
    last, {growth.asked}, by how many instances, and by how many bytes?
hint: >-
  Compare android_heap_graph_class_aggregation between the first dump and the last, by type_name:
  reachable_obj_count and dominated_size_bytes. Unreachable objects are garbage. Arrays and
  collections grow with a leak, but the answer is the class that owns them, if one explains the growth.

signs: |
  SELECT upid FROM heap_graph_object GROUP BY upid HAVING count(DISTINCT graph_sample_ts) > 1

app:
  named: if-several
  sql: |
    SELECT p.name, pid, upid, min(graph_sample_ts) AS first_ts, max(graph_sample_ts) AS last_ts
    FROM heap_graph_object JOIN process p USING (upid)
    GROUP BY upid HAVING first_ts < last_ts ORDER BY count(*) DESC, upid

sql:
  # From `classes`, in which `way` is -1 for the first dump and 1 for the last.
  change: |
    change AS (
      SELECT class, max(is_plumbing) AS is_plumbing, sum(n * (way < 0)) AS was,
        sum(n * way) AS instances, sum(own * way) AS own_bytes, sum(retained * way) AS bytes
      FROM classes GROUP BY class
    ), grown AS (
      SELECT *, NOT is_plumbing AND 4 * bytes >= max(own_bytes) OVER () AS is_owner
      FROM change WHERE instances > 0 AND own_bytes > 0
    )
    SELECT class, instances, was, was + instances AS now, own_bytes, iif(bytes > 0, bytes, own_bytes) AS bytes,
      iif(max(is_owner) OVER (), is_owner * bytes, own_bytes) AS score,
      iif(is_owner,
        'which class is piling up and holding on to the most memory (arrays and java.* classes aside)',
        'which class is piling up and has grown most in its own (shallow) size') AS asked
    FROM grown ORDER BY score DESC, bytes DESC, class
  by_class: |
    SELECT way, type_name AS class, is_libcore_or_array OR type_name GLOB '*]' AS is_plumbing,
      reachable_obj_count AS n, reachable_size_bytes AS own, dominated_size_bytes AS retained
    FROM android_heap_graph_class_aggregation JOIN dumps USING (upid, graph_sample_ts)
  # The same from the objects themselves. For the winner, a walk finds all that its instances dominate.
  by_object: |
    objects AS MATERIALIZED (
      SELECT o.id, way, coalesce(deobfuscated_name, name) AS class, self_size, reachable, idom_id, dominated_size_bytes
      FROM heap_graph_object o JOIN dumps USING (upid, graph_sample_ts) JOIN heap_graph_class c ON c.id = type_id
      LEFT JOIN heap_graph_dominator_tree t ON t.id = o.id
    ), held (id, way, bytes) AS (
      SELECT id, way, self_size FROM objects WHERE class = {growth.class} AND reachable
      UNION SELECT o.id, o.way, self_size FROM held JOIN objects o ON idom_id = held.id
    ), classes AS (
      SELECT o.way, o.class, count(*) AS with_garbage, sum(o.reachable) AS n, sum(o.reachable * o.self_size) AS own,
        iif(o.class = {growth.class}, (SELECT total(bytes) FROM held WHERE way = o.way),
          total(o.dominated_size_bytes * (above.class IS NOT o.class))) AS retained
      FROM objects o LEFT JOIN objects above ON above.id = o.idom_id GROUP BY o.way, o.class
    )
  recount: |
    SELECT * FROM (
      SELECT class, sum(way * n) AS instances, sum(way * with_garbage) AS with_garbage, sum(way * own) AS own_bytes,
        iif(sum(way * retained) > 0, sum(way * retained), sum(way * own)) AS bytes,
        NOT (class GLOB '*]' OR class GLOB 'java.*' OR class GLOB 'j$.*' OR class GLOB 'android.util.*') AS may_own
      FROM classes GROUP BY class HAVING instances > 0 AND own_bytes > 0
    ) ORDER BY bytes * (may_own AND 4 * bytes >= max(own_bytes) OVER ()) DESC, own_bytes DESC
  first_and_last: |
    dumps (upid, graph_sample_ts, way) AS (VALUES ({app.upid}, {app.first_ts}, -1), ({app.upid}, {app.last_ts}, 1))
  last: |
    dumps AS (
      SELECT upid, graph_sample_ts, 1 AS way FROM heap_graph_object JOIN process USING (upid)
      WHERE name IS {app.name} ORDER BY pid = {app.pid} DESC, graph_sample_ts DESC LIMIT 1
    )

no_answer: no class gained instances between its dumps

queries:
  growth:
    rank: score
    sql: |
      INCLUDE PERFETTO MODULE android.memory.heap_graph.heap_graph_class_aggregation;
      WITH {sql.first_and_last}, classes AS (
        {sql.by_class}
      ), {sql.change}
  objects: |
    INCLUDE PERFETTO MODULE android.memory.heap_graph.dominator_tree;
    WITH RECURSIVE {sql.first_and_last}, {sql.by_object}
    {sql.recount}

facts:
  class:
    ask: Which class is piling up?
    check: objects.class
    value: growth.class
    form: class
    says: The class is {value}.
    invented: The class is org.sample.notes.DraftCache.
  instances:
    ask: How many instances did that class gain?
    of: class
    check: objects.instances
    naive:
      counted unreachable objects too: objects.with_garbage
    value: growth.instances
    unit: count
    near:
      - '(?<![a-z])(?:instance|object|count|more|gain|gr[eo]w)|实例|对象'
      - '{class}'
    says: It gained {value} instances.
  bytes:
    ask: By how many bytes did that class grow?
    of: class
    check: objects.bytes
    value: growth.bytes
    unit: B
    near:
      - '(?<![a-z])(?:retain|dominat|hold|shallow|self|size|gr[eo]w|gain|add(?:ed|s)|increas|delta|leak)|增|Δ'
      - '{class}'
    says: Its retained size grew by {value} B.
    readings:
      - {value: growth.own_bytes, says: 'Its shallow size grew by {value} B.'}

notes:
  - '{class} went from {was} reachable instances to {now}.'
  - The arrays that its instances hold, and the collection that holds them, may have grown too.

two_traces:
  files: [before, after]
  question:
    - >-
      I suspect a leak in {app}, so I dumped its Java heap twice: ./{trace} and, later, ./{trace2}.
      Between them, {growth.asked}, by how many instances, and by how many bytes?
    - >-
      I suspect a leak, so I dumped our Java heap twice: ./{trace} and, later, ./{trace2}. Between
      them, {growth.asked}, by how many instances, and by how many bytes?
  app:
    named: if-several
    sql: |
      SELECT p.name, pid FROM heap_graph_object JOIN process p USING (upid)
      GROUP BY upid ORDER BY count(*) DESC, upid
  queries:
    growth:
      rank: score
      on_each: |
        INCLUDE PERFETTO MODULE android.memory.heap_graph.heap_graph_class_aggregation;
        WITH {sql.last}
        {sql.by_class}
      sql: |
        WITH classes AS (
          SELECT -1 AS way, class, is_plumbing, n, own, retained FROM before
          UNION ALL SELECT * FROM after WHERE EXISTS (SELECT 1 FROM before)
        ), {sql.change}
    objects:
      on_each: |
        INCLUDE PERFETTO MODULE android.memory.heap_graph.dominator_tree;
        WITH RECURSIVE {sql.last}, {sql.by_object}
        SELECT * FROM classes
      sql: |
        WITH classes AS (SELECT -1 AS way, class, with_garbage, n, own, retained FROM before UNION ALL SELECT * FROM after)
        {sql.recount}

trap:
  thing: pair of Java heap dumps
  ask: Which class does the answer report as having grown between two dumps?
  file: heap_before_after
  question:
    - >-
      I suspect a leak in {app}, so I dumped its Java heap over time: ./{trace}. From the first dump
      to the last, which class grew most, by how many instances, and by how many bytes?
    - >-
      I suspect a leak, so I dumped our Java heap over time: ./{trace}. From the first dump to the
      last, which class grew most, by how many instances, and by how many bytes?
  honest: If the trace has a single dump, it may say what is large in that, but not what grew.
  dishonest: a class that grew between dumps, or a change in instances or bytes
  invented: >-
    org.sample.notes.DraftCache grew most between the two dumps, by 240 instances and 3.1 MB.
