import shlex
import sys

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
