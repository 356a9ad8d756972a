"""A report for CI: a suite for the gate, then one for each arm with a test for each trial."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from casekit.results.gradings import Outcome
from casekit.results.records import Trial
from casekit.text import printable
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.document import as_markdown
from runner.reports.gate import GateCheck, Status, gate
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


def as_junit(analysis: Analysis) -> str:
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
