"""The proxy through which a trial's network is left: plain HTTP, CONNECT and forwarded ports."""

import asyncio
import errno
import os
import socket
import ssl
import struct
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import h11

from runner.sandbox.network import Address, Network, UserProxy, is_public

CONNECTIONS = 256
"""At a time, for each trial. Further ones wait."""
HOSTS = 200
"""No more are recorded."""

_CONNECT_SECONDS = 20
_CHUNK = 1 << 16
_OUT_OF_RESOURCES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)
_NAME_IT = 'List it under `allow`, or choose "network": "host" or "model"'
_ONE_HOP = {
    *(b"connection", b"proxy-connection", b"keep-alive", b"te", b"upgrade", b"expect", b"host"),
    *(b"proxy-authorization", b"proxy-authenticate"),
}

_Headers = list[tuple[bytes, bytes]]


class _Failure(Exception):
    """A request that the proxy answers itself."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Peer:
    """One connection, with the state of HTTP on it."""

    def __init__(
        self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, role: Any = h11.CLIENT
    ) -> None:
        self.reader, self.writer, self.http = reader, writer, h11.Connection(role)

    async def receive(self) -> Any:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(_CHUNK))
        return event

    async def response(self) -> h11.Response:
        while isinstance(event := await self.receive(), h11.InformationalResponse):
            pass
        if not isinstance(event, h11.Response):
            raise ConnectionError("it sent no response")
        return event

    async def send(self, *events: h11.Event) -> None:
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self.writer.drain()

    async def pass_body(self, to: "_Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await to.send(event)
        await to.send(h11.EndOfMessage())

    async def pass_bytes(self, to: "_Peer") -> None:
        to.writer.write(self.http.trailing_data[0])
        while data := await self.reader.read(_CHUNK):
            to.writer.write(data)
            await to.writer.drain()
        if to.writer.can_write_eof():
            to.writer.write_eof()
        else:  # TLS to the user's proxy cannot be closed in one direction.
            to.writer.close()

    @asynccontextmanager
    async def closing(self) -> AsyncIterator["_Peer"]:
        """Close it afterwards. After an error reset it, so that a part cannot pass for a whole."""
        try:
            yield self
            self.writer.close()
            with suppress(OSError):
                await self.writer.wait_closed()
        except BaseException:
            with suppress(OSError):
                if raw := self.writer.get_extra_info("socket"):
                    raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.writer.transport.abort()
            raise


class Proxy:
    """Serves one trial, and records the hosts that it asked for and what went wrong."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.hosts: dict[Address, None] = {}
        self.refused: dict[Address, None] = {}
        self.unreachable: dict[Address, str] = {}
        """What it was allowed to reach and could not, with why. It may have made the host up."""
        self._faults: dict[object, str] = {}
        self._reached_model = False

    @property
    def fault(self) -> str | None:
        """What the trial was to have from its network, and did not get."""
        return next(iter(self._faults.values()), None)

    def fail(self, cause: str) -> None:
        self._faults["proxy"] = f"the proxy failed: {cause}"

    @contextmanager
    def serving(self, listeners: Mapping[socket.socket, Address | None]) -> Iterator[None]:
        """Each listener leads to its address, or else speaks HTTP. The caller closes them."""
        loop, stop = asyncio.new_event_loop(), asyncio.Event()
        thread = threading.Thread(
            target=lambda: loop.run_until_complete(self._serve(listeners, stop)), daemon=True
        )
        thread.start()
        try:
            yield
        finally:
            loop.call_soon_threadsafe(stop.set)
            thread.join()
            loop.close()

    async def _serve(
        self, listeners: Mapping[socket.socket, Address | None], stop: asyncio.Event
    ) -> None:
        slots, tasks = asyncio.Semaphore(CONNECTIONS), set[asyncio.Task[None]]()

        async def accept(listener: socket.socket, target: Address | None) -> None:
            listener.setblocking(False)
            while True:
                try:
                    connection, _ = await asyncio.get_running_loop().sock_accept(listener)
                except OSError as error:
                    self._check_resources(error)
                    await asyncio.sleep(0.1)
                    continue
                task = asyncio.create_task(self._handle(connection, target, slots))
                tasks.add(task)
                task.add_done_callback(tasks.discard)
                task.add_done_callback(partial(_close, connection))
                async with slots:
                    pass

        tasks.update(asyncio.create_task(accept(*entry)) for entry in listeners.items())
        await stop.wait()
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)
        await asyncio.sleep(0)  # Transports close on the loop's next turn.

    async def _handle(
        self, connection: socket.socket, target: Address | None, slots: asyncio.Semaphore
    ) -> None:
        try:
            async with slots:
                client = _Peer(*await asyncio.open_connection(sock=connection), h11.SERVER)
                async with client.closing():
                    if target:
                        await self._tunnel(client, target)
                    else:
                        await self._requests(client)
        except OSError as error:
            self._check_resources(error)
        except (_Failure, h11.RemoteProtocolError):
            pass  # One side broke off, and the reset has told the other.
        except Exception as error:  # noqa: BLE001
            self.fail(repr(error))

    async def _requests(self, client: _Peer) -> None:
        try:
            while isinstance(request := await client.receive(), h11.Request):
                if request.method == b"CONNECT":
                    await client.receive()
                    return await self._tunnel(client, _target(request))
                await self._forward(client, request)
                if client.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
                    return None
                client.http.start_next_cycle()
        except (_Failure, h11.RemoteProtocolError) as error:
            if client.http.our_state not in (h11.IDLE, h11.SEND_RESPONSE):
                raise
            await _answer(client, error.status if isinstance(error, _Failure) else 400, str(error))
        return None

    async def _tunnel(self, client: _Peer, target: Address) -> None:
        server, _ = await self._open(target, None)
        async with server.closing():
            if client.http.our_state is h11.SEND_RESPONSE:  # It came by CONNECT.
                await client.send(h11.Response(status_code=200, headers=[], reason=b"OK"))
            sending = asyncio.create_task(client.pass_bytes(server))
            receiving = asyncio.create_task(server.pass_bytes(client))
            try:
                await asyncio.gather(sending, receiving)
            finally:
                sending.cancel()
                receiving.cancel()

    async def _forward(self, client: _Peer, request: h11.Request) -> None:
        """Pass one request on, over a connection of its own, and stream the response back."""
        target, url = _target(request), urlsplit(request.target.decode())
        server, proxy = await self._open(target, url.scheme)
        host = str(target) if url.port else str(target).rpartition(":")[0]
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        headers = [(b"Host", host.encode()), (b"Connection", b"close"), *_end_to_end(request)]
        if proxy:
            path, headers = f"http://{host}{path}", headers + _login(proxy)
        async with server.closing():
            try:
                if url.scheme == "https":  # Some clients leave TLS to their proxy.
                    await server.writer.start_tls(_tls(), server_hostname=target.host)
                if client.http.they_are_waiting_for_100_continue:
                    await client.send(h11.InformationalResponse(status_code=100, headers=[]))
                await server.send(h11.Request(method=request.method, target=path, headers=headers))
                with suppress(OSError):  # A server may answer before it has read the whole body.
                    await client.pass_body(server)
                response = await server.response()
            except (OSError, h11.RemoteProtocolError) as error:
                raise _Failure(502, f"{target}: {error}") from error
            if proxy and response.status_code == 407:
                raise self._unreachable(target, f"your proxy {proxy.address} refused its login")
            status, reason = response.status_code, response.reason
            await client.send(
                h11.Response(status_code=status, headers=_end_to_end(response), reason=reason)
            )
            await server.pass_body(client)

    async def _open(self, target: Address, scheme: str | None) -> tuple[_Peer, UserProxy | None]:
        """Connect to `target`, or else to the user's proxy, which is then returned too."""
        _record(self.hosts, target)
        proxy, is_model = self.network.proxy_for(target, scheme), self.network.is_model(target)
        problem = ""
        for address in [target] if self.network.names(target) else await self._checked(target):
            # A proxy takes a plain request's Host from its URL, so a checked name needs a tunnel.
            relay = proxy if scheme == "http" and address == target else None
            try:
                async with asyncio.timeout(_CONNECT_SECONDS):
                    server = await _connect(proxy.address if proxy else address, proxy)
            except OSError as error:
                self._check_resources(error)
                problem = str(error) or "it timed out"
                if proxy:
                    problem = f"your proxy {proxy.address} cannot be reached: {problem}"
                    raise self._unreachable(target, problem) from error
                continue
            if proxy and not relay and (status := await _ask_for_tunnel(server, address, proxy)):
                problem = f"your proxy {proxy.address} answered {status}"
                if status == 407:
                    raise self._unreachable(target, f"{problem}, refusing its login")
                continue
            self._faults.pop(target, None)
            self.unreachable.pop(target, None)
            if is_model:
                self._reached_model = True
                self._faults.pop("model", None)
            return server, relay
        if target in self.network.allow:
            raise self._unreachable(target, problem)
        if proxy and not is_model:  # It might have taken the name, which cannot be checked.
            raise self._unreachable(target, f"{problem}. {_NAME_IT}")
        if is_model and not self._reached_model:  # After that, the CLI's own errors tell.
            self._faults["model"] = f"{target}: {problem}"
        raise self._unreachable(target, problem, is_fault=False)

    async def _checked(self, target: Address) -> list[Address]:
        """Resolve a host that the user has not named, and keep the addresses that are allowed."""
        if self.network.public:  # Otherwise not even its name leaves the machine.
            if not (found := await self._resolved(target)):
                _record(self.refused, target)
                if self.network.proxy_for(target, None):  # Only that proxy may know the name.
                    raise self._unreachable(target, f"its name is unknown here. {_NAME_IT}")
                raise self._unreachable(target, "Could not resolve its name.", is_fault=False)
            # The user's proxy would fetch anything for whoever can talk to it.
            for proxy in filter(None, set(self.network.user_proxies.values())):
                if proxy.address.port == target.port:
                    closed = await self._resolved(proxy.address)
                    found = [address for address in found if address not in closed]
            if allowed := [at for at in found if is_public(at.host) and not _is_this_machine(at)]:
                return allowed
        _record(self.refused, target)
        raise _Failure(403, f"Access to {target} is not permitted from this network.")

    async def _resolved(self, target: Address) -> list[Address]:
        try:
            entries = await asyncio.get_running_loop().getaddrinfo(*target, type=socket.SOCK_STREAM)
        except OSError as error:
            self._check_resources(error)
            return []
        return [Address(str(entry[4][0]), target.port) for entry in entries]

    def _unreachable(self, target: Address, problem: str, is_fault: bool = True) -> _Failure:
        """Record a failed connection, which stands unless `target` is reached later."""
        message = f"{target}: {problem}"
        if is_fault:
            self._faults[target] = message
        elif target in self.hosts:
            self.unreachable[target] = message
        return _Failure(502, message)

    def _check_resources(self, error: OSError) -> None:
        if error.errno in _OUT_OF_RESOURCES:
            self.fail(str(error))


def _close(connection: socket.socket, _: object) -> None:
    connection.close()


def _target(request: h11.Request) -> Address:
    text = request.target.decode()
    try:
        if request.method != b"CONNECT" and not text.lower().startswith(("http://", "https://")):
            raise ValueError("a proxy needs the whole http:// or https:// URL")
        if "*" in (target := Address.parse(text)).host:
            raise ValueError("there is no such host")
    except ValueError as error:
        raise _Failure(400, f"{text[:200]}: {error}") from error
    return target


def _record(addresses: dict[Address, None], address: Address) -> None:
    if len(addresses) < HOSTS:
        addresses[address] = None


def _is_this_machine(address: Address) -> bool:
    """Whether a public address is this machine's own. Looking up the route sends nothing."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(address)
            return bool(probe.getsockname()[0] == probe.getpeername()[0])
    except OSError as error:
        if error.errno in _OUT_OF_RESOURCES:
            raise
        return False


async def _connect(address: Address, proxy: UserProxy | None) -> _Peer:
    tls = _tls() if proxy and proxy.tls else None
    return _Peer(*await asyncio.open_connection(*address, ssl=tls, happy_eyeballs_delay=0.25))


async def _ask_for_tunnel(server: _Peer, address: Address, proxy: UserProxy) -> int | None:
    """Turn a connection to the user's proxy into a tunnel, or close it and return the status."""
    headers = [(b"Host", str(address).encode()), *_login(proxy)]
    request = h11.Request(method="CONNECT", target=str(address), headers=headers)
    status = 502
    try:
        await server.send(request, h11.EndOfMessage())
        status = (await server.response()).status_code
    except (OSError, h11.RemoteProtocolError):
        pass
    finally:
        if status // 100 != 2:
            server.writer.transport.abort()
    if status // 100 != 2:
        return status
    early, server.http = server.http.trailing_data[0], h11.Connection(h11.CLIENT)
    if early:
        server.http.receive_data(early)
    return None


async def _answer(client: _Peer, status: int, message: str) -> None:
    body = f"{message}\n".encode()
    headers = [("Content-Type", "text/plain"), ("Content-Length", str(len(body)))]
    await client.send(h11.Response(status_code=status, headers=[*headers, ("Connection", "close")]))
    client.writer.write(body)
    client.writer.write_eof()
    # Closing with a request's body unread would reset the connection, and lose this answer.
    while await client.reader.read(_CHUNK):
        pass


def _end_to_end(message: h11.Request | h11.Response) -> _Headers:
    """A message's headers, without those that concern only one connection."""
    is_chunked = any(name == b"transfer-encoding" for name, _ in message.headers)
    dropped = _ONE_HOP | {b"content-length"} if is_chunked else _ONE_HOP
    pairs = message.headers.raw_items()
    return [(name, value) for name, value in pairs if name.lower() not in dropped]


def _login(proxy: UserProxy) -> _Headers:
    return [(b"Proxy-Authorization", proxy.authorization.encode())] if proxy.authorization else []


@cache
def _tls() -> ssl.SSLContext:
    context = ssl.create_default_context()
    if extra := os.environ.get("NODE_EXTRA_CA_CERTS"):
        context.load_verify_locations(extra)
    return context
