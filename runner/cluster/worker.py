"""What runs on a worker: the same attempt and the same judge as on one machine."""

import asyncio
import shutil
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from distributed import Worker, get_worker

from casekit.errors import CasekitError
from casekit.hashing import tree_sha256
from runner.cluster.payload import Blob, Payload, extract, folder_as_bytes, unpack
from runner.planning.judge import JudgeSpec
from runner.planning.spec import AttemptSpec
from runner.sandbox.policy import Sandbox
from runner.sandbox.scratch import new_scratch
from runner.scoring.messages import Prompt, Reply
from runner.trials.attempt import Attempt
from runner.trials.machines import ThisMachine

_TLS_FILES = [
    f"tls_{role}_{part}" for role in ("worker", "scheduler", "client") for part in ("key", "cert")
]


@dataclass(frozen=True)
class MissingBlobs:
    """The worker must be sent these before it can begin."""

    worker: str
    blobs: tuple[Blob, ...]


@dataclass(frozen=True)
class AttemptResult:
    """An attempt, with its folder as a tar archive."""

    attempt: Attempt
    files: bytes


class _Run:
    """What a worker remembers of one run."""

    def __init__(self) -> None:
        self.machine = ThisMachine()
        self.checked: set[str] = set()


_runs: defaultdict[str, _Run] = defaultdict(_Run)
_lock = threading.Lock()


def attempt(run_id: str, payload: Payload) -> MissingBlobs | AttemptResult:
    worker, run = get_worker(), _run(run_id)
    if missing := missing_blobs(payload.blobs, worker):
        return MissingBlobs(worker.address, missing)
    with _naming_errors(worker), new_scratch() as scratch:
        spec = _spec(payload, worker)
        if spec.condition.name not in run.checked:  # The worker joined after the run began.
            run.machine.preflight([spec], None)
            run.checked.add(spec.condition.name)
        done = run.machine.attempt(spec, scratch.temp, lambda: None)
        files = folder_as_bytes(scratch.temp)
    return AttemptResult(replace(done, worker=worker.address), files)


def ask(run_id: str, judge: JudgeSpec, prompt: Prompt) -> Reply:
    worker = get_worker()
    with _naming_errors(worker):
        judge = replace(judge, sandbox=_sandbox(judge.sandbox, worker))
        return _run(run_id).machine.ask(judge, prompt)


# Dask calls the functions below on the worker's event loop, whether or not its threads are busy.


async def check(
    run_id: str, payloads: list[Payload], judge: JudgeSpec | None, dask_worker: Worker
) -> list[str]:
    run = _run(run_id)
    with _naming_errors(dask_worker):
        specs = [_spec(payload, dask_worker) for payload in payloads]
        judge = judge and replace(judge, sandbox=_sandbox(judge.sandbox, dask_worker))
        notes = await asyncio.to_thread(run.machine.preflight, specs, judge)
    run.checked.update(spec.condition.name for spec in specs)
    return notes


def missing_blobs(blobs: tuple[Blob, ...], dask_worker: Worker) -> tuple[Blob, ...]:
    return tuple(blob for blob in blobs if not (_store(dask_worker) / blob.key).exists())


def receive(transfer: str, chunk: bytes, dask_worker: Worker) -> None:
    with _naming_errors(dask_worker):
        _store(dask_worker).mkdir(0o700, exist_ok=True)
        with (_store(dask_worker) / transfer).open("ab") as file:
            file.write(chunk)


async def install(transfer: str, blob: Blob, dask_worker: Worker) -> None:
    with _naming_errors(dask_worker):
        await asyncio.to_thread(_install, _store(dask_worker) / transfer, blob)


def cancel(run_id: str) -> None:
    _run(run_id).machine.cancel()


def _install(received: Path, blob: Blob) -> None:
    """Unpack a received blob. It gets its name only once it is whole and has its hash."""
    folder = Path(tempfile.mkdtemp(dir=received.parent))
    try:
        with received.open("rb") as file:
            extract(file, folder)
        if tree_sha256(folder / blob.name) != blob.sha256:
            raise CasekitError(f"{blob.source} was edited during the run. Undo the edit.")
        if not received.with_name(blob.key).exists():
            folder.rename(received.with_name(blob.key))
    finally:
        received.unlink()
        shutil.rmtree(folder, ignore_errors=True)


def _run(run_id: str) -> _Run:
    with _lock:
        return _runs[run_id]


def _store(worker: Worker) -> Path:
    return Path(worker.local_directory).resolve() / "store"


def _spec(payload: Payload, worker: Worker) -> AttemptSpec:
    spec = unpack(payload, _store(worker))
    return replace(spec, sandbox=_sandbox(spec.sandbox, worker))


def _sandbox(sandbox: Sandbox, worker: Worker) -> Sandbox:
    """Hide the worker's certificates too, with which an agent could run code on the cluster."""
    named = filter(None, (getattr(worker.security, name) for name in _TLS_FILES))
    # Dask takes a certificate's text in place of its path, and reads such settings in /etc/dask.
    keys = [Path(name).resolve() for name in (*named, "/etc/dask") if "\n" not in name]
    own = _store(worker).parent
    return replace(sandbox, hidden=(*sandbox.hidden, *keys), private=(*sandbox.private, own))


@contextmanager
def _naming_errors(worker: Worker) -> Iterator[None]:
    """Put the worker's address into an error, so that a full disk is looked for there."""
    try:
        yield
    except (CasekitError, OSError) as error:
        raise CasekitError(f"Worker {worker.address}: {error}") from error
