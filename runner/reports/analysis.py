"""Everything that a report says, before it has a format."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from casekit.results.records import CaseFacts
from casekit.stats.estimates import clusters_of
from casekit.text import counted
from runner.reports.arms import Arm, Folder, arms_of, read_folders, require_trials
from runner.reports.cautions import cautions, drift
from runner.reports.comparison import Comparison, compare, matches, select
from runner.reports.metrics import Figures, figures
from runner.reports.summary import Summary, common_k, summarise

Kind = Literal["report", "compare"]


@dataclass(frozen=True)
class Analysis:
    kind: Kind
    folders: Sequence[Folder]
    conditions: Sequence[str] = ()
    """Those to show. Empty for all."""
    reference: str | None = None
    margin: float = 0.0

    @property
    def title(self) -> str:
        if self.kind == "report":
            return f"Eval report: {', '.join(folder.name for folder in self.folders)}"
        return f"Comparison: {', '.join(str(folder.path) for folder in self.folders)}"

    @cached_property
    def arms(self) -> list[Arm]:
        arms = arms_of(self.folders)
        if not self.conditions:
            return arms
        chosen = {arm.label: arm for arm in select(arms, self.conditions)}
        references = select(arms, [self.reference])[:1] if self.reference else []
        return [arm for arm in references if arm.label not in chosen] + list(chosen.values())

    @cached_property
    def cases(self) -> list[str]:
        return sorted({case for arm in self.arms for case in arm.cells})

    @cached_property
    def facts(self) -> dict[str, CaseFacts]:
        return {c: facts for f in self.folders for c, facts in f.config.case_facts.items()}

    @cached_property
    def clusters(self) -> Mapping[str, str]:
        """A case whose inputs are not recorded is a cluster of its own."""
        return clusters_of({c: self.facts[c].inputs if c in self.facts else () for c in self.cases})

    @cached_property
    def figures(self) -> dict[str, dict[str, Figures]]:
        """By arm and case."""
        return {
            arm.label: {case: figures(arm.cells[case]) for case in sorted(arm.cells)}
            for arm in self.arms
        }

    @cached_property
    def summaries(self) -> list[Summary]:
        k = common_k(self.arms)
        return [summarise(arm, self.clusters, k) for arm in self.arms]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [compare(*pair, self.clusters) for pair in matches(self.arms, self.reference)]

    @property
    def has_versions(self) -> bool:
        """Whether a condition is more than one arm, as before and after an edit."""
        return len({arm.setup.condition for arm in self.arms}) < len(self.arms)

    @cached_property
    def absent(self) -> list[tuple[Folder, str]]:
        """Conditions that a folder's run set out to cover, with no finished trial there."""
        present = {(f.name, trial.condition) for f in self.folders for trial in f.trials}
        # The shards of one run cover for each other.
        anywhere = {name for _, name in present} if self.kind == "report" else set()
        return [
            (folder, name)
            for folder in self.folders
            for name in folder.config.conditions
            if (folder.name, name) not in present and name not in anywhere
            if not self.conditions or name in {arm.setup.condition for arm in self.arms}
        ]

    @cached_property
    def absent_shards(self) -> list[str]:
        """For each split run that the folders hold only a part of, how much they hold."""
        split = (f.config.shards for f in self.folders if (1, 1) not in f.config.shards)
        held = {shard for shards in split for shard in shards}
        counts = Counter(count for _, count in held)
        return [f"{have} of {count} shards" for count, have in counts.items() if have < count]

    @cached_property
    def warnings(self) -> list[str]:
        missing = [
            f"{name} has no finished trial in {folder.name}." for folder, name in self.absent
        ]
        missing += [
            f"{folder.name} has {counted(count, 'unfinished trial')}, which no table counts. "
            "Resume the run."
            for folder in self.folders
            if (count := folder.unfinished)
        ]
        missing += [f"The folders hold only {part} of a run." for part in self.absent_shards]
        return [*missing, *self._of_pooling(), *cautions(self.arms, self.comparisons, self.facts)]

    def _of_pooling(self) -> Iterator[str]:
        """Who compares two folders expects a before and an after, and pooling hides both."""
        pooled = [arm for arm in self.arms if len(arm.folders) > 1 and self.kind == "compare"]
        if pooled and len(pooled) == len(self.arms) and not self.has_versions:
            yield (
                "No condition's assets, settings, agent or model differ between the folders, so "
                "their trials are pooled, and there is no before and after to compare."
            )
        for arm in pooled:
            yield from drift(arm)


def open_analysis(
    kind: Kind,
    paths: Sequence[Path],
    conditions: Sequence[str],
    reference: str | None,
    margin: float,
) -> Analysis:
    """It refuses a wrong folder or name before anything is written."""
    analysis = Analysis(kind, read_folders(paths), conditions, reference, margin)
    require_trials(analysis.folders)
    matches(analysis.arms, reference)
    return analysis
