"""A native trace processor, as the byte pipe that Perfetto's RPC client talks through.

It is spoken to over its standard input and output, so no port is opened.
"""

import os
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from casekit.engine.errors import OutOfMemory, ResultTooLarge, Stopped
from casekit.engine.limits import RESULT_BYTES
from casekit.errors import CasekitError
from casekit.files import shown


class NativePipe:
    def __init__(self, binary: Path) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._received = 0
        try:
            self._process = subprocess.Popen(
                [binary.absolute(), "--stdiod"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                # On Ctrl-C it would report a failed query, which must not be taken for bad SQL.
                process_group=0,
            )
        except OSError as error:
            self._log.close()
            raise not_a_trace_processor(binary, str(error.strerror)) from error
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def send(self, data: bytes) -> None:
        self._received = 0
        try:
            self._input.write(data)
            self._input.flush()
        except BrokenPipeError:
            raise self._ending() from None

    def read(self, n: int) -> bytes:
        self._received += n
        if self._received > RESULT_BYTES:
            raise ResultTooLarge
        data = self._output.read(n)
        if len(data) < n:
            raise self._ending()
        return data

    def interrupt(self) -> None:
        # The whole group, since the binary may be a script around the real one.
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)

    def close(self) -> None:
        self.interrupt()
        self._process.wait()
        for stream in (self._input, self._output, self._log):
            with suppress(BrokenPipeError):
                stream.close()

    def _ending(self) -> Stopped:
        status = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, 2) - 2000))
        said = self._log.read().decode("utf-8", "replace").strip()
        if status == -signal.SIGKILL or "Out of memory" in said:
            return OutOfMemory()
        return Stopped(said.splitlines()[-1] if said else f"it ended with status {status}")


def not_a_trace_processor(binary: Path, cause: str) -> CasekitError:
    return CasekitError(
        f"{shown(binary)} does not run as a trace processor: {cause}. Give --trace-processor an "
        "executable trace_processor_shell, or leave it out to use the embedded one."
    )
