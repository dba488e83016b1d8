"""A Python function as a model, or as the user's whole pipeline."""

import asyncio
import inspect
from collections.abc import Callable
from typing import Any

from burnish.core.concurrent import in_thread
from burnish.core.errors import InputError
from burnish.core.messages import Reply, as_dicts, as_text
from burnish.data.files import well_formed
from burnish.providers.backend import Backend, Fatal, Request, Response, Transient
from burnish.providers.reasoning import strip_reasoning
from burnish.task.model_spec import DECODING, ModelSpec


class FunctionBackend(Backend):
    """Calls `function(messages)`, `function(prompt)` or `function(prompt, row)`, sync or async.

    Args:
        function: It returns the reply's text. Parameters that are named after decoding settings get those.
        spec: Its name, its price and its time limit.
    """

    shareable = False  # nothing tells us when its code or its data have changed
    remote = False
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
        self._decoding = {other.name: other for other in others if other.name in DECODING}
        self.takes_row = bool(others) and others[0].name not in DECODING and _is_required(others[0])
        self._takes_text = first.annotation in (str, "str") or (
            first.annotation is first.empty and first.name in ("prompt", "text", "template")
        )
        self._is_async = inspect.iscoroutinefunction(function)

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        price = self._spec.price
        return (price.input * input_tokens + price.output * output_tokens) / 1e6 if price else None

    async def complete(self, request: Request, n: int) -> Response:
        messages = request.messages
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
        if not isinstance(text, str):
            raise Fatal(f"{self.name} returned {type(text).__name__}. It must return the reply as a string.")
        written = well_formed(text)
        answer = strip_reasoning(written)
        notices: tuple[str, ...] = ()
        if request.reasoning and "reasoning" not in self._decoding:
            notices = (f"{self.name} has no parameter `reasoning`, so its calls go without that setting.",)
        reply = Reply(answer, "ok" if answer.strip() else "empty")
        return Response((reply,), None, notices, reasoned=answer != written)

    def _decoding_for(self, request: Request) -> dict[str, Any]:
        """The settings that the function takes. Its own default cap comes before ours."""
        decoding = {}
        for name, parameter in self._decoding.items():
            has_own_cap = (
                name == "max_tokens" and request.default_cap and parameter.default is not parameter.empty
            )
            if getattr(request, name) is not None and not has_own_cap:
                decoding[name] = getattr(request, name)
        return decoding


def _is_required(parameter: inspect.Parameter) -> bool:
    positional = parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    return positional and parameter.default is parameter.empty
