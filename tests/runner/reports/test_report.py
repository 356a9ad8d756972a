import errno
import json
import os
import shutil

import pytest

from casekit.results.gradings import GraderResult, Label
from runner.cli.reporting import show_stored
from runner.reports.report import store_report
from tests.support.parts import shared
from tests.support.results import describe, write_results, write_trial
from tests.support.suites import run_casekit, run_runner, write_case


@pytest.fixture
def sample(tmp_path):
    copy = tmp_path / "sample"
    shutil.copytree(shared("perfetto-evals/results/sample"), copy, copy_function=shutil.copyfile)
    copy.chmod(0o755)
    return copy


@pytest.fixture
def after_run(capsys):
    """Stores a folder's reports, and gives what `run` then prints."""

    def printed(results):
        show_stored(store_report(results))
        return capsys.readouterr().out

    return printed


def cells(results):
    return json.loads((results / "aggregate.json").read_text())["conditions"]


def test_perfettos_sample_reads_without_its_rate_limited_trial(sample):
    result = run_runner("report", sample)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[2].startswith("**No detectable difference")
    assert "+0.33" in result.stdout
    assert "| anr-why | 0.67 / 50% (n=2), 1 unscored | 1.00 / 100% (n=3) |" in result.stdout
    assert (sample / "report.md").read_text() == result.stdout
    assert cells(sample)["baseline"]["anr-why"]["error_rate"] == 0.33


def test_perfettos_tables_and_figures_are_kept_where_no_trial_was_lost(sample):
    theirs, their_lines = cells(sample), (sample / "report.md").read_text().splitlines()
    run_runner("report", sample)
    ours, our_lines = cells(sample), (sample / "report.md").read_text().splitlines()
    assert theirs["baseline-tp"]["anr-why"].items() <= ours["baseline-tp"]["anr-why"].items()

    def without_baseline(lines):
        return [line.split(" | ")[::2] for line in lines]

    remaining = iter(without_baseline(our_lines))
    assert all(line in remaining for line in without_baseline(their_lines))


def test_perfettos_negative_case_stays_out_of_the_means_as_in_its_own_tables(sample):
    for condition in ("baseline", "baseline-tp"):
        shutil.copytree(sample / "baseline/anr-why", sample / condition / "negative-python")
    means = run_runner("compare", sample).stdout.partition("## Means over")[2]
    assert means.startswith(" the 1 case in every condition, without negative-python")
    assert "| score | 0.67 | 1.00 |" in means


def test_shards_merge_and_a_trial_in_two_folders_counts_once(suite):
    for run, shard in enumerate(["one", "two", "one"]):
        write_trial(suite / shard, "skill", "a", run, run % 2)
    shutil.copytree("one", "copy")
    result = run_runner("report", "one", "two", "copy", "./one")
    assert "| a | 0.33 / 33% (n=3) |" in result.stdout
    assert not list(suite.glob("*/report.*"))


def test_a_shard_that_had_nothing_to_do_is_no_error_but_a_wrong_folder_is(suite):
    write_results(suite / "one", "skill", {"a": [1]})
    describe(suite / "idle", ["skill"])
    (suite / "other").mkdir()
    assert "Warning" not in run_runner("report", "one", "idle").stdout
    for folders in (["one", "other"], ["idle"]):
        result = run_runner("report", *folders)
        assert result.exit_code == 2
        assert f"{folders[-1]}: no finished trials" in result.stderr


def test_a_folder_that_cannot_be_written_is_still_reported_on(suite, monkeypatch):
    write_results(suite / "r", "skill", {"a": [1]})

    def refuse(*_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    # Permissions do not bind root, who runs the tests in containers.
    monkeypatch.setattr(os, "replace", refuse)
    result = run_runner("report", "r")
    assert (result.exit_code, "| a | 1.00 / 100% (n=1) |" in result.stdout) == (0, True)
    assert "not renewed: Read-only file system" in result.stderr


@pytest.mark.parametrize(
    "text", ['{"graders": [', '{"graders": [], "score": 80, "all_passed": true, "indicators": {}}']
)
def test_a_damaged_record_is_named(suite, text):
    (write_trial(suite / "r", "skill", "a", 0, 1) / "grading.json").write_text(text)
    result = run_runner("report", "r")
    assert result.exit_code == 2
    assert "r/skill/a/run-0/grading.json: damaged" in result.stderr


def test_a_damaged_meta_does_not_keep_the_scores_from_being_reported(suite):
    (write_trial(suite / "r", "skill", "a", 0, 1) / "meta.json").write_text("{")
    assert "| a | 1.00 / 100% (n=1) |" in run_runner("report", "r").stdout


def test_partial_scores_limits_and_controls_are_marked(suite):
    write_results(suite / "r", "baseline", {"a": [1, 1]}, agent="oracle", partial=True)
    write_results(suite / "r", "skill", {"a": [0]}, limit="time")
    text = run_runner("report", "r").stdout
    assert "| a | 1.00 / 100% (n=2), 2 partial | 0.00 / 0% (n=1), 1 at a limit |" in text
    assert "baseline (control agent oracle)" in text.splitlines()[2]


def test_a_trial_that_was_cut_short_is_warned_of(suite):
    write_results(suite / "r", "skill", {"a": [1, 0]})
    (suite / "r/skill/a/run-1/grading.json").unlink()
    assert "Warning: skill: r has 1 unfinished trial" in run_runner("report", "r").stdout


def test_perfettos_contaminated_flag_is_warned_of(sample):
    path = sample / "baseline/anr-why/run-0/grading.json"
    path.write_text(path.read_text().replace('"contaminated": false', '"contaminated": true'))
    assert "1 scored trial flagged as contaminated" in run_runner("report", sample).stdout


def test_an_unknown_cost_is_not_zero(suite):
    write_results(suite / "r", "codex", {"a": [1]}, indicators={}, total_cost_usd=None)
    write_results(suite / "r", "mixed", {"a": [1]})
    write_trial(suite / "r", "mixed", "a", 1, 1, indicators={}, total_cost_usd=None)
    text = run_runner("report", "r").stdout
    assert "| cost per trial | unknown | $0.50 |" in text
    assert "| total cost | unknown | $0.50, and 1 unknown |" in text
    assert cells(suite / "r")["codex"]["a"]["cost_mean"] is None


def test_trials_from_before_a_change_to_the_graders_are_not_averaged_with_later_ones(suite):
    write_results(suite / "r", "skill", {"a": [0, 0]})
    newer = write_trial(suite / "r", "skill", "a", 2, 1, grading_key="graders 2") / "grading.json"
    os.utime(newer, (0, newer.stat().st_mtime + 5))
    text = run_runner("report", "r").stdout
    assert "| a | 1.00 / 100% (n=1), 2 unscored |" in text
    assert "Warning: skill: 2 trials left unscored" in text


def test_every_table_counts_the_unscored(suite):
    write_results(suite / "r", "baseline", {"a": [0, 1, None]})
    write_results(suite / "r", "skill", {"a": [1, 1, 1]})
    for command in ("report", "compare"):
        sections = run_runner(command, "r").stdout.split("\n## ")[1:]
        assert len(sections) >= 5
        assert all("unscored" in section.lower() for section in sections)


@pytest.mark.parametrize("conditions", [["baseline"], ["baseline", "skill"]])
def test_a_run_prints_briefly_and_is_stored_whole(suite, after_run, conditions):
    for score, condition in enumerate(conditions):
        write_results(suite / "r", condition, {f"case-{n}": [score] for n in range(200)})
    brief = after_run(suite / "r")
    assert len(brief.splitlines()) < 60
    assert "And 188 more cases" in brief
    whole = (suite / "r/report.md").read_text()
    assert "### case-199" in whole
    assert run_runner("report", "r").stdout == whole


def test_the_brief_form_has_failed_graders_and_only_the_indicators_that_were_seen(suite, after_run):
    used = {"tp_invocations": 2, "sql_errors": 0}
    graders = [GraderResult(name, "regex", True, name == "x", "") for name in "xy"]
    write_results(suite / "r", "skill", {"a": [0.5]}, indicators=used, graders=graders)
    brief = after_run(suite / "r")
    assert "| a | y | 0% |" in brief
    assert "| tp invocations | 2 |" in brief
    assert "| a | x" not in brief
    assert "sql errors" not in brief


def test_grading_again_renews_the_page_however_many_trials_there_are(suite):
    results = write_results(suite / "r", "skill", {"a": [1] * 101})
    (results / "report.html").write_text("old")
    store_report(results)
    assert "101 trials" in (results / "report.html").read_text()


def test_a_run_that_stopped_before_any_trial_has_a_report(tmp_path, after_run):
    assert "No trial has finished." in after_run(tmp_path)


def test_validate_does_not_count_the_samples_rate_limited_trial_as_a_failure(suite, sample):
    graders = dict.fromkeys(("gms-process", "reason", "videos-process"), "type: regex\npattern: x")
    write_case(suite, "anr-why", **graders)
    result = run_casekit("validate", "--only", "baseline", "--results", sample)
    assert "failed 1 of 2 trials" in " ".join(result.stdout.split())


def write_claims(results, condition, claims, **fields):
    """The right value is 156. Text is a wrong name, and None is no claim."""
    for run, value in enumerate(claims):
        number = value if isinstance(value, int | float) else None
        said = value if number is None else f"{value} ms"
        claim = {"expected": "156 ms", "said": said, "said_number": number}
        graders = [GraderResult("ms", "number", True, value == 156, "", **claim)]
        write_trial(results, condition, "a", run, int(value == 156), graders=graders, **fields)


@pytest.mark.parametrize(
    "baseline, skill, doubted",
    [
        ([424, 424.3, 156], [424, 423.9, 9], "| a | ms | 156 ms | 424 ms | 4 of 6 |"),
        (["Main"], ["main"], "| a | ms | 156 ms | Main | 2 of 2 |"),
        ([424] * 3, [156, 156, 424], None),
        ([424] * 3, [99] * 3, None),
        ([424, 156], [424] * 3, None),
        ([424], [], None),
        (["unknown"] * 3, ["unknown"] * 3, None),
        ([None] * 3, [None] * 3, None),
    ],
)
def test_a_key_is_doubted_where_most_trials_of_every_arm_agree(suite, baseline, skill, doubted):
    write_claims(suite / "r", "baseline", baseline)
    write_claims(suite / "r", "skill", skill)
    write_claims(suite / "r", "oracle", [156] * 3, agent="oracle")
    text = run_runner("report", "r").stdout
    assert ("The key may be wrong for a/ms" in text) == bool(doubted)
    assert not doubted or doubted in text
    assert ("Keys that may be wrong" in (suite / "r/report.html").read_text()) == bool(doubted)


@pytest.mark.parametrize(
    "format_name, label, unconfirmed",
    [
        ("markdown", "| skill/a/run-0 | ms | pass | fail | it rounds |", "1 unconfirmed"),
        ("html", "<td>it rounds</td>", "ms is unconfirmed"),
        ("junit", "ms is labelled pass, in place of fail: it rounds", "ms is unconfirmed"),
        ("json", '"labelled": 1', '"unconfirmed": 1'),
        ("csv", "True,,ms,,", "True,,,ms,"),
    ],
)
def test_labels_and_unconfirmed_verdicts_are_shown(suite, format_name, label, unconfirmed):
    for run, given in enumerate([Label("ms", True, "it rounds", False, "hash"), None]):
        graders = [GraderResult("ms", "number", True, True, "", unconfirmed=True, label=given)]
        write_trial(suite / "r", "skill", "a", run, 1, graders=graders)
    text = run_runner("report", "r", "--format", format_name).stdout
    assert (label in text, unconfirmed in text) == (True, True)
