"""`type: choice`: the answer picks one of some options."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import MOST_SPANS, Span, Target, Verdict
from casekit.grading.claims import Ask, Item
from casekit.grading.facts import UNKNOWN, expected_values
from casekit.grading.names import Spellings
from casekit.grading.offline import headline
from casekit.grading.types.name import Name, with_naive

_SENTENCE_END = re.compile(r"\n|[.!?;]\s|[。！？；]")


@dataclass(frozen=True, kw_only=True)
class Choice(Name):
    options: Mapping[str, tuple[str, ...]]
    """Each with its aliases."""
    near: str | None = None
    """For the rules alone: what the choice is about, where an answer makes several."""

    @cached_property
    def ask(self) -> Ask:
        return Ask("choice", self.question, options=tuple(sorted(self.options)))

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(Item(option, "") for option in self.expected[:1])

    def wrong_items(self) -> Iterator[tuple[str, tuple[Item, ...]]]:
        others = (option for option in self.options if option not in self.expected)
        return (("another option", (Item(option, ""),)) for option in others)

    def pattern(self) -> None:
        """An answer may weigh every option, so a search for one proves nothing."""

    def criteria(self) -> str:
        return f"{super().criteria()}\nThe possible answers are: {'; '.join(self.ask.options)}."

    def accepts(self, name: str) -> bool:
        return name in self.expected

    def contradicts(self, value: Any) -> bool:
        return isinstance(value, str) and value in self.options and not self.accepts(value)

    def _offers_a_value(self, text: str) -> bool:
        return bool(self._rival_places(text, ()))

    def _option_places(self, text: str, option: str) -> list[Span]:
        others = tuple(other for other in self.options if other != option)
        spellings = Spellings((option, *self.options[option]), "phrase", others)
        found = patterns.spans(spellings.pattern(), text)
        return [span for span in found if not _is_part_of_a_sentence(text, span)]

    def _places(self, text: str, prompt: str) -> list[Span]:
        return sorted(s for option in self.expected for s in self._option_places(text, option))

    def _rival_places(self, text: str, own: Sequence[Span]) -> list[Span]:
        others = (option for option in self.options if option not in self.expected)
        found = (span for other in others for span in self._option_places(text, other)[:MOST_SPANS])
        return sorted(span for span in found if not headline.overlaps(span, own))

    def _weigh(self, text: str, found: Sequence[Span], rivals: Sequence[Span]) -> Verdict:
        """The option that comes first is the one chosen, unless the right one stands out."""
        if self.near:
            return self._weigh_near(text, found, rivals, self.near)
        verdict = headline.weigh(text, found, rivals)
        first = min(headline.affirmed(text, rivals), default=None)
        if not (verdict.passed and first and first < verdict.spans[0]):
            return verdict
        if any(headline.stands_out(text, span) for span in verdict.spans):
            return verdict
        said = text[slice(*first)]
        return Verdict(False, f'after "{said}"', (first,), said=said, unconfirmed=True)

    def _weigh_near(
        self, text: str, found: Sequence[Span], rivals: Sequence[Span], near: str
    ) -> Verdict:
        """Fails only where the sentences about `near` have another option, and not this one."""
        ends = [end.end() for end in _SENTENCE_END.finditer(text)]
        about = {bisect(ends, start) for start, _ in patterns.spans(near, text, "i")}
        own, others = (
            [span for span in headline.affirmed(text, spans) if bisect(ends, span[0]) in about]
            for spans in (found, rivals)
        )
        if others and not own:
            said = text[slice(*others[0])]
            return Verdict(False, f'for /{near}/ it gives "{said}"', (others[0],), said=said)
        verdict = headline.weigh(text, own or found, ())
        return replace(verdict, unconfirmed=bool(others if own else rivals))


def _is_part_of_a_sentence(text: str, span: Span) -> bool:
    """Whether it is the `no` of `no frames`, which answers nothing."""
    is_particle = text[slice(*span)].lower() in ("yes", "no")
    return is_particle and re.match(r"[*_]* [^\W\d]", text[span[1] : span[1] + 5]) is not None


def parse(settings: Mapping[str, Any]) -> Choice:
    options, expected = (
        tuple(map(str.strip, settings["options"])),
        tuple(map(str.strip, expected_values(settings))),
    )
    aliases = settings.get("aliases", {})
    if len({option.casefold() for option in options}) < max(len(options), 2):
        raise ValueError("`options` must be two or more, and each must differ from the others.")
    if UNKNOWN in map(str.lower, options):
        raise ValueError("`options` cannot hold `unknown`: an answer may always say that.")
    for key, names in (("expected", expected), ("aliases", aliases)):
        if strays := [name for name in names if name not in options]:
            raise ValueError(f"`{key}` has `{strays[0]}`, which is not one of the options.")
    choice = Choice(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=expected,
        options={option: tuple(aliases.get(option, ())) for option in options},
        near=settings.get("near") or None,
    )
    return with_naive(choice, settings)
