"""Whether a name or number is what an answer announces, or is only said in passing.

A wrong answer often holds the right one, as the runner-up in its table. These rules lean towards
passing, and mark a pass as unconfirmed where another name competes.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise

from casekit.grading.check import Span, Verdict
from casekit.grading.names import mentions
from casekit.grading.numbers.units import BY_SPELLING
from casekit.grading.offline.layout import Passage, passages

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
    r"cheaper|would|as well|behind it|"
    r"left(?: it| them)? out)\b|其次|第二|第三"
)
_DISMISSES = re.compile(
    r"(?i)\b(?:exclu\w+|ignor\w+|aside|apart from|except|besides|dropped|not(?! \w+ing)|"
    r"but|however|(?:left|leav\w+)(?: \w+)? out|tracer|overhead|raw|would)\b"
    r"|n't\b|除去|除了|排除|不计|不算|但"
)
_STOP = re.compile(r"[.!?;][*_`]*\s|[。！？；]")
_DENIED = re.compile(
    r"(?i)(?:\bnot|n't|\bnever|\bneither|\bnor|rather than|instead of|不是|而非|并非)"
    r"(?:[*_]* (?:in|on|by|from|because of|due to|caused by))?(?: the| an?)?[ *_`\"']*$"
)
_DENIED_AFTER = re.compile(r"[*_`\"']*(?: (?:is|was)(?: not|n't) the\b| ?(?:不是|并非))")
_QUESTION = re.compile(r"(?:[^.!?。！？\n]|\.(?=\w)){0,200}[?？](?!\w)", re.ASCII)
_COMMA = re.compile(r"[*_`\"']*[,、](?:[^,.;\n]{1,30},)?[*_`\"' ]*")
_OR = re.compile(r"[*_`\"']*(?:, [^,.;\n]{1,30})?(?:,? or |或者?)(?:maybe |perhaps )?[*_`\"' ]*")
_NAME_LIKE = re.compile(r"`[^`\n]+`|\b[A-Za-z]+(?:[a-z][A-Z]|[._#:][A-Za-z]{2}|[-#][0-9])[\w.:#-]*")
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


def _wrong_headline(text: str, right: Sequence[Span], rivals: Sequence[Span]) -> Span | None:
    """Where a rival is announced before the right name, if that is then only said in passing."""
    earlier = [span for span in rivals if span[1] <= right[0][0]]
    if not earlier:
        return None
    parts = passages(text)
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


def affirmed(text: str, spans: Sequence[Span]) -> list[Span]:
    """The places that are neither denied nor in a question."""
    return [s for s in spans if not (_is_denied(text, s) or _QUESTION.match(text, s[1]))]


def _is_denied(text: str, span: Span) -> bool:
    before = _DENIED.search(text, max(span[0] - 40, 0), span[0])
    return bool(before or _DENIED_AFTER.match(text, span[1]))


def after_other_words(text: str, spans: Sequence[Span], words: tuple[str, ...]) -> list[Span]:
    """The places that do not directly follow one of `words`, which are in lower case."""
    leads = (text[max(start - 80, 0) : start].rstrip(" *_`|:=\"'").casefold() for start, _ in spans)
    return [span for span, lead in zip(spans, leads, strict=True) if not lead.endswith(words)]


def rival_places(text: str, rivals: tuple[str, ...], own: Sequence[Span]) -> list[Span]:
    found = islice(mentions(text, rivals), 2 * _MOST_LOOKED_AT)
    return [span for span in found if not overlaps(span, own)]


def other_names(text: str, own: Sequence[Span] = ()) -> bool:
    """Whether the text has something that looks like a name, apart from those at `own`."""
    found = islice(_NAME_LIKE.finditer(text), 2 * _MOST_LOOKED_AT)
    names = (each for each in found if each[0].rstrip(".:").lower() not in BY_SPELLING)  # `KiB`
    return any(not overlaps(each.span(), own) for each in names)


def overlaps(span: Span, spans: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


def stands_out(text: str, span: Span) -> bool:
    """Whether it is in bold, or its sentence ranks it first."""
    place = place_of(text, passages(text), span)
    return bool(place and (place.is_bold or place.ranks) and not place.runs_up)


def weigh(text: str, found: Sequence[Span], rivals: Sequence[Span]) -> Verdict:
    """Whether a text that has the right name at `found` claims it. The evidence is why not."""
    found = found[:_MOST_LOOKED_AT]
    right, rivals = affirmed(text, found), affirmed(text, rivals)
    if _is_denied(text, found[0]) and not any(stands_out(text, span) for span in right):
        return Verdict(False, "the answer denies it", (found[0],), unconfirmed=bool(right))
    if not right:
        return Verdict(False, "the answer only asks about it or denies it", (found[0],))
    if _is_hedged(text, right[0], rivals) and not any(stands_out(text, s) for s in right[1:]):
        return Verdict(False, "as one of several", (right[0],), unconfirmed=True)
    if wrong := _wrong_headline(text, right, rivals):
        said = text[slice(*wrong)]
        evidence = f'only in passing: the answer announces "{said}"'
        return Verdict(False, evidence, (wrong,), said=said, unconfirmed=True)
    return Verdict(True, "", tuple(right), unconfirmed=bool(rivals) or len(right) < len(found))


def _is_hedged(text: str, span: Span, rivals: Sequence[Span]) -> bool:
    """Whether it stands in a run of names that ends in `or`, as in `A, B or C`."""
    run = sorted([span, *rivals])
    for first, second in pairwise(run):
        joint = text[first[1] : second[0]]
        if _OR.fullmatch(joint) and span[0] <= second[0]:
            return True
        if span[0] <= first[0] and not _COMMA.fullmatch(joint):
            return False
    return False


def listed_among(text: str, others: Sequence[Span], members: Sequence[Span]) -> Span | None:
    """The first of `others` that stands as the members do: in their column, list or sentence."""

    def position(span: Span) -> object:
        place = place_of(text, passages(text), span)
        if place is None or place.is_dismissed or place.runs_up:
            return None
        cell = place.passage.cell
        if cell or not text[place.passage.start : span[0]].strip("*_` "):
            return place.passage.block, cell and cell.column
        return span[0] - len(place.before)

    positions = set(map(position, members)) - {None}
    return next((span for span in affirmed(text, others) if position(span) in positions), None)


def lists_more(text: str, members: Sequence[Span]) -> bool:
    """Whether a paragraph, list or table with members in it has a part that names none."""
    parts = passages(text)
    rows: dict[tuple[int, int], bool] = {}
    for index, part in enumerate(parts):
        row = part.block, part.cell.row if part.cell else index
        rows[row] = rows.get(row, False) or overlaps((part.start, part.end), members)
    blocks = {block for (block, _), has_member in rows.items() if has_member}
    return any(block in blocks and not has_member for (block, _), has_member in rows.items())
