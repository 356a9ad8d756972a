import shutil
from pathlib import Path

import pytest

from casekit.authoring.recipe import BUILT_IN
from casekit.synth import synthesize
from tests.support.authoring import (
    case_at,
    complaints,
    new_case,
    settings,
    slices_trace,
    synthetic,
    values,
)
from tests.support.suites import run_casekit, snapshot, write_case

pytestmark = pytest.mark.usefixtures("suite")


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def refresh(*arguments):
    result = run_casekit("refresh", *arguments)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_nothing_changes_where_nothing_has():
    new_case("anr", synthetic("anr")[0])
    new_case("startup-trap", synthetic("quiet")[0], "--trap")
    new_case("own", "quiet-1.pftrace", "--sql", "SELECT count(*) FROM sched")
    for dump in (1, 2):
        Path(f"{dump}.pb").write_bytes(synthesize("heap-diff", 1, dump).data)
    new_case("heap-diff", "1.pb", "--trace", "2.pb")
    before = snapshot(".")
    assert "0 of 4" in refresh()
    assert snapshot(".") == before


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
@pytest.mark.parametrize("recipe", ["startup", "jank", "anr"])
def test_after_a_new_trace_the_case_is_what_new_would_write(recipe, line_end):
    trace, _ = synthetic(recipe, 1, "t.pftrace")
    folder = new_case(recipe, trace).folder
    for path, content in snapshot(folder).items():
        path.write_bytes(content.replace(b"\n", line_end))
    synthetic(recipe, 2, trace)
    if recipe == "jank":
        edit(folder / "prompt.md", "  process:", "  # process:")
    before = snapshot(".")
    assert "->" in refresh("--dry-run") and snapshot(".") == before
    refresh("cases")
    assert "Unchanged" in run_casekit("new", recipe, "--trace", trace).stdout


def test_the_authors_edits_survive():
    trace = slices_trace("t.json", ("decode", 30), ("decode", 20), ("paint", 10))
    folder = new_case("top-slices", trace).folder
    edit(folder / "prompt.md", "Where does the time go", "What is slow")
    edit(folder / "prompt.md", "tags:", "runs: 7\ntags:")
    edit(
        folder / "graders/total.md", "tolerance: 2%", "# Wide on purpose.\ntolerance: 5%\nweight: 2"
    )
    edit(folder / "graders/total.md", "near:", "# near:")
    (folder / "graders/count.md").unlink()
    slices_trace(trace, ("upload", 70), ("upload", 7), ("paint", 10))
    assert "expected: 50 -> 77" in refresh("top-slices")
    case = case_at("top-slices")
    assert values(case) == {"name": ["upload"], "total": [77]}
    assert case.prompt.startswith("What is slow") and case.runs == 7
    total = settings(case, "total")
    assert (total["tolerance"], total["weight"], "near" in total) == ("5%", 2, False)
    assert "# Wide on purpose." in (folder / "graders/total.md").read_text()
    assert complaints("--only=lint,truth") == []
    assert "0 of 1" in refresh()


def test_an_edit_that_the_recipe_would_change_is_kept_and_shown():
    trace = slices_trace("t.json", ("decode", 30), ("paint", 10))
    folder = new_case("top-slices", trace).folder
    edit(folder / "graders/total.md", "expected: 30", "expected: 30.1")
    slices_trace(trace, ("decode", 60), ("paint", 10))
    assert "expected: kept your edit. The recipe now writes 60" in refresh()
    assert settings(case_at("top-slices"), "total")["expected"] == 30.1


def test_graders_come_and_go_with_their_facts():
    trace, _ = synthetic("startup", path="t.pftrace")
    shutil.copy(BUILT_IN / "startup.yaml", "own.yaml")
    new_case("startup", trace)
    edit(Path("own.yaml"), "\n  phase:\n", "\n  slowest-part:\n")
    Path("recipes").mkdir()
    Path("own.yaml").rename("recipes/startup.yaml")
    refresh()
    assert sorted(values(case_at("startup"))) == ["app", "duration", "slowest-part"]


def test_a_trap_whose_thing_has_appeared_is_left_alone_and_the_rest_go_on():
    trace, _ = synthetic("quiet", path="t.pftrace")
    trap = new_case("startup-trap", trace, "--trap")
    old = values(new_case("cpu-top-thread", trace))
    synthetic("startup", path=trace)
    before = snapshot(trap.folder)
    result = run_casekit("refresh")
    assert result.exit_code == 2 and "startup-trap is left as it was" in result.stderr
    assert snapshot(trap.folder) == before
    assert values(case_at("cpu-top-thread")) != old


BY_HAND = """
type: regex
pattern: decode
truth:
  # The longest.
  sql: SELECT name FROM slice WHERE dur > 2e7
  says: It is decode.
"""


def test_a_hand_written_case_gets_value_engine_and_sha256(suite):
    slices_trace("t.json", ("decode", 30), ("paint", 10))
    folder = write_case(suite, "own", "Look at ./t.json.", "files: ['{repo}/t.json']", top=BY_HAND)
    refresh()
    case = case_at("own")
    (truth,) = case.graders[0].truth
    assert (truth.trace, truth.value, truth.engine) == ("t.json", "decode", "v52.0")
    assert case.files[0].sha256 and "# The longest." in (folder / "graders/top.md").read_text()
    assert complaints("--only=lint,truth") == []
    slices_trace("t.json", ("decode", 3))
    before = snapshot(".")
    result = run_casekit("refresh")
    assert result.exit_code == 2 and "no rows" in result.stderr and snapshot(".") == before
