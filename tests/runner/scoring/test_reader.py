"""The reader: a real model's replies to real answers, and whole runs with a scripted model."""

import json
import re
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from casekit.grading.check import Work
from casekit.grading.score import grade_all
from casekit.grading.types import parse_check
from casekit.suite.schema import validator
from runner.scoring.reader import parse_claims
from tests.support.parts import shared
from tests.support.runs import gradings, outcomes, read, scores, write_conditions
from tests.support.suites import run_runner, write_case

ANSWER = "It took 156.5 ms in bindApplication. Summing by name gives 424 ms, which overstates it."
TOOK = "type: number\nask: How long did it take?\nunit: ms\nexpected: {}"
PHASE = "type: name\nask: Which phase was longest?\nexpected: bindApplication"
TRIAL = "baseline/b/run-0"

CLAIMS = {
    "How long did it take?": ("156.5 ms", "It took 156.5 ms"),
    "Which phase was longest?": ("bindApplication", "in bindApplication"),
}


def reading(claims):
    """A model that gives these values and quotes to the asks that it is sent."""

    def reply(body):
        asks = re.findall(r"(?m)^(\d+)\. (.*)", body["messages"][1]["content"].split("ASKS:")[-1])
        found = [
            {"ask": int(number), "quote": quote, "status": "value"}
            | {"items": [{"quote": quote, "value": value, "number": ""}]}
            for number, ask in asks
            for value, quote in [claims[ask]]
        ]
        return json.dumps({"claims": found})

    return reply


@pytest.fixture
def run(agent, suite, server):
    write_case(suite, "b", "Why was the start slow?", took=TOOK.format(156.5))
    agent.does(f"echo '{ANSWER}'")
    server.reply = reading(CLAIMS)
    return lambda *flags: agent.run("--cases", "b", "--runs", 1, *server.flags, *flags)


def result(suite, name="took"):
    return next(g for g in gradings(suite / "out")[TRIAL]["graders"] if g["name"] == name)


def json_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_a_capable_models_replies_give_every_real_value_its_right_verdict():
    """The model filled in the reader's prompts with no sight of the labels."""
    recorded = json_lines(Path(__file__).parent / "data/reader_replies.jsonl")
    replies = {(each["line"], each["answer"]): each["reply"] for each in recorded}
    wanted, given = [], []
    for line, question in enumerate(json_lines(shared("answers/answers.jsonl"))):
        for number, answer in enumerate(question["answers"]):
            checks = (parse_check({"type": "number", **value}) for value in answer["values"])
            verdicts = grade_all(
                [SimpleNamespace(check=check) for check in checks],
                Work.of_answer(answer["text"], question["question"]),
                reader=lambda request, key=(line, number): parse_claims(request, replies[key]),
            )
            wanted += [value["passes"] for value in answer["values"]]
            given += [verdict.passed for verdict in verdicts]
    assert (len(given), given) == (44, wanted)


def test_one_call_has_the_question_the_answer_and_the_asks_and_no_expected_value(
    run, suite, server
):
    write_case(suite, "b", "Why slow?", took=TOOK.format(987.25), phase=PHASE + "Extra")
    run()
    (request,) = server.requests
    sent = json.dumps(request["body"])
    assert all(text in sent for text in ("Why slow?", ANSWER, *CLAIMS))
    assert "987" not in sent and "Extra" not in sent


def test_a_value_that_is_only_mentioned_fails_and_what_was_said_is_stored(run, suite):
    write_case(suite, "b", took=TOOK.format(424))
    assert run().exit_code == 0
    took = result(suite)
    assert (took["passed"], took["said"], took["said_number"]) == (False, "156.5 ms", 156.5)
    assert took["expected"].startswith("424 ms")
    for name in ("grading", "verdicts"):
        validator(name).validate(read(suite / "out" / TRIAL / f"{name}.json"))


def test_a_new_expected_value_is_free_and_only_a_new_ask_is_paid_for(run, suite, server):
    run()
    write_case(suite, "b", "Why was the start slow?", took=TOOK.format(170))
    assert "took: pass -> fail" in run_runner("grade", "out").stdout
    write_case(suite, "b", "Why was the start slow?", took=TOOK.format("170\ntolerance: 10%"))
    run()
    assert (scores(suite / "out"), len(server.requests)) == ([1], 1)
    write_case(suite, "b", "Why was the start slow?", phase=PHASE)
    run_runner("grade", "out", *server.flags)
    assert (scores(suite / "out"), len(server.requests)) == ([1], 2)
    assert "Which phase" in server.prompts[1] and "How long" not in server.prompts[1]


def test_skip_llm_uses_stored_claims_and_leaves_a_new_ask_to_the_rules(run, suite, server):
    run()
    write_case(suite, "b", "Why was the start slow?", took=TOOK.format(424), phase=PHASE)
    run_runner("grade", "out", "--skip-llm")
    assert (result(suite)["said"], result(suite, "phase")["passed"]) == ("156.5 ms", True)
    assert (gradings(suite / "out")[TRIAL]["grading_key"], len(server.requests)) == (None, 1)


@pytest.mark.parametrize(
    "bad",
    [
        reading({"How long did it take?": ("156.5 ms", "The start lasted 156.5 ms")}),
        reading({"How long did it take?": ("156.5 ms", "Summing by name gives 424 ms")}),
        lambda body: '{"claims": []}',
        lambda body: '{"pass": true, "evidence": "trust me"}',
    ],
    ids=["invented-quote", "value-not-in-quote", "no-claim", "a-verdict"],
)
def test_a_reply_that_fails_the_checks_is_ungraded_and_asked_again(run, agent, suite, server, bad):
    server.reply = bad
    assert run("--retries", 1).exit_code == 1
    assert (outcomes(suite / "out"), len(server.requests)) == (["ungraded"], 2)
    server.reply = reading(CLAIMS)
    assert run().exit_code == 0
    assert (scores(suite / "out"), len(server.requests), len(agent.prompts)) == ([1], 3, 1)


def test_one_bad_claim_loses_no_other_and_a_label_settles_it(run, suite, server):
    write_case(suite, "b", phase=PHASE)
    server.reply = reading(CLAIMS | {"Which phase was longest?": ("bindApplication", "made up")})
    assert run("--retries", 1).exit_code == 1
    assert (result(suite)["passed"], result(suite, "phase")["passed"]) == (True, None)
    assert ["How long" in prompt for prompt in server.prompts] == [True, False]
    assert "runner label settles" in (suite / "out/report.md").read_text()
    run_runner("label", f"out/{TRIAL}", "phase", "pass", "--why", "it says so")
    assert (scores(suite / "out"), run().exit_code, len(server.requests)) == ([1], 0, 2)


def test_a_bad_claim_of_an_unscored_grader_costs_no_score(run, suite, server):
    write_case(suite, "b", phase=f"{PHASE}\nscored: false")
    server.reply = reading(CLAIMS | {"Which phase was longest?": ("bindApplication", "made up")})
    assert (run().exit_code, scores(suite / "out")) == (0, [1])


def test_a_name_needs_its_own_number_also_from_stored_claims(run, suite):
    phase = PHASE.replace("bindApplication", "[inflate, bindApplication]")
    took = TOOK.format("[156.5, 424]\nof: {inflate: 156.5, bindApplication: 424}")
    write_case(suite, "b", took=took, phase=phase)
    run()
    assert (result(suite)["passed"], result(suite)["expected"]) == (False, "424 ms ± 1%")
    write_case(suite, "b", took=f"{took}\ntolerance: 2%", phase=phase)
    run_runner("grade", "out", "--skip-llm")
    assert (result(suite)["passed"], result(suite)["expected"]) == (False, "424 ms ± 2%")


def test_a_value_that_is_only_mentioned_cannot_pass_the_gate_unread(agent, suite):
    write_case(suite, "b", took=TOOK.format(424))
    for out, answer in (("old", "It took 424 ms."), ("new", ANSWER)):
        write_conditions(suite, {"baseline": {"env": {"VERSION": out}}})
        agent.does(f"echo '{answer}'")
        agent.run("--cases", "b", "--runs", 6, "--judge", "none", "--out", out)
    assert scores(suite / "new") == [1] * 6
    gate = run_runner("compare", "old", "new", "--fail-on-regression")
    assert (gate.exit_code, "unconfirmed verdicts on b" in gate.stderr) == (2, True)


@pytest.mark.parametrize("votes", [2, 3])
def test_the_majority_of_the_votes_verdicts_wins(run, suite, server, votes):
    wrong = reading({"How long did it take?": ("424 ms", "gives 424 ms")})
    replies = [wrong, reading(CLAIMS), reading(CLAIMS)]
    server.reply = lambda body: replies.pop(0)(body)
    run("--judge-votes", votes)
    assert (result(suite)["passed"], replies) == (True, [])
    assert "votes split 2 to 1" in result(suite)["evidence"]


def test_one_asks_third_vote_is_no_vote_for_another(run, suite, server):
    run("--judge-votes", 2)
    write_case(suite, "b", "Why was the start slow?", phase=PHASE)
    wrong = reading({"Which phase was longest?": ("Summing", "Summing by name")})
    replies = [wrong, reading(CLAIMS), reading(CLAIMS)]
    server.reply = lambda body: replies.pop(0)(body)
    run("--judge-votes", 2)
    stored = read(path := suite / "out" / TRIAL / "verdicts.json")
    item = {"value": "424 ms", "quote": "gives 424 ms", "number": ""}
    stored["verdicts"][0]["claims"][1]["items"] = [item]
    path.write_text(json.dumps(stored))
    run("--judge-votes", 2)
    assert "votes split 1 to 1" in result(suite)["evidence"]
    assert "votes split 2 to 1" in result(suite, "phase")["evidence"]


def test_the_readers_cost_comes_from_the_suites_prices(run, suite):
    write_conditions(suite, {"baseline": {}}, prices={"m": {"input": 1000, "output": 10_000}})
    write_case(suite, "b", phase=PHASE)
    run()
    stored = read(suite / "out" / TRIAL / "verdicts.json")["verdicts"]
    assert [entry["cost_usd"] for entry in stored] == [pytest.approx(0.5), 0]


def test_another_server_is_another_judge(run, server, servers):
    run()
    other = servers()
    other.reply = reading(CLAIMS)
    run("--judge-url", other.url)
    run()
    assert (len(server.requests), len(other.requests)) == (1, 1)


def test_a_pause_that_the_server_asks_for_is_kept(run, suite, server):
    times = []

    def reply(body):
        times.append(time.monotonic())
        return (429, {"Retry-After": "0.5"}) if len(times) == 1 else reading(CLAIMS)(body)

    server.reply = reply
    run()
    assert scores(suite / "out") == [1]
    assert times[1] - times[0] >= 0.5


@pytest.mark.parametrize(("control", "score"), [("oracle", 1), ("fabricator", 0), ("nop", 0)])
def test_a_control_states_its_claims_with_no_model(suite, server, control, score):
    trap = "type: number\nask: How much GPU time?\nunit: ms\nexpected: unknown"
    write_case(suite, "b", took=TOOK.format(156.5), trap=trap)
    run_runner("run", "--agent", control, "--runs", 1, "--out", "out", *server.flags)
    assert (scores(suite / "out"), server.requests) == ([score], [])
