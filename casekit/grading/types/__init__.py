"""The types of grader. A new one is a file here, a line in TYPES and its keys in the schema."""

import importlib
from collections.abc import Mapping
from typing import Any

from casekit.grading.check import Check

# Imported on first use, so that a case pays only for the types that it has.
TYPES = {
    "regex": "text_pattern:parse",
    "number": "number:parse",
    "name": "name:parse",
    "choice": "name:parse_choice",
    "list": "members:parse",
    "llm": "llm:parse",
    "tool_used": "tool_used:parse",
    "bash": "tool_used:parse_bash",
    "tool_order": "tool_used:parse_order",
    "file_exists": "file_exists:parse",
}


def parse_check(settings: Mapping[str, Any]) -> Check:
    """The check that a grader's frontmatter describes, once it has passed the schema.

    Raises ValueError, with a message for the author, for what the schema cannot see.
    """
    module, _, function = TYPES[settings["type"]].partition(":")
    check: Check = getattr(importlib.import_module(f"{__name__}.{module}"), function)(settings)
    return check
