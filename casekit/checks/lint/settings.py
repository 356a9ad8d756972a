"""A grader's settings that cannot do what they say."""

import posixpath
import re

from casekit.checks.lint import pattern_tree
from casekit.checks.lint.field import Field, Problem
from casekit.findings import Rule
from casekit.text import clipped, closest

UNKNOWN_FLAG = Rule(
    "unknown-flag",
    "error",
    """Of `flags`, only `i` and `s` act. `I` and `IGNORECASE` are skipped, and so are `x`, and `m`
    on a pattern with `^` or `$`. Write `i`, or start the pattern with `(?m)` or `(?x)`.""",
)
IDLE_FLAG = Rule(
    "idle-flag",
    "warning",
    """A flag is skipped, and would change nothing if it were not: `g`, `u`, or `m` on a pattern
    with no `^` or `$`. Remove it.""",
)
_FLAG_NAMES = {"ignorecase": "i", "caseinsensitive": "i", "dotall": "s", "multiline": "m"}
_FLAG_NAMES |= {"verbose": "x", "unicode": "u", "global": "g"}


def unknown_flag(field: Field) -> Problem | None:
    flags = _skipped_flags(field)
    flag = next((flag for flag in flags if not _is_idle(field, flag)), None)
    if flag is None:
        return None
    name = closest(flag, _FLAG_NAMES) if len(flag) > 1 else None
    meant = _FLAG_NAMES[name] if name else flag.lower()
    advice = ""
    if meant in ("m", "x", "a"):
        advice = f" Start the pattern with `(?{meant})`."
    elif re.fullmatch("[is]+", meant):
        advice = f" Did you mean `{', '.join(meant)}`?"
    return Problem(f"`{clipped(flag)}` is not read as a flag: only `i` and `s` are.{advice}")


def idle_flag(field: Field) -> Problem | None:
    flags = _skipped_flags(field)
    if not flags:
        return None
    return Problem(f"The flag `{flags[0]}` does nothing: only `i` and `s` act. Remove it.")


def _skipped_flags(field: Field) -> list[str]:
    if not (field.at("grader", "flags") and field.shape.types):
        return []
    if isinstance(field.value, list):
        flags = [flag for flag in field.value if isinstance(flag, str)]
    elif isinstance(field.value, str):
        words = re.findall(r"[\w-]+", field.value.replace("re.", ""))
        flags = [flag for word in words for flag in (word if len(word) <= 4 else [word])]
    else:
        return []
    return [flag for flag in flags if flag not in ("i", "s")]


def _is_idle(field: Field, flag: str) -> bool:
    if flag == "m":
        return not pattern_tree.has_line_anchor(str(field.top.get("pattern")))
    return flag in ("g", "u")


MIN_ABOVE_MAX = Rule(
    "min-above-max",
    "error",
    """No number of calls can pass. `min` is 1 unless it is given, so "never" takes both `min: 0`
    and `max: 0`.""",
)


def min_above_max(field: Field) -> Problem | None:
    if not (field.at("grader", "max") and field.shape.types):
        return None
    least, most = field.top.get("min", 1), field.value
    if not (type(least) in (int, float) and type(most) in (int, float) and least > most >= 0):
        return None
    if "min" in field.top:
        return Problem(f"`min` is {least} and `max` is {most}, so nothing can pass. Change one.")
    return Problem("`max` is 0 and `min` is 1 by default, so nothing can pass. Add `min: 0`.")


EMPTY_SCORED = Rule(
    "empty-scored",
    "warning",
    "`scored:` has no value, so the grader is scored. Write `true` or `false`.",
)


def empty_scored(field: Field) -> Problem | None:
    if not field.at("grader", "scored") or field.value is not None:
        return None
    return Problem("`scored` has no value, so the grader is scored. Write `true` or `false`.")


MISSPELT_TOOL = Rule(
    "misspelt-tool",
    "warning",
    """Tools go by their exact names in Claude Code, for every agent, and this name is only close
    to one: `bash` counts no call of `Bash`.""",
)
_TOOLS = ("Bash", "Read", "Write", "Edit", "Glob", "Grep", "Skill", "WebFetch", "WebSearch")


def misspelt_tool(field: Field) -> Problem | None:
    name = field.value
    if field.key not in ("tool", "before", "after") or not field.shape.types:
        return None
    meant = closest(name, _TOOLS) if isinstance(name, str) and name not in _TOOLS else None
    if meant is None or abs(len(meant) - len(name)) > 1:
        return None
    return Problem(f"Only calls named exactly `{name}` count. Did you mean `{meant}`?")


PATH_LEAVES_WORKSPACE = Rule(
    "path-leaves-workspace",
    "error",
    """A `dst`, or the `path` of a grader or its target, is absolute or climbs out with `..`.
    Inputs are staged, and files are graded, only inside the trial's workspace.""",
)


def path_leaves_workspace(field: Field) -> Problem | None:
    is_place = field.at("prompt", "files", int, "dst") or (
        field.file.kind == "grader" and field.key == "path" and field.shape.types
    )
    if not (is_place and isinstance(field.value, str) and field.value):
        return None
    first = posixpath.normpath(field.value).split("/")[0]
    if first not in ("", "..", "~") and (first != "." or field.key == "path"):
        return None
    name = posixpath.basename(field.value).strip(".") or "trace.pftrace"
    return Problem(
        f"`{clipped(field.value)}` is not a place inside the workspace. "
        f"Give a relative path, such as `{clipped(name)}`."
    )
