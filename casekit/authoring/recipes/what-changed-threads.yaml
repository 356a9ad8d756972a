title: Which threads an app creates many more or many fewer of, between two builds
tags: [android, threads, diff]
diagnosis: true
files: [before, after]
question: >-
  We reworked how {app} does its background work, and I recorded it before and after: ./{trace} and
  ./{trace2}. Does the new build use threads better or worse? Which threads show the difference, and
  how many of them does the more wasteful build have in its recording?
hint: >-
  Short-lived threads each use little CPU time, so a ranking of single threads hides them. In each
  trace, count the app's threads by name, treating names that differ only in a number as one kind.
  Look for a kind whose count differs by far more than the lengths of the recordings do.

app:
  sql: SELECT * FROM ({sql.ui_apps}) WHERE name IS NOT NULL

no_answer: the two traces show no clear change in the number of an app's threads

sql:
  # Per second too, since a longer recording of the same behaviour has more threads.
  compare: |
    WITH both AS (
      SELECT family, total(n * old) AS n1, total(n * (1 - old)) AS n2,
        1.0 * (SELECT length FROM after) / (SELECT length FROM before) AS longer
      FROM (SELECT *, 1 AS old FROM before UNION ALL SELECT *, 0 FROM after)
      WHERE EXISTS (SELECT 1 FROM before) GROUP BY family
    )
    SELECT family AS name, iif(n2 > n1, 'worse', 'better') AS direction,
      CAST(max(n1, n2) AS INT) AS more, CAST(min(n1, n2) AS INT) AS fewer, abs(n2 - n1) AS change
    FROM both WHERE max(n1, n2) >= max(15, 5 * min(n1, n2))
      AND iif(n2 > n1, n2 >= 2.5 * n1 * longer, n1 * longer >= 2.5 * n2)
      AND (SELECT count(*) FROM both other WHERE 2 * abs(other.n2 - other.n1) >= abs(both.n2 - both.n1)) = 1

queries:
  threads:
    on_each: |
      SELECT {sql.family(t.name)} AS family, count(*) AS n, trace_dur() AS length FROM thread t JOIN process p USING (upid)
      WHERE p.name = {app.name} AND t.name IS NOT NULL GROUP BY family
    sql: '{sql.compare}'
  # The threads that did something, where the table of threads also lists idle ones.
  active:
    on_each: |
      SELECT {sql.family(t.name)} AS family, count(*) AS n, trace_dur() AS length
      FROM (SELECT utid FROM sched UNION SELECT utid FROM thread_track)
      JOIN thread t USING (utid) JOIN process p USING (upid)
      WHERE p.name = {app.name} AND t.name IS NOT NULL GROUP BY family
    sql: '{sql.compare}'
  busiest: |
    SELECT t.name FROM sched JOIN thread t USING (utid) JOIN process p USING (upid)
    WHERE p.name = {app.name} AND tid != pid GROUP BY utid ORDER BY sum(dur) DESC

facts:
  direction:
    ask: Does the new build use threads better or worse than the old one?
    value: threads.direction
    options: [better, worse]
    check: active.direction
    says: The new build is {value}.
  threads:
    ask: Which threads does the answer say the more wasteful build has too many of?
    value: threads.name
    form: thread
    check: active.name
    naive:
      ranked single threads by CPU time: busiest.name
    says: The threads are {value}.
    invented: The threads are SplashLoader.
  count:
    ask: How many of those threads does the more wasteful build have?
    value: threads.more
    unit: count
    tolerance: 5%
    near: [thread, creat, spawn]
    check: active.more
    says: The more wasteful build has {value} such threads.

notes:
  - The other build has {fewer} threads named {name}.
