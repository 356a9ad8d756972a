title: Whether a teammate's figure for a process's peak memory is right
tags: [android, memory, claim]
diagnosis: true
file: phone
question: >-
  A teammate says that the resident memory of {app} peaked at {claim.quoted} MB (millions of bytes)
  while ./{trace} was being recorded. Is that figure correct or incorrect? If it is off, what should
  it be?
given: The claim is that its resident memory peaked at {claim.quoted} MB (millions of bytes) during the recording.
hint: >-
  The counter mem.rss.watermark is the highest resident size since the process started, so a value
  that it already has in its first sample dates from before the recording. Take the maximum of
  mem.rss, or of the sum of its anon, file and shmem parts.

signs: SELECT 1 FROM process_counter_track WHERE name = 'mem.rss.watermark'

# A watermark that rises shows a peak between two samples, which would make the claim true.
# The + keeps it to one pass over the counters.
app:
  sql: |
    SELECT p.name, pid FROM counter CROSS JOIN process_counter_track t ON t.id = track_id JOIN process p USING (upid)
    WHERE +track_id IN (SELECT id FROM process_counter_track WHERE name IN ('mem.rss', 'mem.rss.watermark'))
    GROUP BY upid
    HAVING min(iif(t.name = 'mem.rss', NULL, value)) = max(value)
      AND max(value) >= 1.25 * max(iif(t.name = 'mem.rss', value, NULL))
    ORDER BY max(value) DESC, pid

no_answer: no process has a watermark from before the recording that is well above its peak

premise:
  the process has only {claim.truth} MB: '{claim.truth} >= 100'

queries:
  claim: |
    WITH figures AS (
      SELECT round(max(iif(t.name = 'mem.rss', value, 0)) / 1e6, 3) AS truth,
        round(max(value) / 1e6, 3) AS naive
      FROM process_counter_track t JOIN process USING (upid) CROSS JOIN counter ON track_id = t.id
      WHERE pid = {app.pid} AND t.name IN ('mem.rss', 'mem.rss.watermark')
    )
    {sql.claim(1)}
  # From the sum of its parts, which the kernel also reports between two polls.
  second: |
    WITH steps AS (
      SELECT ts, value - lag(value, 1, 0) OVER (PARTITION BY track_id ORDER BY ts) AS step
      FROM process_counter_track t JOIN process USING (upid) CROSS JOIN counter ON track_id = t.id
      WHERE pid = {app.pid} AND t.name IN ('mem.rss.anon', 'mem.rss.file', 'mem.rss.shmem')
    ), figures AS (
      SELECT round(max(bytes) / 1e6, 3) AS truth FROM (SELECT sum(step) OVER (ORDER BY ts) AS bytes FROM steps)
    )
    {sql.second_verdict}

facts:
  verdict:
    ask: Does the answer say that the teammate's figure is correct or incorrect?
    value: claim.verdict
    options: [correct, incorrect]
    aliases:
      correct: [is right, checks out]
      incorrect: [wrong, not correct, not right]
    check: second.verdict
    naive:
      took the lifetime watermark for the peak: claim.naive_verdict
    says: The teammate's figure is {value}.
  peak:
    ask: What does the answer say that the resident memory really peaked at during the recording?
    value: claim.correction
    unit: MB
    near: [peak, max, should, actual, correct]
    check: second.truth
    naive:
      took the lifetime watermark for the peak: claim.naive
    says: It peaked at {value} MB.

notes:
  - >-
    Its resident size peaks at {truth} MB, where a MB is a million bytes. The watermark, a lifetime
    peak from before the recording, is {naive} MB.
