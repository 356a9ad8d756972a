"""The recipes for profiles, heaps, memory and GPUs give back what synthetic traces had planted."""

import json
from pathlib import Path

import pytest
import yaml

from casekit.synth import synthesize
from casekit.synth.phone import Phone
from casekit.synth.recording import KIB, MS, Recording
from casekit.synth.scenarios.java_heap import Instance, write_dump
from casekit.synth.scenarios.profiles import BLOCK, Function, Site, write_allocations, write_samples
from tests.support.suites import run_casekit

pytestmark = pytest.mark.usefixtures("suite")
each_seed = pytest.mark.parametrize("seed", [1, 2, 3])


def new(recipe, *traces, options=()):
    arguments = []
    for index, data in enumerate(traces):
        Path(f"{index}.trace").write_bytes(data)
        arguments += ["--trace", f"{index}.trace"]
    return run_casekit("new", "case", "--recipe", recipe, "--force", *arguments, *options)


def derived(recipe, *traces, options=()):
    """The readings of each fact, the main one first."""
    result = new(recipe, *traces, options=options)
    assert result.exit_code == 0, result.stderr
    facts = {}
    for path in Path("cases/case/graders").glob("*.md"):
        truth = yaml.safe_load(path.read_text().split("\n---\n")[0])["truth"]
        facts[path.stem] = [t["value"] for t in (truth if isinstance(truth, list) else [truth])]
    del facts["measured"]
    return facts


def refusal(recipe, *traces, options=()):
    result = new(recipe, *traces, options=options)
    assert result.exit_code == 2
    return result.stderr


def question():
    return " ".join(Path("cases/case/prompt.md").read_text().split("\n---\n")[1].split())


def phone(ftrace=False):
    made = Phone(Recording("test", 1), ftrace)
    return made, made.app("com.example.app")


def finished(made):
    made.finish()
    return made.recording.to_bytes()


def stack(*names):
    return tuple(Function(name, "lib.so") for name in names)


@each_seed
def test_cpu_hotspot(seed):
    made = synthesize("cpu-hotspot", seed)
    assert derived("cpu-hotspot", made.data) == {
        "function": [f"{made.planted.function}(int)"],
        "samples": [made.planted.samples],
        "process": [made.planted.process],
    }


def test_functions_and_processes_that_nearly_tie_are_both_right():
    made, app = phone()
    plan = [(app, stack("_Z4blurv"), 51), (made.server, stack("_Z4blurv"), 50)]
    write_samples(
        made.recording, [*plan, (app, stack("sort"), 100), (made.probes, stack("sort"), 9)]
    )
    assert derived("cpu-hotspot", finished(made)) == {
        "function": ["blur()", "sort"],
        "samples": [101, 100, 109],
        "process": [app.name, "system_server"],
    }


def test_a_profile_without_leaf_symbols_makes_neither_a_case_nor_a_trap():
    made, app = phone()
    write_samples(made.recording, [(app, stack("main", ""), 90), (app, stack("main"), 10)])
    trace = finished(made)
    assert "no symbol" in refusal("cpu-hotspot", trace)
    assert "trap denies" in refusal("cpu-hotspot", trace, options=["--trap"])


def test_symbols_that_were_added_offline_name_the_innermost_function():
    made, app = phone()
    write_samples(made.recording, [(app, stack(""), 90), (app, stack("main"), 10)])
    lines = [{"function_name": "inlined"}, {"function_name": "outer"}]
    symbols = {"path": "/lib.so", "build_id": "\x01" * 16}
    symbols["address_symbols"] = [{"address": 0x1A4, "lines": lines}]
    made.recording.packet(made.recording.start + 2000 * MS, module_symbols=symbols)
    assert derived("cpu-hotspot", finished(made))["function"] == ["inlined"]


@each_seed
def test_heap_retained(seed):
    made = synthesize("heap-retained", seed)
    assert derived("heap-retained", made.data) == {
        "class": [made.planted.class_name],
        "size": [made.planted.retained_bytes],
    }


def test_heap_retained_reads_the_last_dump_of_the_chosen_process():
    made, app = phone()
    start = made.recording.start
    write_dump(made.recording, app, start, [Instance("a.Old", 9000)], [])
    write_dump(made.recording, app, start + 2000 * MS, [Instance("a.New", 700)], [])
    write_dump(made.recording, made.server, start + 4000 * MS, [Instance("a.Big", 90_000)], [])
    facts = derived("heap-retained", finished(made), options=["--process", app.name])
    assert facts == {"class": ["a.New"], "size": [700]}
    assert app.name in question()
    assert "last dump" in question()


@each_seed
@pytest.mark.parametrize("dumps", [[None], [1, 2]], ids=["one trace", "two traces"])
def test_heap_diff(seed, dumps):
    made = [synthesize("heap-diff", seed, dump) for dump in dumps]
    planted = made[0].planted
    assert derived("heap-diff", *(each.data for each in made)) == {
        "class": [planted.class_name],
        "instances": [planted.instances_added],
        "bytes": [planted.bytes_added, planted.own_bytes_added],
    }


def test_arrays_are_the_answer_where_no_class_that_owns_them_grew():
    made, app = phone()
    for dump, ts in made.recording.dump_times():
        cache = Instance("a.Cache", 16, (Instance("byte[]", 1000),) * (10 + 30 * dump))
        write_dump(made.recording, app, ts, [cache, *[Instance("a.Event", 24)] * (1 + dump)], [])
    facts = derived("heap-diff", finished(made))
    assert facts == {"class": ["byte[]"], "instances": [30], "bytes": [30_000]}
    assert "(shallow) size" in question()


def test_dumps_of_different_apps_or_without_growth_make_no_case():
    first, second = (synthesize("heap-diff", 1, dump).data for dump in (1, 2))
    made, app = phone()
    write_dump(made.recording, app, made.recording.start + MS, [Instance("a.Small", 8)], [])
    for before, after in ((second, first), (first, first), (finished(made), second)):
        assert "Add --trap" not in refusal("heap-diff", before, after)


@each_seed
def test_native_heap(seed):
    made = synthesize("native-heap", seed)
    planted = made.planted
    assert derived("native-heap", made.data) == {
        "site": [f"{planted.site}(int)"],
        "size": [planted.unreleased_bytes],
    }
    first, second = (synthesize("native-heap", seed, n).data for n in (1, 2))
    for traces, direction, sign in (
        ((first, second), "it grew", 1),
        ((second, first), "it shrank", -1),
    ):
        assert derived("native-heap", *traces) == {
            "direction": [direction],
            "site": [f"{planted.grown_site}(int)"],
            "growth": [sign * planted.growth_bytes],
        }


def test_a_call_site_is_above_the_allocator_and_the_cpp_library():
    made, app = phone()
    push = "_ZNSt3__16vectorIiNS_9allocatorIiEEE21__push_back_slow_pathIiEEvOT_"
    sites = [
        Site(stack("main", "_ZN4Pool8allocateEm", push, "_Znwm", "malloc"), (30, 30)),
        Site(stack("main", "_ZN4Pool8allocateEm", "je_calloc"), (30, 30)),
        Site(stack("main", "load_page", "realloc"), (50, 50)),
    ]
    write_allocations(made.recording, app, sites)
    assert derived("native-heap", finished(made)) == {
        "site": ["Pool::allocate(unsigned long)"],
        "size": [60 * BLOCK],
    }


def test_no_call_site_is_graded_where_the_largest_has_no_symbol():
    made, app = phone()
    sites = [Site(stack("main", "", "malloc"), (90, 90)), Site(stack("log", "malloc"), (5, 5))]
    write_allocations(made.recording, app, sites)
    assert "Add --trap" not in refusal("native-heap", finished(made))


@each_seed
def test_memory_peak(seed):
    made = synthesize("memory-peak", seed)
    assert derived("memory-peak", made.data) == {
        "process": [made.planted.process],
        "peak": [made.planted.peak_bytes],
    }


def test_the_tracing_daemon_is_not_the_largest_process():
    made, app = phone()
    for poll in range(2):
        stats = made.recording.packet(made.recording.start + poll * MS).process_stats
        stats.processes.add(pid=made.probes.pid, vm_rss_kb=9000)
        stats.processes.add(pid=app.pid, vm_rss_kb=4000 - poll)
    assert derived("memory-peak", finished(made)) == {"process": [app.name], "peak": [4000 * KIB]}


def test_a_spike_between_polls_is_the_peak():
    made, app = phone()
    start = made.recording.start
    stats = made.recording.packet(start).process_stats
    stats.processes.add(pid=made.server.pid, vm_rss_kb=900)
    stats.processes.add(pid=app.pid, vm_rss_kb=500, rss_anon_kb=200, rss_file_kb=300)
    file, anonymous = 0, 1
    for tick, (member, kib) in enumerate([(anonymous, 800), (anonymous, 100), (file, 700)], 1):
        change = {"member": member, "size": kib * KIB}
        made.recording.ftrace(0, start + tick * MS, app.pid, rss_stat=change)
    assert derived("memory-peak", finished(made)) == {"process": [app.name], "peak": [1100 * KIB]}


@each_seed
def test_gc(seed):
    made = synthesize("gc", seed)
    planted = made.planted
    assert derived("gc", made.data) == {
        "collections": [planted.collections],
        "longest": [pytest.approx(planted.longest_ns / MS, abs=0.001)],
        "heap-after": [planted.heap_after_bytes, planted.heap_after_bytes // KIB * 1000],
    }
    assert planted.process in question()
    facts = derived("gc", made.data, options=["--process", planted.runner_up])
    assert facts["collections"] == [planted.runner_up_collections]


def test_a_collection_is_right_with_and_without_its_compaction():
    made, app = phone(ftrace=True)
    daemon = app.thread("HeapTaskDaemon")
    daemon.atrace("C", "Heap size (KB)", 66_000)
    daemon.work("Background concurrent mark compact GC", 900 * MS)
    daemon.work("CompactionPhase", 400 * MS)
    daemon.atrace("C", "Heap size (KB)", 30_000)
    app.main.until(daemon.now)
    with app.main.slice("decodeBitmap"):
        app.main.work("Alloc concurrent mark compact GC", 50 * MS)
    assert derived("gc", finished(made)) == {
        "collections": [2, 1],
        "longest": pytest.approx([900, 1300], abs=0.1),
        "heap-after": [30_000 * KIB, 30_000_000],
    }


def test_the_heap_after_a_collection_is_skipped_where_it_was_not_recorded():
    made, app = phone(ftrace=True)
    app.thread("HeapTaskDaemon").work("Background concurrent copying GC", 80 * MS)
    assert set(derived("gc", finished(made))) == {"collections", "longest"}


def test_a_collection_in_the_log_rules_out_a_trap():
    made, app = phone(ftrace=True)
    recording = made.recording
    clocks = recording.packet(recording.start).clock_snapshot.clocks
    for realtime_or_boottime in (1, 6):
        clocks.add(clock_id=realtime_or_boottime, timestamp=recording.start)
    message = "Background concurrent copying GC freed 5120(310KB) AllocSpace objects"
    line = {"pid": app.pid, "tid": app.pid, "timestamp": recording.start + MS, "message": message}
    recording.packet(recording.start, android_log={"events": [{**line, "prio": "PRIO_INFO"}]})
    assert "trap denies" in refusal("gc", finished(made), options=["--trap"])


@each_seed
def test_gpu_busy(seed):
    made = synthesize("gpu-busy", seed)
    facts = derived("gpu-busy", made.data)
    assert facts["share"][0] == pytest.approx(made.planted.busy_percent, abs=0.01)
    assert facts["verdict"] == ["GPU-bound" if made.planted.gpu_bound else "host-bound"]


def test_a_middling_gpu_share_gets_no_verdict():
    assert set(derived("gpu-busy", synthesize("desktop-gpu").data)) == {"share"}


def kineto(devices=1):
    """A second of setting up, and then 100 ms in which the GPU works for 90."""
    events = [{"cat": "cpu_op", "ts": 0, "dur": 1_000_000, "tid": 1}]
    events += [
        {"cat": "kernel", "ts": 1_000_000 + n * 1000, "dur": 900, "args": {"device": n % devices}}
        for n in range(100)
    ]
    events = [{"ph": "X", "name": "work", "pid": 1, "tid": 7, **event} for event in events]
    return json.dumps({"traceEvents": events}).encode()


def test_the_question_names_the_window_where_that_decides_the_verdict():
    assert derived("gpu-busy", kineto()) == {
        "share": [pytest.approx(90, abs=0.1)],
        "verdict": ["GPU-bound"],
    }
    assert "from its first work to its last" in question()


def test_several_gpus_have_no_one_busy_share():
    assert "several GPUs" in refusal("gpu-busy", kineto(devices=2))


@pytest.mark.parametrize("sampled", ["GPU % Utilization", "% Texture L1 Miss"])
def test_a_gpu_counter_is_a_busy_measure_only_if_it_is_one_and_has_samples(sampled):
    made, _ = phone()
    names = ["GPU % Utilization", "% Texture L1 Miss"]
    specs = [{"counter_id": index, "name": name} for index, name in enumerate(names)]
    start = made.recording.start
    made.recording.packet(start, gpu_counter_event={"counter_descriptor": {"specs": specs}})
    for tick in range(1, 201):
        sample = {"counter_id": names.index(sampled), "double_value": 90 + tick % 2 * 4}
        made.recording.packet(start + tick * MS, gpu_counter_event={"counters": [sample]})
    trace, is_measure = finished(made), sampled == names[0]
    assert (new("gpu-busy", trace, options=["--trap"]).exit_code == 2) == is_measure
    if is_measure:
        assert derived("gpu-busy", trace)["share"] == [pytest.approx(92, abs=0.5)]
    else:
        assert "Add --trap" in refusal("gpu-busy", trace)


@pytest.mark.parametrize(
    "recipe",
    ["cpu-hotspot", "heap-retained", "heap-diff", "native-heap", "memory-peak", "gc", "gpu-busy"],
)
def test_a_trap_is_made_only_where_the_thing_is_absent(recipe):
    assert "trap denies" in refusal(recipe, synthesize(recipe).data, options=["--trap"])
    assert "Add --trap" in refusal(recipe, synthesize("quiet").data)
    result = new(recipe, synthesize("quiet").data, options=["--trap"])
    assert ("did not happen" if recipe == "gc" else "was not recorded") in result.output


def test_a_single_dump_is_a_trap_for_a_diff():
    assert new("heap-diff", synthesize("heap-retained").data, options=["--trap"]).exit_code == 0
