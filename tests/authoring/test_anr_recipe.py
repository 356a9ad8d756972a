"""The anr recipe, on the subject that Android writes for each reason."""

from pathlib import Path

import pytest

from casekit.synth.scenarios.anr import SUBJECTS
from tests.support.authoring import complaints, failing, new_case, synthetic, values
from tests.support.traces import field, packet

pytestmark = pytest.mark.usefixtures("suite")

APP = "org.sample.mail"
INPUT, NO_WINDOW = "INPUT_DISPATCHING_TIMEOUT", "INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW"

TYPES = [anr_type for anr_type in SUBJECTS if anr_type != "UNKNOWN_ANR_TYPE"]

# Each pair is one reason.
KINDS = [{NO_WINDOW, INPUT}, {"FOREGROUND_SHORT_SERVICE_TIMEOUT", "FOREGROUND_SERVICE_TIMEOUT"}]

NO_REASONS = ["its main thread was blocked", "it timed out after 5 s", "a system service was slow"]


def subject(anr_type):
    return SUBJECTS[anr_type][0].format(app=APP, pid=77)


def anr_case(*anrs):
    """Each ANR is a process and a subject. Like older versions of Android, it gives no pid."""
    server = packet(field(2, field(1, field(1, 7) + field(3, b"system_server"))))
    marks = [
        f"C|7|{name}|1".encode()
        for n, (process, text) in enumerate(anrs)
        for name in (f"ErrorId:{process}#id{n}", f"Subject(for ErrorId id{n}):{text}")
    ]
    events = [
        field(2, field(1, ts) + field(2, 7) + field(3, field(2, mark)))
        for ts, mark in enumerate(marks, 1)
    ]
    Path("t.pftrace").write_bytes(server + packet(field(1, field(1, 0) + b"".join(events))))
    return new_case("anr", "t.pftrace")


@pytest.mark.parametrize("anr_type", TYPES)
def test_a_reason_passes_in_its_own_words_and_not_in_another_types(anr_type):
    case = anr_case((APP, subject(anr_type)))

    def passing(wordings):
        return [words for words in wordings if not failing(case, f"{APP}: {words}.")]

    right = [subject(anr_type), anr_type]
    assert passing(right) == right
    others = [other for other in TYPES if other != anr_type and {other, anr_type} not in KINDS]
    if anr_type == "APP_TRIGGERED":
        others.remove("GPU_HANG")  # Its subject starts with "App requested" too.
    assert passing(w for other in others for w in (subject(other), other)) == []
    assert passing(NO_REASONS) == []


def test_seeded_traces_give_back_both_anrs_of_every_type():
    seen = set()
    for seed in range(1, 9):
        trace, planted = synthetic("anr", seed)
        case = new_case(f"anr-{seed}", trace)
        first, second = sorted(planted.anrs, key=lambda anr: anr.process)
        assert values(case)["app"] == [[first.process, second.process]]
        assert failing(case, "\n".join(f"- {a.process}: {a.subject}" for a in planted.anrs)) == []
        assert failing(case, f"{first.process} and {second.process}") == ["reason-1", "reason-2"]
        assert "app" in failing(case, f"{first.process}: {first.subject}")
        swapped = f"- {first.process}: {second.type}\n- {second.process}: {first.type}"
        if "UNKNOWN_ANR_TYPE" not in (first.type, second.type):
            assert failing(case, swapped) == ["reason-1", "reason-2"]
        assert "app" in failing(case, planted.bystander)
        seen |= {anr.type for anr in planted.anrs}
    assert seen == set(SUBJECTS)
    assert complaints() == []


def test_both_kinds_of_input_timeout_in_one_trace_are_one_reason():
    case = anr_case((APP, subject(NO_WINDOW)), (APP, subject(INPUT)))
    assert values(case) == {"app": [APP], "reason": ["input dispatching timed out"]}
    assert complaints() == []


def test_a_watchdog_passes_as_such():
    case = anr_case(("system_server", "Blocked in handler on ui thread (android.ui) for 15s"))
    assert failing(case, "system_server hit the watchdog on android.ui.") == []
    assert failing(case, "system_server, on android.ui.") == ["reason"]


def test_the_reason_comes_from_the_subject_and_one_of_no_known_type_keeps_its_grader():
    case = anr_case((APP, subject("UNKNOWN_ANR_TYPE")))
    assert values(case)["reason"] == [subject("UNKNOWN_ANR_TYPE")]
    assert "anr_type" not in case.graders[-1].truth[0].sql
    assert failing(case, f"{APP}: {subject(INPUT)}") == ["reason"]


@pytest.mark.parametrize(
    "answer",
    [
        "## {a}\n\nInput dispatching timed out.\n\n## {b}\n\nexecuting service .Sync",
        "An input timeout in {a}, and a service timeout in {b}.",
        "| App | Reason |\n|---|---|\n| {b} | executing service |\n| {a} | Input dispatching |",
    ],
)
def test_two_reasons_pass_in_any_layout(answer):
    other = "org.sample.notes"
    case = anr_case((APP, subject(INPUT)), (other, "executing service x/.Sync"))
    assert failing(case, answer.format(a=APP, b=other)) == []
