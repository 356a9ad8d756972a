import gzip
from pathlib import Path

import pytest

from casekit.engine import trace as engine
from tests.support.authoring import case_at, complaints, slices_trace, synthetic
from tests.support.suites import run_casekit, snapshot, write

pytestmark = pytest.mark.usefixtures("suite")


def ids():
    return sorted(path.name for path in Path("cases").iterdir())


def test_a_folder_becomes_a_sound_suite_and_each_trace_is_loaded_once(monkeypatch):
    for scenario in ("anr", "startup", "memory-peak"):
        synthetic(scenario, path=f"in/sub folder/{scenario} é.pftrace")
    loads, load = [], engine.Trace.__init__
    monkeypatch.setattr(engine.Trace, "__init__", lambda *a: loads.append(a[1]) or load(*a))
    result = run_casekit("mine", "in")
    assert result.exit_code == 0 and len(loads) == 3
    assert "[3/3]" in result.stderr
    assert {"anr-anr-e", "startup-startup-e", "memory-peak-memory-peak-e"} <= set(ids())
    traps = [case_id for case_id in ids() if "trap" in case_at(case_id).tags]
    assert 0.15 < len(traps) / len(ids()) < 0.35
    assert len({case_at(case_id).recipe["name"] for case_id in traps}) == len(traps)
    assert complaints() == []


def test_a_bad_trace_is_reported_and_other_files_are_passed_over():
    trace, _ = synthetic("memory-peak", path="in/good.anything")
    Path("in/cut.pftrace").write_bytes(trace.read_bytes()[:-3])
    Path("in/half.gz").write_bytes(gzip.compress(trace.read_bytes())[:-30])
    write(Path("in/notes.txt"), "Recorded on Monday.")
    write(Path("in/package.json"), "{}")
    result = run_casekit("mine", "in", "absent.pftrace")
    assert result.exit_code == 0 and "memory-peak-good-anything" in ids()
    assert all(name in result.stderr for name in ("cut.pftrace", "half.gz", "absent.pftrace"))
    assert "notes.txt" not in result.output and "package.json" not in result.output


def test_nothing_to_mine_is_a_failure():
    write(Path("in/notes.txt"), "Recorded on Monday.")
    assert run_casekit("mine", "in").exit_code == 2
    assert not Path("cases").exists()


def test_ids_are_unique_and_stay_as_traces_are_added():
    def mine():
        assert run_casekit("mine", ".", "--recipe=top-slices").exit_code == 0
        return {case_id: case_at(case_id).files[0].src for case_id in ids()}

    slices_trace("b/run.json", ("decode", 30))
    assert mine() == {"top-slices-run": "{repo}/b/run.json"}
    slices_trace("a/run.json", ("paint", 20))
    slices_trace("c/same-content.json", ("paint", 20))
    both = mine()
    assert len(both) == 2 and both["top-slices-run"] == "{repo}/b/run.json"
    before = snapshot(".")
    assert mine() == both and snapshot(".") == before


def test_an_edited_case_is_kept_unless_forced():
    trace = slices_trace("run.json", ("decode", 30))
    run_casekit("mine", trace, "--recipe=top-slices")
    prompt = Path("cases/top-slices-run/prompt.md")
    prompt.write_text(prompt.read_text() + "Be brief.\n")
    assert "kept" in run_casekit("mine", trace, "--recipe=top-slices").stdout
    assert "Be brief" in prompt.read_text()
    run_casekit("mine", trace, "--recipe=top-slices", "--force")
    assert "Be brief" not in prompt.read_text()


def test_inspect_shows_contents_health_recipes_and_traps():
    trace, planted = synthetic("jank")
    before = snapshot(".")
    head, holds, health, recipes, traps, *_ = run_casekit("inspect", trace).stdout.split("\n\n")
    assert "Android, synthetic" in head and "frame timeline entries" in holds
    assert "no errors" in health
    assert f"jank --process {planted.process}" in recipes and "startup" not in recipes
    assert "startup" in traps and "jank" not in traps
    assert snapshot(".") == before
