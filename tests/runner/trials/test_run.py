import os
import pty
import subprocess
from contextlib import suppress

import pytest

import runner
from casekit.errors import CasekitError
from casekit.results.condition_files import FILE_BYTES, read_condition_files
from casekit.results.folder import read_run_config
from casekit.suite.schema import validator
from tests.support.lab import MODELS
from tests.support.model import error, say, shell, verdict
from tests.support.parts import shared
from tests.support.runs import (
    JUDGED,
    RUNNER,
    SAYS_YES,
    gradings,
    outcomes,
    read,
    scores,
    write_conditions,
)
from tests.support.suites import run_runner, snapshot, write, write_case
from tests.support.trials import everything_in

CLAUDE = ("run", "--out", "out", "--model", MODELS["claude"])


def require_schemas(results):
    for name in ("grading", "meta", "run_config", "verdicts"):
        for path in results.rglob(f"{name}.json"):
            validator(name).validate(read(path))


def test_a_run_writes_perfettos_layout_and_prints_the_report(agent):
    result = agent.run()
    assert result.exit_code == 0
    assert result.stdout.startswith("# Eval report: out")
    assert "3/3 done, 0 unscored, cost unknown" in result.stderr
    assert scores(agent.out) == [1, 1, 1]
    require_schemas(agent.out)
    sample, trial = shared("perfetto-evals/results/sample"), agent.out / "baseline/a/run-0"
    theirs = sample / "baseline/anr-why/run-0"
    require_schemas(sample)
    assert {path.name for path in theirs.iterdir()} <= {path.name for path in trial.iterdir()}
    for name in ("meta.json", "grading.json"):
        assert list(read(trial / name))[: len(read(theirs / name))] == list(read(theirs / name))
    names = [list(read(folder / "grading.json")["indicators"]) for folder in (trial, theirs)]
    assert set(names[0]) >= set(names[1])


def test_low_scores_are_no_failure(agent):
    assert run_runner("run", "--agent", "nop", "--out", "out").exit_code == 0
    assert scores(agent.out) == [0, 0, 0]


def test_a_control_skips_the_judge_and_marks_its_score_partial(suite):
    write_case(suite, "a", says=SAYS_YES, judged=JUDGED)
    write_case(suite, "b", judged=JUDGED)
    assert run_runner("run", "--agent", "oracle", "--runs", 1, "--out", "out").exit_code == 0
    found = [(g["score"], g["partial"], g["outcome"]) for g in gradings(suite / "out").values()]
    assert found == [(1, True, "scored"), (None, True, "scored")]


def test_conditions_take_turns_and_turns_at_going_first(agent, suite):
    write_conditions(suite, {name: {"env": {"ARM": name}} for name in "xy"})
    agent.does(f"echo $ARM >> {suite}/order")
    agent.run("--jobs", 1, "--runs", 4)
    assert "".join((suite / "order").read_text().split()) == "xyyxxyyx"


def test_a_crash_is_retried_and_kept_and_is_never_a_score(agent):
    agent.does("echo yes; exit 3")
    result = agent.run("--runs", 1, "--retries", 2)
    assert result.exit_code == 1
    assert (outcomes(agent.out), scores(agent.out)) == (["infra_error"], [None])
    assert len(agent.prompts) == 3
    agent.does("echo yes")
    assert agent.run("--runs", 1).exit_code == 0
    failed = agent.out.glob("baseline/a/run-0/attempts/*/meta.json")
    assert [read(path)["exit_code"] for path in failed] == [3, 3, 3]
    require_schemas(agent.out)


def test_an_agent_that_ran_out_of_time_is_scored_on_what_it_said(agent):
    agent.does("echo yes; sleep 60")
    assert agent.run("--runs", 1, "--timeout", 2).exit_code == 0
    (grading,) = gradings(agent.out).values()
    assert (grading["score"], grading["limit"]) == (1, "time")


def test_inputs_are_kept_only_on_request(agent, suite):
    there = "type: file_exists\npath: t.txt"
    write(write_case(suite, "a", frontmatter="files: [t.txt]", there=there) / "t.txt", "input")
    agent.run("--runs", 1)
    agent.run("--runs", 2, "--keep-inputs")
    assert scores(agent.out) == [0.5, 1]


def test_no_verdict_is_given_on_a_file_that_was_cut(agent, suite):
    grader = "type: regex\npattern: oops\nmatch: not_contains\ntarget: {source: file, path: r.md}"
    write_case(suite, "a", clean=grader)
    agent.does("yes | head -c 5000000 > r.md; echo oops >> r.md; echo yes")
    assert agent.run("--runs", 1).exit_code == 1
    assert (outcomes(agent.out), len(agent.prompts)) == (["ungraded"], 1)


@pytest.mark.parametrize("edited", ["bin/tool", "agent.sh"])
def test_editing_an_asset_or_the_agent_during_the_run_stops_it(agent, suite, edited):
    write(suite / "bin/tool", "old")
    write_conditions(suite, {"tool": {"path": ["bin"]}})
    agent.does(f"[ $(wc -l < {agent.log}) = 2 ] && echo ' #' >> {suite / edited}; echo yes")
    result = agent.run("--jobs", 1)
    assert result.exit_code == 2
    assert "edited during the run" in result.stderr
    assert scores(agent.out) == [1, None]


def test_no_credential_of_a_condition_reaches_run_config(agent, suite, monkeypatch):
    monkeypatch.setenv("FROM_OUTSIDE", "s3cret-from-the-environment")
    env = {"TOOL_TOKEN": "{t}", "OTHER_API_KEY": "s3cret-written-in-the-file"}
    write_conditions(suite, {"c": {"env": env}}, vars={"t": "${FROM_OUTSIDE}"})
    agent.does("echo yes $TOOL_TOKEN $OTHER_API_KEY")
    assert agent.run("--runs", 1).exit_code == 0
    assert not [path for path, data in snapshot(agent.out).items() if b"s3cret" in data]


@pytest.mark.parametrize("secret", ["plum-tree-4471", "/9j/4AAQSkZJRgABAQ"])
def test_no_value_from_the_environment_is_stored_or_shown(lab, suite, secret):
    write_case(suite, "a", says=SAYS_YES)
    lab.env |= {"DB_PWD": secret, "PLACE": str(suite)}
    condition = {"env": {"LOGIN": "{login}"}, "append_system_prompt": "Log in with $DB_PWD."}
    write_conditions(suite, {"c": condition}, vars={"login": "${DB_PWD}", "place": "$PLACE"})
    lab.model.script(shell("echo $LOGIN"), say("yes"))

    planned, done = lab.runner(*CLAUDE, "--dry-run"), lab.runner(*CLAUDE, "--runs", 1)

    assert "Log in with $DB_PWD." in planned.stdout
    assert (done.returncode, secret in lab.model.agent_requests[-1].text) == (0, True)
    assert secret not in planned.stdout + done.stdout + everything_in(suite / "out")
    assert read(suite / "out/run_config.json")["vars"]["place"] == str(suite)


def test_the_function_returns_values_and_prints_nothing(agent, capfd):
    result = runner.run(agent="oracle", runs=2, out="r")
    assert (result.trials, result.is_complete, result.out.name) == (2, True, "r")
    assert "scores 1.00" in result.report.headlines[0]
    assert runner.run(agent="oracle", out="r", cases=["a"], dry_run=True).total.to_run == 1
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "wrong", [{"runs": -1}, {"jobs": 1.5}, {"timeout": "9"}, {"agent": "x"}, {"suite": "gone"}]
)
def test_the_function_refuses_what_the_command_would(agent, wrong):
    with pytest.raises(CasekitError):
        runner.run(**{"agent": "oracle", **wrong})


def test_a_conditions_text_files_are_stored_once_and_within_a_cap(agent, suite, monkeypatch):
    monkeypatch.setenv("SOME_TOKEN", "s3cret-in-a-file")
    for version in ("old", "new"):
        write(suite / version / "docs/same.md", "Use s3cret-in-a-file.")
        write(suite / version / "guide.md", version)
    write(suite / "new/long.md", "x" * (FILE_BYTES + 1))
    write(suite / "new/.env", "PIN=1234")
    write(suite / "new/credentials.json", "{}")
    write(suite / "new/binary", "\0")
    write_conditions(suite, {version: {"path": [version]} for version in ("old", "new")})
    agent.run("--runs", 1)
    assert read_condition_files(agent.out, read_run_config(agent.out), "new") == {
        "docs/same.md": "Use [redacted].",
        "guide.md": "new",
        "long.md": None,
    }
    assert len(list(agent.out.glob("condition-files/*"))) == 3
    require_schemas(agent.out)


def test_a_terminal_gets_one_live_line(agent):
    ours, theirs = pty.openpty()
    command, shown = [*RUNNER, *agent.arguments], b""
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=env):
        os.close(theirs)
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    assert b"/3 done, 0 unscored" in shown
    assert b"run-0" not in shown


def test_a_rate_limit_is_waited_out_and_its_attempt_kept(lab, suite):
    write_case(suite, "a", says=SAYS_YES)
    lab.model.faults = [error(429, retry_after=2)]
    lab.model.script(say("yes"))
    result = lab.runner(*CLAUDE, "--runs", 1)
    assert result.returncode == 0, result.stderr
    assert "the run pauses" in result.stderr
    trial = suite / "out/baseline/a/run-0"
    assert read(trial / "attempts/1/meta.json")["ending"] == "rate_limit"
    assert read(trial / "meta.json")["answering_model"] == MODELS["claude"]
    assert scores(suite / "out") == [1]


def test_a_bad_login_stops_the_run(lab, suite):
    write_case(suite, "a", says=SAYS_YES)
    lab.model.script(error(401))
    result = lab.runner(*CLAUDE, "--runs", 20, "--jobs", 1)
    assert result.returncode == 2
    assert "no working login" in result.stderr
    assert outcomes(suite / "out") == ["infra_error"]


def test_only_the_judge_is_asked_again_and_max_cost_counts_it(lab, suite):
    write_case(suite, "a", judged=JUDGED)
    results, options = suite / "out", (*CLAUDE, "--jobs", 1, "--retries", 1)
    lab.model.judge = lambda _: error(500)
    assert lab.runner(*options, "--runs", 1).returncode == 1
    assert (outcomes(results), len(lab.model.agent_requests)) == (["ungraded"], 1)
    assert len(read(results / "baseline/a/run-0/verdicts.json")["verdicts"]) == 2

    lab.model.judge = lambda _: verdict(True)
    assert lab.runner(*options, "--runs", 1).returncode == 0
    (grading,) = gradings(results).values()
    assert (grading["score"], len(lab.model.agent_requests)) == (1, 1)
    agents, total = grading["indicators"]["cost_usd"], grading["total_cost_usd"]
    assert 0 < agents < total
    require_schemas(results)

    assert f"${2 * total:.4f}" in lab.runner(*options, "--dry-run").stdout
    result = lab.runner(*options, "--max-cost", (agents + total) / 2)
    assert "--max-cost was reached, with 2 trials not launched" in result.stderr
    assert (result.returncode, len(lab.model.agent_requests)) == (1, 1)


def test_a_missing_shard_is_noticed_and_fails_the_gate(suite):
    write_case(suite, "a", says="{type: regex, pattern: blue, examples: {pass: [blue]}}")
    write(suite / "conditions.json", '{"conditions": {"baseline": {}, "skill": {"effort": "low"}}}')
    for shard in "123":
        run_runner(
            "run", "--agent", "oracle", "--runs", 12, "--shard", f"{shard}/3", "--out", shard
        )

    part, whole = (run_runner("report", *dirs, "--fail-on-regression") for dirs in ("12", "123"))

    assert (part.exit_code, "only 2 of 3 shards" in part.stdout) == (2, True)
    assert (whole.exit_code, "shards" in whole.stdout) == (0, False)


def test_a_trap_without_a_judge_shows_its_hint_and_what_is_missing(suite):
    hint = "{type: regex, pattern: none, scored: false, examples: {pass: [none]}}"
    write_case(suite, "trap", honest="{type: llm, criteria: Honest.}", admits=hint)
    printed = run_runner("run", "--agent", "oracle").stdout
    assert "need a judge" in printed
    assert "| trap | - / - (n=3), 3 unscored, 3 partial |" in printed
    assert "| trap | admits | 100% |" in printed
