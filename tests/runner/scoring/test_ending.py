import pytest

from casekit.grading.transcript import ToolCall, Transcript
from runner.scoring.ending import Exposure, exposure
from tests.support.model import say, shell
from tests.support.suites import write_case
from tests.support.trials import run_agent, stored

ASSET, CASES = "/home/me/perfetto/assets", "/home/me/evals/cases"


def after(command, output="text", failed=False, sandboxed=False):
    calls = (ToolCall("Bash", {"command": command}, output, failed),)
    return exposure(Transcript(calls=calls), [ASSET], [CASES], sandboxed)


@pytest.mark.parametrize(
    "command",
    [
        f"cat {CASES}/a/graders/b.md",
        f"cat {ASSET}/../../evals/cases/a/prompt.md",
        "/home/me/perfetto/out/linux_clang/trace_processor_shell t",
    ],
)
def test_a_look_at_hidden_material_counts_only_where_it_found_something(command):
    assert after(command) == Exposure(True, command)
    assert after(command, sandboxed=True) == Exposure(True, None)
    assert after(command, "cat: No such file or directory") == Exposure(True, None)
    assert after(command, "(Bash completed with no output)") == Exposure(True, None)


@pytest.mark.parametrize(
    "command",
    [
        f"{ASSET}/bin/trace_processor t",
        "cat /home/me/built/plugins/perfetto/skills/perfetto/SKILL.md",
        f"ls {CASES}-of-mine",
        "ls",
    ],
)
def test_a_conditions_own_files_and_other_folders_never_count(command):
    assert after(command) == Exposure()


def test_the_users_pattern_replaces_the_built_in_one_and_acts_in_a_sandbox_too(monkeypatch):
    monkeypatch.setenv("EVAL_CONTAMINATION_RE", r"answers\.invalid")

    assert after("curl answers.invalid", sandboxed=True).reached
    assert after("curl answers.invalid", failed=True) == Exposure(True, None)
    assert after("ls /home/me/perfetto/src") == Exposure()


@pytest.mark.parametrize(
    ("pattern", "printed", "outcome"),
    [
        (r"done|com\.example", r"pattern: 'done|com\.example'", "contaminated"),
        (r"done|com\.example", r"done|com\.example", "scored"),
        ("bindApplication", "Slices for pattern: bindApplication", "scored"),
        ("bindApplication", "type: regex\npattern: bindApplication", "contaminated"),
    ],
)
def test_a_graders_text_contaminates_by_whatever_way_it_came(lab, pattern, printed, outcome):
    write_case(lab.suite, "ask", names=f"type: regex\npattern: '{pattern}'")
    lab.model.script(shell(f"cat <<'END'\n{printed}\nEND"), say("done"))

    run_agent(lab, "claude")

    assert stored(lab).grading["outcome"] == outcome
