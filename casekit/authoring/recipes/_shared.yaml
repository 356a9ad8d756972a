# Pieces of SQL that every recipe can paste in, as {sql.NAME} or {sql.NAME(text)}.

# The apps that the recording was made for: those that its config names, or else those that it
# launches, or else the one process whose heap it holds.
target: |
  WITH RECURSIVE config (key, name, rest) AS (
    SELECT key, NULL, str_value FROM metadata,
      (SELECT 'atrace_apps: "' AS key UNION ALL SELECT 'process_cmdline: "' UNION ALL SELECT 'cmdline: "')
    WHERE metadata.name = 'trace_config_pbtxt'
    UNION ALL
    SELECT key, substr(substr(rest, instr(rest, key) + length(key)), 1,
        instr(substr(rest, instr(rest, key) + length(key)), '"') - 1),
      substr(rest, instr(rest, key) + length(key))
    FROM config WHERE instr(rest, key) > 0
  ), launched AS MATERIALIZED (
    SELECT DISTINCT iif(name GLOB 'launching: *', substr(name, 12), substr(name, instr(name, ':completed') + 1)) AS said
    FROM slice WHERE name GLOB 'launching*' AND (name GLOB 'launching: *' OR name GLOB '*:completed*:*')
  ), launches AS (
    SELECT substr(said, instr(said, ':') + 1) AS name FROM launched
  ), candidates AS (
    SELECT name, 2 - (name IN launches) AS tier FROM config
    WHERE name IN launches OR name GLOB '*.*' AND name IN (SELECT name FROM process)
    UNION ALL SELECT name, 3 FROM launches WHERE name NOT GLOB '*[Ll]auncher*'
    UNION ALL SELECT max(name), 4 FROM process
    WHERE upid IN (SELECT upid FROM heap_profile_allocation UNION SELECT upid FROM heap_graph_object)
    HAVING count(DISTINCT name) = 1
  )
  SELECT DISTINCT name FROM candidates WHERE tier = (SELECT min(tier) FROM candidates) ORDER BY name

# A name with each run of digits as `*`, to group `step#12` with `step#13`.
family: |
  replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(replace(
    {arg}, '1', '0'), '2', '0'), '3', '0'), '4', '0'), '5', '0'), '6', '0'), '7', '0'), '8', '0'), '9', '0'),
    '0', char(1, 2)), char(2, 1), ''), char(1), ''), char(2), '*')

# An aggregate over one family: `step#*`, or the name itself where the family has one member.
family_name: |
  iif(min({arg}) = max({arg}), min({arg}), {sql.family(min({arg}))})

# The duration of a slice or thread state. One that is unfinished lasts until the trace ends.
dur: iif({arg}.dur < 0, trace_end() - {arg}.ts, {arg}.dur)

# Whether a process or thread of this name is part of the tracing.
is_tracing: >-
  ('/' || coalesce({arg}, '')) REGEXP
  '/(traced(_perf|_probes)?|perfetto|atrace|(simple)?perf|heapprofd(unwind)?|stack-unwinding)$'

# Whether this process is an app, and not a part of the system or a shell tool.
is_app: >-
  ({arg}.uid >= 10000 OR ({arg}.name GLOB '[a-z]*.*.*' AND {arg}.name NOT GLOB '*[@/-]*'))

# In `trap.recorded`: whether this process may be the one that the question is about.
is_asked_about: '({app} IS NULL OR {app} IN ({arg}.name, CAST({arg}.pid AS TEXT)))'

# The processes for which atrace wrote slices while it was asked for this category.
traced_for: |
  SELECT * FROM process WHERE upid IN (
    SELECT upid FROM thread JOIN thread_track USING (utid)
    WHERE thread_track.id IN (SELECT track_id FROM slice WHERE category IS NULL)
  ) AND EXISTS (
    SELECT 1 FROM metadata
    WHERE name = 'trace_config_pbtxt' AND str_value GLOB '*atrace_categories: "{arg}"*'
  )
