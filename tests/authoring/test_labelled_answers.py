"""The recipes' graders with no judge, on answers that a model wrote and labelled blind."""

import json
from functools import cache, partial
from pathlib import Path

import pytest

from tests.support.authoring import failing, real_case

SETS = sorted(Path(__file__).parent.glob("data/answers-*.jsonl"))


@pytest.fixture(scope="module")
def case_of(tmp_path_factory):
    return cache(partial(real_case, root=tmp_path_factory.mktemp("real")))


@pytest.mark.parametrize("path", SETS, ids=lambda path: path.stem)
def test_the_graders_agree_with_97_labels_in_100(path, case_of):
    verdicts, missed = 0, []
    for answer in map(json.loads, path.read_text("utf-8").splitlines()):
        failed = failing(case_of(answer["case"]), answer["text"])
        verdicts += len(answer["labels"])
        missed += [
            (name, answer["text"])
            for name, right in answer["labels"].items()
            if right == (name in failed)
        ]
    assert len(missed) <= 0.03 * verdicts, missed
