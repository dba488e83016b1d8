"""Runs generations one at a time on the plain pipeline, for a model that the batched one gets wrong."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple


class Output(NamedTuple):
    """One sequence, with the fields of the batched pipeline's own outputs."""

    generated_ids: list[int]
    score: float
    finish_reason: Any


class Unbatched:
    """Has the methods of `Batcher`.

    Args:
        pipeline: An `LLMPipeline`.
    """

    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        self._worker = ThreadPoolExecutor(1)
        self._closed = False

    def submit(self, tokens: Sequence[int], config: Any) -> Future[list[Any]]:
        return self._worker.submit(self._generate, tokens, config)

    def close(self) -> None:
        """Waits for the step under way, because the engine aborts a process that exits during one."""
        self._closed = True
        self._worker.shutdown(cancel_futures=True)

    def _generate(self, tokens: Sequence[int], config: Any) -> list[Output]:
        import numpy as np
        from openvino import Tensor
        from openvino_genai import StreamingStatus

        def stop_if_closed(_: str) -> Any:
            return StreamingStatus.CANCEL if self._closed else StreamingStatus.RUNNING

        # The pipeline takes a streamer only for a single sequence.
        single = config.num_return_sequences == 1 and config.num_beams == 1
        streamer = {"streamer": stop_if_closed} if single else {}
        result = self._pipeline.generate(Tensor(np.array([tokens], dtype=np.int64)), config, **streamer)
        return list(map(Output, result.tokens, result.scores, result.finish_reasons, strict=True))
