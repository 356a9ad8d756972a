"""--fail-on-regression: it fails on a sure drop, and never passes on too little data."""

from dataclasses import dataclass
from enum import IntEnum

from casekit.text import counted
from runner.reports.analysis import Analysis
from runner.reports.comparison import Comparison
from runner.reports.phrases import span


class Status(IntEnum):
    """Also the exit code."""

    PASSED = 0
    REGRESSION = 1
    TOO_LITTLE_DATA = 2


@dataclass(frozen=True)
class Ruling:
    subject: str
    status: Status
    reason: str

    def __str__(self) -> str:
        return f"{_OPENINGS[self.status]}: {self.subject}: {self.reason}"


_OPENINGS = {
    Status.PASSED: "No regression",
    Status.REGRESSION: "Regression",
    Status.TOO_LITTLE_DATA: "Too little data to tell",
}


def rulings(analysis: Analysis) -> list[Ruling]:
    found = [Ruling(c.title, *_rule(c, analysis.margin)) for c in _gated(analysis)]
    found += [
        Ruling(name, Status.TOO_LITTLE_DATA, f"no trial finished in {folder.name}. Resume the run.")
        for folder, name in analysis.absent
    ]
    found += [
        Ruling("the run", Status.TOO_LITTLE_DATA, f"the folders hold only {part}. Give them all.")
        for part in analysis.absent_shards
    ]
    alone = "there is no other condition, or other version of this one, to compare it with."
    return found or [Ruling(arm.label, Status.TOO_LITTLE_DATA, alone) for arm in analysis.arms]


def _gated(analysis: Analysis) -> list[Comparison]:
    """After an edit, an arm that the oldest folder had already is no regression, however bad."""
    new = [c for c in analysis.comparisons if c.other.folders[0] is not analysis.folders[0]]
    return new if new and analysis.has_versions else analysis.comparisons


def overall(found: list[Ruling]) -> Status:
    """A sure regression is one, whatever else is unsure."""
    statuses = {ruling.status for ruling in found}
    return Status.REGRESSION if Status.REGRESSION in statuses else max(statuses)


def _rule(comparison: Comparison, margin: float) -> tuple[Status, str]:
    these = comparison.these
    if these is None:
        return Status.TOO_LITTLE_DATA, "no case is the same in both and has a score in both."
    interval = f"the interval, {span(these)},"
    if these.high < -margin:
        return Status.REGRESSION, f"{interval} lies wholly below {-margin:zg}."
    if lost := _lost(comparison):
        return Status.TOO_LITTLE_DATA, lost
    if these.low < -margin and these.detectable > 1:
        reason = "so few scored runs cannot tell a large drop from noise. Add runs or cases."
        return Status.TOO_LITTLE_DATA, reason
    return Status.PASSED, f"{interval} does not lie wholly below {-margin:zg}."


def _lost(comparison: Comparison) -> str | None:
    """What is left says little about the whole, unless it is more than half."""
    paired = comparison.paired
    left_out = len(comparison.unpaired) + len(comparison.edited) + len(comparison.regraded)
    if left_out >= len(paired):
        cases = counted(left_out + len(paired), "case")
        return f"only {len(paired)} of {cases} are the same and have a score in both."
    for arm in (comparison.reference, comparison.other):
        cells = [arm.cell(case) for case in (*paired, *comparison.unpaired)]
        scored, unscored = sum(len(c.scored) for c in cells), sum(c.unscored for c in cells)
        if unscored >= scored:
            trials = counted(scored + unscored, "trial")
            return f"only {scored} of {trials} of {arm.label} have a score. Resume the run."
    return None
