"""Files and folders as tar archives, on their way to a worker or back."""

import io
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from casekit.errors import CasekitError
from casekit.hashing import tree_entries
from runner.cluster.payload import Blob
from runner.sandbox.policy import hidden_within


def contents(blob: Blob) -> Iterator[Path]:
    """What its hash covers, with links followed, and its folders."""
    yield blob.source
    yield from (path for path in tree_entries(blob.source) if path.is_dir() or path.is_file())


def require_nothing_hidden(blob: Blob, hidden: Sequence[Path]) -> None:
    """On a worker it would be a copy in another place, which no sandbox knows to hide."""
    if path := hidden_within(blob.source, hidden):
        raise CasekitError(
            f"{path} is hidden from the agent, but would travel to the workers with "
            f"{blob.source}. Move it out of there."
        )


def write_blob(blob: Blob, file: IO[bytes]) -> None:
    with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
        for path in contents(blob):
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
        raise CasekitError(f"{folder}: an archive from the cluster is unsound: {error}") from error
