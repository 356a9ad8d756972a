"""The judge's verdicts on a trial, each paid for once."""

import threading
from collections.abc import Callable
from dataclasses import dataclass

from casekit.grading.check import GraderFault, Question, Verdict
from casekit.hashing import value_sha256
from casekit.results.cost import Cost
from casekit.results.gradings import StoredVerdict
from casekit.results.store import TrialFolder
from runner.outcome import Ending
from runner.scoring.judge import JudgeSpec, Panel

NOT_ASKED = "skipped: no stored verdict for these criteria and this answer"


@dataclass(frozen=True)
class Ruling:
    """What came of asking a judge one question."""

    verdict: Verdict
    cost_usd: float | None
    failure: Ending | None = None


def ask_judge(judge: JudgeSpec, question: Question, cancel: threading.Event) -> Ruling:
    panel = Panel(judge, cancel)
    try:
        verdict = panel(question)
    except GraderFault as fault:
        return Ruling(Verdict(None, str(fault), fault=True), panel.cost_usd, panel.ending)
    return Ruling(verdict, panel.cost_usd)


@dataclass(frozen=True)
class Judging:
    """Where verdicts come from."""

    name: str | None
    """None to skip `llm` graders."""
    ask: Callable[[Question], Ruling] | None = None
    """None to use only stored verdicts: those of the judge `name`, or else the latest."""


class VerdictCache:
    """A judge for one trial, that answers from the trial's folder where it can."""

    def __init__(self, folder: TrialFolder, judging: Judging) -> None:
        self.folder, self.judging = folder, judging
        self.stored = folder.verdicts()
        self.cost = Cost()
        """Of the questions that were asked just now."""
        self.failure: Ending | None = None
        self.complete = True
        """Every verdict so far is one that the judge `judging.name` gave."""

    def __call__(self, question: Question) -> Verdict:
        key = question_key(question)
        entries = [entry for entry in self.stored if entry.question == key]
        given = [entry for entry in entries if entry.passed is not None]
        if own := [entry for entry in given if entry.judge == self.judging.name]:
            return Verdict(own[-1].passed, own[-1].evidence)
        if self.judging.ask and self.judging.name:
            ruling = self.judging.ask(question)
            self.cost += Cost.of([ruling.cost_usd])
            self.failure = ruling.failure or self.failure
            self.keep(question, self.judging.name, ruling)
            return ruling.verdict
        self.complete = False
        if last := (given or entries)[-1:]:
            return Verdict(last[0].passed, last[0].evidence, fault=not given)
        return Verdict(None, NOT_ASKED)

    def keep(self, question: Question, judge: str, ruling: Ruling) -> None:
        verdict, key = ruling.verdict, question_key(question)
        self.stored.append(
            StoredVerdict(key, judge, verdict.passed, verdict.evidence, ruling.cost_usd)
        )
        self.folder.keep_verdicts(self.stored)


def question_key(question: Question) -> str:
    return value_sha256([question.criteria, question.focus, question.answer])
