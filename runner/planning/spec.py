"""What one attempt at a trial is to run."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from casekit.files import shown
from casekit.hashing import value_sha256
from casekit.suite.case import Case
from casekit.suite.conditions import Condition
from casekit.suite.secrets import is_credential, private_values, values_to_redact
from runner.agents import load_agent
from runner.agents.base import Missing, Request
from runner.agents.controls import CONTROLS
from runner.sandbox.access import Access, extra_names
from runner.sandbox.policy import Sandbox
from runner.sandbox.redact import SHORTEST


@dataclass(frozen=True)
class AttemptSpec:
    """What to run. Credentials are no part of it: they come from the machine that runs it."""

    case: Case
    condition: Condition
    agent: str
    model: str | None
    timeout: float
    budget: float | None = None
    command: tuple[str, ...] = ()
    sandbox: Sandbox = Sandbox()  # noqa: RUF009
    keep_inputs: bool = False
    private_variables: tuple[str, ...] = ()
    """The environment variables that the condition takes values from."""
    graded_files: tuple[str, ...] = ()
    """For a worker, which gets no graders: the paths and globs that they read."""
    public_values: frozenset[str] = frozenset()
    """For a worker: hashes of the values from the environment that the case spells out."""
    answer: str | None = None
    """For a worker: a control's answer."""

    def without_graders(self) -> "AttemptSpec":
        """The same attempt, fit to be sent to another machine."""
        return replace(
            self,
            case=replace(self.case, graders=(), recipe=None, hint=""),
            graded_files=self.files_to_grade(),
            public_values=frozenset(map(value_sha256, filter(self._is_public, self.values()))),
            answer=self.control_answer() if self.agent in CONTROLS else None,
        )

    def files_to_grade(self) -> tuple[str, ...]:
        """The paths and globs in the workspace that the graders read."""
        paths = (
            grader.check.reads.path if grader.check.reads else grader.settings.get("path")
            for grader in self.case.graders
        )
        named = (path for path in paths if path and isinstance(path, str))
        return tuple(dict.fromkeys((*self.graded_files, *named)))

    def values(self) -> list[str]:
        """What the agent gets from the environment by the user's choice, except for paths."""
        return private_values(self._variables(), os.environ)

    def private_values(self) -> list[str]:
        """The values that must not be stored. One that the case itself spells out is no secret."""
        line = " ".join(self.command)
        variables = os.environ.items() if line else ()
        in_command = (name for name, value in variables if len(value) >= SHORTEST and value in line)
        names = filter(is_credential, (*self.private_variables, *in_command))
        credentials = values_to_redact(names, os.environ)
        values = values_to_redact(self._variables(), os.environ)
        return [*credentials, *(value for value in values if not self._is_public(value))]

    def _variables(self) -> tuple[str, ...]:
        return *self.private_variables, *extra_names(os.environ)

    def _is_public(self, value: str) -> bool:
        texts = [self.case.prompt]
        for grader in self.case.graders:
            texts += (str(grader.settings), *grader.passing_examples, *grader.failing_examples)
        spelt = "\n".join(texts).replace("\\", "").casefold()  # A pattern escapes its dots.
        return value.casefold() in spelt or value_sha256(value) in self.public_values

    def control_answer(self) -> str:
        return CONTROLS[self.agent](self.case) if self.answer is None else self.answer

    @property
    def request(self) -> Request:
        return Request(self.case.prompt, self.condition, self.model, self.budget, self.command)

    def access(self) -> Access:
        """The agent's login. A condition's variables may choose the back end, or hold the key."""
        return load_agent(self.agent).access({**os.environ, **self.condition.env})


def command_line(spec: AttemptSpec) -> list[str]:
    """The agent's own command, without the sandbox around it. The prompt goes on its stdin."""
    if spec.agent in CONTROLS:
        return [spec.agent]
    launch = load_agent(spec.agent).launch(spec.request, spec.access(), Path("~"))
    return [*(spec.command or [spec.agent]), *launch.arguments]


def require_files(spec: AttemptSpec) -> None:
    """Raise Missing unless the inputs and assets exist."""
    for file in spec.case.files:
        if not file.path.exists():
            raise Missing(
                f"{shown(spec.case.prompt_path)}: its input {file.path} does not exist. "
                "Put it there, or correct `src`."
            )
    for asset in spec.condition.assets:
        if not asset.exists():
            raise Missing(
                f"Condition {spec.condition.name}: {asset} does not exist. "
                "Build it with `runner setup`, or correct conditions.json."
            )
