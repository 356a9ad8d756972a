"""`casekit synth`."""

import json
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
    help="Write only this one of a scenario's two heap dumps or two builds.",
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

    Prints what was planted. There is a SCENARIO for each recipe, and one of two builds writes two
    files. Without SCENARIO, lists them.
    """
    from dataclasses import asdict

    import yaml

    from casekit.api.synth import synth_trace
    from casekit.synth import SCENARIOS

    if scenario is None:
        summaries = {name: entry.summary for name, entry in SCENARIOS.items()}
        listing = "\n".join(f"{name:20} {summary}" for name, summary in summaries.items())
        click.echo(json.dumps(summaries, indent=2) if output_format == "json" else listing)
        return
    traces = synth_trace(scenario, seed=seed, out=out, dump=dump, force=force)
    if output_format == "json":
        about = {"synthetic": True, "scenario": scenario, "seed": seed}
        files = [{"path": str(t.path), **about, "planted": asdict(t.planted)} for t in traces]
        click.echo(json.dumps(files if len(files) > 1 else files[0], indent=2))
        return
    for trace in traces:
        click.echo(
            printable(f"{trace.path}: a synthetic trace ({scenario}, seed {seed}). Planted:")
        )
        facts = yaml.safe_dump(_readable(asdict(trace.planted)), sort_keys=False, width=1000)
        click.echo(textwrap.indent(facts.rstrip(), "  "))


def _readable(value: Any) -> Any:
    """The same data, with nanoseconds as milliseconds."""
    if isinstance(value, tuple):
        return [_readable(item) for item in value]
    if isinstance(value, Mapping):
        return {
            key.removesuffix("_ns"): f"{v / 1e6:.3f} ms" if key.endswith("_ns") else _readable(v)
            for key, v in value.items()
        }
    return value
