"""The unit of a column of the author's query, as far as its name and its expression tell."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

from casekit.engine.sql import definitions

TIMES = ("ns", "us", "ms", "s")

UNITS = {
    **{unit.lower(): unit for unit in (*TIMES, "KB", "KiB", "MB", "MiB", "GB", "GiB")},
    **{unit.lower(): unit for unit in ("Hz", "kHz", "MHz", "GHz")},
    **dict.fromkeys(("sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("pct", "percent"), "%"),
    "millis": "ms",
    "bytes": "B",
}
"""By the last word of a column's name."""

_COUNTS = dict.fromkeys(("n", "count", "cnt"), "count")
_OF_THE_TRACE = {"ts": "ns", "dur": "ns", "size": "B", "depth": "count", "cpu": "count"}
"""What the trace's own columns hold. As the name of a result, such a word proves nothing."""

_NANOSECONDS_OVER = {1e3: "us", 1e6: "ms", 1e9: "s"}
_KEEP_THE_UNIT = {
    *("sum", "total", "avg", "min", "max", "abs", "round", "cast", "coalesce", "ifnull"),
    *("as", "real", "int", "integer", "float", "double", "distinct"),
}
_WORD = re.compile(r"(?<![\w.])(?:[a-z_]\w*\.)?([a-z_]\w*)")
_COUNT = re.compile(r"count *\([^()]*\)")
_SCALED_SUM = re.compile(r"\w*\((?:[^/()]|\([^/()]*\))*\)(?: */ *[\w.]+)+")
_ROUNDED = re.compile(r"^round\((.*?)(?:, *\d+)?\)$")
_UNREADABLE = "unreadable()"


@dataclass(frozen=True)
class SelectedColumn:
    sql: str
    name: str

    @cached_property
    def expression(self) -> str:
        """In lower case, with each name that the query defines replaced by its definition."""
        name = self.name.lower()
        return _expanded(self.sql, name, ()) or _substituted(self.sql, name, ())

    @property
    def is_aggregate(self) -> bool:
        return bool(re.search(r"\b(count|sum|total|avg|min|max) *\(", self.expression))

    @property
    def is_timestamp(self) -> bool:
        return "-" not in self.expression and "ts" in re.findall(r"[a-z]+", self.expression)

    @property
    def is_tally(self) -> bool:
        """Whether it certainly counts things."""
        is_count = self.named == "count" or _COUNT.fullmatch(self.expression.strip())
        return bool(is_count) and self.unit == "count"

    @property
    def named(self) -> str | None:
        """The unit that its name ends in. A rate such as `calls_per_s` has none."""
        *words, last = self.name.lower().split("_")
        return None if words[-1:] == ["per"] else (UNITS | _COUNTS).get(last)

    @property
    def computed(self) -> str | None:
        """The unit of its expression. None with an unknown column or function, or odd scaling."""
        expression = re.sub(r"\btrace_dur\(\)", "dur", _COUNT.sub("n", self.expression))
        words = [word for word in _WORD.findall(expression) if word not in _KEEP_THE_UNIT]
        known = UNITS | _COUNTS | _OF_THE_TRACE
        units = {known.get(word.rpartition("_")[2]) for word in words}
        is_opaque = set(re.findall(r"(\w+) *\(", expression)) - _KEEP_THE_UNIT
        if is_opaque or None in units or len(units) > 1 or re.search(r"[<>=]|_per_", expression):
            return None
        scaling = re.findall(r"[*/] *[\w.]*", expression)
        if not scaling:
            return next(iter(units), "count")
        is_division = all(re.fullmatch(r"/ *\d+(\.\d*)?(e\d)?", step) for step in scaling)
        # Of several terms, each would have to be scaled alike.
        is_one_term = len(words) == 1 or _SCALED_SUM.fullmatch(_ROUNDED.sub(r"\1", expression))
        if units == {"ns"} and is_division and is_one_term:
            return _NANOSECONDS_OVER.get(math.prod(float(step[1:]) for step in scaling))
        return None

    @property
    def unit(self) -> str | None:
        """None where it is in doubt: neither tells, or the two differ."""
        named, computed = self.named, self.computed
        if named and computed in (None, "count", named):
            return named
        return None if named else computed


def _expanded(sql: str, name: str, seen: tuple[str, ...]) -> str | None:
    """What the query defines `name` as. None for a column of the trace."""
    found = [] if name in seen else [each.lower() for each in definitions(sql, name)]
    # `max(dur) AS dur` around an inner `dur` leaves its unit as it is.
    changing = [each for each in found if not re.fullmatch(rf"\w*\(?(\w+\.)?{name}\)?", each)]
    if len(changing) > 1 or "" in found:
        return _UNREADABLE
    return _substituted(sql, (changing or found)[0], (*seen, name)) if found else None


def _substituted(sql: str, expression: str, seen: tuple[str, ...]) -> str:
    def definition(word: re.Match[str]) -> str:
        is_function = expression[word.end() :].lstrip().startswith("(")
        inner = None if is_function else _expanded(sql, word[1], seen)
        return f"({inner})" if inner else word[0]

    return _WORD.sub(definition, expression)
