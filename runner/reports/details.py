"""What the page shows of a trial, cut so that the page stays small however many there are."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from casekit.grading.transcript import ToolCall
from casekit.results.gradings import GraderResult, Grading, Outcome
from casekit.results.records import Trial
from runner.agents import is_agent, read_session
from runner.reports.arms import Arm
from runner.reports.phrases import dollars, seconds, trial_marks

ANSWER_TEXT = 12_000_000
CALL_TEXT = 8_000_000
"""Characters, for all trials together."""

TRIALS_WITH_CALLS = 1_000
MOST_CALLS = 200


@dataclass(frozen=True)
class Allowance:
    answer: int
    calls: int
    """Characters for each trial."""
    with_calls: frozenset[Path]

    @classmethod
    def of(cls, arms: Sequence[Arm]) -> "Allowance":
        """Trials that did not pass get their tool calls first, and then each cell's first runs."""
        trials = [trial for arm in arms for trial in arm.trials]
        trials.sort(key=lambda trial: (bool(trial.grading.all_passed), trial.run))
        chosen = frozenset(trial.folder for trial in trials[:TRIALS_WITH_CALLS])
        return cls(
            min(100_000, ANSWER_TEXT // len(trials)), min(200_000, CALL_TEXT // len(chosen)), chosen
        )


def standing(grading: Grading) -> str:
    """The outcome, with `scored` told apart."""
    if grading.outcome is not Outcome.SCORED:
        return grading.outcome.value
    return {True: "passed", False: "failed", None: "no_grader"}[grading.all_passed]


def details(arm: Arm, trial: Trial, allowance: Allowance) -> dict[str, Any]:
    grading = trial.grading
    answer = _read(trial.folder / "final_answer.md").decode("utf-8", "replace")
    shown: dict[str, Any] = {
        "name": arm.run_name(trial),
        "standing": standing(grading),
        "facts": [
            "no score" if grading.score is None else f"score {grading.score:.2f}",
            f"cost {dollars(grading.indicators.get('cost_usd'))}",
            seconds(grading.indicators.get("duration_s")),
            *trial_marks(grading),
        ],
        "reason": grading.reason,
        "graders": [[g.name, g.passed, g.scored, _evidence(g)] for g in grading.graders],
        "answer": list(marked(answer[: allowance.answer], grading.graders)),
        "answerCut": max(0, len(answer) - allowance.answer),
        "folder": "/".join(trial.folder.parts[-3:]),
    }
    agent = arm.setup.agent.partition(":")[0]
    if trial.folder in allowance.with_calls and is_agent(agent):
        stored = _read(trial.folder / "transcript.jsonl")
        calls = read_session(agent, stored, "", 0, False).transcript.calls
        room = allowance.calls // (2 * min(len(calls), MOST_CALLS) or 1)
        shown["calls"] = [_call(call, room) for call in calls[:MOST_CALLS]]
        shown["callCount"] = len(calls)
    return shown


def marked(answer: str, graders: Sequence[GraderResult]) -> Iterator[tuple[str, list[int]]]:
    """The answer in pieces, each with the graders whose evidence it is.

    It is cut here since spans count characters, and a browser's strings count UTF-16 units.
    """
    spans = [(*span, place) for place, grader in enumerate(graders) for span in grader.spans]
    inner = {edge for start, end, _ in spans for edge in (start, end) if 0 < edge < len(answer)}
    for left, right in pairwise(sorted({0, len(answer), *inner})):
        owners = {place for start, end, place in spans if start <= left and right <= end}
        yield answer[left:right], sorted(owners)


def _evidence(grader: GraderResult) -> str:
    """A label changes the verdict and not the evidence, so the two may seem to disagree."""
    return ("(overruled by a label) " if grader.label else "") + _cut(grader.evidence, 1000)


def _call(call: ToolCall, room: int) -> tuple[str, str, str, bool]:
    command = call.input.get("command") if call.name == "Bash" else None
    given = command if isinstance(command, str) else json.dumps(call.input, ensure_ascii=False)
    given = _cut(given, room + room // 2)
    output = _cut(call.output, max(room // 2, 2 * room - len(given)))
    return _cut(call.name, 100), given, output, call.is_error


def _cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}… [{len(text) - room:,} more characters]"


def _read(path: Path) -> bytes:
    """A link in a downloaded folder must not bring one of the user's files into the page."""
    return path.read_bytes() if path.is_file() and not path.is_symlink() else b""
