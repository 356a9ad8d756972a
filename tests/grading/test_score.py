import pytest

from casekit.grading import patterns
from casekit.grading.check import GraderFault, Verdict, Work
from casekit.grading.score import Score, grade, score
from casekit.grading.transcript import ToolCall, Transcript
from casekit.suite.load import load_case, load_suite
from tests.support.suites import write, write_case

CALLS = (
    ToolCall("Skill", {"skill": "perfetto:perfetto"}),
    ToolCall("Bash", {"command": 'trace_processor -Q "SELECT 1"', "description": "Look"}),
    ToolCall("Bash", {"command": "ls"}),
)
TRANSCRIPT = Transcript(("Let me look.", "It is Blue,\nnot red."), "It is Blue,\nnot red.", CALLS)


@pytest.fixture
def graders(suite):
    def load(**settings):
        return load_case(write_case(suite, "case", **settings), load_suite(suite).variables).graders

    return load


@pytest.mark.parametrize(
    ("settings", "passed"),
    [
        ("{type: regex, pattern: Blue}", True),
        ("{type: regex, pattern: blue}", False),
        ("{type: regex, pattern: blue, flags: i}", True),
        ("{type: regex, pattern: 'Blue.*red'}", False),
        ("{type: regex, pattern: 'blue.*red', flags: [i, s]}", True),
        ("{type: regex, pattern: '^not', flags: m}", False),
        ("{type: regex, pattern: red, match: not_contains}", False),
        ("{type: regex, pattern: red, not_after: [Not]}", False),
        ("{type: regex, pattern: Blue, not_after: [not]}", True),
        ("{type: regex, pattern: look}", False),
        ("{type: regex, pattern: look, target: all_text}", True),
        ("{type: regex, pattern: Blue, target: all_text, match: 'count:2'}", True),
        ("{type: regex, pattern: '\"\\nls$', target: bash_commands}", True),
        ("{type: tool_used, tool: Skill, input_match: perfetto}", True),
        ("{type: tool_used, tool: Read}", False),
        ("{type: tool_used, tool: Read, min: 0, max: 0}", True),
        ("{type: tool_used, tool: Bash, max: 1}", False),
        ("{type: bash, pattern: Look}", True),
        ("{type: bash, pattern: '^ls'}", False),
        ("{type: tool_order, before: Skill, after: {tool: Bash, input_match: SELECT}}", True),
        ("{type: tool_order, before: Bash, after: Skill}", False),
        ("{type: tool_order, before: Skill, after: Skill}", False),
        ("{type: tool_order, before: Skill, after: Write}", False),
    ],
)
def test_graders_mean_what_they_mean_in_perfettos_runner(graders, settings, passed):
    assert grade(*graders(one=settings), Work(TRANSCRIPT)).passed is passed


@pytest.mark.parametrize(
    ("settings", "passed"),
    [
        ("{type: file_exists, path: '**/*.md'}", True),
        ("{type: file_exists, path: '*.txt'}", False),
        ("{type: file_exists, path: 'away/*'}", False),
        ("{type: regex, pattern: mine, target: {source: file, path: out/report.md}}", True),
        ("{type: regex, pattern: outside, target: {source: file, path: link.txt}}", False),
        ("{type: regex, pattern: x, target: {source: file, path: no}, match: not_contains}", True),
    ],
)
def test_file_graders_see_the_workspace_and_follow_no_link_out(graders, tmp_path, settings, passed):
    workspace = write(tmp_path / "workspace/out/report.md", "mine").parents[1]
    write(workspace / ".hidden.txt", "")
    (workspace / "link.txt").symlink_to(write(tmp_path / "away/file", "outside"))
    (workspace / "away").symlink_to(tmp_path / "away")
    assert grade(*graders(one=settings), Work(Transcript(), workspace)).passed is passed


def test_the_score_is_weighted_and_leaves_out_indicators(graders):
    three = graders(
        a="{type: regex, pattern: Blue, weight: 3}",
        b="{type: regex, pattern: green}",
        c="{type: regex, pattern: green, scored: false}",
    )
    verdicts = [grade(grader, Work(TRANSCRIPT)) for grader in three]
    assert score(three, verdicts) == Score(0.75, all_passed=False, partial=False, fault=False)


def test_no_judge_makes_a_score_partial_and_a_dead_judge_leaves_none(graders):
    def dead(question):
        raise GraderFault("no reply")

    two = graders(a="{type: regex, pattern: Blue}", b="{type: llm, criteria: It is blue.}")
    scores = [
        score(two, [grade(grader, Work(TRANSCRIPT), judge) for grader in two])
        for judge in (None, dead, lambda question: Verdict(False, "no"))
    ]
    assert [(s.value, s.partial, s.fault) for s in scores] == [
        (1, True, False),
        (None, False, True),
        (0.5, False, False),
    ]


def test_a_runaway_pattern_is_stopped_and_is_no_fail():
    with pytest.raises(GraderFault, match="backtracks"):
        patterns.spans(r"(a|aa)+\1$", "a" * 80 + "!", limit=0.05)
