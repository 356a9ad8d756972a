"""Running the checks on cases, and only where something has changed.

A check's module is imported when a case needs it, so a run that finds nothing changed loads none.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from casekit import cache
from casekit.checks.cached import Inputs, Mutants, Record, key_of, recall, remember
from casekit.checks.locate import locate
from casekit.checks.overlap import without_echoes
from casekit.files import write_atomic
from casekit.findings import Finding, InvalidFile
from casekit.grading.types import TYPES
from casekit.hashing import file_sha256
from casekit.identity import code_identity
from casekit.suite.case import Case
from casekit.suite.case_folder import Snapshot
from casekit.suite.load import Suite, load_suite, parse_case
from casekit.suite.variables import Variables

if TYPE_CHECKING:
    from casekit.checks.lint import LintedCase


@dataclass(frozen=True)
class Options:
    checks: Sequence[str]
    fix: bool = False
    use_cache: bool = True
    results: Path | None = None
    suite: Path | None = None
    native: Path | None = None


@dataclass(frozen=True)
class CaseReport:
    folder: Path
    findings: Sequence[Finding]
    mutants: Mutants | None
    repairable: int


class Findings(list[Finding]):
    """All findings of a run of the checks, and how they came about."""

    def __init__(self) -> None:
        self.cases: list[CaseReport] = []
        self.of_conditions: list[Finding] = []
        self.fixed: list[Finding] = []


class _Subject:
    """A case under check."""

    def __init__(self, folder: Path, variables: Variables, context: str) -> None:
        self.snapshot = Snapshot.of(folder)
        self.variables = variables
        self.key = f"validate {context} {folder} {self.snapshot.digest()}"
        recalled = recall(self.key)
        self.changed = recalled is None
        self.record = recalled or self._first_record()
        self._is_lasting = recalled is not None or self._has_only_built_in_graders()

    def _has_only_built_in_graders(self) -> bool:
        """The key does not cover other packages. A file that does not load may be for one."""
        return not self.linted.blocking and all(g.type in TYPES for g in self.linted.case.graders)

    def remember(self) -> None:
        if self.changed and self._is_lasting:
            remember(self.key, self.record)

    @cached_property
    def linted(self) -> "LintedCase":
        from casekit.checks.lint import lint_case

        return lint_case(self.snapshot, self.variables)

    def whole_case(self) -> Case:
        """The one that lint has just loaded, if that has every file."""
        linted = self.linted if self.changed else None
        graders = len(self.snapshot.graders())
        if linted and linted.has_prompt and len(linted.case.graders) == graders:
            return linted.case
        return parse_case(self.snapshot, self.variables)

    def _first_record(self) -> Record:
        linted = self.linted
        return Record(
            sources=[file.src for file in linted.case.files],
            ignored={name: sorted(f.ignored) for name, f in linted.files.items() if f.ignored},
            has_prompt=linted.has_prompt,
            repairable=sum(len(file.repairs) for file in linted.files.values()),
            findings={"lint": list(linted.findings), "blocking": list(linted.blocking)},
        )

    def settle(self, check: str, findings: Iterable[Finding], depends: str | None) -> None:
        """With `depends` None, the findings hold for this run only."""
        self.record.findings[check] = list(findings)
        self.record.depends.pop(check, None)
        if depends is not None:
            self.record.depends[check] = depends
        self.changed = True


def run_checks(paths: Sequence[Path], options: Options) -> Findings:
    report = Findings()
    with cache.bypassed(not options.use_cache):
        for root, folders in locate(paths, options.suite).items():
            _validate_suite(root, folders, options, report)
    report += [*report.of_conditions, *(each for case in report.cases for each in case.findings)]
    return report


def load_linted(folders: Iterable[Path], suite: Suite, only_graders: bool = False) -> list[Case]:
    """The cases. Raises InvalidFile with all their lint errors, and those of the conditions."""
    context = _context(suite)
    subjects, findings = [_Subject(folder, suite.variables, context) for folder in folders], []
    for subject in subjects:
        subject.remember()
        found = subject.record.findings
        findings += [
            finding
            for finding in found["lint"]
            if not only_graders or finding.path.name != "prompt.md" or finding in found["blocking"]
        ]
    if not only_graders:
        # A condition that lacks a variable is skipped with that reason, and the others can run.
        findings += [f for f in _lint_conditions(suite, context) if f.rule != "unknown-variable"]
    if errors := [finding for finding in findings if finding.severity == "error"]:
        raise InvalidFile(errors)
    return [subject.whole_case() for subject in subjects]


def _context(suite: Suite) -> str:
    """What all findings depend on. Messages may hold paths from the working directory."""
    return key_of(code_identity(), suite.variables.values, Path.cwd())


def _validate_suite(root: Path, folders: list[Path], options: Options, report: Findings) -> None:
    unreadable: Sequence[Finding] = ()
    try:
        suite = load_suite(root)
    except InvalidFile as error:
        unreadable = error.findings
        suite = Suite(root, Variables.of_suite(root, {}), {}, None, root / "conditions.json")
    context = _context(suite)
    linting = "lint" in options.checks
    report.of_conditions += _lint_conditions(suite, context) if linting else unreadable
    subjects = [_Subject(folder, suite.variables, context) for folder in folders]
    if options.fix:
        for index, subject in enumerate(subjects):
            # One repair can bring the next fault to light.
            while subject.record.repairable:
                report.fixed += _repair(subject)
                subjects[index] = subject = _Subject(folders[index], suite.variables, context)
    for check, run in _BEYOND_LINT.items():
        if check in options.checks:
            run(subjects, suite, options)
    for subject in subjects:
        subject.remember()
        report.cases.append(_case_report(subject, options, has_conditions=not unreadable))


def _lint_conditions(suite: Suite, context: str) -> list[Finding]:
    path = suite.conditions_file
    if path is None:
        return []
    digest = file_sha256(path)
    key = f"validate {context} {path} {digest}"
    record = recall(key)
    if record is None:
        from casekit.checks.lint import lint_conditions

        record = Record(findings={"lint": list(lint_conditions(path, suite.variables))})
        if file_sha256(path) == digest:
            remember(key, record)
    return record.findings["lint"]


def _repair(subject: _Subject) -> list[Finding]:
    fixed: list[Finding] = []
    for name, file in subject.linted.files.items():
        if (text := file.repaired()) is not None:
            write_atomic(subject.snapshot.folder / name, text)
            fixed += file.repairs.values()
    return fixed


def _graders(subjects: list[_Subject], suite: Suite, options: Options) -> None:
    for subject in subjects:
        if "graders" not in subject.record.depends:
            from casekit.checks.graders import UNTESTED, check_graders
            from casekit.checks.hints import check_leaks

            test = check_graders(subject.linted.case)
            findings = [*test.findings, *check_leaks(subject.linted.case)]
            subject.record.mutants = Mutants(test.mutants, test.killed, test.left_to_judge)
            lasting = all(finding.rule != UNTESTED.id for finding in test.findings)
            subject.settle("graders", findings, "" if lasting else None)


def _truth(subjects: list[_Subject], suite: Suite, options: Options) -> None:
    def run(due: list[_Subject]) -> tuple[list[Finding], frozenset[str]]:
        from casekit.checks.truth import TRANSIENT, check_truth

        cases = [subject.linted.case for subject in due]
        return check_truth(cases, options.native, options.use_cache), TRANSIENT

    _run_where_due("truth", subjects, suite, options, Inputs.of_truth, run)


def _baseline(subjects: list[_Subject], suite: Suite, options: Options) -> None:
    def run(due: list[_Subject]) -> tuple[list[Finding], frozenset[str]]:
        from casekit.checks.baseline import check_baseline

        cases = [subject.linted.case for subject in due]
        return check_baseline(cases, suite, options.results), frozenset()

    state = None if options.results else Inputs.of_baseline
    _run_where_due("baseline", subjects, suite, options, state, run)


_BEYOND_LINT = {"graders": _graders, "truth": _truth, "baseline": _baseline}


def _run_where_due(
    check: str,
    subjects: list[_Subject],
    suite: Suite,
    options: Options,
    state: Callable[[Inputs, Snapshot, list[str]], str | None] | None,
    run: Callable[[list[_Subject]], tuple[list[Finding], frozenset[str]]],
) -> None:
    """`run` gives the findings, and the rules whose findings may not come again."""

    def states(some: list[_Subject]) -> dict[_Subject, str | None]:
        inputs = Inputs(suite, options.native)
        if state is None or not options.use_cache:
            return dict.fromkeys(some)
        return {each: state(inputs, each.snapshot, each.record.sources) for each in some}

    before = states([subject for subject in subjects if subject.record.has_prompt])
    due = [
        each for each, now in before.items() if now is None or each.record.depends.get(check) != now
    ]
    if not due:
        return
    findings, transient = run(due)
    by_folder: dict[Path, list[Finding]] = {subject.snapshot.folder: [] for subject in due}
    for finding in findings:
        next(by_folder[f] for f in finding.path.parents if f in by_folder).append(finding)
    for subject, after in states(due).items():
        found = by_folder[subject.snapshot.folder]
        # An input that was edited meanwhile may have been read in either state.
        lasting = after == before[subject] and all(each.rule not in transient for each in found)
        subject.settle(check, found, after if lasting else None)


def _case_report(subject: _Subject, options: Options, has_conditions: bool) -> CaseReport:
    record, folder = subject.record, subject.snapshot.folder
    by_check = {"lint": record.findings["blocking"]}
    by_check |= {check: record.findings.get(check, []) for check in options.checks}
    findings = list(without_echoes(by_check, subject.variables, has_conditions))
    if record.ignored:
        kept = by_check["lint"]
        findings = [each for each in findings if each in kept or not _is_off(each, folder, record)]
    findings.sort(key=lambda each: (each.path.name != "prompt.md", each.path, each.line))
    tested = "graders" in options.checks and all(f.severity != "error" for f in by_check["lint"])
    repairable = record.repairable if "lint" in options.checks else 0
    return CaseReport(folder, findings, record.mutants if tested else None, repairable)


def _is_off(finding: Finding, folder: Path, record: Record) -> bool:
    name = finding.path.relative_to(folder).as_posix()
    return finding.rule in record.ignored.get("prompt.md" if name == "baseline.json" else name, ())
