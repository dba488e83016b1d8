"""A program's rollout as the journal keeps it, so that a resume need not run the program again.

A program may have side effects, or put the time of day into its requests. Its recorded calls are asked
again instead, and the journal answers them.
"""

import json
from dataclasses import asdict
from typing import Any, NamedTuple

from burnish.core.messages import Image, Message, Part, Reply, ToolCall, ToolResult
from burnish.programs.call import Call
from burnish.programs.proxy.embeddings import EmbeddingCall

_PARTS = {kind.__name__: kind for kind in (Image, ToolCall, ToolResult)}


class Sent(NamedTuple):
    """A call as it went to the model."""

    call: Call
    model: str | None  # None: the target
    uses: tuple[str, ...]  # the names of the prompts that are in it


class Recording(NamedTuple):
    calls: list[Sent]
    output: str  # if the program failed, its error
    failed: bool
    embedded: list[EmbeddingCall]


def as_reply(recording: Recording) -> Reply:
    """A failure is stored as a failed call is, so that a resume tries again one that stopped the run."""
    calls = [
        (asdict(call) | {"messages": [_write_message(each) for each in call.messages]}, model, uses)
        for call, model, uses in recording.calls
    ]
    stored = json.dumps([calls, recording.output, recording.embedded])
    return Reply(stored, "failed" if recording.failed else "ok")


def read_recording(reply: Reply) -> Recording:
    calls, output, embedded = json.loads(reply.text)
    sent = []
    for fields, model, uses in calls:
        messages = tuple(_read_message(*each) for each in fields["messages"])
        call = Call(**fields | {"messages": messages, "stop": tuple(fields["stop"])})
        sent.append(Sent(call, model, tuple(uses)))
    embedded = [EmbeddingCall(model, tuple(texts), dimensions) for model, texts, dimensions in embedded]
    return Recording(sent, output, reply.status == "failed", embedded)


def _write_message(message: Message) -> tuple[str, object]:
    if isinstance(message.content, str):
        return message.role, message.content
    return message.role, [
        part if isinstance(part, str) else (type(part).__name__, part) for part in message.parts
    ]


def _read_message(role: Any, content: Any) -> Message:
    return Message(role, content if isinstance(content, str) else tuple(map(_read_part, content)))


def _read_part(part: Any) -> Part:
    if isinstance(part, str):
        return part
    kind, fields = part
    fields = [tuple(each) if isinstance(each, list) else each for each in fields]  # JSON has no tuples
    return _PARTS[kind](*fields)
