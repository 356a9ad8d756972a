"""The one driver that grades stored trials: after an attempt, on resume and for `grade`."""

import glob
import os
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.grading.check import Verdict, Work
from casekit.grading.claims import Reader
from casekit.grading.score import grade_all, score
from casekit.hashing import value_sha256
from casekit.results import folder as records
from casekit.results.cost import Cost
from casekit.results.gradings import FORMAT_VERSION, GraderResult, Grading, Outcome
from casekit.results.records import CONTROL_AGENTS, Meta, Trial
from casekit.results.store import TrialFolder
from casekit.suite.case import Case, Grader
from runner.agents import is_agent, read_session
from runner.agents.session import Session
from runner.outcome import RULES, Action, Ending, reason
from runner.planning.judge import JudgeSpec
from runner.sandbox.workspace import TOO_MANY
from runner.scoring import perfetto
from runner.scoring.ending import Reach, custom_pattern, decide_ending
from runner.scoring.indicators import Definitions, check_definitions, indicators, suite_indicators
from runner.scoring.keys import Keys, files_key
from runner.scoring.labels import labels_for, with_labels
from runner.scoring.messages import Prompt, Reply
from runner.scoring.panel import Model, Panel

if TYPE_CHECKING:
    from casekit.oracle.answers import Answer

Call = Callable[[JudgeSpec, Prompt], Reply]

_OF_A_VERDICT = [field.name for field in fields(Verdict) if field.name != "fault"]
"""What grading.json keeps of one."""


def read_trials(results: Path) -> list[Trial]:
    """Every finished trial of a folder, ours or Perfetto's. Nothing is written."""
    return records.read_trials(results, perfetto.convert_grading)


def is_gradable(meta: Meta) -> bool:
    """Whether the attempt ended, and in a way that the agent answers for."""
    ending = _stored_ending(meta)
    return ending is not None and RULES[ending].outcome is Outcome.SCORED


def _stored_ending(meta: Meta) -> Ending | None:
    with suppress(ValueError):
        return Ending(meta.ending or "")
    return None


@dataclass(frozen=True)
class StoredAttempt:
    folder: TrialFolder
    meta: Meta
    session: Session

    @classmethod
    def read(cls, folder: TrialFolder, meta: Meta, case: Case | None = None) -> "StoredAttempt":
        """Read an attempt, ours or Perfetto's. Raises CasekitError where it is not whole."""
        transcript = folder.read("transcript.jsonl")
        if transcript is None or (meta.format_version and not meta.ending):
            raise CasekitError("the attempt did not end, or its transcript is gone")
        if not is_agent(meta.agent) or (meta.ending and not _stored_ending(meta)):
            raise CasekitError("meta.json names an agent or an ending that is unknown")
        if meta.format_version is None:
            return cls(folder, *perfetto.convert_attempt(folder, meta, case))
        # meta.json has the ending, which is all that stderr.txt could add.
        session = read_session(meta.agent, transcript, "", meta.exit_code, meta.timed_out)
        if meta.ending == Ending.ANSWERED and session.ending is Ending.CUT_OFF:
            raise CasekitError(
                f"{shown(folder.transcript)}: the transcript is damaged, as its end is gone. "
                "Restore it, or delete the trial's folder."
            )
        return cls(folder, meta, session)

    def work(self, case: Case) -> Work:
        workspace = self.folder.workspace
        # Git and CI artifacts drop an empty folder, so meta.json says whether there were files.
        kept = self.meta.wrote_files is False or workspace.is_dir()
        return Work(self.session.transcript, workspace if kept else None, case.prompt)

    def settled(self, case: Case) -> dict[str, Verdict]:
        """By grader, the verdicts that do not come from grading the kept work."""
        if self.meta.format_version is None:
            return perfetto.carry_over(self.folder, case, self.work(case))
        lost = ((grader.name, self._lost_file(grader)) for grader in case.graders)
        return {name: Verdict(None, why, fault=True) for name, why in lost if why}

    def _lost_file(self, grader: Grader) -> str | None:
        """Why the caps on a kept workspace leave a grader without its file, if they do."""
        cut, reads = self.meta.cut_files, grader.check.reads
        path = cut and (reads.path if reads else grader.settings.get("path"))
        if not isinstance(path, str) or not path:
            return None
        if reads and os.path.normpath(path) in cut:
            return f"{path} was too large to be kept whole"
        if TOO_MANY in cut and path not in self.meta.graded_files:
            kept = glob.iglob(path, root_dir=self.folder.workspace, recursive=True)  # noqa: PTH207
            return None if any(kept) else f"{path} may be among the files that were not kept"
        return None


@dataclass(frozen=True)
class Graded:
    grading: Grading
    judge_cost: Cost
    """Of the calls that were made just now."""
    action: Action
    retry_after_s: float | None = None
    """How long the judge's server asked to be left alone."""


class Scorer:
    """Grades stored trials, and says which gradings are current. It is safe on many threads."""

    def __init__(
        self,
        judge: JudgeSpec | None,
        call: Call | None,
        hidden: Sequence[str | Path],
        definitions: Definitions,
    ) -> None:
        """With no `judge` or no `call`, it uses each trial's stored replies and asks no model.

        `hidden` are the folders that agents were not to look in, and `definitions` the suite's
        own indicators. Raises CasekitError for one that cannot work.
        """
        check_definitions(definitions)
        self.judge, self.call, self.definitions = judge, call, definitions
        self.hidden = tuple(map(str, hidden))
        self._settings = value_sha256([definitions, custom_pattern()])
        self._keys: dict[tuple[str, str | None], Keys] = {}
        self._controls: dict[tuple[str, str], Answer] = {}

    def is_current(self, folder: TrialFolder, case: Case, grading: Grading | None) -> bool:
        """Whether a grading has a score, and nothing that it was made from has changed since.

        That is the graders and their code, the judge and its server, the suite's indicators, and
        the trial's own record, transcript, stored replies and labels.
        """
        if not (grading and grading.source_key and grading.outcome is Outcome.SCORED):
            return False
        key, keys = grading.source_key, self._keys_of(case, self._judge_name(folder, grading))
        return key.startswith(keys.rules) and key.endswith(files_key(folder))

    def is_free(self, case: Case, agent: str) -> bool:
        """Whether grading such a trial is certain to cost nothing."""
        asks = case.needs_judge if agent in CONTROL_AGENTS else case.asks_judge
        return not (asks and self.judge and self.judge.name)

    def grade(self, attempt: StoredAttempt, case: Case) -> Graded:
        """Grade an attempt. Writes each reply of the judge's model, and then grading.json."""
        folder, meta, session = attempt.folder, attempt.meta, attempt.session
        # What the agent could reach was settled when the attempt ended.
        observed, reach = (Ending(meta.ending or ""), meta.detail), Reach(meta.assets, self.hidden)
        ended = decide_ending(session, observed, reach, None)
        rule, settled = RULES[ended.ending], attempt.settled(case)
        outcome, action, why = rule.outcome, rule.action, None
        labels = labels_for(session.transcript.final_answer, folder.labels())
        before, files = folder.grading(), files_key(folder)
        name = self._judge_name(folder, before)
        keys = self._keys_of(case, name)
        replies = folder.verdicts()
        panel = Panel(self._model(name), replies, folder.keep_verdicts)
        if outcome is Outcome.SCORED:
            if meta.agent not in CONTROL_AGENTS:  # A control's claims come from the whole case.
                settled = _unchanged(before, files, keys) | settled
            settled |= self._verdicts(attempt, case, settled, labels, panel)
            verdicts = [settled[grader.name] for grader in case.graders]
        else:
            verdicts = [Verdict(None, "not run")] * len(case.graders)
            why = reason(ended.ending, ended.detail)
        total = score(case.graders, verdicts)
        if total.fault:
            pairs = zip(case.graders, verdicts, strict=True)
            why = next(f"{g.name}: {v.evidence}" for g, v in pairs if g.scored and v.fault)
            outcome = Outcome.UNGRADED
            # A grader that is at fault itself would only fail again.
            action = RULES[panel.failure.ending].action if panel.failure else Action.NOTHING
        counts = indicators(replace(session, ending=ended.ending), meta, ended.looked_outside)
        files = files_key(folder) if len(panel.stored) > len(replies) else files
        grading = Grading(
            graders=tuple(map(partial(_result, keys), case.graders, verdicts)),
            score=total.value,
            all_passed=total.all_passed,
            indicators=counts | suite_indicators(session.transcript, self.definitions),
            format_version=FORMAT_VERSION,
            outcome=outcome,
            reason=why,
            limit=rule.limit,
            partial=total.partial and outcome is Outcome.SCORED,
            agent=meta.agent_key or meta.agent,
            model=meta.model,
            judge=name if case.asks_judge else None,
            total_cost_usd=_total_cost(folder, counts["cost_usd"], panel),
            case_key=meta.case_key,
            condition_key=meta.condition_key,
            trial_key=meta.trial_key,
            grading_key=keys.grading if panel.complete else None,
            code_key=keys.code,
            source_key=keys.rules + files if panel.complete and not panel.failure else None,
        )
        grading = with_labels(grading, labels)
        folder.keep_grading(grading, session.transcript.final_answer)
        return Graded(grading, panel.cost, action, (panel.failure or Reply()).retry_after_s)

    def _verdicts(
        self,
        attempt: StoredAttempt,
        case: Case,
        settled: Container[str],
        labelled: Container[str],
        panel: Panel,
    ) -> dict[str, Verdict]:
        """By name, the verdict of each grader that is not settled yet."""
        work, graders = attempt.work(case), [g for g in case.graders if g.name not in settled]
        verdicts: dict[str, Verdict] = {}

        def decide(chosen: Iterable[Grader], by: Callable[..., list[Verdict]]) -> None:
            if left := {g.name: g for g in chosen if g.name not in verdicts}:
                verdicts.update(zip(left, by(list(left.values()), work), strict=True))

        if attempt.meta.agent in CONTROL_AGENTS:
            reader = self._controls_reader(attempt, case)
            decide((g for g in graders if g.fact), partial(grade_all, reader=reader))
        if panel.model.name:
            # A label decides, so no model is paid to give a verdict beside it.
            unpaid = Panel(Model(panel.model.name), panel.stored)
            decide((g for g in graders if g.name in labelled), unpaid.verdicts)
            decide(graders, panel.verdicts)
        decide(graders, grade_all)
        return verdicts

    def _controls_reader(self, attempt: StoredAttempt, case: Case) -> Reader | None:
        """A control states its own claims, unless the case has changed what it would say."""
        from casekit.oracle.answers import CONTROLS

        key = attempt.meta.agent, case.id
        if key not in self._controls:
            self._controls[key] = CONTROLS[attempt.meta.agent](case)
        answer = self._controls[key]
        is_same = answer.text.strip() == attempt.session.transcript.final_answer
        return answer.reader if is_same else None

    def _judge_name(self, folder: TrialFolder, before: Grading | None) -> str | None:
        """The judge whose replies count. The trial's own fills in what the flags leave open."""
        stored = before.judge if before else None
        if self.judge is None:
            return stored or next((reply.judge for reply in reversed(folder.verdicts())), None)
        is_same_but_for_url = stored and stored.rpartition(" at ")[0] == self.judge.name
        return stored if is_same_but_for_url else self.judge.name

    def _model(self, name: str | None) -> Model:
        if name and self.judge and self.call:
            return Model(name, partial(self.call, self.judge), self.judge.votes)
        return Model(name or "")

    def _keys_of(self, case: Case, judge: str | None) -> Keys:
        if (case.id, judge) not in self._keys:
            self._keys[case.id, judge] = Keys.of(case, judge, self._settings)
        return self._keys[case.id, judge]


def _unchanged(before: Grading | None, files: str, keys: Keys) -> dict[str, Verdict]:
    """By grader, the stored verdicts of which nothing that they were made from has changed."""
    if not (before and before.source_key and before.source_key.endswith(files)):
        return {}
    return {
        r.name: Verdict(**{name: getattr(r, name) for name in _OF_A_VERDICT})
        for r in before.graders
        if r.key and r.key == keys.graders.get(r.name) and r.passed is not None and not r.label
    }


def _result(keys: Keys, grader: Grader, verdict: Verdict) -> GraderResult:
    return GraderResult(
        name=grader.name,
        type=grader.type,
        scored=grader.scored,
        weight=grader.weight,
        has_ask=bool(grader.fact and grader.fact.ask),
        key=None if verdict.fault else keys.graders.get(grader.name),
        **{name: getattr(verdict, name) for name in _OF_A_VERDICT},
    )


def _total_cost(folder: TrialFolder, agent: float | None, panel: Panel) -> float | None:
    if agent is None:
        return None
    earlier = sum(attempt.cost().usd for attempt in folder.earlier_attempts())
    return round(agent + earlier + sum(reply.cost_usd or 0 for reply in panel.stored), 9)
