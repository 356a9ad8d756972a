"""An agent's text as elements for the page: `[tag, properties, *children]`, or a string.

The page builds these with text nodes, so nothing that an agent wrote is ever parsed as HTML.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import click
import pyromark

from casekit.results.gradings import GraderResult

Node = str | list[Any]

LONGEST_MARKDOWN = 30_000
"""A longer text is shown as it was written, since parsing can take more than linear time."""

_DEEPEST = 40
# No strikethrough, which the parser also sees in the single tildes that stand for "about".
_OPTIONS = pyromark.Options.ENABLE_TABLES
_TAGS = {
    "Paragraph": "p",
    "HtmlBlock": "pre",
    "BlockQuote": "blockquote",
    "Item": "li",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "Emphasis": "em",
    "Strong": "strong",
    "Rule": "hr",
}

_Span = tuple[int, int, GraderResult]


def as_written(text: str, graders: Sequence[GraderResult] = ()) -> Node:
    return ["pre", {}, *_marked(text, 0, _spans(graders))]


def rendered(text: str, graders: Sequence[GraderResult] = ()) -> Node:
    """Markdown, with each grader's evidence marked. An image is only a link, and HTML is text."""
    if len(text) > LONGEST_MARKDOWN:
        return as_written(text, graders)
    root: list[Any] = ["div", {}]
    open_elements, position, spans = [root], 0, _spans(graders)
    marks_end = max((end for _, end, _ in spans), default=0)
    alignments: Sequence[str] = ()

    def pieces(content: str) -> list[Node]:
        nonlocal position
        if position >= marks_end:
            return [content]
        found: list[Node] = []
        for line in content.splitlines(keepends=True):
            start = text.find(written := line.rstrip("\n"), position)
            found += _marked(line, start, spans if start >= 0 else ())
            position = max(position, start + len(written) if start >= 0 else 0)
        return found

    source = click.unstyle(text).encode("utf-8", "replace").decode()
    for event in pyromark.events(source, options=_OPTIONS, merge_text=False):
        if "End" in event:
            open_elements.pop()
            continue
        parent = open_elements[-1]
        kind, detail = _variant(event)
        if kind == "Start":
            kind, detail = _variant(detail)
            if kind == "TableCell":
                is_head, column = len(open_elements[-2]) == 3, len(parent) - 2
                properties = {"className": "right"} if alignments[column] == "Right" else {}
                element = ["th" if is_head else "td", properties]
            else:
                element = _element(kind, detail)
                alignments = detail if kind == "Table" else alignments
            parent.append(element)
            open_elements.append(element)
            if len(open_elements) > _DEEPEST:
                return as_written(text, graders)
        elif kind == "Code":
            parent.append(["code", {}, *pieces(detail)])
        elif detail is not None:
            parent += pieces(detail)
        else:
            parent.append([_TAGS.get(kind, "br"), {}])
    return root


def _variant(value: Any) -> tuple[str, Any]:
    """The parser gives a name alone, or a mapping of the name to its details."""
    return (value, None) if isinstance(value, str) else value.popitem()


def _element(kind: str, detail: Any) -> list[Any]:
    if kind == "Heading":
        return [detail["level"].lower(), {}]
    if kind == "List":
        return ["ul", {}] if detail is None else ["ol", {"start": detail}]
    if kind == "CodeBlock":
        return ["pre", {"className": "sql"} if "sql" in str(detail).lower() else {}]
    if kind in ("Link", "Image") and detail["dest_url"].lower().startswith(("https://", "http://")):
        return ["a", {"href": detail["dest_url"], "rel": "noreferrer", "target": "_blank"}]
    return [_TAGS.get(kind, "span"), {}]


def _spans(graders: Sequence[GraderResult]) -> list[_Span]:
    return [(start, end, grader) for grader in graders for start, end in grader.spans]


def _marked(text: str, offset: int, spans: Sequence[_Span]) -> list[Node]:
    """A part of the answer that starts at `offset`, cut where evidence starts or ends.

    It is cut here since spans count characters, and a browser's strings count UTF-16 units.
    """
    spans = [
        (a - offset, b - offset, g) for a, b, g in spans if offset < b and a < offset + len(text)
    ]
    inner = {edge for start, end, _ in spans for edge in (start, end) if 0 < edge < len(text)}
    found: list[Node] = []
    for left, right in pairwise(sorted({0, len(text), *inner})):
        piece = click.unstyle(text[left:right])
        if owners := {g.name: g for start, end, g in spans if start <= left and right <= end}:
            tone = "failed" if any(g.passed is False for g in owners.values()) else "passed"
            properties = {"className": tone, "title": ", ".join(owners), "owners": [*owners]}
            found.append(["mark", properties, piece])
        else:
            found.append(piece)
    return found
