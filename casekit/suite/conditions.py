"""conditions.json: what the agent is given in each arm of a comparison."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from casekit.suite.variables import PLACEHOLDER, Variables

_PATH_START = re.compile(r"(?<![\w$/.}~-])(?:\{[\w.-]+\}|\$\{\w+\}|\$[A-Za-z_]\w*|/(?=[\w.]))")
_PATH_END = re.compile(r"""[\s:;,'"`()<>\[\]*?!|]|\.(?=\s|$)|$""")
_LONGEST_PATH = 400
_SYSTEM = re.compile(r"/(?:usr|etc|s?bin|lib\w*|nix|dev|proc|sys)(?:/.*)?|/(?:var/)?tmp")
"""Paths that a sandbox has already, or has its own of."""
_IN_HOME = re.compile(r"(?<![\w/])~/([\w./-]*\w)")
_EACH_TRIALS_OWN = re.compile(r"\$\{?(?:HOME|TMPDIR|PWD|XDG_\w+)\b")

_WITHHELD = ("evals", ".git")
"""A skill's own test cases, and the history that has them too."""
_NOT_SEARCHED = (*_WITHHELD, "node_modules", "site-packages")


@dataclass(frozen=True)
class Condition:
    name: str
    path: tuple[Path, ...] = ()
    plugin_dirs: tuple[Path, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    env_assets: tuple[Path, ...] = ()
    """The files and folders that `env` and the system prompt name, as `{assets}/guide.md` does."""
    model: str | None = None
    append_system_prompt: str | None = None
    effort: str | None = None
    tools: tuple[str, ...] = ()
    """Programs that casekit supplies."""
    network: Literal["public", "model", "host"] = "public"
    allow: tuple[str, ...] = ()
    """Each `host:port` that the agent may reach besides."""
    raw: Mapping[str, Any] = field(default_factory=dict)
    """As written, before variables are expanded."""
    unavailable: str | None = None
    """Why the condition cannot be run on this machine."""

    @property
    def assets(self) -> tuple[Path, ...]:
        return self.path + self.plugin_dirs + self.env_assets

    @property
    def withheld(self) -> tuple[Path, ...]:
        """The folders in its assets that the agent must not get, as they may hold answers."""
        found = []
        for asset in self.assets:
            for folder, names, files in os.walk(asset):
                if "prompt.md" in files and "graders" in names:  # A case, whatever holds it.
                    found += [Path(folder).resolve()]
                found += [Path(folder, n).resolve() for n in names if n.lower() in _WITHHELD]
                names[:] = [name for name in names if name.lower() not in _NOT_SEARCHED]
        return tuple(dict.fromkeys(found))


@dataclass(frozen=True)
class Price:
    """US dollars for a million tokens of one model."""

    input: float
    output: float
    cached_input: float
    cache_write: float

    @classmethod
    def parse(cls, raw: Mapping[str, float]) -> "Price":
        rates = (raw.get(key, raw["input"]) for key in ("cached_input", "cache_write"))
        return cls(raw["input"], raw["output"], *rates)

    def cost(
        self, input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0
    ) -> float:
        """Dollars. `input_tokens` includes those read from the prompt cache and written to it."""
        fresh = (input_tokens - cached - written) * self.input
        reused = cached * self.cached_input + written * self.cache_write
        return (fresh + reused + output_tokens * self.output) / 1e6


def parse_condition(
    name: str, raw: Mapping[str, Any], variables: Variables, folder: Path
) -> Condition:
    """Relative paths start at `folder`."""

    def paths(key: str) -> tuple[Path, ...]:
        return tuple(folder / variables.expand(text) for text in raw.get(key, ()))

    prompt = raw.get("append_system_prompt")
    return Condition(
        name=name,
        path=paths("path"),
        plugin_dirs=paths("plugin_dirs"),
        env={key: variables.expand(text) for key, text in raw.get("env", {}).items()},
        env_assets=tuple(dict.fromkeys(_named_assets(raw, variables))),
        model=raw.get("model"),
        append_system_prompt=prompt and variables.expand(prompt),
        effort=raw.get("effort"),
        tools=tuple(raw.get("tools", ())),
        network=raw.get("network", Condition.network),
        allow=tuple(raw.get("allow", ())),
        raw=raw,
        unavailable=_unavailable(raw, variables, folder),
    )


def _named_assets(raw: Mapping[str, Any], variables: Variables) -> Iterator[Path]:
    for text in raw.get("env", {}).values():
        yield from _paths_in(text, variables, is_prose=False)
    yield from _paths_in(raw.get("append_system_prompt") or "", variables, is_prose=True)


def _paths_in(text: str, variables: Variables, is_prose: bool) -> Iterator[Path]:
    """Yield the absolute paths in a text, each as long as it can be, since it may hold spaces.

    One that is built on a variable counts even if it is missing. In prose, a path that is spelt
    out counts only if it is a file: `/data/local` may well be a folder on a phone.
    """
    taken = 0
    for start in _PATH_START.finditer(text):
        head = variables.expand(start[0])
        if start.start() < taken or not head.startswith("/") or os.pathsep in head:
            continue
        rest = text[start.end() : start.end() + _LONGEST_PATH].partition("\n")[0]
        ends = [end.start() for end in _PATH_END.finditer(rest)]
        paths = {end: Path(head + variables.expand(rest[:end])) for end in ends}
        exists = os.path.isfile if is_prose and head == start[0] else _is_file_or_folder
        end = next((end for end in reversed(ends) if exists(paths[end])), None)
        if end is None:
            extends = head != start[0] and rest[:1] == "/" and not _EACH_TRIALS_OWN.match(start[0])
            # A key in base64 may start with a slash too, and must not be named in a message.
            is_folder = PLACEHOLDER.match(start[0]) and _is_file_or_folder(Path(head).parent)
            if not (extends or (is_folder and head.count("/") > 1)):
                continue
            end = ends[0]
        taken = start.end() + end
        path = paths[end]
        is_general = _SYSTEM.fullmatch(str(path)) or Path.home().is_relative_to(path)
        is_moved = not end and _EACH_TRIALS_OWN.match(start[0])
        if PLACEHOLDER.match(start[0]) or not (is_general or is_moved):
            yield path


def _is_file_or_folder(path: Path) -> bool:
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _unavailable(raw: Mapping[str, Any], variables: Variables, folder: Path) -> str | None:
    assets = [*raw.get("path", ()), *raw.get("plugin_dirs", ())]
    # A `$NAME` in a prompt may be meant for the agent's shell, but one of the vars is not.
    in_prompt = [found[0] for found in PLACEHOLDER.finditer(raw.get("append_system_prompt") or "")]
    for text in (*assets, *raw.get("env", {}).values(), *in_prompt):
        if unset := variables.unset(text):
            return f"{text} needs {unset[0]}, which is not set"
    for text in assets:
        if unknown := variables.unknown(text):
            return f"{text} needs {unknown[0]}, which is not among the vars"
    for text in (*raw.get("env", {}).values(), raw.get("append_system_prompt") or ""):
        for name in _IN_HOME.findall(text):
            if os.path.isfile(Path.home() / name):  # noqa: PTH113
                return f"~/{name} would be in the agent's own home. Write ${{HOME}}/{name}"
    named = _named_assets(raw, variables)
    for asset in (*(folder / variables.expand(text) for text in assets), *named):
        if not os.access(asset, os.F_OK):
            return f"{asset} does not exist"
    return None
