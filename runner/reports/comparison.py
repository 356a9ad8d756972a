"""One arm against another: which arms, on which cases, and what moved."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from casekit.errors import CasekitError
from casekit.grading.types.tool_used import NO_CALLS
from casekit.results.gradings import Expectation, GraderResult
from casekit.stats.differences import Difference, Pair, on_cases_like_these, on_these_cases
from casekit.stats.estimates import TAIL
from casekit.stats.ratios import Ratio
from casekit.stats.stopping import Settled, StopRule
from casekit.text import counted
from runner.reports.arms import Arm, CaseTrials, Version
from runner.reports.effort import EffortComparison, compare_effort
from runner.reports.metrics import grader_rates
from runner.reports.phrases import some_of

MOST_LOST = 0.1
"""Of an arm's trials. The lost ones may be those that would have failed."""

_ROUNDING = 1e-9

_USE_A_JUDGE = "Use runner grade with --judge."

_NO_SKILL_CALL = re.compile(r"Skill (?:called 0 time|.*was never called$)", re.DOTALL)
"""The evidence of a `tool_used` or `tool_order` grader. Older results hold nothing else of it."""


@dataclass(frozen=True)
class Move:
    """Of a case's mean score, or a grader's pass rate."""

    name: str
    before: float
    after: float
    graders: tuple["Move", ...] = ()

    @property
    def change(self) -> float:
        return self.after - self.before


@dataclass(frozen=True, repr=False)
class Comparison:
    reference: Arm
    other: Arm
    paired: Mapping[str, Sequence[CaseTrials]]
    """The cases that are the same and have a score in both arms, with each arm's trials."""
    unpaired: Sequence[str]
    """Left out, as one arm or both have no score."""
    edited: Sequence[str]
    """Left out, as the prompt or an input differs."""
    regraded: Sequence[str]
    """Left out, as the graders or the judge differ."""
    clusters: int
    these: Difference | None
    """The difference in score on these cases. None if no case is paired."""
    like_these: Difference | None
    effort: EffortComparison
    moved: Sequence[Move]
    """The largest first."""
    stop: StopRule | None
    """The rule of `--until-decided`, which the intervals then allow for."""

    @property
    def title(self) -> str:
        return f"{self.other.label} against {self.reference.label}"

    @property
    def settled(self) -> Settled | None:
        """How the stop rule settles it. Where no effort is measured, the score alone decides."""
        if not (self.stop and self.these):
            return None
        main = self.effort.main
        return self.stop.settled(self.these, main.ratio if main else Ratio(1, 1, 1))

    @property
    def settled_on_all(self) -> Settled | None:
        """`settled`, unless something was left out or not measured."""
        return None if self.left_out or any(self.doubts(self.paired)) else self.settled

    @property
    def left_out(self) -> int:
        """How many cases the difference leaves out."""
        return len(self.unpaired) + len(self.edited) + len(self.regraded)

    def doubts(self, cases: Collection[str]) -> Iterator[tuple[str, str]]:
        """What was not measured on these cases and could hide a drop, each with its fix."""
        for arm in (self.reference, self.other):
            if not arm.is_control:
                yield from skipped_graders(arm, cases)
            # An unconfirmed pass flatters the other arm, and so does the reference's fail.
            if unread := [
                case
                for case in cases
                if any(
                    g.passed is (arm is self.other) for s in arm.cell(case).scored for g in s.unread
                )
            ]:
                what = f"{arm.label} has unconfirmed verdicts on {some_of(unread)}"
                yield what, _USE_A_JUDGE
            if arm.lost > MOST_LOST * len(arm.trials):
                kept, trials = len(arm.trials) - arm.lost, counted(len(arm.trials), "trial")
                yield f"only {kept} of {trials} of {arm.label} have a score", "Resume the run."

    def passes(self, case: str) -> Pair:
        """For each arm, 1 for a trial that passed the case and 0 for one that did not."""
        before, after = (
            [float(g.all_passed) for g in cell.scored if g.all_passed is not None]
            for cell in self.paired[case]
        )
        return Pair(before, after, case)

    def broke(self, case: str) -> bool:
        """Whether the case alone clearly got worse."""
        before, after = self.paired[case]
        pairs = self.passes(case), Pair(before.scores, after.scores, case)
        return any(on_these_cases([pair]).direction == "worse" for pair in pairs)

    def __repr__(self) -> str:
        return f"<Comparison: {self.title}>"


def skipped_graders(arm: Arm, cases: Collection[str]) -> Iterator[tuple[str, str]]:
    """Why scored graders were skipped on some of these cases, each cause with its fix."""
    by_cause: dict[bool, dict[str, None]] = {False: {}, True: {}}
    for case in cases:
        for grading in (grading for grading in arm.cell(case).scored if grading.partial):
            skipped = {g.evidence for g in grading.graders if g.scored and g.passed is None}
            for evidence in skipped or {""}:
                by_cause[evidence == NO_CALLS][case] = None
    if unjudged := list(by_cause[False]):
        yield f"{arm.label} had no judge on {some_of(unjudged)}", _USE_A_JUDGE
    if unseen := list(by_cause[True]):
        what = f"{arm.label} reported no tool calls for the graders of {some_of(unseen)}"
        yield what, "Have the agent report them, or set `scored: false`."


def select(arms: Sequence[Arm], names: Sequence[str]) -> list[Arm]:
    """The arms with these labels or conditions, in the order of `names`."""
    chosen: dict[str, Arm] = {}
    for name in names:
        found = {arm.label: arm for arm in arms if name in (arm.label, arm.setup.condition)}
        if not found:
            raise CasekitError(
                f"No condition `{name}` in these results. "
                f"Choose from: {', '.join(arm.label for arm in arms)}."
            )
        chosen |= found
    return list(chosen.values())


def matches(arms: Sequence[Arm], reference: str | None) -> list[tuple[Arm, Arm]]:
    """Each arm after its reference: its condition's first version, else baseline.

    A `reference` that is a condition is that of all the others. One that is a version, such as
    `skill@old`, only takes the place of its condition's first.
    """
    versions: dict[str, list[Arm]] = {}
    for arm in arms:
        versions.setdefault(arm.setup.condition, []).append(arm)
    if reference:
        chosen = select(arms, [reference])[0]
        versions[chosen.setup.condition].sort(key=lambda arm: arm is not chosen)
    base = versions.get(reference or "") or versions.get("baseline")
    base = base or next(iter(versions.values()), [])
    candidates = [arm for arm in base if arm.label == reference] or base
    edits, others = [], []
    for own in versions.values():
        if own is base or (len(own) > 1 and reference not in versions):
            edits += [(own[0], arm) for arm in own[1:]]
        else:
            others += [(_beside(arm, candidates), arm) for arm in own]
    return edits + others


def _beside(arm: Arm, candidates: Sequence[Arm]) -> Arm:
    """The latest, but rather one with the same agent and model, and then one of the same run."""
    names = {folder.name for folder in arm.folders}

    def likeness(other: Arm) -> tuple[bool, bool]:
        return other.setup[2:] == arm.setup[2:], any(f.name in names for f in other.folders)

    return max(reversed(candidates), key=likeness)


def compare(reference: Arm, other: Arm, clusters: Mapping[str, str]) -> Comparison:
    cells = {
        case: on_equal_terms((reference, other), case)
        for case in sorted(reference.planned | other.planned)
    }
    cases: dict[str, list[str]] = {"paired": [], "unpaired": [], "edited": [], "regraded": []}
    for case, (before, after) in cells.items():
        if standing := _standing(before, after):
            cases[standing].append(case)
    paired = {case: cells[case] for case in cases["paired"]}
    pairs = [Pair(b.scores, a.scores, clusters[case]) for case, (b, a) in paired.items()]
    moves = (
        move for case, (before, after) in paired.items() for move in _move(case, before, after)
    )
    stop = stop_rule((reference, other))
    tail = stop.tail if stop else TAIL
    return Comparison(
        reference,
        other,
        paired,
        cases["unpaired"],
        cases["edited"],
        cases["regraded"],
        clusters=len({pair.cluster for pair in pairs}),
        these=on_these_cases(pairs, tail) if pairs else None,
        like_these=on_cases_like_these(pairs, tail),
        effort=compare_effort(list(paired.values()), tail),
        moved=sorted(moves, key=lambda move: (-round(abs(move.change), 9), move.name)),
        stop=stop,
    )


def stop_rule(arms: Sequence[Arm]) -> StopRule | None:
    """The `--until-decided` rule with the most looks among the arms' runs."""
    rules = (folder.config.stop for arm in arms for folder in arm.folders)
    return max(filter(None, rules), key=lambda rule: rule.rounds, default=None)


def on_equal_terms(arms: Sequence[Arm], case: str) -> list[CaseTrials]:
    """Each arm's trials of a case, scored without the graders that only some arms can pass."""
    unfair = one_sided_graders(arms, case)
    return [arm.cell(case).without(unfair) for arm in arms]


def one_sided_graders(arms: Sequence[Arm], case: str) -> set[str]:
    """The scored graders that ask for a skill to be used, where only some arms have a skill."""
    bare = [arm for arm in arms if not arm.has_skill]
    if len(bare) in (0, len(arms)):
        return set()
    pages = {page for arm in arms for page in arm.skill_pages}
    found: set[str] = set()
    for arm in bare:
        facts = arm.facts(case)
        known = facts.graders if facts else {}
        results = [result for grading in arm.cell(case).scored for result in grading.graders]
        passed = {result.name for result in results if result.passed}
        needing = (r for r in results if r.scored and _needs_skill(r, known.get(r.name), pages))
        found |= {result.name for result in needing} - passed
    return found


def _needs_skill(result: GraderResult, known: Expectation | None, pages: Collection[str]) -> bool:
    """Whether a grader asks for the `Skill` tool, or for a call that names one of these pages."""
    if known is None:
        about_calls = result.type in ("tool_used", "tool_order")
        return about_calls and bool(_NO_SKILL_CALL.match(result.evidence))
    return any(
        tool == "Skill" or any(page in pattern.replace("\\", "") for page in pages)
        for tool, pattern in known.calls
    )


def _standing(before: CaseTrials, after: CaseTrials) -> str | None:
    """The group of cases that it belongs to, or None if it has no scored grader at all."""
    if not (before.version and after.version):
        return "unpaired"
    if difference := unlike(before.version, after.version):
        return difference
    if before.scores and after.scores:
        return "paired"
    return "unpaired" if before.partial or after.partial else None


def unlike(one: Version, other: Version) -> str | None:
    def differ(first: str | None, second: str | None) -> bool:
        return bool(first and second and first != second)

    if differ(one.case_key, other.case_key):
        return "edited"
    if differ(one.grading_key, other.grading_key) or one.graders != other.graders:
        return "regraded"
    # A grading with no code key is by an earlier version, or by another runner.
    return "regraded" if one.code_key != other.code_key else None


def _move(case: str, before: CaseTrials, after: CaseTrials) -> Iterator[Move]:
    """Two graders can move opposite ways and leave the score where it was."""
    later = grader_rates(after)
    graders = tuple(
        Move(name, rate, new)
        for name, rate in grader_rates(before).items()
        if rate is not None and (new := later.get(name)) is not None and new != rate
    )
    move = Move(case, fmean(before.scores), fmean(after.scores), graders)
    if graders or abs(move.change) > _ROUNDING:
        yield move
