"""What the reader is asked, what it returns, and the check that an answer really says that."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate, islice

from casekit.grading.check import GraderFault, Span
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.units import BY_SPELLING, COUNT, MEASURES, Unit
from casekit.grading.numbers.wording import denial, qualified, unit_in
from casekit.grading.text import visible
from casekit.text import clipped


@dataclass(frozen=True)
class Ask:
    """All that the reader is told of a fact. It is the same whatever value is expected."""

    kind: str
    """`number`, `name`, `choice` or `list`."""
    question: str
    measure: str = ""
    """What the number is, or each member's number, as in `a duration`."""
    options: tuple[str, ...] = ()
    """Of a choice. Sorted, so that their order tells nothing."""

    @property
    def form(self) -> str:
        """How the reader is to write the items of its claim."""
        number = f"{self.measure}, with its digits as the answer writes them and with its unit"
        name = "the name alone, spelt as in the answer"
        if self.kind == "number":
            return f"`value` is {number}. If the answer counts none, it is 0."
        if self.kind == "choice":
            options = ", ".join(f'"{option}"' for option in self.options)
            return f"`value` is the option that the answer means, one of: {options}."
        if self.kind == "name":
            return f"`value` is {name}."
        each = f" `number` is {number}, or empty if it gives none." if self.measure else ""
        return (
            f"One item for each member that the answer counts in: `value` is {name}.{each} "
            "If the answer says that there are none, the status is `value`, with no items."
        )


class Status(StrEnum):
    VALUE = "value"
    """The answer commits to a value, or to a list."""
    NONE = "none"
    """It gives none."""
    SEVERAL = "several"
    """It gives several without choosing."""
    UNKNOWN = "unknown"
    """It says that this cannot be known, or that there is no such thing to name or measure."""


@dataclass(frozen=True)
class Item:
    """A value that an answer states, or a member of its list."""

    value: str
    quote: str
    """The answer's own words, which hold `value` and `number`."""
    number: str = ""
    """Of a member of a list."""


@dataclass(frozen=True)
class Claim:
    """What an answer says to one ask."""

    status: Status
    items: tuple[Item, ...] = ()
    """The value, each member of the list, or each of the several values."""
    quote: str = ""
    """Where there are no items: the words that say `unknown`, or that the list is empty."""


@dataclass(frozen=True)
class Request:
    """One call to the reader."""

    prompt: str
    """The case's question to the agent."""
    answer: str
    asks: tuple[Ask, ...]


Reader = Callable[[Request], Sequence[Claim]]
"""Returns a claim for each ask, in order. Raises GraderFault when it gets no well-formed reply."""


@dataclass(frozen=True)
class Said:
    """An item that was found in the answer."""

    span: Span
    """In the answer's visible text."""
    name: str = ""
    numbers: tuple[Literal, ...] = ()
    """Its number, or both ends of a range."""
    doubt: str | None = None
    """Why the answer's own words rule the number out."""

    def __str__(self) -> str:
        numbers = " to ".join(_BOUNDS[each.bound] + _signed(each) for each in self.numbers)
        return f"{self.name} {numbers}".strip()


_BOUNDS = {-1: "less than ", 0: "", 1: "more than "}


def _signed(number: Literal) -> str:
    words = {-1: " down", 0: "", 1: " up"}
    return str(number.quantity) + (words[number.direction] if number.value > 0 else "")


def check_claim(ask: Ask, claim: Claim, answer: str, prompt: str = "") -> list[Said]:
    """Finds the claim's items in the answer. A unit may also stand in the `prompt`.

    Raises GraderFault where a quote is not in the answer, or does not hold its value.
    """
    if claim.status is Status.NONE or (claim.status is Status.SEVERAL and not claim.items):
        return []
    if claim.status is Status.UNKNOWN or (ask.kind == "list" and not claim.items):
        quote_span(claim, answer)
        return []
    if ask.kind != "list" and claim.status is Status.VALUE and len(claim.items) != 1:
        raise GraderFault(f"the reader claims one value, and gives {len(claim.items)}")
    text, asked = visible(answer).text, f"{prompt}\n{ask.question}"
    return [_find_item(ask, item, text, asked) for item in claim.items]


def quote_span(claim: Claim, answer: str) -> Span:
    """Where the quote of a claim without a value stands in the visible text."""
    quote = claim.quote or "".join(item.quote for item in claim.items[:1])
    return _places(quote, visible(answer).text)[0][0]


def _find_item(ask: Ask, item: Item, text: str, asked: str) -> Said:
    places = _places(item.quote, text)
    value = visible(item.value).text.strip()
    if ask.kind == "choice":
        options = [option for option in ask.options if _letters(option) == _letters(value)]
        if value not in ask.options and len(options) != 1:
            raise GraderFault(f'the reader gives "{clipped(value)}", which is not an option')
        return Said(places[0][0], value if value in ask.options else options[0])
    name, number = ("", value) if ask.kind == "number" else (value, item.number.strip())
    number = visible(number).text if ask.measure else ""
    for parts in places:
        numbers = _numbers_in(number, parts, text, asked, ask) if number else ()
        doubt = next(filter(None, (denial(text, each) for each in numbers)), None)
        if ask.kind == "number" and numbers:
            return Said((numbers[0].start, numbers[-1].end), "", numbers, doubt)
        span = next(filter(None, (_name_in(name, part, text) for part in parts)), None)
        if span and (numbers or not number):
            return Said(span, name, numbers, doubt)
    stated = clipped(f"{name} {number}".strip())
    raise GraderFault(f'the reader\'s quote "{clipped(item.quote)}" does not hold "{stated}"')


# Quotes are compared by their letters and digits, since a model drops or adds Markdown and
# spaces as it copies. The value is then read from the answer itself, with its sign and its point.
_WORD = re.compile(r"</?(?:b|i|em|strong|code|br ?/?)>|&[a-z]{2,6};|\\(?:mathrm|text\w*)|([^\W_]+)")
_OMISSION = re.compile(r"\.{3}|…|\n|\|")
_MOST_PLACES = 50


def _letters(text: str) -> str:
    # The dotted capital I is the one letter that grows in lower case.
    return "".join(_WORD.findall(text)).replace("İ", "I").lower()


class _Letters:
    """A text's letters and digits, and where each stands."""

    def __init__(self, text: str) -> None:
        words = [found.span() for found in _WORD.finditer(text) if found[1]]
        self._letters = _letters(text)
        self._starts = [start for start, _ in words]
        self._offsets = [0, *accumulate(end - start for start, end in words)]

    def find(self, words: str, after: int = 0) -> Iterator[Span]:
        wanted = _letters(words)
        word = max(bisect_right(self._starts, after) - 1, 0)
        at = self._letters.find(wanted, self._offsets[word]) if wanted else -1
        while at >= 0:
            if self._place(at) >= after:
                yield self._place(at), self._place(at + len(wanted) - 1) + 1
            at = self._letters.find(wanted, at + 1)

    def _place(self, index: int) -> int:
        word = bisect_right(self._offsets, index) - 1
        return self._starts[word] + index - self._offsets[word]


_letters_of = lru_cache(maxsize=16)(_Letters)


def _places(quote: str, text: str) -> list[list[Span]]:
    """Each place of the quote. It has several parts where it leaves out words, cells or rows."""
    letters, quote = _letters_of(text), visible(quote).text
    if whole := [[span] for span in islice(letters.find(quote), _MOST_PLACES)]:
        return whole
    first, *rest = [part for part in _OMISSION.split(quote) if _letters(part)] or [""]
    places = []
    for span in islice(letters.find(first), _MOST_PLACES):
        parts = [span]
        for part in rest:
            parts += islice(letters.find(part, parts[-1][1]), 1)
        if len(parts) > len(rest):
            places.append(parts)
    if not places:
        raise GraderFault(f'the reader\'s quote "{clipped(quote)}" is not in the answer')
    return places


def _name_in(name: str, part: Span, text: str) -> Span | None:
    """Where the name stands in the quote, unless it is only a piece of a longer word."""
    if not _letters(name):
        start = text.find(name, *part) if name else -1
        return (start, start + len(name)) if start >= 0 else None
    for start, end in _letters_of(text).find(name, part[0]):
        if end > part[1]:
            break
        edges = text[max(start - 1, 0) : start] + text[end : end + 1]
        if not re.search("[A-Za-z0-9]", edges):
            return start, end
    return None


_RANGE = re.compile(r"(?<=[0-9]) ?(?:[^\W\d]+|%)? ?(?:[-–—~]|to|到|至) ?(?=[0-9])")
_IN_WORDS = {
    0: re.compile(r"(?i)\b(?:no|not|none|never|nothing|without|kein\w*|aucun\w*)\b|n't|[没无未]"),
    1: re.compile(r"(?i)\b(?:an?|one|only|sole)\b|[一唯]"),
    2: re.compile(r"(?i)\b(?:both|pair)\b"),
}
"""Counts that an answer may state with no numeral."""
_MARGIN = 40
"""Characters around a quote, so that a number which it cuts is still read whole."""


def _numbers_in(
    written: str, parts: Sequence[Span], text: str, asked: str, ask: Ask
) -> tuple[Literal, ...]:
    """The answer's own spelling of the reader's number or range. Empty where the quote lacks it."""
    stated = find_literals("0" if _IN_WORDS[0].fullmatch(written) else written, text)
    is_range = len(stated) == 2 and _RANGE.search(written)
    found = []
    for number in stated[: 2 if is_range else 1]:
        if is_range and number.unit == COUNT:
            number = number._replace(unit=stated[1].unit)
        alike = (_as_stated(said, number, text, asked, ask) for said in _literals(parts, text))
        if said := next(filter(None, alike), None):
            said = qualified(text, said)
            found.append(said._replace(direction=said.direction or _sign(written)))
        elif number.value in _IN_WORDS and (number.unit == COUNT or not number.value):
            words = (_IN_WORDS[int(number.value)].search(text, *part) for part in parts)
            if not (word := next(filter(None, words), None)):
                return ()
            found.append(number._replace(start=word.start(), end=word.end()))
        else:
            return ()
    return tuple(found)


def _sign(written: str) -> int:
    return {"+": 1, "-": -1, "−": -1}.get(written[0], 0)


def _literals(parts: Sequence[Span], text: str) -> Iterator[Literal]:
    for start, end in parts:
        left = max(start - _MARGIN, 0)
        window = text[left : end + _MARGIN]
        # In CSV, `7712,229` is two numbers.
        is_csv = re.search(r"[^\s0-9],[0-9]|[0-9],[^\s0-9]", text[start:end])
        for spelling in (window, window.replace(",", "|"))[: 2 if is_csv else 1]:
            for said in find_literals(spelling, text):
                if said.start + left < end and start < said.end + left:
                    yield said._replace(start=said.start + left, end=said.end + left)


def _as_stated(said: Literal, stated: Literal, text: str, asked: str, ask: Ask) -> Literal | None:
    """`said` with its unit, if it is the number that the reader states."""
    has_its_digits = math.isclose(abs(said.value), abs(stated.value))
    if said.unit == COUNT and has_its_digits:
        is_count = stated.unit == COUNT and MEASURES["count"] in ask.measure
        unit = COUNT if is_count else _of_its_column(text, said.start)
        if unit is None and stated.unit != COUNT:
            unit = stated.unit if stated.unit in _units_named(text) | _units_named(asked) else None
        said = said._replace(unit=unit or COUNT)
    if stated.unit == COUNT:
        return said if has_its_digits else None
    size = abs(said.value * said.unit.factor)
    is_same = math.isclose(size, abs(stated.value * stated.unit.factor))
    return said if is_same and said.unit.dimension == stated.unit.dimension else None


def _of_its_column(text: str, place: int) -> Unit | None:
    """The unit in the header of a Markdown table, for a number in one of its cells."""
    line = text.rfind("\n", 0, place) + 1
    column, header = text.count("|", line, place), ""
    while line and "|" in (above := text[text.rfind("\n", 0, line - 1) + 1 : line]):
        header, line = above, line - len(above)
    cells = header.split("|")
    return unit_in(cells[column].strip()) if column < len(cells) else None


@lru_cache(maxsize=16)
def _units_named(text: str) -> frozenset[Unit]:
    """Every unit that a text spells anywhere, also in a key such as `dur_ms` or `totalMs`."""
    words = re.findall(r"(?<!')(?:[KMGT]i?B|[kMG]?Hz|[A-Z]?[a-zµμ]+|[A-Z]+|%)", text)
    spelt = {word.lower() for word in words}
    spelt |= {han for han in BY_SPELLING if han > "\u3000" and han in text}
    spelt |= {"ns"} if "dur" in spelt else set()  # The trace processor's own column.
    return frozenset(BY_SPELLING[word] for word in spelt if word in BY_SPELLING)
