"""The model that all runs share. A reply is worked out once, and kept so that a grid can be cut short."""

import asyncio
import hashlib
import json
import sqlite3
from typing import NamedTuple

from burnish.core.messages import Message
from burnish.providers.backend import Request

# For whatever a request leaves out.
DECODING = {
    "target": {"temperature": 0.0, "top_p": 1.0, "max_tokens": 256},
    "optimizer": {"temperature": 0.9, "top_p": 0.95, "max_tokens": 1024},
}


class Completion(NamedTuple):
    choices: list[tuple]  # each one's text and finish reason, and then any tool call's name and arguments
    input_tokens: int
    output_tokens: int


class SharedModel:
    def __init__(self, backend, path):
        self._backend = backend
        self._under_way = {}
        self._db = sqlite3.connect(path, timeout=60)
        self._db.execute("CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, completion TEXT)")

    async def complete(self, messages, decoding, n=1, seed=None):
        asked = json.dumps([self._backend.name, messages, decoding, n, seed], sort_keys=True)
        key = hashlib.sha256(asked.encode()).hexdigest()
        if stored := self._db.execute("SELECT completion FROM replies WHERE key = ?", (key,)).fetchone():
            return Completion(*json.loads(stored[0]))
        if key not in self._under_way:
            turns = tuple(Message(each["role"], each["content"]) for each in messages)
            request = Request(turns, seed=seed, **decoding)
            self._under_way[key] = asyncio.create_task(self._work_out(key, request, n))
        return await asyncio.shield(self._under_way[key])

    async def _work_out(self, key, request, n):
        response = await self._backend.complete(request, n)
        choices = []
        for reply in response.replies:
            calls = [(call.name, call.arguments) for call in reply.tool_calls]
            choices.append((reply.text, "length" if reply.status == "truncated" else "stop", *calls))
        completion = Completion(choices, response.usage.input_tokens, response.usage.output_tokens)
        with self._db:
            self._db.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", (key, json.dumps(completion)))
        return completion


def decoding_of(body):
    """The decoding settings of a chat request."""
    given = {"max_tokens": body.get("max_completion_tokens"), **body}
    decoding = dict(DECODING[body["model"]])
    decoding.update({name: given[name] for name in decoding if given.get(name) is not None})
    if body.get("tools"):
        decoding["tools"] = json.dumps(body["tools"], ensure_ascii=False)
    return decoding
