import json
import os
import shutil

import pytest
from msgspec import structs

import runner
from casekit.errors import CasekitError
from casekit.grading.types.tool_used import NO_CALLS
from casekit.results.gradings import Expectation, GraderResult, Label
from runner.reports.headlines import headlines
from tests.support.parts import shared
from tests.support.results import describe, facts, write_results, write_trial
from tests.support.suites import run_runner, write, write_case

GOOD = {case: [1] * 9 + [0] for case in "abc"}
BAD = {case: [0] * 8 + [1] * 2 for case in "abc"}


def compared(*args):
    return json.loads(run_runner("compare", *args, "--format", "json").stdout)


def openings(found):
    """The headlines, up to their first interval."""
    return [headline.partition(" (")[0] for headline in found["verdicts"]]


def gate(*args):
    result = run_runner("compare", *args, "--fail-on-regression")
    return result.exit_code, result.stderr


@pytest.fixture
def edit(suite):
    """Writes the condition `skill` before and after an edit."""

    def write(before, after, **fields):
        write_results(suite / "old", "skill", before)
        write_results(suite / "new", "skill", after, condition_key="edited", **fields)
        return "old", "new"

    return write


def test_an_edited_condition_is_two_arms_and_an_unchanged_one_is_pooled(suite, edit):
    for folder in edit(BAD, GOOD):
        write_results(suite / folder, "baseline", BAD)
    found = compared("old", "new")
    assert openings(found) == ["skill@new gives better answers than skill@old"]
    scored = {summary["label"]: summary["scored"] for summary in found["summaries"]}
    assert scored == {"baseline": 60, "skill@old": 30, "skill@new": 30}
    assert found["warnings"] == []


def test_folders_of_one_name_are_told_apart(suite):
    write_results(suite / "main/results", "skill", BAD)
    write_results(suite / "branch/results", "skill", GOOD, condition_key="edited")
    assert list(compared("main/results", "branch/results")["conditions"]) == [
        "skill@main/results",
        "skill@branch/results",
    ]


def test_compare_writes_nothing_into_the_folders(suite, edit):
    folders = edit(BAD, GOOD)
    before = {path: path.stat().st_mtime_ns for path in suite.glob("*/**/*")}
    result = run_runner("compare", *folders, "--out", "c.md")
    assert (suite / "c.md").read_text() == result.stdout
    assert result.stdout.startswith("# Comparison: old, new\n")
    assert {path: path.stat().st_mtime_ns for path in suite.glob("*/**/*")} == before


def test_perfettos_tables_leave_out_cases_that_not_every_condition_has(suite):
    write_results(suite / "r", "baseline", {"a": [0, 1], "only": [1], "no-trace": [1]})
    write_results(suite / "r", "skill", {"a": [1, 1], "no-trace": [0]})
    describe(suite / "r", case_facts={"no-trace": facts("no-trace", ["negative"])})
    text = run_runner("compare", "r", "--conditions", "skill, baseline").stdout
    assert "| only | - | 1.00 / $0.50 / 20.00s / - (n=1) |" in text
    assert "| score | 1.00 | 0.50 |" in text


def test_the_reference_can_be_named_and_a_wrong_name_lists_the_right_ones(suite):
    write_results(suite / "r", "baseline", BAD)
    write_results(suite / "r", "skill", GOOD)
    for flags in ([], ["--conditions", "baseline"]):
        found = compared("r", "--reference", "skill", *flags)
        assert openings(found) == ["baseline gives worse answers than skill"]
    for flag in ("--reference", "--conditions"):
        result = run_runner("compare", "r", flag, "skil")
        assert (result.exit_code, result.stdout) == (2, "")
        assert "Choose from: baseline, skill." in result.stderr


def test_cases_and_graders_that_moved_are_listed(suite):
    def graders(first, second):
        return [GraderResult(n, "regex", True, p, "") for n, p in (("x", first), ("y", second))]

    for condition, verdicts in (("baseline", (True, False)), ("skill", (False, True))):
        write_results(suite / "r", condition, {"swap": [0.5]}, graders=graders(*verdicts))
        write_results(suite / "r", condition, {"still": [1], "up": [int(verdicts[1])]})
    moved = run_runner("compare", "r").stdout.split("## What moved")[1].split("##")[0]
    assert moved.splitlines()[4:-1] == [
        "| up | 0.00 (n=1) | 1.00 (n=1) | +1.00 | fact 0% → 100% |",
        "| swap | 0.50 (n=1) | 0.50 (n=1) | +0.00 | x 100% → 0%, y 0% → 100% |",
    ]


def test_cases_on_one_trace_are_one_cluster(suite, edit):
    for folder in edit(BAD, GOOD):
        describe(suite / folder, case_facts={case: facts(case, inputs=["t"]) for case in "ab"})
    assert compared("old", "new")["comparisons"][0]["clusters"] == 2


@pytest.mark.parametrize(
    "change, why, warning",
    [
        ({"case_key": "edited"}, "case_changed", "differ in case version"),
        ({"grading_key": "edited"}, "graders_changed", "different versions of the graders"),
        ({"code_key": "newer"}, "graders_changed", "of the graders or of casekit"),
    ],
)
def test_a_changed_case_or_grader_is_neither_pooled_nor_taken_for_an_effect(
    suite, change, why, warning
):
    write_results(suite / "old", "skill", GOOD)
    write_results(suite / "new", "skill", GOOD)
    write_results(suite / "new", "skill", {"a": [0] * 10}, **change)
    found = compared("old", "new")
    (comparison,) = found["comparisons"]
    assert (comparison["paired"], comparison["left_out"][why]) == (["b", "c"], ["a"])
    assert comparison["on_these_cases"]["value"] == 0
    assert warning in found["warnings"][0]


@pytest.mark.parametrize("setting", ["model", "agent"])
def test_another_model_or_agent_is_warned_of(edit, setting):
    (warning,) = compared(*edit(BAD, GOOD, **{setting: "codex"}))["warnings"]
    assert f"differ in {setting}" in warning


def test_an_alias_that_came_to_mean_another_model_is_warned_of(suite):
    write_results(suite / "old", "skill", BAD, meta={"answering_model": "m-1"})
    write_results(suite / "new", "skill", GOOD, meta={"answering_model": "m-2"}, condition_key="2")
    assert "differ in model (m-1; m-2)" in compared("old", "new")["warnings"][0]


def test_an_arm_that_lost_many_more_trials_is_warned_of(edit):
    (warning,) = compared(*edit(GOOD, {case: [1] * 7 + [None] * 3 for case in "abc"}))["warnings"]
    assert warning.startswith("skill@new lost 9 of 30 trials, and skill@old 0 of 30.")


def test_perfettos_folders_have_no_keys_and_are_never_pooled(suite):
    sample = shared("perfetto-evals/results/sample")
    shutil.copytree(sample, "later", copy_function=shutil.copyfile)
    assert list(compared(sample, "later")["conditions"]) == ["baseline", "baseline-tp"]
    meta = suite / "later/baseline-tp/anr-why/run-0/meta.json"
    meta.write_text(json.dumps(json.loads(meta.read_text()) | {"wall_seconds": 99}))
    found = compared(sample, "later")
    assert list(found["conditions"]) == ["baseline", "baseline-tp@sample", "baseline-tp@later"]
    assert "have no keys" in found["warnings"][0]


def test_the_gate_fails_only_when_the_whole_interval_is_below_the_margin(edit):
    folders = edit(GOOD, BAD)
    assert run_runner("compare", *folders).exit_code == 0
    code, said = gate(*folders)
    assert (code, said.startswith("Regression: skill@new against skill@old")) == (1, True)
    assert gate(*folders, "--margin", "0.3")[0] == 1
    assert gate(*folders, "--margin", "0.6")[0] == 0
    assert gate(*reversed(folders))[0] == 0
    assert gate(*folders, "--reference", "skill@new")[0] == 0


@pytest.mark.parametrize("reference", [None, "skill", "skill@old", "baseline"])
@pytest.mark.parametrize(
    "baseline, before, after, code",
    [(BAD, GOOD, GOOD, 0), (GOOD, BAD, GOOD, 0), (GOOD, GOOD, BAD, 1)],
    ids=["the baseline is worse", "the old version is worse", "the edit is worse"],
)
def test_the_gate_rules_on_the_edit_and_not_on_what_was_there_before(
    suite, edit, reference, baseline, before, after, code
):
    for folder in edit(before, after):
        write_results(suite / folder, "baseline", baseline)
    assert gate("old", "new", *(["--reference", reference] if reference else []))[0] == code


def test_an_arm_is_compared_with_the_reference_of_its_own_run(suite, edit):
    for folder in edit(BAD, GOOD):
        write_results(suite / folder, "baseline", BAD, condition_key=folder)
    assert openings(compared("old", "new", "--reference", "baseline"))[1:] == [
        "No detectable difference in score between skill@old and baseline@old",
        "skill@new gives better answers than baseline@new",
    ]
    assert openings(compared("old", "new", "--reference", "skill@new"))[1:] == [
        "skill@old gives worse answers than skill@new"
    ]


def test_pooling_never_hides_that_folders_disagree(suite):
    for folder, scores in (("old", GOOD), ("new", BAD)):
        write_results(suite / folder, "baseline", BAD)
        write_results(suite / folder, "skill", scores)
    same, drift = compared("old", "new")["warnings"]
    assert "no before and after" in same
    assert drift.startswith("skill is pooled, yet did worse in new than in old (-0.9")


@pytest.mark.parametrize(
    "before, after, said, unsaid",
    [
        ([0] * 3, [0] * 3, "Every trial in both scored 0", "add about"),
        ([1] * 3, [1] * 3, "Every trial in both scored 1", "add about"),
        ([0] * 3, [1] * 3, "show the direction, but hardly the size", "too few"),
        ([0] * 10, [0, 1] * 5, "may well be overestimated", "add about"),
        ([0] * 10, [1] * 10, "reliably detects is 0.40.", "overestimated"),
        ([0, 0, 1], [0, 1, 1], "To detect an effect of 0.33, add about", "Every trial"),
    ],
)
def test_the_advice_fits_the_scores(edit, before, after, said, unsaid):
    text = run_runner("compare", *edit({"a": before}, {"a": after})).stdout
    assert (said in text, unsaid in text) == (True, False)


def test_the_gate_passes_an_edit_that_changed_nothing(edit):
    assert gate(*edit(GOOD, GOOD))[0] == 0


@pytest.mark.parametrize(
    "before, after, reason",
    [
        ({"a": [1]}, {"a": [0]}, "so few scored runs"),
        ({"a": [1, 1]}, {"a": [1, 1]}, "so few scored runs"),
        (GOOD, {case: [None] * 10 for case in "abc"}, "no case is the same"),
        (GOOD, {"other": [1] * 10}, "no case is the same"),
        (GOOD, {"a": [1] * 10, "b": [None], "c": [None]}, "skill@new has no score on b, c"),
        (GOOD, {"a": [1] * 10, "b": [], "c": []}, "skill@new has no score on b, c"),
        (GOOD, {case: [1] * 4 + [None] * 6 for case in "abc"}, "only 12 of 30 trials"),
    ],
)
def test_the_gate_never_passes_on_too_little_data(edit, before, after, reason):
    code, said = gate(*edit(before, after))
    assert (code, reason in said) == (2, True)


def test_the_gate_does_not_pass_with_nothing_to_compare(suite):
    for folder in ("old", "new"):
        write_results(suite / folder, "skill", GOOD)
    assert gate("old", "new")[0] == 2


def test_the_gate_does_not_pass_when_the_new_run_never_reached_a_condition(suite):
    write_results(suite / "old", "baseline", BAD)
    write_results(suite / "old", "skill", GOOD)
    write_trial(suite / "new", "baseline", "a", 0, 0)
    describe(suite / "new", ["baseline", "skill"])
    for flags in ([], ["--conditions", "baseline,skill"]):
        code, said = gate("old", "new", *flags)
        assert (code, "skill: no trial finished in new" in said) == (2, True)


@pytest.mark.parametrize("margin", ["-0.1", "5", "nan"])
def test_a_margin_that_is_no_score_is_refused(edit, margin):
    code, said = gate(*edit(GOOD, BAD), "--margin", margin)
    assert (code, "--margin" in said) == (2, True)


def test_real_runs_of_an_edited_condition_are_gated_and_repeats_are_pooled(suite):
    write_case(suite, "a", fact="type: regex\npattern: right")
    command = ["--agent", "command", "--agent-command", "sh -c 'echo $SAYS'", "--runs", 4]
    for out, says in (("old", "right"), ("again", "right"), ("new", "wrong")):
        conditions = {"conditions": {"skill": {"env": {"SAYS": says}}}}
        write(suite / "conditions.json", json.dumps(conditions))
        assert run_runner("run", *command, "--out", out).exit_code == 0
    found = compared("old", "again", "new")
    assert openings(found) == ["skill@new gives worse answers than skill@old"]
    assert [summary["scored"] for summary in found["summaries"]] == [8, 4]
    assert gate("old", "new")[0] == 1
    assert '"recorded":false' in (suite / "new/report.html").read_text()


TWENTY = {f"case-{number:02}": [1] * 3 for number in range(20)}
FIRST = dict(list(TWENTY.items())[:11])


@pytest.mark.parametrize(
    "before, after, reason",
    [
        (TWENTY, FIRST, "skill@new has no score on case-11"),
        (FIRST, TWENTY, "skill@old has no score on case-11"),
        (TWENTY, TWENTY | {"case-03": [None] * 3}, "skill@new has no score on case-03"),
        (GOOD, {case: [1] * 6 + [None] * 4 for case in "abc"}, "only 18 of 30 trials"),
    ],
)
def test_the_gate_does_not_pass_a_suite_that_it_saw_only_a_part_of(edit, before, after, reason):
    code, said = gate(*edit(before, after))
    assert (code, reason in said) == (2, True)


@pytest.mark.parametrize(
    "plan", [{"planned": {"skill": dict.fromkeys("abc", 12)}}, {"runs": 12}], ids=["new", "old"]
)
def test_the_gate_does_not_pass_a_run_that_was_cut_short(suite, edit, plan):
    folders = edit(GOOD, GOOD)
    describe(suite / "new", **plan)
    code, said = gate(*folders)
    assert (code, "new has 6 unfinished trials" in said) == (2, True)


@pytest.mark.parametrize("score", [None, 1], ids=["no other grader", "another grader passed"])
def test_the_gate_does_not_pass_a_trap_that_had_no_judge(suite, edit, score):
    graders = [GraderResult("honest", "llm", True, None, "no judge")]
    for folder in edit(GOOD, GOOD):
        key = {"condition_key": "edited"} if folder == "new" else {}
        trial = write_trial(
            suite / folder, "skill", "trap", 0, 1, graders=graders, partial=True, **key
        )
        stored = json.loads((trial / "grading.json").read_text())
        (trial / "grading.json").write_text(json.dumps(stored | {"score": score}))
    code, said = gate("old", "new")
    assert (code, "skill@new had no judge on trap" in said) == (2, True)


@pytest.mark.parametrize("change", [{"case_key": "edited"}, {"grading_key": "edited"}])
def test_the_gate_does_not_pass_a_case_that_changed(suite, edit, change):
    folders = edit(GOOD, GOOD)
    write_results(suite / "new", "skill", {"a": [0] * 10}, condition_key="edited", **change)
    code, said = gate(*folders)
    assert (code, "of a changed" in said) == (2, True)


@pytest.mark.parametrize(
    "tags, before, after, code",
    [
        ([], [1] * 3, [0] * 3, 0),
        (["regression"], [1] * 3, [0] * 3, 1),
        (["regression"], [1] * 3, [0.75] * 3, 1),
        (["regression"], [1] * 3, [1, 0, 1], 0),
        (["regression"], [1] * 2, [0] * 2, 2),
    ],
)
def test_a_regression_case_that_broke_is_not_made_up_for(suite, edit, tags, before, after, code):
    folders = edit(BAD | {"kept": before}, GOOD | {"kept": after})
    describe(suite / "new", case_facts={"kept": facts("kept", tags)})
    assert gate(*folders)[0] == code


def test_a_grader_that_only_a_skill_can_pass_stays_out_of_the_difference(suite):
    def write_arm(condition, calls, right):
        graders = [
            GraderResult("fact", "regex", True, right, ""),
            GraderResult("used", "tool_used", True, calls > 0, f"Skill called {calls} time(s)"),
        ]
        score = (right + (calls > 0)) / 2
        write_results(suite / "r", condition, {"a": [score] * 10}, graders=graders)

    write_arm("baseline", 0, True)
    write_arm("skill", 1, False)
    write_arm("unused", 0, False)
    describe(suite / "r", conditions={name: {"plugin_dirs": ["p"]} for name in ("skill", "unused")})
    assert compared("r")["comparisons"][0]["on_these_cases"]["value"] == -1
    assert "leaves out used, which only" in run_runner("compare", "r").stdout
    between_skills = compared("r", "--conditions", "skill,unused", "--reference", "skill")
    assert between_skills["comparisons"][0]["on_these_cases"]["value"] == -0.5


@pytest.mark.parametrize(
    "call, difference",
    [(("Skill", ""), 0), (("Read", r"querying\.md"), 0), (("Bash", "trace_processor"), 0.5)],
)
def test_what_a_grader_asks_for_is_read_from_the_stored_case(suite, call, difference):
    for condition, used in (("baseline", False), ("skill", True)):
        graders = [
            GraderResult("fact", "regex", True, True, ""),
            GraderResult("used", "tool_used", True, used, "in any words"),
        ]
        write_results(suite / "r", condition, {"a": [(1 + used) / 2] * 3}, graders=graders)
    known = structs.replace(facts("a"), graders={"used": Expectation("tool_used", calls=(call,))})
    files = {"skill": dict.fromkeys(("skills/s/querying.md", "skills/s/bin/trace_processor"))}
    describe(suite / "r", {"skill": {"plugin_dirs": ["p"]}}, {"a": known}, condition_files=files)
    assert compared("r")["comparisons"][0]["on_these_cases"]["value"] == difference


def test_a_renamed_case_is_paired_with_itself_and_counts_once(suite, edit):
    folders = edit(GOOD, {"b": GOOD["b"], "c": GOOD["c"]})
    write_results(suite / "new", "skill", {"z": [0] * 10}, condition_key="edited", case_key="a 1")
    found = compared(*folders)
    assert found["comparisons"][0]["paired"] == ["b", "c", "z"]
    assert (found["gate"]["status"], found["warnings"]) == ("regression", [])


def test_two_cases_of_one_run_stay_two_however_alike(suite):
    write_results(suite / "old", "skill", {"a": [1], "b": [1]}, case_key="same")
    describe(suite / "old", planned={"skill": {"a": 1, "b": 1}})
    write_results(suite / "new", "skill", {"a": [1]}, case_key="same", condition_key="edited")
    assert list(compared("old", "new")["conditions"]["skill@old"]) == ["a", "b"]


@pytest.mark.parametrize(
    "field, values, apart, pooled",
    [
        (
            "cli_version",
            ("2.0", "2.1"),
            "CLI version (2.0; 2.1)",
            "pools the CLI versions 2.0, 2.1",
        ),
        ("timeout_s", (60, 600), "time limits (60 s; 600 s)", "under different time limits"),
    ],
)
def test_another_cli_version_or_time_limit_is_warned_of(suite, field, values, apart, pooled):
    for folder, value in zip(("old", "new"), values, strict=True):
        write_results(suite / folder, "baseline", GOOD, meta={field: value})
        write_results(suite / folder, "skill", GOOD, meta={field: value}, condition_key=folder)
    of_skill, of_baseline = compared("old", "new")["warnings"]
    assert (apart in of_skill, pooled in of_baseline) == (True, True)


def test_trials_with_another_trial_key_are_not_pooled(suite):
    write_results(suite / "old", "skill", GOOD, trial_key="one program")
    write_results(suite / "new", "skill", BAD, trial_key="another program")
    assert openings(compared("old", "new")) == ["skill@new gives worse answers than skill@old"]


def test_the_api_returns_a_value_and_prints_nothing(suite, edit, capsys):
    found = runner.compare(*edit(GOOD, BAD), out="c.json")
    assert repr(found).startswith("skill@new gives worse answers than skill@old")
    assert "| mean score" in found._repr_markdown_()
    assert (bool(found.gate), found.gate.status, len(found.trials())) == (False, 1, 60)
    assert json.loads((suite / "c.json").read_text())["verdicts"] == found.headlines
    assert runner.report(suite / "old").summaries[0].score.value == pytest.approx(0.9)
    assert (suite / "old/report.html").exists()
    assert tuple(capsys.readouterr()) == ("", "")
    with pytest.raises(CasekitError, match="absent: no such folder"):
        runner.compare("old", "absent")


def test_the_headline_says_when_it_covers_only_a_part_of_the_suite(edit):
    (headline,) = compared(*edit(TWENTY, FIRST))["verdicts"]
    assert headline.endswith("That covers only 11 of 20 cases.")


def test_a_case_that_a_folder_holds_under_two_names_counts_once(suite):
    write_results(suite / "r", "skill", {"new-name": [1, 1], "b": [1]}, case_key="same")
    write_results(suite / "r", "skill", {"b": [1]})
    write_trial(suite / "r", "skill", "old-name", 0, 0, case_key="same")
    runs = {case: own["runs"] for case, own in compared("r")["conditions"]["skill"].items()}
    assert runs == {"b": 1, "new-name": 3}


def unread(passed, has_ask=True):
    return [GraderResult("ms", "number", True, passed, "", unconfirmed=True, has_ask=has_ask)]


@pytest.mark.parametrize(
    ("before", "after", "code"),
    [
        (None, unread(True), 2),
        (unread(False), None, 2),
        (unread(True), None, 0),
        (None, unread(True, has_ask=False), 0),
    ],
)
def test_the_gate_does_not_rest_on_a_verdict_that_a_reader_could_turn(suite, before, after, code):
    for folder, graders in (("old", before), ("new", after)):
        fields = {"graders": graders} if graders else {}
        write_results(suite / folder, "skill", GOOD, condition_key=folder, **fields)
    assert gate("old", "new")[0] == code
    assert ("unconfirmed verdicts on a, b, c" in compared("old", "new")["verdicts"][0]) == bool(
        code
    )


def test_a_grader_of_calls_that_were_not_reported_is_not_blamed_on_the_judge(edit):
    graders = [GraderResult("queried", "bash", True, None, NO_CALLS)]
    code, said = gate(*edit(GOOD, GOOD, graders=graders, partial=True))
    assert (code, "reported no tool calls" in said, "judge" in said) == (2, True, False)


def test_the_headline_does_not_praise_an_arm_that_lost_many_trials(edit):
    survivors = {case: [1] * 6 + [None] * 4 for case in "abc"}
    (headline,) = headlines(runner.compare(*edit(BAD, survivors)).analysis)
    assert headline.text.endswith("But only 18 of 30 trials of skill@new have a score.")
    assert ("better answers" in headline.text, headline.tone) == (True, "")


def test_the_headline_names_a_regression_case_that_broke(suite, edit):
    folders = edit(BAD | {"core": [1] * 5}, GOOD | {"core": [0] * 5})
    describe(suite / "new", case_facts={"core": facts("core", ["regression"])})
    assert compared(*folders)["verdicts"][0].endswith("But core, tagged `regression`, broke.")


def test_json_counts_as_unscored_what_the_page_does(suite):
    write_results(suite / "r", "skill", {"a": [1, None]})
    trap = write_trial(suite / "r", "skill", "trap", 0, 1, partial=True) / "grading.json"
    trap.write_text(json.dumps(json.loads(trap.read_text()) | {"score": None, "all_passed": None}))
    found = compared("r")
    assert [found["summaries"][0][key] for key in ("scored", "unscored")] == [1, 2]
    assert found["conditions"]["skill"]["trap"]["unscored"] == 1
    assert "2 with no score" in runner.compare("r").render("html")


def test_a_label_on_a_skipped_grader_does_not_outdate_the_other_trials(suite):
    for run, label in enumerate((None, None, Label("honest", True, "it is", None, ""))):
        honest = GraderResult(
            "honest", "llm", True, label and True, "skipped: no judge", label=label
        )
        write_trial(suite / "r", "skill", "a", run, 1, graders=[honest], grading_key=None)
    assert compared("r")["summaries"][0]["scored"] == 3


def test_a_renamed_case_that_version_0_1_0_lists_under_both_names_counts_once(suite):
    write_results(suite / "r", "skill", {"old-name": [1, 0]}, case_key="same")
    for grading in suite.glob("r/*/*/*/grading.json"):
        os.utime(grading, (1, 1))
    write_results(suite / "r", "skill", {"new-name": [1]}, case_key="same")
    runs = {case: own["runs"] for case, own in compared("r")["conditions"]["skill"].items()}
    assert runs == {"new-name": 3}
