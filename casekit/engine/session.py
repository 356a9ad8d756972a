"""One running trace processor behind Perfetto's Python API, with calls that can be stopped."""

import math
import re
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, Protocol, TypeVar

from perfetto.trace_processor import TraceProcessor, TraceProcessorException
from perfetto.trace_processor.rpc import TraceProcessorRpc

from casekit.engine import limits
from casekit.engine.archives import Stream
from casekit.engine.errors import OutOfMemory, OutOfTime, Refused, ResultTooLarge, Stopped
from casekit.engine.table import Table

T = TypeVar("T")
_START_SECONDS = 30


class Pipe(Protocol):
    def send(self, data: bytes) -> None: ...
    def read(self, n: int) -> bytes: ...
    def interrupt(self) -> None: ...
    def close(self) -> None: ...


class _Rpc(TraceProcessorRpc):
    """Adds the calls that the library's RPC client lacks."""

    def parse(self, chunk: bytes) -> Any:
        return self.call("TPM_APPEND_TRACE_DATA", append_trace_data=chunk).append_result

    def notify_eof(self) -> Any:
        # TraceProcessor drops this result, and it is the only report of a cut-off gzip.
        if error := self.call("TPM_FINALIZE_TRACE_DATA").finalize_data_result.error:
            raise TraceProcessorException(error)

    def execute_query(self, query: str) -> Any:
        result = super().execute_query(query)
        if sum(len(batch.cells) for batch in result.batch) > limits.RESULT_CELLS:
            raise ResultTooLarge
        return result

    def call(self, method: str, **arguments: object) -> Any:
        stream = self.protos.TraceProcessorRpcStream()
        stream.msg.add(request=method, **arguments)
        self.transport.send(stream.SerializeToString())
        reply = self.protos.TraceProcessorRpc.FromString(self._read_payload())
        self._check_envelope(reply)  # type: ignore[no-untyped-call]
        return reply

    def _read_payload(self) -> Any:
        try:
            return super()._read_payload()
        except ValueError:
            raise Stopped("its reply is not in the trace processor's protocol") from None

    def close(self) -> None:
        """The session closes the pipe, once no call is running."""


class _Processor(TraceProcessor):
    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        super().__init__()

    def _create_backend(self, remote: str | None, addr: str | None) -> _Rpc:
        # The library's own would download a binary.
        self.rpc = _Rpc(self._pipe, self.protos)
        return self.rpc


class Session:
    """Every call raises Refused, or Stopped, after which only `close` is of use."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        self._processor = _Processor(pipe)
        self._rpc = self._processor.rpc
        # Ctrl-C is not seen by a thread that is running Wasm, so the caller only waits.
        self._worker = ThreadPoolExecutor(1)

    def version(self) -> str:
        status = self._run(lambda: self._rpc.call("TPM_GET_STATUS").status, _START_SECONDS)
        found = re.search(r"v\d+(\.\d+)*", status.human_readable_version)
        return found[0] if found else str(status.human_readable_version)

    def load(self, content: Stream) -> None:
        def load() -> None:
            # As the stock API does. It saves a quarter of the memory.
            options = {"ingest_ftrace_in_raw_table": False}
            self._rpc.call("TPM_RESET_TRACE_PROCESSOR", reset_trace_processor_args=options)
            chunks = iter(lambda: content.read(limits.MIB), b"")
            self._processor._parse_trace(chunk for chunk in chunks)

        self._run(load, math.inf)

    def query(self, sql: str) -> Table:
        result: Any = self._run(lambda: self._processor.query(sql), limits.query_seconds())
        cells = [cell.hex() if type(cell) is bytes else cell for cell in result.cells]
        rows = list(zip(*[iter(cells)] * result.column_count, strict=True))
        return Table(tuple(result.column_names), rows)

    def restore(self) -> None:
        """Undo all that queries have created, dropped and included."""
        self._run(lambda: self._rpc.call("TPM_RESTORE_INITIAL_TABLES"), limits.query_seconds())

    def close(self) -> None:
        self._pipe.interrupt()
        self._worker.shutdown()
        self._pipe.close()

    def _run(self, call: Callable[[], T], seconds: float) -> T:
        deadline, stop = time.monotonic() + seconds, limits.stop_signal.get()
        future = self._worker.submit(call)
        while True:
            finished = wait([future], timeout=0.05).done
            if stop and stop.is_set():
                raise KeyboardInterrupt
            if finished:
                break
            if time.monotonic() > deadline:
                raise OutOfTime
        try:
            return future.result()
        except TraceProcessorException as error:
            if str(error).rstrip().endswith("out of memory"):
                raise OutOfMemory from None
            raise Refused(str(error).strip()) from None
