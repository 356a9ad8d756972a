"""The cache of `validate`: what was found in a case, and the state of what that depends on."""

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache as once
from pathlib import Path
from typing import Any

from casekit import cache
from casekit.findings import Finding
from casekit.hashing import file_sha256, tree_sha256
from casekit.suite.case_folder import Snapshot
from casekit.suite.load import Suite


@dataclass(frozen=True)
class Mutants:
    total: int
    killed: int
    left_to_judge: int


@dataclass
class Record:
    """One case, as far as it has been checked with its files as they are now."""

    sources: list[str] = field(default_factory=list)
    """Each input's `src`, before variables are expanded."""
    ignored: dict[str, list[str]] = field(default_factory=dict)
    """By the name of a file in the case, the rules that it turns off."""
    has_prompt: bool = True
    repairable: int = 0
    mutants: Mutants | None = None
    findings: dict[str, list[Finding]] = field(default_factory=dict)
    """By check. Under `blocking`, the errors of the files that cannot be loaded."""
    depends: dict[str, str] = field(default_factory=dict)
    """By check, what besides the case's own files its findings hold for."""


def recall(key: str) -> Record | None:
    stored = cache.get(key)
    if stored is None:
        return None
    values = json.loads(stored)
    values["mutants"] = values["mutants"] and Mutants(**values["mutants"])
    values["findings"] = {
        check: [Finding(**{**each, "path": _path(each["path"])}) for each in findings]
        for check, findings in values["findings"].items()
    }
    return Record(**values)


def remember(key: str, record: Record) -> None:
    cache.put(key, json.dumps(record, default=_plain).encode())


_path = once(Path)


def _plain(value: Any) -> object:
    return str(value) if isinstance(value, Path) else vars(value)


def key_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class Inputs:
    """Looks at each file and condition once. A new one looks again."""

    def __init__(self, suite: Suite, native: Path | None) -> None:
        self.suite = suite
        self.native = native
        self._files: dict[str, str] = {}
        self._conditions: dict[str, str | None] = {}

    def of_truth(self, snapshot: Snapshot, sources: Iterable[str]) -> str:
        engine = self.native and self._file(str(self.native))
        return key_of(engine, self._staged(snapshot, sources))

    def of_baseline(self, snapshot: Snapshot, sources: Iterable[str]) -> str | None:
        """None where the evidence names another conditions file, whose state is not followed."""
        evidence = snapshot.contents.get("baseline.json")
        if evidence is None:
            return ""
        if re.search(rb'"conditions_file":\s*"', evidence):
            return None
        # Hashing a condition's assets takes time, so those that the file cannot name are left out.
        named = [name for name in self.suite.conditions if _may_name(evidence, name)]
        conditions = [(name, self._condition(name)) for name in named]
        return key_of(self._staged(snapshot, sources), conditions)

    def _staged(self, snapshot: Snapshot, sources: Iterable[str]) -> list[str]:
        expanded = map(self.suite.variables.expand, sources)
        return [self._file(s if s.startswith("/") else f"{snapshot.folder}/{s}") for s in expanded]

    def _file(self, name: str) -> str:
        if name not in self._files:
            self._files[name] = f"{name} {_state(Path(name))}"
        return self._files[name]

    def _condition(self, name: str) -> str | None:
        from casekit.results.keys import condition_key

        if name not in self._conditions:
            condition = self.suite.conditions[name]
            known = not condition.unavailable
            self._conditions[name] = (
                condition_key(condition, self.suite.variables) if known else None
            )
        return self._conditions[name]


def _may_name(evidence: bytes, name: str) -> bool:
    return not name.isascii() or json.dumps(name).encode() in evidence


def _state(path: Path) -> str:
    """The hash of a file or folder, or why it has none."""
    try:
        if path.is_dir() or (path.is_file() and path.suffix != ".sha256"):
            return tree_sha256(path)
    except OSError as error:
        return str(error)
    from casekit.engine.tracefile import absence

    return absence(path) or file_sha256(path)
