"""An agent's text as elements for the page: `[tag, properties, *children]`, or a string.

The page builds these with text nodes, so nothing that an agent wrote is ever parsed as HTML.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import click
from markdown_it import MarkdownIt
from markdown_it.token import Token

from casekit.results.gradings import GraderResult

Node = str | list[Any]

LONGEST_MARKDOWN = 30_000
"""A longer text is shown as it was written, since parsing can take more than linear time."""

_ONE_PLAIN_LINE = re.compile(r"[^\W\d_][^\n\\`*_\[<&~|]*")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("https://", "http://"))


@cache
def _parser() -> MarkdownIt:
    """Without `text_join`, each piece of text is found unchanged in the source."""
    return _Parser("js-default", {"html": False, "maxNesting": 20}).disable(["image", "text_join"])


def as_written(text: str, graders: Sequence[GraderResult] = ()) -> Node:
    return ["pre", {}, *_marked(text, 0, graders)]


def rendered(text: str, graders: Sequence[GraderResult] = ()) -> Node:
    """Markdown, with each grader's evidence marked. An image is only a link."""
    if len(text) > LONGEST_MARKDOWN:
        return as_written(text, graders)
    if _ONE_PLAIN_LINE.fullmatch(text):
        return ["p", {}, *_marked(text, 0, graders)]
    root: list[Any] = ["div", {}]
    open_elements, position = [root], 0

    def pieces(content: str, source: str = "") -> Iterator[Node]:
        nonlocal position
        for line in content.splitlines(keepends=True):
            written = source or line.rstrip("\n")
            start = text.find(written, position) if graders else -1
            yield from _marked(line, start, graders if start >= 0 else ())
            position = max(position, start + len(written) if start >= 0 else 0)

    for token in _flat(_parser().parse(click.unstyle(text))):
        parent = open_elements[-1]
        if token.nesting > 0:
            parent.append(element := [token.tag, _properties(token)])
            open_elements.append(element)
        elif token.nesting < 0:
            open_elements.pop()
        elif token.tag == "code":
            tag, is_sql = "pre" if token.block else "code", "sql" in token.info.lower()
            parent.append([tag, {"className": "sql"} if is_sql else {}, *pieces(token.content)])
        elif token.tag:
            parent.append([token.tag, {}])
        else:
            parent += pieces(token.content, token.markup)
    return root


def _flat(tokens: Sequence[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "inline":
            yield from token.children or ()
        elif not token.hidden:
            yield token


def _properties(token: Token) -> dict[str, Any]:
    if token.tag == "a":
        return {"href": token.attrs["href"], "rel": "noreferrer", "target": "_blank"}
    if "start" in token.attrs:
        return {"start": token.attrs["start"]}
    return {"className": "right"} if token.attrs.get("style") == "text-align:right" else {}


def _marked(text: str, offset: int, graders: Sequence[GraderResult]) -> Iterator[Node]:
    """A part of the answer that starts at `offset`, cut where evidence starts or ends.

    It is cut here since spans count characters, and a browser's strings count UTF-16 units.
    """
    spans = [(start - offset, end - offset, g) for g in graders for start, end in g.spans]
    inner = {edge for start, end, _ in spans for edge in (start, end) if 0 < edge < len(text)}
    for left, right in pairwise(sorted({0, len(text), *inner})):
        piece = click.unstyle(text[left:right])
        if owners := {g.name: g for start, end, g in spans if start <= left and right <= end}:
            tone = "failed" if any(g.passed is False for g in owners.values()) else "passed"
            yield [
                "mark",
                {"className": tone, "title": ", ".join(owners), "owners": [*owners]},
                piece,
            ]
        else:
            yield piece
