"""Reading stored events, for what a scripted model cannot make a CLI do on demand."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runner.agents import AGENT_NAMES, read_session
from runner.outcome import RULES, Ending
from tests.support.parts import shared


def read(agent, *events, stderr="", exit_code=0, timed_out=False):
    lines = (event if isinstance(event, str) else json.dumps(event) for event in events)
    return read_session(agent, "\n".join(lines).encode(), stderr, exit_code, timed_out)


def claude(kind, **block):
    return {"type": kind, "message": {"model": "m", "content": [block]}}


def codex(kind, **item):
    return {"type": "item.completed", "item": {"id": repr(item), "type": kind, **item}}


def gemini(tool, **parameters):
    return {"type": "tool_use", "tool_name": tool, "tool_id": tool, "parameters": parameters}


SAID = {
    "claude": claude("assistant", type="text", text="Rate limit 429: Not logged in."),
    "codex": codex("agent_message", text="Rate limit 429: Not logged in."),
    "gemini": {"type": "message", "role": "assistant", "content": "Rate limit 429: Not logged in."},
}
END = {
    "claude": {"type": "result", "subtype": "success"},
    "codex": {"type": "turn.completed"},
    "gemini": {"type": "result", "status": "success"},
}
NO_SHELL = {
    "claude": [
        claude("assistant", type="tool_use", id="1", name="Bash", input={"command": "ls"}),
        claude(
            "user",
            type="tool_result",
            tool_use_id="1",
            is_error=True,
            content="Exit code 1\n/bin/bash: line 1: /dev/null: No such file or directory",
        ),
    ],
    "codex": [
        codex(
            "command_execution",
            command="ls",
            status="failed",
            aggregated_output="Failed to create unified exec process: No such file or directory",
        )
    ],
    "gemini": [
        gemini("run_shell_command", command="ls"),
        {
            "type": "tool_result",
            "tool_id": "run_shell_command",
            "status": "error",
            "output": "Command failed: spawn /usr/bin/bash ENOENT",
        },
    ],
}


def test_every_ending_has_a_row_in_the_table():
    assert set(RULES) == set(Ending)


@pytest.mark.parametrize("agent", SAID)
def test_only_a_session_that_finished_with_a_working_shell_has_answered(agent):
    said, end = SAID[agent], END[agent]

    assert read(agent, "a warning", said, "[1]", end).ending is Ending.ANSWERED
    assert read(agent, said).ending is Ending.CUT_OFF
    assert read(agent, end).ending is Ending.CUT_OFF
    assert read(agent, said, exit_code=-9).ending is Ending.CRASH
    assert read(agent, said, timed_out=True).ending is Ending.TIME
    assert read(agent, timed_out=True).ending is Ending.API_WAIT
    assert read(agent, *NO_SHELL[agent], said, end).ending is Ending.BROKEN_SHELL


@pytest.mark.parametrize(
    ("agent", "events", "ending"),
    [
        ("claude", [{"type": "result", "subtype": "error_max_turns", "is_error": True}], "turns"),
        ("codex", [codex("error", message="model rerouted: a -> b"), END["codex"]], "model_switch"),
        ("codex", [{"type": "error", "message": "Reconnecting"}, END["codex"]], "answered"),
        ("codex", [{"type": "turn.failed", "error": {"message": "high demand"}}], "server_error"),
        ("codex", [{"type": "turn.failed", "error": {"message": "usage limit"}}], "rate_limit"),
        ("gemini", [{"type": "error", "message": "Loop detected"}, END["gemini"]], "turns"),
        (
            "gemini",
            [
                {"type": "runner.session", "models": ["gemini-2.5-pro", "gemini-2.5-flash"]},
                {"type": "init", "model": "gemini-2.5-pro"},
                END["gemini"],
            ],
            "model_switch",
        ),
    ],
)
def test_each_cli_says_in_its_own_way_how_it_ended(agent, events, ending):
    session = read(agent, SAID[agent], *events)

    assert (session.ending, len(session.transcript.texts)) == (ending, 1)


def test_time_that_ran_out_during_retries_is_a_fault():
    retry = {"type": "error", "message": "Reconnecting... 2/5"}
    backoff = "Attempt 2 failed with status 429. Retrying with backoff..."

    assert read("codex", SAID["codex"], retry, timed_out=True).ending is Ending.API_WAIT
    assert read("gemini", stderr=backoff, timed_out=True).detail == backoff


def test_one_early_retry_does_not_excuse_gemini_for_its_time():
    backoff = "Attempt 1 failed with status 429. Retrying with backoff..."

    assert read("gemini", SAID["gemini"], stderr=backoff, timed_out=True).ending is Ending.TIME


@pytest.mark.parametrize(
    ("said", "ending"),
    [
        ("The model response was blocked due to safety settings.", "refused"),
        ("Model response was truncated because it exceeded the token limit.", "tokens"),
        ("The model returned an empty response with no text or thoughts.", "answered"),
        ("The model returned reasoning thoughts but no final response text.", "answered"),
        ("Model stream ended with malformed function call.", "answered"),
        ("Model stream ended without a finish reason.", "cut_off"),
    ],
)
def test_a_reply_that_gemini_rejects_is_a_fault_only_if_the_model_did_not_finish_it(said, ending):
    stats = {"total_tokens": 170, "input_tokens": 150}
    result = {"type": "result", "status": "error", "stats": stats}

    assert read("gemini", {"type": "error", "message": said}, result).ending == ending


@pytest.mark.parametrize(
    ("before", "said", "ending"),
    [
        ([], "Your input exceeds the context window of this model.", "server_error"),
        ([SAID["codex"]], "last status: 429. Too many tokens for the context window", "rate_limit"),
        ([SAID["codex"]], "unexpected status 403: suspended under our usage policy", "no_login"),
    ],
)
def test_an_error_that_only_sounds_like_the_agents_own_is_a_fault(before, said, ending):
    failed = {"type": "turn.failed", "error": {"message": said}}

    assert read("codex", *before, failed).ending == ending


def test_claude_tells_how_long_the_api_is_to_be_left_alone():
    retry = {"type": "system", "subtype": "api_retry", "error_status": 429, "retry_delay_ms": 45e3}
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 600}}
    failed = {**END["claude"], "is_error": True, "api_error_status": 429}
    now = {"type": "assistant", "timestamp": "1970-01-01T00:01:40Z"}

    assert read("claude", SAID["claude"], retry, timed_out=True).retry_after_s == 45
    assert read("claude", limit, now, failed).retry_after_s == 500
    assert read("claude", retry, SAID["claude"], failed).retry_after_s is None


def test_pauses_are_known_only_where_the_cli_states_them():
    stated = "Attempt 1 failed: Quota. Retrying after 2500ms...\n"
    unstated = "Attempt 2 failed with status 500. Retrying with backoff...\n"

    assert read("gemini", stderr=stated * 2).api_wait_s == 5
    assert read("gemini", stderr=stated + unstated).api_wait_s is None
    assert read("codex", END["codex"]).api_wait_s == 0
    assert read("codex", {"type": "error", "message": "Reconnecting... 1/5"}).api_wait_s is None


def test_an_ending_of_the_first_format_is_still_a_fault():
    assert RULES[Ending("port_collision")].outcome == "infra_error"


def test_a_subagent_that_runs_no_tool_is_waiting_for_the_model():
    helper = claude("assistant", type="tool_use", id="1", name="Agent")
    sleep = claude("assistant", type="tool_use", id="2", name="Bash")

    assert read("claude", helper, timed_out=True).awaiting_model
    assert not read("claude", helper, sleep, timed_out=True).awaiting_model


def test_reads_writes_and_fetches_take_claudes_names():
    address = "https://perfetto.dev/docs"
    of_codex = read(
        "codex",
        codex(
            "file_change", changes=[{"path": "a", "kind": "add"}, {"path": "a", "kind": "update"}]
        ),
        codex("web_search", action={"type": "open_page", "url": address}),
        codex(
            "command_execution", command="sed -n 1,9p ~/skills/s/SKILL.md", aggregated_output="x"
        ),
    )
    of_gemini = read(
        "gemini",
        gemini("write_file", file_path="a"),
        gemini("replace", file_path="a"),
        gemini("web_fetch", prompt=f"Read {address} for me"),
        gemini("read_file", file_path="/skills/s/SKILL.md"),
    )

    for session, reader in ((of_codex, "Bash"), (of_gemini, "Read")):
        calls = session.transcript.calls
        assert [call.name for call in calls] == ["Write", "Edit", "WebFetch", "Skill", reader]
        assert [next(iter(call.input.values())) for call in calls[:4]] == ["a", "a", address, "s"]


def test_half_a_surrogate_pair_or_a_stray_byte_does_not_cost_the_answer():
    line = json.dumps(claude("assistant", type="text", text="😀 cut \ud83d here BYTE"))
    transcript = line.encode().replace(b"BYTE", b"\xff")

    texts = read_session("claude", transcript, "", 0, False).transcript.texts

    assert texts == ("😀 cut \ufffd here \ufffd",)


@given(st.sampled_from(AGENT_NAMES), st.binary(), st.integers(0, 400))
def test_a_damaged_transcript_is_never_an_answer_or_a_traceback(agent, noise, cut):
    start = json.dumps(SAID.get(agent, {})).encode()[:cut]

    assert read_session(agent, start + noise, "", 0, False).ending is Ending.CUT_OFF


def test_perfettos_stored_transcripts_read_as_its_runner_read_them():
    folders = sorted(shared("perfetto-evals/results/sample").glob("*/*/run-*"))
    endings = []
    for folder in folders:
        theirs = json.loads((folder / "grading.json").read_bytes())["indicators"]
        session = read_session("claude", (folder / "transcript.jsonl").read_bytes(), "", 0, False)
        for name in ("turns", "cost_usd", "input_tokens", "output_tokens"):
            assert getattr(session, name) == theirs[name]
        assert "API Error" not in session.transcript.final_answer
        endings.append(session.ending)
    assert sorted(endings) == ["answered"] * 5 + ["rate_limit"]
