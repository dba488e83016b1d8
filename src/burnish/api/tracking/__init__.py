"""Logs a run to MLflow, from a process of its own.

MLflow takes seconds to import, prints to standard output, is set up through the environment, and can wait
minutes for a server. Apart from the run, it can do none of that to it.
"""

import asyncio
import json
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from burnish.api import runs
from burnish.api.tracking.entries import Entries, Entry
from burnish.core.errors import InputError
from burnish.core.events import Announcer, Event, Leader, Notice
from burnish.run.storage.folder import resume_command
from burnish.run.storage.snapshot import Snapshot

_PATIENCE = 30  # seconds that a finished run waits for MLflow
_PATIENCE_WHEN_STOPPED = 3
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
}


def check_tracker(tracker: str | None) -> None:
    """Before anything is spent, refuse a tracker that could never work."""
    if tracker and not find_spec("mlflow"):
        raise InputError("--track mlflow needs MLflow. Install it with: pip install mlflow-skinny")
    if tracker and not os.environ.get("MLFLOW_TRACKING_URI"):
        raise InputError(
            "--track mlflow needs your server's address. Set MLFLOW_TRACKING_URI, "
            "to http://127.0.0.1:5000 for example."
        )


@asynccontextmanager
async def tracking(tracker: str | None, began: Snapshot, place: Path, emit: Announcer) -> AsyncIterator[None]:
    """Log each round that `emit` announces inside the block, and then the result in the folder `place`."""
    writer = await _start_writer(emit) if tracker else None
    if not writer:
        yield
        return
    entries = Entries(began)

    def send(entry: Entry) -> None:
        assert writer.stdin
        if not writer.stdin.is_closing():
            writer.stdin.write(f"{json.dumps(entry)}\n".encode())  # buffered, so it never waits

    def listen(event: Event) -> None:
        if isinstance(event, Leader):
            send(entries.of_round(event))

    emit.listeners.append(listen)
    try:
        yield
    except BaseException:
        for entry in entries.of_stop():
            send(entry)
        await _finish(writer, _PATIENCE_WHEN_STOPPED)
        raise
    for entry in entries.of_result(runs.load(place)):
        send(entry)
    said = await _finish(writer, _PATIENCE)
    if writer.returncode:
        again = f"{resume_command(place)} --track mlflow"
        said = f"MLflow does not have all of this run ({said}). To send the rest: {again}"
    emit(Notice(said))


async def _start_writer(emit: Announcer) -> asyncio.subprocess.Process | None:
    try:
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", str(Path(__file__).with_name("mlflow_writer.py"))),
            env=_DEFAULTS | dict(os.environ),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
            start_new_session=True,  # so that it outlives Ctrl-C, and can mark the run as stopped
        )
    except (OSError, NotImplementedError) as error:  # the second is for an event loop without processes
        emit(Notice(f"This run is not logged, because MLflow's client could not be started ({error!r})."))
        return None


async def _finish(writer: asyncio.subprocess.Process, seconds: float) -> str:
    """End the writer, and give its last words."""
    try:
        said, _ = await asyncio.wait_for(writer.communicate(), seconds)
    except TimeoutError:
        return f"it was not done after {seconds:g} seconds"
    finally:
        with suppress(ProcessLookupError):
            writer.kill()
        await writer.wait()
    return said.decode(errors="replace").strip() or "its client could not start"
