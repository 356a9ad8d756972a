"""What the words right beside a number make of it: a change, a bound, a denial or its unit."""

import re
from functools import lru_cache

from casekit.grading.numbers.literals import Literal
from casekit.grading.numbers.units import BY_SPELLING, Unit, unit_named

_REACH = 60
_MARKS = r"""[\s*_`"'~≈$]*"""
_ABOUT = rf"(?:{_MARKS}(?:about|around|roughly|approximately|nearly|almost|an?|大?约))?{_MARKS}"
_RISE = r"r[io]s(?:es?|en|ing)|gr[eo]w(?:s|n|th|ing)?|increas\w+|up|climb\w*|gain\w*|jump\w*"
_FALL = r"f[ae]ll(?:s|en|ing)?|shr[aiu]nk\w*|decreas\w+|down|drop\w*(?= by| of)|reduc\w+|declin\w+"
_MORE = "more|longer|slower|higher|larger|bigger"
_LESS = "less|fewer|shorter|faster|quicker|lower|smaller"


def _change(verbs: str, comparatives: str, han: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The words before a number that make it this change, and the words after it."""
    before = (
        rf"(?:\b(?:{verbs}|{comparatives})(?: by)?|\b(?:{verbs}) of|(?:{han})了?)(?<!\bup){_ABOUT}$"
        rf"|\b(?:is|was|went|are|were|gone) (?:{verbs}){_ABOUT}$"
    )
    after = rf"[*_`$]* (?:{comparatives}|increase|decrease|rise|drop|growth|reduction)\b"
    return re.compile(before, re.I), re.compile(rf"(?=\S* (?:{verbs}|{comparatives})\b){after}")


_CHANGES = {
    1: _change(_RISE, _MORE, "增加|增长|上升|变?慢|多出|多了"),
    -1: _change(_FALL, _LESS, "减少|下降|降低|缩短|变?快|少了"),
}
_BELOW = r"\bunder|\bbelow|\b(?:less|fewer|shorter|lower) than|(?<![-=<])<|不到|低于|少于|小于"
# `over` alone is as often a span of time, as in `over 14 frames`.
_ABOVE = r"\babove|\b(?:more|longer|higher|greater) than|\bexceed\w*|超过|高于|多于|大于"
_BOUND = re.compile(
    r"(?P<close>(?:\b(?:just|slightly|barely|little|bit|no|not) |[略不]))?"
    rf"(?:(?P<below>{_BELOW})|{_ABOVE}){_MARKS}$",
    re.I,
)
_FAR_FROM = re.compile(
    rf"(?:(?:\b(?:well|far|way|much|\w+(?:ant|ab|ial)ly) |远远?)(?:{_BELOW}|{_ABOVE}|over|超)"
    rf"|\bfar from|\bnowhere near){_ABOUT}$",
    re.I,
)
_DENIED = re.compile(
    r"(?:\bnot|n't|\bnever|rather than|instead of|不是|而非|并非|\bnicht)"
    rf"(?:[*_]* (?:even|really|actually|take|took|last|reach\w*|be|close to|near)){{0,2}}{_ABOUT}$",
    re.I,
)
IN_A_LABEL = re.compile(
    r"[(\[（](?:in |\w+, )?(?P<bracket>[^\W\d]+|%)[)\]）]"
    r"|(?:\bin |, ?|/ ?|单位[:：]? ?)(?P<worded>[^\W\d]+|%)[\W_]*$"
    r"|(?:_|(?<=[a-z])(?=[A-Z])|(?<![\w]))"
    r"(?P<last>[A-Za-zµμ][a-z]+|[A-Z][A-Zi]+|(?<=_)[sb])(?=[\W_]*$)"
    r"|(?<![^\W_])(?P<first>bytes|ms|pct|percent)(?![^\W_])|(?P<sign>%)"
)
_WORDS_TOO = ("min", "h", "second", "micro", "nano", "mo", "fps")
_AROUND_A_KEY = r"""[\s*`"'~≈+|]*"""
_KEY = re.compile(
    rf"([^,;:={{\n]+?){_AROUND_A_KEY}(?:[:：=]|(?<=[)\]）_a-z]) (?:is |was |of )?){_AROUND_A_KEY}$"
)
_BEFORE_A_KEY = re.compile(r"[.!?][*_`]* +(?=[*_`]*[A-Z])|[。！？，；]|(?<![\w(])[0-9]+ ?[^\W\d_]+")
"""A sentence's end, or another number with its own unit."""


def _before(text: str, start: int) -> str:
    """The words before a place, on its line."""
    return text[max(start - _REACH, 0) : start].rpartition("\n")[2]


def qualified(text: str, literal: Literal) -> Literal:
    """The literal with its direction and its bound."""
    before = _before(text, literal.start)
    if literal.value < 0:
        direction = -1
    elif re.search(r"(?<![\w+])[+＋][*_`$]*$", before):
        direction = 1
    else:
        found = (
            sign
            for sign, (leading, trailing) in _CHANGES.items()
            if leading.search(before) or trailing.match(text, literal.end)
        )
        direction = next(found, 0)
    limit = _BOUND.search(before)
    bound = 0 if limit is None or limit["close"] else -1 if limit["below"] else 1
    return literal._replace(direction=direction, bound=bound)


def denial(text: str, start: int) -> str | None:
    """Why the words before a number or name rule it out, if they do."""
    before = _before(text, start)
    if _DENIED.search(before):
        return "the answer denies it"
    return "the answer puts the value far from it" if _FAR_FROM.search(before) else None


def directions_asked(question: str) -> frozenset[int]:
    """1 where a question asks for a rise or a signed change, -1 for a fall, or both."""
    words = {
        1: r"gr[eo]w\w*|increas\w+|r[io]se|delta|(?:much|many) (?:more|longer|slower)"
        r"|(?<!the )(?<!this )(?<!our )(?<!my )changed?|change (?:in|of)",
        -1: r"shr[aiu]nk|decreas\w+|f[ae]ll|(?:much|many|or) (?:less|fewer|shorter|faster)",
    }
    return frozenset(s for s, each in words.items() if re.search(rf"(?i)\b(?:{each})\b", question))


def unit_of_key(text: str, earliest: int, start: int) -> Unit | None:
    """The unit that a key such as `dur_ms:` gives the number at `start`."""
    key = _KEY.search(text, max(earliest, start - _REACH), start)
    return unit_in(_BEFORE_A_KEY.split(key[1])[-1]) if key else None


@lru_cache(maxsize=1024)
def unit_in(label: str) -> Unit | None:
    """The unit that a key, a column's header or a caption gives its numbers."""
    if label.strip(" \"'`*") == "dur":
        return unit_named("ns")  # The trace processor's own column.
    for found in IN_A_LABEL.finditer(label[-2 * _REACH :]):
        word = found[found.lastgroup or 0].lower()
        is_unit = found.lastgroup == "bracket" or word not in _WORDS_TOO
        if is_unit and (unit := BY_SPELLING.get(word)):
            return unit
    return None
