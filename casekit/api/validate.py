"""`casekit.validate`."""

from collections.abc import Sequence
from pathlib import Path

from casekit.api import AnyPath, native_engine
from casekit.checks.rules import CHECKS
from casekit.checks.validate import Findings, Options, run_checks
from casekit.errors import CasekitError, as_casekit_errors


@as_casekit_errors()
def validate(
    *paths: AnyPath,
    only: str | Sequence[str] = (),
    fix: bool = False,
    no_cache: bool = False,
    results: AnyPath | None = None,
    suite: AnyPath | None = None,
    trace_processor: AnyPath | None = None,
) -> Findings:
    """Check cases, and return a list of findings, each with its `rule` and `severity`.

    A path is a suite, a folder of cases, a case or its id, or a file in one. The default is the
    suite's cases. `only` names some of the checks: lint, truth, graders and baseline.
    """
    listed = only if isinstance(only, str) else ",".join(only)
    names = [name.strip() for name in listed.split(",")] if listed else list(CHECKS)
    for name in names:
        if name not in CHECKS:
            raise CasekitError(f"--only: {name!r} is not one of {', '.join(CHECKS)}.")
    options = Options(
        checks=[check for check in CHECKS if check in names],
        fix=fix,
        use_cache=not no_cache,
        results=Path(results) if results else None,
        suite=Path(suite) if suite else None,
        native=native_engine(trace_processor),
    )
    return run_checks([Path(path) for path in paths], options)
