"""The options that choose the judge, for `run`, `calibrate`, `grade` and `audit`."""

from collections.abc import Callable

import click

Command = Callable[..., None]

_OPTIONS = (
    click.option(
        "--judge",
        type=click.Choice(["claude", "openai-compatible", "none"]),
        help="Who decides `llm` graders and reads what answers claim.  "
        "[default: claude, and none for control agents]",
    ),
    click.option("--judge-model", help="The judge's model.  [default: haiku for claude]"),
    click.option("--judge-url", metavar="URL", help="The base URL of an openai-compatible judge."),
    click.option(
        "--judge-votes",
        type=click.IntRange(1, 99),
        metavar="N",
        help="Ask the judge N times and take the majority.  [default: 1]",
    ),
)


def judge_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def call_options(command: Command) -> Command:
    """The options of the commands that call the judge and no agent."""
    for option in (
        click.option("--no-sandbox", is_flag=True, help="Start the claude judge with no sandbox."),
        click.option(
            "--retries",
            type=click.IntRange(0, 100),
            metavar="N",
            help="Further tries after a call that gave no verdict.  [default: 2]",
        ),
        click.option(
            "--jobs",
            type=click.IntRange(1, 1000),
            metavar="N",
            help="Calls to the judge at a time.  [default: 3]",
        ),
    ):
        command = option(command)
    return judge_options(command)
