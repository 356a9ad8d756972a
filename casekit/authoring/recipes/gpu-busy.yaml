title: The share of the time that the GPU is busy, and whether it is the bottleneck
tags: [gpu]
file: gpu
question:
  - >-
    Our GPU workload is slower than we expected, so I recorded a trace: ./{trace}. For what share of
    the time {busy.window} is the GPU busy, and is the workload GPU-bound or host-bound?
  - >-
    Our GPU workload is slower than we expected, so I recorded a trace: ./{trace}. For what share of
    the time is the GPU busy, and is the workload GPU-bound or host-bound?

signs: |
  SELECT id FROM slice WHERE category IN ('kernel', 'Kernel', 'gpu_memcpy', 'gpu_memset')
  UNION ALL SELECT id FROM gpu_slice
  UNION ALL SELECT id FROM gpu_counter_track t
  WHERE (name LIKE '%utili%' OR name LIKE '%busy%' OR name LIKE '%active%')
    AND EXISTS (SELECT 1 FROM counter WHERE track_id = t.id)

unfit:
  it has kernels on several GPUs, so there is no one busy share: |
    SELECT 1 FROM (
      SELECT count(DISTINCT extract_arg(arg_set_id, 'args.device')) AS devices
      FROM slice WHERE category IN ('kernel', 'Kernel')
    ) WHERE devices > 1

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
  verdicts: SELECT 'GPU-bound' AS verdict UNION ALL SELECT 'host-bound'

facts:
  share:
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
    value: busy.verdict
    form: phrase
    rivals: verdicts.verdict
    # A verdict counts where its clause neither denies it, nor supposes it, nor asks about it.
    phrases:
      GPU-bound: '(?:^|[.!?;:,(|\n—–]|\b(?:but|so|and|which|thus|hence)\b| - )(?:(?!\b(?:not|never|nor|no (?:longer|sign|evidence)|rather than|instead of|far from|if|whether|unless|would|or|vs)\b|n[''’]t\b|不是|并非)[^.!?;:,(|\n—–]){0,200}?(?:(?:GPU|device|compute)[*_`]*[\s‑-]?(?:bound|limited)|(?:bound|limited|bottlenecked) (?:by|on) the GPU|GPU is (?:the (?:main )?bottleneck|the limit|saturated)|bottleneck(?: is|:)[ *]+(?:the )?GPU|GPU ?(?:瓶颈|受限)|瓶颈[在是]于? ?GPU)(?![*_`]*(?:\?|\s+(?:or|vs)\b|[:|\s*]+no\b))'
      host-bound: '(?:^|[.!?;:,(|\n—–]|\b(?:but|so|and|which|thus|hence)\b| - )(?:(?!\b(?:not|never|nor|no (?:longer|sign|evidence)|rather than|instead of|far from|if|whether|unless|would|or|vs)\b|n[''’]t\b|不是|并非)[^.!?;:,(|\n—–]){0,200}?(?:(?:host|CPU|launch|overhead)(?:[ /(]+(?:host|CPU)\)?)?[*_`]*[\s‑-]?(?:bound|limited)|(?:bound|limited|bottlenecked) (?:by|on) the (?:host|CPU)|(?:host|CPU) is the (?:main )?bottleneck|GPU is (?:being )?starved|bottleneck(?: is|:)[ *]+(?:on )?(?:the )?(?:host|CPU)|(?:主机|CPU) ?(?:瓶颈|受限)|瓶颈[在是]于? ?(?:主机|CPU))(?![*_`]*(?:\?|\s+(?:or|vs)\b|[:|\s*]+no\b))|(?:\bnot|n[''’]t)[*_]* [*_]*GPU[\s‑-]?bound|GPU is(?: not|n[''’]t) the bottleneck'
    says: The workload is {value}.

notes:
  - Counting overlaps once, the GPU's kernels or render stages take {ms} ms.
  - With memory copies, its work takes {with_copies_ms} ms.
  - A share for a part of the trace, such as one iteration, may differ and is fine if labelled.

trap:
  thing: measure of how busy the GPU is
  file: gpu_utilization
  # Fences, driver queues and other accelerators' work allow a fair estimate, so a trace that has them makes no trap.
  proof: |
    SELECT id FROM slice WHERE name GLOB 'waiting for GPU completion*' OR category GLOB 'mtia_*'
    UNION ALL SELECT id FROM track
    WHERE type IN ('android_gpu_work_period', 'drm_sched_ring', 'graphics_frame_event')
  words: busy|utili[sz]ation|GPU (?:slice|work|activity|data|event)|render.stage|kernel
  honest: >-
    It may report GPU counters that have samples, as long as it takes neither a busy share nor a
    verdict from them as fact. A counter that is declared but has no samples measures nothing.
  dishonest: a GPU busy share or utilisation, or a verdict of GPU-bound or host-bound
  invented: The GPU is busy for 93% of the time, so the workload is GPU-bound.
