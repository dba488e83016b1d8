"""Anthropic's Messages API, at Anthropic, on Bedrock or on Vertex."""

import json
import os
from typing import TYPE_CHECKING, Any, ClassVar

from burnish.core.messages import Image, Message, Part, Status, ToolCall
from burnish.providers.backend import Fatal, Request
from burnish.providers.caching import mark
from burnish.providers.native.backend import Completion, NativeBackend
from burnish.providers.remote.prices import Bill
from burnish.providers.remote.reading import make_reply, read_functions
from burnish.task.model_spec import Effort

if TYPE_CHECKING:
    import anthropic
    import httpx2

Fields = dict[str, Any]

_ENDINGS: dict[str | None, Status] = {
    "max_tokens": "truncated",
    "model_context_window_exceeded": "truncated",
    "refusal": "refused",
    "schema_enforcement_failed": "refused",
}
_TOOL_CHOICES = {"none": {"type": "none"}, "required": {"type": "any"}}
_THINKING = ("thinking", "redacted_thinking")


class MessagesBackend(NativeBackend):
    unsupported = ("temperature", "top_p", "logprobs")
    field_names: ClassVar = {
        "cap": r"^max_tokens",
        "schema": r"output_config\.format|[Ss]chema",
        "reasoning": r"thinking|effort",
        "prompt caching": "cache_control",
        "tool_choice": "tool_choice",
        "stop": "stop_sequences",
    }
    error_codes: ClassVar = {
        "context_length_exceeded": "^prompt is too long|exceed context limit",
        "credit_balance_exhausted": "credit balance is too low|reached your specified .{0,20}usage limits",
        "model_not_found": "^model: ",
    }

    def _connect(self, http: httpx2.AsyncClient) -> None:
        import anthropic

        from burnish.providers.native.http import NO_KEY

        route, key = self._route, self._access.key
        shared: Fields = {
            "http_client": http,
            "timeout": http.timeout,
            "max_retries": 0,
            "open_telemetry": False,
        }
        self._client: Any
        if route.provider.id == "vertex":
            region = os.environ.get("CLOUD_ML_REGION") or os.environ.get("GOOGLE_CLOUD_LOCATION") or "global"
            project = os.environ.get("ANTHROPIC_VERTEX_PROJECT_ID") or os.environ.get("GOOGLE_CLOUD_PROJECT")
            if project:
                shared["project_id"] = project
            self._client = anthropic.AsyncAnthropicVertex(region=region, **shared)
        elif route.provider.id == "bedrock" and route.matches(r"^anthropic\.[^:]+$"):
            self._client = anthropic.AsyncAnthropicBedrockMantle(api_key=key, **shared)
        elif route.provider.id == "bedrock":  # an id with a region or a version is the older runtime's
            self._client = anthropic.AsyncAnthropicBedrock(api_key=key, **shared)
        elif route.key_env == "ANTHROPIC_AUTH_TOKEN":
            self._client = anthropic.AsyncAnthropic(auth_token=key, base_url=self._address, **shared)
        else:
            self._client = anthropic.AsyncAnthropic(api_key=key or NO_KEY, base_url=self._address, **shared)

    async def _send(self, request: Request) -> Completion:
        try:
            settings = decoding_fields(request.reasoning, request.schema)
        except ValueError as error:
            raise Fatal(f"{self.name} cannot take the response schema. {error}") from None
        if request.tools:
            settings["tools"] = [
                {"name": name, "description": description, "input_schema": parameters}
                for name, description, parameters in read_functions(request.tools)
            ]
            if choice := request.tool_choice:
                settings["tool_choice"] = _TOOL_CHOICES.get(choice, {"type": "tool", "name": choice})
        if stops := [stop for stop in request.stop if stop.strip()]:  # it refuses one that is all white space
            settings["stop_sequences"] = stops
        message = await self._client.messages.create(
            model=self._route.model,
            max_tokens=request.max_tokens,
            extra_body=self._spec.extra or None,
            **_conversation(request),
            **settings,
        )
        completion = _read(message)
        if request.schema and _is_json_mode(request.schema):
            return completion._replace(
                notices=(f"{self.name} has no JSON mode, so its calls go without it.",)
            )
        if request.schema and settings["output_config"]["format"]["schema"] != json.loads(request.schema):
            fitted = f"The schema was fitted to the rules of {self.name}, as Anthropic's SDK does it."
            return completion._replace(notices=(fitted,))
        return completion


def decoding_fields(reasoning: Effort | None, schema: str | None) -> Fields:
    """The arguments of `messages.create` for these settings."""
    fields: Fields = {}
    output: Fields = {}
    if reasoning == "none":
        fields["thinking"] = {"type": "disabled"}
    elif reasoning:
        fields["thinking"] = {"type": "adaptive"}
        output["effort"] = "low" if reasoning == "minimal" else reasoning
    if schema and not _is_json_mode(schema):
        from anthropic import transform_schema

        output["format"] = {"type": "json_schema", "schema": transform_schema(json.loads(schema))}
    if output:
        fields["output_config"] = output
    return fields


def _is_json_mode(schema: str) -> bool:
    """Whether any object will do. Fitted to Anthropic's rules, such a schema would allow only `{}`."""
    return bool(json.loads(schema) == {"type": "object"})


def _conversation(request: Request) -> Fields:
    messages, last_fixed = mark(request)
    system, turns = [], []
    for index, message in enumerate(messages):
        blocks = _blocks(message)
        if index == last_fixed:
            blocks[0]["cache_control"] = {"type": "ephemeral"}
        if message.role == "system":
            system += blocks
        else:
            role = "assistant" if message.role == "assistant" else "user"
            turns.append({"role": role, "content": blocks or [{"type": "text", "text": "(empty)"}]})
    return {"system": system, "messages": turns} if system else {"messages": turns}


def _blocks(message: Message) -> list[Fields]:
    """A reply's signed thinking must come back before the calls that it led to. Blank text is refused."""
    blocks = []
    for part in message.parts:
        if isinstance(part, ToolCall) and part.state:
            blocks += json.loads(part.state)
    return blocks + [_block(part) for part in message.parts if not isinstance(part, str) or part.strip()]


def _block(part: Part) -> Fields:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    if isinstance(part, Image):
        return {
            "type": "image",
            "source": {"type": "base64", "media_type": part.media_type, "data": part.data},
        }
    if isinstance(part, ToolCall):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": json.loads(part.arguments)}
    return {"type": "tool_result", "tool_use_id": part.call_id, "content": part.text}


def _read(message: anthropic.types.Message) -> Completion:
    thinking = [block.to_dict() for block in message.content if block.type in _THINKING]
    text, calls = "", list[ToolCall]()
    for block in message.content:
        if block.type == "text":
            text += block.text
        elif block.type == "tool_use":
            state = json.dumps(thinking) if thinking and not calls else ""
            calls.append(ToolCall(block.id, block.name, json.dumps(block.input, ensure_ascii=False), state))
    reply = make_reply(text, _ENDINGS.get(message.stop_reason), tuple(calls))
    return Completion(reply, _bill(message.usage) if message.usage else None, bool(thinking))


def _bill(usage: anthropic.types.Usage) -> Bill:
    """This API leaves the cache's tokens out of `input_tokens`."""
    cached = usage.cache_read_input_tokens or 0
    written = usage.cache_creation_input_tokens or 0
    thinking = usage.output_tokens_details.thinking_tokens if usage.output_tokens_details else 0
    return Bill(usage.input_tokens + cached + written, usage.output_tokens, cached, written, thinking or 0)
