"""Converting the trials that Perfetto's runner stored, with the agents' own event readers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from msgspec import Struct, structs

from casekit.files import write_atomic
from casekit.grading.check import Question, Target, Verdict, Work
from casekit.grading.score import grade
from casekit.hashing import value_sha256
from casekit.results.folder import read_record, read_run_config
from casekit.results.gradings import GraderResult, Grading, StoredVerdict
from casekit.results.perfetto import by_exit_code, with_outcome
from casekit.results.records import Meta
from casekit.results.store import TrialFolder
from casekit.suite.case import Case, Grader
from runner.agents import is_agent, read_session
from runner.agents.session import Session
from runner.outcome import RULES, Ending, reason
from runner.scoring.ending import Reach, decide_ending
from runner.scoring.indicators import indicators
from runner.scoring.judge import question_key

ORIGINAL = "grading.perfetto.json"

JUDGE = "perfetto"
"""The name of its judge, whose model it does not record."""
JUDGED_CHARACTERS = 20_000

_SANDBOXES = ("bwrap", "sandbox-exec")


class _Command(Struct):
    cmd: list[str] = []


def convert_grading(grading: Grading, meta: Meta, path: Path) -> Grading:
    """Its verdicts and indicators, with the outcome and the indicators that it lacks."""
    folder = TrialFolder(path)
    if not is_agent(meta.agent) or not folder.transcript.exists():
        return by_exit_code(grading, meta, path)
    meta, session = convert_attempt(folder, meta, None)
    ending = Ending(meta.ending or "")
    rule, ours = RULES[ending], indicators(replace(session, ending=ending), meta, False)
    grading = structs.replace(grading, indicators={**ours, **grading.indicators})
    return with_outcome(grading, meta, rule.outcome, reason(ending, meta.detail), rule.limit)


def convert_attempt(folder: TrialFolder, meta: Meta, case: Case | None) -> tuple[Meta, Session]:
    """Its meta.json with what ours would add, and its session. Nothing is written."""
    transcript = folder.transcript.read_bytes()
    session = read_session(meta.agent, transcript, folder.stderr(), meta.exit_code, meta.timed_out)
    config, words = read_run_config(folder.path.parents[2]), _command(folder.path)
    assets = tuple(filter(None, [config.vars.get("assets")]))
    sandboxed = all(Path(word).name in _SANDBOXES for word in words[:1])
    reach = Reach(assets, config.hidden.get("subtrees", ()), sandboxed)
    ended = decide_ending(session, None, reach, case)
    meta = structs.replace(
        meta,
        ending=ended.ending,
        detail=ended.detail,
        assets=assets,
        prompt_sha256=value_sha256(case.prompt) if case and _has_prompt(words, case) else None,
    )
    return meta, session


def _command(folder: Path) -> list[str]:
    path = folder / "command.json"
    return [word.strip() for word in read_record(path, _Command).cmd] if path.exists() else []


def _has_prompt(words: list[str], case: Case) -> bool:
    """The prompt is an argument of the stored command, for Codex after the system prompt."""
    return not words or any(f"\n\n{word}".endswith(f"\n\n{case.prompt}") for word in words)


def keep_original(folder: TrialFolder) -> None:
    """Copy a grading.json of Perfetto's runner aside, before it is replaced."""
    stored = folder.grading()
    if stored and stored.format_version is None:
        write_atomic(folder.path / ORIGINAL, (folder.path / "grading.json").read_bytes())


def carry_over(folder: TrialFolder, case: Case, work: Work) -> dict[str, Verdict]:
    """Keep what only the original grading holds.

    Its judge's verdicts go to verdicts.json. Its verdicts on files are returned, by grader.
    """
    keep_original(folder)
    if not (folder.path / ORIGINAL).exists():
        return {}
    original = read_record(folder.path / ORIGINAL, Grading)
    results = {(result.name, result.type): result for result in original.graders}
    pairs = [(g, results[g.name, g.type]) for g in case.graders if (g.name, g.type) in results]
    # Its judge read another text if it cut the answer, or left out a short closing message.
    read = min(JUDGED_CHARACTERS, original.indicators.get("final_chars") or JUDGED_CHARACTERS)
    if not folder.verdicts() and len(work.transcript.final_answer) <= read:
        judged = [pair for pair in pairs if pair[0].check.needs_judge]
        if entries := [entry for pair in judged for entry in _judges_verdict(*pair, work)]:
            folder.keep_verdicts(entries)
    return {} if folder.workspace.is_dir() else dict(_file_verdicts(pairs))


def _judges_verdict(grader: Grader, result: GraderResult, work: Work) -> list[StoredVerdict]:
    """Its criteria were not stored. They are taken to be today's, so that a later edit shows."""
    passed = result.passed if result.evidence.startswith("judge:") else None
    entries = []

    def record(question: Question) -> Verdict:
        entries.append(StoredVerdict(question_key(question), JUDGE, passed, result.evidence, None))
        return Verdict(passed, result.evidence)

    grade(grader, work, record)
    return entries


def _file_verdicts(pairs: list[tuple[Grader, GraderResult]]) -> Iterator[tuple[str, Verdict]]:
    """Its verdicts on files, where the grader still looks for the same thing.

    Its workspaces are never read: they are temporary, and shared by results folders of one name.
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
