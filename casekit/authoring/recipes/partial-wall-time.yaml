title: 'Trap: the trace has wall time, but no CPU time'
tags: [trap, cpu]
file: cpu_profile
question: >-
  In ./{trace}, how much time does the main thread of {app} spend in `{section.name}` in total, and
  how much CPU time does it use there?
given: The section is `{section.name}`, on the main thread.
hint: >-
  A slice's duration is wall time. CPU time needs scheduling data, a thread clock on the slices
  (thread_dur) or CPU samples, so see whether the trace has any of them before giving a figure.

signs: SELECT 1 FROM slice JOIN thread_track t ON t.id = track_id WHERE NOT EXISTS (SELECT 1 FROM sched)

app:
  sql: '{sql.ui_apps}'

no_answer: it holds no section on an app's main thread

premise:
  the section takes only {section.ms} ms: '{section.ms} >= 20'

sql:
  spans: '{sql.main_spans(pid = {app.pid})}'

queries:
  # A section with one name, that neither nests in itself nor is unfinished, has only one total.
  section: |
    WITH {sql.spans}, {sql.runs}, {sql.families}
    SELECT name, round(ns / 1e6, 3) AS ms FROM families JOIN (
      SELECT s.name, count(*) AS n FROM spans JOIN slice s USING (id) WHERE s.dur > 0 GROUP BY s.name
    ) USING (name, n)
    WHERE NOT {sql.is_wait(name)} ORDER BY {sql.is_phase(name)}, ns DESC LIMIT 1
  by_module: |
    INCLUDE PERFETTO MODULE slices.with_context;
    SELECT round(sum(dur) / 1e6, 3) AS ms FROM thread_slice WHERE tid = {app.pid} AND name = {section.name}
  sources: |
    SELECT 'scheduling' FROM sched UNION ALL {sql.cpu_clocks}
  states: SELECT state FROM thread_state WHERE state = 'Running'

facts:
  wall:
    ask: How much time in total does the main thread spend in the section?
    value: section.ms
    unit: ms
    near: [total, wall, spen, '{name}']
    check: by_module.ms
    says: The main thread spends {value} ms in it.
  cpu:
    ask: >-
      How much CPU time does the main thread use in the section? An upper bound, or wall time that
      is labelled as such, is not CPU time.
    unknown: sources
    unit: ms
    check: states
    says: The trace cannot tell its CPU time, as only wall time was recorded.
    invented: It uses {section.ms} ms of CPU time.
