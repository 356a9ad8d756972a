import re
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from scripts.generate_docs import DOCS, PAGES
from tests.support import tutorial
from tests.support.parts import ROOT
from tests.support.suites import write, write_case

MANUAL = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
TUTORIAL = DOCS / "tutorial.md"


def blocks(page, language):
    text = page.read_text("utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def user(lab):
    """The lab with casekit on its PATH, and a model that can answer the tutorial's cases."""
    lab.env["PATH"] = f"{lab.bin}:{Path(sys.executable).parent}:/usr/bin:/bin"
    lab.model.route, lab.model.judge = tutorial.agent, tutorial.judge
    return lab


@pytest.fixture
def keyless(user):
    kept = ("HOME", "TMPDIR", "LANG", "CASEKIT_CACHE_DIR", "CASEKIT_ENGINE_DIR")
    user.env = {name: user.env[name] for name in kept}
    user.env["PATH"] = f"{Path(sys.executable).parent}:/usr/bin:/bin"
    return user


def run_script(lab, script):
    done = lab.run("/bin/sh", "-euxc", script)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_generated_pages_are_up_to_date(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "run `make docs`"


@pytest.mark.parametrize(
    "page",
    [page for page in MANUAL if blocks(page, "sh") and page != TUTORIAL],
    ids=lambda page: page.name,
)
def test_the_examples_run_with_no_key_and_no_network(page, keyless):
    run_script(keyless, "\n".join(blocks(page, "sh")))


def test_the_python_examples_run(keyless):
    done = keyless.run(sys.executable, "-c", "\n".join(blocks(DOCS / "api.md", "python")))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_grader_type_and_the_agent_from_another_package_work(keyless):
    page, site = DOCS / "architecture.md", keyless.folder / "site"
    groups = tomllib.loads(*blocks(page, "toml"))["project"]["entry-points"]
    points = (f"[{g}]\n{name} = {to}\n" for g in groups for name, to in groups[g].items())
    write(site / "mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    write(site / "mine-1.dist-info/entry_points.txt", "".join(points))
    write(site / "mine.py", *blocks(page, "python"))
    write(keyless.bin / "my-cli", "#!/bin/sh\necho two words\n")
    (keyless.bin / "my-cli").chmod(0o755)
    keyless.env |= {"PYTHONPATH": str(site), "PATH": f"{keyless.bin}:{keyless.env['PATH']}"}
    write_case(keyless.suite, "a", "Hi", "", one="type: brief\nmost: 1", two="type: brief\nmost: 2")
    assert "scores 0.50" in run_script(keyless, "runner run --agent mine --judge none --runs 1")


def test_the_tutorial_leads_to_the_flaw_and_prints_what_it_shows(user):
    printed = [run_script(user, script) for script in blocks(TUTORIAL, "sh")]
    shown = blocks(TUTORIAL, "text")
    for output, excerpt in zip(printed[-len(shown) :], shown, strict=True):
        for part in re.split(r"\n|…", excerpt):
            assert " ".join(part.split()) in " ".join(output.split())
    assert "SKILL.md:8: SELECT package, dur_ms" in printed[-2]
    assert "did not trigger" not in printed[-2]


def test_the_workflow_fails_a_costly_edit_and_passes_the_next_push_on_the_same_old_results(user):
    (workflow,) = map(yaml.safe_load, blocks(DOCS / "ci.md", "yaml"))
    steps = workflow["jobs"]["gate"]["steps"]
    scripts = [step["run"] for step in steps if "run" in step and step.get("name") != "Install"]
    summary, output = user.folder / "summary", user.folder / "output"
    user.env |= workflow["env"] | {"GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": output}
    run_script(user, "\n".join(blocks(TUTORIAL, "sh")[:2]) + "git init")
    skill = user.suite / "my-skill/SKILL.md"
    flawed = skill.read_text()
    fixed = flawed.replace("dur_ms", "dur / 1e6 AS ms")

    def commit(text, *flags):
        skill.write_text(text)
        git = "git -c user.name=Test -c user.email=test@example.invalid"
        run_script(user, f"git add my-skill && {git} commit -m Edit {' '.join(flags)}")

    def job():
        shutil.rmtree(user.suite / "results/new", ignore_errors=True)
        *before, gate = (user.run("bash", "-ec", script) for script in scripts)
        assert [done.returncode for done in before] == [0] * len(before), before
        return gate

    commit(fixed)
    commit(flawed)
    gate = job()
    assert gate.returncode == 1
    assert "lies wholly above 1.25x" in gate.stderr
    assert "skill@new" in summary.read_text()
    assert (user.suite / "report.html").exists()

    old = {path: path.read_bytes() for path in user.suite.glob("results/old/**/transcript.jsonl")}
    commit(f"{fixed}Be brief.\n", "--amend")
    gate = job()
    assert gate.returncode == 0, gate.stderr
    assert len(old) == 6
    assert all(path.read_bytes() == transcript for path, transcript in old.items())
    first_key, second_key = output.read_text().splitlines()
    assert first_key == second_key


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
