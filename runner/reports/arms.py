"""From results folders to arms: the columns of a report. Only trials that are alike are pooled."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.hashing import value_sha256
from casekit.results.folder import read_meta, read_run_config, read_trials, trial_folders
from casekit.results.gradings import Grading, Outcome
from casekit.results.records import CONTROL_AGENTS, RunConfig, Trial

OUTDATED = "graded or run on another version of the case than the newer trials beside it"


class Version(NamedTuple):
    """What a score was a score of. Perfetto's runner stores no keys."""

    case_key: str | None
    grading_key: str | None
    graders: tuple[str, ...]
    """The scored ones that gave a verdict."""

    @classmethod
    def of(cls, grading: Grading) -> "Version":
        names = tuple(g.name for g in grading.graders if g.scored and g.passed is not None)
        return cls(grading.case_key, grading.grading_key, names)


class Setup(NamedTuple):
    """What the agent was, and was given."""

    condition: str
    key: str
    agent: str
    model: str | None


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str
    config: RunConfig
    trials: Sequence[Trial]

    @property
    def unfinished(self) -> int:
        return len(trial_folders(self.path)) - len(self.trials)


@dataclass(frozen=True)
class CaseTrials:
    """The trials of one case in one arm."""

    trials: tuple[Trial, ...] = ()

    @cached_property
    def scored(self) -> list[Grading]:
        return [t.grading for t in self.trials if t.grading.outcome is Outcome.SCORED]

    @cached_property
    def scores(self) -> list[float]:
        """Fewer than `scored` where no scored grader was run."""
        return [grading.score for grading in self.scored if grading.score is not None]

    @property
    def unscored(self) -> int:
        return len(self.trials) - len(self.scored)

    @property
    def version(self) -> Version | None:
        return Version.of(self.scored[0]) if self.scored else None

    def within(self, folder: Folder) -> "CaseTrials":
        return CaseTrials(tuple(t for t in self.trials if t.folder.parents[2] == folder.path))


@dataclass(frozen=True)
class Arm:
    setup: Setup
    folders: tuple[Folder, ...]
    cells: Mapping[str, CaseTrials]
    label: str

    @cached_property
    def trials(self) -> list[Trial]:
        return [trial for _, cell in sorted(self.cells.items()) for trial in cell.trials]

    @property
    def unscored(self) -> int:
        return sum(cell.unscored for cell in self.cells.values())

    @property
    def is_control(self) -> bool:
        return self.setup.agent in CONTROL_AGENTS

    @property
    def title(self) -> str:
        return f"{self.label} (control agent {self.setup.agent})" if self.is_control else self.label

    @property
    def planned(self) -> set[str]:
        """The cases that its runs set out to cover."""
        return {*self.cells, *(case for folder in self.folders for case in folder.config.cases)}

    @cached_property
    def answering_models(self) -> set[str]:
        """An alias such as `opus` moves on with time, so the first and last trials tell."""
        ends = {cell.trials[end].folder for cell in self.cells.values() for end in (0, -1)}
        models = set()
        for folder in ends:
            with suppress(CasekitError):  # Damage there takes nothing from the trial's score.
                models.add(read_meta(folder).answering_model)
        return {model for model in models if model}

    def cell(self, case: str) -> CaseTrials:
        return self.cells.get(case) or CaseTrials()

    def run_name(self, trial: Trial) -> str:
        """Pooled folders may each have a run-0."""
        if len(self.folders) == 1:
            return trial.folder.name
        source = next(folder for folder in self.folders if folder.path == trial.folder.parents[2])
        return f"{trial.folder.name}@{source.name}"


def read_folders(paths: Iterable[Path]) -> list[Folder]:
    """Each is named by as much of the end of its path as tells it from the others."""
    places = {path.resolve(): path for path in paths}
    parts = [place.parts for place in places]
    depth = next(n for n in range(1, 1000) if len({p[-n:] for p in parts}) == len(parts))
    return [
        Folder(path, _name(place.parts[-depth:]), read_run_config(path), read_trials(path))
        for place, path in places.items()
    ]


def _name(parts: Sequence[str]) -> str:
    return os.fsencode("/".join(parts)).decode("utf-8", "backslashreplace")


def require_trials(folders: Sequence[Folder]) -> None:
    """A folder may be empty only as a shard that had nothing to do."""
    empty = [folder for folder in folders if not folder.trials]
    for folder in empty:
        if len(empty) == len(folders) or not (folder.path / "run_config.json").exists():
            raise CasekitError(
                f"{shown(folder.path)}: no finished trials (<condition>/<case>/run-N/grading.json)."
                " Give the --out folder of `runner run`."
            )


def arms_of(folders: Sequence[Folder]) -> list[Arm]:
    """By condition, and for one condition in the order of the folders."""
    arms: list[Arm] = []
    for folder in folders:
        for arm in _arms_in(folder):
            for place, earlier in enumerate(arms):
                if pooled := _pooled(earlier, arm):
                    arms[place] = pooled
                    break
            else:
                arms.append(arm)
    return _labelled(sorted(arms, key=lambda arm: arm.setup.condition))


def _arms_in(folder: Folder) -> list[Arm]:
    keyless = {
        name: value_sha256({key: value for key, value in settings.items() if key != "_doc"})
        for name, settings in folder.config.conditions.items()
    }
    groups: dict[Setup, dict[str, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in folder.trials:
        grading = trial.grading
        key = grading.condition_key or keyless.get(trial.condition, "")
        setup = Setup(trial.condition, key, grading.agent or folder.config.agent, grading.model)
        groups[setup][trial.case].append(trial)
    return [
        Arm(setup, (folder,), {c: _of_one_version(t) for c, t in cases.items()}, setup.condition)
        for setup, cases in groups.items()
    ]


def _of_one_version(trials: Sequence[Trial]) -> CaseTrials:
    """After a `grade` that was cut short, only the newest version counts."""
    scored = [trial for trial in trials if trial.grading.outcome is Outcome.SCORED]
    if len({Version.of(trial.grading) for trial in scored}) < 2:
        return CaseTrials(tuple(trials))
    newest = max(scored, key=lambda trial: (trial.folder / "grading.json").stat().st_mtime_ns)

    def counted(trial: Trial) -> Trial:
        grading = trial.grading
        if grading.outcome is Outcome.SCORED and Version.of(grading) != Version.of(newest.grading):
            grading = structs.replace(
                grading, outcome=Outcome.UNGRADED, reason=OUTDATED, score=None, all_passed=None
            )
        return structs.replace(trial, grading=grading)

    return CaseTrials(tuple(map(counted, trials)))


def _pooled(earlier: Arm, later: Arm) -> Arm | None:
    if earlier.setup != later.setup:
        return None
    cells = dict(earlier.cells)
    for case, cell in later.cells.items():
        known = earlier.cell(case)
        if known.version and cell.version and known.version != cell.version:
            return None
        kept = _without_copies(known.trials, cell.trials)
        # With no key, nothing says that the skill or the prompt stayed the same.
        if kept and not all(trial.grading.trial_key for trial in (*kept, *cell.trials)):
            return None
        cells[case] = CaseTrials((*kept, *cell.trials))
    return replace(earlier, folders=(*earlier.folders, *later.folders), cells=cells)


def _without_copies(earlier: Sequence[Trial], later: Sequence[Trial]) -> list[Trial]:
    """Separate runs number their trials alike, so a copy is known by its content."""
    by_run = {trial.run: trial for trial in later}
    return [
        trial
        for trial in earlier
        if trial.run not in by_run or _content(trial) != _content(by_run[trial.run])
    ]


def _content(trial: Trial) -> list[bytes] | Grading:
    paths = (trial.folder / name for name in ("meta.json", "transcript.jsonl"))
    return [path.read_bytes() for path in paths if path.exists()] or trial.grading


def _labelled(arms: Sequence[Arm]) -> list[Arm]:
    names = Counter(arm.setup.condition for arm in arms)
    taken: Counter[str] = Counter()
    labelled = []
    for arm in arms:
        label = arm.label if names[arm.label] == 1 else f"{arm.label}@{arm.folders[0].name}"
        taken[label] += 1
        labelled.append(
            replace(arm, label=f"{label}#{taken[label]}" if taken[label] > 1 else label)
        )
    return labelled
