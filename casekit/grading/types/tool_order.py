"""`type: tool_order`: the first call of one kind came before the first of another."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casekit.grading.check import Check, Judge, Verdict, Work
from casekit.grading.types.tool_used import CallFilter


@dataclass(frozen=True)
class ToolOrder(Check):
    before: CallFilter
    after: CallFilter

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        places, said = [], []
        for wanted in (self.before, self.after):
            calls = enumerate(work.transcript.calls, 1)
            place = next((number for number, call in calls if wanted.admits(call)), None)
            if place is None:
                return Verdict(False, f"{wanted.tool}{wanted.matching} was never called")
            places.append(place)
            said.append(f"{wanted.tool}{wanted.matching} was first call {place}")
        return Verdict(places[0] < places[1], "; ".join(said))


def parse(settings: Mapping[str, Any]) -> ToolOrder:
    return ToolOrder(_calls(settings["before"]), _calls(settings["after"]))


def _calls(step: str | Mapping[str, str]) -> CallFilter:
    if isinstance(step, str):
        return CallFilter(step)
    return CallFilter(step["tool"], step.get("input_match"))
