"""baseline.json: how a baseline did on a case, alone and with the case's hint."""

import datetime
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Literal

from msgspec import Struct, structs

from casekit.results import keys
from casekit.results.effort import Effort, efforts_for_ratio
from casekit.results.folder import read_record, write_record
from casekit.results.gradings import FORMAT_VERSION, Grading, Outcome
from casekit.results.records import CONTROL_AGENTS, Meta, Trial
from casekit.results.store import TrialFolder
from casekit.stats.estimates import described_rate
from casekit.stats.ratios import clearly_less
from casekit.stats.sequential import FirstTo, Hypotheses, Result, design
from casekit.suite.case import Case
from casekit.suite.load import Suite, load_suite

Rating = Literal["informative", "unsolved", "costly", "too-easy", "undecided"]

GUIDED_TEST = FirstTo(3)
"""Guided trials go on until three have passed or three have failed."""

_WITHOUT_A_HINT: Mapping[Result, Rating] = {
    "fails": "informative",
    "passes": "too-easy",
    "undecided": "undecided",
}
_BY_STEADINESS = (Effort.CALLS, Effort.TOKENS, Effort.COST, Effort.TIME)
"""Guided trials run later, so a warm cache or a quiet hour would flatter their cost and time."""


class Guided(Struct, frozen=True, omit_defaults=True):
    """The baseline's trials with the hint."""

    trials: int
    passes: int
    effort: Effort | None = None
    """What was compared, where both kinds of trial pass."""
    ratio: float | None = None
    """The guided trials' effort over the baseline's, by geometric means."""

    def __str__(self) -> str:
        saving = f", for {self.ratio:.2g}x the {self.effort.noun}" if self.effort else ""
        return f"with the hint it passed {self.passes} of {self.trials}{saving}"


class Evidence(Struct, frozen=True, kw_only=True, omit_defaults=True):
    verdict: Rating
    trials: int
    failures: int
    agent: str
    model: str | None
    condition: str
    judge: str | None
    date: datetime.date
    test: Hypotheses
    graded: int
    """Trials of any condition that `passes` rests on."""
    passes: Mapping[str, int]
    """By scored grader."""
    condition_key: str | None
    trial_key: str | None
    grading_key: str | None
    setup: Mapping[str, str] | None = None
    """The trials' `Meta.setup`. None where it was not recorded."""
    conditions_file: str | None = None
    """Relative to the suite, where it was not conditions.json."""
    timeout_s: float | None = None
    """The shortest time that a trial used up, if any did."""
    budget_usd: float | None = None
    """The lowest budget that a trial used up, if any did."""
    hint_key: str | None = None
    guided: Guided | None = None
    lacked_tool: bool = False
    """In every trial that failed, the agent looked for trace_processor in vain."""

    def __str__(self) -> str:
        agent = f"{self.agent} with {self.model}" if self.model else self.agent
        alone = f"{self.condition} ({agent}) failed {described_rate(self.failures, self.trials)}"
        alone += ", without a trace_processor" if self.lacked_tool else ""
        return f"{alone}; {self.guided}" if self.guided else alone

    @property
    def arm(self) -> tuple[str, ...]:
        """What was measured. baseline.json has one entry for each."""
        return self.agent, self.model or "", self.condition, self.conditions_file or ""

    @property
    def has_a_pass(self) -> bool:
        return self.failures < self.trials or bool(self.guided and self.guided.passes)

    def had_less_than(self, timeout: float, budget: float | None) -> bool:
        """Whether it rests on a trial that used up a lower limit."""
        limits = (self.timeout_s, timeout), (self.budget_usd, budget or math.inf)
        return any(had is not None and had < now for had, now in limits)


class Baseline(Struct, frozen=True):
    format_version: int
    evidence: tuple[Evidence, ...]


def is_meant_to_pass(case: Case) -> bool:
    """Whether the case's tags say that no baseline is expected to fail it."""
    return not {"negative", "regression"}.isdisjoint(case.tags)


def guided_name(condition: str) -> str:
    """The name under which a baseline's guided trials are stored."""
    return f"{condition}+hint"


def guided_setup(case: Case, setup: Mapping[str, str]) -> dict[str, str]:
    return {**setup, "hint": keys.hint_key(case) or ""}


def baseline_path(case: Case) -> Path:
    return case.folder / "baseline.json"


def read_baseline(case: Case) -> tuple[Evidence, ...]:
    path = baseline_path(case)
    return read_record(path, Baseline).evidence if path.exists() else ()


def store_evidence(case: Case, evidence: Evidence) -> None:
    """Write the evidence to baseline.json, in place of any for the same arm."""
    by_arm = {entry.arm: entry for entry in (*read_baseline(case), evidence)}
    entries = tuple(by_arm[arm] for arm in sorted(by_arm))
    write_record(baseline_path(case), Baseline(FORMAT_VERSION, entries))


def counts(grading: Grading) -> bool:
    """Whether a trial is evidence: a real agent's, with a sure verdict from every grader."""
    scored = grading.outcome is Outcome.SCORED and grading.all_passed is not None
    is_sure = not grading.partial and not grading.unread
    return scored and is_sure and grading.agent not in CONTROL_AGENTS


def has_failed(trial: Trial) -> bool:
    return not trial.grading.all_passed


def has_failed_guided(case: Case, trial: Trial) -> bool:
    """Whether a guided trial failed, or guessed: it was right without opening the inputs."""
    never_opened = trial.grading.indicators.get("tool_calls") == 0 or _meta(trial).lacked_tool
    return has_failed(trial) or (bool(case.files) and never_opened)


def weigh(
    case: Case, trials: Sequence[Trial], condition: str, wanted: Hypotheses
) -> Evidence | None:
    """What `condition` shows. `trials` are of this case and one agent, in any conditions."""
    counted = sorted((t for t in trials if counts(t.grading)), key=lambda trial: trial.run)
    own = [trial for trial in counted if trial.condition == condition]
    # Unconfirmed verdicts are mostly passes, so the other trials alone would lean to failure.
    arms = condition, guided_name(condition)
    if not own or any(trial.grading.unread for trial in trials if trial.condition in arms):
        return None
    last, meta = own[-1].grading, _meta(own[-1])
    alike = [t for t in own if _keys(t.grading) == _keys(last)]
    decision = design(wanted).decide(map(has_failed, alike))
    used = alike[: decision.trials]
    rating = _WITHOUT_A_HINT[decision.result]
    failed = [_meta(trial) for trial in used if has_failed(trial)]
    lacked_tool = rating == "informative" and all(each.lacked_tool for each in failed)
    guided = None
    if lacked_tool and not case.hint:
        rating = "unsolved"
    elif case.hint and rating != "undecided":
        arm = keys.guided_key(last.condition_key or ""), last.agent or "", last.model
        key = keys.trial_key(last.case_key or "", *arm, guided_setup(case, meta.setup))
        with_hint = [t for t in counted if _keys(t.grading) == (key, last.grading_key)]
        rating, guided = _with_guidance(case, decision.result == "fails", used, with_hint)
        used += with_hint
    graded_alike = _graded_as(last.grading_key, trials)
    timed_out = [_meta(trial) for trial in used if trial.grading.limit == "time"]
    spent = [_meta(trial) for trial in used if trial.grading.limit == "budget"]
    return Evidence(
        verdict=rating,
        trials=decision.trials,
        failures=decision.failures,
        agent=last.agent or "claude",
        model=last.model,
        condition=condition,
        judge=last.judge,
        date=datetime.date.fromtimestamp(
            max((t.folder / "grading.json").stat().st_mtime for t in alike)
        ),
        test=wanted,
        graded=len(graded_alike),
        passes=_passes(graded_alike),
        condition_key=last.condition_key,
        trial_key=last.trial_key,
        grading_key=last.grading_key,
        setup=meta.setup,
        timeout_s=min((m.timeout_s or m.wall_seconds or 0 for m in timed_out), default=None),
        budget_usd=min((m.budget_usd or m.cost_usd or 0 for m in spent), default=None),
        hint_key=keys.hint_key(case),
        guided=guided,
        lacked_tool=lacked_tool,
    )


def _with_guidance(
    case: Case, fails_alone: bool, alone: Sequence[Trial], with_hint: Sequence[Trial]
) -> tuple[Rating, Guided | None]:
    failed = [has_failed_guided(case, trial) for trial in with_hint]
    decision = GUIDED_TEST.decide(failed)
    guided = Guided(decision.trials, decision.trials - decision.failures)
    if decision.result == "undecided":
        return "undecided", guided if guided.trials else None
    if fails_alone:
        return "informative" if decision.result == "passes" else "unsolved", guided
    if decision.result == "fails":
        return "too-easy", guided
    passed = (
        [trial.grading for trial in alone if not has_failed(trial)],
        [trial.grading for trial, f in zip(with_hint, failed, strict=True) if not f],
    )
    for effort in _BY_STEADINESS:
        before, after = (efforts_for_ratio(gradings, effort) for gradings in passed)
        if before and after:
            ratio = round(geometric_mean(after) / geometric_mean(before), 3)
            guided = structs.replace(guided, effort=effort, ratio=ratio)
            return "costly" if clearly_less(before, after) else "too-easy", guided
    return "too-easy", guided


def what_changed(case: Case, suite: Suite, entry: Evidence) -> str | None:
    """What makes the evidence stale, and what to do about it."""
    again = "has changed since. Run `runner calibrate` again"
    if entry.trial_key is None:
        # Perfetto's runner stores no keys, so its graders' names are all there is to go by.
        same_graders = set(entry.passes) == {g.name for g in case.graders if g.scored}
    else:
        given = _condition_key(suite, entry) or entry.condition_key or ""
        key = keys.trial_key(keys.case_key(case), given, entry.agent, entry.model, entry.setup)
        if key != entry.trial_key:
            what = "the prompt or an input" if given == entry.condition_key else "the condition"
            return f"{what} {again}"
        same_graders = keys.grading_key(case, entry.judge) == entry.grading_key
    if not same_graders:
        return "a grader has changed since. `runner calibrate` renews it from the stored trials"
    if entry.hint_key != keys.hint_key(case):
        return f"the hint {again}"
    if entry.timeout_s is not None and entry.timeout_s < (case.timeout_seconds or 0):
        return f"a trial ran out of time, and `timeout_seconds` {again}"
    return None


def _condition_key(suite: Suite, entry: Evidence) -> str | None:
    """Today's key of the measured condition, unless this machine lacks that condition."""
    if entry.conditions_file:
        if not (suite.root / entry.conditions_file).is_file():
            return None
        suite = load_suite(suite.root, suite.root / entry.conditions_file)
    condition = suite.conditions.get(entry.condition)
    is_here = condition and not condition.unavailable
    return keys.condition_key(condition, suite.variables) if condition and is_here else None


def gather(
    case: Case, trials: Sequence[Trial], holds: Callable[[Evidence], bool]
) -> list[Evidence]:
    """The stored evidence, and what the trials of a results folder add to it.

    The baselines among the trials are `baseline` and the conditions that have stored evidence.
    For one arm, evidence that holds wins over stale, and then decided over undecided.
    """
    stored = read_baseline(case)
    tests = {"baseline": Hypotheses(), **{entry.condition: entry.test for entry in stored}}
    measured = [weigh(case, trials, condition, wanted) for condition, wanted in tests.items()]
    candidates = [*(_with_passes(entry, trials) for entry in stored), *filter(None, measured)]
    candidates.sort(key=lambda entry: (holds(entry), entry.verdict != "undecided"))
    return list({entry.arm: entry for entry in candidates}.values())


def _with_passes(entry: Evidence, trials: Sequence[Trial]) -> Evidence:
    """Add the passes in a results folder, since any of them shows that a grader works."""
    alike = _graded_as(entry.grading_key, trials)
    seen = _passes(alike)
    passes = {name: max(count, seen.get(name, 0)) for name, count in entry.passes.items()}
    return structs.replace(entry, graded=max(entry.graded, len(alike)), passes=passes)


def _graded_as(key: str | None, trials: Sequence[Trial]) -> list[Grading]:
    return [t.grading for t in trials if counts(t.grading) and t.grading.grading_key == key]


def _meta(trial: Trial) -> Meta:
    return TrialFolder(trial.folder).meta() or Meta()


def _keys(grading: Grading) -> tuple[str | None, str | None]:
    return grading.trial_key, grading.grading_key


def _passes(gradings: Iterable[Grading]) -> dict[str, int]:
    passes: dict[str, int] = {}
    for grading in gradings:
        for grader in grading.graders:
            if grader.scored:
                passes[grader.name] = passes.get(grader.name, 0) + bool(grader.passed)
    return passes
