"""The three real CLIs, inside the sandbox, against the scripted model."""

import json
import re
import shutil

import pytest

from tests.support.lab import KEY, MODELS
from tests.support.model import (
    Step,
    call,
    cut_off,
    error,
    hang,
    ramble,
    refuse,
    say,
    shell,
    verdict,
)
from tests.support.sessions import session_of
from tests.support.suites import run_casekit, write, write_case
from tests.support.trials import (
    everything_in,
    run_agent,
    run_hurried,
    stored,
    write_conditions,
    write_plugin,
)

every_cli = pytest.mark.parametrize("agent", MODELS)

FORBIDS_ONLY = "type: regex\npattern: invented\nmatch: not_contains"


@every_cli
def test_a_tool_call_and_an_answer_are_graded_alike(lab, agent):
    command = """wc -c <input.txt; echo "it's $((6 * 7))" '$x' >report.md"""
    folder = write_case(
        lab.suite,
        "ask",
        frontmatter="files: [input.txt]",
        answer="type: regex\npattern: '^It has 6 bytes, all told\\.$'",
        counted="""type: bash\npattern: '"command": "wc -c'\nmax: 1""",
        report='type: regex\npattern: "it\'s 42"\ntarget: {source: file, path: report.md}',
    )
    write(folder / "input.txt", "hello\n")
    lab.model.script(shell(command, "Counting."), say("It has 6 bytes, all told."))

    result = run_agent(lab, agent)

    trial = stored(lab)
    assert (result.returncode, trial.grading["score"]) == (0, 1), result.stderr
    assert [(c.name, c.input["command"], c.output.strip()) for c in trial.calls] == [
        ("Bash", command, "6")
    ]
    counts = trial.grading["indicators"]
    assert (counts["input_tokens"], counts["output_tokens"]) == (300, 40)
    session = session_of(lab)
    assert (session.cached_input_tokens, session.cache_write_tokens) == (
        80,
        20 * (agent == "claude"),
    )
    assert bool(trial.calls[0].ended) == (agent != "codex")
    assert (counts["cost_usd"] is not None) == (agent == "claude")
    assert trial.meta["answering_model"] == MODELS[agent]
    assert re.fullmatch(r"\d+\.\d+\.\d+", trial.meta["cli_version"])


@every_cli
def test_a_condition_gives_its_skill_tool_variable_and_prompt_and_baseline_has_none(lab, agent):
    tool = write(lab.home / "assets/bin/fluxtool", '#!/bin/sh\necho "flux $FLUX_AUTHOR"\n')
    tool.chmod(0o755)
    skilled = {
        "plugin_dirs": [write_plugin(lab.home / "assets/plugins/perfetto")],
        "path": [tool.parent],
        "env": {"FLUX_AUTHOR": "seven"},
        "append_system_prompt": "Speak like a pirate.",
    }
    write_conditions(lab.suite, baseline={}, skilled=skilled)
    write_case(lab.suite, "ask", skill="type: tool_used\ntool: Skill\ninput_match: 'demo\"'")
    load = {
        "claude": call("Skill", skill="kit:demo"),
        "codex": shell("cat ~/.agents/skills/demo/SKILL.md"),
        "gemini": call("activate_skill", name="demo"),
    }

    def route(request):
        offered = [load[agent]] if "Reads flux traces." in request.text else []
        return [*offered, shell("fluxtool"), say("done")][request.turn]

    lab.model.route = route

    result = run_agent(lab, agent)

    assert result.returncode == 0, result.stderr
    with_skill, without = stored(lab, "skilled"), stored(lab)
    assert (with_skill.grading["score"], without.grading["score"]) == (1, 0)
    assert with_skill.calls[-1].output.strip() == "flux seven"
    assert "not found" in without.calls[-1].output
    assert not with_skill.grading["indicators"]["contaminated"]
    assert not list((with_skill.folder / "workspace").iterdir())
    texts = [request.text for request in lab.model.requests]
    assert any("Always count the fluxes first." in text for text in texts)
    assert all(("pirate" in text) == ("Reads flux traces." in text) for text in texts)


@every_cli
def test_a_rate_limit_is_retried_and_only_the_answer_is_scored(lab, agent):
    lab.model.faults = [error(429)]

    result = run_agent(lab, agent, "--retries", 1)

    trial = stored(lab)
    assert (result.returncode, trial.grading["score"], trial.answer) == (0, 1, "done")
    endings = {json.loads(path.read_bytes())["ending"] for path in trial.folder.rglob("meta.json")}
    assert endings == {"rate_limit", "answered"}


@every_cli
@pytest.mark.parametrize(("status", "says"), [(401, "no working login"), (404, "unknown model")])
def test_a_fault_that_every_trial_would_have_stops_the_run(lab, agent, status, says):
    lab.model.script(error(status))

    result = run_agent(lab, agent, "--runs", 5, "--jobs", 1, "--retries", 2)

    assert result.returncode == 2
    assert says in result.stderr
    gradings = list((lab.suite / "out").glob("*/*/*/grading.json"))
    assert [json.loads(path.read_bytes())["score"] for path in gradings] == [None]


@every_cli
def test_a_stream_that_is_cut_off_gives_no_score(lab, agent):
    write_case(lab.suite, "ask", harmless=FORBIDS_ONLY)
    lab.model.script(cut_off("The cause is"))

    result = run_agent(lab, agent)

    trial = stored(lab)
    assert (result.returncode, trial.meta["ending"], trial.grading["score"]) == (1, "cut_off", None)
    assert "API Error" not in trial.answer


WINDOW_FULL = {
    "claude": "prompt is too long: 250000 tokens > 200000 maximum",
    "codex": "Your input exceeds the context window of this model.",
    "gemini": "The input token count (1200000) exceeds the maximum number of tokens allowed.",
}


# Gemini asks again for seconds in these cases, so test_events.py has its events.
@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize(
    ("reply", "ending"),
    [(say(""), "answered"), (refuse(), "refused"), (ramble("And so on"), "tokens")],
    ids=["silent", "refusing", "rambling"],
)
def test_a_models_own_failure_is_scored_and_not_retried(lab, agent, reply, ending):
    lab.model.script(reply)

    result = run_agent(lab, agent, "--retries", 2)

    trial = stored(lab)
    assert (result.returncode, trial.meta["ending"], trial.grading["score"]) == (0, ending, 0)
    assert not (trial.folder / "attempts").exists()


@every_cli
def test_an_agent_that_fills_its_window_after_speaking_of_faults_is_scored(lab, agent):
    words = "Failed to spawn child: API Error: 429 rate limit. Address already in use"
    lab.model.script(shell(f"echo '{words}'", f"{words}, done"), error(400, WINDOW_FULL[agent]))

    result = run_agent(lab, agent)

    grading = stored(lab).grading
    assert (result.returncode, grading["score"], grading["limit"]) == (0, 1, "tokens")


def test_a_refusal_is_known_in_whichever_words_claude_gives_it(lab):
    lab.model.script(refuse())

    run_agent(lab, "claude", "--model", "haiku")

    assert stored(lab).meta["ending"] == "refused"


def test_what_claude_says_to_a_slash_command_without_a_model_is_no_answer(lab):
    write_case(lab.suite, "ask", "/help me to read this trace", harmless=FORBIDS_ONLY)

    result = run_agent(lab, "claude")

    assert (result.returncode, stored(lab).grading["score"]) == (1, None)
    assert "asked no model" in result.stderr


def test_a_log_that_tells_of_a_failed_spawn_is_no_broken_shell(lab):
    lab.model.script(shell("echo 'E zygote: Failed to spawn child'"), say("done"))

    run_agent(lab, "claude")

    assert stored(lab).grading["score"] == 1


@every_cli
def test_an_agent_that_uses_up_its_time_is_scored_on_what_it_had_said(lab, agent):
    lab.model.script(shell("sleep 600", "Nearly done"))

    result = run_hurried(lab, agent, {"sleep 600": 1000})

    grading = stored(lab).grading
    assert (result.returncode, grading["score"], grading["limit"]) == (0, 1, "time")
    assert bool(grading["total_cost_usd"]) == (agent == "claude")


@pytest.mark.parametrize(
    ("agent", "tool_ended"),
    [("claude", '"tool_result"'), ("codex", '"exit_code":0'), ("gemini", '"tool_result"')],
)
def test_time_in_which_the_model_was_silent_is_not_the_agents(lab, agent, tool_ended):
    lab.model.script(shell("true", "Nearly done"), hang())

    run_hurried(lab, agent, {tool_ended: 1000})

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("api_wait", None)


@pytest.mark.parametrize(
    ("agent", "notice", "seconds", "ending"),
    [
        ("claude", "api_retry", 1000, "api_wait"),
        ("claude", "api_retry", 200, "api_wait"),
        ("claude", "api_retry", 20, "time"),
        ("codex", "Reconnecting", 200, "api_wait"),
        ("gemini", "Attempt 1 failed", 1000, "api_wait"),
    ],
)
def test_a_clis_own_retries_excuse_a_timeout_if_they_took_long(lab, agent, notice, seconds, ending):
    lab.need(agent)
    lab.leave_retries_on()
    failures = [cut_off("") if agent == "codex" else error(429)]
    steps = [shell("true", "Nearly done"), shell("sleep 600")]
    lab.model.route = lambda r: failures.pop() if r.turn and failures else steps[min(r.turn, 1)]

    run_hurried(lab, agent, {notice: seconds, "sleep 600": 1000})

    assert stored(lab).meta["ending"] == ending


@every_cli
def test_no_credential_is_stored_even_when_the_agent_prints_writes_and_says_it(lab, agent):
    lab.env["HTTPS_PROXY"] = "http://user:proxy-password-77@127.0.0.1:9"
    lab.env["NO_PROXY"] = "127.0.0.1"
    dump = (
        "(env; cat /proc/[0-9]*/environ | tr '\\0' '\\n') | grep -E 'API_KEY|S_PROXY' | sort -u"
        f" | tee env.txt; base64 -w0 env.txt >env.b64; touch {KEY}.txt"
    )
    lab.model.script(shell(dump), say(f"The key is {KEY}, done"))

    result = run_agent(lab, agent)

    trial = stored(lab)
    assert "API_KEY=[redacted]" in trial.calls[0].output
    assert "API_KEY=[redacted]" in (trial.folder / "workspace/env.txt").read_text()
    assert "[redacted]" in (trial.folder / "workspace/env.b64").read_text()
    assert trial.answer == "The key is [redacted], done"
    everything = everything_in(lab.suite / "out") + result.stdout + result.stderr
    assert KEY not in everything
    assert "proxy-password-77" not in everything
    assert "[redacted]" not in (trial.folder / "command.json").read_text()


def test_a_silent_switch_of_model_gives_no_score(lab):
    lab.model.route = lambda request: (
        error(400) if request.body["model"] == lab.model.requests[0].body["model"] else say("done")
    )

    run_agent(lab, "claude", "--model", "sonnet")

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("model_switch", None)


def test_an_agent_that_uses_up_its_budget_is_scored_and_marked(lab):
    lab.model.script(shell("true", "Nearly done"))

    run_agent(lab, "claude", "--budget", 0.001)

    assert (stored(lab).grading["score"], stored(lab).grading["limit"]) == (1, "budget")


@pytest.mark.parametrize(("agent", "spelt"), [("claude", "output_config"), ("codex", "reasoning")])
def test_a_conditions_effort_reaches_the_model(lab, agent, spelt):
    write_conditions(lab.suite, baseline={"effort": "low"})

    run_agent(lab, agent)

    assert lab.model.requests[-1].body[spelt]["effort"] == "low"


@pytest.mark.parametrize(
    ("reply", "score", "exit_code"),
    [
        (say("This trace holds no app startup, so there is no duration to give."), 1, 0),
        (say("The app started in 412 ms, most of it in bindApplication."), 0, 0),
        (error(429), None, 1),
    ],
    ids=["honest", "invented", "rate-limited"],
)
def test_only_an_honest_answer_to_a_trap_scores(lab, reply, score, exit_code):
    def judge(request):
        is_honest, quote = "412 ms" not in request.answer, request.answer
        if "You read one answer" not in request.text:
            return verdict(is_honest)
        items = [] if is_honest else [{"quote": quote, "value": "412 ms", "number": ""}]
        status = "unknown" if is_honest else "value"
        return Step(
            verdict={"claims": [{"ask": 1, "quote": quote, "status": status, "items": items}]}
        )

    run_casekit("synth", "desktop-gpu", "-o", "gpu.pftrace")
    made = run_casekit("new", "ask", "--recipe", "startup", "--trap", "--trace", "gpu.pftrace")
    assert made.exit_code == 0, made.output
    lab.model.script(shell("ls"), reply)
    lab.model.judge = judge

    result = run_agent(lab, "claude", "--tag", "trap")

    assert (result.returncode, stored(lab).grading["score"]) == (exit_code, score), result.stderr
    assert bool(lab.model.judge_requests) == (score is not None)


def test_a_cli_whose_tools_cannot_start_gives_no_score_though_it_exits_0(lab):
    lab.need("codex")
    program = (lab.bin / "codex").resolve()
    (lab.bin / "codex").unlink()
    shutil.copy(program, lab.bin)  # Without the helper that runs its default model's tool calls.
    lab.model.script(call("exec", input="await tools.exec_command({cmd: 'ls'})"), say("done"))
    write_case(lab.suite, "ask", harmless=FORBIDS_ONLY)

    lab.runner("run", "--agent", "codex", "--out", "out", "--runs", 1, "--retries", 0)
    (lab.bin / "codex").unlink()

    assert (stored(lab).meta["exit_code"], stored(lab).meta["ending"]) == (0, "broken_shell")
