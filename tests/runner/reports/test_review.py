"""`runner review`."""

import json

import pytest

import runner
from casekit.errors import CasekitError
from casekit.grading.transcript import ToolCall, Transcript
from casekit.results.gradings import GraderResult
from runner.reports.activities import Activity, sql_error, sql_spans, steps_of
from runner.reports.skills import Skill
from tests.support.investigation import (
    FIXED,
    FLAW,
    FLAWED,
    LONG_QUERY,
    follow_the_skill,
    write_suite,
)
from tests.support.lab import MODELS
from tests.support.parts import ROOT, shared
from tests.support.results import describe, facts, write_results, write_trial
from tests.support.runs import write_conditions
from tests.support.suites import run_runner, snapshot, write

SKILL = Skill(
    {
        "skills/demo/SKILL.md": "Give the name of the slice.",
        "skills/demo/references/a.md": "Use `name`.\n```\nSELECT name FROM gone\n```",
        "skills/demo/scripts/top.sql": "SELECT 1",
        "skills/other/SKILL.md": "---\nname: renamed\n---",
        "README.md": "",
    }
)


def bash(command, output="", **more):
    return ToolCall("Bash", {"command": command}, output, **more)


def read(*calls):
    return steps_of(Transcript.of_steps(calls), SKILL)


def first_section(text):
    return text.split("\n\n")[1]


def test_review_leads_to_a_flaw_in_the_skill_and_compare_shows_the_saving(suite, lab):
    lab.model.route = follow_the_skill
    for out, query in (("old", FLAWED), ("new", FIXED)):
        write_suite(suite, query, cases="ab")
        ran = lab.runner("run", "--runs", 2, "--jobs", 2, "--judge", "none", "--out", out)
        assert ran.returncode == 0, ran.stderr
    first = first_section(run_runner("review", "old").stdout)
    assert first.startswith("- no such column: dur_ms, 4 times (4 in skill)")
    assert f"{FLAW}: {FLAWED}" in first.splitlines()[1]
    assert FIXED in first
    assert "runner review old/skill/a/run-0" in first
    (saving,) = runner.compare("old", "new").comparisons
    assert saving.effort.changes["calls"].ratio.value == pytest.approx(3 / 5)
    assert saving.effort.changes["cost"].ratio.high < 1
    after = run_runner("review", "old", "new").stdout
    assert first_section(after).startswith("Nothing found in skill@new")
    assert "4 in skill@old, none in skill@new" in after
    assert f"    -{FLAWED}\n    +{FIXED}\n" in after


@pytest.mark.parametrize("agent", MODELS)
def test_each_clis_calls_are_told_apart(investigated, agent):
    found = runner.review(investigated[agent])
    (error,) = found.sql_errors
    assert (error.message, error.query, error.worked_next) == (
        "no such column: dur_ms",
        FLAWED,
        FIXED,
    )
    assert error.calls_lost == 2
    assert list(map(str, error.skill_lines["skill"])) == [FLAW, "skills/demo/SKILL.md:5"]
    effort = found.effort["skill"]
    assert {name: spent.calls for name, spent in effort.items()} == {
        "reading the skill": 2,
        "getting the tool": 1,
        "finding the schema": 1,
        "failed query": 1,
        "useful query": 2,
        "other": 13,
        "loading the trace again": 3,
    }
    assert effort["other"].tokens > 11 * 250
    seconds = effort["useful query"].seconds
    assert seconds is None if agent == "codex" else seconds > 0
    assert found.skills["skill"].never_read == ["skills/demo/references/memory.md"]
    assert found.indicators == {"skill": {"sorted": 2}}


@pytest.mark.parametrize("agent", MODELS)
def test_one_trial_is_a_transcript_with_the_messages_between_calls(investigated, agent):
    trial = investigated[agent] / "skill/top/run-0"
    text = run_runner("review", trial).stdout
    expected = [
        "Which slice in ./t.json",
        "The skill has a query for this.",
        "(failed query, error)",
        "That column is **missing**.",
        '"step0",1.0',
        "| in red\n",
        "## Result",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)
    assert text.count("## Result") == 1
    steps = json.loads(run_runner("review", trial, "--format", "json").stdout)["steps"]
    assert LONG_QUERY in [step["sql"] for step in steps if isinstance(step, dict)]


def test_failures_are_grouped_by_what_was_said(suite):
    def said(value, naive=None):
        fields = {"expected": "156 ms", "said": f"{value} ms", "said_number": value, "naive": naive}
        return [GraderResult("time", "number", True, value == 156, "", **fields)]

    for run, value in enumerate((424, 423.8, 424, 12, 156)):
        graders = said(value, "not clipped" if value > 400 else None)
        write_trial(suite / "r", "skill", "a", run, int(value == 156), graders=graders)
    write_trial(suite / "r", "skill", "a", 5, None)
    write_results(suite / "r", "baseline", {"a": [0] * 9}, graders=said(1))
    describe(suite / "r", {"skill": {"plugin_dirs": ["p"]}})
    before = snapshot(suite)
    assert first_section(run_runner("review", "r").stdout).splitlines() == [
        "- a: time failed 3 of 5 in skill",
        "  expected:      156 ms",
        "  said:          424 ms",
        "  naive method:  not clipped",
        "  see:           runner review r/skill/a/run-0 (and 2 more)",
    ]
    found = json.loads(run_runner("review", "r", "--format", "json").stdout)
    assert [failure["said"] for failure in found["failures"]] == ["1 ms", "424 ms", "12 ms"]
    assert [trial["folder"] for trial in found["no_score"]] == ["r/skill/a/run-5"]
    assert snapshot(suite) == before


def test_what_worked_next_is_the_corrected_query_and_not_a_look_around(suite):
    queries = (FLAWED, "no such column: dur_ms"), ("SELECT count(*) FROM thread", "1"), (FIXED, "")
    calls = [(f"trace_processor query t '{sql}'", output) for sql, output in queries]
    write_trial(suite / "r", "skill", "a", 0, 1, calls=calls)
    write_trial(suite / "r", "skill", "a", 1, 1, calls=calls[:1])
    (error,) = runner.review("r").sql_errors
    assert (error.worked_next, error.recovered, error.times) == (FIXED, 1, {"skill": 2})


def test_a_skill_should_trigger_except_on_negative_cases(suite):
    loads, idle = [("cat /p/skills/demo/SKILL.md", "text")], [("true", "")]
    for case, run, calls in (("a", 0, loads), ("a", 1, idle), ("n", 0, idle), ("n", 1, loads)):
        write_trial(suite / "r", "skill", case, run, 1, calls=calls)
    describe(suite / "r", {"skill": {"plugin_dirs": ["p"]}}, {"n": facts("n", ["negative"])})
    use = runner.review("r").skills["skill"]
    assert [trial.folder for trial in use.not_triggered] == ["r/skill/a/run-1"]
    assert [trial.folder for trial in use.triggered_on_negative] == ["r/skill/n/run-1"]
    assert (use.read, use.never_read) == ({"skills/demo/SKILL.md": 2}, None)
    assert "did not trigger in 1 of 2 trials" in first_section(run_runner("review", "r").stdout)


def test_an_agent_that_reports_no_calls_is_not_said_to_make_none(agent):
    agent.run("--runs", 1)
    for target in (agent.out, agent.out / "baseline/a/run-0"):
        assert "Tool calls were not recorded." in run_runner("review", target).stdout


def test_perfettos_results_are_reviewed():
    sample = shared("perfetto-evals/results/sample")
    found = runner.review(sample)
    assert [failure.grader for failure in found.failures] == ["gms-process", "reason"]
    assert found.effort["baseline-tp"]["useful query"].calls == 1
    assert "android_anrs" in run_runner("review", sample / "baseline-tp/anr-why/run-0").stdout


def test_results_of_the_first_release_are_reviewed():
    old = ROOT / "tests/runner/trials/data/first-release/old"
    assert runner.review(old).effort == {"baseline": None}
    assert run_runner("review", old / "baseline/sky/run-0").stdout.endswith("Answer\n\n    green\n")


def test_a_transcript_cannot_steer_the_terminal(suite):
    trial = write_trial(suite / "r", "skill", "a", 0, 0, "\x1b]0;x\x07", [("\x1b[2J", "\x9b2J")])
    assert not {"\x1b", "\x07", "\x9b"} & set(run_runner("review", trial).stdout)


def test_what_cannot_be_reviewed_is_refused(suite):
    trial = write_trial(suite / "r", "skill", "a", 0, 1)
    with pytest.raises(CasekitError, match="is one trial"):
        runner.review("r", trial)
    (trial / "grading.json").unlink()
    with pytest.raises(CasekitError, match="has not finished"):
        runner.review(trial)
    assert run_runner("review", "absent").exit_code == 2


@pytest.mark.parametrize(
    "command, output, activity",
    [
        ("cat /p/skills/demo/references/a.md", "no such column: x", Activity.SKILL),
        ("ls /p/skills/demo", "", Activity.SKILL),
        ("which trace_processor", "", Activity.TOOL),
        ("pip install perfetto", "", Activity.TOOL),
        ("curl -LO https://get.perfetto.dev/trace_processor", "", Activity.TOOL),
        ("trace_processor query --help", "", Activity.TOOL),
        ("trace_processor server unix --name s --daemonize t.pftrace", "", Activity.TOOL),
        ("curl https://perfetto.dev/docs/analysis/stdlib-docs", "", Activity.SCHEMA),
        ("trace_processor query t 'select name from sqlite_master'", "", Activity.SCHEMA),
        ("trace_processor query t 'SELECT * FROM slice LIMIT 1'", "", Activity.SCHEMA),
        ("trace_processor query t 'SELECT name FROM stats'", '"parse_error"', Activity.QUERY),
        ("trace_processor query -f /p/skills/demo/scripts/top.sql t", "1", Activity.QUERY),
        ("./q.sh 'SELECT x FROM slice'", "no such column: x", Activity.FAILED),
        ('python3 - <<EOF\ntp.query("""SELECT 1""")\nEOF', "1", Activity.QUERY),
        ("cat > q.sql <<EOF\nSELECT 1\nEOF", "", Activity.OTHER),
        ("echo 'select a thread to look at'", "", Activity.OTHER),
        ("ls -l t.perfetto-trace", "", Activity.OTHER),
    ],
)
def test_what_a_call_was_for(command, output, activity):
    assert read(bash(command, output))[0].activity is activity


def test_only_a_cold_load_of_the_same_trace_is_loading_again():
    targets = "a.pftrace", "b.pftrace", "a.pftrace", "--remote s", "--remote s"
    calls = read(*(bash(f"trace_processor query {target} 'SELECT 1'") for target in targets))
    assert [call.loads_again for call in calls] == [False, False, True, False, False]


def test_a_query_in_a_file_belongs_to_the_call_that_runs_it():
    written = ToolCall("Write", {"file_path": "/w/q.sql", "content": "SELECT x\nFROM slice"})
    _, ran = read(written, bash("trace_processor -q q.sql t", "no such column: x"))
    assert (ran.sql, ran.sql_error) == ("SELECT x\nFROM slice", "no such column: x")


@pytest.mark.parametrize(
    "command, files",
    [
        ("cat $SKILL_ROOT/references/a.md", ["references/a.md"]),
        ("cd /p/skills/demo/references && cat a.md", ["references/a.md"]),
        ("cat /h/.agents/skills/demo/references/*.md", ["references/a.md"]),
        ("cat /p/skills/demo/SKILL.md", ["SKILL.md"]),
        ("cat /work/notes/a.md README.md", []),
        ("trace_processor query t 'SELECT s.* FROM slice s'", []),
    ],
)
def test_which_of_the_skills_files_a_call_uses(command, files):
    _, call = read(ToolCall("Skill", {"skill": "kit:demo"}), bash(command))
    assert call.skill_files == tuple(f"skills/demo/{name}" for name in files)


def test_a_skill_is_known_by_the_name_in_its_frontmatter():
    own, built_in = read(*(ToolCall("Skill", {"skill": name}) for name in ("renamed", "debug")))
    assert (own.skill_files, built_in.skill_files) == (("skills/other/SKILL.md",), ())


def test_a_line_is_blamed_only_if_it_was_read_and_has_the_name_as_code():
    read_file = ["skills/demo/references/a.md"]
    assert [line.line for line in SKILL.lines_with("name", "SELECT name FROM x", read_file)] == [
        3,
        1,
    ]
    assert SKILL.lines_with("name", "SELECT name FROM x", []) == []


@pytest.mark.parametrize(
    "output, error",
    [
        (
            "Traceback (most recent call last):\n  select s.x\n  ^\nno such column: s.x",
            "no such column: x",
        ),
        ('{"error": "no such table: android_anrs\\n"}', "no such table: android_anrs"),
        ("INCLUDE: unknown module 'android.foo'", "unknown module android.foo"),
        ('near "form": syntax error', "syntax error near form"),
        ("Error: could not open /tmp/a1/t after 3 tries", "could not open … after … tries"),
    ],
)
def test_errors_are_normalised(output, error):
    assert sql_error(output) == error


def test_sql_is_found_inside_shell_quotes():
    command = r"""tp "SELECT \"a\" FROM t" | head; tp 'SELECT '\''b'\'' FROM t' > out"""
    found = [command[start:end] for start, end in sql_spans(command)]
    assert found == [r"SELECT \"a\" FROM t", r"SELECT '\''b'\'' FROM t"]


def test_a_change_to_a_file_that_is_not_stored_is_not_called_no_change(agent, suite):
    write_conditions(suite, {"baseline": {"env": {"QUERY": "{evals}/q.sql"}}})
    for version in ("old", "new"):
        write(suite / "q.sql", f"SELECT '{version}'")
        agent.run("--runs", 1, "--out", version)
    assert "What differs is not stored" in run_runner("review", "old", "new").stdout
