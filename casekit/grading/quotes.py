"""The check that an answer really says what the reader claims: its quotes, and their values."""

import math
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, islice

from casekit.grading.check import GraderFault, Span
from casekit.grading.claims import Ask, Claim, Item, Said, Status
from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.numbers.tolerance import is_same
from casekit.grading.numbers.units import BY_SPELLING, COUNT, MEASURES, Unit
from casekit.grading.numbers.wording import denial, qualified, unit_in, unit_of_key
from casekit.grading.text import visible
from casekit.text import clipped


@lru_cache(maxsize=64)  # A claim is checked when it is read, and again when it is compared.
def check_claim(ask: Ask, claim: Claim, answer: str, prompt: str = "") -> Sequence[Said]:
    """Finds the claim's items in the answer. A unit may also stand in the `prompt`.

    Raises GraderFault where a quote is not in the answer, or does not hold its value.
    """
    if claim.status is Status.NONE or (claim.status is Status.SEVERAL and not claim.items):
        return []
    if claim.status is Status.UNKNOWN or (ask.kind == "list" and not claim.items):
        quote_span(claim, answer)
        return []
    text, asked = visible(answer).text, f"{prompt}\n{ask.question}"
    said = [_find_item(ask, item, text, asked) for item in claim.items]
    if ask.kind == "list" or claim.status is Status.SEVERAL:
        return said
    if not said or not all(_is_repeat(said[0], other) for other in said[1:]):
        raise GraderFault(f"the reader claims one value, and gives {len(said)}")
    return [min(said, key=lambda each: [n.place * n.unit.factor for n in each.numbers])]


def _is_repeat(one: Said, other: Said) -> bool:
    """Whether two items are one value, perhaps rounded or in another unit."""
    alike = one.name == other.name and len(one.numbers) == len(other.numbers)
    return alike and all(map(is_same, one.numbers, other.numbers))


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
    found = []
    for parts in places:
        numbers = _numbers_in(number, parts, text, asked, ask) if number else ()
        doubt = next(filter(None, (denial(text, each.start) for each in numbers)), None)
        if ask.kind == "number" and numbers:
            found.append(Said((numbers[0].start, numbers[-1].end), "", numbers, doubt))
        elif numbers or not number:
            for span in (span for part in parts for span in _name_in(name, part, text)):
                denied = denial(text, span[0]) if ask.kind == "name" else doubt
                written, own = _as_written(name, span, text), _after_role(name, span, text)
                found.append(Said(span, written, numbers, denied, own))
        if plain := [each for each in found if each.name == name and not each.doubt]:
            return max(plain, key=lambda each: len(each.names))
    if found:
        return found[0]
    stated = clipped(f"{name} {number}".strip())
    raise GraderFault(f'the reader\'s quote "{clipped(item.quote)}" does not hold "{stated}"')


# Quotes are compared by their letters and digits, since a model drops or adds Markdown and
# spaces as it copies. The value is then read from the answer itself, with its sign and its point.
_MARKUP = re.compile(r"</?(?:b|i|em|strong|code|br ?/?)>|&[a-z]{2,6};|\\(?:mathrm|text\w*)")
_GAP = re.compile(r"([\W_]+)")
_OMISSION = re.compile(r"\.{3}|…|\n|\|")
_MOST_PLACES = 50


def _pieces(text: str) -> list[str]:
    """Words and the gaps between them, in turn. The first and the last word may be empty."""
    return _GAP.split(_MARKUP.sub(lambda found: " " * len(found[0]), text))


def _joined(words: Sequence[str]) -> str:
    # The dotted capital I is the one letter that grows in lower case.
    return "".join(words).replace("İ", "I").lower()


@lru_cache(maxsize=256)
def _letters(text: str) -> str:
    return _joined(_pieces(text)[::2])


class _Letters:
    """A text's letters and digits, and where each stands."""

    def __init__(self, text: str) -> None:
        pieces = _pieces(text)
        self._letters = _joined(pieces[::2])
        self._starts = [0, *accumulate(map(len, pieces))][::2]
        self._offsets = [0, *accumulate(map(len, pieces[::2]))]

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


def _name_in(name: str, part: Span, text: str) -> Iterator[Span]:
    """Where the name stands in the quote, unless it is only a piece of a longer word."""
    if not _letters(name):
        if name and (start := text.find(name, *part)) >= 0:
            yield start, start + len(name)
        return
    for start, end in islice(_letters_of(text).find(name, part[0]), _MOST_PLACES):
        if end > part[1]:
            return
        if not re.search("[A-Za-z0-9]", text[max(start - 1, 0) : start] + text[end : end + 1]):
            yield start, end


_ROLE = re.compile(r"(?i)(?:(?:the|its|app's) )*(?:main|UI)(?:[ -]?(?:thread|线程))?|主线程")
_IN_BRACKETS = re.compile(
    r"(?: thread)?[*_`]* ?[(（](?:[pt]id[ =:]*[0-9]+[,，] ?)?(?:named?:? )?\**"
    r"(?:`(?P<code>[^`\n]{1,80})`|(?P<bare>[^\s()（）,，;`*]{1,80}))\**[,，;)）]"
)


def _after_role(name: str, span: Span, text: str) -> str:
    """The name in brackets right after `main thread`. Other names are not explained that way."""
    found = _IN_BRACKETS.match(text, span[1]) if _ROLE.fullmatch(name) else None
    return found["code"] or found["bare"] if found else ""


_NAME_GOES_ON = re.compile(r"(?:\\?_[A-Za-z0-9]+)*(?:\\?\[\\?\])*")
_TELLS_NAMES_APART = re.compile(r"[0-9]+|\[\\?\]")


def _as_written(name: str, span: Span, text: str) -> str:
    """The answer's own name where it is another one, as `String[]` or `binder:11_2` can be."""
    if not re.search(r"(?:[^\W_]|\[\])$", name):  # A family, or a signature.
        return name
    rest = _NAME_GOES_ON.match(text, span[1])
    assert rest
    written = (text[slice(*span)] + rest[0]).replace("\\", "")
    own, theirs = (_TELLS_NAMES_APART.findall(each) for each in (written, name.replace("\\", "")))
    return name if own == theirs and _letters(written) == _letters(name) else written


_RANGE = re.compile(r"(?<=[0-9]) ?(?:[^\W\d]+|%)? ?(?:[-–—~到至或和]|to|or|and) ?(?=[0-9])")
_NONE = r"\b(?:no|not|none|never|nothing|without|kein\w*|aucun\w*)\b|n't|[没无未]"
_IN_WORDS = {
    0: re.compile(rf"(?i){_NONE}|\b(?:all|every|free)\b|[都均全]"),
    1: re.compile(r"(?i)\b(?:an?|one|only|sole)\b|[一唯]"),
    2: re.compile(r"(?i)\b(?:both|pair)\b"),
}
"""Counts that an answer may state with no numeral."""
_WORD_THEN_UNIT = re.compile(r"[*_`]* [a-z]+ ([A-Za-z]+)\b")
_MARGIN = 40
"""Characters around a quote, so that a number which it cuts is still read whole."""


def _numbers_in(
    written: str, parts: Sequence[Span], text: str, asked: str, ask: Ask
) -> tuple[Literal, ...]:
    """The answer's own spelling of the reader's number or range. Empty where the quote lacks it."""
    stated = find_literals("0" if re.fullmatch(_NONE, written, re.I) else written, text)
    is_range = len(stated) == 2 and _RANGE.search(written)
    sign, found = _sign(written), []
    for number in stated[: 2 if is_range else 1]:
        if number.unit == COUNT and (is_range or "±" in written) and _fits(stated[-1].unit, ask):
            number = number._replace(unit=stated[-1].unit)
        alike = (_as_stated(said, number, text, asked, ask) for said in _literals(parts, text))
        if candidates := [qualified(text, said) for said in islice(filter(None, alike), 20)]:
            said = min(candidates, key=lambda said: _misfit(said, sign, text, ask))
            found.append(said._replace(direction=said.direction or sign))
        elif number.value in _IN_WORDS and (number.unit == COUNT or not number.value):
            words = (_IN_WORDS[int(number.value)].search(text, *part) for part in parts)
            if not (word := next(filter(None, words), None)):
                return ()
            found.append(number._replace(start=word.start(), end=word.end()))
        else:
            return ()
    return tuple(found)


def _misfit(said: Literal, sign: int, text: str, ask: Ask) -> tuple[bool, ...]:
    """Where a quote has the same digits twice, the number with the least misfit is meant."""
    is_opposed = said.direction == -sign if sign else said.direction < 0
    return not _fits(said.unit, ask), is_opposed, bool(said.bound or denial(text, said.start))


def _fits(unit: Unit, ask: Ask) -> bool:
    return unit.dimension in MEASURES and MEASURES[unit.dimension] in ask.measure


def _sign(written: str) -> int:
    return {"+": 1, "-": -1, "−": -1, "–": -1}.get(written.lstrip("~≈* ")[:1], 0)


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
    is_count = stated.unit == COUNT and _fits(COUNT, ask)
    if said.unit == COUNT and has_its_digits and not is_count:
        said = said._replace(unit=_implied_unit(said, stated.unit, text, asked, ask) or COUNT)
    if stated.unit == COUNT:
        return said if has_its_digits else None
    size = abs(said.value * said.unit.factor)
    has_its_size = math.isclose(size, abs(stated.value * stated.unit.factor))
    return said if has_its_size and said.unit.dimension == stated.unit.dimension else None


def _implied_unit(said: Literal, stated: Unit, text: str, asked: str, ask: Ask) -> Unit | None:
    """A bare number's unit: its column's, its key's, the reader's, or else the question's."""
    column, line = _of_its_column(text, said.start), text.rfind("\n", 0, said.start) + 1
    for unit in (column, unit_of_key(text, line, said.start)):
        if unit and _fits(unit, ask):
            return unit
    # One word may stand between a number and its unit, as in `512 more bytes`.
    later = _WORD_THEN_UNIT.match(text, said.end)
    if later and stated != COUNT and BY_SPELLING.get(later[1].lower()) == stated:
        return stated
    # Imported here, since few claims come this far.
    from casekit.grading.offline.roles import is_id_or_count

    if column or (said.place >= 1 and is_id_or_count(text, said)):
        return column
    if stated != COUNT:
        return stated if stated in _units_named(text) | _units_named(asked) else None
    units = [unit for unit in _units_named(asked) if _fits(unit, ask)]
    return units[0] if len(units) == 1 else None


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
