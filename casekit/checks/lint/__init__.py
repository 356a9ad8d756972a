"""The check `lint`: what YAML or the runner would read differently from what the author meant."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from casekit.checks.lint import patterns, staging, whole_case
from casekit.checks.lint.one_file import LintedFile, lint_json, lint_markdown
from casekit.checks.lint.table import RULES
from casekit.checks.snapshot import Snapshot
from casekit.findings import Finding, InvalidFile
from casekit.suite.case import Case
from casekit.suite.document import Document, decode, parse_yaml, split_markdown
from casekit.suite.json_nodes import read_json
from casekit.suite.load import Suite, parse_grader, parse_prompt
from casekit.suite.variables import Variables

__all__ = ["RULES", "LintedCase", "lint_case", "lint_conditions", "load_checked", "load_gradable"]

Parsed = TypeVar("Parsed")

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


def load_checked(folders: Iterable[Path], suite: Suite) -> list[Case]:
    """The cases in `folders`. Raises InvalidFile with every lint error, the conditions' too."""
    linted = [lint_case(Snapshot.of(folder), suite.variables) for folder in folders]
    findings = [finding for each in linted for finding in each.findings]
    if suite.conditions_file:
        # A condition that lacks a variable is skipped with that reason, and the others can run.
        found = lint_conditions(suite.conditions_file, suite.variables)
        findings += [finding for finding in found if finding.rule != staging.UNKNOWN_VARIABLE.id]
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise InvalidFile(errors)
    return [each.case for each in linted]


def load_gradable(folder: Path, variables: Variables) -> Case:
    """Raises InvalidFile where a file cannot be loaded, or the graders have a lint error."""
    linted = lint_case(Snapshot.of(folder), variables)
    errors = [
        finding
        for finding in linted.findings
        if finding.severity == "error"
        and (finding in linted.blocking or finding.path != linted.case.prompt_path)
    ]
    if errors:
        raise InvalidFile(errors)
    return linted.case


def lint_conditions(path: Path, variables: Variables) -> tuple[Finding, ...]:
    try:
        document = read_json(path)
    except InvalidFile as error:
        return error.findings
    # Where a fault keeps the file from loading, `variables` lacks the file's own.
    declared = document.data.get("vars") if isinstance(document.data, dict) else None
    own = dict.fromkeys(declared, "") if isinstance(declared, dict) else {}
    variables = replace(variables, values={**own, **variables.values})
    return lint_json("conditions", document, variables).findings


def lint_case(snapshot: Snapshot, variables: Variables) -> LintedCase:
    folder = snapshot.folder
    files: dict[str, LintedFile] = {}
    blocking: list[Finding] = []

    def load(kind: str, name: str, parse: Callable[[Document], Parsed]) -> Parsed | None:
        path, content = folder / name, snapshot.contents[name]
        files[name], parsed, sound = _loaded(
            lint_markdown(kind, path, content, variables), path, content, parse
        )
        if not sound:
            blocking.extend(f for f in files[name].findings if f.severity == "error")
        return parsed

    prompt = None
    if "prompt.md" in snapshot.contents:
        prompt = load("prompt", "prompt.md", lambda document: parse_prompt(document, variables))
    graders = [load("grader", name, parse_grader) for name in snapshot.graders()]
    case = prompt or Case(folder.name, folder, folder.name, "")
    case = replace(case, graders=tuple(filter(None, graders)))
    overall = _overall(snapshot, case, files, all(graders))
    if "prompt.md" not in files:
        blocking += overall
    findings = (*(finding for file in files.values() for finding in file.findings), *overall)
    return LintedCase(case, findings, tuple(blocking), files, prompt is not None)


def _loaded(
    linted: LintedFile, path: Path, content: bytes, parse: Callable[[Document], Parsed]
) -> tuple[LintedFile, Parsed | None, bool]:
    """The file's value as the runner reads it, or else as it was meant, and which of the two."""
    if any(finding.rule in _CANNOT_RUN for finding in linted.findings) or linted.meant is None:
        return linted, None, False
    try:
        meant = parse(linted.meant)
    except InvalidFile as error:
        return replace(linted, findings=linted.findings + error.findings), None, False
    if all(finding.severity != "error" for finding in linted.findings):
        return linted, meant, True
    try:
        return linted, parse(parse_yaml(split_markdown(path, decode(path, content)))), True
    except InvalidFile:
        return linted, meant, False


def _overall(
    snapshot: Snapshot, case: Case, files: Mapping[str, LintedFile], has_all_graders: bool
) -> list[Finding]:
    findings = list(whole_case.misnamed_file(snapshot, [file.src for file in case.files]))
    prompt = files.get("prompt.md", LintedFile(()))
    if has_all_graders and not findings:
        findings += whole_case.no_scored_grader(case)
    if prompt.meant:
        findings += whole_case.empty_prompt(prompt.meant.source)
        if all(finding.severity != "error" for finding in prompt.findings):
            findings += whole_case.unstaged_file(case, prompt.meant.source)
    return [finding for finding in findings if finding.rule not in prompt.ignored]
