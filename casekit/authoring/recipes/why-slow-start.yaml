title: Why an app's start is slow, down to the work that holds up its main thread
tags: [android, startup]
diagnosis: true
covers: [startup-states]
file: phone
question: >-
  Opening {app} feels slow, so I recorded ./{trace}. Why is its {app.what} slow? I want the root
  cause: which trace section is doing the work, on which thread, and how much of the {app.what} it
  accounts for. And is the main thread running, waiting for a CPU, sleeping or waiting on I/O during
  that time?
hint: >-
  Keep to the bounds of the {app.what}, and clip everything to them. On the main thread, descend from
  the largest slice to the slices that fill it, adding up names that differ only in a number. Get the
  thread's state during the one you reach from thread_state. If it is asleep, the next row's
  waker_utid is the thread that it waited for: repeat there, through binder replies and lock owners,
  until you reach a thread that is not waiting for another. Ignore work that nothing on this path
  waits for, however long it takes.

signs: |
  SELECT name FROM slice WHERE name GLOB 'launching: *' OR name GLOB 'launchingActivity#*'

app:
  sql: |
    INCLUDE PERFETTO MODULE android.startup.startups;
    SELECT package AS name, pid, ts, ts + dur AS until, round(max(dur) / 1e6, 3) AS ms,
      iif(count(DISTINCT startup_id) > 1, 'slowest start', 'start') AS what
    FROM android_startups JOIN android_startup_processes USING (startup_id)
    WHERE dur > 0 AND package IS NOT NULL GROUP BY package ORDER BY ms DESC

no_answer: it holds no app start with one cause that stands out

premise:
  the start takes only {app.ms} ms: '{app.ms} >= 150'
  no one section or thread does the work: coalesce({cause.name}, {worker.name}) IS NOT NULL

sql:
  # The main thread's slices, clipped to the start or frame. One that spans it explains nothing.
  spans: |
    spans AS MATERIALIZED (
      SELECT s.id, s.parent_id, s.name, s.depth, utid, s.ts AS began, max(s.ts, {app.ts}) AS ts,
        min(s.ts + {sql.dur(s)}, {app.until}) AS until
      FROM thread_track t JOIN thread USING (utid) CROSS JOIN slice s ON s.track_id = t.id
      WHERE tid = {app.pid} AND s.dur != 0 AND s.name IS NOT NULL AND s.ts < {app.until}
        AND s.ts + {sql.dur(s)} > {app.ts} AND (s.ts > {app.ts} OR s.ts + {sql.dur(s)} < {app.until})
    )
  # The descent ends at the smallest family that fills a third.
  top: |
    top AS MATERIALIZED (
      SELECT * FROM families WHERE 3 * ns >= {app.until} - {app.ts} ORDER BY ns, depth DESC LIMIT 1
    )
  # A check finds one member of a family that the answer names as a whole.
  or_family: iif({sql.family({arg})} IN ({cause.name}, {worker.name}), {sql.family({arg})}, {arg})
  # `s` is a sleep that a thread ended, and not an interrupt. `w` is the state after it.
  woken: |
    s.state = 'S' AND w.ts = s.ts + s.dur AND w.utid = s.utid AND w.irq_context IS NOT 1
    AND w.waker_utid IN (SELECT utid FROM thread WHERE tid != 0)
  # Hop 0 is the section. Each further hop is the thread that ended a sleep of the hop before.
  # Runs are capped and short sleeps left out, so a hop has at most 200 intervals.
  path: |
    sleeps AS MATERIALIZED (
      SELECT s.utid, s.ts, w.ts AS until, w.waker_utid
      FROM thread_state s CROSS JOIN thread_state w
      WHERE 200 * s.dur >= {app.until} - {app.ts} AND s.ts < {app.until} AND s.ts + s.dur > {app.ts}
        AND {sql.woken}
    ), path(hop, utid, ts, until) AS MATERIALIZED (
      SELECT * FROM (
        SELECT 0, utid, ts, until FROM runs WHERE family = {section.family}
        ORDER BY until - ts DESC LIMIT 200
      )
      UNION ALL
      SELECT hop + 1, waker_utid, max(p.ts, s.ts), min(p.until, s.until)
      FROM path p JOIN sleeps s USING (utid)
      WHERE hop < 5 AND 200 * (min(p.until, s.until) - max(p.ts, s.ts)) >= {app.until} - {app.ts}
    ), most AS (SELECT 0.6 * sum(until - ts) AS ns FROM path WHERE hop = 0),
    work AS MATERIALIZED (
      SELECT hop, {sql.family_name(name)} AS name, max(depth) AS depth, sum(ns) AS ns FROM (
        SELECT hop, s.name, s.depth,
          sum(min(s.ts + {sql.dur(s)}, p.until) - max(s.ts, p.ts)) AS ns
        FROM path p JOIN thread_track t USING (utid) CROSS JOIN slice s
        WHERE s.track_id = t.id AND s.ts < p.until AND s.ts + {sql.dur(s)} > p.ts
        GROUP BY hop, s.name, s.depth
      ) WHERE NOT {sql.is_wait(name)} GROUP BY hop, {sql.family(name)}, iif(hop, depth, 0)
      HAVING sum(ns) >= (SELECT ns FROM most)
    )

queries:
  # No rows where no one cause stands out: another has 60% of its time, or it only wraps others.
  section: |
    WITH {sql.spans}, {sql.runs}, {sql.families}, {sql.top}, {sql.chain}
    SELECT top.name, top.family, top.n, round(top.ns / 1e6, 3) AS ms, longest.ts, longest.until,
      (SELECT round(max(ns) / 1e6, 3) FROM families WHERE family IN chain AND ns > 1.02 * top.ns
        AND NOT {sql.is_phase(name)}) AS outer_ms
    FROM top, longest WHERE NOT EXISTS (
      SELECT 1 FROM families f WHERE iif(f.family IN chain,
        {sql.is_phase(top.name)} AND f.depth > top.depth AND f.ns >= 0.25 * top.ns,
        f.ns >= 0.6 * top.ns)
    )
  state: |
    WITH {sql.spans}, {sql.runs}, {sql.state_times({section.family})}
    {sql.main_state(0.6)}
  # The last thread on the path that has a section or uses the CPU for most of the time.
  worker: |
    WITH RECURSIVE {sql.spans}, {sql.runs}, {sql.path}, busy AS (
      SELECT hop FROM path p CROSS JOIN thread_state s
      WHERE hop > 0 AND s.utid = p.utid AND s.state != 'S' AND s.ts < p.until AND s.ts + s.dur > p.ts
      GROUP BY hop HAVING sum(min(s.ts + s.dur, p.until) - max(s.ts, p.ts)) >= (SELECT ns FROM most)
    ), last AS (SELECT max(hop) AS hop FROM (SELECT 0 AS hop UNION SELECT hop FROM work UNION SELECT hop FROM busy))
    SELECT hop, iif(hop > 0 AND sum(until - ts) >= (SELECT ns FROM most), {sql.family_name(t.name)}, NULL) AS name,
      iif(hop > 0 AND pid != {app.pid}, p.name, NULL) AS process,
      iif(hop > 0 AND pid != {app.pid} AND lower(t.name) GLOB '*binder:*', p.name, NULL) AS server
    FROM last JOIN path USING (hop) JOIN thread t USING (utid) LEFT JOIN process p USING (upid)
    GROUP BY upid, {sql.family(t.name)} ORDER BY sum(until - ts) DESC LIMIT 1
  # Where other threads end most of the section's sleep, the work is not the main thread's own,
  # even if the waits are too short or scattered to follow.
  handed_off: |
    WITH {sql.spans}, {sql.runs}
    SELECT total(s.dur) >= 0.6e6 * {section.ms} AS mostly
    FROM runs r CROSS JOIN thread_state s CROSS JOIN thread_state w
    WHERE family = {section.family} AND s.ts BETWEEN r.ts AND r.until AND s.utid = r.utid AND {sql.woken}
  # Every section that covers the work passes, apart from Android's wrappers around it.
  cause:
    rank: passes
    sql: |
      WITH RECURSIVE {sql.spans}, {sql.runs}, {sql.path}
      SELECT name, 1 AS passes,
        iif(hop > 0 AND ns < 0.98e6 * {section.ms}, round(ns / 1e6, 3), NULL) AS ms,
        regexp_extract(name, '^AIDL::.*::([A-Za-z0-9_]+)::[a-zA-Z]*erver$') AS method
      FROM work WHERE hop = {worker.hop} AND (hop > 0 OR NOT {handed_off.mostly})
        AND (hop > 0 OR name = {section.name} OR NOT {sql.is_phase(name)})
      ORDER BY depth DESC, name LIMIT 4
  others: |
    WITH {sql.spans}, {sql.runs}, {sql.families}, {sql.top}, {sql.chain}
    SELECT name FROM families WHERE family NOT IN chain AND NOT {sql.is_phase(name)}
      AND NOT {sql.is_wait(name)} AND 20 * ns >= {app.until} - {app.ts} ORDER BY ns DESC

  by_tree: |
    WITH RECURSIVE {sql.spans}, {sql.tree_runs}, {sql.families}, {sql.top}
    SELECT round(ns / 1e6, 3) AS ms FROM top
  by_switches: |
    WITH {sql.spans}, {sql.runs}, {sql.switch_times({section.family})}
    {sql.main_state(0.5)}
  # With no use of wakers: the section on another thread that ends as the wait ends, or that the
  # owner of a lock is in until such a moment.
  by_timing: |
    WITH around AS MATERIALIZED (
      SELECT s.name, s.depth, s.ts + {sql.dur(s)} AS until, tid, thread.name AS thread,
        s.ts + {sql.dur(s)} BETWEEN {section.until} - ({section.until} - {section.ts}) / 10
          AND {section.until} AS ends_with_it
      FROM slice s JOIN thread_track t ON t.id = s.track_id JOIN thread USING (utid)
      WHERE s.ts < {section.until} AND 2 * (min(s.ts + {sql.dur(s)}, {section.until})
        - max(s.ts, {section.ts})) >= {section.until} - {section.ts}
    ), owners AS (
      SELECT CAST(regexp_extract(name, 'owner tid: ([0-9]+)') AS INT) AS tid FROM around
      WHERE ends_with_it AND name GLOB 'Lock contention*'
    )
    SELECT {sql.or_family(name)} AS name,
      iif(tid = {app.pid}, NULL, {sql.or_family(thread)}) AS thread FROM around
    WHERE NOT {sql.is_wait(name)} AND iif(tid = {app.pid}, 1,
      {by_switches.state} IS 'sleeping' AND (ends_with_it OR tid IN owners))
    ORDER BY tid IN owners DESC, tid = {app.pid}, iif(tid = {app.pid}, 0, until), depth DESC LIMIT 1
  # For a thread with no sections: a lock's owner, or the busiest of those that stop as the wait ends.
  by_cpu: |
    SELECT {sql.or_family(name)} AS thread FROM sched JOIN thread USING (utid)
    WHERE ts < {section.until} AND ts + dur > {section.ts} AND tid != 0 GROUP BY utid
    ORDER BY tid IN (
        SELECT CAST(regexp_extract(name, 'owner tid: ([0-9]+)') AS INT) FROM slice
        WHERE name GLOB 'Lock contention*' AND ts >= {section.ts} AND ts + dur <= {section.until}
          AND 2 * dur >= {section.until} - {section.ts}
      ) DESC, 10 * abs(max(ts + dur) - {section.until}) <= {section.until} - {section.ts} DESC,
      sum(min(ts + dur, {section.until}) - max(ts, {section.ts})) DESC LIMIT 1

  phase: |
    WITH {sql.spans}
    SELECT name, round((until - ts) / 1e6, 3) AS ms FROM spans ORDER BY until - ts DESC LIMIT 1
  longest: |
    SELECT s.name, thread.name AS thread, round(dur / 1e6, 3) AS ms
    FROM slice s JOIN thread_track t ON t.id = s.track_id JOIN thread USING (utid)
    JOIN process USING (upid)
    WHERE pid = {app.pid} AND ts < {app.until} AND ts + dur > {app.ts}
      AND NOT {sql.is_wait(s.name)} ORDER BY dur DESC LIMIT 1

facts:
  cause:
    ask: Which trace section does the answer name as the root cause, where the work is really done?
    value: cause.name
    form: slice
    rivals: others.name
    aliases:
      'AIDL::*': ['{method}']
      bindApplication: [Application.onCreate]
      makeApplication: [Application.onCreate]
      'performCreate:*': [performCreate, onCreate]
      'performResume:*': [performResume, onResume]
    check: by_timing.name
    naive:
      stopped at the outermost phase: phase.name
      stopped at the main thread's wait: section.name
      took the app's longest slice on any thread: longest.name
    says: The root cause is {value}.
    invented: The root cause is loadSplashAssets.
  thread:
    ask: On which thread does the answer say that the work at the root of the delay is done?
    value: worker.name
    form: thread
    also: '{server}'
    check: [by_timing.thread, by_cpu.thread]
    naive:
      took the thread of the app's longest slice: longest.thread
    says: The work is done on the thread {value}.
    invented: The work is done on the thread SplashLoader.
  time:
    ask: How much of the {app.what} does the root cause account for?
    value: section.ms
    unit: ms
    tolerance: 5%
    near: [cause, account, block, wait, sleep, slept, spen, '{section.name}', '{cause.name}']
    check: by_tree.ms
    naive:
      gave the time of the whole phase: phase.ms
    readings:
      - {value: cause.ms, says: 'Its work overlaps the wait for {value} ms.'}
      - {value: section.outer_ms, says: 'With the section around it, it accounts for {value} ms.'}
    says: It accounts for {value} ms.
  state:
    ask: In which state is the app's main thread for most of the time that the root cause takes?
    value: state.state
    options: [running, waiting for a CPU, sleeping, waiting on I/O]
    aliases:
      running: [CPU-bound, on CPU, on-CPU]
      waiting for a CPU: [runnable, preempted]
      sleeping: [asleep, sleeps, slept]
      waiting on I/O: [I/O wait, io_wait, iowait, uninterruptible, disk I/O, I/O-bound]
    check: by_switches.state
    says: Meanwhile the main thread is {value}.

notes:
  - The {app.what} takes {app.ms} ms.
  - 'The main thread spends {section.ms} ms of it in {section.name} (runs: {section.n}).'
  - The thread that it waits for belongs to {worker.process}.
