title: What an app's own code does on its main thread that it should not
tags: [android, main-thread]
diagnosis: true
covers: [top-slices]
file: phone
question: >-
  I recorded ./{trace} because {app} feels sluggish, and I suspect that our own code does something
  on the main thread that does not belong there. Which of our own trace sections (not
  Android's or Jetpack's) costs the main thread most, how many times does it run, and how much time
  is that in all within the recording? Is the thread running, waiting for a CPU, sleeping or waiting
  on I/O in it?
hint: >-
  Take the slices on the app's main thread alone, and set aside those that the platform writes. Rank
  the rest by total wall time, not by the longest, the most frequent or CPU time: a small section on
  every frame or tap can outweigh a long one. Add up names that differ only in a number, count
  unfinished slices to the end of the trace, and do not count a slice inside one of its own name.
  Then intersect the winner's slices with thread_state.

app:
  sql: '{sql.ui_apps}'

no_answer: none of an app's own sections stands out on its main thread

premise:
  its costliest section takes only {section.ms} ms, {section.percent}% of the main thread's traced time:
    '{section.ms} >= 50 AND {section.percent} >= 15'

sql:
  spans: '{sql.main_spans(pid = {app.pid})}'
  # A section around Android's own phases marks a stretch of time, and is no cost.
  own: |
    own AS MATERIALIZED (
      SELECT * FROM families
      WHERE NOT ({sql.is_phase(name)} OR {sql.is_wait(name)} OR {sql.is_platform(name)})
        AND family NOT IN (SELECT family FROM runs WHERE id IN (
          SELECT parent_id FROM spans WHERE name GLOB 'Choreographer#doFrame*'
            OR name GLOB 'activity[A-Z]*' OR name = 'bindApplication'))
    ), top AS MATERIALIZED (SELECT * FROM own ORDER BY ns DESC, family LIMIT 1)

queries:
  # A section that fills the costliest passes too. No rows where an unrelated one comes close, or
  # where the costliest takes less than a frame.
  section:
    rank: passes
    sql: |
      WITH {sql.spans}, {sql.runs}, {sql.families}, {sql.own}, {sql.chain},
      close AS (SELECT own.* FROM own, top WHERE own.ns >= 0.6 * top.ns ORDER BY own.ns DESC LIMIT 4)
      SELECT name, family, family IN (SELECT family FROM close) AS passes, nullif(n, 1) AS n,
        round(ns / 1e6, 3) AS ms, round(ns / 1e6 / n, 3) AS each_ms,
        round(100.0 * ns / (SELECT sum(until - ts) FROM spans WHERE depth = 0)) AS percent
      FROM own WHERE (passes OR family NOT IN chain) AND (SELECT ns FROM top) BETWEEN 16e6 AND 20 * ns
        AND NOT EXISTS (SELECT 1 FROM close WHERE family NOT IN chain)
      ORDER BY ns DESC, family
  state: |
    WITH {sql.spans}, {sql.runs}, {sql.state_times({section.family})}
    {sql.main_state(0.6)}

  by_tree: |
    WITH RECURSIVE {sql.spans}, {sql.tree_runs}, {sql.families}, {sql.own}
    SELECT name, n, round(ns / 1e6, 3) AS ms FROM top
  by_switches: |
    WITH {sql.spans}, {sql.runs}, {sql.switch_times({section.family})}
    {sql.main_state(0.5)}

  longest: |
    WITH {sql.spans}, {sql.runs}, {sql.families}, {sql.own}
    SELECT name, (SELECT round(longest_ns / 1e6, 3) FROM top) AS ms FROM own
    ORDER BY longest_ns DESC LIMIT 1
  anywhere: |
    SELECT s.name FROM thread_track t JOIN thread USING (utid) JOIN process USING (upid)
    CROSS JOIN slice s ON s.track_id = t.id WHERE pid = {app.pid} GROUP BY s.name ORDER BY sum(dur) DESC LIMIT 1

facts:
  section:
    ask: Which of the app's own trace sections does the answer say costs the main thread most?
    value: section.name
    form: slice
    check: by_tree.name
    naive:
      took the longest single slice: longest.name
      ranked all the slices of the process: anywhere.name
    says: The costliest section is {value}.
    invented: The costliest section is loadSplashAssets.
  count:
    ask: How many times does the costliest section run?
    value: section.n
    unit: count
    near: [times, runs, calls, count, occurrence, '{name}']
    check: by_tree.n
    says: It runs {value} times.
  total:
    ask: How much main-thread time does the costliest section take in all within the recording?
    value: section.ms
    unit: ms
    near: [total, in all, cost, '{name}']
    check: by_tree.ms
    naive:
      gave its longest run: longest.ms
    says: It takes {value} ms in all.
  state:
    ask: In which state is the main thread for most of the time in the costliest section?
    value: state.state
    options: [running, waiting for a CPU, sleeping, waiting on I/O]
    aliases:
      running: [CPU-bound, on CPU, on-CPU]
      waiting for a CPU: [runnable, preempted]
      sleeping: [asleep, sleeps, slept]
      waiting on I/O: [I/O wait, io_wait, iowait, uninterruptible, disk I/O, I/O-bound]
    check: by_switches.state
    says: In it the main thread is mostly {value}.

notes:
  - One run of {name} takes {each_ms} ms on average.
