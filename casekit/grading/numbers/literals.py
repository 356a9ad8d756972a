"""Numbers and their units, as they stand in a text."""

import math
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from casekit.grading.numbers import numerals
from casekit.grading.numbers.units import BY_SPELLING, COUNT, Quantity, Unit, unit_named

OTHER = Unit("", "other", 1)
"""What a rate, a multiple or a length is in: nothing that a grader can expect."""

_SCALES = {
    **dict.fromkeys(("k", "K", "thousand", "千"), 1e3),
    **dict.fromkeys(("万", "萬"), 1e4),
    **dict.fromkeys(("M", "million", "mn", "百万"), 1e6),
    **dict.fromkeys(("亿", "億"), 1e8),
    **dict.fromkeys(("G", "billion", "bn"), 1e9),
}
_FOREIGN = {"px", "dp", "mw", "ma", "mah", "mv", "bit", "bits", "kbps", "mbps", "gbps", "days"}
_HAN_UNITS = "|".join(sorted((s for s in BY_SPELLING if s[-1] > "\u3000"), key=len, reverse=True))
# Markdown, HTML and TeX that may stand between a number and its unit.
_GAP = r"(?:[ \t\xa0\u2009\u202f*_`$~{}]|&nbsp;|</?\w{1,6}>|\\(?:text|mathrm|[,;: ]|(?=%))){0,8}"
# What may stand between groups of digits: a space of any kind, also as TeX or HTML writes it.
_SPACER = r"[ \xa0\u2009\u202f'’_]|\\[,;: !]|&(?:nbsp|thinsp);"
_NUMBER = re.compile(
    rf"(?P<digits>[0-9](?:[0-9]{{0,2}}(?:(?:{_SPACER})[0-9]{{3}}(?![0-9]))+|[0-9]*)"
    r"(?:(?:[.,]|\{[.,]\}|,\\!)[0-9]+)*)"
    r"(?:[eE](?P<e>[-+−]?[0-9]{1,2})(?![0-9])"
    r"| ?(?:[x×*·]|\\times) ?10(?:\^|\*\*|(?=[⁻⁰¹²³⁴-⁹]))"
    r"[{(]?(?P<ten>[-+−⁻]?[0-9⁰¹²³⁴-⁹]{1,2})[})]?)?"
)
_UNIT = re.compile(
    rf"(?P<gap>-|{_GAP})(?:(?:CPU|GPU|core)[ -](?=m?s(?:ec|\b)|milli))?"
    rf"(?P<word>per ?cent\b|\\mu{_GAP}s\b|{_HAN_UNITS}|[A-Za-zµμмс]+|百万|[%×倍千万萬亿億])"
    r"(?P<more>/(?:s|sec|min)\b| per second|_?[0-9]|_[A-Za-z])?"
)
_DIGITS = str.maketrans("０１２３４５６７８９．⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789.0123456789--")
_FULL_WIDTH = re.compile("[０-９]+(?:．[０-９]+)?")
_IN_A_NAME = re.compile(r"(?:[A-Za-z#@]|[A-Za-z0-9][_$]|[A-Za-z][-.]|[0-9]:)\Z")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?:(?:,[0-9]{2})*(?:,[0-9]{3})+|(?:\.[0-9]{3})+)")
_DECIMALS = re.compile(
    r"(?<![0-9.,])[0-9]+([.,])(?:[0-9]{1,2}|[0-9]{4,}) ?(?:(?:[mµun]?s|[KMG]i?B)\b|%)"
)
_ENGLISH = re.compile(r"(?i)\b(?:the|and|is|was|of|to|for|on|it|with|took|at|from)\b")
_WITH_DECIMAL_COMMAS = re.compile(
    r"(?<!\S)(?:der|das|und|dauerte|beträgt|wurden?|les?|une|est de|duré|el|los|tardó|duró|foi|"
    r"levou|durato|het|duurde|[А-Яа-я][а-я]{2,})(?=[\s:])"
)
"""Common words of the languages that write them."""
_FRACTION = re.compile(
    r"(?<![\w./,-])(?:(?P<whole>[0-9]{1,3})(?: and |[ -]|(?![0-9])))?"
    r"(?:(?P<top>[1-9])[/⁄](?P<bottom>[1-9][0-9]{0,2})(?![0-9/]|[.,][0-9])|(?P<sign>[¼-¾⅐-⅞])"
    r"|\\[dt]?frac\{(?P<tex_top>[1-9])\}\{(?P<tex_bottom>[1-9][0-9]{0,2})\})(?: (?:of )?an?(?= ))?"
)
_PAIRED_LABELS = re.compile(r"[^\W\d]{2} ?/ ?[^\W\d][^.\n]*$")


class Literal(NamedTuple):
    """A quantity in a text. A tuple, since a long answer holds thousands."""

    start: int
    end: int
    value: float
    unit: Unit
    """COUNT where none is written."""
    place: float
    """What the last written digit is worth."""
    direction: int = 0
    """1 where it is given as a rise, -1 as a fall. Set by `qualified`."""
    bound: int = 0
    """1 for `more than` it, -1 for `less than` it. Set by `qualified`."""

    @property
    def quantity(self) -> Quantity:
        return Quantity(self.value, self.unit)

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.end


def find_literals(text: str, context: str | None = None) -> list[Literal]:
    """Every number that is not part of a name, a version or a time of day, in order.

    `context` is the whole answer, where `text` is a part. It decides how `1,431` is read.
    """
    if not text.isascii():
        text = _FULL_WIDTH.sub(lambda found: found[0].translate(_DIGITS), text)
    found = [*_fractions(text), *_in_digits(text, context or text), *_in_words(text)]
    found.sort(key=lambda literal: (literal.start, -literal.end))
    joined: list[Literal] = []
    for literal in found:
        if joined and literal.start < joined[-1].end:
            continue
        if joined and _continues(joined[-1], literal, text):
            first = joined.pop()
            value = first.quantity.to(literal.unit).value + literal.value
            literal = literal._replace(start=first.start, value=value)
        joined.append(literal)
    return joined


@lru_cache(maxsize=16)
def _has_decimal_commas(text: str) -> bool:
    """Goes by the numbers that leave no doubt, and where there are none, by the language."""
    marks = _DECIMALS.findall(text)
    if marks.count(",") != marks.count("."):
        return marks.count(",") > marks.count(".")
    return len(_WITH_DECIMAL_COMMAS.findall(text)) > len(_ENGLISH.findall(text))


def _fractions(text: str) -> Iterator[Literal]:
    """`2 3/4 s`, but not `3/4 frames`, nor the two values of `min/max: 1/2 ms`."""
    if text.isascii() and "/" not in text and "frac" not in text:
        return
    for found in _FRACTION.finditer(text):
        if found["sign"]:
            part = unicodedata.numeric(found["sign"])
        else:
            top = int(found["top"] or found["tex_top"])
            bottom = int(found["bottom"] or found["tex_bottom"])
            is_usual = top < bottom and (top == 1 or bottom <= 10) and math.gcd(top, bottom) == 1
            is_pair = _PAIRED_LABELS.search(text, max(found.start() - 40, 0), found.start())
            if found["top"] and (is_pair or not is_usual):
                continue
            part = top / bottom
        unit, scale, end = _unit_after(text, found.end())
        if unit and unit != COUNT:
            value = (int(found["whole"] or 0) + part) * scale
            yield Literal(found.start(), end, value, unit, scale / 1000)


def _in_digits(text: str, context: str) -> Iterator[Literal]:
    for found in _NUMBER.finditer(text):
        start, digits = found.start(), found["digits"]
        if not digits.isdigit():
            digits = re.sub(rf"{_SPACER}|[{{}}]", "", digits)
        before = text[max(start - 2, 0) : start]
        if _IN_A_NAME.search(before) and not _follows_a_unit(text, start):
            continue
        unit, scale, end = _unit_after(text, found.end())
        if unit is None:
            continue
        if before[-1:] == "." and not before[:-1].strip(" (~*"):
            start, digits = start - 1, f"0.{digits}"
        elif before[-1:] in ("-", "−", "–", "－") and not before[:-1].strip(" (*`|=:$~≈{（：\n"):
            start, scale = start - 1, -scale
        doubtful = len(digits) > 4 and digits[-4] in ".," and digits[:-4].isdigit()
        commas = doubtful and _has_decimal_commas(context)
        if exponent := found["e"] or found["ten"]:
            scale *= 10.0 ** int(exponent.translate(_DIGITS))
        for plain in _plain(digits, decimal_comma=commas, unit=unit):
            decimals = len(plain.partition(".")[2])
            yield Literal(start, end, float(plain) * scale, unit, abs(scale) / 10**decimals)


def _follows_a_unit(text: str, start: int) -> bool:
    """As the second number of `1m30s`, `10ms-20ms` or `x61` does."""
    lead = text[max(start - 5, 0) : start]
    return re.search(r"(?:[0-9] ?(?:h|m|min|s|ms|[KMG]B)-?|(?<!\w)x)\Z", lead) is not None


def _plain(digits: str, decimal_comma: bool, unit: Unit) -> Iterator[str]:
    """The number as Python writes it. Nothing for a version or an address."""
    if len(digits) > 40:
        return
    marks = digits.count(",") + digits.count(".")
    if marks == 0:
        yield digits
        return
    point = max(digits.rfind(","), digits.rfind("."))
    whole, fraction = digits[:point], digits[point + 1 :]
    if _GROUPED.fullmatch(digits):
        # There are no fractions of a byte or of a frame, so `14,832` is whole in any language.
        indivisible = unit.factor == 1 and unit.dimension in ("count", "size")
        if digits[point] == ",":
            is_fraction = decimal_comma and not indivisible
        else:
            is_fraction = not decimal_comma
        if marks > 1 or not is_fraction:
            yield digits.replace(digits[point], "")
            return
    if marks == 1 or (_GROUPED.fullmatch(whole) and digits[point] not in whole):
        yield f"{whole.replace(',', '').replace('.', '')}.{fraction}"


def _unit_after(text: str, end: int, scales: int = 2) -> tuple[Unit | None, float, int]:
    """The unit, a multiplier and where they end. No unit where the digits start a name."""
    found = _UNIT.match(text, end)
    if found is None:
        return (None if re.match("[:_][0-9]", text[end : end + 2]) else COUNT), 1, end
    word, more, attached = found["word"], found["more"], found["gap"] in ("", "_")
    if word in _SCALES and not more and scales:
        unit, scale, end = _unit_after(text, found.end(), scales - 1)
        return unit or COUNT, scale * _SCALES[word], end
    unit = BY_SPELLING.get("us" if word.startswith("\\mu") else word.lower().replace(" ", ""))
    if word == "m" and attached:
        unit = unit_named("min")
    if unit is not None and unit != COUNT:
        if more and more[0] in "/ ":
            return OTHER, 1, found.end()
        if not more or (more.isdigit() and (unit.dimension == "time" or not word.isascii())):
            return unit, 1, found.end("word")
    if word in ("×", "x", "倍") and not more:
        # `61x` may count occurrences, but `2.4x` is a multiple.
        is_multiple = word == "倍" or "." in text[max(end - 3, 0) : end]
        return (OTHER if is_multiple else COUNT), 1, found.end()
    if word.lower() in _FOREIGN:
        return OTHER, 1, found.end("word")
    return (None if attached else COUNT), 1, end


def _in_words(text: str) -> Iterator[Literal]:
    for start, end, value, place in numerals.find(text):
        unit, scale, end = _unit_after(text, end)
        if text.endswith("百分之", 0, start):
            unit = unit_named("%")
        if place == numerals.FRACTION and unit in (None, COUNT):
            continue
        yield Literal(start, end, value * scale, unit or COUNT, place * scale)


def _continues(first: Literal, second: Literal, text: str) -> bool:
    """Whether the two are one duration, as in `1 min 5 s`."""
    return (
        first.unit.dimension == second.unit.dimension == "time"
        and first.place == 1
        and 1 < first.unit.factor / second.unit.factor <= 1000
        and 0 <= second.value * second.unit.factor < first.unit.factor
        and text[first.end : second.start] in ("", " ", " and ")
    )
