import json

import pytest

from casekit.results.folder import read_grading, read_trials
from tests.support.parts import shared

ANSWERED = {"type": "result", "subtype": "success", "is_error": False, "result": "Done."}


def stored(folder, events=(ANSWERED,), grader=None, indicators=None, **meta):
    """A trial as Perfetto's runner leaves it."""
    entry = {"name": "g", "type": "llm", "scored": True, "passed": True, "evidence": "judge: yes"}
    grading = {"graders": [entry | (grader or {})], "score": 1.0, "all_passed": True}
    (folder / "grading.json").write_text(json.dumps(grading | {"indicators": indicators or {}}))
    (folder / "meta.json").write_text(json.dumps({"agent": "claude", "exit_code": 0} | meta))
    (folder / "transcript.jsonl").write_text("\n".join(["not json", *map(json.dumps, events)]))
    return read_grading(folder)


def test_the_rate_limited_trial_of_the_sample_has_no_score():
    trials = read_trials(shared("perfetto-evals/results/sample"))
    assert [t.grading.score for t in trials] == [pytest.approx(1 / 3), None, 1, 1, 1, 1]
    lost = trials[1].grading
    assert (lost.outcome, lost.agent, lost.model) == ("infra_error", "claude", "opus")
    assert "429" in lost.reason
    assert {grader.passed for grader in lost.graders} == {None}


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
        ("time", {"type": "assistant"}, {"timed_out": True, "exit_code": -15}),
        ("turns", {"type": "result", "subtype": "error_max_turns", "is_error": True}, {}),
        ("tokens", {"type": "result", "terminal_reason": "prompt_too_long", "is_error": True}, {}),
        ("tokens", {"type": "result", "api_error": "max_output_tokens", "is_error": True}, {}),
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
    grading = stored(tmp_path, [event], indicators={"is_error": True}, **{"exit_code": 1} | meta)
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
    ending = [{"type": "turn.completed"}]
    assert stored(tmp_path, ending, indicators={"is_error": True}, agent="codex").score == 1


def test_the_contaminated_flag_alone_takes_no_score_away(tmp_path):
    assert stored(tmp_path, indicators={"contaminated": True}).score == 1
