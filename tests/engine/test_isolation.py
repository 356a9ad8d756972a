import random

import pytest

from casekit.engine.session import Session
from casekit.engine.trace import QueryError, open_trace
from tests.support.traces import proto_trace, stdio_engine

ANRS = "INCLUDE PERFETTO MODULE android.anrs;"
TIME = "INCLUDE PERFETTO MODULE time.conversion;"
CONTEXT = "INCLUDE PERFETTO MODULE slices.with_context;"
OVERLAP = "INCLUDE PERFETTO MODULE intervals.overlap;"
MACRO = "SELECT count(*) FROM intervals_overlap_count!((SELECT ts, dur FROM slice), ts, dur)"

SCRIPTS = [
    "SELECT count(*), trace_dur() FROM slice",
    "SELECT count(*) FROM thread",
    f"{ANRS} SELECT count(*) FROM android_anrs",
    "SELECT count(*) FROM android_anrs",
    "SELECT count(*) FROM 'ANDROID_ANRS'",
    f"-- {ANRS}\nSELECT count(*) FROM [android_anrs]",
    f"SELECT count(*) FROM android_anrs; {ANRS} SELECT 1",
    f"{TIME} SELECT count(*) FROM android_anrs",
    f"{TIME} SELECT time_to_ms(5000000)",
    "SELECT time_to_ms(5000000)",
    f"{CONTEXT} {ANRS} SELECT count(*) FROM thread_slice",
    f"{ANRS} SELECT count(*) FROM thread_slice",
    f"{OVERLAP} {MACRO}",
    MACRO,
    "SELECT count(*) FROM sqlite_master",
    "SELECT count(*) FROM perfetto_tables",
    "CREATE PERFETTO TABLE mine AS SELECT 1 AS a; SELECT a FROM mine",
    "CREATE PERFETTO TABLE mine AS SELECT 2 AS a; SELECT nope",
    "SELECT a FROM mine",
    "CREATE PERFETTO MACRO m() RETURNS Expr AS 7; SELECT m!()",
    "SELECT m!()",
    "SELECT import('android.anrs')",
    "SELECT create_function('g() ', 'INT', 'SELECT 3')",
    "SELECT g()",
    "DROP VIEW slice; SELECT 1",
    "DROP VIEW thread; CREATE VIEW thread AS SELECT 1; SELECT 1",
    "WITH x AS (SELECT 1) UPDATE _trace_bounds SET end_ts = 0",
    "CREATE PERFETTO INDEX by_ts ON __intrinsic_slice(ts); SELECT 1",
    "PRAGMA case_sensitive_like = 1",
    "SELECT 'a' LIKE 'A'",
    "INCLUDE PERFETTO MODULE android.anrs; INCLUDE PERFETTO MODULE no.such; SELECT 1",
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file = tmp_path_factory.mktemp("trace") / "a.pftrace"
    file.write_bytes(proto_trace())
    return file


def outcome(trace, sql):
    try:
        return trace.query(sql)
    except QueryError as error:
        return error.cause


@pytest.fixture(scope="module")
def alone(path):
    outcomes = {}
    for sql in SCRIPTS:
        with open_trace(path) as trace:
            outcomes[sql] = outcome(trace, sql)
    return outcomes


@pytest.mark.parametrize("engine", ["embedded", "native"])
def test_a_query_gives_what_it_gives_on_a_fresh_trace_whatever_came_before(path, alone, engine):
    native = stdio_engine(path.with_name("tp")) if engine == "native" else None
    dice = random.Random(1)
    order = SCRIPTS + dice.choices(SCRIPTS, k=120) + dice.choices(SCRIPTS[:16], k=100)
    with open_trace(path, native) as trace:
        for sql in order:
            assert outcome(trace, sql) == alone[sql], sql


def test_no_query_passes_on_the_include_of_an_earlier_one(path, alone):
    assert "no such table" in alone["SELECT count(*) FROM android_anrs"]
    with open_trace(path) as trace:
        for sql in SCRIPTS[:16]:
            trace.query(f"{ANRS} {TIME} {CONTEXT} {OVERLAP} SELECT 1")
            assert outcome(trace, sql) == alone[sql], sql


def test_queries_that_only_read_their_own_modules_need_no_restore(path, monkeypatch):
    restores = []
    monkeypatch.setattr(Session, "restore", lambda _: restores.append(1))
    with open_trace(path) as trace:
        for _ in range(2):
            trace.query(f"{ANRS} SELECT * FROM android_anrs")
            trace.query("SELECT * FROM slice WHERE name != 'insert; drop'")
            trace.query(f"{TIME} WITH t AS (SELECT time_to_ms(1)) SELECT * FROM t")
        assert not restores
        trace.query("SELECT 'android_anrs'")
        assert restores
