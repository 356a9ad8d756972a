"""`grade` from start to end: choose the judge, grade every stored trial, and report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from casekit.checks.lint import load_checked
from casekit.errors import CasekitError
from casekit.files import shown
from casekit.results.cost import Cost
from casekit.results.folder import read_run_config, trial_folders, write_record
from casekit.results.records import RunConfig, TrialId
from casekit.results.store import writing
from casekit.suite.load import load_suite
from casekit.text import counted
from runner.planning.plan import choose_judge, default_judge
from runner.planning.preflight import preflight
from runner.planning.run_config import case_facts, with_judge
from runner.planning.settings import GradeSettings
from runner.progress import say, shown_progress
from runner.reports import write_report
from runner.sandbox.policy import Sandbox
from runner.scoring.contamination import custom_pattern
from runner.scoring.judge import JudgeSpec
from runner.scoring.regrade import Regraded, Regrader, Rejudging
from runner.trials.schedule import Limits, Listed, Scheduler


@dataclass(frozen=True)
class Regrading:
    trials: Sequence[Regraded]
    """Those that were graded."""
    report: str
    fault: CasekitError | OSError | None

    @property
    def changes(self) -> list[str]:
        return [f"{trial.id}: {change}" for trial in self.trials for change in trial.changes]


def grade_folder(results: Path, settings: GradeSettings) -> Regrading:
    trials = [TrialId(*found[:3]) for found in trial_folders(results)]
    if not trials:
        raise CasekitError(f"{shown(results)}: no trials. Give the folder that a run wrote.")
    custom_pattern()
    suite = load_suite(settings.suite_root)
    ids = {trial.case for trial in trials}
    cases = load_checked([f for f in suite.case_folders() if f.name in ids], suite)
    with writing(results):
        config = read_run_config(results)
        sandbox = Sandbox.around(suite, results, enabled=not settings.no_sandbox)
        judge = None if settings.skip_llm else replace(_judge(settings, config), sandbox=sandbox)
        assets = tuple(filter(None, [config.vars.get("assets")]))
        hidden = config.hidden.get("subtrees", ())
        regrader = Regrader(results.resolve(), {c.id: c for c in cases}, judge, hidden, assets)
        done, fault = _grade(regrader, trials, settings)
        graded = sorted((trial for trial in done if not trial.left), key=lambda trial: trial.id)
        for why, number in Counter(trial.left for trial in done if trial.left).items():
            say(f"Left {counted(number, 'trial')} as stored: {why}.")
        if not graded:
            raise fault or CasekitError(
                f"{shown(results)}: no trial could be graded by the cases in "
                f"{shown(suite.cases_folder)}. Give their suite with --suite, or run them again."
            )
        # A judge that stopped the grading must not become the one that is asked by default.
        if judge and judge.kind != "none" and not fault:
            config = with_judge(config, judge)
        _note_in_config(regrader, config, {trial.id.case for trial in graded})
        return Regrading(graded, write_report(results, quick=True), fault)


def _judge(settings: GradeSettings, config: RunConfig) -> JudgeSpec:
    """The run's judge stays unless another is named, so that its verdicts are used again."""
    stored = None if config.judge == "none" else config.judge
    kind = settings.judge or stored or default_judge(config.agent)
    same = config if kind == stored else RunConfig()
    model, votes = (
        settings.judge_model or same.judge_model,
        settings.judge_votes or same.judge_votes,
    )
    return choose_judge(kind, model, votes, settings.judge_url)


def _grade(
    regrader: Regrader, trials: Sequence[TrialId], settings: GradeSettings
) -> tuple[list[Regraded], CasekitError | OSError | None]:
    judge = regrader.judge
    judged = {case.id for case in regrader.cases.values() if case.asks_judge}
    if not (judge and judged and judge.name):
        return list(regrader.without_asking(trials)), None
    for note in preflight((), judge):
        say(note)
    asking = {t: None for t in trials if t.case in judged and regrader.is_gradable(t)}
    done = list(regrader.without_asking([trial for trial in trials if trial not in asking]))
    work, limits = Rejudging(regrader, judge), Limits(settings.jobs, settings.retries, None)
    with shown_progress(len(asking), Cost()) as progress:
        scheduler = Scheduler(work, Listed(asking), limits, progress)
        scheduler.run()
    return [*done, *work.done.values()], scheduler.fault


def _note_in_config(regrader: Regrader, config: RunConfig, graded: set[str]) -> None:
    facts = {
        case: structs.replace(case_facts(regrader.cases[case], {}), inputs=stored.inputs)
        for case, stored in config.case_facts.items()
        if case in graded
    }
    config = structs.replace(config, case_facts={**config.case_facts, **facts})
    # The file of Perfetto's runner stays as it is.
    if config.format_version is not None:
        write_record(regrader.results / "run_config.json", config)
