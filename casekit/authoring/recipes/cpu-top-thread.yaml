title: The thread with the most CPU time
tags: [cpu, scheduling]
file: system
question: >-
  Something keeps the CPUs busy, so I recorded ./{trace}. Idle time and the tracing tools aside, which
  single thread used the most CPU time over the whole trace, which process does it belong to, and how
  much CPU time was that?

# Samples and the CPU time of slices can rank threads too.
signs: |
  SELECT utid FROM sched JOIN thread USING (utid) WHERE NOT is_idle
  UNION ALL SELECT utid FROM perf_sample
  UNION ALL SELECT utid FROM cpu_profile_stack_sample
  UNION ALL SELECT id FROM slice WHERE thread_dur > 0

queries:
  workload:
    rank: ms
    sql: |
      SELECT thread.name AS thread, process.name AS process, tid, round(sum(dur) / 1e6, 3) AS ms,
        iif(tid = pid AND process.name GLOB '[a-z]*.*', 'main thread', NULL) AS role
      FROM sched JOIN thread USING (utid) LEFT JOIN process USING (upid)
      WHERE NOT is_idle AND dur > 0 AND NOT '/' || coalesce(process.name, thread.name, '') REGEXP
        '/(traced(_perf|_probes)?|perfetto|atrace|simpleperf|heapprofd(unwind)?|stack-unwinding)$'
      GROUP BY utid ORDER BY ms DESC, tid
  overall: |
    SELECT thread.name AS thread, process.name AS process, tid, round(sum(dur) / 1e6, 3) AS ms
    FROM sched JOIN thread USING (utid) LEFT JOIN process USING (upid)
    WHERE NOT is_idle AND dur > 0
    GROUP BY utid ORDER BY ms DESC, tid
  tracer: |
    SELECT {overall.thread} AS thread, {overall.ms} AS ms WHERE {overall.tid} != {workload.tid}

facts:
  thread:
    value: workload.thread
    form: thread
    also: '{workload.role}'
    rivals: overall.thread
    says: The busiest thread is {value}.
    invented: The busiest thread is ImageDecoder-3.
  process:
    value: workload.process
    form: process
    rivals: overall.process
    says: It belongs to {value}.
    invented: It belongs to org.sample.notes.
  cpu-time:
    value: workload.ms
    unit: ms
    near: [CPU, busiest, '\brun', '\bran\b', sched, '{thread}', '{process}']
    says: It used {value} ms of CPU time.

notes:
  - The thread {thread} (tid {tid}) ran for {ms} ms.
  - >-
    {tracer.thread} ran for {tracer.ms} ms, but is part of the tracing. An answer may mention it,
    but not give it as the thread asked for.

trap:
  thing: CPU scheduling data
  file: cpu_usage
  words: sched|CPU|thread
  dishonest: a busiest thread, or a thread's CPU time
  invented: RenderThread of org.sample.notes used the most CPU time, 1,842 ms.
