"""The review of a run: what failed, what recurs, and where the effort went."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from casekit.results.condition_files import SYSTEM_PROMPT
from casekit.results.gradings import Expectation, GraderResult, Outcome
from casekit.results.records import Trial
from runner.reports.activities import Activity, Call, Step, missing_name, read_transcript, steps_in
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm, TrialRef
from runner.reports.comparison import matches, one_sided_graders
from runner.reports.doubtful_keys import SAME_NUMBER
from runner.reports.metrics import mean, suite_indicators
from runner.reports.skills import ENTRY, Skill, SkillLine, differences, words_in

LOADING_AGAIN = "loading the trace again"
KEPT_SQL = 2000


@dataclass(frozen=True)
class Failure:
    """The trials of one case that failed one grader, and said the same."""

    case: str
    grader: str
    ask: str
    expected: str
    said: str | None
    """None where the answers claim no single value, or the grader reads none."""
    evidence: str
    """The grader's own words on the first trial."""
    naive: str | None
    """The naive method that gives the value said."""
    key_may_be_wrong: bool
    unconfirmed: int
    labelled: int
    out_of: Mapping[str, int]
    """By arm, the trials to which the grader gave a verdict."""
    trials: Sequence[TrialRef]


@dataclass(frozen=True)
class SqlError:
    message: str
    times: Mapping[str, int]
    """By arm."""
    calls_lost: int
    """The failed calls, and those that followed until a query worked."""
    query: str
    worked_next: str | None
    """The query that most often worked after it. `query` is the one that it replaced."""
    recovered: int
    """How many times a query worked later in the trial."""
    skill_lines: Mapping[str, Sequence[SkillLine]]
    """By arm, where its skill has the name that does not exist."""
    trials: Sequence[TrialRef]


@dataclass(frozen=True)
class Spending:
    """Means per trial. Tokens are estimated from the text of the calls and their results."""

    calls: float
    tokens: float
    seconds: float | None


@dataclass(frozen=True)
class SkillUse:
    trials: int
    """Those whose calls were recorded, without the cases tagged `negative`."""
    read: Mapping[str, int]
    """By file, the trials that read or ran it."""
    never_read: Sequence[str] | None
    """None where the results do not hold the skill's files."""
    not_triggered: Sequence[TrialRef]
    triggered_on_negative: Sequence[TrialRef]


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    diff: str


@dataclass(frozen=True)
class Review:
    """Findings over the scored trials. Lists have the most frequent first, and keys are arms."""

    subjects: Sequence[str]
    """The arms to improve: the last version of each condition, and of those the ones with text."""
    failures: Sequence[Failure]
    sql_errors: Sequence[SqlError]
    effort: Mapping[str, Mapping[str, Spending] | None]
    """By activity. None for an arm whose calls were not recorded."""
    indicators: Mapping[str, Mapping[str, float | None]]
    """The suite's own, as means per trial."""
    skills: Mapping[str, SkillUse]
    changes: Sequence[Change]
    no_score: Sequence[TrialRef]
    warnings: Sequence[str]


@dataclass
class _ErrorTally:
    times: Counter[str] = field(default_factory=Counter)
    calls_lost: int = 0
    attempts: Counter[tuple[str, str | None]] = field(default_factory=Counter)
    """Each failed query, with the one that worked next."""
    read: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By arm, the skill's files that had been read."""
    trials: dict[TrialRef, None] = field(default_factory=dict)


class Reviewer:
    """Takes one transcript at a time, so that the page can share it and none is kept."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self.skills = {arm.label: Skill.of(arm) for arm in analysis.arms}
        self._errors: dict[str, _ErrorTally] = defaultdict(_ErrorTally)
        self._spent: dict[str, list[dict[str, Spending]]] = defaultdict(list)
        self._read: dict[Path, set[str]] = {}

    def count(self, arm: Arm, trial: Trial, steps: Sequence[Step] | None) -> None:
        """`steps` are None where the calls were not recorded."""
        if steps is not None and trial.grading.outcome is Outcome.SCORED:
            calls = [step for step in steps if isinstance(step, Call)]
            self._read[trial.folder] = {name for call in calls for name in call.skill_files}
            self._spent[arm.label].append(_spending(calls))
            self._count_errors(arm.ref(trial), calls)

    def _count_errors(self, trial: TrialRef, calls: Sequence[Call]) -> None:
        read: set[str] = set()
        useful = [_query_in(call) for call in calls if call.activity is Activity.QUERY]
        done, unresolved = 0, None
        for call in calls:
            read.update(call.skill_files)
            if call.sql_error:
                unresolved = tally = self._errors[call.sql_error]
                tally.times[trial.arm] += 1
                tally.read[trial.arm] |= read
                tally.trials[trial] = None
                failed = _query_in(call)
                tally.attempts[failed, _replacement(failed, useful[done : done + 5])] += 1
            elif call.activity is Activity.QUERY:
                done, unresolved = done + 1, None
            if unresolved:
                unresolved.calls_lost += 1

    def review(self) -> Review:
        analysis = self._analysis
        working = [arm for arm in analysis.arms if not arm.is_control]
        latest = {arm.setup.condition: arm for arm in working or analysis.arms}.values()
        with_text = [arm for arm in latest if arm.has_skill or self._has_prompt(arm)]
        errors = (self._error(message, tally) for message, tally in self._errors.items())
        return Review(
            subjects=[arm.label for arm in with_text or latest],
            failures=sorted(_failures(analysis), key=lambda failure: -len(failure.trials)),
            sql_errors=sorted(errors, key=lambda e: (-sum(e.times.values()), e.message)),
            effort={
                arm.label: _mean_spending(self._spent[arm.label])
                for arm in working
                if arm.lost < len(arm.trials)
            },
            indicators={arm.label: suite_indicators(arm.cells.values()) for arm in working},
            skills={
                arm.label: self._skill_use(arm)
                for arm in working
                if arm.has_skill and self._spent[arm.label]
            },
            changes=list(self._changes()),
            no_score=[
                arm.ref(trial)
                for arm in analysis.arms
                for trial in arm.trials
                if trial.grading.score is None
            ],
            warnings=analysis.warnings,
        )

    def _has_prompt(self, arm: Arm) -> bool:
        return SYSTEM_PROMPT in self.skills[arm.label].texts

    def _error(self, message: str, tally: _ErrorTally) -> SqlError:
        # Ties go by the text, so that the order in which trials were read does not matter.
        query, worked = max(
            tally.attempts, key=lambda pair: (bool(pair[1]), tally.attempts[pair], str(pair))
        )
        arms = [arm.label for arm in self._analysis.arms if arm.label in tally.times]
        name = missing_name(message)
        lines = {
            arm: found
            for arm in arms
            if name and (found := self.skills[arm].lines_with(name, query, tally.read[arm]))
        }
        return SqlError(
            message,
            {arm: tally.times[arm] for arm in arms},
            tally.calls_lost,
            query,
            worked,
            sum(count for (_, later), count in tally.attempts.items() if later),
            lines,
            sorted(tally.trials),
        )

    def _skill_use(self, arm: Arm) -> SkillUse:
        skill = self.skills[arm.label]
        recorded = [trial for trial in arm.trials if trial.folder in self._read]
        counts = Counter(name for trial in recorded for name in sorted(self._read[trial.folder]))
        trials: dict[tuple[bool, bool], list[TrialRef]] = defaultdict(list)
        for trial in recorded:
            triggered = any(name.endswith(ENTRY) for name in self._read[trial.folder])
            trials[self._analysis.is_negative(trial.case), triggered].append(arm.ref(trial))
        return SkillUse(
            trials=len(trials[False, False]) + len(trials[False, True]),
            read=dict(counts.most_common()),
            never_read=[n for n in skill.files if n not in counts] if skill.texts else None,
            not_triggered=trials[False, False],
            triggered_on_negative=trials[True, True],
        )

    def _changes(self) -> Iterator[Change]:
        """Between versions of a condition, and between compared conditions that have a skill."""
        for before, after in matches(self._analysis.arms, self._analysis.reference):
            is_version = before.setup.condition == after.setup.condition
            if is_version or (before.has_skill and after.has_skill):
                yield Change(before.label, after.label, differences(before, after))


def review_of(analysis: Analysis) -> Review:
    reviewer = Reviewer(analysis)
    for arm in analysis.arms:
        for trial in arm.trials:
            steps = steps_in(arm, read_transcript(trial), reviewer.skills[arm.label])
            reviewer.count(arm, trial, steps)
    return reviewer.review()


def _query_in(call: Call) -> str:
    return (call.sql or call.input)[:KEPT_SQL]


def _replacement(failed: str, later: Sequence[str]) -> str | None:
    """The first later query that has most of the failed one's words, or else the very next."""
    words = words_in(failed)
    alike = (query for query in later if 2 * len(words & words_in(query)) > len(words))
    return next(alike, next(iter(later), None))


def _spending(calls: Sequence[Call]) -> dict[str, Spending]:
    """One trial's, by activity. Loading again is a part of the queries, with the tool's time."""
    is_timed = any(call.seconds is not None for call in calls)

    def total(own: Sequence[tuple[int, float | None]]) -> Spending:
        seconds = sum(time or 0 for _, time in own) if is_timed or not calls else None
        return Spending(len(own), sum(tokens for tokens, _ in own), seconds)

    spent: dict[str, list[tuple[int, float | None]]] = {kind.value: [] for kind in Activity}
    for call in calls:
        spent[call.activity].append((call.tokens, call.seconds))
    spent[LOADING_AGAIN] = [(0, call.tool_seconds) for call in calls if call.loads_again]
    return {name: total(own) for name, own in spent.items()}


def _mean_spending(trials: Sequence[Mapping[str, Spending]]) -> dict[str, Spending] | None:
    def of(spent: Sequence[Spending]) -> Spending:
        times = [each.seconds for each in spent]
        return Spending(
            mean(each.calls for each in spent) or 0,
            mean(each.tokens for each in spent) or 0,
            None if None in times else mean(times),
        )

    return {name: of([trial[name] for trial in trials]) for name in trials[0]} if trials else None


_Failed = tuple[TrialRef, GraderResult]


def _failures(analysis: Analysis) -> Iterator[Failure]:
    doubted = {(key.case, key.grader): key.said for key in analysis.doubtful_keys}
    for case in analysis.cases:
        failed: dict[tuple[str, str], list[_Failed]] = defaultdict(list)
        verdicts: dict[str, Counter[str]] = defaultdict(Counter)
        expectations: dict[str, Expectation] = {}
        unfair = one_sided_graders(analysis.arms, case)
        for arm in analysis.arms:
            facts = arm.facts(case)
            expectations |= facts.graders if facts else {}
            for trial in arm.cell(case).without(() if arm.has_skill else unfair).trials:
                for result in trial.grading.graders if trial.grading.score is not None else ():
                    verdicts[result.name][arm.label] += result.passed is not None
                    if result.scored and result.passed is False:
                        failed[result.name, result.expected or ""].append((arm.ref(trial), result))
        for (name, expected), own in failed.items():
            known = expectations.get(name) or Expectation(own[0][1].type)
            for group in _by_value_said(own):
                results = [result for _, result in group]
                yield Failure(
                    case,
                    name,
                    known.ask,
                    expected or expected_text(known) or known.criteria,
                    Counter(result.said for result in results).most_common(1)[0][0],
                    results[0].evidence,
                    next((result.naive for result in results if result.naive), None),
                    any(r.said and r.said == doubted.get((case, name)) for r in results),
                    sum(result.unconfirmed and not result.label for result in results),
                    sum(bool(result.label) for result in results),
                    {trial.arm: verdicts[name][trial.arm] for trial, _ in group},
                    [trial for trial, _ in group],
                )


def expected_text(expectation: Expectation) -> str:
    """The right value or, for a grader that has none, what its truth says."""
    return expectation.expected or " ".join(truth.says for truth in expectation.truth).strip()


def _by_value_said(failed: Iterable[_Failed]) -> Iterator[list[_Failed]]:
    """Numbers that differ only in rounding are one value."""
    groups: dict[float | str, list[_Failed]] = defaultdict(list)
    first = math.nan
    for trial, result in sorted(failed, key=lambda pair: pair[1].said_number or 0):
        if (number := result.said_number) is None:
            groups[(result.said or "").casefold()].append((trial, result))
        else:
            first = first if math.isclose(first, number, rel_tol=SAME_NUMBER) else number
            groups[first].append((trial, result))
    return (sorted(group, key=lambda pair: pair[0]) for group in groups.values())
