"""Patterns that cannot run, or that match what the author did not mean."""

import re
import string
import time
import unicodedata
from collections.abc import Iterator
from itertools import islice, product

from casekit.checks.lint import pattern_tree
from casekit.checks.lint.field import Field, Problem, write
from casekit.checks.lint.pattern_tree import Tree, alone, inside, parser, tree_of
from casekit.findings import Rule
from casekit.text import clipped

BAD_PATTERN = Rule(
    "bad-pattern",
    "error",
    r"""The pattern does not compile. Patterns are Python's, so `( ) [ + * ?` take a backslash
    where they stand for themselves: `onCreate\(`.""",
)


def bad_pattern(field: Field) -> Problem | None:
    why = field.pattern and pattern_tree.refusal(field.pattern, field.flags)
    if not why:
        return None
    return Problem(
        f"/{clipped(field.value)}/ does not compile: {clipped(why)}. "
        "A sign that stands for itself takes a backslash."
    )


RUNAWAY_PATTERN = Rule(
    "runaway-pattern",
    "error",
    r"""A repeat inside a repeat can split one text in so many ways that a search practically never
    ends: `(\w+\s?)+$`. Perfetto's runner would hang, and ours may stop the grader and leave the
    trial without a score. Let each character match in one way only, as in `\w+(\s\w+)*$`. It is
    found by timing searches on short texts. A pattern that is only slow, such as a long row of
    `.*`, is left to the graders' time limit.""",
)
_REPEATED_GROUP = re.compile(r"\)[*+{]")
_SLOW_SECONDS = 0.05
_MOST_REPEATS = 48
_MOST_PROBES = 400


def runaway_pattern(field: Field) -> Problem | None:
    text = field.pattern and runs_away_on(field.pattern, field.flags)
    if not text:
        return None
    return Problem(
        f"/{clipped(field.value)}/ backtracks without end on {clipped(text)}. Let each character "
        "match in one way only, or make the inner repeat possessive (`++`)."
    )


def runs_away_on(pattern: str, flags: str = "") -> str | None:
    """In words, a short text on which Python's `re` would search practically for ever."""
    if not (_REPEATED_GROUP.search(pattern) and tree_of(pattern, flags)):
        return None
    compiled = pattern_tree.compiled(tree_of(pattern, flags))
    for (lead, unit), end in product(islice(_probes(pattern, flags), _MOST_PROBES), ("!", "\n!")):
        repeats = 0
        while repeats < _MOST_REPEATS:
            started = time.thread_time()
            compiled.match(lead + unit * repeats + end)
            seconds = time.thread_time() - started
            if seconds > _SLOW_SECONDS:
                return f"{lead!r}, then " * bool(lead) + f"{unit!r} repeated, then {end!r}"
            # `re` cannot be stopped, so the text grows slowly once a search takes any time.
            repeats += 4 if seconds < _SLOW_SECONDS / 5000 else 1
    return None


def _probes(pattern: str, flags: str) -> Iterator[tuple[str, str]]:
    """Each short piece of a text that the pattern matches, with what leads up to it."""
    samples = pattern_tree.samples_of(pattern, flags)
    pieces = (
        (sample[:start], sample[start : start + length])
        for length in range(1, 9)
        for sample in samples
        for start in range(len(sample) - length + 1)
    )
    return iter(dict.fromkeys(pieces))


MATCHES_EMPTY = Rule(
    "matches-empty",
    "error",
    """The pattern matches the empty string, and so every text: `ANR|` or `(leak)?`. With
    `contains` every answer passes, and with `not_contains` none does. Remove the stray `|`, or
    make one part required.""",
)
_ANY_TEXT = (string.ascii_letters + string.digits + string.punctuation + " é") * 60
_FORBIDS = re.compile(r"(?:\^|\\A).*\(\?!")


def matches_empty(field: Field) -> Problem | None:
    pattern = field.pattern
    if pattern is None or (field.reads_calls and pattern in ("", ".*")) or _FORBIDS.search(pattern):
        return None
    if not all(pattern_tree.finds(pattern, text, field.flags) for text in ("", _ANY_TEXT)):
        return None
    stray = re.search(r"(?:^|[(|])\||(?<!\\)\|(?:\)|$)", pattern)
    advice = "Remove the stray `|`." if stray else "Make at least one part of it required."
    return Problem(f"/{clipped(pattern)}/ matches the empty string, and so every text. {advice}")


ANCHORED_COMMAND = Rule(
    "anchored-command",
    "error",
    r"""A `bash` pattern or an `input_match` is searched in the call's whole input as JSON,
    `{"command": "ls -l"}`, so `^ls` and `-l$` never match. Write `"command": "ls`, or use a
    `regex` grader with `target: bash_commands` and `(?m)^ls`.""",
)
_EDGES = {
    0: ("^", "{", (parser.AT_BEGINNING, parser.AT_BEGINNING_STRING)),
    -1: ("$", "}", (parser.AT_END, parser.AT_END_STRING)),
}


def anchored_command(field: Field) -> Problem | None:
    if not (field.pattern and field.reads_calls):
        return None
    for edge, (anchor, brace, _) in _EDGES.items():
        if _is_anchored_in_vain(list(tree_of(field.pattern)), edge):
            return Problem(
                f"/{clipped(field.pattern)}/ is searched in the call's input as JSON, such as "
                f'{{"command": "ls"}}, so its `{anchor}` is always next to `{brace}` and never '
                f'matches. Remove it, or put `"` in its place.'
            )
    return None


def _is_anchored_in_vain(tree: Tree, edge: int) -> bool:
    _, brace, anchors = _EDGES[edge]
    if not tree:
        return False
    op, argument = tree[edge]
    if op is parser.AT and argument in anchors:
        return _meets(tree, edge, brace) is False
    branches = [list(inner) for inner in inside(op, argument)]
    return op in (parser.BRANCH, parser.SUBPATTERN) and any(
        _is_anchored_in_vain(inner, edge) for inner in branches
    )


def _meets(tree: Tree, edge: int, brace: str) -> bool | None:
    """Whether the character matched at that edge can be `brace`. None if there may be none."""
    for op, argument in list(tree)[:: edge or 1]:
        if op in (parser.AT, parser.ASSERT, parser.ASSERT_NOT):
            continue
        if not (inner := inside(op, argument)):
            return op is parser.GROUPREF or bool(alone(parser.State(), op, argument).match(brace))
        answers = [_meets(each, edge, brace) for each in inner]
        if any(answers):
            return True
        if None not in answers and not (op in pattern_tree.REPEATS and argument[0] == 0):
            return False
    return None


UNPORTABLE_PATTERN = Rule(
    "unportable-pattern",
    "warning",
    r"""The pattern works here, where the `regex` module runs it, but Python's `re` refuses it or
    reads it otherwise: `\p{L}`, `[[:digit:]]`, a look-behind of varying width, `(?i)` after the
    start. In Perfetto's runner the grader would fail every answer.""",
)


def unportable_pattern(field: Field) -> Problem | None:
    if field.pattern is None or field.key == "near":
        return None
    why = pattern_tree.parsed(field.pattern, field.flags)
    if re.search(r"(?<!\\)\[[^\]]*\[:[a-z]+:\]", field.pattern[:2000]):
        why = "it has no `[:name:]` classes"
    if not isinstance(why, str):
        return None
    return Problem(
        f"/{clipped(field.pattern)}/ works here, but not in Python's `re`, which Perfetto's "
        f"runner uses: {clipped(why)}."
    )


UNESCAPED_DOT = Rule(
    "unescaped-dot",
    "warning",
    r"""A bare dot matches any character, so `com.example.app` accepts `com_example_app`, and `1.5`
    accepts `125`. Write `com\.example\.app`. A dot between plain words in a pattern that ignores
    case, as in `cold.start`, is taken for a wildcard and gets no finding. So is `[^\n]`.""",
)
_DOTTED = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*+\]|\w++(?:\\?\.\w++)+|\w+", re.DOTALL)
_BARE_DOT = re.compile(r"(?<!\\)\.")
_NAME = re.compile(r"\\\.|\d\.\d|^(?:com|org|androidx?|java|kotlin|dalvik)\.\w+\.")


def unescaped_dot(field: Field) -> Problem | None:
    pattern = field.pattern
    if pattern is None or "." not in pattern:
        return None
    names = [
        found[0]
        for found in _DOTTED.finditer(pattern)
        if found[0][0] not in "\\[" and _BARE_DOT.search(found[0]) and _is_name(field, found[0])
    ]
    if not names:
        return None
    meant = _DOTTED.sub(lambda m: _BARE_DOT.sub(r"\\.", m[0]) if m[0] in names else m[0], pattern)
    wrong = _BARE_DOT.sub("0" if names[0][0].isdigit() else "x", names[0]).replace("\\", "")
    return Problem(
        f"A bare dot matches any character, so `{clipped(names[0])}` also accepts "
        f"`{clipped(wrong)}`. {write(meant)}"
    )


def _is_name(field: Field, dotted: str) -> bool:
    """Whether the dots are meant as dots, by their looks and by what else the file says."""
    document = field.file.document
    rest = document.source.head.replace(field.typed, "", 1) + document.body
    if _NAME.search(dotted) or dotted in rest:
        return True
    if any(dotted.replace(".", gap).lower() in rest.lower() for gap in " -_"):
        return False
    return "i" not in field.flags and "(?i" not in field.value


UNSEEN_CHARACTER = Rule(
    "unseen-character",
    "warning",
    """A pattern holds something that is easy to overlook, and that an answer would need too: a
    no-break or zero-width space between words, spaces at the end of a block, or around it curly
    quotes, Python's `r'…'` or JavaScript's `/…/i`. These come with text that was pasted.""",
)
_INVISIBLE = re.compile(r"(?<=[^\W\d_])[\xa0\u200b\ufeff](?=[^\W\d_]|\Z)")
_FOREIGN_QUOTES = re.compile(r"""r'(.+)'|r"(.+)"|/([^/]+)/(?:i|gi|ig|g)""")


def unseen_character(field: Field) -> Problem | None:
    pattern = field.pattern
    if not pattern or field.style == '"':
        return None
    if found := _INVISIBLE.search(pattern):
        what = f"a {unicodedata.name(found[0])}"
        meant = _INVISIBLE.sub(lambda each: " " * (each[0] == "\xa0"), pattern)
    elif field.style == "" and len(pattern) > 2 and pattern[0] + pattern[-1] in ("“”", "‘’"):
        what, meant = "the curly quotes around it", pattern[1:-1]
    elif found := _FOREIGN_QUOTES.fullmatch(pattern):
        what, meant = "the marks around it", next(filter(None, found.groups()))
        meant = f"(?i){meant}" if pattern.endswith(("i", "ig")) else meant
    elif field.style in ("|", ">") and pattern.endswith(" "):
        what, meant = "the spaces at its end", pattern.rstrip()
    else:
        return None
    return Problem(f"/{clipped(pattern)}/ matches only with {what}. {write(meant)}")
