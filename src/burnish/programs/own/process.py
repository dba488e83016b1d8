"""Runs a user's command once: text in, text out, and no process left behind."""

import asyncio
import os
import signal
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from burnish.core.errors import InputError
from burnish.programs.call import ProgramFailed

MOST_OUTPUT_BYTES = 2**20
_MOST_LOG_BYTES = 64 * 2**20  # of standard error, of which only the end is kept
_KEPT_LOG_BYTES = 2000
_SUPERVISOR = Path(__file__).with_name("supervisor.py")
_STANDARD_OUTPUT = 1
# The proxy stands in for these providers, so a program has no use for their real credentials.
_WITHHELD = (
    *("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS"),
)


async def run_process(command: str, given: str, environment: Mapping[str, str], folder: Path | None) -> str:
    """Run a shell command with `given` on its standard input, and return its standard output.

    Args:
        command: As the user wrote it.
        given: The text to send.
        environment: Variables to set, beside the user's own.
        folder: Where to run it; None for the current folder.

    Raises:
        ProgramFailed: It crashed, or wrote far too much.
    """
    if sys.platform == "win32":
        raise InputError("--run needs Linux or macOS. Use WSL, or pass a Python function as `program`.")
    inherited = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    loop = asyncio.get_running_loop()
    lifeline, held_end = os.pipe()
    with os.fdopen(held_end, "wb") as held:
        try:
            transport, output = await loop.subprocess_exec(
                _Output,
                *(sys.executable, "-I", "-S", str(_SUPERVISOR), str(lifeline), command),
                env={**inherited, **environment},
                cwd=folder,
                pass_fds=[lifeline],
                start_new_session=True,  # Ctrl-C is for burnish, which then ends the program
            )
        except OSError as error:
            raise ProgramFailed(f"The program could not be started: {error}") from None
        finally:
            os.close(lifeline)
        try:
            standard_input = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
            standard_input.write(given.encode(errors="replace"))
            standard_input.write_eof()
            await output.ended.wait()
        finally:
            held.close()
            await output.exited.wait()
            transport.close()
    return output.text(transport.get_returncode() or 0)


class _Output(asyncio.SubprocessProtocol):
    """Collects what a process writes, up to a limit."""

    def __init__(self) -> None:
        self.ended = asyncio.Event()  # all of it has come, or too much
        self.exited = asyncio.Event()
        self._answer = bytearray()
        self._log_end = b""
        self._log_bytes = 0
        self._flood: str | None = None

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if self._flood:
            return
        if fd == _STANDARD_OUTPUT:
            self._answer += data
        else:
            self._log_end = (self._log_end + data)[-_KEPT_LOG_BYTES:]
            self._log_bytes += len(data)
        if len(self._answer) > MOST_OUTPUT_BYTES:
            self._flood = f"{MOST_OUTPUT_BYTES >> 20} MB to standard output, which is for its answer alone"
        elif self._log_bytes > _MOST_LOG_BYTES:
            self._flood = f"{_MOST_LOG_BYTES >> 20} MB to standard error"
        if self._flood:
            self.ended.set()

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()

    def text(self, status: int) -> str:
        """The answer, given the status that the process exited with."""
        if self._flood:
            cause = f"The program wrote over {self._flood}."
        elif status - 128 in signal.valid_signals():
            cause = f"The program exited with status {status} ({signal.strsignal(status - 128)})."
        elif status:
            cause = f"The program exited with status {status}."
        else:
            return self._answer.decode("utf-8-sig", errors="replace")
        raise ProgramFailed(f"{cause}\n{self._log_end.decode(errors='replace')}".strip())
