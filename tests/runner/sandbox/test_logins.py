"""Logins, back ends and certificates inside the sandbox. Every credential here is a dummy."""

import json

import pytest

from runner.agents import load_agent
from runner.sandbox.access import LoginCopies
from tests.support.lab import KEY, MODELS
from tests.support.suites import write
from tests.support.trials import everything_in, look, run_agent, stored

OLD, NEW = "sk-ant-oat01-old-dummy-token", "sk-ant-oat01-new-dummy-token"


def claude_login(token):
    login = {"accessToken": token, "expiresAt": 9e12, "scopes": ["user:inference"]}
    return json.dumps({"claudeAiOauth": login})


def test_a_subscription_login_works_and_its_refresh_reaches_the_users_own_file(lab):
    del lab.env["ANTHROPIC_API_KEY"]
    own = write(lab.home / ".claude/.credentials.json", claude_login(OLD))
    lent = "~/.claude/.credentials.json"

    seen = look(lab, f"cat {lent}; sed -i s/-old-/-new-/ {lent}; cat {lent}")

    assert lab.model.requests[0].headers["authorization"] == f"Bearer {OLD}"
    assert (own.read_text(), own.stat().st_mode & 0o777) == (claude_login(NEW), 0o600)
    assert seen.count("[redacted]") == 2
    assert "dummy-token" not in everything_in(lab.suite / "out")


def test_a_login_file_is_not_lent_where_a_key_is_set(lab):
    write(lab.home / ".claude/.credentials.json", claude_login(OLD))

    assert look(lab, "cat ~/.claude/.credentials.json 2>/dev/null || echo none") == "none"


def test_a_gateway_and_a_key_that_claude_has_saved_work_without_its_other_settings(lab):
    saved = {"ANTHROPIC_BASE_URL": lab.env.pop("ANTHROPIC_BASE_URL"), "PLANTED": "planted"}
    write(lab.home / ".claude/settings.json", json.dumps({"env": saved}))
    write(
        lab.home / ".claude.json", json.dumps({"primaryApiKey": lab.env.pop("ANTHROPIC_API_KEY")})
    )

    assert look(lab, "echo ${PLANTED:-unset}") == "unset"
    assert lab.model.requests[0].headers["x-api-key"] == KEY


def test_a_codex_login_file_works(lab):
    lab.need("codex")
    config = lab.home / ".codex/config.toml"
    write(
        config, config.read_text().replace('env_key = "CODEX_API_KEY"', "requires_openai_auth=true")
    )
    write(lab.home / ".codex/auth.json", json.dumps({"OPENAI_API_KEY": OLD}))
    del lab.env["CODEX_API_KEY"]

    assert "[redacted]" in look(lab, "cat ~/.codex/auth.json", agent="codex")
    assert lab.model.requests[0].headers["authorization"] == f"Bearer {OLD}"


def test_a_refresh_reaches_the_trials_that_run_beside_it(tmp_path):
    own = write(tmp_path / "own.json", claude_login(OLD))
    first, second = (LoginCopies({"login": own}, tmp_path / name) for name in "ab")

    write(tmp_path / "a/login", claude_login(NEW))
    first.sync()
    second.sync()

    assert own.read_text() == (tmp_path / "b/login").read_text() == claude_login(NEW)


@pytest.mark.parametrize("damaged", ["", "{}", '{"claudeAiOauth": {"acc', claude_login("")])
def test_a_damaged_or_emptied_login_never_replaces_the_users(tmp_path, damaged):
    own = write(tmp_path / "own.json", claude_login(OLD))
    copies = LoginCopies({"login": own}, tmp_path / "home")

    write(tmp_path / "home/login", damaged)
    copies.sync()

    assert own.read_text() == claude_login(OLD)


@pytest.mark.parametrize("agent", MODELS)
def test_a_private_certificate_authority_in_the_users_home_works(lab, agent):
    lab.use_private_authority()

    result = run_agent(lab, agent)

    assert (result.returncode, stored(lab).answer) == (0, "done"), result.stderr


def test_a_proxy_is_used(lab):
    lab.env |= {"HTTP_PROXY": lab.model.url, "ANTHROPIC_BASE_URL": "http://model.invalid"}

    run_agent(lab, "claude")

    assert stored(lab).answer == "done"
    assert lab.model.requests[0].path.startswith("http://model.invalid/")


def test_bedrock_signs_with_the_users_aws_profile(lab):
    profile = f"[evals]\naws_access_key_id = DUMMYKEYID\naws_secret_access_key = {OLD}\n"
    write(lab.home / ".aws/credentials", profile)
    lab.env |= {
        "CLAUDE_CODE_USE_BEDROCK": "1",
        "ANTHROPIC_BEDROCK_BASE_URL": lab.model.url,
        "AWS_REGION": "us-east-1",
        "AWS_PROFILE": "evals",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    run_agent(lab, "claude")

    assert any("Credential=DUMMYKEYID/" in login for login in lab.model.logins)


@pytest.mark.parametrize(
    ("agent", "variables", "file", "login"),
    [
        ("gemini", {}, ".gemini/oauth_creds.json", "oauth-personal"),
        ("codex", {"OPENAI_API_KEY": KEY}, ".codex/auth.json", "subscription"),
        (
            "claude",
            {"CLAUDE_CODE_USE_VERTEX": "1"},
            ".config/gcloud/application_default_credentials.json",
            "CLAUDE_CODE_USE_VERTEX",
        ),
    ],
)
def test_each_kind_of_login_lends_its_file_and_no_other(tmp_path, agent, variables, file, login):
    for name in (file, ".aws/credentials", ".claude/.credentials.json"):
        write(tmp_path / name, "{}")

    access = load_agent(agent).access({"HOME": str(tmp_path), **variables})

    assert (access.logins, access.login) == ({file: tmp_path / file}, login)
