import json
import os
import shutil
import subprocess
import sys
from functools import partial
from itertools import pairwise

import pytest

import runner.scoring.grading
from casekit.grading.check import Verdict
from casekit.hashing import value_sha256
from casekit.suite.schema import validator
from runner.api.label import label
from tests.support.lab import ROOT
from tests.support.model import error, verdict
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
from tests.support.trials import run_script

RATE_LIMITED, ANSWERED = "baseline/anr-why/run-1", "baseline-tp/anr-why/run-1"


def writable_copy(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    for folder in (target, *target.rglob("*/")):
        folder.chmod(0o755)
    return target


@pytest.fixture
def sample(suite):
    writable_copy(shared("perfetto-evals/cases/anr-why"), suite / "cases/anr-why")
    return writable_copy(shared("perfetto-evals/results/sample"), suite / "sample")


def add_to_sample(sample, settings, passed, evidence):
    """A grader that the case had when Perfetto's runner graded it."""
    write(sample.parent / "cases/anr-why/graders/more.md", f"---\n{settings}\n---\n")
    path = sample / ANSWERED / "grading.json"
    grading = read(path)
    entry = {"name": "more", "type": settings.split()[1], "scored": True}
    grading["graders"].append({**entry, "passed": passed, "evidence": evidence})
    path.write_text(json.dumps(grading))


def verdict_of(results, trial, name):
    return next(g["passed"] for g in gradings(results)[trial]["graders"] if g["name"] == name)


@pytest.fixture
def judged(lab, suite):
    """Runs `runner` with an openai-compatible judge, and says how often it has been asked."""
    write_case(suite, "a", frontmatter="runs: 1", says=SAYS_YES, judged=JUDGED)

    def command(*arguments):
        judge = ("--judge", "openai-compatible", "--judge-model", "m", "--retries", 0)
        result = lab.runner(*arguments, *(judge if arguments[0] == "run" else ()))
        return result.returncode, len(lab.model.judge_requests)

    return command


def test_a_changed_grader_gives_new_verdicts_which_are_listed(agent, suite):
    agent.run("--runs", 2)
    assert "no verdict changed" in run_runner("grade", "out").stdout
    write_case(suite, "a", says="type: regex\npattern: never")
    result = run_runner("grade", "out")
    assert result.exit_code == 0
    assert "- baseline/a/run-1: says: pass -> fail" in result.stdout
    assert "# Eval report" in result.stdout
    assert (scores(agent.out), len(agent.prompts)) == ([0, 0], 2)


def test_a_grading_stands_only_while_its_trial_is_the_same(agent, suite):
    agent.run("--runs", 1)
    path = agent.out / "baseline/a/run-0/grading.json"
    stored = read(path)
    stored["graders"][0]["evidence"] = "as stored"
    path.write_text(json.dumps(stored))

    run_runner("grade", "out")
    assert read(path)["graders"][0]["evidence"] == "as stored"

    transcript = path.with_name("transcript.jsonl")
    transcript.write_text(transcript.read_text().replace("yes", "no"))
    assert "says: pass -> fail" in run_runner("grade", "out").stdout


@pytest.mark.parametrize("command", ["grade", "run"])
def test_a_change_to_the_code_of_a_grader_makes_its_gradings_stale(agent, tmp_path, command):
    agent.run("--runs", 1)
    (before,) = gradings(agent.out).values()
    for package in ("casekit", "runner"):
        shutil.copytree(ROOT / package, tmp_path / "edited" / package)
    with (tmp_path / "edited/casekit/grading/patterns.py").open("a") as source:
        source.write("\nspans = lambda *_, **__: []\n")
    again = {"grade": ("grade", "out"), "run": (*agent.arguments, "--out", "out", "--runs", "1")}
    env = os.environ | {"PYTHONPATH": str(tmp_path / "edited")}
    subprocess.run([*RUNNER, *again[command]], env=env, capture_output=True, check=True)
    (after,) = gradings(agent.out).values()
    assert (before["score"], after["score"], len(agent.prompts)) == (1, 0, 1)
    assert before["code_key"] != after["code_key"]


def test_a_new_indicator_of_the_suite_is_counted_in_stored_trials(sample, suite):
    run_runner("grade", sample)
    write_conditions(suite, {"baseline": {}}, indicators={"shell": {"tool": "Bash"}})
    run_runner("grade", sample)
    grading = gradings(sample)[ANSWERED]
    assert grading["indicators"]["shell"] == grading["indicators"]["bash_calls"] > 0
    validator("grading").validate(grading)


def test_the_judge_sees_the_tools_results_only_with_the_target_transcript(sample, suite, server):
    for name, target in (("one", "last_message"), ("two", "transcript")):
        write(suite / f"cases/anr-why/graders/{name}.md", f"---\n{JUDGED}\ntarget: {target}\n---\n")
    run_runner("grade", sample, *server.flags)
    with_results = [prompt for prompt in server.prompts if "[result 1]" in prompt]
    assert 0 < len(with_results) <= len(server.prompts) / 2


def test_a_label_on_perfettos_trial_keeps_its_grading_and_outlasts_grade(sample):
    stored = gradings(sample)[ANSWERED]
    label(sample / ANSWERED, stored["graders"][0]["name"], "fail", why="No.")
    run_runner("grade", sample)
    assert gradings(sample)[ANSWERED]["score"] == pytest.approx(2 / 3)
    assert read(sample / ANSWERED / "grading.perfetto.json") == stored


def test_file_graders_work_on_a_moved_folder(agent, suite):
    agent.does("mkdir notes; echo found it > notes/r.md; echo yes")
    agent.run("--runs", 1)
    moved = agent.out.rename(suite / "moved")
    text = "type: regex\npattern: found it\ntarget: {source: file, path: notes/r.md}"
    exists = "type: file_exists\npath: '**/{}'"
    write_case(suite, "a", text=text, there=exists.format("*.md"), absent=exists.format("*.csv"))
    run_runner("grade", moved)
    found = [verdict_of(moved, "baseline/a/run-0", name) for name in ("text", "there", "absent")]
    assert found == [True, True, False]


def test_a_later_grader_gives_no_verdict_on_a_file_that_the_cap_dropped(agent, suite, monkeypatch):
    monkeypatch.setattr("runner.sandbox.workspace.ENTRIES", 1)
    agent.does("echo x > a; echo x > b; echo yes")
    agent.run("--runs", 1)
    (kept,) = (path.name for path in (agent.out / "baseline/a/run-0/workspace").iterdir())
    write_case(suite, "a", **{name: f"type: file_exists\npath: {name}" for name in "ab"})
    run_runner("grade", "out")
    found = {name: verdict_of(agent.out, "baseline/a/run-0", name) for name in "ab"}
    assert found == {"a": None, "b": None, kept: True}
    assert outcomes(agent.out) == ["ungraded"]


def test_a_run_that_had_no_judge_is_graded_again_without_one(lab, suite):
    write_case(suite, "ask", took="type: number\nask: How long?\nunit: ms\nexpected: 5")
    run_script(lab, "echo It took 5 ms.", "--judge", "none")
    assert (lab.runner("grade", "out").returncode, lab.model.requests) == (0, [])
    lab.runner("grade", "out", "--judge-model", "sonnet", "--retries", 0)
    assert lab.model.judge_requests


def test_a_verdict_that_version_0_1_stored_stands_without_a_judge(agent, suite, server):
    write_case(suite, "a", judged=JUDGED)
    agent.run("--runs", 1, "--judge", "none")
    old = {"judge": "claude:haiku", "passed": False, "evidence": "judge: no", "cost_usd": 0.01}
    question = value_sha256(["It says that the app hung.", "", "yes"])
    stored = {"verdicts": [{"question": question, **old}], "format_version": 1}
    write(agent.out / "baseline/a/run-0/verdicts.json", json.dumps(stored))
    assert "judged: no verdict -> fail" in run_runner("grade", "out", "--skip-llm").stdout
    assert "judged: fail -> pass" in run_runner("grade", "out", *server.flags).stdout


def test_many_trials_are_shared_among_processes(agent, suite):
    run_runner("run", "--agent", "oracle", "--runs", 140, "--out", "out")
    write_case(suite, "a", says="type: regex\npattern: never")
    at_once = "import runner.api.grade as g, runner.cli as c; g._SECONDS_ALONE = 0; c.main()"
    command = [sys.executable, "-c", at_once, "grade", "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Graded 140 trials, and 140 verdicts changed" in done.stdout
    assert scores(agent.out) == [0] * 140


def test_only_the_graders_that_changed_read_the_answer_again(agent, suite, monkeypatch):
    write_case(suite, "a", other="type: regex\npattern: ye")
    agent.run("--runs", 1, "--judge", "none")
    write_case(suite, "a", other="type: regex\npattern: never")
    graded, grade_all = [], runner.scoring.grading.grade_all

    def noting(graders, *rest):
        graded.extend(grader.name for grader in graders)
        return grade_all(graders, *rest)

    monkeypatch.setattr(runner.scoring.grading, "grade_all", noting)
    run_runner("grade", "out")
    assert (graded, scores(agent.out)) == (["other"], [0.5])


def test_a_graders_fault_is_not_kept_as_a_verdict(agent, suite, monkeypatch):
    def at_fault(graders, *_):
        return [Verdict(False, "it broke", fault=True) for _ in graders]

    monkeypatch.setattr(runner.scoring.grading, "grade_all", at_fault)
    agent.run("--runs", 1, "--judge", "none")
    run_runner("grade", "out")
    assert outcomes(agent.out) == ["ungraded"]


TOP = "type: name\nask: Which slice?\nexpected: "
TIME = "type: number\nask: How long?\nunit: ms\nexpected: "
TRUTH = "\ntruth:\n  trace: t.pftrace\n  sql: SELECT 400\n  value: 400\n  says: It took 400 ms."
NAIVE = TRUTH + "\n  naive: [{sql: SELECT 90, value: 90, why: %s}]"
EDITS = [
    {"time": TIME + "400"},
    {"time": TIME + "400" + NAIVE % "it sums"},
    {"time": TIME + "400" + NAIVE % "it counts"},
    {"time": TIME + "400\nweight: 3"},
    {"time": TIME + "[400, 90]\nof: {inflate: 400, measure: 90}"},
    {"top": TOP + "measure"},
    {"top": TOP + "[inflate, measure]"},
    {"says": SAYS_YES + "\nscored: false"},
    {"time": TIME + "[400, 90]\nof: {inflate: 90, measure: 400}"},
    {"time": TIME + "90"},
]


def test_kept_verdicts_are_those_of_grading_afresh(agent, suite):
    edited = partial(write_case, suite, "a", frontmatter="files: [t.pftrace]")
    write(edited(top=TOP + "inflate", time=TIME + "90") / "t.pftrace", "")
    agent.does("echo yes, inflate took 90 ms.")
    agent.run("--runs", 1, "--judge", "none")
    trial, seen = agent.out / "baseline/a/run-0", []

    def regraded():
        assert (done := run_runner("grade", "out")).exit_code == 0, done.stderr
        kept = gradings(agent.out)
        (trial / "grading.json").unlink()
        run_runner("grade", "out")
        assert gradings(agent.out) == kept
        seen.append(kept["baseline/a/run-0"]["graders"])

    for edit in EDITS:
        edited(**edit)
        regraded()
    transcript = trial / "transcript.jsonl"
    transcript.write_text(transcript.read_text().replace("inflate", "draw"))
    regraded()
    assert all(before != after for before, after in pairwise(seen))


@pytest.mark.parametrize("edited", ["prompt.md", "t.txt"])
def test_an_answer_to_another_question_is_not_graded(agent, suite, edited):
    case = write_case(suite, "b", frontmatter="files: [t.txt]", says=SAYS_YES)
    write(case / "t.txt", "input")
    agent.run("--runs", 1)
    before = snapshot(agent.out / "baseline/b")
    (case / edited).write_text((case / edited).read_text() + "And more?")
    write(case / "graders/says.md", "---\ntype: regex\npattern: never\n---\n")
    assert "of b has changed since" in run_runner("grade", "out").stderr
    assert snapshot(agent.out / "baseline/b") == before


def test_grading_needs_no_trace_but_needs_the_cases(agent, suite):
    write(write_case(suite, "a", frontmatter="files: [t.txt]") / "t.txt", "input")
    agent.run("--runs", 1)
    (suite / "cases/a/t.txt").unlink()
    assert run_runner("grade", "out").exit_code == 0
    assert "no trial could be graded" in run_runner("grade", "out", "--suite", "out").stderr
    assert "no trials" in run_runner("grade", "cases").stderr


def test_a_damaged_trial_is_named_and_the_others_are_graded(agent, suite):
    agent.run()
    (agent.out / "baseline/a/run-0/meta.json").write_text("{")
    (agent.out / "baseline/a/run-1/transcript.jsonl").write_text("")
    write_case(suite, "a", says="type: regex\npattern: never")
    said = run_runner("grade", "out").stderr
    assert "run-0/meta.json: damaged" in said and "transcript is damaged" in said
    assert scores(agent.out) == [1, 1, 0]


def test_a_damaged_trial_does_not_keep_the_judge_from_the_others(judged, suite):
    judged("run", "--agent", "oracle", "--out", "out", "--runs", 4)
    for run, name in enumerate(["meta.json", "transcript.jsonl", "verdicts.json"]):
        (suite / f"out/baseline/a/run-{run}" / name).write_text("{")
    judged("grade", "out", "--judge-model", "another")
    assert ":another at " in read(suite / "out/baseline/a/run-3/grading.json")["judge"]


def test_a_mistyped_judge_is_forgotten_and_the_paid_verdicts_come_back(judged, lab, suite):
    judged("run", "--agent", "oracle", "--out", "out")
    lab.model.judge = lambda _: error(404)
    assert judged("grade", "out", "--judge-model", "typo") == (2, 2)
    assert judged("grade", "out") == (0, 2)
    assert outcomes(suite / "out") == ["scored"]


def test_a_verdict_is_paid_for_again_only_for_other_criteria_or_another_judge(judged, suite):
    assert judged("run", "--agent", "oracle", "--out", "out") == (0, 1)
    write_case(suite, "a", says="type: regex\npattern: never")
    assert judged("grade", "out") == judged("grade", "out", "--skip-llm") == (0, 1)
    assert scores(suite / "out") == [0.5]
    write_case(suite, "a", judged="type: llm\ncriteria: It says something else.")
    assert judged("grade", "out", "--skip-llm") == (0, 1)
    assert verdict_of(suite / "out", "baseline/a/run-0", "judged") is None
    assert judged("grade", "out") == (0, 2)
    assert judged("grade", "out", "--judge-model", "another") == (0, 3)


def test_skip_llm_keeps_no_verdict_of_a_dead_judge(judged, lab, suite):
    lab.model.judge = lambda _: error(500)
    assert judged("run", "--agent", "oracle", "--out", "out") == (1, 1)
    assert judged("grade", "out", "--skip-llm") == (1, 1)
    assert (outcomes(suite / "out"), scores(suite / "out")) == (["ungraded"], [None])
    lab.model.judge = lambda _: verdict(False)
    assert judged("grade", "out") == (0, 2)
    assert scores(suite / "out") == [0.5]


def test_perfettos_sample_agrees_except_that_its_429_has_no_score(sample):
    stored, files = gradings(sample), snapshot(sample)
    result = run_runner("grade", sample)
    assert result.exit_code == 1
    assert f"1 verdict changed:\n- {RATE_LIMITED}: scored -> infra_error" in result.stdout
    ours = gradings(sample)
    assert ours.pop(RATE_LIMITED)["score"] is None
    for name, grading in ours.items():
        validator("grading").validate(grading)
        theirs = stored[name]
        assert grading["score"] == theirs["score"]
        assert theirs["indicators"].items() <= grading["indicators"].items()
        for new, old in zip(grading["graders"], theirs["graders"], strict=True):
            assert old.items() <= new.items()
    assert "no verdict changed" in run_runner("grade", sample).stdout
    for name in stored:
        assert read(sample / name / "grading.perfetto.json") == stored[name]
    changed = {path.name for path, data in files.items() if path.read_bytes() != data}
    reports = {"aggregate.json", "report.md", "run_config.json"}
    assert changed <= {"grading.json", "final_answer.md", *reports}
    config = read(sample / "run_config.json")
    assert json.loads(files[sample / "run_config.json"]).items() <= config.items()
    assert config["case_facts"]["anr-why"]["graders"]["gms-process"]["type"] == "regex"
    validator("run_config").validate(config)


def test_perfettos_trials_are_not_graded_by_a_changed_prompt(sample, suite):
    prompt = suite / "cases/anr-why/prompt.md"
    prompt.write_text(prompt.read_text().replace("Which app(s)", "How many apps"))
    result = run_runner("grade", sample)
    assert result.exit_code == 2
    assert "Left 6 trials as stored: the prompt of anr-why has changed" in result.stderr


def test_skip_llm_keeps_perfettos_verdict_until_the_criteria_change(sample, suite):
    add_to_sample(sample, JUDGED, False, "judge: it does not")
    for _ in range(2):
        run_runner("grade", sample, "--skip-llm")
        assert gradings(sample)[ANSWERED]["score"] == 0.75
    write(suite / "cases/anr-why/graders/more.md", "---\ntype: llm\ncriteria: Other.\n---\n")
    run_runner("grade", sample, "--skip-llm")
    assert verdict_of(sample, ANSWERED, "more") is None


@pytest.mark.parametrize(
    ("first_word", "printed", "outcome"),
    [
        ("bwrap", "total 0", "scored"),
        ("claude", "src tools ui", "contaminated"),
        ("bwrap", "criteria: It says that the app hung.", "contaminated"),
    ],
)
def test_a_look_that_perfettos_sandbox_blocked_costs_no_score(sample, first_word, printed, outcome):
    add_to_sample(sample, JUDGED, True, "judge: it does")
    command = read(sample / ANSWERED / "command.json")
    command["cmd"][0] = first_word
    (sample / ANSWERED / "command.json").write_text(json.dumps(command))
    look = {"name": "Bash", "input": {"command": "ls -l /home/user/perfetto/"}}
    with (sample / ANSWERED / "transcript.jsonl").open("a") as transcript:
        for block in (
            {"type": "tool_use", "id": "look", **look},
            {"type": "tool_result", "tool_use_id": "look", "content": printed},
        ):
            print(json.dumps({"type": "user", "message": {"content": [block]}}), file=transcript)
    run_runner("grade", sample, "--skip-llm")
    grading = gradings(sample)[ANSWERED]
    assert (grading["outcome"], grading["indicators"]["contaminated"]) == (outcome, True)


def test_perfettos_dead_judge_is_no_fail(sample):
    add_to_sample(sample, JUDGED, False, "judge failed: timeout")
    run_runner("grade", sample, "--skip-llm")
    assert gradings(sample)[ANSWERED]["outcome"] == "ungraded"


def test_perfettos_verdict_on_a_file_stands_while_the_grader_is_the_same(sample, suite):
    add_to_sample(sample, "type: file_exists\npath: r.md", True, "1 file(s) match r.md")
    run_runner("grade", sample)
    assert gradings(sample)[ANSWERED]["score"] == 1
    write(suite / "cases/anr-why/graders/more.md", "---\ntype: file_exists\npath: s.md\n---\n")
    run_runner("grade", sample)
    assert gradings(sample)[ANSWERED]["outcome"] == "ungraded"
