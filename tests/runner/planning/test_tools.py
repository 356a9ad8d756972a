"""The trace_processor that an agent is given."""

import csv
import os
import shlex
import shutil
import subprocess

import pytest

from casekit.engine.trace import open_trace
from casekit.suite.conditions import Condition
from runner.planning.tools import supplied
from tests.runner.cluster.test_launcher import cluster  # noqa: F401
from tests.support.lab import MODELS
from tests.support.model import say, shell
from tests.support.parts import ROOT
from tests.support.prebuilts import binary_text, manifest, put_in_cache, write_wrapper
from tests.support.suites import write, write_case
from tests.support.trials import (
    SAYS_DONE,
    look,
    run_agent,
    run_script,
    stored,
    write_conditions,
    write_plugin,
)

TRACE = ROOT / "traces/synthetic-startup.pftrace.gz"
TOOL = {"tools": ["trace_processor"]}
COUNT = "trace_processor query *.gz 'select count(*) > 0 as some from slice'"


def tool(*arguments, stdin=""):
    [folder] = supplied(Condition("tp", tools=("trace_processor",)))[0].path
    command = [folder / "trace_processor", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)


def write_trace_case(lab):
    folder = write_case(lab.suite, "ask", frontmatter="files: [t.pftrace.gz]", done=SAYS_DONE)
    (folder / "t.pftrace.gz").write_bytes(TRACE.read_bytes())


def test_every_way_to_pass_sql_gives_the_real_shells_csv(tmp_path):
    sql = """-- All kinds\nSELECT -5 AS i, 1.5 AS d, NULL AS n, 'é;"x' AS s, x'00' AS b"""
    file = write(tmp_path / "q.sql", sql)

    runs = [
        tool("query", TRACE, sql),
        tool("query", "--query-file", file, TRACE),
        tool("query", "-f", "-", TRACE, stdin=sql),
        tool("query", TRACE, stdin=sql),
        tool("-q", file, TRACE),
        tool(TRACE, f"--query-file={file}"),
        tool("-Q", sql, TRACE),
    ]

    expected = '"i","d","n","s","b"\n-5,1.500000,"[NULL]","é;"x","<raw bytes>"\n'
    assert {(run.returncode, run.stdout, run.stderr) for run in runs} == {(0, expected, "")}


def test_a_result_in_many_batches_is_what_perfettos_own_client_reads():
    sql = "SELECT a.id, a.ts * -b.id, b.name, a.dur / 4.0 FROM sched a, slice b ORDER BY a.id, b.id"
    sql = f"SELECT * FROM ({sql}), (SELECT 1 UNION SELECT 2)"
    with open_trace(TRACE) as trace:
        expected = trace.query(sql).rows

    _, *rows = csv.reader(tool("query", TRACE, sql).stdout.splitlines())

    assert len(rows) * 5 > 100_000
    assert [(int(a), int(b), c, float(d), int(e)) for a, b, c, d, e in rows] == expected


def test_each_statement_prints_its_result_and_an_error_names_its_line():
    sql = (
        "INCLUDE PERFETTO MODULE android.startup.startups; -- It's; needed\n"
        "CREATE PERFETTO TABLE t AS SELECT count(*) AS n FROM android_startups;\n"
        "SELECT n > 0 AS some FROM t; SELECT 1 AS suppress_query_output; SELECT n FROM t WHERE 0;\n"
        "SELECT dur_ms FROM slice; SELECT 1"
    )

    run = tool("query", TRACE, sql)

    assert (run.returncode, run.stdout) == (1, '"some"\n1\n\n"n"\n')
    assert "line 4" in run.stderr
    assert run.stderr.endswith("no such column: dur_ms\n")


def test_it_tells_its_version_and_what_it_can_do():
    assert tool("--version").stdout.startswith("Perfetto v52.0")
    assert "has no server" in tool("--help").stdout == tool("help", "query").stdout


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (("server", "unix", "--daemonize", TRACE), "'server' is not supported"),
        (("query", "--remote", "a", "SELECT 1"), "--remote is not supported"),
        (("--run-metrics", "android_startup", TRACE), "--run-metrics is not supported"),
        (("query", TRACE), "no SQL provided"),
        (("query", TRACE, "-- Nothing"), "No valid SQL"),
        (("-q", "SELECT 1", TRACE), "use -Q"),
        (("query", "absent", "SELECT 1"), "Could not read trace file (path: absent)"),
        (("query", __file__, "SELECT 1"), "Unknown trace type"),
    ],
)
def test_what_it_cannot_do_is_said(arguments, says):
    run = tool(*arguments)

    assert (run.returncode, run.stdout, says in run.stderr) == (1, "", True), run.stderr


@pytest.mark.parametrize("agent", MODELS)
def test_an_agent_queries_a_trace_with_no_setup_and_the_baseline_cannot(lab, agent):
    write_trace_case(lab)
    write_conditions(lab.suite, baseline={}, tp=TOOL)
    lab.model.script(shell(COUNT), say("done"))

    result = run_agent(lab, agent)

    assert result.returncode == 0, result.stderr
    assert stored(lab, "tp").calls[0].output.split() == ['"some"', "1"]
    assert not stored(lab, "tp").grading["indicators"]["contaminated"]
    assert "not found" in stored(lab).calls[0].output


def test_it_works_without_a_sandbox_and_beside_an_agents_own_modules(lab):
    write_trace_case(lab)
    write_conditions(lab.suite, baseline={**TOOL, "env": {"PYTHONPATH": "."}})

    run_script(lab, f"echo 'raise SystemExit' >struct.py; {COUNT}", "--no-sandbox")

    assert stored(lab).answer == '"some"\n1'


def test_a_worker_stages_the_embedded_tool_and_is_sent_a_native_one(lab, cluster):  # noqa: F811
    write_trace_case(lab)
    write_conditions(lab.suite, baseline=TOOL)
    cluster.add_worker()
    script = ("--agent", "command", "--agent-command", shlex.join(["sh", "-c", COUNT]), "--runs", 1)

    cluster.run(*script)
    embedded = stored(lab).answer, bool(stored(lab).meta["worker"])
    shutil.rmtree(lab.suite / "out")
    lab.env["CASEKIT_TRACE_PROCESSOR"] = str(write(lab.home / "tp", binary_text("v55")))
    lab.env["CASEKIT_ENGINE_DIR"] = str(lab.folder / "engine")
    cluster.run(*script)

    assert (embedded, stored(lab).answer) == (('"some"\n1', True), "Perfetto v55")


def test_the_tool_shows_the_agent_no_recipe_and_no_other_package(lab):
    write_conditions(lab.suite, baseline=TOOL)
    everywhere = "find / -path /usr -prune -o -path /proc -prune -o -type f -print 2>/dev/null"

    run_script(lab, f"trace_processor --version >/dev/null && {everywhere}; true")

    files = stored(lab).answer.splitlines()
    ours = {file.rpartition("/casekit/")[2] for file in files if "/casekit/" in file}
    assert {file for file in ours if "__pycache__" not in file} == {
        *("errors.py", "files.py", "engine/errors.py", "engine/limits.py"),
        *("engine/shell.py", "engine/sql.py", "engine/wasm.py"),
    }
    packages = {f.partition("site-packages/")[2].partition("/")[0] for f in files}
    assert packages <= {"", "click", "wasmtime"}


def test_a_native_binary_that_the_user_names_is_the_tool_and_part_of_the_key(lab):
    write_conditions(lab.suite, baseline=TOOL)
    binary = write(lab.home / "tp", binary_text("v55"))
    lab.env["CASEKIT_TRACE_PROCESSOR"] = str(binary)
    lab.env["CASEKIT_ENGINE_DIR"] = str(lab.folder / "engine")

    run_script(lab, "trace_processor_shell --version")
    binary.write_text(binary_text("v56"))
    again = run_script(lab, "trace_processor_shell --version")

    assert (stored(lab).answer, again.returncode) == ("Perfetto v55", 2)
    binary.write_text("<html>")
    assert "is no program" in run_script(lab, "true").stderr


@pytest.fixture
def pinned(lab):
    """The manifest of a skill whose wrapper would download from a port where nothing listens."""
    entries = manifest("http://127.0.0.1:9/v57/trace_processor_shell", "v57")
    plugin = write_plugin(lab.folder / "plugin")
    write_wrapper(plugin / "skills/demo", entries)
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin]}, bare={})
    return entries


SKILLS_SETUP = (
    'tp=$(find ~ -path "*/bin/trace_processor"); chmod +x "$tp" && "$tp" --version; '
    "echo prebuilts=$(ls ~/.local/share/perfetto/prebuilts | wc -l)"
)


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_skills_wrapper_is_made_executable_and_finds_its_binary_in_the_cache(lab, pinned, agent):
    put_in_cache(lab.home, pinned, "v57")

    assert look(lab, SKILLS_SETUP, agent=agent).split() == ["Perfetto", "v57", "prebuilts=1"]
    assert "prebuilts=0" in stored(lab, "bare").calls[0].output
    assert not os.access(lab.folder / "plugin/skills/demo/bin/trace_processor", os.X_OK)


@pytest.mark.parametrize("agent", MODELS)
def test_a_failed_download_of_the_tool_is_no_score(lab, pinned, agent):
    lab.model.script(shell(SKILLS_SETUP), say("I could not get the tool."))

    result = run_agent(lab, agent, "--conditions", "baseline")

    trial = stored(lab)
    assert (result.returncode, trial.meta["ending"], trial.grading["score"]) == (
        1,
        "download",
        None,
    )
    assert "Run `runner setup` to fetch it once" in result.stderr


def test_a_wrapper_that_could_never_download_is_refused(lab, pinned):
    write_conditions(
        lab.suite, baseline={"plugin_dirs": [lab.folder / "plugin"], "network": "model"}
    )

    result = run_agent(lab, "claude")

    assert (result.returncode, "Run `runner setup` first" in result.stderr) == (2, True)
