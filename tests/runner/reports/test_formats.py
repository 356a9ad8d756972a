import csv
import io
import json
import os
from xml.etree import ElementTree

import pytest
from jsonschema import Draft202012Validator
from markdown_it import MarkdownIt
from referencing import Registry, Resource

from casekit.results.gradings import GraderResult
from casekit.suite.schema import validator
from casekit.suite.shape import load_schema
from runner.cli.reporting import as_terminal_text
from runner.reports.document import Bullets, Table, as_markdown
from tests.support.parts import shared
from tests.support.results import write_results, write_trial
from tests.support.suites import run_runner

NASTY = '=1+1 | <img src=x> [a](b) *c* _d_ `e` &amp; ~~f~~ [bold]"\n# g\x1b[2J\x00\uffff'


@pytest.fixture
def results(suite):
    write_results(suite / "r", "baseline", {"a": [1] * 10})
    failed = [GraderResult("fact", "llm", True, False, NASTY)]
    write_results(suite / "r", "skill", {"a": [0] * 9}, graders=failed)
    write_trial(suite / "r", "skill", "a", 9, None, reason=NASTY)
    return "r"


def printed(results, format_name):
    return run_runner("report", results, "--format", format_name).stdout


def test_junit_tells_failures_from_faults_and_is_well_formed_whatever_was_said(results):
    root = ElementTree.fromstring(printed(results, "junit"))
    counts = {s.get("name"): [s.get(n) for n in ("tests", "failures", "errors")] for s in root}
    assert counts == {
        "comparisons": ["1", "1", "0"],
        "baseline": ["10", "0", "0"],
        "skill": ["10", "9", "1"],
    }
    assert "<img src=x>" in root.find("*[@name='skill']//failure").text
    assert root.find(".//img") is None


def test_csv_has_a_row_for_each_trial_and_no_formula(results):
    rows = list(csv.DictReader(io.StringIO(printed(results, "csv"))))
    assert [row["score"] for row in rows] == ["1.0"] * 10 + ["0.0"] * 9 + [""]
    assert rows[10]["failed_graders"] == "fact"
    assert rows[-1]["reason"].startswith("'=1+1 | <img")
    assert "\x1b" not in rows[-1]["reason"]


def test_json_has_the_statistics(results):
    found = json.loads(printed(results, "json"))
    assert found["comparisons"][0]["on_these_cases"]["verdict"] == "worse"
    assert found["gate"]["status"] == "regression"
    skill = found["summaries"][1]
    assert (skill["unscored"], skill["k"], skill["pass_at_k"]) == (1, 9, 0)


def require_report_schema(*folders):
    aggregate = Resource.from_contents(load_schema("aggregate"))
    beside = Registry().with_resource("aggregate.schema.json", aggregate)
    report = json.loads(run_runner("compare", *folders, "--format", "json").stdout)
    Draft202012Validator(load_schema("report"), registry=beside).validate(report)


def test_json_and_aggregate_keep_to_their_schemas(suite, results):
    write_results(suite / "more", "lost", {"a": [None]}, indicators={}, total_cost_usd=None)
    for condition in ("baseline", "skill"):
        write_results(suite / "more", condition, {"b": [0, 1]}, partial=True, limit="time")
    require_report_schema(results, "more")
    for folder in (results, "more"):
        run_runner("report", folder)
        validator("aggregate").validate(json.loads((suite / folder / "aggregate.json").read_text()))


def test_json_of_perfettos_results_keeps_to_the_schema():
    require_report_schema(shared("perfetto-evals/results/sample"))


def test_what_an_agent_said_cannot_steer_the_terminal(results):
    text = run_runner("report", results).stdout
    assert "=1+1" in text
    assert not {"\x1b", "\x00"} & set(text)


@pytest.mark.parametrize(
    "text",
    [
        NASTY,
        "# title",
        "- item",
        "1. item",
        "> quote",
        "---",
        "a\\|b",
        "a\\",
        "__init__",
        "<http://a.b>",
        "@a",
    ],
)
def test_text_stays_text_in_markdown(text):
    markdown = as_markdown([Bullets([text]), Table(["one"], [[text]])])
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(markdown)
    plain = MarkdownIt().enable("table").parse(as_markdown([Bullets("x"), Table(["one"], ["x"])]))
    assert [token.type for token in tokens] == [token.type for token in plain]
    item, _, cell = (token.children for token in tokens if token.type == "inline")
    expected = " ".join(text.split()).replace("\x1b", "\\x1b").replace("\x00", "\\x00")
    assert [(t.type, t.content) for t in (*item, *cell)] == [("text", expected)] * 2


def test_a_terminal_gets_aligned_tables_with_markup_as_text():
    table = Table(["case", "score"], [["[bold]a :smile:", "1"], ["b\x1b[2J", "0"]])
    header, _, first, second = as_terminal_text([table]).splitlines()
    assert first.startswith("[bold]a :smile:")
    assert second.startswith("b\\x1b[2J")
    assert header.index("score") == first.index("1") == second.index("0")


@pytest.mark.parametrize(
    "name, start",
    [("a.html", "<!doctype"), ("a.JSON", "{"), ("a.csv", "condition,"), ("a.xml", "<?xml")],
)
def test_out_takes_its_format_from_its_suffix_and_the_tables_are_printed(
    suite, results, name, start
):
    result = run_runner("compare", results, "--out", f"new/{name}")
    assert (suite / "new" / name).read_text().lstrip().startswith(start)
    assert "skill gives worse answers than baseline (" in result.stdout


@pytest.mark.parametrize("format_name", ["markdown", "html", "json", "csv", "junit"])
def test_every_format_copes_with_no_score_at_all(suite, format_name):
    write_results(suite / "r", "baseline", {"a": [None]})
    write_results(suite / "r", "skill", {"b": [None]}, indicators={}, total_cost_usd=None)
    assert "infra_error" in printed("r", format_name)


def test_out_may_be_a_pipe(suite, results):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        run_runner("compare", results, "--out", "pipe")
        assert pipe.read().startswith("# Comparison")
