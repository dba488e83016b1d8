"""Trouble for a run to survive: a server that fails in every known way, and kill -9."""

import asyncio
import json
import random
import subprocess
import time
from collections import Counter
from pathlib import Path

import world
from aiohttp import web
from server import completion, error

TIMEOUT = 1.0  # seconds; the model's setting, which the reply that never comes must pass


def scripted(body):
    return world.vectors(body) if "input" in body else completion(body, world.handler(body))


def choice(body, finish_reason="stop", **message):
    one = {"index": 0, "finish_reason": finish_reason, "message": {"role": "assistant", **message}}
    return completion(body, "") | {"choices": [one] * body.get("n", 1)}


def gemini_quota(quota_id, delay=None):
    details = [{"violations": [{"quotaId": quota_id}]}, *([{"retryDelay": delay}] if delay else [])]
    said = {"code": 429, "message": "You exceeded your current quota.", "details": details}
    return web.json_response([{"error": said}], status=429)


class Dropped(web.StreamResponse):
    async def prepare(self, request):
        request.transport.abort()
        raise ConnectionResetError


FAILURES = {
    "429": lambda body: error(429, "Slow down", {"Retry-After": "0.05"}, code="rate_limit_exceeded"),
    "429 for the minute": lambda body: gemini_quota("GenerateRequestsPerMinute", "0.05s"),
    "500": lambda body: error(500, "Oops"),
    "502 page": lambda body: web.Response(status=502, text="<html>Bad gateway</html>"),
    "503": lambda body: error(503, "Overloaded"),
    "error in a 200": lambda body: {"error": {"code": 502, "message": "Upstream failed"}},
    "half a body": lambda body: web.Response(text=json.dumps(scripted(body))[:40]),
    "no choices": lambda body: {"choices": []},
    "dropped connection": lambda body: Dropped(),
    "no reply": lambda body: asyncio.sleep(100 * TIMEOUT),
    "empty": lambda body: choice(body, content=None),
    "cut off": lambda body: choice(body, "length", content="ev"),
    "endless thinking": lambda body: choice(body, content="<think>Perhaps"),
}


class Unreliable:
    """A handler that fails a share of calls, dresses up some others, and keeps the server's own accounts."""

    def __init__(self, failing=0.0, seed=0):
        self.calls = self.input_tokens = self.output_tokens = 0
        self.failures = Counter()
        self.answers = Counter()  # how often each request got its true reply
        self._failing, self._random = failing, random.Random(seed)

    def __call__(self, body):
        self.calls += 1
        if self._random.random() < self._failing:
            self.failures[kind := self._random.choice(list(FAILURES))] += 1
            return self._billed(FAILURES[kind](body))
        self.answers[json.dumps(body, sort_keys=True)] += 1
        reply = self._billed(scripted(body))
        if self._random.random() < self._failing:
            for each in reply["choices"]:
                each["message"]["content"] = f"<think>Odd? Even?</think>\n{each['message']['content']}"
        if self._random.random() < self._failing / 10:
            del reply["usage"]
        return reply

    def _billed(self, reply):
        if isinstance(reply, dict) and "usage" in reply:
            self.input_tokens += reply["usage"]["prompt_tokens"]
            self.output_tokens += reply["usage"].get("completion_tokens", 0)
        return reply


def run_with_kills(server, command, out, moments):
    """Run a command, killing it at each moment and resuming it. Gives its JSON, and how often it was killed.

    A moment is an int, the number of requests that the server has had, or a float, seconds after a start.
    """
    kills = 0
    for moment in [*moments, None]:
        with subprocess.Popen(
            world.command(*command, "--json"), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        ) as process:
            began = time.monotonic()
            while moment is not None and process.poll() is None:
                if (len(server.requests) if isinstance(moment, int) else time.monotonic() - began) >= moment:
                    process.kill()
                time.sleep(0.001)
            printed, said = process.communicate()
        assert process.returncode in (0, -9), said
        kills += process.returncode == -9
        if command[0] == "optimize" and isinstance(moment, int) and Path(out).exists():
            command = ("resume", out)
    return json.loads(printed), kills


def essence(folder):
    """All of a stored result but what it cost and where it is."""

    def strip(value):
        if isinstance(value, list):
            return [strip(item) for item in value]
        if not isinstance(value, dict):
            return value
        costs = ("usage", "usage_by_role", "spent", "per_1000_calls", "saving", "notices", "run_dir")
        return {key: strip(item) for key, item in value.items() if key not in costs}

    return strip(json.loads(Path(folder, "result.json").read_bytes()))
