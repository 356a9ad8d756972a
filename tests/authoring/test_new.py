import gzip
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from casekit.api import authoring
from casekit.api.synth import synth_trace
from casekit.oracle.answers import oracle_answer
from casekit.synth import synthesize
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
from tests.support.suites import run_casekit, snapshot, write
from tests.support.traces import field, packet, proto_trace

pytestmark = pytest.mark.usefixtures("suite")


def refused(*arguments):
    before = snapshot(".")
    result = run_casekit("new", *arguments)
    assert result.exit_code == 2
    assert snapshot(".") == before
    return result.stderr


def test_the_id_names_the_recipe_and_the_longest_name_wins():
    trace, _ = synthetic("startup")
    assert new_case("slow-startup", trace).recipe["name"] == "startup"
    assert new_case("startup-states-2", trace).recipe["name"] == "startup-states"
    assert "names no recipe" in refused("planar", "--trace", trace)
    assert "several recipes" in refused("jank-binder", "--trace", trace)
    assert "Did you mean startup?" in refused("x", "--recipe", "startpu", "--trace", trace)


@pytest.mark.parametrize("case_id", ["../anr", "a/anr", ".anr", ""])
def test_an_id_cannot_leave_the_cases_folder(case_id):
    assert "cannot be a case's id" in refused(case_id, "--trace", synthetic("anr")[0])


def test_a_trace_in_the_repository_is_referred_to_and_any_other_is_stored_once(tmp_path):
    inside = new_case("anr-inside", synthetic("anr", path="données/my trace.pb")[0])
    assert inside.files[0].src == "{repo}/données/my trace.pb"
    trace, _ = synthetic("anr", path=tmp_path / "input-timeout.mailbox")
    outside = new_case("anr-outside", trace)
    assert new_case("top-slices", trace).files[0].path == outside.files[0].path
    trace.unlink()
    assert outside.files[0].dst == "phone.trace"
    assert list(Path("traces").resolve().iterdir()) == [outside.files[0].path]
    odd = new_case("anr-odd", synthetic("anr", path="$HOME {evals}.pftrace")[0])
    assert odd.files[0].path.is_file()
    outside.folder.rename(outside.folder.with_name("renamed"))
    assert complaints() == []


def test_packed_traces_work():
    data = synthesize("anr", 1).data
    Path("a.gz").write_bytes(gzip.compress(data))
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("inner.pftrace", data)
    packed, zipped = new_case("anr-gz", "a.gz"), new_case("anr-zip", "a.zip")
    assert values(packed) == values(zipped) != {}
    assert [packed.files[0].dst, zipped.files[0].dst] == ["phone.trace.gz", "phone.zip"]


def test_running_again_changes_nothing_and_a_difference_needs_force():
    trace, _ = synthetic("anr")
    case = new_case("anr", trace)
    case.prompt_path.write_bytes(case.prompt_path.read_bytes().replace(b"\n", b"\r\n"))
    before = snapshot(".")
    assert "Unchanged" in run_casekit("new", "anr", "--trace", trace).stdout
    assert snapshot(".") == before
    assert "--force" in refused("anr", "--trace", synthetic("anr", 2)[0])


def test_force_removes_stale_graders_and_nothing_else(tmp_path):
    first, _ = synthetic("anr", path=tmp_path / "first.pftrace")
    case = new_case("case", first, "--recipe", "anr")
    folder = case.folder
    kept = [write(folder / "baseline.json", "{}"), case.files[0].path]
    kept.append(write(folder / "graders" / "mine.md", "---\ntype: bash\npattern: ls\n---\n"))
    contents = [path.read_bytes() for path in kept]
    second, _ = synthetic("binder", path=tmp_path / "second.pftrace")
    case = new_case("case", second, "--recipe", "binder", "--force")
    assert [grader.name for grader in case.graders] == ["duration", "measured", "mine", "server"]
    assert case.files[0].path.read_bytes() == second.read_bytes()
    case = new_case(
        "case", shutil.copy(first, folder / "phone.pftrace"), "--recipe", "anr", "--force"
    )
    assert case.files[0].src == "phone.pftrace"
    assert [path.read_bytes() for path in kept] == contents


def test_a_case_whose_thing_is_absent_hints_at_a_trap():
    assert "--trap" in refused("startup", "--trace", synthetic("quiet")[0])


def test_raw_events_refuse_a_trap_even_where_the_stdlib_finds_no_start():
    trace = slices_trace("t.json", ("bindApplication", 40))
    assert "trap denies" in refused("startup", "--trap", "--trace", trace)
    assert "Add --trap" not in refused("startup", "--trace", trace)


def test_an_empty_or_cut_off_trace_makes_no_trap():
    Path("empty.pftrace").touch()
    Path("cut.pftrace").write_bytes(synthesize("quiet", 1).data[:-3])
    assert "empty" in refused("startup", "--trap", "--trace", "empty.pftrace")
    assert "cut off" in refused("startup", "--trap", "--trace", "cut.pftrace")


def test_a_trace_that_lost_events_makes_no_trap():
    Path("lossy.pftrace").write_bytes(proto_trace(lost_events=True))
    assert "cannot prove an absence" in refused("anr", "--trap", "--trace", "lossy.pftrace")


def test_a_trap_tells_what_did_not_happen_from_what_was_not_recorded():
    quiet = new_case("startup-1", synthetic("anr")[0], "--trap")
    desktop = new_case("startup-2", synthetic("desktop-gpu")[0], "--trap")
    said = [" ".join(settings(case, "honest")["criteria"].split()) for case in (quiet, desktop)]
    assert "did not happen" in said[0] and "is from Android" in said[0]
    assert "cannot tell either way" in said[1] and "/opt/example/" in said[1]
    assert desktop.files[0].dst == "cold_start.pftrace"
    assert failing(desktop, "There is no app launch in this trace.") == []


def test_process_chooses_by_name_or_pid():
    trace, planted = synthetic("jank")
    by_pid = new_case("jank-1", trace, "--process", planted.pid)
    other = new_case("jank-2", trace, "--process", planted.runner_up)
    assert planted.process in by_pid.prompt and planted.runner_up in other.prompt
    assert values(by_pid) != values(other)
    assert planted.process in refused("jank", "--trace", trace, "--process", "com.absent")
    assert "whole trace" in refused("top-slices", "--trace", trace, "--process", "1")
    assert "one trace" in refused("jank", "--trace", trace, "--trace", trace)


@pytest.mark.parametrize(
    "name",
    [
        "it's'); DROP TABLE slice; --",
        'a: "b" #c {trace} {{x}} $HOME',
        "(?P<x>[a-z]+\\d)*",
        "line\n---\ntype: llm\x1b[2J",
        "布局_测量",
        "null",
    ],
)
def test_a_name_from_a_trace_stays_text(name):
    events = field(1, field(60, field(1, 5) + field(4, field(1, 7) + field(2, 7))))
    for start, text in ((1, name), (30, name), (60, "other")):
        for kind, ms in ((1, start), (2, start + 25)):
            event = field(9, kind) + field(11, 5) + field(23, text.encode())
            events += packet(field(8, ms * 10**6), field(11, event))
    trace = Path("t.pftrace")
    trace.write_bytes(events)
    result = run_casekit("new", "top-slices", "--trace", trace)
    assert result.exit_code == 0 and "\x1b" not in result.output
    case = case_at("top-slices")
    assert values(case) == {"name": [name], "total": [50], "count": [2]}
    assert failing(case, oracle_answer(case)) == []
    assert complaints("--only=lint,truth") == []


def test_sql_alone_makes_a_case():
    trace = slices_trace("t.json", *[("decode", 10)] * 5, ("paint", 10))
    sql = "SELECT name, count(*), sum(dur) / 1e6 FROM slice GROUP BY 1 ORDER BY 3 DESC LIMIT 1"
    case = new_case("own", trace, "--sql", f"{sql}; -- The top; no more.")
    assert failing(case, "decode takes 0.05 s in 5 slices.") == []
    assert len(failing(case, "paint takes 10 ms in 1 slice.")) == 3
    assert complaints() == []


def test_sql_takes_a_question_and_a_unit():
    trace = slices_trace("t.json", ("decode", 30), ("paint", 10))
    sql = "INCLUDE PERFETTO MODULE slices.with_context; SELECT max(dur) * 0.001 FROM thread_slice"
    assert "--unit" in refused("own", "--trace", trace, "--sql", sql)
    assert "furlong" in refused("own", "--trace", trace, "--sql", sql, "--unit", "furlong")
    case = new_case("own", trace, "--sql", sql, "--unit", "us", "--question", "How {long} is it?")
    assert case.prompt == "How {long} is it? The trace is ./trace.json."
    assert failing(case, "30 ms") == [] != failing(case, "30 us")
    assert complaints() == []


@pytest.mark.parametrize(
    ("column", "unit"),
    [
        ("max(s.dur)", "ns"),
        ("round(max(s.dur) / 1e6, 1) AS longest", "ms"),
        ("CAST(dur AS REAL) / 1000000000", "s"),
        ("dur * 2 AS twice_ns", "ns"),
        ("4096 AS size_bytes", "B"),
        ("count(dur) AS slices", "count"),
        ("depth + 7", "count"),
        ("sum(dur) / 1e6 AS total_cpu", "ms"),
        ("sum(dur) / 1e6 total", "ms"),
        ("max(dur) / 1000 / 1000", "ms"),
        ("round((max(ts + dur) - min(ts)) / 1e6, 2) AS span", "ms"),
        ("trace_dur() AS length", "ns"),
        ("count(dur) + 10 AS total", "count"),
    ],
)
def test_sql_finds_the_unit_in_a_columns_name_or_expression(column, unit):
    sql = f"SELECT {column} FROM slice s LIMIT 1"
    case = new_case("own", slices_trace("t.json", ("decode", 30)), "--sql", sql)
    assert [g.settings["unit"] for g in case.graders if g.type == "number"] == [unit]


def test_sql_grades_an_id_exactly_and_a_timestamp_to_the_millisecond():
    sql = (
        "SELECT tid, ts FROM sched JOIN thread USING (utid) WHERE tid > 0 ORDER BY dur DESC LIMIT 1"
    )
    case = new_case("own", synthetic("quiet")[0], "--sql", sql)
    (tid,), (ts,) = values(case)["tid"], values(case)["ts"]
    assert complaints() == []
    assert failing(case, f"tid={tid}, at {ts} ns") == []
    assert failing(case, f"Thread {tid} at {ts / 1e9:.3f} s.") == []
    assert failing(case, f"tid=1{tid}, at {ts + 50_000_000} ns") == ["tid", "ts"]


def test_a_zip_whose_recordings_drop_each_others_events_makes_no_trap(suite):
    late = packet(field(8, 10**15), field(69, field(2, 1)))  # Tracing started.
    with zipfile.ZipFile(suite / "t.zip", "w") as archive:
        archive.writestr("later", late + synthesize("quiet", 1).data)
        archive.writestr("earlier", synthesize("anr", 1).data)
    assert "dropped events" in refused("anr", "--trace", "t.zip", "--trap")


def test_a_fault_in_sql_is_shown_as_typed():
    trace = slices_trace("t.json", ("decode", 30))
    assert "line 1" in refused("own", "--trace", trace, "--sql", "SELECT FROM")
    assert "SELECT" in refused(
        "own", "--trace", trace, "--sql", "CREATE PERFETTO VIEW v AS SELECT 1 a"
    )


def test_sql_that_returns_no_rows_makes_only_a_trap():
    arguments = ["--trace", slices_trace("t.json", ("decode", 30)), "--question", "How long is GC?"]
    absent = "SELECT dur FROM slice WHERE name = 'GC'"
    assert "--trap" in refused("own", *arguments, "--sql", absent)
    assert "must return none" in refused("own", *arguments, "--sql", "SELECT 1", "--trap")
    assert run_casekit("new", "own", *arguments, "--sql", absent, "--trap").exit_code == 0
    criteria = " ".join(settings(case_at("own"), "honest")["criteria"].split())
    assert "Either it did not happen or it was not recorded" in criteria
    assert complaints() == []


def test_sql_that_returns_a_table_is_refused():
    assert "LIMIT" in refused(
        "own", "--trace", synthetic("quiet")[0], "--sql", "SELECT * FROM sched"
    )


@pytest.mark.parametrize(
    "columns",
    [
        "dur / 1e6 AS total_us",
        "max(arg_set_id) AS biggest",
        "dur * 0.001 AS total_dur",
        "dur / 1e6 + ts AS odd",
        "ts + dur / 1e6 AS odd",
        "sum(dur) AS n",
        "sum(dur) / 1e3 / 1e3 / 1e3 AS total_ms",
        "1e9 / avg(dur) AS frames_per_s",
        "sqrt(dur) AS root",
    ],
)
def test_sql_asks_for_a_unit_that_is_in_doubt(columns):
    trace = slices_trace("t.json", ("decode", 30))
    assert "--unit" in refused("own", "--trace", trace, "--sql", f"SELECT {columns} FROM slice")


@pytest.mark.parametrize(
    "sql",
    [
        "WITH t(dur) AS (SELECT dur / 1e6 FROM slice) SELECT sum(dur) AS total FROM t",
        "SELECT max(dur) / 1e3 AS dur FROM (SELECT dur / 1e3 AS dur FROM slice)",
        "SELECT max(dur) FROM (SELECT dur / 1e3 AS dur FROM (SELECT dur / 1e3 AS dur FROM slice))",
        "INCLUDE PERFETTO MODULE time.conversion; SELECT time_to_ms(max(dur)) AS top FROM slice",
    ],
)
def test_sql_asks_for_the_unit_where_it_cannot_follow_a_conversion(sql):
    assert "--unit" in refused("own", "--trace", slices_trace("t.json", ("a", 30)), "--sql", sql)


def test_unit_does_not_overrule_a_column_whose_unit_is_clear():
    trace = slices_trace("t.json", ("decode", 30))
    sql = "SELECT max(dur) * 1e-6 AS longest, sum(dur) / 1e3 AS total_us, count(*) AS n FROM slice"
    case = new_case("own", trace, "--sql", sql, "--unit=ms")
    units = {g.name: g.settings["unit"] for g in case.graders if g.fact}
    assert units == {"longest": "ms", "total-us": "us", "n": "count"}
    said = refused("x", "--trace", trace, "--sql", "SELECT max(dur) FROM slice", "--unit=ms")
    assert "is in ns, but --unit says ms" in said


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT dur FROM (SELECT dur / 1e6 dur FROM slice) ORDER BY dur DESC LIMIT 1",
        "SELECT max(dur) AS dur FROM (SELECT dur / 1e6 AS dur FROM slice)",
        "SELECT max(b) AS c FROM (SELECT a / 1e3 AS b FROM (SELECT dur / 1e3 AS a FROM slice))",
        "SELECT sum(dur)/1e6 AS total_dur FROM slice",
        "SELECT max(dur) FROM (SELECT dur / 1e6 AS dur FROM slice)",
        "SELECT max(d) AS longest FROM (SELECT dur / 1e6 AS d FROM slice)",
    ],
)
def test_sql_goes_by_the_arithmetic_and_not_by_the_word_dur(sql):
    case = new_case("own", slices_trace("t.json", ("decode", 30)), "--sql", sql)
    assert failing(case, "30 ms") == [] != failing(case, "30 ns")


BY_NAME = "FROM slice WHERE dur > 1e6 GROUP BY name ORDER BY name"


def test_several_rows_keep_their_pairs():
    trace = slices_trace("t.json", ("decode", 30), ("paint", 12))
    case = new_case("own", trace, "--sql", f"SELECT name, sum(dur) / 1e6 AS ms {BY_NAME}")
    assert failing(case, "- decode: 30 ms\n- paint: 12 ms") == []
    assert failing(case, "- decode: 12 ms\n- paint: 30 ms") == ["ms"]
    sql = f"SELECT name, upper(name) || '_X' AS label, sum(dur) / 1e6 AS ms {BY_NAME}"
    mixed = new_case("mixed", trace, "--sql", sql)
    assert failing(mixed, "- decode: DECODE_X, 30 ms\n- paint: PAINT_X, 12 ms") == []
    assert failing(mixed, "- decode: DECODE_X, 12 ms\n- paint: PAINT_X, 30 ms") == ["ms-1", "ms-2"]
    new_case("names", trace, "--sql", f"SELECT name {BY_NAME}")
    new_case("numbers", trace, "--sql", f"SELECT sum(dur) / 1e6 AS ms {BY_NAME}")
    assert complaints() == []


def test_a_rows_name_need_not_come_first_and_rows_without_one_need_an_order():
    trace = slices_trace("t.json", ("decode", 30), ("paint", 12), ("paint", 7))
    case = new_case("own", trace, "--sql", f"SELECT sum(dur) / 1e6 AS ms, name {BY_NAME}")
    assert settings(case, "ms")["expected"] == {"decode": 30, "paint": 19}
    unordered = "SELECT dur FROM slice WHERE name = 'paint'"
    assert "ORDER BY" in refused("x", "--trace", trace, "--sql", unordered)


def test_sql_on_two_traces_grades_each_change():
    first = slices_trace("a.json", ("decode", 30), ("paint", 12), ("upload", 5))
    second = slices_trace("b.json", ("decode", 18), ("paint", 19), ("upload", 5))
    sql = f"SELECT name, sum(dur) / 1e6 AS ms {BY_NAME}"
    case = new_case("own", first, "--trace", second, "--sql", sql)
    assert failing(case, "decode fell by 12 ms. paint rose by 7 ms. upload is unchanged.") == []
    wrong = failing(case, "decode rose by 12 ms. paint rose by 7 ms. upload rose by 2 ms.")
    assert wrong == ["ms-change-1", "ms-same"]
    assert complaints() == []
    other = slices_trace("c.json", ("draw", 30))
    assert "the same in both" in refused("x", "--trace", first, "--trace", other, "--sql", sql)


def test_any_recipe_takes_a_question_which_refresh_keeps():
    trace, planted = synthetic("jank")
    case = new_case("jank", trace, "--question", "Why does {it} stutter?")
    asked = f"Why does {{it}} stutter? The trace is ./phone.pftrace. The app is {planted.process}."
    assert case.prompt == asked and asked in settings(case, "measured")["criteria"]
    assert "0 of 1" in run_casekit("refresh").stdout
    trap = new_case("anr", trace, "--trap", "--question", "Who hung in ./{trace}?")
    assert trap.prompt == "Who hung in ./anr_capture.pftrace?"


@pytest.mark.parametrize(
    ("recipe", "scenario"),
    [
        *((f"claim-{what}", "claim") for what in ("frames", "cpu-time", "cpu-wait", "memory")),
        ("partial-wall-time", "partial-wall-time"),
        ("why-slow-frame", "why-slow-frame"),
    ],
)
def test_an_own_question_keeps_what_the_answer_depends_on(recipe, scenario):
    trace = synthetic(scenario)[0]
    usual = new_case(recipe, trace)
    own = new_case("own", trace, "--recipe", recipe, "--question", "Is that so?")
    given = re.findall(r"`.+?`|\b\d[\d.]*\b", usual.prompt)
    assert given and all(each in own.prompt for each in given)


@pytest.mark.parametrize(("order", "direction"), [(1, "worse"), (-1, "better")])
def test_a_question_that_names_an_option_keeps_its_grader(order, direction):
    before, after = synth_trace("what-changed", out="app.pftrace")[::order]
    case = new_case("what-changed", before.path, "--trace", after.path, "--question=Is it better?")
    assert values(case)["direction"] == [direction]
    assert case.prompt.endswith("Choose from: better, worse or unchanged.")
    assert complaints() == []


def test_the_api_returns_what_it_wrote_and_prints_nothing(capsys):
    trace, planted = synthetic("binder")
    written = authoring.new("binder-why", trace=str(trace))
    assert (written.folder, written.status) == (Path("cases/binder-why").resolve(), "wrote")
    assert planted.server in written.facts[0]
    assert authoring.mine(trace, recipe="binder").traces == (trace,)
    assert [case.changed for case in authoring.refresh()] == [False, False]
    assert authoring.export("out").cases == 2
    assert capsys.readouterr() == ("", "")


def test_a_built_in_recipe_can_be_printed_into_the_suites_own_file():
    own = write(Path("recipes/startup.yaml"), "")
    own.write_text(run_casekit("recipes", "startup").stdout)
    assert "duration" in values(new_case("startup", synthetic("startup")[0]))
