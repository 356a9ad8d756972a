"""The quantities that an answer states, each with its unit and the words that go with it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise

from casekit.grading.numbers.literals import Literal, find_literals
from casekit.grading.offline.headline import Place, place_of
from casekit.grading.offline.layout import Passage, passages
from casekit.grading.offline.roles import implied_unit, lists_and_ranges, no_measurement

_BREAK = re.compile(
    r"(?P<stop>(?<!\bvs)(?<!approx)(?<!\be\.g)(?<!\bi\.e)(?<!\bca)[.!?][*_]*(?=\s|$)|[。！？])"
    r"|[;；，、()（）{}]|,(?![0-9])|(?<![0-9]),|—| [-–·|/] "
    r"|\b(?:and|while|whereas|but|versus|vs\.?|against|compared (?:to|with)|ahead of|followed by"
    r"|including|plus|because|although|though|so|then|und|et|während|tandis)(?= )|而|但|其中"
)
_OUT_OF = re.compile(
    r"[ *]*(?:[a-z]+ ){0,2}"
    r"(?:(?:out )?of(?: the| its| all| a total of|(?: the)? \S+['’]s)?|/|von|sur)[ *]*"
)
_CHANGE = re.compile(r"[ *]*(?:(?:[a-z]+ )?to|→|->|[降增升涨]?[到至])[ *~]*")
_LABEL_BREAK = re.compile(r",? and |,? or |[,/、和与]")
_ASIDE = re.compile(r"[(（][^()（）]{0,120}[)）]")
_WORD = re.compile(r"[^\W\d_]")


@dataclass(eq=False)
class Clause:
    words: str
    """Without its numbers."""
    span: tuple[int, int]
    passage: Passage
    place: int
    """The index of its passage."""
    sentence: tuple[int, int]
    index: int
    """Within its passage."""
    mentions: list["Mention"] = field(default_factory=list)


@dataclass(eq=False)
class Mention:
    literal: Literal
    clause: Clause
    words: str
    """The part of the clause that is about this number."""
    is_whole: bool = False
    """It is what another number is a part of, as 739 is in `61 of 739`."""
    other_end: Literal | None = None
    """Of the range that it ends."""
    doubt: str | None = None
    """Why it states no result."""


class Reading:
    """All numbers are found at once. A passage is cut into clauses only when it is asked about."""

    def __init__(self, text: str) -> None:
        self.text, self.passages = text, passages(text)
        found = find_literals(_without_cell_borders(text, self.passages))
        starts = [literal.start for literal in found]
        self._inside = [
            found[bisect_left(starts, passage.start) : bisect_left(starts, passage.end)]
            for passage in self.passages
        ]
        self.literals: list[Literal] = []
        self._places: dict[int, int] = {}
        """By where a number starts, the index of its passage."""
        for place, inside in enumerate(self._inside):
            if inside:
                inside[:] = implied_unit(text, inside, self.passages[place])
                self.literals += inside
                self._places |= {literal.start: place for literal in inside}
        self._clauses: dict[int, list[Clause]] = {}
        self._mentions: dict[int, Mention] = {}

    def passage(self, literal: Literal) -> Passage:
        return self.passages[self._places[literal.start]]

    def place(self, literal: Literal) -> Place | None:
        return place_of(self.text, self.passages, literal.span)

    def mention(self, literal: Literal) -> Mention:
        self.clauses(self._places[literal.start])
        return self._mentions[literal.start]

    def clauses(self, place: int) -> list[Clause]:
        if place not in self._clauses:
            clauses = _cut(self.text, self.passages[place], place, self._inside[place])
            for mention in (mention for clause in clauses for mention in clause.mentions):
                if run := self._runs.get(mention.literal.start):
                    _mark(self, mention, *run)
                self._mentions[mention.literal.start] = mention
            self._clauses[place] = clauses
        return self._clauses[place]

    def before(self, clause: Clause) -> Iterator[Clause]:
        """Nearest first."""
        own = self.clauses(clause.place)
        yield from (own[index] for index in reversed(range(clause.index)))
        for place in reversed(range(clause.place)):
            yield from reversed(self.clauses(place))

    @cached_property
    def ranked_columns(self) -> set[tuple[int, int]]:
        """The table and column of each whose first number was said before the table too."""
        said: set[object] = set()
        is_ranked: dict[tuple[int, int], bool] = {}
        for literal in self.literals:
            value = f"{literal.value:.2g}", literal.unit
            if cell := self.passage(literal).cell:
                is_ranked.setdefault((cell.table, cell.column), value in said)
            else:
                said.add(value)
        return {column for column, ranked in is_ranked.items() if ranked}

    @cached_property
    def _runs(self) -> dict[int, tuple[str, list[Literal], int]]:
        """By where a number starts: the kind of run that it is in, the run, and its index there."""
        return {
            literal.start: (kind, run, index)
            for kind, run in lists_and_ranges(self.text, self.literals)
            for index, literal in enumerate(run)
        }


@lru_cache(maxsize=16)
def read(text: str) -> Reading:
    """Cached, since a case's number graders all read the same answer."""
    return Reading(text)


def _cut(text: str, passage: Passage, place: int, literals: list[Literal]) -> list[Clause]:
    clauses: list[Clause] = []
    sentence = 0
    for start, end, own, stops in _clauses(text, passage, literals):
        words = _without(text, start, end, own)
        clause = Clause(words, (start, end), passage, place, (place, sentence), len(clauses))
        clause.mentions += _mentions(text, clause, start, end, own)
        clauses.append(clause)
        sentence += stops
    _read_past_brackets(text, clauses)
    return clauses


def _without_cell_borders(text: str, parts: Sequence[Passage]) -> str:
    """In CSV, `7712,229` is two numbers."""
    commas = [p.end for p in parts if p.cell and text[p.end : p.end + 1] == ","]
    return "|".join(text[a + 1 : b] for a, b in pairwise((-1, *commas, len(text))))


def _clauses(
    text: str, passage: Passage, literals: list[Literal]
) -> Iterator[tuple[int, int, list[Literal], bool]]:
    start, taken = passage.start, 0
    breaks = [(*b.span(), bool(b["stop"])) for b in _BREAK.finditer(text, start, passage.end)]
    for left, right, stops in (*breaks, (passage.end, passage.end, False)):
        reach = taken
        while reach < len(literals) and literals[reach].start < left:
            reach += 1
        if reach > taken and left < min(literals[reach - 1].end, passage.end):
            continue
        if reach > taken or stops or text[start:left].strip():
            yield start, left, literals[taken:reach], stops
        start, taken = right, reach


def _mentions(
    text: str, clause: Clause, start: int, end: int, literals: list[Literal]
) -> list[Mention]:
    mentions = [
        Mention(literal, clause, clause.words, doubt=no_measurement(text, literal, clause.passage))
        for literal in literals
    ]
    for dimension in {literal.unit.dimension for literal in literals}:
        alike = [m for m in mentions if m.literal.unit.dimension == dimension and not m.doubt]
        if len(alike) > 1:
            _divide(text, start, end, alike)
    return mentions


def _divide(text: str, start: int, end: int, alike: list[Mention]) -> None:
    """Shares a clause out: `running 13 ms sleeping 140 ms`, or `13 ms running 140 ms sleeping`."""
    groups = [[alike[0]]]
    for first, second in pairwise(alike):
        between = text[first.literal.end : second.literal.start]
        second.is_whole = bool(_OUT_OF.fullmatch(between))
        if second.is_whole or _CHANGE.fullmatch(between) or not _WORD.search(between):
            groups[-1].append(second)
        else:
            groups.append([second])
    labels_lead = not _WORD.search(text[alike[-1].literal.end : end]) or len(groups) == 1
    if labels_lead:
        cuts = [start, *(group[-1].literal.end for group in groups[:-1]), end]
    else:
        cuts = [start, *(group[0].literal.start for group in groups[1:]), end]
    for group, (left, right) in zip(groups, pairwise(cuts), strict=True):
        words = _without(text, left, right, [mention.literal for mention in group])
        for mention in group:
            mention.words = words


def _read_past_brackets(text: str, clauses: list[Clause]) -> None:
    """`13 ms (running)` and `61 (8%) were janky` go on after their number."""
    for index, clause in enumerate(clauses):
        aside = _ASIDE.match(text, clause.span[1]) if clause.mentions else None
        if aside is None:
            continue
        more = ""
        following = [c for c in clauses[index + 1 : index + 8] if c.span[0] <= aside.end()]
        if not any(c.mentions for c in following if c.span[0] < aside.end()):
            more += aside[0]
        if following and following[-1].span[0] == aside.end() and not following[-1].mentions:
            more += following[-1].words
        for mention in [m for m in clause.mentions if m.words == clause.mentions[-1].words]:
            mention.words += more


def _mark(reading: Reading, mention: Mention, kind: str, run: list[Literal], index: int) -> None:
    if kind == "range":
        mention.other_end = run[1 - index]
        return
    # `running, runnable and sleeping took 13, 2 and 140 ms` labels its numbers in order.
    text, first = reading.text, run[0]
    lead = text[max(reading.passage(first).start, first.start - 200) : first.start]
    labels = _LABEL_BREAK.split(re.split(r"[.;。] ", lead)[-1])
    tail = text[run[-1].end : run[-1].end + 20]
    slashed = lead.count("/") == text.count("/", first.end, run[-1].start) == len(run) - 1
    in_order = slashed or "respectively" in tail or "分别" in lead
    if in_order and len(labels) >= len(run):
        mention.words = labels[index - len(run)]
    elif kind == "many":
        mention.doubt = mention.doubt or "it is one of many unlabelled candidates"


def _without(text: str, start: int, end: int, literals: list[Literal]) -> str:
    edges = [start, *(edge for literal in literals for edge in literal.span), end]
    return " # ".join(text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
