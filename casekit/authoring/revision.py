"""Changes to a case's files, made in memory and in place, so that all else stays as typed."""

import re
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from casekit.authoring.draft import Page
from casekit.authoring.store import BODY
from casekit.files import write_atomic
from casekit.suite.document import (
    LINE_END,
    Document,
    Keys,
    parse_yaml,
    read_text,
    split_markdown,
)
from casekit.suite.edit import block, markdown, set_value

MISSING: Any = object()
"""In the place of a value: there is no such key."""


@dataclass(frozen=True)
class Change:
    path: Path
    keys: Keys
    """Empty where the whole file comes or goes."""
    old: Any
    new: Any
    kept: bool = False
    """The author's edit stays, although the recipe now writes `new`."""


@dataclass
class Revision:
    texts: dict[Path, str | None] = field(default_factory=dict)
    """None for a file that goes."""
    changes: list[Change] = field(default_factory=list)

    def document(self, path: Path) -> Document:
        return parse_yaml(split_markdown(path, self.texts.get(path) or read_text(path)))

    def add(self, path: Path, page: Page) -> None:
        self.texts[path] = markdown(page.settings, page.body)
        self.changes.append(Change(path, (), MISSING, page.body))

    def remove(self, path: Path) -> None:
        self.changes.append(Change(path, (), self.document(path).body, MISSING))
        self.texts[path] = None

    def put(self, path: Path, keys: Keys, old: Any, new: Any) -> None:
        """Changes the smallest values under `keys` that differ."""
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            for key in {**new, **old}:
                self.put(path, (*keys, key), old.get(key, MISSING), new.get(key, MISSING))
        elif _are_blocks(old) and _are_blocks(new) and len(old) == len(new):
            for index, pair in enumerate(zip(old, new, strict=True)):
                self.put(path, (*keys, index), *pair)
        elif old != new:
            self.texts[path] = _with(self.document(path), keys, new)
            self.changes.append(Change(path, keys, old, new))

    def order(self, path: Path, page: Page) -> None:
        """Puts a changed file's keys in the order of `page`, if nobody has laid it out by hand."""
        before, after = parse_yaml(split_markdown(path, read_text(path))), self.document(path)
        if self.texts.get(path) and read_text(path) == markdown(before.data, before.body):
            keys = [key for key in {**page.settings, **after.data} if key in after.data]
            self.texts[path] = markdown({key: after.data[key] for key in keys}, after.body)

    def write(self) -> None:
        # The prompt comes last: its hashes vouch for the rest.
        for path in sorted(self.texts, key=lambda path: path.parent.name != "graders"):
            if (text := self.texts[path]) is None:
                path.unlink()
            else:
                write_atomic(path, text)


def _are_blocks(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, Mapping) for item in value)


def _with(document: Document, keys: Keys, value: Any) -> str:
    source = document.source
    line_end = "\r\n" if "\r\n" in source.text else "\n"
    if keys == (BODY,):
        fence = LINE_END.split(source.text[source.end :])[0]
        return source.text[: source.end] + f"{fence}\n{value}\n".replace("\n", line_end)
    *above, last = keys
    parent = document.node_at(*above)
    assert parent is not None
    written = "" if value is MISSING else f"{last}:{block(str(last), value)}"
    if not isinstance(parent, yaml.MappingNode) or parent.flow_style:
        return _with_flow(document, keys, value)
    if written and "\n" not in written and document.node_at(*keys):
        return set_value(document.path, source.text, keys, value)
    column = parent.value[0][0].start_mark.column
    start, end = _span(source.head, parent, str(last), column)
    indented = textwrap.indent(written and written + "\n", " " * column)
    # The first key of a list's item shares its line with the dash.
    lead = source.head[start : start + column] if start < end and written else indented[:column]
    return source.spliced(start, end, (lead + indented[column:]).replace("\n", line_end)).text


def _with_flow(document: Document, keys: Keys, value: Any) -> str:
    if value is MISSING:
        parent = document.data
        for key in keys[:-1]:
            parent = parent[key]
        keys, value = keys[:-1], {k: v for k, v in parent.items() if k != keys[-1]}
    return set_value(document.path, document.source.text, keys, value)


def _span(head: str, mapping: yaml.MappingNode, key: str, column: int) -> tuple[int, int]:
    """The whole lines of an entry, or the empty place after the last entry."""
    found = next((name for name, _ in mapping.value if name.value == key), None)
    start = (found or mapping.value[-1][0]).start_mark.index - column
    deeper = rf"(?:[ \t\r]*\n)* {{{column}}}(?: +\S|- ).*\n"
    entry = re.compile(rf".*\n(?:{deeper})*").match(head, start)
    end = entry.end() if entry else len(head)
    return (start if found else end), end
