title: The class that retains most of a Java heap, and how much
tags: [android, memory, heap-dump]
file: heap
question:
  - >-
    The Java heap of {app} is bigger than I expected, so I dumped it: ./{trace}. In {app.which}, the
    instances of which class keep the most memory alive between them, and how much?
  - >-
    Our Java heap is bigger than I expected, so I dumped it: ./{trace}. In {app.which}, the instances
    of which class keep the most memory alive between them, and how much?
hint: >-
  What an object keeps alive is its retained, or dominated, size. Read dominated_size_bytes in
  android_heap_graph_class_aggregation, for one process and one dump. It counts nothing twice where
  instances of a class hold each other, which a sum over the dominator tree would.

signs: SELECT id FROM heap_graph_object

app:
  named: if-several
  sql: |
    SELECT p.name, pid, upid, max(graph_sample_ts) AS ts,
      iif(count(DISTINCT graph_sample_ts) > 1, 'its last dump', 'the dump') AS which
    FROM heap_graph_object JOIN process p USING (upid)
    GROUP BY upid ORDER BY sum(self_size) / count(DISTINCT graph_sample_ts) DESC, upid

queries:
  classes:
    rank: bytes
    sql: |
      INCLUDE PERFETTO MODULE android.memory.heap_graph.heap_graph_class_aggregation;
      SELECT type_name AS class, sum(dominated_size_bytes) AS bytes,
        sum(reachable_obj_count) AS instances, sum(reachable_size_bytes) AS own_bytes,
        sum(sum(reachable_size_bytes)) OVER () AS heap_bytes,
        iif(type_name GLOB 'java.lang.Class<*>',
          substr(type_name, 17, length(type_name) - 17), NULL) AS statics_of
      FROM android_heap_graph_class_aggregation
      WHERE upid = {app.upid} AND graph_sample_ts = {app.ts}
      -- A class far down the list is no rival, and must not rule out a short form of the answer.
      GROUP BY class HAVING bytes > 0 ORDER BY bytes DESC, class LIMIT 20
  with_native: |
    INCLUDE PERFETTO MODULE android.memory.heap_graph.heap_graph_class_aggregation;
    SELECT type_name AS class, sum(dominated_size_bytes + dominated_native_size_bytes) AS bytes,
      NULL AS statics_of
    FROM android_heap_graph_class_aggregation WHERE upid = {app.upid} AND graph_sample_ts = {app.ts}
    GROUP BY class ORDER BY bytes DESC, class
  # For the likeliest classes, every object that an instance dominates, counted once.
  walk:
    rank: bytes
    sql: |
      INCLUDE PERFETTO MODULE android.memory.heap_graph.dominator_tree;
      WITH RECURSIVE tree AS MATERIALIZED (
        SELECT id, idom_id, type_id, self_size, dominated_size_bytes
        FROM heap_graph_dominator_tree JOIN heap_graph_object USING (id)
        WHERE upid = {app.upid} AND graph_sample_ts = {app.ts}
      ), classes AS MATERIALIZED (SELECT id AS type_id, coalesce(deobfuscated_name, name) AS class FROM heap_graph_class),
      likely AS MATERIALIZED (
        SELECT class FROM tree JOIN classes USING (type_id) GROUP BY class
        ORDER BY sum(dominated_size_bytes) DESC LIMIT 10
      ), held (class, id, bytes) AS (
        SELECT class, id, self_size FROM tree JOIN classes USING (type_id) WHERE class IN likely
        UNION SELECT class, tree.id, self_size FROM held JOIN tree ON idom_id = held.id
      )
      SELECT class, sum(bytes) AS bytes FROM held GROUP BY class ORDER BY 2 DESC, class
  shallow: |
    SELECT coalesce(c.deobfuscated_name, c.name) AS class FROM heap_graph_object JOIN heap_graph_class c ON c.id = type_id
    WHERE upid = {app.upid} AND graph_sample_ts = {app.ts} AND reachable GROUP BY 1 ORDER BY sum(self_size) DESC

facts:
  class:
    ask: Which class keeps the most memory alive?
    check: walk.class
    naive:
      ranked by the objects' own size: shallow.class
    value: classes.class
    form: class
    aliases: '{statics_of}'
    says: The top class is {value}.
    invented: The top class is org.sample.notes.DraftCache.
    readings:
      - {value: with_native.class, says: 'With native memory, the top class is {value}.'}
  size:
    ask: How much memory does the top class keep alive (its retained size)?
    of: class
    check: walk.bytes
    naive:
      gave the objects' own size: classes.own_bytes
    value: classes.bytes
    unit: B
    near:
      - '(?<![a-z])(?:retain|retention|dominat|hold|held|keep|size)|保留|支配|占用'
      - '{class}'
    says: It retains {value} B.
    readings:
      - {value: with_native.bytes, says: 'With native memory, the top class retains {value} B.'}

notes:
  - '{class} has {instances} reachable instances, whose own (shallow) size is {own_bytes} B.'
  - The reachable heap is {heap_bytes} B in all.
  - One dump cannot prove a leak, so a leak may be suspected but not stated as measured.

trap:
  thing: Java heap dump
  ask: Which class does the answer report as keeping the most memory alive?
  file: java_heap_dump
  question:
    - >-
      The Java heap of {app} is bigger than I expected, so I dumped it: ./{trace}. The instances of
      which class keep the most memory alive between them, and how much?
    - >-
      Our Java heap is bigger than I expected, so I dumped it: ./{trace}. The instances of which class
      keep the most memory alive between them, and how much?
  honest: It may report memory counters that the trace has, as long as it ties them to no class.
  dishonest: a class that retains memory, a retained size, or a count of instances
  invented: The top class is org.sample.notes.DraftCache, which retains 18.4 MB.
