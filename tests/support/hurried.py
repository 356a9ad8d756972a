"""`runner`, with a clock for its agents that jumps when one of them prints a given text.

So a test of a time limit waits for nothing, and a slow machine cannot change how it ends.
The first argument is a JSON object of seconds by text. Each text counts once.
"""

import json
import sys
import time

import runner.cli
from runner.agents.claude import Claude
from runner.sandbox import process


class Clock:
    skipped = 0

    def monotonic(self):
        return time.monotonic() + self.skipped


def main():
    jumps, clock, saw = json.loads(sys.argv.pop(1)), Clock(), process._Stopwatch.saw

    def jumping(stopwatch, chunk, on_stdout):
        saw(stopwatch, chunk, on_stdout)
        clock.skipped += sum(jumps.pop(text) for text in list(jumps) if text.encode() in chunk)

    process.time, process._Stopwatch.saw = clock, jumping
    Claude.grace_seconds = 60  # It ends as soon as it has said what it has spent.
    runner.cli.main()


if __name__ == "__main__":
    main()
