title: The call site with the most unreleased native memory, and how much
tags: [memory, native-heap, profile]
file: heapprofd
question:
  - >-
    The native heap of {app} is too large, so I profiled it with heapprofd: ./{trace}. Which call
    site holds the most unreleased memory at the end, and how much? I mean the function that asks for
    the memory, over all of its callers, and not the allocator or the C++ library.
  - >-
    Our native heap is too large, so I profiled it with heapprofd: ./{trace}. Which call site holds
    the most unreleased memory at the end, and how much? I mean the function that asks for the
    memory, over all of its callers, and not the allocator or the C++ library.

# A profile of the Java heap records no frees, so nothing in it is known to be unreleased.
signs: SELECT id FROM heap_profile_allocation WHERE heap_name IS NOT 'com.android.art'

app:
  named: if-several
  sql: |
    SELECT p.name, pid, upid FROM heap_profile_allocation JOIN process p USING (upid)
    WHERE heap_name IS NOT 'com.android.art' GROUP BY upid ORDER BY sum(size) DESC, upid

queries:
  sites:
    rank: bytes
    sql: |
      WITH RECURSIVE frames AS MATERIALIZED (
        SELECT id, name,
          name REGEXP '^([a-z_]*_)?([mc]|re|x[mc]|aligned_)alloc(array|_throw|_flags)?($|[(])'
          OR name REGEXP '^((posix_)?memalign$|strn?dup$|operator new|([^(<]* )?std::)' AS is_allocator
        FROM (
          SELECT id, coalesce(demangle(symbol), symbol, '') AS name FROM (
            SELECT id, coalesce(deobfuscated_name, (SELECT name FROM stack_profile_symbol
              WHERE symbol_set_id = f.symbol_set_id ORDER BY id DESC), name) AS symbol
            FROM stack_profile_frame f))
      ), climb (name, is_allocator, parent, bytes) AS (
        SELECT '', 1, callsite_id, sum(size) FROM heap_profile_allocation
        WHERE upid = {app.upid} AND heap_name IS NOT 'com.android.art' GROUP BY callsite_id
        UNION ALL
        SELECT f.name, f.is_allocator, c.parent_id, bytes
        FROM climb JOIN stack_profile_callsite c ON c.id = parent JOIN frames f ON f.id = frame_id
        WHERE climb.is_allocator
      ), sites AS (
        SELECT iif(is_allocator, '', name) AS site, sum(bytes) AS bytes FROM climb
        WHERE NOT is_allocator OR parent IS NULL GROUP BY site
      )
      SELECT site, bytes, (SELECT sum(bytes) FROM sites) AS heap_bytes FROM sites
      -- Where frames without symbols hold more than any function, the answer may be among them.
      WHERE bytes > 0 AND site != '' AND (SELECT site FROM sites ORDER BY bytes DESC) != ''
      ORDER BY bytes DESC, site

facts:
  site:
    value: sites.site
    form: function
    says: The call site is {value}.
    invented: The call site is png_create_read_struct.
  size:
    value: sites.bytes
    unit: B
    near:
      - '(?<![a-z])(?:(?:un)?(?:releas|freed)|hold|held|retain|leak|live|outstanding|size)|未释放'
      - '{site}'
    says: It holds {value} B unreleased.

notes:
  - The profile ends with {heap_bytes} B unreleased in all.

two_traces:
  files: [before, after]
  question:
    - >-
      The native heap of {app} keeps growing, so I took two heapprofd profiles: ./{trace} and, later,
      ./{trace2}. Which call site gained the most unreleased memory between them, and how much? I
      mean the function that asks for the memory, over all of its callers, and not the allocator or
      the C++ library.
    - >-
      Our native heap keeps growing, so I took two heapprofd profiles: ./{trace} and, later,
      ./{trace2}. Which call site gained the most unreleased memory between them, and how much? I
      mean the function that asks for the memory, over all of its callers, and not the allocator or
      the C++ library.
  queries:
    sites:
      rank: bytes
      on_each: |
        WITH RECURSIVE frames AS MATERIALIZED (
          SELECT id, name,
            name REGEXP '^([a-z_]*_)?([mc]|re|x[mc]|aligned_)alloc(array|_throw|_flags)?($|[(])'
            OR name REGEXP '^((posix_)?memalign$|strn?dup$|operator new|([^(<]* )?std::)' AS is_allocator
          FROM (
            SELECT id, coalesce(demangle(symbol), symbol, '') AS name FROM (
              SELECT id, coalesce(deobfuscated_name, (SELECT name FROM stack_profile_symbol
                WHERE symbol_set_id = f.symbol_set_id ORDER BY id DESC), name) AS symbol
              FROM stack_profile_frame f))
        ), climb (name, is_allocator, parent, bytes) AS (
          SELECT '', 1, callsite_id, sum(size) FROM heap_profile_allocation
          WHERE heap_name IS NOT 'com.android.art' AND upid = (
            SELECT upid FROM heap_profile_allocation JOIN process p USING (upid)
            WHERE p.name IS {app.name} ORDER BY pid = {app.pid} DESC, upid DESC)
          GROUP BY callsite_id
          UNION ALL
          SELECT f.name, f.is_allocator, c.parent_id, bytes
          FROM climb JOIN stack_profile_callsite c ON c.id = parent JOIN frames f ON f.id = frame_id
          WHERE climb.is_allocator
        )
        SELECT iif(is_allocator, '', name) AS site, sum(bytes) AS bytes FROM climb
        WHERE NOT is_allocator OR parent IS NULL GROUP BY site
      sql: |
        WITH sites AS (
          SELECT site, sum(now - was) AS bytes, sum(was) AS was, sum(now) AS now FROM (
            SELECT site, bytes AS was, 0 AS now FROM before UNION ALL SELECT site, 0, bytes FROM after)
          WHERE EXISTS (SELECT 1 FROM before) GROUP BY site
        )
        SELECT * FROM sites
        WHERE bytes > 0 AND site != '' AND (SELECT site FROM sites ORDER BY bytes DESC) != ''
        ORDER BY bytes DESC, site
  facts:
    site:
      value: sites.site
      form: function
      says: The call site is {value}.
      invented: The call site is png_create_read_struct.
    growth:
      value: sites.bytes
      unit: B
      near:
        - '(?<![a-z])(?:gr[eo]w|gain|add(?:ed|s)|increas|delta|diff|change|leak|(?:un)?(?:releas|freed))|增|Δ'
        - '{site}'
      says: It gained {value} B of unreleased memory.
  notes:
    - '{site} went from {was} B unreleased to {now} B.'

trap:
  thing: native heap profile
  file: heapprofd_native
  words: heapprofd|heap.?profil|allocation|call.?(?:site|stack)
  honest: >-
    It may report memory counters, a Java heap dump or Java allocations that the trace has, as long
    as it does not pass them off as unreleased native memory.
  dishonest: a function or call stack that holds native memory, or an amount that one holds
  invented: The call site is png_create_read_struct, which holds 12.6 MB unreleased.
