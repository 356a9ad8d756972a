"""The anr recipe, against model-written wordings of each reason."""

from pathlib import Path

import pytest

from casekit.synth.scenarios.anr import SUBJECTS
from tests.support.authoring import complaints, failing, new_case, synthetic, values
from tests.support.traces import field, packet

pytestmark = pytest.mark.usefixtures("suite")

APP = "org.sample.mail"
INPUT, NO_WINDOW = "INPUT_DISPATCHING_TIMEOUT", "INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW"

ENGINEERS = {
    "BROADCAST_OF_INTENT": [
        "a broadcast",
        "a broadcast timeout",
        "its BroadcastReceiver did not finish in time",
        "a receiver timed out handling the TIME_SET intent",
        "Broadcast receiver timeout",
        "onReceive took too long",
    ],
    "INPUT_DISPATCHING_TIMEOUT": [
        "input dispatching timeout",
        "an input timeout",
        "it didn't handle a touch within 5 s",
        "input ANR",
        "it did not respond to a MotionEvent for 5 s",
        "timed out dispatching input",
        "unresponsive to input for 5 seconds",
        "input event was not handled in 5 s",
        "input-dispatch timeout",
    ],
    "INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW": [
        "no focused window",
        "no window had focus",
        "it never got a focused window",
    ],
    "START_FOREGROUND_SERVICE": [
        "it never called startForeground()",
        "it did not promote its service to the foreground in time",
        "foreground service start timeout",
        "FGS start timeout",
    ],
    "EXECUTING_SERVICE": [
        "executing service",
        "a service timeout",
        "SyncService took too long to execute",
        "a timeout while executing SyncService",
        "timed out executing the `SyncService` service",
        "its service did not finish executing in 20 s",
        "service execution timed out",
        "a service ANR",
        "the service timed out",
    ],
    "CONTENT_PROVIDER_NOT_RESPONDING": [
        "its content provider hung",
        "ContentProvider timeout",
        "an unresponsive provider",
    ],
    "GPU_HANG": [
        "a GPU hang",
        "a stuck fence",
        "the GPU hung",
        "the GPU is hung",
        "a hung GPU",
    ],
    "JOB_SERVICE_START": [
        "onStartJob did not return",
        "JobService start timeout",
        "a job did not start in time",
    ],
    "JOB_SERVICE_STOP": [
        "onStopJob did not return",
        "JobService stop timeout",
        "a job did not stop in time",
    ],
    "JOB_SERVICE_BIND": [
        "JobService bind timeout",
        "timed out binding to the job service",
        "JobScheduler could not bind to it in time",
        "a timeout while binding",
    ],
    "JOB_SERVICE_NOTIFICATION_NOT_PROVIDED": [
        "a job did not post its notification",
        "the required notification was missing",
        "its user-initiated job never showed a notification",
        "it did not call setNotification",
    ],
    "BIND_APPLICATION": [
        "failed to complete startup",
        "a startup timeout",
        "it did not finish starting in time",
        "bindApplication timeout",
        "it failed to start up in time",
        "it took too long to start",
        "start-up did not complete in time",
        "the process never completed its startup",
        "it hung during startup",
        "startup never finished",
        "it failed to complete start-up",
        "stuck in app startup",
        "a slow-start ANR (process start timeout)",
        "didn't finish launching in time",
        "bind application timeout",
    ],
    "FOREGROUND_SHORT_SERVICE_TIMEOUT": [
        "a shortService ran too long",
        "short foreground service timeout",
        "a short FGS did not stop in time",
    ],
    "FOREGROUND_SERVICE_TIMEOUT": [
        "foreground service timeout",
        "a dataSync foreground service ran past its time limit",
        "its dataSync FGS did not stop in time",
        "its foreground service timed out",
    ],
    "APP_TRIGGERED": [
        "the ANR was requested by the app",
        "app-triggered",
        "the app itself requested it",
    ],
}

# The first is a kind of the second, so the words for one may be fair for the other.
KINDS = [
    {NO_WINDOW, INPUT},
    {"FOREGROUND_SHORT_SERVICE_TIMEOUT", "FOREGROUND_SERVICE_TIMEOUT"},
    {"GPU_HANG", "APP_TRIGGERED"},
]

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


@pytest.mark.parametrize("anr_type", ENGINEERS)
def test_a_reason_passes_in_its_own_words_and_not_in_another_types(anr_type):
    case = anr_case((APP, subject(anr_type)))

    def passing(wordings):
        return [words for words in wordings if not failing(case, f"{APP}: {words}.")]

    right = [subject(anr_type), anr_type, *ENGINEERS[anr_type]]
    assert passing(right) == right
    others = [other for other in ENGINEERS if other != anr_type and {other, anr_type} not in KINDS]
    assert passing(w for other in others for w in (subject(other), other, *ENGINEERS[other])) == []
    assert passing(NO_REASONS) == []


def test_seeded_traces_give_back_both_anrs_of_every_type():
    seen = set()
    for seed in range(1, 9):
        trace, planted = synthetic("anr", seed)
        case = new_case(f"anr-{seed}", trace)
        first, second = planted.anrs
        assert [values(case)[f"app-{n}"] for n in (1, 2)] == [[first.process], [second.process]]
        assert failing(case, "\n".join(f"- {a.process}: {a.subject}" for a in planted.anrs)) == []
        assert failing(case, f"{first.process} and {second.process}") == ["reason-1", "reason-2"]
        assert "app-2" in failing(case, f"{first.process}: {first.subject}")
        assert {"app-1", "app-2"} <= set(failing(case, planted.bystander))
        seen |= {anr.type for anr in planted.anrs}
    assert seen == set(SUBJECTS)


def test_both_kinds_of_input_timeout_in_one_trace_are_one_reason():
    case = anr_case((APP, subject(NO_WINDOW)), (APP, subject(INPUT)))
    assert values(case) == {"app": [APP], "reason": [INPUT]}
    assert complaints() == []


def test_a_watchdog_passes_as_such():
    case = anr_case(("system_server", "Blocked in handler on ui thread (android.ui) for 15s"))
    assert failing(case, "system_server hit the watchdog on android.ui.") == []
    assert failing(case, "system_server, on android.ui.") == ["reason"]
