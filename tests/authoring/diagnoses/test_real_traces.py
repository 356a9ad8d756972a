"""The diagnoses on real traces, against values that are known from elsewhere."""

import pytest

from casekit.authoring.draft import Refusal
from tests.support.parts import shared

WARM_START = "android_api32_startup_warm.perfetto-trace"
SAMPLING = "ms_android_cpu_sampling.pftrace"
COMPOSE = "nowinandroid.perfetto-trace"


def trace(name):
    return shared("traces") / name


def test_a_warm_start_is_slow_because_the_app_sleeps(opened):
    with opened(trace(WARM_START)) as keys_of:
        assert keys_of("why-slow-start") == {"cause": "sleep", "time": 100.2, "state": "sleeping"}
        assert keys_of("main-thread-cost") == {
            "section": "sleep",
            "total": 100.2,
            "state": "sleeping",
        }
        with pytest.raises(Refusal, match=r"takes only 11\.66 ms"):
            keys_of("why-slow-frame")
        frame = keys_of("why-slow-frame", needs_premise=False)
        assert frame["cause"].startswith("relayoutWindow: ")
        assert frame["thread"] == "binder:1858_B"
        for trap in ("partial-memory", "partial-data-loss", "partial-cut-off", "partial-wall-time"):
            with pytest.raises(Refusal):
                keys_of(trap, needs_premise=False)


@pytest.mark.parametrize(
    ("name", "recipe", "process", "truth", "naive"),
    [
        (SAMPLING, "claim-frames", "com.android.systemui", 26, 70),
        (COMPOSE, "claim-frames", "9305", 16, 61),
        (SAMPLING, "claim-cpu-wait", "com.android.chrome", 1348.8, 570.1),
        ("ms_android_memory.pftrace", "claim-memory", "system_server", 428.1, 713.1),
    ],
)
def test_a_claim_quotes_the_truth_or_a_known_mistake(keys, name, recipe, process, truth, naive):
    found = keys(recipe, trace(name), process=process)
    is_true = found.pop("verdict") == "correct"
    assert str(truth if is_true else naive) in found.draft.question.split()
    assert list(found.values()) == ([] if is_true else [truth])


def test_a_trace_of_frames_and_slices_has_neither_memory_nor_cpu_time(opened):
    with opened(trace(COMPOSE)) as keys_of:
        assert keys_of("partial-memory") == {"frame": 75.37, "memory": "unknown"}
        assert keys_of("partial-wall-time") == {"wall": 531.1, "cpu": "unknown"}
        with pytest.raises(Refusal, match="6% of the main thread"):
            keys_of("main-thread-cost")


def test_a_trace_does_not_differ_from_itself(keys):
    assert keys("what-changed", trace(WARM_START), trace(WARM_START)) == {"direction": "unchanged"}
