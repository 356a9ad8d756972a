"""Holding a document against its schema in `schemas/`, with errors in plain words."""

import datetime
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from casekit.findings import Finding, InvalidFile, Rule
from casekit.suite.document import FINDINGS, Document, Keys
from casekit.suite.shape import schema_for, surely_fits
from casekit.text import clipped, did_you_mean, listing

if TYPE_CHECKING:
    from jsonschema import ValidationError
    from jsonschema.protocols import Validator

SCHEMA = Rule(
    "schema",
    "error",
    """A key that is needed is missing, or a value is not one that its key takes: a misspelt `type`,
    `target` or `match`, text where a number belongs, an unknown unit. The files in `schemas/`
    define every key.""",
)

_WANTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "keys with values",
    "null": "null",
}
_READ_AS = (
    (bool, "a boolean"),
    ((int, float), "a number"),
    (str, "text"),
    (list, "a list"),
    (dict, "keys with values"),
    (datetime.date, "a date"),
    (type(None), "null"),
)
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
}


def validator(name: str, value: object = None) -> "Validator":
    """With `value`, it also knows the keys of a grader type from another package."""
    from jsonschema import Draft202012Validator

    return Draft202012Validator(schema_for(name, value))


def require_schema(document: Document, name: str) -> None:
    if findings := list(schema_faults(document, name).values()):
        raise InvalidFile(findings)


def schema_faults(document: Document, name: str) -> dict[Keys, Finding]:
    """By the keys of the value that is wrong or missing."""
    if surely_fits(name, document.data):
        return {}
    faults: dict[Keys, Finding] = {}
    for error in islice(validator(name, document.data).iter_errors(document.data), FINDINGS):
        for keys, message in _explain(document, error):
            line = document.line_of(*keys)
            faults.setdefault(keys, SCHEMA.at(document.path, line, message))
    return faults


def read_as(value: object) -> str:
    return next((words for kind, words in _READ_AS if isinstance(value, kind)), "binary data")


def named(keys: Sequence[str | int]) -> str:
    """How a message calls the value under `keys`."""
    if not keys:
        return "the top level"
    if isinstance(keys[-1], int):
        return f"item {keys[-1] + 1} of {named(keys[:-1])}"
    return f"`{clipped(keys[-1])}`"


def _explain(document: Document, error: "ValidationError") -> Iterator[tuple[Keys, str]]:
    keys: Keys = tuple(error.absolute_path)
    schema: Any = error.schema
    value: Any = error.instance
    known = schema.get("properties", {}) if isinstance(schema, dict) else {}
    if error.validator == "required":
        for key in schema["required"]:
            if key not in value:
                where = f" from {named(keys)}" if keys else ""
                yield (*keys, key), f"`{key}` is missing{where}.{_about(known.get(key, {}))}"
    elif error.validator == "additionalProperties":
        for key in value:
            if key not in known:
                yield (*keys, key), f"`{key}` is not a key here.{did_you_mean(str(key), known)}"
    elif "propertyNames" in error.absolute_schema_path:
        yield (*keys, value), f"`{clipped(str(value))}` cannot be a name here.{_about(schema)}"
    else:
        yield keys, f"{named(keys)} {_wrong_value(document, keys, error)}"


def _wrong_value(document: Document, keys: Keys, error: "ValidationError") -> str:
    schema: Any = error.schema
    demand: Any = error.validator_value
    keyword, value = str(error.validator), error.instance
    node = document.node_at(*keys)
    typed = clipped(str(value) if node is None else document.typed(node).strip())
    if keyword == "type":
        names = [demand] if isinstance(demand, str) else demand
        wanted = " or ".join(_WANTED[name] for name in names if name != "null")
        if not typed:
            return f"is empty, and must be {wanted}."
        return f"must be {wanted}, but `{typed}` is read as {read_as(value)}.{_cure(names, typed)}"
    if keyword in _BOUNDS:
        return f"{_BOUNDS[keyword].format(demand)}, not {typed}."
    if keyword in ("minLength", "minItems", "minProperties", "pattern", "enum") and (
        value in ("", [], {}, None) or not str(value).strip()
    ):
        return f"is empty.{_about(schema)}"
    if keyword in ("enum", "pattern"):
        guess = did_you_mean(str(value), map(str, schema.get("enum", schema.get("examples", ()))))
        return f"cannot be `{typed}`.{guess or _about(schema)}"
    return f"is not valid: {clipped(error.message)}."


def _cure(types: Sequence[str], typed: str) -> str:
    if "string" in types:
        return " Write it as a `|` block." if "⏎" in typed else " Put it in quotes."
    if types == ["object"] and re.match(r"\w+:\S", typed):
        return " Put a space after each key's colon."
    return " Put it between [ and ]." if types == ["array"] else ""


def _about(schema: Any) -> str:
    choices = f" It is {listing(schema['enum'])}." if "enum" in schema else ""
    return choices + (f" {schema['description']}" if "description" in schema else "")
