"""Recipes and cases as the first release wrote them, in data/released/."""

import shutil
from pathlib import Path

import pytest

from casekit.api import authoring
from tests.support.authoring import case_at, complaints, failing, new_case, synthetic, values
from tests.support.suites import run_casekit

RELEASED = Path(__file__).parent / "data" / "released"


@pytest.fixture
def released(suite):
    shutil.copytree(RELEASED, suite, dirs_exist_ok=True)
    return suite


def ids():
    return sorted(path.name for path in Path("cases").iterdir())


def test_its_cases_are_sound_as_they_are_and_refresh_to_what_new_writes(released):
    assert complaints() == []
    before = {case_id: values(case_at(case_id)) for case_id in ids()}
    assert [case.fault for case in authoring.refresh() if case.fault or not case.changed] == []
    assert complaints() == []
    assert values(case_at("top-slices")) == before["top-slices"]
    assert values(case_at("own")) == before["own"]
    for case in map(case_at, ids()):
        assert all(grader.fact or grader.check.needs_judge for grader in case.graders), case.id
    assert authoring.new("top-slices", trace="t.json").status == "unchanged"
    assert not any(case.changed for case in authoring.refresh())


def test_refresh_shows_a_long_new_value_by_its_start(released):
    lines = run_casekit("refresh", "--dry-run").stdout.splitlines()
    assert any("check" in line for line in lines) and max(map(len, lines)) < 300


def test_a_pattern_that_its_author_edited_is_kept_whole(released):
    path = released / "cases/top-slices/graders/name.md"
    path.write_text(path.read_text().replace("decode(?!", "(?:decode|the codec)(?!"))
    for _ in range(2):
        authoring.refresh("top-slices")
        assert failing(case_at("top-slices"), "It is the codec: 50 ms in total, 2 times.") == []
    assert complaints("--only=lint,truth") == []


def test_its_recipes_still_give_cases_and_traps(released):
    busiest = new_case("busiest-cpu", synthetic("gc")[0])
    assert set(values(busiest)) == {"cpu", "time"}
    new_case("busiest-cpu-trap", "t.json", "--trap")
    trace, planted = synthetic("anr")
    anr = new_case("old-anr", trace)
    assert failing(anr, "\n".join(f"{a.process}: {a.subject}" for a in planted.anrs)) == []
    assert failing(anr, planted.bystander) == ["app", "reason-1", "reason-2"]
    assert complaints() == []
