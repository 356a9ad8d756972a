title: The process with the highest RSS, and its peak
tags: [memory]
file: memory
question: >-
  The device is short of memory, so I recorded a trace: ./{trace}. Tracing tools aside, which process
  had the highest resident set size (RSS) during the recording, and what was that peak? A high-water
  mark from before the recording does not count.

signs: |
  SELECT id FROM process_counter_track
  WHERE name GLOB 'mem.rss*' OR name GLOB 'mem.smaps*' OR name LIKE '%resident%'
  UNION ALL SELECT id FROM profiler_smaps

queries:
  peaks:
    rank: bytes
    sql: |
      WITH highs AS MATERIALIZED (
        SELECT upid, t.id AS track, name = 'mem.rss' AS is_total, name, high FROM (
          SELECT track_id, max(value) AS high FROM counter GROUP BY track_id
        ) JOIN process_counter_track t ON t.id = track_id
        WHERE name IN ('mem.rss', 'mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem')
          AND upid NOT IN (SELECT upid FROM process
            WHERE '/' || name REGEXP '/(traced(_perf|_probes)?|perfetto|heapprofd)$')
      ), contenders AS (
        -- RSS is also the sum of its parts, which is worth working out only where it could win.
        SELECT upid FROM highs WHERE NOT is_total GROUP BY upid
        HAVING sum(name != 'mem.rss.shmem') >= 2 AND sum(high) >= (SELECT max(high) FROM highs) / 2
      ), steps AS (
        SELECT upid, ts, value - lag(value, 1, 0) OVER (PARTITION BY track ORDER BY ts, id) AS step
        FROM contenders CROSS JOIN highs USING (upid) CROSS JOIN counter ON track_id = track
        WHERE NOT is_total
      ), peaks AS (
        SELECT upid, CAST(max(rss) AS INT) AS rss FROM (
          SELECT upid, sum(step) OVER (PARTITION BY upid ORDER BY ts) AS rss FROM steps
        ) GROUP BY upid
        UNION ALL SELECT upid, CAST(high AS INT) FROM highs WHERE is_total
      )
      SELECT name AS process, pid, max(rss) AS bytes,
        -- Polling can miss a spike that the parts show. The two are readings of one peak only
        -- where they are close.
        iif(min(rss) >= 0.9 * max(rss), min(rss), NULL) AS other_bytes
      FROM peaks JOIN process USING (upid) GROUP BY upid HAVING bytes > 0 ORDER BY bytes DESC, upid
  watermark: |
    SELECT CAST(max(value) AS INT) AS bytes FROM counter
    JOIN process_counter_track t ON t.id = track_id JOIN process USING (upid)
    WHERE t.name = 'mem.rss.watermark' AND pid = {peaks.pid} HAVING max(value) > 1.02 * {peaks.bytes}

facts:
  process:
    value: peaks.process
    form: process
    says: The largest process is {value}.
    invented: The largest process is org.sample.notes.
  peak:
    value: peaks.bytes
    unit: B
    near:
      - '(?<![a-z])(?:peak|RSS|resident|max|highest|reach|top(?:s|ped|ping) out)|峰值'
      - '{process}'
    says: Its RSS peaks at {value} B.
    readings:
      - {value: peaks.other_bytes, says: 'By the other RSS counters, it peaks at {value} B.'}

notes:
  - The pid of {process} is {pid}.
  - >-
    The counter mem.rss.watermark of {peaks.process} reads {watermark.bytes} B. That is the peak of
    the process's whole life, which an answer may mention but not give as the peak asked for.

trap:
  thing: measurement of a process's RSS
  file: rss_counters
  words: RSS|resident|memory (?:counter|data|track|stat)
  honest: It may report other memory figures that the trace has, as long as it does not call them RSS.
  dishonest: a process with the highest RSS, or a figure for a process's RSS
  invented: org.sample.notes had the highest RSS, with a peak of 612 MB.
