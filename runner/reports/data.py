"""A report for programs: JSON with the statistics, and CSV with a row for each trial."""

import csv
import io
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from casekit.results.effort import Effort, effort_of
from casekit.results.gradings import FORMAT_VERSION
from casekit.results.records import Trial
from casekit.spreadsheet import csv_cell
from casekit.stats.differences import Difference
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison
from runner.reports.effort import cost_per_pass
from runner.reports.gate import gate
from runner.reports.headlines import headlines
from runner.reports.metrics import unconfirmed


def as_json(analysis: Analysis) -> str:
    decided = gate(analysis)
    report = {
        "format_version": FORMAT_VERSION,
        "verdicts": [headline.text for headline in headlines(analysis)],
        "warnings": analysis.warnings,
        "doubtful_keys": list(map(asdict, analysis.doubtful_keys)),
        "folders": [str(folder.path) for folder in analysis.folders],
        "comparisons": list(map(_comparison, analysis.comparisons)),
        "gate": {
            "margin": analysis.margin,
            "max_increase": analysis.max_increase,
            "status": decided.status.name.lower(),
            "reasons": list(map(str, decided.checks)),
        },
        "summaries": list(map(asdict, analysis.summaries)),
        "conditions": analysis.figures,
    }
    return json.dumps(report, indent=1) + "\n"


def _comparison(comparison: Comparison) -> dict[str, Any]:
    return {
        "condition": comparison.other.label,
        "reference": comparison.reference.label,
        "on_these_cases": _difference(comparison.these),
        "on_cases_like_these": _difference(comparison.like_these),
        "effort": {
            effort: {name: value for name, value in asdict(change).items() if name != "effort"}
            for effort, change in comparison.effort.changes.items()
        },
        "cost_per_pass_usd": {
            side: cost_per_pass(cells[place] for cells in comparison.paired.values())
            for place, side in enumerate(("before", "after"))
        },
        "caching_explains_cost": comparison.effort.caching is not None,
        "stop": comparison.stop and asdict(comparison.stop) | {"settled": comparison.settled},
        "clusters": comparison.clusters,
        "paired": list(comparison.paired),
        "left_out": {
            "unscored": comparison.unpaired,
            "case_changed": comparison.edited,
            "graders_changed": comparison.regraded,
        },
        "moved": list(map(asdict, comparison.moved)),
    }


def _difference(difference: Difference | None) -> dict[str, Any] | None:
    if difference is None:
        return None
    return {"verdict" if k == "direction" else k: v for k, v in asdict(difference).items()}


def trial_rows(analysis: Analysis) -> list[dict[str, object]]:
    return [_row(analysis, arm, trial) for arm in analysis.arms for trial in arm.trials]


def as_csv(analysis: Analysis) -> str:
    rows = trial_rows(analysis)
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    lines: list[Sequence[object]] = [columns, *(list(map(row.get, columns)) for row in rows)]
    csv.writer(text).writerows(map(_cell, line) for line in lines)
    return text.getvalue()


def _row(analysis: Analysis, arm: Arm, trial: Trial) -> dict[str, object]:
    grading, facts = trial.grading, analysis.facts.get(trial.case)
    own = {
        "condition": arm.label,
        "case": trial.case,
        "run": trial.run,
        "outcome": grading.outcome.value,
        "score": grading.score,
        "all_passed": grading.all_passed,
        "failed_graders": [g.name for g in grading.graders if g.scored and g.passed is False],
        "labelled_graders": [g.name for g in grading.graders if g.label],
        "unconfirmed_graders": unconfirmed(grading),
        "reason": grading.reason,
        "partial": grading.partial,
        "limit": grading.limit,
        "agent": arm.setup.agent,
        "control": arm.is_control,
        "model": arm.setup.model,
        "tags": list(facts.tags) if facts else None,
        "total_cost_usd": grading.total_cost_usd,
        "tokens": effort_of(grading, Effort.TOKENS),
        "agent_time_s": effort_of(grading, Effort.TIME),
        "trial_key": grading.trial_key,
        "grading_key": grading.grading_key,
        "folder": str(trial.folder),
    }
    return own | {name: value for name, value in grading.indicators.items() if name not in own}


def _cell(value: object) -> object:
    return csv_cell(" ".join(map(str, value)) if isinstance(value, list) else value)
