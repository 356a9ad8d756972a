"""Whether a number is said of what `near` names."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import islice

from casekit.grading import patterns
from casekit.grading.offline.mentions import Clause, Mention, Reading

_NAMING_NOTHING = """
    a about across actual actually all almost also altogether amount an answer app application
    approx approximately are around as at be been bout by came clock combined comes complete
    completed cost costs count dur duration elapsed end entire exact exactly far figure finished
    for from full had has have here i in is it its just last lasted lasting lasts latency length
    long measured ms nearly needed needs number ns of on only or over overall per precisely ran
    reached recorded reported result roughly s say says short shown shows size so some spanned
    spans spent sum summary take taken takes taking that the there this time times to took total
    totaled totaling totalled totalling totals trace up used value wall was were which whole with
    kb mb gb kib mib gib bytes us pct percent sec seconds milliseconds e
    field item metric property detail details finding findings key name results stat statistic
    etwa ca rund insgesamt dauer dauerte beträgt es environ durée soit
"""
_FILLER = frozenset(_NAMING_NOTHING.split())
_HAN_FILLER = re.compile(
    "耗时|用时|时长|时间|持续|大约|总计|总共|合计|一共|花费|[约为是共总了达的它该其]"
)
_WORDS = re.compile(r"[^\W\d_]+")
_REFERS_BACK = re.compile(
    r"[\W_]*(?:(?:In (?:all|total)|Overall) )?(?:(?:[Ii]ts?|which|where|[Tt]hey|[Tt]heir)\b"
    r"|它|该|其|[Tt]h(?:at|is)\b|[a-z]+ing (?:the|its|an?|at)\b"
    r"|[a-z]+(?:ing|s|ed) +(?:(?:for|up|to|about|a total)\b|#))"
)
_SETTING = re.compile(
    r"\b(?:during|of|within|inside|into|before|since|throughout)[\W_]+(?:[\w.'-]+[\W_]+){0,3}$",
    re.IGNORECASE,
)
_BELONGS_TO_LAST = re.compile(r"[(（]|, which ")
_NEGATED = re.compile(r"\b(?:not|non)[ -]$", re.IGNORECASE)
_REACH = 12
"""Clauses. No subject is looked for further back."""
_LONGEST = 2000


class Link(IntEnum):
    NONE = 0
    SETTING = 1
    """`near` is what the passage is about, and the number's own words name something else."""
    SUBJECT = 2


class Subjects:
    """How each number of one answer is linked to one pattern."""

    def __init__(self, reading: Reading, near: str) -> None:
        self.reading, self.near = reading, near
        self._found: dict[str, Link] = {}
        self._links: dict[Mention, Link] = {}

    def link(self, mention: Mention) -> Link:
        if mention not in self._links:
            link = self._in_a_table(mention) if mention.clause.passage.cell else self._link(mention)
            self._links[mention] = min(link, Link.SETTING) if mention.is_whole else link
        return self._links[mention]

    def _link(self, mention: Mention) -> Link:
        clause = mention.clause
        own = self._in(mention.words)
        if own is Link.SUBJECT:
            return own
        if not has_subject(mention.words) or _REFERS_BACK.match(mention.words):
            return max(own, self._inherited(mention))
        # `Of the start, GC took 5 ms`. A clause with its own number is about that number.
        around = [c.words for c in self._sentence(clause) if not _has_like(c, mention)]
        return min(max(own, *map(self._in, ("", *around, *clause.passage.above))), Link.SETTING)

    def _inherited(self, mention: Mention) -> Link:
        """For `took 5 ms` or `Total: 5 ms`: the nearest words that name something."""
        link, named, is_final = self._from_earlier_clauses(mention)
        return link if is_final else max(link, self._from_surroundings(mention, named))

    def _from_earlier_clauses(self, mention: Mention) -> tuple[Link, Clause | None, bool]:
        """The link, the nearest clause that names something, and whether that settles it."""
        clause = mention.clause
        best, most, named = Link.NONE, Link.SUBJECT, None
        for other in self._before(clause):
            is_repeat = _has_like(other, mention) and other.sentence == clause.sentence
            if _stands_between(other, mention, named):
                most = Link.SETTING
            best = max(best, min(self._in(other.words), most))
            if not has_subject(other.words):
                continue
            if is_repeat:  # The same again, in brackets or in another unit.
                return best, named, True
            if named is None:
                is_outside = other.passage.block != clause.passage.block
                if is_outside and not _REFERS_BACK.match(mention.words):
                    break
                named = other
                if _BELONGS_TO_LAST.match(self.reading.text, max(clause.span[0] - 1, 0)):
                    most = Link.SETTING
        return best, named, False

    def _from_surroundings(self, mention: Mention, named: Clause | None) -> Link:
        """By the headings and parent items above it, and the next clauses of its sentence."""
        clause, above = mention.clause, mention.clause.passage.above
        later = (c for c in self._sentence(clause) if c.index > clause.index)
        around = [*above, *[c.words for c in later if not _has_like(c, mention)][:2]]
        is_bare_answer = named is None and not any(map(has_subject, above))
        links = [Link.SETTING if is_bare_answer else Link.NONE]
        links += [min(self._in(words), Link.SETTING) for words in around]
        if named is None or named.sentence != clause.sentence:
            links += map(self._in, (*around[:1], *islice(filter(has_subject, around), 1)))
        return max(links)

    def _in_a_table(self, mention: Mention) -> Link:
        cell = mention.clause.passage.cell
        assert cell
        by_row, by_column = self._in(cell.labels), self._in(cell.header)
        if self._in(mention.words) is Link.SUBJECT or min(by_row, by_column) is Link.SUBJECT:
            return Link.SUBJECT
        # Where one cell has both its row and its column named, its neighbours are something else.
        both = self._named_twice
        dimension = mention.literal.unit.dimension
        if by_column and (cell.table, "column", cell.column, dimension) in both:
            return Link.NONE
        if by_row and (cell.table, "row", cell.row, dimension) in both and has_subject(cell.header):
            return Link.NONE
        if by_row or by_column:
            return max(by_row, by_column)
        if not has_subject(f"{cell.labels} {cell.header}"):
            return self._inherited(mention)  # `| App | com.x |` above `| Duration | 5 ms |`.
        return min(max(map(self._in, ("", *mention.clause.passage.above))), Link.SETTING)

    @cached_property
    def _named_twice(self) -> set[tuple[int, str, int, str]]:
        lines = set()
        for literal in self.reading.literals:
            cell, dimension = self.reading.passage(literal).cell, literal.unit.dimension
            if cell and min(self._in(cell.labels), self._in(cell.header)) is Link.SUBJECT:
                lines.add((cell.table, "row", cell.row, dimension))
                lines.add((cell.table, "column", cell.column, dimension))
        return lines

    def _in(self, words: str) -> Link:
        if words not in self._found:
            plain = words[-_LONGEST:].replace("\\_", "_")
            spellings = {plain, plain.replace("_", " ")}
            found = (
                _role(s, *span) for s in spellings for span in patterns.spans(self.near, s, "i")
            )
            self._found[words] = max(found, default=Link.NONE)
        return self._found[words]

    def _before(self, clause: Clause) -> Iterator[Clause]:
        """Back through its block, and into the sentence before that."""
        outside = None
        for other in islice(self.reading.before(clause), _REACH):
            if other.passage.block != clause.passage.block or other.passage.is_heading:
                outside = outside or other.sentence
            is_prose = not (other.passage.is_heading or other.passage.cell)
            if outside and not (outside == other.sentence and is_prose):
                return
            yield other

    def _sentence(self, clause: Clause) -> list[Clause]:
        clauses = self.reading.clauses(clause.place)
        around = clauses[max(clause.index - _REACH, 0) : clause.index + _REACH]
        return [c for c in around if c.sentence == clause.sentence and c is not clause]


@lru_cache(maxsize=4096)
def has_subject(words: str) -> bool:
    return not _FILLER.issuperset(_WORDS.findall(_HAN_FILLER.sub(" ", words.lower())))


def _role(words: str, start: int, end: int) -> Link:
    """`start` is the subject of `the start took`, not of `activityStart` or `GC during start`."""
    if start and words[start].isupper() and words[start - 1].islower():
        return Link.SETTING
    if _NEGATED.search(words, max(start - 5, 0), start):
        return Link.NONE
    setting = _SETTING.search(words, max(start - 80, 0), start)
    if setting is None:
        return Link.SUBJECT
    # `The length of the start` and `5 ms of running` name it, but `5 ms of the start` is a part.
    is_part = words[: setting.start()].rstrip(" *`").endswith("#") and " the " in setting[0]
    return Link.SUBJECT if setting[0].lower().startswith("of") and not is_part else Link.SETTING


def _stands_between(other: Clause, mention: Mention, named: Clause | None) -> bool:
    """Whether `other`, and all before it, can be only the setting of the mention."""
    clause = mention.clause
    if named and named.sentence != other.sentence and other.passage is clause.passage:
        return True
    if not _has_like(other, mention):
        return False
    # `It ran 9 ms, and it waited 5 ms`.
    return other.sentence != clause.sentence or bool(named) or has_subject(mention.words)


def _has_like(clause: Clause, mention: Mention) -> bool:
    dimension = mention.literal.unit.dimension
    return any(m.literal.unit.dimension == dimension and not m.doubt for m in clause.mentions)
