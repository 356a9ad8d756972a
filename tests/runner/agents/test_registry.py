"""Which agents there are, and where each one's model is."""

import sys

import pytest

from runner.agents import load_agent
from tests.support.suites import write, write_case
from tests.support.trials import run_agent, stored

PACKAGE = """
    from dataclasses import dataclass

    from casekit.grading.check import Check, Target, Verdict
    from runner.agents.command import Command


    class Shouter(Command):
        def program(self, command):
            return super().program(("tr", "a-z", "A-Z"))


    @dataclass(frozen=True)
    class Loud(Check):
        schema = {}
        reads = Target()

        @classmethod
        def parse(cls, settings):
            return cls()

        def grade(self, work, judge):
            return Verdict(self.reads.read(work).isupper(), "by its letters")
"""
ENTRY_POINTS = """
    [casekit.graders]
    loud = tiny:Loud
    [casekit.agents]
    shouter = tiny:Shouter
    absent = tiny:Absent
    unfit = tiny:Target
"""


@pytest.fixture
def installed(lab):
    site = lab.folder / "site"
    write(site / "tiny.py", PACKAGE)
    write(site / "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
    write(site / "tiny-1.dist-info/entry_points.txt", ENTRY_POINTS)
    lab.env["PYTHONPATH"] += f":{site}"


def test_a_package_adds_an_agent_and_a_grader_type(lab, installed):
    write_case(lab.suite, "ask", "What happened?", loud="type: loud")

    result = run_agent(lab, "shouter")

    trial = stored(lab)
    assert (result.returncode, trial.answer) == (0, "WHAT HAPPENED?"), result.stderr
    assert (trial.meta["agent"], trial.passed) == ("shouter", {"loud": True})
    assert [lab.runner(command, "out").returncode for command in ("grade", "report")] == [0, 0]


@pytest.mark.parametrize(
    ("name", "says"),
    [("absent", "tiny:Absent does not load"), ("unfit", "is no runner"), ("shouer", "shouter")],
)
def test_an_agent_that_cannot_be_loaded_is_named(lab, installed, name, says):
    result = run_agent(lab, name)

    assert (result.returncode, says in result.stderr) == (2, True), result.stderr


def test_help_neither_looks_for_packages_nor_loads_an_agent(lab, installed):
    result = lab.run(sys.executable, "-X", "importtime", "-m", "runner", "run", "--help")

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"tiny", "importlib.metadata", "runner.agents.base"}


LOGIN = {"claude": ".claude/.credentials.json", "codex": ".codex/auth.json"}
GATEWAY = "http://10.0.0.7:4000/v1"
PROVIDER = f'model_provider = "corp"\n[model_providers.corp]\nbase_url = "{GATEWAY}"'


@pytest.mark.parametrize(
    ("agent", "variables", "files", "has", "lacks"),
    [
        ("claude", {"ANTHROPIC_API_KEY": "k"}, {}, "api.anthropic.com", "platform.claude.com"),
        ("claude", {"ANTHROPIC_BASE_URL": GATEWAY}, {}, GATEWAY, "anthropic.com"),
        ("claude", {}, {LOGIN["claude"]: "{}"}, "platform.claude.com", "amazonaws"),
        ("claude", {"CLAUDE_CODE_USE_BEDROCK": "1"}, {}, "bedrock*.*.amazon", "anthropic.com"),
        ("claude", {"CLAUDE_CODE_USE_VERTEX": "1"}, {}, "oauth2.googleapis.com", "anthropic.com"),
        ("codex", {"CODEX_API_KEY": "k"}, {}, "api.openai.com", "chatgpt.com"),
        ("codex", {"OPENAI_BASE_URL": GATEWAY}, {}, GATEWAY, "openai.com"),
        ("codex", {}, {".codex/config.toml": PROVIDER}, GATEWAY, "openai.com"),
        ("codex", {}, {LOGIN["codex"]: "{}"}, "auth.openai.com", "amazonaws"),
        ("gemini", {"GEMINI_API_KEY": "k"}, {}, "generativelanguage", "oauth2"),
        ("gemini", {"GOOGLE_GEMINI_BASE_URL": GATEWAY}, {}, GATEWAY, "googleapis"),
        ("gemini", {}, {".gemini/oauth_creds.json": "{}"}, "cloudcode-pa", "generativelanguage"),
        (
            "command",
            {"CASEKIT_PASS_ENV": "A_BASE_URL", "A_BASE_URL": GATEWAY},
            {},
            GATEWAY,
            "https",
        ),
    ],
)
def test_an_agents_endpoints_follow_its_login(tmp_path, agent, variables, files, has, lacks):
    for place, text in files.items():
        write(tmp_path / place, text)

    endpoints = " ".join(load_agent(agent).access({"HOME": str(tmp_path), **variables}).endpoints)

    assert has in endpoints
    assert lacks not in endpoints
