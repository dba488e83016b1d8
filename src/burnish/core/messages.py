"""What models read and write."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Speaker = Literal["system", "user", "assistant", "tool"]
Status = Literal["ok", "truncated", "empty", "refused", "filtered", "too_long", "failed"]
IMAGE_MARKER = re.compile(r"(image:[0-9a-f]{16})")


class Image(NamedTuple):
    media_type: str  # such as image/png
    data: str  # in base64
    size: tuple[int, int] | None = None  # width and height in pixels, where they are known

    @property
    def marker(self) -> str:
        """What stands for it in a text. It is a hash of the content, so it gives away no file's name."""
        return f"image:{hashlib.blake2b(self.data.encode(), digest_size=8).hexdigest()}"

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.data}"


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: str  # JSON, as the model wrote it
    state: str = ""  # what the provider wants back with the call, such as its signed reasoning


class ToolResult(NamedTuple):
    call_id: str
    text: str


Part = str | Image | ToolCall | ToolResult


class Message(NamedTuple):
    """One turn of a conversation. Most are plain text, so `content` may be a string instead of parts."""

    role: Speaker
    content: str | tuple[Part, ...]

    @property
    def parts(self) -> tuple[Part, ...]:
        return (self.content,) if isinstance(self.content, str) else self.content

    @property
    def images(self) -> tuple[Image, ...]:
        if isinstance(self.content, str):
            return ()
        return tuple(part for part in self.content if isinstance(part, Image))

    @property
    def text(self) -> str:
        """The parts that are text, joined."""
        if isinstance(self.content, str):
            return self.content
        return "".join(part for part in self.content if isinstance(part, str))


Messages = tuple[Message, ...]


@dataclass(frozen=True, slots=True)
class Reply:
    """What came of one request."""

    text: str  # without the model's reasoning; for `too_long` and `failed`, the cause
    status: Status = "ok"
    logprobs: tuple[float, ...] | None = None  # one for each of the request's options
    tool_calls: tuple[ToolCall, ...] = ()

    @property
    def answered(self) -> bool:
        """Whether the model got to answer."""
        return self.status not in ("too_long", "failed")

    @property
    def cut_before_answer(self) -> bool:
        """Whether the output cap ended it before it held any text, as when reasoning takes the whole cap."""
        return self.status == "truncated" and not (self.text.strip() or self.tool_calls)


def user_message(text: str, images: Sequence[Image] = ()) -> Message:
    """A message with each image where the text has its marker, or else at the end."""
    if not images:
        return Message("user", text)
    by_marker = {image.marker: image for image in images}
    pieces = IMAGE_MARKER.split(text)
    pieces += [marker for marker in by_marker if marker not in pieces]
    return Message("user", tuple(by_marker.get(piece, piece) for piece in pieces if piece.strip()))


def has_images(messages: Messages) -> bool:
    return any(message.images for message in messages)


def as_text(messages: Messages) -> str:
    """For a model that takes no roles."""
    return "\n\n".join(message.text for message in messages)


def as_dicts(messages: Messages) -> list[dict[str, Any]]:
    """In the layout of OpenAI's Chat Completions, which chat templates take too."""
    dicts = []
    for message in messages:
        if isinstance(message.content, str):
            dicts.append({"role": message.role, "content": message.content})
        else:
            dicts += _parts_as_dicts(message)
    return dicts


def _parts_as_dicts(message: Message) -> list[dict[str, Any]]:
    """That layout keeps tool calls apart from the content, and gives each result a message of its own."""
    content: list[dict[str, Any]] = []
    calls, dicts = [], []
    for part in message.parts:
        if isinstance(part, str):
            content.append({"type": "text", "text": part})
        elif isinstance(part, Image):
            content.append({"type": "image_url", "image_url": {"url": part.url}})
        elif isinstance(part, ToolCall):
            function = {"name": part.name, "arguments": part.arguments}
            calls.append({"id": part.id, "type": "function", "function": function})
        else:
            dicts.append({"role": "tool", "tool_call_id": part.call_id, "content": part.text})
    own: dict[str, Any] = {"role": message.role, "content": content or None}
    if calls:
        own["tool_calls"] = calls
    return [*dicts, own] if content or calls else dicts
