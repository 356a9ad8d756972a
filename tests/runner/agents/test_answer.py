"""The answer is what the user was told at the end."""

import re

import pytest

from casekit.grading.transcript import ToolCall, Transcript
from tests.support.lab import MODELS
from tests.support.model import Step, say, shell
from tests.support.sessions import session_of
from tests.support.suites import write, write_case
from tests.support.trials import run_agent, stored

every_cli = pytest.mark.parametrize("agent", MODELS)

PLAN = "I will check whether this was a cold, warm or hot start. " * 5
WARM = "It was a warm start."


def bash(command, output="2"):
    return ToolCall("Bash", {"command": command}, output)


def answer(*steps, turn_ends=()):
    return Transcript.of_steps(steps, turn_ends=turn_ends).final_answer


@every_cli
def test_narration_and_thinking_are_no_answer_and_a_clean_up_does_not_lose_it(lab, agent):
    folder = write_case(
        lab.suite,
        "ask",
        frontmatter="files: [starts.txt]",
        cold="type: regex\npattern: '\\bcold\\b'",
        warm="type: regex\npattern: '\\bwarm\\b'",
    )
    write(folder / "starts.txt", "type: 2\n")
    lab.model.script(
        shell("grep type starts.txt | tee scratch", PLAN),
        shell("rm scratch", f"<think>Was it cold?</think>{WARM}"),
        say("I have cleaned up."),
    )

    run_agent(lab, agent)

    trial = stored(lab)
    assert trial.answer == f"{WARM}\n\nI have cleaned up."
    assert trial.passed == {"cold": False, "warm": True}
    kinds = [type(step) for step in session_of(lab).transcript.steps]
    assert kinds == [str, ToolCall, str, ToolCall, str]


def test_a_remark_after_a_background_job_adds_to_the_answer(lab):
    job = {"command": "sleep 1; echo same >job.txt", "run_in_background": True}
    remark = "The job that I left running has ended, and changes nothing. " * 5

    def route(request):
        if request.turn == 0:
            return Step(PLAN, tool="Bash", input=job)
        if request.turn == 1:
            return shell("cat job.txt") if WARM in request.text else say(WARM)
        return say(remark)

    lab.model.route = route

    run_agent(lab, "claude")

    assert stored(lab).answer == f"{WARM}\n\n{remark.strip()}"


def test_what_codex_says_while_a_query_still_runs_is_narration(lab):
    slow = {"cmd": "sleep 1; wc -c /etc/passwd", "yield_time_ms": 250}

    def route(request):
        running = re.search(r"session ID (\d+)", request.text)
        poll = {"session_id": running and int(running[1]), "yield_time_ms": 20_000}
        steps = [Step(tool="exec_command", input=slow), Step(PLAN, tool="write_stdin", input=poll)]
        return [*steps, say(WARM)][request.turn]

    lab.model.route = route

    run_agent(lab, "codex")

    assert (session_of(lab).transcript.steps[0], stored(lab).answer) == (PLAN, WARM)


@pytest.mark.parametrize(
    "call",
    [
        bash("rm -rf /tmp/out q.sql 2>&1 && ls -la"),
        bash("trace_processor server kill session; echo 'stopped; all done'"),
        bash('"$SKILL_ROOT/bin/trace_processor" server kill a || true'),
        bash("# Stop it\nkill $(cat /tmp/tp.pid) 2>/dev/null; pkill -f 'trace_processor.*httpd'"),
        bash("lsof -ti :9001 | xargs -r kill"),
        bash("cat > report.md <<'EOF'\n# It's warm\ntrace_processor query t 'select 1'\nEOF"),
        bash("find . -name '*.csv' -delete"),
        bash("for f in *.pftrace.tmp; do sudo /bin/rm $f; done"),
        bash("if [ -f trace.csv ]; then rm trace.csv; fi"),
        ToolCall("Write", {"file_path": "report.md"}),
        ToolCall("TodoWrite", {}),
        ToolCall("TaskStop", {}),
        ToolCall("Bash", {"command": "trace_processor -q a.sql t"}, by_subagent=True),
    ],
    ids=lambda call: str(call.input)[12:50],
)
def test_an_answer_that_only_a_clean_up_followed_counts(call):
    assert answer(PLAN, bash("tp -q a.sql t"), WARM, call, "Done.") == f"{WARM}\n\nDone."


@pytest.mark.parametrize(
    "call",
    [
        bash("rm -f out.csv; trace_processor query t 'select 1' > out.csv"),
        bash("echo 'select 1' | trace_processor query t"),
        bash('echo "type: $(trace_processor -q a.sql t)"'),
        bash('echo "$(trace_processor query t "select count(*) from slice")"'),
        bash("echo `trace_processor -q a.sql t`"),
        bash("cat > q.sql <<EOF\nselect 1\nEOF\ntrace_processor -q q.sql t"),
        bash("cat <<EOF | trace_processor query t\nselect 1\nEOF"),
        bash("cd /tmp && python3 - <<'EOF'\nprint(1)\nEOF"),
        bash("TP=bin/tp $TP -q a.sql t"),
        bash("cat starts.txt"),
        bash("ls"),
        bash("python3 analyse.py"),
        bash("wc -l <starts.txt; echo counted >note"),
        bash("grep cold starts.txt", output=""),
        bash("if grep -q cold starts.txt; then echo cold; fi", output=""),
        bash("./run 'select 1 from slice where 0'", output=""),
        bash("cat starts.txt > copy.txt; cat copy.txt"),
        bash("echo type > out.txt; python3 analyse.py >> out.txt; cat out.txt"),
        bash("echo 'a note' > notes.md; cat 'starts.txt'"),
        bash("cd /tmp 2>/dev/null && ls"),
        ToolCall("Read", {"file_path": "starts.txt"}),
        ToolCall("Agent", {}),
        ToolCall("mcp__perfetto__query", {}),
    ],
    ids=lambda call: f"{call.name} {str(call.input)[12:50]}",
)
def test_text_that_further_work_followed_is_narration(call):
    assert answer(PLAN, call, WARM) == WARM
    assert answer(PLAN, call) == ""


SAVE = ToolCall("Write", {"file_path": "/work/report.md"})


@pytest.mark.parametrize(
    ("calls", "after"),
    [
        ([bash("truncate -s 0 scratch", output="")], "Anything else?"),
        ([bash("make distclean", output="(Bash completed with no output)")], ""),
        ([bash("docker rm helper", output="helper")], "All done! Temporary files are removed."),
        ([bash("python3 tidy.py", output="3 files gone")], "I've cleaned up."),
        ([bash("python3 -c \"open('a.md', 'w').write('warm'); print('ok')\"")], "Saved to a.md."),
        ([bash("echo warm > answer.txt && cat answer.txt")], "See the file."),
        ([bash("cat > 'my.md' <<EOF\nwarm\nEOF"), bash("head -n 3 ./my.md | wc -l")], "There."),
        ([SAVE, bash("ls -la; wc -l < report.md 2>&1")], "There."),
        ([SAVE, ToolCall("Read", {"file_path": "report.md"})], "There."),
    ],
    ids=lambda value: str(value)[-50:],
)
def test_an_unknown_clean_up_or_saving_the_answer_does_not_lose_it(calls, after):
    assert answer(PLAN, bash("tp -q a.sql t"), WARM, *calls, after) == f"{WARM}\n\n{after}".strip()


@pytest.mark.parametrize(
    ("command", "after"),
    [
        ("trace_processor -q a.sql t", "Done."),
        ("cat starts.txt", "Done."),
        ("python3 analyse.py", f"{WARM} I saved the query."),
        ("python3 analyse.py", "The process was stopped, so it was a warm start."),
    ],
)
def test_a_sign_off_does_not_make_narration_an_answer(command, after):
    assert answer(PLAN, bash(command), after) == after


@every_cli
def test_an_answer_counts_that_the_agent_then_saves_and_checks(lab, agent):
    lab.model.script(
        shell("python3 -c 'print(2)'", PLAN),
        shell("echo warm > answer.txt && cat answer.txt", WARM),
        shell("truncate -s 0 scratch"),
        say("Anything else?"),
    )

    run_agent(lab, agent)

    assert stored(lab).answer == f"{WARM}\n\nAnything else?"


def test_the_end_of_a_turn_is_narration_too_if_more_queries_followed():
    assert answer(PLAN, bash("tp -q a.sql t"), WARM, turn_ends=[PLAN, WARM]) == WARM


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("<think>\nCold?\n</think>\n\nWarm.", "Warm."),
        ("<thinking>Cold?</thinking>Warm.<think>Hot?</think> Surely.", "Warm. Surely."),
        ("Cold?\n</think>\nWarm.", "Warm."),
        ("Warm.\n<think>Or cold, if", "Warm."),
        ("<think>Cold.</think>", ""),
        ("The `<think>` and `</think>` slices.", "The `<think>` and `</think>` slices."),
    ],
)
def test_thinking_is_no_answer(text, told):
    assert Transcript.of_answer(text).final_answer == told
