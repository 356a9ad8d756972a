"""A fact: one typed value that an answer must claim. Its kinds are in `types/`."""

import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeGuard

from casekit.grading.check import Check, Judge, Span, Target, Verdict, Work
from casekit.grading.claims import Ask, Claim, Item, Said, Status
from casekit.grading.numbers.units import MEASURES
from casekit.grading.quotes import check_claim, quote_span
from casekit.grading.text import visible
from casekit.text import clipped

UNKNOWN = "unknown"
"""What a fact expects where the trace cannot tell."""

_LONGEST = 400
_OF_THE_TRACE = re.compile(r"(?i)(?<![a-z])(?:trace|record|captur)|记录|采集|跟踪|追踪")
_CANNOT_TELL = re.compile(
    r"(?i)\b(?:can(?:not|'t| not)|could(?:n't| not)|unable to|no way to|(?:im|not )possible to)"
    r"(?: \w+){0,2} (?:tell|told|say|said|know|determin|answer|measur|comput|identif|find|give)"
    r"|\b(?:trace|recording|capture|file)\b[^.\n]{0,40}\b(?:(?:holds|has|contains|records|shows)"
    r" (?:no|only one)|lacks|does(?: not|n't) (?:hold|have|contain|record|show|include))\b"
    r"|\b(?:was|were|is|are)(?: not|n't| never) (?:recorded|captured|in the trace)\b"
    r"|\bthere (?:is|are|was|were)(?: no|(?:n't| not) any)\b|\b(?:is|are|remains) unknown\b"
    r"|\b(?:found|see|saw) no\b|\bno [^.\n]{1,40} (?:was|were|is|are) (?:recorded|captured|found)"
    r"|无法|不能确定|未(?:记录|包含|采集)|没有(?:记录|包含|采集|任何)"
)


@dataclass(frozen=True, kw_only=True)
class Fact(Check):
    """A grader that compares what an answer claims with the expected value.

    With a reader, `compare` gets its claim. Without one, `grade` reads the answer by rules.
    """

    expected: tuple[Any, ...] | None
    question: str = ""
    """The grader's `ask`."""
    target: Target
    naive: tuple[tuple[str, Self], ...] = ()
    """For each tempting wrong method: its `why`, and this fact expecting the value it gives."""

    @property
    @abstractmethod
    def ask(self) -> Ask | None:
        """What the reader is told. None where only rules read the answer."""

    @property
    def is_unknown(self) -> bool:
        """Whether the right answer is that it cannot be known."""
        return not self.expected

    @property
    @abstractmethod
    def wanted(self) -> str:
        """The expected value in words, where it is known."""

    @abstractmethod
    def pattern(self) -> str | None:
        """A Python pattern that a right answer matches. None where no pattern can stand for it."""

    @abstractmethod
    def _compare(self, said: Sequence[Said]) -> Verdict:
        """The verdict on claimed values, all of which must be right. Its evidence is a suffix."""

    @abstractmethod
    def _by_rules(self, text: str, prompt: str) -> Verdict:
        """The verdict with no reader, where the value is known."""

    @abstractmethod
    def _offers_a_value(self, text: str) -> bool:
        """Whether the text may claim a value, as far as rules can tell."""

    @property
    @abstractmethod
    def items(self) -> tuple[Item, ...]:
        """The expected value as the items of a claim, with no quotes."""

    @abstractmethod
    def wrong_items(self) -> Iterator[tuple[str, tuple[Item, ...]]]:
        """Values that must fail, each with what is wrong with it."""

    @abstractmethod
    def contradicts(self, value: Any) -> bool:
        """Whether a query's `value` is certainly not the expected value."""

    def unproven(self, values: Sequence[Any]) -> str | None:
        """An accepted value that none of the truth blocks' `values` gives."""
        return None

    def find(self, sentence: str) -> Sequence[Said]:
        """Where a sentence has the expected value, or its members, whatever it says of them."""
        return ()

    @property
    def depends_on_names(self) -> bool:
        """Whether `about` can change it."""
        return False

    def about(self, names: Sequence[str]) -> Self:
        """The fact, for an answer that gave these names to the case's other facts."""
        return self

    @property
    def is_one_phrase(self) -> bool:
        """Whether the value is a number or a name, which another can replace in a sentence."""
        return not self.is_unknown and (self.ask is None or self.ask.kind in ("number", "name"))

    def is_revealed_by(self, near: str) -> bool:
        """Whether another grader's `near` pattern spells out the expected value."""
        return False

    @property
    def subject_pattern(self) -> str | None:
        """The grader's `near`."""
        return None

    @property
    def asks_model(self) -> bool:
        return self.ask is not None

    @property
    def expected_text(self) -> str:
        return UNKNOWN if self.is_unknown else self.wanted

    def criteria(self) -> str:
        """The fact as criteria for a judge."""
        asked = f"Consider only this: {self.question}\n" if self.question else ""
        if self.is_unknown:
            return (
                f"{asked}Pass an answer that says that the trace cannot tell this, or holds no "
                "such thing. Fail one that does not say so, or that presents a value as found."
            )
        return (
            f"{asked}The right answer is: {self.wanted}.\nPass an answer that claims this. Fail "
            "one that claims something else, only mentions it, or does not choose among several."
        )

    def for_perfetto(self) -> Mapping[str, Any]:
        pattern = None if self.is_unknown else self.pattern()
        if pattern is None:
            return {"type": "llm", "criteria": self.criteria()}
        return {"type": "regex", "pattern": pattern}

    def compare(self, claim: Claim, answer: str, prompt: str = "") -> Verdict:
        """The verdict on a claim. Raises GraderFault where the answer does not bear it out."""
        assert self.ask
        said = check_claim(self.ask, claim, answer, prompt)
        if claim.status is Status.NONE:
            return self._finished(Verdict(False, "the answer gives none"), answer)
        if claim.status is Status.UNKNOWN:
            span = quote_span(claim, answer)
            return self._finished(self._on_unknown(visible(answer).text, span), answer)
        claimed = ", ".join(map(str, said)) or "none"
        verdict = self._compare(said)
        all_are_right = self.ask.kind != "list" and said and verdict.passed
        if claim.status is Status.SEVERAL and not all_are_right:
            evidence = "the answer gives several without choosing" + f": {claimed}" * bool(said)
            return self._finished(Verdict(False, evidence, tuple(s.span for s in said)), answer)
        if self.is_unknown:
            verdict = replace(verdict, passed=_finds_none_recorded(self.ask, claim, said))
        methods = (why for why, wrong in self.naive if wrong._compare(said).passed)
        verdict = replace(
            verdict,
            evidence=f"the answer claims {clipped(claimed, _LONGEST)}{verdict.evidence}",
            spans=tuple(each.span for each in said) or (quote_span(claim, answer),),
            naive=None if verdict.passed else next(methods, None),
        )
        return self._finished(verdict, answer)

    def grade(self, work: Work, judge: Judge | None) -> Verdict:
        answer = self.target.read(work)
        text = visible(answer).text
        if not self.is_unknown:
            verdict = self._by_rules(text, work.prompt)
            for why, wrong in () if verdict.passed else self.naive:
                if (made := wrong._by_rules(text, work.prompt)).passed:
                    verdict = replace(
                        verdict, said=made.said, said_number=made.said_number, naive=why
                    )
                    break
        elif found := _CANNOT_TELL.search(text):
            verdict = self._on_unknown(text, found.span())
            verdict = replace(verdict, unconfirmed=self._offers_a_value(text))
        else:
            evidence = "read no words that say so"
            verdict = Verdict(False, evidence, unconfirmed=bool(text.strip()))
        return self._finished(verdict, answer)

    def _on_unknown(self, text: str, span: Span) -> Verdict:
        evidence = f'the answer says that it cannot be known: "{clipped(text[slice(*span)])}"'
        return Verdict(self.is_unknown, evidence, (span,), said=UNKNOWN)

    def _finished(self, verdict: Verdict, answer: str) -> Verdict:
        """Adds what was expected, and moves the spans from the visible text to the answer."""
        spans = map(visible(answer).original, verdict.spans) if self.target.is_answer else ()
        method = f" (the naive method: {verdict.naive})" if verdict.naive else ""
        return replace(
            verdict,
            evidence=f"expected {self.expected_text}; {verdict.evidence}{method}",
            spans=tuple(spans),
            expected=self.expected_text,
        )


def _finds_none_recorded(ask: Ask, claim: Claim, said: Sequence[Said]) -> bool:
    """Whether a count of 0 or an empty list is said of the trace, and not of what happened.

    "The trace has no janky frames" is true where frames were not recorded. "No frame was janky" is
    not.
    """
    is_count = ask.kind == "number" and ask.measure == MEASURES["count"]
    is_zero = is_count and not any(number.value for each in said for number in each.numbers)
    quotes = " ".join((claim.quote, *(item.quote for item in claim.items)))
    return (is_zero or not said) and _OF_THE_TRACE.search(quotes) is not None


def naive_values(settings: Mapping[str, Any]) -> Iterator[tuple[str, Any, Any]]:
    """For each naive method of a grader: its `why`, its value, and the true query's value."""
    truth = settings.get("truth", [])
    for block in truth if isinstance(truth, list) else [truth]:
        for method in block.get("naive", ()):
            if method.get("value") is not None:
                yield method["why"], method["value"], block.get("value")


def expects_unknown(settings: Mapping[str, Any]) -> bool:
    return str(settings["expected"]).strip().lower() == UNKNOWN


def expected_values(settings: Mapping[str, Any]) -> list[Any]:
    """The values of which any passes. Empty for `unknown`."""
    return [] if expects_unknown(settings) else listed(settings["expected"])


def is_finite(value: object) -> TypeGuard[int | float]:
    return isinstance(value, int | float) and math.isfinite(value)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
