"""Writes requests as one server accepts them, and learns that from its refusals.

Each lesson removes a field, lowers a number or is taught once, so retrying after one cannot loop.
A refusal is judged against the body that was sent: a call that was in flight learns the same lesson.
"""

import json
import re
from typing import Any

from burnish.core.errors import InputError
from burnish.core.messages import Messages, as_dicts, as_text
from burnish.providers.backend import Adapted, CallError, Fatal, Request, TooLong
from burnish.providers.compatible.failures import Failure
from burnish.providers.compatible.routes import Route
from burnish.providers.compatible.wire import TOP_TOKENS
from burnish.task.model_spec import ModelSpec

Body = dict[str, Any]

_CAP_NAMES = ("max_tokens", "max_completion_tokens")
_RESERVED = {"model", "messages", "prompt", "n", "stream", "temperature", "top_p", *_CAP_NAMES}
_OPTIONAL = ("logprobs", "top_p", "temperature")  # where a refusal names two, the first goes
_LEAST_ROOM = 256  # with less room than this for a reply, the prompt is too long

_OVERFLOW_CODES = r"context_length_exceeded|exceed_context_size|string_above_max_length|request_too_large"
_OVERFLOW = (
    r"context (length|window|size|limit)|(prompt|input|request|messages?) (is |are )?too (long|large)"
    r"|reduce the length|maximum (model|allowed|prompt) length|input token count.{0,40}exceeds"
    r"|`inputs` (tokens|must have)|tokens must be at least 1, got -"
)
_CONTEXT = r"(?:context length (?:is|of)|must be <=|\d \+ \d+ >|\blimit) (\d{1,9})"
_PROMPT = (
    r"(?<!at least )(?<!bound for )\b(\d{1,9}) "
    r"(?:in the messages|in your prompt|of text input|(?:input|`inputs`) tokens|tokens from the input|\+ \d)"
)
_UNSUPPORTED = r"unsupported|not support|unrecognized|unknown|unexpected|not (permitted|allowed)|instead"
_TOO_LARGE = r"too (large|high|big)|at most|less than|greater than|maximum|range|exceed|limited|<="
_NAMES_N = r"(?<![\w\\])n(?!\w)|n_cmpl|candidate|one completion choice"


class Dialect:
    def __init__(self, spec: ModelSpec, route: Route) -> None:
        if reserved := sorted(_RESERVED & spec.extra.keys()):
            raise InputError(
                f"`extra` cannot set {reserved[0]!r}. "
                "Remove it; temperature, top_p and max_tokens are settings of their own."
            )
        self.honours_n = route.provider.honours_n
        self._spec, self._route = spec, route
        self._chat = spec.api == "chat"
        self._first_cap_name = self._cap_name = route.provider.cap_name if self._chat else "max_tokens"
        self._dropped: set[str] = set()
        self._ceiling: int | None = None  # the model's own limit on output
        self._room: dict[Messages, int] = {}  # for prompts that leave less than the cap

    def write(self, request: Request, n: int) -> Body:
        body = {**self._spec.extra, "model": self._route.model}
        if self._chat:
            body["messages"] = as_dicts(request.messages)
        else:
            body["prompt"] = as_text(request.messages)
        cap = min(request.max_tokens, self._ceiling or request.max_tokens)
        body[self._cap_name] = min(cap, self._room.get(request.messages, cap)) if self._room else cap
        if n > 1 and self.honours_n:
            body["n"] = n
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.top_p is not None:
            body["top_p"] = request.top_p
        if request.schema is not None:
            schema = json.loads(request.schema)
            described = {"name": "response", "schema": schema, "strict": _is_closed(schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": described}
        if request.options and (style := self._route.provider.logprobs) != "none":
            if self._chat and style == "flag":
                body |= {"logprobs": True, "top_logprobs": TOP_TOKENS}
            else:
                body["logprobs"] = 5 if self._route.provider.hosted else TOP_TOKENS
        for field in self._dropped:
            body.pop(field, None)
        return body

    def learn(self, failure: Failure, request: Request, sent: Body, said: str) -> CallError | None:
        """The error for a failure that the request itself caused, or None. `said` is safe to show."""
        name = self._spec.model
        cap_name = next(field for field in _CAP_NAMES if field in sent)
        invalid = failure.status in (200, 400, 416, 422)

        def names(pattern: str) -> bool:
            return bool(re.search(pattern, failure.param or "") or failure.says(pattern))

        if _overflows(failure):
            return self._fit(failure, request, sent[cap_name]) or TooLong(
                f"The prompt is too long for {name} ({said})."
            )
        if invalid and names(r"max_(completion_|new_|output_)?tokens|maxOutputTokens"):
            if failure.says(_UNSUPPORTED) and cap_name == self._first_cap_name and self._chat:
                self._cap_name = next(other for other in _CAP_NAMES if other != cap_name)
                return Adapted(f"{name} refuses {cap_name}, so the cap is sent as {self._cap_name}.")
            if failure.says(_TOO_LARGE) and (cap := sent[cap_name]) > _LEAST_ROOM:
                numbers = map(int, re.findall(r"(?<![\w.-])\d{3,9}(?![\w-])", failure.message))
                return self._lower(max((x for x in numbers if _LEAST_ROOM <= x < cap), default=cap // 2))
        if invalid and "response_format" in sent and names(r"response.?format|schema|grammar"):
            return Fatal(f"{name} refused the response schema ({said}). Change the schema or the model.")
        # `n` goes first, since "n must be 1 at temperature 0" is no reason to change the temperature.
        refusal = invalid or (failure.status in (403, 500, 501) and failure.says(_UNSUPPORTED))
        if "n" in sent and (invalid or failure.status in (500, 501)) and names(_NAMES_N):
            return self.give_up_n()
        if refusal:
            for field in _OPTIONAL:
                if field in sent and names(field.replace("_", "_?")):
                    self._dropped |= {field, "top_logprobs"} if field == "logprobs" else {field}
                    return Adapted(f"{name} refuses {field}, so its calls go without that setting.")
        return None

    def give_up_n(self) -> Adapted:
        self.honours_n = False
        return Adapted(f"{self._spec.model} refused a call for several samples, so each gets its own call.")

    def _fit(self, failure: Failure, request: Request, cap: int) -> Adapted | None:
        """Lower the cap, where that and not the prompt is what overflows the context or a rate limit."""
        if not (found := failure.says(_CONTEXT)):
            return None
        context = int(found[1])
        if prompt := failure.says(_PROMPT):
            room = context - int(prompt[1])
        elif total := failure.says(r", requested (\d{1,9})"):
            room = cap - (int(total[1]) - context)
        elif failure.says(rf"\b{cap} output tokens"):  # vLLM stops counting the prompt once it overflows
            room = cap // 2
        else:
            return None
        if not _LEAST_ROOM <= room < cap:
            return None
        if cap >= context:  # no prompt at all would fit
            return self._lower(context // 2)
        self._room[request.messages] = min(room, self._room.get(request.messages, room))
        return Adapted(
            f"Some prompts leave {self._spec.model} less room than max_tokens, so they get a lower cap."
        )

    def _lower(self, ceiling: int) -> Adapted:
        self._ceiling = min(ceiling, self._ceiling or ceiling)
        return Adapted(
            f"{self._spec.model} refuses so large a max_tokens, so it is lowered to {self._ceiling:,}."
        )


def _overflows(failure: Failure) -> bool:
    if failure.status == 429:  # one request that is larger than a minute's allowance never gets through
        return bool(failure.says("request too large"))
    worded = failure.says(_OVERFLOW) and not failure.crowded
    return bool(failure.status == 413 or re.search(_OVERFLOW_CODES, failure.codes) or worded)


def _is_closed(schema: Any) -> bool:
    """Whether every object lists and requires all its keys. OpenAI enforces such a schema, and no other."""
    if isinstance(schema, list):
        return all(map(_is_closed, schema))
    if not isinstance(schema, dict):
        return True
    if schema.get("type") == "object" and (
        schema.get("additionalProperties") is not False
        or set(schema.get("required", ())) != set(schema.get("properties", ()))
    ):
        return False
    return all(map(_is_closed, schema.values()))
