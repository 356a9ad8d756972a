"""`runner calibrate`."""

from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING

import click

from casekit.text import printable
from runner.cli.options import Amount, Command, run_options
from runner.planning.settings import Settings

if TYPE_CHECKING:
    from casekit.results.baseline import Evidence


def _chance(flag: str, default: float, meaning: str) -> Callable[[Command], Command]:
    between = Amount(0.001, 0.999)
    return click.option(
        flag, type=between, default=default, show_default=True, metavar="P", help=meaning
    )


@click.command()
@run_options
@_chance("--easy-rate", 0.1, "A case that is failed at most this often is too easy.")
@_chance("--hard-rate", 0.5, "A case that is failed at least this often is informative.")
@_chance("--alpha", 0.05, "The accepted chance of calling a too easy case informative.")
@_chance("--beta", 0.05, "The accepted chance of calling an informative case too easy.")
@click.option(
    "--max-trials",
    type=click.IntRange(1, 400),
    metavar="N",
    help="Leave a case undecided after so many trials.  [default: --runs, or else twice the "
    "trials of a fixed design, which is 26 at the default rates]",
)
def calibrate(
    settings: Settings,
    easy_rate: float,
    hard_rate: float,
    alpha: float,
    beta: float,
    max_trials: int | None,
) -> None:
    """Find which cases a baseline fails often enough to be informative.

    Runs each case until a sequential test has a verdict, and no longer, and writes it to the
    case's baseline.json. The default condition is `baseline`. Without --out, trials go to one
    folder for each agent and model under results/, and verdicts that still hold are not measured
    again. Exits as `run` does.
    """
    from casekit.stats.sequential import Hypotheses
    from runner.api.run import execute
    from runner.trials.calibrate import plan_calibration
    from runner.trials.dry_run import describe

    wanted = Hypotheses(easy_rate, hard_rate, alpha, beta, max_trials or settings.runs or None)
    calibration = plan_calibration(settings, wanted)
    summary = None
    if calibration.to_measure and settings.dry_run:
        certain = iter(calibration.source().take, None)
        click.echo(printable(describe(calibration.plan, certain, calibration.outdated())))
        click.echo("Those trials are certain to be needed. Their results decide how many follow.")
        return
    if calibration.to_measure:
        calibration.set_aside_outdated()
        summary = execute(calibration.plan, calibration.source())
    for line in _lines(calibration.store()):
        click.echo(printable(line))
    if summary and summary.fault:
        raise summary.fault
    raise SystemExit(1 if summary and summary.unscored else 0)


def _lines(found: Mapping[tuple[str, str], "Evidence | None"]) -> Iterator[str]:
    width = max((len(case) for _, case in found), default=0)
    for (condition, case), evidence in found.items():
        verdict = evidence.verdict if evidence else "unmeasured"
        yield f"{case:{width}}  {verdict:11}  {evidence or f'{condition} has no scored trial'}"
