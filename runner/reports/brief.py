"""A report in a screen or two, however many cases there are."""

from collections.abc import Iterator, Sequence

from casekit.text import counted
from runner.reports import tables
from runner.reports.analysis import Analysis
from runner.reports.document import Block, Heading, Paragraph, Table
from runner.reports.metrics import METRICS, mean
from runner.reports.phrases import GAP, UNKNOWN, percent

ROWS = 12

_IN_CONDITIONS = ("cost_mean", "duration_mean_s")


def brief(analysis: Analysis, whole: str) -> Iterator[Block]:
    """`whole` says where the rest is."""
    yield from tables.opening(analysis)
    if not analysis.arms:
        return
    conditions = tables.conditions_table(analysis)
    rows = [row for row in conditions.rows if not {GAP, UNKNOWN}.issuperset(row[1:])]
    yield Table(conditions.header, rows)
    yield from tables.unscored(analysis)
    for comparison in analysis.comparisons:
        yield from tables.moved(analysis, comparison, ROWS)
    if not any(comparison.moved for comparison in analysis.comparisons):
        yield from _lowest_cases(analysis)
    cells = [figures for own in analysis.figures.values() for figures in own.values()]
    seen = [m for m in METRICS if m.key not in _IN_CONDITIONS and any(f[m.key] for f in cells)]
    if seen:
        yield from tables.over_cases(analysis, seen)
    yield Paragraph(whole)


def _lowest_cases(analysis: Analysis) -> Iterator[Block]:
    def score(case: str) -> float:
        return mean(score for arm in analysis.arms for score in arm.cell(case).scores) or 0

    cases = sorted(sorted(analysis.cases, key=score)[:ROWS])
    yield from tables.scores(analysis, cases)
    if rest := len(analysis.cases) - len(cases):
        yield Paragraph(f"And {counted(rest, 'more case')}, none with a lower score.")
    yield from _failed_graders(analysis, cases)
    yield from _hints(analysis, cases)


def _hints(analysis: Analysis, cases: Sequence[str]) -> Iterator[Block]:
    """With no judge, a trap has only its unscored pattern to show."""
    rows = []
    for case in cases:
        if not any(arm.cell(case).scores for arm in analysis.arms):
            rates = _grader_rates(analysis, case)
            names = {name for own in rates for name, rate in own.items() if rate is not None}
            rows += [[case, n, *(percent(own.get(n)) for own in rates)] for n in sorted(names)]
    if rows:
        yield Heading(2, "Pass rate of the unscored graders, where a case has no score")
        yield Table(["case", "grader", *analysis.figures], rows[:ROWS])


def _grader_rates(analysis: Analysis, case: str) -> list[dict[str, float | None]]:
    return [own.get(case, {}).get("graders", {}) for own in analysis.figures.values()]


def _failed_graders(analysis: Analysis, cases: Sequence[str]) -> Iterator[Block]:
    rows = []
    for case in cases:
        gradings = [grading for arm in analysis.arms for grading in arm.cell(case).scored]
        failed = {g.name for one in gradings for g in one.graders if g.scored and g.passed is False}
        rates = _grader_rates(analysis, case)
        if any(len(own) > 1 for own in rates):  # The rate of an only grader is the score.
            rows += [[case, n, *(percent(own.get(n)) for own in rates)] for n in sorted(failed)]
    if rows:
        yield Heading(2, "Pass rate of the graders that failed a trial")
        yield Table(["case", "grader", *analysis.figures], rows[:ROWS])
    if rest := rows[ROWS:]:
        yield Paragraph(f"And {counted(len(rest), 'more grader')}.")
