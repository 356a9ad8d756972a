"""Finding a short text on which a pattern backtracks for practically ever.

Nothing is timed. Where a pattern fails on a text, a backtracking matcher tries every way through
it, and those ways can be counted, position by position, without walking them.
"""

import string
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from casekit.checks.lint.pattern_tree import REPEATS, Tree, alone, inside, items, parser, tree_of

REPETITIONS = 48
TOO_MANY_WAYS = 10**8
_LOOPS = 8
"""A repeat with a lower bound than this cannot reach TOO_MANY_WAYS on so short a text."""
_MOST_WORK = 400_000
_MOST_UNITS = 12
_ALPHABET = "a1 " + string.printable + "é中"
_CHARACTERS = (parser.LITERAL, parser.NOT_LITERAL, parser.ANY, parser.IN)

Ways = Counter[int]
"""By position in the text, the number of ways to get there."""


@dataclass(frozen=True)
class Attack:
    lead: str
    unit: str
    end: str

    @property
    def text(self) -> str:
        return self.lead + self.unit * REPETITIONS + self.end


@lru_cache(maxsize=1024)
def find_attack(pattern: str, flags: str) -> Attack | None:
    tree = tree_of(pattern, flags)
    counter = _Counter(tree)
    try:
        for lead, body in counter.loops(tree, ""):
            for unit in (unit for unit in counter.units(body) if counter.splits(body, unit)):
                for end in ("!", "\n!", "a", ""):
                    if counter.runs_away(attack := Attack(lead, unit, end)):
                        return attack
    except _GiveUp:
        pass
    return None


class _GiveUp(Exception):
    """The count would take too long, or needs a back-reference. The graders' time limit remains."""


def _has_choice(tree: Tree) -> bool:
    return any(op is parser.BRANCH or (op in REPEATS and a[0] != a[1]) for op, a in items(tree))


class _Counter:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.leaves: dict[str, Any] = {}
        self.work = 0
        self.text = ""
        self.known: dict[tuple[int, int], tuple[Ways, int]] = {}

    def loops(self, tree: Tree, lead: str) -> Iterator[tuple[str, Tree]]:
        """The body of each repeat that has a choice inside, with a text that leads up to it."""
        if not any(op in REPEATS and a[1] >= _LOOPS and _has_choice(a[2]) for op, a in items(tree)):
            return
        for item in tree:
            if item[0] in REPEATS and item[1][1] >= _LOOPS and _has_choice(item[1][2]):
                yield lead, item[1][2]
            for inner in inside(*item):
                yield from self.loops(inner, lead)
            lead += self.sample([item], optional=False)

    def units(self, body: Tree) -> list[str]:
        """Texts that one round of a repeat, or of a part of it, matches."""
        parts = [body, *(inner for item in items(body) for inner in inside(*item))]
        samples = (self.sample(part, optional) for part in parts for optional in (False, True))
        texts = [text for text in dict.fromkeys(samples) if 0 < len(text) <= 12]
        return sorted(dict.fromkeys([*texts, *"".join(texts)]), key=len)[:_MOST_UNITS]

    def sample(self, tree: Tree, optional: bool) -> str:
        text = ""
        for op, argument in tree:
            self.spend(1)
            if op is parser.LITERAL:
                text += chr(argument)
            elif op in _CHARACTERS:
                text += next(filter(self.leaf(op, argument).match, _ALPHABET), "")
            elif op in REPEATS:
                text += self.sample(argument[2], optional) * min(max(argument[0], optional), 50)
            elif op in (parser.BRANCH, parser.SUBPATTERN, parser.ATOMIC_GROUP):
                text += self.sample(inside(op, argument)[0], optional)
        self.spend(len(text))
        return text

    def leaf(self, op: Any, argument: Any) -> Any:
        key = repr((op, argument))
        if key not in self.leaves:
            self.leaves[key] = alone(self.tree.state, op, argument)
        return self.leaves[key]

    def spend(self, work: int) -> None:
        self.work += work
        if self.work > _MOST_WORK:
            raise _GiveUp

    def splits(self, body: Tree, unit: str) -> bool:
        """Whether rounds of `body` match a short run of `unit` in several ways. Few do."""
        self.text, self.known = unit * _LOOPS, {}
        ends, _ = self.repeat((parser.MAX_REPEAT, (0, parser.MAXREPEAT, body)), 0)
        return max(ends.values()) > 1

    def runs_away(self, attack: Attack) -> bool:
        self.text, self.known = attack.text, {}
        ends, tried = self.sequence(self.tree, 0)
        return not ends and tried > TOO_MANY_WAYS

    def sequence(self, tree: Tree, start: int) -> tuple[Ways, int]:
        """The ways in which `tree` matches from `start`, and the steps to try them all."""
        ways, tried = Counter({start: 1}), 0
        for item in tree:
            ways, steps = self.advance(item, ways)
            tried += steps
            if not ways:
                break
        return ways, tried

    def advance(self, item: Any, ways: Ways, rounds_of: bool = False) -> tuple[Ways, int]:
        """`ways` carried over one item, or over one round, not empty, of the repeat `item`."""
        after: Ways = Counter()
        tried = 0
        for start, count in ways.items():
            key = (id(item[1][2] if rounds_of else item), start)
            if key not in self.known:
                step = self.sequence(item[1][2], start) if rounds_of else self.item(item, start)
                self.known[key] = step
            ends, steps = self.known[key]
            self.spend(len(ends) + 1)
            tried += count * steps
            for end, more in ends.items():
                if end > start or not rounds_of:
                    after[end] += count * more
        return after, tried

    def item(self, item: Any, start: int) -> tuple[Ways, int]:
        op, argument = item
        if op in _CHARACTERS or op is parser.AT:
            found = self.leaf(op, argument).match(self.text, start)
            return Counter([found.end()] if found else []), 1
        if op in (parser.ASSERT, parser.ASSERT_NOT):
            return self.look(op is parser.ASSERT, argument, start)
        if op in REPEATS:
            ways, tried = self.repeat(item, start)
        elif op in (parser.BRANCH, parser.SUBPATTERN, parser.ATOMIC_GROUP):
            each = [self.sequence(inner, start) for inner in inside(op, argument)]
            ways, tried = sum((ends for ends, _ in each), Counter()), sum(n for _, n in each)
        else:
            raise _GiveUp
        if ways and op in (parser.POSSESSIVE_REPEAT, parser.ATOMIC_GROUP):
            return Counter([max(ways)]), 1
        return ways, tried

    def look(self, wanted: bool, argument: Any, start: int) -> tuple[Ways, int]:
        direction, body = argument
        origin = start if direction > 0 else start - body.getwidth()[0]
        ends, tried = self.sequence(body, origin) if origin >= 0 else (Counter(), 1)
        return Counter([start] if bool(ends) == wanted else []), 1 if ends else tried

    def repeat(self, item: Any, start: int) -> tuple[Ways, int]:
        least, most, body = item[1]
        least = least if body.getwidth()[0] else 0
        ways, tried, rounds = Counter({start: 1}), 0, 0
        ends: Ways = Counter()
        while ways:
            # Once the number of rounds no longer matters, each position is left only once.
            unbounded = rounds >= least and most > len(self.text)
            leaving = Counter({(first := min(ways)): ways[first]}) if unbounded else ways
            if rounds >= least:
                ends.update(leaving)
            if rounds == most and not unbounded:
                break
            after, steps = self.advance(item, leaving, rounds_of=True)
            ways, tried, rounds = ways - leaving + after, tried + steps, rounds + 1
            self.spend(len(ways))
        return ends, tried
