import math
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from casekit.suite.document import parse_yaml, split_markdown
from casekit.suite.edit import flow, quote, set_value

PATH = Path("g.md")
TEXTS = st.text() | st.text("\\'\"#: -[]{}*&!%|>\n\r\t\b\0\x85\u2028\ufeff\xa0bd1😀")
CELLS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | TEXTS
VALUES = st.recursive(
    CELLS, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=9), inner), max_leaves=6
)


def read(text):
    return parse_yaml(split_markdown(PATH, text)).data


@settings(max_examples=600)
@given(TEXTS)
def test_quoted_text_reads_back_exactly_with_both_yaml_readers(text):
    written = f"a: {quote(text)}\nb: [{quote(text)}]\n"
    assert yaml.safe_load(written) == read(f"---\n{written}---\n") == {"a": text, "b": [text]}


@given(VALUES)
def test_any_value_that_is_set_reads_back_and_leaves_its_neighbours(value):
    text = set_value(PATH, "---\na: 1\nb:\n- 2\nc: 3\n---\n", ["b"], value)
    assert read(text) == {"a": 1, "b": value, "c": 3}


def test_a_number_that_is_not_one_reads_back():
    assert math.isnan(yaml.safe_load(flow(math.nan)))


@pytest.mark.parametrize(
    ("before", "keys", "after"),
    [
        ("a: é😀 # why\nb: 1\n", ["a"], "a: 7 # why\nb: 1\n"),
        ("a:\nb: 1\n", ["a"], "a: 7\nb: 1\n"),
        ("a: | # why\n  x\n\nb: 1\n", ["a"], "a: 7 # why\n\nb: 1\n"),
        ("a: # why\n- 1\n- 2\n# end\nb: 1\n", ["a"], "a: 7 # why\n# end\nb: 1\n"),
        ("t:\n  - a: 1 # why\n# end\n", ["t", 0, "b"], "t:\n  - a: 1 # why\n    b: 7\n# end\n"),
        ("t:\n  sql: |\n    x\nb: 1\n", ["t", "v"], "t:\n  sql: |\n    x\n  v: 7\nb: 1\n"),
        ("t: {a: 1}\n", ["t", "b"], "t: {a: 1, b: 7}\n"),
        ("t: {}\n", ["t", "b"], "t: {b: 7}\n"),
        ("a: 1\n", ["t", "b"], "a: 1\nt: {b: 7}\n"),
        ("# only this\n", ["a"], "# only this\na: 7\n"),
    ],
)
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_setting_a_value_changes_nothing_else(before, keys, after, mark, line_end):
    def file(head):
        return f"{mark}---\n{head}---\nBody".replace("\n", line_end)

    assert set_value(PATH, file(before), keys, 7) == file(after)


def test_a_file_without_frontmatter_gets_one():
    assert set_value(PATH, "\ufeffWhy?\r\n", ["a"], 7) == "\ufeff---\r\na: 7\r\n---\r\nWhy?\r\n"
