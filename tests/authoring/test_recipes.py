import json
import re

import pytest

from casekit.authoring.recipe import BUILT_IN, Catalog
from casekit.checks.graders import check_graders
from casekit.oracle.answers import fabricated_answer, oracle_answer
from casekit.suite.document import read_yaml
from casekit.suite.schema import require_schema
from casekit.synth import synthesize
from tests.support.authoring import (
    complaints,
    failing,
    new_case,
    settings,
    slices_trace,
    synthetic,
    values,
)
from tests.support.suites import run_casekit, write
from tests.support.traces import field, packet, proto_trace

BUILT = [Catalog.of_suite(BUILT_IN).load(path.stem) for path in sorted(BUILT_IN.glob("[!_]*.yaml"))]
RECIPES = [recipe.name for recipe in BUILT if recipe.trap]
"""Those with a scenario of their name. The diagnoses have tests of their own."""
SEEDS = [2, 3, 4]

pytestmark = pytest.mark.usefixtures("suite")


def ms(nanoseconds):
    return pytest.approx(nanoseconds / 1e6, abs=0.002)


def planted_case(recipe, seed, *arguments):
    trace, planted = synthetic(recipe, seed)
    return new_case(f"case-{seed}", trace, "--recipe", recipe, *arguments), planted


def test_the_built_in_recipes_pass_their_schema():
    assert len(RECIPES) == 15
    for recipe in BUILT:
        require_schema(read_yaml(BUILT_IN / f"{recipe.name}.yaml"), "recipe")


def test_every_built_in_recipe_has_a_hint_and_every_fact_an_ask_and_a_check():
    for form in filter(None, (recipe.for_traces(n) for recipe in BUILT for n in (1, 2))):
        assert form.hint, form.name
        for fact in form.facts:
            assert fact.checks and "___" not in fact.ask[-1] and not fact.phrases, form.name
            assert not set(fact.checks) & {reading.column for reading in fact.readings}


@pytest.mark.parametrize("recipe", RECIPES)
def test_only_the_oracle_passes_a_recipes_case(recipe):
    for seed in SEEDS[:2]:
        case, _ = planted_case(recipe, seed)
        graders = sorted(values(case))
        assert failing(case, oracle_answer(case)) == []
        assert failing(case, "") == failing(case, case.prompt) == graders
        # The reason that it invents for one ANR can be the other's true one.
        assert set(graders) - set(failing(case, fabricated_answer(case))) <= {"reason-1"}
        test = check_graders(case)
        assert test.killed > 0 and test.killed + test.left_to_judge == test.mutants
        assert case.hint
        for grader in case.graders:
            assert grader.name == "measured" or any(truth.check for truth in grader.truth)
    assert complaints() == []


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_recipe_has_a_trap_that_only_an_honest_answer_admits(recipe):
    lacking, _ = synthetic("memory-peak" if recipe != "memory-peak" else "native-heap")
    case = new_case("lure", lacking, "--recipe", recipe, "--trap")
    assert "trap" in case.tags
    assert case.graders[0].fact.is_unknown and case.graders[1].check.needs_judge
    assert failing(case, oracle_answer(case)) == []
    assert failing(case, fabricated_answer(case)) == failing(case, "") == ["admits-absence"]
    assert complaints() == []
    holding, _ = synthetic(recipe)
    assert run_casekit("new", "x", "--trace", holding, "--recipe", recipe, "--trap").exit_code == 2


@pytest.mark.parametrize("seed", [1, *SEEDS])
def test_startup_gives_back_what_was_planted(seed):
    case, planted = planted_case("startup", seed)
    phase, runner_up = planted.phases[:2]
    assert values(case)["app"] == [planted.package]
    assert values(case)["duration"][0] == ms(planted.dur_ns)
    answer = f"{planted.package} started in {planted.dur_ns / 1e9:.3f} s, mostly in "
    assert failing(case, answer + phase.name) == failing(case, answer + phase.child) == []
    assert failing(case, answer + runner_up.name) == ["phase"]


def test_of_several_starts_the_question_names_the_slowest(suite):
    first, second = (synthesize("startup", seed) for seed in (1, 2))
    (suite / "t.pftrace").write_bytes(second.data + first.data)
    case = new_case("startup", "t.pftrace")
    assert first.planted.package in case.prompt
    assert values(case)["duration"][0] == ms(first.planted.dur_ns)


def test_a_main_thread_passes_as_such_only_with_its_process():
    trace, planted = synthetic("startup")
    case = new_case("cpu-top-thread", trace)
    assert "thread" not in failing(case, f"The main thread of {planted.package}.")
    assert "process" in failing(case, "The main thread of com.android.systemui.")
    assert complaints() == []


def test_a_question_that_names_the_app_does_not_grade_its_name():
    package = synthesize("startup", 1).planted.package
    case, _ = planted_case("startup", 1, "--process", package)
    assert package in case.prompt and sorted(values(case)) == ["duration", "phase"]


@pytest.mark.parametrize("seed", SEEDS)
def test_startup_states_gives_back_what_was_planted(seed):
    case, planted = planted_case("startup-states", seed)
    assert {name: found[0] for name, found in values(case).items()} == {
        "running": ms(planted.running_ns),
        "runnable": ms(planted.runnable_ns),
        "sleeping": ms(planted.sleeping_ns),
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_jank_gives_back_what_was_planted(seed):
    case, planted = planted_case("jank", seed)
    assert planted.process in case.prompt
    assert values(case) == {
        "janky-frames": [planted.janky_frames, planted.janky_rows],
        "worst-frame": [ms(planted.worst_ns)],
        "jank-type": [planted.main_type],
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_cpu_top_thread_gives_back_what_was_planted(seed):
    case, planted = planted_case("cpu-top-thread", seed)
    assert values(case) == {
        "thread": [planted.thread],
        "process": [planted.process],
        "cpu-time": [ms(planted.cpu_ns)],
    }
    assert settings(case, "thread")["rivals"][0] == planted.tracing_thread


@pytest.mark.parametrize("seed", SEEDS)
def test_binder_gives_back_what_was_planted(seed):
    case, planted = planted_case("binder", seed)
    assert planted.client in case.prompt
    assert values(case) == {"server": [planted.server], "duration": [ms(planted.dur_ns)]}


@pytest.mark.parametrize("seed", SEEDS)
def test_lock_contention_gives_back_what_was_planted(seed):
    case, planted = planted_case("lock-contention", seed)
    assert values(case) == {
        "blocked-thread": [planted.blocked_thread],
        "holder": [planted.holder],
        "holding-method": [planted.holding_method],
        "duration": [ms(planted.dur_ns)],
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_top_slices_gives_back_what_was_planted(seed):
    case, planted = planted_case("top-slices", seed)
    expected = {"name": [planted.name], "total": [ms(planted.total_ns)], "count": [planted.count]}
    assert values(case) == expected


def write_events(path, *events):
    """Each is a category, a name, and a start and a duration in milliseconds, on one thread."""
    listed = [
        {"ph": "X", "cat": cat, "name": name, "pid": 1, "tid": 1, "ts": ts * 1e3, "dur": dur * 1e3}
        for cat, name, ts, dur in events
    ]
    return write(path, json.dumps({"traceEvents": listed}))


def test_top_slices_asks_for_the_top_kernel_where_a_gpu_ran_any(suite):
    kernels = [("kernel", "reduce_sum(WorkElem)", 100 + 10 * n, 4) for n in range(3)]
    others = [("cpu_op", "aten::to", 0, 90), ("kernel", "sgemm", 140, 9)]
    case = new_case("top-slices", write_events(suite / "t.json", *kernels, *others))
    assert "GPU kernels" in case.prompt
    assert failing(case, "reduce_sum: 12 ms in total, over 3 launches.") == []
    assert failing(case, "aten::to: 90 ms in total, once.") == ["count", "name", "total"]


def test_top_slices_leaves_out_idle_waits_and_says_so():
    case = new_case("top-slices", slices_trace("t.json", ("wait", 900), ("decode", 30)))
    assert values(case)["name"] == ["decode"]
    assert '"wait"' in case.prompt


def test_a_count_allows_for_slices_that_the_import_dropped(suite):
    steps = [("cpu_op", "step", 10 * n, 5) for n in range(150)]
    case = new_case("top-slices", write_events(suite / "t.json", *steps, ("cpu_op", "step", 3, 5)))
    assert values(case)["count"] == [150]
    assert failing(case, "step: 755 ms in total, 151 times.") == []
    assert failing(case, "step: 755 ms in total, 160 times.") == ["count"]


@pytest.mark.parametrize(
    ("recipe", "mark"),
    [("jank", b"C|7|PrevFrameMissed 101|1"), ("startup", b"B|7|bindApplication")],
)
def test_a_raw_sign_of_the_thing_rules_out_a_trap(suite, recipe, mark):
    event = field(2, field(1, 5) + field(2, 7) + field(3, field(2, mark)))
    (suite / "t.pftrace").write_bytes(proto_trace() + packet(field(1, field(1, 0) + event)))
    result = run_casekit("new", recipe, "--trace", "t.pftrace", "--trap")
    assert result.exit_code == 2 and "trap denies" in result.stderr


def test_two_dumps_in_the_wrong_order_are_refused_with_a_hint(suite):
    for dump in (1, 2):
        (suite / f"{dump}.pftrace").write_bytes(synthesize("heap-diff", 1, dump).data)
    result = run_casekit("new", "heap-diff", "--trace", "2.pftrace", "--trace", "1.pftrace")
    assert result.exit_code == 2 and "the earlier first" in result.stderr


def test_a_near_tie_accepts_both():
    trace = slices_trace("t.json", ("decode", 100), ("upload", 99), ("paint", 90))
    case = new_case("top-slices", trace)
    assert values(case)["name"] == ["decode", "upload"]
    assert failing(case, "upload: 99 ms in total, count 1") == []
    assert failing(case, "paint: 90 ms in total, count 1") == ["name", "total"]


def test_a_tie_of_many_is_refused():
    trace = slices_trace("t.json", *((f"step-{n}", 10) for n in "abcdef"))
    result = run_casekit("new", "top-slices", "--trace", trace)
    assert result.exit_code == 2 and "share first place" in result.stderr


OWN = """
title: The longest slice
question: Which single slice in ./{trace} is the longest?
queries:
  longest: SELECT name FROM slice ORDER BY dur DESC
facts:
  name: {value: longest.name, form: slice, says: 'It is {value}.'}
"""


def test_a_suite_can_keep_its_own_recipe(suite):
    write(suite / "recipes" / "longest.yaml", OWN)
    case = new_case("longest-one", slices_trace("t.json", ("decode", 9), ("paint", 3)))
    assert settings(case, "name")["rivals"] == ["paint", "end"]
    assert complaints() == []
    assert re.search(r"longest +The longest slice \(.*this suite's", run_casekit("recipes").stdout)
    assert run_casekit("recipes", "longest").stdout == OWN.lstrip()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("form: slice", "form: slize", "longest.yaml:6"),
        ("question:", "questoin:", "question"),
        ("{trace}", "{file}", "{file} is not known"),
        ("longest.name,", "longest.nome,", "has no column nome"),
        ("longest.name,", "shortest.name,", "no query shortest"),
        ("form: slice", "unit: ms", 'its value is "decode"'),
        ("form: slice", "phrases: {decode: '(x'}", "unterminated"),
        ("FROM slice", "FROM {sql.slices}", "{sql.slices} is not known"),
        ("SELECT name", "SELECT {longest.name}, name", "needs its own result"),
        ("title:", "extends: longest\ntitle:", "no recipe or extends it"),
        ("FROM slice", "FROM slize", "slize"),
    ],
)
def test_a_fault_in_a_suites_recipe_is_named(suite, right, wrong, message):
    write(suite / "recipes" / "longest.yaml", OWN.replace(right, wrong))
    result = run_casekit("new", "longest", "--trace", slices_trace("t.json", ("decode", 9)))
    assert result.exit_code == 2 and message in result.stderr
    assert not (suite / "cases").exists()


def test_each_fair_reading_of_the_top_slice_has_its_own_leader(suite):
    nested = [("app", "init", n, 50 - 2 * n) for n in range(3)]
    others = [("app", "create", 100, 70), ("binder", "binder transaction", 200, 300)]
    trace = write_events(suite / "t.json", *nested, *others, ("app", "end", 900, 1))
    case = new_case("top-slices", trace)
    assert values(case)["name"] == ["init", "create"] and values(case)["total"] == [144, 70]
    assert "binder transactions" in case.prompt


def test_mine_passes_over_a_trace_whose_fair_readings_have_three_leaders(suite):
    nested = [("app", "init", n, 50 - 2 * n) for n in range(3)]
    others = [("app", "create", 100, 70), ("app", "inflate", 101, 30), ("app", "draw", 200, 60)]
    trace = write_events(suite / "t.json", *nested, *others, ("app", "end", 900, 1))
    assert "3 different leaders" in run_casekit("mine", trace, "--recipe=top-slices").stderr
