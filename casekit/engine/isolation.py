"""Telling when earlier queries cannot reach a query, so that the tables need not be restored.

Restoring is cheap, but every module then has to be included again, which takes seconds on a large
trace. The reasoning rests on one fact: a module of the standard library only adds names.
"""

import re
from collections.abc import Set
from dataclasses import dataclass, field

from casekit.engine.sql import tokens

NAMES_SQL = """
SELECT name FROM sqlite_master
UNION ALL SELECT name FROM pragma_function_list
UNION ALL SELECT name FROM pragma_module_list
"""

_WORD = re.compile(r"\w+")
_READS = {"select", "with", "values"}
_WRITES = {"insert", "update", "delete", "into"}
_ACTS = re.compile(r"run_metric|import|create_(view_)?function|experimental_memoize|pragma_\w+")
_LISTS_NAMES = re.compile(r"sqlite_\w+|perfetto_table\w+|__intrinsic_\w+|sqlstats")
_CHANGING = re.compile(r"random|randomblob|current_(date|time|timestamp)")
_FILE_STATEMENTS = {"attach", "vacuum"}
_FILE_FUNCTIONS = {"export_json", "write_file"}


@dataclass(frozen=True)
class Script:
    modules: tuple[str, ...]
    """What it includes before it does anything else."""
    words: frozenset[str]
    """All words after those includes, strings too, since SQLite takes a string for a name."""
    only_reads: bool
    """The rest is SELECT statements that change nothing."""
    names_all_it_needs: bool
    """It only reads, and calls no macro (they cannot be listed), and lists no tables."""
    uses_files: bool
    is_repeatable: bool
    """It reads no clock and no random number."""
    gives_rows: bool
    """Its last statement is not one that only creates, drops or includes."""

    @property
    def turn(self) -> tuple[object, ...]:
        """Scripts that run in this order need few restores."""
        return not self.only_reads, self.names_all_it_needs, len(self.modules), self.modules


def read_script(sql: str) -> Script:
    modules: list[str] = []
    rest: list[list[str]] = []
    for statement in _statements(sql):
        lower = [token.lower() for token in statement]
        if not rest and lower[:-1] == ["include", "perfetto", "module"]:
            modules.append(statement[-1])
        else:
            rest.append(lower)
    said = [token for statement in rest for token in statement]
    words = frozenset(_WORD.findall(" ".join(said)))
    code = set(_WORD.findall(" ".join(token for token in said if token[0] != "'")))
    verbs = {statement[0] for statement in rest}
    only_reads = verbs <= _READS and _WRITES.isdisjoint(said) and not _has(code, _ACTS)
    return Script(
        tuple(modules),
        words,
        only_reads,
        names_all_it_needs=only_reads and "!" not in said and not _has(words, _LISTS_NAMES),
        uses_files=bool(verbs & _FILE_STATEMENTS or words & _FILE_FUNCTIONS),
        is_repeatable="'now'" not in said and not _has(code, _CHANGING),
        gives_rows=bool(rest) and rest[-1][0] not in ("create", "drop", "include"),
    )


@dataclass
class Leftovers:
    """What queries have left in an engine since its tables were last restored."""

    unknown: bool = False
    modules: set[str] = field(default_factory=set)
    names: set[str] | None = field(default_factory=set)
    """What `modules` added. None where the engine was not asked."""

    def can_reach(self, script: Script, provided: Set[str]) -> bool:
        """`provided` are names that the script's own modules are known to bring."""
        if self.unknown:
            return True
        if self.modules.issubset(script.modules):
            return False
        if self.names is None or not script.names_all_it_needs:
            return True
        return not self.names & script.words <= provided


def _statements(sql: str) -> list[list[str]]:
    statements: list[list[str]] = [[]]
    for token in (found[0] for found in tokens(sql)):
        if token == ";":
            statements.append([])
        else:
            statements[-1].append(token)
    return [statement for statement in statements if statement]


def _has(words: Set[str], pattern: re.Pattern[str]) -> bool:
    return any(map(pattern.fullmatch, words))
