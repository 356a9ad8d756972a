"""`type: name` and `type: choice`: the answer names one thing, or picks one of some options."""

import re
from bisect import bisect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

from casekit.grading import patterns
from casekit.grading.check import Span, Target, Verdict
from casekit.grading.claims import Ask, Item, Said
from casekit.grading.facts import UNKNOWN, Fact, listed, naive_values
from casekit.grading.names import UNHEARD_OF, Spellings, a_member
from casekit.grading.offline import headline
from casekit.text import clipped

_MARKED = 20
"""The most places of a name that a verdict keeps."""

_SENTENCE_END = re.compile(r"\n|[.!?;]\s|[。！？；]")


@dataclass(frozen=True, kw_only=True)
class Name(Fact):
    expected: tuple[str, ...]
    """Any of them passes. Empty where it is unknown."""
    aliases: tuple[str, ...] = ()
    form: str | None = None
    rivals: tuple[str, ...] = ()
    not_after: tuple[str, ...] = ()

    @property
    def ask(self) -> Ask:
        return Ask("name", self.question)

    @property
    def is_unknown(self) -> bool:
        return not self.expected

    @property
    def is_one_phrase(self) -> bool:
        return not self.is_unknown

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
        names = [each.name for each in said]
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
        rivals = self._rival_places(text, found[:_MARKED])
        if not found:
            given = headline.affirmed(text, rivals)[:1]
            said = text[slice(*given[0])] if given else None
            return Verdict(False, f"it is not in {self.target}", tuple(given), said=said)
        name = text[slice(*found[0])]
        verdict = self._weigh(text, found, rivals)
        if not verdict.passed:
            return replace(verdict, evidence=f'read "{clipped(name)}", but {verdict.evidence}')
        return replace(
            verdict, evidence=f'read "{clipped(name)}"', spans=verdict.spans[:_MARKED], said=name
        )

    def _weigh(self, text: str, found: Sequence[Span], rivals: Sequence[Span]) -> Verdict:
        verdict = headline.weigh(text, found, rivals)
        if verdict.passed and headline.other_names(text, found[: 5 * _MARKED]):
            return replace(verdict, unconfirmed=True)
        return verdict


@dataclass(frozen=True, kw_only=True)
class Choice(Name):
    options: Mapping[str, tuple[str, ...]]
    """Each with its aliases."""
    near: str | None = None
    """For the rules alone: what the choice is about, where an answer makes several."""

    @property
    def ask(self) -> Ask:
        return Ask("choice", self.question, options=tuple(sorted(self.options)))

    @property
    def is_one_phrase(self) -> bool:
        return False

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

    def find(self, sentence: str) -> Sequence[Said]:
        return [Said((0, len(sentence)), option) for option in self.expected[:1]]

    def _compare(self, said: Sequence[Said]) -> Verdict:
        names = [each.name for each in said]
        passed = bool(names) and all(map(self.accepts, names))
        return Verdict(passed, "", said=next(iter(names), None))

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
        found = (span for other in others for span in self._option_places(text, other)[:_MARKED])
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


_Named = TypeVar("_Named", bound=Name)


def _with_naive(fact: _Named, settings: Mapping[str, Any]) -> _Named:
    values = [(why, value) for why, value, _ in naive_values(settings) if isinstance(value, str)]
    rivals = (*fact.expected, *fact.rivals)
    naive = [
        (why, replace(fact, expected=(value,), aliases=(), rivals=rivals))
        for why, value in values
        if value.strip() and value in settings.get("options", [value])
    ]
    return replace(fact, naive=tuple(naive))


def _expected(settings: Mapping[str, Any]) -> tuple[str, ...]:
    written = settings["expected"]
    return () if written == UNKNOWN else tuple(name.strip() for name in listed(written))


def parse(settings: Mapping[str, Any]) -> Name:
    name = Name(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=_expected(settings),
        aliases=tuple(settings.get("aliases", ())),
        form=settings.get("form"),
        rivals=tuple(settings.get("rivals", ())),
        not_after=tuple(words.casefold() for words in settings.get("not_after", ())),
    )
    return _with_naive(name, settings)


def parse_choice(settings: Mapping[str, Any]) -> Choice:
    options, expected = tuple(map(str.strip, settings["options"])), _expected(settings)
    aliases = settings.get("aliases", {})
    if len({option.casefold() for option in options}) < max(len(options), 2):
        raise ValueError("`options` must be two or more, and each must differ from the others.")
    if UNKNOWN in options:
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
    return _with_naive(choice, settings)
