import pytest

from casekit.errors import CasekitError
from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.records import Meta
from runner.agents.session import Session, with_skill_reads
from runner.scoring.indicators import check_definitions, indicators, suite_indicators

QUERY = 'trace_processor query t.pftrace "select 1"'


def bash(command, output=""):
    return ToolCall("Bash", {"command": command}, output)


def of(*calls):
    return indicators(Session(Transcript(calls=calls)), Meta(wall_seconds=1.26), contaminated=False)


@pytest.mark.parametrize(
    ("name", "shows", "does_not"),
    [
        ("tp_invocations", "./trace_processor_shell t", "cat trace_processor_notes"),
        ("sql_bash_calls", "echo 'include perfetto module x'", "ls selected"),
        ("used_warm_session", "trace_processor server unix t", "git fetch --remote"),
        ("used_python_api", "python -c 'from perfetto import x'", "echo perfetto"),
        ("downloaded_tp", "pip3 install -q perfetto", "pip install pandas\necho perfetto"),
        ("downloaded_tp", "curl -O https://get.perfetto.dev/x", "curl perfetto.dev"),
        ("read_skill_files", "cat /p/skills/perfetto/x.md", "ls /p/skills/"),
        ("skill_invoked", "cat SKILL.md", "cat skill.md"),
        ("read_setup_md", "cat docs/setup.md", "cat setup.py"),
        ("read_querying_md", "cat querying.md", "echo querying"),
        ("ran_help", "trace_processor_shell --help", "trace_processor t --help"),
        ("ran_help", "trace_processor -h", "trace_processor -httpd"),
        ("ran_help_agent", "trace_processor help agent", "trace_processor help query"),
        ("wrote_report_file", "echo x > out/my_report.md", "cat report.md"),
    ],
)
def test_a_command_sets_the_indicator_that_describes_it(name, shows, does_not):
    assert of(bash(shows))[name] == 1
    assert of(bash(does_not))[name] == 0


@pytest.mark.parametrize(
    ("output", "errors"),
    [
        ("no such column: x", 1),
        ("Traceback (most recent call last):\n  File stdin", 1),
        ('near "SELEC": syntax error', 1),
        ("Error: the module is unknown", 1),
        ("[512.041] shell.cc:120  SQLite error: ambiguous column name: id", 1),
        ('{"error": "ambiguous column name: id"}', 1),
        ('Loaded.\n{\n  "error": {"message": "INCLUDE: unknown module"}\n}', 1),
        ('{"name": "ftrace_setup_errors", "severity": "error"}', 0),
        ('"name","severity"\n"ftrace_setup_errors","error"', 0),
        ('"onError: retry",12\n"java.lang.OutOfMemoryError",3', 0),
    ],
)
def test_only_a_failed_query_is_an_sql_error(output, errors):
    assert of(bash(QUERY, output))["sql_errors"] == errors


def test_a_missing_name_is_recovered_only_by_the_next_query():
    wrong = bash(QUERY, "no such table: t")
    found = of(wrong, wrong, bash("ls", "no such table"), bash(QUERY, "1"), wrong)
    assert (found["missing_name_errors"], found["missing_name_recovered_next"]) == (3, 1)


def test_tools_other_than_the_shell_count_too():
    found = of(
        ToolCall("Skill", {"skill": "perfetto:perfetto"}),
        ToolCall("Read", {"file_path": "/p/skills/x/querying.md"}),
        ToolCall("WebFetch", {"url": "https://perfetto.dev/docs"}),
        ToolCall("WebSearch", {"query": "anr"}),
        ToolCall("Write", {"file_path": "REPORT.txt"}),
    )
    assert found["skills"] == ["perfetto:perfetto"]
    assert (found["read_skill_files"], found["web_fetches"], found["bash_calls"]) == (1, 2, 0)
    assert found["read_querying_md"] and found["fetched_perfetto_dev"]
    assert found["wrote_report_file"]


def test_what_a_cli_does_not_tell_is_unknown_and_time_is_the_clocks():
    assert (of()["cost_usd"], of()["turns"], of()["duration_s"]) == (None, None, 1.3)


def test_effort_comes_from_the_session_and_from_what_the_runner_measured():
    session = Session(Transcript(calls=(bash("ls"),) * 3), cached_input_tokens=7)
    found = indicators(session, Meta(cost_usd=0.5, retry_seconds=4), contaminated=False)
    names = ("tool_calls", "cached_input_tokens", "cache_write_tokens", "cost_usd", "api_wait_s")
    assert [found[name] for name in names] == [3, 7, None, 0.5, 4]


def test_calls_that_were_not_recorded_are_unknown_and_not_zero():
    transcript = Transcript(calls_recorded=False)
    found = indicators(Session(transcript), Meta(), contaminated=False)
    assert (found["tool_calls"], found["sql_errors"], found["skill_invoked"]) == (None, None, None)
    assert suite_indicators(transcript, {"any": {}}) == {"any": None}


def test_a_suites_indicator_counts_the_calls_that_match_all_its_keys():
    calls = (bash("cat a.md", "ok"), bash("cat b.md", "gone"), ToolCall("Read", {"path": "c.md"}))
    definitions = {
        "docs": {"input_match": r"\.md"},
        "shell_docs": {"tool": "Bash", "input_match": r"\.md"},
        "lost_docs": {"input_match": r"\.md", "output_match": "gone"},
    }
    counts = suite_indicators(Transcript(calls=calls), definitions)
    assert counts == {"docs": 3, "shell_docs": 2, "lost_docs": 1}


@pytest.mark.parametrize(
    ("definitions", "says"),
    [({"cost_usd": {}}, "name of a built-in"), ({"x": {"output_match": "("}}, "does not compile")],
)
def test_an_indicator_that_cannot_work_is_refused(definitions, says):
    with pytest.raises(CasekitError, match=says):
        check_definitions(definitions)


def test_reading_a_skill_is_one_call_with_every_cli():
    read = of(*with_skill_reads([bash("cat /p/skills/x/SKILL.md", "Count first.")]))
    loaded = of(ToolCall("Skill", {"skill": "x"}, "Launching skill: x"))
    assert read["skills"] == loaded["skills"] == ["x"]
    assert read["tool_calls"] == loaded["tool_calls"] == 1
