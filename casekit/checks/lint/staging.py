"""What a prompt stages, and the variables in paths."""

import re
from collections.abc import Iterator

from casekit.checks.lint.field import Field, Problem, write
from casekit.findings import Rule
from casekit.suite.load import staged_name
from casekit.text import clipped, did_you_mean, listing

DUPLICATE_DST = Rule(
    "duplicate-dst",
    "error",
    """Two inputs get the same place in the workspace, so the agent sees only one. Without a `dst`
    an input keeps its base name, and `a/trace.pb` and `b/trace.pb` collide. Give each its own.""",
)


def duplicate_dst(field: Field) -> Iterator[Problem]:
    if not (field.at("prompt", "files") and isinstance(field.value, list)):
        return
    document = field.file.document
    files: dict[str, int] = {}
    folders: dict[str, int] = {}
    for index, item in enumerate(field.value):
        entry = {"src": item} if isinstance(item, str) else item
        if not isinstance(entry, dict) or not isinstance(entry.get("dst") or entry.get("src"), str):
            continue
        place = staged_name(entry)
        above = [place[: slash.start()] for slash in re.finditer("/", place[:4096])]
        rivals = [files.get(place), folders.get(place), *map(files.get, above)]
        if taken := [rival for rival in rivals if rival is not None]:
            yield Problem(
                f"`{clipped(place)}` collides with the input on line "
                f"{document.line_of('files', taken[0])}. Give each its own `dst`.",
                line=document.line_of("files", index, "dst"),
            )
        files.setdefault(place, index)
        folders |= dict.fromkeys(above, index)


UNKNOWN_VARIABLE = Rule(
    "unknown-variable",
    "error",
    """A path uses a `{name}` that nothing defines, so it stays as it was typed. There are `{repo}`,
    `{evals}`, and the `vars` of conditions.json.""",
)


def unknown_variable(field: Field) -> Iterator[Problem]:
    if not isinstance(field.value, str) or "{" not in field.value:
        return
    variables = field.file.variables
    in_conditions = field.file.kind == "conditions" and field.shape.types
    is_path = _is_src(field) or (in_conditions and {"path", "plugin_dirs"} & set(field.keys[2:3]))
    if not (is_path or (in_conditions and ("vars" in field.keys[:1] or "env" in field.keys[2:3]))):
        return
    for name in dict.fromkeys(variables.unknown(field.value)):
        known = [f"{{{known}}}" for known in variables.values]
        # Elsewhere braces may be meant as braces.
        if is_path or field.value.startswith(f"{name}/"):
            advice = did_you_mean(name, known) or f" There are {listing(known, 'and')}."
            yield Problem(f"`{clipped(name)}` is not a variable, so it stays as typed.{advice}")


UNEXPANDED_VARIABLE = Rule(
    "unexpanded-variable",
    "warning",
    """Variables are expanded in `src` and in conditions.json, but not in a `dst` or a grader's
    `path`, which start at the workspace.""",
)


def unexpanded_variable(field: Field) -> Problem | None:
    is_place = field.key in ("dst", "path") and field.file.kind != "conditions"
    if not (is_place and field.shape.types and isinstance(field.value, str)):
        return None
    name = next((n for n in field.file.variables.values if f"{{{n}}}" in field.value), None)
    if name is None:
        return None
    return Problem(f"`{{{name}}}` is not expanded in {field.name}. Give a path in the workspace.")


ABSOLUTE_PATH = Rule(
    "absolute-path",
    "warning",
    """A `src` that is absolute works on one machine only, and `~` is not expanded. Start it at
    `{repo}`, at a variable of conditions.json, or at the case's folder.""",
)


def absolute_path(field: Field) -> Problem | None:
    if not (_is_src(field) and re.match(r"/|~/|[A-Za-z]:[\\/]", field.value)):
        return None
    repo = field.file.variables.values["repo"]
    if field.value.startswith(f"{repo}/"):
        advice = write("{repo}" + field.value.removeprefix(repo))
    else:
        advice = "Put the file in the case's folder, or under `{repo}`."
    return Problem(f"`{clipped(field.value)}` works on one machine at most. {advice}")


def _is_src(field: Field) -> bool:
    is_src = field.at("prompt", "files", int, "src") or field.at("prompt", "files", int)
    return is_src and isinstance(field.value, str)
