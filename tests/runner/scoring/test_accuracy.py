"""The figures of docs/graders.md, from model-written, model-labelled answers.

The rules were finished before these answers were graded. Do not fit a rule to them: after a change
that this test shows, measure on a new set.
"""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from casekit.grading.check import Work
from casekit.grading.score import grade_all
from casekit.grading.types import parse_check
from runner.scoring.reader import parse_claims

ANSWERS = Path(__file__).parent / "data/answers.jsonl"


def graded(with_reader):
    """How many values are claimed or not, and pass or not, and the wrong verdicts."""
    counts, wrong = Counter(), []
    for answer in map(json.loads, ANSWERS.read_text("utf-8").splitlines()):
        reply = json.dumps(answer["reply"])
        verdicts = grade_all(
            [SimpleNamespace(check=parse_check(value)) for value in answer["values"]],
            Work.of_answer(answer["text"], answer["question"]),
            reader=(lambda asked, reply=reply: parse_claims(asked, reply)) if with_reader else None,
        )
        for value, verdict in zip(answer["values"], verdicts, strict=True):
            counts[value["passes"], verdict.passed] += 1
            wrong += [verdict] * (verdict.passed != value["passes"])
    return counts, wrong


def test_with_a_reader_every_claimed_value_passes_and_no_other():
    assert graded(with_reader=True)[0] == {(True, True): 324, (False, False): 652}


def test_with_no_reader_nearly_every_wrong_verdict_is_unconfirmed():
    counts, wrong = graded(with_reader=False)
    assert (counts[True, False], counts[False, True]) == (5, 319)
    assert sum(verdict.unconfirmed for verdict in wrong) == 316
