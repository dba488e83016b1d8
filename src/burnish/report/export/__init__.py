"""A result's prompt in another tool's format."""

from burnish.core.errors import InputError, did_you_mean
from burnish.core.results import Optimization
from burnish.report.export.decoding import Decoding
from burnish.report.export.formats import anthropic, langchain, openai, promptfoo
from burnish.report.export.outline import outline

_WRITERS = {writer.__name__: writer for writer in (openai, anthropic, langchain, promptfoo)}
FORMATS = ("text", *_WRITERS)


def render_export(result: Optimization, decoding: Decoding, format: str, *, candidate: bool = False) -> str:
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}. {did_you_mean(format, FORMATS)}")
    if format == "text":
        return result.candidate if candidate else result.prompt
    messages = result.candidate_messages if candidate else result.messages
    return _WRITERS[format](outline(result, messages), result.model, decoding)
