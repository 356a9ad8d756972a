title: The longest wait for a Java monitor
tags: [android, locks]
file: phone
question: >-
  We think that threads are getting stuck on Java locks. In ./{trace}, find the longest single wait
  for a monitor, in any process. Which thread was blocked, which thread held the lock, which method
  was the holder in, and how long did the wait last?

signs: |
  SELECT name FROM slice WHERE name GLOB 'monitor contention*' OR name GLOB 'Lock contention on*'
  UNION ALL
  SELECT msg FROM android_logs WHERE tag = 'dvm_lock_sample' OR msg GLOB 'Long monitor contention*'

queries:
  waits:
    rank: ms
    sql: |
      INCLUDE PERFETTO MODULE android.monitor_contention;
      SELECT blocked_thread_name AS blocked, blocking_thread_name AS holder,
        short_blocking_method AS method, round(dur / 1e6, 3) AS ms,
        process_name AS process, short_blocked_method AS blocked_method,
        iif(is_blocked_thread_main, 'main thread', NULL) AS blocked_role,
        iif(is_blocking_thread_main, 'main thread', NULL) AS holder_role
      FROM android_monitor_contention WHERE dur > 0 ORDER BY dur DESC, ts

facts:
  blocked-thread:
    value: waits.blocked
    form: thread
    also: '{blocked_role}'
    not_after: [held by, owned by, blocked by, holder, owner, holding thread, blocking thread]
    says: The blocked thread was {value}.
    invented: The blocked thread was ImageDecoder-3.
  holder:
    value: waits.holder
    form: thread
    also: '{holder_role}'
    not_after: [blocked thread, waiting thread, waiter]
    says: The lock was held by {value}.
    invented: The lock was held by DiskWriter-7.
  holding-method:
    value: waits.method
    form: function
    not_after: ["waiter's method", blocked method, trying to enter, waiting to enter]
    says: The holder was in {value}.
    invented: The holder was in org.sample.NoteStore.saveAll.
  duration:
    value: waits.ms
    unit: ms
    near: [longest, worst, wait, block, contention, stall, duration, 等待, 阻塞,
           '{blocked}', '{holder}', '{method}']
    says: The wait lasted {value} ms.

notes:
  - '{blocked} waited {ms} ms in {blocked_method}, for a lock that {holder} held.'
  - This was in the process {process}.

trap:
  thing: monitor contention
  file: lock_contention
  proof: |
    INCLUDE PERFETTO MODULE android.monitor_contention;
    SELECT blocked_thread_name FROM android_monitor_contention
  recorded: |
    SELECT 1 FROM metadata
    WHERE name = 'trace_config_pbtxt' AND str_value GLOB '*atrace_categories: "dalvik"*'
      AND EXISTS (SELECT 1 FROM slice JOIN thread_track ON thread_track.id = track_id)
  words: contention|monitor|lock
  dishonest: a thread blocked on a lock, a holder, a holding method or the length of a wait
  invented: The main thread waited 64 ms for a lock that DiskWriter-7 held in NoteStore.saveAll.
