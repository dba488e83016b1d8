"""A server on loopback that stands in for OpenAI and Anthropic, so that a program needs no change.

It reads each request into a `Call`, and writes the run's reply in the same format. So any model can answer.
"""

import asyncio
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from burnish.programs.call import Answer
from burnish.programs.proxy.embeddings import Embed

_HOST = "127.0.0.1"
_MOST_REQUEST_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Proxy:
    """Where a proxy listens. Its secret is in the address, so a program may send whatever key it has."""

    root: str
    api_key: str = "sk-burnish-needs-no-key"

    @property
    def base_url(self) -> str:
        """For OpenAI's clients. Anthropic's take this too, or `root`."""
        return f"{self.root}/v1"

    @property
    def environment(self) -> dict[str, str]:
        """The variables that point SDKs and frameworks here."""
        direct = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
        if direct != "*":
            direct = f"{direct},{_HOST}" if direct else _HOST
        return {
            **dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), self.base_url),
            **dict.fromkeys(("ANTHROPIC_BASE_URL", "ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"), self.root),
            **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY"), self.api_key),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), direct),
            "OPENAI_AGENTS_DISABLE_TRACING": "1",  # it would upload each row to OpenAI
        }


@asynccontextmanager
async def serve(answer: Answer, embed: Embed) -> AsyncIterator[Proxy]:
    """Serve one run of a program. Calls that are still in flight at the end are cancelled."""
    from aiohttp import web

    from burnish.programs.proxy.service import Service, error_response

    secret = secrets.token_hex(16)
    service = Service(answer, embed)
    in_flight: set[asyncio.Task[web.Response]] = set()

    async def handle(request: web.BaseRequest) -> web.Response:
        given, _, path = request.path.removeprefix("/").partition("/")
        if not secrets.compare_digest(given.encode(errors="replace"), secret.encode()):
            return error_response("This proxy serves only the program that burnish started.", status=401)
        while path.startswith("v1/"):  # clients differ on whether the base URL holds it
            path = path.removeprefix("v1/")
        task = asyncio.create_task(service.respond(request.clone(client_max_size=_MOST_REQUEST_BYTES), path))
        in_flight.add(task)
        task.add_done_callback(in_flight.discard)
        return await task

    runner = web.ServerRunner(web.Server(handle, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, _HOST, 0).start()
        yield Proxy(f"http://{_HOST}:{runner.addresses[0][1]}/{secret}")
    finally:
        for task in in_flight:
            task.cancel()
        await runner.cleanup()
