"""What the page holds of each trial: all of it while there is room, and else the same share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from casekit.grading.facts import listed
from casekit.results.gradings import Expectation, GraderResult, QueryResult
from casekit.results.records import Trial
from runner.reports.activities import file_size, read_answer
from runner.reports.arms import Arm
from runner.reports.markup import as_written, rendered
from runner.reports.review import Reviewer
from runner.reports.steps import cut, longest_fitting, shown_steps
from runner.reports.trial import (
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
MOST_ROWS = 200
LONGEST_FACT = 2_000


def trial_details(arms: Sequence[Arm], reviewer: Reviewer) -> dict[Path, dict[str, Any]]:
    """By folder. Trials that did not pass get their steps first, and then each cell's first runs.

    The shortest transcripts are read first, so that the room they leave goes to the longer ones.
    """
    trials = [(arm, trial) for arm in arms for trial in arm.trials]
    trials.sort(key=lambda pair: (bool(pair[1].grading.all_passed), pair[1].run))
    chosen = {trial.folder for _, trial in trials[:TRIALS_WITH_STEPS]}
    longest = longest_fitting((file_size(t, "final_answer.md") for _, t in trials), ANSWER_TEXT)
    found, room = {}, STEP_TEXT
    for arm, trial in sorted(trials, key=lambda pair: file_size(pair[1], "transcript.jsonl")):
        is_chosen = trial.folder in chosen
        share = room // len(chosen) if is_chosen else 0
        steps = shown_steps(arm, trial, reviewer.skills[arm.label], share)
        reviewer.count(arm, trial, steps.calls)
        shown = found[trial.folder] = _trial(arm, trial, longest, is_chosen)
        shown["recorded"] = steps.calls is not None
        shown["errors"] = sorted({call.sql_error for call in steps.calls or () if call.sql_error})
        if is_chosen:
            chosen.remove(trial.folder)
            room -= steps.size
            shown |= {"steps": steps.json, "stepsCut": steps.left_out}
    return found


def case_details(arm: Arm, case: str) -> dict[str, Any]:
    """The prompt, criteria and truth, as this arm's own folders recorded them."""
    facts = arm.facts(case)
    graders = {name: _expectation(known) for name, known in expectations_in(facts).items()}
    return {"prompt": facts.prompt if facts else None, "graders": graders}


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
        "rendered": rendered(kept, grading.graders) if kept and render else None,
        "answerCut": len(answer) - len(kept),
        "folder": "/".join(trial.folder.parts[-3:]),
    }


def _grader(result: GraderResult, known: Expectation | None) -> dict[str, Any]:
    facts = [(name, cut(text, LONGEST_FACT)) for name, text in grader_facts(result, known)]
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
