"""The regression gate: it fails on a sure change, and passes only what was measured."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from casekit.errors import CasekitError
from casekit.results.effort import Effort
from casekit.text import counted, listing
from runner.reports.analysis import Analysis
from runner.reports.comparison import Comparison
from runner.reports.headlines import caching_note
from runner.reports.phrases import ratio_span, some_of, span, times

WIDEST_RATIO = 2
"""An interval that reaches this factor above its ratio cannot tell even a doubling from noise."""

_LIMIT = re.compile(r"\s*(\w+)\s*=\s*\+?(\d{1,9}(?:\.\d*)?|\.\d+)\s*%\s*")


class Status(IntEnum):
    """Also the exit code."""

    PASSED = 0
    REGRESSION = 1
    TOO_LITTLE_DATA = 2


_OPENINGS = {
    Status.PASSED: "No regression",
    Status.REGRESSION: "Regression",
    Status.TOO_LITTLE_DATA: "Too little data to tell",
}


@dataclass(frozen=True)
class GateCheck:
    subject: str
    status: Status
    reason: str

    def __str__(self) -> str:
        return f"{_OPENINGS[self.status]}: {self.subject}: {self.reason}"


@dataclass(frozen=True)
class Gate:
    checks: Sequence[GateCheck]

    @property
    def status(self) -> Status:
        """A sure regression is one, whatever else is unsure."""
        statuses = {check.status for check in self.checks}
        if Status.REGRESSION in statuses:
            return Status.REGRESSION
        return max(statuses, default=Status.TOO_LITTLE_DATA)

    @property
    def passed(self) -> bool:
        return self.status is Status.PASSED

    def __bool__(self) -> bool:
        """So that `assert report.gate` can fail."""
        return self.passed

    def __str__(self) -> str:
        return "\n".join(map(str, self.checks))


def parse_limits(texts: Iterable[str]) -> dict[Effort, float]:
    """From `cost=25%` to the share 0.25 by effort. Of two limits on one, the lower holds."""
    limits: dict[Effort, float] = {}
    for text in texts:
        found = _LIMIT.fullmatch(text.lower())
        if not found or found[1] not in list(Effort):
            raise CasekitError(
                f"--max-increase {text}: give {listing(Effort)} and a percentage, such as cost=25%."
            )
        effort = Effort(found[1])
        limits[effort] = min(float(found[2]) / 100, limits.get(effort, math.inf))
    return limits


def gate(analysis: Analysis) -> Gate:
    checks = []
    for comparison in _gated(analysis):
        checks.append(GateCheck(comparison.title, *_score(comparison, analysis.margin)))
        checks += _regression_cases(analysis, comparison)
        checks += _efforts(comparison, analysis.max_increase)
    checks += [
        GateCheck(name, Status.TOO_LITTLE_DATA, f"{gap}. {fix}") for name, gap, fix in analysis.gaps
    ]
    if not analysis.comparisons:
        alone = "there is no other condition, or other version of this one, to compare it with."
        checks += [GateCheck(arm.label, Status.TOO_LITTLE_DATA, alone) for arm in analysis.arms]
    return Gate(checks)


def _gated(analysis: Analysis) -> list[Comparison]:
    """After an edit, an arm that the oldest folder had already is no regression, however bad."""
    new = [c for c in analysis.comparisons if c.other.folders[0] is not analysis.folders[0]]
    return new if new and analysis.has_versions else analysis.comparisons


def _score(comparison: Comparison, margin: float) -> tuple[Status, str]:
    these = comparison.these
    if these and these.high < -margin:
        return Status.REGRESSION, f"the interval, {span(these)}, lies wholly below {-margin:zg}."
    unmeasured = list(_unmeasured(comparison))
    if these is None:
        unmeasured.insert(0, "no case is the same in both and has a score in both.")
    if these is None or unmeasured:
        return Status.TOO_LITTLE_DATA, " ".join(unmeasured)
    if these.low < -margin and these.detectable > 1:
        reason = "so few scored runs cannot tell a large drop from noise. Add runs or cases."
        return Status.TOO_LITTLE_DATA, reason
    return Status.PASSED, f"the interval, {span(these)}, does not lie wholly below {-margin:zg}."


def _unmeasured(comparison: Comparison) -> Iterator[str]:
    """The reasons why the difference does not cover the whole suite."""
    for arm in (comparison.reference, comparison.other):
        if cases := [case for case in comparison.unpaired if not arm.cell(case).scores]:
            yield f"{arm.label} has no score on {some_of(cases)}."
    if comparison.edited:
        yield f"the prompt or an input of {some_of(comparison.edited)} changed."
    if comparison.regraded:
        yield f"the graders or the judge of {some_of(comparison.regraded)} changed."
    doubts = list(comparison.doubts((*comparison.paired, *comparison.unpaired)))
    for fix in dict.fromkeys(fix for _, fix in doubts):
        yield f"{'; '.join(what for what, own in doubts if own == fix)}. {fix}"


def _regression_cases(analysis: Analysis, comparison: Comparison) -> Iterator[GateCheck]:
    """A case tagged `regression` is checked alone, so that no gain elsewhere makes up for it."""
    for case in filter(analysis.must_not_break, comparison.paired):
        passes = comparison.passes(case)
        change = (
            f"it is tagged `regression`, and passed {sum(passes.other):g} of "
            f"{counted(len(passes.other), 'run')}, against {sum(passes.reference):g} of "
            f"{len(passes.reference)} before."
        )
        subject = f"{comparison.title}, {case}"
        if comparison.broke(case):
            yield GateCheck(subject, Status.REGRESSION, change)
        elif passes.change == -1:
            yield GateCheck(subject, Status.TOO_LITTLE_DATA, f"{change} Add runs.")


def _efforts(comparison: Comparison, limits: Mapping[Effort, float]) -> Iterator[GateCheck]:
    for effort, limit in limits.items():
        yield GateCheck(f"{comparison.title}, {effort.noun}", *_effort(comparison, effort, limit))


def _effort(comparison: Comparison, effort: Effort, limit: float) -> tuple[Status, str]:
    change, caching = comparison.effort.changes[effort], comparison.effort.caching
    ratio, most = change.ratio, f"{1 + limit:g}x"
    if ratio and ratio.low > 1 + limit:
        note = f" {caching_note(comparison, caching)}" if caching and effort is Effort.COST else ""
        found = f"{times(ratio.value)} ({ratio_span(ratio)})"
        return Status.REGRESSION, f"{found} lies wholly above {most}.{note}"
    if change.unmeasured:
        lacking = f"{change.unmeasured} of {counted(change.trials, 'trial')}"
        return Status.TOO_LITTLE_DATA, f"no measure for {lacking}.{_TO_MEASURE.get(effort, '')}"
    if ratio is None or ratio.high > max(1 + limit, WIDEST_RATIO * ratio.value):
        return Status.TOO_LITTLE_DATA, "so few runs cannot tell a large rise from noise. Add runs."
    found = f"{times(ratio.value)} ({ratio_span(ratio)})"
    return Status.PASSED, f"{found} does not lie wholly above {most}."


_TO_MEASURE = {
    Effort.COST: " If the agent reports only tokens, add `prices` to conditions.json.",
    Effort.CALLS: " In older results, runner grade counts them.",
}
