import json
import re

import pytest

from casekit.errors import CasekitError
from runner.api.audit import audit
from runner.api.label import label
from tests.support.runs import JUDGED
from tests.support.suites import run_runner, snapshot, write_case

RIGHT = [f"The app hung for {seconds} s." for seconds in range(5, 25)]
EXAMPLES = f"{JUDGED}\nexamples: {json.dumps({'pass': RIGHT, 'fail': ['All was well.']})}"


def answer_in(body):
    return re.search(r"(?s)<answer-\w+>\n(.*)\n</answer-", body["messages"][1]["content"])[1]


def judging(passes):
    return lambda body: json.dumps({"evidence": "scripted", "pass": passes(answer_in(body))})


def run_audit(server, *results):
    return audit(*results, judge="openai-compatible", judge_model="m", judge_url=server.url)


@pytest.fixture(autouse=True)
def case(agent, suite):
    (suite / "cases/a/graders/says.md").unlink()
    write_case(suite, "a", "Did it hang?", hung=EXAMPLES)


def test_a_judge_that_is_right_passes_and_nothing_is_written(server, suite):
    server.reply = judging(lambda answer: "hung" in answer)
    before = snapshot(suite)
    result = run_runner("audit", *server.flags)
    assert result.exit_code == 0, result.output
    assert re.search(r"judge +right answers +20 of 20 +100% +84% to 100%", result.stdout)
    assert all("QUESTION:\nDid it hang?" in prompt for prompt in server.prompts)
    assert snapshot(suite) == before


@pytest.mark.parametrize(
    ("verdict", "miss"), [(True, "passed a wrong answer"), (False, "failed a right answer")]
)
def test_a_judge_with_one_verdict_for_everything_fails(server, verdict, miss):
    server.reply = judging(lambda answer: verdict)
    result = run_runner("audit", *server.flags)
    assert result.exit_code == 1
    assert result.stdout.count(f"a/hung: the judge {miss}") == (1 if verdict else 20)


def test_a_judge_that_met_no_wrong_answer_does_not_pass(server, suite):
    write_case(suite, "a", hung=f"{JUDGED}\nexamples: {{pass: [It hung.]}}")
    found = run_audit(server)
    assert (found.passed, found.misses, found.untested) == (False, [], ["a/hung"])


def test_peoples_labels_are_answers_too(server, agent):
    server.reply = judging(lambda answer: "hung" in answer)
    agent.does("echo It never hung.")
    agent.run("--runs", 1, *server.flags)
    label(agent.out / "baseline/a/run-0", "hung", "fail", why="It says the opposite.")
    (miss,) = run_audit(server, agent.out).misses
    assert (miss.answer, miss.source) == ("It never hung.", "the label of out/baseline/a/run-0")


def test_a_reader_that_finds_no_claim_fails(server, suite):
    took = "type: number\nask: How long?\nunit: ms\nexpected: 156.5"
    write_case(suite, "a", hung=f"{took}\nexamples: {{pass: [156.5 ms], fail: [20 ms]}}")
    server.reply = lambda body: '{"claims": [{"ask": 1, "status": "none"}]}'
    (low,) = run_audit(server).shortfalls
    assert (low.role, low.should_pass, low.agreed) == ("reader", True, 0)


def test_a_reply_that_is_no_verdict_is_a_miss_and_a_dead_server_is_an_error(server):
    server.reply = lambda body: "Hm."
    assert {miss.passed for miss in run_audit(server).misses} == {None}
    server.reply = lambda body: (401, {})
    with pytest.raises(CasekitError, match="no working login"):
        run_audit(server)


def test_a_suite_with_nothing_to_test_is_an_error(server, suite):
    write_case(suite, "a", hung=JUDGED)
    result = run_runner("audit", *server.flags)
    assert result.exit_code == 2 and "nothing to audit" in result.stderr
