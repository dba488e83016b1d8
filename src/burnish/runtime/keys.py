"""The keys that replies are stored under.

Released runs and caches are found by these. So a new field of a request must leave the key as it is while
that field is unset; tests/stored holds every release to that.
"""

import hashlib
import json
from collections.abc import Sequence

from burnish.core.messages import Image, Message, Part
from burnish.providers.backend import Request

Draw = tuple[int, str] | None
"""The seed and the phase that a reply belongs to; None where the model gives one reply to all."""


def request_keys(model: str, request: Request, draw: Draw, indices: Sequence[int]) -> list[bytes]:
    """One key for each sample.

    Args:
        model: The backend's identity.
        request: What is asked. A cap that nobody chose is no part of the key, since it cuts no stored reply.
        draw: Tells apart the samples of different seeds and phases.
        indices: The samples' numbers.
    """
    messages = [_message(message) for message in request.messages]
    cap = None if request.default_cap else request.max_tokens
    decoding = (cap, request.temperature, request.top_p, request.schema, request.pattern)
    parts: list[object] = [model, messages, request.row, request.options, decoding, draw]
    if request.reasoning or request.tools:
        parts.append((request.reasoning, request.tools))
    if request.tool_choice or request.stop:
        parts.append({"tool_choice": request.tool_choice, "stop": request.stop})
    content = json.dumps(parts)
    return [digest(f"{content}{index}") for index in indices]


def digest(content: str) -> bytes:
    return hashlib.blake2b(content.encode(), digest_size=20).digest()


def _message(message: Message) -> tuple[str, object]:
    if isinstance(message.content, str):
        return message.role, message.content
    return message.role, [_part(part) for part in message.parts]


def _part(part: Part) -> tuple[str, object]:
    if isinstance(part, Image):
        return "Image", digest(part.data).hex()
    return type(part).__name__, part
