"""`type: name` and `type: choice`: the answer names one thing, or picks one of some options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import Target, Verdict
from casekit.grading.claims import Ask, Said
from casekit.grading.facts import UNKNOWN, Fact, listed
from casekit.grading.names import Spellings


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
    def wanted(self) -> str:
        return " or ".join(self.expected)

    @property
    def spellings(self) -> Spellings:
        return Spellings((*self.expected, *self.aliases), self.form, self.rivals)

    def pattern(self) -> str | None:
        return self.spellings.pattern()

    def accepts(self, name: str) -> bool:
        return self.spellings.is_meant_by(name)

    def _compare(self, said: Sequence[Said]) -> Verdict:
        names = [each.name for each in said]
        evidence = f"the answer claims {' and '.join(names)}"
        spans = tuple(each.span for each in said)
        return Verdict(all(map(self.accepts, names)), evidence, spans, said=names[0])

    def _offers_a_value(self, text: str) -> bool:
        return "`" in text

    def _by_rules(self, text: str, prompt: str) -> Verdict:
        found = patterns.spans(self.spellings.pattern(prompt), text)
        return Verdict(bool(found), f"read it {len(found)} time(s)", tuple(found[:1]))


@dataclass(frozen=True, kw_only=True)
class Choice(Name):
    options: tuple[str, ...]

    @property
    def ask(self) -> Ask:
        return Ask("choice", self.question, options=tuple(sorted(self.options)))

    def pattern(self) -> None:
        return None

    def accepts(self, name: str) -> bool:
        return name in self.expected


def _expected(settings: Mapping[str, Any]) -> tuple[str, ...]:
    written = settings["expected"]
    return () if written == UNKNOWN else tuple(name.strip() for name in listed(written))


def parse(settings: Mapping[str, Any]) -> Name:
    return Name(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=_expected(settings),
        aliases=tuple(settings.get("aliases", ())),
        form=settings.get("form"),
        rivals=tuple(settings.get("rivals", ())),
        not_after=tuple(words.casefold() for words in settings.get("not_after", ())),
    )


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
    return Choice(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=expected,
        aliases=tuple(alias for option in expected for alias in aliases.get(option, ())),
        form="phrase",
        rivals=tuple(option for option in options if option not in expected),
        options=options,
    )
