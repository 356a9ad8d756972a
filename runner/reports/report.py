"""A report as a value: its headlines, comparisons and gate, and its text in each format."""

import pkgutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import write_atomic
from casekit.results.folder import write_record
from casekit.text import listing
from runner.reports.analysis import Analysis
from runner.reports.brief import brief
from runner.reports.comparison import Comparison
from runner.reports.document import as_markdown, one_line
from runner.reports.folders import read_folders
from runner.reports.gate import Gate, gate
from runner.reports.headlines import headlines
from runner.reports.metrics import aggregate
from runner.reports.summary import Summary

# Each is imported only when it is asked for.
_WRITERS = {
    "markdown": "tables:as_report",
    "html": "page:as_html",
    "json": "data:as_json",
    "csv": "data:as_csv",
    "junit": "data:as_junit",
}

_SUFFIXES = {".html": "html", ".json": "json", ".csv": "csv", ".xml": "junit"}


@dataclass(frozen=True, repr=False)
class Report:
    """What `runner.report` and `runner.compare` return. A notebook shows it as tables."""

    analysis: Analysis
    _texts: dict[str, str] = field(default_factory=dict, init=False, compare=False)

    @property
    def headlines(self) -> list[str]:
        """One sentence for each comparison."""
        return [headline.text for headline in headlines(self.analysis)]

    @property
    def warnings(self) -> list[str]:
        return self.analysis.warnings

    @property
    def comparisons(self) -> list[Comparison]:
        return self.analysis.comparisons

    @property
    def summaries(self) -> list[Summary]:
        """One for each arm."""
        return self.analysis.summaries

    @cached_property
    def gate(self) -> Gate:
        """What `--fail-on-regression` decides. It is true if it passed."""
        return gate(self.analysis)

    def trials(self) -> list[dict[str, object]]:
        """A row for each trial, as in the CSV, which `pandas.DataFrame` takes."""
        from runner.reports.data import trial_rows

        return trial_rows(self.analysis)

    def render(self, format: str = "markdown") -> str:
        """The whole report as `markdown`, `html`, `json`, `csv` or `junit`."""
        if format not in _WRITERS:
            raise CasekitError(f"No format `{format}`. Choose {listing(_WRITERS)}.")
        if format not in self._texts:
            writer = pkgutil.resolve_name(f"{__package__}.{_WRITERS[format]}")
            self._texts[format] = writer(self.analysis)
        return self._texts[format]

    def write(self, out: str | Path, format: str | None = None) -> None:
        """Writes a file, by default in the format of its suffix, and else as Markdown."""
        path = Path(out)
        write_atomic(path, self.render(format or _SUFFIXES.get(path.suffix.lower(), "markdown")))

    def store(self) -> None:
        """Writes aggregate.json, report.md and report.html into its one results folder."""
        (folder,) = self.analysis.folders
        write_record(folder.path / "aggregate.json", aggregate(self.analysis.figures))
        self.write(folder.path / "report.md")
        if self.analysis.arms:
            self.write(folder.path / "report.html")

    def __repr__(self) -> str:
        return "\n".join(map(one_line, self.headlines))

    def _repr_markdown_(self) -> str:
        return as_markdown(brief(self.analysis, "For all tables, use `render()`."))


def open_report(
    results: Sequence[Path], conditions: Sequence[str] = (), cases: Sequence[str] = ()
) -> Report:
    """The report on a run so far, on these conditions and cases if any are named."""
    return Report(Analysis("report", read_folders(results, conditions, cases)))


def store_report(results: Path) -> Report:
    """Renews the reports in a results folder."""
    report = open_report([results])
    report.store()
    return report
