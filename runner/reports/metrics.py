"""Means over trials. Those of one case in one arm have the names of Perfetto's aggregate.json."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from casekit.results.effort import Effort, amount, effort_of
from casekit.results.gradings import FORMAT_VERSION, Grading, Outcome
from casekit.results.records import Meta
from runner.agents.session import Session
from runner.reports.arms import CaseTrials
from runner.scoring.indicators import indicators

Figures = dict[str, Any]


class Metric(NamedTuple):
    key: str
    label: str
    indicator: str | None
    """None for those that are no plain mean over the scored trials."""

    @property
    def is_rate(self) -> bool:
        return self.key.endswith("_rate")


METRICS = (
    Metric("cost_mean", "cost $", "cost_usd"),
    Metric("duration_mean_s", "duration s", "duration_s"),
    Metric("turns_mean", "turns", "turns"),
    Metric("tp_invocations_mean", "tp invocations", "tp_invocations"),
    Metric("sql_bash_calls_mean", "shell calls with SQL", "sql_bash_calls"),
    Metric("sql_errors_mean", "sql errors", "sql_errors"),
    Metric("missing_name_errors_mean", "missing table/col errors", "missing_name_errors"),
    Metric("missing_name_recovery_rate", "fixed on next call", None),
    Metric("skill_invoked_rate", "skill invoked", "skill_invoked"),
    Metric("read_setup_rate", "read setup.md", "read_setup_md"),
    Metric("read_querying_rate", "read querying.md", "read_querying_md"),
    Metric("warm_session_rate", "warm session", "used_warm_session"),
    Metric("downloaded_tp_rate", "downloaded tp", "downloaded_tp"),
    Metric("python_api_rate", "python api", "used_python_api"),
    Metric("fetched_docs_rate", "fetched docs", "fetched_perfetto_dev"),
    Metric("ran_help_rate", "ran --help", "ran_help"),
    Metric("ran_help_agent_rate", "ran help agent", "ran_help_agent"),
    Metric("wrote_report_rate", "wrote report file", "wrote_report_file"),
    Metric("error_rate", "run errored", None),
    Metric("contaminated_rate", "contaminated", None),
)


def mean(values: Iterable[object]) -> float | None:
    """Of the numbers among `values`. A whole mean of integers stays an integer, as Perfetto's."""
    numbers = [value for value in values if isinstance(value, int | float)]
    if not numbers:
        return None
    total = sum(numbers)
    whole = isinstance(total, int) and total % len(numbers) == 0
    return total // len(numbers) if whole else total / len(numbers)


def indicator(gradings: Sequence[Grading], name: str) -> float | None:
    return mean([grading.indicators.get(name) for grading in gradings])


def suite_indicators(cells: Iterable[CaseTrials]) -> dict[str, float | None]:
    """By name, the mean of each indicator that conditions.json defines."""
    gradings = [grading for cell in cells for grading in cell.scored]
    names = {name for grading in gradings for name in grading.indicators} - _built_in()
    return {name: indicator(gradings, name) for name in sorted(names)}


@cache
def _built_in() -> frozenset[str]:
    return frozenset(indicators(Session(), Meta(), False))


def mean_effort(cells: Iterable[CaseTrials], effort: Effort) -> float | None:
    """Per scored trial. Like the score, it weighs cases alike."""
    return mean(mean(effort_of(grading, effort) for grading in cell.scored) for cell in cells)


def cached_share(cells: Iterable[CaseTrials]) -> float | None:
    """The share of the scored trials' input tokens that came from the prompt cache."""
    counts = [
        (cached, read)
        for cell in cells
        for grading in cell.scored
        if (cached := amount(grading, "cached_input_tokens")) is not None
        if (read := amount(grading, "input_tokens"))
    ]
    return sum(cached for cached, _ in counts) / sum(read for _, read in counts) if counts else None


def unconfirmed(grading: Grading) -> list[str]:
    """The scored graders that rules decided where another value competes, with no label."""
    return [g.name for g in grading.graders if g.scored and g.unconfirmed and not g.label]


def grader_rates(cell: CaseTrials) -> dict[str, float | None]:
    verdicts: dict[str, list[bool | None]] = {}
    for grading in cell.scored:
        for grader in grading.graders:
            verdicts.setdefault(grader.name, []).append(grader.passed)
    return {name: mean(verdicts[name]) for name in sorted(verdicts)}


def figures(cell: CaseTrials) -> Figures:
    """Unrounded. Only `error_rate` and `contaminated_rate` count the unscored trials."""
    scored, every = cell.scored, [trial.grading for trial in cell.trials]
    missing = indicator(scored, "missing_name_errors")
    recovered = indicator(scored, "missing_name_recovered_next") or 0
    return {
        "runs": len(scored),
        "score_mean": mean(cell.scores),
        "all_passed_rate": mean(grading.all_passed for grading in scored),
        "graders": grader_rates(cell),
        **{m.key: indicator(scored, m.indicator) for m in METRICS if m.indicator},
        "error_rate": mean(_had(g, Outcome.INFRA_ERROR, "is_error") for g in every),
        "contaminated_rate": mean(_had(g, Outcome.CONTAMINATED, "contaminated") for g in every),
        "missing_name_recovery_rate": recovered / missing if missing else None,
        "unscored": cell.unscored,
        "outcomes": dict(Counter(grading.outcome.value for grading in every)),
        "partial": sum(grading.partial for grading in scored),
        "labelled": sum(any(g.label for g in grading.graders) for grading in scored),
        "unconfirmed": sum(bool(unconfirmed(grading)) for grading in scored),
        "limited": sum(grading.limit is not None for grading in scored),
    }


def aggregate(by_arm: Mapping[str, Mapping[str, Figures]]) -> dict[str, Any]:
    """aggregate.json, from the figures by arm and case."""
    conditions = {
        label: {case: _rounded(exact) for case, exact in cases.items()}
        for label, cases in by_arm.items()
    }
    return {"conditions": conditions, "format_version": FORMAT_VERSION}


def _had(grading: Grading, outcome: Outcome, flag: str) -> bool:
    return grading.outcome is outcome or bool(grading.indicators.get(flag))


def _rounded(exact: Figures) -> Figures:
    def rate(value: float | None) -> float | None:
        return None if value is None else round(float(value), 2)

    rounded = {k: round(v, 3) if isinstance(v, float) else v for k, v in exact.items()}
    rounded |= {key: rate(value) for key, value in exact.items() if key.endswith("_rate")}
    return rounded | {"graders": {name: rate(value) for name, value in exact["graders"].items()}}
