title: Whether a teammate's figure for a main thread's wait for a CPU is right
tags: [android, cpu, claim]
diagnosis: true
file: phone
question: >-
  A teammate says that over the whole of ./{trace}, the main thread of {app} was ready to run but
  had no CPU for {claim.quoted} ms in total. Is that figure correct or incorrect? If it is off, what
  should it be?
given: The claim is that its main thread was ready to run but had no CPU for {claim.quoted} ms in total.
hint: >-
  A thread waits for a CPU in two states of thread_state: R, and R+ after it has been preempted. Add
  up both for the thread whose tid is the process's pid.

signs: SELECT 1 FROM thread_state WHERE state = 'R+'

app:
  sql: |
    SELECT p.name, pid FROM thread_state JOIN thread USING (utid) JOIN process p USING (upid)
    WHERE tid = pid AND state = 'R+' AND p.name GLOB '[a-z]*.*.*' AND p.name NOT GLOB '*[/@]*'
    GROUP BY upid ORDER BY sum(dur) DESC, pid

no_answer: preemptions add too little to a main thread's wait for a CPU

premise:
  the main thread waits for a CPU for only {claim.truth} ms: '{claim.truth} >= 100'

queries:
  claim: |
    WITH figures AS (
      SELECT round(sum({sql.dur(s)}) / 1e6, 3) AS truth,
        round(sum(iif(state = 'R', {sql.dur(s)}, 0)) / 1e6, 3) AS naive
      FROM thread_state s JOIN thread USING (utid) WHERE tid = {app.pid} AND state IN ('R', 'R+')
    )
    {sql.claim(1)}
  # From the context switches: the gaps after preemptions, and the wake-up latencies.
  second: |
    WITH switches AS (
      SELECT end_state, lead(ts, 1, trace_end()) OVER (ORDER BY ts) - ts - dur AS gap
      FROM sched JOIN thread USING (utid) WHERE tid = {app.pid}
    ), figures AS (
      SELECT round((total(gap) + (
        SELECT total(dur) FROM thread_state JOIN thread USING (utid)
        WHERE tid = {app.pid} AND waker_utid IS NOT NULL AND state GLOB 'R*' AND state != 'Running'
      )) / 1e6, 3) AS truth FROM switches WHERE end_state IN ('R', 'R+')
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
      left out the waits after preemptions: claim.naive_verdict
    says: The teammate's figure is {value}.
  wait:
    ask: For how long in total does the answer say that the main thread really waited for a CPU?
    value: claim.correction
    unit: ms
    near: [total, should, actual, correct, runnable, wait]
    check: second.truth
    naive:
      left out the waits after preemptions: claim.naive
    says: It waited for a CPU for {value} ms.

notes:
  - The states R and R+ add up to {truth} ms, and R alone to {naive} ms.
