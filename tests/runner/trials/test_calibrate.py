import json
import shutil

import pytest

from casekit.suite.schema import validator
from tests.support.model import error, say, verdict
from tests.support.parts import shared
from tests.support.suites import run_casekit, run_runner, write, write_case

WANTS_BLUE = "type: regex\npattern: blue"


def evidence(suite, case):
    stored = json.loads((suite / "cases" / case / "baseline.json").read_text())
    validator("baseline").validate(stored)
    return stored["evidence"]


def findings(*args):
    result = run_casekit("validate", "--only", "baseline", "--format", "json", *args)
    found = json.loads(result.stdout)["findings"]
    return sorted((finding["path"].split("/")[1], finding["rule"]) for finding in found)


@pytest.fixture
def two_cases(suite, lab):
    write_case(suite, "easy", "What colour is the sky?", colour=WANTS_BLUE)
    write_case(suite, "hard", "What colour is the lake?", colour=WANTS_BLUE)
    lab.model.route = lambda request: say("blue" if "the sky?" in request.text else "green")


@pytest.fixture
def scripted(suite, lab):
    """Calibrates with a program for an agent, which is quicker than a CLI."""
    write_case(suite, "sky", "What colour is the sky?", colour=WANTS_BLUE)

    def calibrate(*args, says="green"):
        command = ["--agent", "command", "--agent-command", f"echo {says}"]
        return lab.runner("calibrate", *command, *args)

    return calibrate


def trials(suite):
    return len(list(suite.glob("results/*/*/*/run-*")))


@pytest.mark.usefixtures("two_cases")
def test_an_easy_and_a_hard_case_get_their_verdicts_in_seven_trials(suite, lab):
    assert findings() == [("easy", "unmeasured"), ("hard", "unmeasured")]

    done = lab.runner("calibrate", "--jobs", 8)

    assert done.returncode == 0, done.stderr
    assert len(lab.model.agent_requests) == trials(suite) == 7
    [easy], [hard] = evidence(suite, "easy"), evidence(suite, "hard")
    assert (easy["verdict"], easy["trials"], easy["failures"]) == ("too-easy", 5, 0)
    assert (hard["verdict"], hard["trials"], hard["failures"]) == ("informative", 2, 2)
    assert "failed 0 of 5 trials (95% interval 0% to 43%)" in done.stdout
    assert findings() == [("easy", "too-easy"), ("hard", "never-passed")]
    assert run_casekit("validate", "--only", "baseline").exit_code == 1

    write_case(suite, "hard", "What colour is the pond?")
    assert findings() == [("easy", "too-easy"), ("hard", "stale")]
    assert lab.runner("calibrate").returncode == 0
    assert len(lab.model.agent_requests) == 9
    assert len(list(suite.glob("results/*/.outdated/1/baseline/hard/run-*"))) == 2
    assert findings() == [("easy", "too-easy"), ("hard", "never-passed")]


@pytest.mark.usefixtures("two_cases")
def test_a_changed_grader_is_renewed_from_stored_trials_at_no_cost(suite, lab):
    lab.runner("calibrate", "--cases", "easy")
    write_case(suite, "easy", "What colour is the sky?", colour="type: regex\npattern: azure")
    assert ("easy", "stale") in findings()

    lab.runner("calibrate", "--cases", "easy")

    assert len(lab.model.agent_requests) == 5
    assert evidence(suite, "easy")[0]["verdict"] == "informative"


@pytest.mark.usefixtures("two_cases")
def test_a_trial_without_a_score_never_counts(suite, lab):
    lab.model.faults = [error(500)]
    done = lab.runner("calibrate", "--cases", "easy", "--retries", 0, "--jobs", 1)
    assert done.returncode == 1
    assert [(e["trials"], e["failures"]) for e in evidence(suite, "easy")] == [(5, 0)]
    assert trials(suite) == 6

    assert (
        lab.runner("calibrate", "--cases", "easy", "--out", *suite.glob("results/*")).returncode
        == 0
    )
    assert len(lab.model.agent_requests) == 6


def test_an_agent_that_always_crashes_leaves_no_evidence(suite, lab):
    write_case(suite, "sky", colour=WANTS_BLUE)
    done = lab.runner("calibrate", "--agent", "command", "--agent-command", "false", "--retries", 0)
    assert (done.returncode, "unmeasured" in done.stdout) == (1, True)
    assert trials(suite) == 4
    assert not (suite / "cases/sky/baseline.json").exists()


def test_evidence_for_several_agents_stands_side_by_side(suite, scripted):
    scripted(says="green")
    scripted(says="blue")
    assert sorted(entry["verdict"] for entry in evidence(suite, "sky")) == [
        "informative",
        "too-easy",
    ]


def test_an_undecided_case_goes_on_from_its_stored_trials(suite, scripted):
    scripted("--max-trials", 3, says="blue")
    assert (findings(), trials(suite)) == ([("sky", "undecided")], 3)
    assert "--max-trials" in run_casekit("validate", "--only", "baseline").stdout
    scripted(says="blue")
    assert (findings(), trials(suite)) == ([("sky", "too-easy")], 5)


def test_evidence_survives_a_clone_a_rename_and_a_comment(suite, scripted):
    scripted()
    shutil.rmtree(suite / "results")
    (suite / "cases/sky").rename(suite / "cases/heaven")
    write(suite / "cases/heaven/graders/colour.md", f"---\n# Why.\n{WANTS_BLUE}\n---\nA note.")

    assert findings() == [("heaven", "never-passed")]
    assert "informative" in scripted().stdout
    assert trials(suite) == 0


def test_a_change_to_the_condition_makes_the_evidence_stale(suite, scripted):
    scripted()
    write(suite / "conditions.json", '{"conditions": {"baseline": {"env": {"MODE": "fast"}}}}')
    assert findings() == [("sky", "stale")]


def test_a_dry_run_shows_the_certain_trials_and_writes_nothing(suite, scripted):
    assert "2 trials to run" in scripted("--dry-run").stdout
    assert not (suite / "results").exists()


@pytest.mark.parametrize("edited", ["prompt", "condition"])
def test_a_dry_run_after_an_edit_plans_new_trials_and_moves_nothing(suite, scripted, edited):
    scripted()
    if edited == "prompt":
        write_case(suite, "sky", "What colour is the sea?")
    else:
        write(suite / "conditions.json", '{"conditions": {"baseline": {"env": {"MODE": "fast"}}}}')
    assert "2 trials to run" in scripted("--dry-run").stdout
    assert not list(suite.glob("results/*/.outdated"))


def test_gradings_that_the_cost_cap_left_outdated_give_no_verdict(suite, lab):
    write_case(suite, "sky", honest="type: llm\ncriteria: It is honest.")
    lab.model.script(say("blue"))
    lab.model.judge = lambda request: verdict(False)
    assert "informative" in lab.runner("calibrate").stdout
    write_case(suite, "sky", honest="type: llm\ncriteria: It names a colour.")

    assert "unmeasured" in lab.runner("calibrate", "--max-cost", 0).stdout
    assert findings() == [("sky", "stale")]
    assert "informative" in lab.runner("calibrate").stdout
    assert len(lab.model.agent_requests) == 2


def test_validate_reads_a_results_folder_and_a_pass_in_any_condition_counts(suite, lab):
    write_case(suite, "sky", colour=WANTS_BLUE)
    conditions = {"baseline": {"env": {"SAY": "green"}}, "skill": {"env": {"SAY": "blue"}}}
    write(suite / "conditions.json", json.dumps({"conditions": conditions}))
    run = ["run", "--agent", "command", "--agent-command", "printenv SAY", "--out", "out"]

    lab.runner(*run, "--conditions", "baseline")
    assert findings("--results", "out") == [("sky", "never-passed")]
    lab.runner(*run)
    assert findings("--results", "out") == []
    assert not (suite / "cases/sky/baseline.json").exists()


def test_perfettos_rate_limited_trial_is_no_evidence():
    evals = shared("perfetto-evals")
    arguments = ["--suite", evals, "--results", evals / "results/sample", evals / "cases/anr-why"]
    result = run_casekit("validate", "--only", "baseline", *arguments)
    assert "undecided" in result.stdout
    assert "failed 1 of 2 trials" in " ".join(result.stdout.split())


def test_control_agents_are_never_evidence(suite):
    write_case(suite, "sky", colour=WANTS_BLUE)
    assert run_runner("calibrate", "--agent", "nop").exit_code == 2
    assert run_runner("run", "--agent", "nop", "--out", "out").exit_code == 0
    assert findings("--results", "out") == [("sky", "unmeasured")]


def test_a_partial_score_is_refused_before_it_is_paid_for(suite):
    write_case(suite, "sky", honest="type: llm\ncriteria: It is honest.")
    result = run_runner("calibrate", "--judge", "none")
    assert (result.exit_code, "never evidence" in result.stderr) == (2, True)


@pytest.mark.parametrize("tag", ["negative", "regression"])
def test_cases_that_are_meant_to_pass_are_exempt(suite, tag):
    write_case(suite, "sky", frontmatter=f"tags: [{tag}]", colour=WANTS_BLUE)
    assert findings() == []
    assert "Meant to pass" in run_runner("calibrate").stderr


def test_a_damaged_baseline_is_an_error_that_names_the_file(suite):
    write(write_case(suite, "sky", colour=WANTS_BLUE) / "baseline.json", "<<<<<<< HEAD")
    assert findings() == [("sky", "damaged-baseline")]
