"""How large and how deep a file of a suite may be."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from casekit.findings import Finding, InvalidFile, Rule

if TYPE_CHECKING:
    from casekit.suite.document import Source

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

TOO_DEEP = f"This nests deeper than the limit of {DEPTH} levels. Flatten it."
TOO_MANY = f"This holds more than the limit of {VALUES:,} values, aliases written out. Shorten it."


def too_large(path: Path) -> Finding:
    return LIMIT.at(
        path,
        1,
        f"The file is larger than the limit of {FILE_BYTES // 1024**2} MiB. "
        "Put long material in a file of its own, and stage it under `files`.",
    )


def check_limits(source: "Source") -> None:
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


def _events(source: "Source") -> Iterator[yaml.Event]:
    try:
        yield from yaml.parse(source.head, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        # Newer versions of libyaml have a limit of their own, which they meet while looking ahead.
        if error.problem_mark is None or "nesting depth" not in str(error.problem):
            raise
        line = source.line_at(error.problem_mark.index)
        raise InvalidFile([LIMIT.at(source.path, line, TOO_DEEP)]) from error
