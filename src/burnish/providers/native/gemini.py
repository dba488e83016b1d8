"""Gemini's own API, at Google AI or on Vertex."""

import base64
import json
import os
from typing import TYPE_CHECKING, Any, ClassVar

from burnish.core.messages import Image, Messages, Part, Reply, Status, ToolCall
from burnish.providers.backend import Request, Transient
from burnish.providers.native.backend import Completion, NativeBackend
from burnish.providers.remote.prices import Bill
from burnish.providers.remote.reading import make_reply, read_functions
from burnish.providers.weighing import TOP_TOKENS
from burnish.task.model_spec import Effort

if TYPE_CHECKING:
    import httpx2
    from google.genai import types

Fields = dict[str, Any]

_FILTERS = ("SAFETY", "RECITATION", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "MODEL_ARMOR", "IMAGE_SAFETY")
_ENDINGS: dict[str, Status] = {
    **dict.fromkeys(("MAX_TOKENS", "CONTINUATION"), "truncated"),
    **dict.fromkeys(_FILTERS, "filtered"),
    **dict.fromkeys(("LANGUAGE", "MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL"), "refused"),
}
_TOOL_CHOICES: dict[str, Fields] = {"none": {"mode": "NONE"}, "required": {"mode": "ANY"}}


class GeminiBackend(NativeBackend):
    field_names: ClassVar = {
        "cap": "(?i)max_?output_?tokens",
        "schema": "(?i)response_?(json_?)?schema",
        "temperature": "temperature",
        "top_p": "(?i)top_?p",
        "reasoning": "(?i)thinking",
        "logprobs": "(?i)logprobs",
        "flex": "(?i)service_?tier",
        "stop": "(?i)stop_?sequences",
    }
    error_codes: ClassVar = {
        "context_length_exceeded": "input token count.{0,40}exceeds",
        "insufficient_quota": r"\blimit: 0(?![\d.]\d)",
        "model_not_found": r"^models/\S+ is not found",
    }

    def _connect(self, http: httpx2.AsyncClient) -> None:
        from google import genai

        from burnish.providers.native.http import NO_KEY

        options = genai.types.HttpOptions(
            httpx_async_client=http,
            timeout=int(self._spec.time_limit * 1000),
            retry_options=genai.types.HttpRetryOptions(attempts=1),
            extra_body=self._spec.extra or None,
        )
        if self._route.provider.id == "vertex":
            # Given these, the SDK keeps them in the path at a gateway's address too.
            project, location = (
                os.environ.get("GOOGLE_CLOUD_PROJECT"),
                os.environ.get("GOOGLE_CLOUD_LOCATION"),
            )
            self._client = genai.Client(
                vertexai=True, project=project, location=location or "global", http_options=options
            )
        else:
            options.base_url = self._address
            self._client = genai.Client(
                vertexai=False, api_key=self._access.key or NO_KEY, http_options=options
            )

    async def _send(self, request: Request) -> Completion:
        from google.genai import types

        response = await self._client.aio.models.generate_content(
            model=self._route.model,
            contents=[types.Content.model_validate(turn) for turn in _contents(request.messages)],
            config=types.GenerateContentConfig(**_config(request)),
        )
        bill = _bill(response.usage_metadata)
        if response.candidates:
            return Completion(_reply(response.candidates[0], request.options), bill)
        if response.prompt_feedback and response.prompt_feedback.block_reason:
            return Completion(Reply("", "filtered"), bill)
        raise Transient(f"{self._address} sent a reply with no candidate.", billed=True)


def thinking_level(effort: Effort) -> str:
    """Gemini's name for an effort other than none."""
    return "XHIGH" if effort == "max" else effort.upper()


def _config(request: Request) -> Fields:
    config: Fields = {
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        # Either would make further calls, which no budget had reserved.
        "automatic_function_calling": {"disable": True},
        "automatic_continuation": False,
    }
    if system := [message.text for message in request.messages if message.role == "system"]:
        config["system_instruction"] = "\n\n".join(system)
    if request.reasoning == "none":
        config["thinking_config"] = {"thinking_budget": 0}
    elif request.reasoning:
        config["thinking_config"] = {"thinking_level": thinking_level(request.reasoning)}
    if request.flex:
        config["service_tier"] = "flex"
    if request.schema:
        config["response_mime_type"] = "application/json"
        if (schema := json.loads(request.schema)) != {"type": "object"}:  # which is plain JSON mode
            config["response_json_schema"] = schema
    if request.tools:
        declarations = [
            {"name": name, "description": description, "parameters_json_schema": parameters}
            for name, description, parameters in read_functions(request.tools)
        ]
        config["tools"] = [{"function_declarations": declarations}]
        if choice := request.tool_choice:
            calling = _TOOL_CHOICES.get(choice, {"mode": "ANY", "allowed_function_names": [choice]})
            config["tool_config"] = {"function_calling_config": calling}
    if request.stop:
        config["stop_sequences"] = list(request.stop)
    if request.options:
        config["response_logprobs"] = True
        config["logprobs"] = TOP_TOKENS
    return config


def _contents(messages: Messages) -> list[Fields]:
    names: dict[str, str] = {}  # of the functions, by the call's id, since a result must name its function
    contents = []
    for message in messages:
        names |= {part.id: part.name for part in message.parts if isinstance(part, ToolCall)}
        if message.role != "system":
            parts = [_part(part, names) for part in message.parts]
            contents.append({"role": "model" if message.role == "assistant" else "user", "parts": parts})
    return contents


def _part(part: Part, names: dict[str, str]) -> Fields:
    if isinstance(part, str):
        return {"text": part}
    if isinstance(part, Image):
        return {"inline_data": {"mime_type": part.media_type, "data": base64.b64decode(part.data)}}
    if isinstance(part, ToolCall):
        call = {"id": part.id, "name": part.name, "args": json.loads(part.arguments)}
        return {"function_call": call, "thought_signature": base64.b64decode(part.state) or None}
    result = {"id": part.call_id, "name": names[part.call_id], "response": {"output": part.text}}
    return {"function_response": result}


def _reply(candidate: types.Candidate, options: tuple[str, ...]) -> Reply:
    text, calls = "", list[ToolCall]()
    for part in (candidate.content and candidate.content.parts) or ():
        if call := part.function_call:
            arguments = json.dumps(call.args or {}, ensure_ascii=False)
            signature = base64.b64encode(part.thought_signature or b"").decode()
            calls.append(ToolCall(call.id or f"call_{len(calls)}", call.name or "", arguments, signature))
        elif part.text and not part.thought:
            text += part.text
    first_tokens = []
    if candidate.logprobs_result and candidate.logprobs_result.top_candidates:
        for top in candidate.logprobs_result.top_candidates[0].candidates or ():
            first_tokens.append((top.token or "", top.log_probability or 0.0))
    ending = _ENDINGS.get(candidate.finish_reason.name) if candidate.finish_reason else None
    return make_reply(text, ending, tuple(calls), options, first_tokens)


def _bill(usage: types.GenerateContentResponseUsageMetadata | None) -> Bill | None:
    """This API counts the thinking apart from the reply."""
    if usage is None or not usage.prompt_token_count:
        return None
    thinking = usage.thoughts_token_count or 0
    return Bill(
        input=usage.prompt_token_count + (usage.tool_use_prompt_token_count or 0),
        output=(usage.candidates_token_count or 0) + thinking,
        cached=usage.cached_content_token_count or 0,
        reasoning=thinking,
        tier=usage.service_tier.value if usage.service_tier else None,
    )
