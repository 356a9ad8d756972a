"""Trials that meet on trace_processor's HTTP port, in the lab's own network."""

import json
import sys
import threading

from tests.support.model import say, shell
from tests.support.suites import write, write_case
from tests.support.trials import SAYS_DONE, run_agent, stored, write_conditions

SERVER = """
import socket, time
server = socket.create_server(("127.0.0.1", 9001))
print("listening", flush=True)
time.sleep(60)
"""

START = "(trace_processor --httpd t.pftrace >log 2>&1 &); until test -s log; do sleep 0.1; done"
CONNECT = ": </dev/tcp/127.0.0.1/9001 && echo connected"


def give_a_server(lab):
    """A program under trace_processor's name, which only takes the port."""
    script = """
        #!/usr/bin/perl
        use IO::Socket::INET;
        $| = 1;
        $server = IO::Socket::INET->new(LocalAddr => "127.0.0.1:9001", Listen => 5) or die "$!";
        print "listening\\n";
        sleep 60;
    """
    write(lab.folder / "tools/trace_processor", script).chmod(0o755)
    write_conditions(lab.suite, baseline={"path": [lab.folder / "tools"]})


def endings(trial):
    return sorted(json.loads(p.read_bytes())["ending"] for p in trial.folder.rglob("meta.json"))


def test_a_trial_that_finds_the_port_taken_by_another_is_run_again_alone(lab):
    give_a_server(lab)
    write_case(lab.suite, "first", "Be the first.", done=SAYS_DONE)
    write_case(lab.suite, "second", "Be the second.", done=SAYS_DONE)
    listening, refused = threading.Event(), threading.Event()

    def route(request):
        first = "Be the first." in request.text
        if request.turn == 0:
            assert first or listening.wait(60)
            return shell(f"{START}; sleep 0.6; cat log")
        (listening if first else refused).set()
        assert refused.wait(60)
        return say("done")

    lab.model.route = route

    result = run_agent(lab, "claude", "--jobs", 2, "--retries", 1)

    assert result.returncode == 0, result.stderr
    assert endings(stored(lab, case="first")) == ["answered"]
    assert endings(stored(lab, case="second")) == ["answered", "port_collision"]
    assert stored(lab, case="second").calls[0].output == "listening"


def test_a_trial_that_talked_to_anothers_server_has_no_score(lab):
    write_case(lab.suite, "talks", "Use the port.", done=SAYS_DONE)
    write_case(lab.suite, "ask", done=SAYS_DONE)
    lab.model.route = lambda request: (
        shell(CONNECT) if "Use the port." in request.text and not request.turn else say("done")
    )

    with lab.start(sys.executable, "-c", SERVER) as server:
        server.stdout.readline()
        run_agent(lab, "claude")
        server.kill()

    talks = stored(lab, case="talks")
    assert talks.calls[0].output == "connected"
    assert (talks.meta["ending"], talks.grading["score"]) == ("port_collision", None)
    assert stored(lab).grading["score"] == 1


def test_a_trial_that_collides_with_its_own_server_is_scored(lab):
    give_a_server(lab)
    lab.model.script(shell(f"{START}; sleep 1; trace_processor --httpd t.pftrace"), say("done"))

    run_agent(lab, "claude")

    assert "Address already in use" in stored(lab).calls[0].output
    assert stored(lab).grading["score"] == 1
