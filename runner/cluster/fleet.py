"""A cluster's workers, as the machines of a run. Results come back to the one results folder."""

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
from casekit.grading.check import Question, Verdict
from casekit.results.gradings import Outcome
from casekit.suite.variables import Variables
from runner.agents.session import Session
from runner.cluster import archive, worker
from runner.cluster.payload import Blob, Payload, pack, require_no_secret
from runner.outcome import RULES, Ending
from runner.scoring.contamination import grader_seen
from runner.scoring.judge import JudgeSpec
from runner.scoring.verdicts import Ruling
from runner.trials.attempt import Attempt, AttemptSpec, Cancelled
from runner.trials.machines import Placed

CHUNK_BYTES = 8 << 20
WORKERLESS_SECONDS = 60.0
"""How long a run waits on a cluster that has no worker."""

_LOOK_SECONDS = 1.0
_KILLED = "it was lost with several workers in a row"

Result = TypeVar("Result")


class Fleet:
    def __init__(self, client: Client, variables: Variables) -> None:
        # Dask's client has few types.
        self.client: Any = client
        self.variables = variables
        self.run_id = os.urandom(8).hex()
        self.payloads: dict[tuple[str, str], Payload] = {}
        self.deliveries: dict[tuple[str, str], threading.Lock] = {}
        self.cancelled = threading.Event()
        self.looked = self.seen = time.monotonic()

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
            archive.require_nothing_hidden(blob, specs[0].sandbox.hidden)
        arms = {name: payload.without_inputs() for (name, _), payload in self.payloads.items()}

        def check(address: str) -> list[str]:
            for payload in arms.values():
                self._deliver(address, payload.blobs)
            notes = self._on(address, worker.check, self.run_id, list(arms.values()), judge)
            return [f"Worker {address}: {note}" for note in notes]

        with self._reachable(), ThreadPoolExecutor(16) as threads:
            return [note for notes in threads.map(check, self.client.nthreads()) for note in notes]

    def attempt(self, spec: AttemptSpec, folder: Path, storing: Callable[[], None]) -> Placed:
        payload = self.payloads[spec.condition.name, spec.case.id]
        task = partial(worker.attempt, self.run_id, payload)
        try:
            with self._reachable():
                result = self._result(task)
                while isinstance(result, worker.Lacking):
                    self._supply(result)
                    result = self._result(task, near=result.worker)
        except KilledWorker:
            storing()
            (folder / "workspace").mkdir()
            return Placed(Attempt(Session(), Ending.CRASH, _KILLED, exit_code=None), ())
        storing()
        archive.extract(io.BytesIO(result.files), folder)
        return _checked_for_graders(result.placed, spec)

    def ask(self, judge: JudgeSpec, question: Question) -> Ruling:
        try:
            with self._reachable():
                return self._result(partial(worker.ask, self.run_id, judge, question))
        except KilledWorker:
            verdict = Verdict(None, f"judge failed: {_KILLED}", fault=True)
            return Ruling(verdict, None, Ending.JUDGE_FAILED)

    def cancel(self) -> None:
        self.cancelled.set()
        with suppress(CasekitError), self._reachable():
            self.client.run(worker.cancel, self.run_id, on_error="ignore")

    def _result(self, task: Callable[[], Result], near: str | None = None) -> Result:
        """Dask runs the task of a lost worker again elsewhere, and gives one result for it."""
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        future = self.client.submit(task, key=f"casekit-{os.urandom(12).hex()}", **place)
        try:
            while not self.cancelled.is_set():
                try:
                    result: Result = future.result(_LOOK_SECONDS)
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
        if now - self.looked >= _LOOK_SECONDS:
            waited, self.looked = now - self.looked, now
            # A long time since the last look means that results were coming in.
            if waited > WORKERLESS_SECONDS or self.client.nthreads():
                self.seen = now
        if self.looked - self.seen > WORKERLESS_SECONDS:
            raise CasekitError("The cluster has no workers left. Start some, and resume the run.")

    def _supply(self, lacking: worker.Lacking) -> None:
        """If the worker is lost meanwhile, the trial goes to another."""
        try:
            self._deliver(lacking.worker, lacking.blobs)
        except (OSError, KeyError):
            time.sleep(_LOOK_SECONDS)  # The scheduler may not have noticed yet.
            if lacking.worker in self.client.nthreads():
                raise

    def _deliver(self, address: str, blobs: tuple[Blob, ...]) -> None:
        for blob in blobs:
            with self.deliveries.setdefault((address, blob.key), threading.Lock()):
                if self._on(address, worker.lacking, (blob,)):
                    self._send(address, blob)

    def _send(self, address: str, blob: Blob) -> None:
        transfer = f"{os.urandom(8).hex()}.tar"
        with tempfile.TemporaryFile() as file:
            archive.write_blob(blob, file)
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


def _checked_for_graders(placed: Placed, spec: AttemptSpec) -> Placed:
    """The worker had no graders, so it could not tell whether the agent came across one."""
    attempt = placed.attempt
    seen = grader_seen(attempt.session.transcript, spec.case)
    if seen and RULES[attempt.ending].outcome is Outcome.SCORED:
        return replace(placed, attempt=replace(attempt, ending=Ending.CONTAMINATED, detail=seen))
    return placed
