"""Run coding agents on eval cases, grade the trials and compare conditions.

Each function does the work of the command of its name, and its keywords are that command's flags.
They return values and raise `casekit.CasekitError`. They neither print nor exit.
"""

from typing import TYPE_CHECKING

from casekit.lazy import exports

if TYPE_CHECKING:
    from runner.api.audit import audit as audit
    from runner.api.calibrate import calibrate as calibrate
    from runner.api.compare import compare as compare
    from runner.api.compare import report as report
    from runner.api.doctor import doctor as doctor
    from runner.api.grade import grade as grade
    from runner.api.label import label as label
    from runner.api.review import review as review
    from runner.api.run import run as run
    from runner.api.setup import setup as setup

__all__, __getattr__, __dir__ = exports(
    {
        "runner.api.compare": ["compare", "report"],
        "runner.api.grade": ["grade"],
        "runner.api.run": ["run"],
        "runner.api.calibrate": ["calibrate"],
        "runner.api.audit": ["audit"],
        "runner.api.label": ["label"],
        "runner.api.doctor": ["doctor"],
        "runner.api.setup": ["setup"],
        "runner.api.review": ["review"],
    }
)
