import os
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from casekit import hashing
from casekit.checks.truth import RULES, TRANSIENT, check_truth
from casekit.engine import loading
from casekit.engine.session import Session
from casekit.hashing import file_sha256
from casekit.suite.load import load_case, load_suite
from tests.support.parts import shared
from tests.support.suites import run_casekit, write_case
from tests.support.traces import json_trace, proto_trace, stdio_engine

DURATION = "SELECT dur / 1e6 FROM slice WHERE name = 'launch'"
ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"
LLM = "type: llm\ncriteria: Be right."
NUMBER = "type: number\nexpected: 156.5\nunit: ms"


@pytest.fixture(autouse=True)
def trace(suite, monkeypatch):
    monkeypatch.setenv("CASEKIT_CACHE_DIR", str(suite.parent / "cache"))
    return json_trace(suite / "a.json", ("launch", 156516), ("com.example.app", 7))


def block(sql=DURATION, grader=LLM, trace="t", **keys):
    lines = {"trace": trace, "sql": f'"{sql}"', **keys}
    return f"{grader}\ntruth:\n" + "".join(f"  {key}: {value}\n" for key, value in lines.items())


def case(name="c", src="a.json", pinned=True, **graders):
    pin = f", sha256: '{file_sha256(Path(src))}'" if pinned else ""
    files = f"files:\n  - {{src: ../../{src}, dst: t{pin}}}"
    return write_case(Path.cwd(), name, frontmatter=files, **graders)


def cases():
    variables = load_suite(Path()).variables
    return [load_case(folder, variables) for folder in sorted(Path.cwd().glob("cases/*"))]


def found(native=None, use_cache=True):
    return check_truth(cases(), native, use_cache)


def rules(**options):
    return [finding.rule for finding in found(**options)]


BLOCKS = [
    (block(value=156.516), None),
    (block(value=156.5), None),
    (block(value=156.516, engine="v1.0"), None),
    (block(value=156.516, trace="./t"), None),
    (block(value=156.517), "wrong-value"),
    (block(value=156.517, engine="v52.0"), "wrong-value"),
    (block(value=156.517, engine="v55.3"), "engine-changed-value"),
    (block("SELECT name FROM slice ORDER BY ts", value="[launch, com.example.app]"), None),
    (block("SELECT name FROM slice ORDER BY ts", value="[launch]"), "wrong-value"),
    (block("SELECT 1 WHERE 0", value="null"), "wrong-value"),
    (block("SELECT NULL", value="null"), None),
    (block("SELECT NULL"), "truth-no-value"),
    (block("SELECT 1 FROM slice WHERE name = 'anr'", value=[]), None),
    (block(value=[], engine="v55.3"), "trap-present"),
    (block("SELECT * FROM android_anrs", value=[]), "truth-sql"),
    (block("INCLUDE PERFETTO MODULE android.anrs", value=[]), "truth-sql"),
    (block("CREATE PERFETTO TABLE t AS SELECT 1 a", value=[]), "truth-sql"),
    (block(value=156.516, trace="a.json"), "truth-not-staged"),
    (LLM, "no-truth"),
    ("type: regex\npattern: launch", "no-truth"),
    ("type: regex\npattern: launch\ntarget: bash_commands", None),
    ("type: regex\npattern: launch\ntarget: {source: file, path: out.md}", None),
    ("type: tool_used\ntool: Bash", None),
    ("type: file_exists\npath: out.md", None),
    (block(value=156.516, says="Nothing that a pattern would know."), None),
    (block(grader=NUMBER, value=156.516, says="It took 156.5 ms."), None),
    (block(grader=NUMBER, value=156.516, says="It took 156.5 s."), "says-rejected"),
]


@pytest.mark.parametrize(("grader", "rule"), BLOCKS)
def test_a_truth_block_holds_or_gets_the_rule_that_names_its_fault(grader, rule):
    folder = case(g=grader)
    expected = [(rule, folder / "graders/g.md")] if rule else []
    assert [(finding.rule, finding.path) for finding in found()] == expected
    assert rule is None or rule in {rule.id for rule in RULES}


def number(expected, unit, more=""):
    return f"type: number\nexpected: {expected}\nunit: {unit}\n{more}"


def pattern(text):
    return f"type: regex\npattern: '{text}'"


@pytest.mark.parametrize(
    ("grader", "value", "says", "contradicted"),
    [
        (number(156.5, "ms"), 156.516, "", False),
        (number(156.5, "ms"), 156515747, "", False),
        (number(160, "ms"), 156.516, "", False),
        (number(150, "ms", "tolerance: 5%"), 156.516, "", False),
        (number("[20, 156.5]", "ms"), 156.516, "", False),
        (pattern("378 ms"), 156515747, "It took 378 ms.", True),
        (pattern("6 CPUs"), 8, "It has 6 CPUs.", True),
        (pattern("under 200 ms"), 1, "It took under 200 ms.", False),
        (number(408.3, "MB"), 428122112, "", False),
        (number(25, "'%'"), 0.25, "", False),
        (number(5, "MB"), -5000000, "", False),
        (number(61, "count"), 61, "", False),
        (number(60, "count"), 61, "", True),
        (number(142.5, "ms"), 156.516, "", True),
        (pattern(r"156\.5"), 156.516, "It took 156.5 ms.", False),
        (pattern(r"0\.16"), 156.516, "It took 0.16 s.", False),
        (pattern("slow"), 156.516, "It was slow, well over 100 ms.", False),
        (pattern("5 s"), 2, "Two ANRs after 5 s.", False),
        (pattern(r"142\.5"), 156.516, "It took 142.5 ms.", True),
        (pattern(r"com\.example\.mail"), "com.example.mail", "It was com.example.mail.", False),
        (pattern("the mail app"), "com.example.email", "It was the mail app.", False),
        (pattern(r"com\.example\.maps"), "com.example.mail", "It was com.example.maps.", True),
    ],
)
def test_a_value_is_contradicted_only_where_that_is_certain(grader, value, says, contradicted):
    case(g=block(f"SELECT {value!r}", grader, value=value, says=f"'{says}'"))
    assert rules() == ["no-truth"] * (not says) + ["value-contradicted"] * contradicted


def test_a_pattern_that_finds_a_rival_contradicts_the_value():
    says = "It was cold."
    case(g=block("SELECT 'warm'", pattern("cold"), value="warm", says=says, rivals="[cold]"))
    assert rules() == ["value-contradicted"]


def test_an_expected_number_that_no_block_gives_is_a_note():
    case(g=block("SELECT 5", number("[5, 40]", "ms"), value=5, says="It took 5 ms."))
    (finding,) = found()
    assert (finding.rule, "40 ms" in finding.message) == ("no-truth", True)


def test_a_grader_of_a_file_must_accept_its_sentence():
    grader = pattern("cold") + "\ntarget: {source: file, path: out.md}"
    case(g=block("SELECT 'warm'", grader, value="warm", says="It was warm."))
    assert rules() == ["says-rejected"]


@pytest.mark.parametrize(
    ("right", "wrong", "key"),
    [("SELECT 5", "SELECT 6", "value"), ("SELECT", "SELEC", "sql"), ("took 5", "took 6", "says")],
)
def test_a_finding_points_at_the_key_of_the_block_that_is_at_fault(right, wrong, key):
    grader = block("SELECT 5", number(5, "ms"), value=5, says="It took 5 ms.")
    case(g=grader.replace(right, wrong))
    (finding,) = found()
    assert finding.path.read_text().split("\n")[finding.line - 1].startswith(f"  {key}:")


def test_a_folder_is_an_input_but_no_trace(suite):
    (suite / "data").mkdir()
    case(src="data", pinned=False, g=LLM)
    assert rules() == ["no-truth"]
    case(src="data", pinned=False, g=block(value=1))
    assert rules() == ["bad-trace"]


def test_an_input_behind_a_variable_that_is_not_set_names_the_variable(suite):
    write_case(suite, "case", frontmatter="files: [$NO_SUCH_FOLDER/t]", g=LLM)
    assert "$NO_SUCH_FOLDER is not set" in found()[0].message


def test_a_finding_has_the_line_of_its_block_and_both_values():
    readings = "".join(f'\n  - {{trace: t, sql: "{DURATION}", value: {v}}}' for v in (156.516, 9))
    case(g=f"{LLM}\ntruth:{readings}")
    (finding,) = found()
    assert finding.line == 6
    assert "returns 156.516, not 9" in finding.message


def test_a_changed_trace_is_one_finding_that_says_what_it_broke(trace):
    absent = block("SELECT 1 FROM slice WHERE name = 'anr'", value=[])
    folder = case(time=block(value=156.516, engine="v55.3"), trap=absent)
    json_trace(trace, ("launch", 156516))
    (finding,) = found()
    assert (finding.rule, finding.path, finding.line) == ("changed-input", folder / "prompt.md", 3)
    assert "still holds" in finding.message
    json_trace(trace, ("launch", 5), ("anr", 1))
    assert rules() == ["changed-input", "trap-present"]
    assert "time, trap no longer holds" in found()[0].message
    assert run_casekit("validate", "--only", "truth").exit_code == 1


def test_with_no_recorded_hash_the_engine_is_not_blamed():
    case(pinned=False, g=block(value=1, engine="v55.3"))
    assert rules() == ["wrong-value"]


@pytest.mark.parametrize("graders", [{"g": block(value=1)}, {"g": "type: tool_used\ntool: Bash"}])
def test_a_missing_input_is_one_error_with_or_without_truth(trace, graders):
    case(**graders)
    trace.write_text("version https://git-lfs.github.com/spec/v1\n")
    assert [(f.rule, "git lfs pull" in f.message) for f in found()] == [("missing-input", True)]
    trace.rename("a.json.sha256")
    assert [(f.rule, "placeholder" in f.message) for f in found()] == [("missing-input", True)]


def test_a_bad_trace_is_one_error_at_its_line(trace):
    trace.write_bytes(proto_trace()[:-9])
    case(one=block(value=1), two=block("SELECT 2", value=2))
    assert [(f.rule, f.path.name, f.line) for f in found()] == [("bad-trace", "prompt.md", 3)]


@pytest.mark.parametrize("lost", [False, True])
def test_an_absence_on_a_trace_that_lost_data_is_a_warning(trace, lost):
    trace.write_bytes(proto_trace(lost_events=lost))
    case(trap=block(value=[]), plain=block("SELECT 1", value=1))
    assert rules() == ["trap-data-loss"] * lost


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT b.ms - a.ms FROM a, b", []),
        ("SELECT a.ms - b.ms FROM a, b", ["wrong-value"]),
        ("SELECT dur FROM slice", ["truth-sql"]),
    ],
)
def test_a_fact_across_traces_joins_their_results(suite, sql, expected):
    json_trace(suite / "b.json", ("launch", 200_000))
    query = "SELECT dur / 1e6 AS ms FROM slice WHERE name = 'launch'"
    tables = ", ".join(f'{n}: {{trace: {n}.json, sql: "{query}"}}' for n in "ab")
    grader = f"{LLM}\ntruth:\n  tables: {{{tables}}}\n  sql: {sql}\n  value: 43.484"
    write_case(suite, "c", frontmatter="files: [../../a.json, ../../b.json]", g=grader)
    assert rules() == expected


def test_one_cases_sql_does_not_help_or_harm_another():
    case("a", g=block("INCLUDE PERFETTO MODULE android.anrs; SELECT * FROM android_anrs", value=[]))
    case("b", g=block("DROP VIEW slice; SELECT 1", value=1))
    case("c", g=block("SELECT * FROM android_anrs", value=[]))
    case("d", g=block(f"PRAGMA cache_size = 10; {DURATION}", value=156.516))
    assert [(f.rule, f.path.parent.parent.name) for f in found()] == [("truth-sql", "c")]


def test_each_trace_is_loaded_once_and_each_query_run_once(trace, monkeypatch):
    Path("copy.json").write_bytes(trace.read_bytes())
    for index in range(6):
        case(f"c{index}", ("a.json", "copy.json")[index % 2], g=block(value=156.516))
    calls, load, query = [], loading.load, Session.query
    monkeypatch.setattr(loading, "load", lambda *a: calls.append("load") or load(*a))
    monkeypatch.setattr(Session, "query", lambda s, sql: calls.append(sql) or query(s, sql))
    for use_cache, total in [(True, 1), (True, 1), (False, 2)]:
        assert rules(use_cache=use_cache) == []
        assert (calls.count("load"), calls.count(DURATION)) == (total, total)


def test_a_cached_check_does_not_import_the_engine():
    case(good=block(value=156.516), bad=block("SELECT nope", value=1))
    assert rules() == ["truth-sql"]
    script = """if True:
        import sys
        from pathlib import Path
        from casekit.checks.truth import check_truth
        from casekit.suite.load import load_case, load_suite
        case = load_case(Path("cases/c"), load_suite(Path()).variables)
        print(*[f.rule for f in check_truth([case])], {"wasmtime", "perfetto"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "truth-sql set()\n"


def test_running_out_of_time_is_not_remembered(monkeypatch):
    case(g=block(ENDLESS.replace("FROM n)", "FROM n WHERE i < 2000000)"), value=2000000))
    assert "truth-unchecked" in TRANSIENT
    load = loading.load

    def load_then_hurry(*arguments):
        loaded = load(*arguments)
        patch.setenv("CASEKIT_QUERY_SECONDS", "0.001")
        return loaded

    with monkeypatch.context() as patch:
        patch.setattr(loading, "load", load_then_hurry)
        assert rules() == ["truth-unchecked"]
    assert rules() == []


def test_another_engine_does_not_get_the_first_ones_results(suite):
    case(g=block(value=1, engine="v52.0"))
    assert rules() == ["wrong-value"]
    assert rules(native=stdio_engine(suite / "tp", "v55.3")) == ["engine-changed-value"]
    assert rules(native=stdio_engine(suite / "tp", "v52.0")) == ["wrong-value"]


def test_a_trace_that_changes_while_it_is_checked_leaves_nothing_stale(trace, monkeypatch):
    case(pinned=False, g=block(value=156.516))
    original, load = trace.read_bytes(), loading.load
    with monkeypatch.context() as patch:
        patch.setattr(loading, "load", lambda *a: json_trace(trace, ("launch", 1)) and load(*a))
        assert rules() == ["wrong-value"]
    trace.write_bytes(original)
    assert rules() == []


def test_cached_and_uncached_checks_agree_through_random_edits(trace, monkeypatch):
    monkeypatch.setattr(hashing, "_WORTH_REMEMBERING", 0)
    monkeypatch.setattr(hashing, "SETTLED_NS", 20_000_000)
    dice, seen = random.Random(3), set()
    for _ in range(20):
        if dice.random() < 0.6:
            json_trace(trace, ("launch", dice.choice([1000, 2000, 3000])))
            os.utime(trace, (1, 1))
        if dice.random() < 0.4 or not seen:
            case(pinned=dice.random() < 0.7, g=block(value=dice.choice([1.0, 2.0])))
        time.sleep(dice.choice([0, 0.03]))
        assert found() == found(use_cache=False)
        seen.add(tuple(rules()))
    assert seen == {(), ("wrong-value",), ("changed-input",)}


def test_the_startup_of_a_real_trace_holds(suite):
    (suite / "real").symlink_to(shared("traces/android_api32_startup_warm.perfetto-trace"))
    sql = "INCLUDE PERFETTO MODULE android.startup.startups; SELECT dur / 1e6 FROM android_startups"
    case(src="real", g=block(sql, NUMBER, value=156.516, says="The start took 156.5 ms."))
    assert rules() == []
