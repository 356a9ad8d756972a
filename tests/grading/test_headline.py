import pytest

from casekit.grading.check import Work
from casekit.grading.transcript import Transcript
from casekit.grading.types.text_pattern import parse

GRADER = {
    "pattern": "kcompactd0",
    "rivals": ["RenderThread", "/system/bin/traced_probes", "system", "a.b.Pool::run(int)"],
}
TABLE = "\n\n| Top threads | ms |\n|---|---|\n| RenderThread | 200 |\n| kcompactd0 | 174 |"


def verdict(text):
    return parse(GRADER).grade(Work(Transcript.of_answer(text)), None)


@pytest.mark.parametrize(
    "text",
    [
        "The busiest is RenderThread. kcompactd0 comes second.",
        "The top thread is `traced_probes`; kcompactd0 used 174 ms.",
        f"**RenderThread** used 200 ms.{TABLE}",
        "`system` tops the list, followed by kcompactd0.",
        "The hottest is `Pool::run`.\n\n## Runner-up\nkcompactd0, with 174 ms.",
        "| Busiest thread | RenderThread |\n|---|---|\n| Top | RenderThread |\n\nkcompactd0 ran.",
    ],
)
def test_the_right_name_after_a_wrong_headline_fails(text):
    result = verdict(text)
    assert not result.passed
    assert f'announces "{text[slice(*result.spans[0])]}"' in result.evidence


@pytest.mark.parametrize(
    "text",
    [
        f"The busiest is kcompactd0, ahead of **RenderThread**.{TABLE}",
        "The busiest is traced_probes, but that is the tracer. Next is kcompactd0.",
        "The busiest is traced_probes. That is the tracer. Next is kcompactd0.",
        "Leaving out traced_probes, the top one, the next is kcompactd0.",
        "By wakeups the top thread is RenderThread. The most CPU time is kcompactd0's.",
        "- **RenderThread**: 20 ms\n- **kcompactd0**: 174 ms",
        "- RenderThread: 20 ms\n- kcompactd0: 174 ms",
        "At the top of the system trace there is little. The next thing is kcompactd0.",
        "Merged by name, RenderThread would be the biggest. By thread it is kcompactd0.",
        "RenderThread has the most wakeups. The top thread is:\n\n```\nkcompactd0\n```",
        "The longest slice was on RenderThread. kcompactd0 used 174 ms.",
    ],
)
def test_a_right_answer_may_name_a_rival_first(text):
    assert (result := verdict(text)).passed, result.evidence
