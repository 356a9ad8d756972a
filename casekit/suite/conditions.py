"""conditions.json: what the agent is given in each arm of a comparison."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from casekit.suite.variables import Variables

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
    """What `env` values name through one of the suite's `vars`, such as `{assets}/bin/tool`."""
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
            for folder, names, _ in os.walk(asset):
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
        env_assets=_env_assets(raw, variables),
        model=raw.get("model"),
        append_system_prompt=prompt and variables.expand(prompt),
        effort=raw.get("effort"),
        tools=tuple(raw.get("tools", ())),
        network=raw.get("network", Condition.network),
        allow=tuple(raw.get("allow", ())),
        raw=raw,
        unavailable=_unavailable(raw, variables, folder),
    )


def _env_assets(raw: Mapping[str, Any], variables: Variables) -> tuple[Path, ...]:
    named = [text for text in raw.get("env", {}).values() if variables.is_path(text)]
    return tuple(Path(variables.expand(text)) for text in named)


def _unavailable(raw: Mapping[str, Any], variables: Variables, folder: Path) -> str | None:
    assets = [*raw.get("path", ()), *raw.get("plugin_dirs", ())]
    for text in (*assets, *raw.get("env", {}).values()):
        if unset := variables.unset(text):
            return f"{text} needs {unset[0]}, which is not set"
    for text in assets:
        if unknown := variables.unknown(text):
            return f"{text} needs {unknown[0]}, which is not among the vars"
    named = _env_assets(raw, variables)
    for asset in (*(folder / variables.expand(text) for text in assets), *named):
        if not asset.exists():
            return f"{asset} does not exist"
    return None
