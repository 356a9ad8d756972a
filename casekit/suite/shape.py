"""Walking a JSON Schema alongside a value.

jsonschema has the last word on a value, but takes longer to import than `casekit try` takes to
run. `surely_fits` lets the files that are plainly right pass without it.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from casekit.grading.types import with_installed

SCHEMAS = Path(__file__).parent.parent / "schemas"

Schema = Mapping[str, Any]

_TYPE_NAMES = {
    str: {"string"},
    bool: {"boolean"},
    int: {"integer", "number"},
    float: {"number"},
    list: {"array"},
    dict: {"object"},
    type(None): {"null"},
}
_NO_DEMAND = {"$schema", "$defs", "title", "description", "examples", "then", "else"}


@cache
def load_schema(name: str) -> Any:
    return json.loads((SCHEMAS / f"{name}.schema.json").read_bytes())


def schema_for(name: str, value: object) -> Any:
    """The schema that `value` is held against, also where another package defines its keys."""
    root = load_schema(name)
    return with_installed(root, value) if name == "grader" else root


@dataclass(frozen=True)
class Shape:
    """What a schema asks of one value: the parts of it that apply there."""

    root: Schema
    parts: tuple[Schema, ...]

    @classmethod
    def of(cls, name: str, value: object) -> "Shape":
        root = schema_for(name, value)
        return cls(root, tuple(_applying(root, root, value)))

    def below(self, key: object, value: object) -> "Shape":
        """The shape of `value`, which stands under a mapping's key or a list's index."""
        inner = (_inner(part, key) for part in self.parts)
        parts = (part for schema in inner if schema for part in _applying(self.root, schema, value))
        return Shape(self.root, tuple(parts))

    @cached_property
    def types(self) -> frozenset[str]:
        """Empty where the schema names none."""
        return frozenset(name for part in self.parts for name in _listed(part.get("type", ())))

    @cached_property
    def keys(self) -> tuple[str, ...]:
        """The keys that a mapping may have. Empty where it may have any."""
        if any("additionalProperties" in part for part in self.parts):
            return ()
        return tuple(key for part in self.parts for key in part.get("properties", ()))

    @property
    def required(self) -> list[str]:
        return [key for part in self.parts for key in part.get("required", ())]


def _inner(schema: Schema, key: object) -> Schema | None:
    if isinstance(key, int):
        return schema.get("items")
    inner = schema.get("properties", {}).get(key, schema.get("additionalProperties"))
    return inner if isinstance(inner, dict) else None


def _applying(root: Schema, schema: Schema, value: object) -> Iterator[Schema]:
    yield schema
    inner = list(schema.get("allOf", ()))
    if "$ref" in schema:
        inner.append(root["$defs"][schema["$ref"].removeprefix("#/$defs/")])
    if "if" in schema:
        inner.append(schema.get("then" if _fits(root, schema["if"], value) else "else"))
    for part in filter(None, inner):
        yield from _applying(root, part, value)


def _listed(names: Any) -> Any:
    return (names,) if isinstance(names, str) else names


def surely_fits(name: str, value: object) -> bool:
    """False where the value breaks the schema, and also where that takes jsonschema to tell."""
    root = schema_for(name, value)
    try:
        return _fits(root, root, value)
    except _Unsure:
        return False


class _Unsure(Exception):
    pass


def _fits(root: Schema, schema: Schema | bool, value: Any) -> bool:
    if isinstance(schema, bool):
        return schema
    for keyword, demand in schema.items():
        if keyword in _NO_DEMAND:
            continue
        if keyword not in _KEYWORDS:
            raise _Unsure
        kind, holds = _KEYWORDS[keyword]
        if isinstance(value, kind) and not holds(demand, value, schema, root):
            return False
    return True


_Keyword = tuple[type | tuple[type, ...], Callable[[Any, Any, Schema, Schema], object]]
_KEYWORDS: dict[str, _Keyword] = {
    "type": (object, lambda t, v, *_: _TYPE_NAMES.get(type(v), set()).intersection(_listed(t))),
    "const": (object, lambda const, v, *_: isinstance(v, str) and v == const),
    "enum": (object, lambda choices, v, *_: isinstance(v, str) and v in choices),
    "minimum": ((int, float), lambda least, v, *_: v >= least),
    "exclusiveMinimum": ((int, float), lambda least, v, *_: v > least),
    "minLength": (str, lambda least, v, *_: len(v) >= least),
    "minItems": (list, lambda least, v, *_: len(v) >= least),
    "minProperties": (dict, lambda least, v, *_: len(v) >= least),
    "pattern": (str, lambda pattern, v, *_: re.search(pattern, v)),
    "required": (dict, lambda keys, v, *_: all(key in v for key in keys)),
    "items": (list, lambda inner, v, _, root: all(_fits(root, inner, item) for item in v)),
    "propertyNames": (dict, lambda inner, v, _, root: all(_fits(root, inner, key) for key in v)),
    "properties": (
        dict,
        lambda inner, v, _, root: all(_fits(root, inner[k], v[k]) for k in v if k in inner),
    ),
    "additionalProperties": (
        dict,
        lambda inner, v, schema, root: all(
            _fits(root, inner, v[k]) for k in v if k not in schema.get("properties", ())
        ),
    ),
    "not": (object, lambda inner, v, _, root: not _fits(root, inner, v)),
    "allOf": (object, lambda parts, v, _, root: all(_fits(root, part, v) for part in parts)),
    "if": (
        object,
        lambda test, v, schema, root: _fits(
            root, schema.get("then" if _fits(root, test, v) else "else", True), v
        ),
    ),
    "$ref": (
        object,
        lambda ref, v, _, root: _fits(root, root["$defs"][ref.removeprefix("#/$defs/")], v),
    ),
}
