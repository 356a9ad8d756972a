"""`type: list`: the answer lists these names and no others, each perhaps with its number."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import Span, Target, Verdict
from casekit.grading.claims import Ask, Item, Said
from casekit.grading.facts import UNKNOWN, Fact, expects_unknown, listed, naive_values
from casekit.grading.names import UNHEARD_OF, Spellings, a_member
from casekit.grading.numbers.units import MEASURES, Quantity, Unit, unit_named
from casekit.grading.offline import headline
from casekit.grading.types import number
from casekit.grading.types.number import Number
from casekit.text import clipped

_NONE = re.compile(r"(?i)\b(?:no|none|nothing|zero)\b|(?:\bnot|n't)(?: \w+){0,2} any\b|没有")


@dataclass(frozen=True)
class Member:
    name: str
    spellings: Spellings
    number: Number | None = None

    def places(self, text: str, prompt: str = "") -> list[Span]:
        return patterns.spans(self.spellings.pattern(prompt), text)

    @property
    def item(self) -> Item:
        return Item(a_member(self.name), "", self.number.items[0].value if self.number else "")


@dataclass(frozen=True, kw_only=True)
class Members(Fact):
    expected: tuple[Member, ...] | None
    """None where it is unknown."""
    unit: Unit | None = None
    """Of the members' numbers, where they have them."""
    optional: tuple[Member, ...] = ()
    """An answer may list these or leave them out."""
    rivals: tuple[str, ...] = ()

    @property
    def ask(self) -> Ask:
        return Ask("list", self.question, MEASURES[self.unit.dimension] if self.unit else "")

    @property
    def is_unknown(self) -> bool:
        return self.expected is None

    @property
    def _members(self) -> tuple[Member, ...]:
        return self.expected or ()

    @property
    def wanted(self) -> str:
        each = (f"{m.name} {m.number.wanted}" if m.number else m.name for m in self._members)
        return ", ".join(each) or "none"

    def pattern(self) -> None:
        """No pattern finds a member too many."""

    def criteria(self) -> str:
        optional = ", ".join(member.name for member in self.optional)
        return (
            super().criteria()
            + "\nA missing or an extra member fails." * bool(self.expected)
            + f" These may be listed or left out: {optional}." * bool(optional)
        )

    @property
    def items(self) -> tuple[Item, ...]:
        return tuple(member.item for member in self._members)

    def wrong_items(self) -> Iterator[tuple[str, tuple[Item, ...]]]:
        items = self.items
        amount = items[-1].number if items else str(Quantity(842, self.unit)) if self.unit else ""
        extra = Item(a_member(next(iter(self.rivals), UNHEARD_OF)), "", amount)
        yield "a member too many", (*items, extra)
        if items:
            yield "a member left out", items[:-1]
        if items and (first := self._members[0].number):
            wrong = next(first.wrong_items())[1][0].value
            yield "a member's number wrong", (replace(items[0], number=wrong), *items[1:])

    def contradicts(self, value: Any) -> bool:
        rows = _rows(value)
        if rows is None:
            return False
        for member in self._members:
            cells = [cell for name, cell in rows.items() if member.spellings.is_meant_by(name)]
            # The members of a family may be rows of their own, with numbers of their own.
            amount = member.number if len(cells) == 1 else None
            if not cells or (amount and amount.contradicts(cells[0])):
                return True
        return not all(map(self._member, rows))

    def is_revealed_by(self, near: str) -> bool:
        return any(patterns.matches(near, member.name, "i") for member in self._members)

    def _member(self, name: str) -> Member | None:
        known = (*self._members, *self.optional)
        exact = (member for member in known if member.name == name)
        return next(exact, None) or next((m for m in known if m.spellings.is_meant_by(name)), None)

    def _compare(self, said: Sequence[Said]) -> Verdict:
        found = [(next(filter(None, map(self._member, each.names)), None), each) for each in said]
        faults = [f"{each.name} is no member" for member, each in found if member is None]
        for member in self._members:
            own = [each for other, each in found if other is member]
            if not own:
                faults.append(f"{member.name} is missing")
            elif member.number and not _has_its_number(member, own):
                faults.append(f"{member.name} lacks its number")
        claimed = sorted(f"{replace(each, name=m.name) if m else each}" for m, each in found)
        evidence = f": {clipped('; '.join(faults), 400)}" if faults and not self.is_unknown else ""
        return Verdict(not faults, evidence, said=", ".join(claimed) or "none")

    def _offers_a_value(self, text: str) -> bool:
        return headline.other_names(text)

    def _by_rules(self, text: str, prompt: str) -> Verdict:
        if not self._members:
            found = _NONE.search(text)
            if found is None:
                return Verdict(False, "read no words that say so", unconfirmed=bool(text.strip()))
            verdict = Verdict(True, f'read "{found[0]}"', (found.span(),), said="none")
            return replace(verdict, unconfirmed=self._offers_a_value(text))
        spans, own = [], [s for m in (*self._members, *self.optional) for s in m.places(text)[:20]]
        for member in self._members:
            places = headline.affirmed(text, member.places(text, prompt)[:20])
            if not places:
                return Verdict(False, f"{member.name} is missing")
            if member.number and not (verdict := member.number._by_rules(text, prompt)).passed:
                evidence = f"{member.name} lacks its number"
                return Verdict(False, evidence, verdict.spans, unconfirmed=verdict.unconfirmed)
            spans.append(places[0])
        rivals = headline.rival_places(text, self.rivals, own)
        if extra := headline.listed_among(text, rivals, spans):
            evidence = f"{text[slice(*extra)]} is no member"
            return Verdict(False, evidence, (extra,), unconfirmed=True)
        doubt = bool(rivals) or headline.other_names(text, own) or headline.lists_more(text, own)
        said = ", ".join(sorted(f"{item.value} {item.number}".strip() for item in self.items))
        return Verdict(True, "read every member", tuple(spans), said=said, unconfirmed=doubt)


def _has_its_number(member: Member, said: Sequence[Said]) -> bool:
    """Whether each mention has the right number, or a family's members add up to it."""
    assert member.number
    if all(member.number._compare([each]).passed for each in said):
        return True
    parts = [each.numbers[0] for each in said if len(each.numbers) == 1 and not each.doubt]
    if "*" not in member.name or len(parts) < max(len(said), 2):
        return False
    if len({part.unit.dimension for part in parts}) > 1:
        return False
    total = sum(part.quantity.to(parts[0].unit).value for part in parts)
    return member.number.accepts(parts[0]._replace(value=total))


def _rows(value: Any) -> dict[str, Any] | None:
    """A query's result as names with their second cells. None where it has another shape."""
    rows = [listed(row) for row in listed(value)]
    if not all(row and isinstance(row[0], str) and row[0].strip() for row in rows):
        return None
    return {row[0]: row[1] if len(row) == 2 else None for row in rows}


def parse(settings: Mapping[str, Any]) -> Members:
    written = settings["expected"]
    if isinstance(written, str) and not expects_unknown(settings):
        raise ValueError(f"`expected` must be a list, a mapping or `unknown`. Write `[{written}]`.")
    if isinstance(written, Mapping) and "unit" not in settings:
        raise ValueError("`expected` has numbers, so the grader needs a `unit`.")
    if isinstance(written, list) and written and "unit" in settings:
        raise ValueError("`unit` needs a number for each name. Write `expected` as a mapping.")
    if isinstance(written, Mapping) and UNKNOWN in written.values():
        raise ValueError("A member's number cannot be `unknown`. Move that name to `optional`.")
    names = [*(() if expects_unknown(settings) else written), *settings.get("optional", ())]
    if twice := [name for index, name in enumerate(names) if name in names[:index]]:
        raise ValueError(f"`expected` and `optional` have `{twice[0]}` twice.")
    if not all(map(str.strip, names)):
        raise ValueError("`expected` has a member with no name.")
    if strays := [name for name in settings.get("aliases", ()) if name not in names]:
        raise ValueError(f"`aliases` has `{strays[0]}`, which is not a member.")
    fact = _members(settings)
    naive = [(why, _expecting(settings, *values)) for why, *values in naive_values(settings)]
    return replace(fact, naive=tuple((why, wrong) for why, wrong in naive if wrong))


def _members(settings: Mapping[str, Any]) -> Members:
    written, optional = settings["expected"], settings.get("optional", ())
    names = [] if expects_unknown(settings) else list(written)
    rivals = tuple(name for name in settings.get("rivals", ()) if name not in (*names, *optional))
    shared = {key: settings[key] for key in ("unit", "tolerance") if key in settings}

    def member(name: str) -> Member:
        aliases = settings.get("aliases", {}).get(name, ())
        spellings = Spellings((name, *aliases), settings.get("form"), (*names, *optional, *rivals))
        if not isinstance(written, Mapping) or name not in written:
            return Member(name, spellings)
        amount = number.parse({**shared, "expected": written[name]})
        return Member(name, spellings, replace(amount, near=spellings.pattern()))

    return Members(
        question=settings["ask"].strip(),
        target=Target.parse(settings),
        expected=None if expects_unknown(settings) else tuple(map(member, names)),
        unit=unit_named(settings["unit"]) if "unit" in settings else None,
        optional=tuple(map(member, optional)),
        rivals=rivals,
    )


def _expecting(settings: Mapping[str, Any], value: Any, true: Any) -> Members | None:
    """The grader, expecting a naive method's rows. The query that gives the truth gave `true`."""
    rows = _rows(value)
    if rows is None:
        return None
    expected: Any = list(rows)
    first = next(iter(_members(settings).expected or ()), None)
    if first and first.number and all(isinstance(cell, int | float) for cell in rows.values()):
        like = (_rows(true) or {}).get(first.name)
        amounts = {name: first.number.expecting(cell, like) for name, cell in rows.items()}
        expected = {name: str(amount.expected[0]) for name, amount in amounts.items()}
    return _members({**settings, "expected": expected})
