title: Whether a teammate's figure for a section's CPU time is right
tags: [android, cpu, claim]
diagnosis: true
file: phone
question: >-
  A teammate says that in ./{trace}, `{claim.name}` uses {claim.quoted} ms of CPU time in total on the
  main thread of {app}. Is that figure correct or incorrect? If it is off, what should it be?
given: The claim is that `{claim.name}` uses {claim.quoted} ms of CPU time in total on the main thread.
hint: >-
  A slice's duration is wall time, and includes every wait. For CPU time, intersect the slices with
  the thread's Running rows in thread_state, clipping both ends.

signs: SELECT 1 FROM sched

app:
  sql: '{sql.ui_apps}'

no_answer: it holds no main-thread section whose CPU time is well below its wall time

premise:
  the section takes only {claim.naive} ms: '{claim.naive} >= 100 AND {claim.truth} >= 10'

sql:
  spans: '{sql.main_spans(pid = {app.pid})}'

queries:
  claim: |
    WITH {sql.spans}, {sql.runs}, {sql.families}, top AS MATERIALIZED (
      SELECT * FROM families WHERE NOT {sql.is_wait(name)} AND name NOT GLOB '*[*]*'
      ORDER BY {sql.is_phase(name)}, ns DESC LIMIT 1
    ), {sql.state_times((SELECT family FROM top))}, figures AS (
      SELECT name, family, round(running / 1e6, 3) AS truth, round(times.ns / 1e6, 3) AS naive
      FROM top, times WHERE running >= 5e6
    )
    {sql.claim(1)}
  second: |
    WITH RECURSIVE {sql.spans}, {sql.tree_runs}, {sql.switch_times({claim.family})},
    figures AS (SELECT round(running / 1e6, 3) AS truth FROM times)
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
      took wall time for CPU time: claim.naive_verdict
    says: The teammate's figure is {value}.
  cpu:
    ask: How much CPU time does the answer say that the section really uses in total?
    value: claim.correction
    unit: ms
    near: [CPU, running, should, actual, correct]
    check: second.truth
    naive:
      took wall time for CPU time: claim.naive
    says: It uses {value} ms of CPU time.

notes:
  - '{name} takes {naive} ms of wall time, and is on a CPU for {truth} ms of it.'
