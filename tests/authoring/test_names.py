import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekit.authoring.draft import Page
from casekit.authoring.names import FORMS, mention, name_pattern
from casekit.authoring.render import render
from casekit.authoring.sql import literal
from casekit.grading.patterns import matches
from casekit.suite.document import parse_yaml, split_markdown

any_text = st.text() | st.text("ab1 '\"\\#:{}[]()<>*_.$|&!%@`-\n\t中é")
any_name = any_text.filter(str.strip)


def read_back(page):
    document = parse_yaml(split_markdown(Path("page.md"), render(page)))
    return Page(document.data, document.body)


@given(any_name, st.sampled_from(sorted(FORMS)), st.lists(any_name, max_size=3))
def test_any_name_gives_a_pattern_that_reads_back_and_matches_it(name, form, rivals):
    made = name_pattern([name], FORMS[form], rivals)
    page = Page({"pattern": made.pattern, "near": mention(name)}, "")
    assert read_back(page) == page
    answer = f"It is `{name}`, I think."
    assert made.finds(answer)
    assert matches(made.pattern, answer, "i" * made.ignores_case)
    assert matches(page.settings["near"], answer, "i")


@given(any_text)
def test_any_text_reads_back_wherever_a_case_puts_it(text):
    block = {"value": text, "sql": f"{text}\n", "rivals": [text], "tables": {"a": {"sql": text}}}
    page = Page({"name": text, "tags": [text], "truth": [block, block]}, text)
    assert read_back(page) == page


@given(any_text | st.integers(-(2**62), 2**62) | st.none())
def test_any_cell_stays_itself_in_sql(cell):
    with closing(sqlite3.connect(":memory:")) as database:
        assert database.execute(f"SELECT {literal(cell)}").fetchall() == [(cell,)]


@pytest.mark.parametrize(
    ("form", "name", "right", "wrong"),
    [
        (
            "thread",
            "thread-5",
            [
                "thread-5.",
                "**thread-5**",
                "_thread-5_",
                "是thread-5线程",
                "Thread-5's",
                "app/thread-5",
            ],
            ["thread-51", "pool-thread-5", "thread-5.1", "thread-5_b", "mythread-5"],
        ),
        (
            "process",
            "com.foo",
            ["`com.foo`", "com.foo.", "com.foo: input", "com.foo/.Main", "|com.foo|", "(com.foo)"],
            ["com.foo.bar", "com.foo:remote", "org.com.foo", "comxfoo", "com.foobar", "foo"],
        ),
        (
            "process",
            "system_server",
            [r"system\_server", "__system_server__"],
            [r"system_server\_2"],
        ),
        ("process", "/system/bin/keystore2", ["keystore2"], ["keystore", "keystore22"]),
        (
            "process",
            "/vendor/bin/hw/android.hardware.graphics.composer@2.3-service",
            ["composer@2.3-service", "the composer HAL", "android.hardware.graphics.composer"],
            ["composer@2.4-service", "android.hardware.graphics.allocator@2.3-service"],
        ),
        ("process", "com.android.systemui", ["SystemUI"], ["com.other.systemui", "android"]),
        ("process", "com.foo.app:remote", ["app:remote"], ["com.foo.app", "remote"]),
        (
            "class",
            "com.foo.Cache$EntryList",
            ["Cache$EntryList", "Cache.EntryList", "EntryList"],
            ["Cache", "org.bar.Cache$EntryList", "Cache$EntryList$1", "EntryList[]"],
        ),
        (
            "class",
            "byte[]",
            ["byte[]", r"byte\[\]", "byte arrays"],
            ["byte[][]", "bytes", "Byte[]"],
        ),
        (
            "function",
            "com.android.wm.ActivityStarter.execute",
            ["ActivityStarter.execute()", "ActivityStarter#execute", "ActivityStarter.execute:12"],
            ["execute", "ActivityStarter.executeRequest", "OtherStarter.execute"],
        ),
        (
            "function",
            "void ns::Blur<float>::convolveRow(int, char*)",
            ["Blur::convolveRow", "convolveRow()"],
            ["convolveRows", "Sharpen::convolveRow"],
        ),
        ("slice", "draw", ["`draw`"], ["DrawFrame", "Compose:draw", "redraw"]),
        ("slice", r"caf\u00e9", ["café", r"caf\u00e9"], ["cafe"]),
        ("slice", "flush commands", ["flush\ncommands"], ["flush"]),
        ("thread", "Потік", ["Потік,"], ["Потіків"]),
    ],
)
def test_names_match_whole_and_in_short_forms(form, name, right, wrong):
    made = name_pattern([name], FORMS[form])
    assert [text for text in right if not made.finds(text)] == []
    assert [text for text in wrong if made.finds(text)] == []


def test_a_short_form_that_could_mean_a_rival_does_not_pass():
    made = name_pattern(["com.foo.Bitmap"], FORMS["class"], ["android.graphics.Bitmap"])
    assert made.finds("com.foo.Bitmap") and not made.finds("Bitmap")


def test_a_short_form_that_the_prompt_has_does_not_pass():
    made = name_pattern(["com.foo.recording"], FORMS["process"], prompt="Look at my recording.")
    assert made.finds("com.foo.recording") and not made.finds("the recording")


@pytest.mark.parametrize("rival", ["draw frame", "early draw", "Draw"])
def test_a_rival_that_contains_the_name_does_not_pass(rival):
    made = name_pattern(["draw"], FORMS["thread"], [rival])
    assert made.finds("It is draw.") and not made.finds(f"It is {rival}.")


def test_a_long_name_may_be_cut_short_where_it_still_differs_from_its_rivals():
    start = "GET https://example.org/images/thumbnails/"
    made = name_pattern([start + "a" * 80], FORMS["slice"], [start + "b" * 80])
    assert re.search(made.pattern, f"`{start}aaaaaa…`")
    assert not re.search(made.pattern, f"`{start}bbbbbb…`")
