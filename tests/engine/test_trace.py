import gzip
import os
import signal
import struct
import subprocess
import sys
import tarfile
import time
import zipfile
from pathlib import Path

import pytest

from casekit.engine import limits, loading, wasm
from casekit.engine.errors import LimitError
from casekit.engine.trace import QueryError, TraceError, open_trace
from casekit.errors import CasekitError
from tests.support.parts import shared
from tests.support.traces import field, json_trace, packet, proto_trace, stdio_engine

COUNT = "SELECT count(*) FROM slice"
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
ENDLESS = f"{NUMBERS} SELECT count(*) FROM n"


@pytest.fixture
def path(tmp_path):
    file = tmp_path / "a.pftrace"
    file.write_bytes(proto_trace())
    return file


@pytest.fixture(params=["embedded", "native"])
def native(request, tmp_path):
    return stdio_engine(tmp_path / "tp") if request.param == "native" else None


def rows(path, sql=COUNT, native=None):
    with open_trace(path, native) as trace:
        return trace.query(sql).rows


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def test_a_trace_answers_and_nothing_is_downloaded(path, native, monkeypatch):
    from casekit.engine import session

    def download(*_):
        raise AssertionError("the library's own backend was used")

    monkeypatch.setattr(session.TraceProcessor, "_create_backend", download)
    with open_trace(path, native) as trace:
        table = trace.query("SELECT count(*) AS n, name, 0.5 AS f, NULL AS z, x'00ff' b FROM slice")
        assert trace.version == "v52.0"
    assert table.dicts() == [{"n": 20, "name": "work", "f": 0.5, "z": None, "b": "00ff"}]


def test_columns_of_the_same_name_are_all_kept(path):
    with open_trace(path) as trace:
        table = trace.query("SELECT 1 AS name, 2 AS name, 3 AS NAME")
    assert table.columns == ("name", "name", "NAME")
    assert table.dicts() == [{"name": 1, "name:1": 2, "NAME:2": 3}]


@pytest.mark.parametrize("name", ["run:1.pftrace", "no extension", "-x.json", "跟踪 'a'.gz"])
def test_neither_name_nor_extension_matters(path, name, monkeypatch):
    monkeypatch.chdir(path.parent)
    assert rows(Path(path.rename(name).name)) == [(20,)]


def test_packed_and_padded_traces_load(path):
    data = proto_trace()
    assert rows(zipped(path, a=data, **{"b.gz": gzip.compress(packet())})) == [(20,)]
    from_a_mac = {"d/": "", "d/a": data, "__MACOSX/d/._a": "x", "d/.DS_Store": "x"}
    assert rows(zipped(path, **from_a_mac)) == [(20,)]
    once = gzip.compress(data)
    for content in (once, gzip.compress(once), data + bytes(7), data + field(2, b"other field")):
        path.write_bytes(content)
        assert rows(path) == [(20,)]


def test_text_that_starts_with_a_line_feed_is_not_taken_for_packets(tmp_path):
    path = json_trace(tmp_path / "a.json", ("one", 5))
    path.write_text(f"\n{path.read_text()}")
    assert rows(path) == [(1,)]
    assert rows(zipped(tmp_path / "both", a=path.read_bytes(), b=packet())) == [(1,)]


@pytest.mark.parametrize(("name", "warned"), [(r"a\u003cb", True), ("a<b", False)])
def test_json_escapes_that_the_engine_leaves_in_names_are_warned_of(path, name, warned):
    path.write_text(f'[{{"name": "{name}", "ph": "X", "pid": 1, "tid": 1, "ts": 1, "dur": 2}}]')
    with open_trace(path) as trace:
        assert trace.query("SELECT name FROM slice").rows == [(name,)]
        assert any("escapes" in warning for warning in trace.health.warnings) is warned


def test_a_json_array_need_not_be_closed(path):
    path.write_text('[{"name": "a", "ph": "X", "pid": 1, "tid": 1, "ts": 1, "dur": 2},\n')
    assert rows(path) == [(1,)]


def test_a_byte_order_mark_is_passed_over(tmp_path):
    path = json_trace(tmp_path / "a.json", ("one", 5))
    path.write_text(path.read_text(), "utf-8-sig")
    assert rows(path) == [(1,)]


def test_a_tar_is_refused_when_a_member_is_cut_off(path):
    def tarred():
        with tarfile.open(path.with_name("a.tgz"), "w:gz", format=tarfile.USTAR_FORMAT) as tar:
            tar.add(path, "a")
        return path.with_name("a.tgz")

    assert rows(tarred()) == [(20,)]
    path.write_bytes(proto_trace()[:-9])
    with pytest.raises(TraceError, match="cut off"):
        rows(tarred())


def test_a_zip_with_other_files_says_so(path):
    with pytest.raises(TraceError, match="Unpack it"):
        rows(zipped(path, a=proto_trace(), notes="some notes"))


def test_a_snapshot_that_lasts_no_time_is_a_trace(path):
    path.write_bytes(packet(field(2, field(1, field(1, 42) + field(3, b"app")))))
    assert rows(path, "SELECT trace_dur(), name FROM process WHERE pid = 42") == [(0, "app")]


HPROF = b"JAVA PROFILE 1.0.3\0" + struct.pack(">IQ", 4, 0) + struct.pack(">BIII", 1, 0, 9, 1) + b"a"
BAD_FILES = {
    "empty": (b"", "the file is empty"),
    "text": (b"some notes\n", "not in a format"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\n", "git lfs pull"),
    "other json": (b'{"a": 1}', "holds no events"),
    "web page": (b"<!DOCTYPE html>\n<html>Sign in</html>\n", "holds no events"),
    "nothing recorded": (packet(field(8, 5)), "holds no events"),
    "cut proto": (proto_trace()[:-9], "cut off"),
    "cut proto, packed": (gzip.compress(proto_trace()[:-9]), "cut off"),
    "cut gzip": (gzip.compress(proto_trace())[:-20], "cut off"),
    "cut json": (b'{"traceEvents": [{"name": "a", "ph": "X", "ts": 1, "du', "cut off"),
    "cut json array": (b'[{"name": "a", "ph": "X", "ts": 1, "dur": 2}, {"na', "cut off"),
    "cut heap dump": (HPROF, "cut off"),
    "zstd": (b"\x28\xb5\x2f\xfd" + bytes(50), "zstd -d"),
    "zstd packets": (proto_trace() + field(1, field(133, b"x" * 9)), "need v58"),
}


@pytest.mark.parametrize("kind", BAD_FILES)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(path, kind):
    content, cause = BAD_FILES[kind]
    path.write_bytes(content)
    with pytest.raises(TraceError, match=rf"a\.pftrace: .*{cause}"):
        rows(path)


def test_a_zip_is_refused_when_it_or_a_member_is_cut_off(path):
    for member in (proto_trace()[:-9], gzip.compress(proto_trace()[:-9])):
        with pytest.raises(TraceError, match="cut off"):
            rows(zipped(path, a=member))
        with pytest.raises(TraceError, match="cut off"):
            rows(zipped(path, a=packet(), b=member))
    path.write_bytes(zipped(path, a=proto_trace()).read_bytes()[:-30])
    with pytest.raises(TraceError, match="cut off"):
        rows(path)


def test_what_only_stands_for_a_trace_is_named(tmp_path):
    (tmp_path / "b.pftrace.sha256").write_text("ab" * 32)
    os.mkfifo(tmp_path / "pipe")
    causes = {
        "a.pftrace": "no such file",
        "b.pftrace": "only its placeholder b.pftrace.sha256",
        "b.pftrace.sha256": "only a placeholder for b.pftrace",
        "pipe": "a pipe",
        ".": "a folder",
    }
    for name, cause in causes.items():
        with pytest.raises(TraceError, match=cause):
            rows(tmp_path / name)


def test_lost_data_is_a_warning_and_no_refusal(path):
    with open_trace(path) as trace:
        assert (trace.health.damaged, trace.health.warnings) == (False, [])
    path.write_bytes(proto_trace(lost_events=True))
    with open_trace(path) as trace:
        assert trace.health.damaged
        assert "kernel events were lost" in trace.health.warnings[0]
        assert trace.query(COUNT).rows == [(20,)]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT * FROM android_anrs", "no such table: android_anrs.*INCLUDE PERFETTO MODULE"),
        ("SELECT 1;\nSELECT nope FROM slice", "no such column: nope, at line 2"),
        ("INCLUDE PERFETTO MODULE android.nope; SELECT 1", "android.nope"),
        ("-- nothing", "no SQL statement"),
        ("SELECT 1\0; SELECT 2", "NUL"),
        ("SELECT '\udcff'", "not UTF-8"),
    ],
)
def test_bad_sql_gets_the_cause_and_no_traceback(path, sql, cause):
    with pytest.raises(QueryError, match=cause) as raised:
        rows(path, sql)
    assert "Traceback" not in raised.value.message


def test_sql_cannot_write_files(path, native):
    out = path.with_name("out")
    with open_trace(path, native) as trace:
        for sql in ("ATTACH '{}' AS other", "VACUUM INTO '{}'", "SELECT export_json('{}')"):
            with pytest.raises(QueryError, match="read or write a file"):
                trace.query(sql.format(out))
    assert not out.exists()


def test_dates_are_in_utc(path):
    sql = "SELECT datetime(1700000000, 'unixepoch', 'localtime')"
    assert rows(path, sql) == [("2023-11-14 22:13:20",)]


def test_endless_sql_is_stopped_and_the_trace_answers_again(path, native, monkeypatch):
    with open_trace(path, native) as trace:
        with monkeypatch.context() as patch, pytest.raises(LimitError, match=r"after 0\.2 s"):
            patch.setenv("CASEKIT_QUERY_SECONDS", "0.2")
            trace.query(ENDLESS)
        assert trace.query(COUNT).rows == [(20,)]


def test_an_endless_result_is_stopped(path, native):
    with open_trace(path, native) as trace:
        with pytest.raises(LimitError, match="Add a LIMIT"):
            trace.query(f"{NUMBERS} SELECT zeroblob(100000) FROM n")
        assert trace.query(COUNT).rows == [(20,)]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT length(randomblob(100000000))",
        f"CREATE PERFETTO TABLE t AS {NUMBERS} SELECT i, i a, i b, i c, i d, i e, i f, i g FROM n",
    ],
)
def test_a_query_that_exhausts_memory_is_named_and_the_trace_answers_again(path, sql, monkeypatch):
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "64")
    with open_trace(path) as trace:
        with pytest.raises(LimitError, match=r"out of memory at 64 MiB.*CASEKIT_MEMORY_MB"):
            trace.query(sql)
        assert trace.query(COUNT).rows == [(20,)]


def test_a_trace_that_exhausts_memory_goes_to_the_64_bit_build_if_there_is_more(path, monkeypatch):
    path.write_bytes(gzip.compress(proto_trace(1000) * 600, 1))
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "64")
    with pytest.raises(TraceError, match="the trace ran out of memory at 64 MiB"):
        rows(path)
    for module in (limits, wasm):
        monkeypatch.setattr(module, "NARROW_HEAP", 64 * limits.MIB)
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "6000")
    assert rows(path) == [(600_000,)]


def test_a_query_that_a_large_trace_leaves_no_room_for_goes_to_the_64_bit_build(path, monkeypatch):
    for module in (limits, wasm):
        monkeypatch.setattr(module, "NARROW_HEAP", 100 * limits.MIB)
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "6000")
    sql = "SELECT length(randomblob(110000000))"
    with pytest.raises(LimitError, match="out of memory at 100 MiB"):
        rows(path, sql)
    path.write_bytes(proto_trace(1000) * 200)
    assert rows(path, sql) == [(110_000_000,)]


def test_a_large_trace_starts_in_the_64_bit_build(path, monkeypatch):
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "6000")
    monkeypatch.setattr(loading, "NARROW_TRACE_BYTES", 10)
    loaded = loading.load(path, None)
    try:
        assert loaded.memory > limits.NARROW_HEAP
        sql = "SELECT count(*), datetime(0, 'unixepoch', 'localtime') FROM slice"
        assert loaded.session.query(sql).rows == [(20, "1970-01-01 00:00:00")]
    finally:
        loaded.session.close()


def test_a_crash_of_the_engine_is_a_message(path):
    recursion = "CREATE PERFETTO FUNCTION f(x LONG) RETURNS LONG AS SELECT f($x + 1); SELECT f(0)"
    with open_trace(path) as trace:
        with pytest.raises(LimitError, match="crashed on this query"):
            trace.query(recursion)
        assert trace.query(COUNT).rows == [(20,)]


def test_a_limit_that_is_no_number_is_refused(path, monkeypatch):
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "4GB")
    with pytest.raises(CasekitError, match="CASEKIT_MEMORY_MB is '4GB'"):
        rows(path)


@pytest.mark.parametrize("script", ["#!/bin/sh\necho hello\n", "#!/bin/sh\nexit 3\n", "no program"])
def test_a_binary_that_is_no_trace_processor_is_named(path, script):
    binary = path.with_name("tp")
    binary.write_text(script)
    binary.chmod(0o755)
    with pytest.raises(CasekitError, match="tp does not run as a trace processor"):
        rows(path, native=binary)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_comes_back_when_a_trace_is_closed_or_refused(path):
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    bad = path.with_name("bad")
    bad.write_bytes(proto_trace()[:-9])
    rows(path)
    before = resident()
    for _ in range(6):
        rows(path, "SELECT length(randomblob(20000000))")
        with pytest.raises(TraceError):
            rows(bad)
    assert resident() - before < 40 * limits.MIB


def test_ctrl_c_ends_a_query(path):
    path.write_bytes(proto_trace(lost_events=True))
    command = [sys.executable, "-m", "casekit", "query", path, ENDLESS]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("Warning" in line for line in process.stderr)
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
            assert process.stderr.read() == "Interrupted.\n"
        finally:
            process.kill()


def test_every_real_trace_answers_or_is_refused_for_a_true_reason():
    for path in shared("traces").iterdir():
        if path.name == "pprof_large.pb.gz":
            with pytest.raises(TraceError, match="such as pprof"):
                rows(path)
        elif path.suffix not in (".md", ".tsv"):
            with open_trace(path) as trace:
                assert trace.query("SELECT trace_dur() > 0").rows == [(1,)]
                assert not trace.health.damaged


@pytest.mark.parametrize(
    "name",
    [
        "android_api32_startup_warm.perfetto-trace",
        "kineto_alexnet.json.gz",
        "leakcanary_service_binder.hprof",
        "simpleperf_display_bitmaps.perf.data",
        "systrace_surfaceflinger.html",
    ],
)
def test_half_a_real_trace_is_refused(path, name):
    data = shared(f"traces/{name}").read_bytes()
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(TraceError, match="cut off"):
        rows(path)
