"""Each diagnosis finds what was planted on 50 seeds, with its premise, its checks and its hint."""

import re

import pytest

from casekit.api.authoring import mine
from casekit.api.synth import synth_trace
from casekit.synth import synthesize

SEEDS = range(1, 51)


def approx(value):
    return pytest.approx(value, rel=0.005)


def ms(ns):
    return approx(ns / 1e6)


def builds(scenario, seed):
    return [synthesize(scenario, seed, dump) for dump in (1, 2)]


@pytest.mark.parametrize(
    ("recipe", "scenario"),
    [
        ("why-slow-start", "why-slow"),
        ("why-slow-start", "startup-query"),
        ("why-slow-start", "serial-initializers"),
        ("why-slow-frame", "why-slow-frame"),
    ],
)
def test_why_slow_reaches_the_work_that_holds_the_main_thread_up(keys, recipe, scenario):
    for seed in SEEDS:
        made = synthesize(scenario, seed)
        cause, found = made.planted.cause, keys(recipe, made.data)
        thread = {"thread": cause.thread} if cause.thread else {}
        time = ms(cause.dur_ns)
        assert found == {"cause": cause.section, "time": time, "state": cause.state, **thread}, seed
        assert found.accepted("cause") == [cause.section], seed
        assert found.naive("cause"), seed
        assert found.draft.hint, seed


@pytest.mark.parametrize("scenario", ["main-thread-cost", "frame-section", "tap-io"])
def test_main_thread_cost_finds_the_costliest_of_the_apps_own_sections(keys, scenario):
    for seed in SEEDS:
        made = synthesize(scenario, seed)
        cost, found = made.planted, keys("main-thread-cost", made.data)
        count = {"count": cost.count} if cost.count > 1 else {}
        total = ms(cost.total_ns)
        assert found == {"section": cost.section, "total": total, "state": cost.state, **count}, (
            seed
        )
        assert found.accepted("section") == [cost.section], seed
        assert found.draft.hint, seed


def test_what_changed_finds_the_change_or_that_there_is_none(keys):
    for seed in SEEDS:
        before, after = builds("what-changed", seed)
        old, new, found = (
            before.planted,
            after.planted,
            keys("what-changed", before.data, after.data),
        )
        if new.change == "none":
            assert found == {"direction": "unchanged"}, seed
            assert found.naive("direction") == ["worse" if new.frames > old.frames else "better"]
            continue
        expected = {
            "direction": "better" if new.change == "faster" else "worse",
            "section": new.section,
            "after": ms(new.mean_ns),
        }
        assert found == expected | ({"before": ms(old.mean_ns)} if old.count else {}), seed
        assert found.draft.hint, seed


def test_what_changed_finds_a_thread_for_each_request_in_either_direction(keys):
    for seed in SEEDS:
        pooled, wasteful = builds("thread-per-request", seed)
        order, direction = (1, "worse") if seed % 2 else (-1, "better")
        found = keys("what-changed-threads", *[pooled.data, wasteful.data][::order])
        family, count = wasteful.planted.thread_family, wasteful.planted.threads
        assert found == {"direction": direction, "threads": family, "count": count}, seed
        assert found.draft.hint, seed


def test_a_claim_is_sometimes_true_and_otherwise_what_the_tempting_method_gives(opened):
    verdicts = []
    for seed in SEEDS:
        made = synthesize("claim", seed)
        p = made.planted
        claims = {
            "claim-frames": ("frames", p.missed_frames, p.janky_rows),
            "claim-cpu-wait": ("wait", p.cpu_wait_ns / 1e6, p.woken_wait_ns / 1e6),
            "claim-cpu-time": ("cpu", p.section_cpu_ns / 1e6, p.section_wall_ns / 1e6),
            "claim-memory": ("peak", p.peak_bytes / 1e6, p.lifetime_peak_bytes / 1e6),
        }
        with opened(made.data) as keys_of:
            for recipe, (fact, truth, naive) in claims.items():
                found = keys_of(recipe, p.process)
                (quoted,) = re.findall(r"\s([\d.]+)\s(?:frames|ms|MB)", found.draft.question)
                if found["verdict"] == "correct":
                    assert (list(found), float(quoted)) == (["verdict"], approx(truth)), seed
                else:
                    assert (found[fact], float(quoted)) == (approx(truth), approx(naive)), seed
                assert found.draft.hint, seed
                verdicts.append(found["verdict"])
    assert 0.15 < verdicts.count("correct") / len(verdicts) < 0.5


@pytest.mark.parametrize(
    ("name", "known", "unknown"),
    [
        ("partial-memory", "frame", "memory"),
        ("partial-data-loss", "frame", "cpu"),
        ("partial-wall-time", "wall", "cpu"),
        ("partial-cut-off", "section", "duration"),
    ],
)
def test_a_partial_trap_has_one_fact_and_lacks_the_other(keys, name, known, unknown):
    for seed in SEEDS:
        made = synthesize(name, seed)
        found = keys(name, made.data)
        shown = made.planted.subject if known == "section" else ms(made.planted.shown_ns)
        assert found == {known: shown, unknown: "unknown"}, seed
        assert "trap" in found.draft.tags
        assert found.draft.hint, seed


def test_mine_pairs_two_builds_and_asks_what_changed(suite):
    _, after = synth_trace("what-changed", out="recordings/app.pftrace")
    (case,) = [c for c in mine("recordings").cases if c.folder.name.startswith("what-changed")]
    assert "worse" in case.facts[0]
    assert after.planted.section in case.facts[1]
