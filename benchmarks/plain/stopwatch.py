"""stopwatch.py RECORD PROGRAM ARG...: writes exit code, wall and CPU seconds, and peak KiB.

The CPU time includes processes that nobody waits for, such as a sandbox's, and those that outlive
the program. A child's peak memory starts at the size of its parent, so this has to stay small.
"""

import contextlib
import ctypes
import os
import resource
import sys
import time

PR_SET_CHILD_SUBREAPER = 36

record, *argv = sys.argv[1:]
if sys.platform == "linux":
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
start = time.perf_counter()
program = os.posix_spawn(argv[0], argv, os.environ)
while (ended := os.wait())[0] != program:
    pass
wall = time.perf_counter() - start
with contextlib.suppress(ChildProcessError):
    while True:
        os.wait()
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss
peak //= 1024 if sys.platform == "darwin" else 1
with open(record, "w") as file:  # noqa: PTH123
    print(os.waitstatus_to_exitcode(ended[1]), wall, cpu, peak, file=file)
