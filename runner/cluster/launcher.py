"""The launcher's side of a cluster: sending attempts to workers, and storing what comes back."""

import io
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client, KilledWorker
from distributed.client import ClosedClientError

from casekit.errors import CasekitError
from casekit.suite.variables import Variables
from runner.agents.session import Session
from runner.cluster import worker
from runner.cluster.payload import (
    Blob,
    Payload,
    extract,
    pack,
    require_no_secret,
    require_nothing_hidden,
    write_blob,
)
from runner.outcome import Ending
from runner.planning.judge import JudgeSpec
from runner.planning.spec import AttemptSpec
from runner.sandbox.process import Cancelled
from runner.scoring.ending import Reach, decide_ending
from runner.scoring.messages import Prompt, Reply
from runner.trials.attempt import Attempt, unless_redacted

CHUNK_BYTES = 8 << 20
WORKERLESS_SECONDS = 60.0
"""How long a run waits on a cluster that has no worker."""

_POLL_SECONDS = 1.0
_KILLED = "it was lost with several workers in a row"

Result = TypeVar("Result")


class Cluster:
    """A cluster's workers, as the machines of a run."""

    def __init__(self, client: Client, variables: Variables) -> None:
        # Dask's client has few types.
        self.client: Any = client
        self.variables = variables
        self.run_id = os.urandom(8).hex()
        self.payloads: dict[tuple[str, str], Payload] = {}
        self.transfer_locks: dict[tuple[str, str], threading.Lock] = {}
        self.cancelled = threading.Event()
        self.polled = self.had_workers = time.monotonic()

    @property
    def jobs(self) -> int:
        with self._reachable():
            return max(1, sum(self.client.nthreads().values()))

    def preflight(self, specs: Sequence[AttemptSpec], judge: JudgeSpec | None) -> list[str]:
        if judge:
            require_no_secret(judge, {"url": judge.url or ""}, "--judge-url")
        for spec in specs:
            self.payloads[spec.condition.name, spec.case.id] = pack(spec, self.variables)
        for blob in {blob for payload in self.payloads.values() for blob in payload.blobs}:
            require_nothing_hidden(blob, specs[0].sandbox.hidden)
        arms = {name: payload.without_inputs() for (name, _), payload in self.payloads.items()}

        def check(address: str) -> list[str]:
            for payload in arms.values():
                self._deliver(address, payload.blobs)
            notes = self._on(address, worker.check, self.run_id, list(arms.values()), judge)
            return [f"Worker {address}: {note}" for note in notes]

        with self._reachable(), ThreadPoolExecutor(16) as threads:
            return [note for notes in threads.map(check, self.client.nthreads()) for note in notes]

    def attempt(self, spec: AttemptSpec, folder: Path, storing: Callable[[], None]) -> Attempt:
        payload = self.payloads[spec.condition.name, spec.case.id]
        task = partial(worker.attempt, self.run_id, payload)
        try:
            with self._reachable():
                result = self._result(task)
                while isinstance(result, worker.MissingBlobs):
                    self._send_missing(result)
                    result = self._result(task, near=result.worker)
        except KilledWorker:
            storing()
            (folder / "workspace").mkdir()
            return Attempt(Session(), Ending.CRASH, _KILLED, exit_code=None)
        storing()
        extract(io.BytesIO(result.files), folder)
        return _checked_with_graders(result.attempt, spec, folder)

    def ask(self, judge: JudgeSpec, prompt: Prompt) -> Reply:
        try:
            with self._reachable():
                return self._result(partial(worker.ask, self.run_id, judge, prompt))
        except KilledWorker:
            return Reply(ending=Ending.JUDGE_FAILED, detail=_KILLED)

    def cancel(self) -> None:
        self.cancelled.set()
        with suppress(CasekitError), self._reachable():
            self.client.run(worker.cancel, self.run_id, on_error="ignore")

    def _result(self, task: Callable[[], Result], near: str | None = None) -> Result:
        """Run a task on a worker. If that is lost, Dask runs it elsewhere and gives one result."""
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        future = self.client.submit(task, key=f"casekit-{os.urandom(12).hex()}", **place)
        try:
            while not self.cancelled.is_set():
                try:
                    result: Result = future.result(_POLL_SECONDS)
                    return result
                except TimeoutError:
                    self._require_workers()
                # Dask gives no new worker a task that prefers a lost one.
                if near and self.client.run_on_scheduler(_has_no_worker, future.key):
                    break
            else:
                raise Cancelled
        finally:
            future.release()
        return self._result(task)

    def _require_workers(self) -> None:
        now = time.monotonic()
        if now - self.polled >= _POLL_SECONDS:
            waited, self.polled = now - self.polled, now
            # A long time since the last poll means that results were coming in.
            if waited > WORKERLESS_SECONDS or self.client.nthreads():
                self.had_workers = now
        if self.polled - self.had_workers > WORKERLESS_SECONDS:
            raise CasekitError("The cluster has no workers left. Start some, and resume the run.")

    def _send_missing(self, missing: worker.MissingBlobs) -> None:
        """Send a worker the blobs that it lacks. If it is lost, the trial goes to another."""
        try:
            self._deliver(missing.worker, missing.blobs)
        except (OSError, KeyError):
            time.sleep(_POLL_SECONDS)  # The scheduler may not have noticed yet.
            if missing.worker in self.client.nthreads():
                raise

    def _deliver(self, address: str, blobs: tuple[Blob, ...]) -> None:
        for blob in blobs:
            with self.transfer_locks.setdefault((address, blob.key), threading.Lock()):
                if self._on(address, worker.missing_blobs, (blob,)):
                    self._send(address, blob)

    def _send(self, address: str, blob: Blob) -> None:
        transfer = f"{os.urandom(8).hex()}.tar"
        with tempfile.TemporaryFile() as file:
            write_blob(blob, file)
            file.seek(0)
            while chunk := file.read(CHUNK_BYTES):
                if self.cancelled.is_set():
                    raise Cancelled
                self._on(address, worker.receive, transfer, chunk)
        self._on(address, worker.install, transfer, blob)

    def _on(self, address: str, function: Callable[..., object], *arguments: object) -> Any:
        return self.client.run(function, *arguments, workers=[address])[address]

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except (OSError, CancelledError, ClosedClientError) as error:
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise CasekitError(
                f"The cluster failed: {cause}. Finished trials are kept, "
                "so check the scheduler and resume the run."
            ) from error


def _has_no_worker(key: str, dask_scheduler: Any) -> bool:
    return key in dask_scheduler.tasks and dask_scheduler.tasks[key].state == "no-worker"


def _checked_with_graders(attempt: Attempt, spec: AttemptSpec, folder: Path) -> Attempt:
    """Make the checks that need the graders, which the worker did not have."""
    ended = decide_ending(attempt.session, (attempt.ending, attempt.detail), Reach(), spec.case)
    return unless_redacted(replace(attempt, ending=ended.ending, detail=ended.detail), spec, folder)
