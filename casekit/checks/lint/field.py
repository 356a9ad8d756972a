"""What a lint rule is shown, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from casekit.grading.types import is_type
from casekit.suite.coerce import PATTERN_KEYS
from casekit.suite.document import Document, Keys
from casekit.suite.edit import quote
from casekit.suite.schema import named
from casekit.suite.shape import Shape
from casekit.suite.variables import Variables
from casekit.text import clipped

_ANCHOR_AND_TAG = re.compile(r"(?:[&!]\S*\s+)*")


@dataclass(frozen=True)
class Edit:
    """New text for a span of the frontmatter. It keeps the number of lines."""

    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Problem:
    message: str
    edit: Edit | None = None
    """The repair, where its meaning is certain."""
    line: int | None = None
    """Where it is not the line of the field."""


@dataclass(frozen=True)
class File:
    kind: str
    """The name of its schema."""
    document: Document
    variables: Variables


@dataclass(frozen=True)
class Field:
    """One value in a file: as it was typed, as it was read, and as the schema wants it."""

    file: File
    keys: Keys
    key_node: yaml.Node | None
    node: yaml.Node
    value: Any
    shape: Shape
    parent: "Field | None"

    @property
    def key(self) -> str | int | None:
        return self.keys[-1] if self.keys else None

    @property
    def name(self) -> str:
        return named(self.keys)

    @property
    def line(self) -> int:
        return self.file.document.source.line_at((self.key_node or self.node).start_mark.index)

    @property
    def typed(self) -> str:
        return self.file.document.typed(self.node)

    @property
    def bare(self) -> str:
        """As typed, without an anchor or a tag."""
        return _ANCHOR_AND_TAG.sub("", self.typed, count=1)

    @property
    def style(self) -> str | None:
        """A scalar's quote or block sign, or "" for none. None for a list or a mapping."""
        return (self.node.style or "") if isinstance(self.node, yaml.ScalarNode) else None

    @property
    def top(self) -> Mapping[str, Any]:
        """All the file's settings."""
        data = self.file.document.data
        return data if isinstance(data, dict) else {}

    @property
    def is_pattern(self) -> bool:
        if self.key not in PATTERN_KEYS:
            return False
        return "string" in self.shape.types or (self.is_setting and not self.has_type)

    @property
    def is_setting(self) -> bool:
        """Whether this is at the top of a grader, where the keys depend on its type."""
        return self.file.kind == "grader" and len(self.keys) == 1

    @property
    def has_type(self) -> bool:
        return is_type(str(self.top.get("type")))

    @property
    def pattern(self) -> str | None:
        return self.value if self.is_pattern and isinstance(self.value, str) else None

    @property
    def reads_calls(self) -> bool:
        """Whether a pattern is searched in a tool call's input, spelt as JSON."""
        return self.key == "input_match" or self.top.get("type") == "bash"

    @property
    def flags(self) -> str:
        """The flags that act on a pattern."""
        if self.key == "near":
            return "i"
        flags = self.top.get("flags")
        if self.reads_calls or not isinstance(flags, str | list):
            return ""
        return "".join(flag for flag in "is" if flag in flags)

    def at(self, kind: str, *keys: str | type[int]) -> bool:
        """Whether the field is under `keys` in that kind of file. `int` stands for any index."""
        if self.file.kind != kind or len(self.keys) != len(keys):
            return False
        return keys == tuple(int if isinstance(key, int) else key for key in self.keys)

    def retyped(self, written: str) -> Edit | None:
        """An edit that writes the value anew. None where that would move the lines below."""
        if written.count("\n") != self.bare.count("\n"):
            return None
        end = self.node.end_mark.index
        return Edit(end - len(self.bare), end, written)


Test = Callable[[Field], Problem | Iterable[Problem] | None]


def write(meant: str) -> str:
    """The sentence that offers a fix."""
    return f"Write {clipped(quote(meant), 300)}"


def fields(file: File) -> list[Field]:
    """Every value of a file, in order, each above those inside it."""
    document = file.document
    if document.node is None:
        return []
    shape = Shape.of(file.kind, document.data)
    return list(_walk(Field(file, (), None, document.node, document.data, shape, None)))


def _walk(field: Field) -> Iterator[Field]:
    yield field
    if not field.shape.parts:
        return
    inner: list[tuple[str | int, yaml.Node | None, yaml.Node, Any]] = []
    if isinstance(field.node, yaml.MappingNode) and isinstance(field.value, dict):
        pairs = {key.value: (key, node) for key, node in _pairs(field.node)}
        inner = [(name, key, node, field.value.get(name)) for name, (key, node) in pairs.items()]
    elif isinstance(field.node, yaml.SequenceNode) and isinstance(field.value, list):
        inner = [
            (index, None, node, field.value[index]) for index, node in enumerate(field.node.value)
        ]
    for key, key_node, node, value in inner:
        shape = field.shape.below(key, value)
        yield from _walk(Field(field.file, (*field.keys, key), key_node, node, value, shape, field))


def _pairs(mapping: yaml.Node) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    """With those that `<<` merges in. A later pair wins."""
    for key, node in mapping.value:
        if key.tag.endswith(":merge"):
            for merged in reversed(node.value) if isinstance(node, yaml.SequenceNode) else [node]:
                yield from _pairs(merged)
    yield from (pair for pair in mapping.value if not pair[0].tag.endswith(":merge"))
