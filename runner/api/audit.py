"""`runner.audit`: test the judge and the reader on answers whose verdicts are known."""

import fnmatch
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from casekit.api import AnyPath
from casekit.checks.validate import load_linted
from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from casekit.grading.check import Verdict, Work
from casekit.oracle.samples import samples_of
from casekit.results.cost import Cost
from casekit.results.folder import trial_folders
from casekit.results.records import Meta
from casekit.results.store import TrialFolder
from casekit.stats.estimates import wilson
from casekit.suite.case import Case, Grader
from casekit.suite.load import load_suite
from casekit.text import counted
from runner.outcome import RULES, Action, Ending, reason
from runner.planning.judge import choose_judge
from runner.planning.preflight import preflight
from runner.sandbox.policy import Sandbox
from runner.sandbox.process import Cancelled
from runner.scoring.calls import call_judge
from runner.scoring.grading import StoredAttempt
from runner.scoring.labels import labels_for
from runner.scoring.panel import Model, Panel
from runner.trials.schedule import backoff

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Check:
    """One grader's verdict on one answer, beside the verdict that is known to be right."""

    case: str
    grader: str
    role: str
    """`judge` or `reader`."""
    source: str
    """Where the answer is from: the kind of mutant, an example, or a labelled trial."""
    answer: str
    should_pass: bool
    passed: bool | None
    """None where the model gave no usable reply, which counts as a miss."""
    evidence: str

    @property
    def agrees(self) -> bool:
        return self.passed == self.should_pass


@dataclass(frozen=True)
class Agreement:
    """How often the judge or the reader was right on the right answers, or on the wrong ones."""

    role: str
    should_pass: bool
    agreed: int
    total: int

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval, were the answers independent."""
        return wilson(self.agreed, self.total)


@dataclass(frozen=True)
class Audit:
    judge: str
    checks: Sequence[Check]
    untested: Sequence[str]
    """Each CASE/GRADER that uses the model, and lacks a right or a wrong answer to test it on."""
    min_agreement: float
    cost: Cost

    @property
    def agreements(self) -> list[Agreement]:
        """Right and wrong answers count apart, so that always giving one verdict cannot pass."""
        found = []
        for role in sorted({check.role for check in self.checks}):
            for right in (True, False):
                alike = [c.agrees for c in self.checks if (c.role, c.should_pass) == (role, right)]
                found.append(Agreement(role, right, sum(alike), len(alike)))
        return found

    @property
    def misses(self) -> list[Check]:
        return [check for check in self.checks if not check.agrees]

    @property
    def shortfalls(self) -> list[Agreement]:
        """The agreements that are below the threshold, or could not be measured."""
        return [
            a for a in self.agreements if not a.total or a.agreed / a.total < self.min_agreement
        ]

    @property
    def passed(self) -> bool:
        return not self.shortfalls


@as_casekit_errors()
def audit(
    *results: AnyPath,
    suite: AnyPath = ".",
    cases: str = "*",
    min_agreement: float = 0.9,
    judge: str = "claude",
    judge_model: str | None = None,
    judge_url: str | None = None,
    judge_votes: int | None = None,
    jobs: int = 3,
    retries: int = 2,
    no_sandbox: bool = False,
) -> Audit:
    """Test the judge and the reader on a suite. Nothing is written.

    The answers are the oracle's, their mutants, the graders' `examples`, and the labelled trials
    in the folders `results`. `cases` is a pattern for the ids of the cases to use.
    """
    if not 0 <= min_agreement <= 1:
        raise CasekitError(f"--min-agreement {min_agreement} is not a share from 0 to 1.")
    if jobs < 1 or retries < 0:
        raise CasekitError("--jobs must be at least 1, and --retries at least 0.")
    loaded = load_suite(Path(suite))
    sandbox = Sandbox.around(loaded, loaded.root / "results", enabled=not no_sandbox)
    spec = choose_judge(judge, judge_model, judge_votes, judge_url, sandbox, loaded.prices)
    if spec.name is None:
        raise CasekitError("--judge none leaves nothing to audit. Name a judge.")
    folders = [each for each in loaded.case_folders() if fnmatch.fnmatchcase(each.name, cases)]
    chosen = {case.id: case for case in load_linted(folders, loaded)}
    answers = [answer for case in chosen.values() for answer in _from_suite(case)]
    answers += [answer for folder in results for answer in _labelled(Path(folder), chosen)]
    if not answers:
        raise CasekitError(
            f"{shown(loaded.cases_folder)}: nothing to audit in the cases that match `{cases}`. "
            "Give a grader that has an `ask` or `criteria` a `truth` or some `examples`."
        )
    for note in preflight((), spec):
        _log.info(note)
    _log.info(f"Asking {spec.name} about {counted(len(answers), 'answer')}.")
    cancel = threading.Event()
    model = Model(spec.name, partial(call_judge, spec, cancel=cancel), spec.votes)
    done: list[tuple[list[Check], Cost]] = []
    with ThreadPoolExecutor(jobs) as threads:
        try:
            for result in threads.map(partial(_check, model, retries, cancel), answers):
                done.append(result)
                if len(done) % max(len(answers) // 10, 1) == 0:
                    misses = sum(not check.agrees for each, _ in done for check in each)
                    _log.info(f"{len(done):,}/{len(answers):,} done, {misses:,} missed.")
        finally:
            cancel.set()
    checks = [check for each, _ in done for check in each]
    tested = {(check.case, check.grader, check.should_pass) for check in checks}
    untested = [
        f"{case.id}/{g.name}"
        for case in chosen.values()
        for g in case.graders
        if g.check.asks_model and not {(case.id, g.name, True), (case.id, g.name, False)} <= tested
    ]
    return Audit(spec.name, checks, untested, min_agreement, sum((c for _, c in done), Cost()))


@dataclass(frozen=True)
class _Answer:
    """An answer to a case, which the reader reads once for all the graders that it tests."""

    case: Case
    work: Work
    known: Sequence[tuple[Grader, bool, str]]
    """Each grader with its right verdict, and where that is from."""


def _from_suite(case: Case) -> Iterator[_Answer]:
    by_text: dict[str, list[tuple[Grader, bool, str]]] = {}
    for sample in samples_of(case):
        by_text.setdefault(sample.answer, []).append((sample.grader, sample.passes, sample.kind))
    for text, known in by_text.items():
        yield _Answer(case, Work.of_answer(text, case.prompt), known)


def _labelled(results: Path, cases: Mapping[str, Case]) -> Iterator[_Answer]:
    trials = trial_folders(results)
    if not trials:
        raise CasekitError(f"{shown(results)}: no trials. Give the folder that a run wrote.")
    for _, case_id, _, path in trials:
        folder, case = TrialFolder(path), cases.get(case_id)
        if case and folder.labels():
            work = StoredAttempt.read(folder, folder.meta() or Meta(), case).work(case)
            labels = labels_for(work.transcript.final_answer, folder.labels())
            graders = [g for g in case.graders if g.check.asks_model and g.name in labels]
            source = f"the label of {shown(path)}"
            if graders:
                yield _Answer(case, work, [(g, labels[g.name].passed, source) for g in graders])


def _check(
    model: Model, retries: int, cancel: threading.Event, answer: _Answer
) -> tuple[list[Check], Cost]:
    verdicts, cost = _verdicts(model, retries, cancel, answer)
    text = answer.work.transcript.final_answer
    checks = [
        Check(answer.case.id, g.name, _role(g), source, text, right, v.passed, v.evidence)
        for (g, right, source), v in zip(answer.known, verdicts, strict=True)
    ]
    return checks, cost


def _role(grader: Grader) -> str:
    return "judge" if grader.check.needs_judge else "reader"


def _verdicts(
    model: Model, retries: int, cancel: threading.Event, answer: _Answer
) -> tuple[list[Verdict], Cost]:
    """Asks again after a failed call, as a run would. A server's fault is no miss, and stops it."""
    graders = [grader for grader, *_ in answer.known]
    panel, cost, pause = Panel(model), Cost(), 0.0
    for tries in range(1, retries + 2):
        if cancel.wait(pause):
            raise Cancelled
        panel = Panel(model, panel.stored)
        verdicts = panel.verdicts(graders, answer.work)
        cost, failure = cost + panel.cost, panel.failure
        if failure is None or RULES[failure.ending].action is Action.STOP:
            break
        pause = failure.retry_after_s or backoff(tries)
    if failure and failure.ending is not Ending.JUDGE_FAILED:
        raise CasekitError(f"The audit stopped: {reason(failure.ending, failure.detail)}")
    return verdicts, cost
