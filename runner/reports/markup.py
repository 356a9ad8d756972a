"""An agent's text for the page, which builds every element itself and fills it with text nodes.

An element is `[tag, properties, *children]`, or a string.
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

# No strikethrough, which the parser also sees in the single tildes that stand for "about".
_OPTIONS = pyromark.Options.ENABLE_TABLES
_LESS_THAN = "\ufdd0"
"""A noncharacter, which page.js turns back."""


def rendered(text: str) -> str | None:
    """Markdown as HTML, or None where it is too long. Every tag is the renderer's own."""
    if len(text) > LONGEST_MARKDOWN:
        return None
    source = click.unstyle(text).encode("utf-8", "replace").decode()
    html = pyromark.html(source.replace("<", _LESS_THAN).replace("\0", r"\u0000"), options=_OPTIONS)
    return html if len(html) <= 10 * LONGEST_MARKDOWN else None


def as_written(text: str, graders: Sequence[GraderResult] = ()) -> Node:
    """The text, cut where a grader's evidence starts or ends.

    It is cut here since spans count characters, and a browser's strings count UTF-16 units.
    """
    spans = [(start, end, grader) for grader in graders for start, end in grader.spans]
    inner = {edge for start, end, _ in spans for edge in (start, end) if 0 < edge < len(text)}
    found: list[Any] = ["pre", {}]
    for left, right in pairwise(sorted({0, len(text), *inner})):
        piece = click.unstyle(text[left:right])
        if owners := {g.name: g for start, end, g in spans if start <= left and right <= end}:
            tone = "failed" if any(g.passed is False for g in owners.values()) else "passed"
            properties = {"className": tone, "title": ", ".join(owners), "owners": [*owners]}
            found.append(["mark", properties, piece])
        else:
            found.append(piece)
    return found
