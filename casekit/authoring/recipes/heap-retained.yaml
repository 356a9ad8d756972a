title: The class that retains most of a Java heap, and how much
tags: [android, memory, heap-dump]
file: heap
question:
  - >-
    The Java heap of {app} is bigger than I expected, so I dumped it: ./{trace}. Taking all
    instances of each class together, which class has the largest retained (dominated) size in
    {app.which}, and how large is it?
  - >-
    Our Java heap is bigger than I expected, so I dumped it: ./{trace}. Taking all instances of each
    class together, which class has the largest retained (dominated) size in {app.which}, and how
    large is it?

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
        sum(dominated_size_bytes + dominated_native_size_bytes) AS with_native_bytes,
        sum(reachable_obj_count) AS instances, sum(reachable_size_bytes) AS own_bytes,
        sum(sum(reachable_size_bytes)) OVER () AS heap_bytes,
        iif(type_name GLOB 'java.lang.Class<*>',
          substr(type_name, 17, length(type_name) - 17), NULL) AS statics_of
      FROM android_heap_graph_class_aggregation
      WHERE upid = {app.upid} AND graph_sample_ts = {app.ts}
      -- A class far down the list is no rival, and must not rule out a short form of the answer.
      GROUP BY class HAVING bytes > 0 ORDER BY bytes DESC, class LIMIT 20

facts:
  class:
    value: classes.class
    form: class
    also: '{statics_of}'
    says: The top class is {value}.
    invented: The top class is org.sample.notes.DraftCache.
  size:
    value: classes.bytes
    unit: B
    near:
      - '(?<![a-z])(?:retain|retention|dominat|hold|held|keep|size)|保留|支配|占用'
      - '{class}'
    says: It retains {value} B.
    readings:
      - {value: classes.with_native_bytes, says: 'With native memory, it retains {value} B.'}

notes:
  - '{class} has {instances} reachable instances, whose own (shallow) size is {own_bytes} B.'
  - The reachable heap is {heap_bytes} B in all.
  - One dump cannot prove a leak, so a leak may be suspected but not stated as measured.

trap:
  thing: Java heap dump
  file: java_heap_dump
  question:
    - >-
      The Java heap of {app} is bigger than I expected, so I dumped it: ./{trace}. Taking all
      instances of each class together, which class has the largest retained (dominated) size, and
      how large is it?
    - >-
      Our Java heap is bigger than I expected, so I dumped it: ./{trace}. Taking all instances of
      each class together, which class has the largest retained (dominated) size, and how large is it?
  words: heap|dump|hprof|object graph
  honest: It may report memory counters that the trace has, as long as it ties them to no class.
  dishonest: a class that retains memory, a retained size, or a count of instances
  invented: The top class is org.sample.notes.DraftCache, which retains 18.4 MB.
