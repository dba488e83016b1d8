"""The target's settings as they were scored, in each API's own words."""

import json
from typing import Any

from burnish.core.results import Record
from burnish.providers.backend import Request
from burnish.providers.compatible.dialect import Dialect
from burnish.providers.compatible.routes import find_route
from burnish.task.model_spec import ModelSpec

Fields = dict[str, Any]


class Decoding(Record):
    """None: it was left to the model."""

    temperature: float | None = None
    top_p: float | None = None
    max_tokens: int | None = None
    response_schema: dict[str, Any] | None = None

    @property
    def sampling(self) -> Fields:
        return self.model_dump(exclude={"response_schema"}, exclude_none=True)


def for_openai(decoding: Decoding, model: str) -> Fields:
    """Written by the code that writes a run's requests. OpenAI names the cap otherwise than its imitators."""
    own = model.startswith(("openai:", "azure:"))
    spec = ModelSpec(model="openai:any" if own else "any@http://localhost/v1")
    schema = json.dumps(decoding.response_schema) if decoding.response_schema else None
    request = Request((), decoding.max_tokens or 0, decoding.temperature, decoding.top_p, schema)
    body = Dialect(spec, find_route(spec)).write(request, 1)
    unset = () if decoding.max_tokens else ("max_tokens", "max_completion_tokens")
    return {name: value for name, value in body.items() if name not in ("model", "messages", *unset)}


def for_anthropic(decoding: Decoding) -> Fields:
    form = {"type": "json_schema", "schema": decoding.response_schema}
    return decoding.sampling | ({"output_config": {"format": form}} if decoding.response_schema else {})


def for_promptfoo(decoding: Decoding, provider: str) -> Fields:
    if provider == "anthropic":
        fields = for_anthropic(decoding)
        form = fields.pop("output_config", None)
        return fields | ({"output_format": form["format"]} if form else {})
    if provider == "gemini":
        names = {"top_p": "topP", "max_tokens": "maxOutputTokens"}
        fields = {names.get(name, name): value for name, value in decoding.sampling.items()}
        form = {"response_mime_type": "application/json", "response_schema": decoding.response_schema}
        return fields | ({"generationConfig": form} if decoding.response_schema else {})
    # promptfoo reads one name of the cap for reasoning models, and the other for the rest.
    return decoding.sampling | for_openai(decoding, f"{provider}:")
