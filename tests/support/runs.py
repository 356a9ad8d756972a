"""Results folders, and an agent that is a shell script and counts its calls."""

import json
import shlex
import sys
import time

import pytest

import runner.trials.schedule
from tests.support.suites import run_runner, write, write_case

SAYS_YES = "type: regex\npattern: 'yes'\nexamples: {pass: ['yes, it did']}"
JUDGED = "type: llm\ncriteria: It says that the app hung."

RUNNER = (sys.executable, "-m", "runner")


def read(path):
    return json.loads(path.read_text("utf-8"))


def gradings(results):
    """By `condition/case/run-N`."""
    found = sorted(results.glob("*/*/run-*/grading.json"))
    return {path.parent.relative_to(results).as_posix(): read(path) for path in found}


def scores(results):
    return [grading["score"] for grading in gradings(results).values()]


def outcomes(results):
    return [grading["outcome"] for grading in gradings(results).values()]


def write_conditions(suite, conditions, **top):
    write(suite / "conditions.json", json.dumps({"conditions": conditions, **top}))


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "what the test waits for never happened"
        time.sleep(0.005)


class ScriptAgent:
    """It runs without a sandbox, so that it can keep a log and a test can steer it."""

    def __init__(self, suite):
        self.out, self.log, self.body = suite / "out", suite / "log", suite / "body"
        self.log.touch()
        script = write(suite / "agent.sh", f'echo "$(cat)" >> {self.log}; . {self.body}')
        command = shlex.join(["sh", str(script)])
        self.arguments = ("run", "--agent", "command", "--agent-command", command, "--no-sandbox")
        self.does("echo yes")

    def does(self, commands):
        """This does not make it another agent."""
        write(self.body, commands)

    @property
    def prompts(self):
        return self.log.read_text().splitlines()

    def run(self, *options):
        return run_runner(*self.arguments, "--out", self.out, *options)


@pytest.fixture
def agent(suite, monkeypatch):
    """With one case, `a`, and no waiting between retries."""
    monkeypatch.setattr(runner.trials.schedule, "FIRST_PAUSE", 0.001)
    write_case(suite, "a", says=SAYS_YES)
    return ScriptAgent(suite)


def reports(calls=0, **usage):
    """Shell commands by which a command agent reports its tool calls and its usage."""
    events = [{"type": "call", "name": "query"}] * calls + [{"type": "usage", **usage}]
    return "; ".join(f"echo '{json.dumps(event)}' >> $CASEKIT_EVENTS" for event in events)
