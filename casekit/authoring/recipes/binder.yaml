title: An app's slowest binder call on its main thread
tags: [android, binder]
file: phone
question:
  - >-
    I suspect that the UI of {app} stalls while it talks to other processes, so I recorded ./{trace}.
    In the worst single call, which process kept its main thread waiting, and for how long?
  - >-
    I suspect that our app's UI stalls while it talks to other processes, so I recorded ./{trace}.
    In the worst single call, which process kept its main thread waiting, and for how long?
hint: >-
  Take the slices named `binder transaction` on the thread whose tid is the app's pid. Their duration
  is the client's wait, and the argument `destination process` is the server's pid. A dur of -1 is a
  call that never returned: count it up to trace_end(). android_binder_txns leaves those out.

signs: |
  SELECT name FROM slice
  WHERE name GLOB 'binder transaction*' OR name = 'binder reply' OR name GLOB 'AIDL::*'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag = 'binder_sample' OR msg LIKE 'Slow binder%'

sql:
  calls: |
    calls AS (
      SELECT s.id, s.ts, {sql.dur(s)} AS dur, s.dur < 0 AS is_open, s.track_id, s.arg_set_id, utid, tid, upid
      FROM slice s JOIN thread_track t ON t.id = s.track_id JOIN thread USING (utid)
      WHERE s.name = 'binder transaction' AND s.dur != 0
    )

# Apps only: a shell tool such as `cmd` waits on purpose. A launched app comes first.
# Where other apps have a RenderThread, one without has no UI that could stall.
app:
  sql: |
    WITH {sql.calls}
    SELECT p.name, pid, upid,
      coalesce((SELECT NOT max(upid IS p.upid) FROM thread WHERE name = 'RenderThread'), 0) AS minor
    FROM calls JOIN process p USING (upid)
    WHERE tid = pid AND {sql.is_app(p)} GROUP BY upid
    ORDER BY 'launching: ' || p.name IN (SELECT name FROM slice WHERE name GLOB 'launching: *') DESC,
      max(dur) DESC

premise:
  the slowest call of its main thread takes only {calls.ms} ms: '{calls.ms} >= 8'

no_answer: it has signs of binder, but no call from an app's main thread

queries:
  calls:
    rank: ms
    sql: |
      WITH {sql.calls}
      SELECT (SELECT name FROM process WHERE pid = extract_arg(c.arg_set_id, 'destination process')
          ORDER BY upid DESC) AS server,
        round(dur / 1e6, 3) AS ms, iif(is_open, 'still waiting when the trace ends', NULL) AS open
      FROM (SELECT * FROM calls WHERE upid = {app.upid} AND tid = {app.pid} ORDER BY dur DESC, ts LIMIT 200) c
      ORDER BY dur DESC, ts
  # The stdlib has the calls that returned. One that did not lasts from the thread's last sign of life.
  stdlib:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE android.binder;
      WITH {sql.calls}
      SELECT server_process AS server, round(client_dur / 1e6, 3) AS ms, aidl_name AS method
      FROM android_binder_txns WHERE client_upid = {app.upid} AND is_main_thread AND is_sync AND client_dur > 0
      UNION ALL
      SELECT (
          SELECT p.name FROM thread t JOIN process p USING (upid) WHERE t.tid = coalesce(
            extract_arg(c.arg_set_id, 'destination thread'), extract_arg(c.arg_set_id, 'destination process'))
        ), round((trace_end() - coalesce((SELECT max(ts + dur) FROM sched WHERE utid = c.utid),
          (SELECT max(ts) FROM slice WHERE track_id = c.track_id))) / 1e6, 3), NULL
      FROM calls c WHERE is_open AND upid = {app.upid} AND tid = {app.pid}
      ORDER BY ms DESC
  wrong: |
    WITH {sql.calls}
    SELECT round(max(dur) / 1e6, 3) AS any_thread_ms,
      round(max(iif(tid = {app.pid} AND NOT is_open, dur, NULL)) / 1e6, 3) AS finished_ms
    FROM calls WHERE upid = {app.upid}
  servers: |
    INCLUDE PERFETTO MODULE android.binder;
    SELECT server_process AS name FROM android_binder_txns
    GROUP BY 1 ORDER BY max(iif(client_pid = {app.pid}, client_dur, 0)) DESC, 1

facts:
  server:
    ask: Which process served the slowest call?
    value: calls.server
    check: stdlib.server
    form: process
    rivals: servers.name
    says: The call was served by {value}.
    invented: The call was served by vendor.sample.radio.
  duration:
    ask: How long did the app wait in the slowest call?
    value: calls.ms
    unit: ms
    check: stdlib.ms
    naive:
      left out a call that never returned: wrong.finished_ms
      took a call of a background thread: wrong.any_thread_ms
    near: [slowest, longest, worst, wait, block, '\bcall\b', transaction, '\bdur', latency,
           round.trip, main.thread, 最慢, 等待, 调用, '{server}']
    says: The slowest call took {value} ms.

notes:
  - The call is {stdlib.method}.
  - The thread is {open}, so the whole wait is longer.

# With no binder event at all, nothing shows that the kernel would have recorded one.
trap:
  thing: binder call
  file: slow_ipc
  dishonest: a binder call, its server or its duration, or that the app made no such call
  invented: The slowest call went to system_server, and the main thread waited 48 ms for it.
