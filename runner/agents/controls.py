"""Agents that answer without a model, to prove a case before money is spent on it."""

from collections.abc import Callable, Mapping

from casekit.oracle.answers import fabricated_answer, oracle_answer
from casekit.suite.case import Case

CONTROLS: Mapping[str, Callable[[Case], str]] = {
    "oracle": oracle_answer,
    "nop": lambda _: "",
    "fabricator": fabricated_answer,
}
