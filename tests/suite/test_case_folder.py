"""Nothing in a suite is dropped in silence."""

import pytest

from casekit.errors import CasekitError
from casekit.suite.load import load_suite
from tests.support.suites import run_casekit, run_runner, write, write_case
from tests.support.validating import SOUND_GRADER, findings, grader_with, lint

SAYS = "type: regex\npattern: bindApplication"


def ids(suite):
    return [folder.name for folder in load_suite(suite).case_folders()]


def test_nested_cases_are_loaded_checked_and_found_by_their_id(suite):
    write_case(suite, "a", g=SAYS)
    write_case(suite, "android/ui/d", g=SAYS + "\nflag: i")
    write(suite / "cases/a/inputs/prompt.md", "An input, and no case.")
    assert ids(suite) == ["a", "d"]
    for given in ((), ("d",), ("cases/android",), ("cases/android/ui/d/graders/g.md",)):
        assert [finding["rule"] for finding in lint(*given)] == ["misspelt-key"]
    write_case(suite, "android/ui/d", g=SAYS)
    assert run_casekit("try", "d", input="bindApplication").exit_code == 0
    assert run_runner("run", "--agent", "nop", "--runs", 1, "--out", "r").exit_code == 0
    assert (suite / "r/baseline/d/run-0/grading.json").exists()


def test_two_cases_with_one_id_are_refused(suite):
    write_case(suite, "android/d", g=SAYS)
    write_case(suite, "chrome/d", g=SAYS)
    with pytest.raises(CasekitError, match=r"android/d.*two cases have the id d"):
        ids(suite)


def test_links_back_to_the_cases_folder_add_no_case(suite):
    write_case(suite, "a", g=SAYS)
    for name in ("self", "again"):
        (suite / "cases" / name).symlink_to(".")
    assert ids(suite) == ["a"]


@pytest.mark.parametrize(
    ("right", "typed"),
    [
        ("cases/b/prompt.md", "cases/b/Prompt.md"),
        ("cases/b/graders/h.md", "cases/b/graders/ms.2.MD"),
        ("cases/b/graders/h.md", "cases/b/graders/more/h.md"),
        ("conditions.json", "Conditions.json"),
        ("conditions.json", "conditions.json.txt"),
    ],
)
def test_a_misnamed_file_stops_validate_and_the_run(suite, right, typed):
    write_case(suite, "a", g=SAYS)
    write_case(suite, "b", g=SAYS, h=SAYS)
    write(suite / "conditions.json", '{"conditions": {"baseline": {}}}')
    (suite / typed).parent.mkdir(exist_ok=True)
    (suite / right).rename(suite / typed)
    for result in (run_casekit("validate"), run_runner("run", "--agent", "nop", "--out", "r")):
        assert result.exit_code
        assert typed in result.output
    assert not (suite / "r").exists()


def test_an_editors_backup_of_a_grader_is_no_finding(suite):
    folder = write_case(suite, "a", g=SAYS)
    for name in ("g.md~", "g.md.orig", ".g.md.swp"):
        write(folder / "graders" / name, SOUND_GRADER)
    assert lint() == []


@pytest.mark.parametrize(
    ("settings", "rules"),
    [
        (SAYS + "\nrival: [activityStart]", ["misspelt-key"]),
        ("type: number\nunit: ms\nexpected: [1,430.6]", ["misread-number"]),
        ("type: number\nunit: ms\nexpected: [1, 430.6]", []),
        ("type: number\nunit: count\nexpected: [64,70]", []),
    ],
)
def test_a_value_that_would_be_skipped_or_misread_is_an_error(suite, settings, rules):
    grader_with(suite, settings)
    assert [finding["rule"] for finding in lint() if finding["severity"] == "error"] == rules


def test_cached_validate_sees_an_edit_in_a_folder_input(suite, monkeypatch):
    import casekit.checks.truth

    folder = write_case(suite, "a", frontmatter="files: [logs]", g=SAYS)
    write(folder / "logs/one.txt", "before")
    runs, real = [], casekit.checks.truth.check_truth
    monkeypatch.setattr(
        casekit.checks.truth, "check_truth", lambda *given: runs.append(1) or real(*given)
    )
    findings()
    findings()
    assert len(runs) == 1
    write(folder / "logs/one.txt", "after")
    findings()
    assert len(runs) == 2


def test_github_gets_one_annotation_for_many_unmeasured_cases_and_errors_first(suite):
    for number in range(12):
        write_case(suite, f"c{number}", g=SAYS)
    write_case(suite, "z", g=SAYS + "\nflag: i")
    lines = run_casekit("validate", "--format", "github", "--only", "lint,baseline").stdout
    titles = [line.split("title=")[1].split("::")[0] for line in lines.splitlines()[:-1]]
    assert titles == ["misspelt-key", "unmeasured"]
