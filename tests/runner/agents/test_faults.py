"""Faults that a CLI hides, or reports as another, are never a score."""

import json

import pytest

from casekit.grading.transcript import ToolCall, Transcript
from runner.agents import faults
from runner.agents.session import Session
from runner.outcome import RULES, Action, Ending
from tests.support.lab import MODELS
from tests.support.model import call, error, say, shell
from tests.support.sessions import session_of
from tests.support.suites import write, write_case
from tests.support.trials import SAYS_DONE, run_agent, stored, write_conditions

every_cli = pytest.mark.parametrize("agent", MODELS)

TASK = "Helper, look."

DELEGATE = {
    "claude": [call("Agent", description="Look", prompt=TASK, run_in_background=False)],
    "codex": [
        call("collaboration.spawn_agent", task_name="look", message=TASK),
        call("collaboration.wait_agent", timeout_ms=60_000),
    ],
    "gemini": [call("invoke_agent", agent_name="generalist", prompt=TASK)],
}


def run_with_subagent(lab, agent, *its_steps, delegate=None):
    main, left = [shell("echo main"), *(delegate or DELEGATE[agent]), say("done")], list(its_steps)

    def route(request):
        if agent == "codex":  # Its subagent starts with a copy of the conversation.
            is_helper = "x-openai-subagent" in request.headers
        else:
            is_helper = "What happened?" not in request.text
        if is_helper:
            return left.pop(0) if left[1:] else left[0]
        return main[min(request.turn, len(main) - 1)]

    lab.model.route = route
    # Only Codex's default model has subagents.
    return run_agent(lab, agent, *(("--model", "gpt-6.2-sol") if agent == "codex" else ()))


@every_cli
@pytest.mark.parametrize(("status", "ending"), [(429, "rate_limit"), (529, "server_error")])
def test_an_error_of_the_api_that_ends_a_subagent_is_no_score(lab, agent, status, ending):
    result = run_with_subagent(lab, agent, error(status))

    trial = stored(lab)
    assert (result.returncode, trial.meta["ending"], trial.grading["score"]) == (1, ending, None)
    assert "in a subagent" in trial.meta["detail"]


def test_nor_is_one_that_ends_a_subagent_in_the_background(lab):
    behind = [call("Agent", description="Look", prompt=TASK, run_in_background=True)]

    run_with_subagent(lab, "claude", error(529), delegate=behind)

    assert stored(lab).meta["ending"] == "server_error"


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_a_subagents_calls_and_tokens_count_and_its_text_does_not(lab, agent):
    run_with_subagent(lab, agent, shell("echo helper"), say("An invented finding."))

    session = session_of(lab)
    shells = {c.output.strip(): c.by_subagent for c in session.transcript.calls if c.name == "Bash"}
    assert (stored(lab).answer, shells) == ("done", {"main": False, "helper": True})
    assert session.input_tokens == 150 * len(lab.model.requests)


@pytest.mark.parametrize(
    ("env", "says"),
    [
        ({"CLAUDE_CODE_SHELL_PREFIX": "/usr/bin/bwrap"}, "bwrap: "),
        ({"CLAUDE_CODE_SUBPROCESS_ENV_SCRUB": "1"}, "needed approval"),
    ],
    ids=["sandbox", "approval"],
)
def test_a_shell_that_the_clis_own_sandbox_keeps_from_starting_is_no_score(lab, env, says):
    write_conditions(lab.suite, baseline={"env": env})
    lab.model.script(shell("python3 -c 'print(1)'"), say("My shell does not work."))

    run_agent(lab, "claude")

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("broken_shell", None)
    assert says in stored(lab).meta["detail"]


@pytest.mark.parametrize("agent", ["codex", "gemini"])
def test_nor_is_a_shell_that_bwrap_keeps_from_starting(lab, agent):
    fails = f'[ -e "$HOME/.{agent}" ] && exec /usr/bin/bwrap --ro-bind /absent / true'
    start = write(lab.folder / "start.sh", fails)
    write_conditions(lab.suite, baseline={"env": {"BASH_ENV": start}})
    lab.model.script(shell("echo 1"), say("My shell does not work."))

    run_agent(lab, agent)

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("broken_shell", None)


NO_QUOTA = (
    "You exceeded your current quota, please check your plan and billing details. For more "
    "information, read the docs: https://platform.openai.com/docs/guides/error-codes/api-errors."
)


@every_cli
def test_an_account_without_quota_stops_the_run(lab, agent):
    kind = {"type": "insufficient_quota", "code": "insufficient_quota"}
    lab.model.script(error(429, NO_QUOTA, kind))

    result = run_agent(lab, agent, "--runs", 5, "--jobs", 1, "--retries", 2)

    assert (result.returncode, "no credit or quota left" in result.stderr) == (2, True)
    assert len(list(lab.suite.glob("out/*/*/run-*"))) == 1


@every_cli
def test_one_moderated_input_has_no_score_and_the_run_goes_on(lab, agent):
    write_case(lab.suite, "ask", "Who killed the app?", done=SAYS_DONE)
    write_case(lab.suite, "other", done=SAYS_DONE)
    flagged = error(403, 'The model requires moderation. Your input was flagged for "violence".')
    lab.model.route = lambda request: flagged if "Who killed" in request.text else say("done")

    result = run_agent(lab, agent, "--jobs", 1)

    assert (result.returncode, stored(lab).meta["ending"]) == (1, "moderated")
    assert (stored(lab).grading["score"], stored(lab, case="other").grading["score"]) == (None, 1)


def test_geminis_limit_per_minute_does_not_stop_the_run_though_it_speaks_of_billing():
    said = (
        "You exceeded your current quota, please check your plan and billing details. Please retry"
    )

    assert RULES[faults.api_fault(f"{said} in 33s.", 429)[0]].action is Action.SLOW_DOWN


@pytest.mark.parametrize("agent", ["claude", "gemini"])
def test_the_wait_that_an_error_asks_for_is_read(lab, agent):
    lab.model.script(error(429, "Rate limit reached. Please try again in 1m30s."))

    run_agent(lab, agent)

    assert session_of(lab).retry_after_s == 90


def test_a_run_does_not_retry_before_that_wait_is_over(lab):
    lab.model.script(error(429, "Rate limit reached. Please try again in 2h."))

    result = run_agent(lab, "claude", "--retries", 2)

    assert (result.returncode, "asks for a wait of 7,200 s" in result.stderr) == (2, True)
    assert len(lab.model.requests) == 1


@pytest.mark.parametrize(
    ("said", "seconds"),
    [
        ("Please retry in 33.5s.", 33.5),
        ("try again in 250ms", 0.25),
        ('"retryDelay":"12s"', 12),
        ("Your quota will reset after 1h2m3s.", 3723),
        ("Try again in 2 hours 5 minutes.", 7500),
        ("Retry-After: 20", 20),
        ("Please retry after 6 seconds. Upgrade to tier 2", 6),
        ("try again in a moment (HTTP 529)", None),
    ],
)
def test_each_way_to_ask_for_a_wait(said, seconds):
    assert faults.retry_after(said) == seconds


def test_the_pause_that_retry_after_made_claude_take_is_not_its_own_time(lab):
    lab.leave_retries_on()
    lab.model.faults = [error(429, retry_after=2)]

    run_agent(lab, "claude")

    session = session_of(lab)
    assert 2 <= session.api_wait_s <= session.duration_s
    assert session.retry_after_s is None


def ending(*calls):
    steps = [ToolCall("Bash", {"command": command}, output, True) for command, output in calls]
    return faults.checked(Session(Transcript.of_steps([*steps, "done"]))).ending


CURL = "curl -fLO https://get.perfetto.dev/trace_processor"
SILENT = "curl -sLO https://get.perfetto.dev/trace_processor"
FETCHING = "Downloading https://example.com/v60.0/linux-amd64/trace_processor_shell"
OFFLINE = (CURL, "curl: (56) CONNECT tunnel failed, response 502")


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        ([OFFLINE], Ending.DOWNLOAD),
        ([("trace_processor -v 2>&1 | head -2", f"{FETCHING}\ncurl: (6) No")], Ending.DOWNLOAD),
        ([OFFLINE, ("python query.py", f"{FETCHING}\n156")], Ending.ANSWERED),
        ([OFFLINE, ("./trace_processor -Q 'select 1' t", "No such file")], Ending.DOWNLOAD),
        ([(CURL, "curl: (22) The requested URL returned error: 503")], Ending.DOWNLOAD),
        ([("pip install perfetto", "Tunnel connection failed: 502 Bad Gateway")], Ending.DOWNLOAD),
        ([OFFLINE, ("./trace_processor -Q 'select 1' t", '"1"\n1')], Ending.ANSWERED),
        ([OFFLINE, (f"{SILENT} && ./trace_processor -q a t", "Exit code 56")], Ending.DOWNLOAD),
        ([OFFLINE, (CURL, ""), ("./trace_processor --version", "Perfetto v60.0")], Ending.ANSWERED),
        ([(CURL, "curl: (56) CONNECT tunnel failed, response 403")], Ending.ANSWERED),
        ([(f"{CURL}.exe", "curl: (22) The requested URL returned error: 404")], Ending.ANSWERED),
        ([("curl https://example.com", OFFLINE[1])], Ending.ANSWERED),
        ([("bwrap --dev /dev ls", "bwrap: Creating new namespace failed")], Ending.ANSWERED),
        ([("ls", "bwrap: Can't mount proc"), ("pwd", "/work")], Ending.ANSWERED),
    ],
    ids=lambda value: json.dumps(value)[-60:],
)
def test_only_what_the_agent_could_not_help_is_a_fault(calls, expected):
    assert ending(*calls) is expected


@every_cli
def test_a_download_that_fails_in_silence_is_no_score(lab, agent):
    """The lab's network has no way out, so the name does not resolve."""
    query = "./trace_processor query t 'select 1'"
    lab.model.script(shell(f"{SILENT} && {query}"), say("I could not get the tool."))

    run_agent(lab, agent)

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("download", None)


@pytest.mark.parametrize(
    ("command", "output", "host", "is_fault"),
    [
        ("bin/trace_processor -q a t 2>/dev/null", "", "commondatastorage.googleapis.com", True),
        ("pip install -q perfetto >/dev/null 2>&1", "", "pypi.org", True),
        ("curl -s https://made-up.test", "", "made-up.test", False),
        (f"{SILENT}; trace_processor -q a t", '"n"\n1', "get.perfetto.dev", False),
    ],
)
def test_a_failed_connection_is_a_fault_only_if_it_cost_the_tool(command, output, host, is_fault):
    calls = [ToolCall("Bash", {"command": command}, output)]

    assert bool(faults.failed_download(calls, [f"{host}:443: it timed out"])) is is_fault


ABSENT = ("trace_processor -q a t", "bash: line 1: trace_processor: command not found")
NO_MODULE = ("python3 a.py", "ModuleNotFoundError: No module named 'perfetto'")


@pytest.mark.parametrize(
    ("calls", "lacked"),
    [
        ([ABSENT, ("strings t | head", "launching")], True),
        ([("ls; which trace_processor trace_processor_shell", "t")], True),
        ([NO_MODULE, (CURL, "curl: (6) Could not resolve host")], True),
        ([("which trace_processor", "/opt/bin/trace_processor")], False),
        ([NO_MODULE, ("trace_processor -q a t", '"n"\n1')], False),
        ([ABSENT, ("pip install -q perfetto", ""), ("python3 a.py", "1")], False),
        ([("grep start t.txt", "warm")], False),
    ],
)
def test_an_agent_lacked_the_tool_if_it_looked_and_never_got_one(calls, lacked):
    made = [ToolCall("Bash", {"command": command}, output) for command, output in calls]

    assert faults.lacked_the_tool(made) is lacked
