"""Measures the semantic entropy of a row's outputs while a run goes on."""

import asyncio
import json
from collections.abc import Sequence
from typing import Any

from burnish.core.concurrent import gather, in_thread
from burnish.core.errors import RunStopped
from burnish.core.messages import Message
from burnish.evaluation.evaluator import Variety
from burnish.runtime.model import BoundModel


def variety_by(encoder: BoundModel | str | None, estimator: str) -> Variety:
    """`encoder` is a model at an endpoint, the name of one for this machine, or None for the default."""
    one_at_a_time = asyncio.Lock()  # the other cores belong to the language model

    async def variety(outputs: Sequence[str]) -> tuple[float, Sequence[int]]:
        from burnish.scoring.entropy import entropy_and_groups

        if len(outputs) < 2:
            return 0.0, [0]
        encode = await embed(encoder, outputs) if isinstance(encoder, BoundModel) else encoder
        async with one_at_a_time:
            return await in_thread(lambda: entropy_and_groups(outputs, estimator=estimator, encoder=encode))

    return variety


async def embed(encoder: BoundModel, texts: Sequence[str]) -> Any:
    """Fetch the vectors of these texts, and give a plain function that looks them up."""
    replies = await gather(lambda text: encoder.ask((Message("user", text),)), texts)
    if failed := [reply.text for reply in replies if reply.status != "ok"]:
        raise RunStopped(f"The encoder {encoder.backend.name} gave no vector: {failed[0]}")
    vectors = {text: json.loads(reply.text) for text, reply in zip(texts, replies, strict=True)}
    return lambda wanted: [vectors[text] for text in wanted]
