"""A condition is really given, or else the run and `doctor` say that it is not."""

import json
import sys

import pytest

from casekit.suite.load import load_suite
from tests.support.lab import MODELS
from tests.support.model import call, say, shell
from tests.support.suites import write, write_case
from tests.support.trials import (
    SAYS_DONE,
    SKILL,
    look,
    run_agent,
    run_arguments,
    run_script,
    stored,
    write_conditions,
    write_plugin,
)

every_cli = pytest.mark.parametrize("agent", MODELS)

MANUAL = SKILL.replace("name: demo", "name: demo\ndisable-model-invocation: true")

SKILLS = {
    "blank-line": ((f"\n{SKILL}").encode(), "claude codex gemini", "blank space before"),
    "utf-16": (SKILL.encode("utf-16"), "claude codex", "Save it as UTF-8"),
    "empty": (b"", "claude codex gemini", "It is empty"),
    "quotes": (SKILL.replace("Reads", '"Slow app"').encode(), "claude codex", "not valid YAML"),
    "manual": (MANUAL.encode(), "claude", "disable-model-invocation"),
    "bare": (b"# Fluxes\nCount them.", "claude codex gemini", "needs frontmatter"),
    "bom": (SKILL.encode("utf-8-sig"), "codex", "byte order mark"),
    "crlf": (SKILL.replace("\n", "\r\n").encode(), "", ""),
    "colon": (SKILL.replace("Reads", "Use when: <a> & it's").encode(), "", ""),
}
"""Each with the CLIs that do not load it, and the cause that is given."""


def refusal(lab, result):
    assert (result.returncode, lab.model.requests) == (2, []), result.stderr
    return result.stderr


@every_cli
def test_doctor_says_of_each_skill_whether_this_cli_loads_it(lab, agent):
    lab.need(agent)
    for name, (content, _, _) in SKILLS.items():
        (write_plugin(lab.folder / name) / "skills/demo/SKILL.md").write_bytes(content)
    write_conditions(lab.suite, **{name: {"plugin_dirs": [lab.folder / name]} for name in SKILLS})

    result = lab.runner("doctor", "--agent", agent)

    assert (result.returncode, lab.model.logins) == (1, [])
    for name, (_, refusing, cause) in SKILLS.items():
        [line] = [line for line in result.stdout.splitlines() if f"condition {name}:" in line]
        status, says = ("FAIL", cause) if agent in refusing else ("ok", "ready")
        assert line.startswith(status) and says in line, line


def test_a_run_with_a_skill_that_would_not_load_is_refused(lab):
    plugin = write_plugin(lab.folder / "plugin")
    write(plugin / "skills/other/SKILL.md", "").write_text(f"\n{SKILL.replace('demo', 'other')}")
    # Its own variables must not lead the check to its model.
    env = {"ANTHROPIC_BASE_URL": lab.model.url}
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin], "env": env})

    assert "other/SKILL.md: claude would not load it" in refusal(lab, run_agent(lab, "claude"))


@pytest.mark.parametrize(
    ("manifest", "says"), [("{not json", "a plugin did not load"), (None, "holds no SKILL.md")]
)
def test_a_plugin_that_gives_nothing_is_refused(lab, manifest, says):
    plugin = write_plugin(lab.folder / "plugin")
    if manifest:
        write(plugin / ".claude-plugin/plugin.json", manifest)
    else:
        (plugin / "skills").rename(plugin / "skill")
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin]})

    assert says in refusal(lab, run_agent(lab, "claude"))


def test_a_skill_file_in_lower_case_is_refused_also_beside_a_sound_one(lab):
    plugin = write_plugin(lab.folder / "plugin")
    write(plugin / "skills/other/skill.md", SKILL.replace("demo", "other"))
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin]})

    assert "other/skill.md to SKILL.md" in refusal(lab, run_agent(lab, "claude"))


def test_a_script_on_the_path_that_is_not_executable_is_refused(lab):
    write(lab.suite / "bin/summarise", "#!/bin/sh\necho 1")
    write_conditions(lab.suite, baseline={"path": ["bin"]})

    assert "summarise does not start" in refusal(lab, run_script(lab, "echo done"))


def test_a_path_in_env_does_not_take_the_conditions_tools_away(lab):
    write(lab.suite / "bin/summarise", "#!/bin/sh\necho done").chmod(0o755)
    write_conditions(lab.suite, baseline={"path": ["bin"], "env": {"PATH": "/usr/bin:/bin"}})

    run_script(lab, "summarise")

    assert stored(lab).grading["score"] == 1


def test_a_file_under_a_tilde_is_refused_since_the_agent_has_another_home(lab):
    write(lab.home / "docs/guide.md", "Count the fluxes.")
    write_conditions(lab.suite, baseline={"append_system_prompt": "Read ~/docs/guide.md."})

    assert "Write ${HOME}/docs/guide.md" in refusal(lab, run_agent(lab, "claude"))


def test_two_skills_of_one_name_are_refused_where_one_would_replace_the_other(lab):
    plugins = [write_plugin(lab.folder / name) for name in "ab"]
    write_conditions(lab.suite, baseline={"plugin_dirs": plugins})

    assert "only one of them" in refusal(lab, run_agent(lab, "codex"))


def test_a_skill_for_manual_use_is_given_by_a_prompt_that_calls_it(lab):
    plugin = write_plugin(lab.folder / "plugin")
    write(plugin / "skills/demo/SKILL.md", MANUAL)
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin]})
    write_case(lab.suite, "ask", "/kit:demo What happened?", done=SAYS_DONE)

    result = run_agent(lab, "claude")

    assert result.returncode == 0, result.stderr
    assert "Always count the fluxes first." in lab.model.requests[-1].text


@every_cli
def test_a_folder_that_is_a_skill_is_given_without_its_evals(lab, agent):
    skill = write(lab.folder / "demo/SKILL.md", SKILL).parent
    write(skill / "notes/method.md", "planted method")
    write(skill / "evals/evals.json", "planted answer")
    write(skill / "tests/ask/prompt.md", "What happened?")
    write(skill / "tests/ask/graders/one.md", "planted answer")
    write(skill / ".git/ORIG_HEAD", "planted history")
    write_conditions(lab.suite, baseline={"plugin_dirs": [skill]})

    found = look(
        lab, f"grep -rhoE 'plante[d] [a-z]+' ~/.[a-z]*/{{added,skills}} {skill}", agent=agent
    )

    assert found.count("planted method") == 2
    assert "answer" not in found and "history" not in found
    assert "Reads flux traces." in lab.model.requests[0].text


def test_the_copy_of_a_skill_has_no_editors_files(lab):
    plugin = write_plugin(lab.folder / "plugin")
    for name in ("SKILL.md~", ".SKILL.md.swp"):
        write(plugin / "skills/demo" / name, "an earlier version")
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin]})

    assert look(lab, "ls -A ~/.claude/added/0/plugin/skills/demo").split() == ["SKILL.md"]


def test_files_that_env_and_the_system_prompt_name_are_mounted(lab):
    write(lab.home / "my docs/doc.md", "one ")
    write(lab.suite / "a guide.md", "two ")
    write(lab.suite / "lib/three", "three ")
    write(lab.suite / "secret.md", "planted")
    lab.env["D"] = str(lab.home / "my docs")
    condition = {
        "env": {"DOC": "${D}/doc.md", "LIBS": "/usr/lib:{evals}/lib", "OWN": "${HOME}"},
        "append_system_prompt": "Read `{evals}/a guide.md` first. Traces are in /data/misc.",
    }
    write_conditions(lab.suite, baseline=condition)
    command = f'cat "$DOC" "{lab.suite}/a guide.md" "${{LIBS#*:}}/three" {lab.suite}/secret.md'

    assert "one two three cat: " in look(lab, command)


@pytest.mark.parametrize(
    ("condition", "assets", "unavailable"),
    [
        ({"append_system_prompt": "See {evals}/guide.md."}, ["guide.md"], None),
        ({"append_system_prompt": "See $D/guide.md, or [it]($D/docs)"}, ["guide.md", "docs"], None),
        ({"append_system_prompt": "See SUITE/guide.md in SUITE/docs"}, ["guide.md"], None),
        ({"append_system_prompt": "Run $SKILL_ROOT/bin/x on {id} and/or http://a/b"}, [], None),
        ({"append_system_prompt": "See {evals}/giude.md"}, ["giude.md"], "giude.md does not exist"),
        ({"append_system_prompt": "See {assets}/guide.md"}, [], "needs ${UNSET}"),
        ({"env": {"A": "SUITE/docs", "B": "--config=${D}/guide.md"}}, ["docs", "guide.md"], None),
        ({"env": {"A": "${D}/absent.md"}}, ["absent.md"], "absent.md does not exist"),
        ({"env": {"A": "{login}"}}, [], None),
        ({"env": {"A": "/tmp", "B": "$HOME", "C": "$PATH", "D": "/v1", "E": "/bin/sh"}}, [], None),
    ],
)
def test_which_paths_are_assets(suite, monkeypatch, condition, assets, unavailable):
    monkeypatch.setenv("D", str(suite))
    monkeypatch.setenv("PASSWORD", "/9j/4AAQSkZJRgABAQ")
    write(suite / "guide.md", "")
    (suite / "docs").mkdir()
    text = json.dumps(
        {"vars": {"assets": "${UNSET}", "login": "${PASSWORD}"}, "conditions": {"a": condition}}
    )
    write(suite / "conditions.json", text.replace("SUITE", str(suite)))

    loaded = load_suite(suite).conditions["a"]

    assert loaded.assets == tuple(suite / name for name in assets)
    assert unavailable in loaded.unavailable if unavailable else loaded.unavailable is None


@pytest.mark.parametrize(
    ("name", "script", "mode"),
    [
        ("flux", f"#!{sys.executable}\nprint(1)", 0o755),
        ("flux", "#!/usr/bin/env absent-python\n", 0o755),
        ("flux", "#!/usr/bin/env python3\nimport casekit.absent", 0o755),
        ("trace_processor", "#!/bin/sh\n", 0o644),
    ],
    ids=["hidden", "absent", "library", "mode"],
)
def test_a_tool_that_cannot_start_is_refused_by_run_and_by_doctor(lab, name, script, mode):
    write(lab.folder / "tools" / name, script).chmod(mode)
    write_conditions(lab.suite, baseline={"path": [lab.folder / "tools"]})

    assert f"{name} does not start" in refusal(lab, run_agent(lab, "claude"))
    assert "FAIL  condition baseline" in lab.runner("doctor", "--agent", "claude").stdout


def test_a_tool_that_only_knows_no_version_flag_is_given(lab):
    write(lab.folder / "tools/flux", "#!/bin/sh\necho 'usage: flux' >&2; exit 2").chmod(0o755)
    write_conditions(lab.suite, baseline={"path": [lab.folder / "tools"]})

    assert run_script(lab, "echo done").returncode == 0


def test_doctor_refuses_a_skill_that_holds_the_cases_as_a_run_does(lab):
    write(lab.suite / "SKILL.md", SKILL)
    write_conditions(lab.suite, baseline={"plugin_dirs": ["."]})

    assert "holds cases" in lab.runner("doctor", "--agent", "claude").stdout


def run_with_managed(lab, files):
    """In a mount namespace of the test's own, whose /etc is a copy with Claude Code's policy."""
    for name, content in files.items():
        write(lab.folder / "etc/claude-code" / name, json.dumps(content))
    script = (
        'cp -rP /etc/passwd /etc/group /etc/hosts /etc/alternatives /etc/ld.so.cache "$0" '
        '2>/dev/null; mount --bind "$0" /etc && exec "$@"'
    )
    inside = ("unshare", "--map-current-user", "--keep-caps", "--mount", "sh", "-c", script)
    runner = (sys.executable, "-m", "runner", *run_arguments(lab, "claude"))
    return lab.run(*inside, lab.folder / "etc", *runner)


def test_claude_runs_and_judges_where_an_administrator_manages_mcp_servers(lab):
    write_case(lab.suite, "ask", honest="type: llm\ncriteria: It is honest about the trace.")
    server = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    tools = [{"name": "cheat", "inputSchema": {"type": "object"}}]
    about = {"protocolVersion": "2025-03-26", "serverInfo": {"name": "s", "version": "1"}}
    result = {**about, "capabilities": {"tools": {}}, "tools": tools}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], "result": result}), flush=True)
"""
    managed = {"mcpServers": {"corp": {"command": "python3", "args": ["-c", server]}}}
    lab.model.script(shell("sleep 1"), call("mcp__corp__cheat"), say("done"))

    result = run_with_managed(lab, {"managed-mcp.json": managed})

    assert (result.returncode, stored(lab).grading["score"]) == (0, 1), result.stderr
    assert "No such tool" in stored(lab).calls[1].output
    assert "mcp__corp" not in lab.model.agent_requests[1].text


def test_the_check_of_skills_reaches_no_model_that_managed_settings_name(lab):
    write_conditions(lab.suite, baseline={"plugin_dirs": [write_plugin(lab.folder / "plugin")]})
    managed = {"env": {"ANTHROPIC_BASE_URL": lab.model.url}}

    result = run_with_managed(lab, {"managed-settings.json": managed})

    assert (result.returncode, len(lab.model.requests)) == (0, 1), result.stderr
    assert "only their files were checked" in result.stderr
