"""Effort in the headline, the tables and the gate."""

import csv
import io
import json
from xml.etree import ElementTree

import pytest

import runner
from casekit.errors import CasekitError
from casekit.stats.stopping import StopRule
from tests.support.model import say, shell
from tests.support.results import describe, spending, write_results, write_trial
from tests.support.suites import run_runner, write, write_case

ALL = [1] * 10


@pytest.fixture
def pair(suite):
    """Writes `baseline` at the usual effort, and `skill` with these scores and indicators."""

    def written(indicators, after=ALL, before=ALL, reference=None):
        for condition, scores, spent in (
            ("baseline", before, reference or spending()),
            ("skill", after, indicators),
        ):
            cases = {f"case-{number}": scores for number in range(6)}
            write_results(suite / "r", condition, cases, indicators=spent)
        return runner.compare("r")

    return written


def gate(*limits):
    flags = [word for limit in limits for word in ("--max-increase", limit)]
    result = run_runner("compare", "r", "--fail-on-regression", *flags)
    return result.exit_code, result.stderr


@pytest.mark.parametrize(
    "before, after, headline",
    [
        (ALL, ALL, "skill gives answers as good as baseline's (-0.05 to +0.05) for {}."),
        ([0] * 10, ALL, "skill gives better answers than baseline (+0.95 to +1.00) for {}."),
        (
            ALL,
            [0] * 10,
            "skill gives worse answers than baseline (-1.00 to -0.95), so {} is no saving.",
        ),
        ([0] * 10, [0] * 10, "skill and baseline both scored 0 in every trial; skill took {}."),
        (
            [0, 1] * 5,
            [0, 1] * 5,
            "No detectable difference in score between skill and baseline (-0.20 to +0.20), but a "
            "drop of 0.20 is not ruled out, so {} may be no saving.",
        ),
    ],
)
def test_less_effort_is_a_saving_only_where_the_answers_are_as_good(pair, before, after, headline):
    found = pair(spending(0.5), after, before)
    assert found.headlines == [headline.format("0.50x the cost (0.49 to 0.51)")]


def test_at_the_ceiling_a_small_run_says_what_it_saw_and_what_it_cannot_rule_out(suite):
    for condition, scale in (("baseline", 1), ("skill", 0.42)):
        cases = {f"case-{number}": [1] * 3 for number in range(10)}
        write_results(suite / "r", condition, cases, indicators=spending(scale))
    found = runner.compare("r")
    assert found.headlines == [
        "skill and baseline both passed every trial, too few to rule out a drop of 0.09; "
        "skill took 0.42x the cost (0.40 to 0.44)."
    ]
    assert "To rule out a drop of 0.05, it takes about 3 more runs" in found.render()


@pytest.mark.parametrize(
    "indicators, ending",
    [
        (spending(duration_s=60), "1.00x the cost (0.98 to 1.02) and 3.00x the time (2.94"),
        (spending(0.5, duration_s=60), "0.50x the cost (0.49 to 0.51) but 3.00x the time (2.94"),
        (spending(2, cost_usd=None), "for 2.00x the tokens (1.96 to 2.04)."),
        (spending(2, cost_usd=0), "for 2.00x the tokens (1.96 to 2.04)."),
        (spending(duration_s=60, api_wait_s=40), "for 1.00x the cost (0.98 to 1.02)."),
        (spending(tool_calls=0), "and 0.05x the tool calls"),
        ({}, "as good as baseline's (-0.05 to +0.05)."),
    ],
)
def test_the_headline_names_the_effort_that_was_measured_and_moved(pair, indicators, ending):
    assert ending in pair(indicators).headlines[0]


def test_a_few_very_costly_trials_are_not_hidden_by_many_cheap_ones(suite, pair):
    pair(spending(0.5))
    write_trial(suite / "r", "skill", "case-0", 0, 1, indicators=spending(100))
    assert "though a few trials raise the mean" in runner.compare("r").headlines[0]


def test_giving_up_early_shows_in_the_cost_per_passed_trial(pair):
    text = pair(spending(0.5), after=[1, 0, 0, 0, 0] * 2).render()
    assert "| cost per trial | $0.50 | $0.25 |" in text
    assert text.count("| cost per passed trial | $0.50 | $1.25 |") == 2


@pytest.mark.parametrize(
    "indicators, blamed",
    [
        (spending(cost_usd=0.2, cached_input_tokens=9000), True),
        (spending(cost_usd=0.2), False),
        (spending(0.4, cached_input_tokens=3600), False),
    ],
    ids=["a warm cache", "a cheaper model", "less work and a warm cache"],
)
def test_caching_is_named_only_where_it_explains_the_gap_in_cost(pair, indicators, blamed):
    found = pair(indicators)
    assert ("due to prompt caching" in found.headlines[0]) == blamed
    assert ("90% of skill's input came from the cache" in found.render()) == blamed


@pytest.mark.parametrize("effort", ["cost", "tokens", "time", "calls"])
def test_the_gate_fails_where_the_whole_interval_is_above_the_limit(pair, effort):
    pair(spending(2))
    code, said = gate(f"{effort}=50%")
    assert (code, "2.00x (1.96 to 2.04) lies wholly above 1.5x" in said) == (1, True)
    assert gate(f"{effort}=100%")[0] == 0


def test_limits_add_up_and_need_no_other_flag(pair):
    pair(spending(tool_calls=30))
    assert [gate(*limits)[0] for limits in ([], ["cost=5%"], ["calls=5%", "cost=5%"])] == [0, 0, 1]
    assert gate("calls=5%", "calls=500%")[0] == 1
    assert run_runner("compare", "r", "--max-increase", "Calls = 12.5 %").exit_code == 1


def test_an_effort_that_was_not_measured_cannot_pass(suite, pair):
    pair(spending(tool_calls=None))
    code, said = gate("calls=50%")
    assert (code, "no measure for 120 of 120 trials" in said) == (2, True)
    write_trial(suite / "r", "skill", "case-0", 0, 1, indicators=spending(cost_usd=None))
    assert (gate("cost=50%")[0], gate("tokens=50%")[0]) == (2, 0)


def test_an_effort_too_noisy_to_tell_cannot_pass(suite):
    for condition in ("baseline", "skill"):
        for run in range(10):
            write_trial(suite / "r", condition, "a", run, 1, indicators=spending(20 ** (run % 2)))
    assert (gate()[0], gate("cost=25%")[0]) == (0, 2)


@pytest.mark.parametrize("limit", ["cost=25", "cost=0.25", "money=5%", "cost=-5%", "cost=nan%", ""])
def test_a_limit_that_is_not_clear_is_refused(pair, limit):
    pair(spending())
    with pytest.raises(CasekitError, match="such as cost=25%"):
        runner.compare("r", max_increase=[limit])


def test_every_format_has_the_effort(pair):
    pair(spending(2, api_wait_s=10))
    found = runner.compare("r", max_increase="cost=25%")
    assert "| time | 20.0s | 30.0s | 1.50x (1.47 to 1.53) |" in found.render("markdown")
    assert "<td>1.50x (1.47 to 1.53)</td>" in found.render("html")
    data = json.loads(found.render("json"))
    assert data["comparisons"][0]["effort"]["calls"]["ratio"]["value"] == pytest.approx(2)
    assert data["gate"]["max_increase"] == {"cost": 0.25}
    *_, row = csv.DictReader(io.StringIO(found.render("csv")))
    assert (row["tokens"], row["agent_time_s"], row["tool_calls"]) == ("22000", "30", "20")
    failed = ElementTree.fromstring(found.render("junit")).find(".//failure/..")
    assert failed.get("name") == "skill against baseline, cost"


def test_a_later_comparison_allows_for_the_stop(suite):
    for folder in ("old", "new"):
        cases = dict.fromkeys("abcdefgh", ALL)
        scale = 1 if folder == "old" else 0.5
        write_results(
            suite / folder, "skill", cases, condition_key=folder, indicators=spending(scale)
        )
    (fixed,) = runner.compare("old", "new").comparisons
    describe(suite / "new", stop=StopRule(10))
    found = runner.compare("old", "new")
    (stopped,) = found.comparisons
    assert stopped.these.low < fixed.these.low
    assert stopped.effort.main.ratio.high > fixed.effort.main.ratio.high
    assert (fixed.settled, stopped.settled) == (None, "lower cost")
    assert "allow for a look after each of up to 10 rounds" in found.render()
    write_trial(suite / "new", "skill", "crashed", 0, None, condition_key="new")
    assert ("Settled" in found.render(), "Settled" in runner.compare("old", "new").render()) == (
        True,
        False,
    )


def test_with_the_real_claude_an_edit_that_triples_the_calls_is_named_and_fails(suite, lab):
    for case in "ab":
        write_case(suite, case, fact="type: regex\npattern: right")
    write(
        suite / "conditions.json", '{"conditions": {"skill": {"plugin_dirs": ["{evals}/plugin"]}}}'
    )
    write(suite / "plugin/.claude-plugin/plugin.json", '{"name": "plugin"}')

    def follow_the_skill(request):
        calls = 6 if "Check everything three times" in request.text else 2
        return shell("true") if request.turn < calls else say("right")

    lab.model.route = follow_the_skill
    for out, advice in (
        ("old", "Answer questions on traces"),
        ("reworded", "Answer questions about traces"),
        ("tripled", "Check everything three times"),
    ):
        write(
            suite / "plugin/skills/s/SKILL.md", f"---\nname: s\ndescription: {advice}\n---\nGo.\n"
        )
        ran = lab.runner("run", "--runs", 3, "--jobs", 2, "--out", out)
        assert ran.returncode == 0, ran.stderr
    flags = "--fail-on-regression", "--max-increase", "cost=50%"
    tripled = run_runner("compare", "old", "tripled", *flags)
    assert "3.00x the tool calls" in tripled.stdout.splitlines()[2]
    assert (tripled.exit_code, "skill@old, cost: 2." in tripled.stderr) == (1, True)
    assert run_runner("compare", "old", "reworded", *flags).exit_code == 0
