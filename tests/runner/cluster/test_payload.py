import pickle

import pytest

from casekit.errors import CasekitError
from casekit.suite.load import load_case, load_suite
from runner.cluster.payload import pack, require_nothing_hidden, unpack
from runner.planning.spec import AttemptSpec
from tests.support.runs import SAYS_YES, write_conditions
from tests.support.suites import write, write_case


def packed(root, condition, **variables):
    write_conditions(root, {"c": condition}, vars=variables)
    suite = load_suite(root)
    case = load_case(write_case(root, "a", says=SAYS_YES), suite.variables)
    return pack(AttemptSpec(case, suite.conditions["c"], "claude", None, 1), suite.variables)


def test_neither_a_secret_nor_a_grader_is_sent(suite, monkeypatch):
    monkeypatch.setenv("PLAIN_NAME", "hunter2")
    monkeypatch.setenv("MODE", "quick")
    env = {"A_TOKEN": "Bearer {login}", "HOW": "$MODE"}
    payload = packed(suite, {"env": env}, login="${PLAIN_NAME}")
    assert not any(word in pickle.dumps(payload) for word in (b"hunter2", b"quick", b"yes, it did"))
    monkeypatch.setenv("PLAIN_NAME", "the-workers")
    assert unpack(payload, suite).condition.env == {"A_TOKEN": "Bearer the-workers", "HOW": "quick"}
    monkeypatch.setenv("MODE", "slow")
    with pytest.raises(CasekitError, match=r"\$MODE, which has another value"):
        unpack(payload, suite)
    monkeypatch.delenv("PLAIN_NAME")
    with pytest.raises(CasekitError, match=r"\$PLAIN_NAME. Set it"):
        unpack(payload, suite)


@pytest.mark.parametrize(
    "env",
    [
        {"TOOL_API_KEY": "written-in-the-file"},
        {"HTTPS_PROXY": "http://me:a-password@localhost"},
        {"GOOGLE_APPLICATION_CREDENTIALS": "{evals}/key.json"},
        {"TOOL_TOKEN_FILE": "{evals}/key.json"},
    ],
)
def test_a_credential_in_the_suite_is_refused(suite, env):
    write(suite / "key.json", "{}")
    with pytest.raises(CasekitError, match="would send"):
        packed(suite, {"env": env})


def test_every_mention_of_an_asset_leads_to_the_workers_copy(suite, monkeypatch, tmp_path):
    write(tmp_path / "assets/bin/tool", "tool")
    monkeypatch.setenv("EVAL_ASSETS", str(tmp_path / "assets"))
    condition = {
        "path": ["{assets}/bin"],
        "env": {"TOOL": "{assets}/bin/tool"},
        "append_system_prompt": "Use $EVAL_ASSETS/bin/tool.",
    }
    payload = packed(suite, condition, assets="${EVAL_ASSETS}")
    monkeypatch.delenv("EVAL_ASSETS")
    (blob,) = payload.blobs
    there, folder = unpack(payload, suite).condition, suite / blob.key / "bin"
    assert (there.path, there.env) == ((folder,), {"TOOL": f"{folder}/tool"})
    assert there.append_system_prompt == f"Use {folder}/tool."


def test_a_link_in_an_asset_does_not_carry_the_cases_along(suite):
    write(suite / "bin/tool", "tool")
    (suite / "bin/link").symlink_to(suite / "cases")
    (blob,) = packed(suite, {"path": ["bin"]}).blobs
    with pytest.raises(CasekitError, match="is hidden from the agent"):
        require_nothing_hidden(blob, [suite / "cases"])


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["tcp://127.0.0.1:1"], "is not tls://"),
        (["127.0.0.1:1"], "is not tls://"),
        (["tls://127.0.0.1:1"], "needs a client certificate"),
        (["tls://127.0.0.1:1", "--tls-ca-file", "p", "--tls-cert", "p", "--no-sandbox"], "--shard"),
    ],
)
def test_a_cluster_that_an_agent_could_take_over_is_refused(lab, suite, options, says):
    write_case(suite, "a", says=SAYS_YES)
    write(suite / "p", "")
    result = lab.runner("run", "--scheduler", *options)
    assert result.returncode == 2
    assert says in result.stderr
