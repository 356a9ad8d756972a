"""Putting a draft in its folder."""

import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from casekit.authoring.draft import Draft, Page, trace_extensions
from casekit.errors import CasekitError
from casekit.files import shown, write_atomic
from casekit.findings import InvalidFile
from casekit.hashing import file_sha256, value_sha256
from casekit.suite.document import read_markdown
from casekit.suite.edit import markdown
from casekit.suite.load import Suite, grader_files

PROMPT = "prompt"
"""The key of prompt.md in `recipe.wrote`, beside the graders' names."""

BODY = "body"

_ID = re.compile(r"\w[\w.+@-]{0,119}")

Saved = Literal["wrote", "replaced", "unchanged"]


class Differs(CasekitError):
    """The case exists, and is not what would be written."""


def case_folder(suite: Suite, case_id: str) -> Path:
    if not _ID.fullmatch(case_id):
        raise CasekitError(
            f"{case_id!r} cannot be a case's id, which is its folder's name. "
            "Use up to 120 letters, digits, dots, hyphens and underscores, as in anr-why."
        )
    present = (folder for folder in suite.case_folders() if folder.name == case_id)
    return next(present, suite.cases_folder / case_id)


def parts(page: Page) -> dict[str, Any]:
    """What an author can edit, piece by piece."""
    return {**page.settings, BODY: page.body}


def mark(key: str, value: object) -> str:
    """A short hash that starts with the key's own, so that it also shows a deleted key."""
    return value_sha256(key)[:3] + value_sha256(value)[:5]


def was_written(key: str, marks: str) -> bool:
    """Whether the page had the key, with whatever value."""
    return any(each[:3] == mark(key, None)[:3] for each in marks.split())


def marks(page: Page) -> str:
    return " ".join(mark(key, value) for key, value in parts(page).items())


def prompt_page(draft: Draft) -> Page:
    """The draft's prompt.md, without `files` and `recipe`."""
    hint = {"hint": draft.hint} if draft.hint else {}
    return Page({"name": draft.title, "tags": list(draft.tags), **hint}, draft.question)


def record(draft: Draft) -> dict[str, Any]:
    """The prompt's `recipe`."""
    pages = {PROMPT: prompt_page(draft), **draft.graders}
    return {**draft.parameters, "wrote": {name: marks(page) for name, page in pages.items()}}


@dataclass(frozen=True)
class _Input:
    src: str
    sha256: str
    copy: tuple[Path, Path] | None = None
    """From where to where, if the suite needs a copy that it does not have yet."""


def save(draft: Draft, folder: Path, suite: Suite, force: bool) -> Saved:
    """Writes the case. The author's graders, the traces and baseline.json stay, even if forced."""
    inputs = {dst: _place(path, dst, folder, suite) for dst, path in draft.inputs.items()}
    files = [{"src": i.src, "dst": dst, "sha256": i.sha256} for dst, i in inputs.items()]
    prompt = prompt_page(draft)
    pages = {folder / "graders" / f"{name}.md": page for name, page in draft.graders.items()}
    # The prompt comes last: until it is there, the folder is no case.
    settings = {**prompt.settings, "files": files, "recipe": record(draft)}
    pages[folder / "prompt.md"] = Page(settings, prompt.body)
    stale = [path for path in _generated(folder) if path not in pages]
    changed = [path for path, page in pages.items() if _saved(path) != page]
    copies = [i.copy for i in inputs.values() if i.copy]
    existed = (folder / "prompt.md").exists() or any(path.exists() for path in changed)
    if existed and (changed or stale) and not force:
        differing = ", ".join(path.name for path in (*changed, *stale))
        raise Differs(
            f"{shown(folder)} exists and differs ({differing}). Add --force to replace it, "
            "or run `casekit refresh`, which keeps your edits."
        )
    for source, copy in copies:
        _copy(source, copy)
    for path in stale:
        path.unlink()
    for path in changed:
        write_atomic(path, markdown(pages[path].settings, pages[path].body))
    if not (changed or stale or copies):
        return "unchanged"
    return "replaced" if existed else "wrote"


def _saved(path: Path) -> Page | None:
    """The page on disk, parsed, so that comments, quotes and line ends make no difference."""
    try:
        document = read_markdown(path)
    except (FileNotFoundError, InvalidFile):
        return None
    return Page(document.data, document.body) if isinstance(document.data, dict) else None


def recorded_prompt(folder: Path) -> Mapping[str, Any]:
    """The frontmatter of the prompt that is there, as far as it can be read."""
    page = _saved(folder / "prompt.md")
    return page.settings if page else {}


def _generated(folder: Path) -> list[Path]:
    """The graders that a recipe wrote. Where no prompt says which, every one is replaced."""
    recipe = recorded_prompt(folder).get("recipe")
    wrote = recipe.get("wrote") if isinstance(recipe, dict) else None
    graders = grader_files(folder)
    return [path for path in graders if path.stem in wrote] if isinstance(wrote, dict) else graders


def _place(trace: Path, dst: str, folder: Path, suite: Suite) -> _Input:
    sha256, repo = file_sha256(trace), suite.variables.values["repo"]
    # A link under {repo} counts as being there, wherever it leads.
    for path in (trace.parent.resolve() / trace.name, trace.resolve()):
        for base, prefix in ((folder, ""), (Path(repo), "{repo}/")):
            if path.is_relative_to(base):
                inner = path.relative_to(base).as_posix()
                if not re.search(r"\$[\w{]|\{\w+\}", inner) and inner.isprintable():
                    return _Input(prefix + inner, sha256)
    if (folder / dst).is_file() and file_sha256(folder / dst) == sha256:
        return _Input(dst, sha256)
    # Named by its content, a trace is stored once for all the suite's cases.
    place = ".".join([f"traces/{sha256[:16]}", *trace_extensions(trace)])
    copy = suite.root / place
    is_there = copy.is_file() and file_sha256(copy) == sha256
    return _Input(f"{{evals}}/{place}", sha256, None if is_there else (trace, copy))


def _copy(source: Path, copy: Path) -> None:
    copy.parent.mkdir(parents=True, exist_ok=True)
    temporary = copy.with_name(f".{copy.name}.{os.getpid()}.tmp")
    try:
        shutil.copyfile(source, temporary)
        temporary.replace(copy)
    finally:
        temporary.unlink(missing_ok=True)
