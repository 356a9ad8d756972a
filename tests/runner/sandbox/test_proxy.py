"""A trial's network, against the test's own servers in the lab's network, which has no way out."""

import base64
import os
import shlex
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from runner.sandbox import proxy
from runner.sandbox.helper import HELPER
from runner.sandbox.network import Network
from tests.support.lab import MODELS
from tests.support.model import say, shell
from tests.support.runs import JUDGED
from tests.support.suites import write, write_case
from tests.support.trials import (
    everything_in,
    look,
    run_agent,
    run_arguments,
    run_script,
    stored,
    write_conditions,
)

OWN, PUBLIC, PRIVATE = "11.0.0.1", "11.0.0.2", "10.1.2.3"
"""The lab gets OWN. That routes its neighbour PUBLIC to the lab too, as another machine's."""

STATUS = "curl -gs -m 20 -o /dev/null -w '%{http_code} '"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def reply(self, status, body=b""):
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def parse_request(self):
        parsed = super().parse_request()
        self.server.requests.append((self.command, self.path, self.headers))
        return parsed

    def do_GET(self):
        if self.path in ("/stream", "/cut"):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\na\n\r\n")
            self.close_connection = True
            if self.path == "/stream" and self.server.go_on.wait(20):
                self.wfile.write(b"2\r\nb\n\r\n0\r\n\r\n")
            return
        if self.path == "/go-on":
            self.server.go_on.set()
        self.reply(self.server.status, b"served\n")

    def do_POST(self):
        self.reply(200, self.rfile.read(int(self.headers["Content-Length"])))

    def do_CONNECT(self):
        """As the user's proxy, it plays the server at the tunnel's end itself."""
        self.reply(self.server.status)
        self.close_connection = False


@pytest.fixture
def serve(lab):
    servers = []
    for ip in (OWN, PRIVATE):
        lab.listen(ip).close()

    def start(ip="0.0.0.0", status=200, tls=None):
        server = ThreadingHTTPServer(None, Handler, bind_and_activate=False)
        server.socket.close()
        server.socket = tls.wrap_socket(lab.listen(ip), server_side=True) if tls else lab.listen(ip)
        server.port, server.status = server.socket.getsockname()[1], status
        server.requests, server.go_on = [], threading.Event()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        servers.append(server)
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def answer(lab, script, *flags, hosts=""):
    """What a script prints as the agent. `hosts` is all that the runner can resolve."""
    etc = {"hosts": f"127.0.0.1 localhost\n{hosts}\n", "nsswitch.conf": "hosts: files\n"}
    mounts = [f"mount --bind {write(lab.folder / n, text)} /etc/{n}" for n, text in etc.items()]
    command = shlex.join(["bash", "-c", f"{script}; true"])
    arguments = run_arguments(lab, "command", "--agent-command", command, *flags)
    unshare = ("unshare", *([] if os.getuid() == 0 else ["-r"]), "-m", "sh", "-c")
    script = " && ".join((*mounts, 'exec "$@"'))
    result = lab.run(*unshare, script, "-", sys.executable, "-m", "runner", *arguments)
    assert result.returncode != 2, result.stderr
    return stored(lab).answer


@pytest.mark.parametrize("agent", MODELS)
def test_every_cli_completes_a_trial_through_the_proxy_over_tls(lab, agent):
    write_conditions(lab.suite, baseline={"network": "model"})
    lab.move_model(PRIVATE)
    lab.use_private_authority(PRIVATE)

    assert "worked" in look(lab, "echo worked", agent=agent)
    assert stored(lab).grading["score"] == 1
    assert f"{PRIVATE}:{lab.model.port}" in stored(lab).meta["hosts"]


def test_the_claude_judge_goes_through_the_proxy_too(lab):
    write_case(lab.suite, "ask", judged=JUDGED)
    lab.move_model(PRIVATE)

    run_script(lab, "echo it hung")

    assert stored(lab).grading["score"] == 1
    assert [request.headers["connection"] for request in lab.model.judge_requests] == ["close"]


def test_trials_that_serve_on_one_port_each_reach_their_own_server(lab):
    server = """perl -MIO::Socket::INET -e '
        $server = IO::Socket::INET->new(LocalAddr => "0.0.0.0:9001", Listen => 5) or die "$!";
        exit if fork; close STDOUT; close STDERR;
        while ($c = $server->accept) { 1 while <$c> =~ /\\S/; print $c "HTTP/1.0 200 OK\\r\\n\\r\\n$ENV{HOME}\\n"; close $c }'"""  # noqa: E501
    fetch = "echo $HOME; for h in localhost 127.0.0.1 0.0.0.0; do curl -s $h:9001; done"
    steps, in_step = (shell(server), shell(fetch), say("done")), threading.Barrier(2)
    lab.model.route = lambda request: (in_step.wait(120), steps[request.turn])[1]

    run_agent(lab, "claude", "--runs", 2, "--jobs", 2)

    first, second = (stored(lab, run=run).calls[1].output.split() for run in (0, 1))
    assert (first, second) == (first[:1] * 4, second[:1] * 4) and first != second


def test_by_default_only_public_addresses_are_reached_and_all_hosts_are_recorded(lab, serve):
    server = serve()
    closed = [
        "127.0.0.1",
        "localhost",
        "2130706433",
        "[::ffff:127.0.0.1]",
        PRIVATE,
        OWN,
        "inner.test",
    ]
    urls = [f"http://{host}:{server.port}/{host}" for host in (*closed, PUBLIC, "outer.test")]
    plain = [f"{STATUS} --noproxy '' {url}" for url in urls]
    tunnels = [f"{STATUS.replace('code', 'connect')} -p --noproxy '' {url}" for url in urls]
    direct = [f"{STATUS} --noproxy '*' {url}" for url in (urls[0], urls[-2])]
    hosts = f"{PRIVATE} inner.test\n127.0.0.1 outer.test\n{PUBLIC} outer.test"

    said = answer(lab, ";".join((*plain, *tunnels, *direct)), hosts=hosts).split()

    assert said == (["403"] * len(closed) + ["200"] * 2) * 2 + ["000"] * 2
    assert [path for _, path, _ in server.requests] == [f"/{PUBLIC}", "/outer.test"] * 2
    assert server.requests[1][2]["Host"] == f"outer.test:{server.port}"
    assert {f"inner.test:{server.port}", f"{PUBLIC}:{server.port}"} < {*stored(lab).meta["hosts"]}
    assert stored(lab).grading["outcome"] == "scored"


@pytest.mark.parametrize(("network", "said"), [("model", "403 000"), ("host", "200 200")])
def test_a_condition_narrows_or_drops_the_filter(lab, serve, network, said):
    write_conditions(lab.suite, baseline={"network": network})
    port = serve().port

    assert answer(lab, f"{STATUS} {PUBLIC}:{port}; {STATUS} 127.0.0.1:{port}") == said


def test_an_allowed_address_is_reached_with_and_without_the_proxy(lab, serve):
    server, other = serve(), serve()
    allow = [f"{host}:{server.port}" for host in ("127.0.0.1", PRIVATE, "inner.test")]
    write_conditions(lab.suite, baseline={"network": "model", "allow": allow})
    fetches = [f"{STATUS} --noproxy '{hosts}' {at}" for at in allow for hosts in ("", "*")]
    fetches.append(f"{STATUS} {PRIVATE}:{other.port}")

    said = answer(lab, ";".join(fetches), hosts=f"{PRIVATE} inner.test")

    assert (said.split(), other.requests) == (["200"] * 6 + ["403"], [])
    assert stored(lab).meta["hosts"][:3] == allow


def test_localhost_and_ipv6_addresses_can_be_allowed(lab, serve):
    try:
        allow = [f"[{ip}]:{serve(ip).port}" for ip in ("::1", "fd00::5")]
    except OSError:
        pytest.skip("this kernel has no IPv6")
    allow.append(f"localhost:{serve('127.0.0.1').port}")
    write_conditions(lab.suite, baseline={"allow": allow})
    fetches = [f"{STATUS} --noproxy '{hosts}' http://{at}" for at in allow for hosts in ("", "*")]

    assert answer(lab, ";".join(fetches)).split() == ["200"] * 6


def test_a_users_proxy_at_a_public_address_cannot_be_talked_to_directly(lab, serve):
    theirs = serve()
    lab.env["HTTP_PROXY"] = f"proxy.test:{theirs.port}"

    said = answer(lab, f"{STATUS} {PUBLIC}:{theirs.port}", hosts=f"{PUBLIC} proxy.test")

    assert (said, theirs.requests) == ("403", [])


def test_a_killed_helper_process_is_replaced(lab):
    lab.listen().close()
    HELPER._process.kill()
    HELPER._process.wait()

    with lab.listen() as listener:
        assert listener.getsockname()[1]


def test_plain_http_streams_keeps_alive_uploads_and_shows_a_cut(lab, serve):
    url = f"{PUBLIC}:{serve().port}"
    script = f"""
        curl -sN {url}/stream | {{ read a; curl -s {url}/go-on; read b; echo $a$b; }}
        curl -s -w '%{{num_connects}} ' {url} {url}
        head -c 3000000 /dev/urandom >sent
        curl -s --data-binary @sent {url} | cmp - sent && echo same
        curl -s {url}/cut >/dev/null || echo cut"""

    assert answer(lab, script).split() == [
        "served",
        "ab",
        "served",
        "1",
        "served",
        "0",
        "same",
        "cut",
    ]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_users_proxy_is_used_and_is_no_way_around_the_policy(lab, serve, scheme):
    context = lab.use_private_authority()
    theirs, direct = serve("127.0.0.1", tls=context if scheme == "https" else None), serve()
    url = f"{scheme}://me:p%40ssword@127.0.0.1:{theirs.port}"
    lab.env |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "near.test"}
    write_conditions(lab.suite, baseline={"allow": ["named.test:80"]})
    hosts = f"{PUBLIC} outer.test near.test\n{PRIVATE} inner.test"
    reached = ["named.test", "outer.test", f"near.test:{direct.port}"]
    refused = ["inner.test", PRIVATE, f"127.0.0.1:{theirs.port}"]
    fetches = [f"{STATUS} --noproxy '' {host}" for host in (*reached, *refused)]

    said = answer(lab, f"{';'.join(fetches)}; env | grep -c me:p", hosts=hosts)

    assert said.split() == ["200"] * 3 + ["403"] * 3 + ["0"]
    login = f"Basic {base64.b64encode(b'me:p@ssword').decode()}"
    assert [(verb, path, sent["Proxy-Authorization"]) for verb, path, sent in theirs.requests] == [
        ("GET", "http://named.test/", login),
        ("CONNECT", f"{PUBLIC}:80", login),
        ("GET", "/", None),
    ]
    assert len(direct.requests) == 1
    assert "ssword" not in everything_in(lab.suite / "out").replace("password", "")


@pytest.mark.parametrize("fault", ["allow", "proxy", "login", "filter", "name", "model"])
def test_a_network_that_fails_gives_no_score(lab, serve, fault):
    with lab.listen() as listener:
        url = nobody = f"127.0.0.1:{listener.getsockname()[1]}"
    if fault == "allow":
        write_conditions(lab.suite, baseline={"allow": [nobody]})
    elif fault == "model":
        lab.env |= {"OPENAI_BASE_URL": f"http://{nobody}", "CASEKIT_PASS_ENV": "OPENAI_BASE_URL"}
    else:
        url = "unknown.test" if fault == "name" else f"-p {PUBLIC}"
        theirs = serve(status=407 if fault == "login" else 403)
        lab.env["HTTP_PROXY"] = nobody if fault == "proxy" else f"127.0.0.1:{theirs.port}"

    run_script(lab, f"curl -sf {url} || echo I could not")

    assert (stored(lab).meta["ending"], stored(lab).grading["score"]) == ("network", None)


def test_an_error_in_the_proxy_itself_is_a_fault(monkeypatch):
    monkeypatch.setattr(proxy, "_target", lambda request: 1 / 0)
    served = proxy.Proxy(Network(public=False))

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        served.serving({listener: None}),
        socket.create_connection(listener.getsockname()) as client,
        pytest.raises(ConnectionResetError),
    ):
        client.sendall(b"GET / HTTP/1.0\r\n\r\n")
        client.recv(1)

    assert "ZeroDivisionError" in served.fault


@pytest.mark.parametrize(
    "sent", [b"\x16\x03\x01 junk\r\n\r\n", b"GET / HTTP/1.0\r\n\r\n", b"CONNECT a HTTP/1.0\r\n\r\n"]
)
def test_a_malformed_request_is_the_agents_own_mistake(sent):
    served = proxy.Proxy(Network(public=False))

    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        served.serving({listener: None}),
        socket.create_connection(listener.getsockname()) as client,
    ):
        client.sendall(sent)
        assert client.recv(12) == b"HTTP/1.1 400"

    assert (served.fault, served.hosts) == (None, {})


def test_a_narrow_network_is_refused_where_it_cannot_be_enforced(lab):
    write_conditions(lab.suite, baseline={"network": "model"})

    result = run_agent(lab, "claude", "--no-sandbox")

    assert (result.returncode, lab.model.requests) == (2, [])
    assert '"network": "model" cannot be enforced with --no-sandbox' in result.stderr


def test_the_networks_promises_hold_for_an_ordinary_user(lab):
    """Root becomes one in a user namespace: it has another id there, and no capabilities."""
    user = ("unshare", "--map-user=1000", "--map-group=1000") if os.getuid() == 0 else ()

    result = lab.run(*user, sys.executable, "-m", "runner", "doctor", "--agent", "claude")

    assert result.returncode == 0, result.stdout + result.stderr
    for promise in ("has its own loopback", "refuses this machine's servers", "`allow` is reached"):
        assert promise in result.stdout
