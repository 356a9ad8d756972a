"""What a run or a calibration was asked to do. The defaults of their flags are here."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from os import PathLike
from pathlib import Path
from typing import ParamSpec, TypeVar

from casekit.api import AnyPath
from casekit.errors import CasekitError
from casekit.stats.sequential import MOST_TRIALS, Hypotheses

_Keywords = ParamSpec("_Keywords")
_Settings = TypeVar("_Settings")
_Result = TypeVar("_Result")

_CHANCE = (float, 0.001, 0.999)
_RANGES: dict[str, tuple[type[float], float, float]] = {
    "runs": (int, 0, 1_000_000),
    "jobs": (int, 1, 10_000),
    "retries": (int, 0, 100),
    "judge_votes": (int, 1, 99),
    "max_trials": (int, 1, MOST_TRIALS),
    "timeout": (float, 0.001, 1_000_000),
    "budget": (float, 0.000001, 1_000_000_000),
    "max_cost": (float, 0, 1_000_000_000),
    **dict.fromkeys(("score_margin", "cost_margin"), _CHANCE),
    **dict.fromkeys(("easy_rate", "hard_rate", "alpha", "beta"), _CHANCE),
}


@dataclass(frozen=True)
class Shard:
    index: int
    """From 1."""
    count: int

    @classmethod
    def parse(cls, text: str) -> "Shard":
        found = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
        if not found or not 1 <= int(found[1]) <= int(found[2]):
            raise CasekitError(f"--shard {text} is not I/N with I from 1 to N, such as 2/4.")
        return cls(int(found[1]), int(found[2]))

    def holds(self, place: int) -> bool:
        """Whether the item at `place`, counted from 0, is this shard's."""
        return place % self.count == self.index - 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The flags that `run` and `calibrate` share. None leaves the choice to the suite or agent."""

    suite: AnyPath = "."
    cases: str | Sequence[str] = ()
    tag: str | Sequence[str] = ()
    exclude_tag: str | Sequence[str] = ()
    conditions: str | Sequence[str] = ()
    conditions_file: AnyPath | None = None
    runs: int | None = None
    agent: str = "claude"
    agent_command: str | None = None
    model: str | None = None
    timeout: float = 1500
    budget: float | None = None
    keep_inputs: bool = False
    hide_path: AnyPath | Sequence[AnyPath] = ()
    no_sandbox: bool = False
    out: AnyPath | None = None
    jobs: int | None = None
    retries: int = 2
    max_cost: float | None = None
    dry_run: bool = False
    judge: str | None = None
    judge_model: str | None = None
    judge_url: str | None = None
    judge_votes: int | None = None
    shard: str = "1/1"
    scheduler: str | None = None
    tls_ca_file: AnyPath | None = None
    tls_cert: AnyPath | None = None
    tls_key: AnyPath | None = None

    def __post_init__(self) -> None:
        for name, (kind, least, most) in _RANGES.items():
            value = getattr(self, name, None)
            if value is not None and not (
                isinstance(value, (int, kind)) and least <= value <= most
            ):
                what = "a whole number" if kind is int else "a finite number"
                limits = f"from {least:,g}" + ("" if most > 1e6 else f" to {most:,}")
                raise CasekitError(f"--{name.replace('_', '-')} {value} is not {what} {limits}.")
        Shard.parse(self.shard)
        if (self.tls_ca_file or self.tls_cert or self.tls_key) and not self.scheduler:
            raise CasekitError("The --tls options would not be used. Add --scheduler.")

    @property
    def condition_names(self) -> tuple[str, ...]:
        names = map(str.strip, ",".join(several(self.conditions)).split(","))
        return tuple(dict.fromkeys(filter(None, names)))

    @property
    def hidden_paths(self) -> list[Path]:
        named = [self.hide_path] if isinstance(self.hide_path, str | PathLike) else self.hide_path
        return [Path(path) for path in (*named, self.tls_cert, self.tls_key) if path]


@dataclass(frozen=True, kw_only=True)
class RunSettings(Settings):
    informative: bool = False
    until_decided: bool = False
    score_margin: float | None = None
    cost_margin: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.score_margin or self.cost_margin) and not self.until_decided:
            raise CasekitError("A margin would not be used. Add --until-decided.")
        if self.until_decided and Shard.parse(self.shard).count > 1:
            raise CasekitError(
                "--until-decided needs all trials of a round, and a shard has only some. "
                "Leave one of them out."
            )


@dataclass(frozen=True, kw_only=True)
class CalibrateSettings(Settings):
    easy_rate: float = Hypotheses.easy_rate
    hard_rate: float = Hypotheses.hard_rate
    alpha: float = Hypotheses.false_informative
    beta: float = Hypotheses.false_easy
    max_trials: int | None = None

    @property
    def hypotheses(self) -> Hypotheses:
        cap = self.max_trials or self.runs or None
        return Hypotheses(self.easy_rate, self.hard_rate, self.alpha, self.beta, cap)


def several(values: str | Sequence[str]) -> tuple[str, ...]:
    """The values of a flag that can be repeated."""
    return (values,) if isinstance(values, str) else tuple(values)


def keywords_of(
    settings: Callable[_Keywords, _Settings],
) -> Callable[[Callable[[_Settings], _Result]], Callable[_Keywords, _Result]]:
    """Makes a function of one settings value take that class's fields as its keywords."""

    def decorate(function: Callable[[_Settings], _Result]) -> Callable[_Keywords, _Result]:
        @wraps(function)
        def called(*args: _Keywords.args, **keywords: _Keywords.kwargs) -> _Result:
            return function(settings(*args, **keywords))

        returns = inspect.signature(function).return_annotation
        vars(called)["__signature__"] = inspect.signature(settings).replace(
            return_annotation=returns
        )
        return called

    return decorate
