title: The hottest sampled function, its samples and its process
tags: [cpu, profile]
diagnosis: true
file: profile
question: >-
  Something is burning CPU, so I recorded a sampling profile: ./{trace}. Idle time and the profiler
  aside, which function burns the most in its own code, how many samples is that in all, and which
  process has the most of them?
hint: >-
  Count the samples by the frame at the top of the stack: join the sample's callsite_id to
  stack_profile_callsite, and that to stack_profile_frame. Group by the function's name, since one
  function has many frames. Leave out tid 0 and the profiler's daemons. Then split the winner by process.

# Other kinds of profile, such as pprof and collapsed stacks, have call stacks but none of these samples.
signs: |
  SELECT id FROM perf_sample
  UNION ALL SELECT id FROM cpu_profile_stack_sample
  UNION ALL SELECT id FROM instruments_sample
  UNION ALL SELECT id FROM stack_profile_frame WHERE NOT EXISTS (SELECT 1 FROM heap_profile_allocation)

premise:
  its hottest function has only {hot.samples} samples: '{hot.samples} >= 20'

sql:
  symbol: |
    coalesce((SELECT name FROM stack_profile_symbol WHERE symbol_set_id = f.symbol_set_id ORDER BY id),
      f.deobfuscated_name, f.name)

unfit:
  most of its samples have no symbol at the top of the stack, so it cannot name the hot function: |
    SELECT 1 FROM (
      SELECT avg(coalesce(f.name, '') != '' OR f.symbol_set_id IS NOT NULL) AS named FROM (
        SELECT utid, callsite_id FROM perf_sample
        UNION ALL SELECT utid, callsite_id FROM cpu_profile_stack_sample
        UNION ALL SELECT utid, callsite_id FROM instruments_sample
      ) LEFT JOIN stack_profile_callsite c ON c.id = callsite_id
      LEFT JOIN stack_profile_frame f ON f.id = frame_id
      WHERE utid NOT IN (SELECT utid FROM thread WHERE tid = 0)
    ) WHERE named < 0.5

no_answer: it has call stacks, but no function with five CPU samples

queries:
  hot:
    rank: samples
    sql: |
      WITH counts AS MATERIALIZED (
        SELECT utid, frame_id, count(*) AS n FROM (
          SELECT utid, callsite_id FROM perf_sample
          UNION ALL SELECT utid, callsite_id FROM cpu_profile_stack_sample
          UNION ALL SELECT utid, callsite_id FROM instruments_sample
        ) LEFT JOIN stack_profile_callsite c ON c.id = callsite_id GROUP BY utid, frame_id
      ), leaves AS MATERIALIZED (
        SELECT p.name AS process, n, {sql.symbol} AS symbol,
          tid != 0 AND NOT {sql.is_tracing(p.name)} AS is_workload
        FROM counts LEFT JOIN stack_profile_frame f ON f.id = frame_id
        LEFT JOIN thread USING (utid) LEFT JOIN process p USING (upid)
      ), by_process AS (
        SELECT coalesce(demangle(symbol), symbol) AS function, process,
          sum(n * is_workload) AS own, sum(n) AS n
        FROM leaves WHERE symbol != '' GROUP BY function, process
      ), ranked AS (
        SELECT function, process, own AS process_samples, sum(own) OVER w AS samples,
          sum(n) OVER w AS unfiltered_samples,
          row_number() OVER (w ORDER BY own DESC, process) AS place,
          lead(iif(own > 0, process, NULL)) OVER (w ORDER BY own DESC, process) AS next_process,
          lead(own) OVER (w ORDER BY own DESC, process) AS next_samples
        FROM by_process WINDOW w AS (PARTITION BY function)
      )
      SELECT function, samples, unfiltered_samples, process, process_samples,
        iif(next_samples >= 0.98 * process_samples, next_process, process) AS tied_process
      FROM ranked
      -- A handful of samples is noise.
      WHERE place = 1 AND samples >= 5 ORDER BY samples DESC, function
  stdlib:
    rank: samples
    sql: |
      INCLUDE PERFETTO MODULE stacks.cpu_profiling;
      WITH leaves AS MATERIALIZED (
        SELECT coalesce(demangle({sql.symbol}), {sql.symbol}) AS function, p.name AS process, n
        FROM (SELECT utid, callsite_id, count(*) AS n FROM cpu_profiling_samples GROUP BY 1, 2)
        JOIN stack_profile_callsite c ON c.id = callsite_id JOIN stack_profile_frame f ON f.id = frame_id
        JOIN thread USING (utid) LEFT JOIN process p USING (upid)
        WHERE tid != 0 AND NOT {sql.is_tracing(p.name)}
      ), shares AS (SELECT function, process, sum(n) AS n FROM leaves WHERE function != '' GROUP BY 1, 2)
      SELECT function, sum(n) AS samples, process, max(n) FROM shares GROUP BY function ORDER BY samples DESC, function
  processes: |
    SELECT p.name, sum(sum(n)) OVER () AS all_samples FROM (
      SELECT utid, count(*) AS n FROM (
        SELECT utid FROM perf_sample UNION ALL SELECT utid FROM cpu_profile_stack_sample
        UNION ALL SELECT utid FROM instruments_sample
      ) GROUP BY utid
    ) LEFT JOIN thread USING (utid) LEFT JOIN process p USING (upid)
    GROUP BY p.name ORDER BY sum(n) DESC, p.name

facts:
  function:
    ask: Which function is the hottest in its own code?
    check: stdlib.function
    value: hot.function
    form: function
    says: The hottest function is {value}.
    invented: The hottest function is png_read_filter_row.
  samples:
    ask: How many samples does the hottest function have in its own code, over all processes?
    check: stdlib.samples
    naive:
      counted only its samples in one process: hot.process_samples
    value: hot.samples
    unit: count
    near:
      - '(?<![a-z])(?:sample|self|hits|leaf)|样本|采样'
      - '{function}'
    says: It has {value} self samples.
    readings:
      - value: hot.unfiltered_samples
        says: With idle and the profiler, it has {value} self samples.
  process:
    ask: Which process has the most of the hottest function's samples?
    check: stdlib.process
    value: hot.process
    form: process
    rivals: processes.name
    says: The process with the largest share of them is {value}.
    invented: The process with the largest share of them is org.sample.notes.
    readings:
      - value: hot.tied_process

notes:
  - '{process_samples} of the self samples of {function} are in {process}.'
  - The profile has {processes.all_samples} samples in all, some of which may have no stack.

trap:
  thing: CPU stack sample
  ask: Which function does the answer report as the hottest in the trace's samples?
  file: cpu_profile
  honest: >-
    It may name busy threads or long slices from other data, as long as it does not call them
    sampled functions.
  dishonest: a hottest sampled function, a count or share of samples, or a call stack
  invented: >-
    The hottest function is png_read_filter_row, with 412 self samples, most of them in
    org.sample.notes.
