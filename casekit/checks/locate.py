"""From the paths on a command line to cases, and the suite that each is read with."""

import os
from collections.abc import Sequence
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.case_folder import find_cases, is_case


def locate(paths: Sequence[Path], suite: Path | None) -> dict[Path, list[Path]]:
    """The folders of the cases, by the root of their suite."""
    found: dict[Path, set[Path]] = {}
    for given in paths or [(suite or Path()) / "cases"]:
        path = given if given.exists() else _by_id((suite or Path()) / "cases", given)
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


def _by_id(cases: Path, given: Path) -> Path:
    if (cases / given).exists():
        return cases / given
    return next((folder for folder in find_cases(cases) if folder.name == str(given)), given)


def _cases_at(path: Path) -> list[Path]:
    if not path.exists():
        return []
    holder = path.parent if path.name == "conditions.json" else path
    if not (path / "prompt.md").exists() and (holder / "cases").is_dir():
        return find_cases(holder / "cases")
    for folder in (path, *path.parents):
        if (folder / "prompt.md").exists() or ("cases" in folder.parts and is_case(folder)):
            return [folder]
        if folder == path and (cases := find_cases(path)):
            return cases
    return []


def _suite_of(case: Path, given: Path) -> Path:
    """The working directory, unless the case plainly belongs to another suite."""
    here = Path.cwd()
    own = next((above.parent for above in case.parents if above.name == "cases"), here)
    here_is_suite = (here / "cases").is_dir() or (here / "conditions.json").exists()
    return own if own == given or (own / "conditions.json").exists() or not here_is_suite else here
