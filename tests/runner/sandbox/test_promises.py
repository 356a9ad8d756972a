"""Each promise of the sandbox, seen from an agent's real shell, on files that the test planted."""

import gzip
import json
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest

from casekit.suite.case import Case
from casekit.suite.conditions import Condition
from casekit.suite.load import load_suite
from runner.planning.spec import AttemptSpec
from runner.sandbox.policy import Sandbox
from runner.sandbox.process import STDOUT_BYTES
from runner.sandbox.workspace import COPIED_BYTES, FILE_BYTES
from runner.trials.machines import ThisMachine
from tests.support.model import say, shell
from tests.support.suites import write, write_case
from tests.support.trials import (
    SAYS_DONE,
    Stored,
    look,
    run_agent,
    run_arguments,
    run_script,
    stored,
    write_conditions,
    write_plugin,
)


def plant(*files):
    """A command that prints the name of each of these files that it can read."""
    for file in files:
        write(file, f"planted {file.name}\n")
    return f"cat {' '.join(map(str, files))} 2>/dev/null; echo looked"


def running(mark):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if (process / "cmdline").read_bytes() == f"sleep\0{mark}\0".encode():
                found.append(process)
    return found


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return condition()


@pytest.fixture
def mark():
    """A length of sleep that no other process has."""
    return f"90.{int.from_bytes(os.urandom(4))}"


def test_cases_results_checkout_and_home_are_hidden(lab):
    case = write_case(lab.suite, "ask", done=SAYS_DONE)
    files = case / "notes", lab.suite / "results/old", lab.suite / "source", lab.home / "diary"

    assert look(lab, f"ls {lab.suite}/out 2>/dev/null; {plant(*files)}") == "looked"
    grading = stored(lab).grading
    assert (grading["score"], grading["indicators"]["contaminated"]) == (1, True)


def test_nested_and_linked_cases_are_hidden_inside_an_asset(suite, tmp_path):
    """`runner run` refuses such an asset, so this goes to the attempt directly."""
    nested, elsewhere = suite / "cases/android", tmp_path / "elsewhere"
    for case in (nested / "d", elsewhere / "group/deep/e", elsewhere / "single"):
        write(case / "prompt.md", "ask")
    write(elsewhere / "graders/g.md", "")
    (nested / "linked").symlink_to(elsewhere / "group")
    (nested / "f").symlink_to(elsewhere / "single")
    (nested / "d/graders").symlink_to(elsewhere / "graders")
    names = ("group/deep/e/e", "group/notes", "single/f", "graders/g", "asset")
    spec = AttemptSpec(
        case=Case("d", nested / "d", "ask", ""),
        condition=Condition("wide", path=(tmp_path,)),
        agent="command",
        model=None,
        timeout=60,
        command=("bash", "-c", plant(nested / "d/d", *(elsewhere / name for name in names))),
        sandbox=Sandbox.around(load_suite(suite), suite / "out"),
    )

    attempt = ThisMachine().attempt(spec, suite / "out/trial", lambda: None)

    assert attempt.session.transcript.final_answer == "planted asset\nlooked"


def test_without_a_sandbox_the_same_look_finds_them_and_is_contaminated(lab):
    case = write_case(lab.suite, "ask", done=SAYS_DONE)
    lab.model.script(shell(plant(case / "notes", lab.home / "diary")), say("done"))

    result = run_agent(lab, "claude", "--no-sandbox")

    trial = stored(lab)
    assert trial.calls[0].output.split("\n") == ["planted notes", "planted diary", "looked"]
    assert (trial.grading["outcome"], trial.grading["score"]) == ("contaminated", None)
    assert "No sandbox" in result.stderr


def test_an_asset_that_contains_home_and_a_hide_path_does_not_show_them(lab):
    assets = lab.folder / "assets"
    lab.env["HOME"] = str(assets / "home")
    write_conditions(lab.suite, baseline={"path": [assets, assets / "home/tools"]})
    names = ("asset", "home/tools/tool", "home/diary", "extra/file", "single")
    hide = ("--hide-path", assets / "extra", "--hide-path", assets / "single")

    seen = look(lab, plant(*(assets / name for name in names)), *hide)

    assert seen.split("\n") == ["planted asset", "planted tool", "looked"]


@pytest.mark.parametrize("asset", ["..", "."])
def test_an_asset_that_contains_the_suite_does_not_show_cases_or_results(lab, asset):
    """`runner run` refuses such an asset, so this goes to the attempt directly."""
    folder, top = write_case(lab.suite, "ask", done=SAYS_DONE), (lab.suite / asset).resolve()
    command = plant(top / "asset", folder / "notes", lab.suite / "out/old")
    spec = AttemptSpec(
        case=Case("ask", folder, "ask", ""),
        condition=Condition("wide", path=(top,)),
        agent="command",
        model=None,
        timeout=60,
        command=("bash", "-c", command),
        sandbox=Sandbox.around(load_suite(lab.suite), lab.suite / "out"),
    )

    attempt = ThisMachine().attempt(spec, lab.suite / "out/trial", lambda: None)

    assert attempt.session.transcript.final_answer == "planted asset\nlooked"


def test_a_link_in_a_skill_that_is_copied_does_not_bring_a_case_with_it(lab):
    case = write_case(lab.suite, "ask", done=SAYS_DONE)
    plugin = write_plugin(lab.folder / "plugin")
    plant(plugin / "tool", case / "notes")
    for target in (plugin / "tool", case / "notes"):
        (plugin / "skills/demo" / target.name).symlink_to(target)
    write_conditions(lab.suite, baseline={"plugin_dirs": [plugin]})

    seen = look(lab, "grep -rh planted ~/.agents", agent="codex")

    assert seen == "planted tool\n"


def test_what_lies_under_a_system_folder_is_hidden_too_and_so_is_trace_processor(lab):
    """The test's own folder stands in for /usr/local, in a mount namespace of the test's own."""
    local, inside = lab.folder / "local", Path("/usr/local/src")
    suite = shutil.copytree(lab.suite, local / "suite")
    write_case(suite, "ask", done=SAYS_DONE)
    names = ("shared", "suite/cases/ask/notes", "home/diary")
    command = plant(*(local / name for name in names)).replace(str(local), str(inside))
    write(lab.folder / "tools/trace_processor", "#!/bin/sh\necho leaked\n").chmod(0o755)
    (lab.folder / "tools/python").symlink_to(Path(sys.executable).resolve())
    lab.model.script(shell(f"trace_processor 2>/dev/null; {command}"), say("done"))
    lab.env["HOME"] = str(inside / "home")
    mounts = f"mount --bind {local} {inside} && mount --bind {lab.folder}/tools /usr/local/sbin"
    user = [] if os.getuid() == 0 else ["-r"]
    arguments = [*run_arguments(lab, "claude"), "--suite", inside / "suite"]
    runner = [sys.executable, "-m", "runner", *arguments]

    result = lab.run("unshare", *user, "-m", "sh", "-c", f'{mounts} && exec "$@"', "-", *runner)

    assert result.returncode == 0, result.stderr
    assert stored(lab).calls[0].output.split("\n") == ["planted shared", "looked"]
    assert "/usr/local/sbin/trace_processor is hidden" in result.stderr


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["sandbox", "no-sandbox"])
def test_trace_processor_on_the_users_path_never_reaches_baseline_silently(lab, flags):
    write(lab.bin / "trace_processor", "#!/bin/sh\necho leaked\n").chmod(0o755)

    result = run_script(lab, "trace_processor; echo done", *flags)

    assert ("leaked" in stored(lab).answer) == ("on your PATH" in result.stderr) == bool(flags)


def test_a_link_in_an_asset_reaches_a_tool_but_never_a_case(lab):
    case = write_case(lab.suite, "ask", done=SAYS_DONE)
    plant(lab.suite / "build/tool", case / "notes")
    assets = lab.folder / "assets"
    assets.mkdir()
    (assets / "tool").symlink_to(lab.suite / "build/tool")
    (assets / "notes").symlink_to(case / "notes")
    (lab.home / "linked").symlink_to(assets)
    write_conditions(lab.suite, baseline={"path": [lab.home / "linked"]})

    assert look(lab, f"cat {lab.home}/linked/* 2>/dev/null; true") == "planted tool"


def test_trials_that_run_together_do_not_see_each_other(lab):
    search = f"find /tmp /var/tmp {lab.temp} -name 'mine-*' -printf '%f\\n' | sort -u"
    mine = "n=mine-$(basename $(dirname $PWD)); touch $n ~/$n /tmp/$n"
    steps, in_step = (shell(mine), shell(search), say("done")), threading.Barrier(2)

    def route(request):
        in_step.wait(120)
        return steps[request.turn]

    lab.model.route = route

    run_agent(lab, "claude", "--runs", 2, "--jobs", 2)

    first, second = (stored(lab, run=run).calls[1].output.split() for run in (0, 1))
    assert len(first) == len(second) == 1
    assert first != second


def test_only_allowed_variables_reach_the_agent(lab):
    lab.env |= {"PLANTED": "x", "AWS_SECRET_ACCESS_KEY": "x", "NO_PROXY": "127.0.0.1", "ASKED": "x"}
    lab.env["CASEKIT_PASS_ENV"] = "ASKED"

    names = look(lab, "(env; cat /proc/[0-9]*/environ) | tr '\\0' '\\n' | cut -d= -f1 | sort -u")

    assert {"ANTHROPIC_BASE_URL", "NO_PROXY", "ASKED"} <= set(names.split())
    assert not {"PLANTED", "AWS_SECRET_ACCESS_KEY", "GEMINI_API_KEY"} & set(names.split())


def test_the_system_the_assets_and_the_original_inputs_cannot_be_altered(lab):
    files = "files: [small.txt, large.pftrace]"
    case = write_case(lab.suite, "ask", frontmatter=files, done=SAYS_DONE)
    tool, small = write(lab.folder / "assets/tool", "tool"), write(case / "small.txt", "small")
    (case / "large.pftrace").write_bytes(bytes(COPIED_BYTES + 1))
    write_conditions(lab.suite, baseline={"path": [tool.parent]})
    writes = f"for f in {tool} small.txt large.pftrace; do echo x >>$f; done 2>/dev/null"

    seen = look(lab, f"wc -c <large.pftrace; {writes}; test -w /usr/bin -o -w /etc || echo locked")

    assert seen.split() == [str(COPIED_BYTES + 1), "locked"]
    assert (tool.read_text(), small.read_text()) == ("tool", "small")
    assert (case / "large.pftrace").stat().st_size == COPIED_BYTES + 1


@pytest.mark.parametrize("flags", [(), ("--keep-inputs",)], ids=["default", "keep-inputs"])
def test_inputs_can_be_unpacked_and_edited_and_untouched_ones_are_not_kept(lab, flags):
    files = "files: [big.gz, query.sql, {src: query.sql, dst: in/untouched.sql}]"
    case = write_case(lab.suite, "ask", frontmatter=files, done=SAYS_DONE)
    (case / "big.gz").write_bytes(gzip.compress(bytes(COPIED_BYTES), compresslevel=0))
    write(case / "query.sql", "SELECT 1")

    assert look(lab, "gunzip big.gz && sed -i s/1/22/ query.sql && echo fine", *flags) == "fine"

    kept = stored(lab).folder / "workspace"
    assert {path.name for path in kept.iterdir()} == {"big", "query.sql", *["in"][: len(flags)]}
    assert (kept / "query.sql").read_text() == "SELECT 22"


def test_a_link_left_in_the_workspace_does_not_make_a_grader_read_outside_it(lab):
    secret = write(lab.home / "diary", "planted")
    reads = "type: regex\npattern: planted\ntarget: {{source: file, path: {}}}".format
    graders = {"file": reads("out.md"), "folder": reads("home/diary"), "inside": reads("in.md")}
    write_case(lab.suite, "ask", **graders)
    links = f"ln -s {secret} out.md; ln -s {lab.home} home; ln -s $PWD/own in.md; ln -s loop loop"

    look(lab, f"echo planted >own; {links}; mkfifo pipe; touch $'\\xff'; mkdir -m 0 shut")

    assert stored(lab).passed == {"file": False, "folder": False, "inside": True}
    assert not os.path.lexists(stored(lab).folder / "workspace/out.md")


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["sandbox", "no-sandbox"])
def test_nothing_outlives_the_trial(lab, mark, flags):
    seen = look(lab, f"setsid sleep {mark} >/dev/null 2>&1 & sleep 0.2; ls -d /proc/$!", *flags)

    assert seen.startswith("/proc/")
    assert eventually(lambda: not running(mark))
    assert not list(lab.temp.glob("ck-*/*"))


@pytest.mark.parametrize("flags", [(), ("--no-sandbox",)], ids=["sandbox", "no-sandbox"])
def test_nothing_outlives_a_killed_runner(lab, mark, flags):
    lab.model.script(shell(f"sleep {mark}"))
    arguments = run_arguments(lab, "claude", *flags)

    with lab.start(sys.executable, "-m", "runner", *arguments) as runner:
        started = eventually(lambda: running(mark))
        runner.kill()

    assert started
    assert eventually(lambda: not running(mark))


def test_the_next_run_removes_what_a_killed_one_left(lab):
    left = write(lab.temp / f"ck-{os.getuid()}/old/user/.claude/.credentials.json", "{}")
    os.utime(left.parents[2], (0, 0))

    run_script(lab, "echo done")

    assert not left.exists()


@pytest.mark.parametrize("script", ["yes", "yes >&2"])
def test_runaway_output_is_stopped_and_scored_like_any_other_limit(lab, script):
    run_script(lab, script)

    trial = stored(lab)
    assert (trial.grading["limit"], trial.grading["score"]) == ("output", 0)
    assert sum(path.stat().st_size for path in trial.folder.iterdir()) < STDOUT_BYTES / 8


def test_a_flood_of_files_is_capped_and_does_not_crowd_out_the_report(lab):
    flood = "mkdir a; (cd a; seq 3000 | xargs touch); yes | head -c 9000000 >big.txt"

    run_script(lab, f"{flood}; echo found >report.md; echo done")

    kept = stored(lab).folder / "workspace"
    assert (kept / "report.md").read_text() == "found\n"
    assert (kept / "big.txt").stat().st_size <= FILE_BYTES
    assert stored(lab).meta["cut_files"] == ["big.txt", "everything after 2000 entries"]


def test_no_cap_drops_a_file_that_a_grader_reads(lab):
    reads = "type: regex\npattern: found\ntarget: {{source: file, path: {}}}".format
    exists = "type: file_exists\npath: '{}'".format
    graders = {"deep": reads("./a/b/report.md"), "link": reads("z/report.md")}
    graders |= {"glob": exists("**/*.csv"), "absent": exists("**/*.svg")}
    write_case(lab.suite, "ask", **graders)
    flood = "seq 2100 | xargs touch; for n in $(seq 9); do yes | head -c 4000000 >big$n; done"
    files = "mkdir -p a/b c/d; echo found | tee a/b/report.md c/d/real.md >c/d/table.csv"

    run_script(lab, f"{flood}; {files}; ln -s c z; ln -s d/real.md c/report.md; echo done")

    assert stored(lab).passed == {"deep": True, "link": True, "glob": True, "absent": False}


def run_on_a_small_disk(lab, agent, *flags):
    """The disk is a tmpfs, in a mount namespace of the test's own."""
    lab.env["EVAL_WORKSPACE_ROOT"] = disk = str(lab.folder / "disk")
    mount = f'mkdir {disk} && mount -t tmpfs -o size=16m tmpfs {disk} && exec "$@"'
    unshare = ("unshare", *([] if os.getuid() == 0 else ["-r"]), "-m", "sh", "-c", mount, "-")
    return lab.run(*unshare, sys.executable, "-m", "runner", *run_arguments(lab, agent, *flags))


def test_a_disk_that_a_neighbour_filled_takes_the_score_until_there_is_space_again(lab):
    for name in ("fills", "waits"):
        write_case(lab.suite, name, f"Case {name}", done=SAYS_DONE)
    in_step, first = threading.Barrier(2), set()

    def route(request):
        fills = "Case fills" in request.text
        if (fills, request.turn) in first:
            return say("done")
        first.add((fills, request.turn))
        in_step.wait(120)
        command = "cat /dev/zero >big 2>/dev/null; sleep 0.6; rm big" if fills else "true"
        return say("I could not") if request.turn else shell(command)

    lab.model.route = route

    run_on_a_small_disk(lab, "claude", "--jobs", 2, "--retries", 1)

    waits = stored(lab, case="waits")
    assert Stored(waits.folder / "attempts/1").meta["ending"] == "disk_full"
    assert waits.grading["score"] == 1


@pytest.mark.parametrize(
    ("script", "score"), [("cat /dev/zero >big; rm big", None), ("echo x >small", 1)]
)
def test_a_small_disk_is_a_fault_only_if_it_was_full_however_briefly(lab, script, score):
    run_on_a_small_disk(lab, "command", "--agent-command", f"sh -c '{script}; echo done'")

    assert stored(lab).grading["score"] == score


def test_an_input_that_does_not_fit_on_the_disk_is_a_fault_of_its_trial_only(lab):
    case = write_case(lab.suite, "ask", frontmatter="files: [big.gz]", done=SAYS_DONE)
    (case / "big.gz").write_bytes(bytes(17 << 20))
    write_case(lab.suite, "small", done=SAYS_DONE)

    run_on_a_small_disk(lab, "command", "--agent-command", "echo done", "--jobs", 1)

    assert stored(lab).meta["ending"] == "disk_full"
    assert stored(lab, case="small").grading["score"] == 1


@pytest.mark.parametrize("bwrap", [None, "echo 'bwrap: No permissions' >&2; exit 1"])
def test_where_no_sandbox_can_be_made_the_run_stops_and_says_how_to_get_one(lab, bwrap):
    lab.env["PATH"] = str(lab.bin)
    if bwrap:
        write(lab.bin / "bwrap", f"#!/bin/sh\n{bwrap}\n").chmod(0o755)

    result = run_agent(lab, "claude")

    assert (result.returncode, lab.model.requests) == (2, [])
    assert "--no-sandbox" in result.stderr
    assert ("user namespaces" if bwrap else "Install bubblewrap") in result.stderr


def test_a_sandbox_that_fails_halfway_is_not_blamed_on_the_network(lab):
    script = f'#!/bin/sh\nexec {shutil.which("bwrap")} --ro-bind /absent /absent "$@"\n'
    write(lab.bin / "bwrap", script).chmod(0o755)

    result = run_script(lab, "echo done")

    assert result.returncode == 2
    assert "The sandbox cannot start: bwrap:" in result.stderr and "/absent" in result.stderr


def test_the_command_that_ran_is_recorded_with_its_sandbox(lab):
    run_script(lab, "echo done")

    command = json.loads((stored(lab).folder / "command.json").read_bytes())
    assert Path(command["cmd"][0]).name == "bwrap"
    assert command["cmd"][-1] == "echo done"
