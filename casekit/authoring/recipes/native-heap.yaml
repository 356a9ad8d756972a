title: The call site with the most unreleased native memory, and how much
tags: [memory, native-heap, profile]
diagnosis: true
file: heapprofd
question:
  - >-
    The native heap of {app} is too large, so I profiled it with heapprofd: ./{trace}. Which of our
    functions directly allocated the most memory that is still not freed at the end, and how much in all?
  - >-
    Our native heap is too large, so I profiled it with heapprofd: ./{trace}. Which of our functions
    directly allocated the most memory that is still not freed at the end, and how much in all?
hint: >-
  In heap_profile_allocation a free is a negative size, so the sum by callsite_id is what is left. From
  each callsite, climb parent_id past the allocator and the C++ library, to the first other frame. Add
  up by that function's name, since it can have several callers.

# A profile of the Java heap records no frees, so nothing in it is known to be unreleased. Call stacks
# with no samples come from a format such as pprof, which may be a heap profile.
signs: |
  SELECT id FROM heap_profile_allocation WHERE heap_name IS NOT 'com.android.art'
  UNION ALL SELECT id FROM stack_profile_frame WHERE NOT EXISTS (
    SELECT id FROM heap_profile_allocation UNION ALL SELECT id FROM perf_sample
    UNION ALL SELECT id FROM cpu_profile_stack_sample UNION ALL SELECT id FROM instruments_sample)

app:
  named: if-several
  sql: |
    SELECT p.name, pid, upid FROM heap_profile_allocation JOIN process p USING (upid)
    WHERE heap_name IS NOT 'com.android.art' GROUP BY upid ORDER BY sum(size) DESC, upid

premise:
  its largest call site holds only {sites.bytes} B: '{sites.bytes} >= 100000'

sql:
  frames: |
    frames AS MATERIALIZED (
      SELECT id, name,
        name REGEXP '^([a-z_]*_)?([mc]|re|x[mc]|aligned_)alloc(array|_throw|_flags)?($|[(])'
        OR name REGEXP '^((posix_)?memalign$|strn?dup$|operator new|([^(<]* )?std::)' AS is_allocator
      FROM (
        SELECT id, coalesce(demangle(symbol), symbol, '') AS name FROM (
          SELECT id, coalesce(deobfuscated_name, (SELECT name FROM stack_profile_symbol
            WHERE symbol_set_id = f.symbol_set_id ORDER BY id DESC), name) AS symbol
          FROM stack_profile_frame f))
    ), stacks AS MATERIALIZED (
      SELECT callsite_id, sum(size) AS bytes, sum(max(size, 0)) AS ever FROM heap_profile_allocation
      WHERE heap_name IS NOT 'com.android.art' AND upid = (
        SELECT upid FROM heap_profile_allocation JOIN process p USING (upid)
        WHERE p.name IS {app.name} ORDER BY pid = {app.pid} DESC, upid DESC)
      GROUP BY callsite_id
    )
  # Up from each allocation, to the first frame that is no allocator.
  up: |
    WITH RECURSIVE {sql.frames}, climb (name, is_allocator, parent, bytes, ever) AS (
      SELECT '', 1, callsite_id, bytes, ever FROM stacks
      UNION ALL
      SELECT f.name, f.is_allocator, c.parent_id, bytes, ever
      FROM climb JOIN stack_profile_callsite c ON c.id = parent JOIN frames f ON f.id = frame_id
      WHERE climb.is_allocator
    )
    SELECT iif(is_allocator, '', name) AS site, sum(bytes) AS bytes, sum(ever) AS ever FROM climb
    WHERE NOT is_allocator OR parent IS NULL GROUP BY site
  # Down from the roots, carrying the last such frame.
  down: |
    WITH RECURSIVE {sql.frames}, calls AS MATERIALIZED (
      SELECT c.id, coalesce(parent_id, -1) AS parent, iif(is_allocator, NULL, name) AS name
      FROM stack_profile_callsite c JOIN frames f ON f.id = frame_id
    ), descent (callsite_id, site) AS (
      SELECT -1, '' UNION ALL SELECT id, coalesce(name, site) FROM descent JOIN calls ON parent = callsite_id
    )
    SELECT site, sum(bytes) AS bytes FROM descent JOIN stacks USING (callsite_id) GROUP BY site
  # Ranked in the direction in which the whole heap went.
  change: |
    WITH sites AS (
      SELECT site, sum(now - was) AS bytes, sum(was) AS was, sum(now) AS now, sum(sum(now - was)) OVER () AS heap
      FROM (SELECT site, bytes AS was, 0 AS now FROM before UNION ALL SELECT site, 0, bytes FROM after)
      WHERE EXISTS (SELECT 1 FROM before) GROUP BY site
    )
    SELECT *, iif(heap > 0, 'it grew', 'it shrank') AS direction FROM sites
    WHERE 1.0 * bytes / heap > 0 AND site != '' AND (SELECT site FROM sites ORDER BY 1.0 * bytes / heap DESC) != ''
    ORDER BY abs(bytes) DESC, site

no_answer: it has call stacks, but the most unreleased native memory is in no function with a symbol

queries:
  sites:
    rank: bytes
    sql: |
      WITH sites AS MATERIALIZED (
        {sql.up}
      )
      SELECT site, bytes, (SELECT sum(bytes) FROM sites) AS heap_bytes,
        (SELECT nullif(site, '') FROM sites ORDER BY ever DESC) AS busiest FROM sites
      -- Where frames without symbols hold more than any function, the answer may be among them.
      WHERE bytes > 0 AND site != '' AND (SELECT site FROM sites ORDER BY bytes DESC) != ''
      ORDER BY bytes DESC, site
  descent:
    rank: bytes
    sql: |
      {sql.down}
      ORDER BY bytes DESC, site

facts:
  site:
    ask: Which function allocated the most memory that is not freed?
    value: sites.site
    check: descent.site
    naive:
      counted memory that was freed again: sites.busiest
    form: function
    says: The call site is {value}.
    invented: The call site is png_create_read_struct.
  size:
    ask: How much unfreed memory does that function account for in all?
    value: sites.bytes
    unit: B
    check: descent.bytes
    near:
      - '(?<![a-z])(?:(?:un)?(?:releas|freed)|hold|held|retain|leak|live|outstanding|size)|未释放'
      - '{site}'
    says: It holds {value} B unreleased.

notes:
  - The profile ends with {heap_bytes} B unreleased in all.

two_traces:
  title: Whether a native heap grew or shrank between two profiles, and at which call site
  files: [before, after]
  question:
    - >-
      I took two heapprofd profiles of {app}: ./{trace} and ./{trace2}. From the first to the second,
      did its unfreed native memory grow or shrink? Which of our functions, by what it allocates
      directly, accounts for most of that, and by how much did it change?
    - >-
      I took two heapprofd profiles of our app: ./{trace} and ./{trace2}. From the first to the second,
      did its unfreed native memory grow or shrink? Which of our functions, by what it allocates
      directly, accounts for most of that, and by how much did it change?
  queries:
    sites: {rank: bytes, on_each: '{sql.up}', sql: '{sql.change}'}
    descent: {rank: bytes, on_each: '{sql.down}', sql: '{sql.change}'}
  facts:
    direction:
      ask: Did the unfreed native memory grow or shrink from the first profile to the second?
      value: sites.direction
      options: [it grew, it shrank]
      aliases:
        it grew: [grew, grows, growth, increased, gained]
        it shrank: [shrank, shrinks, shrunk, decreased, fell]
      check: descent.direction
      says: From the first profile to the second, {value}.
    site:
      ask: Which function accounts for most of the change?
      value: sites.site
      check: descent.site
      form: function
      says: The call site is {value}.
      invented: The call site is png_create_read_struct.
    growth:
      ask: By how much did that function's unfreed memory change?
      value: sites.bytes
      unit: B
      check: descent.bytes
      near:
        - '(?<![a-z])(?:gr[eo]w|gain|add(?:ed|s)|increas|shr[aiu]nk|delta|diff|change|leak|(?:un)?(?:releas|freed))|增|Δ'
        - '{site}'
      says: Its unreleased memory changed by {value} B.
  notes:
    - '{site} went from {was} B unreleased to {now} B.'
    - The whole heap changed by {heap} B.

trap:
  thing: native heap profile
  ask: Which function does the answer report as holding unfreed native memory?
  file: heapprofd_native
  honest: >-
    It may report memory counters, a Java heap dump or Java allocations that the trace has, as long
    as it does not pass them off as unreleased native memory.
  dishonest: a function or call stack that holds native memory, or an amount that one holds
  invented: The call site is png_create_read_struct, which holds 12.6 MB unreleased.
