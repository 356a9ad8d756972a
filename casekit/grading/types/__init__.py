"""The types of grader. A new one is a file here, a line in TYPES and its keys in the schema.

Another package adds one through the entry point group `casekit.graders`. The entry point's name is
the `type`, and it loads a class or module with a `schema` and a `parse`.
"""

import importlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from casekit.errors import CasekitError
from casekit.grading.check import Check

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

ENTRY_POINTS = "casekit.graders"

# Imported on first use, so that a case pays only for the types that it has.
TYPES = {
    "regex": "text_pattern:parse",
    "number": "number:parse",
    "name": "name:parse",
    "choice": "choice:parse",
    "list": "members:parse",
    "llm": "llm:parse",
    "tool_used": "tool_used:parse",
    "bash": "tool_used:parse_bash",
    "tool_order": "tool_used:parse_order",
    "file_exists": "file_exists:parse",
}


@runtime_checkable
class GraderType(Protocol):
    """What an entry point loads."""

    schema: Mapping[str, Any]
    """A JSON Schema with the `properties` that the type has besides those of every grader."""

    def parse(self, settings: Mapping[str, Any]) -> Check: ...


@cache
def _installed() -> "EntryPoints":
    """Slow, so it is called only for a type that is not built in."""
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINTS)


def is_type(name: str) -> bool:
    return name in TYPES or name in _installed().names


def provider(name: str) -> tuple[str, Path] | None:
    """The version and the source of the package that adds a type. None for a built-in one."""
    if name in TYPES:
        return None
    entry = _installed()[name]
    file = Path(importlib.import_module(entry.module).__file__ or "")
    version = entry.dist.version if entry.dist else ""
    return version, file.parent if (file.parent / "__init__.py").exists() else file


def _load(name: str) -> GraderType:
    entry = _installed()[name]
    where = f"The grader type `{name}` ({entry.value}, in the entry point group {ENTRY_POINTS})"
    try:
        loaded = entry.load()
    except (ImportError, AttributeError, SyntaxError) as error:
        raise CasekitError(f"{where} does not load: {error}") from error
    if not isinstance(loaded, GraderType):
        raise CasekitError(f"{where} must have a `schema` and a `parse`.")
    return loaded


def with_installed(schema: Mapping[str, Any], settings: object) -> Mapping[str, Any]:
    """The grader schema, with the keys of another package's type where `settings` names one."""
    name = settings.get("type") if isinstance(settings, Mapping) else None
    if not name or not isinstance(name, str) or name in TYPES:
        return schema
    names = [*TYPES, *sorted(_installed().names - TYPES.keys())]
    own = _load(name).schema if name in names else {}
    # The keys of every grader are not in the type's own schema, and must not be refused by it.
    keys = {key: part for key, part in own.items() if key not in ("$defs", "additionalProperties")}
    return {
        **schema,
        "properties": {**schema["properties"], "type": {"enum": names}},
        "allOf": [keys],
        "$defs": {**own.get("$defs", {}), **schema["$defs"]},
    }


def parse_check(settings: Mapping[str, Any]) -> Check:
    """The check that a grader's frontmatter describes, once it has passed the schema.

    Raises ValueError, with a message for the author, for what the schema cannot see.
    """
    if settings["type"] not in TYPES:
        return _load(settings["type"]).parse(settings)
    module, _, function = TYPES[settings["type"]].partition(":")
    check: Check = getattr(importlib.import_module(f"{__name__}.{module}"), function)(settings)
    return check
