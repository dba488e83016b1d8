"""Which rows a command may search on, and which it is tested on."""

from dataclasses import replace

from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.core.rows import Row
from burnish.data.nested import find
from burnish.data.split import distinct, find_units, identity, split
from burnish.programs.few_shot import FewShotProgram
from burnish.programs.program import Program
from burnish.run.plan import Purpose
from burnish.task.task import Task


def divide_rows(
    whole: Task, program: Program, purpose: Purpose, emit: Listener
) -> tuple[Task, list[Row], Program]:
    """The task as a search sees it, the test rows, and the program with its shots, which are in neither."""
    settings = whole.settings
    test_rows: list[Row] = []
    if purpose in ("optimize", "probe"):
        size = settings.test_size
        units = _units(whole, emit)
        rows, test_rows = split(whole.rows, size=size, seed=settings.seed, test=whole.test_rows, units=units)
    elif purpose == "compare":
        rows = distinct(whole.rows, _units(whole, emit).__getitem__)
    else:
        rows = whole.rows
    if isinstance(program, FewShotProgram):
        program = replace(program, shots=program.shots or distinct(rows)[: settings.shots])
        shown = set(map(identity, program.shots))
        rows = [row for row in rows if identity(row) not in shown]
        test_rows = [row for row in test_rows if identity(row) not in shown]
        if not rows:
            raise InputError(
                f"All the rows are used as the {settings.shots} shots. Add rows, or lower --shots."
            )
    without_tables = settings.model_copy(update={"data": None, "test_data": None, "shots_data": None})
    return replace(whole, settings=without_tables, rows=rows, test_rows=None), test_rows, program


def _units(task: Task, emit: Listener) -> dict[Row, str]:
    settings = task.settings
    rows = [*task.rows, *(task.test_rows or ())]
    group = settings.group and find(settings.data, settings.group).name
    if group and any(group not in row.fields for row in task.test_rows or ()):
        raise InputError(f"The test rows have no column {group!r}, which --group names. Add it.")
    units = find_units(rows, group)
    if (count := len(set(units.values()))) < len(rows):
        alike = "repeats, near-copies or of one group" if group else "repeats or near-copies"
        emit(Notice(f"Some rows are {alike}, so the {len(rows):,} count as {count:,} in a test."))
    return units
