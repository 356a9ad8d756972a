"""What a script may leave behind in the engine, read from its text."""

import re
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|('[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|[\w.*$]+|\S)""", re.DOTALL
)
_WORD = re.compile(r"\w+")
_WRITES = {"insert", "update", "delete", "into"}
_ACTS = re.compile(r"run_metric|import|create_(view_)?function|experimental_memoize|pragma_\w+")


@dataclass(frozen=True)
class Script:
    modules: tuple[str, ...]
    """What it includes before it does anything else."""
    only_reads: bool
    """After those includes it has only SELECT statements, which change nothing."""


def read_script(sql: str) -> Script:
    statements: list[list[str]] = [[]]
    for token in filter(None, _TOKEN.findall(sql)):
        if token == ";":
            statements.append([])
        else:
            statements[-1].append(token)
    modules: list[str] = []
    rest: list[list[str]] = []
    for tokens in filter(None, statements):
        lower = [token.lower() for token in tokens]
        if not rest and lower[:-1] == ["include", "perfetto", "module"]:
            modules.append(tokens[-1])
        else:
            rest.append(lower)
    return Script(tuple(modules), all(map(_only_reads, rest)))


def _only_reads(tokens: list[str]) -> bool:
    words = _WORD.findall(" ".join(token for token in tokens if token[0] != "'"))
    return (
        tokens[0] in ("select", "with", "values")
        and _WRITES.isdisjoint(tokens)
        and not any(map(_ACTS.fullmatch, words))
    )
