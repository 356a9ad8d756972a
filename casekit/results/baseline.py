"""baseline.json: how often a baseline failed a case, and for which version of the case."""

import datetime
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, structs

from casekit.results.folder import read_record, write_record
from casekit.results.gradings import FORMAT_VERSION, Grading, Outcome
from casekit.results.records import CONTROL_AGENTS, Trial
from casekit.stats.estimates import described_rate
from casekit.stats.sequential import Hypotheses, Verdict, design
from casekit.suite.case import Case


class Evidence(Struct, frozen=True, kw_only=True):
    verdict: Verdict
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

    def __str__(self) -> str:
        agent = f"{self.agent} with {self.model}" if self.model else self.agent
        return f"{self.condition} ({agent}) failed {described_rate(self.failures, self.trials)}"

    @property
    def arm(self) -> tuple[str, str, str]:
        """Evidence for different arms stands side by side."""
        return self.agent, self.model or "", self.condition


class Baseline(Struct, frozen=True):
    format_version: int
    evidence: tuple[Evidence, ...]


def is_meant_to_pass(case: Case) -> bool:
    """No baseline is expected to fail such a case."""
    return not {"negative", "regression"}.isdisjoint(case.tags)


def baseline_path(case: Case) -> Path:
    return case.folder / "baseline.json"


def read_baseline(case: Case) -> tuple[Evidence, ...]:
    path = baseline_path(case)
    return read_record(path, Baseline).evidence if path.exists() else ()


def store_evidence(case: Case, evidence: Evidence) -> None:
    """It takes the place of earlier evidence for its own arm only."""
    by_arm = {entry.arm: entry for entry in (*read_baseline(case), evidence)}
    entries = tuple(by_arm[arm] for arm in sorted(by_arm))
    write_record(baseline_path(case), Baseline(FORMAT_VERSION, entries))


def counts(grading: Grading) -> bool:
    """Whether a trial is evidence: a real agent's, and scored by every grader."""
    scored = grading.outcome is Outcome.SCORED and grading.all_passed is not None
    return scored and not grading.partial and grading.agent not in CONTROL_AGENTS


def weigh(trials: Sequence[Trial], condition: str, wanted: Hypotheses) -> Evidence | None:
    """What `condition` shows. `trials` are of one case and one agent, in any conditions."""
    own = [trial for trial in trials if trial.condition == condition and counts(trial.grading)]
    own.sort(key=lambda trial: trial.run)
    if not own:
        return None
    last = own[-1].grading
    alike = [t for t in own if _keys(t.grading) == _keys(last)]
    decision = design(wanted).decide(not trial.grading.all_passed for trial in alike)
    graded_alike = _graded_as(last.grading_key, trials)
    return Evidence(
        verdict=decision.verdict,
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
    )


def gather(
    case: Case, trials: Sequence[Trial], holds: Callable[[Evidence], bool]
) -> list[Evidence]:
    """The stored evidence, and what the trials of a results folder add to it.

    The baselines among the trials are `baseline` and the conditions that have stored evidence.
    For one arm, evidence that holds wins over stale, and then a verdict over none.
    """
    stored = read_baseline(case)
    tests = {"baseline": Hypotheses(), **{entry.condition: entry.test for entry in stored}}
    measured = [weigh(trials, condition, wanted) for condition, wanted in tests.items()]
    candidates = [*(_with_passes(entry, trials) for entry in stored), *filter(None, measured)]
    candidates.sort(key=lambda entry: (holds(entry), entry.verdict != "undecided"))
    return list({entry.arm: entry for entry in candidates}.values())


def _with_passes(entry: Evidence, trials: Sequence[Trial]) -> Evidence:
    """A pass in any condition of a results folder shows that a grader is not broken."""
    alike = _graded_as(entry.grading_key, trials)
    seen = _passes(alike)
    passes = {name: max(count, seen.get(name, 0)) for name, count in entry.passes.items()}
    return structs.replace(entry, graded=max(entry.graded, len(alike)), passes=passes)


def _graded_as(key: str | None, trials: Sequence[Trial]) -> list[Grading]:
    return [t.grading for t in trials if counts(t.grading) and t.grading.grading_key == key]


def _keys(grading: Grading) -> tuple[str | None, str | None]:
    return grading.trial_key, grading.grading_key


def _passes(gradings: Iterable[Grading]) -> dict[str, int]:
    passes: dict[str, int] = {}
    for grading in gradings:
        for grader in grading.graders:
            if grader.scored:
                passes[grader.name] = passes.get(grader.name, 0) + bool(grader.passed)
    return passes
