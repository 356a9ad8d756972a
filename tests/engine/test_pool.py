import threading
import time

import pytest

from casekit.engine import pool
from casekit.engine.trace import open_trace
from tests.support.traces import json_trace

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n"


@pytest.fixture
def paths(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_cores", lambda: 4)
    return [json_trace(tmp_path / f"{n}.json", (f"s{n}", 1)) for n in range(4)]


def test_traces_are_open_at_once_and_each_gets_its_own_result(paths):
    all_open = threading.Barrier(4, timeout=60)

    def work(path):
        with open_trace(path) as trace:
            all_open.wait()
            return trace.query("SELECT name FROM slice").rows

    assert dict(pool.map_traces(work, paths)) == {p: [(f"s{p.stem}",)] for p in paths}


def test_traces_take_turns_where_memory_holds_only_one(paths, monkeypatch):
    monkeypatch.setenv("CASEKIT_MEMORY_MB", "64")
    running = set()

    def work(path):
        running.add(path)
        time.sleep(0.02)
        together = len(running)
        running.remove(path)
        return together

    assert [together for _, together in pool.map_traces(work, paths)] == [1, 1, 1, 1]


def test_a_failure_stops_the_queries_of_the_others(paths):
    started, endings = threading.Event(), []

    def work(path):
        if path == paths[0]:
            started.wait(60)
            raise ValueError("mine")
        with open_trace(path) as trace:
            started.set()
            with pytest.raises(KeyboardInterrupt):
                trace.query(ENDLESS)
            endings.append("stopped")

    with pytest.raises(ValueError, match="mine"):
        list(pool.map_traces(work, paths[:2]))
    assert endings == ["stopped"]
