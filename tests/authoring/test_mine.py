import gzip
from pathlib import Path

import pytest

from casekit.api import authoring
from casekit.engine import trace as engine
from casekit.engine.errors import OutOfTime
from casekit.engine.session import Session
from casekit.synth.phone import Launch, Phone
from casekit.synth.recording import MS, Recording
from casekit.synth.scenarios.frames import Frame, Timeline
from tests.support.authoring import case_at, complaints, slices_trace, synthetic, values
from tests.support.suites import run_casekit, snapshot, write

pytestmark = pytest.mark.usefixtures("suite")


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CASEKIT_CACHE_DIR", str(tmp_path / "cache"))


def ids():
    return sorted(path.name for path in Path("cases").iterdir())


def test_a_folder_becomes_a_sound_suite_and_each_trace_is_loaded_once(monkeypatch):
    for scenario in ("anr", "startup", "memory-peak"):
        synthetic(scenario, path=f"in/sub folder/{scenario} é.pftrace")
    loads, load = [], engine.Trace.__init__
    monkeypatch.setattr(engine.Trace, "__init__", lambda *a: loads.append(a[1]) or load(*a))
    result = run_casekit("mine", "in")
    assert result.exit_code == 0 and len(loads) == 3
    assert "[3/3]" in result.stderr
    assert {"anr-anr-e", "startup-startup-e", "memory-peak-memory-peak-e"} <= set(ids())
    traps = [case_id for case_id in ids() if "trap" in case_at(case_id).tags]
    assert 0.15 < len(traps) / len(ids()) < 0.35
    assert len({case_at(case_id).recipe["name"] for case_id in traps}) == len(traps)
    assert complaints() == []


def test_a_bad_trace_is_reported_and_other_files_are_passed_over():
    trace, _ = synthetic("memory-peak", path="in/good.anything")
    Path("in/cut.pftrace").write_bytes(trace.read_bytes()[:-3])
    Path("in/half.gz").write_bytes(gzip.compress(trace.read_bytes())[:-30])
    write(Path("in/notes.txt"), "Recorded on Monday.")
    write(Path("in/package.json"), "{}")
    result = run_casekit("mine", "in", "absent.pftrace")
    assert result.exit_code == 0 and "memory-peak-good-anything" in ids()
    assert all(name in result.stderr for name in ("cut.pftrace", "half.gz", "absent.pftrace"))
    assert "notes.txt" not in result.output and "package.json" not in result.output


def test_nothing_to_mine_is_a_failure():
    write(Path("in/notes.txt"), "Recorded on Monday.")
    assert run_casekit("mine", "in").exit_code == 2
    assert not Path("cases").exists()


def test_ids_are_unique_and_stay_as_traces_are_added():
    def mine():
        assert run_casekit("mine", ".", "--recipe=top-slices").exit_code == 0
        return {case_id: case_at(case_id).files[0].src for case_id in ids()}

    slices_trace("b/run.json", ("decode", 30))
    assert mine() == {"top-slices-run": "{repo}/b/run.json"}
    slices_trace("a/run.json", ("paint", 20))
    slices_trace("c/same-content.json", ("paint", 20))
    both = mine()
    assert len(both) == 2 and both["top-slices-run"] == "{repo}/b/run.json"
    before = snapshot(".")
    assert mine() == both and snapshot(".") == before


def test_an_edited_case_is_kept_unless_forced():
    trace = slices_trace("run.json", ("decode", 30))
    run_casekit("mine", trace, "--recipe=top-slices")
    prompt = Path("cases/top-slices-run/prompt.md")
    prompt.write_text(prompt.read_text() + "Be brief.\n")
    assert "kept" in run_casekit("mine", trace, "--recipe=top-slices").stdout
    assert "Be brief" in prompt.read_text()
    run_casekit("mine", trace, "--recipe=top-slices", "--force")
    assert "Be brief" not in prompt.read_text()


def test_inspect_shows_contents_health_recipes_and_traps():
    trace, planted = synthetic("jank")
    before = snapshot(".")
    head, holds, health, recipes, traps, *_ = run_casekit("inspect", trace).stdout.split("\n\n")
    assert "Android, synthetic" in head and "frame timeline entries" in holds
    assert "no errors" in health
    assert f"jank --process {planted.process}" in recipes and "startup" not in recipes
    assert "startup" in traps and "jank" not in traps
    assert snapshot(".") == before


def test_validate_after_mine_loads_nothing_and_without_the_cache_runs_a_query_once(monkeypatch):
    synthetic("jank", path="in/a.pftrace")
    synthetic("startup", path="in/b.pftrace")
    authoring.mine("in")
    asked, query = [], engine.Trace.query
    monkeypatch.setattr(engine.Trace, "query", lambda t, sql: asked.append(sql) or query(t, sql))
    assert complaints() == [] and asked == []
    assert complaints("--no-cache", next(Path("cases").glob("jank-a-*"))) == []
    assert sum("AS layers" in sql and "worst_ms" in sql for sql in asked) == 1


def launch(path, package, bind_ms, seed=1):
    """An app's start, while the system UI drops frames and waits 2 ms for a lock."""
    phone = Phone(Recording("test", seed))
    app = phone.app(package)
    started = Launch(phone, phone.app("com.android.launcher3"), app)
    app.main.work("bindApplication", bind_ms * MS)
    app.main.work("activityStart", 90 * MS)
    started.complete()
    Timeline(phone).show(phone.systemui, [Frame("App Deadline Missed", 60 * MS)] * 5)
    holder = app.thread("Saver")
    holder.run(2 * MS)
    phone.contend(app.thread("Loader"), holder, "a.Store.save", "a.Store.load")
    phone.finish()
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(phone.recording.to_bytes())
    return path


def test_mine_keeps_to_the_recordings_app_and_to_true_premises_and_says_what_it_left():
    trace = launch("t.pftrace", "com.example.app", 300)
    mined = authoring.mine(trace)
    (passed_over,) = mined.passed_over.values()
    assert "nothing about com.example.app" in passed_over["jank"]
    assert "longest wait for a lock is only" in passed_over["lock-contention"]
    assert not any("systemui" in case_at(case_id).prompt for case_id in ids())
    assert "startup-t" in ids()
    (remark,) = authoring.new("lock-contention", trace=trace).remarks
    assert "premise is weak" in remark


def test_mine_pairs_the_traces_of_one_app_in_the_order_that_their_names_give():
    launch("in/mail_after.pftrace", "com.example.mail", 100)
    launch("in/mail_before.pftrace", "com.example.mail", 300)
    launch("in/notes.pftrace", "com.example.notes", 200)
    authoring.mine("in", recipe="startup")
    (pair,) = (case for case in map(case_at, ids()) if len(case.files) == 2)
    assert [file.path.stem for file in pair.files] == ["mail_before", "mail_after"]
    assert values(pair)["direction"] == ["it got faster"]


def test_mine_pairs_by_the_app_that_draws_where_no_config_names_one():
    for name, ms in ("in/before.pftrace", 3), ("in/after.pftrace", 9):
        made = Phone(Recording("test", 1))
        app = made.app("com.example.mail")
        for _ in range(40):
            with app.main.slice("Choreographer#doFrame"):
                app.main.work("bindRow", ms * MS)
            app.main.run(MS)
        made.finish(0)
        write(Path(name), "").write_bytes(made.recording.to_bytes())
    (case,) = authoring.mine("in", recipe="what-changed").cases
    assert "worse" in case.facts[0]


def test_mine_does_not_say_that_the_ui_of_a_background_service_stalls():
    made = Phone(Recording("test", 1))
    app, service = made.app("com.example.mail"), made.app("com.example.sync")
    app.thread("RenderThread").run(MS)
    for caller, ms in (app, 20), (service, 90):
        made.call(caller.main, made.binder_thread(made.server), "IWindow::add", ms * MS)
    made.finish(0)
    Path("t.pftrace").write_bytes(made.recording.to_bytes())
    (case,) = (c for c in authoring.mine("t.pftrace", recipe="binder").cases)
    assert "com.example.mail" in case_at(case.folder.name).prompt


def test_a_module_that_timed_out_is_not_tried_again_and_no_sql_is_blamed(monkeypatch):
    included, query = [], Session.query

    def slow(session, sql):
        if sql.startswith("INCLUDE PERFETTO MODULE android.startup.startups"):
            included.append(sql)
            raise OutOfTime
        if "AS runs" in sql:
            raise OutOfTime
        return query(session, sql)

    monkeypatch.setattr(Session, "query", slow)
    said = run_casekit("mine", synthetic("startup")[0]).stderr
    assert len(included) == 1 and said.count("module android.startup.startups takes over") > 1
    said += run_casekit("new", "gc", "--trace", synthetic("gc")[0]).stderr
    assert "a built-in query of gc takes over" in said and "recursive" not in said


def test_inspect_derives_no_case_from_a_large_trace(monkeypatch):
    monkeypatch.setattr(authoring, "LARGE_BYTES", 1000)
    result = run_casekit("inspect", synthetic("jank")[0])
    assert "Recipes that may fit" in result.stdout and "Recipes that fit" not in result.stdout
    assert "Loading" in result.stderr
