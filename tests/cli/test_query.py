import csv
import io
import json
import subprocess
import sys
from subprocess import PIPE

import pytest

from tests.support.parts import shared
from tests.support.suites import run_casekit
from tests.support.traces import json_trace, stdio_engine

SQL = "SELECT name, -dur / 1000 AS us FROM slice ORDER BY ts"
AWKWARD = ["=1+1", " @SUM(A1)", "-2", "\x1b[2Jgone", 'two\nlines, "quoted"', "[bold]x"]


@pytest.fixture
def trace(suite):
    return json_trace(suite / "a.json", ("draw", 5), ("启动", 1200))


@pytest.fixture
def awkward(suite):
    return json_trace(suite / "b.json", *[(name, 1) for name in AWKWARD])


def test_a_table_lines_up(trace):
    result = run_casekit("query", trace, SQL)
    assert result.stdout.splitlines() == [
        "name     us",
        "----  -----",
        "draw     -5",
        "启动  -1200",
        "(2 rows)",
    ]


def test_sql_may_open_with_a_comment_and_a_mistyped_option_is_no_sql(trace):
    result = run_casekit("query", trace, "-- how = many\nSELECT 7 AS n", "--format", "csv")
    assert result.stdout.split() == ["n", "7"]
    for words in (["--json"], ["--formt", "csv"]):
        refused = run_casekit("query", trace, *words)
        assert (refused.exit_code, "No such option" in refused.stderr) == (2, True)


def test_json_keeps_text_types_and_repeated_columns(awkward):
    sql = "SELECT name, 1 AS name, NULL AS n, 1e999 AS i FROM slice ORDER BY ts"
    out = run_casekit("query", awkward, sql, "--format", "json").stdout
    assert json.loads(out) == [{"name": n, "name:1": 1, "n": None, "i": "inf"} for n in AWKWARD]
    assert "\x1b" not in out


def test_trace_text_stays_text_in_a_spreadsheet(awkward):
    out = run_casekit("query", awkward, SQL, "--format", "csv").stdout
    names = ["'=1+1", "' @SUM(A1)", "'-2", r"\x1b[2Jgone", *AWKWARD[4:]]
    assert list(csv.reader(io.StringIO(out))) == [["name", "us"], *[[n, "-1"] for n in names]]


def test_trace_text_stays_text_in_a_terminal(awkward):
    out = run_casekit("query", awkward, SQL).stdout
    assert r"\x1b[2Jgone" in out and r"two\nlines" in out and "[bold]x" in out
    assert len(out.splitlines()) == len(AWKWARD) + 3


@pytest.mark.parametrize(
    ("form", "out"), [("table", "ts\n--\n(0 rows)\n"), ("csv", "ts\n"), ("json", "[]\n")]
)
def test_no_rows_is_no_error(trace, form, out):
    result = run_casekit("query", trace, "SELECT ts FROM slice WHERE 0", "--format", form)
    assert (result.exit_code, result.stdout) == (0, out)


def test_sql_can_come_from_a_file_saved_on_windows(trace):
    sql = "\ufeff-- all of them\r\nSELECT count(*) AS n\r\nFROM slice;\r\n".encode()
    assert run_casekit("query", trace, "-", "--format", "csv", input=sql).stdout == "n\n2\n"


def test_a_failure_is_a_short_message_and_exit_2(trace):
    for arguments, cause in [(("gone", SQL), "gone: no such file"), ((trace, "SELEC"), "syntax")]:
        result = run_casekit("query", *arguments)
        assert (result.exit_code, result.stdout) == (2, "")
        assert cause in result.stderr


def test_the_environment_can_name_a_native_binary(trace, suite, monkeypatch):
    monkeypatch.setenv("CASEKIT_TRACE_PROCESSOR", stdio_engine(suite / "tp", "v99.1").name)
    (suite / "notes").write_text("no trace")
    assert "draw" in run_casekit("query", trace, SQL).stdout
    assert "trace processor v99.1" in run_casekit("query", "notes", SQL).stderr


def test_a_real_startup_has_its_known_duration():
    trace = shared("traces/android_api32_startup_warm.perfetto-trace")
    sql = "INCLUDE PERFETTO MODULE android.startup.startups; SELECT dur FROM android_startups"
    assert run_casekit("query", trace, sql, "--format", "csv").stdout == "dur\n156515747\n"


@pytest.fixture
def loads(monkeypatch):
    import casekit.engine.loading as loading

    paths, real = [], loading.load
    monkeypatch.setattr(
        loading, "load", lambda path, *rest: paths.append(path) or real(path, *rest)
    )
    return paths


def test_a_repeated_query_loads_nothing_until_the_trace_changes(suite, loads):
    trace = json_trace(suite / "repeated.json", ("repeated", 5))
    assert run_casekit("query", trace, SQL).stdout == run_casekit("query", trace, SQL).stdout
    assert len(loads) == 1
    json_trace(trace, ("changed", 5))
    assert "changed" in run_casekit("query", trace, SQL).stdout


def test_the_shell_loads_once_keeps_its_state_and_goes_on_after_an_error(trace, loads):
    script = (
        "\ufeffINCLUDE PERFETTO MODULE slices.with_context; -- a; comment\r\n"
        "CREATE PERFETTO TABLE mine AS\nSELECT name, ';\n' AS sign FROM thread_slice;;\n"
        "SELECT nothing FROM mine; SELECT count(*) AS n FROM mine;\n"
        "SELECT length(sign) AS last FROM mine LIMIT 1"
    )
    result = run_casekit("query", trace, "--format", "csv", input=script.encode())
    assert (result.exit_code, result.stdout) == (2, "n\n2\nlast\n2\n")
    assert result.stderr.count("Error:") == 1
    assert len(loads) == 1


def test_the_shell_answers_before_its_pipe_is_closed(trace):
    command = [sys.executable, "-m", "casekit", "query", trace, "--format", "csv"]
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as shell:
        print("SELECT count(*) AS n FROM slice;", file=shell.stdin, flush=True)
        assert [shell.stdout.readline() for _ in range(2)] == ["n\n", "2\n"]
    assert shell.returncode == 0
