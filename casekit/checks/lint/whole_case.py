"""Faults of a case as a whole: its files' names, its prompt, and what is scored."""

import fnmatch
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath

from casekit.findings import Finding, Rule
from casekit.suite.case import Case, Grader
from casekit.suite.case_folder import Snapshot
from casekit.suite.document import FINDINGS, Source
from casekit.text import clipped, closest, did_you_mean, listing

MISSING_FRONTMATTER = Rule(
    "missing-frontmatter",
    "error",
    """A grader does not start with a `---` line, or a prompt has settings that do not. They would
    be read as text, and the agent would get them in its prompt. A prompt with no settings needs no
    frontmatter. Every `.md` file in `graders/` is a grader, a README too.""",
)
_PROMPT_SETTING = re.compile(
    r"^(?:files:\s*(?:\[|- )|tags: *\[|(?:runs|timeout_seconds): *\d+\s*$)"
    r"|^name: .*\r?\n(?:\w+: .*\n)*+[-—–]+\s*$",
    re.MULTILINE,
)
_OUTSIDE_CODE = re.compile(r"(?s)(?<=\n)```.*?\n```")


def missing_frontmatter(kind: str, source: Source) -> Finding | None:
    if source.start or (
        kind == "prompt" and not _PROMPT_SETTING.search(_OUTSIDE_CODE.sub("", source.body[:2000]))
    ):
        return None
    lost = "its settings are sent to the agent as text" if kind == "prompt" else "it has no `type`"
    return MISSING_FRONTMATTER.at(
        source.path,
        1,
        f"The file does not start with `---`, so {lost}. Put the settings first, between two "
        "lines of `---`.",
    )


MISNAMED_FILE = Rule(
    "misnamed-file",
    "error",
    """A file or folder would be skipped because of its name: `Prompt.md`, `prompt.txt`,
    `grader/`, `graders/size.yaml`, or a grader that lies beside prompt.md. A case is `prompt.md`
    and `graders/NAME.md`.""",
)


def misnamed_file(snapshot: Snapshot, staged: Sequence[str]) -> Iterator[Finding]:
    folder, names = snapshot.folder, [name for name in snapshot.names if name not in staged]
    if "prompt.md" not in snapshot.contents:
        near = next((name for name in names if closest(name.split(".")[0], ["prompt"])), None)
        advice = f"Rename `{near}`." if near else "Add one."
        message = f"The folder has no `prompt.md`, so it cannot run. {advice}"
        yield MISNAMED_FILE.at(folder / (near or "prompt.md"), 1, message)
    for name in names:
        if name.endswith("/") and name != "graders/" and closest(name[:-1], ["graders"]):
            message = f"`{name}` is skipped. Graders are read from `graders/`."
            yield MISNAMED_FILE.at(folder / name, 1, message)
    for name in snapshot.strays():
        if name not in staged:
            meant = f"graders/{PurePosixPath(name).stem.removesuffix('.md')}.md"
            message = f"`{name}` looks like a grader, and is skipped. Name it `{meant}`."
            yield MISNAMED_FILE.at(folder / name, 1, message)


NO_SCORED_GRADER = Rule(
    "no-scored-grader",
    "error",
    """The case has no grader, or each has `scored: false`. Its trials would cost money and have no
    score.""",
)


def no_scored_grader(case: Case) -> Iterator[Finding]:
    if not any(grader.scored for grader in case.graders):
        cause = "Every grader has `scored: false`" if case.graders else "The case has no grader"
        message = f"{cause}, so no trial can get a score. Add a scored one as graders/NAME.md."
        yield NO_SCORED_GRADER.at(case.prompt_path, 1, message)


EMPTY_PROMPT = Rule(
    "empty-prompt",
    "error",
    "prompt.md has no text below its frontmatter, so the agent would be asked nothing.",
)


def empty_prompt(source: Source) -> Iterator[Finding]:
    if not source.body:
        message = "The prompt is empty. Write the question below the closing `---`."
        yield EMPTY_PROMPT.at(source.path, source.line_at(len(source.head)), message)


UNSTAGED_FILE = Rule(
    "unstaged-file",
    "warning",
    """The prompt mentions `./NAME.EXT` or a trace's file name, and nothing under `files` puts it
    in the workspace. A file that the agent is told to write, or that a grader reads, gets no
    finding.""",
)
_PATH = r"[\w-]++(?:[./][\w-]++)*"
_TRACE = r"pftrace|perfetto[-_]trace|pb|hprof|systrace"
_MENTION = re.compile(
    rf"(?<![\w./:@~-])(?:\./({_PATH}\.[A-Za-z][\w-]*+)|({_PATH}\.(?:{_TRACE})(?:\.gz)?))"
    r"(?![\w/-]|\.\w)",
    re.ASCII,
)
_TOLD_TO_WRITE = re.compile(
    r"\b(?:write|save|create|produce|put|store|export|convert|generate|output|record|leave)\b"
    r"(?:[^.?!]|[.?!](?=\S))*\Z",
    re.IGNORECASE,
)


def unstaged_file(case: Case, source: Source) -> Iterator[Finding]:
    staged = [file.dst for file in case.files]
    text = source.text[source.end :]
    for name in sorted(staged, key=len, reverse=True):
        own = rf"(?<![\w./-])(?:\./)?{re.escape(name)}(?![\w-]|\.\w)"
        text = re.sub(own, lambda found: "\0" * len(found[0]), text, flags=re.ASCII)
    known = [*staged, *(posixpath.basename(name) for name in staged), *_graded(case.graders)]
    for found in islice(_MENTION.finditer(text), FINDINGS):
        name = found[1] or found[2]
        if name in known or any(fnmatch.fnmatchcase(name, glob) for glob in _graded(case.graders)):
            continue
        known.append(name)
        if not _TOLD_TO_WRITE.search(text[max(found.start() - 200, 0) : found.start()]):
            there = f" It has {listing(staged[:8], 'and')}." if staged else " Add it under `files`."
            yield UNSTAGED_FILE.at(
                source.path,
                source.line_at(len(source.head) + found.start()),
                f"The prompt mentions `{clipped(name)}`, and the workspace will not have it."
                f"{did_you_mean(name, staged) or there}",
            )


def _graded(graders: Sequence[Grader]) -> Iterator[str]:
    """The paths and globs that graders read."""
    for grader in graders:
        for settings in (grader.settings, grader.settings.get("target")):
            if isinstance(settings, dict) and "path" in settings:
                yield posixpath.normpath(settings["path"]).replace("**/", "*")
