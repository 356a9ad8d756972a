"""`runner setup`."""

import shlex
from pathlib import Path

import click

from casekit.cli.base import suite_option


@click.command()
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the assets, outside the checkout.",
)
@click.option(
    "--tp-binary",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A trace_processor binary, for the conditions that put one on PATH.",
)
@click.option(
    "--published-ref",
    default="origin/ai-agents",
    show_default=True,
    help="The git ref of the published skill.",
)
@click.option(
    "--perfetto",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The Perfetto checkout that has the skills.  [default: the suite's repository]",
)
@suite_option
def setup(
    out: Path, tp_binary: Path | None, published_ref: str, perfetto: Path | None, suite_root: Path
) -> None:
    """Build the conditions' assets: Perfetto's skills, and a trace_processor.

    Prints the line that sets EVAL_ASSETS, which conditions.json reads.
    """
    from casekit.suite.load import load_suite
    from runner.planning.assets import Sources, build_assets

    checkout = perfetto or Path(load_suite(suite_root).variables.values["repo"])
    for name, skipped in build_assets(Sources(checkout.resolve(), published_ref, tp_binary), out):
        click.echo(f"skipped {name}: {skipped}" if skipped else f"built {name}", err=True)
    click.echo(f"export EVAL_ASSETS={shlex.quote(str(out.resolve()))}")
