"""The mined cases' graders, on answers that a model wrote and labelled without seeing them."""

import json
from pathlib import Path

import pytest

from tests.support.authoring import case_at, failing
from tests.support.parts import shared
from tests.support.suites import run_casekit

SETS = sorted(Path(__file__).parent.glob("data/answers-*.jsonl"))


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    root = tmp_path_factory.mktemp("mined")
    assert run_casekit("mine", shared("traces"), "--suite", root).exit_code == 0
    return root


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_the_graders_agree_with_97_labels_in_100(path, mined):
    verdicts, missed = 0, []
    for answer in map(json.loads, path.read_text("utf-8").splitlines()):
        failed = failing(case_at(answer["case"], mined), answer["text"])
        verdicts += len(answer["labels"])
        missed += [
            (name, answer["text"])
            for name, right in answer["labels"].items()
            if right == (name in failed)
        ]
    assert len(missed) <= 0.03 * verdicts, missed
