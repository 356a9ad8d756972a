"""The embedded trace processor, as the byte pipe that Perfetto's RPC client talks through."""

import calendar
import ctypes
import struct
import threading
import time
from collections.abc import Callable

import wasmtime
from wasmtime import _ffi

from casekit.engine.errors import OutOfMemory, ResultTooLarge, Stopped
from casekit.engine.limits import MIB, NARROW_HEAP, RESULT_BYTES
from casekit.errors import CasekitError

_PAGE = 1 << 16
_REQUEST_BYTES = MIB
_NO_SUCH_CALL = 52
_LOG_BYTES = 2000
_WINCH = 2
"""Wasmtime's single-pass compiler, which its Python package has no name for."""

# wasmtime keeps every host function in one table, which is not safe for threads.
_functions_lock = threading.RLock()


def new_engine(quick: bool = False) -> wasmtime.Engine:
    config = wasmtime.Config()
    config.epoch_interruption = True
    config.wasm_memory64 = True
    if quick:
        _ffi.wasmtime_config_strategy_set(config.ptr(), _WINCH)
    return wasmtime.Engine(config)


class WasmPipe:
    """The guest gets a clock, and no files, network or environment.

    Host functions set flags and never raise: wasmtime passes their exceptions through one
    global, which all threads share.
    """

    def __init__(
        self, memory: int, load_module: Callable[[bool], tuple[wasmtime.Engine, wasmtime.Module]]
    ) -> None:
        """With more `memory` than 32 bits can address, it runs the slower 64-bit build."""
        wide = memory > NARROW_HEAP
        self._heap_limit = memory
        self.heap_used = 0
        self._pointer = struct.Struct("<Q" if wide else "<I")
        self._mask = (1 << 8 * self._pointer.size) - 1
        self._replies = bytearray()
        self._log = b""
        self._overflowed = self._refused_memory = False
        # An engine has one epoch, so with an engine of its own a trace can be stopped alone.
        self._engine, module = load_module(wide)
        self._store = wasmtime.Store(self._engine)
        self._store.set_epoch_deadline(1)
        with _functions_lock:
            self._start(module, wasmtime.ValType.i64() if wide else wasmtime.ValType.i32())

    def _start(self, module: wasmtime.Module, pointer: wasmtime.ValType) -> None:
        store, host = self._store, self._host_functions()
        imports = []
        for item in module.imports:
            kind = item.type
            assert isinstance(kind, wasmtime.FuncType)
            function = host.get(item.name or "") or _refusal(item.module, bool(kind.results))
            imports.append(wasmtime.Func(store, kind, function))
        try:
            exports = wasmtime.Instance(store, module, imports).exports(store)
        except wasmtime.WasmtimeError as error:
            raise CasekitError(
                f"The trace processor cannot start: {str(error).splitlines()[0]}. It reserves "
                "over 4 GiB of addresses, and uses far less. Raise `ulimit -v`, and limit its "
                "memory with CASEKIT_MEMORY_MB."
            ) from None
        memory, table = exports["memory"], exports["__indirect_function_table"]
        assert isinstance(memory, wasmtime.Memory) and isinstance(table, wasmtime.Table)
        self._memory = memory
        self._exports = {k: v for k, v in exports.items() if isinstance(v, wasmtime.Func)}
        self._call("emscripten_stack_init")
        self._call("__wasm_call_ctors")
        on_reply = wasmtime.FuncType([pointer, wasmtime.ValType.i32()], [])
        slot = table.grow(store, 1, wasmtime.Func(store, on_reply, self._on_reply))
        self._request = self._call("trace_processor_rpc_init", slot, _REQUEST_BYTES)

    def send(self, data: bytes) -> None:
        self._log, self._refused_memory = b"", False
        for start in range(0, len(data), _REQUEST_BYTES):
            chunk = data[start : start + _REQUEST_BYTES]
            self._write(self._request, chunk)
            self._call("trace_processor_on_rpc_request", len(chunk))

    def read(self, n: int) -> bytes:
        if self._overflowed:
            raise ResultTooLarge
        if len(self._replies) < n:
            raise Stopped("it sent no reply")
        data = bytes(self._replies[:n])
        del self._replies[:n]
        return data

    def interrupt(self) -> None:
        self._engine.increment_epoch()

    def close(self) -> None:
        # Host functions pin the store beyond the garbage collector's reach.
        with _functions_lock:
            self._store.close()

    def _call(self, name: str, *arguments: int) -> int:
        try:
            result = self._exports[name](self._store, *arguments)
        except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
            if self._overflowed:
                raise ResultTooLarge from None
            if self._refused_memory or b"Out of memory" in self._log:
                raise OutOfMemory from None
            said = self._log.decode("utf-8", "replace").strip() or str(trap).strip()
            raise Stopped(said.splitlines()[-1].strip()) from None
        return result if isinstance(result, int) else 0

    def _host_functions(self) -> dict[str, Callable[..., object]]:
        return {
            "emscripten_resize_heap": self._grow,
            "emscripten_get_heap_max": lambda: self._heap_limit,
            "emscripten_get_now": lambda: time.monotonic() * 1e3,
            "emscripten_date_now": lambda: time.time() * 1e3,
            "clock_time_get": self._clock,
            "environ_sizes_get": self._no_environment,
            "environ_get": lambda *_: 0,
            "fd_write": self._on_log,
            # Local time is UTC, so that a result is the same on every machine.
            "_gmtime_js": self._split_time,
            "_localtime_js": self._split_time,
            "_timegm_js": self._join_time,
        }

    def _address(self, guest_address: int, size: int) -> int:
        """Where a range of the guest's memory lies in this process."""
        start = guest_address & self._mask
        if start + size > self._memory.data_len(self._store):
            raise Stopped("it pointed outside its memory")
        return ctypes.addressof(self._memory.data_ptr(self._store).contents) + start

    def _read(self, address: int, size: int) -> bytes:
        return ctypes.string_at(self._address(address, size), size)

    def _write(self, address: int, data: bytes) -> None:
        ctypes.memmove(self._address(address, len(data)), data, len(data))

    def _on_reply(self, address: int, size: int) -> None:
        if len(self._replies) + (size & 0xFFFFFFFF) > RESULT_BYTES:
            self._overflowed = True
            self.interrupt()
        else:
            self._replies += self._read(address, size)

    def _grow(self, wanted: int) -> int:
        wanted &= self._mask
        have = self._memory.data_len(self._store)
        # Untouched pages cost nothing, and every request costs a call into Python.
        target = min(max(wanted, 2 * have), self._heap_limit)
        if have < wanted <= target:
            try:
                self._memory.grow(self._store, -((have - target) // _PAGE))
            except wasmtime.WasmtimeError:
                pass
            else:
                self.heap_used = wanted
                return 1
        self._refused_memory = True
        return 0

    def _on_log(self, _descriptor: int, pieces: int, count: int, written_at: int) -> int:
        written = 0
        spans = self._pointer.iter_unpack(self._read(pieces, 2 * count * self._pointer.size))
        for (address,), (size,) in zip(spans, spans, strict=True):
            self._log = (self._log + self._read(address, size))[-_LOG_BYTES:]
            written += size
        self._write(written_at, self._pointer.pack(written))
        return 0

    def _clock(self, clock: int, _precision: int, result_at: int) -> int:
        self._write(result_at, struct.pack("<Q", time.monotonic_ns() if clock else time.time_ns()))
        return 0

    def _no_environment(self, count_at: int, size_at: int) -> int:
        self._write(count_at, self._pointer.pack(0))
        self._write(size_at, self._pointer.pack(0))
        return 0

    def _split_time(self, seconds: int, result_at: int) -> None:
        """Fill in a C `struct tm`."""
        t = time.gmtime(max(-(1 << 50), min(seconds, 1 << 50)))
        date = (t.tm_mday, t.tm_mon - 1, t.tm_year - 1900, (t.tm_wday + 1) % 7, t.tm_yday - 1)
        self._write(result_at, struct.pack("<9i", t.tm_sec, t.tm_min, t.tm_hour, *date, 0))

    def _join_time(self, address: int) -> int:
        second, minute, hour, day, month, year = struct.unpack("<6i", self._read(address, 24))
        year += 1900 + month // 12
        if not 1 <= year <= 9999:
            return -1
        return calendar.timegm((year, month % 12 + 1, day, hour, minute, second))


def _refusal(interface: str, has_result: bool) -> Callable[..., int | None]:
    """Emscripten's calls fail with a negative number, and WASI's with a positive one."""
    error = -_NO_SUCH_CALL if interface == "env" else _NO_SUCH_CALL
    return lambda *_: error if has_result else None
