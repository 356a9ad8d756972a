"""Everything that a report says, before it has a format."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from casekit.results.effort import Effort
from casekit.results.records import CaseFacts
from casekit.stats.estimates import clusters_of
from casekit.text import counted
from runner.reports.arms import Arm, CaseTrials, arms_of
from runner.reports.comparison import Comparison, compare, matches, on_equal_terms, select
from runner.reports.doubtful_keys import DoubtfulKey, doubtful_keys
from runner.reports.folders import Folder
from runner.reports.metrics import Figures, figures
from runner.reports.phrases import some_of
from runner.reports.summary import Summary, common_k, summarise
from runner.reports.warnings import drift, warnings

Kind = Literal["report", "compare"]


class Gap(NamedTuple):
    subject: str
    what: str
    fix: str


@dataclass(frozen=True)
class Analysis:
    kind: Kind
    folders: Sequence[Folder]
    conditions: Sequence[str] = ()
    """Those to show. Empty for all."""
    reference: str | None = None
    margin: float = 0.0
    max_increase: Mapping[Effort, float] = field(default_factory=dict)
    """The gate's limits, as shares: 0.25 is 25%."""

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
        return [summarise(arm, self.fair_cells[arm.label], self.clusters, k) for arm in self.arms]

    @cached_property
    def fair_cells(self) -> dict[str, list[CaseTrials]]:
        """By arm, its trials of each case, scored without graders that only some arms can pass."""
        rows = [on_equal_terms(self.arms, case) for case in self.cases]
        return {arm.label: [row[place] for row in rows] for place, arm in enumerate(self.arms)}

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return [compare(*pair, self.clusters) for pair in matches(self.arms, self.reference)]

    @property
    def has_versions(self) -> bool:
        """Whether a condition is more than one arm, as before and after an edit."""
        return len({arm.setup.condition for arm in self.arms}) < len(self.arms)

    def tags(self, case: str) -> Sequence[str]:
        return self.facts[case].tags if case in self.facts else ()

    def is_negative(self, case: str) -> bool:
        """Whether a case is not about a trace, so that a skill should not trigger on it."""
        return "negative" in self.tags(case)

    def must_not_break(self, case: str) -> bool:
        return "regression" in self.tags(case)

    @cached_property
    def gaps(self) -> list[Gap]:
        """What the runs set out to do, and the folders do not hold."""
        return [*self._unfinished(), *self._absent_shards()]

    def _unfinished(self) -> Iterator[Gap]:
        shown = {arm.setup.condition for arm in self.arms}
        for folder in self.folders:
            counts, present = folder.unfinished(), {trial.condition for trial in folder.trials}
            for name in dict.fromkeys((*folder.config.conditions, *counts)):
                if self.conditions and name not in shown:
                    continue
                # The shards of one run cover for each other.
                if name not in present and (self.kind == "compare" or name not in shown):
                    yield Gap(name, f"no trial finished in {folder.name}", "Resume the run.")
                elif counts[name]:
                    lacking = f"{folder.name} has {counted(counts[name], 'unfinished trial')}"
                    yield Gap(name, lacking, "Resume the run.")

    def _absent_shards(self) -> Iterator[Gap]:
        split = (f.config.shards for f in self.folders if (1, 1) not in f.config.shards)
        held = {shard for shards in split for shard in shards}
        for count, have in Counter(count for _, count in held).items():
            if have < count:
                lacking = f"the folders hold only {have} of {count} shards"
                yield Gap("the run", lacking, "Give them all.")

    @cached_property
    def doubtful_keys(self) -> list[DoubtfulKey]:
        return list(doubtful_keys(self.arms, self.cases))

    @cached_property
    def warnings(self) -> list[str]:
        found = [f"{name}: {what}. {fix}" for name, what, fix in self.gaps]
        if graders := [f"{key.case}/{key.grader}" for key in self.doubtful_keys]:
            found.append(
                f"The key may be wrong for {some_of(graders, 'grader')}: most trials of every "
                "condition agree on a value that it rejects."
            )
        return [*found, *self._of_pooling(), *warnings(self.arms, self.comparisons, self.facts)]

    def _of_pooling(self) -> Iterator[str]:
        """Comparing two folders is meant to show a before and an after, which pooling hides."""
        pooled = [arm for arm in self.arms if len(arm.folders) > 1 and self.kind == "compare"]
        if pooled and len(pooled) == len(self.arms) and not self.has_versions:
            yield (
                "No condition's assets, settings, agent or model differ between the folders, so "
                "their trials are pooled, and there is no before and after to compare."
            )
        for arm in pooled:
            yield from drift(arm)
