import os
import subprocess
import sys

import pytest

from casekit.checks.validate import load_linted
from casekit.findings import InvalidFile
from casekit.results.keys import case_key, grading_key
from casekit.suite.load import load_case, load_suite
from tests.support.parts import shared
from tests.support.suites import write, write_case
from tests.support.validating import case_with, grader_with, lint, places

PROMPT = "---\nname: 启动 é\ntags: [a]\nfiles:\n  - a.pb\n---\nWhy?\n\n---\n\nПочему?\n"
GRADER = "---\ntype: llm\ncriteria: |\n  One.\n  ---\n  Two.\n---\nA note.\n"
FORMS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "blank lines first": lambda text: "\n \n" + text,
    "spaces after the dashes": lambda text: text.replace("---\n", "--- \t\n", 1),
    "no final newline": str.rstrip,
    "all at once": lambda text: "\ufeff\r\n" + text.replace("\n", "\r\n").rstrip(),
}


def load(suite):
    return load_case(suite / "cases" / "c", load_suite(suite).variables)


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_same_case(suite, form):
    def meaning(save):
        case_with(suite, "prompt.md", save(PROMPT))
        (suite / "cases/c/graders/g.md").write_bytes(save(GRADER).encode())
        case = load(suite)
        assert lint() == []
        return case.name, case.tags, case.prompt, case_key(case), grading_key(case, "judge")

    clean = meaning(str)
    assert clean[:3] == ("启动 é", ("a",), "Why?\n\n---\n\nПочему?")
    assert meaning(FORMS[form]) == clean


def test_lines_are_counted_as_an_editor_counts_them(suite):
    case_with(suite, "prompt.md", "\ufeff\r\n---\r\nname: 'a\u2028b😀'\r\nruns: x\r\n---\r\nWhy?")
    assert places(lint()) == [("schema", 4)]


def test_the_locale_changes_nothing(suite):
    grader_with(suite, "type: regex\npattern: 启动: 5")
    result = subprocess.run(
        [sys.executable, "-m", "casekit", "validate", "--only", "lint"],
        env={**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"},
        capture_output=True,
    )
    assert (result.returncode, result.stderr) == (1, b"")
    assert "'启动: 5'" in result.stdout.decode()


def test_what_is_plainly_meant_is_loaded(suite):
    write_case(
        suite,
        "c",
        frontmatter="name: 1.50\ntags: [2024, no]\nruns: '5'\ntimeout_seconds:\nauthor: me\n"
        "files: [{src: a/b.pb, dst: null}, {src: c, dst: ./d}]",
        g="type: bash\npattern: x\nmin:\nmax: null\nscored: 0\n1: one",
    )
    case = load(suite)
    assert (case.name, case.tags, case.runs) == ("1.50", ("2024", "no"), 5)
    assert [file.dst for file in case.files] == ["b.pb", "d"]
    assert (case.graders[0].scored, case.graders[0].check.least) == (False, 1)


def test_tags_need_no_brackets(suite):
    write_case(suite, "c", frontmatter="tags: android, trap")
    assert load(suite).tags == ("android", "trap")


def test_a_key_that_nothing_reads_does_not_change_the_grading_key(suite):
    def key(more):
        grader_with(suite, f"type: regex\npattern: x\n{more}")
        return grading_key(load(suite), None)

    assert key("") == key("description: Why.") != key("flags: i")


def test_conditions_may_hold_nulls_numbers_and_tabs(suite):
    text = '{\n\t"vars": null,\n\t"conditions": {"a": {"model": null, "env": {"N": 1.50}}}\n}'
    (suite / "conditions.json").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    condition = load_suite(suite).conditions["a"]
    assert (condition.model, condition.env) == (None, {"N": "1.50"})


def test_aliases_that_multiply_are_refused(suite):
    levels = [f"x-{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    write_case(suite, "c", frontmatter="\n".join(["x-0: &a0 x", *levels]))
    with pytest.raises(InvalidFile, match="limit of 100,000 values"):
        load(suite)


def test_perfettos_suite_loads_unchanged_and_has_no_lint_finding():
    root = shared("perfetto-evals")
    suite = load_suite(root)
    assert len(load_linted(suite.case_folders(), suite)) == 14
    assert lint(root / "cases") == []


def test_the_runner_gets_every_lint_error_and_no_warning(suite):
    write_case(suite, "a", g='type: regex\npattern: "\\bx"\nauthor: me')
    write_case(suite, "b", g="type: bash\npattern: x\nmax: 0")
    write(suite / "conditions.json", '{"conditions": {"a": {}, "a": {"path": ["{x}"]}}}')
    loaded = load_suite(suite)
    with pytest.raises(InvalidFile) as raised:
        load_linted(loaded.case_folders(), loaded)
    rules = [finding.rule for finding in raised.value.findings]
    assert rules == ["backspace", "min-above-max", "duplicate-key"]
    assert "{x}" in loaded.conditions["a"].unavailable


def test_a_key_is_the_text_that_was_typed(suite):
    write_case(
        suite,
        "keys",
        sizes="{type: list, ask: Which, unit: ms, expected: {on: 3, 007: 1, 1.10: 2}}",
    )
    loaded = load_suite(suite)
    case = load_case(loaded.find_case("keys"), loaded.variables)
    assert list(case.graders[0].settings["expected"]) == ["on", "007", "1.10"]
