import json
import shutil
from pathlib import Path

import pytest

from casekit.suite.schema import validator
from tests.support.model import error, say, shell, verdict
from tests.support.parts import shared
from tests.support.runs import read, scores, write_conditions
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


def hinted(suite, case, hint="Look at the horizon.", more=""):
    write_case(suite, case, f"Case {case}.", f"hint: {hint}\n{more}", colour=WANTS_BLUE)


def ratings(suite):
    cases = sorted(path.parent.name for path in suite.glob("cases/*/baseline.json"))
    return {case: evidence(suite, case)[0]["verdict"] for case in cases}


def test_guided_trials_tell_the_four_kinds_of_case_apart(suite, lab):
    # For each case: the calls and the answer without the hint, and with it.
    plays = {
        "informative": ((0, "green"), (0, "blue")),
        "unsolved": ((0, "green"), (0, "green")),
        "costly": ((5, "blue"), (1, "blue")),
        "too-easy": ((0, "blue"), (0, "blue")),
    }
    for case in plays:
        hinted(suite, case)

    def route(request):
        case = next(case for case in plays if f"Case {case}." in request.text)
        calls, answer = plays[case]["Look at the horizon." in request.text]
        return shell("true") if request.turn < calls else say(answer)

    lab.model.route = route
    done = lab.runner("calibrate")

    assert done.returncode == 0, done.stderr
    assert ratings(suite) == {case: case for case in plays}
    assert trials(suite) == 2 + 2 + 5 + 5 + 4 * 3
    assert "with the hint it passed 3 of 3, for 0.2x the tool calls" in done.stdout
    assert findings() == [("too-easy", "too-easy"), ("unsolved", "unsolved")]
    assert "too-easy" in lab.runner("calibrate").stdout and trials(suite) == 26
    assert "no verdict changed" in lab.runner("grade", *suite.glob("results/*")).stdout

    planned = lab.runner("run", "--informative", "--dry-run").stdout
    assert [case for case in plays if f" {case} " in planned] == ["informative", "costly"]
    assert lab.runner("run", "--informative", "--model", "other", "--dry-run").returncode == 2


ROWS = "SELECT 'rows: ' || count(*) AS n FROM trace_bounds"
QUERY = shell(f'trace_processor query t.pftrace "{ROWS}"')


def write_case_with_a_trace(suite, hint=""):
    run_casekit("synth", "anr", "--out", "t.pftrace")
    counts = "type: regex\npattern: 'rows: 1\\b'"
    write_case(suite, "rows", frontmatter=f"files: ['{{evals}}/t.pftrace']\n{hint}", counts=counts)
    write_conditions(suite, {"baseline": {}, "baseline-tp": {"tools": ["trace_processor"]}})


@pytest.mark.parametrize("guesses", ["never", "at once", "after a try"])
def test_an_agent_that_cannot_open_the_trace_never_makes_a_case_informative(suite, lab, guesses):
    write_case_with_a_trace(suite, "hint: Count the rows of trace_bounds.")

    def route(request):
        if "Count the rows" not in request.text:
            return say("I do not know.")
        if request.turn == 0 and guesses != "at once":
            return QUERY
        knows = guesses != "never" or "rows: 1" in request.text
        return say("rows: 1" if knows else "I cannot open it.")

    lab.model.route = route
    lab.runner("calibrate", "--conditions", "baseline")
    assert (ratings(suite), findings()) == ({"rows": "unsolved"}, [("rows", "unsolved")])
    if guesses == "never":
        assert "informative  baseline-tp" in lab.runner("calibrate").stdout
        assert findings() == []


def test_nor_one_that_has_no_hint(suite, lab):
    write_case_with_a_trace(suite)
    lab.model.script(QUERY, say("I do not know."))

    said = lab.runner("calibrate", "--conditions", "baseline,baseline-tp").stdout

    found = {entry["condition"]: entry["verdict"] for entry in evidence(suite, "rows")}
    assert found == {"baseline": "unsolved", "baseline-tp": "informative"}
    assert said.count("without a trace_processor") == 1


def test_a_new_hint_is_measured_without_paying_for_the_baseline_again(suite, scripted):
    scripted()
    for number, hint in enumerate(("Look up.", "Look down.")):
        write_case(suite, "sky", "What colour is the sky?", f"hint: {hint}", colour=WANTS_BLUE)
        assert findings() == [("sky", "stale")]
        scripted()
        assert findings() == [("sky", "unsolved")]
        assert len(list(suite.glob("results/*/.outdated/*/*/*/run-*"))) == 3 * number
    assert not list(suite.glob("results/*/*/*/run-*/attempts"))


def test_evidence_from_another_conditions_file_holds_until_that_file_changes(suite, scripted):
    other = write(suite / "other.json", '{"conditions": {"baseline": {"env": {"MODE": "a"}}}}')
    scripted("--conditions-file", other)
    assert findings() == [("sky", "never-passed")]
    write(other, '{"conditions": {"baseline": {"env": {"MODE": "b"}}}}')
    assert findings() == [("sky", "stale")]


def test_timeouts_under_a_shorter_limit_are_no_evidence_under_a_longer_one(suite, agent):
    calibrate = ("calibrate", *agent.arguments[1:])
    agent.does("sleep 60")
    assert "informative" in run_runner(*calibrate, "--timeout", 0.2).stdout
    assert agent.run("--informative").exit_code == 2
    agent.does("echo yes")
    assert "too-easy" in run_runner(*calibrate, "--timeout", 100).stdout


def test_evidence_and_trials_of_the_first_release_still_hold(suite):
    shutil.copytree(Path(__file__).parent / "data/first-release", suite, dirs_exist_ok=True)
    command = ("--agent", "command", "--agent-command", "echo green", "--no-sandbox")

    assert findings() == findings("--results", "old") == [("sky", "never-passed")]
    assert "informative" in run_runner("calibrate", *command).stdout
    assert not (suite / "results").exists()
    assert run_runner("run", *command, "--informative", "--dry-run").exit_code == 0
    assert "scores 0.00" in run_runner("report", "old").stdout
    assert "program was not recorded" in run_runner("run", *command, "--out", "old").stderr
    write_case(
        suite,
        "sky",
        "What colour is the sky?",
        "files: [sky.txt]",
        colour="type: regex\npattern: green",
    )
    assert run_runner("grade", "old").exit_code == 0
    assert scores(suite / "old") == [1, 1]


@pytest.mark.usefixtures("two_cases")
def test_one_version_of_the_cli_stands_behind_a_cases_evidence(suite, lab):
    lab.runner("calibrate", "--cases", "hard")
    for path in suite.glob("results/*/*/*/run-*/meta.json"):
        write(path, json.dumps({**read(path), "cli_version": "0.0.1"}))

    write_case(suite, "hard", "What colour is the lake?", colour="type: regex\npattern: azure")
    assert "informative" in lab.runner("calibrate", "--cases", "hard").stdout
    assert len(lab.model.agent_requests) == 2

    write_case(suite, "hard", "What colour is the lake?", "hint: Look down.")
    refused = lab.runner("calibrate", "--cases", "hard", "--out", *suite.glob("results/*"))
    assert (refused.returncode, "trials by claude 0.0.1" in refused.stderr) == (2, True)
    assert "unsolved" in lab.runner("calibrate", "--cases", "hard").stdout
    assert len(list(suite.glob("results/*/.outdated/1/baseline/hard/run-*"))) == 2
    assert len(lab.model.agent_requests) == 2 + 2 + 3


def test_an_unconfirmed_verdict_is_no_evidence_and_ends_the_spending(suite, agent):
    write_case(suite, "a", says="type: number\nask: How long did it take?\nexpected: 156\nunit: ms")
    agent.does("echo 'It took 156 ms. It took 900 ms on the whole.'")

    result = run_runner("calibrate", *agent.arguments[1:], "--judge", "none")

    assert "unmeasured" in result.stdout and "unconfirmed verdict is no evidence" in result.stderr
    assert len(agent.prompts) == 2


def test_informative_selects_no_case_by_another_agents_evidence_or_by_stale(suite, agent):
    agent.does("echo no")
    run_runner("calibrate", *agent.arguments[1:])
    select = ("--informative", "--dry-run")

    assert agent.run(*select).exit_code == 0
    assert agent.run(*select, "--agent-command", "echo no").exit_code == 2
    write_case(suite, "a", "Another question?")
    assert agent.run(*select).exit_code == 2
