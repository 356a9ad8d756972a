"""A case, as frozen values."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casekit.grading.check import Check
from casekit.grading.facts import Fact

Scalar = str | int | float | None
Value = Scalar | list[Scalar | list[Scalar]]
"""A query's result: one cell bare, or else a list of rows, in which a row of one cell is bare."""


@dataclass(frozen=True)
class TraceQuery:
    trace: str
    """The `dst` of one of the case's files."""
    sql: str


@dataclass(frozen=True)
class Truth:
    """One reading of the fact that a grader checks, and the query that shows it."""

    sql: str
    trace: str | None
    """The `dst` of the file that `sql` reads. None where it joins `tables`."""
    tables: Mapping[str, TraceQuery]
    value: Value
    has_value: bool
    """False until `casekit refresh` fills in a hand-written block."""
    says: str
    """A sentence that states the fact."""
    engine: str | None
    rivals: tuple[Scalar, ...]
    """What else the trace holds in the place of `value`, the runner-up first."""
    invented: str
    """A plausible answer that the trace does not support."""
    lines: Mapping[str, int]
    """The line of `trace`, `sql`, `value` and `says`, or of the block where one is absent."""
    check: "Truth | None" = None
    """A second query that must give `value`, by another route."""
    naive: tuple["Naive", ...] = ()

    @property
    def is_absence(self) -> bool:
        return self.value == []


@dataclass(frozen=True)
class Naive:
    """A tempting wrong method."""

    why: str
    query: Truth
    """Its SQL, and the wrong value that it gives."""


@dataclass(frozen=True)
class Grader:
    name: str
    type: str
    path: Path
    check: Check
    settings: Mapping[str, Any]
    """The frontmatter that decides a verdict and its share of the score."""
    lines: Mapping[str, int]
    """The line of each top-level key."""
    scored: bool = True
    weight: float = 1
    truth: tuple[Truth, ...] = ()
    passing_examples: tuple[str, ...] = ()
    failing_examples: tuple[str, ...] = ()

    @property
    def fact(self) -> Fact | None:
        """The typed value that it expects, if it is a grader of a fact."""
        return self.check if isinstance(self.check, Fact) else None


@dataclass(frozen=True)
class InputFile:
    src: str
    """As written, before variables are expanded."""
    path: Path
    dst: str
    sha256: str | None
    line: int


@dataclass(frozen=True)
class Case:
    id: str
    folder: Path
    name: str
    prompt: str
    tags: tuple[str, ...] = ()
    runs: int = 3
    timeout_seconds: float | None = None
    files: tuple[InputFile, ...] = ()
    graders: tuple[Grader, ...] = ()
    recipe: Mapping[str, Any] | None = None
    hint: str = ""
    """The method in words. Only guided trials see it."""

    @property
    def prompt_path(self) -> Path:
        return self.folder / "prompt.md"

    @property
    def asks_judge(self) -> bool:
        """Whether a grader uses the judge's model where there is one, also as the reader."""
        return any(grader.check.asks_model for grader in self.graders)

    @property
    def needs_judge(self) -> bool:
        """Whether a grader is skipped without a judge."""
        return any(grader.check.needs_judge for grader in self.graders)
