"""Write eval cases from Perfetto traces, and check that they are sound.

Each function does the work of the command of its name, and its keywords are that command's flags.
They return values and raise `CasekitError`. They neither print nor exit.
"""

from typing import TYPE_CHECKING

from casekit.lazy import exports

if TYPE_CHECKING:
    from casekit.api.authoring import export as export
    from casekit.api.authoring import inspect as inspect
    from casekit.api.authoring import mine as mine
    from casekit.api.authoring import new as new
    from casekit.api.authoring import recipes as recipes
    from casekit.api.authoring import refresh as refresh
    from casekit.api.grade import grade as grade
    from casekit.api.synth import synth_trace as synth_trace
    from casekit.api.traces import open_trace as open_trace
    from casekit.api.traces import query as query
    from casekit.api.validate import validate as validate
    from casekit.errors import CasekitError as CasekitError

__all__, __getattr__, __dir__ = exports(
    {
        "casekit.api.validate": ["validate"],
        "casekit.errors": ["CasekitError"],
        "casekit.api.synth": ["synth_trace"],
        "casekit.api.traces": ["query", "open_trace"],
        "casekit.api.authoring": ["new", "mine", "refresh", "export", "inspect", "recipes"],
        "casekit.api.grade": ["grade"],
    }
)
