"""A run's settings and rows, kept in its journal, so that a resume needs no file that may change."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from burnish.core import __version__
from burnish.core.errors import InputError
from burnish.core.usage import Budget
from burnish.data.files import expand_user
from burnish.data.tables import DataTable
from burnish.run.plan import Plan
from burnish.run.storage import version_1
from burnish.runtime.journal import Journal
from burnish.runtime.store import Damaged
from burnish.task.models_file import read_roles
from burnish.task.prompt_files.program_files import ProgramFile
from burnish.task.settings import Settings, check, names_a_tools_file
from burnish.task.task import TABLES

_CALLABLE = (
    "model",
    "optimizer",
    "judge",
    "test_judge",
    "metric",
    "guard",
    "method",
    "program",
    "baseline_model",
)
_FILES = (*TABLES, "prompt_file", "system_file", "models_file", "out")


@dataclass(frozen=True)
class Snapshot:
    id: str  # secret until the folder is shared, so that no other run can pass for this one
    version: str  # of the burnish that began the run
    settings: dict[str, Any]
    tables: dict[str, DataTable]
    functions: list[str]  # the settings that were Python functions, and so are not stored
    metric: str  # the fingerprint of a user's own
    models: list[str]  # each role's identity
    metric_values: str | None = None  # the fingerprint of its closure and defaults, where the run kept one
    program_files: dict[str, ProgramFile] = field(default_factory=dict)

    def restore(self, given: Mapping[str, Any], folder: Path) -> Settings:
        """The run's settings, with the caller's functions in them."""
        if missing := [name for name in self.functions if name not in given]:
            raise InputError(
                f"This run used a Python function as its {missing[0]}. "
                f"Call burnish.resume(run_dir, {missing[0]}=...)."
            )
        return check(Settings, self.settings | self.tables | dict(given), str(folder))

    def check_given(self, given: Mapping[str, Any]) -> None:
        if fixed := [name for name in given if name not in (*self.functions, "concurrency")]:
            raise InputError(
                f"A run keeps its settings, so {fixed[0]} cannot change on resume. Start a new run for that."
            )

    def check_unchanged(self, plan: Plan) -> None:
        """Scores from two metrics, or replies from two models, must not meet in one comparison."""
        code, values = plan.grading.fingerprints
        if code != self.metric or self.metric_values not in (None, values):
            raise InputError(
                "The metric's code has changed since this run began, or a value that it uses has. "
                "Restore it, or start a new run."
            )
        for config in plan.models:
            if config.backend.identity not in self.models:
                raise InputError(
                    f"The {config.role} {config.backend.name} is not the model that this run began with. "
                    "Restore that one, or start a new run."
                )

    def with_program_files(self, plan: Plan) -> Plan:
        """A command reads its prompts anew for each row, and a candidate can replace only the originals."""
        for file in self.program_files.values():
            if plan.settings.run and not file.is_unchanged():
                raise InputError(
                    f"{file.path} has changed since this run began. Restore it, or start a new run."
                )
        return replace(plan, task=replace(plan.task, program_files=self.program_files))


def save(journal: Journal, plan: Plan, budget: Budget) -> Snapshot:
    settings = plan.whole.settings
    functions = [name for name in _CALLABLE if _has_function(getattr(settings, name))]
    values = settings.model_dump(mode="json", exclude={*_FILES, *functions}, exclude_unset=True)
    values |= read_roles(values, Path.cwd())  # a resume may start in another folder
    if isinstance(settings.metric, str) and ":" in settings.metric:
        values["metric"] = str(expand_user(settings.metric).absolute())
    if "guard" in values:
        values["guard"] = [str(expand_user(each).absolute()) for each in values["guard"]]
    code, carried = plan.grading.fingerprints
    snapshot = Snapshot(
        secrets.token_hex(16),
        __version__,
        values,
        {name: table for name in TABLES if (table := getattr(settings, name))},
        functions,
        code,
        [config.backend.identity for config in plan.models],
        carried,
        dict(plan.task.program_files),
    )
    save_budgets(journal, [budget])
    # Last, since it marks the run as begun.
    journal.note(
        "task", vars(snapshot) | {"tables": {name: vars(each) for name, each in snapshot.tables.items()}}
    )
    return snapshot


def save_budgets(journal: Journal, budgets: Sequence[Budget]) -> None:
    journal.note("budgets", [asdict(each) for each in budgets])


def load(journal: Journal) -> tuple[Snapshot, list[Budget]]:
    """What the run began with, and each budget that it has had."""
    try:
        snapshot = TypeAdapter(Snapshot).validate_python(journal.recall("task"))
        budgets = TypeAdapter(list[Budget]).validate_python(journal.recall("budgets"))
    except ValidationError:
        raise Damaged("its task cannot be read") from None
    # No run stores a path to read, so one that is here was put here to have that file sent somewhere.
    settings = snapshot.settings
    names_file = (
        settings.keys() & _FILES
        or isinstance(settings.get("response_schema"), str)
        or names_a_tools_file(settings.get("tools"))
    )
    if names_file or not budgets or not snapshot.tables.keys() <= set(TABLES):
        raise Damaged("its task is not one that burnish wrote")
    if "model" not in snapshot.functions:
        snapshot = replace(
            snapshot, settings=version_1.with_default_models(snapshot.settings, snapshot.models)
        )
    return snapshot, budgets


def _has_function(value: object) -> bool:
    return any(map(callable, value)) if isinstance(value, tuple) else callable(value)
