"""Why a file cannot be read at all."""

import codecs
import re
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from casekit.findings import Finding, Rule

if TYPE_CHECKING:
    from casekit.suite.document import Source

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


def not_utf8(path: Path, content: bytes, offset: int) -> Finding:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        cause = "it has the byte-order mark of UTF-16"
    else:
        cause = f"it has the byte 0x{content[offset]:02X} on this line"
    line = content.count(b"\n", 0, offset) + 1
    return ENCODING.at(path, line, f"The file is not UTF-8 text: {cause}. Save it as UTF-8.")


def unclosed(path: Path, line: int) -> Finding:
    return SYNTAX.at(
        path,
        line,
        "The frontmatter that opens here is never closed. End it with `---` on a line of its own.",
    )


def error_index(source: "Source", error: yaml.YAMLError) -> int:
    """Where in the source's head YAML gave up."""
    if isinstance(error, yaml.reader.ReaderError):
        return len(source.head.encode()[: error.position].decode(errors="ignore"))
    mark = error.problem_mark if isinstance(error, yaml.MarkedYAMLError) else None
    return mark.index if mark else 0


def yaml_error(source: "Source", error: yaml.YAMLError) -> Finding:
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
