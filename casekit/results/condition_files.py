"""A condition's text files, stored with the results so that two versions can be compared."""

import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from casekit.files import write_atomic
from casekit.hashing import tree_entries
from casekit.results.records import RunConfig
from casekit.suite.conditions import Condition
from casekit.suite.secrets import is_credential

FOLDER = "condition-files"
SYSTEM_PROMPT = "append_system_prompt"
"""The name under which a condition's system prompt is stored, with its variables unexpanded."""

FILE_BYTES = 256 << 10
CONDITION_BYTES = 4 << 20
CONDITION_FILES = 1000

_HASH = re.compile(r"[0-9a-f]{64}")


def store_condition_files(
    results: Path, condition: Condition, redact: Callable[[str], str]
) -> dict[str, str | None]:
    """Stores each text once, and returns its hash by relative name. Markdown has room first."""
    hashes: dict[str, str | None] = {}
    room = CONDITION_BYTES
    for name, text in _texts(condition):
        hashes[name] = None
        if text is not None and len(data := redact(text).encode("utf-8", "replace")) <= room:
            room -= len(data)
            hashes[name] = digest = hashlib.sha256(data).hexdigest()
            if not (results / FOLDER / digest).exists():
                write_atomic(results / FOLDER / digest, data)
    return hashes


def read_condition_files(results: Path, config: RunConfig, condition: str) -> dict[str, str | None]:
    """By relative name, such as `skills/x/SKILL.md`, each text. None for one that was not kept."""

    def text(digest: str | None) -> str | None:
        path = results / FOLDER / str(digest)
        kept = digest and _HASH.fullmatch(digest) and path.is_file() and not path.is_symlink()
        return path.read_text("utf-8", "replace") if kept else None

    return {name: text(sha) for name, sha in config.condition_files.get(condition, {}).items()}


def _texts(condition: Condition) -> Iterator[tuple[str, str | None]]:
    if prompt := condition.raw.get(SYSTEM_PROMPT):
        yield SYSTEM_PROMPT, prompt
    files = _files(condition)
    for name in sorted(files, key=lambda name: (not name.endswith(".md"), name))[:CONDITION_FILES]:
        with files[name].open("rb") as file:
            data = file.read(FILE_BYTES + 1)
        if b"\0" not in data:
            yield name, data.decode("utf-8", "replace") if len(data) <= FILE_BYTES else None


def _files(condition: Condition) -> dict[str, Path]:
    """Names start inside each asset, so that a moved or renamed copy has the same ones.

    Whatever may hold a credential is left out: hidden files, files that are named like one, and
    all but Markdown among the files that `env` or the system prompt names.
    """
    files: dict[str, Path] = {}
    for asset in dict.fromkeys(condition.assets):
        root = asset if asset.is_dir() else asset.parent
        for file in filter(Path.is_file, tree_entries(asset) if asset.is_dir() else [asset]):
            relative = file.relative_to(root)
            is_hidden = any(part.startswith(".") for part in relative.parts)
            is_given = asset in (*condition.path, *condition.plugin_dirs)
            is_login = is_credential(file.stem) or file.suffix in (".key", ".pem")
            if not is_hidden and (file.suffix == ".md" or (is_given and not is_login)):
                name = relative.as_posix()
                files[f"{root.name}/{name}" if name in files else name] = file
    return files
