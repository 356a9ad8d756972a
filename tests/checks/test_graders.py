import pytest

from casekit.checks.graders import check_graders
from casekit.grading.check import Work
from casekit.grading.score import grade_all, grade_text
from casekit.oracle.answers import CONTROLS, fabricated_answer, oracle_answer
from casekit.oracle.samples import samples_of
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
    assert "said of something else" in messages["mutant-survives"]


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


def test_a_grader_with_rivals_is_tried_on_the_runner_up_as_a_headline(load):
    plain, guarded = (check_graders(load(name=NAME + more)) for more in ("", "\nrivals: [worker]"))
    assert (guarded.mutants, guarded.killed) == (plain.mutants + 1, plain.killed + 1)


def test_a_second_reading_is_no_mutant(found):
    blocks = (
        "\ntruth: [{trace: t, sql: x, value: 2, says: The start took 2 ms.},"
        " {trace: t, sql: x, value: 20, says: The start took 20 ms.}]"
    )
    assert found(time="type: number\nexpected: [2, 20]\nunit: ms\nnear: start" + blocks) == {}


def test_a_grader_that_another_fact_satisfies_lets_its_own_be_left_out(found):
    messages = found(name="type: regex\npattern: 'thread-5\\b|start'" + THREAD, time=NUMBER)
    assert "this fact left out" in messages["mutant-survives"]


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


def truth(value, says, more=""):
    return f"\ntruth: {{trace: t, sql: x, value: {value}, says: '{says}', {more}}}"


def test_a_fact_that_is_said_twice_is_spoilt_in_both_places(found):
    twice = NUMBER.replace("156.5 ms.", "156.5 ms (0.157 s).")
    assert found(time=twice, judge=JUDGE + truth(156.516, "The start took about 157 ms.")) == {}


def test_a_name_that_another_sentence_shortens_is_spoilt_there_too(found):
    app = "type: regex\npattern: 'example\\.mail'" + truth("com.example.mail", "com.example.mail")
    assert found(app=app, time=NUMBER.replace("The start", "The start of example.mail")) == {}


@pytest.mark.parametrize("says", ["Warm, it was.", "这是warm启动。"])
def test_a_name_is_found_in_any_case_and_among_any_script(found, says):
    grader = "type: regex\npattern: warm|cold\nflags: i" + truth("warm", says, "rivals: [cold]")
    assert "the runner-up's name" in found(kind=grader)["mutant-survives"]


def test_the_cell_of_a_row_that_a_pattern_finds_is_mutated(found):
    grader = "type: regex\npattern: '\\d ms'" + truth("[[warm, 156.5]]", "A warm start, 156.5 ms.")
    assert "A warm start, 1565 ms." in found(time=grader)["mutant-survives"]


def test_a_tolerance_that_reaches_the_runner_up_is_an_error(found):
    grader = NUMBER.replace("says:", "rivals: [174.7], says:")
    assert found(time=grader) == {}
    assert "174.7 ms" in found(time=grader + "\ntolerance: 20%")["mutant-survives"]


def test_the_pattern_of_a_trap_must_fail_the_invented_answer(found):
    block = truth("[]", "There is no start.", "invented: The start took 3 s.")
    assert found(admits="type: regex\npattern: no start" + block) == {}
    assert "took 3 s" in found(admits="type: regex\npattern: start" + block)["mutant-survives"]


def test_the_something_else_is_nothing_that_near_names(found):
    assert found(time=NUMBER.replace("near: start", "near: start|decod")) == {}


def test_a_grader_that_forbids_part_of_the_right_answer_is_an_error(found):
    forbids = "{type: regex, pattern: %s, match: not_contains}"
    assert found(time=NUMBER, never=forbids % "cold") == {}
    assert list(found(time=NUMBER, never=forbids % "took")) == ["oracle-fails"]


def test_a_grader_of_a_file_is_tested_on_its_own_sentence(found):
    target = "\ntarget: {source: file, path: out.txt}"
    exact = "type: regex\npattern: '^thread-5$'" + truth("thread-5", "thread-5") + target
    assert found(name=exact, time=NUMBER) == {}
    assert "thread-51" in found(name=exact.replace("$", ""))["mutant-survives"]


def test_a_grader_that_shares_no_word_with_its_value_is_a_warning(found):
    stale = "type: regex\npattern: cold" + truth("warm", "It was cold.")
    assert '"warm"' in found(kind=stale)["spelling-fails"]
    worded = "type: regex\npattern: input timed" + truth("INPUT_TIMEOUT", "Its input timed out.")
    assert found(kind=worded) == {}


def test_a_choice_in_the_prompt_is_no_whole_leak_where_the_others_are_forbidden(found):
    never = "{type: regex, pattern: cold, match: not_contains}"
    messages = found(prompt="Cold or warm? Say cold or warm.", kind="{type: regex, pattern: warm}")
    assert list(messages) == ["prompt-leaks"]
    assert list(found(prompt="Say cold or warm.", never=never)) == ["partial-leak"]


def test_a_word_in_a_files_name_leaks(found):
    grader = "{type: regex, pattern: '\\bwarm\\b'}"
    assert found(kind=grader, frontmatter="files: [swarm_start.pftrace]") == {}
    assert list(found(frontmatter="files: [warm_start.pftrace]")) == ["prompt-leaks"]


def test_survivors_make_one_finding_for_a_grader_and_one_note_for_a_case(load):
    loose = check_graders(load(time="type: regex\npattern: '\\d ms'" + TIME)).findings
    assert [(f.rule, f.message.count("\n")) for f in loose] == [("mutant-survives", 3)]
    case = load(name=NAME, time=NUMBER.replace("near: start", ""), judge=JUDGE)
    (note,) = check_graders(case).findings
    assert note.path.name == "judge.md"
    assert "It is thread-5 or worker." in note.message
    assert "accounts for 156.5 ms" in note.message


def test_a_grader_with_no_truth_helps_to_kill_mutants(found):
    never = "{type: regex, pattern: worker, match: not_contains}"
    assert list(found(name=NAME)) == ["weak-grader"]
    assert found(name=NAME, never=never) == {}


def test_the_judge_of_a_trap_is_reported_as_relied_on(load):
    block = truth("[]", "There is no start.", "invented: It took 3 s.")
    test = check_graders(load(judge=JUDGE + block))
    assert (test.mutants, test.left_to_judge) == (1, 1)
    assert "It took 3 s." in test.findings[0].message


def test_the_number_that_the_pattern_finds_is_the_fact(found):
    block = truth(156515747, "It took 157 ms, from second 157479 s on.")
    grader = "type: regex\npattern: '(?<!\\d)157 ms'" + block
    assert list(found(time=grader, judge=JUDGE)) == ["left-to-judge"]


def test_a_loose_number_that_needs_its_spaces_is_shown_with_them(load):
    (finding,) = check_graders(load(time="type: regex\npattern: '\\D378\\D'")).findings
    assert '" 1,378 "' in finding.message


def test_a_number_that_only_supports_the_words_of_a_pattern_is_no_error(found):
    grader = "type: regex\npattern: GPU-bound" + truth(97.2, "It is GPU-bound, at 97.2% busy.")
    assert list(found(bound=grader)) == ["weak-grader"]
    assert list(found(bound=grader, judge=JUDGE)) == ["left-to-judge"]


def test_no_name_goes_on_after_a_leading_zero(found):
    assert found(name="type: regex\npattern: kswapd0" + truth("kswapd0", "It is kswapd0.")) == {}


def fact(settings, value, more=""):
    return f"{{{settings}, truth: {{trace: t, sql: x, value: {value}, {more}}}}}"


FACTS = {
    "time": fact(
        "type: number, ask: 'How long did the start take?', expected: 156.5, unit: ms, near: start",
        156516000,
        "naive: [{why: not clipped, sql: y, value: 424000000}]",
    ),
    "thread": fact("type: name, ask: Who, expected: Worker-*, rivals: [GcThread]", "Worker-*"),
    "state": fact("type: choice, ask: 'Yes or no?', options: [yes, no], expected: no", "'no'"),
    "waits": fact(
        "type: list, ask: 'Who waited?', expected: {a.b: 9.36, c.d: 3}, unit: ms, rivals: [e.f]",
        "[[a.b, 9.36], [c.d, 3]]",
        "naive: [{why: only R, sql: y, value: [[a.b, 4]]}]",
    ),
    "nobody": fact("type: list, ask: 'Who crashed?', expected: []", "[]"),
    "anr": fact(
        "type: name, ask: 'Which app hung?', expected: unknown",
        "[]",
        "says: The trace holds no ANR., invented: com.x hung.",
    ),
}


def test_graders_of_facts_kill_every_mutant_with_no_sentence_written_for_them(load):
    test = check_graders(load(**FACTS))
    assert (test.findings, test.killed) == ([], test.mutants)
    assert test.mutants > 20


@pytest.mark.parametrize(("agent", "passed"), [("oracle", True), ("fabricator", False)])
def test_a_control_agent_states_its_claims_and_so_gets_every_verdict(load, agent, passed):
    case = load(**FACTS, old=NUMBER.replace("start", "launch").replace("156.5", "77.7"))
    answer = CONTROLS[agent](case)
    verdicts = grade_all(case.graders, Work.of_answer(answer.text), reader=answer.reader)
    assert [(v.passed, v.said is None) for v in verdicts] == [(passed, False)] * 7


def test_a_grader_that_passes_a_naive_value_is_an_error_whatever_reads_the_answer(found):
    loose = FACTS["time"].replace("near: start", "tolerance: 300 ms")
    assert "(not clipped)" in found(time=loose, judge=JUDGE)["mutant-survives"]
    family = FACTS["thread"].replace(
        "x, ", "x, naive: [{why: by wakeups, sql: y, value: Worker-io}], "
    )
    assert "(by wakeups)" in found(time=FACTS["time"], thread=family)["mutant-survives"]


def test_what_only_a_reader_can_fail_is_a_note(found):
    messages = found(time=FACTS["time"].replace(", near: start", ""))
    assert list(messages) == ["left-to-judge"]


def test_samples_for_an_audit_have_right_and_wrong_answers_for_each_grader_that_asks_a_model(load):
    judge = JUDGE + "\nexamples: {pass: [I measured it.], fail: [I guess so.]}"
    samples = samples_of(load(**FACTS, plain=NAME, judge=judge))
    assert {(s.grader.name, s.passes) for s in samples} == {
        (name, passes) for name in (*FACTS, "judge") for passes in (True, False)
    }
    judged = {sample.answer: sample.passes for sample in samples if sample.grader.name == "judge"}
    assert (judged["I measured it."], judged["I guess so."]) == (True, False)
    assert any("thread-5 or worker" in answer and not judged[answer] for answer in judged)


def test_a_judge_of_the_facts_is_tried_on_an_answer_with_every_fact_wrong(load):
    case = load(time=FACTS["time"], judge=JUDGE + "\ntruth: {trace: t, sql: x, value: 1}")
    judged = [(s.answer, s.passes) for s in samples_of(case) if s.grader.name == "judge"]
    assert judged == [(oracle_answer(case), True), (fabricated_answer(case), False)]
