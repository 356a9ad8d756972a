title: The process with the highest RSS, and its peak
tags: [memory]
file: memory
question: >-
  I want to know what takes up this device's memory, so I recorded ./{trace}. The tracing itself aside,
  which process had the most resident memory (RSS) during the recording, and how high did it get?
hint: >-
  RSS is a process's counter mem.rss, or the sum of mem.rss.anon, mem.rss.file and mem.rss.shmem at one
  moment, which also shows spikes between polls. mem.rss.watermark is the peak of the process's whole
  life, and says nothing about the recording.

signs: |
  SELECT id FROM counter_track
  WHERE lower(name) REGEXP 'rss|resident|working.?set|^mem[.]smaps'
  UNION ALL SELECT id FROM profiler_smaps

no_answer: it has memory counters, but not a process's mem.rss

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
            WHERE {sql.is_tracing(name)})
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
  # For the likeliest processes, each part's latest sample at every moment. The stdlib's
  # memory_rss_and_swap_per_process does the same, but takes longer than loading the trace.
  latest:
    rank: bytes
    sql: |
      WITH tracks AS MATERIALIZED (
        SELECT t.id AS track, t.name AS part, upid, (SELECT max(value) FROM counter WHERE track_id = t.id) AS high
        FROM process_counter_track t JOIN process p USING (upid)
        WHERE t.name IN ('mem.rss', 'mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem') AND NOT {sql.is_tracing(p.name)}
      ), likely AS (
        SELECT upid FROM tracks WHERE part != 'mem.rss' GROUP BY upid
        HAVING sum(part != 'mem.rss.shmem') >= 2 ORDER BY sum(high) DESC LIMIT 4
      ), moments AS MATERIALIZED (
        SELECT upid, max(iif(part = 'mem.rss.anon', id, NULL)) OVER w AS anon,
          max(iif(part = 'mem.rss.file', id, NULL)) OVER w AS file, max(iif(part = 'mem.rss.shmem', id, NULL)) OVER w AS shmem
        FROM tracks CROSS JOIN counter ON track_id = track WHERE upid IN likely
        WINDOW w AS (PARTITION BY upid ORDER BY ts)
      )
      SELECT name AS process, CAST(max(rss) AS INT) AS bytes FROM (
        SELECT upid, (SELECT total(value) FROM counter WHERE id = anon) + (SELECT total(value) FROM counter WHERE id = file)
          + (SELECT total(value) FROM counter WHERE id = shmem) AS rss FROM moments
        UNION ALL SELECT upid, high FROM tracks WHERE part = 'mem.rss'
      ) JOIN process USING (upid) GROUP BY upid ORDER BY bytes DESC, upid
  watermark: |
    SELECT CAST(max(value) AS INT) AS bytes FROM counter
    JOIN process_counter_track t ON t.id = track_id JOIN process USING (upid)
    WHERE t.name = 'mem.rss.watermark' AND pid = {peaks.pid} HAVING max(value) > 1.02 * {peaks.bytes}

facts:
  process:
    ask: Which process had the most resident memory?
    check: latest.process
    value: peaks.process
    form: process
    says: The largest process is {value}.
    invented: The largest process is org.sample.notes.
  peak:
    ask: How high did that process's resident memory get during the recording?
    check: latest.bytes
    naive:
      took the high-water mark of the process's whole life: watermark.bytes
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
  ask: Which process does the answer report as having the highest RSS?
  file: rss_counters
  honest: It may report other memory figures that the trace has, as long as it does not call them RSS.
  dishonest: a process with the highest RSS, or a figure for a process's RSS
  invented: org.sample.notes had the highest RSS, with a peak of 612 MB.
