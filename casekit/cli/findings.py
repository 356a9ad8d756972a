"""A report of `casekit validate` as text, as JSON and as GitHub annotations."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import click

from casekit.checks.validate import CaseReport, Findings
from casekit.files import shown
from casekit.findings import Finding, InvalidFile
from casekit.suite.document import LINE_END, read_text
from casekit.text import clipped, counted, printable

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_ANNOTATIONS = {"error": "error", "warning": "warning", "note": "notice"}
_MOST_UNFOLDED = 5
_FOLDED = {
    "unmeasured": "no baseline has been measured. Run `runner calibrate`.",
    "no-truth": "nothing shows that the trace holds what a grader expects. Add a truth block.",
}
"""Rules whose findings say much the same. When they are many, each is a word on its case's line."""


def as_json(report: Findings) -> str:
    findings = [{**vars(finding), "path": shown(finding.path)} for finding in report]
    return json.dumps({"findings": findings}, indent=2)


def as_github(report: Findings) -> str:
    """The gravest first, and many alike as one, since GitHub shows only ten of each severity."""
    folded = _folded(report)
    listed = sorted((each for each in report if each.rule not in folded), key=_rank)
    for rule in folded:
        same = [finding for finding in report if finding.rule == rule]
        listed.append(replace(same[0], message=f"{len(same)} times: {_FOLDED[rule]}"))
    return "\n".join((*map(_annotation, listed), summary(report)))


def _folded(report: Findings) -> list[str]:
    counts = Counter(finding.rule for finding in report)
    return [rule for rule in _FOLDED if counts[rule] > _MOST_UNFOLDED]


def _annotation(finding: Finding) -> str:
    def escaped(text: str, also: str = "") -> str:
        for sign in f"%\r\n{also}":
            text = text.replace(sign, f"%{ord(sign):02X}")
        return printable(text)

    # GitHub finds a file from the root of the checkout, whatever folder a step runs in.
    path = os.path.relpath(finding.path, os.environ.get("GITHUB_WORKSPACE") or None)
    path = shown(finding.path) if path.startswith("..") else path
    place = f"file={escaped(path, ':,')},line={finding.line},title={finding.rule}"
    return f"::{_ANNOTATIONS[finding.severity]} {place}::{escaped(finding.message)}"


def as_text(report: Findings) -> str:
    """The cases with nothing to show come first, so that what needs work is next to the summary."""
    folded = _folded(report)
    width = min(max(len(case.folder.name) for case in report.cases), 40)
    quiet: list[str] = []
    blocks: list[tuple[int, str]] = []
    for case in report.cases:
        if listed := [finding for finding in case.findings if finding.rule not in folded]:
            blocks.append(_block(_heading(case, folded, 0), listed))
        else:
            quiet.append(_heading(case, folded, width, "" if case.findings else "ok"))
    if report.of_conditions:
        blocks.append(_block(click.style("conditions", bold=True), report.of_conditions))
    blocks.sort(key=lambda block: -block[0])
    shared = [_said_once(rule, report) for rule in folded]
    parts = ["\n".join(quiet), *(text for _, text in blocks), "\n".join(shared), summary(report)]
    return "\n\n".join(filter(None, parts))


def summary(report: Findings) -> str:
    counts = Counter[str](finding.severity for finding in report)
    found = ", ".join(counted(count, kind) for kind in _COLOURS if (count := counts[kind]))
    sentences = [f"{counted(len(report.cases), 'case')}: {found or 'no findings'}."]
    tested = [case.mutants for case in report.cases if case.mutants]
    if total := sum(mutants.total for mutants in tested):
        left = sum(each.left_to_judge for each in tested)
        rest = f", {left} left to the judge" if left else ""
        sentences.append(f"{sum(each.killed for each in tested)} of {total} mutants killed{rest}.")
    if repairable := sum(case.repairable for case in report.cases):
        sentences.append(f"--fix repairs {repairable}.")
    if report.fixed:
        sentences.append(f"{len(report.fixed)} fixed.")
    return " ".join(sentences)


def _heading(case: CaseReport, folded: Sequence[str], width: int, verdict: str = "") -> str:
    facts = [verdict] if verdict else []
    if (mutants := case.mutants) and mutants.total > mutants.left_to_judge:
        facts.append(f"kills {mutants.killed} of {mutants.total} mutants")
    counts = Counter(finding.rule for finding in case.findings)
    facts += [rule + f" ({counts[rule]})" * (counts[rule] > 1) for rule in folded if counts[rule]]
    name = click.style(_one_line(case.folder.name).ljust(width), bold=True)
    return f"{name}  {', '.join(facts)}".rstrip()


def _said_once(rule: str, findings: Iterable[Finding]) -> str:
    same = [finding for finding in findings if finding.rule == rule]
    return f"{_label(same[0])} {len(same)} times: {_FOLDED[rule]}"


def _block(heading: str, findings: Sequence[Finding]) -> tuple[int, str]:
    """The rank of its gravest finding, and its text, which has the gravest first."""
    findings = sorted(findings, key=_rank)
    lines = (line for finding in findings for line in _lines(finding))
    return _rank(findings[0]), "\n".join((heading, *lines))


def _rank(finding: Finding) -> int:
    return list(_COLOURS).index(finding.severity)


def _lines(finding: Finding) -> Iterator[str]:
    headline, *more = printable(finding.message).split("\n")
    yield f"  {_one_line(shown(finding.path))}:{finding.line}: {_label(finding)} {headline}"
    excerpt = "".join(_source_lines(finding.path)[finding.line - 1 : finding.line]).rstrip()
    if finding.severity != "note" and excerpt.strip("\ufeff-{"):
        yield click.style(f"  {finding.line:5} | ", dim=True) + printable(clipped(excerpt, 160))
    yield from (click.style("        = ", dim=True) + line for line in more)


def _label(finding: Finding) -> str:
    return click.style(f"{finding.severity}[{finding.rule}]", fg=_COLOURS[finding.severity])


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")


@lru_cache(maxsize=1)
def _source_lines(path: Path) -> list[str]:
    try:
        return LINE_END.split(read_text(path).lstrip("\ufeff"))
    except (OSError, InvalidFile):
        return []


FORMATS = {"text": as_text, "json": as_json, "github": as_github}
