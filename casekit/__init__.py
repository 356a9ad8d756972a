"""Write eval cases from Perfetto traces, and check that they are sound.

Each function does the work of the command of its name, and its keywords are that command's flags.
They return values and raise `CasekitError`. They neither print nor exit.
"""

from typing import TYPE_CHECKING

from casekit.lazy import exports

if TYPE_CHECKING:
    from casekit.api.synth import synth_trace as synth_trace
    from casekit.api.validate import validate as validate
    from casekit.errors import CasekitError as CasekitError

__all__, __getattr__, __dir__ = exports(
    {
        "casekit.api.validate": ["validate"],
        "casekit.errors": ["CasekitError"],
        "casekit.api.synth": ["synth_trace"],
    }
)
