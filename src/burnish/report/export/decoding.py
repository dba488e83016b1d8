"""The target's settings as they were scored, in each tool's own words."""

import json
import re
from typing import Any

from pydantic import Field

from burnish.core.errors import InputError
from burnish.core.results import Record
from burnish.providers.native.anthropic_messages import decoding_fields
from burnish.providers.native.gemini import thinking_level
from burnish.providers.remote.schemas import response_format
from burnish.task.model_spec import Effort

Fields = dict[str, Any]

# Anthropic requires a cap, and its SDK refuses one much above this unless the reply is streamed.
_ANTHROPIC_CAP = 16_000


class Decoding(Record):
    """The settings that the target was scored with. Each is None where it was left to the model."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    response_schema: dict[str, Any] | None = None
    reasoning: Effort | None = None
    tools: list[Fields] | None = Field(default=None, exclude=True)  # a result holds them once, as `tools`

    @property
    def sampling(self) -> Fields:
        return self.model_dump(include={"temperature", "top_p", "max_tokens"}, exclude_none=True)


def for_openai(decoding: Decoding, model: str) -> Fields:
    """Arguments of `chat.completions.create`. OpenAI names the cap otherwise than its imitators."""
    fields = decoding.sampling
    if "max_tokens" in fields and model.startswith(("openai:", "azure:")):
        fields["max_completion_tokens"] = fields.pop("max_tokens")
    if decoding.reasoning:
        fields["reasoning_effort"] = decoding.reasoning
    if decoding.response_schema:
        fields["response_format"] = response_format(decoding.response_schema)
    if decoding.tools:
        fields["tools"] = decoding.tools
    return fields


def for_anthropic(decoding: Decoding) -> Fields:
    """Arguments of `messages.create`, which takes no temperature or top_p."""
    schema = json.dumps(decoding.response_schema) if decoding.response_schema else None
    try:
        fields = decoding_fields(decoding.reasoning, schema)
    except ValueError as error:
        raise InputError(f"Anthropic's API cannot take the response schema. {error}") from None
    if decoding.tools:
        fields["tools"] = [_for_anthropic(tool["function"]) for tool in decoding.tools]
    return {"max_tokens": decoding.max_tokens or _ANTHROPIC_CAP, **fields}


def _for_anthropic(function: Fields) -> Fields:
    schema = function.get("parameters", {"type": "object"})
    return {"name": function["name"], "description": function.get("description", ""), "input_schema": schema}


def for_langchain(decoding: Decoding, model: str) -> Fields:
    """Arguments of `init_chat_model`. Each provider's class has its own for reasoning."""
    if model.startswith("anthropic:"):
        return for_anthropic(decoding.model_copy(update={"response_schema": None, "tools": None}))
    fields = decoding.sampling
    if decoding.reasoning == "none" and model.startswith("gemini:"):
        fields["thinking_budget"] = 0
    elif decoding.reasoning and model.startswith("gemini:"):
        fields["thinking_level"] = thinking_level(decoding.reasoning).lower()
    elif decoding.reasoning:
        fields["reasoning_effort"] = decoding.reasoning
    return fields


def titled(schema: Fields) -> Fields:
    """LangChain needs a title, and makes a function's name of it."""
    title = re.sub(r"[^A-Za-z\d_-]+", "_", str(schema.get("title", ""))).strip("_")
    return schema | {"title": title or "response"}


def for_promptfoo(decoding: Decoding, provider: str) -> Fields:
    """The `config` of this provider, or of any OpenAI-compatible one."""
    if provider == "anthropic":
        fields = for_anthropic(decoding)
        output = fields.pop("output_config", {})
        if "format" in output:
            fields["output_format"] = output["format"]
        if "effort" in output:
            fields["effort"] = output["effort"]
        return fields
    if provider == "gemini":
        return _for_promptfoo_gemini(decoding)
    if provider == "openai:responses":
        fields = for_openai(decoding, "") | {"store": False}  # or OpenAI keeps the rows for a month
        if "max_tokens" in fields:
            fields["max_output_tokens"] = fields.pop("max_tokens")
        if "reasoning_effort" in fields:
            fields["reasoning"] = {"effort": fields.pop("reasoning_effort")}
        return fields
    # promptfoo reads one name of the cap for reasoning models, and the other for the rest.
    return decoding.sampling | for_openai(decoding, f"{provider}:")


def _for_promptfoo_gemini(decoding: Decoding) -> Fields:
    names = {"top_p": "topP", "max_tokens": "maxOutputTokens"}
    fields = {names.get(name, name): value for name, value in decoding.sampling.items()}
    if decoding.tools:
        fields["tools"] = decoding.tools  # promptfoo turns OpenAI's layout into Gemini's
    generation: Fields = {}
    if decoding.response_schema:  # `responseSchema` takes only a subset of JSON Schema
        generation = {"responseMimeType": "application/json", "responseJsonSchema": decoding.response_schema}
    if decoding.reasoning == "none":
        generation["thinkingConfig"] = {"thinkingBudget": 0}
    elif decoding.reasoning:
        generation["thinkingConfig"] = {"thinkingLevel": thinking_level(decoding.reasoning)}
    if generation:
        fields["generationConfig"] = generation
    return fields
