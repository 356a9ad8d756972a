import pytest

from tests.support.runs import SAYS_YES, gradings, write_conditions
from tests.support.suites import run_runner, write, write_case


def refused(agent, *options):
    result = agent.run(*options)
    assert result.exit_code == 2
    assert not agent.prompts and not agent.out.exists()
    return result.stderr


@pytest.mark.parametrize(
    ("options", "cases"),
    [
        (["--cases", "[ab]"], "ab"),
        (["--cases", "a", "--cases", "c"], "ac"),
        (["--tag", "x", "--tag", "y"], "bc"),
        (["--tag", "x", "--exclude-tag", "y"], "b"),
    ],
)
def test_cases_are_selected_by_id_and_tag(agent, suite, options, cases):
    write_case(suite, "b", frontmatter="tags: [x]", says=SAYS_YES)
    write_case(suite, "c", frontmatter="tags: [x, y]", says=SAYS_YES)
    write_case(suite, "broken-but-not-selected", says="type: unheard-of")
    assert agent.run("--runs", 1, *options).exit_code == 0
    assert list(gradings(agent.out)) == [f"baseline/{case}/run-0" for case in cases]


@pytest.mark.parametrize(
    ("options", "says"),
    [
        (["--tag", "none-has-it"], "No case matches"),
        (["--cases", "typo", "--cases", "a"], "No case matches --cases typo"),
        (["--conditions", "other", "--conditions", "baseline"], "other: no such condition"),
        (["--until-decided"], "at least two conditions"),
        (["--until-decided", "--shard", "1/2"], "a shard has only some"),
        (["--until-decided", "--cost-margin", "10"], "from 0.001 to 0.999"),
        (["--score-margin", "5%"], "Add --until-decided"),
        (["--informative"], "Run `runner calibrate`"),
        (["--conditions", "other"], "other: no such condition"),
        (["--shard", "0/2"], "I from 1 to N"),
        (["--max-cost", "nan"], "not a finite number"),
        (["--agent", "oracle"], "Add --agent command"),
        (["--agent-command", "sh 'x"], "No closing quotation"),
        (["--agent-command", "no-such-program"], "no such program"),
        (["--judge-url", "http://localhost"], "Add --judge openai-compatible"),
        (["--budget", "1"], "cannot take --budget"),
        (["--tls-cert", "agent.sh"], "Add --scheduler"),
    ],
)
def test_wrong_options_are_refused_before_anything_runs(agent, options, says):
    assert says in refused(agent, *options)


@pytest.mark.parametrize(
    ("frontmatter", "grader", "says"),
    [
        ("", "type: unheard-of", "says.md:2"),
        ("", "type: regex\npattern: '('", "says.md:3"),
        ("files: [gone.pftrace]", SAYS_YES, "gone.pftrace does not exist"),
        (f"files: [{{src: t.pftrace, sha256: '{'a' * 64}'}}]", SAYS_YES, "its recorded sha256"),
    ],
)
def test_a_fault_in_the_last_case_stops_the_first(agent, suite, frontmatter, grader, says):
    write(write_case(suite, "z", frontmatter=frontmatter, says=grader) / "t.pftrace", "replaced")
    assert says in refused(agent)


def test_a_condition_without_its_assets_is_skipped_unless_it_is_named(agent, suite, monkeypatch):
    monkeypatch.delenv("EVAL_ASSETS", raising=False)
    conditions = {"baseline": {}, "tool": {"path": ["{assets}/bin"]}}
    write_conditions(suite, conditions, vars={"assets": "${EVAL_ASSETS}"})
    assert "EVAL_ASSETS" in refused(agent, "--conditions", "baseline,tool")
    result = agent.run("--runs", 1)
    assert "Skipping the condition tool" in result.stderr and "EVAL_ASSETS" in result.stderr
    assert list(gradings(agent.out)) == ["baseline/a/run-0"]


def test_an_asset_that_holds_the_results_is_refused(agent, suite):
    write_conditions(suite, {"all": {"path": ["{evals}"]}})
    assert "its asset . holds out" in refused(agent)


def test_a_condition_cannot_take_the_reports_place(agent, suite):
    write_conditions(suite, {"report.md": {}})
    assert "Rename it" in refused(agent)


def test_a_dry_run_shows_what_is_left_and_writes_nothing(agent):
    assert "3 trials to run of 3" in agent.run("--dry-run").stdout
    assert not agent.out.exists()
    agent.run("--runs", 2)
    shown = agent.run("--dry-run").stdout
    assert "1 trial to run of 3" in shown and "cost unknown" in shown and "agent.sh" in shown
    assert len(agent.prompts) == 2


def test_shards_share_out_every_trial_once_and_keep_pairs_together(agent, suite):
    write_case(suite, "b", frontmatter="runs: 4", says=SAYS_YES)
    write_conditions(suite, {"x": {}, "y": {"env": {"A": "1"}}})
    shards = []
    for index in (1, 2, 3):
        run_runner("run", "--agent", "oracle", "--shard", f"{index}/3", "--out", f"shard{index}")
        shards.append(list(gradings(suite / f"shard{index}")))
        assert {n[1:] for n in shards[-1] if n[0] == "x"} == {n[1:] for n in shards[-1]}
    run_runner("run", "--agent", "oracle", "--out", "whole")
    assert sorted(name for shard in shards for name in shard) == list(gradings(suite / "whole"))
    assert sorted(map(len, shards)) == [4, 4, 6]


def test_runs_without_out_never_share_a_folder(agent, suite):
    for control in ("oracle", "nop", "fabricator"):
        assert run_runner("run", "--agent", control).exit_code == 0
    assert len(list((suite / "results").iterdir())) == 3


@pytest.mark.parametrize("src", [".", "graders/says.md", "data"])
def test_an_input_that_holds_a_grader_is_refused(agent, suite, src):
    case = write_case(suite, "a", frontmatter=f"files: [{{src: {src}, dst: in}}]", says=SAYS_YES)
    (case / "data").mkdir()
    (case / "data/link").symlink_to(case / "graders")
    assert "would show the agent" in refused(agent)


def test_a_folder_is_staged_as_it_is_hashed(agent, suite):
    case = write_case(suite, "a", frontmatter="files: [data]", says=SAYS_YES)
    write(case / "data/.git/HEAD", "not content")
    (case / "data/linked").symlink_to(write(suite / "elsewhere/file", "yes").parent)
    agent.does("test -e data/.git || cat data/linked/file")
    agent.run("--runs", 1)
    assert [grading["score"] for grading in gradings(agent.out).values()] == [1]


def test_a_folder_that_links_to_a_hidden_path_is_refused(agent, suite):
    case = write_case(suite, "a", frontmatter="files: [data]", says=SAYS_YES)
    answers = write(suite / "answers/all.txt", "yes").parent
    (case / "data").mkdir()
    (case / "data/link").symlink_to(answers)
    assert "would show the agent" in refused(agent, "--hide-path", answers)
