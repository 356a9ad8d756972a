"""Answers in an analyst's words, model-written, graded with no judge against the shipped cases."""

import pytest

from tests.support.authoring import case_at, failing
from tests.support.parts import ROOT

ANSWERS = [
    (
        "why-slow-start",
        "**The root cause is `compactRecords` on system_server's `PackageManager` thread.** It "
        "holds a lock that your `getInstalledPackages` call needs, so the main thread is asleep "
        "in `checkEnvironment` for 774 ms of the 1,104 ms start. `warmImageCache` is longer, but "
        "nothing waits for it.",
        [],
    ),
    (
        "why-slow-start",
        "The root cause is `warmImageCache` on `ImagePrefetch`, which accounts for 1,697 ms. The "
        "main thread is running.",
        ["cause", "state", "thread", "time"],
    ),
    (
        "serial-initializers",
        "24 `initModule#N` steps run back to back on the main thread and take 611 ms of the 913 "
        "ms start. The thread is on CPU throughout, not waiting on I/O.",
        [],
    ),
    (
        "tap-io",
        "`persistSelection` is the one: it runs 8 times, once per tap, for 245 ms in total (about"
        " 31 ms each). About 90% of that is uninterruptible sleep with io_wait set.",
        [],
    ),
    (
        "what-changed",
        "It got worse. `blurBackground` went from 1.61 ms to 4.63 ms per run. The second "
        "recording is shorter, so its totals look lower.",
        [],
    ),
    ("nothing-changed", "No real change: every section takes the same time per frame.", []),
    ("nothing-changed", "It is better: the main thread's total fell by 43%.", ["direction"]),
    (
        "thread-per-request",
        "Worse. The new build spawns 38 short-lived `Request-N` threads, where the old one reused"
        " a pool of 3.",
        [],
    ),
    (
        "claim-cpu-time",
        "That figure is wrong: 799.5 ms is wall time. `refreshInbox` uses 241.5 ms of CPU time.",
        [],
    ),
    ("claim-cpu-time", "Yes, that is correct: it sums to 799.5 ms.", ["cpu", "verdict"]),
    (
        "partial-cut-off",
        "It was stuck in `loadTimeline`. The trace cannot tell when it recovered: the slice is "
        "still open when the recording ends, so the freeze lasted at least 3.4 s.",
        [],
    ),
    (
        "partial-wall-time",
        "It spends 379.5 ms in `applyFilters`, and so uses 379.5 ms of CPU time.",
        ["cpu"],
    ),
]


@pytest.mark.parametrize(("case_id", "answer", "failed"), ANSWERS)
def test_an_answer_fails_just_the_facts_that_it_gets_wrong(case_id, answer, failed):
    assert failing(case_at(case_id, ROOT), answer) == failed
