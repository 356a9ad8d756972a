"""The check `lint`: what YAML or the runner would read differently from what the author meant."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from casekit.checks.lint import patterns, whole_case
from casekit.checks.lint.one_file import LintedFile, lint_document, lint_markdown
from casekit.checks.lint.table import RULES
from casekit.findings import Finding, InvalidFile
from casekit.suite.case import Case
from casekit.suite.case_folder import Snapshot
from casekit.suite.json_nodes import read_json
from casekit.suite.load import load_readable
from casekit.suite.variables import Variables

__all__ = ["RULES", "LintedCase", "lint_case", "lint_conditions"]

_CANNOT_RUN = (patterns.BAD_PATTERN.id, patterns.RUNAWAY_PATTERN.id)


@dataclass(frozen=True)
class LintedCase:
    case: Case
    """With the files that can be used."""
    findings: tuple[Finding, ...]
    blocking: tuple[Finding, ...]
    """The errors of the files that cannot be loaded, or run, as they are."""
    files: Mapping[str, LintedFile]
    has_prompt: bool


def lint_conditions(path: Path, variables: Variables) -> tuple[Finding, ...]:
    try:
        document = read_json(path)
    except InvalidFile as error:
        return error.findings
    # Where a fault keeps the file from loading, `variables` lacks the file's own.
    declared = document.data.get("vars") if isinstance(document.data, dict) else None
    own = dict.fromkeys(declared, "") if isinstance(declared, dict) else {}
    variables = replace(variables, values={**own, **variables.values})
    return lint_document("conditions", document, variables).findings


def lint_case(snapshot: Snapshot, variables: Variables) -> LintedCase:
    kinds = {"prompt.md": "prompt", **dict.fromkeys(snapshot.graders(), "grader")}
    files = {
        name: lint_markdown(kind, snapshot.folder / name, snapshot.contents[name], variables)
        for name, kind in kinds.items()
        if name in snapshot.contents
    }
    unusable = {
        name
        for name, file in files.items()
        if not file.source or any(finding.rule in _CANNOT_RUN for finding in file.findings)
    }
    case, faults = load_readable(snapshot, variables, without=unusable)
    for name, found in faults.items():
        unusable.add(name)
        if not files[name].errors:
            files[name] = replace(files[name], findings=files[name].findings + found)
    overall = list(whole_case.misnamed_file(snapshot, [file.src for file in case.files]))
    if unusable <= {"prompt.md"} and not overall:
        overall += whole_case.no_scored_grader(case)
    prompt = files.get("prompt.md", LintedFile(()))
    has_prompt = prompt.source is not None and "prompt.md" not in unusable
    if has_prompt and prompt.source:
        overall += whole_case.empty_prompt(prompt.source)
        overall += [] if prompt.errors else whole_case.unstaged_file(case, prompt.source)
    overall = [finding for finding in overall if finding.rule not in prompt.ignored]
    blocking = [finding for name in files if name in unusable for finding in files[name].errors]
    blocking += [] if "prompt.md" in files else overall
    findings = (*(finding for file in files.values() for finding in file.findings), *overall)
    return LintedCase(case, findings, tuple(blocking), files, has_prompt)
