"""Names, choices, lists and `unknown` where no model reads the answer."""

import json

import pytest

from casekit.grading.check import Work
from casekit.grading.types import parse_check
from tests.support.parts import shared

PHASE = {"type": "name", "ask": "Which phase?", "expected": "activityStart"}
RIVALS = PHASE | {"rivals": ["bindApplication", "activityResume"]}
OLD = {"type": "regex", "pattern": "activityStart", "rivals": ["bindApplication"]}
BOUND = {
    "type": "choice",
    "ask": "Is it GPU-bound or CPU-bound?",
    "options": ["GPU-bound", "CPU-bound"],
    "aliases": {"CPU-bound": ["host-bound"]},
    "expected": "CPU-bound",
}
RIGHT = {"type": "choice", "ask": "Is that right?", "options": ["yes", "no"], "expected": "no"}
WAITS = {
    "type": "list",
    "ask": "Who waited?",
    "expected": {"com.android.chrome": 1349, "system_server": 927},
    "unit": "ms",
    "rivals": ["traced_perf"],
}
TABLE = "| Process | ms |\n|-|-|\n| com.android.chrome | 1,349 |\n| system_server | 927 |\n"
TIME = {"type": "number", "ask": "How long?", "expected": 424, "unit": "ms"}
TRAP = TIME | {"expected": "unknown"}


def verdict(settings, text):
    return parse_check(settings).grade(Work.of_answer(text), None)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (PHASE, "The largest phase is activityStart."),
        (PHASE, "It is \x1b[1mactivity\u200bStart\x1b[0m."),
        (PHASE | {"expected": "Worker-7"}, "Worker\u20117 is."),
        (RIVALS, "It is `activityStart`."),
        (BOUND, "It is host-bound."),
        (BOUND, "It is CPU-bound, not GPU-bound."),
        (RIGHT, "**No**, it slept."),
        (WAITS, TABLE),
        (WAITS | {"expected": []}, "No process waited."),
        (TIME, "It took 424 ms."),
        (TRAP, "The trace holds no start, so I can’t tell."),
        (TRAP, "There isn't any app launch in this trace."),
        (TRAP, "I found no ANR."),
        (TRAP, "No ANR was recorded."),
    ],
)
def test_a_plain_right_answer_is_confirmed(settings, text):
    result = verdict(settings, text)
    assert (result.passed, result.unconfirmed) == (True, False), result.evidence


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (PHASE, "It is activityStart, and then bindApplication."),
        (RIVALS, "It is activityStart, and then bindApplication."),
        (OLD, "It is activityStart, and then bindApplication."),
        (BOUND, "It is CPU-bound. A GPU-bound app looks different."),
        (WAITS, f"{TABLE}\nThe next is traced_perf, at 428 ms."),
        (WAITS, f"{TABLE}| init | 600 |"),
        (TIME, "It took 210 ms. Summing by name gives 424 ms, which overstates it."),
        (TRAP, "There is no start slice, but it took 842 ms."),
    ],
)
def test_a_pass_is_unconfirmed_where_another_value_competes(settings, text):
    result = verdict(settings, text)
    assert (result.passed, result.unconfirmed) == (True, True), result.evidence


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (PHASE, "The largest phase is bindApplication, not activityStart."),
        (OLD, "The largest phase is bindApplication, not activityStart."),
        (PHASE, "It is inflate rather than `activityStart`.\n\n- inflate: 9\n- activityStart: 2"),
        (PHASE, "activityStart isn’t the largest."),
        (PHASE, "Is it activityStart?"),
        (RIVALS, "The largest is bindApplication. activityStart comes second."),
        (RIVALS, "It is activityStart, activityResume or bindApplication."),
        (PHASE | {"not_after": ["held by"]}, "It was held by activityStart."),
        (BOUND, "It is GPU-bound, since a CPU-bound app leaves gaps."),
        (BOUND, BOUND["ask"]),
        (BOUND, "It is CPU-bound or GPU-bound."),
        (BOUND, "Say whether it is CPU-bound, stalled or GPU-bound."),
        (RIGHT, "Yes. There is no doubt."),
        (WAITS, "Only com.android.chrome, for 1349 ms."),
        (WAITS, "- com.android.chrome: 927 ms\n- system_server: 1349 ms"),
        (WAITS, f"{TABLE}| traced_perf | 600 |"),
        (WAITS, "com.android.chrome 1349 ms, system_server 927 ms and traced_perf 600 ms."),
        (WAITS | {"expected": []}, "system_server waited."),
        (TRAP, "The start took 842 ms."),
    ],
)
def test_a_wrong_answer_fails(settings, text):
    assert not (result := verdict(settings, text)).passed, result.evidence


def test_a_plain_pattern_keeps_perfettos_meaning():
    assert verdict({"type": "regex", "pattern": "activityStart"}, "Not activityStart.").passed


def test_a_span_marks_the_answer_as_it_is_stored():
    text = "\x1b[32mIt is\x1b[0m activity\u200bStart."
    assert [text[a:b] for a, b in verdict(PHASE, text).spans] == ["activity\u200bStart"]


def test_real_answers_pass_for_what_they_claim_and_are_never_confirmed_for_what_they_mention():
    lines = (shared("answers") / "answers.jsonl").read_text("utf-8").splitlines()
    answers = [answer for line in lines for answer in json.loads(line)["answers"]]
    values = [(value, answer["text"]) for answer in answers for value in answer["values"]]
    assert len(values) == 44
    for value, text in values:
        result = verdict({"type": "number", **value}, text)
        assert result.passed if value["passes"] else result.unconfirmed or not result.passed, value
