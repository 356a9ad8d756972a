import os

from runner.sandbox.policy import Sandbox
from runner.sandbox.probes import promises
from tests.support.lab import KEY
from tests.support.suites import write
from tests.support.trials import write_conditions


def test_a_ready_machine_passes_without_a_call_to_a_model(lab):
    write_conditions(lab.suite, baseline={}, skilled={"path": ["$UNSET_ASSETS/bin"]})

    result = lab.runner("doctor")

    assert (result.returncode, lab.model.logins) == (0, []), result.stdout
    assert "ok    sandbox: nothing outlives a trial" in result.stdout
    assert "with a login that was not tried: ANTHROPIC_API_KEY" in result.stdout
    assert "note  codex: codex: no such program" in result.stdout
    assert "note  condition skilled: would be skipped" in result.stdout
    assert KEY not in result.stdout


def test_an_agent_that_was_asked_for_and_has_no_login_fails(lab):
    del lab.env["ANTHROPIC_API_KEY"]

    result = lab.runner("doctor", "--agent", "claude")

    assert result.returncode == 1
    assert "with no login. Set ANTHROPIC_API_KEY" in result.stdout


def test_a_system_that_forbids_user_namespaces_is_explained(lab):
    refuses = "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1\n"
    write(lab.bin / "bwrap", refuses).chmod(0o755)

    result = lab.runner("doctor")

    assert result.returncode == 1
    assert "apparmor_restrict_unprivileged_userns" in result.stdout


def test_the_probes_fail_where_there_is_no_sandbox(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "home/diary", "planted").parent))
    checkout = write(tmp_path / "checkout/source", "planted").parent

    held = {name for name, holds in promises(Sandbox(False, private=(checkout,))) if holds}

    as_user = {"the system is read-only"} if os.getuid() else set()
    assert held == {"only allowed variables pass", "nothing outlives a trial", *as_user}
