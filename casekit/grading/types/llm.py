"""`type: llm`: a judge holds the text against written criteria."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casekit.grading.check import Check, Judge, Question, Target, Verdict, Work


@dataclass(frozen=True)
class Llm(Check):
    criteria: str
    focus: str
    target: Target

    @property
    def needs_judge(self) -> bool:
        return True

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        if judge is None:
            return Verdict(None, "skipped: no judge")
        answer = self.target.read(work)
        if not answer.strip():
            return Verdict(False, "empty answer")
        return judge(Question(self.criteria, self.focus, answer, work.prompt))


def parse(settings: Mapping[str, Any]) -> Llm:
    return Llm(
        settings["criteria"].strip(), settings.get("focus", "").strip(), Target.parse(settings)
    )
