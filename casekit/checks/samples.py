"""Short texts that a pattern is likely to match, one for each of its alternatives."""

import string
from itertools import islice
from typing import Any

from casekit.checks.lint.pattern_tree import REPEATS, Tree, alone, inside, parser, tree_of

MOST_SAMPLES = 64
LONGEST = 300
_ALPHABET = " a5." + string.printable + "µé中"


def samples_of(pattern: str, flags: str) -> list[str]:
    """First with every optional part, then with none. What a pattern forbids is not heeded."""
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
