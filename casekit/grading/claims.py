"""What the reader is asked, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from casekit.grading.check import GraderFault, Span
from casekit.grading.numbers.literals import Literal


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


Reading = Claim | GraderFault | None
"""What the reader gives for one ask. None leaves it to the rules."""

Reader = Callable[[Request], Sequence[Reading]]
"""Returns a reading for each ask, in order. Raises GraderFault when it gets no reply."""


@dataclass(frozen=True)
class Said:
    """An item that was found in the answer."""

    span: Span
    """In the answer's visible text."""
    name: str = ""
    numbers: tuple[Literal, ...] = ()
    """Its number, or both ends of a range."""
    doubt: str | None = None
    """Why the answer's own words rule it out."""

    own_name: str = ""
    """Where `name` is only a role, as in `the main thread (ample.notes)`: the name beside it."""

    @property
    def names(self) -> tuple[str, ...]:
        """Any of them may be the expected one."""
        return (self.name, self.own_name) if self.own_name else (self.name,)

    def __str__(self) -> str:
        numbers = " to ".join(_BOUNDS[each.bound] + _signed(each) for each in self.numbers)
        return f"{self.name} {numbers}".strip()


_BOUNDS = {-1: "less than ", 0: "", 1: "more than "}


def _signed(number: Literal) -> str:
    words = {-1: " down", 0: "", 1: " up"}
    return str(number.quantity) + (words[number.direction] if number.value > 0 else "")
