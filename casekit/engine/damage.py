"""What is wrong with a trace file, where the engine would say too little or nothing."""

from collections.abc import Sequence
from pathlib import Path

from casekit.engine.archives import ZIP, ZSTD, head_of, unpacked
from casekit.engine.errors import TraceError
from casekit.engine.framing import Framing, framing_of
from casekit.suite.case import Scalar

COPY_AGAIN = "Copy or record the trace again."
_USE_NEWER = "pass a newer trace processor with --trace-processor"

FILES_SQL = """
SELECT trace_type, size FROM __intrinsic_trace_file WHERE trace_type NOT IN ('gzip', 'zip', 'tar')
"""


def check_complete(path: Path, files: Sequence[Sequence[Scalar]], version: str) -> None:
    """`files` are the rows of FILES_SQL. Raises one of BAD_ARCHIVE too."""
    kinds = {size: kind for kind, size in files}
    with path.open("rb") as file:
        framings = {framing_of(content, kinds) for content in unpacked(file)}
    if Framing.BROKEN in framings:
        raise TraceError(damaged("it ends in the middle of a record"), path)
    major = version.removeprefix("v").partition(".")[0]
    if Framing.WHOLE_WITH_ZSTD in framings and major.isdigit() and int(major) < 58:
        raise TraceError(
            f"its packets are compressed with zstd, and trace processor {version} would skip "
            f"them. They need v58: {_USE_NEWER}.",
            path,
        )


def why_refused(path: Path, said: str, version: str) -> str:
    """What to tell the user, given what the engine said when it refused `path`."""
    said = " ".join(said.rpartition("Error message: ")[2].split())
    if "Unknown trace type" not in said:
        return damaged(f"trace processor {version} says: {said}")
    head = head_of(path)
    if head.startswith(ZSTD):
        return (
            f"this is compressed with zstd, which trace processor {version} does not read. "
            f"Unpack it with `zstd -d`, or {_USE_NEWER}."
        )
    if head.startswith(ZIP):
        return (
            f"the zip archive holds a file or a folder that trace processor {version} does not "
            "read as a trace. Unpack it, and name the trace."
        )
    return (
        f"this is not in a format that trace processor {version} reads. Check that it is a trace. "
        f"For a format that came later, such as pprof, {_USE_NEWER}."
    )


def damaged(sign: str) -> str:
    return f"the file is cut off or damaged ({sign}). {COPY_AGAIN}"
