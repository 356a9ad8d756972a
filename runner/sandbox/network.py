"""Which addresses a trial may reach, and by which way. Nothing here opens a connection."""

import re
from base64 import b64encode
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import count
from typing import NamedTuple, Self
from urllib.parse import unquote, urlsplit

from casekit.errors import CasekitError
from casekit.suite.conditions import Condition

_PROXY_PORT = 61080
"""Above the ports that Linux hands out, and no well-known server's."""
_OWN_HOSTS = "localhost,.localhost,127.0.0.1,127.0.0.0/8,0.0.0.0,::1"

_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}
_NAME = re.compile(r"[a-z0-9_.*-]{1,253}")

_NAT64, _UNICAST = ip_network("64:ff9b::/96"), ip_network("2000::/3")
# Some versions of `ipaddress` call these global. The last is Azure's channel to a machine's host.
_NOT_PUBLIC = [
    *map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20", "168.63.129.16"))
]


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a URL or `host:port`, with one spelling for each host. Raises ValueError."""
        url = urlsplit(text if "://" in text else f"//{text}")
        host = (url.hostname or "").removesuffix(".").encode("idna").decode()
        if ip := _ip(host):
            host = str(ip)
        port = _PORTS.get(url.scheme) if url.port is None else url.port
        if not port or not (ip or _NAME.fullmatch(host)) or "%" in host:
            raise ValueError("it needs a host, and a port from 1 to 65535")
        return cls(host, port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        ip = _ip(self.host)
        return ip.is_loopback or ip.is_unspecified if ip else f".{self.host}".endswith(".localhost")


def _ip(host: str) -> IPv4Address | IPv6Address | None:
    """None for a name. An IPv4-mapped address is its IPv4 address."""
    try:
        ip = ip_address(host)
    except ValueError:
        return None
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip


def is_public(host: str) -> bool:
    """Whether `host` is an IP address on the internet, and wraps no other that is not."""
    ip = _ip(host)
    if isinstance(ip, IPv6Address):
        if ip in _NAT64:
            ip = IPv4Address(ip.packed[-4:])
        elif ip.sixtofour:
            ip = ip.sixtofour
        elif ip not in _UNICAST:
            return False
    if ip is None or any(ip in network for network in _NOT_PUBLIC):
        return False
    return ip.is_global and not ip.is_multicast


@dataclass(frozen=True)
class UserProxy:
    """The proxy that the user's own variables name."""

    address: Address
    tls: bool
    authorization: str | None = field(repr=False)

    @classmethod
    def of(cls, variables: Mapping[str, str], scheme: str) -> Self | None:
        names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
        if not (name := next(filter(variables.get, names), None)):
            return None
        text = variables[name].strip()
        with suppress(ValueError):
            url = urlsplit(text if "://" in text else f"http://{text}")
            if url.scheme in ("http", "https"):
                login = f"{unquote(url.username or '')}:{unquote(url.password or '')}".encode()
                basic = f"Basic {b64encode(login).decode()}" if url.username else None
                return cls(Address.parse(url.geturl()), url.scheme == "https", basic)
        raise CasekitError(
            f"{name} is not the URL of an http:// or https:// proxy, so trials cannot go through "
            'it. Set HTTP_PROXY and HTTPS_PROXY to one, or give the conditions "network": "host".'
        )


@dataclass(frozen=True)
class Network:
    """What one trial may reach."""

    public: bool
    model: tuple[Address, ...] = ()
    allow: tuple[Address, ...] = ()
    user_proxies: Mapping[str, UserProxy | None] = field(default_factory=dict)
    """By scheme."""
    no_proxy: str = ""

    @classmethod
    def of(
        cls, condition: Condition, endpoints: Iterable[str], variables: Mapping[str, str]
    ) -> Self:
        """`variables` are the user's and the condition's, which may name the user's own proxy."""
        model, allow = [], []
        for text in endpoints:
            with suppress(ValueError):  # The agent's CLI will say what is wrong with it.
                model.append(Address.parse(text))
        for text in condition.allow:
            try:
                allow.append(Address.parse(text))
            except ValueError as error:
                raise CasekitError(
                    f"Condition {condition.name}: {text} in `allow` is no address: {error}."
                ) from error
        proxies = {scheme: UserProxy.of(variables, scheme) for scheme in ("http", "https")}
        no_proxy = variables.get("no_proxy") or variables.get("NO_PROXY", "")
        return cls(condition.network == "public", tuple(model), tuple(allow), proxies, no_proxy)

    def is_model(self, target: Address) -> bool:
        return any(port == target.port and fnmatchcase(target.host, h) for h, port in self.model)

    def names(self, target: Address) -> bool:
        """Whether the user named it, so that it is reached wherever it is."""
        return target in self.allow or self.is_model(target)

    def proxy_for(self, target: Address, scheme: str | None) -> UserProxy | None:
        """The user's proxy for a request, or for a tunnel, whose `scheme` is not known."""
        if target.is_loopback or any(_covers(e, target) for e in re.split(r"[,\s]", self.no_proxy)):
            return None
        if scheme == "http":
            return self.user_proxies.get("http")
        first, second = ("http", "https") if target.port == 80 else ("https", "http")
        return self.user_proxies.get(first) or self.user_proxies.get(second)

    @cached_property
    def host_entries(self) -> dict[str, str]:
        """For the trial's /etc/hosts: by name, a loopback address that stands for the host."""
        names = dict.fromkeys(host for host, _ in self._forwarded if not _ip(host))
        return {
            name: "127.0.0.1" if Address(name, 0).is_loopback else f"127.77.0.{number}"
            for number, name in enumerate(names, 1)
            if name != "localhost"
        }

    @cached_property
    def forwards(self) -> dict[Address, Address]:
        """By its address inside the trial, each that works for a client that ignores proxies."""
        inside = {"localhost": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"} | self.host_entries
        return {Address(inside.get(at.host, at.host), at.port): at for at in self._forwarded}

    @property
    def _forwarded(self) -> list[Address]:
        # A model elsewhere is left to the proxy, so that its port stays free for the agent.
        return [*(address for address in self.model if address.is_loopback), *self.allow]

    @cached_property
    def proxy_address(self) -> Address:
        addresses = (Address("127.0.0.1", port) for port in count(_PROXY_PORT))
        return next(address for address in addresses if address not in self.forwards)

    @property
    def variables(self) -> dict[str, str]:
        """The trial's proxy settings, which replace the user's."""
        names = ("http_proxy", "https_proxy", "all_proxy")
        lower = dict.fromkeys(names, f"http://{self.proxy_address}")
        lower["no_proxy"] = _OWN_HOSTS
        upper = {name.upper(): value for name, value in lower.items()}
        return {**lower, **upper, "NODE_USE_ENV_PROXY": "1"}


def _covers(entry: str, target: Address) -> bool:
    """Whether an entry of NO_PROXY (a domain, an address or a range) covers `target`."""
    with suppress(ValueError):
        network, ip = ip_network(entry.strip("[]"), strict=False), _ip(target.host)
        return ip is not None and ip in network
    domain = entry.lower().lstrip("*.").removesuffix(".")
    spellings = (f".{target.host}", f".{target}")
    return entry == "*" or (bool(domain) and any(s.endswith(f".{domain}") for s in spellings))
