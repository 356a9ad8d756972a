"""The effort that a trial took: its cost, tokens, time and tool calls."""

from collections.abc import Iterable
from enum import StrEnum

from casekit.results.gradings import Grading
from casekit.results.records import CONTROL_AGENTS


class Effort(StrEnum):
    """By the names that `--max-increase` takes."""

    COST = "cost"
    TOKENS = "tokens"
    CALLS = "calls"
    TIME = "time"

    @property
    def noun(self) -> str:
        return "tool calls" if self is Effort.CALLS else self.value


_INSTEAD_OF_ZERO = {Effort.CALLS: 0.5, Effort.TIME: 0.05}
"""Half the smallest step that is recorded, since zero has no ratio."""


def effort_of(grading: Grading, effort: Effort) -> float | None:
    """Dollars, tokens in and out, tool calls or seconds. None where it was not measured.

    Time leaves out the waits on the API. A control agent makes no effort to measure.
    """
    if grading.agent in CONTROL_AGENTS:
        return None
    match effort:
        case Effort.COST:
            return amount(grading, "cost_usd")
        case Effort.TOKENS:
            read, written = amount(grading, "input_tokens"), amount(grading, "output_tokens")
            return None if read is None or written is None else read + written
        case Effort.CALLS:
            return amount(grading, "tool_calls")
        case Effort.TIME:
            duration, waited = amount(grading, "duration_s"), amount(grading, "api_wait_s") or 0
            return None if duration is None else max(0.0, duration - waited)


def amount(grading: Grading, indicator: str) -> float | None:
    """An indicator's value, if it is a number that is not negative."""
    value = grading.indicators.get(indicator)
    return value if isinstance(value, int | float) and value >= 0 else None


def efforts_for_ratio(gradings: Iterable[Grading], effort: Effort) -> list[float]:
    """The measured efforts, each above zero.

    A cost or a token count of zero is left out: a CLI reports that when it does not know.
    """
    measured = (value for g in gradings if (value := effort_of(g, effort)) is not None)
    least = _INSTEAD_OF_ZERO.get(effort, 0)
    return [max(value, least) for value in measured if value or least]
