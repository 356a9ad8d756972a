"""A report as a document: the headlines, and then the tables."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from casekit.results.effort import Effort
from casekit.results.gradings import Grading, Outcome
from casekit.text import counted
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison, unlike
from runner.reports.document import Block, Bullets, Heading, Paragraph, Table, as_markdown
from runner.reports.effort import EffortChange, cost_per_pass
from runner.reports.headlines import headlines
from runner.reports.metrics import METRICS, Figures, Metric, mean, suite_indicators
from runner.reports.phrases import (
    GAP,
    UNKNOWN,
    count,
    dollars,
    number,
    percent,
    ratio_span,
    seconds,
    signed,
    some_of,
    spent,
    times,
    verdict_word,
    with_interval,
)
from runner.reports.summary import Summary

MOST_REASONS = 12

_COLOURS = {"better": "green", "worse": "red"}

_BY_KEY = {m.key: m for m in (Metric("score_mean", "score", None), *METRICS)}
_COMPARED = (
    "score_mean",
    "cost_mean",
    "duration_mean_s",
    "sql_bash_calls_mean",
    "sql_errors_mean",
    "warm_session_rate",
    "skill_invoked_rate",
    "wrote_report_rate",
)

_MARKS = {
    "unscored": "unscored",
    "partial": "partial",
    "limited": "at a limit",
    "labelled": "labelled",
    "unconfirmed": "unconfirmed",
}


def as_report(analysis: Analysis) -> str:
    return as_markdown(_document(analysis))


def _document(analysis: Analysis) -> Iterator[Block]:
    yield from opening(analysis)
    if not analysis.arms:
        return
    yield Heading(2, "Conditions")
    yield conditions_table(analysis)
    yield from unscored(analysis)
    yield from disputes(analysis)
    for comparison in analysis.comparisons:
        yield from moved(analysis, comparison)
    if analysis.kind == "report":
        yield from _report_tables(analysis)
    else:
        yield Heading(2, "Cases")
        yield Paragraph("Each cell: mean score / mean cost / mean duration / warm-session rate.")
        yield _by_case(analysis, analysis.cases, _compared_cell)
        yield from over_cases(analysis, [_BY_KEY[key] for key in _COMPARED])


def opening(analysis: Analysis) -> Iterator[Block]:
    yield Heading(1, analysis.title)
    for headline in headlines(analysis):
        yield Paragraph(headline.text, strong=True, colour=_COLOURS.get(headline.tone, ""))
        if headline.details:
            yield Bullets(headline.details)
        if headline.comparison and (table := effort_table(headline.comparison)).rows:
            yield table
    if analysis.arms and analysis.warnings:
        yield Bullets([f"Warning: {text}" for text in analysis.warnings])


def conditions_table(analysis: Analysis) -> Table:
    k, arms = analysis.summaries[0].k, {arm.label: arm for arm in analysis.arms}
    rows: dict[str, Callable[[Summary], str]] = {
        "agent": lambda s: f"{s.agent} (control)" if s.control else s.agent,
        "model": lambda s: s.model or GAP,
        "mean score (95% interval)": lambda s: with_interval(s.score),
        f"pass@{k}": lambda s: _of_k(s.pass_at_k, s),
        f"pass^{k}": lambda s: _of_k(s.pass_all_k, s),
        "cases": lambda s: f"{s.cases:,}{' (one trace)' if s.clusters == 1 < s.cases else ''}",
        "scored trials": lambda s: _scored_trials(arms[s.label]),
        "unscored trials": lambda s: f"{s.unscored:,}",
        "time per trial": lambda s: seconds(s.agent_time_s),
        "tool calls per trial": lambda s: count(s.tool_calls),
        "tokens per trial": lambda s: count(s.tokens),
        "input from the cache": lambda s: percent(s.cached_share),
        "cost per trial": lambda s: dollars(s.cost_usd),
        "cost per passed trial": lambda s: _per_pass(s.cost_per_pass_usd),
        "total cost": _total_cost,
    }
    if len(analysis.folders) > 1:
        rows["from"] = lambda s: some_of(s.folders, "folder")
    header = ["condition", *(summary.label for summary in analysis.summaries)]
    return Table(header, [[name, *map(text, analysis.summaries)] for name, text in rows.items()])


def effort_table(comparison: Comparison) -> Table:
    """Means and ratios on the paired cases. It has no rows if no effort was measured at all."""
    changes = comparison.effort.changes.values()
    rows = [
        [c.effort.noun, spent(c.effort, c.before), spent(c.effort, c.after), _ratio(c)]
        for c in changes
    ]
    if comparison.effort.changes[Effort.COST].is_measured:
        costs = (cost_per_pass(cells) for cells in zip(*comparison.paired.values(), strict=True))
        rows.append(["cost per passed trial", *map(_per_pass, costs), ""])
    labels = comparison.reference.label, comparison.other.label
    measured = any(change.is_measured for change in changes)
    return Table(["effort per trial", *labels, "ratio (95% interval)"], rows if measured else [])


def _ratio(change: EffortChange) -> str:
    if change.ratio is None:
        return "too few runs" if change.is_measured else "not measured"
    lacking = f", without {counted(change.unmeasured, 'trial')}" if change.unmeasured else ""
    return f"{times(change.ratio.value)} ({ratio_span(change.ratio)}){lacking}"


def _per_pass(cost: float | None) -> str:
    return GAP if cost is None else dollars(cost)


def marks(figures: Figures) -> str:
    return "".join(f", {figures[k]:,} {word}" for k, word in _MARKS.items() if figures.get(k))


def _scored_trials(arm: Arm) -> str:
    scored = [trial.grading for trial in arm.trials if trial.grading.score is not None]
    partial, limited = sum(g.partial for g in scored), sum(bool(g.limit) for g in scored)
    among = marks({"partial": partial, "limited": limited}).removeprefix(", ")
    return f"{len(scored):,} ({among})" if among else f"{len(scored):,}"


def _of_k(rate: float | None, summary: Summary) -> str:
    fewer = rate is not None and summary.cases_with_k_runs < summary.cases
    return percent(rate) + (f" ({counted(summary.cases_with_k_runs, 'case')})" if fewer else "")


def _total_cost(summary: Summary) -> str:
    if summary.total_cost_usd is None or not summary.unknown_costs:
        return dollars(summary.total_cost_usd)
    return f"{dollars(summary.total_cost_usd)}, and {summary.unknown_costs:,} unknown"


def unscored(analysis: Analysis) -> Iterator[Block]:
    reasons = Counter(
        (arm.label, *_why_no_score(trial.grading))
        for arm in analysis.arms
        for trial in arm.trials
        if trial.grading.score is None
    )
    if reasons:
        rows = [[*key, f"{n:,}"] for key, n in reasons.most_common(MOST_REASONS)]
        if rest := sum(n for _, n in reasons.most_common()[MOST_REASONS:]):
            rows.append(["", "", "other reasons", f"{rest:,}"])
        yield Heading(2, "Unscored trials, which no mean score includes")
        yield Table(["condition", "outcome", "reason", "trials"], rows)


def _why_no_score(grading: Grading) -> tuple[str, str]:
    if grading.outcome is not Outcome.SCORED:
        return grading.outcome.value, (grading.reason or "")[:120]
    skipped = (g.evidence for g in grading.graders if g.scored and g.passed is None)
    return "no score", next(skipped, "the case has no scored grader")[:120]


def dispute_tables(analysis: Analysis) -> dict[str, Table]:
    """By heading, the keys that may be wrong and the verdicts that people overruled, if any."""
    keys = [
        [k.case, k.grader, k.expected or GAP, k.said, f"{k.agreeing} of {k.trials}", k.naive or GAP]
        for k in analysis.doubtful_keys
    ]
    labels = [
        [
            f"{arm.label}/{trial.case}/{arm.run_name(trial)}",
            grader.name,
            verdict_word(grader.passed),
            verdict_word(grader.label.replaced),
            grader.label.why,
        ]
        for arm in analysis.arms
        for trial in arm.trials
        for grader in trial.grading.graders
        if grader.label
    ]
    found = {
        "Keys that may be wrong": Table(
            ["case", "grader", "expected", "said", "trials", "naive method that gives it"], keys
        ),
        "Labelled verdicts": Table(["trial", "grader", "label", "in place of", "why"], labels),
    }
    return {heading: table for heading, table in found.items() if table.rows}


def disputes(analysis: Analysis, most: int | None = None) -> Iterator[Block]:
    for heading, table in dispute_tables(analysis).items():
        yield Heading(2, heading)
        yield Table(table.header, table.rows[:most])
        if most and len(table.rows) > most:
            yield Paragraph(f"And {len(table.rows) - most:,} more.")


def moved(analysis: Analysis, comparison: Comparison, most: int | None = None) -> Iterator[Block]:
    if comparison.moved:
        yield Heading(2, f"What moved: {comparison.title}")
        yield moved_table(analysis, comparison, most)
    if most and len(comparison.moved) > most:
        yield Paragraph(f"And {counted(len(comparison.moved) - most, 'more case')}.")


def moved_table(analysis: Analysis, comparison: Comparison, most: int | None = None) -> Table:
    def side(arm: Arm, case: str) -> str:
        figures = analysis.figures[arm.label][case]
        return f"{score_of(figures)} (n={figures['runs']}){marks(figures)}"

    rows = [
        [
            move.name,
            side(comparison.reference, move.name),
            side(comparison.other, move.name),
            signed(move.change),
            ", ".join(f"{g.name} {percent(g.before)} → {percent(g.after)}" for g in move.graders),
        ]
        for move in comparison.moved[:most]
    ]
    header = ["case", comparison.reference.label, comparison.other.label, "change", "graders"]
    return Table(header, rows)


def scores(analysis: Analysis, cases: Sequence[str]) -> Iterator[Block]:
    yield Heading(2, "Score (mean fraction of scored graders passed) and all-pass rate")
    yield _by_case(analysis, cases, lambda f: f"{score_of(f)} / {percent(f['all_passed_rate'])}")


def _report_tables(analysis: Analysis) -> Iterator[Block]:
    yield from scores(analysis, analysis.cases)
    columns = {
        case: [own.get(case, {}) for own in analysis.figures.values()] for case in analysis.cases
    }
    yield Heading(2, "Per-grader pass rate")
    for case, cells in columns.items():
        rows = [row[1:] for row in grader_rows(analysis, case)]
        yield Heading(3, case)
        yield Table(["grader", *analysis.figures], [*rows, _unscored_row(cells)])
    yield Heading(2, "Process indicators (mean over runs)")
    for case, cells in columns.items():
        yield Heading(3, case)
        yield _metrics(analysis, METRICS, cells)
    if (table := suite_indicators_table(analysis)).rows:
        yield Heading(2, "The suite's indicators (mean over scored trials)")
        yield table


def graders_table(analysis: Analysis) -> Table:
    """The pass rate of every grader."""
    rows = [row for case in analysis.cases for row in grader_rows(analysis, case)]
    return Table(["case", "grader", *analysis.figures], rows)


def grader_rows(analysis: Analysis, case: str) -> list[list[str]]:
    """The case, a grader, and its pass rate in each arm."""
    rates = [own.get(case, {}).get("graders", {}) for own in analysis.figures.values()]
    names = sorted({name for own in rates for name in own})
    return [[case, name, *(percent(own.get(name)) for own in rates)] for name in names]


def suite_indicators_table(analysis: Analysis) -> Table:
    means = [suite_indicators(arm.cells.values()) for arm in analysis.arms]
    names = sorted({name for own in means for name in own})
    rows = [[name, *(number(own.get(name)) for own in means)] for name in names]
    return Table(["indicator", *analysis.figures], rows)


def _by_case(analysis: Analysis, cases: Sequence[str], text: Callable[[Figures], str]) -> Table:
    def cell(figures: Figures | None) -> str:
        return f"{text(figures)} (n={figures['runs']}){marks(figures)}" if figures else GAP

    rows = [[case, *(cell(own.get(case)) for own in analysis.figures.values())] for case in cases]
    return Table(["case", *analysis.figures], rows)


def score_of(figures: Figures) -> str:
    return GAP if figures["score_mean"] is None else f"{figures['score_mean']:.2f}"


def _compared_cell(figures: Figures) -> str:
    cost, duration = figures["cost_mean"], figures["duration_mean_s"]
    return (
        f"{score_of(figures)} / {UNKNOWN if cost is None else f'${cost:.2f}'} / "
        f"{GAP if duration is None else f'{number(duration)}s'} / "
        f"{percent(figures['warm_session_rate'])}"
    )


def over_cases(analysis: Analysis, metrics: Sequence[Metric]) -> Iterator[Block]:
    apart = [case for case in analysis.cases if analysis.is_negative(case)]
    cases = [case for case in analysis.cases if case not in apart and _is_common(analysis, case)]
    cells = [
        {metric.key: mean(own[case][metric.key] for case in cases) for metric in metrics}
        | {key: sum(own[case][key] for case in cases) for key in ("runs", "unscored")}
        for own in analysis.figures.values()
    ]
    without = f", without {some_of(apart)}" if apart else ""
    yield Heading(2, f"Means over the {counted(len(cases), 'case')} in every condition{without}")
    yield _metrics(analysis, metrics, cells)


def _is_common(analysis: Analysis, case: str) -> bool:
    """Whether every arm has scored trials of one version of the case."""
    versions = [version for arm in analysis.arms if (version := arm.cell(case).version)]
    return len(versions) == len(analysis.arms) and not any(
        unlike(one, other) for one in versions for other in versions
    )


def _metrics(analysis: Analysis, metrics: Sequence[Metric], cells: Sequence[Figures]) -> Table:
    def text(metric: Metric, figures: Figures) -> str:
        value = figures.get(metric.key)
        if value is None and metric.key == "cost_mean" and figures.get("runs"):
            return UNKNOWN
        return percent(value) if metric.is_rate else number(value)

    rows = [[metric.label, *(text(metric, cell) for cell in cells)] for metric in metrics]
    return Table(["metric", *analysis.figures], [*rows, _unscored_row(cells)])


def _unscored_row(cells: Sequence[Figures]) -> list[str]:
    return ["unscored trials", *(number(cell.get("unscored")) for cell in cells)]
