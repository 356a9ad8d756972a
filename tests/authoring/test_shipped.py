import gzip
import shutil

from casekit.grading.answers import oracle_answer
from casekit.synth import synthesize
from scripts.make_cases import CASES, trace_of, write_cases
from tests.support.authoring import case_at, complaints, failing
from tests.support.parts import ROOT
from tests.support.suites import snapshot

AGAIN = "Run `python -m scripts.make_cases`."


def pages(folder):
    return {
        p.relative_to(folder): text for p, text in snapshot(folder).items() if p.suffix == ".md"
    }


def test_the_shipped_traces_are_what_synth_makes():
    for scenario, _ in CASES.values():
        data = gzip.decompress(trace_of(scenario, ROOT).read_bytes())
        assert data == synthesize(scenario, 1).data, AGAIN


def test_the_shipped_cases_are_what_the_recipes_write(suite):
    shutil.copytree(ROOT / "traces", suite / "traces")
    write_cases(suite)
    for case_id in CASES:
        assert pages(ROOT / "cases" / case_id) == pages(suite / "cases" / case_id), AGAIN
        assert "synthetic" in case_at(case_id).tags


def test_the_shipped_suite_is_sound():
    assert complaints("--suite", ROOT) == []


def test_the_oracle_can_answer_the_negative_control():
    case = case_at("negative-log-summary", ROOT)
    assert failing(case, oracle_answer(case)) == [] != failing(case, case.prompt)
