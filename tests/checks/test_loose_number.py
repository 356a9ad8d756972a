import re
from pathlib import Path

import pytest
import yaml

from casekit.checks import loose_number
from casekit.checks.lint.pattern_tree import samples_of
from casekit.suite.document import read_markdown
from casekit.suite.edit import quote
from casekit.suite.load import parse_grader
from tests.support.parts import shared
from tests.support.validating import findings, grader_with

ROOT = Path(__file__).parents[2]


@pytest.fixture
def check(tmp_path):
    def messages(pattern, more=""):
        path = grader_with(tmp_path, f"type: regex\npattern: {quote(pattern)}\n{more}")
        return [
            f.message for f in loose_number.check_loose_number(parse_grader(read_markdown(path)))
        ]

    return messages


def wrong_and_tighter(message):
    wrong, tighter = re.fullmatch(r'.*?: "(.*)"\nUse .*, or `pattern: (.*)`', message).groups()
    return wrong, yaml.safe_load(tighter)


@pytest.mark.parametrize(
    ("pattern", "wrong", "right"),
    [
        (r"378 ms", "1378 ms", "It took 378 ms."),
        (r"\b572\b", "1,572", "572, of which"),
        (r"\b61 frames", "0.61 frames", "(61 frames)"),
        (r"(?<![\d.])378 ms", "1,378 ms", "~378 ms"),
        (r"(?<![\d.,])572", "5720", "It is 572."),
        (r"(?<![\d.,])14,832\b", "14,832,000", "14,832 objects"),
        (r"378.6 ms", "1378.6 ms", "378.6 ms"),
        (r"(?i)2\.4 mb|2\.3 mib", "12.4 mb", "2.3 MiB"),
        (r"took.*378 ms", "took 1378 ms", "took about 378 ms"),
        (r"378(?= ms)", "1378 ms", "378 ms"),
        (r"pid 1234", "pid 12340", "pid 1234."),
        (r"1500|refresh", "11500", "1,refresh"),
        (r"(9[0-9]|100)%", "195%", "100%"),
        (r"2[.,]27", "12.27", "2.274 s"),
        (r"耗时378毫秒|378 ms", "1378 ms", "耗时378毫秒"),
    ],
)
def test_a_wrong_number_is_shown_with_a_pattern_that_refuses_it(check, pattern, wrong, right):
    [message] = check(pattern)
    shown, tighter = wrong_and_tighter(message)
    assert shown == wrong
    assert re.search(pattern, wrong)
    assert not re.search(tighter, wrong)
    assert re.search(tighter, right)
    assert check(tighter) == []


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"(?<![\d.,])378(\.\d+)?\s*ms", r"(?<![\d.,])572(?![.,]?\d)", r"^572$", r"\b2\.27 s"),
        *(r"took 378 ms", r"(?:^|\s)378 ms", r"(?:^|[^\d.,])37[0-9] ms"),
        *("sandboxed_process0", "thread-5", "HwBinder:1118_1", "ampere_sgemm_32x32", "32x32"),
        *(r"HwBinder:1118\\?_1", r"thread[-_ ]?5", r"thread\W5", "Jit thread pool 0", "Pixel 6"),
        *(r"composer@2\.3-service", r"kworker/u16:3", "2024-01-05", r"127\.0\.0\.1", "64-bit"),
        *(r"v52\.0", "#12", "0x7f00", "UTF-8", "2D"),
        *(r"\d+ ms", r"[0-9]+(\.[0-9]+)?\s*ms", r"[1-9]\d* frames", r"[0-9]{3} ms", r"\w{3,40}"),
        *(r"[5-9]\d\d ms|\d{4,} ms", r"([2-9]|\d\d+) ANRs", r"ANR( 5)?", r"[1-9][0-9]?%"),
    ],
)
def test_bounded_numbers_names_and_any_number_get_no_finding(check, pattern):
    assert check(pattern) == []


@pytest.mark.parametrize("more", ["match: not_contains", "match: count:0", "target: bash_commands"])
def test_what_is_forbidden_or_is_no_answer_gets_no_finding(check, more):
    assert check("378 ms", more) == []


def test_a_counted_pattern_is_shown_a_text_with_that_count(check):
    assert '"1378 ms; 1378 ms"' in check("378 ms", "match: count:2")[0]


@pytest.mark.parametrize(
    "pattern",
    [
        r"((1{999}){999}){999}",
        r"1{40}(1|11?)+(1+1+)+\b(?!\d|$)",
        "(1|2)" * 2000,
        "378 (ms",
        r"(1)\1",
    ],
    ids=range(5),
)
def test_a_monstrous_or_broken_pattern_ends_without_a_finding(check, pattern):
    assert check(pattern) == []


def test_a_pattern_is_given_up_when_its_time_is_over(check, monkeypatch):
    monkeypatch.setattr(loose_number, "SECONDS", 0)
    assert check("378 ms") == []


def test_every_alternative_has_a_sample():
    assert samples_of(r"a(bb|c)d?|x{2}", "") == ["abbd", "acd", "xx", "abb", "ac"]


def test_validate_reports_the_line_of_the_pattern(tmp_path):
    grader_with(tmp_path, "type: regex\nflags: i\npattern: 378 ms")
    [found] = findings("--only", "graders", "--suite", tmp_path)
    assert (found["rule"], found["severity"], found["line"]) == ("loose-number", "warning", 4)


def test_the_shipped_suite_has_no_loose_number():
    graders = [parse_grader(read_markdown(path)) for path in ROOT.glob("cases/*/graders/*.md")]
    assert graders
    assert [found for grader in graders for found in loose_number.check_loose_number(grader)] == []


def test_each_finding_on_perfettos_suite_is_true_and_its_advice_works(check):
    reported = set()
    for path in shared("perfetto-evals").glob("cases/*/graders/*.md"):
        grader = parse_grader(read_markdown(path))
        for found in loose_number.check_loose_number(grader):
            reported.add(grader.name)
            wrong, tighter = wrong_and_tighter(found.message)
            pattern = grader.check.pattern
            assert re.search(pattern, wrong)
            assert not re.search(tighter, wrong)
            right = [text for text in samples_of(pattern, "") if re.search(pattern, text)]
            assert all(re.search(tighter, text) for text in right)
            assert check(tighter) == []
    assert {"startup-duration", "cpu-time", "busy-pct"} <= reported
    assert "process-name" not in reported
