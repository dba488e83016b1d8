"""Runs cells on a Ray cluster. A worker gets a cell and its budget, and sends back events and a result."""

import asyncio
import logging
import os
import queue
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from burnish.bench.cell import Cell, Json, Lost
from burnish.bench.grid import Runner, here
from burnish.core.errors import BurnishError, InputError
from burnish.core.events import Event, Listener, Notice, Progress
from burnish.core.usage import Budget


@contextmanager
def on_ray(address: str) -> Iterator[tuple[Runner, int]]:
    """A runner, and how many cells the cluster takes at once: one for each CPU."""
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise InputError("--ray needs Ray. Install burnish with its extra `ray`.") from None
    try:
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise BurnishError(f"Cannot join the Ray cluster at {address}: {error}") from error
    try:
        yield _Workers(ray).run, max(1, int(ray.cluster_resources().get("CPU", 1)))
    finally:
        ray.shutdown()


class _Workers:
    """They are actors, since a client (ray://) cannot run a task that streams its messages."""

    def __init__(self, ray: ModuleType) -> None:
        self._ray = ray
        # Never restarted: Ray's own retry would hand the cell its whole budget a second time.
        self._actor = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Worker)
        self._idle: list[Any] = []
        self._starting = 0

    async def run(self, cell: Cell, budget: Budget, emit: Listener) -> Json:
        errors = self._ray.exceptions
        worker = self._idle.pop() if self._idle else self._actor.remote()
        try:
            await self._start(worker, cell, budget)
            while not isinstance(message := await worker.next.remote(), dict | BurnishError):
                emit(message)
        except errors.RayTaskError as error:
            self._ray.kill(worker)
            raise BurnishError(f"The worker failed: {error.cause!r}. Does it have this burnish?") from error
        except errors.RayError as error:
            raise Lost("Its worker died.") from error
        if self._starting:  # another may be waiting for its CPU
            self._ray.kill(worker)
        else:
            self._idle.append(worker)
        if isinstance(message, BurnishError):
            raise message
        return message

    async def _start(self, worker: Any, cell: Cell, budget: Budget) -> None:
        self._starting += 1
        try:
            await worker.start.remote(cell, budget)
        finally:
            self._starting -= 1


class _Worker:
    """Runs a cell, and hands over its messages one at a time."""

    def start(self, cell: Cell, budget: Budget) -> None:
        self._messages = _work(cell, budget)

    def next(self) -> Any:
        return next(self._messages)


def _work(cell: Cell, budget: Budget) -> Iterator[Any]:
    """On the worker: the cell's notices and its spending as they happen, then its result or its error."""
    events: queue.SimpleQueue[Event | None] = queue.SimpleQueue()
    with ThreadPoolExecutor(1) as thread:
        done = thread.submit(asyncio.run, here(cell, budget, events.put))
        done.add_done_callback(lambda _: events.put(None))
        progress = None
        while (event := events.get()) is not None:
            if isinstance(event, Notice):
                yield event
            progress = event if isinstance(event, Progress) else progress
            if progress and events.empty():  # only the latest matters
                yield progress
                progress = None
    if progress:
        yield progress
    try:
        yield done.result()
    except BurnishError as error:
        yield error
