import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekit.grading.check import Work
from casekit.grading.transcript import Transcript
from casekit.grading.types.number import parse

START = {"expected": 156.5, "unit": "ms", "tolerance": "2%", "near": "start|launch|启动"}
RUNNING = {"expected": 13.6, "unit": "ms", "near": r"\brunning"}
JANKY = {"expected": 61, "unit": "count", "near": "jank"}
SLICE = {"expected": 1839.1, "unit": "ms", "near": "total|measureBlock"}
PEAK = {"expected": 428122112, "unit": "B"}


def verdict(settings, text):
    return parse(settings).grade(Work(Transcript.of_answer(text)), None)


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (START, "156.5 ms"),
        (START, "The start took about 0.16 s."),
        (START, "The cold start of com.x (pid 12), from intent to first frame, took **156.5** ms."),
        (START, "It was a warm start. It took 156.5 ms."),
        (START, "It was a warm start.\n\n- Package: com.x\n- Duration: 156.5 ms\n- GC: 3 ms"),
        (START, "## Startup\n- Duration: 156.5 ms\n- GC: 3 ms"),
        (START, "## Startup\nThe player needed 156.5 ms to draw.\n\n- activityStart: 40 ms"),
        (START, "The launch took 0.2 s (156.5 ms)."),
        (START, "At 156.5 ms, the start is quick."),
        (START, "The duration of the start was 156.5 ms."),
        (
            START,
            "I measured from the intent to the first frame of the launch and it took\n156.5 ms.",
        ),
        (START, "The start took 155-158 ms."),
        (START, "启动耗时 156.5 毫秒，其中 GC 耗时 3 毫秒。"),
        (START, "除去 GC（3 ms）之后，启动的是 com.x（pid 84，前台），共约 0.157 秒。"),
        (START, "A start took 311 ms, but of no app. The next launch took 156.5 ms."),
        (START, "It took 156.5 ms, mostly in onResume."),
        (START, "Der Start dauerte 156,5 ms."),
        (START, '{"startup": {"package": "com.x", "dur_ms": 156.516}}'),
        (START, 'The start:\n```\n"dur"\n156516000\n```'),
        (START, "| Metric | Value | Unit |\n|---|---|---|\n| Startup | 156.5 | ms |"),
        (START, "## Startup\n\n| Package | Duration |\n|---|---|\n| com.x | 156.5 ms |"),
        (START, "| Field | Value |\n|-|-|\n| Type | cold start |\n| Duration | 156.5 ms |"),
        (START, "| Field | Value |\n|-|-|\n| Duration | 156.5 ms |\n| Phase | onResume |"),
        (SLICE, "It's measureBlock. It appears 14× and accounts for 1839 ms."),
        ({**JANKY, "expected": 1}, "There is a single janky frame."),
        (START, "I loaded the trace and queried it.\n\nAnswer: 156.5 ms"),
        (START, "Startup was under 500 ms. It took 156.5 ms."),
        (START, "GC took 20 ms of the 156.5 ms startup."),
        (JANKY, "61 out of 739 frames (8.3%) were janky."),
        ({**JANKY, "expected": 1}, "It janks just once."),
        (JANKY, "The janky count is 16 + 50 − 5 = 61."),
        (JANKY, "The janky ones took 5,746 ms in 61."),
        (SLICE, "All slices total 9 s. The biggest is measureBlock, with 1839 ms across 2 runs."),
        (SLICE, "Second is b, with a total of 900 ms, and the top is measureBlock, at 1839 ms."),
        (RUNNING, "Running 13.6 ms, runnable 2.4 ms, sleeping 140.5 ms"),
        (RUNNING, "It spent 140.5 ms sleeping 13.6 ms running"),
        (RUNNING, "140.5 ms (sleeping), 13.6 ms (running)"),
        (RUNNING, "Running, runnable and sleeping took 13.6, 2.4 and 140.5 ms respectively."),
        (RUNNING, "running/runnable/sleeping: 13.6/2.4/140.5 ms"),
        (RUNNING, "state      ms\n--------   -----\nRunning    13.62\nS          140.5"),
        (RUNNING, "Times (ms):\n- Running: 13.6\n- Sleeping: 140.5"),
        (JANKY, "61 of 739 frames were janky."),
        (JANKY, "Of 739 frames, 61 (8.3%) were janky."),
        (JANKY, "Janky frames: 61/739"),
        (JANKY, "Sixty-one janky frames."),
        (JANKY, "It took 355.1 ms. The jank count is 61."),
        (JANKY, "It took **355.1 ms.** Its jank count is 61."),
        (JANKY, "JankListener: +61, +3787840 B"),
        (JANKY, "JankListener: ~61, ~3787840 B"),
        (SLICE, "name,tid,total_ms\nmeasureBlock,77,1839.1"),
        (SLICE, "| Slice | Total | Self |\n|-|-|-|\n| measureBlock | 1.84 s | 1.29 s |"),
        (PEAK, "It peaked at 428 MB."),
        (PEAK, "It peaked at 408 MB."),
        (PEAK, "It peaked at 4.28e8 bytes."),
        ({"expected": [2, "3 MB"], "unit": "count"}, "It grew by 3,000 KB."),
    ],
)
def test_a_right_answer_passes_as_agents_write_it(settings, text):
    assert (result := verdict(settings, text)).passed, result.evidence


@pytest.mark.parametrize(
    ("settings", "text"),
    [
        (START, ""),
        (START, "The start took 1,156.5 ms."),
        (START, "The start took 156.5 s."),
        (START, "The start used 156.5 MB."),
        (START, "The start took 156.5."),
        (START, "GC took 3 ms. The start is 156.5."),
        (START, "The start took 0.2 s."),
        (START, "The start took 100-160 ms."),
        (START, "The start took 300 ms, not 156.5 ms."),
        (START, "The launch began at 156.5 ms."),
        (START, "The binder call took 156.5 ms."),
        (START, "There is no start here. GC took 156.5 ms."),
        (START, "GC ran once. It took 156.5 ms."),
        (START, "The start took 300 ms, and GC took 156.5 ms."),
        (START, "GC took 156.5 ms while the start took 300 ms."),
        (START, "The start took 300 ms (156.5 ms of it in GC)."),
        (START, "The start took 300 ms. GC during the start took 156.5 ms."),
        (START, "The start took 300 ms. Of the start, GC took 156.5 ms."),
        (START, "The start took 300 ms. activityStart took 156.5 ms."),
        (START, "## Startup\n- Duration: 300 ms\n- GC: 156.5 ms"),
        (START, "## Startup\nIt took 300 ms.\n\n| Phase | Time |\n|-|-|\n| GC | 156.5 ms |"),
        (START, "## Startup\n- Total: 300 ms\n- GC\n  - Duration: 156.5 ms"),
        (START, "The start took 90 ms, 120 ms, 156.5 ms or 300 ms."),
        (START, "Possible start times:\n- 90 ms\n- 120 ms\n- 156.5 ms\n- 300 ms"),
        (RUNNING, "Running 140.5 ms, runnable 2.4 ms, sleeping 13.6 ms"),
        (RUNNING, "It spent 140.5 ms running and 13.6 ms sleeping."),
        (RUNNING, "Running, runnable and sleeping took 140.5, 2.4 and 13.6 ms respectively."),
        (RUNNING, "13.6 ms (sleeping), 140.5 ms (running)"),
        (START, "Startup: 300 ms; 156.5 ms (GC)"),
        (START, "The start took 300 ms. bindApplication (156.5 ms) dominates the start."),
        (START, "The start took 300 ms. GC used 156.5 ms of the start."),
        (START, "Startup took 300 ms, dominated by GC, which took 156.5 ms."),
        (START, "## Startup\n- GC: 156.5 ms\n- Total: 300 ms"),
        (RUNNING, "Running (140.5 ms), runnable (2.4 ms) and sleeping (13.6 ms)"),
        (RUNNING, "It was running for 140 ms, and sleeping (not running) for 13.6 ms."),
        (JANKY, "12 out of 61 frames (20%) were janky."),
        (JANKY, "## Jank\n- Total frames: 61\n- Janky frames: 12"),
        (START, "The slowest start took 300 ms. The second start took 156.5 ms."),
        (SLICE, "The total is 2.9 s.\n\n| Slice | Total |\n|-|-|\n| a | 2.9 s |\n| b | 1.84 s |"),
        (JANKY, "12 of the app's 61 frames were janky."),
        (JANKY, "12 of 61 frames were janky."),
        (JANKY, "The janky app has pid 61."),
        (JANKY, "Frame 61 was janky."),
        (JANKY, "thread-61 was janky."),
        (JANKY, "62 frames were janky."),
        (SLICE, "| Slice | Total |\n|-|-|\n| measureBlock | 900 ms |\n| other | 1839 ms |"),
        (SLICE, "| Slice | Total | Self |\n|-|-|-|\n| measureBlock | 2900 ms | 1839 ms |"),
        (PEAK, "It peaked at 428 MiB."),
        (PEAK, "It reads 428 MB/s."),
    ],
)
def test_a_nearly_right_answer_fails(settings, text):
    assert not (result := verdict(settings, text)).passed, result.evidence


def test_evidence_quotes_what_was_read_and_marks_it():
    right, wrong = (verdict(START, f"The start took {said}.") for said in ("0.157 s", "1,565 ms"))
    assert right.evidence == 'expected 156.5 ms ± 2%; read "0.157 s" as 0.157 s'
    assert right.spans == ((15, 22),)
    assert '"1,565 ms" as 1565 ms' in wrong.evidence


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"unit": "parsecs"}, "not a unit"),
        ({"expected": "about five"}, "not one quantity"),
        ({"expected": float("nan")}, "not one quantity"),
        ({"expected": "1,234"}, "two ways"),
        ({"tolerance": "5 MB"}, "does not fit"),
        ({"tolerance": "-5 ms"}, "negative"),
    ],
)
def test_settings_that_make_no_sense_are_refused(settings, cause):
    with pytest.raises(ValueError, match=cause):
        parse({**START, **settings})


UNITS = {
    "ns": {"ns": 1, "nanoseconds": 1, "µs": 1e3, "us": 1e3, "ms": 1e6, "毫秒": 1e6, "seconds": 1e9},
    "B": {"bytes": 1, "kB": 1e3, "KB": 1024, "KiB": 1024, "MB": 1e6, "MiB": 2**20, "GB": 2**30},
    "Hz": {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
}
NUMERALS = [
    lambda value: f"{value:.12f}",
    lambda value: f"{value:,.12f}",
    lambda value: f"{value:,.12f}".replace(",", "\u202f").replace(".", ","),
    lambda value: f"{value:.12f}".replace(".", ","),
    lambda value: f"{value:.4e}",
]
FRAMES = [
    "The peak was {n} {u}.",
    "The peak was **{n}**{u}, which is a lot.",
    "峰值 (peak) 约为{n}{u}。",
    "- peak: ~`{n} {u}`",
    "| Thing | Peak ({u}) |\n|---|---|\n| one | {n} |",
    "peak [{u}] = {n}",
]


@given(
    value=st.integers(10**4, 10**11),
    unit=st.sampled_from(
        [(base, *each) for base, units in UNITS.items() for each in units.items()]
    ),
    numeral=st.sampled_from(NUMERALS),
    frame=st.sampled_from(FRAMES),
    factor=st.sampled_from([1, 1, 10, 0.1, 1.3, 0.7]),
)
def test_any_value_in_any_unit_and_spelling_passes_only_if_right(
    value, unit, numeral, frame, factor
):
    base, spelt, size = unit
    text = frame.format(n=numeral(value * factor / size), u=spelt)
    assert verdict({"expected": value, "unit": base, "near": "peak"}, text).passed == (factor == 1)


@given(st.text("0123456789.,:-|*#()\n\t msMB%eé启 of", max_size=80))
def test_any_text_gets_a_verdict(text):
    assert verdict(START, text).passed in (True, False)


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("data/fragments-*.jsonl")))
def test_it_agrees_with_model_labelled_fragments(path):
    fragments = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    for right in (True, False):
        alike = [fragment for fragment in fragments if fragment["right"] == right]
        missed = [f["text"] for f in alike if verdict(f, f["text"]).passed != right]
        assert len(missed) <= len(alike) / 100, missed
