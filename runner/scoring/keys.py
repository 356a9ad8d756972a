"""Hashes of what a grading is made from, which tell whether a stored one is current."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import casekit.grading
import runner.agents
import runner.scoring
from casekit.grading.types import provider
from casekit.hashing import value_sha256
from casekit.results.keys import grading_key
from casekit.results.store import TrialFolder
from casekit.suite.case import Case

_SOURCES = ("meta.json", "transcript.jsonl", "verdicts.json", "labels.json")


@dataclass(frozen=True)
class Keys:
    grading: str
    code: str
    rules: str
    """The first half of `source_key`."""
    graders: Mapping[str, str]
    """By name, the rules of each grader that reads only the answer, and no other's verdict."""

    @classmethod
    def of(cls, case: Case, judge: str | None, suite: str) -> "Keys":
        """`suite` is a hash of the settings that hold for every case."""
        grading, code = grading_key(case, judge), code_key(case)
        common = [code, suite, case.prompt]
        truth = {grader.name: repr(grader.truth) for grader in case.graders}
        is_linked = any(grader.fact and grader.fact.depends_on_names for grader in case.graders)
        graders = {
            g.name: value_sha256([common, judge, g.settings, truth[g.name]])[:16]
            for g in case.graders
            if g.check.needs_only_text and not is_linked
        }
        return cls(grading, code, value_sha256([common, grading, truth])[:32], graders)


def files_key(folder: TrialFolder) -> str:
    """The second half of `source_key`."""
    return hashlib.sha256(b"".join(filter(None, map(folder.read, _SOURCES)))).hexdigest()[:32]


def code_key(case: Case) -> str:
    """A hash of the code that turns a transcript into the case's verdicts, on any machine."""
    ours = [package.__path__[0] for package in (casekit.grading, runner.agents, runner.scoring)]
    added = set(filter(None, (provider(grader.type) for grader in case.graders)))
    theirs = sorted((version, source_hash(path)) for version, path in added)
    return value_sha256([*map(source_hash, ours), *theirs])


@cache
def source_hash(place: str | Path) -> str:
    path = Path(place)
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
