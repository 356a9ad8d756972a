"""What the reader is asked, what it returns, and the check that an answer really says that."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate, islice

from casekit.grading.check import GraderFault, Span
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.units import COUNT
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

    name: str
    number: Literal | None
    span: Span
    """In the answer's visible text."""


def check_claim(ask: Ask, claim: Claim, answer: str) -> list[Said]:
    """Finds the claim's items in the answer.

    Raises GraderFault where a quote is not in the answer, or does not hold its value.
    """
    if claim.status is Status.NONE:
        return []
    if claim.status is Status.UNKNOWN or (ask.kind == "list" and not claim.items):
        quote_span(claim, answer)
        return []
    if not claim.items:
        raise GraderFault(f"the reader says `{claim.status}`, and gives no value")
    if claim.status is Status.VALUE and ask.kind != "list" and len(claim.items) > 1:
        raise GraderFault(f"the reader gives {len(claim.items)} values where it claims one")
    return [_find_item(ask, item, visible(answer).text) for item in claim.items]


def quote_span(claim: Claim, answer: str) -> Span:
    """Where the quote of a claim without items stands in the visible text."""
    quote = claim.quote or "".join(item.quote for item in claim.items[:1])
    return _places(quote, visible(answer).text)[0][0]


def _find_item(ask: Ask, item: Item, text: str) -> Said:
    places = _places(item.quote, text)
    value = visible(item.value).text.strip()
    if ask.kind == "choice":
        options = [option for option in ask.options if _letters(option) == _letters(value)]
        if value not in ask.options and len(options) != 1:
            raise GraderFault(f'the reader gives "{clipped(value)}", which is not an option')
        return Said(value if value in ask.options else options[0], None, places[0][0])
    name, number = ("", value) if ask.kind == "number" else (value, item.number.strip())
    number = number if ask.measure else ""
    for parts in places:
        span = next(filter(None, (_name_in(name, part, text) for part in parts)), None)
        literal = _number_in(number, parts, text) if number else None
        if ask.kind == "number" and literal:
            return Said(name, literal, literal.span)
        if span and (literal or not number):
            return Said(name, literal, span)
    stated = f"{name} {number}".strip()
    raise GraderFault(f'the reader\'s quote "{clipped(item.quote)}" does not hold "{stated}"')


# Quotes are compared by their letters and digits, since a model drops or adds Markdown and
# spaces as it copies. The value is then read from the answer itself, with its sign and its point.
_WORD = re.compile(r"</?(?:b|i|em|strong|code|br ?/?)>|&nbsp;|\\(?:mathrm|text\w*)|([^\W_]+)")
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
    for start, end in _letters_of(text).find(name, part[0]):
        if end > part[1]:
            break
        edges = text[max(start - 1, 0) : start] + text[end : end + 1]
        if not re.search("[A-Za-z0-9]", edges):
            return start, end
    return None


def _number_in(number: str, parts: Sequence[Span], text: str) -> Literal | None:
    for stated in find_literals(number)[:1]:
        for start, end in parts:
            for said in find_literals(text):
                same = abs(said.value) == abs(stated.value) and said.unit in (COUNT, stated.unit)
                if said.start < end and start < said.end and same:
                    return said._replace(unit=stated.unit)
    return None
