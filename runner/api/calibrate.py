"""`runner.calibrate`."""

from collections.abc import Mapping
from dataclasses import dataclass

from casekit.errors import as_casekit_errors
from casekit.results.baseline import Evidence
from casekit.results.store import writing
from runner.api.run import RunResult, RunStopped, execute
from runner.planning.plan import Place
from runner.planning.run_config import write_run_config
from runner.planning.settings import CalibrateSettings, keywords_of
from runner.trials.calibration import NeededTrials, plan_calibration, set_aside
from runner.trials.dry_run import DryRun, dry_run
from runner.trials.resume import ResumeState
from runner.trials.schedule import Source


@dataclass(frozen=True)
class CalibrateResult:
    """What `runner.calibrate` returns."""

    evidence: Mapping[Place, Evidence | None]
    """By condition and case, what baseline.json now holds. None where no trial counts."""
    run: RunResult | None
    """None where nothing had to be measured."""


@keywords_of(CalibrateSettings)
@as_casekit_errors()
def calibrate(settings: CalibrateSettings) -> CalibrateResult | DryRun:
    """Measure whether knowing the method helps on each case, and write its baseline.json.

    The keywords are the flags of `runner calibrate`. With `dry_run`, it returns the trials that
    are certain to be needed, if there are any. A fault that ends the run raises RunStopped, once
    the evidence so far is stored.
    """
    calibration = plan_calibration(settings)
    plan = calibration.plan
    if not calibration.to_measure:
        return CalibrateResult(calibration.store(), None)
    if settings.dry_run:
        return dry_run(plan, NeededTrials(calibration).first(), calibration.outdated())

    def start(state: ResumeState) -> Source:
        write_run_config(plan, {})
        return NeededTrials(calibration, state)

    if outdated := calibration.outdated():
        with writing(plan.out):
            set_aside(plan.out, outdated, "cases or conditions that have changed")
    try:
        result = execute(plan, start)
    except RunStopped:
        calibration.store()
        raise
    return CalibrateResult(calibration.store(), result)
