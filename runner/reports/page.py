"""The HTML report: one file that needs no network, and runs no script but its own."""

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from casekit.results.effort import Effort, effort_of
from casekit.text import counted
from runner.reports import phrases, tables
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm
from runner.reports.comparison import Comparison
from runner.reports.details import TRIALS_WITH_CALLS, Allowance, details, standing
from runner.reports.effort import solved_within
from runner.reports.headlines import headlines

_ASSETS = Path(__file__).with_name("assets")

STANDINGS = {
    "passed": "passed",
    "failed": "failed",
    "no_grader": "no scored grader",
    "infra_error": "infra error",
    "ungraded": "ungraded",
    "contaminated": "contaminated",
}


def as_html(analysis: Analysis) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (_ASSETS / "page.js").read_text("utf-8")
    allowance = Allowance.of(analysis.arms)
    standings = Counter(standing(trial.grading) for arm in analysis.arms for trial in arm.trials)
    return environment.get_template("page.html").render(
        analysis=analysis,
        headlines=headlines(analysis),
        counted=counted,
        phrases=phrases,
        tables=tables,
        reach=_reach(analysis.comparisons),
        most_cost=_round_up(max(summary.cost_usd or 0 for summary in analysis.summaries)),
        plots=list(filter(None, (_solved_plot(analysis, effort) for effort in Effort))),
        rows=[_row(analysis, case, allowance) for case in analysis.cases],
        tags=sorted({tag for case in analysis.cases for tag in analysis.tags(case)}),
        standings=standings,
        standing_names=STANDINGS,
        trials_with_calls=TRIALS_WITH_CALLS,
        style=Markup((_ASSETS / "page.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _row(analysis: Analysis, case: str, allowance: Allowance) -> dict[str, Any]:
    return {
        "case": case,
        "tags": analysis.tags(case),
        "cells": [
            {
                "figures": analysis.figures[arm.label].get(case),
                "standings": [standing(trial.grading) for trial in arm.cell(case).trials],
                "data": _embedded(_cell(arm, case, allowance)),
            }
            for arm in analysis.arms
        ],
    }


def _cell(arm: Arm, case: str, allowance: Allowance) -> dict[str, Any]:
    """The prompt and the truth are as this arm's own folders recorded them."""
    known = (folder.config.case_facts.get(case) for folder in reversed(arm.folders))
    facts = next(filter(None, known), None)
    return {
        "title": f"{case} · {arm.title}",
        "prompt": facts.prompt if facts else None,
        "truth": list(facts.truth_sql.items()) if facts else [],
        "trials": [details(arm, trial, allowance) for trial in arm.cell(case).trials],
    }


def _embedded(value: object) -> Markup:
    """JSON that cannot end its script element. Jinja's `tojson` takes several times as long."""
    return Markup(msgspec.json.encode(value).replace(b"<", rb"\u003c").decode())


def _reach(comparisons: Sequence[Comparison]) -> float:
    """How far the plot of differences goes to each side of zero."""
    found = [d for c in comparisons for d in (c.these, c.like_these) if d]
    widest = max((max(-d.low, d.high) for d in found), default=1)
    return next(reach for reach in (0.1, 0.2, 0.5, 1.0) if widest <= reach)


def _solved_plot(analysis: Analysis, effort: Effort) -> dict[str, Any] | None:
    """For each arm that measured this effort, a step curve in a box of 100 by 100."""
    spent = {
        label: [value for cell in cells for g in cell.scored if (value := effort_of(g, effort))]
        for label, cells in analysis.fair_cells.items()
    }
    if not any(spent.values()):
        return None
    end = _round_up(max(max(values, default=0) for values in spent.values()))
    curves = []
    for place, (label, cells) in enumerate(analysis.fair_cells.items()):
        if spent[label]:
            steps = solved_within(cells, effort)
            # Steps closer together than a pixel would only make the page larger.
            drawn = {round(100 * amount / end, 1): 100 * (1 - share) for amount, share in steps}
            path = "".join(f"H{x:g}V{y:z.1f}" for x, y in drawn.items())
            solved = phrases.percent(steps[-1][1] if steps else 0)
            curves.append(
                {"place": place, "label": label, "path": f"M0 100{path}H100", "solved": solved}
            )
    ticks = [phrases.spent(effort, end * part) for part in (0, 0.5, 1)]
    return {"name": effort.noun, "ticks": ticks, "curves": curves}


def _round_up(largest: float) -> float:
    """The end of an axis: a round figure, a little above the largest value."""
    if largest <= 0:
        return 1.0
    unit: float = 10.0 ** math.floor(math.log10(largest))
    return next(step * unit for step in (2, 4, 6, 8, 10, 20) if largest * 1.05 <= step * unit)
