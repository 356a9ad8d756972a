"""The `truth` check: every expected value is what SQL finds in the trace."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from casekit import cache
from casekit.checks import truth_rules as rules
from casekit.checks.truth_grader import check_grader, written
from casekit.checks.truth_rules import RULES, TRANSIENT
from casekit.engine.errors import EngineError, LimitError, TraceError, TraceLimitError
from casekit.engine.evaluate import NotStaged, QueryResult, Result, evaluate, queries_of, staged_as
from casekit.engine.tracefile import absence
from casekit.engine.values import exact_value_of, same_value, value_of
from casekit.files import shown
from casekit.findings import Finding
from casekit.hashing import file_sha256
from casekit.suite.case import Case, Grader, InputFile, Truth
from casekit.suite.variables import Variables

__all__ = ["RULES", "TRANSIENT", "check_truth"]

_Block = tuple[Grader, Truth, QueryResult]


def check_truth(
    cases: Iterable[Case], native: Path | None = None, use_cache: bool = True
) -> list[Finding]:
    cases = list(cases)
    with cache.bypassed(not use_cache):
        paths = {file.path for case in cases for file in case.files}
        pinned = {file.path for case in cases for file in case.files if file.sha256}
        # A folder is staged whole, but has no hash.
        files = (path for path in paths if path in pinned or not path.is_dir())
        absent = {path: reason for path in files if (reason := absence(path))}
        digests = {path: file_sha256(path) for path in pinned - absent.keys()}
        asked = [(case, truth) for case in cases for g in case.graders for truth in g.truth]
        outcomes = iter(evaluate(asked, native))
    findings: list[Finding] = []
    for case in cases:
        blocks = [(g, truth, next(outcomes)) for g in case.graders for truth in g.truth]
        findings += _check_case(case, blocks, absent, digests)
    return list(dict.fromkeys(findings))


def _check_case(
    case: Case, blocks: list[_Block], absent: Mapping[Path, str], digests: Mapping[Path, str]
) -> Iterator[Finding]:
    changed = set()
    for file in case.files:
        if file.path in absent:
            unset = Variables({}).unset(str(file.path))
            cause = f"{unset[0]} is not set. Set it." if unset else absent[file.path]
            message = f"{file.src if unset else shown(file.path)}: {cause}"
            yield rules.MISSING_INPUT.at(case.prompt_path, file.line, message)
        elif file.sha256 and file.sha256.lower() != digests[file.path]:
            changed.add(file)
            yield _changed(case, file, digests[file.path], blocks)
    for grader, truth, outcome in blocks:
        if isinstance(outcome, Result):
            files = _files_read(case, truth)
            pinned = all(file.sha256 for file in files)
            finding = _check_result(grader, truth, outcome, pinned)
            # What a changed file does to the values is part of that file's own finding.
            if finding and (changed.isdisjoint(files) or not _is_about_value(finding)):
                yield finding
        elif outcome.path not in absent:
            yield _failure(case, grader, truth, outcome)
    for grader in case.graders:
        yield from check_grader(grader)


def _files_read(case: Case, truth: Truth) -> list[InputFile]:
    return [file for query in queries_of(truth) if (file := staged_as(case, query.trace))]


def _is_about_value(finding: Finding) -> bool:
    return finding.rule in (rules.WRONG_VALUE.id, rules.ENGINE_CHANGED.id)


def _changed(case: Case, file: InputFile, digest: str, blocks: list[_Block]) -> Finding:
    reading = [block for block in blocks if file in _files_read(case, block[1])]
    broken = dict.fromkeys(
        grader.name
        for grader, truth, outcome in reading
        if not (isinstance(outcome, Result) and _holds(truth, outcome))
    )
    effect = " Every truth block still holds." if reading else ""
    if broken:
        effect = f" The truth of {', '.join(broken)} no longer holds."
    return rules.CHANGED_INPUT.at(
        case.prompt_path,
        file.line,
        f"{file.src} has changed: its sha256 is {digest[:12]}…, not {str(file.sha256)[:12]}…."
        f"{effect} Put the old file back, or run `casekit refresh` to take the new one.",
    )


def _holds(truth: Truth, result: Result) -> bool:
    return same_value(truth.value, exact_value_of(result.table))


def _check_result(grader: Grader, truth: Truth, result: Result, pinned: bool) -> Finding | None:
    if not result.table.columns:
        rule, message = rules.FAILING_SQL, "the SQL selects nothing. End it with a SELECT."
    elif not truth.has_value:
        rule = rules.NO_VALUE
        message = (
            f"the truth block has no `value` yet, and its SQL returns {_found(result)}. "
            "Run `casekit refresh` to record that."
        )
    elif _holds(truth, result):
        if not (truth.is_absence and result.losses):
            return None
        rule = rules.TRAP_DATA_LOSS
        message = f"the absence proves little: {'; '.join(result.losses)}. Use an intact trace."
    elif truth.is_absence:
        rule = rules.TRAP_PRESENT
        message = (
            f"the trace holds what this trap says it lacks: the SQL returns {_found(result)}. "
            "Use a trace without it, or narrow the SQL."
        )
    elif pinned and truth.engine and truth.engine.lstrip("v") != result.version.lstrip("v"):
        rule = rules.ENGINE_CHANGED
        message = (
            f"the trace is unchanged, but trace processor {result.version} returns "
            f"{_found(result)} where {truth.engine} gave {written(truth.value)}. Accept both "
            "readings, or run `casekit refresh` with the version that your agents use."
        )
    else:
        rule = rules.WRONG_VALUE
        message = (
            f"the SQL returns {_found(result)}, not {written(truth.value)}. Correct the SQL, or "
            "run `casekit refresh` and check the grader."
        )
    return rule.at(grader.path, truth.lines["value" if result.table.columns else "sql"], message)


def _found(result: Result) -> str:
    return written(value_of(result.table))


def _failure(case: Case, grader: Grader, truth: Truth, error: EngineError) -> Finding:
    file = next((file for file in _files_read(case, truth) if file.path == error.path), None)
    if isinstance(error, TraceError) and file:
        rule = rules.UNCHECKED if isinstance(error, TraceLimitError) else rules.BAD_TRACE
        return rule.at(case.prompt_path, file.line, f"{file.src}: {error.cause}")
    if isinstance(error, NotStaged):
        return rules.NOT_STAGED.at(grader.path, truth.lines["trace"], error.cause)
    rule = rules.UNCHECKED if isinstance(error, LimitError) else rules.FAILING_SQL
    message = f"{file.dst if file else 'the join'}: {error.cause}"
    return rule.at(grader.path, truth.lines["sql"], message)
