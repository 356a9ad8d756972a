"""A report for programs: JSON with the statistics, CSV with a row for each trial, and JUnit."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from casekit.results.effort import Effort, effort_of
from casekit.results.gradings import FORMAT_VERSION, Outcome
from casekit.results.records import Trial
from casekit.stats.differences import Difference
from casekit.text import csv_cell, printable
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison
from runner.reports.document import as_markdown
from runner.reports.effort import cost_per_pass
from runner.reports.gate import GateCheck, Status, gate
from runner.reports.headlines import headlines
from runner.reports.metrics import unconfirmed
from runner.reports.phrases import trial_marks
from runner.reports.tables import opening

_COUNTS = {
    "tests": "testcase",
    "failures": "failure",
    "errors": "error",
    "skipped": "skipped",
}

# XML has no way to write these, and `printable` lets them through.
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF, *range(0xD800, 0xE000)), "\ufffd")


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
        "stop": comparison.stop
        and asdict(comparison.stop) | {"settled": comparison.settled_on_all},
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


def as_junit(analysis: Analysis) -> str:
    """A suite for the gate, then one for each arm with a test for each trial."""
    root = Element("testsuites", name=analysis.title)
    if analysis.comparisons:
        checks = _suite("comparisons", map(_check, gate(analysis).checks))
        SubElement(checks, "system-out").text = as_markdown(opening(analysis))
        root.append(checks)
    for arm in analysis.arms:
        root.append(_suite(arm.title, (_trial(arm, trial) for trial in arm.trials)))
    _count(root)
    for element in root.iter():
        element.text = element.text and _text(element.text)
        element.attrib = {name: _text(value) for name, value in element.attrib.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _suite(name: str, tests: Iterable[Element]) -> Element:
    suite = Element("testsuite", name=name)
    suite.extend(tests)
    _count(suite)
    return suite


def _count(parent: Element) -> None:
    for name, tag in _COUNTS.items():
        parent.set(name, str(len(list(parent.iter(tag)))))


def _check(check: GateCheck) -> Element:
    test = Element("testcase", classname="comparisons", name=check.subject)
    if check.status is Status.PASSED:
        SubElement(test, "system-out").text = str(check)
    else:
        kind = "failure" if check.status is Status.REGRESSION else "error"
        SubElement(test, kind, message=str(check))
    return test


def _trial(arm: Arm, trial: Trial) -> Element:
    grading = trial.grading
    test = Element("testcase", classname=f"{arm.label}.{trial.case}", name=arm.run_name(trial))
    if isinstance(duration := grading.indicators.get("duration_s"), int | float):
        test.set("time", str(duration))
    if grading.outcome is not Outcome.SCORED:
        SubElement(test, "error", type=grading.outcome.value, message=grading.reason or "")
    elif grading.score is None:
        SubElement(test, "skipped", message="no scored grader was run")
    elif not grading.all_passed:
        failed = [g for g in grading.graders if g.scored and g.passed is False]
        message = f"score {grading.score:.2f}; failed {', '.join(g.name for g in failed)}"
        failure = SubElement(test, "failure", message=message)
        failure.text = "\n".join(f"{grader.name}: {grader.evidence}" for grader in failed)
    if notes := trial_marks(grading):
        SubElement(test, "system-out").text = "; ".join(notes)
    return test


def _text(text: str) -> str:
    return printable(text).translate(_NOT_XML)
