"""`type: regex`: a pattern is in the text, is not, or is there so many times."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import MOST_SPANS, Check, Judge, Search, Target, Verdict, Work
from casekit.grading.offline import headline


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
    """Ignore a match that directly follows one of these words, such as `held by`."""

    @property
    def search(self) -> Search:
        return Search(self.pattern, self.flags, self.count)

    @property
    def weighs_rivals(self) -> bool:
        return bool(self.rivals)

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        text = self.target.read(work)
        found = patterns.spans(self.pattern, text, self.flags)
        if self.not_after:
            found = headline.after_other_words(text, found, self.not_after)
        passed = bool(found) if self.count is None else len(found) == self.count
        evidence = f"{len(found)} match(es) for /{self.pattern}/ in {self.target}"
        verdict = Verdict(passed, evidence, tuple(found[:MOST_SPANS]))
        if passed and found and self.rivals:
            rivals = headline.rival_places(text, self.rivals, verdict.spans)
            weighed = headline.weigh(text, found, rivals)
            if weighed.passed:
                verdict = replace(verdict, unconfirmed=weighed.unconfirmed)
            else:
                verdict = replace(weighed, evidence=f"{evidence}, but {weighed.evidence}")
        return verdict if self.target.is_answer else replace(verdict, spans=())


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
