"""Run many awaitables at once, and blocking functions beside them."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Future


async def gather[Item, Value](
    work: Callable[[Item], Awaitable[Value]], items: Sequence[Item], width: int = 1024
) -> list[Value]:
    """`work` for each item, at most `width` at once, in order.

    After an error no new item is started, but those under way finish: they have been paid for.
    """
    if len(items) == 1:
        return [await work(items[0])]
    results: dict[int, Value] = {}
    errors: list[Exception] = []
    queue = enumerate(items)

    async def worker() -> None:
        for count, (index, item) in enumerate(queue):
            if errors:
                return
            try:
                results[index] = await work(item)
            except Exception as error:
                errors.append(error)
            if count % 64 == 63:
                await asyncio.sleep(0)  # stored replies never yield, and Ctrl-C needs a turn

    async with asyncio.TaskGroup() as workers:
        for _ in range(min(width, len(items))):
            workers.create_task(worker())
    if errors:
        raise errors[0]
    return [results[index] for index in range(len(items))]


async def in_thread[Value](function: Callable[[], Value]) -> Value:
    """Like `asyncio.to_thread`, but a function that hangs cannot keep the process alive after Ctrl-C."""
    future: Future[Value] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except StopIteration:  # a future refuses this one
                future.set_exception(RuntimeError("the function raised StopIteration"))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
