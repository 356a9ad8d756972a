import json
import shutil

import pytest

from casekit.results import keys
from casekit.suite.load import load_case, load_suite
from tests.support.suites import write, write_case

CONDITION = {
    "plugin_dirs": ["{evals}/skill"],
    "env": {"TOOL": "{evals}/tool", "MY_TOKEN": "$TOKEN", "MODE": "$MODE"},
    "append_system_prompt": "The skill is in {evals}/skill.",
}


def all_keys(root):
    suite = load_suite(root)
    case = load_case(*suite.case_folders(), suite.variables)
    return {
        "case": keys.case_key(case),
        "condition": keys.condition_key(*suite.conditions.values(), suite.variables),
        "grading": keys.grading_key(case, "claude:haiku"),
    }


@pytest.fixture
def before(suite, monkeypatch):
    monkeypatch.setenv("TOKEN", "one")
    monkeypatch.setenv("MODE", "fast")
    write_case(suite, "a", frontmatter="files: [input]", one="{type: regex, pattern: x}")
    for name in ("cases/a/input", "skill/SKILL.md", "tool"):
        write(suite / name, "one")
    write(suite / "conditions.json", json.dumps({"conditions": {"skill": CONDITION}}))
    return all_keys(suite)


def test_keys_survive_a_move_a_rename_and_a_new_token(suite, before, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "two")
    moved = shutil.copytree(suite, tmp_path / "moved")
    (moved / "cases/a").rename(moved / "cases/b")
    write(
        moved / "cases/b/graders/one.md", "---\npattern: 'x'\nscored: true\ntype: regex\n---\nWhy"
    )
    assert all_keys(moved) == before


@pytest.mark.parametrize(
    ("file", "text", "key"),
    [
        ("cases/a/input", "two", "case"),
        ("cases/a/prompt.md", "---\nfiles: [input]\n---\nAnother question?", "case"),
        ("skill/SKILL.md", "two", "condition"),
        ("tool", "two", "condition"),
        ("cases/a/graders/one.md", "---\n{type: regex, pattern: x, weight: 2}\n---", "grading"),
    ],
)
def test_an_edit_changes_its_own_key_and_no_other(suite, before, file, text, key):
    write(suite / file, text)
    assert [name for name, value in all_keys(suite).items() if value != before[name]] == [key]


def test_a_setting_from_the_environment_is_part_of_the_condition(suite, before, monkeypatch):
    monkeypatch.setenv("MODE", "slow")
    assert all_keys(suite)["condition"] != before["condition"]


@pytest.mark.parametrize(
    "more", [{"tools": ["trace_processor"]}, {"network": "host"}, {"allow": ["127.0.0.1:1"]}]
)
def test_tools_and_the_network_are_part_of_the_condition(suite, before, more):
    write(suite / "conditions.json", json.dumps({"conditions": {"skill": CONDITION | more}}))
    assert all_keys(suite)["condition"] != before["condition"]


def test_a_file_that_the_system_prompt_names_counts_by_its_content(suite, before):
    condition = {"append_system_prompt": "Read {evals}/tool first."}
    write(suite / "conditions.json", json.dumps({"conditions": {"skill": condition}}))
    first = all_keys(suite)["condition"]
    write(suite / "tool", "two")
    assert all_keys(suite)["condition"] != first
