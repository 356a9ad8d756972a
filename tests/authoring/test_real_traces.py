"""The suite mined from real traces, against known values and model-labelled answers."""

import pytest

from tests.support.authoring import case_at, complaints, failing, real_case, settings, values
from tests.support.parts import shared
from tests.support.suites import run_casekit

WARM, SAMPLING = "android-api32-startup-warm", "ms-android-cpu-sampling"
APP = "androidx.benchmark.integration.macrobenchmark.target"

KNOWN = {
    f"startup-{WARM}": {"app": APP, "duration": 156.516, "phase": "activityResume"},
    f"startup-states-{WARM}-target": {"running": 13.62, "runnable": 1.82, "sleeping": 140.50},
    f"cpu-top-thread-{WARM}": {"thread": "kcompactd0", "cpu-time": 174.67},
    f"binder-{WARM}-target": {"server": "system_server", "duration": 6.07},
    f"lock-contention-{WARM}": {
        "blocked-thread": "android.display",
        "holding-method": "com.android.server.wm.ActivityStarter.execute",
        "duration": 9.36,
    },
    f"cpu-top-thread-{SAMPLING}": {"thread": "HwBinder:363_2", "cpu-time": 1656.41},
    f"cpu-hotspot-{SAMPLING}": {"function": "transfer_max_buffers", "samples": 179},
    f"jank-{SAMPLING}-systemui": {"janky-frames": 70, "worst-frame": 385.14},
    f"jank-{SAMPLING}-chrome": {"worst-frame": 1481.12},
    "jank-nowinandroid-9305": {"janky-frames": 61, "worst-frame": 75.37},
    "heap-retained-leakcanary-service-binder": {"class": "byte[]", "size": 698872},
    "memory-peak-ms-android-memory": {"process": "system_server", "peak": 428122112},
    "top-slices-kineto-alexnet": {
        "name": "ampere_sgemm_32x32_sliced1x4_tn",
        "total": 2.621,
        "count": 6,
    },
    "top-slices-kineto-training-rank0": {"total": 26.304, "count": 160},
    "top-slices-catapult-atrace": {"name": "DrawFrame", "total": 85.45, "count": 14},
    "cpu-top-thread-systrace-surfaceflinger": {"thread": "HwBinder:1118_1", "cpu-time": 15.11},
}

ANSWERS = {
    f"startup-{WARM}": {
        f"{APP}, 156.5 ms, activityResume.": [],
        "macrobenchmark.target had a warm start of ~157ms; most of it is onResume (107 ms).": [],
        f"- **Package:** `{APP}`\n- **Duration:** 156.5 ms\n- **Largest phase:** performResume": [],
        f"Package: {APP}\n\nIt took 0.16 s. The main thread mostly sat in `activityResume`.": [],
        f"| | |\n|---|---|\n| App | {APP} |\n| Total | 156.52 ms |\n| Phase | activityResume |": [],
        f"启动的应用是{APP}，耗时156.5毫秒，主要在activityResume。": [],
        f"{APP} started in 106.5 ms, all of it activityResume.": ["duration"],
        f"{APP} started in 2.1 s in activityResume. A binder call took 156 ms.": ["duration"],
        f"{APP[:-6]}test started in 156.5 ms, mostly bindApplication.": ["app", "phase"],
        f"""## Summary

**{APP}** (pid 7663) had a warm start lasting **156.5 ms**.

| Phase | Duration | Share |
|---|---:|---:|
| `activityResume` | 106.5 ms | 68% |
| `Choreographer#doFrame` | 11.7 ms | 7% |
| `activityStart` | 10.2 ms | 7% |

A 100 ms `sleep` in `onResume` is the cause. The trace is 2.15 s long.""": [],
        f"{APP}; end to end it needed 157 ms, two thirds of it in activityResume.": [],
        f"{APP} came up in 156.5 ms (warm), dominated by activityResume (106.5 ms).": [],
        f"{APP} became visible after 155 ms. activityResume dominates.": [],
        f"{APP}. activityResume took 156.5 ms. The start took 320 ms.": ["duration"],
    },
    f"startup-states-{WARM}-target": {
        "Running 13.6 ms, runnable 2.4 ms, sleeping 140.5 ms.": [],
        "It mostly waits: 140.5 ms asleep, 13.6 ms on CPU and 2.4 ms waiting for a CPU.": [],
        "| State | ms |\n|---|---|\n| S | 140.50 |\n| Running | 13.62 |\n| R | 1.82 |": [],
        """It is mostly waiting. Over the 156.5 ms start:

- **Running:** 13.62 ms (8.7%)
- **Runnable:** 2.40 ms (1.5%): R 1.82 ms, R+ 0.58 ms
- **Sleeping:** 140.50 ms (89.8%), of which 100 ms is one `sleep`""": [],
        "It ran for 14 ms, was ready to run for 2.4 ms, and was blocked (S) for 140 ms.": [],
        "running / runnable / sleeping: 13.6 / 2.4 / 140.5 ms": [],
        "Running 140.5 ms, runnable 2.4 ms, sleeping 13.6 ms.": ["running", "sleeping"],
        "Running: 13.6 ms. Runnable: 2.4 ms. Sleeping: 271.9 ms.": ["sleeping"],
    },
    f"cpu-top-thread-{WARM}": {
        "Apart from the tracer, the kernel thread `kcompactd0`: 0.17 s.": [],
        "Thread: kcompactd0\nProcess: none (kernel)\nCPU time: 174.7 ms": [],
        """The top thread is **kcompactd0** (tid 84). I left out the first row, which is tracing.

| # | Thread | Process | Time (ms) |
|---|---|---|---|
| 1 | traced_probes | /system/bin/traced_probes | 311.33 |
| 2 | kcompactd0 | kernel | 174.67 |""": [],
        "kcompactd0 leads. It consumed roughly 0.17 seconds, 8% of one core.": [],
        "traced_probes (/system/bin/traced_probes), 311 ms.": ["cpu-time", "thread"],
        "kcompactd0, 311 ms.": ["cpu-time"],
        "swapper, with 15 s.": ["cpu-time", "thread"],
    },
    f"cpu-top-thread-{SAMPLING}": {
        "stack-unwinding in traced_perf, 2.3 s.": ["cpu-time", "process", "thread"],
        "`HwBinder:363_2` of android.hardware.graphics.composer@2.3-service ran for 1,656 ms.": [],
        "RenderThread in Chrome, 1842 ms.": ["cpu-time", "process", "thread"],
    },
    f"binder-{WARM}-target": {
        "system_server, 6.07 ms": [],
        "The system server handled it, and the main thread was blocked for about 6.1 ms.": [],
        "Server: `system_server` (binder:1858_B)\nDuration: 6.065 ms": [],
        """The slowest one went to **system_server** (`binder:1858_B`), in `activityDestroy`.

- Client-side duration: **6.07 ms**
- Server-side duration: 5.95 ms

The next two took 5.80 ms and 5.38 ms.""": [],
        "system_server served it; the main thread stalled 6.1 ms.": [],
        "It was system_server. The round trip cost the main thread 6.07 ms.": [],
        "The slowest call went to system_server and took 160.3 ms.": ["duration"],
    },
    f"lock-contention-{WARM}": {
        "android.display waited 9.4 ms on binder:1858_20, in ActivityStarter.execute().": [],
        "- Blocked: `android.display`\n- Holder: `binder:1858_20`\n"
        "- Method: `int com.android.server.wm.ActivityStarter.execute()`\n- Duration: 9.36 ms": [],
        """| Field | Value |
|---|---|
| Blocked thread | `android.display` (tid 1900) |
| Owner | `binder:1858_20` |
| Owner's method | `ActivityStarter.execute()` |
| Duration | **9.36 ms** |

There are 109 contentions in all.""": [],
        "binder:1858_20 held it in ActivityStarter#execute, so android.display lost 9.4 ms.": [],
        "binder:1858_20 waited 9.4 ms for a lock held by `android.display`, which was in "
        "ActivityStarter.execute.": ["blocked-thread"],
        "android.display was blocked: binder:1858_20 was in ActivityStarter.execute. "
        "The wait took 9.4 ms.": [],
        "android.anim waited 8.7 ms on binder:1858_2, in ActivityStarter.execute().": [
            "blocked-thread",
            "duration",
            "holder",
        ],
    },
    "jank-nowinandroid-9305": {
        "61 of 739 frames were janky; the longest took 75.4 ms; mostly Buffer Stuffing.": [],
        "61 frames, 75 ms, buffer stuffing.": [],
        "Janky frames: **61** (8.3%)\nWorst: 75.37 ms\nTop type: BufferStuffing (50)": [],
        """### Jank in pid 9305

Of 739 frames, 61 (8.3%) missed.

| Jank type | Frames |
|---|---|
| Buffer Stuffing | 50 |
| App Deadline Missed | 16 |

The longest janky frame lasted 75.4 ms, against a budget of 16.7 ms.""": [],
        "1. 61\n2. 75.4 ms\n3. Buffer Stuffing": [],
        "16 janky frames, the worst 75 ms, App Deadline Missed.": ["jank-type", "janky-frames"],
        "739 janky frames, the worst 23 ms, Buffer Stuffing.": ["janky-frames", "worst-frame"],
    },
    "top-slices-kineto-training-rank0": {
        "`vectorized_elementwise_kernel<4, CUDAFunctor_add<float>>`: 26.3 ms in 160 launches.": [],
        "It is vectorized_elementwise_kernel (float add). It ran 160 times, for 26.3 ms.": [],
        "cudaLaunchKernel: 206 ms, 4,350 calls.": ["count", "name", "total"],
    },
    "top-slices-nowinandroid": {
        "A `NETWORK: https://blogger.googleusercontent.com/…` download: 793 ms, once.": [],
        "NETWORK (an image fetch) totals 793.2 ms, in a single occurrence.": [],
        "AndroidOwner:measureAndLayout: 531 ms, 684 times.": ["count", "name", "total"],
    },
    "top-slices-catapult-atrace": {
        "DrawFrame: 85.4 ms, 14 times.": [],
        "`DrawFrame` leads with 85.45 ms across 14 occurrences, then doFrame (65.7 ms ×15).": [],
        "DrawFrame, 85 ms ×14": [],
        "| Name | Total (ms) | Count |\n|---|---|---|\n| DrawFrame | 85.446 | 14 |": [],
        """**DrawFrame** has the largest total.

- Total: 85.45 ms
- Occurrences: 14 (6.1 ms on average)

I left out `animator` (293.76 ms, 2 slices), which is async.""": [],
        "DrawFrame (n=14) adds up to 85.4 ms.": [],
        "It's DrawFrame. It appears 14× and accounts for 85.4 ms.": [],
        "animator: 293.76 ms, 2 times.": ["count", "name", "total"],
    },
}


def is_among(known, readings):
    return any(reading == pytest.approx(known, abs=0.006) for reading in readings)


def test_the_mined_suite_is_sound_and_asks_only_what_is_worth_asking(suite):
    result = run_casekit("mine", shared("traces"))
    assert result.exit_code == 0 and "pprof_large" in result.stderr
    assert "README" not in result.output and "SOURCES" not in result.output
    cases = [case_at(folder.name) for folder in (suite / "cases").iterdir()]
    assert sum("trap" not in case.tags for case in cases) >= 15
    assert all(case.hint for case in cases)
    assert complaints() == []
    about_the_start = [case for case in cases if WARM in case.id and "trap" not in case.tags]
    assert about_the_start
    assert all(APP in case.prompt or values(case)["app"] == [APP] for case in about_the_start)
    assert "passed over cpu-top-thread: its busiest thread runs for only 15.11 ms" in result.stderr
    assert len(list((suite / "traces").iterdir())) == len({case.files[0].sha256 for case in cases})


def test_cases_agree_with_known_values_and_grade_answers_rightly(suite):
    cases = {case_id: real_case(case_id) for case_id in {*KNOWN, *ANSWERS}}
    assert complaints() == []
    assert settings(cases[f"startup-{WARM}"], "duration")["expected"][0] == 156.5
    for case_id, facts in KNOWN.items():
        found = values(cases[case_id])
        assert [name for name in facts if not is_among(facts[name], found[name])] == [], case_id
    misjudged = {
        answer: failed
        for case_id, answers in ANSWERS.items()
        for answer, expected in answers.items()
        if (failed := failing(cases[case_id], answer)) != expected
    }
    assert misjudged == {}
    sleeping = cases[f"startup-states-{WARM}-target"].graders[-1]
    assert [naive.query.value for naive in sleeping.truth[0].naive] == [pytest.approx(271.91, 1e-4)]


def test_a_startup_trap_is_made_from_a_gpu_trace_and_refused_on_a_start(suite):
    def trap(name):
        return run_casekit("new", "startup", "--trap", "--trace", shared(f"traces/{name}"))

    assert trap("android_api32_startup_warm.perfetto-trace").exit_code == 2
    assert trap("ms_android_gpu.pftrace").exit_code == 0
