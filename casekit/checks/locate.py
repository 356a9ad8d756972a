"""From the paths on a command line to cases, and the suite that each is read with."""

import os
from collections.abc import Sequence
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown


def locate(paths: Sequence[Path], suite: Path | None) -> dict[Path, list[Path]]:
    """The folders of the cases, by the root of their suite."""
    found: dict[Path, set[Path]] = {}
    for given in paths or [(suite or Path()) / "cases"]:
        by_id = (suite or Path()) / "cases" / given
        path = by_id if by_id.exists() and not given.exists() else given
        path = Path(os.path.normpath(path.absolute()))
        folders = _cases_at(path)
        if not folders:
            raise CasekitError(
                f"{shown(path)}: no case found. Give a suite, a folder of cases, or a case, which "
                "is a folder with a prompt.md. `casekit new` writes one."
            )
        root = suite or _suite_of(folders[0], path)
        found.setdefault(root.resolve(), set()).update(folders)
    return {root: sorted(folders, key=str) for root, folders in found.items()}


def _cases_at(path: Path) -> list[Path]:
    if not path.exists():
        return []
    if (path / "prompt.md").exists():
        return [path]
    holder = path.parent if path.name == "conditions.json" else path
    for folder in (holder / "cases", path):
        if folder.is_dir() and (cases := [each for each in folder.iterdir() if _is_case(each)]):
            return cases
    return next(([folder] for folder in (path, *path.parents) if _is_case(folder)), [])


def _is_case(folder: Path) -> bool:
    """Also one that is skipped for its prompt's name, so that lint can say so."""
    if (folder / "prompt.md").exists():
        return True
    if folder.parent.name != "cases" or not folder.is_dir():
        return False
    return any(each.name.lower().startswith(("prompt.", "graders")) for each in folder.iterdir())


def _suite_of(case: Path, given: Path) -> Path:
    """The working directory, unless the case plainly belongs to another suite."""
    here, own = Path.cwd(), case.parent.parent
    if case.parent.name != "cases":
        return here
    here_is_suite = (here / "cases").is_dir() or (here / "conditions.json").exists()
    return own if own == given or (own / "conditions.json").exists() or not here_is_suite else here
