"""`type: name`: the answer names one thing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from casekit.grading import patterns
from casekit.grading.check import MOST_SPANS, Span, Target, Verdict
from casekit.grading.claims import Ask, Item, Said
from casekit.grading.facts import UNKNOWN, Fact, expected_values, naive_values
from casekit.grading.names import UNHEARD_OF, Spellings, a_member
from casekit.grading.offline import headline
from casekit.text import clipped


@dataclass(frozen=True, kw_only=True)
class Name(Fact):
    expected: tuple[str, ...]
    """Any of them passes. Empty where it is unknown."""
    aliases: tuple[str, ...] = ()
    form: str | None = None
    rivals: tuple[str, ...] = ()
    not_after: tuple[str, ...] = ()

    @cached_property
    def ask(self) -> Ask:
        return Ask("name", self.question)

    @property
    def weighs_rivals(self) -> bool:
        return bool(self.rivals)

    @property
    def wanted(self) -> str:
        return " or ".join(self.expected)

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings((*self.expected, *self.aliases), self.form, self.rivals)

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(Item(a_member(name), "") for name in self.expected[:1])

    def wrong_items(self) -> Iterator[tuple[str, tuple[Item, ...]]]:
        yield "another name", (Item(UNHEARD_OF, ""),)

    def pattern(self) -> str | None:
        return None if self.is_unknown else self.spellings.pattern()

    def accepts(self, name: str) -> bool:
        return not self.is_unknown and self.spellings.is_meant_by(name)

    def contradicts(self, value: Any) -> bool:
        return isinstance(value, str) and not self.accepts(value)

    def is_revealed_by(self, near: str) -> bool:
        return any(patterns.matches(near, name, "i") for name in (*self.expected, *self.aliases))

    def find(self, sentence: str) -> Sequence[Said]:
        return [Said(span, sentence[slice(*span)]) for span in self._places(sentence, "")]

    def _compare(self, said: Sequence[Said]) -> Verdict:
        names = [next(filter(self.accepts, each.names), each.name) for each in said]
        if doubt := next(filter(None, (each.doubt for each in said)), None):
            return Verdict(False, f", but {doubt}")
        if not names or all(map(self.accepts, names)):
            return Verdict(bool(names), "", said=next(iter(names), None))
        # A rival's own spelling, so that trials which agree on it say the same.
        known = (r for r in self.rivals if Spellings((r,), self.form).is_meant_by(names[0]))
        return Verdict(False, "", said=next(known, names[0]))

    def _offers_a_value(self, text: str) -> bool:
        return headline.other_names(text) or bool(self._rival_places(text, ()))

    def _places(self, text: str, prompt: str) -> list[Span]:
        found = patterns.spans(self.spellings.pattern(prompt), text)
        return headline.after_other_words(text, found, self.not_after) if self.not_after else found

    def _rival_places(self, text: str, own: Sequence[Span]) -> list[Span]:
        return headline.rival_places(text, self.rivals, own)

    def _by_rules(self, text: str, prompt: str) -> Verdict:
        found = self._places(text, prompt)
        rivals = self._rival_places(text, found[:MOST_SPANS])
        if not found:
            given = headline.affirmed(text, rivals)[:1]
            said = text[slice(*given[0])] if given else None
            return Verdict(False, f"it is not in {self.target}", tuple(given), said=said)
        name = text[slice(*found[0])]
        verdict = self._weigh(text, found, rivals)
        if not verdict.passed:
            return replace(verdict, evidence=f'read "{clipped(name)}", but {verdict.evidence}')
        return replace(
            verdict, evidence=f'read "{clipped(name)}"', spans=verdict.spans[:MOST_SPANS], said=name
        )

    def _weigh(self, text: str, found: Sequence[Span], rivals: Sequence[Span]) -> Verdict:
        verdict = headline.weigh(text, found, rivals)
        if verdict.passed and headline.other_names(text, found[: 5 * MOST_SPANS]):
            return replace(verdict, unconfirmed=True)
        return verdict


_Named = TypeVar("_Named", bound=Name)


def with_naive(fact: _Named, settings: Mapping[str, Any]) -> _Named:
    values = [(why, value) for why, value, _ in naive_values(settings) if isinstance(value, str)]
    rivals = (*fact.expected, *fact.rivals)
    naive = [
        (why, replace(fact, expected=(value,), aliases=(), rivals=rivals))
        for why, value in values
        if value.strip() and value in settings.get("options", [value])
    ]
    return replace(fact, naive=tuple(naive))


def parse(settings: Mapping[str, Any]) -> Name:
    written = settings["expected"]
    if written != UNKNOWN and not expected_values(settings):
        raise ValueError(
            f"`expected: {written}` can be read in two ways. Write `unknown` where the trace "
            f"cannot tell, or `[{written}]` for that name."
        )
    name = Name(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=tuple(map(str.strip, expected_values(settings))),
        aliases=tuple(settings.get("aliases", ())),
        form=settings.get("form"),
        rivals=tuple(settings.get("rivals", ())),
        not_after=tuple(words.casefold() for words in settings.get("not_after", ())),
    )
    return with_naive(name, settings)
