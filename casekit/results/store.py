"""A trial's folder, written in an order that is safe to stop at any moment.

meta.json follows the attempt's files, and grading.json follows all else. So a trial whose meta.json
has an ending holds a whole attempt, and one with a grading.json is finished.
"""

import errno
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

from casekit.errors import CasekitError
from casekit.files import read_bytes, shown, write_atomic, write_bytes
from casekit.results.cost import Cost
from casekit.results.folder import Record, read_record, write_record
from casekit.results.gradings import Grading, Label, Labels, StoredVerdict, Verdicts
from casekit.results.records import Meta

LEAST_RESERVE = 128 << 10
MOST_RESERVE = 16 << 20


@dataclass(frozen=True)
class TrialFolder:
    path: Path

    @property
    def transcript(self) -> Path:
        return self.path / "transcript.jsonl"

    @cached_property
    def workspace(self) -> Path:
        return self.path / "workspace"

    def read(self, name: str) -> bytes | None:
        try:
            return read_bytes(f"{self.path}/{name}")
        except FileNotFoundError:
            return None

    def _record(self, name: str, kind: type[Record]) -> Record | None:
        try:
            return read_record(f"{self.path}/{name}", kind)
        except FileNotFoundError:
            return None

    def stderr(self) -> str:
        path = self.path / "stderr.txt"
        return path.read_text("utf-8", "replace") if path.exists() else ""

    def meta(self) -> Meta | None:
        return self._record("meta.json", Meta)

    def grading(self) -> Grading | None:
        """None also for a damaged one, since grading the attempt again restores it."""
        try:
            return self._record("grading.json", Grading)
        except CasekitError:
            return None

    def verdicts(self) -> list[StoredVerdict]:
        stored = self._record("verdicts.json", Verdicts)
        return list(stored.verdicts) if stored else []

    def labels(self) -> tuple[Label, ...]:
        stored = self._record("labels.json", Labels)
        return stored.labels if stored else ()

    def earlier_attempts(self) -> list["TrialFolder"]:
        attempts = self.path / "attempts"
        return [TrialFolder(path) for path in attempts.iterdir()] if attempts.exists() else []

    def cost(self) -> Cost:
        """Of every attempt, and every time that a judge was asked."""
        amounts = []
        for folder in (self, *self.earlier_attempts()):
            if meta := folder.meta():
                amounts.append(meta.cost_usd)
            amounts += [verdict.cost_usd for verdict in folder.verdicts()]
        return Cost.of(amounts)

    def begin(self, launched: Meta) -> None:
        """Makes room for an attempt. `launched` is its record, should it never end."""
        if (self.path / "meta.json").exists():
            self._set_aside()
        write_record(f"{self.path}/meta.json", launched)

    def keep_attempt(self, meta: Meta) -> None:
        """Call it once the attempt's own files are there."""
        write_bytes(f"{self.path}/workspace_path.txt", os.fsencode(self.workspace))
        write_record(f"{self.path}/meta.json", meta)

    def keep_verdicts(self, verdicts: list[StoredVerdict]) -> None:
        write_record(self.path / "verdicts.json", Verdicts(tuple(verdicts)))

    def keep_labels(self, labels: Iterable[Label]) -> None:
        write_record(self.path / "labels.json", Labels(tuple(labels)))

    def keep_grading(self, grading: Grading, answer: str) -> None:
        if self.read("final_answer.md") != (data := answer.encode("utf-8", "replace")):
            write_atomic(f"{self.path}/final_answer.md", data)
        write_record(f"{self.path}/grading.json", grading)

    def _set_aside(self) -> None:
        """Moves the last attempt to attempts/N. Its meta.json goes last, so this can be resumed."""
        places = (self.path / "attempts" / str(number) for number in count(1))
        place = next(place for place in places if not (place / "meta.json").exists())
        place.mkdir(parents=True, exist_ok=True)
        order = {"grading.json": 0, "meta.json": 2}
        for entry in sorted(self.path.iterdir(), key=lambda entry: order.get(entry.name, 1)):
            if entry.name != "attempts":
                entry.replace(place / entry.name)


@contextmanager
def writing(results: Path) -> Iterator[None]:
    """Holds a results folder for one writer. The system lets go of it if the process is killed."""
    from filelock import FileLock, Timeout

    results.mkdir(parents=True, exist_ok=True)
    lock = FileLock(results / ".lock", blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise CasekitError(
            f"{shown(results)}: another runner is writing there. Wait, or use another folder."
        ) from error
    try:
        yield
    finally:
        lock.release()


@contextmanager
def reserved_space(folder: Path, shares: int) -> Iterator[Callable[[], None]]:
    """Holds disk space for an attempt's files, and gives the function that lets go of it.

    So a full disk shows before an attempt is paid for, and not when it is to be stored.
    """
    free = shutil.disk_usage(folder).free
    if free < 2 * LEAST_RESERVE:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
    size = min(max(free // (2 * shares), LEAST_RESERVE), MOST_RESERVE)
    with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:
        if sys.platform == "linux":
            os.posix_fallocate(ballast.fileno(), 0, size)
        else:
            ballast.write(bytes(size))
        yield ballast.close
