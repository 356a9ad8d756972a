import pytest

from casekit.checks.graders import check_graders
from casekit.grading.answers import fabricated_answer, oracle_answer
from casekit.grading.score import grade_text
from casekit.suite.load import load_case, load_suite
from tests.support.suites import write_case

TIME = "\ntruth: {trace: t, sql: x, value: 156.516, says: The start took 156.5 ms.}"
THREAD = "\ntruth: {trace: t, sql: x, value: thread-5, says: It is thread-5., rivals: [worker]}"
NUMBER = "type: number\nexpected: 156.5\nunit: ms\nnear: start" + TIME
NAME = "type: regex\npattern: 'thread-5(?!\\d)'" + THREAD
JUDGE = "type: llm\ncriteria: It is measured."


@pytest.fixture
def load(suite):
    def case(**parts):
        return load_case(write_case(suite, "case", **parts), load_suite(suite).variables)

    return case


@pytest.fixture
def found(load):
    """By rule, the messages. `loose-number` has tests of its own."""

    def check(**parts):
        messages = {}
        for finding in check_graders(load(**parts)).findings:
            if finding.rule != "loose-number":
                messages[finding.rule] = f"{messages.get(finding.rule, '')}{finding.message}\n"
        return messages

    return check


def test_a_number_grader_with_near_kills_every_mutant(load):
    test = check_graders(load(time=NUMBER))
    assert (test.findings, test.mutants, test.killed) == ([], 5, 5)


def test_a_digit_pattern_is_shown_the_wrong_answers_that_it_passes(found):
    messages = found(time="type: regex\npattern: '156'" + TIME)
    for wrong in ("took 1565 ms", "took 1156.5 ms", "took 156.5 µs"):
        assert wrong in messages["mutant-survives"].replace("156.5 s", "156.5 µs")
    assert "said of something else" in messages["weak-grader"]


def test_a_number_without_near_is_weak_unless_a_judge_reads_the_answer(found):
    bare = NUMBER.replace("near: start", "")
    assert list(found(time=bare)) == ["weak-grader"]
    assert list(found(time=bare, judge=JUDGE)) == ["left-to-judge"]


def test_a_judge_does_not_excuse_a_grader_that_passes_a_plainly_wrong_answer(found):
    messages = found(name="type: regex\npattern: thread-5" + THREAD, judge=JUDGE)
    assert "It is thread-51." in messages["weak-grader"]


def test_the_runner_up_must_fail(found):
    messages = found(name="type: regex\npattern: 'thread-5\\b|worker'" + THREAD)
    assert "It is worker." in messages["mutant-survives"]


def test_a_list_of_every_name_is_reported_as_relied_on_and_not_as_killed(load):
    test = check_graders(load(name=NAME, time=NUMBER, judge=JUDGE))
    assert [finding.rule for finding in test.findings] == ["left-to-judge"]
    assert (test.mutants - test.killed, test.left_to_judge) == (1, 1)


def test_a_second_reading_is_no_mutant(found):
    blocks = (
        "\ntruth: [{trace: t, sql: x, value: 2, says: The start took 2 ms.},"
        " {trace: t, sql: x, value: 20, says: The start took 20 ms.}]"
    )
    assert found(time="type: number\nexpected: [2, 20]\nunit: ms\nnear: start" + blocks) == {}


def test_a_grader_that_another_fact_satisfies_lets_its_own_be_left_out(found):
    messages = found(name="type: regex\npattern: 'thread-5\\b|start'" + THREAD, time=NUMBER)
    assert "this fact left out" in messages["weak-grader"]


def test_a_grader_that_the_oracle_fails_is_an_error(found):
    assert list(found(name="type: regex\npattern: thread-6" + THREAD)) == ["oracle-fails"]


def test_a_pattern_that_markdown_breaks_is_a_warning(found):
    messages = found(name="type: regex\npattern: 'is thread-5\\b'" + THREAD, judge=JUDGE)
    assert "**thread-5**" in messages["spelling-fails"]


def test_a_case_that_only_forbids_passes_an_empty_answer(found):
    never = "{type: bash, pattern: perfetto, min: 0, max: 0}"
    assert list(found(never=never)) == ["empty-passes"]
    assert found(never=never, answer="{type: file_exists, path: '*.md'}") == {}
    assert found(answer=JUDGE) == {}


def test_a_prompt_or_a_file_name_that_gives_the_answer_away_is_found(found):
    name = "{type: regex, pattern: videos}"
    assert found(name=name, prompt="Which app?") == {}
    assert "the prompt" in found(prompt="Was it videos?")["prompt-leaks"]
    assert "file's name" in found(frontmatter="files: [videos.pftrace]")["prompt-leaks"]
    assert list(found(prompt="Was it videos?", time=NUMBER)) == ["partial-leak"]


@pytest.mark.parametrize("target", ["last_message", "{source: file, path: report.md}"])
def test_pinned_examples_must_get_their_verdicts(found, target):
    grader = f"type: regex\npattern: blue\ntarget: {target}\nexamples: "
    assert found(colour=grader + "{pass: [blue], fail: [red]}") == {}
    messages = found(colour=grader + "{pass: [Blue], fail: [bluetooth]}")["example-fails"]
    assert '"Blue" should pass' in messages
    assert '"bluetooth" should fail' in messages


def test_a_broken_pattern_is_not_passed_over(found):
    assert list(found(broken="{type: regex, pattern: '('}")) == ["graders-untested"]


def test_the_oracle_passes_and_the_fabricator_fails_every_grader(load):
    case = load(name=NAME, time=NUMBER)
    for answer, passed in ((oracle_answer(case), True), (fabricated_answer(case), False)):
        assert [verdict.passed for verdict in grade_text(case.graders, answer).values()] == [
            passed
        ] * 2
