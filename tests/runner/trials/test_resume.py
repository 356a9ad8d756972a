import json
import os
import random
import shutil
import signal
import subprocess
import time
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from casekit.results.store import writing
from tests.support.model import say, shell
from tests.support.parts import missing_part, shared
from tests.support.runs import (
    RUNNER,
    SAYS_YES,
    gradings,
    read,
    scores,
    wait_until,
    write_conditions,
)
from tests.support.suites import run_runner, snapshot, write, write_case
from tests.support.trials import run_agent, run_script, stored


def start(agent, *options, sigint=signal.SIG_DFL):
    """As from a terminal, even where the tests are a background job and so ignore SIGINT."""
    command = [*RUNNER, *agent.arguments, "--out", agent.out, *options]
    return subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, sigint),
    )


def ended_attempts(results):
    metas = results.glob("*/*/run-*/meta.json")
    return {
        path.parent: (path.read_bytes(), path.with_name("transcript.jsonl").read_bytes())
        for path in metas
        if read(path)["ending"] == "answered"
    }


def test_the_same_out_runs_only_what_is_missing(agent):
    agent.run("--runs", 2)
    before = snapshot(agent.out / "baseline")
    assert "(2 from earlier)" in agent.run("--runs", 3).stderr
    assert len(agent.prompts) == 3
    assert before.items() <= snapshot(agent.out / "baseline").items()


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_text("{")])
def test_an_attempt_without_its_grading_is_graded_and_not_run_again(agent, damage):
    agent.run()
    damage(agent.out / "baseline/a/run-1/grading.json")
    assert agent.run().exit_code == 0
    assert (scores(agent.out), len(agent.prompts)) == ([1, 1, 1], 3)


def test_a_changed_grader_regrades_all_stored_runs_without_the_agent(agent, suite):
    agent.run("--runs", 3)
    write_case(suite, "a", says="type: regex\npattern: never")
    agent.run("--runs", 1)
    assert (scores(agent.out), len(agent.prompts)) == ([0, 0, 0], 3)


def test_a_control_answers_again_when_the_truth_has_changed(agent, suite):
    run_runner("run", "--agent", "oracle", "--out", "out")
    write_case(suite, "a", says="type: regex\npattern: other\nexamples: {pass: [another]}")
    run_runner("run", "--agent", "oracle", "--out", "out")
    assert scores(agent.out) == [1, 1, 1]


@pytest.mark.parametrize(
    ("edited", "says"),
    [
        ("cases/a/prompt.md", "the case a"),
        ("cases/a/t.txt", "the case a"),
        ("bin/tool", "the condition tool"),
        ("agent.sh", "the agent was"),
    ],
)
def test_unlike_trials_are_never_mixed(agent, suite, edited, says):
    write(write_case(suite, "a", frontmatter="files: [t.txt]") / "t.txt", "input")
    write(suite / "bin/tool", "tool")
    write_conditions(suite, {"tool": {"path": ["bin"]}})
    agent.run("--runs", 1)
    before = snapshot(agent.out)
    with (suite / edited).open("a") as file:
        file.write("\n# More.\n")
    result = agent.run()
    assert result.exit_code == 2
    assert says in result.stderr and "trial_key" in result.stderr
    assert snapshot(agent.out) == before


@pytest.mark.parametrize("is_script", [True, False])
def test_another_program_of_the_same_name_on_path_is_not_mixed_in(
    agent, suite, monkeypatch, is_script
):
    def install(says):
        program = write(suite / "tools/my-agent", f"#!/bin/sh\necho {says}")
        if not is_script:
            shutil.copyfile(shutil.which(says), program)
        program.chmod(0o755)

    monkeypatch.setenv("PATH", f"{suite / 'tools'}:{os.environ['PATH']}")
    install("true")
    assert agent.run("--agent-command", "my-agent", "--runs", 1).exit_code == 0
    install("echo")
    assert "the agent's program has changed" in agent.run("--agent-command", "my-agent").stderr
    assert len(scores(agent.out)) == 1


def test_another_value_of_a_passed_variable_is_not_mixed_in_unless_it_is_a_secret(
    agent, monkeypatch
):
    monkeypatch.setenv("CASEKIT_PASS_ENV", "MODE,DB_PWD")
    for runs, mode, password, code in ((1, "a", "one", 0), (2, "a", "two", 0), (3, "b", "two", 2)):
        monkeypatch.setenv("MODE", mode)
        monkeypatch.setenv("DB_PWD", password)
        result = agent.run("--runs", runs)
        assert result.exit_code == code
    assert "the agent's $MODE has changed" in result.stderr


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_another_version_of_the_cli_is_not_mixed_in(lab, cli):
    assert run_agent(lab, cli).returncode == run_agent(lab, cli, "--runs", 2).returncode == 0
    for path in lab.suite.glob("out/*/*/run-*/meta.json"):
        write(path, json.dumps({**read(path), "cli_version": "0.0.1"}))
    refused = run_agent(lab, cli, "--runs", 3)
    assert (refused.returncode, f"trials by {cli} 0.0.1" in refused.stderr) == (2, True)


def test_trials_with_and_without_a_sandbox_are_not_mixed(lab):
    run_script(lab, "echo done")
    refused = run_script(lab, "echo done", "--no-sandbox", "--runs", 2)
    assert (refused.returncode, "--no-sandbox was not" in refused.stderr) == (2, True)


def test_another_provider_of_codex_is_not_mixed_in(lab):
    run_agent(lab, "codex")
    config = lab.home / ".codex/config.toml"
    config.write_text(config.read_text().replace("/v1", "/other/v1"))
    assert "the agent's provider has changed" in run_agent(lab, "codex", "--runs", 2).stderr


def test_a_renamed_case_keeps_its_trials_and_counts_once(agent, suite):
    agent.run("--runs", 2)
    (suite / "cases/a").rename(suite / "cases/b")
    assert "1 trial to run of 3" in agent.run("--dry-run").stdout
    assert agent.run().exit_code == 0
    assert list(gradings(agent.out)) == [f"baseline/b/run-{run}" for run in range(3)]
    config = read(agent.out / "run_config.json")
    assert (config["cases"], config["planned"]) == (["b"], {"baseline": {"b": 3}})
    assert len(agent.prompts) == 3


def test_a_case_with_trials_under_its_old_and_its_new_name_counts_once(agent, suite):
    write_case(suite, "b", says=SAYS_YES)
    agent.run("--runs", 1)
    shutil.rmtree(suite / "cases/a")
    assert "on 1 case." in agent.run("--runs", 1).stdout


def test_an_editors_swap_file_in_an_asset_stops_nothing(agent, suite):
    write(suite / "bin/tool", "tool")
    write_conditions(suite, {"tool": {"path": ["bin"]}})
    agent.does(f"date +%N > {suite}/bin/.tool.swp; echo yes")
    assert agent.run("--jobs", 1).exit_code == agent.run("--runs", 4).exit_code == 0
    assert scores(agent.out) == [1] * 4


def test_the_agents_of_a_background_job_can_be_interrupted(agent):
    agent.does("trap 'echo yes' INT; kill -INT $$")
    with start(agent, "--runs", "1", sigint=signal.SIG_IGN) as process:
        process.communicate()
    assert scores(agent.out) == [1]


def test_a_limit_that_no_trial_came_near_can_be_changed(agent):
    agent.run("--runs", 1, "--timeout", 300)
    assert agent.run("--runs", 2).exit_code == agent.run("--timeout", 200).exit_code == 0
    metas = sorted(agent.out.glob("*/*/run-*/meta.json"))
    assert [read(path)["timeout_s"] for path in metas] == [300, 1500, 200]


def test_a_trial_that_ran_out_of_less_time_than_it_now_has_runs_again(agent, suite):
    write_case(suite, "a", frontmatter="timeout_seconds: 0.2")
    agent.does("sleep 60")
    agent.run("--runs", 1)
    assert "(1 from earlier)" in agent.run("--runs", 1).stderr
    write_case(suite, "a", frontmatter="timeout_seconds: 600")
    agent.does("echo yes")
    assert "1 stored trial ran out of less time" in agent.run("--runs", 1).stderr
    assert scores(agent.out) == [1]
    assert read(agent.out / "baseline/a/run-0/attempts/1/meta.json")["ending"] == "time"


def test_a_trial_that_took_longer_than_it_now_could_is_not_mixed_in(agent):
    agent.does("sleep 0.3; echo yes")
    agent.run("--runs", 1)
    result = agent.run("--timeout", 0.1)
    assert (result.exit_code, "took more than the --timeout" in result.stderr) == (2, True)


def test_a_budget_is_a_limit_like_the_time(lab):
    lab.model.script(shell("ls"), shell("ls"), say("done"))
    run_agent(lab, "claude", "--budget", 0.0001)
    assert (stored(lab).grading["limit"], stored(lab).grading["score"]) == ("budget", 0)

    assert "1 stored trial ran out of" in run_agent(lab, "claude", "--budget", 5).stderr
    assert stored(lab).grading["score"] == 1

    lower = run_agent(lab, "claude", "--budget", 0.0001, "--runs", 2)
    assert (lower.returncode, "took more than the --budget" in lower.stderr) == (2, True)


def test_a_cli_that_updates_itself_keeps_its_version_for_the_run(lab):
    def update(request):
        (lab.bin / "claude").unlink()
        (lab.bin / "claude").symlink_to("/bin/false")
        return say("done")

    lab.model.route = update
    run_agent(lab, "claude", "--runs", 2, "--jobs", 1)
    assert scores(lab.suite / "out") == [1, 1]


def test_a_moved_suite_resumes(suite, monkeypatch):
    write(write_case(suite, "a", frontmatter="files: [t.txt]", says=SAYS_YES) / "t.txt", "input")
    run_runner("run", "--agent", "nop", "--out", "out")
    monkeypatch.chdir(shutil.copytree(suite, suite.with_name("moved")))
    assert "(3 from earlier)" in run_runner("run", "--agent", "nop", "--out", "out").stderr


def test_other_cases_and_conditions_join_the_earlier_ones(agent, suite):
    write_case(suite, "b", says=SAYS_YES)
    write_conditions(suite, {"x": {}, "y": {"env": {"A": "1"}}})
    agent.run("--cases", "b", "--conditions", "x", "--runs", 1)
    agent.run("--cases", "a", "--conditions", "y", "--runs", 1)
    config = read(agent.out / "run_config.json")
    assert (config["cases"], list(config["conditions"])) == (["a", "b"], ["x", "y"])
    assert set(config["case_facts"]) == {"a", "b"}


def test_two_runs_cannot_write_one_folder(agent):
    with writing(agent.out):
        result = agent.run()
    assert result.exit_code == 2
    assert "another runner" in result.stderr
    assert not agent.prompts


def test_a_folder_of_perfettos_runner_is_left_alone(agent):
    shutil.copytree(shared("perfetto-evals/results/sample"), agent.out)
    before = snapshot(agent.out)
    assert "Perfetto's runner" in agent.run().stderr
    assert snapshot(agent.out) == before


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_ends_its_agents_and_resumes(agent, suite, interrupt):
    pid = suite / "pid"
    agent.does(f"[ $(wc -l < {agent.log}) = 2 ] && echo $$ > {pid} && exec sleep 300; echo yes")
    with start(agent, "--jobs", "1") as process:
        wait_until(lambda: pid.exists() and pid.read_text())
        process.send_signal(interrupt)
        assert "run again with --out" in process.communicate()[1]
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
    assert scores(agent.out) == [1]
    assert agent.run().exit_code == 0
    assert (scores(agent.out), len(agent.prompts)) == ([1, 1, 1], 4)


def test_200_trials_killed_at_20_moments_end_as_200_results_and_none_runs_twice(agent, suite):
    for case in "abcd":
        write_case(suite, case, frontmatter="runs: 50", says=SAYS_YES)
    agent.does("echo yes $$ $(date +%N)")
    seeded, ended = random.Random(5), {}
    for _ in range(20):
        calls = len(agent.prompts) + seeded.randint(1, 6)
        with start(agent) as process:
            wait_until(lambda calls=calls: len(agent.prompts) >= calls)
            time.sleep(seeded.uniform(0, 0.01))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert ended.items() <= (ended := ended_attempts(agent.out)).items()
    assert agent.run().exit_code == 0
    assert ended.items() <= ended_attempts(agent.out).items()
    assert scores(agent.out) == [1] * 200
    interrupted = [read(path) for path in agent.out.glob("*/*/run-*/attempts/*/meta.json")]
    assert {meta["ending"] for meta in interrupted} == {None}
    assert len(agent.prompts) <= 200 + len(interrupted) <= 200 + 20 * 3


OPEN = os.open


def test_a_stop_between_any_two_writes_loses_nothing(agent, monkeypatch):
    """A first attempt fails and is set aside, and the second is stored and graded."""
    agent.does(f"[ $(wc -l < {agent.log}) = 1 ] && exit 1; echo yes")
    for allowed in count():
        shutil.rmtree(agent.out, ignore_errors=True)
        agent.log.write_text("")
        writes = count()

        def dying(write, *arguments, writes=writes, allowed=allowed, **options):
            is_write = write is not OPEN or arguments[1] & os.O_CREAT
            is_stored = Path(arguments[0]).resolve().is_relative_to(agent.out)
            if is_write and is_stored and next(writes) >= allowed:
                raise KeyboardInterrupt
            return write(*arguments, **options)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", partial(dying, os.replace))
            patch.setattr(os, "open", partial(dying, OPEN))
            if agent.run("--runs", 1).exit_code == 0:
                break
        paid = bool(ended_attempts(agent.out))
        calls = len(agent.prompts)
        assert agent.run("--runs", 1).exit_code == 0
        assert scores(agent.out) == [1]
        assert (len(agent.prompts) == calls) == paid
        assert len(list(agent.out.rglob("meta.json"))) >= len(agent.prompts)
    assert allowed > 20


@pytest.mark.parametrize("filled_by_another", [False, True])
def test_a_full_disk_stops_the_run_and_no_attempt_is_paid_twice(agent, suite, filled_by_another):
    unshare = ["unshare", "--mount", *([] if os.getuid() == 0 else ["--map-root-user"])]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        missing_part("install util-linux and allow user namespaces, for a small disk")
    (suite / "disk").mkdir()
    fill = f"[ $(wc -l < {agent.log}) = 3 ] && cat /dev/zero > {suite}/disk/filler"
    agent.does(f"{fill if filled_by_another else 'true'}; yes | head -c 40000; echo yes")
    script = """
        mount -t tmpfs -o size=20m tmpfs disk
        head -c 19M /dev/zero > disk/taken
        # In its own user namespace any user is root, and would find root's folder in /tmp.
        export EVAL_WORKSPACE_ROOT="$PWD/../workspaces"
        "$@"; echo "first $?" >&2
        rm disk/taken
        "$@" && cp -r disk/out out
    """
    command = [*RUNNER, *agent.arguments, "--out", "disk/out", "--runs", "15", "--jobs", "1"]
    done = subprocess.run(
        [*unshare, "sh", "-c", script, "sh", *command], capture_output=True, text=True, check=False
    )
    assert "the disk is full" in done.stderr and "first 2" in done.stderr
    assert "from earlier" in done.stderr and "Traceback" not in done.stderr
    assert (scores(agent.out), len(agent.prompts)) == ([1] * 15, 15)
