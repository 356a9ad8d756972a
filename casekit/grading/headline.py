"""Whether a name or number is what an answer announces, or is only said in passing.

A wrong answer often holds the right one, as the runner-up in its table. These rules lean towards
passing: a judge can still fail what they let through, but cannot pass what they fail.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

from casekit.grading.layout import Passage, Span, passages

_RANKS = re.compile(
    r"(?i)\b(?:top|tops|most|leads?|leading|dominant|dominat\w+|answer|winner|culprit|verdict|"
    r"(?:larg|long|slow|hott|busi|high|bigg|heavi|costli)est|worst|served|handled|"
    r"than any|commonest)\b|最|第一"
)
_TOPS = re.compile(
    r"(?i)\b(?:most|top|peak|dominant|verdict|diagnosis|(?:bigg|larg|high|busi|hott)est)\b"
)
_LATER = (
    r"second(?! to| only)|third|next|runners?.up|follow(?:s|ed)|after (?:it|that|them)|"
    r"others?|rest|(?<!est )remaining|why not|exclu(?:ded|sions)"
)
_LATER_PART = re.compile(rf"(?i)\b(?:{_LATER})\b|其次|第二|第三")
_RUNS_UP = re.compile(
    rf"(?i)(?<!\bany )\b(?:{_LATER}|ahead of|also|too|shorter|smaller|less|fewer|lower|"
    r"cheaper|milder|would|treated|as well|behind it|discounted|I dropped|"
    r"left(?: it| them)? out)\b|其次|第二|第三"
)
_DISMISSES = re.compile(
    r"(?i)\b(?:exclu\w+|ignor\w+|aside|apart from|except|besides|dropped|treated|not(?! \w+ing)|"
    r"but|however|(?:left|leav\w+)(?: \w+)? out|wrapper|tracer|overhead|technically|raw|would)\b"
    r"|n't\b|除去|除了|排除|不计|不算|但"
)
_STOP = re.compile(r"[.!?;][*_`]*\s|[。！？；]")
_WINDOW = 400
_MOST_LOOKED_AT = 50


@dataclass(frozen=True)
class Place:
    """The words around a span. In a table, its sentence is its row and its column's header."""

    before: str
    after: str
    following: str
    """The next sentence."""
    passage: Passage
    is_further_down: bool
    """It is in a list or a table, and not in its first item or row."""
    is_bold: bool

    @property
    def ranks(self) -> bool:
        """A header such as `Top slices` is said of every row, and so ranks only the first."""
        cell = self.passage.cell
        words = cell.labels if cell and cell.row else self.before + self.after
        # `The top one is:` may stand on the line above.
        lead = "" if self.is_further_down else "".join(self.passage.above[:1])
        return bool(_RANKS.search(words) or (lead.endswith(":") and _RANKS.search(lead[-60:])))

    @property
    def is_announced(self) -> bool:
        """`The largest is X, with 5 ms`."""
        return bool(_RANKS.search(self.before)) and not self.runs_up

    @property
    def runs_up(self) -> bool:
        """`The next is X`, `X comes second`, or under a heading such as `Excluded`."""
        rest = re.split(r"[,，]|followed|ahead of", self.after)[0]
        for clause in reversed(re.split(r", |，", self.before + rest)):
            if _RUNS_UP.search(clause):
                return True
            if _RANKS.search(clause):
                break
        return any(map(_LATER_PART.search, self.passage.above[:2]))

    @property
    def is_dismissed(self) -> bool:
        """`Leaving out X`, or `X is the largest, but it is the tracer`."""
        own = re.split(r"[,;，]", self.before)[-1]
        refers_back = re.match(
            r"(?i)\W*(?:it|that|this|but|however|leaving|excluding)", self.following
        )
        return bool(_DISMISSES.search(own + self.after + (self.following if refers_back else "")))


def place_of(text: str, parts: Sequence[Passage], span: Span) -> Place | None:
    """None in a table's header."""
    index = bisect_right(parts, span[0], key=lambda passage: passage.start) - 1
    if index < 0 or span[0] >= parts[index].end:
        return None
    passage = parts[index]
    line = text[max(passage.start, span[0] - _WINDOW) : span[0]]
    sentences = _STOP.split(text[span[1] : min(passage.end, span[1] + _WINDOW)])
    before, cell = _STOP.split(line)[-1], passage.cell
    earlier = parts[max(index - 1, 0)]
    is_sibling = index > 0 and (earlier.block, earlier.above) == (passage.block, passage.above)
    return Place(
        before=f"{cell.labels} {cell.header} {before}" if cell else before,
        after=sentences[0],
        following="".join(sentences[1:2]),
        passage=passage,
        is_further_down=cell.row > 0 if cell else is_sibling and before == line,
        is_bold=line.count("**") % 2 == 1,
    )


def wrong_headline(text: str, right: Sequence[Span], rivals: tuple[str, ...]) -> Span | None:
    """Where a rival is announced before the right name, if that is then only said in passing."""
    earlier = list(islice(_mentions(text, rivals, right[0][0]), _MOST_LOOKED_AT))
    if not earlier:
        return None
    parts = list(passages(text))
    places = [place_of(text, parts, span) for span in right[:_MOST_LOOKED_AT]]
    found = [place for place in places if place]
    if len(found) < len(places) or any(place.is_bold and place.ranks for place in found):
        return None
    in_passing = all(map(_is_in_passing, found))
    unranked = all(place.runs_up or not (place.ranks or place.is_bold) for place in found)
    for span in earlier:
        place = place_of(text, parts, span)
        if place is None or place.is_dismissed or _RUNS_UP.search(place.before):
            continue
        is_declared = _TOPS.search(place.before + place.after)
        if (in_passing and (place.is_bold or place.ranks)) or (unranked and is_declared):
            return span
    return None


def _is_in_passing(place: Place) -> bool:
    return place.runs_up or (place.is_further_down and not (place.is_bold or place.ranks))


def _mentions(text: str, rivals: tuple[str, ...], end: int) -> Iterator[Span]:
    for found in _pattern(rivals).finditer(text):
        if found.end() > end:
            return
        # A name such as `wait` or `system` is also a word, unless it is marked as a name.
        is_word = found[0].isalpha() and found[0][1:].islower()
        if not is_word or text[found.start() - 1 : found.start()] in ("`", "*"):
            yield found.span()


def without_signature(name: str) -> str:
    return re.split(r"(?<=\w)[<(]", name)[0]


@lru_cache(maxsize=1024)
def _pattern(rivals: tuple[str, ...]) -> re.Pattern[str]:
    """Each name whole: in full, without its signature, and without its path or package."""
    spellings = set(rivals)
    for name in rivals:
        bare = without_signature(name)
        shorter = (bare.rpartition(mark)[2] for mark in ("/", "::"))
        spellings |= {bare, *shorter, re.split(r"\.(?=[A-Z])", bare)[-1]}
    choices = "|".join(map(re.escape, sorted(filter(None, spellings), key=len, reverse=True)))
    return re.compile(rf"(?<![\w.-])(?:{choices})(?![.:-]?\w)", re.IGNORECASE | re.ASCII)
