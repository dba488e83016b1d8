"""OpenAI's Embeddings format. A program's index ties it to one encoder, so the target cannot stand in."""

import base64
import re
import struct
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from burnish.core.usage import Usage
from burnish.programs.proxy import wire
from burnish.programs.proxy.wire import Fields

_MODEL_NAME = re.compile(r"[\w./:-]+")  # and no address, since the user's key goes with the call


class EmbeddingCall(NamedTuple):
    model: str  # as the program names it
    texts: tuple[str, ...]
    dimensions: int | None = None


class Vectors(NamedTuple):
    values: list[list[float]]  # one for each text
    usage: Usage


Embed = Callable[[EmbeddingCall], Awaitable[Vectors]]
"""Gets the vectors from the run, journaled and budgeted. It may raise `CallRefused`."""


def read_call(body: Fields) -> EmbeddingCall:
    with wire.reading():
        texts = [body["input"]] if isinstance(body["input"], str) else list(body["input"])
        if any(isinstance(text, int | list) for text in texts):
            raise wire.unsupported(
                "token ids to embed", "Send text. In LangChain, set check_embedding_ctx_length=False."
            )
        if not _MODEL_NAME.fullmatch(body["model"]):
            raise ValueError(f"{body['model']!r:.40} is not a model's name")
        dimensions = wire.count_of(body.get("dimensions"))
        return EmbeddingCall(body["model"], tuple(map(wire.text_of, texts)), dimensions)


def write_reply(body: Fields, vectors: Vectors) -> Fields:
    data = []
    for index, vector in enumerate(vectors.values):
        embedding = _packed(vector) if body.get("encoding_format") == "base64" else vector
        data.append({"object": "embedding", "index": index, "embedding": embedding})
    usage = {"prompt_tokens": vectors.usage.input_tokens, "total_tokens": vectors.usage.input_tokens}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


def _packed(vector: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
