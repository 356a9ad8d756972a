"""From results folders to arms: the columns of a report. Only trials that are alike are pooled."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

from msgspec import structs

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.check import Verdict
from casekit.grading.score import score
from casekit.hashing import value_sha256
from casekit.results.folder import read_meta
from casekit.results.gradings import Grading, Outcome
from casekit.results.records import CONTROL_AGENTS, CaseFacts, Meta, Trial
from runner.reports.folders import Folder, graded_at, path_name

OUTDATED = "graded or run on another version of the case than the newer trials beside it"


class Version(NamedTuple):
    """The version of a case and its graders that a score belongs to. Keys may be unknown."""

    case_key: str | None
    grading_key: str | None
    code_key: str | None
    graders: tuple[str, ...]
    """The scored ones that gave a verdict, where no key says which they are."""

    @classmethod
    def of(cls, grading: Grading) -> "Version":
        names = tuple(g.name for g in grading.graders if g.scored and g.passed is not None)
        return cls(
            grading.case_key,
            grading.grading_key,
            grading.code_key,
            () if grading.grading_key else names,
        )


class Setup(NamedTuple):
    """What the agent was, and was given."""

    condition: str
    key: str
    agent: str
    model: str | None

    @property
    def agent_name(self) -> str:
        """Without the hash of a command."""
        return self.agent.partition(":")[0]


@dataclass(frozen=True, order=True)
class TrialRef:
    """A trial by the names that a report gives it, and its folder as messages give it."""

    arm: str
    case: str
    run: str
    folder: str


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
        """The trials that ended in a fault, and those in which no scored grader was run."""
        return len(self.trials) - len(self.scores)

    @property
    def partial(self) -> int:
        """The scored trials in which a scored grader was skipped."""
        return sum(grading.partial for grading in self.scored)

    @property
    def version(self) -> Version | None:
        return Version.of(min(self.scored, key=_has_label)) if self.scored else None

    def within(self, folder: Folder) -> "CaseTrials":
        return CaseTrials(tuple(t for t in self.trials if t.folder.parents[2] == folder.path))

    def without(self, graders: Collection[str]) -> "CaseTrials":
        """The same trials, scored as if these graders were not scored."""
        if not graders:
            return self
        trials = (structs.replace(t, grading=_rescored(t.grading, graders)) for t in self.trials)
        return CaseTrials(tuple(trials))


def _has_label(grading: Grading) -> bool:
    return any(grader.label for grader in grading.graders)


def _rescored(grading: Grading, unscored: Collection[str]) -> Grading:
    if grading.outcome is not Outcome.SCORED:
        return grading
    graders = [
        structs.replace(g, scored=g.scored and g.name not in unscored) for g in grading.graders
    ]
    total = score(graders, [Verdict(g.passed, g.evidence) for g in graders])
    return structs.replace(
        grading, graders=tuple(graders), score=total.value, all_passed=total.all_passed
    )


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
    def lost(self) -> int:
        """The trials that ended in a fault."""
        return sum(trial.grading.outcome is not Outcome.SCORED for trial in self.trials)

    @property
    def is_control(self) -> bool:
        return self.setup.agent in CONTROL_AGENTS

    @property
    def has_skill(self) -> bool:
        settings = (
            folder.config.conditions.get(self.setup.condition, {}) for folder in self.folders
        )
        return any(own.get("plugin_dirs") for own in settings)

    @cached_property
    def skill_pages(self) -> set[str]:
        """The file names of its skill's Markdown pages, where the results hold them."""
        stored = self.folders[-1].config.condition_files.get(self.setup.condition, {})
        paths = map(PurePosixPath, stored if self.has_skill else ())
        return {path.name for path in paths if path.suffix == ".md" and "skills" in path.parts}

    @property
    def title(self) -> str:
        return f"{self.label} (control agent {self.setup.agent})" if self.is_control else self.label

    @property
    def planned(self) -> set[str]:
        """The cases that its runs set out to cover."""
        configs = (folder.config for folder in self.folders)
        listed = (config.planned.get(self.setup.condition, config.cases) for config in configs)
        return set(self.cells).union(*listed)

    @cached_property
    def metas(self) -> dict[str, list[Meta]]:
        """By case, the records of its first and last trials, which show a setting that changed."""
        metas = defaultdict(list)
        for case, cell in self.cells.items():
            for folder in {cell.trials[0].folder, cell.trials[-1].folder}:
                with suppress(CasekitError):  # Damage there takes nothing from the trial's score.
                    metas[case].append(read_meta(folder))
        return dict(metas)

    def cell(self, case: str) -> CaseTrials:
        return self.cells.get(case) or CaseTrials()

    def facts(self, case: str) -> CaseFacts | None:
        """A case as this arm's own folders recorded it."""
        known = (folder.config.case_facts.get(case) for folder in reversed(self.folders))
        return next(filter(None, known), None)

    def ref(self, trial: Trial) -> TrialRef:
        return TrialRef(
            self.label, trial.case, self.run_name(trial), path_name([shown(trial.folder)])
        )

    def run_name(self, trial: Trial) -> str:
        """Pooled folders may each have a run-0."""
        if len(self.folders) == 1:
            return trial.folder.name
        source = next(folder for folder in self.folders if folder.path == trial.folder.parents[2])
        return f"{trial.folder.name}@{source.name}"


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
    # A label writes the grading anew, and may give a verdict to a grader that was skipped.
    newest = max(scored, key=lambda trial: (not _has_label(trial.grading), graded_at(trial)))
    version = Version.of(newest.grading)

    def counted(trial: Trial) -> Trial:
        grading, own = trial.grading, Version.of(trial.grading)
        own = own._replace(graders=version.graders) if _has_label(grading) else own
        if grading.outcome is Outcome.SCORED and own != version:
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
        keys = [{trial.grading.trial_key for trial in own} for own in (kept, cell.trials)]
        # With no key, nothing says that the skill or the prompt stayed the same.
        if kept and (None in keys[0] | keys[1] or keys[0].isdisjoint(keys[1])):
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
