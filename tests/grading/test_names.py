import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekit.grading.names import Spellings
from casekit.grading.patterns import matches
from casekit.grading.short_forms import FORMS
from casekit.grading.text import visible

any_text = st.text() | st.text("ab1 '\"\\#:{}[]()<>*_.$|&!%@`-\n\t中é")
any_name = any_text.map(lambda text: visible(text).text).filter(str.strip)


@given(any_name, st.sampled_from([None, *FORMS]), st.lists(any_name, max_size=3))
def test_any_name_is_found_and_meant_by_itself(name, form, rivals):
    spellings, answer = Spellings((name,), form, tuple(rivals)), f"It is `{name}`, I think."
    assert re.search(spellings.pattern(), answer)
    assert matches(spellings.pattern(), answer)
    assert spellings.is_meant_by(name)


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        (
            "org.example.podcasts",
            ["the Podcasts app", "`org.example.podcasts` (pid 12)", "Pod (org.example.podcasts)"],
            ["org.example.podcasts:remote", "com.other.podcasts", "example", "the app"],
        ),
        ("bindApplication", ["bind_application", "bindApplication 阶段"], ["bind", "application"]),
        ("draw", ["**draw**", "Draw", "the draw slice"], ["draw frame", "DrawFrame", "not draw"]),
        ("Worker-7", ["Worker\u20117", "worker 7", "Wor\u200bker-7"], ["Worker-70", "Worker"]),
        ("Worker-*", ["Worker-12", "Worker threads", "Worker-{1..8}"], ["WorkerPool", "Binder-1"]),
        ("step#*", ["step#12", "step", "step#N slices"], ["step forward", "stepper#1"]),
        ("PowerManagerSer", ["PowerManagerService"], ["PowerManager"]),
        ("Main.onCreate", ["com.foo.Main.onCreate()", "onCreate"], ["Other.onCreate", "Main"]),
        ("Choreographer#doFrame", ["Choreographer#doFrame 73565", "doFrame"], ["Choreographer"]),
        ("foo@2.3-service", ["/vendor/bin/hw/foo@2.3-service"], ["/foo@2.3-service/bar"]),
        (
            "add_kernel",
            [
                "void at::native::add_kernel<4, F<float>>(int, ...)",
                "at::add_kernel",
                "add_kernel()",
            ],
            ["void add_kernel::run(int)", "void mul<add_kernel>(int)", "mul_kernel/add_kernel"],
        ),
        ("ns::add", ["int outer::ns::add(int)"], ["other::add", "int other::add(int)"]),
        ("void at::add_kernel<4, float>(int)", ["at::add_kernel<…>"], ["at::add_kernel<2, int>"]),
        ("RenderThread", ["com.foo/RenderThread"], ["not RenderThread", "RenderThread.draw"]),
        ("byte[]", ["byte arrays"], ["byte", "byte[][]"]),
        ("binder:1858_1D", ["binder:1858\\_1D"], ["binder:1858_1", "binder:185_81D", "binder"]),
        ("caf\u00e9", ["cafe\u0301"], ["cafe"]),
    ],
)
def test_a_claimed_name_counts_as_people_write_it(name, right, wrong):
    spellings = Spellings((name,))
    assert [said for said in right if not spellings.is_meant_by(said)] == []
    assert [said for said in wrong if spellings.is_meant_by(said)] == []


def test_a_claimed_name_that_could_mean_a_rival_does_not_count():
    method = Spellings(("Main.onCreate",), rivals=("App.onCreate",))
    assert method.is_meant_by("Main#onCreate") and not method.is_meant_by("onCreate")
    assert not Spellings(("run",), rivals=("Other.run",)).is_meant_by("app.Other.run")
    family = Spellings(("Worker-*",), rivals=("Worker-io",))
    assert family.is_meant_by("Worker-1") and not family.is_meant_by("Worker-io")
    assert not Spellings(("com.foo",), rivals=("com.bar",)).is_meant_by("com.bar (com.foo)")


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
        (None, "step#12", ["step 12", "Step #12", r"step\#12"], ["step#13", "step#120", "step"]),
        (
            None,
            "Worker-*",
            ["Worker-7", "`Worker-*`", "Worker-N", "Worker-<n>", "Worker-1..8", "the workers"],
            ["WorkerPool", "Coworker-7", "Net-Worker-7"],
        ),
        (None, "pool-*-thread-*", ["pool-2-thread-11", "pool-N-thread-M"], ["pool-2", "thread-1"]),
        (None, "Choreographer#doFrame *", ["Choreographer#doFrame 73", "doFrame"], ["Frame 73"]),
        ("thread", "Потік", ["Потік,"], ["Потіків"]),
    ],
)
def test_names_match_whole_and_in_short_forms(form, name, right, wrong):
    made = Spellings((name,), form).pattern()
    assert [text for text in right if not re.search(made, text)] == []
    assert [text for text in wrong if re.search(made, text)] == []


def test_a_short_form_that_could_mean_a_rival_does_not_pass():
    made = Spellings(("com.foo.Bitmap",), "class", ("android.graphics.Bitmap",)).pattern()
    assert re.search(made, "com.foo.Bitmap") and not re.search(made, "Bitmap")


def test_a_short_form_that_the_prompt_has_does_not_pass():
    made = Spellings(("com.foo.recording",), "process").pattern("Look at my recording.")
    assert re.search(made, "com.foo.recording") and not re.search(made, "the recording")


@pytest.mark.parametrize("rival", ["draw frame", "early draw", "Draw"])
def test_a_rival_that_contains_the_name_does_not_pass(rival):
    made = Spellings(("draw",), "thread", (rival,)).pattern()
    assert re.search(made, "It is draw.") and not re.search(made, f"It is {rival}.")


def test_a_long_name_may_be_cut_short_where_it_still_differs_from_its_rivals():
    start = "GET https://example.org/images/thumbnails/"
    made = Spellings((start + "a" * 80,), "slice", (start + "b" * 80,)).pattern()
    assert re.search(made, f"`{start}aaaaaa…`")
    assert not re.search(made, f"`{start}bbbbbb…`")
