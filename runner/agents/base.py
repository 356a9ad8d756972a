"""What the runner needs to know of an agent's CLI."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from casekit.errors import CasekitError
from casekit.suite.conditions import Condition
from runner.agents.session import Output, Session
from runner.sandbox.access import Access, matching

Environ = Mapping[str, str]

NO_HOME = {"HOME": os.devnull}
STAND_IN_KEY = "no-model-is-called"

AWS_HOSTS = (
    *("bedrock*.*.amazonaws.com", "bedrock-mantle.*.api.aws", "sts.amazonaws.com"),
    *("sts.*.amazonaws.com", "oidc.*.amazonaws.com", "portal.sso.*.amazonaws.com"),
)
GOOGLE_LOGIN_HOSTS = tuple(
    f"{service}.googleapis.com" for service in ("oauth2", "www", "sts", "iamcredentials")
)
VERTEX_HOSTS = (
    *("aiplatform.googleapis.com", "*-aiplatform.googleapis.com"),
    *("aiplatform.*.rep.googleapis.com", *GOOGLE_LOGIN_HOSTS),
)

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]++|\\.)*+")|//[^\n]*|/\*.*?\*/', re.DOTALL)


class Missing(CasekitError):
    """A program, input or asset is not on this machine."""


@dataclass(frozen=True)
class Request:
    """What an agent is asked, and with what."""

    prompt: str
    condition: Condition
    model: str | None = None
    budget: float | None = None
    command: tuple[str, ...] = ()


@dataclass(frozen=True)
class Program:
    argv: tuple[str, ...]
    install: tuple[Path, ...]
    """The files and folders that it needs to start."""


@dataclass(frozen=True)
class Launch:
    """How to put a request to a program."""

    arguments: tuple[str, ...]
    stdin: str
    env: Mapping[str, str] = field(default_factory=dict)
    home_files: Mapping[str, str | Path] = field(default_factory=dict)
    """By their place in the private HOME: a text to write, or a file or folder to copy."""


class Agent(ABC):
    name: str
    how_to_install: str
    how_to_log_in: str = ""
    takes: frozenset[str]
    """Of `model`, `budget`, `plugin_dirs`, `append_system_prompt` and `effort`."""
    reports_cost: bool = False
    """Whether its sessions may have `cost_usd`. Else their tokens are priced."""
    efforts: tuple[str, ...] = ()
    grace_seconds: float = 2
    """When its time is up it is interrupted, and has this long to report what it has spent."""
    retry_notice: re.Pattern[bytes] | None = None
    """What it prints, on either stream, when a request has failed and it will try again."""

    @abstractmethod
    def program(self, command: tuple[str, ...]) -> Program:
        """Raises Missing."""

    @abstractmethod
    def access(self, environ: Environ) -> Access:
        """Return what it may have of the user's to reach its model, and where that model is."""

    @abstractmethod
    def launch(self, request: Request, access: Access, home: Path) -> Launch: ...

    @abstractmethod
    def read(self, output: Output) -> Session:
        """Read a stored transcript. It must not raise, whatever the transcript holds."""

    def stand_in(self, url: str) -> Access | None:
        """Return an access that has no login of the user's, and takes `url` for the model's API.

        It is used to see which skills would reach the model. With None, only their files are read.
        """
        return None

    def transcript(self, stdout: bytes, home: Path, program: Program) -> bytes:
        """What is stored as transcript.jsonl."""
        return stdout

    def find(self, name: str) -> Path:
        found = shutil.which(name)
        if found is None:
            raise Missing(f"{name}: no such program on PATH. {self.how_to_install}")
        return Path(found).resolve()


def base_urls(variables: Environ) -> tuple[str, ...]:
    """Return the values of the variables that name a service, such as `OPENAI_BASE_URL`."""
    named = matching(variables, ("*_BASE_URL", "*_API_BASE", "AWS_ENDPOINT_URL*"))
    return tuple(filter(None, map(str.strip, named.values())))


def https(*hosts: str) -> tuple[str, ...]:
    return tuple(f"https://{host}" for host in hosts)


def npm_package(program: Path) -> Path | None:
    """The folder that holds an npm package's program together with what it depends on."""
    modules = [folder for folder in program.parents if folder.name == "node_modules"]
    if not modules:
        return None
    if modules[-1].parent.name != "lib":
        return modules[-1]  # A local install keeps dependencies beside the package.
    parts = program.relative_to(modules[-1]).parts
    return modules[-1].joinpath(*parts[: 2 if parts[0].startswith("@") else 1])


def shebang(program: Path) -> list[str]:
    """Return the words after a script's `#!`, and none for another file."""
    with program.open("rb") as file:
        first = file.readline(256)
    return os.fsdecode(first[2:]).split() if first.startswith(b"#!") else []


def with_interpreter(program: Path, *install: Path) -> Program:
    """A script is started by its interpreter's full path, since PATH is not the user's."""
    words = shebang(program)
    if words and Path(words[0]).name == "env":
        words = [word for word in words[1:] if word != "-S"]
    files = (program, *install, *filter(None, [npm_package(program)]))
    if not words:
        return Program((str(program),), (*files, *_prefixes(program)))
    interpreter = shutil.which(words[0])
    if interpreter is None:
        raise Missing(f"{program} needs {words[0]}, which is not on PATH. Install it.")
    return Program(
        (interpreter, *words[1:], str(program)),
        (*files, Path(interpreter), *_prefixes(Path(interpreter))),
    )


def _prefixes(program: Path) -> Iterator[Path]:
    """Python and Node find their libraries from where they lie, also through a virtualenv."""
    for path in dict.fromkeys((program, program.resolve())):
        prefix = path.parent.parent
        if path.name.startswith("python"):
            yield from (prefix / "lib", prefix / "pyvenv.cfg", path)
        elif path.name == "node":
            yield from prefix.glob("lib/lib*.so*")


def skill_folders(plugin: Path) -> list[Path]:
    """Return the skills in a plugin, or the folder itself where it is one."""
    found = (*plugin.glob("SKILL.md"), *sorted(plugin.glob("skills/*/SKILL.md")))
    return [file.parent for file in found]


def skills(condition: Condition) -> dict[str, Path]:
    """Return the skills in a condition's plugins, by the names of their folders."""
    found = (folder for plugin in condition.plugin_dirs for folder in skill_folders(plugin))
    return {folder_name(folder): folder for folder in found}


def folder_name(folder: Path) -> str:
    return Path(os.path.normpath(folder)).name


def user_home(environ: Environ) -> Path:
    return Path(environ.get("HOME") or Path.home())


def user_settings(path: Path, *keys: str) -> dict[str, Any]:
    """The object under `keys` in one of a CLI's own JSON files, which may have comments."""
    if not path.exists():
        return {}
    try:
        text = _STRING_OR_COMMENT.sub(lambda found: found[1] or "", path.read_text("utf-8-sig"))
        settings = dict(json.loads(text.strip() or "{}"))
        for key in keys:
            settings = dict(settings.get(key) or {})
        return settings
    except (ValueError, TypeError) as error:
        raise CasekitError(f"{path}: {error}. The agent's login may be in it: fix it.") from error
