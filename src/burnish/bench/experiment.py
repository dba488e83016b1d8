"""What the four commands share: their options, and the way from a plan to the files of its findings."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from filelock import FileLock, Timeout

from burnish.api.calling import as_settings, read_settings
from burnish.bench.cell import Json, digest, ignore
from burnish.bench.cluster import on_ray
from burnish.bench.findings import Findings
from burnish.bench.grid import Grid, here
from burnish.core.errors import InputError, RunStopped, did_you_mean
from burnish.core.events import Announcer, Listener, Notice
from burnish.core.usage import Budget, Usage
from burnish.data.files import expand_user
from burnish.providers.local.kept import keeping_engines
from burnish.report.phrases import describe_usage
from burnish.run.models import ModelResolver
from burnish.run.storage.folder import RUNS
from burnish.runtime.journal import Journal
from burnish.runtime.model import ModelConfig
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings

LEDGER = "grid.sqlite"
_UNASKED_USD = 5.0  # a grid that would cost more needs a budget
_GRID_ONLY = {"model", "models_file", *as_settings(Budget())}


class Options:
    """A grid's flags. Models are looked up here, so that a worker needs no models.yaml."""

    def __init__(self, *, data: str | None = None, limit: int | None = None, **settings: Any) -> None:
        self.data, self.limit = expand_user(data) if data else None, limit
        self.settings: Settings = read_settings(None, None, settings, ignore)
        targets = ModelResolver(self.settings, ignore).targets
        self.models: dict[str, ModelSpec] = {backend.name: spec for backend, spec in targets}
        if len(self.models) < len(targets):
            raise InputError(
                "Two models have one name, so the tables could not tell them apart. Run each alone."
            )
        helpers = {role: self.helper(role) for role in ("optimizer", "judge")}
        self.shared: Json = self.settings.model_dump(mode="json", exclude_unset=True, exclude=_GRID_ONLY)
        # Left unset, each cell would take its own model for these.
        self.shared |= {role: written(config.spec) for role, config in helpers.items()}
        self.shared.pop("data", None)
        backends = [*(backend for backend, _ in targets), *(config.backend for config in helpers.values())]
        self.in_flight = max(self.settings.concurrency or backend.concurrency for backend in backends)

    def helper(self, role: str) -> ModelConfig:
        return ModelResolver(self.settings, ignore).judge(getattr(self.settings, role), {})


@dataclass(frozen=True)
class GridPlan:
    """What a grid would cost. A dry run returns this."""

    cells: int
    rows: int
    usage: Usage
    budget: Budget

    def __str__(self) -> str:
        return (
            f"Cells: {self.cells:,}. Rows: {self.rows:,}. Expect about {describe_usage(self.usage)}. "
            f"Budget: {self.budget}."
        )


class Experiment(Protocol):
    options: Options
    rows: int

    def costs(self) -> Sequence[Usage]:
        """One for each cell, those that wait for others' results included."""

    async def run(self, grid: Grid) -> Findings: ...


def plan(experiment: Experiment) -> GridPlan:
    costs = experiment.costs()
    return GridPlan(len(costs), experiment.rows, sum(costs, Usage()), experiment.options.settings.budget)


async def conduct(
    experiment: Experiment,
    folder: Path,
    *,
    ray: str | None = None,
    jobs: int | None = None,
    on_event: Listener | None = None,
) -> Findings:
    """Run the cells that the folder does not hold yet, and write the findings there."""
    emit, planned, options = Announcer(on_event), plan(experiment), experiment.options
    emit(Notice(str(planned)))
    if not planned.budget and (planned.usage.usd or 0) > _UNASKED_USD:
        raise InputError(f"This grid would cost about ${planned.usage.usd:,.2f}. Allow it with --budget-usd.")
    with _ledger(folder) as ledger, on_ray(ray) if ray else nullcontext((here, 1)) as (runner, slots):
        grid = Grid(ledger, planned.budget, emit, runner, jobs or slots, 2 * options.in_flight)
        async with keeping_engines(emit):
            findings = await experiment.run(grid)
        cut = grid.cut_short
        notes = [f"The budget cut {cut} of the searches short. A larger one runs them again."] * bool(cut)
        findings = replace(
            findings,
            notes=[*findings.notes, *notes],
            usage=grid.spent,
            unfinished=list(grid.unfinished.values()),
            run_dir=str(folder),
        )
        findings.write(folder)
    return findings


def usual_folder(command: str, flags: Json) -> Path:
    """The same for the same grid, whatever its budget, so that giving a command again resumes it."""
    return RUNS / f"{command}-{digest(flags)[:8]}"


def require_finished(findings: Findings) -> None:
    if findings.unfinished:
        raise RunStopped(
            f"Cells not finished: {len(findings.unfinished)}. {findings.unfinished[0]} "
            "The rest are saved, and the same command goes on from there."
        )


def chosen(kind: str, names: Sequence[str], known: Collection[str]) -> list[str]:
    for name in names:
        if name not in known:
            raise InputError(f"There is no {kind} {name!r}. {did_you_mean(name, known)}")
    return list(dict.fromkeys(names))


def written(spec: ModelSpec) -> Json:
    return spec.model_dump(mode="json", exclude_unset=True, exclude_none=True)


@contextmanager
def _ledger(folder: Path) -> Iterator[Journal]:
    path = folder / LEDGER
    if folder.exists() and not path.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(
            f"{folder} holds something other than a grid, and is left alone. Choose another --out."
        )
    folder.mkdir(parents=True, exist_ok=True)
    path.touch()
    try:
        with FileLock(path.with_suffix(".lock"), timeout=0), closing(Journal(path)) as ledger:
            yield ledger
    except Timeout:
        raise InputError(
            f"Another grid is using {folder}. Wait for it to end, or choose another --out."
        ) from None
    except sqlite3.Error as error:
        raise RunStopped(
            f"Cannot use {path} ({error}). Check the disk space, or choose another --out."
        ) from error
