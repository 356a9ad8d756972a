import copy
import random

import pytest
from jsonschema import Draft202012Validator

from casekit.suite.schema import validator
from casekit.suite.shape import load_schema, surely_fits

TRUTH = {"trace": "a", "sql": "SELECT 1", "value": [[1, "a"]], "rivals": ["b"], "says": "a"}
JOIN = {"tables": {"a": {"trace": "a", "sql": "SELECT 1"}}, "sql": "SELECT 1"}
SAMPLES = {
    "prompt": [{"name": "a", "tags": ["a"], "runs": 3, "files": ["a", {"src": "a", "dst": "b"}]}],
    "grader": [
        {"type": "regex", "pattern": "a", "match": "count:1", "flags": ["i"], "truth": TRUTH},
        {"type": "number", "expected": [1, {"value": 2}], "unit": "s", "truth": [JOIN]},
        {"type": "llm", "criteria": "a", "target": {"source": "file", "path": "a"}, "weight": 2},
        {"type": "bash", "pattern": "a", "min": 0, "max": None, "scored": False},
        {"type": "tool_order", "before": "Read", "after": {"tool": "Bash"}},
    ],
    "conditions": [{"vars": {"a": "b"}, "conditions": {"a": {"path": ["a"], "env": {"A": "b"}}}}],
}
OTHERS = [None, True, 0, -1, 1.5, "", " ", "a/b", "llm", [], ["a"], [[[1]]], {}, {"a/b": {}}]


def damaged(value, chance):
    if not isinstance(value, dict | list) or not value or chance.random() < 0.2:
        return chance.choice(OTHERS)
    value = copy.copy(value)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if chance.random() < 0.2:
        del value[key]
    else:
        value[key] = damaged(value[key], chance)
    return value


@pytest.mark.parametrize("name", SAMPLES)
def test_the_quick_test_agrees_with_jsonschema(name):
    Draft202012Validator.check_schema(load_schema(name))
    assert all(surely_fits(name, sample) for sample in SAMPLES[name])
    chance = random.Random(1)
    verdicts = set()
    for _ in range(1000):
        value = damaged(chance.choice(SAMPLES[name]), chance)
        verdicts.add(valid := validator(name).is_valid(value))
        assert surely_fits(name, value) == valid, value
    assert verdicts == {True, False}
