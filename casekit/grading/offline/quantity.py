"""Whether an answer claims a right number, or only mentions one."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from casekit.grading.numbers.literals import Literal
from casekit.grading.numbers.wording import qualified
from casekit.grading.offline.mentions import Mention, Reading, read
from casekit.grading.offline.roles import is_a_bound
from casekit.grading.offline.subject import Link, Subjects

Accepts = Callable[[Literal, int], bool]
"""Whether a number is right, or a right rounding to so many digits."""

_MOST_LOOKED_AT = 200


@dataclass(frozen=True)
class Found:
    passed: bool
    literal: Literal
    """The number that the verdict is about."""
    remark: str = ""
    claimed: Literal | None = None
    """The number that the answer seems to claim."""
    unconfirmed: bool = False


def read_quantity(
    text: str,
    accepts: Accepts,
    dimensions: Container[str],
    near: str | None,
    distance: Callable[[Literal], float],
) -> Found | None:
    """None where the text has no quantity of these dimensions."""
    reading = read(text)
    alike = [said for said in reading.literals if said.unit.dimension in dimensions]
    if not alike:
        return None
    answer = _Answer(reading, alike, accepts, Subjects(reading, near) if near else None)
    refused = None
    for mention in islice(answer.right_values(), _MOST_LOOKED_AT):
        literal = qualified(text, mention.literal)
        objection = answer.objection(mention)
        if objection is None:
            return Found(True, literal, claimed=literal, unconfirmed=answer.has_other_values)
        unconfirmed = answer.has_other_values and not mention.doubt
        refused = refused or Found(False, literal, f", but {objection}", answer.claim, unconfirmed)
    return refused or Found(False, min(alike, key=distance), ", which is the nearest", answer.claim)


@dataclass
class _Answer:
    reading: Reading
    alike: list[Literal]
    """Its numbers of the expected dimension."""
    accepts: Accepts
    subjects: Subjects | None

    def right_values(self) -> Iterator[Mention]:
        return (self.reading.mention(said) for said in self.alike if self._could_be_right(said))

    def _could_be_right(self, said: Literal) -> bool:
        """Whether it is right by its digits, before the words beside it are read."""
        return self.accepts(said, 2) or self.accepts(said._replace(direction=-1), 2)

    def objection(self, mention: Mention) -> str | None:
        """Why a number with the right digits does not count."""
        if mention.doubt:
            return mention.doubt
        said = qualified(self.reading.text, mention.literal)
        if not self.accepts(said, 2):
            is_bound = self.accepts(said._replace(bound=0), 2)
            return "it is only a bound" if is_bound else "it is a change the other way"
        if mention.other_end and not self.accepts(mention.other_end, 2):
            return "it is one end of a wider range"
        if self.subjects is None:
            return None
        link = self.subjects.link(mention)
        if link is Link.NONE:
            return f"it is not said of /{self.subjects.near}/"
        if link is Link.SUBJECT and not self._is_in_passing(mention):
            return None
        # A heading does not rescue a number once the answer has given another.
        wrong = self._wrong_claim
        if wrong and _is_in_view(wrong, mention) and not self._is_more_prominent(mention, wrong):
            given = self.reading.text[slice(*wrong.literal.span)]
            return f'for /{self.subjects.near}/ it gives "{given}"'
        return None

    def _other_values(self) -> Iterator[Mention]:
        """The measurements that are not even roughly right."""
        wrong = (said for said in self.alike if not self.accepts(said, 1))
        mentions = map(self.reading.mention, islice(wrong, _MOST_LOOKED_AT))
        text = self.reading.text
        return (each for each in mentions if not (each.doubt or is_a_bound(text, each.literal)))

    @cached_property
    def has_other_values(self) -> bool:
        return any(self._other_values())

    @cached_property
    def _wrong_claim(self) -> Mention | None:
        """The first wrong value that is said of the subject."""
        for mention in self._other_values():
            if self.subjects and self.subjects.link(mention) is Link.SUBJECT:
                place = self.reading.place(mention.literal)
                if not (place and place.is_dismissed):
                    return mention
        return None

    @cached_property
    def claim(self) -> Literal | None:
        """The wrong value that it gives for the subject, or else its only value."""
        only = list(islice(self._other_values(), 2))
        mention = self._wrong_claim or (only[0] if len(only) == 1 and not self.subjects else None)
        return qualified(self.reading.text, mention.literal) if mention else None

    def _is_in_passing(self, mention: Mention) -> bool:
        """As a runner-up's number is: in words that say so, or further down a ranked column."""
        place = self.reading.place(mention.literal)
        cell = mention.clause.passage.cell
        is_ranked = cell and cell.row and (cell.table, cell.column) in self.reading.ranked_columns
        return bool(is_ranked or (place and place.runs_up))

    def _is_more_prominent(self, mention: Mention, other: Mention) -> bool:
        """As `the largest is X, with 5 ms` is than `in all they take 90 ms`."""
        ours, theirs = self.reading.place(mention.literal), self.reading.place(other.literal)
        if not (ours and theirs) or ours.passage.cell or theirs.is_bold or theirs.ranks:
            return False
        return ours.is_announced


def _is_in_view(other: Mention, mention: Mention) -> bool:
    """Whether `other` comes before `mention`, or in its sentence, list or table."""
    if other.clause.sentence <= mention.clause.sentence:
        return True
    theirs, ours = other.clause.passage, mention.clause.passage
    return theirs is not ours and theirs.block == ours.block
