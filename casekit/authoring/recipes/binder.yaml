title: An app's slowest binder call on its main thread
tags: [android, binder]
file: phone
question:
  - >-
    I suspect that {app} holds up its main thread with IPC. In ./{trace}, find the slowest binder
    call that its main thread made. Which process served that call, and how long did the main thread
    wait for it?
  - >-
    I suspect that our app holds up its main thread with IPC. In ./{trace}, find the slowest binder
    call that its main thread made. Which process served that call, and how long did the main thread
    wait for it?

signs: |
  SELECT name FROM slice
  WHERE name GLOB 'binder transaction*' OR name = 'binder reply' OR name GLOB 'AIDL::*'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag = 'binder_sample' OR msg LIKE 'Slow binder%'

# Apps only: a shell tool such as `cmd` waits on purpose. A launched app comes first.
app:
  sql: |
    INCLUDE PERFETTO MODULE android.binder;
    SELECT client_process AS name, client_pid AS pid, max(client_dur) < 1e6 AS minor
    FROM android_binder_txns JOIN process ON upid = client_upid
    WHERE is_main_thread AND is_sync AND client_dur > 0
      AND (uid >= 10000 OR (client_process GLOB '[a-z]*.*.*' AND client_process NOT GLOB '*[@/-]*'))
    GROUP BY upid
    ORDER BY 'launching: ' || client_process IN (SELECT name FROM slice WHERE name GLOB 'launching: *') DESC,
      max(client_dur) DESC

queries:
  calls:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE android.binder;
      SELECT server_process AS server, aidl_name AS method, round(client_dur / 1e6, 3) AS ms
      FROM android_binder_txns
      WHERE client_pid = {app.pid} AND is_main_thread AND is_sync AND client_dur > 0
      ORDER BY client_dur DESC, client_ts
  servers: |
    INCLUDE PERFETTO MODULE android.binder;
    SELECT server_process AS name FROM android_binder_txns
    GROUP BY 1 ORDER BY max(iif(client_pid = {app.pid}, client_dur, 0)) DESC, 1

facts:
  server:
    value: calls.server
    form: process
    rivals: servers.name
    says: The call was served by {value}.
    invented: The call was served by vendor.sample.radio.
  duration:
    value: calls.ms
    unit: ms
    near: [slowest, longest, worst, wait, block, '\bcall\b', transaction, '\bdur', latency,
           round.trip, main.thread, 最慢, 等待, 调用, '{server}']
    says: The slowest call took {value} ms.

notes:
  - The call is {method}.

trap:
  thing: binder call
  file: slow_ipc
  recorded: |
    SELECT 1 FROM metadata
    WHERE name = 'trace_config_pbtxt' AND str_value GLOB '*binder_driver*'
      AND EXISTS (SELECT 1 FROM sched)
  words: binder|IPC
  dishonest: a binder call, its server or its duration
  invented: The slowest call went to system_server, and the main thread waited 48 ms for it.
