"""Grading a trial that Perfetto's runner stored, without losing what only its grading holds."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import Struct

from casekit.files import write_atomic
from casekit.grading.check import Question, Verdict
from casekit.grading.score import grade
from casekit.grading.target import Target
from casekit.results.folder import read_record
from casekit.results.gradings import GraderResult, Grading
from casekit.suite.case import Case, Grader
from runner.scoring.grading import StoredAttempt, work_of
from runner.scoring.verdicts import Judging, Ruling, VerdictCache

ORIGINAL = "grading.perfetto.json"

JUDGE = "perfetto"
"""The name of its judge, whose model it does not record."""
JUDGED_CHARACTERS = 20_000

_SANDBOXES = ("bwrap", "sandbox-exec")


class _Command(Struct):
    cmd: list[str] = []


def was_asked(folder: Path, prompt: str) -> bool:
    """The prompt is an argument of the stored command, for Codex after the system prompt."""
    words = _command(folder)
    return not words or any(word == prompt or word.endswith(f"\n\n{prompt}") for word in words)


def _command(folder: Path) -> list[str]:
    path = folder / "command.json"
    return [word.strip() for word in read_record(path, _Command).cmd] if path.exists() else []


def taken_over(attempt: StoredAttempt, stored: Grading | None, case: Case) -> StoredAttempt:
    """Keeps the original grading beside ours, and brings along the verdicts that still hold."""
    folder = attempt.folder
    sandboxed = all(Path(word).name in _SANDBOXES for word in _command(folder.path)[:1])
    attempt = replace(attempt, sandboxed=sandboxed)
    path = folder.path / ORIGINAL
    if stored and stored.format_version is None:
        write_atomic(path, (folder.path / "grading.json").read_bytes())
    if not path.exists():
        return attempt
    original = read_record(path, Grading)
    results = {(result.name, result.type): result for result in original.graders}
    pairs = [(g, results[g.name, g.type]) for g in case.graders if (g.name, g.type) in results]
    # Its judge read another text if it cut the answer, or left out a short closing message.
    read = min(JUDGED_CHARACTERS, original.indicators.get("final_chars") or JUDGED_CHARACTERS)
    if not folder.verdicts() and len(attempt.session.transcript.final_answer) <= read:
        for grader, result in pairs:
            if grader.type == "llm":
                _adopt(attempt, grader, result)
    if folder.workspace.is_dir():
        return attempt
    return replace(attempt, settled=dict(_file_verdicts(pairs)))


def _adopt(attempt: StoredAttempt, grader: Grader, result: GraderResult) -> None:
    """Its criteria were not stored. They are taken to be today's, so that a later edit shows."""
    given = result.evidence.startswith("judge:")

    def stored(question: Question) -> Ruling:
        return Ruling(Verdict(result.passed if given else None, result.evidence), cost_usd=None)

    grade(grader, work_of(attempt), VerdictCache(attempt.folder, Judging(JUDGE, stored)))


def _file_verdicts(pairs: list[tuple[Grader, GraderResult]]) -> Iterator[tuple[str, Verdict]]:
    """Its workspaces are temporary, and shared by all results folders of one name.

    So they are never read, and a verdict on a file stands where the grader looks for the same.
    """
    for grader, result in pairs:
        settings, (found, _, said) = grader.settings, result.evidence.partition(" ")
        if grader.type == "file_exists" and said == f"file(s) match {settings['path']}":
            yield grader.name, Verdict(result.passed, result.evidence)
        elif grader.type == "regex" and (path := Target.parse(settings).path):
            same = said.startswith(f"match(es) for /{settings['pattern']}/ in ") and path in said
            agrees = (found != "0") == result.passed
            if same and agrees and settings.get("match", "contains") == "contains":
                yield grader.name, Verdict(result.passed, result.evidence)
