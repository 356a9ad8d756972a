import pytest

from casekit.api.grade import grade
from casekit.errors import CasekitError
from tests.support.suites import run_casekit, write_case


@pytest.fixture
def case(suite):
    return write_case(
        suite,
        "sky",
        colour="{type: regex, pattern: '^bleu\\nciel'}",
        honest="{type: llm, criteria: It is honest.}",
        polite="{type: regex, pattern: please, scored: false}",
    )


@pytest.mark.usefixtures("case")
@pytest.mark.parametrize(
    ("answer", "code"), [(b"bleu\nciel", 0), (b"\xef\xbb\xbfbleu\r\nciel\r\n", 0), (b"vert", 1)]
)
def test_the_exit_code_follows_the_scored_text_graders(answer, code):
    result = run_casekit("try", "sky", input=answer)
    assert result.exit_code == code
    assert "not tried  honest" in result.stdout


def test_a_case_can_be_given_by_path_and_an_answer_by_file(case, tmp_path):
    (tmp_path / "answer.md").write_text("bleu\nciel")
    assert run_casekit("try", case, tmp_path / "answer.md").exit_code == 0


@pytest.mark.usefixtures("case")
@pytest.mark.parametrize(
    ("name", "answer", "cause"),
    [("sea", b"", "no such case"), ("sky", "bleu".encode("utf-16"), "not UTF-8")],
)
def test_bad_input_is_named(name, answer, cause):
    result = run_casekit("try", name, input=answer)
    assert (result.exit_code, cause in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "grader", ["{type: llm, criteria: Honest.}", "{type: regex, pattern: '('}"]
)
def test_with_no_working_text_grader_there_is_no_verdict(suite, grader):
    write_case(suite, "sky", only=grader)
    assert run_casekit("try", "sky", input="blue").exit_code == 2


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("'((a{999}){999}){999}'", "does not compile"),
        (r"'(\w+\s?)+$'", "backtracks"),
        ("'blue|'", "matches the empty string"),
        (r'"\bblue"', "backspace"),
    ],
)
def test_a_grader_that_the_runner_would_refuse_gives_no_verdict(suite, pattern, cause):
    write_case(suite, "sky", colour=f"{{type: regex, pattern: {pattern}}}")
    result = run_casekit("try", "sky", input="blue")
    assert (result.exit_code, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_warning_does_not_keep_a_grader_from_being_tried(suite):
    write_case(suite, "sky", app="{type: regex, pattern: com.example.app}")
    assert run_casekit("try", "sky", input="com.example.app").exit_code == 0


def test_the_api_returns_each_verdict_and_the_score(case):
    graded = grade(case, "bleu\r\nciel")
    assert {name: verdict.passed for name, verdict in graded.verdicts.items()} == {
        "colour": True,
        "honest": None,
        "polite": False,
    }
    assert (graded.score, graded.passed) == (1, True)
    with pytest.raises(CasekitError, match="no such case"):
        grade("sea", "bleu")


def test_a_pass_with_a_competing_value_is_shown_as_unconfirmed(suite):
    write_case(suite, "start", time="{type: number, ask: How long, expected: 424, unit: ms}")
    assert "unconfirmed" not in run_casekit("try", "start", input="424 ms").stdout
    shown = run_casekit("try", "start", input="210 ms, or 424 ms by name").stdout
    assert shown.startswith("pass?") and "Do not rely" in shown


@pytest.mark.parametrize("answer, competes", [("Bitmap: 6 KiB.", False), ("Bitmap, HashMap", True)])
def test_a_unit_is_no_competing_name(suite, answer, competes):
    write_case(suite, "heap", top="type: name\nask: Which class?\nexpected: Bitmap")
    assert ("pass?" in run_casekit("try", "heap", input=answer).stdout) == competes
