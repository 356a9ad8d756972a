"""`runner setup`."""

import shlex
from pathlib import Path

import click

from casekit.cli.base import suite_option
from casekit.text import printable


@click.command()
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="Also build the assets, in this folder outside the checkout.",
)
@click.option(
    "--tp-binary",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A trace_processor binary, in place of the official one.",
)
@click.option(
    "--published-ref",
    help="The git ref of the published skill.  [default: origin/ai-agents]",
)
@click.option(
    "--perfetto",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The Perfetto checkout that has the skills.  [default: the suite's repository]",
)
@suite_option
def setup(
    out: Path | None,
    tp_binary: Path | None,
    published_ref: str | None,
    perfetto: Path | None,
    suite_root: Path,
) -> None:
    """Fetch the official trace_processor once, and build the conditions' assets.

    The binary is checked against Perfetto's manifest, and so is each one that a skill's wrapper
    pins. With --out it builds Perfetto's skills, and prints the line that sets EVAL_ASSETS.
    """
    from runner.api.setup import PUBLISHED_REF, setup

    assets = setup(
        out=out,
        tp_binary=tp_binary,
        published_ref=published_ref or PUBLISHED_REF,
        perfetto=perfetto,
        suite=suite_root,
    )
    lines = (
        *(f"fetched {file}" for file in assets.fetched),
        *(f"built {name}" for name in assets.built),
        *(f"skipped {name}: {why}" for name, why in assets.skipped.items()),
    )
    click.echo(printable("\n".join(lines)), err=True)
    if out:
        click.echo(f"export EVAL_ASSETS={shlex.quote(str(out.resolve()))}")
