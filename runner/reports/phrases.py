"""Numbers and lists as a report prints them."""

from collections.abc import Sequence

from casekit.results.effort import Effort
from casekit.results.gradings import Grading
from casekit.stats.estimates import Estimate
from casekit.text import counted
from runner.reports.metrics import unconfirmed

GAP = "-"
UNKNOWN = "unknown"


def some_of(names: Sequence[str], noun: str = "case", most: int = 5) -> str:
    rest = f" and {counted(len(names) - most, f'more {noun}')}" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def number(value: float | None) -> str:
    """As Perfetto's tables have it: two decimals, and an integer bare."""
    if value is None:
        return GAP
    return str(value) if isinstance(value, int) else f"{value:.2f}"


def percent(rate: float | None) -> str:
    return GAP if rate is None else f"{rate:.0%}"


def dollars(cost: float | None, /) -> str:
    """A cost too small for cents is not shown as free."""
    if cost is None:
        return UNKNOWN
    return f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def seconds(duration: float | None, /) -> str:
    return GAP if duration is None else f"{duration:,.1f}s"


def count(value: float | None, /) -> str:
    if value is None:
        return GAP
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}"


def spent(effort: Effort, value: float | None) -> str:
    return {Effort.COST: dollars, Effort.TIME: seconds}.get(effort, count)(value)


def times(ratio: float) -> str:
    return f"{_factor(ratio)}x"


def ratio_span(ratio: Estimate) -> str:
    return f"{_factor(ratio.low)} to {_factor(ratio.high)}"


def _factor(ratio: float) -> str:
    if ratio >= 1000:
        return f"{ratio:,.0f}" if ratio < 1e6 else f"{ratio:.0e}"
    return f"{ratio:.1f}" if ratio >= 10 else f"{ratio:.2f}" if ratio >= 0.1 else f"{ratio:.2g}"


def signed(change: float) -> str:
    """With a third decimal where two would hide on which side of zero it lies."""
    return f"{change:+z.3f}" if 0.0005 <= abs(change) < 0.005 else f"{change:+z.2f}"


def span(difference: Estimate) -> str:
    return f"{signed(difference.low)} to {signed(difference.high)}"


def with_interval(mean: Estimate | None) -> str:
    return f"{mean.value:.2f} ({mean.low:.2f} to {mean.high:.2f})" if mean else GAP


def verdict_word(passed: bool | None) -> str:
    return {True: "pass", False: "fail", None: "no verdict"}[passed]


def trial_marks(grading: Grading) -> list[str]:
    marks = [f"used up its {grading.limit}"] if grading.limit else []
    if grading.partial:
        marks.append("partial score: a grader was skipped")
    marks += [f"{name} is unconfirmed" for name in unconfirmed(grading)]
    return marks + [
        f"{g.name} is labelled {verdict_word(g.passed)}, in place of "
        f"{verdict_word(g.label.replaced)}: {g.label.why}"
        for g in grading.graders
        if g.label
    ]
