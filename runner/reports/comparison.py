"""One arm against another: which arms, on which cases, and what moved."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from casekit.errors import CasekitError
from casekit.stats.differences import Difference, Pair, on_cases_like_these, on_these_cases
from runner.reports.arms import Arm, CaseTrials, Version
from runner.reports.metrics import grader_rates

_ROUNDING = 1e-9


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


@dataclass(frozen=True)
class Comparison:
    reference: Arm
    other: Arm
    paired: Sequence[str]
    """The cases that are the same, and have a score, in both arms."""
    unpaired: Sequence[str]
    """Meant for both arms, and without a score in one."""
    edited: Sequence[str]
    """Left out, as the prompt or an input differs."""
    regraded: Sequence[str]
    """Left out, as the graders or the judge differ."""
    clusters: int
    these: Difference | None
    like_these: Difference | None
    moved: Sequence[Move]
    """The largest first."""

    @property
    def title(self) -> str:
        return f"{self.other.label} against {self.reference.label}"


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
    cases: dict[str, list[str]] = {"paired": [], "unpaired": [], "edited": [], "regraded": []}
    for case in sorted(reference.planned & other.planned):
        if standing := _standing(reference.cell(case), other.cell(case)):
            cases[standing].append(case)
    paired = cases["paired"]
    pairs = [Pair(reference.cell(c).scores, other.cell(c).scores, clusters[c]) for c in paired]
    moves = (move for c in paired for move in _move(c, reference.cell(c), other.cell(c)))
    return Comparison(
        reference,
        other,
        **cases,
        clusters=len({pair.cluster for pair in pairs}),
        these=on_these_cases(pairs) if pairs else None,
        like_these=on_cases_like_these(pairs),
        moved=sorted(moves, key=lambda move: (-round(abs(move.change), 9), move.name)),
    )


def _standing(before: CaseTrials, after: CaseTrials) -> str | None:
    """None for a case that has no scored grader to run, and so could never be paired."""
    if not (before.version and after.version):
        return "unpaired"
    return unlike(before.version, after.version) or ("paired" if before.scores else None)


def unlike(one: Version, other: Version) -> str | None:
    def differ(first: str | None, second: str | None) -> bool:
        return bool(first and second and first != second)

    if differ(one.case_key, other.case_key):
        return "edited"
    if differ(one.grading_key, other.grading_key) or one.graders != other.graders:
        return "regraded"
    return None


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
