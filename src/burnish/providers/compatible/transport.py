"""Posts JSON to one of a model's servers, over HTTP."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import aiohttp

from burnish.providers.backend import CallError, Fatal, Transient
from burnish.providers.remote.access import Access, certificate_error, find_proxy, tls_context
from burnish.providers.remote.failures import redact

_CONNECT_SECONDS = 30
_DEAD_SECONDS = 30  # how long a server that cannot be reached is passed over
_FAILING_SECONDS = 2  # one that fails at once is never busy, so without a rest it would draw every call
_LARGEST_BODY = 64 << 20
_NO_CONNECTION = (
    aiohttp.ClientConnectorError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.ClientHttpProxyError,
    aiohttp.InvalidURL,
)


class Answer(NamedTuple):
    url: str
    status: int
    headers: Mapping[str, str]
    text: str


@dataclass(slots=True)
class _Server:
    url: str
    proxy: str | None
    busy: int = 0
    calls: int = 0
    rests_until: float = 0.0
    unreachable: bool = False

    def rank(self, now: float) -> tuple[int, ...]:
        """Lowest for the server that should take the next call."""
        resting = self.rests_until > now
        return resting, resting and self.unreachable, self.busy, self.calls


class Transport:
    """Connections to the servers of one model.

    Args:
        urls: The servers. Calls are spread over them.
        access: The key and the headers.
        timeout: The seconds that one call may take in all.
    """

    def __init__(self, urls: tuple[str, ...], access: Access, timeout: float) -> None:
        self._servers = [_Server(url, find_proxy(url)) for url in urls]
        self._access = access
        self._timeout = timeout
        self._reached = False
        self._headers = {"Content-Type": "application/json", "User-Agent": "burnish"}
        headers = dict(access.headers)
        if access.key and "authorization" not in map(str.lower, headers):
            headers["Authorization"] = f"Bearer {access.key}"
        self._headers |= headers
        encrypted = any(url.startswith("https:") for url in urls)
        # `trust_env` stays off: it would send .netrc passwords, and proxy loopback calls.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls_context() if encrypted else True),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def post(self, path: str, body: bytes) -> Answer:
        now = time.monotonic()
        server = min(self._servers, key=lambda server: server.rank(now))
        server.busy += 1
        server.calls += 1
        try:
            async with asyncio.timeout(self._timeout):  # a read timeout is reset by keep-alive bytes
                answer = await self._exchange(server, path, body)
        except (aiohttp.ClientError, OSError) as error:
            failure = self._explain(server, error)
            failure.sent = not isinstance(error, _NO_CONNECTION)
        else:
            self._reached, server.unreachable = True, False
            if answer.status >= 429:
                server.rests_until = time.monotonic() + _FAILING_SECONDS
            return answer
        finally:
            server.busy -= 1
        server.rests_until = time.monotonic() + (_DEAD_SECONDS if server.unreachable else _FAILING_SECONDS)
        raise failure  # outside the handler, since aiohttp's errors carry the request's headers

    async def close(self) -> None:
        await self._session.close()

    async def _exchange(self, server: _Server, path: str, body: bytes) -> Answer:
        async with self._session.post(
            server.url + path,
            data=body,
            headers=self._headers,
            proxy=server.proxy,
            allow_redirects=False,
        ) as response:
            data = bytearray()
            while chunk := await response.content.readany():
                data += chunk
                if len(data) > _LARGEST_BODY:
                    raise aiohttp.ClientPayloadError(f"the reply is over {_LARGEST_BODY >> 20} MB")
        text = self._access.conceal(data.decode("utf-8-sig", "replace"))
        return Answer(server.url, response.status, response.headers, text)

    def _explain(self, server: _Server, error: Exception) -> CallError:
        if untrusted := certificate_error(server.url, error):
            return untrusted
        cause = redact(str(error) or type(error).__name__, *self._access.secrets)
        if isinstance(error, _NO_CONNECTION):
            server.unreachable = True
            if not all(other.unreachable for other in self._servers):
                return Transient(f"Cannot reach {server.url} ({cause}).", wait=0)
            if self._reached:
                return Transient(f"Cannot reach {server.url} ({cause}).")
            urls = ", ".join(other.url for other in self._servers)
            check = "your proxy" if server.proxy else "that the server is running"
            return Fatal(f"Cannot reach {urls} ({cause}). Check the address, and {check}.")
        if isinstance(error, TimeoutError):
            late = f"{server.url} gave no reply in {self._timeout:g} s. If it is only slow, raise `timeout`."
            return Transient(late, pushback=True, billed=True)
        return Transient(f"The connection to {server.url} broke ({cause}).", billed=True)
