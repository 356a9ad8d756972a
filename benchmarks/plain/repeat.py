"""repeat.py N PROMPT PROGRAM ARG...: asks the program N times, and prints its answers."""

import subprocess
import sys

times, prompt, *argv = sys.argv[1:]
for _ in range(int(times)):
    print(subprocess.run(argv, input=prompt, capture_output=True, text=True, check=True).stdout)
