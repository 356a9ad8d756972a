"""What a sandbox shows and hides, whichever tool enforces it."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import casekit
from casekit.files import checkout_around
from casekit.hashing import tree_entries

if TYPE_CHECKING:
    from casekit.suite.load import Suite

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")

_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-"),
    *("/etc/ssh", "/etc/ssl/private", "/etc/environment"),
)


@dataclass(frozen=True)
class Sandbox:
    """A run's settings for its sandboxes."""

    enabled: bool = True
    hidden: tuple[Path, ...] = ()
    """What gives answers away. A link in an asset does not open it."""
    private: tuple[Path, ...] = ()
    """Hidden too, except for the assets that lie in it."""

    @classmethod
    def around(
        cls, suite: "Suite", results: Path, hide_paths: Iterable[Path] = (), enabled: bool = True
    ) -> "Sandbox":
        """The sandbox that hides a suite's cases and results, and the checkouts around them."""
        repo, links = Path(suite.variables.values["repo"]), _real(_links_to_cases(suite))
        checkouts = [folder for root in (suite.root, repo, *links) for folder in _checkouts(root)]
        hidden = (
            *(suite.cases_folder, suite.root / "results", results, *hide_paths, *links),
            *(checkout / ".git" for checkout in checkouts),
        )
        return cls(enabled, _real(hidden), _real((suite.root, repo, *checkouts)))

    @property
    def closed(self) -> tuple[Path, ...]:
        """All that is hidden, with this machine's home and casekit's recipes, the answer key."""
        return _closed(self, os.path.expanduser("~"))  # noqa: PTH111

    def follows(self, link: Path) -> bool:
        """Whether a link in an asset may bring what it leads to into the sandbox."""
        real = Path(os.path.realpath(link))
        opens_closed = any(path.is_relative_to(real) for path in self.closed)
        return link.exists() and not opens_closed and not any(map(real.is_relative_to, self.hidden))


@lru_cache(maxsize=64)
def _closed(sandbox: Sandbox, home: str) -> tuple[Path, ...]:
    answer_key = (Path(casekit.__file__).parent / name for name in ("authoring", "synth"))
    return _real((*sandbox.hidden, *sandbox.private, Path(home), *answer_key))


def _links_to_cases(suite: "Suite") -> Iterator[Path]:
    """The links through which cases, groups of cases, prompts or graders lie elsewhere."""
    cases, top = suite.case_folders(), len(suite.cases_folder.parts)
    groups = {group for case in cases for group in case.parents if len(group.parts) > top}
    for case in cases:
        parts = (case, case / "prompt.md", case / "graders", *case.glob("graders/*"))
        yield from filter(Path.is_symlink, parts)
    yield from filter(Path.is_symlink, sorted(groups))


def hidden_within(source: Path, hidden: Iterable[Path]) -> Path | None:
    """The first hidden thing that a copy of `source` would hold, once links are followed."""
    # What was put into a hidden folder on purpose, as a trace is into its case, may be copied.
    closed = [path for path in hidden if path not in source.resolve().parents]
    copied = filter(Path.exists, (source, *tree_entries(source)))
    return next((path for path in copied if any(map(path.resolve().is_relative_to, closed))), None)


@dataclass(frozen=True)
class View:
    """Beside the system, all that one program can see."""

    shown: tuple[Path, ...]
    """Read-only, under the names that the program will use."""
    hidden: tuple[Path, ...]
    """Real paths. Where one lies in another, shown or hidden, the deeper one decides."""


def view(sandbox: Sandbox, assets: Iterable[Path], files: Iterable[Path], scratch: Path) -> View:
    """What a program sees. `files` are its own, and all trials work under `scratch`."""
    assets = tuple(assets)
    linked = [path for asset in assets for path in _linked(asset, sandbox)]
    given = _real((*assets, *linked))
    tools = [tool for tool in _real(system_tools()) if not any(map(tool.is_relative_to, given))]
    return View(
        shown=tuple(dict.fromkeys((*assets, *linked, *files))),
        hidden=(*sandbox.closed, scratch, *_real(map(Path, _SYSTEM_SECRETS)), *tools),
    )


@lru_cache(maxsize=8)
def system_tools(folders: tuple[str, ...] = SYSTEM_PATH) -> tuple[Path, ...]:
    """The tool that conditions differ in, where it is installed for everyone."""
    return tuple(tool for folder in folders for tool in Path(folder).glob("trace_processor*"))


@lru_cache(maxsize=256)
def _linked(asset: Path, sandbox: Sandbox) -> tuple[Path, ...]:
    """Where the links in an asset lead, as from bin/tool to a build folder."""
    targets = []
    for folder, subfolders, names in os.walk(os.path.realpath(asset)):
        subfolders[:] = [name for name in subfolders if Path(folder, name) not in sandbox.closed]
        for link in (Path(folder, name) for name in (*subfolders, *names)):
            if link.is_symlink() and sandbox.follows(link):
                targets.append(Path(os.path.normpath(link.parent / link.readlink())))
    return tuple(targets)


def _checkouts(folder: Path) -> list[Path]:
    """The git checkout around a folder, and for a work tree the main checkout too."""
    root = checkout_around(folder)
    if root is None:
        return []
    if (root / ".git").is_dir():
        return [root]
    git = root / (root / ".git").read_text("utf-8", "replace").removeprefix("gitdir:").strip()
    return [root, *(parent.parent for parent in git.parents if parent.name == ".git")]


def _real(paths: Iterable[Path]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(Path(os.path.realpath(path)) for path in paths))
