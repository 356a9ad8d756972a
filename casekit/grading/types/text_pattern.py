"""`type: regex`: a pattern is in the text, is not, or is there so many times."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import Check, Judge, Target, Verdict, Work
from casekit.grading.headline import wrong_headline

MARKED = 20
"""The most matches that a verdict keeps the places of."""


@dataclass(frozen=True)
class TextPattern(Check):
    pattern: str
    flags: str
    count: int | None
    """The exact number of matches that passes. None for one or more."""
    target: Target
    rivals: tuple[str, ...]
    """Names that fail the text where it announces one of them in the place of the match."""
    not_after: tuple[str, ...]
    """Words that give a name another role, as `held by` does. A match right behind them is none."""

    @property
    def reads(self) -> Target:
        return self.target

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        text = self.target.read(work)
        found = patterns.spans(self.pattern, text, self.flags)
        if self.not_after:
            found = [span for span in found if not self._has_another_role(text, span[0])]
        passed = bool(found) if self.count is None else len(found) == self.count
        evidence = f"{len(found)} match(es) for /{self.pattern}/ in {self.target}"
        if passed and found and self.rivals and (wrong := wrong_headline(text, found, self.rivals)):
            passed, found = False, [wrong]
            evidence += f', but only in passing: the answer announces "{text[slice(*wrong)]}"'
        return Verdict(passed, evidence, tuple(found[:MARKED]) if self.target.is_answer else ())

    def _has_another_role(self, text: str, start: int) -> bool:
        before = text[max(start - 80, 0) : start].rstrip(" *_`|:=\"'").casefold()
        return before.endswith(self.not_after)


def parse(settings: Mapping[str, Any]) -> TextPattern:
    match = settings.get("match", "contains")
    counts = {"contains": None, "not_contains": 0}
    return TextPattern(
        pattern=settings["pattern"],
        flags="".join(flag for flag in "is" if flag in settings.get("flags", "")),
        count=counts[match] if match in counts else int(match.removeprefix("count:")),
        target=Target.parse(settings),
        not_after=tuple(words.casefold() for words in settings.get("not_after", ()) if words),
        rivals=tuple(filter(str.strip, settings.get("rivals", ()))),
    )
