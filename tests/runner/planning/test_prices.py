import pytest

from tests.support.lab import MODELS
from tests.support.runs import JUDGED, gradings, read, reports, write_conditions
from tests.support.suites import run_runner, write_case
from tests.support.trials import run_agent, stored

USAGE = reports(input_tokens=1000, cached_input_tokens=400, output_tokens=100, model="m")


def set_price(suite, model="m", **rates):
    write_conditions(suite, {"baseline": {}}, prices={model: rates})


def costs(results):
    return [grading["indicators"]["cost_usd"] for grading in gradings(results).values()]


@pytest.mark.parametrize("cli", ["codex", "gemini"])
def test_max_cost_needs_a_price_which_gives_the_agent_a_cost(lab, suite, cli):
    refused = run_agent(lab, cli, "--max-cost", 5)
    assert (refused.returncode, lab.model.requests) == (2, [])
    assert f"{MODELS[cli]} has no price" in refused.stderr

    set_price(suite, MODELS[cli], input=2, output=10)
    assert run_agent(lab, cli, "--max-cost", 5).returncode == 0
    used = stored(lab).grading["indicators"]
    dollars = (2 * used["input_tokens"] + 10 * used["output_tokens"]) / 1e6
    assert 0 < used["cost_usd"] == pytest.approx(dollars)


def test_max_cost_is_refused_for_a_judge_without_a_price(agent, suite):
    write_case(suite, "a", judged=JUDGED)
    judge = ("--judge", "openai-compatible", "--judge-model", "j", "--judge-url", "http://j.test")
    result = agent.run(*judge, "--max-cost", 1)
    assert (result.exit_code, "j has no price" in result.stderr, agent.prompts) == (2, True, [])


def test_a_run_that_max_cost_cut_short_fails_and_so_does_its_gate(agent, suite):
    prices = {"m": {"input": 1000, "cached_input": 100, "output": 3600}}
    write_conditions(suite, {"baseline": {}, "new": {"env": {"A": "1"}}}, prices=prices)
    agent.does(f"{USAGE}; echo yes")
    assert agent.run("--max-cost", 3.5, "--jobs", 1).exit_code == 1
    assert costs(agent.out) == [1, 1, 1, 1]
    assert run_runner("report", agent.out, "--fail-on-regression").exit_code == 2
    assert agent.run("--max-cost", 6).exit_code == 0


def test_max_cost_stops_at_an_unknown_cost_and_goes_on_once_it_has_a_price(agent, suite):
    agent.does(f"{USAGE}; echo yes")
    for _ in range(2):
        result = agent.run("--max-cost", 100, "--jobs", 1)
        assert (result.exit_code, "--max-cost cannot count" in result.stderr) == (2, True)
        assert len(agent.prompts) == 1
    set_price(suite, input=1000, output=0)
    assert agent.run("--max-cost", 100).exit_code == 0
    assert (costs(agent.out), len(agent.prompts)) == ([1, 1, 1], 3)


def test_a_trial_that_was_stopped_before_it_reported_counts_as_the_costliest(agent):
    agent.does(f"[ $(wc -l < {agent.log}) = 2 ] && sleep 60; {reports(cost_usd=1)}; echo yes")
    result = agent.run("--max-cost", 2, "--jobs", 1, "--timeout", 2)
    assert (result.exit_code, "--max-cost was reached" in result.stderr) == (1, True)
    assert costs(agent.out) == [1, None]


def test_a_new_price_applies_to_stored_trials_but_never_to_a_reported_cost(agent, suite):
    set_price(suite, input=1000, output=0)
    agent.does(f"{USAGE}; echo yes")
    agent.run("--runs", 1)
    agent.does(f"{reports(cost_usd=7, model='m')}; echo yes")
    agent.run("--runs", 2)
    set_price(suite, input=2000, output=0)
    agent.run("--runs", 2)
    assert costs(agent.out) == [2, 7]
    assert read(agent.out / "baseline/a/run-0/meta.json")["price"]["input"] == 2000
