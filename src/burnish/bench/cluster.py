"""Runs cells on a Ray cluster. A worker gets a cell and its budget, and sends back events and a result."""

import asyncio
import logging
import os
import queue
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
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
    # Ray's own retry would hand the cell its whole budget a second time.
    task = ray.remote(num_cpus=1, max_retries=0, scheduling_strategy="SPREAD")(_work)

    async def run(cell: Cell, budget: Budget, emit: Listener) -> Json:
        try:
            async for reference in task.remote(cell, budget):
                if isinstance(message := await reference, BurnishError):
                    raise message
                if isinstance(message, dict):
                    return message
                emit(message)
        except ray.exceptions.RayTaskError as error:
            raise BurnishError(f"The worker failed: {error.cause!r}. Does it have this burnish?") from error
        except ray.exceptions.RayError as error:
            raise Lost("Its worker died.") from error
        raise Lost("Its worker sent no result.")

    try:
        yield run, max(1, int(ray.cluster_resources().get("CPU", 1)))
    finally:
        ray.shutdown()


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
