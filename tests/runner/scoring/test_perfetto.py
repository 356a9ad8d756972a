import json

import pytest

from casekit.results import folder as without_runner
from runner.scoring.grading import read_trials
from tests.support.parts import shared
from tests.support.suites import snapshot

ANSWERED = {"type": "result", "subtype": "success", "is_error": False, "result": "Done."}
SPOKE = {"type": "assistant", "message": {"content": [{"type": "text", "text": "Looking."}]}}


def stored(results, events=(ANSWERED,), grader=None, indicators=None, read=read_trials, **meta):
    """A trial as Perfetto's runner leaves it."""
    folder = results / "baseline/a/run-0"
    folder.mkdir(parents=True)
    entry = {"name": "g", "type": "llm", "scored": True, "passed": True, "evidence": "judge: yes"}
    grading = {"graders": [entry | (grader or {})], "score": 1.0, "all_passed": True}
    (folder / "grading.json").write_text(json.dumps(grading | {"indicators": indicators or {}}))
    (folder / "meta.json").write_text(json.dumps({"agent": "claude", "exit_code": 0} | meta))
    (folder / "transcript.jsonl").write_text("\n".join(["not json", *map(json.dumps, events)]))
    before = snapshot(results)
    (trial,) = read(results)
    assert snapshot(results) == before
    return trial.grading


def test_the_rate_limited_trial_of_the_sample_has_no_score():
    trials = read_trials(shared("perfetto-evals/results/sample"))
    assert [t.grading.score for t in trials] == [pytest.approx(1 / 3), None, 1, 1, 1, 1]
    lost = trials[1].grading
    assert (lost.outcome, lost.agent, lost.model) == ("infra_error", "claude", "opus")
    assert "429" in lost.reason
    assert {grader.passed for grader in lost.graders} == {None}
    assert [t.grading.indicators["tool_calls"] > 0 for t in trials].count(True) >= 3


def test_casekit_alone_gives_the_sample_the_same_scores():
    sample = shared("perfetto-evals/results/sample")
    ours, alone = read_trials(sample), without_runner.read_trials(sample)
    assert [t.grading.score for t in alone] == [t.grading.score for t in ours]


@pytest.mark.parametrize(("calls", "score"), [(3, 1), (0, None)])
def test_casekit_alone_scores_a_timeout_only_if_the_agent_worked(tmp_path, calls, score):
    read, indicators = without_runner.read_trials, {"bash_calls": calls, "is_error": True}
    assert stored(tmp_path, indicators=indicators, read=read, timed_out=True).score == score


@pytest.mark.parametrize("evidence", ["judge failed: exit 1", "grader error: nothing to repeat"])
def test_a_dead_judge_or_a_broken_grader_is_not_a_fail(tmp_path, evidence):
    grading = stored(tmp_path, grader={"passed": False, "evidence": evidence})
    assert (grading.outcome, grading.score, grading.all_passed) == ("ungraded", None, None)
    assert evidence in grading.reason


def test_a_broken_grader_that_is_not_scored_costs_no_score(tmp_path):
    grading = stored(tmp_path, grader={"scored": False, "evidence": "grader error: x"})
    assert (grading.score, grading.graders[0].passed) == (1, None)


@pytest.mark.parametrize(
    "limit, event, meta",
    [
        ("time", SPOKE, {"timed_out": True, "exit_code": -15}),
        ("turns", {"type": "result", "subtype": "error_max_turns", "is_error": True}, {}),
        ("tokens", {"type": "result", "terminal_reason": "prompt_too_long", "is_error": True}, {}),
        (
            "tokens",
            {
                "type": "result",
                "terminal_reason": "api_error",
                "result": "API Error: over the output token maximum.",
                "is_error": True,
            },
            {},
        ),
        (None, {"type": "result", "stop_reason": "refusal", "is_error": True}, {}),
        ("budget", {"type": "result", "subtype": "error_max_budget_usd", "is_error": True}, {}),
        (
            "turns",
            {"type": "result", "status": "error", "error": {"type": "FatalTurnLimitedError"}},
            {"agent": "gemini", "exit_code": 53},
        ),
    ],
)
def test_a_used_up_limit_is_scored_and_marked(tmp_path, limit, event, meta):
    grading = stored(
        tmp_path, [SPOKE, event], indicators={"is_error": True}, **{"exit_code": 1} | meta
    )
    assert (grading.outcome, grading.score, grading.limit) == ("scored", 1, limit)


@pytest.mark.parametrize(
    "event, meta",
    [
        ({"type": "system", "subtype": "api_retry"}, {"timed_out": True}),
        ({"type": "assistant"}, {"exit_code": -9}),
        ({"type": "turn.failed", "error": {"message": "401"}}, {"agent": "codex", "exit_code": 1}),
        ({"type": "result", "status": "error"}, {"agent": "gemini"}),
        ({"type": "message"}, {"agent": "gemini"}),
    ],
)
def test_a_fault_has_no_score_even_where_the_graders_passed_it(tmp_path, event, meta):
    grading = stored(tmp_path, [event], **meta)
    assert (grading.outcome, grading.score) == ("infra_error", None)


def test_an_agent_that_finished_without_a_word_is_scored(tmp_path):
    ending = [{"type": "turn.completed", "usage": {"input_tokens": 9, "output_tokens": 3}}]
    assert stored(tmp_path, ending, indicators={"is_error": True}, agent="codex").score == 1


def test_the_contaminated_flag_alone_takes_no_score_away(tmp_path):
    assert stored(tmp_path, indicators={"contaminated": True}).score == 1
