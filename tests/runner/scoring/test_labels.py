import pytest

from casekit.errors import CasekitError
from casekit.suite.schema import validator
from runner.api.label import label
from tests.support.runs import JUDGED, gradings, outcomes, read, scores
from tests.support.suites import run_runner, snapshot, write_case

TRIAL = "baseline/a/run-0"


def labelled(agent):
    (result,) = gradings(agent.out)[TRIAL]["graders"]
    return result["passed"], result["label"] and (
        result["label"]["replaced"],
        result["label"]["why"],
    )


def test_a_label_changes_the_score_and_the_reports_and_keeps_what_it_replaced(agent):
    agent.run("--runs", 2)
    result = run_runner("label", agent.out / TRIAL, "says", "fail", "--why", "It only guessed.")
    assert result.stdout == "says: pass -> fail. The trial scores 0.00.\n"
    assert (scores(agent.out), labelled(agent)) == ([0, 1], (False, (True, "It only guessed.")))
    assert read(agent.out / "aggregate.json")["conditions"]["baseline"]["a"]["score_mean"] == 0.5
    for name in ("grading", "labels"):
        validator(name).validate(read(agent.out / TRIAL / f"{name}.json"))
    label(agent.out / TRIAL, "says", "fail", why="Still no.")
    assert labelled(agent) == (False, (True, "Still no."))


def test_a_label_that_is_deleted_no_longer_counts(agent):
    agent.run("--runs", 1)
    label(agent.out / TRIAL, "says", "fail", why="No.")
    (agent.out / TRIAL / "labels.json").unlink()
    run_runner("grade", "out")
    assert (scores(agent.out), labelled(agent)) == ([1], (True, None))


def test_a_label_outlasts_grade_and_resume_but_not_another_answer(agent, suite):
    agent.run("--runs", 1)
    label(agent.out / TRIAL, "says", "fail", why="No.")
    write_case(suite, "a", says="type: regex\npattern: 'ye+s'")
    assert "no verdict changed" in run_runner("grade", "out").stdout
    write_case(suite, "a", says="type: regex\npattern: 'y+es'")
    agent.run("--runs", 1)
    assert (scores(agent.out), len(agent.prompts)) == ([0], 1)
    transcript = agent.out / TRIAL / "transcript.jsonl"
    transcript.write_text(transcript.read_text().replace("yes", "yes indeed"))
    run_runner("grade", "out")
    assert labelled(agent) == (True, None)


def test_deleting_the_labels_brings_the_graders_verdict_back(agent):
    agent.run("--runs", 1)
    label(agent.out / TRIAL, "says", "fail", why="No.")
    run_runner("grade", "out")
    (agent.out / TRIAL / "labels.json").unlink()
    assert "says: fail -> pass" in run_runner("grade", "out").stdout


def test_labels_settle_an_ungraded_trial_and_the_judge_is_not_asked_again(agent, suite, server):
    write_case(suite, "a", one=JUDGED, two=JUDGED + " Really.")
    server.reply = lambda body: "No idea."
    agent.run("--runs", 1, "--retries", 0, *server.flags)
    assert label(agent.out / TRIAL, "one", "pass", why="It does.").reason.startswith("two: ")
    assert label(agent.out / TRIAL, "two", "fail", why="Not really.").score == pytest.approx(2 / 3)
    assert agent.run("--runs", 1, *server.flags).exit_code == 0
    assert (outcomes(agent.out), len(server.requests)) == (["scored"], 2)
    assert gradings(agent.out)[TRIAL]["grading_key"]


@pytest.mark.parametrize(
    ("trial", "grader", "verdict", "why", "says"),
    [
        (TRIAL, "sayz", "pass", "x", "no grader `sayz`. It has `says`"),
        (TRIAL, "says", "yes", "x", "Give pass or fail"),
        (TRIAL, "says", "pass", " ", "needs its reason"),
        ("baseline/a", "says", "pass", "x", "no graded trial"),
        ("baseline/a/run-1", "says", "pass", "x", "ended in a fault"),
    ],
)
def test_a_label_that_cannot_be_given_changes_nothing(agent, trial, grader, verdict, why, says):
    agent.run("--runs", 1)
    agent.does("exit 3")
    agent.run("--runs", 2, "--retries", 0)
    before = snapshot(agent.out)
    with pytest.raises(CasekitError, match=says):
        label(agent.out / trial, grader, verdict, why=why)
    assert snapshot(agent.out) == before
