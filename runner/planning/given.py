"""Checks that an agent really gets what its condition names: its skills, and its tools.

An arm whose skill does not load runs as the bare baseline, and nothing in its results shows it.
"""

import json
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product
from pathlib import Path

import yaml

from casekit.errors import CasekitError
from casekit.files import shown
from casekit.suite.conditions import Condition
from runner.agents.base import Agent, Request, shebang, skill_folders, skills
from runner.agents.session import Output
from runner.outcome import Ending
from runner.planning.tools import NAMES, downloads, pinned_by, supplied, tool_folders
from runner.sandbox.access import Access
from runner.sandbox.instance import BACKEND, Job, open_sandbox
from runner.sandbox.policy import SYSTEM_PATH, Sandbox
from runner.sandbox.probes import PROBE_SECONDS

_PLUGIN_PARTS = ("commands", "agents", "hooks", "bin", "output-styles")
_MANIFEST_PARTS = re.compile(r'"(skills|commands|agents|hooks|outputStyles)"\s*:')
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMPARED_LETTERS = 30

_TOOL_SECONDS = 10
_DID_NOT_START = re.compile(
    r"ModuleNotFoundError|Cannot find (module|package)|Fatal Python error|can't open file"
    r"|error while loading shared libraries|Can't locate .* in @INC"
)


def require_apart(condition: Condition, folders: Sequence[Path]) -> None:
    """Refuse an asset that holds one of `folders`, since its key would change with their files."""
    for asset, folder in product(condition.assets, folders):
        if folder.is_relative_to(asset.resolve()):
            raise CasekitError(
                f"Condition {condition.name}: its asset {shown(asset)} holds {shown(folder)}. "
                "Name a folder that has only what the agent is to get."
            )


def require_plugins(agent: Agent, condition: Condition) -> None:
    """Refuse a plugin in which the agent would find nothing, without starting the agent."""
    by_name = skills(condition)
    for plugin in condition.plugin_dirs:
        files = (*plugin.glob("*"), *plugin.glob("skills/*/*"))
        for file in (file for file in files if file.name.upper() == "SKILL.MD"):
            if file.parent not in skill_folders(plugin):
                raise CasekitError(f"Condition {condition.name}: rename {file} to SKILL.md.")
        replaced = set(skill_folders(plugin)) - set(by_name.values())
        if replaced and agent.name != "claude":  # Claude Code puts the plugin's name in front.
            raise CasekitError(
                f"Condition {condition.name}: another skill has the name of {min(replaced)}, and "
                f"{agent.name} would get only one of them. Rename it."
            )
        if not skill_folders(plugin) and not (agent.name == "claude" and _has_more(plugin)):
            raise CasekitError(
                f"Condition {condition.name}: {plugin} holds no SKILL.md and no "
                f"skills/NAME/SKILL.md, so {agent.name} would load nothing from it. "
                "Name a skill's folder, or the folder above skills/."
            )


def _has_more(plugin: Path) -> bool:
    """Whether a plugin has parts besides skills, which only Claude Code loads."""
    manifest = plugin / ".claude-plugin/plugin.json"
    declared = manifest.is_file() and _MANIFEST_PARTS.search(manifest.read_text("utf-8", "replace"))
    return bool(declared) or any((plugin / part).exists() for part in _PLUGIN_PARTS)


@dataclass(frozen=True)
class _Skill:
    """A SKILL.md as its author meant it, which is more than a CLI may make of it."""

    file: Path
    name: str
    description: str
    is_manual: bool
    flaw: str | None
    """What may keep a CLI from loading it."""

    @classmethod
    def read(cls, file: Path) -> "_Skill":
        data = file.read_bytes()
        is_wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        text = data.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n")
        found = _FRONTMATTER.match(text)
        head = found[1] if found else ""
        try:
            keys, invalid = dict(yaml.safe_load(head) or {}), None
        except (yaml.YAMLError, TypeError, ValueError, RecursionError) as error:
            keys = dict(re.findall(r"(?m)^([\w-]+): *(.*(?:\n[ \t].*)*)", head))
            invalid = getattr(error, "problem", None) or "it is no mapping"
        lacking = [key for key in ("name", "description") if not keys.get(key)]
        flaws = {
            "It is empty.": not text.strip(),
            "Save it as UTF-8.": is_wide or "\ufffd" in text,
            "Remove the blank space before its first `---`.": found and text[0] != "-",
            "It needs frontmatter between two lines of `---`.": not found,
            f"Its frontmatter is not valid YAML: {invalid}. Quote the whole value.": invalid,
            f"Its frontmatter needs `{'` and `'.join(lacking)}`.": lacking,
            "Save it without a byte order mark.": data.startswith(b"\xef\xbb\xbf"),
        }
        return cls(
            file,
            name=str(keys.get("name") or file.parent.name),
            description=str(keys.get("description") or ""),
            is_manual=str(keys.get("disable-model-invocation")).lower() in ("true", "yes"),
            flaw=next((flaw for flaw, applies in flaws.items() if applies), None),
        )

    def is_in(self, prompt: str) -> bool:
        """Whether a model is told of it. In a long list, a CLI may give only its name."""
        names = "|".join(map(re.escape, (self.name, self.file.parent.name)))
        if not self.flaw and re.search(rf"(?m)^- (\S+:)?({names})$", prompt):
            return True
        wanted = _letters(self.description)[:_COMPARED_LETTERS]
        places = (found.end() for found in re.finditer(names, prompt))
        return bool(wanted) and any(wanted in _letters(prompt[at : at + 300]) for at in places)


def _letters(text: str) -> str:
    """Leave out what the CLIs spell differently: spaces, quotes and XML's escapes."""
    return re.sub(r"&\w+;|&#\w+;|\W", "", text)


def check_skills(agent: Agent, request: Request, sandbox: Sandbox, prompts: str = "") -> list[str]:
    """Raise unless the CLI tells its model of each skill, and return notes on those it may not.

    `prompts` are the cases', which may call a skill by name.
    """
    condition, notes = request.condition, []
    if not condition.plugin_dirs:
        return []
    prompt = _first_prompt(agent, request, sandbox)
    if not prompt:
        notes.append(
            f"Condition {condition.name}: {agent.name} did not show which skills it loads, so "
            "only their files were checked."
        )
    for plugin in condition.plugin_dirs:
        found = [_Skill.read(folder / "SKILL.md") for folder in skill_folders(plugin)]
        left_out = [s for s in found if (not s.is_in(prompt) if prompt else s.flaw or s.is_manual)]
        for skill in left_out:
            says = f"Condition {condition.name}: {skill.file}: {agent.name} would not load it."
            if not skill.is_manual:
                raise CasekitError(f"{says} {skill.flaw or 'Check its frontmatter.'}")
            if not re.search(rf"(?m)^/(\S+:)?{re.escape(skill.name)}\b", prompts):
                says += " It has `disable-model-invocation`, and no prompt calls it by name."
                if len(left_out) == len(found):
                    raise CasekitError(says)
                notes.append(says)
    return notes


def _first_prompt(agent: Agent, request: Request, sandbox: Sandbox) -> str:
    """Start the CLI with a local stand-in for its API, and return all that it tries to send."""
    with _recorder() as (url, bodies):
        access = agent.stand_in(url)
        if access is None:
            return ""
        # A condition's own variables could lead the CLI to a real model.
        own = agent.access({**os.environ, **request.condition.env}).variables
        env = {name: value for name, value in request.condition.env.items() if name not in own}
        condition = _offline(replace(request.condition, env=env), sandbox)
        request = replace(request, prompt="Hello.", condition=condition)
        program = agent.program(request.command)
        with open_sandbox(sandbox, access, condition) as instance:
            launch = agent.launch(request, access, instance.scratch.home)
            instance.add_home_files(launch.home_files)
            argv = (*program.argv, *launch.arguments)
            done = instance.run(Job(argv, PROBE_SECONDS, launch.stdin, launch.env, program.install))
    stderr = done.stderr.decode("utf-8", "replace")
    session = agent.read(Output(done.stdout, stderr, done.exit_code, done.timed_out))
    if session.ending is Ending.MISSING:
        raise CasekitError(f"Condition {condition.name}: {session.detail}")
    return "\n".join(text for body in bodies for text in _strings(body))


def _offline(condition: Condition, sandbox: Sandbox) -> Condition:
    """Close the network for a check, since managed settings too can name a real model."""
    if sandbox.enabled and BACKEND.CAN_ISOLATE_NETWORK and condition.network != "host":
        return replace(condition, network="model", allow=())
    return condition


@contextmanager
def _recorder() -> Iterator[tuple[str, list[object]]]:
    """Serve a URL that keeps each JSON request, and refuses it."""
    bodies: list[object] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            with suppress(ValueError, OSError):
                bodies.append(json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0))))
                self.send_error(401)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", bodies
        finally:
            server.shutdown()


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def check_tools(condition: Condition, sandbox: Sandbox) -> list[str]:
    """Start each of a condition's tools once. Raise if one cannot start, or return notes."""
    condition, home_files = supplied(condition)
    tools = list(_tools(condition))
    if not tools:
        return _download_notes(condition)
    with open_sandbox(sandbox, Access({}), _offline(condition, sandbox)) as instance:
        instance.add_home_files(home_files)
        for tool in tools:
            argv = ("/bin/bash", "-c", '"$@" --version', "bash", *_to_start(tool, sandbox))
            done = instance.run(Job(argv, _TOOL_SECONDS))
            said = done.stderr.decode("utf-8", "replace").strip()
            surely = done.exit_code in (126, 127) or tool.name in NAMES
            if done.exit_code and not done.timed_out and (surely or _DID_NOT_START.search(said)):
                raise CasekitError(
                    f"Condition {condition.name}: {tool} does not start: {said[-400:]}\n"
                    "It must be executable. The sandbox shows only the system's folders and the "
                    "condition's assets, so name in `env` any other folder that it needs."
                )
    return _download_notes(condition)


def _tools(condition: Condition) -> Iterator[Path]:
    """Yield the programs on a condition's path, and those in its skills' bin folders."""
    for folder in tool_folders(condition):
        files = folder.glob("trace_processor*" if str(folder) in SYSTEM_PATH else "[!.]*")
        for file in {file.resolve(): file for file in sorted(files, reverse=True)}.values():
            # A skill may make its own files executable.
            is_needed = folder in condition.path and (file.name in NAMES or _is_script(file))
            if is_needed or (file.is_file() and os.access(file, os.X_OK)):
                yield file


def _is_script(file: Path) -> bool:
    return not file.suffix and file.is_file() and bool(shebang(file))


def _to_start(tool: Path, sandbox: Sandbox) -> list[str]:
    """Return the tool, or only its interpreter where the tool could download or do harm."""
    pinned = pinned_by(tool)
    if pinned.fetched if pinned else sandbox.enabled or tool.name in NAMES:
        return [str(tool)]
    return shebang(tool) or ["true"]


def _download_notes(condition: Condition) -> list[str]:
    if all(each.fetched for each in downloads(condition)):
        return []
    says = f"Condition {condition.name} downloads trace_processor in every trial"
    if condition.network == "model" and not condition.allow:
        raise CasekitError(f"{says}, which its `network` forbids. Run `runner setup` first.")
    return [f"{says}. Run `runner setup` to fetch it once."]
