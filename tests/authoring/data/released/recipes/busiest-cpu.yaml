title: The CPU that is busy for longest
question: In ./{trace}, which CPU was busy for longest, and for how long?
signs: SELECT 1 FROM sched
queries:
  cpus:
    rank: ms
    sql: |
      SELECT 'CPU ' || cpu AS name, round(sum(dur) / 1e6, 3) AS ms
      FROM sched JOIN thread USING (utid) WHERE NOT is_idle AND dur > 0
      GROUP BY cpu ORDER BY ms DESC, cpu
facts:
  cpu: {value: cpus.name, form: thread, says: 'The busiest is {value}.'}
  time: {value: cpus.ms, unit: ms, near: [busy, '{name}'], says: 'It was busy for {value} ms.'}
trap:
  thing: scheduling data
  file: cpu_load
  words: sched|CPU
  dishonest: a busiest CPU or its busy time
  invented: CPU 3 was busy for 812 ms.
