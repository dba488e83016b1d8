"""A result's prompt in another tool's format."""

from burnish.core.errors import InputError, did_you_mean
from burnish.core.results import Optimization
from burnish.report.export.decoding import Decoding
from burnish.report.export.formats import anthropic, as_json, langchain, openai, promptfoo
from burnish.report.export.outline import outline, read_messages
from burnish.task.chat import prompts_of
from burnish.task.descriptions import with_schema_descriptions, with_tool_descriptions

_WRITERS = {writer.__name__: writer for writer in (openai, anthropic, langchain, promptfoo)}
FORMATS = ("text", *_WRITERS, "json", "diff")


def render_export(result: Optimization, decoding: Decoding, format: str, *, candidate: bool = False) -> str:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {did_you_mean(format, FORMATS)}")
    if format == "text":
        return result.candidate if candidate else result.prompt
    messages = result.candidate_messages if candidate else result.messages
    prompts = result.candidate_prompts if candidate else result.prompts
    if format == "json":
        # A result of 0.1.0 has only messages.
        return as_json(prompts or dict(prompts_of(read_messages(messages))))
    if format == "diff":
        return _diff(result, candidate)
    if result.has_program:
        raise InputError(
            f"Only the program knows how its prompts are sent, so there is no {format} request to write. "
            "Use --format json or diff."
        )
    return _WRITERS[format](outline(result, messages), result.model, _as_scored(result, decoding, prompts))


def _diff(result: Optimization, candidate: bool) -> str:
    if not result.has_program:
        raise InputError("A diff is for the files of a program that --run names. Use --format text.")
    return result.candidate_diff if candidate else result.diff


def _as_scored(result: Optimization, decoding: Decoding, prompts: dict[str, str]) -> Decoding:
    """With the tools, and with the descriptions that these prompts have."""
    tools, schema = result.tools, decoding.response_schema
    return decoding.model_copy(
        update={
            "tools": tools and with_tool_descriptions(tools, prompts),
            "response_schema": schema and with_schema_descriptions(schema, prompts),
        }
    )
