import gzip
import shutil

from casekit.authoring.recipe import BUILT_IN
from casekit.oracle.answers import oracle_answer
from scripts.make_cases import CASES, write_cases, write_traces
from tests.support.authoring import case_at, complaints, failing, settings
from tests.support.parts import ROOT
from tests.support.suites import snapshot

AGAIN = "Run `python -m scripts.make_cases`."


def pages(folder):
    return {
        p.relative_to(folder): text for p, text in snapshot(folder).items() if p.suffix == ".md"
    }


def traces(root):
    return {p.name: gzip.decompress(p.read_bytes()) for p in root.glob("traces/*.gz")}


def test_the_shipped_suite_is_what_synth_and_the_recipes_write(suite):
    written = write_traces(suite)
    assert traces(ROOT) == traces(suite), AGAIN
    # Another zlib may compress the same trace to other bytes, and so to another hash.
    shutil.copytree(ROOT / "traces", suite / "traces", dirs_exist_ok=True)
    write_cases(suite, written)
    for case_id in CASES:
        assert pages(ROOT / "cases" / case_id) == pages(suite / "cases" / case_id), AGAIN
        assert "synthetic" in case_at(case_id).tags


def test_every_recipe_has_a_case():
    asked = {source.recipe for source in CASES.values() if not source.trap}
    assert asked == {path.stem for path in BUILT_IN.glob("[!_]*.yaml")}


def test_some_shipped_claims_are_true_and_some_false():
    claims = [case_at(case_id, ROOT) for case_id in CASES if case_id.startswith("claim-")]
    assert {settings(case, "verdict")["expected"] for case in claims} == {"correct", "incorrect"}


def test_the_shipped_suite_is_sound():
    assert complaints("--suite", ROOT) == []


def test_the_oracle_can_answer_the_negative_control():
    case = case_at("negative-log-summary", ROOT)
    assert failing(case, oracle_answer(case)) == [] != failing(case, case.prompt)
