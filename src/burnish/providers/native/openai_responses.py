"""OpenAI's Responses API, at OpenAI, on Azure or on Bedrock."""

import json
from typing import TYPE_CHECKING, Any, ClassVar

from burnish.core.messages import Image, Message, Reply, Status, ToolCall, ToolResult
from burnish.providers.backend import Request, Transient
from burnish.providers.caching import mark
from burnish.providers.native.backend import Completion, NativeBackend
from burnish.providers.remote.failures import read_failure
from burnish.providers.remote.prices import Bill
from burnish.providers.remote.reading import make_reply, read_functions, storable
from burnish.providers.remote.schemas import can_be_strict
from burnish.providers.weighing import TOP_TOKENS

if TYPE_CHECKING:
    import httpx2
    from openai.types import responses

Fields = dict[str, Any]


class ResponsesBackend(NativeBackend):
    least_cap = 16
    field_names: ClassVar = {
        "cap": "^max_output_tokens",
        "schema": r"^text\.format",
        "temperature": "^temperature",
        "top_p": "^top_p",
        "reasoning": "^reasoning",
        "logprobs": "logprobs|^include",
        "prompt caching": "prompt_cache",
        "flex": "^service_tier",
        "tool_choice": "^tool_choice",
    }

    def _connect(self, http: httpx2.AsyncClient) -> None:
        import openai

        from burnish.providers.native.http import NO_KEY

        where: Fields = {"api_key": self._access.key or NO_KEY, "base_url": self._address}
        if self._route.provider.id == "bedrock":
            from openai.providers import bedrock

            where = {"provider": bedrock(api_key=self._access.key)}
        self._client = openai.AsyncOpenAI(http_client=http, timeout=http.timeout, max_retries=0, **where)

    async def _send(self, request: Request) -> Completion:
        response = await self._client.responses.create(
            model=self._route.model,
            max_output_tokens=max(request.max_tokens, self.least_cap),
            store=False,  # or OpenAI keeps the rows for a month
            extra_body=self._spec.extra or None,
            **self._input(request),
            **_settings(request),
        )
        if response.error:
            failure = read_failure(200, {}, {"error": response.error.to_dict()}, "")
            if failure.ending is None:
                raise Transient(f"{self._address} failed ({self._quote(failure)}).", billed=True)
            return Completion(Reply("", failure.ending), _bill(response))
        notices = []
        if request.schema and not can_be_strict(json.loads(request.schema)):
            notices.append(f"The schema breaks the rules of strict mode, so {self.name} may depart from it.")
        if request.max_tokens < self.least_cap and not request.options:
            notices.append(f"{self.name} takes no max_tokens under {self.least_cap}, so it gets that.")
        return Completion(_reply(response, request.options), _bill(response), notices=tuple(notices))

    def _input(self, request: Request) -> Fields:
        messages, last_fixed = mark(request) if self._route.cache_marks else (request.messages, None)
        items = []
        for index, message in enumerate(messages):
            items += _items(message, ends_fixed_text=index == last_fixed)
        if last_fixed is None:
            return {"input": items}
        # Without this mode, each row would be written to the cache too, at a premium.
        return {"input": items, "prompt_cache_options": {"mode": "explicit"}}


def _settings(request: Request) -> Fields:
    fields: Fields = {}
    if request.temperature is not None:
        fields["temperature"] = request.temperature
    if request.top_p is not None:
        fields["top_p"] = request.top_p
    if request.reasoning:
        fields["reasoning"] = {"effort": request.reasoning}
    if request.flex:
        fields["service_tier"] = "flex"
    if request.schema:
        schema = json.loads(request.schema)
        form = {"type": "json_schema", "name": "response", "schema": schema, "strict": can_be_strict(schema)}
        fields["text"] = {"format": form}
    if request.tools:
        fields["tools"] = [
            {
                "type": "function",
                "name": name,
                "description": description,
                "parameters": parameters,
                "strict": can_be_strict(parameters),
            }
            for name, description, parameters in read_functions(request.tools)
        ]
        if choice := request.tool_choice:
            named = {"type": "function", "name": choice}
            fields["tool_choice"] = choice if choice in ("none", "required") else named
    if request.options:
        fields["include"] = ["message.output_text.logprobs"]
        fields["top_logprobs"] = TOP_TOKENS
    return fields


def _items(message: Message, *, ends_fixed_text: bool) -> list[Fields]:
    """A tool's call and its result are items of their own, beside the message."""
    if isinstance(message.content, str) and not ends_fixed_text:
        return [{"role": message.role, "content": message.content}]
    before: list[Fields] = []
    content: list[Fields] = []
    calls: list[Fields] = []
    for part in message.parts:
        if isinstance(part, ToolCall):
            before += json.loads(part.state or "[]")
            calls.append(
                {"type": "function_call", "call_id": part.id, "name": part.name, "arguments": part.arguments}
            )
        elif isinstance(part, ToolResult):
            before.append({"type": "function_call_output", "call_id": part.call_id, "output": part.text})
        elif isinstance(part, Image):
            content.append({"type": "input_image", "image_url": part.url, "detail": "auto"})
        else:
            content.append({"type": "input_text", "text": part})
    if not content:
        return before + calls
    if message.role == "assistant":  # its text cannot be given as input parts
        return [*before, {"role": "assistant", "content": message.text}, *calls]
    if ends_fixed_text:
        content[0]["prompt_cache_breakpoint"] = {"mode": "explicit"}
    return [*before, {"role": "user" if message.role == "tool" else message.role, "content": content}]


def _reply(response: responses.Response, options: tuple[str, ...]) -> Reply:
    text, calls = "", list[ToolCall]()
    reasoning: list[object] = []  # since the last call; it goes back with the next
    first_tokens: list[tuple[str, float]] = []
    for item in response.output:
        if item.type == "reasoning" and item.encrypted_content:
            reasoning.append(item.to_dict(exclude_none=True))
        elif item.type == "function_call":
            state = json.dumps(reasoning) if reasoning else ""
            calls.append(ToolCall(item.call_id, item.name, item.arguments, state))
            reasoning = []
        elif item.type == "message" and item.phase != "commentary":
            for part in item.content:
                if part.type == "refusal":
                    return Reply(storable(part.refusal), "refused")
                if part.logprobs and not text:
                    first_tokens = [(top.token, top.logprob) for top in part.logprobs[0].top_logprobs]
                text += part.text
    ending: Status | None = None
    if response.status == "incomplete":
        filtered = response.incomplete_details and response.incomplete_details.reason == "content_filter"
        ending = "filtered" if filtered else "truncated"
    return make_reply(text, ending, tuple(calls), options, first_tokens)


def _bill(response: responses.Response) -> Bill | None:
    if (usage := response.usage) is None:
        return None
    read, written = usage.input_tokens_details, usage.output_tokens_details  # a gateway may leave these out
    return Bill(
        input=usage.input_tokens,
        output=usage.output_tokens,
        cached=(read and read.cached_tokens) or 0,
        written=(read and read.cache_write_tokens) or 0,
        reasoning=(written and written.reasoning_tokens) or 0,
        tier=response.service_tier,
    )
