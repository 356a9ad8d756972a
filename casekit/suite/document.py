"""Reading a file that users write: within limits, and with the place of every value."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from casekit.findings import Finding, InvalidFile, Rule

Keys = tuple[str | int, ...]

LINE_END = re.compile(r"\r\n|\r|\n")
_OPENING = re.compile(r"\ufeff*\s*---[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z)")
_CLOSING = re.compile(r"(?<![^\r\n])---+[ \t]*(?:#[^\r\n]*)?(?:\r\n|\r|\n|\Z)")
_TAG = "tag:yaml.org,2002:"

FILE_BYTES = 1024 * 1024
DEPTH = 32
VALUES = 100_000
FINDINGS = 100
"""The most findings of one rule in one file."""

LIMIT = Rule(
    "limit",
    "error",
    f"""A file is larger than {FILE_BYTES // 1024**2} MiB, nests deeper than {DEPTH} levels, or
    holds more than {VALUES:,} values once its aliases are written out. Put long material in a file
    of its own and stage it under `files`.""",
)

_TOO_LARGE = (
    f"The file is larger than the limit of {FILE_BYTES // 1024**2} MiB. "
    "Put long material in a file of its own, and stage it under `files`."
)
TOO_DEEP = f"This nests deeper than the limit of {DEPTH} levels. Flatten it."
TOO_MANY = f"This holds more than the limit of {VALUES:,} values, aliases written out. Shorten it."

ENCODING = Rule(
    "encoding",
    "error",
    "A file is not UTF-8 text. Save it as UTF-8, with or without a byte-order mark.",
)

SYNTAX = Rule(
    "syntax",
    "error",
    """The frontmatter is not YAML or is never closed, or conditions.json is not JSON. YAML is
    indented with spaces, never tabs. JSON has no comments (use a `_doc` key) and no comma after the
    last item.""",
)

_AFTER_TIGHT_KEY = re.compile(r"(?m)^[ -]*(?P<key>[\w-]+):[^ \t\r\n].*\n[^\n]*\Z")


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
        return decode(path, file.read(FILE_BYTES + 1))


def decode(path: Path, content: bytes) -> str:
    if len(content) > FILE_BYTES:
        raise InvalidFile([LIMIT.at(path, 1, _TOO_LARGE)])
    try:
        text = content.decode("utf-8")
    except UnicodeDecodeError as error:
        raise InvalidFile([_not_utf8(path, content, error.start)]) from error
    if "\0" in text:
        raise InvalidFile([_not_utf8(path, content, content.index(0))])
    return text


def _not_utf8(path: Path, content: bytes, offset: int) -> Finding:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        cause = "it has the byte-order mark of UTF-16"
    else:
        cause = f"it has the byte 0x{content[offset]:02X} on this line"
    line = content.count(b"\n", 0, offset) + 1
    return ENCODING.at(path, line, f"The file is not UTF-8 text: {cause}. Save it as UTF-8.")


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
        message = (
            "The frontmatter that opens here is never closed. "
            "End it with `---` on a line of its own."
        )
        raise InvalidFile([SYNTAX.at(path, line, message)])
    return Source(path, text, opening.end(), closing.start(), _body(text[closing.end() :]))


def _body(text: str) -> str:
    return LINE_END.sub("\n", text).strip()


def parse_yaml(source: Source) -> Document:
    try:
        return load_yaml(source)
    except yaml.YAMLError as error:
        raise InvalidFile([yaml_error(source, error)]) from error


def load_yaml(source: Source) -> Document:
    """Raises YAML's own errors, and InvalidFile past a limit."""
    check_limits(source)
    node = yaml.compose(source.head, yaml.CSafeLoader)
    if node is None:
        return Document(source, {}, None)
    # Merging `<<` keys rewrites the nodes, and the lint rules need them as they were typed.
    spare = yaml.compose(source.head, yaml.CSafeLoader) if "<<" in source.head else node
    return Document(source, _Constructor().construct_document(spare), node)


class _Constructor(yaml.constructor.SafeConstructor):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        """A key is the text as typed, also where YAML would take `no` or `007` for a value."""
        if isinstance(node, yaml.MappingNode):
            self.flatten_mapping(node)
            pairs = [(_as_text(key), value) for key, value in node.value]
            node = yaml.MappingNode(node.tag, pairs, node.start_mark, node.end_mark)
        return super().construct_mapping(node, deep)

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


def _as_text(node: yaml.Node) -> yaml.Node:
    return yaml.ScalarNode(f"{_TAG}str", node.value) if isinstance(node, yaml.ScalarNode) else node


def check_limits(source: Source) -> None:
    """Measure the YAML from its events, since building deep nodes overflows libyaml's stack."""
    head = source.head
    if len(head) < VALUES // 2 and "&" not in head and sum(map(head.count, "[{:-?")) <= DEPTH:
        return  # Each level takes one of these characters.
    anchors: dict[str | None, tuple[int, int]] = {}
    opened: list[tuple[str | None, int]] = []
    deepest = [0]
    values = 0
    for event in _events(source):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            deepest.append(len(opened))
            anchors[event.anchor] = (1, DEPTH + 1)  # An alias inside its own anchor has no end.
            values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            (anchor, before), depth = opened.pop(), deepest.pop()
            anchors[anchor] = (values - before, depth - len(opened))
            deepest[-1] = max(deepest[-1], depth)
        elif isinstance(event, yaml.AliasEvent):
            size, depth = anchors.get(event.anchor, (1, 0))
            deepest[-1] = max(deepest[-1], len(opened) + depth)
            values += size
        elif isinstance(event, yaml.ScalarEvent):
            values += 1
        if deepest[-1] > DEPTH or values > VALUES:
            line = source.line_at(event.start_mark.index if event.start_mark else 0)
            message = TOO_DEEP if deepest[-1] > DEPTH else TOO_MANY
            raise InvalidFile([LIMIT.at(source.path, line, message)])


def _events(source: Source) -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(source.head, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        # Newer versions of libyaml have a limit of their own, which they meet while looking ahead.
        if error.problem_mark is None or "nesting depth" not in str(error.problem):
            raise
        line = source.line_at(error.problem_mark.index)
        raise InvalidFile([LIMIT.at(source.path, line, TOO_DEEP)]) from error


def error_index(source: Source, error: yaml.YAMLError) -> int:
    """Where in the source's head YAML gave up."""
    if isinstance(error, yaml.reader.ReaderError):
        return len(source.head.encode()[: error.position].decode(errors="ignore"))
    mark = error.problem_mark if isinstance(error, yaml.MarkedYAMLError) else None
    return mark.index if mark else 0


def yaml_error(source: Source, error: yaml.YAMLError) -> Finding:
    index = error_index(source, error)
    if isinstance(error, yaml.MarkedYAMLError):
        problem = " ".join(filter(None, (error.problem, error.context)))
        if error.context_mark and (index >= len(source.head) or "simple key" in problem):
            index = error.context_mark.index
        elif error.context_mark and "parsing a flow" in problem:
            problem = f"the bracket is still open on line {source.line_at(index)}, or lacks a comma"
            index = error.context_mark.index
    else:
        problem = f"it holds the control character U+{ord(source.head[index]):04X}"
    # With no space after its colon a key is text, and YAML stumbles only on the next one.
    if problem.startswith("mapping values are not allowed") and (
        tight := _AFTER_TIGHT_KEY.search(source.head, max(index - 2000, 0), index)
    ):
        index, problem = tight.start("key"), "simple key"
    if source.head[index : index + 1] == "\t":
        problem = "a tab stands where YAML takes only spaces"
    elif "\xa0" in source.head[index:].partition("\n")[0]:
        problem = "the line holds a no-break space, where YAML needs a plain one"
    elif "simple key" in problem:
        problem = "a line needs the form `key: value`, with a space after the colon"
    elif problem.startswith("mapping values are not allowed"):
        problem = "text that holds `: ` needs quotes or a `|` block, or a key is indented too far"
    return SYNTAX.at(source.path, source.line_at(index), f"This is not valid YAML: {problem}.")
