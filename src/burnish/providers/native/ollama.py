"""Ollama's own API, which can size the context and forbid cutting a prompt. Its OpenAI-style one cannot.

Ollama's SDK has no argument for `truncate`, so the request is posted as it is.
"""

import json
from typing import TYPE_CHECKING, Any, ClassVar

from burnish.core.messages import Image, Message, Status, ToolCall, ToolResult
from burnish.providers.backend import Request, estimate_tokens
from burnish.providers.compatible.wire import read_first_tokens, read_tool_calls
from burnish.providers.native.backend import Completion, NativeBackend
from burnish.providers.remote.prices import Bill
from burnish.providers.remote.reading import make_reply
from burnish.providers.weighing import TOP_TOKENS

if TYPE_CHECKING:
    import httpx2

Fields = dict[str, Any]

_LEAST_CONTEXT = 4096
_REPLY_ROOM = 8192  # tokens; the context is not made larger for a higher cap, since it takes memory
_LEVELS = {"minimal": "low", "xhigh": "high", "max": "high"}


class OllamaBackend(NativeBackend):
    reads_schema = False
    unsupported = ("tool_choice",)
    field_names: ClassVar = {"reasoning": "think", "logprobs": "logprobs", "schema": "format|schema"}
    error_codes: ClassVar = {
        "context_length_exceeded": "context (length|size)",
        "model_not_found": "^model .* not found",
    }
    _context = _LEAST_CONTEXT  # it only grows, since each change makes Ollama load the model again

    def _connect(self, http: httpx2.AsyncClient) -> None:
        self._client = http
        if self._access.key:
            http.headers["Authorization"] = f"Bearer {self._access.key}"

    async def _send(self, request: Request) -> Completion:
        answer = await self._client.post(f"{self._address}/api/chat", json=self._body(request))
        body = answer.raise_for_status().json()
        message = body["message"]
        ending: Status | None = "truncated" if body.get("done_reason") == "length" else None
        thought = bool(message.get("thinking"))
        first_tokens = None if thought else read_first_tokens({"content": body.get("logprobs")})
        reply = make_reply(
            message["content"], ending, read_tool_calls(message), request.options, first_tokens
        )
        bill = (
            Bill(body["prompt_eval_count"], body.get("eval_count", 0))
            if "prompt_eval_count" in body
            else None
        )
        return Completion(reply, bill, thought)

    def _body(self, request: Request) -> Fields:
        # Twice the estimate, since digits and code take more tokens than prose.
        needed = 2 * estimate_tokens(request.messages, request.tools) + min(request.max_tokens, _REPLY_ROOM)
        while self._context < needed:
            self._context *= 2
        options: Fields = {"num_ctx": self._context, **self._spec.extra.get("options", {})}
        options["num_predict"] = request.max_tokens
        if request.temperature is not None:
            options["temperature"] = request.temperature
        if request.top_p is not None:
            options["top_p"] = request.top_p
        if request.stop:
            options["stop"] = list(request.stop)
        body = self._spec.extra | {
            "model": self._route.model,
            "messages": [turn for message in request.messages for turn in _turns(message)],
            "options": options,
            "stream": False,
            "truncate": False,
            "shift": False,
        }
        if request.reasoning == "none":
            body["think"] = False
        elif request.reasoning:  # only gpt-oss has levels
            levelled = self._route.matches("gpt-oss")
            body["think"] = _LEVELS.get(request.reasoning, request.reasoning) if levelled else True
        if request.schema:
            body["format"] = json.loads(request.schema)
        if request.tools:
            body["tools"] = json.loads(request.tools)
        if request.options:
            body |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
        return body


def _turns(message: Message) -> list[Fields]:
    """Each tool's result is a turn of its own."""
    turns: list[Fields] = []
    own: Fields = {"role": message.role, "content": message.text}
    for part in message.parts:
        if isinstance(part, ToolResult):
            turns.append({"role": "tool", "tool_call_id": part.call_id, "content": part.text})
        elif isinstance(part, Image):
            own.setdefault("images", []).append(part.data)
        elif isinstance(part, ToolCall):
            function = {"name": part.name, "arguments": json.loads(part.arguments)}
            own.setdefault("tool_calls", []).append({"id": part.id, "function": function})
    only_results = len(turns) == len(message.parts)
    return turns if only_results else [*turns, own]
