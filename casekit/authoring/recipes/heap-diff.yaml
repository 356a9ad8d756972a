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
  is_of_class: type_id IN (SELECT id FROM heap_graph_class WHERE {growth.class} IN (name, deobfuscated_name))
  # The winner's growth, from the objects themselves.
  recount: |
    SELECT iif(sum(way * reachable) > 0, {growth.class}, 'none') AS class, sum(way * reachable) AS instances,
      sum(way * reachable * self_size) AS own_bytes, sum(way) AS with_garbage FROM dumps

no_answer: no class gained instances between its dumps

queries:
  growth:
    rank: score
    sql: |
      INCLUDE PERFETTO MODULE android.memory.heap_graph.heap_graph_class_aggregation;
      WITH change AS (
        SELECT type_name AS class, max(is_libcore_or_array OR type_name GLOB '*]') AS is_plumbing,
          sum(reachable_obj_count * (way < 0)) AS was, sum(reachable_obj_count * way) AS instances,
          sum(reachable_size_bytes * way) AS own_bytes, sum(dominated_size_bytes * way) AS bytes
        FROM android_heap_graph_class_aggregation
        JOIN (SELECT {app.first_ts} AS ts, -1 AS way UNION ALL SELECT {app.last_ts}, 1)
          ON ts = graph_sample_ts
        WHERE upid = {app.upid} GROUP BY class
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
  objects: |
    WITH dumps AS (
      SELECT iif(graph_sample_ts = {app.last_ts}, 1, -1) AS way, self_size, reachable FROM heap_graph_object
      WHERE upid = {app.upid} AND graph_sample_ts IN ({app.first_ts}, {app.last_ts}) AND {sql.is_of_class}
    )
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
    check: objects.own_bytes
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
        SELECT type_name AS class, is_libcore_or_array OR type_name GLOB '*]' AS is_plumbing,
          reachable_obj_count AS n, reachable_size_bytes AS own, dominated_size_bytes AS retained
        FROM android_heap_graph_class_aggregation JOIN (
          SELECT upid, graph_sample_ts FROM heap_graph_object JOIN process USING (upid)
          WHERE name IS {app.name} ORDER BY pid = {app.pid} DESC, graph_sample_ts DESC LIMIT 1
        ) USING (upid, graph_sample_ts)
      sql: |
        WITH change AS (
          SELECT class, max(is_plumbing) AS is_plumbing, sum(n * (way < 0)) AS was,
            sum(n * way) AS instances, sum(own * way) AS own_bytes, sum(retained * way) AS bytes
          FROM (SELECT *, -1 AS way FROM before UNION ALL SELECT *, 1 FROM after)
          WHERE EXISTS (SELECT 1 FROM before) GROUP BY class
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
    objects:
      on_each: |
        SELECT reachable, count(*) AS n, sum(self_size) AS bytes FROM heap_graph_object JOIN (
          SELECT upid, graph_sample_ts FROM heap_graph_object JOIN process USING (upid)
          WHERE name IS {app.name} ORDER BY pid = {app.pid} DESC, graph_sample_ts DESC LIMIT 1
        ) USING (upid, graph_sample_ts) WHERE {sql.is_of_class} GROUP BY reachable
      sql: |
        WITH dumps AS (
          SELECT reachable, -n AS way, 1.0 * bytes / n AS self_size FROM before
          UNION ALL SELECT reachable, n, 1.0 * bytes / n FROM after
        )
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
