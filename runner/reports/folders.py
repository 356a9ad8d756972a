"""Results folders as a report reads them: named, checked, and with renamed cases matched."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.results.folder import read_run_config, trial_folders
from casekit.results.perfetto import with_tags
from casekit.results.records import RunConfig, Trial
from runner.scoring.grading import read_trials


@dataclass(frozen=True)
class Folder:
    path: Path
    name: str
    config: RunConfig
    trials: Sequence[Trial]

    def unfinished(self) -> Counter[str]:
        """By condition, the trials that were planned or started and have not finished."""
        config = self.config
        planned = config.planned
        if not planned and config.runs and set(config.shards) <= {(1, 1)}:
            planned = dict.fromkeys(config.conditions, dict.fromkeys(config.cases, config.runs))
        wanted = Counter({(name, c): n for name, own in planned.items() for c, n in own.items()})
        missing = wanted - Counter((trial.condition, trial.case) for trial in self.trials)
        missing |= Counter(
            (condition, case)
            for condition, case, _, folder in trial_folders(self.path)
            if not (folder / "grading.json").exists()
        )
        counts: Counter[str] = Counter()
        for (condition, _), count in missing.items():
            counts[condition] += count
        return counts


def read_folders(
    paths: Iterable[Path], conditions: Collection[str] = (), cases: Collection[str] = ()
) -> list[Folder]:
    """Reads results folders, or only their trials of these conditions and cases.

    Each is named by as much of the end of its path as tells it from the others.
    """
    places = {path.resolve(): path for path in paths}
    parts = [place.parts for place in places]
    depth = next(n for n in range(1, 1000) if len({p[-n:] for p in parts}) == len(parts))
    folders = [
        Folder(
            path,
            path_name(place.parts[-depth:]),
            with_tags(read_run_config(path)),
            read_trials(path),
        )
        for place, path in places.items()
    ]
    folders = [_renamed(folder, _new_names(folder, folders[-1])) for folder in folders]

    def wanted(trial: Trial) -> bool:
        return (not conditions or trial.condition in conditions) and (
            not cases or trial.case in cases
        )

    return [replace(folder, trials=list(filter(wanted, folder.trials))) for folder in folders]


def graded_at(trial: Trial) -> int:
    return (trial.folder / "grading.json").stat().st_mtime_ns


def _listed(folder: Folder) -> set[str]:
    """The run's cases. Version 0.1.0 also lists the old names, so of like cases the last counts."""
    listed = set(folder.config.cases)
    keyed = [t for t in folder.trials if t.grading.case_key and t.case in listed]
    if folder.config.planned:
        return listed
    last = {
        (t.grading.case_key, t.grading.grading_key): t.case for t in sorted(keyed, key=graded_at)
    }
    return listed - {trial.case for trial in keyed} | set(last.values())


def _new_names(folder: Folder, newest: Folder) -> dict[str, str]:
    """By old name, the cases that the newest run lists under another name, with the same keys."""
    if folder is not newest and set(newest.config.shards) - {(1, 1)}:
        return {}  # A shard lists only its share of the cases.
    listed, own = _listed(newest), _listed(folder)
    by_keys = defaultdict(set)
    for trial in newest.trials:
        if trial.grading.case_key and trial.case in listed:
            by_keys[trial.grading.case_key, trial.grading.grading_key].add(trial.case)
    names = {}
    for trial in folder.trials:
        if trial.grading.case_key and trial.case not in listed:
            found = by_keys[trial.grading.case_key, trial.grading.grading_key]
            if trial.case in own:  # Two cases that one run lists are two cases, however alike.
                found = found - own
            if len(found) == 1:
                (names[trial.case],) = found
    return names


def _renamed(folder: Folder, names: Mapping[str, str]) -> Folder:
    if not names:
        return folder
    config = structs.replace(
        folder.config,
        cases=tuple(dict.fromkeys(names.get(case, case) for case in folder.config.cases)),
        case_facts={names.get(c, c): facts for c, facts in folder.config.case_facts.items()},
        planned={
            condition: {names.get(case, case): runs for case, runs in own.items()}
            for condition, own in folder.config.planned.items()
        },
    )
    trials = [
        structs.replace(trial, case=names.get(trial.case, trial.case)) for trial in folder.trials
    ]
    return replace(folder, config=config, trials=trials)


def path_name(parts: Sequence[str]) -> str:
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
