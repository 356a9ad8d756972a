"""Values that YAML reads, but not as the author meant."""

import re

import yaml

from casekit.checks.lint import pattern_tree
from casekit.checks.lint.field import Edit, Field, Problem, write
from casekit.findings import Rule
from casekit.suite.edit import quote
from casekit.suite.schema import read_as
from casekit.text import clipped

BACKSPACE = Rule(
    "backspace",
    "error",
    r"""Between double quotes YAML reads `\b` as a backspace, so `"\bANR\b"` matches no answer.
    `\e`, `\_`, `\N`, `\L` and `\P` go the same way. Write `'\bANR\b'`. `--fix` repairs it.""",
)
_MISREAD_ESCAPES = {
    "b": "a backspace",
    "e": "an escape character",
    "_": "a no-break space",
    "N": "a next-line character",
    "L": "a line separator",
    "P": "a paragraph separator",
}


def backspace(field: Field) -> Problem | None:
    if not (field.is_pattern and field.style == '"'):
        return None
    escapes = re.findall(r"\\(.)", field.bare.replace("[\\b]", ""))
    letter = next((letter for letter in escapes if letter in _MISREAD_ESCAPES), None)
    if letter is None:
        return None
    meant, written = backslashes_kept(field.bare)
    return Problem(
        f"{clipped(field.bare)} is read as {clipped(repr(field.value))}: between double quotes "
        f"`\\{letter}` is {_MISREAD_ESCAPES[letter]}. {write(meant)}",
        field.retyped(written),
    )


def backslashes_kept(typed: str) -> tuple[str, str]:
    """What a double-quoted scalar says if its lone backslashes are literal, and YAML for that."""
    doubled = re.sub(r"\\(.)", lambda m: m[0] if m[1] in '\\"\r' else "\\" + m[0], typed)
    try:
        meant = yaml.load(doubled, yaml.CSafeLoader)
    except yaml.YAMLError:
        meant = typed[1:-1]
    return meant, doubled if "\n" in typed else quote(meant)


DOUBLED_BACKSLASH = Rule(
    "doubled-backslash",
    "error",
    r"""Only double quotes halve backslashes. `'\\d+'` looks for a backslash and the letter d. Write
    `'\d+'`. `--fix` repairs it where every backslash is doubled. A pattern that matches the
    grader's own `says` or a passing example is left alone, and so are `\\n` and `\\"`, which
    find the escapes in a tool call's JSON.""",
)
_DOUBLED = re.compile(
    r"(?<!\\)\\\\(?:[dDsSwWb](?![A-Za-z])|s[A-Z]|[.(\[]|\+\d|\$\w)|(?<![\w\\:])\\\\b"
)
_MAYBE_DOUBLED = re.compile(r"(?<![\\:])\\\\[ds][a-z]")
_LONE = re.compile(r"(?<!\\)\\(?:\\\\)*(?!\\)")


def doubled_backslash(field: Field) -> Problem | None:
    pattern = field.pattern
    if pattern is None or field.style == '"' or "\\\\" not in pattern:
        return None
    consistent = not _LONE.search(pattern)
    clear = _DOUBLED.search(pattern)
    meant = pattern.replace("\\\\", "\\")
    if not (clear or (consistent and _MAYBE_DOUBLED.search(pattern))):
        return None
    if not pattern_tree.compiles(meant) or _matches_its_own_answer(field, pattern):
        return None
    certain = clear and consistent and field.style in ("", "'")
    return Problem(
        f"{clipped(field.bare.strip())} looks for real backslashes: only between double quotes "
        f"is `\\\\` read as one. {write(meant)}",
        field.retyped(quote(meant)) if certain else None,
    )


def _matches_its_own_answer(field: Field, pattern: str) -> bool:
    truth, examples = field.top.get("truth"), field.top.get("examples")
    blocks = truth if isinstance(truth, list) else [truth]
    answers = [block.get("says") for block in blocks if isinstance(block, dict)]
    if isinstance(examples, dict) and isinstance(examples.get("pass"), list):
        answers += examples["pass"]
    texts = (answer for answer in answers if isinstance(answer, str) and "\\" in answer)
    return any(pattern_tree.finds(pattern, text, field.flags) for text in texts)


NOT_TEXT = Rule(
    "not-text",
    "error",
    """YAML reads a value without quotes as something other than the text that was typed:
    `pattern: 1.50` as a number, `no` as a boolean, `2024-01-31` as a date, `null` as nothing,
    `[abc]` as a list, `{repo}` as a mapping, and `&x y` as `y` with an anchor. Write it between
    single quotes. `--fix` repairs it.""",
)


def not_text(field: Field) -> Problem | None:
    typed = field.typed.strip() if field.shape.types == {"string"} else ""
    if field.style is None:
        typed = _one_line(field) if typed else ""
        # `[a, b]` may be meant as alternatives, and then quotes would make it a character class.
        certain = not re.search(r""", |['"]""", typed) or not typed.startswith("[")
        read = read_as(field.value)
    elif typed.startswith(("&", "! ")) and not _is_aliased(field):
        certain, read = field.style == "", f"`{clipped(field.node.value)}`"
    elif field.is_pattern and not isinstance(field.value, str):
        # An optional pattern can be left out with `null`.
        if field.value is None and field.key != "pattern":
            return None
        certain, read = field.style == "" and not typed.startswith("!"), read_as(field.value)
    else:
        return None
    if not typed or _is_aliased(field):
        return None
    start = field.node.start_mark.index
    certain = certain and not _is_tight(field.file.document.source.head[start + len(typed) :])
    is_choice = field.is_pattern and isinstance(field.value, list) and not certain
    meant = "|".join(map(str, field.value)) if is_choice and len(field.value) > 1 else typed
    return Problem(
        f"{field.name} must be text, but `{clipped(typed)}` is read as {read}. {write(meant)}",
        Edit(start, start + len(typed), quote(typed)) if certain and "\n" not in typed else None,
    )


def _one_line(field: Field) -> str:
    """A list or mapping that may be one line of text, as typed. Empty for any other."""
    node = field.node
    if isinstance(node, yaml.CollectionNode) and node.flow_style:
        return field.typed
    if isinstance(node, yaml.MappingNode) and len(node.value) == 1:
        end = node.value[0][1].end_mark.index
        typed = field.file.document.source.head[node.start_mark.index : end]
        return "" if "\n" in typed or field.is_pattern else typed
    return ""


def _is_aliased(field: Field) -> bool:
    anchor = re.match(r"&([\w-]+)", field.typed)
    return anchor is not None and f"*{anchor[1]}" in field.file.document.source.head


BLOCK_NEWLINE = Rule(
    "block-newline",
    "error",
    """A block that opens with `|` or `>` ends in a line break, which becomes part of the pattern
    or name. Open it with `|-`, and keep a pattern on one line or start it with `(?x)`. `--fix`
    repairs a block of one line.""",
)
_ONE_LINE_KEYS = ("src", "dst", "path", "tool", "trace")


def block_newline(field: Field) -> Problem | None:
    text = field.value
    if field.style not in ("|", ">") or not isinstance(text, str):
        return None
    if not (field.is_pattern or (field.key in _ONE_LINE_KEYS and field.shape.types)):
        return None
    if re.match(r"\(\?[a-z]*x", text) or not re.search(r"\n\Z|\|\n|\n\|", text):
        return None
    header = re.sub(r"\A([|>])[+-]?(\d?)[+-]?", r"\1\2-", field.bare)
    single = len(field.bare.strip().splitlines()) == 2
    advice = f"Open it with `{field.style}-`." if single else "Write it on one line."
    return Problem(
        f"{field.name} is read as {clipped(repr(text))}: the block keeps its line break, which "
        f"then has to match too. {advice}",
        field.retyped(header) if single else None,
    )


CUT_VALUE = Rule(
    "cut-value",
    "error",
    """In a value without quotes ` #` starts a comment, so `pattern: frame #12` is read as `frame`.
    Put the whole value between single quotes. If a comment is meant, put a space after the `#`.
    `--fix` repairs a pattern that compiles only with its tail.""",
)
MAYBE_CUT_VALUE = Rule(
    "maybe-cut-value",
    "note",
    """A comment follows a pattern after a single space, or cuts a `name` or `says` short, and may
    have been meant as part of it. Quotes around the value settle it either way.""",
)
_DECIDING_KEYS = {"criteria", "focus", "src", "dst", "path", "sql", "value", "trace", "hint", "why"}
_DECIDING_KEYS |= {"ask", "expected", "aliases", "options", "optional", "rivals", "invented"}
_TAIL = re.compile(r"[ \t]+#[^\r\n]*")


def cut_value(field: Field) -> Problem | None:
    tail = _comment(field)
    if not tail or not (field.is_pattern or _DECIDING_KEYS.intersection(field.keys)):
        return None
    typed = (field.typed + tail).strip()
    needed = (
        field.is_pattern and not pattern_tree.compiles(field.typed) and pattern_tree.compiles(typed)
    )
    if not (needed or _is_tight(tail)):
        return None
    start = field.node.start_mark.index
    edit = Edit(start, start + len(typed), quote(typed)) if needed and "\n" not in typed else None
    return Problem(_cut(field, typed), edit)


def maybe_cut_value(field: Field) -> Problem | None:
    tail = _comment(field)
    doubtful = field.is_pattern or (field.key in ("name", "says") and _is_tight(tail))
    if not (doubtful and field.typed and tail.startswith(" #")):
        return None
    return Problem(_cut(field, field.typed + tail))


def _comment(field: Field) -> str:
    """The comment that follows text without quotes, with the space before it."""
    if field.style != "" or "string" not in field.shape.types:
        return ""
    found = _TAIL.match(field.file.document.source.head, field.node.end_mark.index)
    return found[0].rstrip() if found else ""


def _is_tight(tail: str) -> bool:
    return re.match(r" #[^\s#]", tail) is not None


def _cut(field: Field, typed: str) -> str:
    read = f"`{clipped(field.typed)}`" if field.typed else "nothing"
    return (
        f"`{clipped(typed)}` is read as {read}: ` #` starts a comment. "
        f"If none is meant, write {clipped(quote(typed), 300)}"
    )


MISREAD_NUMBER = Rule(
    "misread-number",
    "error",
    """YAML reads `0156` as octal (110), `expected: 1:30` as 90, and `expected: [1,430.6]` as two
    numbers. Write a plain decimal number, and a space after each comma of a list.""",
)
_THOUSANDS = re.compile(r"(?<![\w.])\d{1,3},\d{3}(?!\d)")


def misread_number(field: Field) -> Problem | None:
    if field.keys[:1] == ("expected",) and getattr(field.node, "flow_style", False):
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", field.typed)
        if found := _THOUSANDS.search(unquoted):
            return Problem(
                f"`{found[0]}` may be one number or two, and YAML reads two. "
                "Leave the comma out, or put a space after it."
            )
    if field.style != "" or type(field.value) not in (int, float) or not field.shape.types:
        return None
    typed = field.node.value
    octal = re.fullmatch(r"[-+]?0+[1-7][0-7]+", typed)
    if not (octal or (":" in typed and "expected" in field.keys)) or field.is_pattern:
        return None
    return Problem(
        f"`{clipped(typed)}` is read as {field.value}, in base {8 if octal else 60}. "
        "Write a plain decimal number, or put text in quotes."
    )
