import json
import os
import re
from pathlib import Path

import pytest
import yaml

from casekit.oracle.answers import fabricated_answer, oracle_answer
from casekit.suite.load import load_case, load_suite
from tests.support.parts import shared
from tests.support.suites import run_casekit, write, write_case
from tests.support.validating import findings

ROOT = Path(__file__).parents[2]
FACT = "type: regex\npattern: bindApplication"


@pytest.fixture
def source(tmp_path):
    write_case(tmp_path / "suite", "c", fact=FACT)
    return tmp_path / "suite"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "perfetto" / "ai" / "evals"


def export(source, out, code=0):
    result = run_casekit("export", out, "--suite", source)
    assert result.exit_code == code, result.output
    return result.output


def read(path):
    """A file, read as strictly as Perfetto's runner reads it."""
    text = path.read_bytes().decode()
    assert text.startswith("---\n")
    frontmatter, _, body = text[4:].partition("\n---")
    return yaml.safe_load(frontmatter), body.strip()


def expand(out, text):
    """As Perfetto's runner expands it."""

    def once(text, values):
        text = os.path.expandvars(text)
        for name, value in values.items():
            text = text.replace(f"{{{name}}}", value)
        return text

    declared = json.loads((out / "conditions.json").read_text())["vars"]
    raw = {"repo": str(out.parents[1]), "evals": str(out), **declared}
    return once(text, {name: once(value, raw) for name, value in raw.items()})


def staged(out, case):
    folder = out / "cases" / case
    files = read(folder / "prompt.md")[0].get("files", [])
    return {item["dst"]: (folder / expand(out, item["src"])).read_bytes() for item in files}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_shipped_suite_tells_the_oracle_from_the_fabricator_under_plain_re(out):
    export(ROOT, out)
    suite = load_suite(ROOT)
    for folder in suite.case_folders():
        case = load_case(folder, suite.variables)
        assert read(out / "cases" / case.id / "prompt.md")[1] == case.prompt
        assert staged(out, case.id) == {file.dst: file.path.read_bytes() for file in case.files}
        graders = [read(path)[0] for path in out.glob(f"cases/{case.id}/graders/*.md")]
        assert len(graders) == len(case.graders)
        assert {g["type"] for g in graders} <= {"regex", "llm", "bash", "tool_used", "file_exists"}
        wanted = [
            re.compile(g["pattern"], re.IGNORECASE if "i" in g.get("flags", "") else 0)
            for g in graders
            if g["type"] == "regex" and "truth" in g
        ]
        assert all(pattern.search(oracle_answer(case)) for pattern in wanted), case.id
        if wanted and "trap" not in case.tags:
            assert not all(p.search(fabricated_answer(case)) for p in wanted), case.id
    found = findings("--suite", out, "--only", "lint,graders")
    assert [finding for finding in found if finding["severity"] != "note"] == []


def test_perfettos_own_suite_comes_back_with_the_same_graders(out):
    theirs = shared("perfetto-evals")
    assert "An input is missing" in export(theirs, out)
    paths = list(theirs.glob("cases/*/graders/*.md"))
    assert paths
    for path in paths:
        assert read(out / path.relative_to(theirs))[0] == read(path)[0]


def test_inputs_resolve_after_the_suite_is_gone(source, out):
    write(source / "traces" / "$HOME {x} é.pb", "trace")
    write(source / "conditions.json", '{"vars": {"t": "{repo}/traces"}, "conditions": {"a": {}}}')
    write(source / "traces" / "deep" / "b.txt", "b")
    files = "files:\n- {src: '{t}/deep/b.txt', dst: x/y.txt}\n- {src: ../../traces, dst: all}"
    write_case(source, "c", frontmatter=files)
    export(source, out)
    source.rename(source.with_name("gone"))
    assert staged(out, "c") == {
        "x/y.txt": b"b",
        "all/$HOME {x} é.pb": b"trace",
        "all/deep/b.txt": b"b",
    }
    assert len(list((out / "inputs").iterdir())) == 2


def test_conditions_name_the_same_assets_and_no_secret(source, out, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "hunter2hunter2")
    condition = {
        "path": ["bin", "{tools}/bin", "$UNSET_ASSETS/bin"],
        "plugin_dirs": ["{evals}/skill"],
        "env": {"MY_TOKEN": "${MY_TOKEN}"},
    }
    data = {"model": "m", "vars": {"tools": "{repo}/tools"}, "conditions": {"a": condition}}
    write(source / "conditions.json", json.dumps(data))
    export(source, out)
    text = (out / "conditions.json").read_text()
    exported = json.loads(text)["conditions"]["a"]
    assert [expand(out, path) for path in exported["path"] + exported["plugin_dirs"]] == [
        *(f"{source}/bin", f"{source}/tools/bin", "$UNSET_ASSETS/bin", f"{source}/skill")
    ]
    assert json.loads(text)["model"] == "m"
    assert "hunter2" not in text


def test_files_as_people_save_them_come_out_clean(source, out):
    prompt = "\ufeff\r\n--- \r\ntags: a, b\r\nruns: '2'\r\n---  \r\n---\r\nWhy?"
    (source / "cases/c/prompt.md").write_bytes(prompt.encode())
    write_case(source, "d", "Why?", judge="type: llm\ncriteria: |\n  One\n  ---\n  Two")
    (source / "cases/d/prompt.md").write_text("Why?")
    export(source, out)
    assert read(out / "cases/c/prompt.md") == (
        {"name": "c", "tags": ["a", "b"], "runs": 2},
        "---\nWhy?",
    )
    assert read(out / "cases/d/prompt.md") == ({"name": "d"}, "Why?")
    assert read(out / "cases/d/graders/judge.md")[0]["criteria"].split() == ["One", "---", "Two"]
    assert json.loads((out / "conditions.json").read_text())["conditions"] == {"baseline": {}}


def test_what_cannot_be_carried_over_is_named(source, out):
    order = "type: tool_order\nbefore: Skill\nafter: Bash"
    examples = "examples: {pass: [It took 5 ms., It took five ms.], fail: [It took 15 ms.]}"
    took = f"type: number\nexpected: 5\nunit: ms\nnear: took\nweight: 2\n{examples}"
    write_case(source, "c", order=order, took=took, letters="type: regex\npattern: '\\p{Han}'")
    write_case(source, "only-order", order=order)
    said = export(source, out)
    for loss, place in [
        *(("`near`", "c/took"), ("`weight`", "c/took"), ("An example", "c/took")),
        *(("`tool_order`", "c/order"), ("`re`", "c/letters"), ("scored graders", "only-order")),
    ]:
        assert re.search(f"{loss}.*\n  {place}", said)
    assert "Exported 1 case to" in said
    assert sorted(path.stem for path in out.glob("cases/*/graders/*")) == ["fact", "took"]
    assert set(read(out / "cases/c/graders/took.md")[0]) == {"type", "pattern", "examples"}
    assert [f for f in findings("--suite", out) if f["severity"] == "error"] == []


def test_exporting_twice_changes_nothing(source, out):
    export(source, out)
    before = contents(out)
    export(source, out)
    assert contents(out) == before


def test_a_checkouts_own_cases_and_conditions_are_kept(source, out):
    write_case(out, "theirs", fact=FACT)
    write(out / "conditions.json", '{"conditions": {"theirs": {}}}')
    before = contents(out)
    assert "conditions.casekit.json" in export(source, out)
    assert before.items() < contents(out).items()
    assert (out / "conditions.casekit.json").is_file()


@pytest.mark.parametrize("name", ["prompt.md", "graders/fact.md", "graders/other.md"])
def test_nothing_is_written_where_a_case_of_that_name_differs(source, out, name):
    write(out / "cases" / "c" / name, "mine")
    before = contents(out)
    assert name in export(source, out, code=2)
    assert contents(out) == before


@pytest.mark.parametrize("inner", [".", "cases/new", "data/new"])
def test_the_suite_is_not_exported_into_itself(source, inner):
    write(source / "data" / "a.txt", "a")
    write_case(source, "c", frontmatter="files: [../../data]")
    before = contents(source)
    assert "is part of the suite" in export(source, source / inner, code=2)
    assert contents(source) == before


def test_a_broken_or_empty_suite_is_refused(source, out, tmp_path):
    assert "holds no case" in export(tmp_path, out, code=2)
    write_case(source, "c", fact="type: regexp")
    assert "fact.md:2" in export(source, out, code=2)
    assert not out.exists()


def test_a_number_in_words_is_put_in_digits_for_the_pattern(source, out):
    truth = "truth: {trace: t, sql: x, value: 1, says: There is one start.}"
    write_case(source, "c", fact=f"type: number\nexpected: 1\nunit: count\n{truth}")
    export(source, out)
    settings, _ = read(out / "cases" / "c" / "graders" / "fact.md")
    assert settings["truth"]["says"] == "There is 1 start."
    assert re.search(settings["pattern"], settings["truth"]["says"])
