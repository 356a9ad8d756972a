"""A file that users write, parsed with the line of every value."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from casekit.findings import Finding, InvalidFile

_FRONTMATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Document:
    path: Path
    data: Any
    body: str
    node: yaml.Node | None
    first_line: int
    """The line of the file on which the YAML starts."""

    def line_of(self, *keys: str | int) -> int:
        """The line of the value under `keys`, or of the nearest thing above it that is there."""
        node, line = self.node, 1
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                pair = next((p for p in reversed(node.value) if p[0].value == key), None)
                if pair is None:
                    break
                line, node = pair[0].start_mark.line + self.first_line, pair[1]
            elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
                node = node.value[key]
                line = node.start_mark.line + self.first_line
        return line


def read_markdown(path: Path) -> Document:
    text = path.read_text("utf-8-sig")
    found = _FRONTMATTER.match(text)
    if found is None:
        return Document(path, {}, text.strip(), None, 1)
    first_line = text.count("\n", 0, found.start(1)) + 1
    loader = yaml.CSafeLoader(found[1])
    try:
        node = loader.get_single_node()
        data = {} if node is None else loader.construct_document(node)
    except yaml.MarkedYAMLError as error:
        line = first_line + (error.problem_mark.line if error.problem_mark else 0)
        raise InvalidFile([Finding("syntax", "error", path, line, str(error.problem))]) from error
    return Document(path, data, text[found.end() :].strip(), node, first_line)


def read_json(path: Path) -> Document:
    text = path.read_text("utf-8-sig")
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InvalidFile([Finding("syntax", "error", path, error.lineno, error.msg)]) from error
    return Document(path, data, "", yaml.compose(text, yaml.CSafeLoader), 1)
