"""Reporting on results folders, and comparing them."""

import logging
from collections.abc import Sequence
from pathlib import Path

from casekit.errors import CasekitError, as_casekit_errors
from casekit.files import shown
from runner.reports.analysis import Analysis, Kind
from runner.reports.comparison import matches
from runner.reports.folders import read_folders, require_trials
from runner.reports.gate import parse_limits
from runner.reports.report import Report


@as_casekit_errors()
def compare(
    *folders: str | Path,
    conditions: str | Sequence[str] = (),
    reference: str | None = None,
    margin: float = 0.0,
    max_increase: str | Sequence[str] = (),
    out: str | Path | None = None,
    format: str | None = None,
) -> Report:
    """Compares conditions in score and effort, within one results folder or between several.

    Give the older folder first. Nothing is written into the folders.

        result = runner.compare("old", "new", max_increase="cost=25%")
        assert result.gate, str(result.gate)

    `conditions` are those to show, and `reference` is the one to compare the others with.
    `margin` is a drop in score that the gate allows, and `max_increase` its limits on effort.
    `out` is a file to write the report to, in `format` or else that of its suffix.
    """
    if isinstance(conditions, str):
        conditions = [name.strip() for name in conditions.split(",") if name.strip()]
    found = _open("compare", folders, conditions, reference, margin, max_increase)
    if out:
        found.write(out, format)
    return found


@as_casekit_errors()
def report(
    *folders: str | Path,
    reference: str | None = None,
    margin: float = 0.0,
    max_increase: str | Sequence[str] = (),
    out: str | Path | None = None,
    format: str | None = None,
) -> Report:
    """Reports on one run. The keywords are those of `compare`.

    For one folder, it also writes aggregate.json, report.md and report.html there. Several
    folders are merged as shards of one run, and nothing is written into them.
    """
    found = _open("report", folders, (), reference, margin, max_increase)
    if len(found.analysis.folders) == 1:
        try:
            found.store()
        except OSError as error:
            logging.getLogger(__name__).info(
                f"{folders[0]}: the reports there were not renewed: {error.strerror}. "
                "--out FILE writes one elsewhere."
            )
    if out:
        found.write(out, format)
    return found


def _open(
    kind: Kind,
    folders: Sequence[str | Path],
    conditions: Sequence[str],
    reference: str | None,
    margin: float,
    max_increase: str | Sequence[str],
) -> Report:
    """Reads the folders. It refuses a wrong folder, name or limit before anything is written."""
    limits = parse_limits([max_increase] if isinstance(max_increase, str) else max_increase)
    if not 0 <= margin <= 1:
        raise CasekitError(f"--margin {margin}: give a drop in score from 0 to 1, such as 0.05.")
    if not folders:
        raise CasekitError("Give a results folder: the --out folder of `runner run`.")
    paths = list(map(Path, folders))
    for path in paths:
        if not path.is_dir():
            raise CasekitError(f"{shown(path)}: no such folder.")
    analysis = Analysis(kind, read_folders(paths), conditions, reference, margin, limits)
    require_trials(analysis.folders)
    matches(analysis.arms, reference)
    return Report(analysis)
