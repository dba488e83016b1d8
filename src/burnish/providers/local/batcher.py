"""Keeps the embedded engine's batch full, from a thread of its own."""

import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from itertools import count
from typing import Any

BLOCK = 32  # tokens; the engine caches prefixes in blocks of this size
_LULL = 0.003  # seconds without a new generation, after which no more are expected


@dataclass(eq=False)
class Generation:
    tokens: Sequence[int]
    config: Any  # the engine's GenerationConfig
    outputs: Future[list[Any]] = field(default_factory=Future)  # empty if the prompt did not fit in memory
    handle: Any = None
    prefixes: frozenset[int] = frozenset()  # a hash of the prompt up to the end of each whole block


class Batcher:
    def __init__(self, pipeline: Any) -> None:
        self._pipeline = pipeline
        self._inbox: queue.SimpleQueue[Generation | None] = queue.SimpleQueue()
        self._waiting: list[Generation] = []
        self._running: list[Generation] = []
        self._cached: set[int] = set()
        self._ids = count()
        self._stirring = False  # a generation has just come or gone, so callers are likely to send more
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def submit(self, tokens: Sequence[int], config: Any) -> Future[list[Any]]:
        prefixes = [0]
        for end in range(BLOCK, len(tokens), BLOCK):
            prefixes.append(hash((prefixes[-1], *tokens[end - BLOCK : end])))
        generation = Generation(tokens, config, prefixes=frozenset(prefixes[1:]))
        self._inbox.put(generation)
        return generation.outputs

    def close(self) -> None:
        """Waits for the step under way, because the engine aborts a process that exits during one."""
        self._inbox.put(None)
        self._thread.join()

    def _run(self) -> None:
        while self._receive():
            try:
                self._admit()
                if self._running:
                    self._pipeline.step()
                self._collect()
            except Exception as error:
                for generation in self._running:
                    generation.handle.cancel()
                for generation in self._running + self._waiting:
                    if not generation.outputs.done():
                        generation.outputs.set_exception(error)
                self._running, self._waiting = [], []

    def _receive(self) -> bool:
        """Take in new generations. False once the batcher is closed.

        A step holds the interpreter's lock. Without a lull between steps, callers would wait one step for
        each write to the journal, and their generations would trickle in too slowly to fill a batch.
        """
        while True:
            busy = self._running or self._waiting
            try:
                generation = self._inbox.get(timeout=_LULL * self._stirring if busy else None)
            except queue.Empty:
                self._stirring = False
                return True
            if generation is None:
                return False
            self._stirring = True
            if generation.outputs.set_running_or_notify_cancel():
                self._waiting.append(generation)

    def _admit(self) -> None:
        """Hold back a generation whose start another is reading, so that it finds that start cached."""
        import numpy as np
        from openvino import Tensor

        for generation in self._running:
            if generation.prefixes and generation.handle.can_read():
                self._remember(generation)
        being_read = {prefix for generation in self._running for prefix in generation.prefixes} - self._cached
        for generation in list(self._waiting):
            if being_read.isdisjoint(generation.prefixes):
                self._waiting.remove(generation)
                tokens = Tensor(np.array([generation.tokens], dtype=np.int64))
                try:
                    generation.handle = self._pipeline.add_request(next(self._ids), tokens, generation.config)
                except RuntimeError as error:
                    generation.outputs.set_exception(error)
                    continue
                being_read |= generation.prefixes - self._cached
                self._running.append(generation)

    def _collect(self) -> None:
        for generation in list(self._running):
            if (status := generation.handle.get_status().name) != "RUNNING":
                self._running.remove(generation)
                self._remember(generation)
                self._stirring = True
                generation.outputs.set_result(generation.handle.read_all() if status == "FINISHED" else [])
        if not self._running and not self._waiting:
            self._cached.clear()  # the engine may evict any of them before the next batch

    def _remember(self, generation: Generation) -> None:
        self._cached |= generation.prefixes
        generation.prefixes = frozenset()
