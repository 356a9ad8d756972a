"""One fault gives one finding: dropping what only follows from another finding."""

from collections.abc import Iterator, Mapping, Sequence

from casekit.findings import Finding
from casekit.suite.variables import Variables

# By id, since importing the checks would cost more than a run that finds nothing changed.
NEEDS_EVERY_GRADER = frozenset(
    {
        *("empty-passes", "prompt-leaks", "mutant-survives", "weak-grader", "left-to-judge"),
        *("stale", "never-passed"),
    }
)
NEEDS_ITS_GRADER = frozenset({"says-rejected", "value-contradicted"})
NEEDS_THE_VARIABLES = frozenset({"unknown-variable", "missing-input"})
SAID_BY_ANOTHER = {"oracle-fails": "says-rejected", "spelling-fails": "value-contradicted"}


def without_echoes(
    by_check: Mapping[str, Sequence[Finding]], variables: Variables, has_conditions: bool
) -> Iterator[Finding]:
    """`has_conditions` is false where conditions.json, and so its variables, cannot be read."""
    errors = [finding for finding in by_check["lint"] if finding.severity == "error"]
    broken = {finding.path for finding in errors}
    lacks_grader = any(path.name != "prompt.md" for path in broken)
    said = {(finding.rule, finding.path) for findings in by_check.values() for finding in findings}
    variable_is_reported = any(finding.rule in NEEDS_THE_VARIABLES for finding in errors)
    for check, findings in by_check.items():
        for finding in findings:
            rule = finding.rule
            if rule in NEEDS_THE_VARIABLES and variables.unknown(finding.message):
                echo = not has_conditions or (check != "lint" and variable_is_reported)
            else:
                needs_grader = check == "graders" or rule in NEEDS_ITS_GRADER
                echo = (
                    (lacks_grader and rule in NEEDS_EVERY_GRADER)
                    or (
                        needs_grader and finding.path in broken and finding.path.name != "prompt.md"
                    )
                    or (SAID_BY_ANOTHER.get(rule), finding.path) in said
                )
            if not echo:
                yield finding
