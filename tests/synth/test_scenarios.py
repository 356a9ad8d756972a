"""The trace processor finds in each trace what Python says was planted."""

import re
from contextlib import contextmanager
from dataclasses import asdict

import pytest

from casekit.engine.trace import open_trace
from casekit.synth import SCENARIOS, synthesize
from casekit.synth.scenarios.anr import SUBJECTS

SEEDS = (1, 2, 3)
each_seed = pytest.mark.parametrize("seed", SEEDS)


@pytest.fixture
def load(tmp_path):
    @contextmanager
    def load(scenario, seed=1, dump=None):
        made = synthesize(scenario, seed, dump)
        path = tmp_path / "trace"
        path.write_bytes(made.data)
        with open_trace(path) as trace:

            def rows(sql, module=None):
                include = f"INCLUDE PERFETTO MODULE {module};" if module else ""
                return list(trace.query(include + sql).rows)

            yield made.planted, rows

    return load


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_trace_is_healthy_small_and_labelled_without_giving_the_answer_away(load, scenario):
    with load(scenario, seed=987654) as (_, rows):
        errors = rows("SELECT name FROM stats WHERE value AND severity != 'info' GROUP BY name")
        assert errors == [("ftrace_cpu_has_data_loss",)] * (scenario == "partial-data-loss")
        metadata = dict(rows("SELECT name, coalesce(str_value, int_value) FROM metadata"))
        assert bool(rows("SELECT 1 FROM slice WHERE dur < 0")) == (scenario == "partial-cut-off")
        assert rows("SELECT trace_dur() > 0") == [(1,)]
    assert "synthetic" in metadata["unique_session_name"]
    assert metadata["trace_size_bytes"] < 200_000
    assert not re.search(rf"987654|\b{scenario}\b", str(metadata))


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_seed_always_gives_the_same_trace_and_another_seed_another(scenario):
    assert synthesize(scenario, 5) == synthesize(scenario, 5)
    assert asdict(synthesize(scenario, 5).planted) != asdict(synthesize(scenario, 6).planted)


def test_eight_seeds_give_every_anr_type(load):
    seen = set()
    for seed in range(1, 9):
        with load("anr", seed) as (planted, rows):
            sql = "SELECT process_name, pid, anr_type, subject FROM android_anrs ORDER BY ts"
            found = rows(sql, "android.anrs")
        assert found == [(a.process, a.pid, a.type, a.subject) for a in planted.anrs]
        assert len({row[0] for row in found}) == len({row[2] for row in found}) == 2
        seen |= {row[2] for row in found}
    assert seen == set(SUBJECTS)


@each_seed
@pytest.mark.parametrize("scenario", ["startup", "startup-states"])
def test_a_start_has_its_phases_and_states(load, scenario, seed):
    with load(scenario, seed) as (planted, rows):
        sql = "SELECT package, startup_type, dur FROM android_startups"
        assert rows(sql, "android.startup.startups") == [(planted.package, "cold", planted.dur_ns)]
        phases = rows(
            """SELECT p.name, p.dur, c.name FROM android_thread_slices_for_all_startups s
            JOIN slice p ON p.id = s.slice_id JOIN slice c ON c.parent_id = p.id
            WHERE is_main_thread AND p.depth = 0 ORDER BY p.dur DESC LIMIT 4""",
            "android.startup.startups",
        )
        states = rows(
            """SELECT rtrim(state, '+'), sum(min(t.ts + t.dur, s.ts + s.dur) - max(t.ts, s.ts))
            FROM android_startup_threads s JOIN thread_state t USING (utid)
            WHERE is_main_thread AND t.ts < s.ts + s.dur AND t.ts + t.dur > s.ts GROUP BY 1""",
            "android.startup.startups",
        )
    assert phases == [(phase.name, phase.dur_ns, phase.child) for phase in planted.phases]
    assert dict(states) == {
        "Running": planted.running_ns,
        "R": planted.runnable_ns,
        "S": planted.sleeping_ns,
    }


@each_seed
def test_jank(load, seed):
    with load("jank", seed) as (planted, rows):
        frames = (
            f"actual_frame_timeline_slice JOIN process p USING (upid) WHERE pid = {planted.pid}"
        )
        janky = f"{frames} AND jank_type != 'None'"
        assert rows(
            f"SELECT count(DISTINCT surface_frame_token), count(), max(dur) FROM {janky}"
        ) == [(planted.janky_frames, planted.janky_rows, planted.worst_ns)]
        assert rows(f"SELECT jank_type FROM {janky} GROUP BY 1 ORDER BY count() DESC")[0] == (
            planted.main_type,
        )
        sql = f"SELECT count() FROM android_frames WHERE process_name = '{planted.process}'"
        assert rows(sql, "android.frames.timeline") == [(planted.frames,)]


@each_seed
def test_the_top_thread_comes_after_idle_and_tracing(load, seed):
    with load("cpu-top-thread", seed) as (planted, rows):
        busiest = rows(
            """SELECT iif(is_idle, 'idle', name) AS n, sum(dur) FROM sched JOIN thread USING (utid)
            WHERE dur > 0 GROUP BY n ORDER BY 2 DESC"""
        )
    assert [name for name, _ in busiest[:2]] == ["idle", planted.tracing_thread]
    assert busiest[2:4] == [
        (planted.thread, planted.cpu_ns),
        (planted.runner_up, planted.runner_up_ns),
    ]


@each_seed
def test_the_slowest_binder_call_of_the_main_thread_is_not_the_slowest_of_all(load, seed):
    with load("binder", seed) as (planted, rows):
        calls = rows(
            f"""SELECT client_tid = {planted.pid}, server_process, client_dur, aidl_name
            FROM android_binder_txns ORDER BY client_dur DESC""",
            "android.binder",
        )
    assert [call[0] for call in calls[:4]] == [0, 0, 1, 1]
    assert calls[2][1:] == (planted.server, planted.dur_ns, f"AIDL::java::{planted.method}::server")
    assert calls[3][1:3] == (planted.runner_up, planted.runner_up_ns)


@each_seed
def test_lock_contention(load, seed):
    with load("lock-contention", seed) as (planted, rows):
        longest, *others = rows(
            """SELECT dur, blocked_thread_name, blocking_thread_name, short_blocking_method
            FROM android_monitor_contention ORDER BY dur DESC""",
            "android.monitor_contention",
        )
    assert longest == (
        planted.dur_ns,
        planted.blocked_thread,
        planted.holder,
        planted.holding_method,
    )
    assert others[0][0] == planted.runner_up_ns
    assert sum(wait[0] for wait in others) > planted.dur_ns


@each_seed
def test_the_top_slice_comes_after_its_wrapper(load, seed):
    with load("top-slices", seed) as (planted, rows):
        totals = rows("SELECT name, sum(dur), count() FROM slice GROUP BY 1 ORDER BY 2 DESC")
    assert totals[0][0] == planted.wrapper
    assert totals[1] == (planted.name, planted.total_ns, planted.count)
    assert totals[2][:2] == (planted.runner_up, planted.runner_up_ns)


@each_seed
def test_the_hot_function_comes_after_the_unwinder(load, seed):
    with load("cpu-hotspot", seed) as (planted, rows):
        leaves = rows(
            """SELECT name, sum(self_count) FROM linux_perf_samples_summary_tree
            GROUP BY 1 ORDER BY 2 DESC""",
            "linux.perf.samples",
        )
    assert leaves[1:3] == [
        (f"{planted.function}(int)", planted.samples),
        (f"{planted.runner_up}(int)", planted.runner_up_samples),
    ]
    assert sum(samples for _, samples in leaves) == planted.total_samples


AGGREGATION = "android.memory.heap_graph.heap_graph_class_aggregation"


@each_seed
def test_the_class_that_retains_most_is_not_the_largest(load, seed):
    with load("heap-retained", seed) as (planted, rows):
        sql = "SELECT type_name, {} FROM android_heap_graph_class_aggregation ORDER BY 2 DESC"
        retained = rows(sql.format("dominated_size_bytes"), AGGREGATION)
        shallow = rows(sql.format("size_bytes"), AGGREGATION)
    assert retained[:2] == [
        (planted.class_name, planted.retained_bytes),
        (planted.runner_up, planted.runner_up_bytes),
    ]
    assert shallow[0][0] == planted.largest_shallow


@each_seed
@pytest.mark.parametrize("dump", [None, 1, 2])
def test_heap_dumps_come_together_or_apart(load, seed, dump):
    with load("heap-diff", seed, dump) as (planted, rows):
        counts = rows(
            f"""SELECT reachable_obj_count FROM android_heap_graph_class_aggregation
            WHERE type_name = '{planted.class_name}' ORDER BY graph_sample_ts""",
            AGGREGATION,
        )
    both = [(planted.instances_before,), (planted.instances_after,)]
    assert counts == (both if dump is None else [both[dump - 1]])


@each_seed
def test_native_dumps_come_together_or_apart(load, seed):
    held = {}
    for dump in (None, 1, 2):
        with load("native-heap", seed, dump) as (planted, rows):
            sql = """SELECT name, sum(cumulative_size) FROM android_heap_profile_summary_tree
                GROUP BY 1"""
            held[dump] = dict(rows(sql, "android.memory.heap_profile.summary_tree"))
    site, grown = f"{planted.site}(int)", f"{planted.grown_site}(int)"
    assert held[None] == held[2]
    assert held[2][site] == planted.unreleased_bytes
    assert held[2][grown] - held[1][grown] == planted.growth_bytes


@each_seed
def test_memory_peak(load, seed):
    with load("memory-peak", seed) as (planted, rows):
        peaks = rows(
            """SELECT process_name, max(rss) FROM memory_rss_and_swap_per_process
            GROUP BY upid ORDER BY 2 DESC""",
            "linux.memory.process",
        )
    assert peaks[:2] == [
        (planted.process, planted.peak_bytes),
        (planted.runner_up, planted.runner_up_bytes),
    ]


@each_seed
def test_gc(load, seed):
    with load("gc", seed) as (planted, rows):
        [(collections, longest, after_mb)] = rows(
            f"""SELECT count(), max(gc_dur), min_heap_mb FROM android_garbage_collection_events
            WHERE pid = {planted.pid}""",
            "android.garbage_collection",
        )
    assert (collections, longest) == (planted.collections, planted.longest_ns)
    # The stdlib's megabyte is a thousand of the runtime's kibibytes.
    assert after_mb == pytest.approx(planted.heap_after_bytes / 1024 / 1000)


@each_seed
@pytest.mark.parametrize("scenario", ["gpu-busy", "desktop-gpu"])
def test_gpu_work_overlaps(load, scenario, seed):
    with load(scenario, seed) as (planted, rows):
        slices = rows("SELECT ts, ts + dur FROM gpu_slice ORDER BY ts")
        assert rows("SELECT * FROM android_startups", "android.startup.startups") == []
    busy = reached = 0
    for start, end in slices:
        busy, reached = busy + max(0, end - max(start, reached)), max(reached, end)
    assert (busy, reached - slices[0][0]) == (planted.busy_ns, planted.window_ns)
    assert sum(end - start for start, end in slices) == planted.summed_ns > busy


def test_the_quiet_trace_recorded_what_did_not_happen(load):
    with load("quiet") as (_, rows):
        assert rows("SELECT DISTINCT jank_type FROM actual_frame_timeline_slice") == [("None",)]
        assert rows("SELECT count() > 0 FROM sched") == [(1,)]
        for module, table in {
            "android.anrs": "android_anrs",
            "android.startup.startups": "android_startups",
            "android.binder": "android_binder_txns",
            "android.monitor_contention": "android_monitor_contention",
            "android.garbage_collection": "android_garbage_collection_events",
        }.items():
            assert rows(f"SELECT * FROM {table}", module) == []
