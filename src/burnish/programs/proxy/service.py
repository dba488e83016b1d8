"""Answers one program's HTTP requests."""

import json
from collections.abc import Awaitable, Iterable

from aiohttp import web

from burnish.core.traces import Step
from burnish.programs.call import Answer, Call, CallRefused
from burnish.programs.proxy import chat, embeddings, messages, responses, wire
from burnish.programs.proxy.wire import Fields

_MOST_SAMPLES = 128  # OpenAI's own limit on `n`


class _TooLong(CallRefused):
    """Programs look for this error by its code, and then shorten their input."""


class Service:
    def __init__(self, answer: Answer, embed: embeddings.Embed) -> None:
        self._answer = answer
        self._embed = embed
        self._history = responses.History()

    async def respond(self, request: web.BaseRequest, path: str) -> web.Response:
        """`path` is what follows the base URL."""
        try:
            match request.method, path:
                case "POST", "chat/completions":
                    return await self._chat(await _body(request))
                case "POST", "responses":
                    return await self._responses(await _body(request))
                case "POST", "messages":
                    return await self._messages(await _body(request))
                case "POST", "embeddings":
                    return await self._embeddings(await _body(request))
                case "GET", "models":
                    return web.json_response(
                        {"object": "list", "data": [_model("burnish")], "has_more": False}
                    )
                case "GET", _ if path.startswith("models/"):
                    return web.json_response(_model(path.removeprefix("models/")))
            raise wire.unsupported(
                f"{request.method} /{path:.80}",
                "It serves Chat Completions, Responses, Messages and Embeddings. Give other calls a client "
                "of their own, with its address and key set in code.",
            )
        except _TooLong as error:
            return error_response(str(error), code="context_length_exceeded")
        except CallRefused as error:
            return error_response(str(error))

    async def _chat(self, body: Fields) -> web.Response:
        call = chat.read_call(body)
        with wire.reading():
            samples = wire.count_of(body.get("n")) or 1
            with_usage = bool((body.get("stream_options") or {}).get("include_usage"))
        if samples > _MOST_SAMPLES:
            raise CallRefused(f"The request's 'n' can be at most {_MOST_SAMPLES}.")
        completion = chat.write_reply(body, [await self._ask(call) for _ in range(samples)])
        if body.get("stream"):
            return _stream(chat.write_events(completion, with_usage=with_usage), end="data: [DONE]\n\n")
        return web.json_response(completion)

    async def _responses(self, body: Fields) -> web.Response:
        body = self._history.expand(body)
        response = responses.write_reply(body, await self._ask(responses.read_call(body)))
        self._history.add(body, response)
        return (
            _stream(responses.write_events(response)) if body.get("stream") else web.json_response(response)
        )

    async def _messages(self, body: Fields) -> web.Response:
        message = messages.write_reply(body, await self._ask(messages.read_call(body)))
        return _stream(messages.write_events(message)) if body.get("stream") else web.json_response(message)

    async def _embeddings(self, body: Fields) -> web.Response:
        vectors = await _from_run(self._embed(embeddings.read_call(body)))
        return web.json_response(embeddings.write_reply(body, vectors))

    async def _ask(self, call: Call) -> Step:
        if not call.messages:
            raise CallRefused("The request has no messages.")
        step = await _from_run(self._answer(call))
        if step.reply.status == "too_long":
            raise _TooLong(step.reply.text)
        if not step.reply.answered:
            raise CallRefused(step.reply.text)
        return step


def error_response(message: str, *, status: int = 400, code: str | None = None) -> web.Response:
    """An error that both OpenAI's and Anthropic's SDKs read, and neither retries."""
    error = {"type": "invalid_request_error", "message": message, "param": None, "code": code}
    headers = {"x-should-retry": "false"}
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)


async def _from_run[T](work: Awaitable[T]) -> T:
    try:
        return await work
    except CallRefused:
        raise
    except Exception:  # the run deals with its own errors, and their words are not for the program
        raise CallRefused("The burnish run has stopped.") from None


async def _body(request: web.BaseRequest) -> Fields:
    try:
        sent = await request.read()
    except web.HTTPRequestEntityTooLarge:
        raise CallRefused(f"The request is over {request.client_max_size >> 20} MB. Send less.") from None
    with wire.reading():
        body = json.loads(sent)
    if not isinstance(body, dict):
        raise CallRefused("The request is not a JSON object.")
    return body


def _model(name: str) -> Fields:
    """Any name will do, since the run's own model answers."""
    openai = {"object": "model", "created": 0, "owned_by": "burnish"}
    anthropic = {"type": "model", "created_at": "1970-01-01T00:00:00Z", "lifecycle": "active"}
    return {"id": name, "display_name": name, **openai, **anthropic}


def _stream(events: Iterable[Fields], end: str = "") -> web.Response:
    """Server-sent events, all at once: a reply is journaled whole before the program sees any of it."""
    lines = []
    for event in events:
        if "type" in event:
            lines.append(f"event: {event['type']}\n")
        lines.append(f"data: {json.dumps(event)}\n\n")
    return web.Response(text="".join(lines) + end, content_type="text/event-stream")
