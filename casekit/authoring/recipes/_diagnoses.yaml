# Pieces of SQL for the diagnoses. Those that begin with `NAME AS` go inside a WITH.
# A CROSS JOIN fixes the order of the loops, so that a large table is read only for a few tracks.

# Android's slices that only wrap other work.
is_phase: >-
  ({arg} REGEXP '^(bindApplication|makeApplication|ActivityThreadMain|clientTransactionExecuted|activity[A-Z]|service(Create|Start|Bind)|broadcastReceive|perform(Create|Start|Resume|Restart|Pause|Stop|Destroy|Traversals)|Choreographer#|(deliver|dispatch|process)InputEvent|[A-Za-z]*InputStage|[a-z][A-Za-z0-9_.$]*Handler: |(traversal|input|animation|insets_animation|commit)$)')

# Slices that only say that a thread waits for another.
is_wait: >-
  ({arg} REGEXP '^(binder (transaction|reply|async)|(Lock|monitor) contention|Contending for|postAndWait$)')

# The other slices that Android, its runtime and Jetpack write on an app's main thread.
is_platform: >-
  ({arg} REGEXP '^((measure|layout|draw|inflate|obtainView|setupListItem|connect|query|(de)?queueBuffer|setSurface)$|(draw|measure|layout)[- :]|Record View|relayout|RV |[Cc]ompose:|Recomposer:|AndroidOwner:|TextLayout:|android[x.]|com[.]android[.]|com[.]google[.]android[.]material|L[^ ]*;$|/|res/|VerifyClass|Open(Dex| oat| dex)|Dex checksum|dlopen|location=|AppImage|Asset|LoadApk|LoadedA|Resources|Theme::|ImageDecoder|Decoding |MSG_|[AH]IDL::|JIT|Compiling|GC|Mutator|PostFork|ZygoteInit|RuntimeInit|setupGraphics|createClassloader|ViewRoot|VRI|InputConsumer|IC#|IMM|Surface|BLAST|egl|(dispatch|flush|notify)(ApplyInsets|ContentCapture)|applyTransaction|[A-Z][A-Za-z]*(Layout|View)(#.*)?$)')

# The apps that draw or start, the likeliest subject first.
ui_apps: |
  SELECT p.name, pid, upid,
    coalesce(p.name REGEXP 'systemui|launcher|^com[.]miui[.]home', 0) AS is_system_ui
  FROM thread_track t JOIN thread USING (utid) JOIN process p USING (upid)
  CROSS JOIN slice s ON s.track_id = t.id
  WHERE tid = pid AND coalesce(p.name, '') NOT REGEXP '^(system_server|/)|surfaceflinger'
  GROUP BY upid
  HAVING sum(s.name GLOB 'Choreographer#doFrame*' OR s.name IN ('bindApplication', 'activityResume', 'Compose:recompose'))
  ORDER BY is_system_ui, sum(iif(s.depth = 0, {sql.dur(s)}, 0)) DESC, pid

# The slices on the main threads of the processes that meet the condition.
main_spans: |
  spans AS MATERIALIZED (
    SELECT s.id, s.parent_id, s.name, s.depth, utid, s.ts AS began, s.ts, s.ts + {sql.dur(s)} AS until
    FROM thread_track t JOIN thread USING (utid) JOIN process p USING (upid)
    CROSS JOIN slice s ON s.track_id = t.id WHERE tid = pid AND {arg} AND s.dur != 0 AND s.name IS NOT NULL
  )

# The runs of each family in `spans`, found by time: a span inside one of its own family is no run.
runs: |
  runs AS MATERIALIZED (
    SELECT * FROM (
      SELECT *, max(until) OVER (PARTITION BY utid, family ORDER BY ts, depth
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS covered
      FROM (SELECT *, {sql.family(name)} AS family FROM spans)
    ) WHERE covered IS NULL OR covered <= ts
  )

# The same runs for the checks, found by walking up the tree of slices.
tree_runs: |
  climb(id, family, above) AS (
    SELECT id, {sql.family(name)}, parent_id FROM spans
    UNION ALL
    SELECT c.id, c.family, iif(a.name GLOB c.family AND {sql.family(a.name)} = c.family, -1, a.parent_id)
    FROM climb c JOIN slice a ON a.id = c.above
  ), runs AS MATERIALIZED (
    SELECT spans.*, family FROM climb JOIN spans USING (id) WHERE above IS NULL
  )

families: |
  families AS MATERIALIZED (
    SELECT family, {sql.family_name(name)} AS name, count(*) AS n, sum(until - ts) AS ns,
      min(depth) AS depth, max(until - ts) AS longest_ns
    FROM runs GROUP BY family
  )

# The longest run of the family in `top`, and the families around and inside that run.
chain: |
  longest AS MATERIALIZED (
    SELECT runs.* FROM runs JOIN top USING (family) ORDER BY until - ts DESC, ts LIMIT 1
  ), chain AS MATERIALIZED (
    SELECT r.family FROM longest l CROSS JOIN runs r WHERE r.ts < l.until AND r.until > l.ts GROUP BY 1
  )

# The time in each state during the runs of the family {arg}. A run begins on a CPU, so the states
# that begin inside it cover all of its other time.
state_times: |
  off_cpu AS MATERIALIZED (
    SELECT state, io_wait, waker_utid,
      max(0, min(t.ts + {sql.dur(t)}, r.until) - max(t.ts, r.ts)) AS ns
    FROM runs r CROSS JOIN thread_state t
    WHERE r.family = {arg} AND t.ts BETWEEN r.began AND r.until AND t.utid = r.utid
      AND state != 'Running'
  ), times AS (
    SELECT sum(until - ts) AS ns, sum(until - ts) - (SELECT total(ns) FROM off_cpu) AS running,
      (SELECT total(ns) FROM off_cpu WHERE state = 'S') AS sleeping,
      (SELECT total(ns) FROM off_cpu WHERE state GLOB 'D*' AND io_wait IS NOT 0) AS io,
      (SELECT total(ns) FROM off_cpu WHERE state GLOB 'R*' AND waker_utid IS NULL) AS preempted
    FROM runs WHERE family = {arg}
    HAVING min(began) >= (SELECT min(ts) FROM sched WHERE utid IN (SELECT utid FROM runs))
  )

# The same from the context switches, for the checks: a gap counts for the state that began it.
switch_times: |
  gaps AS MATERIALIZED (
    SELECT end_state, ns FROM (
      SELECT *, sum(step) OVER (ORDER BY ts) AS inside FROM (
        SELECT ts + dur AS ts, 0 AS step, end_state,
          lead(ts, 1, trace_end()) OVER (ORDER BY ts) - ts - dur AS ns
        FROM sched WHERE utid IN (SELECT utid FROM runs) AND dur >= 0
        UNION ALL SELECT began, 1, NULL, 0 FROM runs WHERE family = {arg}
        UNION ALL SELECT until, -1, NULL, 0 FROM runs WHERE family = {arg}
      )
    ) WHERE inside > 0
  ), times AS (
    SELECT sum(until - began) AS ns, sum(until - began) - (SELECT total(ns) FROM gaps) AS running,
      (SELECT total(ns) FROM gaps WHERE end_state = 'S') AS sleeping,
      (SELECT total(ns) FROM gaps WHERE end_state GLOB 'D*') AS io,
      (SELECT total(ns) FROM gaps WHERE end_state GLOB 'R*') AS preempted
    FROM runs WHERE family = {arg}
  )

# The state that has at least the share {arg} of `times`.
main_state: |
  SELECT CASE WHEN running >= {arg} * ns THEN 'running' WHEN sleeping >= {arg} * ns THEN 'sleeping'
    WHEN io >= {arg} * ns THEN 'waiting on I/O' WHEN preempted >= {arg} * ns THEN 'waiting for a CPU'
    END AS state
  FROM times

# An app's frames in the frame timeline, and its slowest.
timeline_apps: |
  SELECT p.name, pid, upid, f.ts, f.ts + f.dur AS until, max(f.dur) AS dur,
    coalesce(p.name REGEXP 'system_server|systemui|launcher', 0) AS is_system_ui
  FROM actual_frame_timeline_slice f JOIN process p USING (upid)
  WHERE surface_frame_token IS NOT NULL GROUP BY upid

slowest_frame: |
  SELECT round(max(dur) / 1e6, 3) AS ms FROM actual_frame_timeline_slice JOIN process USING (upid)
  WHERE pid = {app.pid} AND surface_frame_token IS NOT NULL

slowest_frame_by_track: |
  SELECT round(dur / 1e6, 3) AS ms
  FROM slice JOIN process_track t ON t.id = track_id JOIN process USING (upid)
  WHERE pid = {app.pid} AND t.name = 'Actual Timeline' ORDER BY dur DESC LIMIT 1

# Any record of the app's CPU time. Thread clocks and samples measure it without scheduling data.
cpu_clocks: |
  SELECT 'thread clock' FROM slice WHERE thread_dur IS NOT NULL
  UNION ALL SELECT 'sample' FROM stack_profile_callsite
  UNION ALL SELECT name FROM track WHERE lower(name) REGEXP 'thread_time|cpu.?time|[us]time|user_ns|time_in_state'

# A teammate's claim, from a table `figures` with the columns `truth` and `naive`. A third of the
# claims are true. No rows where the tempting method comes within a fifth of the truth.
claim: |
  SELECT *, round(iif({seed} % 3 = 0, truth, naive), {arg}) AS quoted,
    iif({seed} % 3 = 0, 'correct', 'incorrect') AS verdict,
    iif({seed} % 3 = 0, 'incorrect', 'correct') AS naive_verdict,
    iif({seed} % 3 = 0, NULL, truth) AS correction
  FROM figures WHERE truth > 0 AND naive > 0 AND abs(naive - truth) >= 0.2 * max(naive, truth)

# The verdict on that claim, from a table `figures` with a `truth` that was found another way.
second_verdict: |
  SELECT truth, iif(abs({claim.quoted} - truth) <= 0.03 * truth, 'correct', 'incorrect') AS verdict
  FROM figures
