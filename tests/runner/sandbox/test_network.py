"""The address policy, as pure functions. Nothing here opens a socket."""

import pytest

from casekit.errors import CasekitError
from casekit.suite.conditions import Condition
from runner.sandbox.network import Address, Network, is_public

NOT_PUBLIC = """
127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.169.254 100.64.0.1
192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fe80::1 fec0::1
fd00:ec2::254 ff0e::1 ::ffff:127.0.0.1 ::ffff:a9fe:a9fe ::127.0.0.1 ::ffff:0:10.0.0.1
2001:db8::1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001:0:1:2:3:4:5:6 example.com
"""


def network(*endpoints, allow=(), **variables):
    return Network.of(Condition("c", allow=allow), endpoints, variables)


@pytest.mark.parametrize("host", NOT_PUBLIC.split())
def test_no_special_address_is_public_in_any_form(host):
    assert not is_public(host)


@pytest.mark.parametrize(
    "host",
    ["11.0.0.1", "172.32.0.1", "2600::1", "::ffff:11.0.0.1", "64:ff9b::b00:1", "2002:b00:1::"],
)
def test_an_address_on_the_internet_is_public(host):
    assert is_public(host)


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("https://me:pw@API.Example.com./v1", "api.example.com:443"),
        ("http://localhost", "localhost:80"),
        ("[0:0::1]:8080", "[::1]:8080"),
        ("[::ffff:7f00:1]:1", "127.0.0.1:1"),
        ("bücher.example:443", "xn--bcher-kva.example:443"),
    ],
)
def test_each_host_has_one_spelling(text, address):
    assert str(Address.parse(text)) == address


@pytest.mark.parametrize("text", ["host", "host:0", "host:99999", "a b:1", "[fe80::1%lo]:1", ":1"])
def test_a_bad_entry_of_allow_is_refused_by_name(text):
    with pytest.raises(CasekitError, match=r"Condition c: .* in `allow` is no address"):
        network(allow=(text,))


def test_only_the_named_host_and_port_are_named():
    named = network("https://bedrock.*.example.com", allow=("10.0.0.5:5432",)).names

    assert named(Address("bedrock.eu.example.com", 443)) and named(Address("10.0.0.5", 5432))
    assert not named(Address("bedrock.eu.example.com", 80))
    assert not named(Address("bedrock.eu.example.com.other.net", 443))
    assert not named(Address("10.0.0.5", 22))


def test_the_proxy_leaves_its_port_to_an_allowed_address():
    usual = network().proxy_address

    assert network(allow=(str(usual),)).proxy_address != usual


@pytest.mark.parametrize(
    ("no_proxy", "target", "direct"),
    [
        ("", "localhost:1", True),
        ("*", "a.example:1", True),
        ("x, .example", "a.example:1", True),
        ("*.example", "a.example:1", True),
        ("example", "example:1", True),
        ("example", "counterexample:1", False),
        ("a.example:2", "a.example:1", False),
        ("a.example:1", "a.example:1", True),
        ("10.0.0.0/8", "10.1.2.3:1", True),
        ("10.0.0.0/8,", "11.1.2.3:1", False),
        ("[fd00::1]", "[fd00::1]:1", True),
    ],
)
def test_no_proxy_takes_domains_addresses_and_ranges(no_proxy, target, direct):
    behind = network(HTTPS_PROXY="proxy.example:3128", NO_PROXY=no_proxy)

    assert (behind.proxy_for(Address.parse(target), None) is None) == direct


def test_a_socks_proxy_is_refused_without_its_password_unless_others_replace_it():
    socks = {"ALL_PROXY": "socks5://me:a-password@proxy.example:1080"}
    with pytest.raises(CasekitError, match="ALL_PROXY is not the URL of an http") as raised:
        network(**socks)

    assert "a-password" not in raised.value.message
    assert network(**socks, http_proxy="p:1", https_proxy="p:1").proxy_for(Address("a", 1), None)
