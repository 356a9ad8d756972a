import pytest

from casekit.suite.schema import validator
from tests.support.runs import SAYS_YES, read, reports, write_conditions
from tests.support.suites import run_runner, write_case

UNTIL = ("--until-decided", "--runs", 20)


@pytest.fixture
def arms(agent, suite):
    """Sets what the baseline and the skill do on four cases."""
    for case in "bcd":
        write_case(suite, case, f"What about {case}?", says=SAYS_YES)
    write_conditions(suite, {name: {"env": {"ARM": name}} for name in ("baseline", "skill")})

    def do(baseline, skill):
        agent.does(f"if [ $ARM = skill ]; then {skill}; else {baseline}; fi")

    return do


def answers(text, cost):
    return f"{reports(cost_usd=cost)}; echo {text}"


def rounds(agent):
    config = read(agent.out / "run_config.json")
    validator("run_config").validate(config)
    (planned,) = {number for cases in config["planned"].values() for number in cases.values()}
    return planned


@pytest.mark.parametrize(
    ("skill", "settled"),
    [
        (answers("no", 1), "worse"),
        (answers("yes", 0.5), "lower cost"),
        (answers("yes", 2), "higher cost"),
        (answers("yes", 1), "equal"),
    ],
)
def test_a_run_stops_after_the_round_that_settles_it(agent, arms, skill, settled):
    arms(answers("yes", 1), skill)
    result = agent.run(*UNTIL, "--score-margin", 0.25, "--cost-margin", "50%")
    assert (result.exit_code, f"Settled: {settled}." in result.stdout) == (0, True)
    assert len(agent.prompts) == 8 * rounds(agent) <= 8 * 5
    assert "up to 20 rounds" in run_runner("compare", agent.out).stdout
    gate = run_runner("report", agent.out, "--fail-on-regression")
    assert gate.exit_code == (settled == "worse")


def test_a_comparison_that_stays_open_runs_to_the_cap(agent, arms):
    arms(answers("yes", 1), answers("yes", 0.5))
    result = agent.run("--until-decided", "--runs", 2)
    assert (result.exit_code, "Not settled" in result.stdout) == (0, True)
    assert (rounds(agent), len(agent.prompts)) == (2, 16)


def test_it_resumes_in_the_middle_of_a_round_and_then_runs_nothing_more(agent, arms):
    arms(answers("yes", 1), answers("yes", 1))
    margins = ("--score-margin", 0.25, "--cost-margin", 0.5)
    assert agent.run(*UNTIL, *margins, "--max-cost", 11, "--jobs", 1).exit_code == 1
    assert (rounds(agent), len(agent.prompts)) == (20, 11)

    planned = agent.run(*UNTIL, "--dry-run").stdout
    assert agent.run(*UNTIL).exit_code == agent.run(*UNTIL).exit_code == 0

    assert len(agent.prompts) == 8 * rounds(agent) < 8 * 20
    left = len(agent.prompts) - 11
    assert f"likely ${left}.00 for {left} trials, and at most $149.00" in planned


def test_it_is_not_called_settled_where_one_arm_lost_many_trials(agent, arms):
    crashes = f"tail -1 {agent.log} | grep -q 'about b' && exit 1"
    arms(answers("yes", 1), f"{crashes}; {answers('no', 1)}")
    result = agent.run(*UNTIL, "--jobs", 1, "--retries", 0)
    assert (result.exit_code, "but not settled, as only" in result.stderr) == (1, True)
