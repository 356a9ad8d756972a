"""A review as a document, with what to fix first at the top. The text and the page share it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from casekit.text import clipped, counted
from runner.reports.arms import TrialRef
from runner.reports.document import Bullets, Code, Finding, Heading, Paragraph, ReviewBlock, Table
from runner.reports.phrases import GAP, count, seconds, some_of
from runner.reports.review import LOADING_AGAIN, Failure, Review, SkillUse, Spending, SqlError
from runner.reports.skills import SkillLine

FIRST_OF_A_KIND = 3
DIFF_LINES_PER_ITEM = 8

LISTS = _FAILURES, _ERRORS = "Failures", "SQL errors that recur"
"""The sections that may be long."""
CODE_FACTS = _IN_SKILL, _FAILED, _WORKED = "in the skill", "failed", "worked next"

Item = TypeVar("Item")


def document(review: Review, most: int, rest: str) -> Iterator[ReviewBlock]:
    """All sections, with `most` findings in each. `rest` says where the others are."""
    first = fix_first(review)
    yield Heading(2, "Fix first")
    yield from first
    for heading, blocks in sections(review, most, rest).items():
        if others := [block for block in blocks if block not in first]:
            yield Heading(2, heading + (" (others)" if len(others) < len(blocks) else ""))
            yield from others
    if review.warnings:
        yield Heading(2, "Warnings")
        yield Bullets(review.warnings)


def fix_first(review: Review) -> Sequence[ReviewBlock]:
    """Of the arms to improve: errors that their text causes, wrong answers, and then the rest."""
    subjects = set(review.subjects)

    def weight(trials: Iterable[TrialRef]) -> int:
        return -sum(trial.arm in subjects for trial in trials)

    def worst(items: Iterable[Item], trials: Callable[[Item], Sequence[TrialRef]]) -> list[Item]:
        own = (item for item in items if weight(trials(item)))
        return sorted(own, key=lambda item: weight(trials(item)))[:FIRST_OF_A_KIND]

    taught = [error for error in review.sql_errors if subjects & error.skill_lines.keys()]
    recurring = [
        error
        for error in review.sql_errors
        if not subjects & error.skill_lines.keys() and weight(error.trials) < -1
    ]
    by_case: dict[str, Failure] = {}
    # Of a case's failures, one with a value says more than the judge's on the same answers.
    for failure in sorted(review.failures, key=lambda f: (weight(f.trials), f.said is None)):
        by_case.setdefault(failure.case, failure)
    findings = [
        *(_sql_error(error, review) for error in worst(taught, lambda e: e.trials)),
        *(_failure(failure, review) for failure in worst(by_case.values(), lambda f: f.trials)),
        *(f for arm, use in review.skills.items() if arm in subjects for f in _triggers(arm, use)),
        *(_sql_error(error, review) for error in worst(recurring, lambda e: e.trials)),
    ]
    return findings[: 2 * FIRST_OF_A_KIND] or [Paragraph(_nothing_to_fix(review))]


def _nothing_to_fix(review: Review) -> str:
    text = f"Nothing found in {some_of(review.subjects, 'condition')}: no scored grader failed"
    if all(review.effort.get(arm) for arm in review.subjects):
        text += ", and no SQL error recurs"
    lost = sum(trial.arm in review.subjects for trial in review.no_score)
    return (
        f"{text}. That leaves out {counted(lost, 'trial')} with no score." if lost else f"{text}."
    )


def sections(review: Review, most: int, rest: str) -> dict[str, list[ReviewBlock]]:
    """By heading, the sections that have something to say."""

    def listed(findings: Iterable[ReviewBlock], total: int) -> list[ReviewBlock]:
        more = [Paragraph(f"And {total - most:,} more. {rest}")] if total > most else []
        return [*islice(findings, most), *more]

    errors = [e for e in review.sql_errors if sum(e.times.values()) > 1 or e.skill_lines]
    found = {
        _FAILURES: listed((_failure(f, review) for f in review.failures), len(review.failures)),
        _ERRORS: listed((_sql_error(e, review) for e in errors), len(errors)),
        "Where the effort went": list(_effort(review)),
        "The skill's files": [
            b for arm, use in review.skills.items() for b in _use(arm, use, most)
        ],
        "What changed": list(_changes(review, most * DIFF_LINES_PER_ITEM, rest)),
    }
    return {heading: blocks for heading, blocks in found.items() if blocks}


def _examples(trials: Sequence[TrialRef], review: Review) -> list[TrialRef]:
    return sorted(trials, key=lambda trial: trial.arm not in review.subjects)


def _failure(failure: Failure, review: Review) -> Finding:
    failed = Counter(trial.arm for trial in failure.trials)
    often = ", ".join(f"{n} of {failure.out_of[arm]} in {arm}" for arm, n in failed.most_common())
    doubt = "The case is hard, or its key is wrong" if failure.naive else "The key may be wrong"
    notes = [
        f"{doubt}: most trials of every condition say this." * failure.key_may_be_wrong,
        f"{failure.unconfirmed} unconfirmed: no model read the answer." * bool(failure.unconfirmed),
        f"{failure.labelled} labelled by `runner label`." * bool(failure.labelled),
    ]
    facts = {
        "asked": failure.ask,
        "expected": failure.expected,
        "said": failure.said,
        "evidence": None if failure.said else failure.evidence,
        "naive method": failure.naive,
        "note": " ".join(filter(None, notes)),
    }
    return Finding(
        f"{failure.case}: {failure.grader} failed {often}",
        tuple((name, clipped(text, 300)) for name, text in facts.items() if text),
        _examples(failure.trials, review),
    )


def _sql_error(error: SqlError, review: Review) -> Finding:
    total = sum(error.times.values())
    where = ", ".join(f"{n} in {arm}" for arm, n in error.times.items())
    gone = [
        change.after
        for change in review.changes
        if change.before in error.times and change.after not in error.times
        if review.effort.get(change.after)
    ]
    arms_with: dict[SkillLine, list[str]] = {}
    for arm in sorted(error.skill_lines, key=lambda arm: arm not in review.subjects):
        for line in error.skill_lines[arm]:
            arms_with.setdefault(line, []).append(arm)
    lines = (
        f"{line}{f' ({some_of(arms)})' * (len(arms) < len(review.skills))}: {line.text}"
        for line, arms in arms_with.items()
    )
    outcome = f"{counted(error.calls_lost, 'call')} before a query worked or the trial ended"
    facts = [
        *((_IN_SKILL, line) for line in islice(lines, FIRST_OF_A_KIND)),
        (_FAILED, _query(error.query)),
        (_WORKED, _query(error.worked_next) if error.worked_next else "no later query"),
        ("lost", outcome),
    ]
    return Finding(
        f"{error.message}, {counted(total, 'time')} ({where}"
        f"{f', none in {some_of(gone)}' if gone else ''})",
        tuple(facts),
        _examples(error.trials, review),
    )


def _query(sql: str) -> str:
    return clipped(" ".join(sql.split()), 300)


def _triggers(arm: str, use: SkillUse) -> Iterator[Finding]:
    def cases(trials: Sequence[TrialRef]) -> tuple[str, str]:
        counts = Counter(trial.case for trial in trials).most_common()
        return "cases", some_of([f"{case} ({n})" for case, n in counts])

    fix = "fix", "An agent decides by the `description` in SKILL.md."
    if missed := use.not_triggered:
        text = f"The skill did not trigger in {len(missed)} of {use.trials} trials of {arm}"
        yield Finding(text, (cases(missed), fix), missed)
    if extra := use.triggered_on_negative:
        text = (
            f"The skill triggered in {counted(len(extra), 'trial')} of {arm} that did not need it"
        )
        yield Finding(text, (cases(extra), fix), extra)


def _use(arm: str, use: SkillUse, most: int) -> Iterator[ReviewBlock]:
    read = [f"{name} ({n})" for name, n in use.read.items()]
    never = "unknown: these results do not hold the skill's files"
    if use.never_read is not None:
        never = some_of(use.never_read, "file", most) or "none"
    facts = ("read (trials)", some_of(read, "file", most) or "none"), ("never read", never)
    yield Finding(arm, facts)
    yield from _triggers(arm, use)


def _effort(review: Review) -> Iterator[ReviewBlock]:
    recorded = [spent for spent in review.effort.values() if spent]
    if not review.effort:
        return
    if not recorded:
        yield Paragraph("Tool calls were not recorded.")
        return

    def cell(spent: Spending) -> str:
        parts = count(spent.calls), count(round(spent.tokens) or None), seconds(spent.seconds)
        return " / ".join(parts) if spent.calls else GAP

    rows = [
        [
            f"of all queries: {name}" if name == LOADING_AGAIN else name,
            *(cell(own[name]) if own else "not recorded" for own in review.effort.values()),
        ]
        for name in recorded[0]
        if any(own[name].calls for own in recorded)
    ]
    if not rows:
        yield Paragraph("No trial made a tool call.")
        return
    yield Paragraph("Per trial: calls / tokens that they add (estimated) / seconds.")
    yield Table(["activity", *review.effort], rows)
    if names := sorted({name for own in review.indicators.values() for name in own}):
        rows = [[n, *(count(own.get(n)) for own in review.indicators.values())] for n in names]
        yield Table(["the suite's indicator", *review.indicators], rows)


def _changes(review: Review, most_lines: int, rest: str) -> Iterator[ReviewBlock]:
    for change in review.changes:
        lines = change.diff.splitlines()
        same = "" if lines else " No setting and no stored text file differs."
        yield Paragraph(f"From {change.before} to {change.after}.{same}")
        if lines:
            yield Code("\n".join(clipped(line, 500) for line in lines[:most_lines]), "diff")
        if len(lines) > most_lines:
            yield Paragraph(f"And {counted(len(lines) - most_lines, 'more line')}. {rest}")
