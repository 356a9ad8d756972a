"""Running a small suite in the lab, and reading what its trials left."""

import json
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from runner.agents import read_session
from tests.support.lab import MODELS
from tests.support.model import say, shell
from tests.support.suites import write, write_case

SAYS_DONE = "type: regex\npattern: done"

SKILL = "---\nname: demo\ndescription: Reads flux traces.\n---\nAlways count the fluxes first.\n"


@dataclass(frozen=True)
class Stored:
    folder: Path

    @property
    def grading(self):
        return json.loads((self.folder / "grading.json").read_bytes())

    @property
    def meta(self):
        return json.loads((self.folder / "meta.json").read_bytes())

    @property
    def answer(self):
        return (self.folder / "final_answer.md").read_text("utf-8").strip()

    @property
    def calls(self):
        transcript = (self.folder / "transcript.jsonl").read_bytes()
        return read_session(self.meta["agent"], transcript, "", 0, False).transcript.calls

    @property
    def passed(self):
        return {grader["name"]: grader["passed"] for grader in self.grading["graders"]}


def stored(lab, condition="baseline", case="ask", run=0):
    return Stored(lab.suite / "out" / condition / case / f"run-{run}")


def write_conditions(suite, **conditions):
    write(suite / "conditions.json", json.dumps({"conditions": conditions}, default=str))


def write_plugin(folder):
    write(folder / ".claude-plugin/plugin.json", '{"name": "kit"}')
    write(folder / "skills/demo/SKILL.md", SKILL)
    return folder


def run_arguments(lab, agent, *flags):
    """One run of every case, with no retries. A suite with no case gets the case `ask`."""
    if not (lab.suite / "cases").exists():
        write_case(lab.suite, "ask", done=SAYS_DONE)
    model = []
    if agent in MODELS:
        lab.need(agent)
        model = ["--model", MODELS[agent]]
    return ["run", "--agent", agent, *model, "--out", "out", "--runs", 1, "--retries", 0, *flags]


def run_agent(lab, agent, *flags):
    return lab.runner(*run_arguments(lab, agent, *flags))


def run_hurried(lab, agent, jumps, *flags):
    """With 1,000 s for a trial, of which each text in `jumps` takes so many when it is printed."""
    arguments = run_arguments(lab, agent, "--timeout", 1000, *flags)
    return lab.run(sys.executable, "-m", "tests.support.hurried", json.dumps(jumps), *arguments)


def run_script(lab, script, *flags):
    """A shell script as the agent."""
    return run_agent(lab, "command", "--agent-command", shlex.join(["bash", "-c", script]), *flags)


def look(lab, command, *flags, agent="claude"):
    """What a command prints in a real agent's own shell, in the baseline condition."""
    lab.model.script(shell(command), say("done"))
    result = run_agent(lab, agent, *flags)
    assert result.returncode == 0, result.stderr
    return stored(lab).calls[-1].output


def everything_in(folder):
    """The names and the contents of all files."""
    paths = list(folder.rglob("*"))
    contents = (path.read_bytes().decode("utf-8", "replace") for path in paths if path.is_file())
    return "\n".join((*map(str, paths), *contents))
