"""A trial's steps as the page shows them. They are cached, since no grading changes them."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from casekit import cache
from casekit.identity import code_identity
from casekit.results.records import Trial
from runner.agents import AGENT_NAMES
from runner.reports.activities import Activity, Call, Step, read_transcript, sql_spans, steps_in
from runner.reports.arms import Arm
from runner.reports.markup import Node, rendered
from runner.reports.review import KEPT_SQL
from runner.reports.skills import Skill
from runner.reports.trial import call_notes
from runner.scoring.keys import source_hash

MOST_STEPS = 500

_WORTH_CACHING = 10_000
"""Bytes of transcript. A shorter one is read as quickly as a cache entry is written."""
_RUNNER = Path(__file__).parents[1]


class Steps(msgspec.Struct):
    calls: list[Call] | None
    """With only the text that a review needs. None where calls were not recorded."""
    json: msgspec.Raw
    size: int
    """The characters of text that `json` holds."""
    left_out: int


def shown_steps(arm: Arm, trial: Trial, skill: Skill, room: int) -> Steps:
    """With texts cut so that together they have at most `room` characters."""
    transcript = read_transcript(trial)
    # So that one more trial in the folder does not change every key.
    room -= room % 10 ** max(len(str(room)) - 2, 0)
    if len(transcript) < _WORTH_CACHING or arm.setup.agent_name not in AGENT_NAMES:
        return _shown(steps_in(arm, transcript, skill), room)
    code, digest = code_identity() + source_hash(_RUNNER), hashlib.sha256(transcript).hexdigest()
    key = f"steps {code} {arm.setup.agent} {skill.key} {digest} {room}"
    if stored := cache.get(key):
        return msgspec.json.decode(stored, type=Steps)
    steps = _shown(steps_in(arm, transcript, skill), room)
    cache.put(key, msgspec.json.encode(steps))
    return steps


def _shown(steps: list[Step] | None, room: int) -> Steps:
    first = (steps or [])[:MOST_STEPS] if room else []
    sizes = [len(text) for step in first for text in _texts(step)]
    each = longest_fitting(sizes, room)
    calls = [
        replace(call, input="" if call.sql else call.input[:KEPT_SQL], output="")
        for call in steps or ()
        if isinstance(call, Call)
    ]
    return Steps(
        None if steps is None else calls,
        msgspec.Raw(msgspec.json.encode([_step(step, each) for step in first])),
        sum(min(size, each) for size in sizes),
        len(steps or ()) - len(first),
    )


def longest_fitting(sizes: Iterable[int], room: int) -> int:
    """The length to which texts of these sizes must be cut, so that together they fit."""
    ordered = sorted(sizes)
    for place, size in enumerate(ordered):
        if size > (share := room // (len(ordered) - place)):
            return share
        room -= size
    return max(ordered, default=0)


def _texts(step: Step) -> tuple[str, ...]:
    return (step,) if isinstance(step, str) else (step.input, step.output)


def _step(step: Step, room: int) -> dict[str, Any]:
    if isinstance(step, str):
        return {"message": rendered(cut(step.strip(), room))}
    return {
        "tool": cut(step.tool, 100),
        "notes": call_notes(step),
        "failed": step.is_error,
        "folded": step.activity is Activity.SKILL,
        "input": ["pre", {"className": "input"}, *_with_sql(cut(step.input, room))],
        "output": cut(step.output.rstrip(), room),
    }


def _with_sql(text: str) -> Iterator[Node]:
    position = 0
    for start, end in sql_spans(text):
        yield from (text[position:start], ["code", {"className": "sql"}, text[start:end]])
        position = end
    yield text[position:]


def cut(text: str, room: int) -> str:
    return text if len(text) <= room else f"{text[:room]}… [{len(text) - room:,} more characters]"
