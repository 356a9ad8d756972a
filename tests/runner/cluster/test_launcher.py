"""A real scheduler and real workers, in a network that has only loopback."""

import json
import os
import subprocess
import sys
import tarfile
import time
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import trustme

from tests.support.lab import KEY, MODELS
from tests.support.model import say, shell
from tests.support.parts import missing_part
from tests.support.runs import JUDGED, RUNNER, SAYS_YES, read, scores, wait_until, write_conditions
from tests.support.suites import snapshot, write, write_case

ADDRESS = "tls://127.0.0.1:8786"


@pytest.fixture(autouse=True)
def recent_python():
    if not hasattr(tarfile, "data_filter"):
        missing_part("install Python 3.11.4 or later, which a cluster needs")


def certificate(authority, folder):
    folder.mkdir()
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    issued.private_key_pem.write_to_path(folder / "key.pem")
    return "--tls-cert", folder / "cert.pem", "--tls-key", folder / "key.pem"


class Cluster:
    def __init__(self, lab):
        self.lab, self.processes, self.workers = lab, [], []
        self.authority = trustme.CA()
        self.authority.cert_pem.write_to_path(lab.folder / "ca.pem")
        self.trust = ("--tls-ca-file", lab.folder / "ca.pem")
        self.client = certificate(self.authority, lab.folder / "client")
        # By default it goes on trying a killed worker for half a minute.
        soon = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "5s"}
        listen = ("--protocol", "tls", "--port", 8786)
        self.scheduler = self._start("scheduler", "scheduler", *listen, **soon)

    def add_worker(self, **env):
        name = f"worker-{len(self.workers)}"
        options = ("--no-nanny", "--nthreads", 2, "--local-directory", self.lab.folder / name)
        self.workers.append(self._start(name, "worker", ADDRESS, *options, **env))

    def wait_for_workers(self):
        for log in self.lab.folder.glob("worker-*.log"):
            wait_until(lambda log=log: "Registered to" in log.read_text())

    def _start(self, name, *arguments, **env):
        files = certificate(self.authority, self.lab.folder / name)
        quiet = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        with (self.lab.folder / f"{name}.log").open("w") as log:
            process = self.lab.start(
                *(sys.executable, "-m", "dask", *arguments, *quiet, *self.trust, *files),
                cwd=self.lab.folder / name,
                env={**self.lab.env, **env},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        self.processes.append(process)
        return process

    def arguments(self, *options):
        return "run", "--out", "out", "--scheduler", ADDRESS, *self.trust, *self.client, *options

    def run(self, *options):
        self.wait_for_workers()
        return self.lab.runner(*self.arguments(*options))

    @contextmanager
    def start_run(self, *options):
        self.wait_for_workers()
        with self.lab.start(*RUNNER, *self.arguments(*options)) as run:
            try:
                yield run
            finally:
                run.kill()


@pytest.fixture
def cluster(lab):
    made = Cluster(lab)
    yield made
    for process in made.processes:
        process.kill()
        process.wait()


def command(suite, script):
    write(suite / "agent.sh", script)
    return "--agent", "command", "--agent-command", "sh agent.sh"


def finished(suite):
    return len(list(suite.glob("out/*/*/run-*/grading.json")))


def test_a_lost_workers_trials_run_elsewhere_and_count_once(cluster, suite):
    trace = write_case(suite, "a", frontmatter="runs: 20\nfiles: [t.bin]", says=SAYS_YES) / "t.bin"
    trace.write_bytes(os.urandom(9 << 20) + b"yes")
    write(suite / "assets/bin/tool", "#!/bin/sh\ntail -c 3 t.bin").chmod(0o755)
    write_conditions(suite, {"baseline": {}, "tool": {"path": ["assets/bin"]}})
    cluster.add_worker()
    cluster.add_worker()
    with cluster.start_run(*command(suite, "sleep 0.1; tool | tee kept.txt")) as run:
        wait_until(lambda: finished(suite) >= 10 or run.poll() is not None)
        cluster.workers[0].kill()
        stderr = run.communicate(timeout=240)[1]
    assert run.returncode == 0, stderr
    assert scores(suite / "out") == [0] * 20 + [1] * 20
    metas = [read(path) for path in suite.glob("out/**/meta.json")]
    assert len(metas) == 40
    assert len(Counter(meta["worker"] for meta in metas)) == 2
    assert (suite / "out/tool/a/run-19/workspace/kept.txt").read_text() == "yes"

    # The trace, the tool and the script came once, and a further run sends none of them again.
    def held():
        blobs = cluster.lab.folder.glob("worker-1/**/store/*/*")
        return {path: path.stat().st_ctime_ns for path in blobs}

    before = held()
    assert sorted(path.name for path in before) == ["agent.sh", "bin", "input"]
    agent = ("--agent", "command", "--agent-command", "sh agent.sh")
    assert cluster.run(*agent, "--runs", 21).returncode == 0
    assert (held(), finished(suite)) == (before, 42)


def test_a_worker_may_be_lost_while_it_is_sent_a_trace_and_another_may_join(cluster, lab, suite):
    trace = write_case(suite, "a", frontmatter="files: [t.bin]", says=SAYS_YES) / "t.bin"
    trace.write_bytes(bytes(80 << 20) + b"yes")
    cluster.add_worker()
    with cluster.start_run(*command(suite, "tail -c 3 t.bin")) as run:
        wait_until(lambda: (suite / "out/baseline").exists() or run.poll() is not None)
        (store,) = lab.folder.glob("worker-0/*/*/store")
        wait_until(lambda: any(store.glob("*.tar")))
        cluster.workers[0].kill()
        time.sleep(1.5)  # The trial is handed in again while there is no worker at all.
        cluster.add_worker()
        stderr = run.communicate(timeout=240)[1]
    assert run.returncode == 0, stderr
    assert scores(suite / "out") == [1, 1, 1]


def test_agent_and_judge_use_the_workers_credentials(cluster, lab, suite):
    write_case(suite, "a", frontmatter="runs: 1", says=SAYS_YES, judged=JUDGED)
    env = {"TOOL_TOKEN": "{token}"}
    write_conditions(suite, {"c": {"env": env}}, vars={"token": "${THEIR_TOKEN}"})
    cluster.add_worker(THEIR_TOKEN="of-the-worker")
    lab.env |= {"THEIR_TOKEN": "of-the-launcher", "ANTHROPIC_API_KEY": "the-launchers-own-key"}
    certificates = " ".join(map(str, lab.folder.glob("*/key.pem")))
    lab.model.script(shell(f"echo $TOOL_TOKEN | rev; cat {certificates}"), say("yes"))
    result = cluster.run("--model", MODELS["claude"])
    assert result.returncode == 0, result.stderr
    assert (scores(suite / "out"), len(lab.model.judge_requests)) == ([1], 1)
    sent = json.dumps([request.headers for request in lab.model.requests])
    assert KEY in sent and "launcher" not in sent
    stored = b"".join(snapshot(suite / "out").values())
    assert b"of-the-worker"[::-1] in stored
    assert b"of-the-worker" not in stored and b"PRIVATE KEY" not in stored


def test_every_cli_completes_a_trial_through_the_workers_proxy_over_tls(cluster, lab, suite):
    write_case(suite, "a", frontmatter="runs: 1", says=SAYS_YES)
    write_conditions(suite, {"c": {"network": "model"}})
    lab.move_model("10.1.2.3")
    lab.use_private_authority("10.1.2.3")
    lab.model.script(shell("echo worked"), say("yes"))
    for agent in MODELS:
        lab.need(agent)
    cluster.add_worker()
    for agent, model in MODELS.items():
        result = cluster.run("--agent", agent, "--model", model, "--out", agent)
        assert (result.returncode, scores(suite / agent)) == (0, [1]), result.stderr
        meta = read(suite / agent / "c/a/run-0/meta.json")
        assert meta["worker"] and f"10.1.2.3:{lab.model.port}" in meta["hosts"]


def test_a_worker_keeps_graded_files_and_redacts_without_the_graders(cluster, lab, suite):
    in_file = "type: regex\npattern: found\ntarget: {source: file, path: a/b/report.md}"
    write_case(
        suite, "a", frontmatter="runs: 1", file=in_file, app="type: regex\npattern: com.my.app"
    )
    write_case(suite, "b", frontmatter="runs: 1", part="type: regex\npattern: horse-battery")
    write_conditions(suite, {"c": {"env": {"APP": "${APP}", "DB": "${DB_PWD}"}}})
    lab.env |= {"APP": "com.my.app", "DB_PWD": "correct-horse-battery"}
    cluster.add_worker()
    script = "seq 2100 | xargs touch; mkdir -p a/b; echo found $DB >a/b/report.md; echo $APP $DB"
    cluster.run(*command(suite, script))
    assert scores(suite / "out") == [1, None]
    assert read(suite / "out/c/b/run-0/meta.json")["ending"] == "redacted"
    assert b"correct-horse" not in b"".join(snapshot(suite / "out").values())


def test_a_certificate_of_another_authority_is_refused(cluster, lab, suite):
    write_case(suite, "a", says=SAYS_YES)
    cluster.add_worker()
    stranger = certificate(trustme.CA(), lab.folder / "stranger")
    result = cluster.run("--agent", "oracle", *stranger)
    assert result.returncode == 2
    assert "Cannot connect" in result.stderr and "Traceback" not in result.stderr


def test_a_lost_scheduler_stops_the_run_and_loses_no_result(cluster, suite):
    write_case(suite, "a", says=SAYS_YES)
    cluster.add_worker()
    with cluster.start_run("--agent", "oracle", "--runs", 5000) as run:
        wait_until(lambda: finished(suite) >= 5 or run.poll() is not None)
        cluster.scheduler.kill()
        stderr = run.communicate(timeout=240)[1]
    assert run.returncode == 2
    assert "The cluster failed" in stderr and "Traceback" not in stderr, stderr
    assert set(scores(suite / "out")) == {1}


def test_an_interrupt_ends_the_agents_on_the_workers(cluster, suite):
    write_case(suite, "a", frontmatter="runs: 1", says=SAYS_YES)
    cluster.add_worker()

    def children():
        tasks = Path(f"/proc/{cluster.workers[0].pid}/task").glob("*/children")
        with suppress(OSError):  # One has just ended.
            pids = [pid for task in tasks for pid in task.read_text().split()]
            return any(Path(f"/proc/{pid}/comm").read_text() == "bwrap\n" for pid in pids)

    with cluster.start_run(*command(suite, "sleep 300")) as run:
        wait_until(lambda: (suite / "out/baseline/a/run-0/meta.json").exists() and children())
        run.terminate()
        run.communicate(timeout=240)
    assert run.returncode == 130
    wait_until(lambda: not children())
