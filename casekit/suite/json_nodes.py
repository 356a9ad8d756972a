"""JSON as a document, with the same nodes as YAML, so that one set of rules serves both."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from casekit.findings import InvalidFile
from casekit.suite.document import (
    DEPTH,
    LIMIT,
    SYNTAX,
    TOO_DEEP,
    TOO_MANY,
    VALUES,
    Document,
    Source,
    read_text,
    whole,
)

# YAML is no help here: it refuses JSON's tabs, long keys and surrogate pairs.
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]|[^\s\[\]{}:,"]+')
_NEXT_TOKEN_HINTS = (
    (re.compile(r"//|/\*|#"), 'JSON has no comments. Put the remark under a "_doc" key.'),
    (re.compile(r"['“”‘’]"), 'JSON takes only straight double quotes (").'),
    (re.compile(r"\\"), "JSON needs each backslash doubled."),
    (re.compile(r"True|False|None"), "JSON spells these true, false and null."),
    (re.compile(r"[^\S \t\r\n]"), "This is a no-break or other unusual space. Type a plain one."),
)


def read_json(path: Path) -> Document:
    source = whole(path, read_text(path))
    _check_limits(source)
    try:
        data = json.loads(source.head)
    except json.JSONDecodeError as error:
        index, message = _explain(source.head, error)
        raise InvalidFile([SYNTAX.at(path, source.line_at(index), message)]) from error
    except ValueError as error:
        raise InvalidFile([LIMIT.at(path, 1, "A number has too many digits.")]) from error
    tokens = _TOKEN.finditer(source.head)
    return Document(source, data, _node(next(tokens), tokens))


def _check_limits(source: Source) -> None:
    depth = 0
    for count, token in enumerate(_TOKEN.finditer(source.head)):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if depth > DEPTH or count > VALUES:
            message = TOO_DEEP if depth > DEPTH else TOO_MANY
            line = source.line_at(token.start())
            raise InvalidFile([LIMIT.at(source.path, line, message)])


def _explain(text: str, error: json.JSONDecodeError) -> tuple[int, str]:
    if not text.strip():
        return 0, 'The file is empty. The least it can hold is {"conditions": {"baseline": {}}}.'
    before = text[: error.pos + 1].rstrip("]}").rstrip()
    if before.endswith(",") and text[len(before) :].lstrip().startswith(("]", "}")):
        return len(before) - 1, "JSON allows no comma after the last item. Remove it."
    for pattern, hint in _NEXT_TOKEN_HINTS:
        if pattern.match(text, error.pos):
            return error.pos, hint
    return (
        error.pos,
        f"This is not valid JSON: {error.msg.removesuffix(' at')} (column {error.colno}).",
    )


def _node(token: re.Match[str], rest: Iterator[re.Match[str]]) -> yaml.Node:
    start = _mark(token.start())
    if token[0] not in "[{":
        value = json.loads(token[0]) if token[0].startswith('"') else token[0]
        return yaml.ScalarNode("", value, start, _mark(token.end()))
    items = []
    while (inner := next(rest))[0] not in "]}":
        items.append(_node(inner, rest))
    if token[0] == "[":
        return yaml.SequenceNode("", items, start, _mark(inner.end()))
    pairs = list(zip(items[::2], items[1::2], strict=True))
    return yaml.MappingNode("", pairs, start, _mark(inner.end()))


def _mark(index: int) -> yaml.Mark:
    return yaml.Mark("", index, 0, 0, None, 0)
