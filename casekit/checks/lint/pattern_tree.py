"""A pattern as Python's `re` parses it, which is how Perfetto's runner reads it."""

import importlib
import re
import string
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from casekit.grading import patterns
from casekit.grading.check import GraderFault

# `re` has no public way to show a pattern's structure.
parser: Any = importlib.import_module("re._parser")
_compiler: Any = importlib.import_module("re._compiler")

Tree = Any
"""A sequence of (operation, argument)."""

REPEATS = (parser.MAX_REPEAT, parser.MIN_REPEAT, parser.POSSESSIVE_REPEAT)
MOST_WRITTEN_OUT = 100_000
MOST_NESTING = 50
MOST_SAMPLES = 64
LONGEST = 300
_ALPHABET = " a5." + string.printable + "µé中"
_TOO_DEEP = f"it nests deeper than {MOST_NESTING} levels"
_RECURSION = re.compile(r"(?<!\\)\(\?(?:R|[-+]?\d|&|P[>&])")
_LARGE_REPEAT = re.compile(r"\)\+|(?:(?<=\))|(?=\{\d{3}))\{(\d{1,12})[,}]")


@lru_cache(maxsize=256)
def parsed(pattern: str, flags: str = "") -> Tree | str:
    """The tree, or else why `re` refuses the pattern."""
    bits = (re.IGNORECASE if "i" in flags else 0) | (re.DOTALL if "s" in flags else 0)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = parser.parse(pattern, bits)
            if "(?<" in pattern:  # Only the compiler sees that a look-behind has no fixed width.
                _compiler.compile(tree)
    except (re.error, OverflowError, ValueError) as error:
        return str(error)
    except RecursionError:
        return _TOO_DEEP
    return tree if _depth(tree) <= MOST_NESTING else _TOO_DEEP


def tree_of(pattern: str, flags: str = "") -> Tree:
    """Empty where `re` refuses the pattern."""
    tree = parsed(pattern, flags)
    return () if isinstance(tree, str) else tree


def inside(operation: Any, argument: Any) -> list[Tree]:
    """The trees directly under one item."""
    if operation is parser.BRANCH:
        return list(argument[1])
    if operation is parser.ATOMIC_GROUP:
        return [argument]
    if operation is parser.GROUPREF_EXISTS:
        return [tree for tree in argument[1:] if tree]
    if operation in (*REPEATS, parser.SUBPATTERN, parser.ASSERT, parser.ASSERT_NOT):
        return [argument[-1]]
    return []


def compiled(tree: Tree) -> Any:
    return _compiler.compile(tree)


def alone(state: Any, operation: Any, argument: Any) -> Any:
    """One item compiled by itself, with the flags in `state`."""
    return compiled(parser.SubPattern(state, [(operation, argument)]))


def items(tree: Tree) -> Iterator[tuple[Any, Any]]:
    for item in tree:
        yield item
        for inner in inside(*item):
            yield from items(inner)


def _depth(tree: Tree) -> int:
    level, depth = [tree], 0
    while level:
        level = [inner for above in level for item in above for inner in inside(*item)]
        depth += 1
    return depth


def has_line_anchor(pattern: str) -> bool:
    anchors = (parser.AT_BEGINNING, parser.AT_END)
    found = any(op is parser.AT and where in anchors for op, where in items(tree_of(pattern)))
    return found and not re.match(r"\(\?[a-z]*m", pattern)


@lru_cache(maxsize=256)
def refusal(pattern: str, flags: str = "") -> str | None:
    """Why the graders cannot use a pattern."""
    if parsed(pattern, flags) == _TOO_DEEP:
        return _TOO_DEEP
    if not tree_of(pattern, flags) and _RECURSION.search(pattern):
        return "a pattern cannot call itself or its groups"
    if _written_out(pattern, flags) > MOST_WRITTEN_OUT:
        return f"with its repeats written out, it has more than {MOST_WRITTEN_OUT:,} parts"
    try:
        patterns.compiled(pattern, flags)
    except GraderFault as fault:
        return str(fault.__cause__ or fault)
    except (ValueError, KeyError):  # The `regex` module lets these out for flags that conflict.
        return "its inline flags cannot be used together, or on text"
    return None


def compiles(pattern: str) -> bool:
    return refusal(pattern) is None


def _written_out(pattern: str, flags: str) -> int:
    """The `regex` module compiles `x{3,}` as `xxxx*`, with no limit on time or memory."""
    if tree := tree_of(pattern, flags):
        return _size(tree)
    size = 1
    for count in _LARGE_REPEAT.findall(pattern):
        size = min(size * (int(count or 1) + 1), MOST_WRITTEN_OUT + 1)
    return size


def _size(tree: Tree) -> int:
    return sum(
        (argument[0] + 1 if operation in REPEATS else 1)
        * max(sum(map(_size, inside(operation, argument))), 1)
        for operation, argument in tree
    )


def finds(pattern: str, text: str, flags: str) -> bool:
    """False also where the pattern does not compile or does not finish."""
    try:
        return not refusal(pattern, flags) and patterns.matches(pattern, text, flags, limit=0.5)
    except GraderFault:
        return False


def samples_of(pattern: str, flags: str) -> list[str]:
    """Short texts that a pattern is likely to match, with all optional parts and with none."""
    tree = tree_of(pattern, flags)
    texts = (text for full in (True, False) for text in _texts(tree, full))
    return [text for text in dict.fromkeys(texts) if len(text) < LONGEST]


def _texts(tree: Tree, full: bool) -> list[str]:
    texts = [""]
    for op, argument in tree:
        # Side by side and not crossed, so that the work grows only as the pattern does.
        ends = _choices(tree, op, argument, full)
        count = max(len(texts), len(ends))
        texts = [(texts[i % len(texts)] + ends[i % len(ends)])[:LONGEST] for i in range(count)]
    return texts


def _choices(tree: Tree, op: Any, argument: Any, full: bool) -> list[str]:
    if op is parser.LITERAL:
        return [chr(argument)]
    if op is parser.ANY:  # Alone it is mostly a dot that was not escaped, and repeated a gap.
        return ["." if len(tree) > 1 else " "]
    if op in (parser.IN, parser.NOT_LITERAL):
        return [next(filter(alone(tree.state, op, argument).match, _ALPHABET), "")]
    if op in REPEATS:
        least, most, body = argument
        rounds = min(max(least, full), most, LONGEST)
        return [(text * rounds)[:LONGEST] for text in _texts(body, full)] if rounds else [""]
    if op is parser.ASSERT_NOT:
        return [""]
    texts = (text for inner in inside(op, argument) for text in _texts(inner, full))
    return list(islice(texts, MOST_SAMPLES)) or [""]
