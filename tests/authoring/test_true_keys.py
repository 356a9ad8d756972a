"""Traces on which a plain query gives a false key, and the second query that guards each fact."""

import json
from pathlib import Path

import pytest

from casekit.api import authoring as api
from casekit.engine.trace import open_trace
from casekit.errors import CasekitError
from casekit.synth.phone import Launch, Phone
from casekit.synth.recording import MS, Recording
from casekit.synth.scenarios.frames import JANK_BITS, Frame, Timeline
from casekit.synth.scenarios.profiles import Function, write_samples
from tests.support.authoring import (
    case_at,
    complaints,
    failing,
    new_case,
    settings,
    slices_trace,
    synthetic,
    values,
)
from tests.support.suites import run_casekit, write

pytestmark = pytest.mark.usefixtures("suite")

HELD, WANTED = "com.example.Store.save", "com.example.Store.load"


def phone(**options):
    made = Phone(Recording("test", 1), **options)
    return made, made.app("com.example.app")


def saved(made, end=0, path="t.pftrace"):
    made.finish(end)
    Path(path).write_bytes(made.recording.to_bytes())
    return path


def close(milliseconds):
    return pytest.approx(milliseconds, rel=0.05)


def naive(case, name):
    (grader,) = (grader for grader in case.graders if grader.name == name)
    return [each.query.value for each in grader.truth[0].naive]


def with_a_short_wait():
    made, app = phone()
    holder = app.thread("Saver")
    holder.run(12 * MS)
    made.contend(app.thread("Loader"), holder, HELD, WANTED)
    return made, app


@pytest.mark.parametrize(
    "name",
    [
        "Lock contention on a monitor lock (owner tid: {tid})",
        "monitor contention with owner Indexer ({tid}) waiters=0 blocking from void a.B.c()",
    ],
)
def test_a_wait_that_the_stdlib_cannot_parse_can_be_the_longest(name):
    made, app = with_a_short_wait()
    holder, blocked = app.thread("Indexer"), app.thread("Uploader")
    holder.run(90 * MS)
    with blocked.slice(name.format(tid=holder.tid)):
        blocked.wait_for(holder)
    case = new_case("lock-contention", saved(made))
    expected = {"blocked-thread": ["Uploader"], "holder": ["Indexer"], "duration": [close(90)]}
    assert values(case) == expected
    assert naive(case, "duration") == [close(12)]
    assert complaints() == []


def test_a_deadlock_that_is_still_open_is_the_longest_wait():
    made, app = with_a_short_wait()
    holder = app.thread("Indexer")
    holder.run(MS)
    owner = f"with owner Indexer ({holder.tid}) at void {HELD}()(Store.java:7)"
    app.main.atrace(
        "B", f"monitor contention {owner} waiters=0 blocking from void a.B.c()(B.java:1)"
    )
    case = new_case("lock-contention", saved(made, app.main.now + 7900 * MS))
    assert values(case)["duration"] == [close(8000)]
    assert (values(case)["holder"], values(case)["holding-method"]) == (["Indexer"], [HELD])
    assert complaints() == []


def test_a_binder_call_that_never_returns_is_the_slowest():
    made, app = phone()
    made.call(app.main, made.binder_thread(made.server), "IWindow::add", 12 * MS)
    camera = made.kernel.spawn("/system/bin/cameraserver", uid=1000)
    hung = {"debug_id": 1, "target_node": 7, "to_proc": camera.pid, "flags": 0x10}
    app.main.event(binder_transaction=hung)
    case = new_case("binder", saved(made, app.main.now + 5000 * MS))
    assert values(case) == {"server": [camera.name], "duration": [close(5100)]}
    assert naive(case, "duration") == [close(12)]
    assert complaints() == []


def test_a_thread_that_never_leaves_the_cpu_is_the_busiest():
    made, app = phone()
    app.thread("Decoder").run(200 * MS)
    spinner, start = app.thread("Spinner"), made.recording.start
    switch = {"prev_pid": 0, "prev_comm": "swapper/9", "next_pid": spinner.tid}
    made.recording.ftrace(9, start + MS, 0, sched_switch={**switch, "next_comm": spinner.name})
    case = new_case("cpu-top-thread", saved(made, start + 3000 * MS))
    assert (values(case)["thread"], values(case)["cpu-time"]) == (["Spinner"], [close(3100)])
    assert naive(case, "thread") == ["Decoder"]


def test_a_pool_of_threads_and_a_family_of_slices_count_as_one():
    made, app = phone()
    app.thread("Decoder").work("decode", 100 * MS)
    for number in range(7, 13):
        app.thread(f"Worker-{number}").work(f"step#{number}", 60 * MS)
    trace = saved(made, made.recording.start + 900 * MS)
    threads, slices = new_case("cpu-top-thread", trace), new_case("top-slices", trace)
    assert values(threads)["thread"] == ["Worker-*"] and "pool" in threads.prompt
    assert failing(threads, "The Worker-N threads of com.example.app: 360 ms of CPU.") == []
    assert values(slices) == {"name": ["step#*"], "total": [close(360)], "count": [6]}
    assert failing(slices, "step#N: 360 ms in total, 6 times.") == []
    assert failing(slices, "decode: 100 ms in total, once.") == ["count", "name", "total"]
    assert complaints() == []


def test_a_family_inside_itself_may_be_counted_once_as_the_hint_says():
    made, app = phone()
    with app.main.slice("visit#1"):
        app.main.run(20 * MS)
        with app.main.slice("visit#2"):
            app.main.run(30 * MS)
            app.main.work("visit#3", 50 * MS)
    case = new_case("top-slices", saved(made, app.main.now + 900 * MS))
    assert failing(case, "visit#N has the most time: 100 ms in total, 3 times.") == []
    assert complaints() == []


@pytest.mark.parametrize("name", ["unknown", "Unknown"])
def test_a_slice_called_unknown_is_a_name_like_any_other(name):
    case = new_case("top-slices", slices_trace("t.json", (name, 30), ("paint", 20)))
    assert failing(case, f"`{name}` has the most time, 30 ms in total, and runs once.") == []
    assert "name" in failing(case, "The trace cannot tell.")


def test_a_number_passes_only_with_the_name_that_it_is_true_of():
    made, app = phone()
    with app.main.slice("inflate"):
        app.main.work("measure", 60 * MS)
        app.main.run(30 * MS)
    case = new_case("top-slices", saved(made, app.main.now + 900 * MS))
    assert failing(case, "inflate has the most time, 90 ms in total, and runs once.") == []
    assert failing(case, "measure has the most time, 60 ms in total, and runs once.") == []
    assert failing(case, "inflate has the most time, 60 ms in total, and runs once.") == ["total"]
    assert complaints() == []


@pytest.mark.parametrize(
    ("recipe", "right", "wrong", "fact"),
    [
        (
            "jank",
            "(type)}\n      GROUP BY type ORDER BY frames DESC",
            "(type)} GROUP BY type ORDER BY frames",
            "jank-type",
        ),
        (
            "heap-diff",
            "ORDER BY score DESC, bytes DESC",
            "ORDER BY own_bytes / instances DESC",
            "class",
        ),
        (
            "heap-diff",
            "dominated_size_bytes AS retained",
            "2 * dominated_size_bytes AS retained",
            "bytes",
        ),
    ],
)
def test_a_check_finds_a_fault_in_the_main_query(recipe, right, wrong, fact):
    own = write(Path(f"recipes/{recipe}.yaml"), run_casekit("recipes", recipe).stdout)
    replace_in(own, right, wrong)
    with pytest.raises(CasekitError, match=f"disagree on {fact}"):
        api.new(recipe, trace=synthetic(recipe)[0])


def test_more_threads_in_a_longer_recording_are_no_change():
    def recording(path, requests):
        made, app = phone()
        for number in range(requests):
            app.main.work("Choreographer#doFrame", 100 * MS)
            app.thread(f"Thread-{number}").run(MS)
        return saved(made, app.main.now, path)

    with pytest.raises(CasekitError, match="no clear change"):
        api.new("what-changed-threads", trace=[recording("a.pb", 6), recording("b.pb", 40)])


@pytest.mark.parametrize("recipe", ["anr", "startup", "gc", "lock-contention", "binder"])
def test_a_category_in_the_config_does_not_show_that_a_thing_did_not_happen(recipe):
    made, app = phone()
    app.main.run(50 * MS)
    (said,) = api.new(recipe, trace=saved(made), trap=True).facts
    assert "was not recorded" in said


@pytest.mark.parametrize("recipe", ["gc", "lock-contention"])
def test_it_did_not_happen_only_in_a_process_whose_events_were_delivered(recipe):
    made, app = phone()
    app.main.work("inflate", 50 * MS)
    silent = made.app("com.example.silent")
    trace = saved(made)
    (traced,) = api.new("a", recipe=recipe, trace=trace, trap=True, process=app.name).facts
    (untraced,) = api.new("b", recipe=recipe, trace=trace, trap=True, process=silent.name).facts
    assert "did not happen" in traced and "was not recorded" in untraced
    (unnamed,) = api.new("c", recipe=recipe, trace=trace, trap=True).facts
    assert "did not happen" not in unnamed and "was not recorded" not in unnamed


def test_a_collection_that_stops_the_app_counts_too():
    made, app = phone()
    app.thread("HeapTaskDaemon").work("Background concurrent copying GC", 60 * MS)
    app.main.work("Explicit mark sweep GC", 500 * MS)
    case = new_case("gc", saved(made))
    assert values(case)["collections"][0] == 2 and values(case)["longest"] == [close(500)]
    assert "mostly concurrent" not in settings(case, "measured")["criteria"]


def json_events(*events):
    work = {"ph": "X", "name": "fusion.1", "pid": 1, "tid": 1, "ts": 0, "dur": 900}
    return write(Path("t.json"), json.dumps({"traceEvents": [work, *events]}))


@pytest.mark.parametrize(
    ("recipe", "event"),
    [
        ("gpu-busy", {"ph": "M", "name": "process_name", "args": {"name": "/device:GPU:0"}}),
        ("memory-peak", {"ph": "C", "name": "memory", "ts": 5, "args": {"rss": 4096}}),
        ("gpu-busy", {"ph": "M", "name": "process_name", "args": {"name": "/gpu:0/stream:all"}}),
        ("gpu-busy", {"ph": "C", "name": "GPU Utilization", "ts": 5, "args": {"gpu0": 40}}),
        ("gc", {"ph": "X", "name": "gc", "tid": 1, "ts": 1000, "dur": 50}),
        ("gc", {"ph": "X", "name": "GC_FOR_ALLOC", "tid": 1, "ts": 1000, "dur": 50}),
        ("memory-peak", {"ph": "C", "name": "memory", "ts": 5, "args": {"rssBytes": 4096}}),
        ("memory-peak", {"ph": "C", "name": "maxrss", "ts": 5, "args": {"kb": 4096}}),
        ("memory-peak", {"ph": "C", "name": "rss", "ts": 5, "args": {"bytes": 4096}}),
    ],
)
def test_the_thing_in_another_tools_form_rules_out_a_trap(recipe, event):
    api.new("without", recipe=recipe, trace=json_events(), trap=True)
    with pytest.raises(CasekitError, match="trap denies"):
        api.new(recipe, trace=json_events({"pid": 1, **event}), trap=True)


@pytest.mark.parametrize("recipe", ["cpu-hotspot", "native-heap"])
def test_call_stacks_with_no_samples_rule_out_a_trap(recipe):
    """That is all that a newer engine shows of pprof or collapsed stacks in these tables."""
    made, app = phone()
    write_samples(made.recording, [(app, (Function("main", "lib.so"),), 3)])
    emptied = "WITH perf_sample AS (SELECT 1 AS id WHERE 0)"
    (signs,) = (each.signs for each in api.recipes() if each.name == recipe)
    with open_trace(Path(saved(made))) as trace:
        assert trace.query(f"{emptied} SELECT * FROM ({signs})").rows


def frames_of(*kinds):
    made, app = phone()
    Timeline(made).show(app, [Frame(kind, 40 * MS) for kind in kinds])
    return saved(made)


def test_frames_that_are_no_jank_are_not_counted_and_every_type_gets_its_grader(monkeypatch):
    monkeypatch.setitem(JANK_BITS, "Unspecified", 0)
    kinds = ["Unspecified"] * 5 + ["Display HAL"] * 3 + ["App Deadline Missed"]
    case = new_case("jank", frames_of(*kinds))
    assert values(case)["janky-frames"][0] == 4 and values(case)["jank-type"] == ["Display HAL"]
    (recipe,) = (each for each in api.recipes() if each.name == "jank")
    for kind, janky in ("Non Animating", 0), ("Display not ON", 0), ("None, A New Kind", 1):
        table = f"WITH actual_frame_timeline_slice(name, jank_type) AS (SELECT 1, '{kind}')"
        sql = f"{table} SELECT count(*) AS n FROM ({recipe.signs})"
        with open_trace(Path("t.pftrace")) as trace:
            assert trace.query(sql).rows == [(janky,)]


def start(path, bind_ms, resume_ms=150):
    made, app = phone()
    launch = Launch(made, made.app("com.android.launcher3"), app)
    app.main.work("bindApplication", bind_ms * MS)
    app.main.work("activityStart", 400 * MS)
    app.main.work("activityResume", resume_ms * MS)
    launch.complete()
    return saved(made, path=path)


def test_two_starts_are_compared_in_either_direction():
    fast, slow = start("fast.pftrace", 100), start("slow.pftrace", 300)
    worse = new_case("startup-worse", fast, "--trace", slow)
    better = new_case("startup-better", slow, "--trace", fast)
    same = new_case("startup-same", fast, "--trace", start("again.pftrace", 101))
    phase = {"phase": ["bindApplication"]}
    assert values(worse) == {"direction": ["it got slower"], "change": [close(200)], **phase}
    assert values(better) == {"direction": ["it got faster"], "change": [close(-200)], **phase}
    assert values(same) == {"direction": ["it stayed about the same"]}
    answer = "It got faster: the start fell by 200 ms, in bindApplication."
    assert failing(better, answer) == [] and failing(worse, answer) == ["change", "direction"]
    assert complaints() == []


@pytest.mark.parametrize("column", ["count(*) AS n", "total(dur) / 1e6 AS ms", "0 AS track_id"])
def test_a_fact_of_0_is_graded(column):
    sql = f"SELECT {column}, count(*) + 12 AS cnt FROM slice WHERE dur > 0 AND name = 'absent'"
    case = new_case("own", slices_trace("t.json", ("decode", 30)), "--sql", sql, "--question=?")
    assert sorted(values(case).values()) == [[0], [12]]
    assert len(failing(case, "It is 7, or 7 ms, and the cnt is 12.")) == 1
    assert complaints() == []


def test_a_value_of_sql_that_gets_no_grader_is_named():
    sql = "SELECT count(*) AS n, sum(dur) AS ns FROM slice WHERE name = 'absent'"
    written = api.new("own", trace=slices_trace("t.json", ("decode", 30)), sql=sql, question="?")
    assert [remark.split(":")[0] for remark in written.remarks] == ["ns has no grader"]


CHECKED = """
title: The longest slice
question: How long is the longest slice in ./{trace}?
hint: Sort by dur.
queries:
  longest: SELECT max(dur) / 1e6 AS ms FROM slice
  sorted: SELECT dur / 1e6 AS ms FROM slice ORDER BY dur DESC
  wrong: SELECT sum(dur) / 1e6 AS total, max(dur) / 0.999e6 AS lucky FROM slice
facts:
  time:
    ask: How long is it?
    value: longest.ms
    unit: ms
    check: sorted.ms
    naive: {added them up: wrong.total, was lucky: wrong.lucky}
    says: It takes {value} ms.
"""


def checked_case(recipe=CHECKED):
    write(Path("recipes/longest.yaml"), recipe)
    return new_case("longest", slices_trace("t.json", ("decode", 30), ("paint", 20)))


def rules():
    return [finding["rule"] for finding in complaints()]


def replace_in(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_new_refuses_where_the_check_disagrees():
    write(Path("recipes/longest.yaml"), CHECKED.replace("check: sorted.ms", "check: wrong.total"))
    trace = slices_trace("t.json", ("decode", 30), ("paint", 20))
    with pytest.raises(CasekitError, match=r"disagree on time: one gives 30\.0, and its check 50"):
        api.new("longest", trace=trace)
    assert not Path("cases").exists()


def test_validate_reports_a_check_that_disagrees_or_fails():
    path = checked_case().folder / "graders/time.md"
    assert rules() == []
    replace_in(path, "ORDER BY dur DESC", "ORDER BY dur")
    assert rules() == ["check-disagrees"]
    replace_in(path, "ORDER BY dur", "ORDER BY nothing")
    assert rules() == ["truth-sql"]


def test_naive_values_are_recorded_checked_and_refreshed():
    case = checked_case()
    assert naive(case, "time") == [close(50)]
    assert "added them up" in run_casekit("try", "longest", input="It takes 50 ms.").stdout
    path = case.folder / "graders/time.md"
    replace_in(path, "value: 50.001", "value: 70")
    assert rules() == ["naive-value"]
    api.refresh()
    assert naive(case_at("longest"), "time") == [close(50)] and rules() == []
    replace_in(path, "tolerance: 2%", "tolerance: 70%")
    assert "naive-passes" in rules()


def test_a_number_in_the_criteria_must_agree_with_the_truth():
    case = checked_case()
    replace_in(case.folder / "graders/measured.md", "It takes 30 ms", "It takes 45 ms")
    assert rules() == ["criteria-contradicted"]
    replace_in(case.folder / "graders/measured.md", "It takes 45 ms", "It takes 0.03 s, not 45 ms")
    assert rules() == []


@pytest.mark.parametrize(
    ("file", "old", "new", "rule"),
    [
        ("prompt.md", "Sort by dur.", "Look for 0.03 s.", "hint-leaks"),
        ("prompt.md", "How long is", "Is 30 ms", "partial-leak"),
        ("graders/time.md", "How long is it?", "Is it 30 ms?", "ask-leaks"),
    ],
)
def test_an_expected_value_that_is_given_away_is_reported(file, old, new, rule):
    replace_in(checked_case().folder / file, old, new)
    assert rule in rules()


def test_a_name_is_given_away_by_a_file_or_a_hint_but_not_by_all_the_options():
    folder = new_case("top-slices", slices_trace("t.json", ("decode", 30), ("paint", 9))).folder
    replace_in(folder / "prompt.md", "Join slice", "Look at decode. Join slice")
    for path in folder.rglob("*.md"):
        path.write_text(path.read_text().replace("recording.json", "slow_decode.json"))
    assert sorted(rules()) == ["hint-leaks", "partial-leak"]
    gpu = new_case("gpu-busy", synthetic("gpu-busy")[0])
    assert settings(gpu, "verdict")["expected"] in gpu.prompt and complaints(gpu.folder) == []


def test_a_recipe_writes_no_hint_that_would_give_its_answer_away():
    assert checked_case(CHECKED.replace("Sort by dur.", "['About 30 ms.', Sort.]")).hint == "Sort."
