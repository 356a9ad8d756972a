"""Reading what the author plainly meant, where YAML gives it another type than the schema asks."""

import math
import re
from dataclasses import replace
from typing import Any

import yaml

from casekit.suite.document import Document, Keys
from casekit.suite.shape import Shape

PATTERN_KEYS = ("pattern", "near", "input_match")
"""Perfetto's runner fails on a pattern that is not text, so such a one is not let through."""

_WORD_LISTS = (("tags",), ("ignore",))
_NUMBER = re.compile(r"\d{1,15}(\.\d+)?(e\d)?")


def coerced(document: Document, schema: str) -> Document:
    """Without empty optional keys, with `2024` as text and `"3"` as a number where that is due."""
    data = {} if document.data is None else document.data
    return replace(document, data=_tidy(document, (), data, Shape.of(schema, data)))


def _tidy(document: Document, keys: Keys, value: Any, shape: Shape) -> Any:
    if isinstance(value, dict):
        tidy = {}
        for key, item in value.items():
            inner = shape.below(str(key), item)
            optional = key in shape.keys and key not in shape.required
            if item is not None or not optional or "null" in inner.types:
                tidy[str(key)] = _tidy(document, (*keys, str(key)), item, inner)
        return tidy
    if isinstance(value, list):
        return [
            _tidy(document, (*keys, index), item, shape.below(index, item))
            for index, item in enumerate(value)
        ]
    if value is None or not shape.types:
        return value
    return _scalar(document, keys, value, shape.types)


def _scalar(document: Document, keys: Keys, value: Any, types: frozenset[str]) -> Any:
    if keys in _WORD_LISTS:
        return _as_typed(document, keys, value).replace(",", " ").split()
    numeric = bool(types & {"number", "integer"})
    if isinstance(value, str):
        if numeric and "string" not in types and _NUMBER.fullmatch(value):
            return int(float(value)) if float(value).is_integer() else float(value)
    elif "boolean" in types:
        return bool(value) if value in (0, 1) else value
    elif numeric:
        # `.nan` would pass every bound. Only a query's result, which may be null too, can be one.
        if isinstance(value, float) and not math.isfinite(value) and "null" not in types:
            return _as_typed(document, keys, value)
    elif "string" in types and keys[-1] not in PATTERN_KEYS:
        return _as_typed(document, keys, value)
    return value


def _as_typed(document: Document, keys: Keys, value: object) -> str:
    node = document.node_at(*keys)
    return str(node.value if isinstance(node, yaml.ScalarNode) else value)
