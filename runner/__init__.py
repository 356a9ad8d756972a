"""Run coding agents on eval cases, grade the trials and compare conditions.

Each function does the work of the command of its name, and its keywords are that command's flags.
They return values and raise `casekit.CasekitError`. They neither print nor exit.
"""

from typing import TYPE_CHECKING

from casekit.lazy import exports

if TYPE_CHECKING:
    from runner.api.compare import compare as compare
    from runner.api.compare import report as report
    from runner.api.grade import grade as grade

__all__, __getattr__, __dir__ = exports(
    {
        "runner.api.compare": ["compare", "report"],
        "runner.api.grade": ["grade"],
    }
)
