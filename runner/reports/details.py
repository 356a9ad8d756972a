"""What the page holds of each trial: all of it while there is room, and else the same share."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from casekit.grading.facts import listed
from casekit.results.gradings import Expectation, GraderResult, QueryResult
from casekit.results.records import Trial
from runner.reports.activities import Activity, Call, Step, file_size, read_answer, sql_spans
from runner.reports.arms import Arm
from runner.reports.markup import Node, as_written, rendered
from runner.reports.review import Reviewer
from runner.reports.trial import (
    call_notes,
    expectations_in,
    failed_first,
    figures_of,
    grader_facts,
    standing,
)

ANSWER_TEXT = 6_000_000
STEP_TEXT = 20_000_000
"""Characters, for all trials together."""

TRIALS_WITH_STEPS = 1_000
MOST_STEPS = 500
MOST_ROWS = 200
LONGEST_FACT = 2_000


def trial_details(arms: Sequence[Arm], reviewer: Reviewer) -> dict[Path, dict[str, Any]]:
    """By folder. Trials that did not pass get their steps first, and then each cell's first runs.

    The shortest transcripts are read first, so that the room they leave goes to the longer ones.
    """
    trials = [(arm, trial) for arm in arms for trial in arm.trials]
    trials.sort(key=lambda pair: (bool(pair[1].grading.all_passed), pair[1].run))
    chosen = {trial.folder for _, trial in trials[:TRIALS_WITH_STEPS]}
    longest = _longest((file_size(t, "final_answer.md") for _, t in trials), ANSWER_TEXT)
    found, room = {}, STEP_TEXT
    for arm, trial in sorted(trials, key=lambda pair: file_size(pair[1], "transcript.jsonl")):
        steps = reviewer.read(arm, trial)
        shown = found[trial.folder] = _trial(arm, trial, longest, trial.folder in chosen)
        shown["recorded"] = steps is not None
        if trial.folder in chosen:
            sizes = [len(text) for step in (steps or ())[:MOST_STEPS] for text in _texts(step)]
            each = _longest(sizes, room // len(chosen))
            room -= sum(min(size, each) for size in sizes)
            chosen.remove(trial.folder)
            shown["steps"] = [_step(step, each) for step in (steps or ())[:MOST_STEPS]]
            shown["stepsCut"] = max(0, len(steps or ()) - MOST_STEPS)
        calls = (step for step in steps or () if isinstance(step, Call))
        shown["errors"] = sorted({call.sql_error for call in calls if call.sql_error})
    return found


def case_details(arm: Arm, case: str) -> dict[str, Any]:
    """The prompt, criteria and truth, as this arm's own folders recorded them."""
    facts = arm.facts(case)
    graders = {name: _expectation(known) for name, known in expectations_in(facts).items()}
    return {"prompt": facts.prompt if facts else None, "graders": graders}


def _longest(sizes: Iterable[int], room: int) -> int:
    """The length to which texts of these sizes must be cut, so that together they fit."""
    ordered = sorted(sizes)
    for place, size in enumerate(ordered):
        if size > (share := room // (len(ordered) - place)):
            return share
        room -= size
    return max(ordered, default=0)


def _texts(step: Step) -> tuple[str, ...]:
    return (step,) if isinstance(step, str) else (step.input, step.output)


def _trial(arm: Arm, trial: Trial, longest: int, render: bool) -> dict[str, Any]:
    grading, answer = trial.grading, read_answer(trial)
    known, kept = expectations_in(arm.facts(trial.case)), answer[:longest]
    return {
        "name": arm.run_name(trial),
        "standing": standing(grading),
        "score": grading.score,
        "facts": figures_of(grading),
        "reason": grading.reason,
        "graders": [_grader(g, known.get(g.name)) for g in failed_first(grading.graders)],
        "written": as_written(kept, grading.graders) if kept else None,
        "rendered": rendered(kept) if kept and render else None,
        "answerCut": len(answer) - len(kept),
        "folder": "/".join(trial.folder.parts[-3:]),
    }


def _grader(result: GraderResult, known: Expectation | None) -> dict[str, Any]:
    facts = [(name, _cut(text, LONGEST_FACT)) for name, text in grader_facts(result, known)]
    return {"name": result.name, "passed": result.passed, "scored": result.scored, "facts": facts}


def _expectation(known: Expectation) -> dict[str, Any]:
    return {
        "criteria": known.criteria,
        "truth": list(map(_query, known.truth)),
        "naive": list(map(_query, known.naive)),
    }


def _query(query: QueryResult) -> dict[str, Any]:
    rows = [] if query.value is None else listed(query.value)
    cells = [[c if isinstance(c, str) else json.dumps(c) for c in listed(row)] for row in rows]
    more = max(0, len(rows) - MOST_ROWS)
    return {"sql": query.sql.strip(), "says": query.says, "rows": cells[:MOST_ROWS], "more": more}


def _step(step: Step, room: int) -> dict[str, Any]:
    if isinstance(step, str):
        text = _cut(step.strip(), room)
        return {"message": rendered(text) or as_written(text)}
    return {
        "tool": _cut(step.tool, 100),
        "notes": call_notes(step),
        "failed": step.is_error,
        "folded": step.activity is Activity.SKILL,
        "input": ["pre", {"className": "input"}, *_with_sql(_cut(step.input, room))],
        "output": _cut(step.output.rstrip(), room),
    }


def _with_sql(text: str) -> Iterator[Node]:
    position = 0
    for start, end in sql_spans(text):
        yield from (text[position:start], ["code", {"className": "sql"}, text[start:end]])
        position = end
    yield text[position:]


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}… [{len(text) - room:,} more characters]"
