"""What cannot work is refused before any model is called."""

import pytest

from tests.support.suites import write, write_case
from tests.support.trials import run_agent, run_script, write_conditions


def refusal(lab, result):
    assert (result.returncode, lab.model.requests) == (2, []), result.stderr
    assert not list(lab.suite.glob("out/*/*/run-*"))
    return result.stderr


@pytest.mark.parametrize(
    ("agent", "condition", "flags", "says"),
    [
        ("codex", {}, ("--budget", 1), "codex cannot take --budget"),
        ("gemini", {"effort": "high"}, (), "gemini cannot take `effort` of condition baseline"),
        ("claude", {"effort": "huge"}, (), "claude has no effort 'huge'"),
        ("claude", {"plugin_dirs": ["cases/ask/graders"]}, (), "holds no SKILL.md"),
        ("claude", {"env": {"TMPDIR": "/absent"}}, (), "A shell does not work in the sandbox"),
        ("claude", {"env": {"HOME": "/usr"}}, (), "Remove HOME"),
        ("command", {"model": "m"}, ("--agent-command", "cat"), "command cannot take `model`"),
        ("command", {}, ("--agent-command", "absent-agent"), "absent-agent: no such program"),
        ("command", {}, ("--agent-command", "./conditions.json"), "is not executable"),
    ],
)
def test_what_an_agent_cannot_take_is_refused(lab, agent, condition, flags, says):
    write_conditions(lab.suite, baseline=condition)

    assert says in refusal(lab, run_agent(lab, agent, *flags))


def test_a_missing_cli_is_refused_also_where_only_the_judge_needs_it(lab):
    write_case(lab.suite, "ask", honest="type: llm\ncriteria: It is honest about the trace.")
    (lab.bin / "claude").unlink()

    assert "Install Claude Code" in refusal(lab, lab.runner("run"))
    assert "The judge cannot run" in refusal(lab, run_script(lab, "echo done"))


def test_a_wrapper_that_leads_out_of_the_sandbox_is_refused(lab):
    real = write(lab.home / "real", "#!/bin/sh\necho 1.0\n")
    real.chmod(0o755)
    (lab.bin / "claude").unlink()
    write(lab.bin / "claude", f'#!/bin/sh\nexec {real} "$@"\n').chmod(0o755)

    assert "does not start in the sandbox" in refusal(lab, run_agent(lab, "claude"))


@pytest.mark.parametrize(
    ("agent", "file", "text"),
    [
        ("claude", ".claude/settings.json", '{"env": 3}'),
        ("gemini", ".gemini/settings.json", "{"),
        ("codex", ".codex/config.toml", "model_provider ="),
    ],
)
def test_damaged_settings_of_a_cli_are_named(lab, agent, file, text):
    lab.need(agent)
    write(lab.home / file, text)

    assert f"{file}: " in refusal(lab, run_agent(lab, agent))


def test_a_contamination_pattern_that_does_not_compile_is_refused(lab):
    lab.env["EVAL_CONTAMINATION_RE"] = "("

    assert "EVAL_CONTAMINATION_RE" in refusal(lab, run_agent(lab, "claude"))
