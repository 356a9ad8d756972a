"""Grading one stored attempt, whether it has just ended or ended long ago."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.check import Verdict, Work
from casekit.grading.score import grade, score
from casekit.grading.target import Target
from casekit.hashing import value_sha256
from casekit.identity import code_identity
from casekit.results.cost import Cost
from casekit.results.gradings import FORMAT_VERSION, GraderResult, Grading, Outcome
from casekit.results.records import Meta
from casekit.results.store import TrialFolder
from casekit.suite.case import Case, Grader
from runner.agents import read_session
from runner.agents.session import Session
from runner.outcome import RULES, Action, Ending, reason
from runner.scoring.contamination import exposure, grader_seen
from runner.scoring.indicators import indicators
from runner.scoring.verdicts import Judging, VerdictCache


@dataclass(frozen=True)
class Rubric:
    """How the trials of one case are graded."""

    case: Case
    key: str
    """Its `grading_key`, with this judge."""
    judging: Judging
    hidden: Sequence[str]
    """The folders that an agent was not to look in."""

    @cached_property
    def answer_graders(self) -> Mapping[str, str]:
        """By name, a hash of each grader whose verdict depends on nothing but the final answer."""
        return {
            grader.name: value_sha256([grader.settings, code_identity()])
            for grader in self.case.graders
            if grader.check.needs_only_text and Target.parse(grader.settings).is_answer
        }


@dataclass(frozen=True)
class StoredAttempt:
    folder: TrialFolder
    meta: Meta
    session: Session
    settled: Mapping[str, Verdict] = field(default_factory=dict)
    """By grader, verdicts that are taken as they are."""
    sandboxed: bool = True
    """False where a path in a command may have led to hidden material, and nobody has looked."""

    @classmethod
    def read(cls, folder: TrialFolder, meta: Meta) -> "StoredAttempt":
        # Our own meta.json has the ending, which is all that stderr.txt could add.
        stderr = "" if meta.ending else folder.stderr()
        transcript = folder.transcript.read_bytes()
        session = read_session(meta.agent, transcript, stderr, meta.exit_code, meta.timed_out)
        if meta.ending == Ending.ANSWERED and session.ending is Ending.CUT_OFF:
            raise CasekitError(
                f"{shown(folder.transcript)}: the transcript is damaged, as its end is gone. "
                "Restore it, or delete the trial's folder."
            )
        return cls(folder, meta, session)


@dataclass(frozen=True)
class Graded:
    grading: Grading
    judge_cost: Cost
    action: Action


def is_gradable(meta: Meta) -> bool:
    """Whether the attempt ended, and in a way that the agent answers for."""
    return meta.ending in RULES and RULES[Ending(meta.ending)].outcome is Outcome.SCORED


def grade_attempt(attempt: StoredAttempt, rubric: Rubric, before: Grading | None = None) -> Graded:
    """Writes the verdicts that a judge gives, and then grading.json.

    A verdict from `before` stands while its grader, the answer and casekit are the same.
    """
    folder, meta, session = attempt.folder, attempt.meta, attempt.session
    graders = rubric.case.graders
    ending, detail, looked_outside = _ending(attempt, rubric)
    rule = RULES[ending]
    outcome, then, why = rule.outcome, rule.action, None
    cached = VerdictCache(folder, rubric.judging)
    answer = value_sha256(session.transcript.final_answer)[:16]
    keys = {name: key[:16] + answer for name, key in rubric.answer_graders.items()}
    if outcome is Outcome.SCORED:
        verdicts = _verdicts(attempt, graders, cached, _standing(before, keys))
    else:
        verdicts, why = [Verdict(None, "not run")] * len(graders), reason(ending, detail)
    total = score(graders, verdicts)
    if total.fault:
        pairs = zip(graders, verdicts, strict=True)
        why = next(f"{g.name}: {v.evidence}" for g, v in pairs if g.scored and v.fault)
        # A grader that is at fault itself would only fail again.
        outcome, then = Outcome.UNGRADED, RULES[cached.failure or Ending.ANSWERED].action
    grading = Grading(
        graders=tuple(map(partial(_result, keys), graders, verdicts)),
        score=total.value,
        all_passed=total.all_passed,
        indicators=indicators(replace(session, ending=ending), meta.wall_seconds, looked_outside),
        format_version=FORMAT_VERSION,
        outcome=outcome,
        reason=why,
        limit=rule.limit,
        partial=total.partial and outcome is Outcome.SCORED,
        agent=meta.agent_key or meta.agent,
        model=meta.model,
        judge=rubric.judging.name if rubric.case.asks_judge else None,
        total_cost_usd=_total_cost(attempt, cached),
        case_key=meta.case_key,
        condition_key=meta.condition_key,
        trial_key=meta.trial_key,
        grading_key=rubric.key if cached.complete else None,
    )
    folder.keep_grading(grading, session.transcript.final_answer)
    return Graded(grading, cached.cost, then)


def _ending(attempt: StoredAttempt, rubric: Rubric) -> tuple[Ending, str, bool]:
    """How it ended, what was said about that, and the indicator `contaminated`."""
    meta, session = attempt.meta, attempt.session
    ending, detail = session.ending, session.detail
    looked = exposure(session.transcript, meta.assets, rubric.hidden, attempt.sandboxed)
    reached = looked.reached
    if meta.ending:  # What one of our own attempts could reach was settled when it ended.
        ending, detail = Ending(meta.ending), meta.detail
    else:
        reached = reached or grader_seen(session.transcript, rubric.case)
    if reached and RULES[ending].outcome is Outcome.SCORED:
        ending, detail = Ending.CONTAMINATED, reached
    return ending, detail, looked.attempted or ending is Ending.CONTAMINATED


def _standing(before: Grading | None, keys: Mapping[str, str]) -> dict[str, Verdict]:
    return {
        result.name: Verdict(result.passed, result.evidence, result.spans)
        for result in (before.graders if before else ())
        if result.passed is not None and result.key and result.key == keys.get(result.name)
    }


def _verdicts(
    attempt: StoredAttempt,
    graders: Sequence[Grader],
    cached: VerdictCache,
    known: Mapping[str, Verdict],
) -> list[Verdict]:
    work, known = work_of(attempt), {**known, **attempt.settled}
    judge = cached if cached.judging.name else None
    return [
        known.get(grader.name) or _cut(grader, attempt.meta) or grade(grader, work, judge)
        for grader in graders
    ]


def work_of(attempt: StoredAttempt) -> Work:
    workspace = attempt.folder.workspace
    # Git and CI artifacts drop an empty folder, so meta.json says whether there were any files.
    kept = attempt.meta.wrote_files is False or workspace.is_dir()
    return Work(attempt.session.transcript, workspace if kept else None)


def _cut(grader: Grader, meta: Meta) -> Verdict | None:
    """No verdict is given on a part of a file."""
    path = meta.cut_files and Target.parse(grader.settings).path
    if path and os.path.normpath(path) in meta.cut_files:
        return Verdict(None, f"{path} was too large to be kept whole", fault=True)
    return None


def _result(keys: Mapping[str, str], grader: Grader, verdict: Verdict) -> GraderResult:
    return GraderResult(
        grader.name,
        grader.type,
        grader.scored,
        verdict.passed,
        verdict.evidence,
        grader.weight,
        verdict.spans,
        keys.get(grader.name),
    )


def _total_cost(attempt: StoredAttempt, cached: VerdictCache) -> float | None:
    if attempt.session.cost_usd is None:
        return None
    earlier = sum(folder.cost().usd for folder in attempt.folder.earlier_attempts())
    judge = sum(verdict.cost_usd or 0 for verdict in cached.stored)
    return round(attempt.session.cost_usd + earlier + judge, 9)
