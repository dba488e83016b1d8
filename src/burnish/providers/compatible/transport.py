"""Posts JSON to one of a model's servers, over HTTP."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

from burnish.core.errors import InputError
from burnish.providers.backend import CallError, Fatal, Transient
from burnish.providers.compatible.failures import redact
from burnish.providers.compatible.routes import is_loopback

_CONNECT_SECONDS = 30
_DEAD_SECONDS = 30  # how long a server that cannot be reached is passed over
_FAILING_SECONDS = 2  # one that fails at once is never busy, so without a rest it would draw every call
_LARGEST_BODY = 64 << 20
_SHORTEST_SECRET = 16  # a shorter key, such as EMPTY, may be a word that the model means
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
    def __init__(self, urls: tuple[str, ...], path: str, key: str | None, timeout: float) -> None:
        self._servers = [_Server(url, _proxy(url)) for url in urls]
        self._path, self._key, self._timeout = path, key, timeout
        self._reached = False
        self._headers = {"Content-Type": "application/json", "User-Agent": "burnish"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        # `trust_env` stays off: it would send .netrc passwords, and proxy loopback calls.
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def post(self, body: bytes) -> Answer:
        now = time.monotonic()
        server = min(self._servers, key=lambda server: server.rank(now))
        server.busy += 1
        server.calls += 1
        try:
            async with asyncio.timeout(self._timeout):  # a read timeout is reset by keep-alive bytes
                answer = await self._exchange(server, body)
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

    async def _exchange(self, server: _Server, body: bytes) -> Answer:
        async with self._session.post(
            server.url + self._path,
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
        text = data.decode("utf-8-sig", "replace")
        if self._key and len(self._key) >= _SHORTEST_SECRET:  # some gateways put their errors in a reply
            text = text.replace(self._key, "[key]")
        return Answer(server.url, response.status, response.headers, text)

    def _explain(self, server: _Server, error: Exception) -> CallError:
        cause = redact(str(error) or type(error).__name__, self._key)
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


def _proxy(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    if not (proxy := proxies.get(parts.scheme) or proxies.get("all")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise InputError(
            f"Only HTTP proxies are supported. Set {parts.scheme.upper()}_PROXY to one, or set NO_PROXY."
        )
    return proxy
