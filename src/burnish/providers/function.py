"""A Python function as a model, or as the user's whole pipeline."""

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any

from burnish.core.concurrent import in_thread
from burnish.core.errors import InputError
from burnish.core.messages import Reply, ToolCall, as_dicts, as_text, has_images
from burnish.data.files import well_formed
from burnish.providers.backend import Backend, Fatal, Request, Response, Transient
from burnish.providers.compatible.wire import read_tool_calls
from burnish.providers.reasoning import strip_reasoning
from burnish.task.model_spec import DECODING, ModelSpec

_SETTINGS = (*DECODING, "tools", "tool_choice", "stop")


class FunctionBackend(Backend):
    """Calls `function(messages)`, `function(prompt)` or `function(prompt, row)`, sync or async.

    Args:
        function: It returns the reply's text, or an assistant's message in OpenAI's layout. Parameters that
            are named after a request's settings get those.
        spec: Its name, its price and its time limit.
    """

    shareable = False  # nothing tells us when its code or its data have changed
    remote = False
    reads_schema = False
    reports_cuts = False
    concurrency = 8

    def __init__(self, function: Callable[..., Any], spec: ModelSpec) -> None:
        self.name = self.identity = spec.model
        self._function = function
        self._spec = spec
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters:
            raise InputError(f"The function {self.name} must take the messages, or the prompt and a row.")
        first, *others = parameters
        self._decoding = {other.name: other for other in others if other.name in _SETTINGS}
        self.takes_row = bool(others) and others[0].name not in _SETTINGS and _is_required(others[0])
        self._takes_text = first.annotation in (str, "str") or (
            first.annotation is first.empty and first.name in ("prompt", "text", "template")
        )
        self._is_async = inspect.iscoroutinefunction(function)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        price = self._spec.price
        return (price.input * input_tokens + price.output * output_tokens) / 1e6 if price else None

    async def complete(self, request: Request, n: int) -> Response:
        messages = request.messages
        if request.tools and "tools" not in self._decoding:
            raise Fatal(f"The function {self.name} would never see the tools. Give it a parameter `tools`.")
        if self._takes_text and has_images(messages):
            raise Fatal(f"The function {self.name} takes text, and so no images. Have it take `messages`.")
        prompt = as_text(messages) if self._takes_text else as_dicts(messages)
        arguments = (prompt, dict(request.row)) if self.takes_row else (prompt,)
        decoding = self._decoding_for(request)
        try:
            async with asyncio.timeout(self._spec.time_limit):
                if self._is_async:
                    text = self._function(*arguments, **decoding)
                else:
                    text = await in_thread(lambda: self._function(*arguments, **decoding))
                text = await text if inspect.isawaitable(text) else text
        except Exception as error:
            raise Transient(f"{self.name} raised {error!r:.200}") from error
        text, calls = self._read(text)
        written = well_formed(text)
        answer = strip_reasoning(written)
        notices = tuple(
            f"{self.name} has no parameter `{name}`, so its calls go without that setting."
            for name in ("reasoning", "tool_choice")
            if getattr(request, name) and name not in self._decoding
        )
        reply = Reply(answer, "ok" if answer.strip() or calls else "empty", tool_calls=calls)
        return Response((reply,), None, notices, reasoned=answer != written)

    def _read(self, returned: Any) -> tuple[str, tuple[ToolCall, ...]]:
        if isinstance(returned, str):
            return returned, ()
        message = returned.model_dump() if hasattr(returned, "model_dump") else returned
        calls = read_tool_calls(message)
        text = message.get("content") if isinstance(message, dict) else None
        if not (calls or isinstance(text, str)):
            raise Fatal(
                f"{self.name} returned {type(returned).__name__}. It must return the reply as a string, "
                "or as a message with `content` or `tool_calls`."
            )
        return text if isinstance(text, str) else "", calls

    def _decoding_for(self, request: Request) -> dict[str, Any]:
        """The settings that the function takes. Its own default cap comes before ours."""
        values = {name: getattr(request, name) for name in _SETTINGS}
        values["tools"] = json.loads(request.tools) if request.tools else None
        values["stop"] = list(request.stop) or None
        decoding = {}
        for name, parameter in self._decoding.items():
            is_unset = values[name] is None or (name == "max_tokens" and request.default_cap)
            if not is_unset or parameter.default is parameter.empty:
                decoding[name] = values[name]
        return decoding


def _is_required(parameter: inspect.Parameter) -> bool:
    positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return positional and parameter.default is parameter.empty
