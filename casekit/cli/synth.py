"""`casekit synth`."""

import json
from pathlib import Path

import click

from casekit.text import printable


@click.command()
@click.argument("scenario", required=False)
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=1,
    show_default=True,
    metavar="N",
    help="Chooses the names and numbers. The same seed gives the same bytes.",
)
@click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write, gzipped if it ends in .gz.  [default: SCENARIO.pftrace]",
)
@click.option(
    "--dump",
    type=click.IntRange(1, 2),
    metavar="1|2",
    help="Write only this one of the two dumps of heap-diff or native-heap.",
)
@click.option("--force", is_flag=True, help="Replace a file that holds something else.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="How to print what was planted.",
)
def synth(
    scenario: str | None,
    seed: int,
    out: Path | None,
    dump: int | None,
    force: bool,
    output_format: str,
) -> None:
    """Make a synthetic trace with a planted fault.

    Prints what was planted. Each recipe has a SCENARIO of its name, and a few more suit traps.
    Without SCENARIO, lists them.
    """
    from dataclasses import asdict

    from casekit.synth import SCENARIOS, synthesize
    from casekit.synth.output import describe, save

    if scenario is None:
        summaries = {name: entry.summary for name, entry in SCENARIOS.items()}
        listing = "\n".join(f"{name:16} {summary}" for name, summary in summaries.items())
        click.echo(json.dumps(summaries, indent=2) if output_format == "json" else listing)
        return
    made = synthesize(scenario, seed, dump)
    out = out or Path(f"{scenario}-{dump}.pftrace" if dump else f"{scenario}.pftrace")
    save(made.data, out, force)
    planted = asdict(made.planted)
    if output_format == "json":
        about = {"path": str(out), "synthetic": True, "scenario": scenario, "seed": seed}
        click.echo(json.dumps({**about, "planted": planted}, indent=2))
    else:
        click.echo(printable(f"{out}: a synthetic trace ({scenario}, seed {seed}). Planted:"))
        click.echo(describe(planted))
