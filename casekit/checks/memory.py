"""What was found in a case before, under keys that name everything it depends on."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache as once
from pathlib import Path
from typing import Any

from casekit import cache
from casekit.findings import Finding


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
