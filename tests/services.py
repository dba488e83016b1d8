"""Loopback stand-ins for the providers' own APIs.

Each checks a request against its SDK's types, and builds its reply through them. Anthropic and OpenAI keep a
prompt cache by their documented rules.
"""

import asyncio
import hashlib
import json
from typing import NamedTuple

import anthropic.types
import openai.types.responses
import world
from aiohttp import web
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from google.genai import types as gemini
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from server import Server

LEAST_CACHED = 1024
PRICE = {"input": 2, "output": 10}  # dollars for a million tokens
# About 2,000 tokens.
RULES = "".join(f"Rule {number}: keep the shop's tone, and never guess a figure.\n" for number in range(142))


class Said(NamedTuple):
    """What a scripted model answers."""

    text: str = ""
    ending: str = "done"  # or "cut" or "refused"
    reasoning: int = 0
    call: tuple[str, dict] | None = None


def tokens(text):
    return len(text) // 4 + 1


def check_keys(body, params):
    assert body.keys() <= params.__annotations__.keys()


class Service(Server):
    """`with Service(model) as service:`, where `model(text)` gives a `Said`, a str or an aiohttp response."""

    def __init__(self, model=None):
        super().__init__(self._answer)
        self.scripted = model or (lambda text: world.reply(text, len(self.requests)))
        self.paths = []
        self.fresh = self.written = self.cached = self.output = 0  # tokens
        self._cache = set()

    @property
    def root(self):
        return self.url.removesuffix("/v1")

    @property
    def billed(self):
        """The dollars of all calls so far, with the cache written at 1.25 times the price and read at 0.1."""
        return self._dollars(self.fresh + 1.25 * self.written + 0.1 * self.cached)

    @property
    def uncached(self):
        """What the same calls would have cost with no cache."""
        return self._dollars(self.fresh + self.written + self.cached)

    def _dollars(self, read):
        return (PRICE["input"] * read + PRICE["output"] * self.output) / 1e6

    def routes(self):
        return [self.route]

    async def _serve(self, request):
        self.paths.append(request.path)
        return await super()._serve(request)

    async def _answer(self, body):
        pieces = self.pieces(body)
        text = "".join(piece for piece, _ in pieces)
        said = self.scripted(text)
        if isinstance(said, web.StreamResponse):
            return said
        said = Said(said) if isinstance(said, str) else said
        marked = [number for number, (_, is_marked) in enumerate(pieces) if is_marked]
        start = "".join(piece for piece, _ in pieces[: marked[-1] + 1]) if marked else ""
        written = cached = 0
        if tokens(start) >= LEAST_CACHED:
            key = hashlib.sha256(start.encode()).digest()
            if key in self._cache:
                cached = tokens(start)
            else:
                written = tokens(start)
                await asyncio.sleep(0.005)  # an entry exists only once its reply has begun
                self._cache.add(key)
        fresh, output = tokens(text) - written - cached, tokens(said.text) + said.reasoning
        self.fresh += fresh
        self.written += written
        self.cached += cached
        self.output += output
        return self.reply(said, fresh, written, cached, output)


class Anthropic(Service):
    route = "/{before:.*}{call:messages|invoke|rawPredict}"

    def pieces(self, body):
        check_keys(
            {key: body[key] for key in body if key != "anthropic_version"}, MessageCreateParamsNonStreaming
        )
        assert body["max_tokens"] and all(turn["role"] in ("user", "assistant") for turn in body["messages"])
        blocks = []
        for content in (body.get("system", []), *(turn["content"] for turn in body["messages"])):
            blocks += [{"text": content}] if isinstance(content, str) else content
        return [(block.get("text", ""), "cache_control" in block) for block in blocks]

    def reply(self, said, fresh, written, cached, output):
        content = [{"type": "thinking", "thinking": "Hm.", "signature": "signed"}] if said.reasoning else []
        if said.text:
            content.append({"type": "text", "text": said.text})
        if said.call:
            content.append({"type": "tool_use", "id": "call_1", "name": said.call[0], "input": said.call[1]})
        usage = {"input_tokens": fresh, "output_tokens": output}
        usage |= {"cache_creation_input_tokens": written, "cache_read_input_tokens": cached}
        ending = {"done": "end_turn", "cut": "max_tokens", "refused": "refusal"}[said.ending]
        fields = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": ending}
        return anthropic.types.Message.model_validate(fields | {"content": content, "usage": usage}).to_dict()


class OpenAI(Service):
    route = "/{before:.*}responses"

    def pieces(self, body):
        check_keys(body, ResponseCreateParamsNonStreaming)
        assert body["store"] is False and body["max_output_tokens"] >= 16
        pieces = []
        for item in body["input"]:
            content = item.get("content", [])
            parts = [{"text": content}] if isinstance(content, str) else content
            pieces += [(part.get("text", ""), "prompt_cache_breakpoint" in part) for part in parts]
        if body.get("prompt_cache_options") != {"mode": "explicit"}:
            pieces[-1] = pieces[-1][0], True  # it then writes up to the end of the last message
        return pieces

    def reply(self, said, fresh, written, cached, output):
        items = []
        if said.reasoning:
            items.append({"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "signed"})
        part = {"type": "output_text", "text": said.text, "annotations": []}
        if said.ending == "refused":
            part = {"type": "refusal", "refusal": said.text}
        if said.text:
            items.append(
                {"type": "message", "id": "1", "role": "assistant", "status": "completed", "content": [part]}
            )
        if said.call:
            name, arguments = said.call
            items.append(
                {
                    "type": "function_call",
                    "call_id": "call_1",
                    "name": name,
                    "arguments": json.dumps(arguments),
                }
            )
        read = fresh + written + cached
        usage = {
            "input_tokens": read,
            "output_tokens": output,
            "total_tokens": read + output,
            "input_tokens_details": {"cached_tokens": cached, "cache_write_tokens": written},
            "output_tokens_details": {"reasoning_tokens": said.reasoning},
        }
        fields = {"id": "1", "object": "response", "created_at": 1.0, "model": "m", "status": "completed"}
        fields |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        fields["service_tier"] = self.requests[-1].get("service_tier", "default")
        if said.ending == "cut":
            fields |= {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
        return openai.types.responses.Response.model_validate(
            fields | {"output": items, "usage": usage}
        ).to_dict()


class Gemini(Service):
    route = "/{before:.*}:generateContent"

    def pieces(self, body):
        turns = [body.get("systemInstruction", {"parts": []}), *body["contents"]]
        checked = [gemini.Content.model_validate_json(json.dumps(turn)) for turn in turns]
        return [(part.text or "", False) for turn in checked for part in turn.parts]

    def reply(self, said, fresh, written, cached, output):
        parts = [gemini.Part(text="Hm.", thought=True)] if said.reasoning else []
        if said.text:
            parts.append(gemini.Part(text=said.text))
        if said.call:
            call = gemini.FunctionCall(id="call_1", name=said.call[0], args=said.call[1])
            parts.append(gemini.Part(function_call=call, thought_signature=b"signed"))
        ending = {"done": "STOP", "cut": "MAX_TOKENS", "refused": "SAFETY"}[said.ending]
        response = gemini.GenerateContentResponse(
            candidates=[
                gemini.Candidate(content=gemini.Content(role="model", parts=parts), finish_reason=ending)
            ],
            usage_metadata=gemini.GenerateContentResponseUsageMetadata(
                prompt_token_count=fresh,
                candidates_token_count=output - said.reasoning,
                thoughts_token_count=said.reasoning,
            ),
        )
        return response.model_dump(mode="json", by_alias=True, exclude_none=True)


class Ollama(Service):
    """Past its context it cuts the prompt in silence, unless the request forbids that."""

    route = "/api/chat"
    most_context = 32_768

    def pieces(self, body):
        text = "".join(turn["content"] for turn in body["messages"])
        context = min(body["options"].get("num_ctx", 4096), self.most_context)
        if tokens(text) <= context:
            return [(text, False)]
        if body.get("truncate") is False:
            refusal = json.dumps({"error": "the input length exceeds the context length"})
            raise web.HTTPBadRequest(text=refusal, content_type="application/json")
        return [(text[-2 * context :], False)]

    def reply(self, said, fresh, written, cached, output):
        message = {"role": "assistant", "content": said.text, "thinking": "Hm." if said.reasoning else ""}
        if said.call:
            message["tool_calls"] = [
                {"id": "call_1", "function": {"name": said.call[0], "arguments": said.call[1]}}
            ]
        ending = "length" if said.ending == "cut" else "stop"
        return {
            "message": message,
            "done": True,
            "done_reason": ending,
            "prompt_eval_count": fresh,
            "eval_count": output,
        }
