import json
import shlex
import sys

import pytest

from tests.support.suites import write, write_case
from tests.support.trials import SAYS_DONE, run_agent, run_hurried, run_script, stored


def test_a_script_in_a_virtualenv_gets_the_prompt_and_gives_the_answer(lab):
    write_case(lab.suite, "ask", "Is it “done”?", done=SAYS_DONE)
    write(lab.suite / "agent.py", "import sys, msgspec\nprint(sys.stdin.read().upper())")

    result = run_agent(lab, "command", "--agent-command", shlex.join([sys.executable, "agent.py"]))

    assert (result.returncode, stored(lab).answer) == (0, "IS IT “DONE”?"), result.stderr
    assert stored(lab).grading["indicators"]["cost_usd"] is None


def test_a_file_that_the_command_names_stays_hidden(lab):
    diary = write(lab.home / "diary", "planted")

    run_agent(lab, "command", "--agent-command", f"cat {diary}")

    assert "No such file" in stored(lab).meta["detail"]


def test_a_program_that_fails_has_no_score(lab):
    result = run_script(lab, "echo done; echo broken >&2; exit 3")

    assert (result.returncode, stored(lab).grading["score"]) == (1, None)
    assert "exit code 3. broken" in stored(lab).grading["reason"]


def test_a_program_that_uses_up_its_time_is_scored_on_what_it_had_said(lab):
    script = shlex.join(["bash", "-c", "printf 'done \\xff'; sleep 600; echo late"])

    run_hurried(lab, "command", {"done": 1000}, "--agent-command", script)

    assert (stored(lab).answer, stored(lab).grading["limit"]) == ("done \ufffd", "time")


CALL = {"type": "call", "name": "Bash", "input": {"command": "tp -q a.sql"}, "output": "1"}
USAGE = {"type": "usage", "input_tokens": 90, "output_tokens": 7, "cost_usd": 0.25, "model": "m"}


def reporting(*events):
    lines = "".join(f"{json.dumps(event)}\n" for event in events)
    return f'printf %s {shlex.quote(lines)} >>"$CASEKIT_EVENTS"; echo done'


def test_a_program_reports_its_calls_and_tokens(lab):
    write_case(lab.suite, "ask", queried="type: bash\npattern: a.sql")

    run_script(lab, reporting(CALL, USAGE, CALL, {**USAGE, "cached_input_tokens": 80}))

    trial = stored(lab)
    names = ("tool_calls", "input_tokens", "cached_input_tokens", "output_tokens", "cost_usd")
    assert [trial.grading["indicators"][name] for name in names] == [2, 180, 80, 14, 0.5]
    assert (trial.answer, trial.grading["score"], trial.meta["answering_model"]) == ("done", 1, "m")


@pytest.mark.parametrize(("script", "calls"), [("echo done", None), (reporting(), 0)])
def test_calls_that_were_not_recorded_differ_from_none(lab, script, calls):
    run_script(lab, script)

    assert stored(lab).grading["indicators"]["tool_calls"] == calls


def test_a_misspelt_event_is_named_and_not_dropped(lab):
    run_script(lab, reporting(CALL, {"type": "usage", "inputTokens": 9}))

    assert stored(lab).grading["score"] is None
    assert "line 2 of $CASEKIT_EVENTS" in stored(lab).grading["reason"]
    assert "inputTokens" in stored(lab).grading["reason"]


def test_tokens_that_would_have_a_negative_price_are_refused(lab):
    usage = {"type": "usage", "input_tokens": 5, "cached_input_tokens": 900, "output_tokens": 1}
    run_script(lab, reporting(usage))

    assert "input_tokens must include the cache's" in stored(lab).grading["reason"]
