"""Writes requests as one server accepts them, and learns that from its refusals.

Each lesson removes a field, lowers a number or is taught once, so retrying after one cannot loop.
A refusal is judged against the body that was sent: a call that was in flight learns the same lesson.
"""

import json
import re
from collections import defaultdict
from typing import Any

from burnish.core.messages import Message, Messages, as_dicts, as_text, has_images
from burnish.providers.backend import Adapted, CallError, Fatal, Request, TooLong
from burnish.providers.caching import mark
from burnish.providers.remote.backend import service_tier
from burnish.providers.remote.failures import Failure
from burnish.providers.remote.routes import Route
from burnish.providers.remote.schemas import can_be_strict, response_format
from burnish.task.model_spec import Effort, ModelSpec

Body = dict[str, Any]

_CAP_NAMES = ("max_tokens", "max_completion_tokens")
# Fields that a call can go without, each with a regex for a refusal that names it. Of two, the first goes.
_OPTIONAL = {
    "prompt_cache_options": "prompt_cache",
    "service_tier": "service_?tier|flex",
    "chat_template_kwargs": "chat_template_kwargs",
    "logprobs": "logprobs",
    "top_p": "top_?p",
    "temperature": "temperature",
    "reasoning_effort": "reasoning|thinking",
    "reasoning": "reasoning",
    "thinking": "thinking",
    "tool_choice": "tool_choice",
    "stop": r"\bstop\b|stop_?[sS]equences",
}
_CACHE_MARKS = {
    "openai": {"prompt_cache_breakpoint": {"mode": "explicit"}},
    "anthropic": {"cache_control": {"type": "ephemeral"}},
}
_LEAST_ROOM = 256  # with less room than this for a reply, the prompt is too long
_FEW_TOP_TOKENS = 5  # all that some deployments, and the hosted Completions APIs, report

_CONTEXT = r"(?:context length (?:is|of)|must be <=|\d \+ \d+ >|\blimit) (\d{1,9})"
_PROMPT = (
    r"(?<!at least )(?<!bound for )\b(\d{1,9}) "
    r"(?:in the messages|in your prompt|of text input|(?:input|`inputs`) tokens|tokens from the input|\+ \d)"
)
_UNSUPPORTED = r"unsupported|not support|unrecognized|unknown|unexpected|not (permitted|allowed)|instead"
_TOO_LARGE = r"too (large|high|big)|at most|less than|greater than|maximum|range|exceed|limited|<="
_NO_SCHEMAS = r"response_format type is unavailable|json_schema.{0,40}(not supported|unsupported)"
_NAMES_CAP = r"max_(completion_|new_|output_)?tokens|maxOutputTokens"
_NAMES_N = r"(?<![\w\\])n(?!\w)|n_cmpl|candidate|one completion choice"


class Dialect:
    """How one server wants its requests.

    Args:
        spec: The model, as the user described it.
        route: Says whose server it is, and so what is known of it before the first call.
    """

    def __init__(self, spec: ModelSpec, route: Route) -> None:
        provider = route.provider
        self.honours_n = provider.honours_n
        self._spec = spec
        self._route = route
        self._chat = spec.api != "completion"
        self._first_cap_name = provider.cap_name if self._chat else "max_tokens"
        self._cap_name = self._first_cap_name
        self._tier = service_tier(spec, route)
        self._schemas = provider.schemas
        self._top_tokens = provider.top_tokens
        self._marks = route.cache_marks
        self.dropped: dict[Effort | None, set[str]] = defaultdict(set)  # fields, by the request's effort
        self._model_cap: int | None = None  # the model's own limit on output
        self._room: dict[Messages, int] = {}  # for prompts that leave less than the cap

    def write(self, request: Request, n: int, host: str | None = None) -> Body:
        """The body of a call.

        Args:
            request: What is asked.
            n: The samples that are wanted.
            host: The one that a router is to use.
        """
        body = {**self._spec.extra, "model": self._route.model}
        if self._chat:
            body |= self._messages(request)
        elif request.tools or has_images(request.messages):
            raise Fatal(f"{self._spec.model} takes no tools or images with `api: completion`. Remove that.")
        else:
            body["prompt"] = as_text(request.messages)
        body[self._cap_name] = self._cap(request)
        if n > 1 and self.honours_n:
            body["n"] = n
        if request.temperature is not None:
            body["temperature"] = request.temperature
        if request.top_p is not None:
            body["top_p"] = request.top_p
        if request.reasoning is not None:
            body |= self._reasoning(request.reasoning)
        if request.schema is not None:
            body["response_format"] = self._response_format(request.schema)
        if request.tools is not None:
            body["tools"] = json.loads(request.tools)
            if choice := request.tool_choice:
                named = {"type": "function", "function": {"name": choice}}
                body["tool_choice"] = choice if choice in ("none", "required") else named
        if request.stop:
            body["stop"] = list(request.stop)
        if request.options:
            body |= self._logprobs()
        if self._tier:
            body["service_tier"] = self._tier
        if self._route.provider.id == "openrouter":
            body["provider"] = _routing(request, host) | body.get("provider", {})
        for field in self.dropped[request.reasoning]:
            body.pop(field, None)
        return body

    def changes(self, request: Request) -> tuple[str, ...]:
        """What `write` changes in this request without having been refused."""
        if request.options and self._route.provider.logprobs == "none":
            return (f"{self._spec.model} does not take logprobs, so its calls go without that setting.",)
        if request.reasoning and self._route.provider.id == "anthropic":
            return (f"{self._spec.model} ignores reasoning in this API. Set `api: native` for it.",)
        if request.schema is None:
            return ()
        if self._schemas == "json_object":
            return (f"{self._spec.model} enforces no schema, so the schema is added to the system message.",)
        if self._route.provider.hosted and not can_be_strict(json.loads(request.schema)):
            return (f"The schema breaks the rules of strict mode, so {self._spec.model} may depart from it.",)
        return ()

    def learn(self, failure: Failure, request: Request, sent: Body, said: str) -> CallError | None:
        """The error for a failure that the request itself caused, or None.

        Args:
            failure: What the server answered.
            request: What was asked.
            sent: The body that it was written as.
            said: The server's words, safe to show.
        """
        name = self._spec.model
        invalid = failure.status in (200, 400, 416, 422)
        if failure.overflows:
            shorter = self._fit(failure, request, cap_in(sent))
            return shorter or TooLong(f"The prompt is too long for {name} ({said}).")
        if invalid and _names(failure, _NAMES_CAP) and (lesson := self._learn_cap(failure, sent)):
            return lesson
        if invalid and "response_format" in sent and _names(failure, r"response.?format|schema|grammar"):
            if sent["response_format"].get("type") == "json_schema" and failure.says(_NO_SCHEMAS):
                self._schemas = "json_object"
                return Adapted(*self.changes(request))
            return Fatal(f"{name} refused the response schema ({said}). Change the schema or the model.")
        # `n` goes first, since "n must be 1 at temperature 0" is no reason to change the temperature.
        if "n" in sent and (invalid or failure.status in (500, 501)) and _names(failure, _NAMES_N):
            return self.give_up_n()
        if invalid or (failure.status in (403, 500, 501) and failure.says(_UNSUPPORTED)):
            return self._drop_named_field(failure, sent, self.dropped[request.reasoning])
        return None

    def give_up_n(self) -> Adapted:
        self.honours_n = False
        return Adapted(f"{self._spec.model} refused a call for several samples, so each gets its own call.")

    def _cap(self, request: Request) -> int:
        cap = min(request.max_tokens, self._model_cap or request.max_tokens)
        if self._room:
            cap = min(cap, self._room.get(request.messages, cap))
        return cap

    def _messages(self, request: Request) -> Body:
        marks = None if "prompt_cache_options" in self.dropped[request.reasoning] else self._marks
        messages, index = mark(request) if marks else (request.messages, None)
        fields: Body = {}
        if marks and index is not None:
            [marked] = as_dicts((Message(messages[index].role, messages[index].parts),))
            marked["content"][0] |= _CACHE_MARKS[marks]
            fields["messages"] = [*as_dicts(messages[:index]), marked, *as_dicts(messages[index + 1 :])]
            if marks == "openai":  # or each row would be written to the cache too, at a premium
                fields["prompt_cache_options"] = {"mode": "explicit"}
        else:
            fields["messages"] = as_dicts(messages)
        if request.schema is not None and self._schemas == "json_object":
            fields["messages"] = _with_schema(fields["messages"], request.schema)
        return fields

    def _reasoning(self, effort: Effort) -> Body:
        provider = self._route.provider.id
        if provider == "openrouter":
            return {"reasoning": {"effort": effort}}
        if provider == "deepseek" and effort == "none":
            return {"thinking": {"type": "disabled"}}
        if not provider:  # vLLM and llama-server leave it to the chat template
            return {"reasoning_effort": effort, "chat_template_kwargs": {"enable_thinking": effort != "none"}}
        return {"reasoning_effort": effort}

    def _response_format(self, schema_text: str) -> Body:
        if self._schemas == "ignored":
            raise Fatal(f"{self._spec.model} ignores a schema in this API. Set `api: native` for it.")
        if self._schemas == "json_object":
            return {"type": "json_object"}
        return response_format(json.loads(schema_text))

    def _logprobs(self) -> Body:
        provider = self._route.provider
        if provider.logprobs == "none":
            return {}
        if provider.logprobs == "count":
            return {"logprobs": self._top_tokens}
        if self._chat:
            return {"logprobs": True, "top_logprobs": self._top_tokens}
        return {"logprobs": _FEW_TOP_TOKENS if provider.hosted else self._top_tokens}

    def _learn_cap(self, failure: Failure, sent: Body) -> Adapted | None:
        if failure.says(_UNSUPPORTED) and self._chat and self._first_cap_name in sent:
            [self._cap_name] = [other for other in _CAP_NAMES if other != self._first_cap_name]
            name = self._spec.model
            return Adapted(f"{name} refuses {self._first_cap_name}, so the cap is sent as {self._cap_name}.")
        if failure.says(_TOO_LARGE) and (cap := failure.lower_cap(cap_in(sent))):
            return self._lower(cap)
        return None

    def _drop_named_field(self, failure: Failure, sent: Body, dropped: set[str]) -> Adapted | None:
        name = self._spec.model
        too_many = _names(failure, "top_logprobs") and failure.says(_TOO_LARGE)
        if too_many and sent.get("top_logprobs", 0) > _FEW_TOP_TOKENS:
            self._top_tokens = _FEW_TOP_TOKENS
            return Adapted(f"{name} gives the probabilities of only {_FEW_TOP_TOKENS} tokens.")
        named = [field for field, pattern in _OPTIONAL.items() if field in sent and _names(failure, pattern)]
        if not named:
            return None
        field = failure.param if failure.param in named else named[0]
        dropped.add(field)
        if field == "logprobs":
            dropped.add("top_logprobs")
        return Adapted(f"{name} refuses {field}, so its calls go without that setting.")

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

    def _lower(self, cap: int) -> Adapted:
        self._model_cap = min(cap, self._model_cap or cap)
        return Adapted(
            f"{self._spec.model} refuses so large a max_tokens, so it is lowered to {self._model_cap:,}."
        )


def cap_in(body: Body) -> int:
    return int(body.get("max_tokens") or body["max_completion_tokens"])


def _names(failure: Failure, pattern: str) -> bool:
    return bool(re.search(pattern, failure.param or "") or failure.says(pattern))


def _routing(request: Request, host: str | None) -> Body:
    """OpenRouter would otherwise use any host, even one that ignores the schema."""
    routing: Body = {}
    if request.schema or request.tools:
        routing["require_parameters"] = True
    if host:
        routing |= {"order": [host], "allow_fallbacks": False}
    return routing


def _with_schema(messages: list[Body], schema: str) -> list[Body]:
    rule = f"Reply with JSON that keeps to this schema: {schema}"
    first, *others = messages
    if first["role"] == "system" and isinstance(first["content"], str):
        return [{"role": "system", "content": f"{first['content']}\n\n{rule}"}, *others]
    return [{"role": "system", "content": rule}, *messages]
