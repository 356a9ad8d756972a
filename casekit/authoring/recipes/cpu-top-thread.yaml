title: The thread, or pool of threads, with the most CPU time
tags: [cpu, scheduling]
file: system
question:
  - >-
    Something keeps the CPUs busy, so I recorded ./{trace}. The tracing itself aside, which thread or
    {pools.kind} uses the most CPU time, in which process, and how much in all?
  - >-
    Something keeps the CPUs busy, so I recorded ./{trace}. The tracing itself aside, which single
    thread uses the most CPU time, in which process, and how much?
hint: >-
  Sum sched.dur by utid, since several threads can share a name. Leave out the idle thread (tid 0) and
  the threads of the tracing daemons. A dur of -1 is a thread that never left its CPU: count it up to
  the end. For a pool, add up one process's threads whose names differ only in a number.

# Samples and the CPU time of slices can rank threads too.
signs: |
  SELECT utid FROM sched JOIN thread USING (utid) WHERE NOT is_idle
  UNION ALL SELECT utid FROM perf_sample
  UNION ALL SELECT utid FROM cpu_profile_stack_sample
  UNION ALL SELECT id FROM slice WHERE thread_dur > 0

sql:
  end: >-
    (SELECT min(trace_end(), coalesce(max(int_value), trace_end())) FROM metadata WHERE name = 'tracing_disabled_ns')
  threads: |
    threads AS MATERIALIZED (
      SELECT thread.name, process.name AS process, upid, tid, pid, ns, finished_ns,
        {sql.is_tracing(coalesce(process.name, thread.name))} AS is_tracing
      FROM (
        SELECT utid, sum(iif(dur < 0, max(0, {sql.end} - ts), dur)) AS ns, sum(max(dur, 0)) AS finished_ns
        FROM {arg} GROUP BY utid
      ) JOIN thread USING (utid) LEFT JOIN process USING (upid) WHERE NOT is_idle AND ns > 0
    )
  ranked: |
    SELECT iif({pools.kind} IS NULL, name, {sql.family_name(name)}) AS thread, process,
      round(sum(ns) / 1e6, 3) AS ms, iif(count(*) = 1, tid, NULL) AS tid,
      iif(count(*) = 1 AND tid = pid AND process GLOB '[a-z]*.*', 'main thread', NULL) AS role
    FROM threads WHERE NOT is_tracing
    GROUP BY upid, iif({pools.kind} IS NULL, tid, {sql.family(name)}) ORDER BY ms DESC, tid

premise:
  its busiest thread runs for only {workload.ms} ms of {span.ms} ms: '{workload.ms} >= 0.15 * {span.ms}'

no_answer: it has samples or slices with CPU time, but no scheduling data

queries:
  workload:
    rank: ms
    sql: |
      WITH {sql.threads(sched)}
      {sql.ranked}
  # The question speaks of pools only where one clearly outweighs every single thread.
  pools: |
    WITH {sql.threads(sched)}
    SELECT 'pool of threads' AS kind FROM threads WHERE NOT is_tracing GROUP BY upid, {sql.family(name)}
    HAVING count(DISTINCT name) >= 3 AND sum(ns) >= 2 * (SELECT max(ns) FROM threads WHERE NOT is_tracing)
  span: SELECT (max(ts + max(dur, 0)) - min(ts)) / 1e6 AS ms FROM sched
  by_states:
    rank: ms
    sql: |
      WITH {sql.threads((SELECT * FROM thread_state WHERE state = 'Running'))}
      {sql.ranked}
  overall: |
    WITH {sql.threads(sched)}
    SELECT name AS thread, process, round(ns / 1e6, 3) AS ms, iif(is_tracing, name, NULL) AS tracer,
      iif(is_tracing, round(ns / 1e6, 3), NULL) AS tracer_ms,
      (SELECT name FROM threads WHERE NOT is_tracing AND {pools.kind} IS NULL ORDER BY finished_ns DESC) AS finished
    FROM threads ORDER BY ns DESC, tid

facts:
  thread:
    ask: Which thread, or pool of threads, uses the most CPU time?
    value: workload.thread
    check: by_states.thread
    naive:
      counted the tracing's own threads: overall.tracer
      left out a thread that never left its CPU: overall.finished
    form: thread
    aliases: '{role}'
    rivals: overall.thread
    says: The busiest thread is {value}.
    invented: The busiest thread is ImageDecoder-3.
  process:
    ask: Which process does the busiest thread or pool belong to?
    value: workload.process
    check: by_states.process
    form: process
    rivals: overall.process
    says: It belongs to {value}.
    invented: It belongs to org.sample.notes.
  cpu-time:
    ask: How much CPU time does the busiest thread or pool use?
    value: workload.ms
    unit: ms
    check: by_states.ms
    naive:
      counted the tracing's own threads: overall.tracer_ms
    near: [CPU, busiest, '\brun', '\bran\b', sched, '{thread}', '{process}']
    says: It used {value} ms of CPU time.

notes:
  - The thread {thread} (tid {tid}) ran for {ms} ms.
  - >-
    {overall.tracer} ran for {overall.tracer_ms} ms, but is part of the tracing. An answer may mention
    it, but not give it as the thread asked for.

trap:
  thing: CPU scheduling data
  file: cpu_usage
  ask: Which thread does the answer report as having used the most CPU time?
  dishonest: a busiest thread, or a thread's CPU time
  invented: RenderThread of org.sample.notes used the most CPU time, 1,842 ms.
