"""stopwatch.py RECORD PROGRAM ARG...: writes exit code, wall and CPU seconds, and peak KiB.

A child's peak memory starts at the size of its parent, so the parent has to be this small.
"""

import os
import sys
import time

record, *argv = sys.argv[1:]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(argv[0], argv, os.environ), 0)
wall = time.perf_counter() - start
peak = usage.ru_maxrss // (1024 if sys.platform == "darwin" else 1)
with open(record, "w") as file:  # noqa: PTH123
    print(os.waitstatus_to_exitcode(status), wall, usage.ru_utime + usage.ru_stime, peak, file=file)
