"""A run's events on standard error: one live line on a terminal, and plain lines when piped."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout

from rich.live import Live
from rich.text import Text

from burnish.cli.terminal import Terminal, printable, typed
from burnish.core.events import Estimate, Event, Leader, Listener, Notice, Progress, Stage
from burnish.report.phrases import count, describe_estimate, describe_usage

_PIPED_EVERY = 20.0  # seconds
_SPINNER = "|/-\\"
_FEWEST_TO_TIME = 50  # calls
_FRAMES = 4  # a second


class Watcher:
    def __init__(self) -> None:
        self.terminal = Terminal(stderr=True)
        self.live = self.terminal.attended and self.terminal.console.is_interactive
        self._estimate: Estimate | None = None
        self._said: list[str] = []
        self._leader: Leader | None = None
        self._progress: Progress | None = None
        self._stage = "Starting"
        self._began: float | None = None
        self._printed = time.monotonic()

    def __call__(self, event: Event) -> None:
        match event:
            case Progress():
                self._progress, now = event, time.monotonic()
                self._began = self._began or now
                if now - self._printed > _PIPED_EVERY and not self.live:
                    self._printed = now
                    self.terminal.say(self.status())
            case Notice(text):
                self.terminal.say(text, "dim")
            case Estimate():
                self._tell_estimate(event)
            case Stage(title):
                self._stage = title
            case Leader():
                if self._leader and self._leader.model != event.model:
                    self.terminal.say(f"\nNow for {event.model}:")
                self._leader = event
                self.terminal.say(f"Round {event.round}: the best prompt scores {_on_search_rows(event)}.")

    def _tell_estimate(self, estimate: Estimate) -> None:
        """Lines that have not changed since the last estimate are not said again."""
        self._estimate = estimate
        lines = describe_estimate(estimate, "Estimate" if estimate.measured else "First guess").splitlines()
        self.terminal.say(
            "\n".join([lines[0], *(line for line in lines[1:] if line not in self._said)]), "dim"
        )
        self._said = lines

    def status(self) -> str:
        stage, progress = self._stage, self._progress
        parts = ["Scoring" if progress and stage == "Starting" else stage]
        left = self._seconds_left()
        if left > 90:
            parts.append(f"about {left / 60:.0f} min left")
        elif left >= 5:
            parts.append(f"about {left:.0f} s left")
        if progress:
            parts.append(describe_usage(progress.spent))
        return printable(" · ".join(parts))

    def _seconds_left(self) -> float:
        """Going by the pace so far. It is 0 or less while there is no telling."""
        estimate, progress = self._estimate, self._progress
        if not (estimate and progress and self._began):
            return 0.0
        sent = progress.answered - progress.stored
        if sent < _FEWEST_TO_TIME:
            return 0.0
        return (estimate.usage.calls - progress.answered) * (time.monotonic() - self._began) / sent

    def frame(self) -> Text:
        """The spinner shows life during a long call."""
        spinner = _SPINNER[int(time.monotonic() * _FRAMES) % len(_SPINNER)]
        line = Text(f"{spinner} {self.status()}", style="bold")
        line.truncate(self.terminal.console.width - 1, overflow="ellipsis")
        return line

    def interrupted(self) -> None:
        if leader := self._leader:
            self.terminal.quote(f"The best so far ({_on_search_rows(leader)}; not tested):", leader.prompt)
        if self._estimate and self._estimate.run_dir:
            self.terminal.say(
                f"\nAll answers so far are saved. Go on with: burnish resume {typed(self._estimate.run_dir)}"
            )


@contextmanager
def watching() -> Iterator[Listener]:
    watcher = Watcher()
    live = Live(
        console=watcher.terminal.console,
        get_renderable=watcher.frame,
        refresh_per_second=_FRAMES,
        transient=True,
        redirect_stdout=False,
    )
    try:
        # A user's metric may print, and standard output is for the result alone.
        with live if watcher.live else nullcontext(), redirect_stdout(sys.stderr):
            yield watcher
    except KeyboardInterrupt:
        watcher.interrupted()
        raise


def _on_search_rows(leader: Leader) -> str:
    return f"{leader.score:.1%} on {count(leader.rows, 'search row')}"
