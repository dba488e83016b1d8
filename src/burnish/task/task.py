"""A task, read and checked: the prompt, its rows and what the names in it mean."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from burnish.core.errors import InputError, did_you_mean
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.columns import Columns, choose_columns, make_rows
from burnish.data.files import expand_user, read_text
from burnish.data.tables import DataTable, column_key, read_table
from burnish.task.chat import SYSTEM, USER, as_one_text, chat_prompts
from burnish.task.settings import Settings
from burnish.task.template import Slot, Template, slots

TABLES = ("data", "test_data", "shots_data")


@dataclass(frozen=True)
class Task:
    settings: Settings  # with every file read into it, so that it stands alone
    prompts: Prompts  # the originals
    editable: tuple[str, ...]  # the names of those that a search may rewrite
    template: Template
    columns: Columns
    rows: list[Row]
    test_rows: list[Row] | None = None  # where the user gave some
    shot_rows: list[Row] | None = None

    def show(self, prompts: Prompts) -> str:
        """These prompts as the user gets them in prompt.txt."""
        return as_one_text(prompts, self.editable)


def check_placeholders(prompts: Prompts, template: Template, settings: Settings) -> None:
    """Refuse a prompt that has a placeholder with no value."""
    for text in prompts.values():
        filled = set(template.placeholders(text))
        for slot in template.names(text):
            if slot not in filled and slot.key not in template.literal:
                known = did_you_mean(slot.name, [*template.columns.values(), *settings.var])
                raise InputError(
                    f"The prompt's {slot.spelling} is neither a column of {settings.data.origin} "
                    f"nor a --var. {known} If it is plain text, pass --literal {slot.name}."
                )


def load_task(settings: Settings, *, own_placeholders: bool = False) -> Task:
    """Read and check a task's files.

    Args:
        settings: What the user asked for.
        own_placeholders: Whether the user's own code fills the names that are not columns.
    """
    user = _text(settings.prompt, settings.prompt_file, "prompt")
    system = _text(settings.system, settings.system_file, "system")
    prompts = chat_prompts(user, system)
    if settings.data is None:
        raise InputError("There are no rows. Pass --data FILE, or set `data` in a task file.")

    literal = {column_key(name.strip("{}")) for name in settings.literal}
    variables = {column_key(name): value for name, value in settings.var.items()}
    named = [slot for slot in slots(system) + slots(user) if slot.key not in {*literal, *variables}]
    tables = _read_tables(settings, named)
    known = {column_key(name): name for name in tables["data"].columns}
    if own_placeholders:
        literal |= {slot.key for slot in named if slot.key not in known}
    read = {
        "prompt": user or None,
        "system": system or None,
        "prompt_file": None,
        "system_file": None,
        "response_schema": _schema(settings.response_schema),
    }
    settings = settings.model_copy(update=tables | read)
    template = Template(known, variables, literal)
    # Before the columns are inferred, so that a typo is reported as a typo.
    check_placeholders(prompts, template, settings)

    columns = choose_columns(
        tables["data"],
        inputs=settings.input,
        placeholders=[slot.name for slot in named if slot.key in known],
        target=settings.target,
        needs_target=settings.requirements is None and settings.metric != "judge",
    )
    rows = {name: make_rows(table, columns) for name, table in tables.items()}
    for passage in settings.lock:
        if passage not in user and passage not in system:
            raise InputError(f"The locked passage {passage!r:.60} is not in the prompt. Copy it exactly.")
    return Task(
        settings,
        prompts,
        _editable(settings),
        replace(template, target=columns.target and column_key(columns.target)),
        columns,
        rows["data"],
        rows.get("test_data"),
        rows.get("shots_data"),
    )


def _text(text: str | None, path: Path | None, name: str) -> str:
    if text is not None and path is not None:
        raise InputError(f"Both {name} and {name}_file are set. Keep one.")
    if path is None:
        return (text or "").rstrip("\n")
    if not (text := read_text(expand_user(path)).rstrip("\n")).strip():
        raise InputError(f"{path} is empty. Write the {name} in it.")
    return text


def _read_tables(settings: Settings, named: list[Slot]) -> dict[str, DataTable]:
    """The names that the task uses help a reader to find the header."""
    expected = [slot.name for slot in named if slot.name.isidentifier()]
    expected += settings.input
    if settings.target:
        expected.append(settings.target)
    tables = {}
    for name in TABLES:
        source = getattr(settings, name)
        if isinstance(source, DataTable):
            tables[name] = source
        elif source is not None:
            sheet = settings.sheet if name == "data" else None
            tables[name] = read_table(source, sheet=sheet, expected=expected)
    return tables


def _editable(settings: Settings) -> tuple[str, ...]:
    if settings.edit == "both":
        return SYSTEM, USER
    if settings.edit:
        return (settings.edit,)
    return (SYSTEM,) if settings.system else (USER,)


def _schema(source: Path | dict[str, Any] | None) -> dict[str, Any] | None:
    if not isinstance(source, Path):
        return source
    try:
        schema = json.loads(read_text(expand_user(source)))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{source} is not valid JSON ({error}). It must hold a JSON Schema.") from None
    if not isinstance(schema, dict):
        raise InputError(f"{source} must hold a JSON Schema, which is an object.")
    return schema
