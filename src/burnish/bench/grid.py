"""Runs cells under one budget, and keeps each result as it arrives. Running it again is resuming it."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from pydantic import BaseModel

from burnish.bench.cell import Cell, Json, Lost, Starved
from burnish.core.concurrent import gather
from burnish.core.errors import BurnishError, InputError, RunStopped
from burnish.core.events import Event, Listener, Notice, Progress, Stage
from burnish.core.usage import Budget, Usage
from burnish.runtime.journal import Journal

Runner = Callable[[Cell, Budget, Listener], Awaitable[Json]]

MARGIN = 1.25  # over an estimate, for work that cannot be cut to fit
_UNCAPPED = 10  # with no budget, a cell may still send only this many times the calls expected of it
_STOPS = 3  # in a row, as when a server is down; more would say nothing new
_LOSSES = 3  # of one cell's workers
_LEAST = Usage(1, 1, 0, 1e-9)


class Account(BaseModel):
    """All that is kept of one cell."""

    result: Json | None = None
    spent: Usage = Usage()
    in_doubt: Usage = Usage()  # for calls that may have been under way when an attempt was cut off
    stops: int = 0  # attempts that a model's failure ended
    cut_to: Budget | None = None  # its part of the budget, if it had to shrink to fit that
    cut_under: Budget | None = None  # and the grid's budget then


async def here(cell: Cell, budget: Budget, emit: Listener) -> Json:
    return await cell.work(cell, budget, emit)


@dataclass
class Grid:
    ledger: Journal  # on this machine alone; workers never open it
    budget: Budget
    emit: Listener
    runner: Runner = here
    jobs: int = 1  # cells at once
    in_flight: int = 64  # the most calls that one cell has under way
    cut_short: int = 0  # searches that had to shrink
    unfinished: dict[str, str] = field(default_factory=dict)  # by key: the cell's title, and why

    def __post_init__(self) -> None:
        self._stops = 0
        self._losses: list[str] = []
        stored = self.ledger.db.execute("SELECT name FROM notes").fetchall()
        self._accounts = {key: Account.model_validate(self.ledger.recall(key)) for (key,) in stored}
        self.spent = sum((account.spent for account in self._accounts.values()), Usage())  # in this folder

    @property
    def left(self) -> Budget:
        return self.budget - sum((account.in_doubt for account in self._accounts.values()), self.spent)

    def result(self, cell: Cell) -> Json | None:
        return self._account(cell).result

    async def search(self, cells: Sequence[Cell], afterwards: Usage) -> None:
        """Run cells that shrink to fit their budget. They share what scoring their results will not need."""
        kept = afterwards * MARGIN
        waiting = self._waiting(cells)
        if waiting:
            self.require_room(cells, afterwards)
        waiting += self._worth_repeating(cells, waiting, kept)
        while waiting:
            waiting = await self._pass(waiting, self.left - kept, elastic=True)
        self.cut_short += sum(self._account(cell).cut_to is not None for cell in cells)

    def require_room(self, searches: Sequence[Cell], scoring: Usage) -> None:
        kept = scoring * MARGIN
        if (self.budget - kept).fits(_LEAST * len(searches)) < 1:
            raise InputError(
                f"A budget of {self.budget} leaves nothing to search with: scoring alone needs about "
                f"{kept.calls:,} calls and {kept.tokens:,} tokens. Raise it, or lower --limit."
            )

    async def score(self, cells: Sequence[Cell]) -> None:
        """Run cells of a fixed size. If the budget is short, whole cells are done, in order."""
        waiting = self._waiting(cells)
        while waiting:
            left, count, cost = self.left, 0, Usage()
            while count < len(waiting) and left.fits(cost := cost + waiting[count].cost * MARGIN) >= 1:
                count += 1
            batch, rest = waiting[: count or 1], waiting[count or 1 :]
            again = await self._pass(batch, left, elastic=False)
            waiting = again + rest

    def _account(self, cell: Cell) -> Account:
        return self._accounts.setdefault(cell.key, Account())

    def _waiting(self, cells: Sequence[Cell]) -> list[Cell]:
        """Those that stopped before come last, or they would end each attempt at the same place."""
        waiting = {cell.key: cell for cell in cells if self.result(cell) is None}
        return sorted(waiting.values(), key=lambda cell: self._account(cell).stops)

    def _worth_repeating(self, cells: Sequence[Cell], waiting: list[Cell], kept: Usage) -> list[Cell]:
        """Searches that an earlier budget cut short, and to which this one would give more."""
        cut = [cell for cell in cells if self._account(cell).cut_under not in (None, self.budget)]
        parts = _divide(self.left - kept, cut + waiting) if self.budget else {}
        had = [self._account(cell).cut_to or Budget() for cell in cut]
        return [
            cell
            for cell, old in zip(cut, had, strict=True)
            if not parts or parts[cell.key].fits(cell.cost) > old.fits(cell.cost)
        ]

    async def _pass(self, cells: list[Cell], left: Budget, *, elastic: bool) -> list[Cell]:
        """Give each cell its part of `left`, and say which are worth another attempt."""
        parts = _divide(left, cells)
        errors = await gather(lambda cell: self._attempt(cell, parts[cell.key], elastic), cells, self.jobs)
        return [
            cell
            for cell, error in zip(cells, errors, strict=True)
            if (isinstance(error, Lost) and self._losses.count(cell.key) < _LOSSES)
            or (isinstance(error, Starved) and None in errors)  # the others have left something over
        ]

    async def _attempt(self, cell: Cell, part: Budget, elastic: bool) -> BurnishError | None:
        try:
            if self._stops >= _STOPS:
                raise BurnishError(f"It was not started, after {_STOPS} failures in a row.")
            if part.fits(_LEAST) < 1:
                raise Starved("The budget does not cover it.")
            await self._run(cell, part, elastic)
        except InputError:
            raise
        except BurnishError as error:
            if isinstance(error, Lost):
                self._losses.append(cell.key)
                self.emit(Notice(f"{cell.title}: {error}"))
            self._stops += isinstance(error, RunStopped)
            self.unfinished[cell.key] = f"{cell.title}: {error}"
            return error
        self._stops = 0
        self.unfinished.pop(cell.key, None)
        return None

    async def _run(self, cell: Cell, part: Budget, elastic: bool) -> None:
        account = self._account(cell)
        spent, in_doubt = account.spent, account.in_doubt

        def save() -> None:
            self.ledger.note(cell.key, account.model_dump(mode="json"))

        def listen(event: Event) -> None:
            if isinstance(event, Progress) and spent + event.spent != account.spent:
                self.spent += spent + event.spent - account.spent
                account.spent = spent + event.spent
                save()
                self.emit(Progress(self.spent, 0, 0))
            elif isinstance(event, Notice) and not event.text.startswith("Rows:"):
                self.emit(event)

        self.emit(Stage(cell.title))
        # Written first, so that it stands if the process dies.
        account.in_doubt += cell.cost * min(1, part.fits(cell.cost), self.in_flight / cell.cost.calls)
        save()
        try:
            result = await self.runner(cell, part, listen)
        except Starved:
            account.in_doubt = in_doubt
            raise
        except RunStopped:
            account.stops += 1
            raise
        else:
            tight = min(part.fits(cell.cost), part.fits(account.spent - spent)) < MARGIN
            cut = elastic and tight and bool(self.budget)
            account.result, account.in_doubt = result, in_doubt
            account.cut_to, account.cut_under = (part, self.budget) if cut else (None, None)
        finally:
            save()


def _divide(left: Budget, cells: Sequence[Cell]) -> dict[str, Budget]:
    """In proportion to what each is expected to cost, so that no part depends on which cell ends first."""
    if not left:
        return {cell.key: Budget(calls=_UNCAPPED * cell.cost.calls + 1000) for cell in cells}
    weights = {cell.key: 1 / min(max(left.fits(cell.cost), 1e-9), 1e9) for cell in cells}
    total = sum(weights.values())
    return {key: left * (weight / total) for key, weight in weights.items()}
