"""The two common reasons why YAML cannot read a file: a backslash, and missing quotes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from casekit.checks.lint.field import Edit, write
from casekit.checks.lint.quoting import backslashes_kept
from casekit.findings import Finding, InvalidFile, Rule
from casekit.suite.coerce import PATTERN_KEYS
from casekit.suite.document import Source, error_index, load_yaml, whole, yaml_error
from casekit.suite.edit import quote
from casekit.text import clipped

INVALID_ESCAPE = Rule(
    "invalid-escape",
    "error",
    r"""Between double quotes a backslash starts a YAML escape, and `"\d+"` has none that exists.
    Write `'\d+'`: between single quotes a backslash is only a backslash. `--fix` repairs it,
    unless other backslashes in the value are already doubled.""",
)
NEEDS_QUOTES = Rule(
    "needs-quotes",
    "error",
    """A value without quotes starts with a character that YAML keeps for itself (`[`, `{`, `*`,
    `&`, `!`, `%`, `@`, `|`, `>`), or holds `: `. `src: {repo}/a.pftrace` is the common one. Write
    `src: '{repo}/a.pftrace'`. `--fix` repairs it.""",
)

_HOLDS_MORE = "tags files recipe ignore truth examples target flags expected before after"
_COLLECTION_KEYS = {*_HOLDS_MORE.split(), "pass", "fail", "tables", "value", "rivals"}
_STARTS = {
    "[": "a list",
    "{": "a mapping",
    "*": "an alias",
    "&": "an anchor",
    "!": "a tag",
    "|": "a block",
    ">": "a block",
}
_DOUBLE_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"', re.DOTALL)
_ENTRY = re.compile(r"(?P<lead> *(?:- +)*)(?:(?P<key>[\w-]+):[ \t]+)?(?P<value>\S.*)")
_COMMENT = re.compile(r"(?<=[ \t])#(?:[ \t]|$)")
_VARIABLE_PATH = re.compile(r"""(?<![^\s\[,])\$?\{[\w.-]+\}/[^\s,\]}'"]*""")
_REST_OF_LINE = re.compile(r"[^\r\n]*")
_NEXT_INDENT = re.compile(r"(?:[ \t]*(?:#[^\r\n]*+)?[\r\n])*+( *)")


@dataclass(frozen=True)
class _Diagnosis:
    finding: Finding
    edit: Edit
    certain: bool


def explain(source: Source, error: yaml.YAMLError) -> tuple[Finding, Edit | None]:
    """The finding for a YAML error, and the repair where its meaning is certain."""
    head, index = source.head, error_index(source, error)
    if isinstance(error, yaml.MarkedYAMLError) and head[index : index + 1] != "\t":
        opened = error.context_mark.index if error.context_mark else index
        in_escape = error.context == "while parsing a quoted scalar"
        candidates = list(_invalid_escape(source, opened)) if in_escape else []
        for start in dict.fromkeys((_line_start(head, opened), _line_start(head, index))):
            candidates += _unquoted(source, start)
        for each in candidates:
            if _helps(source, error, each.edit):
                return each.finding, each.edit if each.certain else None
    return yaml_error(source, error), None


def _helps(source: Source, error: yaml.YAMLError, edit: Edit) -> bool:
    """Whether YAML reads the edited text, and gives up, if at all, for another reason."""
    edited = source.spliced(edit.start, edit.end, edit.text)
    try:
        load_yaml(edited)
    except yaml.YAMLError as after:
        index = error_index(edited, after)
        if index > edit.start + len(edit.text):
            return len(edited.head) - index != len(source.head) - error_index(source, error)
        # Tags are looked up once the whole text is parsed, so that fault may lie further up.
        return isinstance(after, yaml.constructor.ConstructorError) and index < edit.start
    return True


def _invalid_escape(source: Source, start: int) -> Iterator[_Diagnosis]:
    found = _DOUBLE_QUOTED.match(source.head, start)
    if found is None or "\\" not in found[0]:
        return
    typed = found[0]
    before = source.head[_line_start(source.head, start) : start].rstrip()
    is_pattern = before.removesuffix(":").endswith(PATTERN_KEYS)
    meant, written = backslashes_kept(typed)
    # In a pattern `\n` means the same either way. In other text nobody can tell which was meant.
    unsure = {"\\"} if is_pattern else {"\\", "n", "t"}
    certain = unsure.isdisjoint(re.findall(r"\\(.)", typed))
    message = (
        f"{clipped(typed)} cannot be read: between double quotes a backslash starts a YAML "
        f"escape, and YAML does not have those of patterns. {write(meant)}"
    )
    finding = INVALID_ESCAPE.at(source.path, source.line_at(start), message)
    yield _Diagnosis(finding, Edit(start, found.end(), written), certain)


def _unquoted(source: Source, start: int) -> Iterator[_Diagnosis]:
    """The line's whole value in quotes, or else a `{variable}/path` between brackets in it."""
    line = _line(source.head, start)
    entry = _ENTRY.match(line)
    if entry is None or not (entry["key"] or "-" in entry["lead"]):
        return
    value = _COMMENT.split(entry["value"], maxsplit=1)[0].rstrip(" \t")
    is_collection = value.startswith(("[", "{")) and not _VARIABLE_PATH.match(value)
    if is_collection and entry["key"] in (None, *_COLLECTION_KEYS):
        if path := _VARIABLE_PATH.search(line):
            yield _in_quotes(source, start + path.start(), path[0], certain=True)
    elif not (_parses(value) or _continues(source.head, start + len(line), len(entry["lead"]))):
        doubtful = value.startswith(("'", '"')) or " #" in value or _names_anchor(source, value)
        yield _in_quotes(source, start + entry.start("value"), value, certain=not doubtful)


def _in_quotes(source: Source, start: int, value: str, certain: bool) -> _Diagnosis:
    meant = value
    if value[0] in "'\"":
        cause = "the quote that opens it does not close at its end"
        meant = value[1:].removesuffix(value[0]) if value.count(value[0]) % 2 else value
    elif value[0] in _STARTS:
        cause = f"to YAML a leading `{value[0]}` starts {_STARTS[value[0]]}"
    elif ": " in f"{value} ":
        cause = "to YAML `: ` starts a mapping"
    else:
        cause = "YAML does not take it as text"
    message = f"`{clipped(value)}` cannot be read as it stands: {cause}. {write(meant)}"
    finding = NEEDS_QUOTES.at(source.path, source.line_at(start), message)
    return _Diagnosis(finding, Edit(start, start + len(value), quote(meant)), certain)


def _parses(value: str) -> bool:
    try:
        load_yaml(whole(Path(), f"key: {value}"))
    except (yaml.YAMLError, InvalidFile):
        return False
    return True


def _names_anchor(source: Source, value: str) -> bool:
    """Whether `value` may be an alias, rightly or wrongly spelt."""
    return value.startswith("*") and re.search(r"[:-] +&\w", source.head) is not None


def _continues(head: str, line_end: int, indent: int) -> bool:
    below = _NEXT_INDENT.match(head, line_end)
    return below is not None and len(below[1]) > indent


def _line_start(head: str, index: int) -> int:
    return max(head.rfind("\n", 0, index), head.rfind("\r", 0, index)) + 1


def _line(head: str, start: int) -> str:
    found = _REST_OF_LINE.match(head, start)
    return found[0] if found else ""
