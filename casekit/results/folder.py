"""Reading and writing the records in a results folder."""

import re
from pathlib import Path
from typing import TypeVar

import msgspec

from casekit.errors import CasekitError
from casekit.files import read_bytes, shown, write_atomic
from casekit.results.gradings import FORMAT_VERSION, Grading
from casekit.results.perfetto import Convert, by_exit_code
from casekit.results.records import Meta, RunConfig, Trial

_RUN = re.compile(r"run-(\d+)")

Record = TypeVar("Record")


class _Versioned(msgspec.Struct):
    format_version: int | None = None


def read_record(path: str | Path, kind: type[Record]) -> Record:
    data = read_bytes(path)
    try:
        version = msgspec.json.decode(data, type=_Versioned).format_version
        if version and version > FORMAT_VERSION:
            raise CasekitError(
                f"{shown(path)}: format version {version} is newer than this casekit reads. "
                "Upgrade casekit."
            )
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise _damaged(path, str(error)) from error


def _damaged(path: str | Path, how: str) -> CasekitError:
    return CasekitError(f"{shown(path)}: damaged ({how}). Restore or delete it.")


def write_record(path: str | Path, record: object) -> None:
    write_atomic(path, msgspec.json.format(msgspec.json.encode(record), indent=1) + b"\n")


def read_run_config(results: Path) -> RunConfig:
    path = results / "run_config.json"
    return read_record(path, RunConfig) if path.exists() else RunConfig()


def trial_folders(results: Path) -> list[tuple[str, str, int, Path]]:
    """Condition, case, run and folder of every trial that was started, in that order."""
    return sorted(
        (folder.parts[-3], folder.parts[-2], int(run[1]), folder)
        for folder in results.glob("*/*/run-*")
        if (run := _RUN.fullmatch(folder.name))
    )


def read_meta(folder: Path) -> Meta:
    path = folder / "meta.json"
    return read_record(path, Meta) if path.exists() else Meta()


def read_grading(folder: Path, convert: Convert = by_exit_code) -> Grading:
    grading = read_record(f"{folder}/grading.json", Grading)
    if not 0 <= (grading.score or 0) <= 1:
        raise _damaged(folder / "grading.json", f"score {grading.score} is not from 0 to 1")
    return grading if grading.format_version else convert(grading, read_meta(folder), folder)


def read_trials(results: Path, convert: Convert = by_exit_code) -> list[Trial]:
    """Every finished trial. `convert` completes a grading that Perfetto's runner wrote."""
    return [
        Trial(folder, condition, case, run, read_grading(folder, convert))
        for condition, case, run, folder in trial_folders(results)
        if (folder / "grading.json").exists()
    ]
