"""`type: tool_used`, `bash` and `tool_order`: how often and in what order tools were called."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from casekit.grading import patterns
from casekit.grading.check import Check, Judge, Verdict, Work
from casekit.grading.transcript import ToolCall

NO_CALLS = "skipped: the agent does not report its tool calls"


class CallFilter(NamedTuple):
    tool: str
    input_match: str = ""

    def admits(self, call: ToolCall) -> bool:
        if call.name != self.tool:
            return False
        return not self.input_match or patterns.matches(self.input_match, call.input_text)

    @property
    def matching(self) -> str:
        return f" matching /{self.input_match}/" if self.input_match else ""


@dataclass(frozen=True)
class ToolUsed(Check):
    calls: CallFilter
    least: int
    most: int | None

    @property
    def needed_calls(self) -> tuple[CallFilter, ...]:
        return (self.calls,) if self.least else ()

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        if not work.transcript.calls_recorded:
            return Verdict(None, NO_CALLS)
        count = sum(map(self.calls.admits, work.transcript.calls))
        return Verdict(
            passed=self.least <= count and (self.most is None or count <= self.most),
            evidence=f"{self.calls.tool} called {count} time(s){self.calls.matching}",
        )


def parse(settings: Mapping[str, Any]) -> ToolUsed:
    calls = CallFilter(settings["tool"], settings.get("input_match") or "")
    return ToolUsed(calls, settings.get("min", 1), settings.get("max"))


def parse_bash(settings: Mapping[str, Any]) -> ToolUsed:
    return parse({**settings, "tool": "Bash", "input_match": settings["pattern"]})


@dataclass(frozen=True)
class ToolOrder(Check):
    before: CallFilter
    after: CallFilter

    @property
    def needed_calls(self) -> tuple[CallFilter, ...]:
        return self.before, self.after

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        if not work.transcript.calls_recorded:
            return Verdict(None, NO_CALLS)
        places, said = [], []
        for wanted in (self.before, self.after):
            calls = enumerate(work.transcript.calls, 1)
            place = next((number for number, call in calls if wanted.admits(call)), None)
            if place is None:
                return Verdict(False, f"{wanted.tool}{wanted.matching} was never called")
            places.append(place)
            said.append(f"{wanted.tool}{wanted.matching} was first call {place}")
        return Verdict(places[0] < places[1], "; ".join(said))


def parse_order(settings: Mapping[str, Any]) -> ToolOrder:
    return ToolOrder(_calls(settings["before"]), _calls(settings["after"]))


def _calls(step: str | Mapping[str, str]) -> CallFilter:
    if isinstance(step, str):
        return CallFilter(step)
    return CallFilter(step["tool"], step.get("input_match") or "")
