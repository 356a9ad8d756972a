"""The HTML report: one file that needs no network, and runs no script but its own."""

import base64
import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from markupsafe import Markup

from casekit.results.effort import Effort, effort_of
from casekit.text import counted, printable
from runner.reports import findings, phrases, tables
from runner.reports.analysis import Analysis
from runner.reports.arms import Arm, TrialRef
from runner.reports.comparison import Comparison
from runner.reports.details import TRIALS_WITH_STEPS, case_details, trial_details
from runner.reports.document import Block, Table
from runner.reports.effort import solved_within
from runner.reports.headlines import Headline, headlines
from runner.reports.metrics import METRICS
from runner.reports.review import Reviewer
from runner.reports.trial import STANDINGS, standing

_ASSETS = Path(__file__).with_name("assets")

MOST_FINDINGS = 50

_LEFT_OUT = {
    "unpaired": "no score in both",
    "edited": "the case changed",
    "regraded": "graded differently",
}


def as_html(analysis: Analysis) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    script = (_ASSETS / "page.js").read_text("utf-8")
    reviewer = Reviewer(analysis)
    rows = list(_rows(analysis, trial_details(analysis.arms, reviewer)))
    review = reviewer.review()
    standings = Counter(standing(trial.grading) for arm in analysis.arms for trial in arm.trials)
    return environment.get_template("page.html").render(
        analysis=analysis,
        headlines=sorted(headlines(analysis), key=_worst_first),
        moved=partial(_moved, analysis),
        address=_address,
        fix_first=findings.fix_first(review),
        review=findings.sections(review, MOST_FINDINGS, "runner review --format json has all."),
        long_sections=findings.LISTS,
        code_facts=findings.CODE_FACTS,
        more_tables=_more_tables(analysis),
        counted=counted,
        phrases=phrases,
        tables=tables,
        reach=_reach(analysis.comparisons),
        most_cost=_round_up(max(summary.cost_usd or 0 for summary in analysis.summaries)),
        plots=list(filter(None, (_solved_plot(analysis, effort) for effort in Effort))),
        rows=rows,
        tags=sorted({tag for case in analysis.cases for tag in analysis.tags(case)}),
        standings=standings,
        standing_names=STANDINGS,
        trials_with_steps=TRIALS_WITH_STEPS,
        style=Markup((_ASSETS / "page.css").read_text("utf-8")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _worst_first(headline: Headline) -> tuple[int, float]:
    these = headline.comparison.these if headline.comparison else None
    return ("worse", "", "better").index(headline.tone), these.value if these else -1


def _address(trial: TrialRef) -> str:
    return "#" + urlencode({"case": trial.case, "arm": trial.arm, "run": trial.run})


def _moved(analysis: Analysis, comparison: Comparison) -> list[tuple[Sequence[str], TrialRef, str]]:
    """Each case that moved, with its tone and the lowest trial of the arm that did worse."""
    found = []
    rows = tables.moved_table(analysis, comparison).rows
    for move, row in zip(comparison.moved, rows, strict=True):
        arm = comparison.reference if move.change > 0 else comparison.other
        cell = comparison.paired[move.name][arm is comparison.other]
        scored = (trial for trial in cell.trials if trial.grading.score is not None)
        lowest = min(scored, key=lambda trial: trial.grading.score or 0)
        tone = "better" if move.change > 0 else "worse" if move.change < 0 else ""
        found.append((row, arm.ref(lowest), tone))
    return found


def _more_tables(analysis: Analysis) -> dict[str, list[Block]]:
    """By heading. The report's own headings become notes."""
    own = tables.suite_indicators_table(analysis)
    indicators = [*tables.over_cases(analysis, METRICS), *([own] if own.rows else [])]
    found: dict[str, list[Block]] = {
        "Trials with no score": [b for b in tables.unscored(analysis) if isinstance(b, Table)],
        "Pass rate of each grader": [tables.graders_table(analysis)],
        "Indicators": indicators,
    }
    return {heading: blocks for heading, blocks in found.items() if blocks}


def _rows(analysis: Analysis, details: Mapping[Path, object]) -> Iterator[dict[str, Any]]:
    left_out = {
        (comparison.other.label, case): why
        for comparison in analysis.comparisons
        for group, why in _LEFT_OUT.items()
        for case in getattr(comparison, group)
    }

    def cell(arm: Arm, case: str) -> dict[str, Any]:
        trials = arm.cell(case).trials
        data = case_details(arm, case) | {"trials": [details[trial.folder] for trial in trials]}
        return {
            "arm": arm.label,
            "figures": analysis.figures[arm.label].get(case),
            "standings": [standing(trial.grading) for trial in trials],
            "left_out": left_out.get((arm.label, case)),
            "data": _embedded(data),
        }

    for case in analysis.cases:
        cells = [cell(arm, case) for arm in analysis.arms]
        yield {"case": case, "tags": analysis.tags(case), "cells": cells}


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
