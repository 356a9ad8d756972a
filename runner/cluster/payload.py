"""What travels to a worker and back: attempts without credentials, and files as tar archives."""

import io
import os
import pickle
import re
import tarfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from casekit.errors import CasekitError
from casekit.hashing import tree_entries, tree_sha256, value_sha256
from casekit.suite.conditions import Condition
from casekit.suite.secrets import is_credential
from casekit.suite.variables import ENVIRONMENT, PLACEHOLDER, Variables
from runner.planning.agent_keys import script_in
from runner.planning.spec import AttemptSpec
from runner.sandbox.policy import hidden_within
from runner.sandbox.redact import Redactor, secrets_in_variables

STORE = Path("/casekit-worker-store")
"""Stands for the folder in which a worker keeps what it was sent."""

_EACH_MACHINES_OWN = ("PATH", "HOME")


@dataclass(frozen=True)
class Blob:
    """A file or folder that travels by itself, once for each worker."""

    source: Path
    sha256: str
    name: str

    @property
    def key(self) -> str:
        return value_sha256([self.sha256, self.name])[:32]

    @property
    def place(self) -> Path:
        return STORE / self.key / self.name


@dataclass(frozen=True)
class Payload:
    """An attempt that holds no credential, and names no file of the machine that sent it."""

    spec: AttemptSpec
    """Its paths are under STORE, and its condition's texts still say `${NAME}`."""
    blobs: tuple[Blob, ...]
    variables: Mapping[str, str | None]
    """What the worker's environment must have, with the hash of each value that is no secret."""

    def without_inputs(self) -> "Payload":
        """The payload without the case's inputs, for the checks before the first trial."""
        inputs = {file.path for file in self.spec.case.files}
        spec = replace(self.spec, case=replace(self.spec.case, files=()))
        blobs = tuple(blob for blob in self.blobs if blob.place not in inputs)
        return Payload(spec, blobs, self.variables)


def pack(spec: AttemptSpec, variables: Variables) -> Payload:
    """Prepare an attempt for a worker. Raises CasekitError if a credential would travel."""
    spec, condition = spec.without_graders(), spec.condition
    for name, value in condition.env.items():
        about = re.sub(r"(?i)_(file|path|dir)$", "", name)
        if is_credential(about) and Path(value) in condition.env_assets:
            raise _would_travel(f"the file that {name} of the condition {condition.name} names")
    assets = [Blob(path, tree_sha256(path), path.name) for path in _outermost(condition.assets)]
    inputs = {f.path: Blob(f.path, tree_sha256(f.path), "input") for f in spec.case.files}
    found = {word: script for word in spec.command if (script := script_in(word))}
    scripts = {word: Blob(path, tree_sha256(path), path.name) for word, path in found.items()}

    def moved(text: str) -> str:
        for blob in assets:
            whole = rf"(?<![\w.-]){re.escape(str(blob.source))}(?![\w-]|\.\w)"
            text = str(blob.place).join(re.split(whole, text))
        return text

    needed: dict[str, str | None] = {}
    files = tuple(replace(file, path=inputs[file.path].place) for file in spec.case.files)
    portable = replace(
        spec,
        case=replace(spec.case, files=files),
        condition=_rewritten(_unexpanded(condition, variables, needed), moved, moved),
        command=tuple(str(scripts[w].place) if w in scripts else w for w in spec.command),
    )
    payload = Payload(portable, (*assets, *inputs.values(), *scripts.values()), needed)
    require_no_secret(payload, condition.env, f"the condition {condition.name} or the command")
    return payload


def unpack(payload: Payload, store: Path) -> AttemptSpec:
    """Turn a payload back into an attempt, on a worker that has its blobs in `store`."""
    spec = payload.spec
    for name, digest in payload.variables.items():
        needs = f"the condition {spec.condition.name} needs ${name}"
        if name not in os.environ:
            raise CasekitError(f"{needs}. Set it in the worker's environment.")
        if digest and digest != value_sha256(os.environ[name]):
            raise CasekitError(f"{needs}, which has another value here. Give all the same one.")

    def here(text: str) -> str:
        return text.replace(str(STORE), str(store))

    files = tuple(replace(file, path=Path(here(str(file.path)))) for file in spec.case.files)
    return replace(
        spec,
        case=replace(spec.case, files=files),
        condition=_rewritten(spec.condition, here, lambda text: os.path.expandvars(here(text))),
        command=tuple(map(here, spec.command)),
    )


def require_no_secret(value: object, settings: Mapping[str, str], what: str) -> None:
    """Refuse to send a value that holds a secret of `settings` or of the environment."""
    secrets = [*secrets_in_variables(os.environ), *secrets_in_variables(settings)]
    sent = pickle.dumps(value)
    if Redactor(secrets)(sent) != sent:
        raise _would_travel(f"a credential in {what}")


def _would_travel(what: str) -> CasekitError:
    return CasekitError(
        f"--scheduler would send {what} to the workers. Set it in each worker's environment, and "
        "write ${NAME} in the condition's `env` if the agent needs it."
    )


def _unexpanded(
    condition: Condition, variables: Variables, needed: dict[str, str | None]
) -> Condition:
    """Put `${NAME}` back for all that came from the environment, except for paths."""
    paths = {name: value for name, value in variables.values.items() if value.startswith("/")}
    written = {**variables.declared, **paths}

    def template(text: str, key: str) -> str:
        def kept(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            value = os.environ.get(name)
            if value is None:
                return found[0]
            secret = any(secrets_in_variables({name: value, key: value})) or is_credential(key)
            if not secret and value.startswith("/") and os.path.lexists(value):
                return found[0] if name in _EACH_MACHINES_OWN and key else value
            own = secret or name in _EACH_MACHINES_OWN
            needed[name] = None if own else needed.get(name, value_sha256(value))
            return found[0]

        # Twice, since one of the vars may name another.
        for _ in range(2):
            text = PLACEHOLDER.sub(lambda at: written.get(at[1], at[0]), text)
        return ENVIRONMENT.sub(kept, text)

    prompt = condition.raw.get("append_system_prompt")
    return replace(
        condition,
        env={key: template(text, key) for key, text in condition.raw.get("env", {}).items()},
        append_system_prompt=prompt and template(prompt, ""),
        raw={},
    )


def _rewritten(
    condition: Condition, path: Callable[[str], str], text: Callable[[str], str]
) -> Condition:
    def paths(old: Iterable[Path]) -> tuple[Path, ...]:
        return tuple(Path(path(str(each))) for each in old)

    prompt = condition.append_system_prompt
    return replace(
        condition,
        path=paths(condition.path),
        plugin_dirs=paths(condition.plugin_dirs),
        env_assets=paths(condition.env_assets),
        env={key: text(value) for key, value in condition.env.items()},
        append_system_prompt=prompt and text(prompt),
    )


def _outermost(paths: tuple[Path, ...]) -> Iterator[Path]:
    """The paths that lie in no other. An asset inside another travels with it."""
    for path in dict.fromkeys(paths):
        if ".." in path.parts or not any(parent in paths for parent in path.parents):
            yield path


def require_nothing_hidden(blob: Blob, hidden: Sequence[Path]) -> None:
    """Refuse a blob that holds a hidden path, whose copy a worker's sandbox would not hide."""
    if path := hidden_within(blob.source, hidden):
        raise CasekitError(
            f"{path} is hidden from the agent, but would travel to the workers with "
            f"{blob.source}. Move it out of there."
        )


def write_blob(blob: Blob, file: IO[bytes]) -> None:
    """Write what the blob's hash covers as a tar archive, with links followed."""
    with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
        entries = (path for path in tree_entries(blob.source) if path.is_dir() or path.is_file())
        for path in (blob.source, *entries):
            name = blob.name / path.relative_to(blob.source)
            archive.add(path, str(name), recursive=False)


def folder_as_bytes(folder: Path) -> bytes:
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        archive.add(folder, ".")
    return data.getvalue()


def require_safe_unpacking() -> None:
    if not hasattr(tarfile, "data_filter"):
        raise CasekitError("A cluster needs Python 3.11.4 or later, to unpack its files safely.")


def extract(file: IO[bytes], folder: Path) -> None:
    require_safe_unpacking()
    try:
        with tarfile.open(fileobj=file, mode="r:") as archive:
            archive.extractall(folder, filter="data")
    except tarfile.TarError as error:
        raise CasekitError(
            f"{folder}: an archive from the cluster is damaged or unsafe: {error}"
        ) from error
