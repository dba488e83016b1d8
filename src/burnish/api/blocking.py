"""The plain form of an async function."""

import asyncio
import functools
import gc
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

_COLLECT_AFTER = 50_000  # new objects


def blocking[**Arguments, Value](
    function: Callable[Arguments, Coroutine[Any, Any, Value]],
) -> Callable[Arguments, Value]:
    """It also works inside a running loop, as in a notebook."""

    @functools.wraps(function)
    @_collecting_seldom()
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        if not _in_loop():
            return asyncio.run(_interruptible(function(*args, **kwargs), signal.getsignal(signal.SIGINT)))
        started: Future[asyncio.Task[Any]] = Future()

        async def run() -> Value:
            started.set_result(task := asyncio.create_task(function(*args, **kwargs)))
            return await task

        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(asyncio.run, run())
            try:
                return done.result()
            finally:
                if not done.done():  # interrupted, so let the run save its state
                    started.result().get_loop().call_soon_threadsafe(started.result().cancel)

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """By default the garbage collector takes a fifth of a run's CPU time, and stalls every call."""
    usual = gc.get_threshold()[0]
    if raised := 0 < usual < _COLLECT_AFTER:  # else the caller has chosen, or another run is under way
        gc.set_threshold(_COLLECT_AFTER)
    try:
        yield
    finally:
        if raised:
            gc.set_threshold(usual)


async def _interruptible[Value](work: Coroutine[Any, Any, Value], callers: Any) -> Value:
    """asyncio defers Ctrl-C to the next wait, but reading a large file comes before the first."""
    if callers is not signal.default_int_handler or threading.current_thread() is not threading.main_thread():
        return await work
    restore = functools.partial(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, callers))
    at_first_wait = asyncio.get_running_loop().call_soon(restore)
    try:
        return await work
    finally:
        at_first_wait.cancel()


def _in_loop() -> bool:
    try:
        return asyncio.get_running_loop().is_running()
    except RuntimeError:
        return False
