"""The keys that replies are stored under.

Released runs and caches are found by these. So a new field of a request must leave the key as it is while
that field is unset; tests/stored holds every release to that.
"""

import hashlib
import json
from collections.abc import Sequence

from burnish.core.messages import Message
from burnish.providers.backend import Request


def request_keys(model: str, request: Request, seed: int, phase: str, indices: Sequence[int]) -> list[bytes]:
    """One key for each sample. A sampled reply belongs to its seed and phase; a greedy one serves all."""
    draw = None if request.temperature == 0 else (seed, phase)
    messages = [_message(message) for message in request.messages]
    decoding = (request.max_tokens, request.temperature, request.top_p, request.schema, request.pattern)
    content = json.dumps([model, messages, request.row, request.options, decoding, draw])
    return [digest(f"{content}{index}") for index in indices]


def digest(content: str) -> bytes:
    return hashlib.blake2b(content.encode(), digest_size=20).digest()


def _message(message: Message) -> tuple[str, object]:
    if isinstance(message.content, str):
        return message.role, message.content
    return message.role, [(type(part).__name__, part) for part in message.parts]
