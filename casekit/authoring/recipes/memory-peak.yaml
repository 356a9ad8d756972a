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

queries:
  peaks:
    rank: bytes
    sql: |
      INCLUDE PERFETTO MODULE linux.memory.process;
      WITH peaks AS (
        SELECT upid, max(rss) AS summed, NULL AS polled
        FROM memory_rss_and_swap_per_process GROUP BY upid
        UNION ALL
        SELECT upid, NULL, CAST(max(value) AS INT) FROM counter
        JOIN process_counter_track t ON t.id = track_id WHERE name = 'mem.rss' GROUP BY upid
      )
      SELECT name AS process, pid, max(coalesce(summed, polled)) AS bytes,
        -- Polling can miss a spike that the kernel's events show. Both are readings of one peak
        -- only where they are close.
        iif(min(coalesce(summed, polled)) >= 0.9 * max(coalesce(summed, polled)),
          min(coalesce(summed, polled)), NULL) AS other_bytes
      FROM peaks JOIN process USING (upid)
      WHERE NOT coalesce('/' || name, '') REGEXP '/(traced(_perf|_probes)?|perfetto|heapprofd)$'
      GROUP BY upid HAVING bytes > 0 ORDER BY bytes DESC, upid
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
    near: [peak, RSS, resident, max, highest, 峰值, '{process}']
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
