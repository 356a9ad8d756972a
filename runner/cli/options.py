"""The options of the commands that run trials."""

from collections.abc import Callable
from pathlib import Path

import click

from casekit.cli.base import suite_option
from runner.agents import AGENT_NAMES
from runner.cli.judge_options import judge_options
from runner.planning.settings import Settings

Command = Callable[..., None]

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def share(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    """A share, written as `0.1` or as `10%`."""
    if text is None:
        return None
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError as error:
        raise click.BadParameter(f"{text} is not a share such as 0.1 or 10%.") from error


def stacked(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


_selection = stacked(
    suite_option,
    click.option(
        "--cases", multiple=True, metavar="GLOB", help="Only cases whose id matches. Repeatable."
    ),
    click.option("--tag", multiple=True, help="Only cases with this tag. Repeatable."),
    click.option("--exclude-tag", multiple=True, help="No cases with this tag. Repeatable."),
    click.option(
        "--conditions",
        multiple=True,
        metavar="A,B",
        help="The conditions to run.  [default: all whose assets are there]",
    ),
    click.option("--conditions-file", type=_FILE, help="Use this in place of conditions.json."),
    click.option(
        "--runs",
        type=int,
        metavar="N",
        help="Trials for each case and condition.  [default: the case's `runs`]",
    ),
)

_agent = stacked(
    click.option(
        "--agent",
        metavar="NAME",
        default=Settings.agent,
        show_default=True,
        help=f"Who answers: {', '.join(AGENT_NAMES)}. The last three are controls, which need no "
        "key. An installed package can add others.",
    ),
    click.option(
        "--agent-command",
        metavar="COMMAND",
        help="For --agent command: a program that reads the prompt and prints the answer.",
    ),
    click.option("--model", help="The agent's model, where the condition names none."),
    click.option(
        "--timeout",
        type=float,
        default=Settings.timeout,
        show_default=True,
        metavar="SECONDS",
        help="The time for one trial, where the case sets none.",
    ),
    click.option(
        "--budget",
        type=float,
        metavar="USD",
        help="What the agent may spend on one trial.",
    ),
    click.option("--keep-inputs", is_flag=True, help="Keep the staged inputs with each trial."),
    click.option(
        "--hide-path",
        multiple=True,
        type=click.Path(path_type=Path),
        help="Hide this from the agent too. Repeatable.",
    ),
    click.option(
        "--no-sandbox", is_flag=True, help="Let the agent read and write all that you can."
    ),
)

_pace = stacked(
    click.option(
        "--out",
        type=click.Path(file_okay=False, path_type=Path),
        help="The results folder. One that exists is resumed.  [default: results/DATE-TIME]",
    ),
    click.option(
        "--jobs",
        type=int,
        metavar="N",
        help="Trials at a time.  [default: 3, or the threads of a cluster's workers]",
    ),
    click.option(
        "--retries",
        default=Settings.retries,
        show_default=True,
        metavar="N",
        help="Further tries for a trial that a fault left without a score.",
    ),
    click.option(
        "--max-cost",
        type=float,
        metavar="USD",
        help="Launch nothing more once the folder has cost this much, with retries and judge.",
    ),
    click.option("--dry-run", is_flag=True, help="Show the plan and its likely cost, and stop."),
)

_machines = stacked(
    click.option(
        "--shard",
        default=Settings.shard,
        metavar="I/N",
        help="Run only the I-th of N parts, from 1.",
    ),
    click.option(
        "--scheduler", metavar="tls://HOST:PORT", help="Run the trials on this Dask cluster."
    ),
    click.option("--tls-ca-file", type=_FILE, help="The certificate of the cluster's authority."),
    click.option("--tls-cert", type=_FILE, help="Your client certificate for the cluster."),
    click.option("--tls-key", type=_FILE, help="Its private key, unless that file holds it."),
)


run_options = stacked(_selection, _agent, _pace, judge_options, _machines)
"""Those that `run` and `calibrate` share."""
