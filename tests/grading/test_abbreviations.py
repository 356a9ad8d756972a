"""A claimed name with parts left out, or with parts that the trace does not give."""

import pytest

from casekit.grading.names import Spellings

ADD = "void at::native::elementwise_kernel<4, at::native::Add<float>, at::Array<char*, 3> >(int)"
MUL = ADD.replace("Add", "Mul")
FLUSH = "com.example.mail.AccountStore.flushToDisk"
URL = "GET: https://images.example/a/" + "x1" * 30


@pytest.mark.parametrize(
    ("name", "form", "rivals", "right", "wrong"),
    [
        (
            ADD,
            "slice",
            [MUL],
            ["at::native::elementwise_kernel<4, Add<float>, …>", "elementwise_kernel<4, Add>"],
            ["elementwise_kernel<4, Mul<float>, …>", "elementwise_kernel<8, Add>", "Add<float>"],
        ),
        (
            FLUSH,
            "function",
            ["com.example.mail.Settings.migrate"],
            ["AccountStore.flushToDisk(int)", "void AccountStore.flushToDisk(int, long)"],
            ["Settings.flushToDisk(int)", "AccountStore.flush(int)", "migrate(flushToDisk)"],
        ),
        (
            "app.Loader.run",
            "function",
            ["app.Saver.run"],
            ["Loader.run()"],
            ["run()", "Saver.run()"],
        ),
        (
            URL,
            None,
            [],
            [f"{URL[:34]}…", f"{URL[:24]}..."],
            ["GET: https://images.example/b/…", "G…"],
        ),
        (
            "initModule",
            None,
            ["init"],
            ["initModule#N", "initModule-<n>"],
            ["initModule#3", "init#N"],
        ),
    ],
)
def test_a_shortened_name_passes_and_another_name_fails(name, form, rivals, right, wrong):
    spellings = Spellings((name,), form, tuple(rivals))
    assert [said for said in right + wrong if spellings.is_meant_by(said)] == right
