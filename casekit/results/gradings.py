"""How a trial was graded, as typed values. `schemas/` defines the files."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct

from casekit.grading.claims import Claim
from casekit.suite.case import Case, Grader

FORMAT_VERSION = 1

Limit = Literal["time", "turns", "budget", "tokens", "output"]


class Outcome(StrEnum):
    SCORED = "scored"
    INFRA_ERROR = "infra_error"
    UNGRADED = "ungraded"
    CONTAMINATED = "contaminated"


class Label(Struct, frozen=True):
    """A person's verdict, given with `runner label`."""

    grader: str
    passed: bool
    why: str
    replaced: bool | None
    """The grader's own verdict at the time. None where it gave none."""
    answer: str
    """A hash of the final answer. The label holds only for that answer."""


class GraderResult(Struct, frozen=True):
    name: str
    type: str
    scored: bool
    passed: bool | None
    evidence: str
    weight: float = 1
    spans: tuple[tuple[int, int], ...] = ()
    """Where in final_answer.md the evidence stands, in characters."""
    expected: str | None = None
    """The right value of a fact, as in `156.5 ms ± 2%`."""
    said: str | None = None
    """The value that the answer claims, or `unknown`. None where it claims no single value."""
    said_number: float | None = None
    """`said` in the grader's unit, where it is one number."""
    naive: str | None = None
    """The `why` of the naive method that gives the value said."""
    unconfirmed: bool = False
    """Rules decided with no reader, and another value in the answer competes."""
    has_ask: bool = False
    """The reader reads it, where there is a judge."""
    label: Label | None = None
    """Where there is one, `passed` is its verdict, and `evidence` is still the grader's."""
    key: str | None = None
    """Of its rules. The verdict is kept while they and the trial's files stay the same."""


class Grading(Struct, frozen=True, kw_only=True):
    """grading.json. It is written last, so a trial that has one is finished."""

    graders: tuple[GraderResult, ...]
    score: float | None
    all_passed: bool | None
    indicators: Mapping[str, Any]
    format_version: int | None = None
    """None in a file written by Perfetto's runner, which has none of the keys below."""
    outcome: Outcome = Outcome.SCORED
    reason: str | None = None
    """Why the trial has no score."""
    limit: Limit | None = None
    """What the agent used up, where it was scored on what it had said by then."""
    partial: bool = False
    """A scored grader was skipped."""
    agent: str | None = None
    """As it enters `trial_key`: for `--agent command`, with a hash of the command."""
    model: str | None = None
    """As asked for. meta.json has the one that answered."""
    judge: str | None = None
    total_cost_usd: float | None = None
    """With failed attempts and the judge. None where the agent's cost is unknown."""
    case_key: str | None = None
    condition_key: str | None = None
    trial_key: str | None = None
    grading_key: str | None = None
    """Of the graders and the judge. None where a verdict is missing, or is another judge's."""
    code_key: str | None = None
    """Of the code that graded. Scores compare only under one `grading_key` and one `code_key`."""
    source_key: str | None = None
    """Of all that this grading was made from. It is current while that stays the same."""

    @property
    def unread(self) -> list[GraderResult]:
        """The scored verdicts that are unconfirmed, and that a reader would settle."""
        return [g for g in self.graders if g.scored and g.unconfirmed and g.has_ask]


class StoredVerdict(Struct, frozen=True):
    """What the judge said to one grader's criteria, or the reader to one ask."""

    question: str
    """A hash of the answer, with the criteria and the focus or with the ask."""
    judge: str
    passed: bool | None
    """The judge's verdict."""
    evidence: str
    cost_usd: float | None
    """Of a call with several asks, the first has the whole cost."""
    claims: tuple[Claim, ...] = ()
    """The reader's claim in each vote."""
    instructions: str | None = None
    """A hash of the system prompt."""

    @property
    def failed(self) -> bool:
        """Such an entry only records the cost and the cause."""
        return self.passed is None and not self.claims


class Verdicts(Struct, frozen=True):
    """verdicts.json."""

    verdicts: tuple[StoredVerdict, ...]
    format_version: int = FORMAT_VERSION


class Labels(Struct, frozen=True):
    """labels.json."""

    labels: tuple[Label, ...]
    format_version: int = FORMAT_VERSION


class QueryResult(Struct, frozen=True, omit_defaults=True):
    sql: str
    value: Any
    """One cell bare, or else a list of rows."""
    says: str = ""
    """The sentence that states a truth, or the `why` of a naive method."""


class Expectation(Struct, frozen=True, omit_defaults=True):
    """What a grader expects, so that a report can show it without the suite."""

    type: str
    ask: str = ""
    expected: str = ""
    criteria: str = ""
    truth: tuple[QueryResult, ...] = ()
    naive: tuple[QueryResult, ...] = ()
    calls: tuple[tuple[str, str], ...] = ()
    """The tool and `input_match` of each call without which it cannot pass."""


def expectations(case: Case) -> dict[str, Expectation]:
    """By grader."""
    return {grader.name: _expectation(grader) for grader in case.graders}


def _expectation(grader: Grader) -> Expectation:
    fact, methods = grader.fact, (naive for truth in grader.truth for naive in truth.naive)
    return Expectation(
        type=grader.type,
        ask=fact.question if fact else "",
        expected=fact.expected_text if fact else "",
        criteria=str(grader.settings.get("criteria", "")).strip(),
        truth=tuple(QueryResult(truth.sql, truth.value, truth.says) for truth in grader.truth),
        naive=tuple(QueryResult(each.query.sql, each.query.value, each.why) for each in methods),
        calls=tuple((tool, match) for tool, match in grader.check.needed_calls),
    )
