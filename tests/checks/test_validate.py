"""`casekit validate` as a whole: what it finds cases by, selects, prints and remembers."""

import json
import os
import random
import re
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
import yaml

import casekit.checks.lint
from casekit.checks import overlap
from casekit.checks.rules import reference, rules_by_check
from casekit.results import keys
from casekit.results.baseline import Evidence, store_evidence
from casekit.stats.sequential import Hypotheses
from casekit.suite.load import load_case, load_suite
from tests.support.parts import ROOT
from tests.support.suites import run_casekit, write, write_case
from tests.support.validating import case_with, findings, grader_with, lint, places

BACKSPACE = 'type: regex\npattern: "\\bANR"'
LAX = "type: regex\npattern: ANR\nexamples: {fail: [No ANR.]}"
SLICE = """
type: regex
pattern: '\\bparse_a\\b'
truth:
  trace: t.json
  sql: SELECT name FROM slice
  value: parse_a
  says: The slice is parse_a.
"""


def rules(found):
    return sorted(finding["rule"] for finding in found)


def trace(name):
    return json.dumps([{"name": name, "ph": "X", "ts": 1, "dur": 5, "pid": 1, "tid": 1}])


def traced_case(suite, case_id):
    folder = write_case(suite, case_id, frontmatter="files: [t.json]", g=SLICE)
    write(folder / "t.json", trace("parse_a"))
    return folder


@pytest.mark.parametrize(
    "path", [".", "cases", "cases/a", "cases/a/graders", "cases/a/prompt.md", "conditions.json"]
)
def test_a_path_is_a_suite_a_folder_of_cases_a_case_or_a_file_in_one(suite, path):
    write_case(suite, "a", g=BACKSPACE)
    write(suite / "conditions.json", '{"conditions": {"a": {}}}')
    assert [f["path"] for f in lint(path, "cases/a/graders/g.md")] == ["cases/a/graders/g.md"]
    assert len(lint(path)) == 1


def test_only_the_cases_that_are_named_are_checked(suite):
    write_case(suite, "a", g=BACKSPACE)
    write_case(suite, "b", g=LAX)
    assert lint("cases/b") == []


def test_a_case_of_another_suite_gets_that_suites_variables(suite):
    other = suite.parent / "other"
    write_case(suite, "a", g=LAX)
    write_case(other, "b", frontmatter="files: ['{data}/a.pb']", g=LAX)
    write(other / "conditions.json", '{"vars": {"data": "/d"}, "conditions": {"a": {}}}')
    assert lint(other / "cases") == []
    assert rules(lint(other / "cases", "--suite", suite)) == ["unknown-variable"]


@pytest.mark.parametrize("paths", [(), ("empty",), ("absent",)])
def test_finding_no_case_is_exit_2(suite, paths):
    (suite / "empty").mkdir()
    assert run_casekit("validate", *paths).exit_code == 2


@pytest.mark.parametrize("check", ["lint", "truth", "graders", "baseline"])
def test_what_cannot_be_loaded_is_an_error_whatever_is_selected(suite, check):
    write_case(suite, "a", g='type: regex\npattern: "\\d"')
    write_case(suite, "b", g="type: regex\npattern: (")
    write_case(suite, "c", g="type: regex\npattern: ANR").joinpath("prompt.md").rename(
        suite / "cases/c/prompt.txt"
    )
    write(suite / "conditions.json", "{,}")
    errors = [f for f in findings("--only", check) if f["severity"] == "error"]
    assert rules(errors) == ["bad-pattern", "invalid-escape", "misnamed-file", "syntax"]


def test_only_leaves_out_the_other_checks(suite):
    write_case(suite, "a", g=BACKSPACE)
    assert rules(findings("--only", "baseline")) == ["unmeasured"]
    assert rules(findings("--only", "truth,lint")) == ["backspace", "no-truth"]
    assert run_casekit("validate", "--only", "lnt").exit_code == 2


def test_a_case_with_a_broken_grader_gets_its_other_findings_and_no_false_one(suite):
    folder = traced_case(suite, "a")
    write(folder / "t.json", trace("parse_b"))
    write(folder / "graders/broken.md", "---\ntype: regx\n---\n")
    write(folder / "graders/lax.md", f"---\n{LAX}\nignore: [no-truth]\n---\n")
    write_case(suite, "b", broken="type: regx", g="type: bash\npattern: x\nmin: 0\nmax: 0")
    assert rules(findings("cases/a")) == ["example-fails", "schema", "unmeasured", "wrong-value"]
    assert rules(findings("cases/b")) == ["schema", "unmeasured"]


def test_one_fault_is_reported_by_one_check(suite):
    folder = traced_case(suite, "a")
    write(folder / "graders/g.md", "---" + SLICE.replace("'", '"') + "---\n")
    write_case(suite, "b", frontmatter="files: ['{rpeo}/t.json']", g=SLICE)
    found = findings("--only", "lint,truth,graders")
    assert rules(found) == ["backspace", "unknown-variable"]


def test_the_rules_that_overlap_exist():
    known = {rule.id for each in rules_by_check().values() for rule in each}
    named = overlap.NEEDS_EVERY_GRADER | overlap.NEEDS_ITS_GRADER | overlap.NEEDS_THE_VARIABLES
    assert named | {*overlap.SAID_BY_ANOTHER, *overlap.SAID_BY_ANOTHER.values()} <= known


def test_strict_fails_on_a_warning_and_never_on_a_note(suite):
    write_case(suite, "a", g="type: regex\npattern: ANR")
    assert run_casekit("validate").exit_code == 0
    assert run_casekit("validate", "--strict").exit_code == 1
    assert run_casekit("validate", "--strict", "--only", "truth").exit_code == 0


def test_ignore_turns_a_rule_off_in_its_own_file_only(suite):
    write_case(
        suite,
        "a",
        frontmatter="ignore: [unmeasured, example-fails]",
        off=f"{LAX}\nignore: [example-fails, no-truth]",
        on=LAX,
    )
    found = findings()
    assert rules(found) == ["example-fails", "no-truth"]
    assert {finding["path"] for finding in found} == {"cases/a/graders/on.md"}


def test_what_stops_a_file_from_loading_cannot_be_turned_off(suite):
    grader_with(suite, "type: regex\npattern: 15\nignore: [not-text, schema]")
    assert places(lint()) == [("schema", 3)]


def test_json_has_exactly_the_documented_keys(suite):
    grader_with(suite, BACKSPACE)
    printed = json.loads(run_casekit("validate", "--only", "lint", "--format", "json").stdout)
    assert list(printed) == ["findings"]
    assert list(printed["findings"][0]) == ["rule", "severity", "path", "line", "message"]


def test_annotations_are_escaped(suite, monkeypatch):
    monkeypatch.setenv("GITHUB_WORKSPACE", str(suite.parent))
    write_case(suite, "a,b:\n::error::c", g="type: regex\npattern: 5% (")
    annotation, _ = run_casekit("validate", "--only=lint", "--format=github").stdout.splitlines()
    assert annotation.startswith(
        "::error file=suite/cases/a%2Cb%3A%0A%3A%3Aerror%3A%3Ac/graders/g.md,line=3,"
        "title=bad-pattern::/5%25 (/"
    )


def test_text_shows_the_source_the_mutants_and_a_summary(suite):
    traced_case(suite, "good")
    write_case(suite, "bad", g=BACKSPACE)
    lines = run_casekit("validate", "--only", "lint,graders").stdout.splitlines()
    assert re.fullmatch(r"good  ok, kills (\d+) of \1 mutants", lines[0])
    assert lines[2] == "bad"
    assert lines[3].startswith("  cases/bad/graders/g.md:3: error[backspace] ")
    assert lines[4] == '      3 | pattern: "\\bANR"'
    assert re.fullmatch(
        r"2 cases: 1 error\. \d+ of \d+ mutants killed\. --fix repairs 1\.", lines[-1]
    )


def test_what_every_case_shares_is_said_once(suite):
    for number in range(20):
        write_case(suite, f"c{number}", g="type: regex\npattern: ANR")
    text = run_casekit("validate").stdout
    assert text.count("runner calibrate") == 1
    assert len(text.splitlines()) < 30
    assert len(findings()) == 40


def test_text_from_a_file_cannot_steer_the_terminal(suite):
    case_with(suite, "prompt.md", "\x1b]0;title\x07 See ./a.pftrace")
    text = run_casekit("validate", "--only", "lint").stdout
    assert "\\x1b]0;title" in text
    assert "\x1b" not in text


@pytest.fixture
def linted_cases(monkeypatch):
    seen, real = [], casekit.checks.lint.lint_case

    def watched(snapshot, variables):
        seen.append(snapshot.folder.name)
        return real(snapshot, variables)

    monkeypatch.setattr(casekit.checks.lint, "lint_case", watched)
    return seen


def test_only_what_changed_is_checked_again(suite, linted_cases, monkeypatch):
    def checked(*args):
        linted_cases.clear()
        findings(*args)
        return sorted(linted_cases)

    first, second = traced_case(suite, "a"), traced_case(suite, "b")
    write_case(suite, "c", frontmatter="files: [absent.pb]", g=LAX)
    assert checked() == ["a", "b", "c"]
    assert checked() == []
    write(first / "graders/more.md", f"---\n{LAX}\n---\n")
    assert checked() == ["a"]
    write(second / "t.json", trace("parse_b"))
    assert checked() == ["b"]
    assert checked("--no-cache") == ["a", "b", "c"]
    monkeypatch.setattr("casekit.checks.validate.code_identity", lambda: "another version")
    assert checked() == ["a", "b", "c"]


def test_evidence_goes_stale_with_an_input_or_an_asset_of_its_condition(suite):
    folder = traced_case(suite, "a")
    tool = write(suite / "bin/tool", "1")
    write(suite / "conditions.json", '{"conditions": {"tool": {"path": ["bin"]}}}')
    loaded = load_suite(suite)
    case = load_case(folder, loaded.variables)
    given = keys.condition_key(loaded.conditions["tool"], loaded.variables)
    measured = {"agent": "claude", "model": None, "condition": "tool", "judge": None}
    counts = {"trials": 2, "failures": 2, "graded": 3, "passes": {"g": 1}}
    evidence = Evidence(
        **measured,
        **counts,
        verdict="informative",
        date=date(2027, 1, 2),
        test=Hypotheses(),
        condition_key=given,
        trial_key=keys.trial_key(keys.case_key(case), given, "claude", None),
        grading_key=keys.grading_key(case, None),
    )
    store_evidence(case, evidence)
    for path in (tool, folder / "t.json"):
        assert findings("--only", "baseline") == []
        before = path.read_text()
        path.write_text("2")
        assert rules(findings("--only", "baseline")) == ["stale"]
        path.write_text(before)


def test_cached_and_uncached_runs_agree_through_random_edits(suite, monkeypatch):
    """Most edits keep the file's size, and every one puts its old time back."""
    folders = [traced_case(suite, name) for name in "ab"]
    write(suite / "conditions.json", '{"vars": {"aa": "${HERE}"}, "conditions": {"a": {}}}')
    write(folders[1] / "prompt.md", "---\nfiles: ['{aa}/t.json']\n---\nWhat happened?")
    monkeypatch.setenv("HERE", ".")
    chance = random.Random(4)

    def swap(path, one, other):
        if path.exists():
            text, status = path.read_text(), path.stat()
            path.write_text(text.replace(*((one, other) if one in text else (other, one))))
            os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    def toggle(path, text):
        path.unlink() if path.exists() else write(path, text)

    edits = [
        lambda case: swap(case / "t.json", "parse_a", "parse_b"),
        lambda case: swap(case / "t.json", "parse_a", "parse_b"),
        lambda case: swap(case / "graders/g.md", "value: parse_a", "value: parse_b"),
        lambda case: swap(case / "graders/g.md", "'", '"'),
        lambda case: swap(case / "prompt.md", "happened", "parse_a "),
        lambda case: swap(suite / "conditions.json", '"aa"', '"bb"'),
        lambda case: toggle(case / "t.json", trace("parse_a")),
        lambda case: toggle(case / "t.json.sha256", "0" * 64),
        lambda case: toggle(case / "baseline.json", "<<<<<<<"),
        lambda case: toggle(case / "graders/more.yaml", "type: regex"),
        lambda case: monkeypatch.setenv("HERE", chance.choice([".", "../a"])),
    ]
    seen = set()
    for _ in range(30):
        chance.choice(edits)(chance.choice(folders))
        only = ("--only", chance.choice(["lint,truth,graders,baseline"] * 3 + ["truth", "graders"]))
        cached = findings(*only)
        assert cached == findings(*only, "--no-cache")
        seen.update(rules(cached))
    assert {"wrong-value", "missing-input", "backspace", "damaged-baseline"} <= seen


def test_the_rule_reference_is_up_to_date():
    assert (ROOT / "docs/rules.md").read_text("utf-8") == reference(), "Run `make docs`."


def test_no_two_rules_share_a_name():
    names = [rule.id for each in rules_by_check().values() for rule in each]
    assert len(names) == len(set(names))
    assert all(re.fullmatch(r"[a-z]+(-[a-z]+)*", name) for name in names)


def test_the_hooks_run_on_the_files_of_a_suite(suite):
    write_case(suite, "a", g=BACKSPACE)
    write(suite / "cases/README.md", "Notes.")
    names = [path.relative_to(suite).as_posix() for path in suite.rglob("*.md")]
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        passed = [name for name in names if re.search(hook["files"], name)]
        result = run_casekit(*hook["entry"].split()[1:], *passed)
        assert (len(passed), result.exit_code, result.stdout.count("[backspace]")) == (2, 1, 1)


def test_a_fault_in_the_conditions_does_not_make_their_variables_unknown(suite):
    text = '{"vars": {"v": "/x"}, "conditions": {"a": {"path": "x", "plugin_dirs": ["{v}/p"]}}}'
    case_with(suite, "conditions.json", text)
    assert places(lint()) == [("schema", 1)]


def test_a_name_that_the_locale_cannot_hold_gets_a_message(suite):
    case_with(suite, "prompt.md", "---\nfiles: [启动.pb]\n---\nWhy?")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [Path(sys.executable).with_name("casekit"), "validate"]
    ran = subprocess.run(command, env=os.environ | ascii_only, capture_output=True, check=False)
    assert (ran.returncode, b"PYTHONUTF8=1" in ran.stderr) == (2, True)


def test_a_case_can_be_named_by_its_id(suite):
    write_case(suite, "broken", only="{type: regex, pattern: '('}")
    write_case(suite, "sound", only="{type: regex, pattern: blue}")
    codes = [run_casekit("validate", name).exit_code for name in ("sound", "broken", "absent")]
    assert codes == [0, 1, 2]
