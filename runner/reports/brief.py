"""A report in a screen or two, however many cases there are."""

from collections.abc import Iterator, Sequence

from casekit.text import counted
from runner.reports.analysis import Analysis
from runner.reports.document import Block, Heading, Paragraph, Table
from runner.reports.metrics import METRICS, mean
from runner.reports.phrases import GAP, UNKNOWN
from runner.reports.tables import (
    conditions_table,
    disputes,
    grader_rows,
    moved,
    opening,
    over_cases,
    scores,
    unscored,
)

BRIEF_ROWS = 12


def brief(analysis: Analysis, rest: str) -> Iterator[Block]:
    """`rest` is its last line."""
    yield from opening(analysis)
    if not analysis.arms:
        return
    conditions = conditions_table(analysis)
    rows = [row for row in conditions.rows if not {GAP, UNKNOWN}.issuperset(row[1:])]
    if any(comparison.paired for comparison in analysis.comparisons):  # Its own table has them.
        rows = [row for row in rows if " per " not in row[0]]
    yield Table(conditions.header, rows)
    yield from unscored(analysis)
    yield from disputes(analysis, BRIEF_ROWS)
    for comparison in analysis.comparisons:
        yield from moved(analysis, comparison, BRIEF_ROWS)
    if not any(comparison.moved for comparison in analysis.comparisons):
        yield from _lowest_cases(analysis)
    cells = [figures for own in analysis.figures.values() for figures in own.values()]
    seen = [
        m
        for m in METRICS
        if m.key not in ("cost_mean", "duration_mean_s") and any(f[m.key] for f in cells)
    ]
    if seen:
        yield from over_cases(analysis, seen)
    yield Paragraph(rest)


def _lowest_cases(analysis: Analysis) -> Iterator[Block]:
    def score(case: str) -> float:
        return mean(score for arm in analysis.arms for score in arm.cell(case).scores) or 0

    cases = sorted(sorted(analysis.cases, key=score)[:BRIEF_ROWS])
    yield from scores(analysis, cases)
    if rest := len(analysis.cases) - len(cases):
        yield Paragraph(f"And {counted(rest, 'more case')}, none with a lower score.")
    yield from _failed_graders(analysis, cases)
    yield from _unscored_graders(analysis, cases)


def _unscored_graders(analysis: Analysis, cases: Sequence[str]) -> Iterator[Block]:
    """With no judge, a trap has only its unscored pattern to show."""
    rows = []
    for case in cases:
        if not any(arm.cell(case).scores for arm in analysis.arms):
            rows += [row for row in grader_rows(analysis, case) if set(row[2:]) != {GAP}]
    if rows:
        yield Heading(2, "Pass rate of the unscored graders, where a case has no score")
        yield Table(["case", "grader", *analysis.figures], rows[:BRIEF_ROWS])


def _failed_graders(analysis: Analysis, cases: Sequence[str]) -> Iterator[Block]:
    rows = []
    for case in cases:
        gradings = [grading for arm in analysis.arms for grading in arm.cell(case).scored]
        failed = {g.name for one in gradings for g in one.graders if g.scored and g.passed is False}
        if len(own := grader_rows(analysis, case)) > 1:  # An only grader's rate is the score.
            rows += [row for row in own if row[1] in failed]
    if rows:
        yield Heading(2, "Pass rate of the graders that failed a trial")
        yield Table(["case", "grader", *analysis.figures], rows[:BRIEF_ROWS])
    if rest := rows[BRIEF_ROWS:]:
        yield Paragraph(f"And {counted(len(rest), 'more grader')}.")
