"""A problem found in a file of a suite."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from casekit.errors import CasekitError
from casekit.files import shown

Severity = Literal["error", "warning", "note"]


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    path: Path
    line: int
    message: str

    def __str__(self) -> str:
        return f"{shown(self.path)}:{self.line}: {self.message}"


@dataclass(frozen=True)
class Rule:
    id: str
    severity: Severity
    manual: str
    """Markdown for the rule reference: what it finds, why that matters, and how to fix it."""

    def at(self, path: Path, line: int, message: str) -> Finding:
        return Finding(self.id, self.severity, path, line, message)


class InvalidFile(CasekitError):
    """A file of the suite cannot be read as what it should be."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = tuple(findings)
        super().__init__("\n".join(map(str, self.findings)))

    def __reduce__(self) -> tuple[type["InvalidFile"], tuple[tuple[Finding, ...]]]:
        return type(self), (self.findings,)
