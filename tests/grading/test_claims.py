"""A reader's claims: what it is told, the checks on its reply, and the comparison in code."""

from types import SimpleNamespace

import pytest

from casekit.grading.check import GraderFault, Work
from casekit.grading.claims import Claim, Item, Status
from casekit.grading.offline.layout import passages
from casekit.grading.score import grade_all
from casekit.grading.types import parse_check

TIME = {"type": "number", "ask": "How long was it?", "expected": 1431, "unit": "ms"}
COUNT = {"type": "number", "ask": "How many frames were janky?", "expected": 0, "unit": "count"}
NAME = {"type": "name", "ask": "Which phase?", "expected": "activityStart"}
STATE = {"type": "choice", "ask": "Doing what?", "options": ["slept", "ran"], "expected": "slept"}
WAITS = {
    "type": "list",
    "ask": "Who waited, and how long?",
    "expected": {"android.display": 9.36, "binder:1858_6": 3.09},
    "unit": "ms",
}
TABLE = (
    "| Thread | tid | Waited (ms) | Held (s) |\n|---|---|---|---|\n"
    "| `android.display` | 2052 | **9.36** | 1.5 |\n| binder:1858\\_6 | 2342 | 3.09 | 2 |\n"
    "| kworker/0:2 | 7 | 0.5 | 3 |"
)


def compare(settings, answer, *items, status=Status.VALUE, prompt=""):
    """An item is a value, or a value, its quote and perhaps a number."""
    items = [Item(item, answer) if isinstance(item, str) else Item(*item) for item in items]
    return parse_check(settings).compare(Claim(status, tuple(items), answer), answer, prompt)


def graders(*settings):
    return [SimpleNamespace(name=str(i), check=parse_check(s)) for i, s in enumerate(settings)]


@pytest.mark.parametrize(
    ("settings", "changes"),
    [
        (TIME, [{"expected": "unknown"}, {"expected": [1, "2 s"], "tolerance": 5, "near": "x"}]),
        (NAME, [{"expected": "unknown"}, {"expected": ["a"], "aliases": ["b"], "rivals": ["c"]}]),
        (
            STATE,
            [{"expected": "unknown"}, {"options": ["ran", "slept"], "expected": "ran"}],
        ),
        (WAITS, [{"expected": "unknown"}, {"expected": []}, {"expected": {"a": 1}}]),
    ],
)
def test_the_reader_is_told_the_same_whatever_is_expected(settings, changes):
    asks = {parse_check(settings | change).ask for change in ({}, *changes)}
    assert len(asks) == 1


def test_one_call_reads_every_ask_and_a_plain_pattern_is_not_read():
    requests = []

    def reader(request):
        requests.append(request)
        return [Claim(Status.NONE)] * len(request.asks)

    near = {"type": "number", "expected": 1431, "unit": "ms", "near": "start"}
    bare = {"type": "number", "expected": 1431, "unit": "ms"}
    plain = {"type": "regex", "pattern": "activityStart"}
    work = Work.of_answer("The start took 1431 ms, not in activityStart.", "Why?")
    verdicts = grade_all(graders(TIME, TIME, STATE, near, bare, plain), work, reader=reader)
    assert [verdict.passed for verdict in verdicts] == [False] * 4 + [True] * 2
    assert [(request.prompt, len(request.asks)) for request in requests] == [("Why?", 3)]


def test_a_near_that_spells_an_expected_name_is_read_apart_from_that_name():
    requests = []
    near = {"type": "number", "expected": 5, "unit": "ms", "near": "activityStart"}
    grade_all(
        graders(NAME, near),
        Work.of_answer("It is slow."),
        reader=lambda request: requests.append(request) or [Claim(Status.NONE)],
    )
    assert [("activityStart" in str(r), r.asks[0].kind) for r in requests] == [
        (False, "name"),
        (True, "number"),
    ]


def test_a_reader_that_fails_or_misquotes_gives_a_fault_and_no_fail():
    def broken(request):
        raise GraderFault("no reply")

    def misquoting(request):
        return [Claim(Status.VALUE, (Item("1431 ms", "It took 1431 ms"),)), Claim(Status.NONE)]

    work, both = Work.of_answer("It took 9 ms."), graders(TIME, NAME)
    assert [v.fault for v in grade_all(both, work, reader=broken)] == [True, True]
    assert [v.passed for v in grade_all(both, work, reader=misquoting)] == [None, False]
    assert [v.passed for v in grade_all(both, Work.of_answer(""), reader=broken)] == [False] * 2


@pytest.mark.parametrize(
    ("answer", "value", "quote"),
    [
        ("It took **1,431**\xa0ms\nin all.", "1431 ms", "It took 1,431 ms in all"),
        ("It took 1,431 ms.", "1,431 ms", "took **1,431 ms**"),
        ("It took \x1b[1m1,4\u200b31 ms\x1b[0m.", "1,431 ms", "took 1,431 ms"),
        ("It’s 1.43 s, by the slices.", "1.43 s", "It's 1.43 s"),
        ("It took 1.43 s.", "1430 ms", "took 1.43 s"),
        ("It took 1.43 s.", "1.43", "took 1.43"),
        ("The start, from the intent on, took 1431 ms.", "1431 ms", "The start … took 1431 ms"),
        ("| App | Time (ms) |\n|-|-|\n| a | 5 |\n| b | 1,431 |", "1,431 ms", "| b | 1,431 |"),
        ("| App | Time (ms) |\n|-|-|\n| b | 1,431 |", "1,431", "| b | 1,431 |"),
        ("| App | pid | Time |\n|-|-|-|\n| b | 7 | 1431 ms |", "1431 ms", "| b | 1431 ms |"),
        ('{"totalMs": 1431}', "1431 ms", '"totalMs": 1431'),
        ("name,tid,dur_ms\nmain,77,1431", "1431 ms", "main,77,1431"),
        ("It took $1{,}431\\,\\mathrm{ms}$.", "1,431 ms", "took 1,431 ms"),
        ("启动耗时1431毫秒。", "1431毫秒", "耗时 1431 毫秒"),
        ("It took 1425–1435 ms.", "1425–1435 ms", "1425–1435 ms"),
    ],
)
def test_a_quote_may_be_copied_as_a_model_copies(answer, value, quote):
    verdict = compare(TIME, answer, (value, quote))
    assert verdict.passed, verdict.evidence
    assert answer[verdict.spans[0][0]] == "1"


@pytest.mark.parametrize(
    ("settings", "answer", "item"),
    [
        (TIME, "It took 9 ms.", ("1431 ms", "It took 1431 ms")),
        (TIME, "It took 9 ms. GC took 1431 ms.", ("1431 ms", "It took 9 ms")),
        (TIME, "It took 21,431 ms.", ("1,431 ms", "1,431 ms")),
        (TIME, "It took 14.31 ms.", ("1431 ms", "It took 1431 ms")),
        (TIME, "It took 1431 s.", ("1431 ms", "took 1431")),
        (TIME, "It's 1431.", ("1431 ms", "It's 1431")),
        (TIME, "| x (ms) | y (s) |\n|-|-|\n| 5 | 1431 |", ("1431 ms", "| 5 | 1431 |")),
        (TIME, "It took 1431 ms.", ("1431 ms", "")),
        (COUNT, "Some were janky.", ("0", "Some were janky")),
        (NAME, "It is bindApplication.", ("activityStart", "It is bindApplication")),
        (NAME, "It is activityStarter.", ("activityStart", "It is activityStart")),
        (STATE, "It slept.", ("dozed", "It slept")),
        (WAITS, TABLE, ("android.display", "`android.display` | 2052", "9.36 ms")),
    ],
)
def test_a_claim_that_the_answer_does_not_bear_out_is_a_fault(settings, answer, item):
    with pytest.raises(GraderFault, match="the reader"):
        compare(settings, answer, item)


def test_a_bare_number_may_take_its_unit_from_the_question():
    assert compare(TIME, "1431", "1431 ms", prompt="How long, in milliseconds?").passed


def test_a_count_of_none_needs_no_digit():
    assert compare(COUNT, "No frame was janky.", "0").passed
    assert not compare(COUNT | {"expected": 3}, "No frame was janky.", "0").passed


def test_a_wide_range_fails():
    assert not compare(TIME, "It took 1000-1431 ms.", "1000-1431 ms").passed


def test_several_values_pass_only_if_each_is_a_right_reading():
    answer, both = "Either 1431 ms or 2 s.", TIME | {"expected": [1431, 2000]}
    assert compare(both, answer, "1431 ms", "2 s", status=Status.SEVERAL).passed
    assert not compare(both, answer, status=Status.SEVERAL).passed
    hedged = compare(TIME, answer, "1431 ms", "2 s", status=Status.SEVERAL)
    assert (hedged.passed, hedged.said) == (False, None)


@pytest.mark.parametrize("settings", [TIME, NAME, STATE, WAITS])
def test_unknown_passes_only_where_it_is_expected_and_said(settings):
    trap, answer = settings | {"expected": "unknown"}, "The trace cannot tell."
    assert compare(trap, answer, status=Status.UNKNOWN).passed
    assert not compare(trap, answer, status=Status.NONE).passed
    assert not compare(trap, "android.display slept 5 ms", *invented(settings)).passed
    wrong = compare(settings, answer, status=Status.UNKNOWN)
    assert (wrong.passed, wrong.said) == (False, "unknown")


@pytest.mark.parametrize("settings", [TIME, STATE, WAITS])
def test_unknown_may_be_capitalised_where_it_can_be_no_name(settings):
    assert parse_check(settings | {"expected": "Unknown"}).is_unknown
    assert not parse_check(NAME | {"expected": ["Unknown"]}).is_unknown


def invented(settings):
    return [{"number": "5 ms", "choice": "slept"}.get(settings["type"], "android.display")]


def test_none_passes_for_unknown_only_where_it_is_said_of_the_trace():
    assert compare(COUNT | {"expected": "unknown"}, "There are 0 in the trace.", "0").passed
    assert not compare(COUNT | {"expected": "unknown"}, "There are 3 in the trace.", "3").passed
    assert not compare(COUNT | {"expected": "unknown"}, "No frame was janky.", "0").passed
    assert not compare(TIME | {"expected": "unknown"}, "It ran 0 ms in the trace.", "0 ms").passed
    assert compare(WAITS | {"expected": "unknown"}, "No wait was recorded.").passed
    assert compare(WAITS | {"expected": []}, "Nobody waited.").passed
    assert not compare(WAITS | {"expected": "unknown"}, "Nobody waited.").passed


DISPLAY = ("android.display", "| android.display | 2052 | 9.36 |", "9.36 ms")
BINDER = ("binder:1858_6", "binder:1858_6 | 2342 | 3.09", "3.09 ms")
WORKER = ("kworker/0:2", "kworker/0:2 | 7 | 0.5", "0.5 ms")


@pytest.mark.parametrize(
    ("items", "fault"),
    [
        ([DISPLAY], "binder:1858_6 is missing"),
        ([DISPLAY, BINDER, WORKER], "kworker/0:2 is no member"),
        ([DISPLAY, (*BINDER[:2], "")], "binder:1858_6 lacks its number"),
        ([BINDER, ("android.display", TABLE, "3.09 ms")], "android.display lacks its number"),
    ],
)
def test_a_list_fails_for_a_missing_or_extra_member_or_a_wrong_number(items, fault):
    verdict = compare(WAITS, TABLE, *items)
    assert (verdict.passed, fault in verdict.evidence) == (False, True)


def test_a_list_passes_in_any_order_and_with_or_without_an_optional_member():
    lenient = WAITS | {"optional": ["kworker/*"]}
    assert compare(lenient, TABLE, BINDER, DISPLAY).passed
    assert compare(lenient, TABLE, BINDER, WORKER, DISPLAY).passed


def test_a_family_in_a_list_may_be_given_member_by_member():
    pool, answer = WAITS | {"expected": {"Worker-*": 30}}, "Worker-1 10 ms, Worker-2 20 ms"
    first, second = ("Worker-1", answer, "10 ms"), ("Worker-2", answer, "20 ms")
    assert compare(pool, answer, first, second).passed
    assert not compare(pool, answer, first).passed


def naive(value, wrong):
    return {"truth": {"value": value, "naive": [{"why": "not clipped", "value": wrong}]}}


def test_a_verdict_says_what_was_expected_and_said_and_which_mistake_gives_that():
    settings = TIME | naive(1_431_000_000, 424_000_000)
    for verdict in (
        compare(settings, "It took 0.424 s.", "0.424 s"),
        parse_check(settings).grade(Work.of_answer("It took 0.424 s."), None),
    ):
        assert (verdict.expected, verdict.said, verdict.said_number, verdict.naive) == (
            "1431 ms ± 1%",
            "424 ms",
            424,
            "not clipped",
        )
    assert compare(settings, "It took 9 ms.", "9 ms").naive is None
    assert compare(NAME | naive("activityStart", "inflate"), "inflate", "inflate").naive
    assert compare(STATE | naive("slept", "ran"), "It was busy.", "ran").naive
    rows = naive([["android.display", 9.36], ["binder:1858_6", 3.09]], [["android.display", 9.36]])
    assert compare(WAITS | rows, TABLE, DISPLAY).naive == "not clipped"


def test_grading_a_claim_does_not_analyse_the_layout():
    passages.cache_clear()
    assert compare(WAITS, TABLE, DISPLAY, BINDER).passed
    assert compare(TIME, "It took 1431 ms.", "1431 ms").passed
    assert passages.cache_info().misses == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"type": "number", "expected": "unknown", "unit": "ms"}, "needs an `ask`"),
        (TIME | {"of": {"inflate": 5}}, "not in `expected`"),
        (NAME | {"expected": "Unknown"}, "can be read in two ways"),
        (WAITS | {"expected": {"main": "unknown"}}, "Move that name"),
        (STATE | {"expected": "dozed"}, "not one of the options"),
        (STATE | {"options": ["slept", "Slept"]}, "must differ"),
        (STATE | {"options": ["slept", "unknown"]}, "cannot hold `unknown`"),
        (WAITS | {"expected": "main"}, "must be a list"),
        (WAITS | {"expected": ["main"]}, "needs a number for each"),
        ({"type": "list", "ask": "Who?", "expected": {"main": 5}}, "needs a `unit`"),
        ({"type": "list", "ask": "Who?", "expected": ["a", "a"]}, "twice"),
        (WAITS | {"aliases": {"main": ["ui"]}}, "not a member"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        parse_check(settings)


FALL = {"type": "number", "ask": "By how much did it change?", "expected": -12, "unit": "ms"}
RISE = FALL | {"expected": 12}


@pytest.mark.parametrize(
    ("settings", "answer", "value", "passes"),
    [
        (FALL, "It regressed by 12 ms.", "12 ms", False),
        (FALL, "It improved by 12 ms.", "-12 ms", True),
        (FALL, "It rose by 12 ms.", "-12 ms", False),
        (FALL | {"ask": "How much did it shrink?"}, "By 12 ms.", "12 ms", True),
        (RISE, "It changed by –12 ms.", "12 ms", False),
        (FALL, "GC rose by 12 ms, but the start fell by 12 ms.", "-12 ms", True),
        (TIME, "It is not 1431 ms of CPU: the start took 1431 ms.", "1431 ms", True),
        (TIME, "tid 1431 took 1431 ms", "1431", True),
        (TIME, "Start (ms): 1431", "1431", True),
        (TIME | {"ask": "How long, in ms?"}, "1431", "1431", True),
        (TIME, "It took 1431 ± 2 ms.", "1431 ± 2 ms", True),
        (TIME, "It took 1431 ms or 2 s.", "1431 ms or 2 s", False),
        (TIME, "It took between 1431 and 5000 ms.", "between 1431 and 5000 ms", False),
        (COUNT, "All frames were on time.", "0", True),
        (NAME, "It is inflate, not activityStart.", "activityStart", False),
        (NAME, "It is activityStart_v2.", "activityStart", False),
        (NAME, "It is not activityStart_v2 but _activityStart_.", "activityStart", True),
        (NAME | {"expected": "kworker/1:12"}, "It is kworker/11:2.", "kworker/1:12", False),
        (NAME | {"expected": "a.String"}, "It is a.String[].", "a.String", False),
        (NAME | {"expected": "byte[]"}, "It is byte.", "byte[]", False),
        (NAME | {"expected": "byte[]"}, "It is byte\\[\\].", "byte[]", True),
    ],
)
def test_the_answers_own_sign_unit_and_name_decide(settings, answer, value, passes):
    assert compare(settings, answer, value).passed is passes


@pytest.mark.parametrize(
    "answer",
    [
        "dur_s = 1431, gc_ms = 5",
        "Start (s): 1431\nGC (ms): 5",
        "Thread 1431 took 500 ms.",
        "It drew 1431 frames in 2000 ms.",
    ],
)
def test_the_reader_cannot_give_a_number_another_ones_unit(answer):
    with pytest.raises(GraderFault, match="does not hold"):
        compare(TIME, answer, "1431 ms")


def test_rules_are_not_sure_of_a_fall_that_has_no_direction():
    answers = "It regressed by 12 ms.", "It fell by 12 ms."
    verdicts = [parse_check(FALL).grade(Work.of_answer(answer), None) for answer in answers]
    assert [verdict.unconfirmed for verdict in verdicts] == [True, False]


def test_one_value_may_be_given_twice_but_two_values_are_a_fault():
    assert compare(TIME, "It took 1.4 s (1431 ms).", "1.4 s", "1431 ms").said == "1431 ms"
    with pytest.raises(GraderFault, match="one value, and gives 2"):
        compare(TIME, "It took 2 s (1431 ms).", "2 s", "1431 ms")


def test_a_list_of_candidates_is_no_list_of_members():
    both = {"type": "list", "ask": "Who?", "expected": ["alpha", "beta"]}
    assert not compare(both, "Either alpha or beta.", "alpha", "beta", status=Status.SEVERAL).passed


@pytest.mark.parametrize("is_read", [True, False])
@pytest.mark.parametrize(
    ("name", "value", "passes"),
    [("inflate", "90 ms", True), ("measure", "40 ms", True), ("inflate", "40 ms", False)],
)
def test_of_several_readings_a_name_needs_its_own_number(name, value, passes, is_read):
    total = TIME | {"expected": [90, 88, 40], "of": {"inflate": [90, 88], "measure": 40}}
    both = graders(total, NAME | {"expected": ["inflate", "measure"]})
    answer = f"The top one is {name}, with {value}."
    claims = [Claim(Status.VALUE, (Item(each, answer),)) for each in (value, name)]
    verdicts = grade_all(
        both, Work.of_answer(answer), reader=(lambda _: claims) if is_read else None
    )
    assert [verdict.passed for verdict in verdicts] == [passes, True]


@pytest.mark.parametrize(
    ("answer", "value", "passes"),
    [
        ("It is the main thread (`ample.photobook`).", "main thread", True),
        ("It is the **UI thread** (tid 41, ample.photobook).", "the UI thread", True),
        ("It is the main thread (ample.photobook, tid 41).", "main", True),
        ("是主线程（`ample.photobook`）。", "主线程", True),
        ("It is the main thread (`ample.notes`).", "main thread", False),
        ("It is the main thread (`ample.photobook` was idle).", "main thread", False),
        ("It is inflate (`ample.photobook`).", "inflate", False),
    ],
)
def test_a_role_stands_for_the_name_in_brackets_after_it(answer, value, passes):
    assert compare(NAME | {"expected": "ample.photobook"}, answer, value).passed is passes
    members = {"type": "list", "ask": "Who?", "expected": ["ample.photobook"]}
    assert compare(members, answer, value).passed is passes


def test_the_words_before_a_bracket_pass_unless_a_rival_shares_them():
    head = "Input dispatching timed out"
    reason = NAME | {"expected": f"{head} (5c1e7a2 com.example/.Main is not responding)"}
    assert compare(reason, head, head).passed
    assert not compare(reason | {"rivals": [f"{head} (No focused window)"]}, head, head).passed
    assert not compare(NAME | {"expected": "draw (first frame)"}, "draw", "draw").passed


def test_one_word_may_stand_between_a_number_and_its_unit():
    size = {"type": "number", "ask": "How much more?", "expected": 3_787_840, "unit": "B"}
    assert compare(size, "It holds 3,787,840 more bytes.", "3,787,840 bytes").passed
    with pytest.raises(GraderFault):
        compare(size, "It holds 3,787,840 more objects, and few bytes.", "3,787,840 bytes")
