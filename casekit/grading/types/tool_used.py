"""`type: tool_used` and `type: bash`: how often the agent called a tool."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import Check, Judge, Verdict, Work
from casekit.grading.transcript import ToolCall


@dataclass(frozen=True)
class CallFilter:
    tool: str
    input_match: str | None = None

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

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        count = sum(map(self.calls.admits, work.transcript.calls))
        return Verdict(
            passed=self.least <= count and (self.most is None or count <= self.most),
            evidence=f"{self.calls.tool} called {count} time(s){self.calls.matching}",
        )


def parse(settings: Mapping[str, Any]) -> ToolUsed:
    calls = CallFilter(settings["tool"], settings.get("input_match"))
    return ToolUsed(calls, settings.get("min", 1), settings.get("max"))


def parse_bash(settings: Mapping[str, Any]) -> ToolUsed:
    return parse({**settings, "tool": "Bash", "input_match": settings["pattern"]})
