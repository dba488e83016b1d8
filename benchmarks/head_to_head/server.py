"""One OpenAI-compatible server on loopback for all runs: it answers, grades and counts.

Each run has its own address, /NAME, under which are:
    v1/chat/completions   the models `target` and `optimizer`
    job, grade, spent     the task with its search rows, the grader, and the tokens so far
    checkpoint, finish    the tool's best prompt so far; the end of its search
No tool is ever given a test row.
"""

import json
import time
import zlib
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TextIO

from aiohttp import web

from benchmarks.head_to_head.grading import Grader
from benchmarks.head_to_head.models import decoding_of
from burnish.providers.backend import TooLong


@dataclass
class Account:
    """What the server knows of one run."""

    job: dict  # all that the tool is told
    grader: Grader
    transcript: TextIO
    tokens: Counter = field(default_factory=Counter)  # by role
    calls: int = 0
    draws: Counter = field(default_factory=Counter)
    checkpoints: list[dict] = field(default_factory=list)
    ending: dict | None = None  # what the tool said when it finished
    spoiled: bool = False  # the engine failed, which is not the tool's fault


class Server:
    def __init__(self, model):
        self.accounts = {}
        self._model = model

    @asynccontextmanager
    async def listening(self):
        """Gives the server's address."""
        app = web.Application(client_max_size=16 << 20)
        app.router.add_post("/{run}/v1/chat/completions", self._route(self._chat))
        for handler in (job, grade, spent, checkpoint, finish):
            app.router.add_post(f"/{{run}}/{handler.__name__}", self._route(handler))
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            await web.TCPSite(runner, "127.0.0.1", 0, backlog=1024).start()
            yield f"http://127.0.0.1:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()

    def _route(self, handler):
        async def serve(request):
            account = self.accounts[request.match_info["run"]]
            try:
                return web.json_response(await handler(account, await request.json()))
            except TooLong as error:
                said = {"message": str(error), "code": "context_length_exceeded"}
                return web.json_response({"error": said}, status=400)
            except Exception:
                account.spoiled = True
                raise

        return serve

    async def _chat(self, account, body):
        role, decoding = body["model"], decoding_of(body)
        messages = [{"role": each["role"], "content": each["content"]} for each in body["messages"]]
        seed = None
        if decoding["temperature"]:
            asked = json.dumps([messages, decoding])
            account.draws[asked] += 1
            seed = zlib.crc32(f"{account.job['seed']} {asked} {account.draws[asked]}".encode()) >> 1
        choices, read, written = await self._model.complete(messages, decoding, body.get("n") or 1, seed)
        # A reply that was worked out for another run is charged to this one too.
        account.tokens[role] += read + written
        account.calls += 1
        print(json.dumps({**body, "replies": choices, "tokens": [read, written]}), file=account.transcript)
        return {
            "id": "chat",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": role,
            "choices": [_choice(index, *choice) for index, choice in enumerate(choices)],
            "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        }


def _choice(index, text, reason, *calls):
    tool_calls = [
        {"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": arguments}}
        for number, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": tool_calls}
    return {"index": index, "message": message, "finish_reason": reason}


async def job(account, _):
    return account.job


async def grade(account, body):
    return await account.grader.grade(body["text"], body["output"])


async def spent(account, _):
    return account.tokens.total()


async def checkpoint(account, body):
    account.checkpoints.append({"tokens": account.tokens.total(), **body})


async def finish(account, body):
    account.ending = body
