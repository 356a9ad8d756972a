"""The check `lint`: what YAML or the runner would read differently from what the author meant."""

from collections.abc import Iterable
from pathlib import Path

from casekit.findings import Finding, InvalidFile
from casekit.suite.case import Case
from casekit.suite.load import Suite, load_case


def load_checked(folders: Iterable[Path], suite: Suite) -> list[Case]:
    """The cases in `folders`. Raises InvalidFile with every lint error that they have."""
    cases = []
    errors: list[Finding] = []
    for folder in folders:
        try:
            cases.append(load_case(folder, suite.variables))
        except InvalidFile as error:
            errors += error.findings
    if errors:
        raise InvalidFile(errors)
    return cases
