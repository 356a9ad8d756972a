"""The sandbox on macOS, through `sandbox-exec`. It has not been run on a Mac."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from runner.sandbox.policy import View
from runner.sandbox.scratch import Scratch

CAN_SHARE_INPUTS = False
CAN_ISOLATE_NETWORK = False

WHY_IT_FAILS = "sandbox-exec cannot start inside another sandbox, and its use here is untested."

_USERS_FOLDERS = ("/Users", "/Volumes", "/private/tmp", "/private/var/folders", "/private/var/tmp")


def wrapper(
    view: View, scratch: Scratch, mounts: Mapping[Path, Path], options: Sequence[str] = ()
) -> list[str]:
    return ["/usr/bin/sandbox-exec", "-p", profile(view, scratch)]


def profile(view: View, scratch: Scratch) -> str:
    """The rules for `sandbox-exec`. The last that matches decides, so deeper paths come later."""
    reading = dict.fromkeys((*map(Path, _USERS_FOLDERS), *view.hidden), "deny")
    reading |= {Path(os.path.realpath(path)): "allow" for path in view.shown}
    rules = ["(version 1)", "(allow default)", "(deny file-write*)"]
    for path in sorted(reading, key=lambda path: path.parts):
        rules.append(f"({reading[path]} file-read-data {_subpath(path)})")
    for path in (Path("/dev"), *scratch.folders):
        rules.append(f"(allow file-read-data file-write* {_subpath(path)})")
    return "\n".join(rules)


def _subpath(path: Path) -> str:
    return f"(subpath {json.dumps(str(path), ensure_ascii=False)})"
