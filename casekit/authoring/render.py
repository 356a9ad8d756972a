"""Pages as text that people can review, and that YAML reads back exactly."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from casekit.authoring.draft import Page
from casekit.suite.edit import NOT_TEXT, flow

_ALWAYS_QUOTED = ("pattern", "near")
_PLAIN = re.compile(r"[A-Za-z][\w.-]*(?:,? [\w.-]+)*|\d+(?:\.\d+)?%", re.ASCII)
_NOT_TEXT = {*NOT_TEXT, "y", "n"}


def render(page: Page) -> str:
    return f"---\n{_mapping(page.settings)}\n---\n{page.body}\n"


def render_value(key: str, value: Any) -> str:
    """What follows the colon after `key`: a space and a value, or lines that are indented."""
    if isinstance(value, Mapping) and value:
        return "\n" + textwrap.indent(_mapping(value), "  ")
    if isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        items = (textwrap.indent(_mapping(item), "    ").lstrip() for item in value)
        return "".join(f"\n  - {item}" for item in items)
    if isinstance(value, str) and _fits_block(value):
        return " |\n" + textwrap.indent(value, "  ").removesuffix("\n")
    if key == "tags":
        return f" [{', '.join(_scalar(tag) if ',' not in tag else flow(tag) for tag in value)}]"
    return f" {flow(value) if key in _ALWAYS_QUOTED else _scalar(value)}"


def _mapping(mapping: Mapping[str, Any]) -> str:
    return "\n".join(f"{_scalar(key)}:{render_value(key, value)}" for key, value in mapping.items())


def _scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _NOT_TEXT
    return str(value) if is_plain else flow(value)


def _fits_block(text: str) -> bool:
    lines = text.split("\n")
    return (
        text == text.strip() + "\n" != "\n"
        and all(line.isprintable() for line in lines)
        and not any(line.isspace() for line in lines)
    )
