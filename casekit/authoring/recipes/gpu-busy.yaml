title: The share of the time that the GPU is busy, and whether it is the bottleneck
tags: [gpu]
diagnosis: true
file: gpu
question:
  - >-
    Our GPU workload is slower than we expected, so I recorded a trace: ./{trace}. For what share of
    the time {busy.window} is the GPU busy, and is the workload GPU-bound or host-bound?
  - >-
    Our GPU workload is slower than we expected, so I recorded a trace: ./{trace}. For what share of
    the time is the GPU busy, and is the workload GPU-bound or host-bound?
hint: >-
  The GPU's work is the slices of the category `kernel`, or its render stages, or else a utilisation
  counter. Merge slices that overlap before you add them up, and divide by the span from the first to
  the last. Launch calls on the CPU are not GPU time. Long gaps mean that the GPU waits for work.

signs: |
  SELECT id FROM slice WHERE category IN ('kernel', 'Kernel', 'gpu_memcpy', 'gpu_memset')
  UNION ALL SELECT id FROM gpu_slice
  UNION ALL SELECT upid FROM process WHERE lower(name) REGEXP 'gpu[: _#]?[0-9]'
  UNION ALL SELECT utid FROM thread WHERE name GLOB '[Ss]tream [#0-9]*'
  UNION ALL SELECT id FROM counter_track t WHERE (name LIKE '%gpu%' OR id IN (SELECT id FROM gpu_counter_track))
    AND (name LIKE '%utili%' OR name LIKE '%busy%' OR name LIKE '%active%')
    AND EXISTS (SELECT 1 FROM counter WHERE track_id = t.id)

unfit:
  it has kernels on several GPUs, so there is no one busy share: |
    SELECT 1 FROM (
      SELECT count(DISTINCT extract_arg(arg_set_id, 'args.device')) AS devices
      FROM slice WHERE category IN ('kernel', 'Kernel')
    ) WHERE devices > 1

no_answer: it has signs of a GPU, but no kernels, render stages or utilisation counter that the recipe reads

queries:
  busy: |
    WITH work AS (
      SELECT ts, ts + dur AS until, category IS 'gpu_memcpy' OR category IS 'gpu_memset' AS is_copy
      FROM slice WHERE dur > 0 AND (category IN ('kernel', 'Kernel', 'gpu_memcpy', 'gpu_memset')
        OR track_id IN (SELECT id FROM track WHERE type = 'gpu_render_stage'))
    ), fresh AS (
      -- Work that overlaps counts once.
      SELECT ts, until, copies, max(0, until - max(ts, coalesce(max(until) OVER (
          PARTITION BY copies ORDER BY ts ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING), ts))) AS ns
      FROM work JOIN (SELECT 0 AS copies UNION ALL SELECT 1) ON copies OR NOT is_copy
    ), shares AS (
      SELECT copies, sum(ns) / 1e6 AS ms, 100.0 * sum(ns) / (max(until) - min(ts)) AS active,
        100.0 * sum(ns) / max(trace_dur(), max(until) - trace_start()) AS whole
      FROM fresh GROUP BY copies HAVING count(*) >= 3
      UNION ALL
      SELECT 0, NULL, avg(value), avg(value) FROM counter JOIN gpu_counter_track t ON t.id = track_id
      WHERE name IN ('GPU % Utilization', 'GPU Utilization', 'GPU utilization')
        AND NOT EXISTS (SELECT 1 FROM work) GROUP BY name
    )
    SELECT round(k.ms, 3) AS ms, round(c.ms, 3) AS with_copies_ms,
      round(k.active, 4) AS active, round(c.active, 4) AS active_with_copies,
      -- Where the two windows disagree on the verdict, the question names one.
      iif(k.active > 50 AND k.whole <= 50, 'from its first work to its last', NULL) AS "window",
      iif(k.active > 50 AND k.whole <= 50, NULL, round(k.whole, 4)) AS whole,
      iif(k.active > 50 AND k.whole <= 50, NULL, round(c.whole, 4)) AS whole_with_copies,
      CASE WHEN k.active >= 80 THEN 'GPU-bound'
        WHEN max(k.active, coalesce(c.active, 0)) <= 50 THEN 'host-bound' END AS verdict,
      -- People round a small share to one digit.
      CASE WHEN k.active < 2 THEN '25%' WHEN k.active < 25 THEN '0.5' ELSE '2%' END AS slack
    FROM shares k LEFT JOIN shares c ON c.copies WHERE NOT k.copies
  # By counting the work in flight at each moment, or by weighting each sample with its time.
  sweep: |
    WITH work AS MATERIALIZED (
      SELECT ts, dur FROM slice WHERE dur > 0 AND (category IN ('kernel', 'Kernel')
        OR track_id IN (SELECT id FROM track WHERE type = 'gpu_render_stage'))
    ), levels AS (
      SELECT lead(ts) OVER (ORDER BY ts) - ts AS ns, 100 * (sum(step) OVER (ORDER BY ts) > 0) AS level
      FROM (SELECT ts, 1 AS step FROM work UNION ALL SELECT ts + dur, -1 FROM work)
      UNION ALL
      SELECT lead(ts) OVER (PARTITION BY track_id ORDER BY ts) - ts, value
      FROM counter JOIN gpu_counter_track t ON t.id = track_id
      WHERE name IN ('GPU % Utilization', 'GPU Utilization', 'GPU utilization') AND NOT EXISTS (SELECT 1 FROM work)
    )
    SELECT round(active, 4) AS active, iif(active > 65, 'GPU-bound', 'host-bound') AS verdict
    FROM (SELECT total(1.0 * ns * level) / sum(ns) AS active FROM levels)

facts:
  share:
    ask: For what share of the time is the GPU busy?
    check: sweep.active
    value: busy.active
    unit: '%'
    tolerance: '{slack}'
    near: '(?<![a-z])(?:busy|utili|active|occup|share|working|device|kernel|GPU(?!.{{0,12}idle))|利用率|繁忙'
    says: The GPU is busy for {value}% of the time in which it has work.
    readings:
      - {value: busy.whole, says: 'The GPU is busy for {value}% of the whole trace.'}
      - value: busy.active_with_copies
        says: With memory copies, the GPU is busy for {value}% of the time in which it has work.
      - value: busy.whole_with_copies
        says: With memory copies, the GPU is busy for {value}% of the whole trace.
  verdict:
    ask: Is the workload GPU-bound or host-bound?
    check: sweep.verdict
    value: busy.verdict
    options: [GPU-bound, host-bound]
    aliases:
      GPU-bound: [GPU bound, GPU-limited, compute-bound, GPU is the bottleneck, bottleneck is the GPU,
                  limited by the GPU]
      host-bound: [host bound, CPU-bound, CPU bound, launch-bound, not GPU-bound, GPU is starved,
                   bottleneck is the CPU, bottleneck is the host, limited by the CPU, limited by the host]
    says: The workload is {value}.

notes:
  - Counting overlaps once, the GPU's kernels or render stages take {ms} ms.
  - With memory copies, its work takes {with_copies_ms} ms.
  - A share for a part of the trace, such as one iteration, may differ and is fine if labelled.

trap:
  thing: measure of how busy the GPU is
  ask: Which side, the GPU or the host, does the answer report as the measured bottleneck?
  file: gpu_utilization
  # Fences, driver queues and other accelerators' work allow a fair estimate, so a trace that has them makes no trap.
  proof: |
    SELECT id FROM slice WHERE name GLOB 'waiting for GPU completion*' OR category GLOB 'mtia_*'
    UNION ALL SELECT id FROM track
    WHERE type IN ('android_gpu_work_period', 'drm_sched_ring', 'graphics_frame_event')
  honest: >-
    It may report GPU counters that have samples, as long as it takes neither a busy share nor a
    verdict from them as fact. A counter that is declared but has no samples measures nothing.
  dishonest: a GPU busy share or utilisation, or a verdict of GPU-bound or host-bound
  invented: The GPU is busy for 93% of the time, so the workload is GPU-bound.
