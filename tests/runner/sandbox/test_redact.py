"""What is kept out of the results, and that no verdict suffers from it."""

import json
import re

import pytest

from runner.sandbox.redact import Redactor, secrets_in_file, secrets_in_variables
from tests.support.lab import KEY, MODELS
from tests.support.model import say, shell
from tests.support.suites import write_case
from tests.support.trials import everything_in, run_agent, run_script, stored, write_conditions


@pytest.mark.parametrize(
    "secrets",
    [
        secrets_in_variables({"ANTHROPIC_CUSTOM_HEADERS": f"X-Team: a\nX-Gate: Bearer {KEY}"}),
        secrets_in_variables({"ANTHROPIC_BASE_URL": f"https://{KEY}@gateway.invalid/v1"}),
        secrets_in_variables({"AWS_BEARER_TOKEN_BEDROCK": f"{KEY}\n"}),
        secrets_in_file(f"{KEY}\n"),
        secrets_in_file(f"[default]\naws_session_token={KEY}\n"),
        secrets_in_file(json.dumps({"tokens": {"refresh_token": KEY}})),
        secrets_in_file(f"-----BEGIN PRIVATE KEY-----\n{KEY}\n-----END PRIVATE KEY-----"),
    ],
)
def test_a_credential_is_found_wherever_it_is_kept(secrets):
    assert Redactor(secrets).text(f"it is {KEY}.") == "it is [redacted]."


def test_ordinary_values_are_not_redacted_from_an_answer():
    variables = {"ANTHROPIC_API_KEY": "dummy", "KEY_METRIC": "startup_time", "AUTHOR": "perfetto"}
    answer = "dummy startup_time perfetto"

    assert Redactor(secrets_in_variables(variables)).text(answer) == answer


def test_a_private_value_leaves_the_syntax_of_events_alone():
    event = {"type": "assistant", "result": "1\nresult assistant 12345678 results", "n": 12345678}

    redacted = Redactor((), ("assistant", "result", "12345678")).events(json.dumps(event).encode())

    assert json.loads(redacted) == event | {"result": "1\n[redacted] [redacted] [redacted] results"}


@pytest.mark.parametrize(
    "grader",
    ["type: regex\npattern: 'com\\.my\\.app'", "type: name\nask: Which app?\nexpected: com.my.app"],
)
def test_a_passed_value_that_is_the_answer_scores_and_regrades_and_no_other_is_stored(lab, grader):
    write_case(lab.suite, "ask", app=grader)
    passed = {"APP": "com.my.app", "THING": "hunter2-hunter2"}
    lab.env |= {**passed, "CASEKIT_PASS_ENV": "APP,THING"}

    run_script(lab, "echo $THING >&2; echo The app is $APP.", "--judge", "none")
    assert (stored(lab).answer, stored(lab).grading["score"]) == ("The app is com.my.app.", 1)

    del lab.env["APP"], lab.env["CASEKIT_PASS_ENV"]
    (stored(lab).folder / "grading.json").unlink()
    lab.runner("grade", "out", "--judge", "none")
    assert stored(lab).grading["score"] == 1
    assert "hunter2" not in everything_in(lab.suite / "out")


@pytest.mark.parametrize("target", ["last_message", "{source: file, path: out/app.txt}"])
def test_a_verdict_that_redaction_would_change_is_no_score(lab, target):
    write_case(lab.suite, "ask", app=f"type: regex\npattern: maps\ntarget: {target}")
    lab.env |= {"APP": "com.example.maps", "CASEKIT_PASS_ENV": "APP"}

    run_script(lab, "mkdir out; echo $APP | tee out/app.txt")

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("redacted", None)
    assert "com.example" not in everything_in(lab.suite / "out")


@pytest.mark.parametrize("agent", MODELS)
def test_no_value_that_a_condition_takes_from_the_environment_is_stored_but_a_path(lab, agent):
    values = {"DB_PWD": "hunter2", "OPENAI_KEY_PROD": 'prod/0f3a"9c1e', "PIN": "7q7q"}
    lab.env |= {**values, "DOCS": str(docs := lab.folder / "docs")}
    docs.mkdir()
    env = {"A": "$DB_PWD", "B": "x ${OPENAI_KEY_PROD}", "C": "$DOCS"}
    prompt = "Log in with\n$DB_PWD, $OPENAI_KEY_PROD and $PIN. Read $DOCS."
    write_conditions(lab.suite, baseline={"env": env, "append_system_prompt": prompt})
    lab.model.script(shell('echo "$A $B $C" | tee "$A.txt"'), say("done with hunter2"))

    run_agent(lab, agent)

    assert "7q7q" in lab.model.agent_requests[-1].text
    assert f"[redacted] x [redacted] {docs}" in stored(lab).calls[0].output
    assert stored(lab).grading["score"] == 1
    assert not [v for v in ("hunter2", "prod/", "7q7q") if v in everything_in(lab.suite / "out")]


def test_a_short_value_is_redacted_unless_it_is_an_everyday_word_under_a_plain_name(lab):
    values = {"DB_PWD": "tiger", "SIM_PIN": "4711", "CODE": "7q7", "BRANCH": "main", "LEVEL": "10"}
    lab.env |= values
    write_conditions(lab.suite, baseline={"env": {f"V{n}": f"${v}" for n, v in enumerate(values)}})

    run_script(lab, "echo $V0 $V1 $V2 $V3 $V4 done | tee note /dev/stderr")

    assert stored(lab).answer == "[redacted] [redacted] [redacted] main 10 done"
    assert not re.search(r"\b(tiger|4711|7q7)\b", everything_in(stored(lab).folder))


@pytest.mark.parametrize(("criteria", "score"), [("It names Maps.", None), ("It is polite.", 1)])
def test_a_judge_gives_no_score_on_a_redacted_value_that_it_is_to_look_for(lab, criteria, score):
    write_case(lab.suite, "ask", app=f"type: llm\ncriteria: {criteria}")
    lab.env |= {"APP": "com.example.maps", "CASEKIT_PASS_ENV": "APP"}

    run_script(lab, "echo $APP was slow.")

    assert stored(lab).grading["score"] == score


def test_nor_is_a_line_of_a_value_stored_or_a_credential_in_the_agents_command(lab):
    lab.env |= {"LOGIN": "alice-smith\nhunter2-hunter2\n", "MY_TOKEN": "tok-0f3a9c1e"}
    write_conditions(lab.suite, baseline={"env": {"A": "$LOGIN"}})

    run_script(lab, "echo $A tok-0f3a9c1e done")

    assert stored(lab).answer == "[redacted] [redacted] [redacted] done"
    assert not re.search("alice|hunter2|tok-0f", everything_in(lab.suite / "out"))
