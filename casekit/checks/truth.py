"""The `truth` check: every expected value is what SQL finds in the trace, by each route."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from casekit import cache
from casekit.checks import truth_rules as rules
from casekit.checks.truth_grader import check_grader, written
from casekit.checks.truth_rules import RULES, TRANSIENT
from casekit.engine.errors import EngineError, LimitError, TraceError, TraceLimitError
from casekit.engine.evaluate import (
    NotStaged,
    QueryResult,
    Result,
    evaluate,
    queries_of,
    routes_of,
    staged_as,
)
from casekit.engine.tracefile import absence
from casekit.engine.values import exact_value_of, rows_of, same_value, value_of
from casekit.files import shown
from casekit.findings import Finding
from casekit.grading.check import Work
from casekit.grading.numbers.literals import find_literals
from casekit.grading.numbers.units import COUNT
from casekit.grading.types import number, parse_check
from casekit.hashing import file_sha256
from casekit.oracle.statements import could_state
from casekit.suite.case import Case, Grader, InputFile, Scalar, Truth, Value
from casekit.suite.variables import Variables

__all__ = ["RULES", "TRANSIENT", "check_truth", "confirms", "would_pass"]


@dataclass(frozen=True)
class _Block:
    grader: Grader
    truth: Truth
    outcome: QueryResult
    others: list[QueryResult]
    """Of the check, and then of the naive methods."""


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
        truths = [(case, truth) for case in cases for g in case.graders for truth in g.truth]
        asked = [(case, route) for case, truth in truths for route in routes_of(truth)]
        outcomes = iter(evaluate(asked, native))
    findings: list[Finding] = []
    for case in cases:
        blocks = [
            _Block(grader, truth, next(outcomes), [next(outcomes) for _ in routes_of(truth)[1:]])
            for grader in case.graders
            for truth in grader.truth
        ]
        findings += _check_case(case, blocks, absent, digests)
    return list(dict.fromkeys(findings))


def confirms(settings: Mapping[str, Any], value: Value, second: Value) -> bool:
    """Whether a check's result is `value`, in any order and within the grader's tolerance."""
    ours, theirs = (sorted(rows_of(v), key=lambda row: str(row[0])) for v in (value, second))
    return same_value(value, second) or (
        list(map(len, ours)) == list(map(len, theirs))
        and all(
            _is_close(settings, left, right)
            for rows in zip(ours, theirs, strict=True)
            for left, right in zip(*rows, strict=True)
        )
    )


def _is_close(settings: Mapping[str, Any], value: Scalar, second: Scalar) -> bool:
    if same_value(value, second):
        return True
    if not (isinstance(value, int | float) and isinstance(second, int | float)):
        return False
    if "unit" not in settings:
        return False
    # As a share of what is expected, since the SQL may give its value in another unit.
    expected = settings.get("expected")
    like = expected if isinstance(expected, int | float) else value
    fact = number.parse({**settings, "expected": like, "of": {}})
    margin = fact.tolerance.around(fact.expected[0])
    return abs(value - second) <= (margin * abs(value / like) if like else margin)


def would_pass(settings: Mapping[str, Any], value: Value, naive: Value) -> bool:
    """Whether a naive method's result is as good as `value`, and so no mistake."""
    if confirms(settings, value, naive):
        return True
    check = parse_check({key: each for key, each in settings.items() if key != "near"})
    if isinstance(naive, list) or isinstance(value, list) or not check.needs_only_text:
        return False
    unit = settings.get("unit", "count")
    said = str(naive) if unit == "count" else f"{naive} {unit}"
    return bool(check.grade(Work.of_answer(said), None).passed)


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
    for block in blocks:
        grader, truth, outcome = block.grader, block.truth, block.outcome
        if isinstance(outcome, Result):
            files = _files_read(case, truth)
            pinned = all(file.sha256 for file in files)
            finding = _check_result(grader, truth, outcome, pinned)
            # What a changed file does to the values is part of that file's own finding.
            if finding and (changed.isdisjoint(files) or not _is_about_value(finding)):
                yield finding
            elif not finding and changed.isdisjoint(files):
                yield from _check_other_routes(case, block, absent)
        elif outcome.path not in absent:
            yield _failure(case, grader, truth, outcome)
    for grader in case.graders:
        yield from check_grader(grader)
        yield from _check_criteria(case, grader)


def _check_other_routes(case: Case, block: _Block, absent: Mapping[Path, str]) -> Iterator[Finding]:
    grader, truth = block.grader, block.truth
    for route, outcome in zip(routes_of(truth)[1:], block.others, strict=True):
        if not isinstance(outcome, Result):
            if outcome.path not in absent:
                yield _failure(case, grader, route, outcome)
            continue
        found, line = exact_value_of(outcome.table), route.lines["sql"]
        if route is truth.check:
            if not confirms(grader.settings, truth.value, found):
                message = (
                    f"`check` returns {_found(outcome)}, but `sql` returns "
                    f"{written(truth.value)}. Find out which is right, and correct the other."
                )
                yield rules.CHECK_DISAGREES.at(grader.path, line, message)
        elif not (route.has_value and _holds(route, outcome)):
            recorded = f"not {written(route.value)}" if route.has_value else "and has no `value`"
            message = f"the naive SQL returns {_found(outcome)}, {recorded}. Run `casekit refresh`."
            yield rules.NAIVE_VALUE.at(grader.path, route.lines["value"], message)
        elif would_pass(grader.settings, truth.value, route.value):
            message = (
                f"the naive method gives {written(route.value)}, which the grader passes. "
                "Remove the method, or narrow the tolerance."
            )
            yield rules.NAIVE_PASSES.at(grader.path, route.lines["value"], message)


def _check_criteria(case: Case, grader: Grader) -> Iterator[Finding]:
    """Finds a number of the truth that the criteria lack, where they have one that no truth has."""
    if not grader.check.needs_judge or not (own := _numbers([grader])):
        return
    criteria = grader.settings.get("criteria", "")
    stated = [said._replace(value=abs(said.value)) for said in find_literals(criteria)]
    lacking = [value for value in own if not any(could_state(said, value) for said in stated)]
    known, asked = _numbers(case.graders), {said.quantity for said in find_literals(case.prompt)}
    for said in stated if lacking else ():
        is_alike = said.unit != COUNT or any(isinstance(value, int) for value in lacking)
        is_in_digits = criteria[said.start : said.end].strip("+-−")[:1].isdigit()
        is_backed = said.quantity in asked or any(could_state(said, value) for value in known)
        if is_alike and is_in_digits and not is_backed:
            message = (
                f"the criteria say {criteria[said.start : said.end]}, which no truth block gives, "
                f"and lack the truth's {written(lacking[0])}. Bring the criteria up to date."
            )
            yield rules.CRITERIA_CONTRADICTED.at(grader.path, grader.lines["criteria"], message)
            return


def _numbers(graders: Iterable[Grader]) -> list[float]:
    """The numbers in their truth, apart from 0 and 1, which are often a no and a yes."""
    blocks = (route for grader in graders for truth in grader.truth for route in routes_of(truth))
    cells = (cell for block in blocks for row in rows_of(block.value) for cell in row)
    numbers = (cell for cell in cells if isinstance(cell, int | float))
    return [value for value in numbers if math.isfinite(value) and value not in (0, 1)]


def _files_read(case: Case, truth: Truth) -> list[InputFile]:
    return [file for query in queries_of(truth) if (file := staged_as(case, query.trace))]


def _is_about_value(finding: Finding) -> bool:
    return finding.rule in (rules.WRONG_VALUE.id, rules.ENGINE_CHANGED.id)


def _changed(case: Case, file: InputFile, digest: str, blocks: list[_Block]) -> Finding:
    reading = [block for block in blocks if file in _files_read(case, block.truth)]
    broken = dict.fromkeys(
        block.grader.name
        for block in reading
        if not (isinstance(block.outcome, Result) and _holds(block.truth, block.outcome))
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
