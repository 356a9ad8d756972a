"""A sequential probability ratio test of how often a baseline fails a case."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, repeat
from typing import Literal

from casekit.errors import CasekitError

Result = Literal["fails", "passes", "undecided"]

MOST_TRIALS = 400
"""The largest cap. Rates so close that they need more are not worth telling apart."""

_PRECISION = 1e-4


@dataclass(frozen=True)
class Hypotheses:
    easy_rate: float = 0.1
    """A case that is failed at most this often is too easy."""
    hard_rate: float = 0.5
    """A case that is failed at least this often is informative."""
    false_informative: float = 0.05
    false_easy: float = 0.05
    cap: int | None = None
    """The default is twice the trials of the fixed design."""


@dataclass(frozen=True)
class Decision:
    result: Result
    trials: int
    failures: int


@dataclass(frozen=True)
class Behaviour:
    """What a test does, exactly, at one true rate of failure."""

    informative: float
    too_easy: float
    mean_trials: float


class StoppingTest(ABC):
    """A test that looks at trials one by one, and ends as soon as it can."""

    @abstractmethod
    def stops(self, trials: int, failures: int) -> Result | None:
        """Its result, if it ends after these trials."""

    def decide(self, failed: Iterable[bool]) -> Decision:
        """Trials count in launch order, and those after the result do not count."""
        trials = failures = 0
        for trials, failure in enumerate(failed, 1):
            failures += failure
            if result := self.stops(trials, failures):
                return Decision(result, trials, failures)
        return Decision("undecided", trials, failures)

    def certainly_needed(self, failed: Iterable[bool | None]) -> int:
        """How many trials the test will use, however those not yet known (None) turn out."""
        fewest = most = trials = 0
        for trials, failure in enumerate(chain(failed, repeat(None)), 1):
            fewest += failure is True
            most += failure is not False
            if self.stops(trials, fewest) or self.stops(trials, most):
                break
        return trials


@dataclass(frozen=True)
class FirstTo(StoppingTest):
    """It ends once `count` trials have failed, or as many have passed."""

    count: int

    def stops(self, trials: int, failures: int) -> Result | None:
        if failures >= self.count:
            return "fails"
        return "passes" if trials - failures >= self.count else None


@dataclass(frozen=True)
class SequentialTest(StoppingTest):
    """It adds a step for each trial, and stops at a bound on the log likelihood ratio."""

    failure_step: float
    pass_step: float
    upper: float
    lower: float
    cap: int

    def stops(self, trials: int, failures: int) -> Result | None:
        ratio = failures * self.failure_step + (trials - failures) * self.pass_step
        if ratio >= self.upper:
            return "fails"
        if ratio <= self.lower:
            return "passes"
        return "undecided" if trials >= self.cap else None

    def behaviour(self, rate: float) -> Behaviour:
        going = {0: 1.0}
        ended: dict[Result, float] = defaultdict(float)
        mean_trials = 0.0
        for trials in range(1, self.cap + 1):
            mean_trials += sum(going.values())
            reached = _one_more_trial(going, rate)
            going = {}
            for failures, chance in reached.items():
                if result := self.stops(trials, failures):
                    ended[result] += chance
                else:
                    going[failures] = chance
        return Behaviour(ended["fails"], ended["passes"], mean_trials)


def fixed_design(wanted: Hypotheses) -> int:
    """The fewest trials with which a test of fixed size keeps both errors."""
    both = zip(_binomials(wanted.easy_rate), _binomials(wanted.hard_rate), strict=False)
    for trials, (easy, hard) in zip(range(1, MOST_TRIALS // 2 + 1), both, strict=False):
        false_informative, false_easy = 1.0, 0.0
        for failures in range(trials):
            false_informative -= easy[failures]
            false_easy += hard[failures]
            if false_informative <= wanted.false_informative and false_easy <= wanted.false_easy:
                return trials
    raise CasekitError(
        f"Telling a failure rate of {wanted.easy_rate:g} from {wanted.hard_rate:g} takes more than "
        f"{MOST_TRIALS // 2} trials a case. Set the rates further apart, or allow larger errors."
    )


@cache
def design(wanted: Hypotheses) -> SequentialTest:
    """The test with the tightest bounds that keep both errors.

    Wald's bounds ignore that a step overshoots them, and so waste trials. Widening one bound
    lowers its own error and raises the other, so widening each in turn finds the tightest pair.
    The bounds do not depend on the cap, so an undecided case can go on under a higher one.
    """
    if wanted.easy_rate >= wanted.hard_rate:
        raise CasekitError("The easy failure rate must be below the hard one.")
    cap = wanted.cap or 2 * fixed_design(wanted)
    failure_step = math.log(wanted.hard_rate / wanted.easy_rate)
    pass_step = math.log((1 - wanted.hard_rate) / (1 - wanted.easy_rate))

    def test(upper: float, depth: float) -> SequentialTest:
        return SequentialTest(failure_step, pass_step, upper, -depth, MOST_TRIALS)

    def rarely_informative(width: float) -> bool:
        return (
            test(width, depth).behaviour(wanted.easy_rate).informative <= wanted.false_informative
        )

    def rarely_easy(width: float) -> bool:
        return test(upper, width).behaviour(wanted.hard_rate).too_easy <= wanted.false_easy

    upper = depth = _PRECISION
    while not (rarely_informative(upper) and rarely_easy(depth)):
        # By Ville's inequality, a bound of log(1 / error) always keeps that error.
        upper = _least(rarely_informative, upper, -math.log(wanted.false_informative) + _PRECISION)
        depth = _least(rarely_easy, depth, -math.log(wanted.false_easy) + _PRECISION)
    return replace(test(upper, depth), cap=cap)


def _least(holds: Callable[[float], bool], low: float, high: float) -> float:
    if holds(low):
        return low
    while high - low > _PRECISION:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _binomials(rate: float) -> Iterator[dict[int, float]]:
    chances = {0: 1.0}
    while True:
        chances = _one_more_trial(chances, rate)
        yield chances


def _one_more_trial(chances: dict[int, float], rate: float) -> dict[int, float]:
    """`chances` is by the number of failures so far."""
    after: dict[int, float] = defaultdict(float)
    for failures, chance in chances.items():
        after[failures] += chance * (1 - rate)
        after[failures + 1] += chance * rate
    return after
