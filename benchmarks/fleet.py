"""Many control trials, on this machine's pool and on a cluster whose parts all run on loopback."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import trustme

from benchmarks.bench import Bench, running
from benchmarks.tables import Row, spent
from benchmarks.timing import Word, in_turns
from casekit.errors import CasekitError

HEADING = ("control trials", "where", "the launcher takes", "trials a second")

WORKERS = 2
_START_SECONDS = 120


def fleet(bench: Bench) -> Iterator[Row]:
    trials = bench.sizes.fleet_trials

    def row(where: str, *options: Word) -> Row:
        job = running(bench.suite, trials, "--agent", "oracle", *options)
        (timing,) = in_turns([replace(job, once=True)], 1)
        return f"{trials:,}", where, spent(timing), f"{trials / timing.wall:.0f}"

    yield row("the local pool")
    with _cluster(bench.folder / "cluster") as options:
        yield row(f"a scheduler and {WORKERS} workers, TLS on loopback", *options)


@contextmanager
def _cluster(folder: Path) -> Iterator[list[Word]]:
    """Gives the options that send a run there."""
    folder.mkdir()
    tls, contact = _certificates(folder), folder / "scheduler.json"
    loopback = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as stack:

        def start(name: str, *arguments: Word) -> Path:
            log = folder / f"{name}.log"
            command = [sys.executable, "-m", "dask", *map(str, (*arguments, *loopback, *tls))]
            with log.open("w") as file:
                process = subprocess.Popen(command, cwd=folder, stdout=file, stderr=file)
            stack.enter_context(process)
            stack.callback(process.kill)
            return log

        log = start(
            "scheduler", "scheduler", "--protocol", "tls", "--port", 0, "--scheduler-file", contact
        )
        _wait_for("Scheduler at", log)
        address = json.loads(_wait_for(r"\n}$", contact))["address"]
        worker = "worker", address, "--no-nanny", "--nthreads", 2, "--local-directory", folder
        for log in [start(f"worker-{number}", *worker) for number in range(WORKERS)]:
            _wait_for("Registered to", log)
        yield ["--scheduler", address, *tls]


def _certificates(folder: Path) -> list[Word]:
    authority = trustme.CA()
    issued = authority.issue_cert("127.0.0.1")
    blobs = {
        "ca-file": authority.cert_pem,
        "cert": issued.cert_chain_pems[0],
        "key": issued.private_key_pem,
    }
    options: list[Word] = []
    for name, blob in blobs.items():
        blob.write_to_path(folder / name)
        options += [f"--tls-{name}", folder / name]
    return options


def _wait_for(pattern: str, file: Path) -> str:
    deadline, text = time.monotonic() + _START_SECONDS, ""
    while not re.search(pattern, text):
        if time.monotonic() > deadline:
            raise CasekitError(f"The cluster did not start. {file.name} holds:\n{text[-3000:]}")
        time.sleep(0.1)
        text = file.read_text() if file.exists() else ""
    return text
