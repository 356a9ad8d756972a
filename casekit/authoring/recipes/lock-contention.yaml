title: The longest wait for a Java monitor
tags: [android, locks]
file: phone
question:
  - >-
    We think that threads of {app} are getting stuck on Java locks, so I recorded ./{trace}. In the
    worst single wait, which thread was stuck and for how long, and who had the lock? If the trace
    tells, which method was the holder in?
  - >-
    We think that threads are getting stuck on Java locks, so I recorded ./{trace}. In the worst
    single wait, which thread was stuck and for how long, and who had the lock? If the trace tells,
    which method was the holder in?
hint: >-
  Read the slices named `monitor contention with owner …` and `Lock contention on a monitor lock`.
  The second is often nested in the first, and sometimes stands alone, with only the owner's tid. A
  dur of -1 is a wait that never ended: count it up to trace_end(). android_monitor_contention leaves
  out both those kinds. The slice is on the stuck thread, and its name gives the holder.

signs: |
  SELECT name FROM slice WHERE name GLOB 'monitor contention*' OR name GLOB 'Lock contention on*'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag = 'dvm_lock_sample' OR msg GLOB 'Long monitor contention*'

sql:
  waits: |
    waits AS (
      SELECT s.id, s.name, s.ts, {sql.dur(s)} AS dur, s.dur < 0 AS is_open, utid, tid, upid, thread.name AS thread
      FROM slice s JOIN thread_track t ON t.id = s.track_id JOIN thread USING (utid)
      WHERE s.dur != 0 AND s.name GLOB '*contention*' AND (s.name GLOB 'monitor contention*'
        OR s.name GLOB 'Lock contention on a monitor lock*'
          AND NOT EXISTS (SELECT 1 FROM slice WHERE id = s.parent_id AND name GLOB 'monitor contention*'))
    )

app:
  named: if-several
  sql: |
    WITH {sql.waits}
    SELECT p.name, pid, upid FROM waits JOIN process p USING (upid) GROUP BY upid ORDER BY max(dur) DESC, upid

premise:
  its longest wait for a lock is only {waits.ms} ms: '{waits.ms} >= 8'

no_answer: it has signs of lock contention, but no slice of a wait for a Java monitor

queries:
  waits:
    rank: ms
    sql: |
      WITH {sql.waits}, longest AS MATERIALIZED (
        SELECT *, CAST(regexp_extract(coalesce((SELECT name FROM slice WHERE parent_id = w.id
          AND name GLOB 'Lock contention*'), name), 'owner tid: ([0-9]+)') AS INT) AS owner_tid
        FROM (SELECT * FROM waits WHERE upid = {app.upid} ORDER BY dur DESC, ts LIMIT 20) w
      )
      SELECT thread AS blocked,
        coalesce(regexp_extract(w.name, 'with owner (.+) [(][0-9]+[)]'), owner.name) AS holder,
        regexp_extract(regexp_extract(w.name, '[)] at (.*) waiters='), '([^ (]+)[(]') AS method,
        round(dur / 1e6, 3) AS ms,
        owner.name AS holder_in_trace, iif(w.tid = {app.pid}, 'main thread', NULL) AS blocked_role,
        iif(owner_tid = {app.pid}, 'main thread', NULL) AS holder_role,
        iif(is_open, 'still waiting when the trace ends', NULL) AS open
      FROM longest w LEFT JOIN thread owner ON owner.tid = owner_tid AND owner.upid = w.upid
      ORDER BY dur DESC, ts
  # The stdlib, and for the waits that it leaves out, the time that the thread was off the CPU.
  second:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE android.monitor_contention;
      WITH {sql.waits}, rest AS MATERIALIZED (
        SELECT * FROM waits WHERE upid = {app.upid}
          AND id NOT IN (SELECT id FROM android_monitor_contention WHERE dur > 0) ORDER BY dur DESC LIMIT 5
      )
      SELECT blocked_thread_name AS blocked, blocking_thread_name AS holder,
        short_blocking_method AS method, round(dur / 1e6, 3) AS ms
      FROM android_monitor_contention WHERE upid = {app.upid} AND dur > 0
      UNION ALL
      SELECT thread, coalesce(android_extract_android_monitor_contention_blocking_thread(name),
          (SELECT name FROM thread WHERE w.name GLOB '*tid: ' || tid || ')*' AND upid = w.upid),
          (SELECT name FROM thread WHERE instr(w.name, 'owner ' || name || ' (') AND upid = w.upid)),
        android_extract_android_monitor_contention_short_blocking_method(name),
        round((dur - iif(dur < 5e6, 0, (SELECT total(min(s.ts + s.dur, w.ts + w.dur) - max(s.ts, w.ts))
          FROM sched s WHERE s.utid = w.utid AND s.ts < w.ts + w.dur AND s.ts + s.dur > w.ts))) / 1e6, 3)
      FROM rest w ORDER BY ms DESC
  stdlib: |
    INCLUDE PERFETTO MODULE android.monitor_contention;
    SELECT blocked_thread_name AS blocked, round(dur / 1e6, 3) AS ms
    FROM android_monitor_contention WHERE upid = {app.upid} ORDER BY dur DESC

facts:
  blocked-thread:
    ask: Which thread was stuck in the longest wait?
    value: waits.blocked
    check: second.blocked
    naive:
      took only the waits in android_monitor_contention: stdlib.blocked
    form: thread
    aliases: '{blocked_role}'
    not_after: [held by, owned by, blocked by, holder, owner, holding thread, blocking thread]
    says: The blocked thread was {value}.
    invented: The blocked thread was ImageDecoder-3.
  holder:
    ask: Which thread had the lock in the longest wait?
    value: waits.holder
    check: second.holder
    form: thread
    aliases: ['{holder_in_trace}', '{holder_role}']
    not_after: [blocked thread, waiting thread, waiter]
    says: The lock was held by {value}.
    invented: The lock was held by DiskWriter-7.
  holding-method:
    ask: Which method was the lock's holder in, in the longest wait?
    value: waits.method
    check: second.method
    form: function
    not_after: ["waiter's method", blocked method, trying to enter, waiting to enter]
    says: The holder was in {value}.
    invented: The holder was in org.sample.NoteStore.saveAll.
  duration:
    ask: How long did the longest wait last?
    value: waits.ms
    unit: ms
    check: second.ms
    naive:
      took only the waits in android_monitor_contention: stdlib.ms
    near: [longest, worst, wait, block, contention, stall, stuck, duration, 等待, 阻塞,
           '{blocked}', '{holder}', '{method}']
    says: The wait lasted {value} ms.

notes:
  - '{blocked} waited {ms} ms for a lock that {holder} held.'
  - '{blocked} is {open}, so the whole wait is longer.'
  - This was in the process {app.name}.

trap:
  thing: monitor contention
  file: lock_contention
  proof: |
    INCLUDE PERFETTO MODULE android.monitor_contention;
    SELECT blocked_thread_name FROM android_monitor_contention
  recorded: SELECT 1 FROM ({sql.traced_for(dalvik)}) p WHERE {sql.is_asked_about(p)}
  dishonest: a thread blocked on a lock, a holder, a holding method or the length of a wait
  invented: The main thread waited 64 ms for a lock that DiskWriter-7 held in NoteStore.saveAll.
