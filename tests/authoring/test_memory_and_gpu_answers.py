"""Model-labelled answers, in several styles, to cases about profiles, memory and GPUs."""

import pytest

from casekit.synth import synthesize
from tests.support.parts import shared
from tests.support.suites import run_casekit

# A recipe and its trace, then each answer with the graders that it must fail.
REAL = {
    ("cpu-hotspot", "ms_android_cpu_sampling.pftrace"): {
        "`transfer_max_buffers` (kernel): 179 self samples, mostly from the graphics composer HAL "
        "(`android.hardware.graphics.composer@2.3-service`, 71).": "",
        "| Function | Self samples | Top process |\n|---|---|---|\n"
        "| transfer\\_max\\_buffers | 179 | composer@2.3-service |\n"
        "| read_hpet | 129 | chrome |": "",
        "**transfer_max_buffers** leads with 179 of 742 samples (24%). The hardware composer "
        "service, pid 363, has the largest part.": "",
        "transfer_max_buffers, 179 samples, mostly in com.android.systemui.": "process",
        "read_hpet has 153 samples, mostly in com.android.chrome.": "function process samples",
        "transfer_max_buffers has 71 samples in composer@2.3-service. The trace has 179 threads.": (
            "samples"
        ),
    },
    ("heap-retained", "leakcanary_service_binder.hprof"): {
        "`byte[]`, about 699 KB.": "",
        "Byte arrays retain the most: 682 KiB, ahead of String (575 KiB).": "",
        "## Retained size\n\n1. **byte[]**: 0.70 MB\n2. java.lang.String: 0.59 MB": "",
        "保留内存最多的类是byte[]，共698,872字节。": "",
        "java.lang.String retains the most, 589,146 bytes.": "class size",
        "char[] retains 699 KB.": "class",
        "byte[] retains 699 MB.": "size",
    },
    ("memory-peak", "ms_android_memory.pftrace"): {
        "system_server, 408.3 MiB.": "",
        "The highest RSS belongs to **system_server** (pid 1143). It peaked at 428 MB; its "
        "lifetime watermark of 713 MB predates the trace.": "",
        "| process | max RSS (kB) |\n|---|---|\n| system_server | 418,088 |\n"
        "| outlook | 272,456 |": "",
        "system_server peaked at 713 MB.": "peak",
        "com.Microsoft.AcousticsSample peaked at 324 MB.": "peak process",
    },
    ("memory-peak", "ms_android_cpu_sampling.pftrace"): {
        "Chrome's browser process, with a peak of 252 MB.": "",
        "com.android.chrome:privileged_process0 peaked at 252 MB.": "process",
    },
    ("gpu-busy", "kineto_training_rank0.json.gz"): {
        "GPU-bound: the GPU is busy 97% of the time.": "",
        "Kernels cover 467 ms of 598 ms (78% busy). It is not host-bound but GPU bound.": "",
        "**Verdict: GPU-bound.**\n\n- Utilization: 98.3% (kernels and copies)": "",
        "With no real gaps and more than 97% busy time the job is GPU-limited.": "",
        "## GPU-bound or host-bound?\n\nHost-bound, at 97% busy.": "verdict",
        "Busy 97.4%. So is it GPU-bound? No, it is host-bound.": "verdict",
        "Share: 97.4%\nVerdict: GPU-bound": "",
        "GPU-bound. The GPU is idle for 78% of the trace.": "share",
        "GPU-bound, at 55% utilisation.": "share",
    },
    ("gpu-busy", "kineto_alexnet.json.gz"): {
        "Host-bound. Kernels run for 10.6 ms of 43.5 s, so the GPU is busy 0.02% of the time.": "",
        "The GPU is active for only about 0.1% of its window. This is CPU-bound.": "",
        "It is not GPU-bound: utilization is 0.15% including memcpy.": "",
        "The GPU is busy 0.08% of the time. The workload is GPU-bound rather than host-bound.": (
            "verdict"
        ),
        "GPU-bound (0.08% busy). If it were host-bound, there would be gaps.": "verdict",
        "Host-bound: the GPU is busy 24% of the time.": "share",
    },
}

SYNTHETIC = {
    "heap-diff": {
        "`{short}` gained {instances_added} instances, +{bytes_added:,} bytes retained.": "",
        "| Class | Before | After | Δ | Δ shallow (B) |\n|---|---|---|---|---|\n| {class_name} | "
        "{instances_before} | {instances_after} | +{instances_added} | +{own_bytes_added} |": "",
        "{short}: +{instances_added} objects, +{bytes_added} B": "",
        "- Class: {short}\n- Instances: +{instances_added}\n- Bytes: +{bytes_added:,}": "",
        "{short}. There are {instances_added} more of them, holding {bytes_added} bytes.": "",
        "{runner_up} gained {instances_added} instances and grew by {bytes_added} B.": "class",
        "{short} gained {instances_after} instances and grew by {runner_up_bytes} B.": (
            "bytes instances"
        ),
    },
    "native-heap": {
        "`{site}`: {unreleased_bytes:,} bytes still unfreed.": "",
        "It is {short}(), through two callers. Together they hold {unreleased_bytes} bytes.": "",
        "malloc holds {unreleased_bytes} bytes.": "site",
        "{grown_site} holds {growth_bytes} bytes.": "site size",
    },
    "gc": {
        "{collections} GCs; the longest was {ms} ms, and the heap afterwards {kib:,} KB.": "",
        "- Collections: {collections}\n- Slowest: {ms} ms\n- Heap: {before_kib} KB -> {kib} KB": "",
        "It ran GC {collections} times. The worst lasted {ms} ms and left {kib} KiB.": "",
        "{runner_up_collections} GCs; the longest took {ms} ms; heap after: {before_kib} KB.": (
            "collections heap-after"
        ),
    },
}


def assert_verdicts(recipe, trace, answers):
    assert run_casekit("new", recipe, "--trace", trace).exit_code == 0
    failed = {}
    for answer in answers:
        lines = run_casekit("try", recipe, input=answer).stdout.splitlines()
        assert lines
        failed[answer] = " ".join(sorted(n.split()[1] for n in lines if n.startswith("FAIL")))
    assert failed == answers


@pytest.mark.parametrize(("recipe", "trace"), REAL)
def test_answers_about_real_traces(suite, recipe, trace):
    assert_verdicts(recipe, shared(f"traces/{trace}"), REAL[recipe, trace])


@pytest.mark.parametrize("recipe", SYNTHETIC)
def test_answers_about_synthetic_traces(suite, recipe):
    made = synthesize(recipe)
    (suite / "trace").write_bytes(made.data)
    facts = vars(made.planted)
    spellings = {
        "heap-diff": lambda: {"short": facts["class_name"].rpartition(".")[2]},
        "native-heap": lambda: {"short": facts["site"].partition("::")[2]},
        "gc": lambda: {
            "ms": round(facts["longest_ns"] / 1e6),
            "kib": facts["heap_after_bytes"] // 1024,
            "before_kib": facts["heap_before_bytes"] // 1024,
        },
    }[recipe]()
    answers = {
        text.format(**facts, **spellings): fails for text, fails in SYNTHETIC[recipe].items()
    }
    assert_verdicts(recipe, "trace", answers)
