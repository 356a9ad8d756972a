"""What the text around a number makes of it: a unit, an id, the end of a range, one of a list."""

import re
from collections.abc import Iterator

from casekit.grading.numbers.literals import Literal
from casekit.grading.numbers.units import COUNT, Unit
from casekit.grading.numbers.wording import IN_A_LABEL, denial, unit_in, unit_of_key
from casekit.grading.offline.layout import Passage

MANY = 4
"""So many numbers in a row, with no word between them, are candidates and no answer."""

_BEFORE = 60
_MARKS = r"""[\s*`"'~≈+|]*"""
_JOINED = re.compile(rf"{_MARKS}(?:[,/、;–—-]|→|->|,? (?:and|or|to|vs\.?)|[和或到至~]){_MARKS}")
_LISTED = re.compile(r"(?:[\W_]|\b(?:and|or|maybe|perhaps|possibly)\b|[和或]|\n\s*[0-9]+\. ){1,24}")
_APART = re.compile(r"[|│\t→>=]| [+−×] |  +$|^,$")
"""Cells, a change or a sum."""
_ID_WORDS = (
    r"(?:u?[pt]?id|uid|[a-z]+(?-i:Id|ID)|port|version|seed|rank|vsync|token|进程号|线程号)s?"
)
_AFTER_AN_ID_WORD = re.compile(
    rf"(?<![a-z]){_ID_WORDS}(?:{_MARKS}(?:[:：=#(]|is|was|为|是)?){_MARKS}$", re.IGNORECASE
)
_AFTER_A_NOUN = re.compile(
    r"\b(?:process|thread|frame|cpu|core|gpu|stream|line|row|step|slice|track|android|api|level|"
    r"sdk|build|no\.|device|iteration|run|cluster)[ *`#]+$|第 ?$",
    re.IGNORECASE,
)
_COUNTED = re.compile(r"[ *`]+(?:times|(?:[a-z]+ )?(?!was|has|is|its)[a-z]{2,}[^\Wsu]s)\b")
_ID_COLUMN = re.compile(rf"(?:.*[\W_])?(?:{_ID_WORDS}|ts|timestamp)\W*|#|cpu|core", re.IGNORECASE)
_A_MOMENT = re.compile(
    rf"(?:\b(?:ts|timestamp|offset)|\bt ?=|\b(?:start(?:s|ed|ing)|beg[aiu]ns?|occur\w*|happen\w*)"
    rf" at){_MARKS}[:=]?{_MARKS}$",
    re.IGNORECASE,
)
_INTO = re.compile(r"[ *`]*(?:into the (?:trace|recording|capture)|mark\b)")
_SPREAD = re.compile(r"(?i)\b(?:span|rang(?:e[sd]|ing)|var[yi]|spread|min\W+max)")
_A_BOUND = re.compile(
    r"(?i)\b(?:under|below|above|within|than|(?:target|budget|threshold|limit)(?: of| is|:)?)"
    rf"{_MARKS}$"
)


def implied_unit(text: str, literals: list[Literal], passage: Passage) -> list[Literal]:
    """A bare number takes the unit of the list that it is in, or of its key, column or caption."""
    done: list[Literal] = []
    for literal in reversed(literals):
        if literal.unit == COUNT:
            unit = _of_the_next(text, literal, done[-1]) if done else None
            literal = literal._replace(unit=unit or _of_a_label(text, literal, passage) or COUNT)
        done.append(literal)
    return done[::-1]


def _of_the_next(text: str, literal: Literal, following: Literal) -> Unit | None:
    """`13.6, 2.4 and 140.5 ms`, but not `janky: 61, 8%` or `pid 12, 156 ms`."""
    joint = _JOINED.fullmatch(text, literal.end, following.start)
    if not joint or following.unit == COUNT or _names_it(text, literal):
        return None
    if joint[0].strip(" *`+~≈") in (",", ";", "—", "-", "–", "/", "and") and " " in joint[0]:
        goes_on = not re.match(r"[\d.,]*\s?[^\d\s.,]", text[following.start : following.end])
        return following.unit if goes_on or literal.place < 1 else None
    return following.unit


def _of_a_label(text: str, literal: Literal, passage: Passage) -> Unit | None:
    if is_id_or_count(text, literal):
        return None
    if unit := unit_of_key(text, passage.start, literal.start):
        return unit
    if cell := passage.cell:
        if unit := unit_in(cell.header):
            return unit
        if re.search(r"(?i)count|calls|samples|frames|objects|instances|#|id\b|数", cell.header):
            return None
        if unit := next(filter(None, map(unit_in, cell.labels.split(" | "))), None):
            return unit
    for caption in passage.above[:3]:
        found = IN_A_LABEL.search(caption[-_BEFORE:])
        if found and found.lastgroup in ("bracket", "worded"):
            return unit_in(caption[-_BEFORE:])
    return None


def is_id_or_count(text: str, literal: Literal) -> bool:
    """Whether a bare number can have no unit, as in `thread 120` or `120 frames`."""
    return bool(_COUNTED.match(text, literal.end)) or _names_it(text, literal)


def _names_it(text: str, literal: Literal) -> bool:
    before = text[max(literal.start - 24, 0) : literal.start]
    if not text[literal.start : literal.end].isdigit():
        return False
    if _AFTER_AN_ID_WORD.search(before):
        return True
    return bool(_AFTER_A_NOUN.search(before)) and not _COUNTED.match(text, literal.end)


def no_measurement(text: str, literal: Literal, passage: Passage) -> str | None:
    """Why the number states no result, if it does not."""
    before = text[max(literal.start - 24, passage.start) : literal.start]
    if why := denial(text, literal.start):
        return why
    in_id_column = passage.cell and _ID_COLUMN.fullmatch(passage.cell.header.strip('*`"'))
    if literal.unit == COUNT and (in_id_column or _names_it(text, literal)):
        return "it is an id"
    if _A_MOMENT.search(before) or _INTO.match(text, literal.end):
        return "it is a timestamp" if literal.unit.dimension in ("time", "count") else None
    return None


def is_a_bound(text: str, literal: Literal) -> bool:
    """`under 500 ms` contradicts no smaller value."""
    return _A_BOUND.search(text, max(literal.start - 24, 0), literal.start) is not None


def lists_and_ranges(text: str, literals: list[Literal]) -> Iterator[tuple[str, list[Literal]]]:
    """Runs of like numbers with no word between them: a `range`, a `few` or `many`."""
    run: list[Literal] = []
    for literal in (*literals, None):
        if literal and run and _continues(text, run[-1], literal):
            run.append(literal)
            continue
        if len(run) == 2 and _is_range(text, *run):
            yield "range", run
        elif len(run) > 1:
            sizes = {f"{each.value * each.unit.factor:.2g}" for each in run}
            hedged = len(sizes) > 2 and " or " in text[run[0].end : run[-1].start]
            yield "many" if hedged or len(sizes) >= MANY else "few", run
        run = [literal] if literal else []


def _continues(text: str, first: Literal, second: Literal) -> bool:
    between = _LISTED.fullmatch(text, first.end, second.start)
    alike = first.unit.dimension == second.unit.dimension
    return alike and between is not None and not _APART.search(between[0])


def _is_range(text: str, low: Literal, high: Literal) -> bool:
    """Whether the two bound one value. The ends of a spread are two values, and both measured."""
    joint, before = text[low.end : high.start].strip(" *"), text[max(low.start - 24, 0) : low.start]
    if _SPREAD.search(before):
        return False
    return joint in ("-", "–", "~", "or") or (joint == "and" and "between" in before)
