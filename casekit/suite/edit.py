"""Writing YAML values that read back exactly, and changing one value in a file's frontmatter."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from casekit.suite.document import LINE_END, Document, Source, parse_yaml, split_markdown

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")
NOT_TEXT = {"true", "false", "yes", "no", "on", "off", "null", "y", "n"}
_ALWAYS_QUOTED = ("pattern", "near")
_PLAIN = re.compile(r"[A-Za-z][\w.-]*(?:,? [\w.-]+)*|\d+(?:\.\d+)?%", re.ASCII)


def quote(text: str) -> str:
    """A one-line YAML scalar that reads back as `text`, in a block or between brackets."""
    if text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def flow(value: object) -> str:
    """JSON-like data as YAML on one line, with all text quoted but the plain words among keys."""
    if isinstance(value, str):
        return quote(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_key(key)}: {flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(flow, value)) + "]"
    if isinstance(value, float):
        return _float(value)
    return "null" if value is None else str(value).lower()


def _float(value: float) -> str:
    if not math.isfinite(value):
        return repr(value).replace("inf", ".inf").replace("nan", ".nan")
    # YAML 1.1 reads `1e+20` as text, and `1.0e+20` as a number.
    return repr(value) if "." in repr(value) else repr(value).replace("e", ".0e")


def _key(key: str) -> str:
    return key if _WORD.fullmatch(key) and key.lower() not in NOT_TEXT else quote(key)


def markdown(settings: Mapping[str, Any], body: str) -> str:
    """A case's file, laid out for people to review."""
    return f"---\n{_mapping(settings)}\n---\n{body}\n"


def block(key: str, value: Any) -> str:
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
    return "\n".join(f"{_scalar(key)}:{block(key, value)}" for key, value in mapping.items())


def _scalar(value: Any) -> str:
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in NOT_TEXT
    return str(value) if is_plain else flow(value)


def _fits_block(text: str) -> bool:
    lines = text.split("\n")
    return (
        text == text.strip() + "\n" != "\n"
        and all(line.isprintable() for line in lines)
        and not any(line.isspace() for line in lines)
    )


def set_value(path: Path, text: str, keys: Sequence[str | int], value: object) -> str:
    """`text`, the content of `path` as `read_text` gives it, with `value` under `keys`.

    Keys that are missing are added last in their mapping. Nothing else in the file changes.
    """
    source = split_markdown(path, text)
    if source.start == 0:
        mark = text[: len(text) - len(text.lstrip("\ufeff"))]
        fences = f"---{_line_end(source)}" * 2
        source = split_markdown(path, mark + fences + text.removeprefix(mark))
    document = parse_yaml(source)
    *above, last = keys
    parent = document.node_at(*above)
    if document.node_at(*keys) is not None:
        return replace_node(document, keys, flow(value)).text
    if isinstance(parent, yaml.MappingNode) or not above:
        return _added(document, parent, f"{_key(str(last))}: {flow(value)}").text
    return set_value(path, text, above, {last: value})


def replace_node(document: Document, keys: Sequence[str | int], written: str) -> Source:
    """The source with the YAML `written` in the place of the value under `keys`."""
    source, node = document.source, document.node_at(*keys)
    assert node is not None
    start, end = node.start_mark.index, _end(source.head, node)
    if _is_block(node) and isinstance(keys[-1], str):
        # A block may stand level with its key, where a value on one line may not.
        parent = document.node_at(*keys[:-1])
        assert parent is not None
        key = next(key for key, value in parent.value if value is node)
        start = source.head.index(":", key.end_mark.index) + 1
        comment = _comment(source.head[start : node.start_mark.index])
        return source.spliced(start, end, f" {written}{comment}")
    if isinstance(node, yaml.ScalarNode) and node.style in ("|", ">"):
        written += _comment(source.head[start:end])
    return source.spliced(start, end, written if start < end else f" {written}")


def _comment(text: str) -> str:
    """The comment on the first line of a block."""
    found = re.match(r"[^\r\n#]*?([ \t]+#[^\r\n]*)", text)
    return found[1] if found else ""


def _is_block(node: yaml.Node) -> bool:
    return isinstance(node, yaml.CollectionNode) and not node.flow_style


def _end(head: str, node: yaml.Node) -> int:
    """Where a node's own text ends. A block's mark lies beyond the comments that follow it."""
    if _is_block(node):
        last = node.value[-1]
        return _end(head, last[1] if isinstance(node, yaml.MappingNode) else last)
    start: int = node.start_mark.index
    return start + len(head[start : node.end_mark.index].rstrip(" \t\r\n"))


def _added(document: Document, mapping: yaml.Node | None, entry: str) -> Source:
    source = document.source
    head = source.head
    if mapping is None:
        return source.spliced(len(head), len(head), entry + _line_end(source))
    if not _is_block(mapping):
        at = _end(head, mapping.value[-1][1]) if mapping.value else mapping.end_mark.index - 1
        return source.spliced(at, at, f", {entry}" if mapping.value else entry)
    line_end = LINE_END.search(head, _end(head, mapping))
    at = line_end.end() if line_end else len(head)
    indent = " " * mapping.value[0][0].start_mark.column
    return source.spliced(at, at, indent + entry + _line_end(source))


def _line_end(source: Source) -> str:
    found = LINE_END.search(source.text)
    return found[0] if found else "\n"
