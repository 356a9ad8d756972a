"""A file that users write, parsed with the place of every value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from casekit.findings import InvalidFile
from casekit.suite import faults, limits

Keys = tuple[str | int, ...]

LINE_END = re.compile(r"\r\n|\r|\n")
_OPENING = re.compile(r"\ufeff*\s*---[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z)")
_CLOSING = re.compile(r"(?<![^\r\n])---+[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z)")
_TAG = "tag:yaml.org,2002:"


@dataclass(frozen=True)
class Source:
    """A file's text, as it was saved, and where its YAML or JSON stands in it."""

    path: Path
    text: str
    start: int
    end: int
    body: str

    @property
    def head(self) -> str:
        return self.text[self.start : self.end]

    def line_at(self, index: int) -> int:
        """The line of the file that holds `head[index]`.

        YAML's own count is of no use, as it also breaks lines at U+0085 and U+2028.
        """
        before = self.text[: self.start + index]
        return 1 + before.count("\n") + before.count("\r") - before.count("\r\n")

    def spliced(self, start: int, end: int, new: str) -> "Source":
        """With `new` in the place of `head[start:end]`."""
        text = self.text[: self.start + start] + new + self.text[self.start + end :]
        return Source(self.path, text, self.start, self.end + len(new) - end + start, self.body)


@dataclass(frozen=True)
class Document:
    source: Source
    data: Any
    node: yaml.Node | None

    @property
    def path(self) -> Path:
        return self.source.path

    @property
    def body(self) -> str:
        return self.source.body

    def line_of(self, *keys: str | int) -> int:
        """The line of the value under `keys`, or of the nearest thing above it that is there."""
        marks = [marked.start_mark for marked, _ in self._descend(keys)]
        return self.source.line_at(marks[-1].index) if marks else 1

    def node_at(self, *keys: str | int) -> yaml.Node | None:
        nodes = [self.node, *(node for _, node in self._descend(keys))]
        return nodes[-1] if len(nodes) > len(keys) else None

    def typed(self, node: yaml.Node) -> str:
        """A node as the author wrote it."""
        return self.source.head[node.start_mark.index : node.end_mark.index]

    def _descend(self, keys: Keys) -> Iterator[tuple[yaml.Node, yaml.Node]]:
        """For each key that is there, the node that marks its place, and its value."""
        node = self.node
        for key in keys:
            if isinstance(node, yaml.MappingNode):
                pair = next((p for p in reversed(node.value) if p[0].value == str(key)), None)
            elif isinstance(node, yaml.SequenceNode) and key in range(len(node.value)):
                pair = (node.value[key], node.value[key])
            else:
                pair = None
            if pair is None:
                return
            yield pair
            node = pair[1]


def read_text(path: Path) -> str:
    """A file's text, with its byte-order mark and line ends."""
    with path.open("rb") as file:
        return decode(path, file.read(limits.FILE_BYTES + 1))


def decode(path: Path, content: bytes) -> str:
    if len(content) > limits.FILE_BYTES:
        raise InvalidFile([limits.too_large(path)])
    try:
        text = content.decode("utf-8")
    except UnicodeDecodeError as error:
        raise InvalidFile([faults.not_utf8(path, content, error.start)]) from error
    if "\0" in text:
        raise InvalidFile([faults.not_utf8(path, content, content.index(0))])
    return text


def read_markdown(path: Path) -> Document:
    return parse_yaml(split_markdown(path, read_text(path)))


def read_yaml(path: Path) -> Document:
    return parse_yaml(whole(path, read_text(path)))


def whole(path: Path, text: str) -> Source:
    """A file that is YAML or JSON from its first character to its last."""
    return Source(path, text, len(text) - len(text.lstrip("\ufeff")), len(text), "")


def split_markdown(path: Path, text: str) -> Source:
    """Without frontmatter, the source's `start` is 0."""
    opening = _OPENING.match(text)
    if opening is None:
        return Source(path, text, 0, 0, _body(text.lstrip("\ufeff")))
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        line = len(LINE_END.findall(opening[0].rstrip())) + 1
        raise InvalidFile([faults.unclosed(path, line)])
    return Source(path, text, opening.end(), closing.start(), _body(text[closing.end() :]))


def _body(text: str) -> str:
    return LINE_END.sub("\n", text).strip()


def parse_yaml(source: Source) -> Document:
    try:
        return load_yaml(source)
    except yaml.YAMLError as error:
        raise InvalidFile([faults.yaml_error(source, error)]) from error


def load_yaml(source: Source) -> Document:
    """Raises YAML's own errors, and InvalidFile past a limit."""
    limits.check_limits(source)
    node = yaml.compose(source.head, yaml.CSafeLoader)
    if node is None:
        return Document(source, {}, None)
    # Merging `<<` keys rewrites the nodes, and the lint rules need them as they were typed.
    spare = yaml.compose(source.head, yaml.CSafeLoader) if "<<" in source.head else node
    return Document(source, _Constructor().construct_document(spare), node)


class _Constructor(yaml.constructor.SafeConstructor):
    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            value = super().construct_object(node, deep)
            if isinstance(value, int):
                float(value)  # Too large for that is too large to print or to weigh.
            return value
        except (ValueError, OverflowError, KeyError, IndexError, AttributeError) as error:
            # PyYAML lets these out for `2024-13-45`, `!!bool x` and their like.
            problem = f"this is taken for the type `{node.tag.removeprefix(_TAG)}`, and is not one"
            raise yaml.constructor.ConstructorError(None, None, problem, node.start_mark) from error
