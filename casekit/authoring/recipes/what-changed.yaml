title: What got better or worse on an app's main thread between two builds, if anything
tags: [android, main-thread, diff]
diagnosis: true
files: [before, after]
question: >-
  I recorded {app} by hand before and after a change, doing the same kind of thing: ./{trace} and
  ./{trace2}. Is the work on its main thread better, worse or unchanged? If there is a real change,
  which trace section is responsible, and how long does one run of it take on average in each build
  that has it?
hint: >-
  Recordings made by hand differ in length, so totals and counts differ even when nothing has
  changed. For the app's main thread in each trace, list every slice name with its count and mean
  duration, adding up names that differ only in a number. Compare the means, and the counts per
  frame. Look for names that only one trace has. A parent moves with its child, so report the
  deepest slice that explains the difference. A few percent either way is noise.

app:
  sql: SELECT * FROM ({sql.ui_apps}) WHERE name IS NOT NULL

no_answer: the two traces show neither one clear change on an app's main thread, nor clearly none

sql:
  spans: '{sql.main_spans(p.name = {app.name})}'
  # One row a family, each with the size of its recording.
  sized: |
    sized AS (
      SELECT *, (SELECT count(*) FROM runs WHERE family IN ('Choreographer#doFrame', 'Choreographer#doFrame *')) AS frames,
        (SELECT max(until) - min(ts) FROM spans) AS length,
        (SELECT sum(until - ts) FROM spans WHERE depth = 0) AS busy,
        (SELECT sum(dur) FROM sched WHERE utid IN (SELECT utid FROM spans)) AS cpu
      FROM families
    )
  medians: |
    medians AS (
      SELECT family, avg(ns) AS median_ns FROM (
        SELECT family, until - ts AS ns, count(*) OVER (PARTITION BY family) AS n,
          row_number() OVER (PARTITION BY family ORDER BY until - ts) AS place FROM runs
      ) WHERE 2 * place BETWEEN n AND n + 2 GROUP BY family
    )
  # Columns end in 1 for before and in 2 for after.
  both: |
    sizes AS MATERIALIZED (
      SELECT b.frames AS frames1, a.frames AS frames2, b.length AS length1, a.length AS length2,
        min(a.busy, b.busy) AS busy, 1.0 * a.cpu / a.busy * b.busy / b.cpu AS cpu_factor
      FROM (SELECT * FROM before LIMIT 1) b, (SELECT * FROM after LIMIT 1) a
    ), both AS MATERIALIZED (
      SELECT family, iif(min(name) = max(name), min(name), family) AS name, min(depth) AS depth,
        max(is_phase) AS is_phase, max(ancestors) AS ancestors,
        total(n * old) AS n1, total(n * (1 - old)) AS n2, total(ns * old) AS ns1,
        total(ns * (1 - old)) AS ns2, total(median_ns * old) AS median1,
        total(median_ns * (1 - old)) AS median2
      FROM (SELECT *, 1 AS old FROM before UNION ALL SELECT *, 0 FROM after) GROUP BY family
    )
  summary: |
    paths(family, ancestors, above) AS (
      SELECT family, '|', parent_id FROM (SELECT family, parent_id, max(until - ts) FROM runs GROUP BY family)
      UNION ALL
      SELECT family, ancestors || coalesce(a.name, '') || '|', a.parent_id FROM paths JOIN slice a ON a.id = above
    )
    SELECT sized.*, median_ns, ancestors, {sql.is_phase(name)} AS is_phase
    FROM sized JOIN medians USING (family) JOIN paths USING (family) WHERE above IS NULL

queries:
  # `expected` is a family's time had nothing changed. Its count may stay, or follow the length of
  # the recording or its frames. No rows where the evidence is mixed or between change and noise.
  change:
    rank: passes
    on_each: |
      WITH RECURSIVE {sql.spans}, {sql.runs}, {sql.families}, {sql.sized}, {sql.medians},
      {sql.summary}
    sql: |
      WITH {sql.both}, scales AS (
        SELECT 1.0 * length2 / length1 AS by_length,
          iif(min(frames1, frames2) >= 10, 1.0 * frames2 / frames1, 1) AS by_frames FROM sizes
      ), changes AS MATERIALIZED (
        SELECT *, ns2 - expected AS gain, max(ns2, expected) / max(1, min(ns2, expected)) AS factor
        FROM (
          SELECT both.*, ns1 / max(1, n1) * max(n1 * min(1, by_length, by_frames),
            min(n2, n1 * max(1, by_length, by_frames))) AS expected FROM both, scales
        )
      ), clear AS (
        SELECT changes.* FROM changes, sizes WHERE factor >= 1.5 AND abs(gain) >= max(20e6, busy / 25)
      ), top AS MATERIALIZED (
        SELECT * FROM clear WHERE abs(gain) >= 0.6 * (SELECT max(abs(gain)) FROM clear)
        ORDER BY depth DESC, abs(gain) DESC LIMIT 1
      ), close AS MATERIALIZED (
        SELECT c.*, c.family = top.family AS is_top, c.gain * top.gain > 0 AND (c.family = top.family
          OR c.ancestors GLOB '*|' || top.family || '|*'
          OR top.ancestors GLOB '*|' || c.family || '|*') IS 1 AS is_related
        FROM changes c, top WHERE abs(c.gain) >= abs(top.gain) / 2
      )
      SELECT * FROM (
        SELECT iif(gain > 0, 'worse', 'better') AS direction, 1 AS passes, name, family,
          CAST(n1 AS INT) AS count_before, CAST(n2 AS INT) AS count_after,
          round(ns1 / n1 / 1e6, 3) AS before_ms, round(ns2 / n2 / 1e6, 3) AS after_ms,
          round(median1 / 1e6, 3) AS median_before_ms, round(median2 / 1e6, 3) AS median_after_ms
        FROM close WHERE (is_top OR NOT is_phase AND factor >= 1.5)
          AND NOT EXISTS (SELECT 1 FROM close WHERE NOT is_related)
          -- A new section around old work leaves the outermost slices as they were.
          AND (SELECT total(gain) FROM changes WHERE depth = 0) / (SELECT gain FROM top) >= 0.4
        ORDER BY is_top DESC, depth DESC LIMIT 4
      )
      UNION ALL
      SELECT 'unchanged', 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL FROM sizes
      -- Work outside any section shows only as CPU time.
      WHERE busy >= 50e6 AND coalesce(cpu_factor, 1) BETWEEN 1 / 1.15 AND 1.15
        AND NOT EXISTS (SELECT 1 FROM changes WHERE factor > 1.15 AND abs(gain) >= max(5e6, busy / 50))
  # By medians, with what recurs counted per frame. One outlier that moves a mean fails this check.
  by_medians:
    on_each: |
      WITH RECURSIVE {sql.spans}, {sql.tree_runs}, {sql.families}, {sql.sized}, {sql.medians},
      {sql.summary}
    sql: |
      WITH {sql.both}, costs AS (
        SELECT both.*, busy, median2 * n2 AS cost, median1 * n1 * CASE WHEN max(n1, n2) < 10 THEN 1
          WHEN min(frames1, frames2) >= 10 THEN 1.0 * frames2 / frames1
          ELSE 1.0 * length2 / length1 END AS was
        FROM both, sizes
      ), moved AS MATERIALIZED (
        SELECT *, abs(cost - was) AS size FROM costs
        WHERE max(cost, was) >= 1.35 * min(cost, was) AND abs(cost - was) >= max(15e6, busy / 33)
      )
      SELECT * FROM (
        SELECT iif(cost > was, 'worse', 'better') AS direction, name,
          round(ns1 / n1 / 1e6, 3) AS before_ms, round(ns2 / n2 / 1e6, 3) AS after_ms
        FROM moved WHERE size >= 0.6 * (SELECT max(size) FROM moved) ORDER BY depth DESC, size DESC LIMIT 1
      )
      UNION ALL SELECT 'unchanged', NULL, NULL, NULL WHERE NOT EXISTS (SELECT 1 FROM moved)
  totals:
    on_each: |
      WITH {sql.spans}
      SELECT {sql.family(name)} AS name, sum(until - ts) AS ns, {sql.is_phase(name)} AS is_phase,
        (SELECT sum(until - ts) FROM spans WHERE depth = 0) AS busy
      FROM spans GROUP BY 1
    sql: |
      SELECT name, iif((SELECT max(busy) FROM after) > (SELECT max(busy) FROM before), 'worse', 'better') AS direction
      FROM (SELECT name, -ns AS ns, is_phase FROM before UNION ALL SELECT name, ns, is_phase FROM after)
      WHERE NOT is_phase GROUP BY name ORDER BY abs(sum(ns)) DESC

facts:
  direction:
    ask: Compared with before the change, is the work on the main thread better, worse or unchanged?
    value: change.direction
    options: [better, worse, unchanged]
    aliases:
      better: [improved, improvement, faster]
      worse: [regressed, regression, slower]
      unchanged: [no real change, no change, no meaningful change]
    check: by_medians.direction
    naive:
      compared totals of recordings that differ in length: totals.direction
    says: The work on the main thread is {value}.
  section:
    ask: Which trace section does the answer say is responsible for the change?
    value: change.name
    form: slice
    check: by_medians.name
    naive:
      compared totals of recordings that differ in length: totals.name
    says: The section responsible is {value}.
    invented: The section responsible is loadSplashAssets.
  before:
    ask: How long did one run of the responsible section take before the change?
    value: change.before_ms
    unit: ms
    tolerance: 5%
    near: [before, old, from, was]
    check: by_medians.before_ms
    readings:
      - {value: change.median_before_ms, says: 'Before, its median run took {value} ms.'}
    says: Before, one run took {value} ms on average.
  after:
    ask: How long does one run of the responsible section take after the change?
    value: change.after_ms
    unit: ms
    tolerance: 5%
    near: [after, new, now, '\bto\b']
    check: by_medians.after_ms
    readings:
      - {value: change.median_after_ms, says: 'After, its median run takes {value} ms.'}
    says: After, one run takes {value} ms on average.

notes:
  - '{name} runs {count_before} times in the first recording and {count_after} times in the second.'
