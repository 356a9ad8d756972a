"""The embedded engine behind the command line of Perfetto's `trace_processor`, for agents.

It runs from a copy outside the package, beside the compiled engine. An agent starts it for every
query, so it speaks the engine's protocol itself: importing Perfetto's client would take longer
than most queries do.
"""

import getopt
import os
import re
import signal
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

import wasmtime

from casekit.engine.errors import OutOfMemory, Refused, ResultTooLarge, Stopped
from casekit.engine.limits import MIB, NARROW_HEAP, RESULT_BYTES, WIDE_HEAP
from casekit.engine.sql import tokens
from casekit.engine.wasm import WasmPipe, new_engine
from casekit.errors import CasekitError

HELP = """\
Perfetto Trace Processor.
Usage: trace_processor query [flags] TRACE [SQL]

Loads a trace, runs PerfettoSQL, and prints each statement's result as CSV.

  trace_processor query TRACE "SELECT ts, dur FROM slice LIMIT 10"
  trace_processor query -f queries.sql TRACE
  cat queries.sql | trace_processor query TRACE
  trace_processor -q queries.sql TRACE
  trace_processor -Q "SELECT 1" TRACE

Flags:
  -f, -q, --query-file FILE   Read SQL from FILE ('-' for stdin).
  -Q, --query-string SQL      Run SQL.
      --no-ftrace-raw         Leave the ftrace_event table empty, which saves memory.
  -v, --version               Print the version.
  -h, --help                  Show this help.

This build only runs queries. It has no server, interactive shell, metrics, summaries, conversion
or export, and loads the trace anew each time: put several statements into one call.
"""

_OTHER_COMMANDS = (
    *("interactive", "convert", "summarize", "bundle", "util"),
    *("server", "export", "metrics", "report"),
)
_SHORT_FLAGS = "hvWf:q:Q:"
_LONG_FLAGS = ["help", "version", "wide", "no-ftrace-raw", "query-file=", "query-string="]
_NARROW_TRACE_BYTES = 400 * MIB

# From trace_processor.proto: a method, and the fields of its arguments and of its result.
_APPEND, _FINALIZE, _QUERY = (1, 101, 201), (2, 0, 212), (3, 103, 203)
_STATUS, _RESET = (10, 0, 210), (11, 107, 0)

_Fields = dict[int, list[bytes]]
"""A protobuf message by field number. A varint is kept in its encoding."""


class _UsageError(Exception):
    pass


def main(arguments: list[str], compiled: Path) -> int:
    """Run the command. `compiled` holds the engine as 32.cwasm and 64.cwasm."""
    # Python would not see a signal while the engine runs.
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    try:
        _run(arguments, compiled)
        return 0
    except _UsageError as error:
        said = f"{error}\nRun 'trace_processor --help' for what this build can do."
    except ResultTooLarge:
        said = f"Error: the result is larger than {RESULT_BYTES // MIB} MiB. Add a LIMIT."
    except OutOfMemory:
        said = "Error: out of memory"
    except Stopped as error:
        said = f"Error: the engine crashed: {error}"
    except (Refused, CasekitError) as error:
        said = str(error).rstrip()
    sys.stdout.flush()
    print(said, file=sys.stderr)
    return 1


def _run(arguments: list[str], compiled: Path) -> None:
    # SQL that starts with a comment is no flag.
    marked = [f"\0{word}" if re.match(r"--(\s|[^=]*\n)", word) else word for word in arguments]
    if arguments[:1] and arguments[0] in _OTHER_COMMANDS and not Path(arguments[0]).exists():
        raise _UsageError(f"'{arguments[0]}' is not supported by this build.")
    try:
        pairs, words = getopt.gnu_getopt(marked, _SHORT_FLAGS, _LONG_FLAGS)
    except getopt.GetoptError as error:
        raise _UsageError(
            error.msg.replace("not recognized", "is not supported by this build.")
        ) from None
    flags = {flag: value.removeprefix("\0") for flag, value in pairs}
    words = [word.removeprefix("\0") for word in words]
    if flags.keys() & {"-h", "--help"} or words[:1] == ["help"] or not arguments:
        print(HELP, end="")
    elif flags.keys() & {"-v", "--version"}:
        status = _call(_engine(compiled, NARROW_HEAP), _STATUS)
        print(_text(status, 2))
        print(f"Trace Processor RPC API version: {next(_varints(status[3][0]))}")
    else:
        trace, sql = _trace_and_sql(flags, words)
        _print_results(_loaded(trace, compiled, "--no-ftrace-raw" not in flags), sql)


def _trace_and_sql(flags: dict[str, str], words: list[str]) -> tuple[Path, str]:
    is_query = words[:1] == ["query"]
    words = words[is_query:]
    if not words:
        raise _UsageError("query: trace file is required")
    if extra := words[1 + is_query :]:
        raise _UsageError(f"unexpected argument '{extra[0]}'")
    given = [*words[1:], *(flags[f] for f in ("-Q", "--query-string") if f in flags)]
    file = next((flags[f] for f in ("-f", "-q", "--query-file") if f in flags), "-")
    if given:
        return Path(words[0]), given[0]
    try:
        if file == "-":
            sql = b"" if sys.stdin.isatty() else sys.stdin.buffer.read()
        else:
            sql = Path(file).read_bytes()
    except OSError:
        raise _UsageError(f"Unable to read file {file}. To pass SQL itself, use -Q.") from None
    if not sql:
        raise _UsageError("query: no SQL provided. Pass it as an argument, in a file or on stdin.")
    return Path(words[0]), sql.decode("utf-8-sig", "surrogateescape")


def _engine(compiled: Path, memory: int) -> WasmPipe:
    def load(wide: bool) -> tuple[wasmtime.Engine, wasmtime.Module]:
        engine, file = new_engine(), compiled / f"{64 if wide else 32}.cwasm"
        return engine, wasmtime.Module.deserialize_file(engine, str(file))

    return WasmPipe(memory, load)


def _loaded(trace: Path, compiled: Path, raw_ftrace: bool) -> WasmPipe:
    """Load into the 32-bit build, which is faster, unless the trace is too large for it."""

    def load(memory: int) -> WasmPipe:
        pipe = _engine(compiled, memory)
        try:
            _call(pipe, _RESET, bytes([2 << 3, raw_ftrace]))
            with trace.open("rb") as file:
                while chunk := file.read(MIB):
                    _require_no_error(_call(pipe, _APPEND, chunk), 2)
            _require_no_error(_call(pipe, _FINALIZE), 1)
        except OutOfMemory:
            pipe.close()
            raise
        return pipe

    try:
        if trace.stat().st_size > _NARROW_TRACE_BYTES:
            return load(WIDE_HEAP)
        try:
            return load(NARROW_HEAP)
        except OutOfMemory:
            if not trace.is_file():  # A pipe cannot be read again.
                raise
            return load(WIDE_HEAP)
    except (OSError, Refused) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Refused(f"Could not read trace file (path: {trace}): {cause}") from None


def _print_results(pipe: WasmPipe, sql: str) -> None:
    statements, gap = list(_statements(sql)), b""
    if not statements:
        raise Refused("No valid SQL to run")
    for statement in statements:
        result = _call(pipe, _QUERY, _field(1, os.fsencode(statement)))
        _require_no_error(result, 2)
        columns = result.get(1, [])
        cells = [cell for batch in result.get(3, []) for cell in _cells(_fields(batch))]
        # A function that returns nothing has rows, and CREATE PERFETTO runs as `SELECT 0 WHERE 0`.
        has_output = result.get(5, [])[-1:] != [b"\0"] if cells else columns != [b"0"]
        if columns and has_output and columns != [b"suppress_query_output"]:
            rows = zip(*[iter(cells)] * len(columns), strict=True)
            lines = map(b",".join, ([b'"%s"' % name for name in columns], *rows))
            sys.stdout.buffer.write(gap + b"\n".join(lines) + b"\n")
            gap = b"\n"


def _statements(sql: str) -> Iterator[str]:
    """Each statement, after enough blank lines for an error to name the right line."""
    start, lines, is_blank = 0, 0, True
    for token in tokens(sql):
        if token[0] == ";":
            if not is_blank:
                yield "\n" * lines + sql[start : token.start()]
            lines += sql.count("\n", start, token.end())
            start, is_blank = token.end(), True
        else:
            is_blank = False
    if not is_blank:
        yield "\n" * lines + sql[start:]


def _cells(batch: _Fields) -> list[bytes]:
    """Spell cells as the real shell does, which does not escape a quote inside a string."""
    kinds, integers, doubles, strings = (b"".join(batch.get(n, ())) for n in (1, 2, 3, 5))
    spelt = {
        2: (b"%d" % (n - (n >> 63 << 64)) for n in _varints(integers)),
        3: (b"%f" % value for (value,) in struct.iter_unpack("<d", doubles)),
        4: (b'"%s"' % text for text in strings.split(b"\0")),
    }
    constant = {1: b'"[NULL]"', 5: b'"<raw bytes>"'}
    return [constant.get(kind) or next(spelt[kind]) for kind in kinds]


def _call(pipe: WasmPipe, method: tuple[int, int, int], argument: bytes = b"") -> _Fields:
    """Make one call, and return its result. A query's comes in parts, which are joined."""
    number, argument_field, result_field = method
    request = bytes([2 << 3, number]) + (_field(argument_field, argument) if argument else b"")
    pipe.send(_field(1, request))
    result: _Fields = {}
    while True:
        header = pipe.read(2)
        while header[-1] & 0x80:
            header += pipe.read(1)
        reply = _fields(pipe.read(next(_varints(header[1:]))))
        _require_no_error(reply, 5)
        part = _fields(b"".join(reply.get(result_field, ())))
        for field, values in part.items():
            result.setdefault(field, []).extend(values)
        if method != _QUERY or 2 in part or _fields(part[3][-1]).get(6) == [b"\1"]:
            return result


def _require_no_error(message: _Fields, field: int) -> None:
    if error := _text(message, field):
        raise Refused(error)


def _text(message: _Fields, field: int) -> str:
    return b"".join(message.get(field, ())).decode("utf-8", "replace")


def _field(number: int, content: bytes) -> bytes:
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _varints(data: bytes) -> Iterator[int]:
    value = shift = 0
    for byte in data:
        value |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            yield value
            value = shift = 0


def _fields(data: bytes) -> _Fields:
    at = 0

    def take_varint() -> bytes:
        nonlocal at
        start = at
        while data[at] & 0x80:
            at += 1
        at += 1
        return data[start:at]

    fields: _Fields = {}
    while at < len(data):
        number, kind = divmod(next(_varints(take_varint())), 8)
        if kind == 0:
            value = take_varint()
        else:
            size = next(_varints(take_varint())) if kind == 2 else 8 if kind == 1 else 4
            value, at = data[at : at + size], at + size
        fields.setdefault(number, []).append(value)
    return fields


if __name__ == "__main__":
    _status = main(sys.argv[2:], Path(sys.argv[1]))
    sys.stdout.flush()
    os._exit(_status)  # Freeing the engine would take longer than many queries.
