"""A first task file: one of the examples, or one for the user's own rows."""

import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from burnish.api.calling import refuse_file_names
from burnish.core.errors import InputError
from burnish.data.columns import LAST_TURN
from burnish.data.files import expand_user, well_formed
from burnish.methods import METHODS
from burnish.run.choose import choose_program, choose_task
from burnish.scoring.metrics import JUDGE, METRICS
from burnish.scoring.metrics.selection import choose_metric, plain_metric
from burnish.task.model_names import EXAMPLE_MODEL
from burnish.task.settings import Settings, check
from burnish.task.task import TABLES, Task
from burnish.task.template import slots

TASK, SCHEMA, ROWS = "task.yaml", "task.schema.json", "rows.jsonl"
_PATHS = (*TABLES, "prompt_file", "system_file", "response_schema", "models_file", "out")
_FOR_EDITORS = f"# yaml-language-server: $schema={SCHEMA}\n"
_NO_MODEL = f"# With no model named, a small one runs on this machine.\n# model: {EXAMPLE_MODEL}\n"
_FIRST_DRAFT = "# This prompt is a first draft. Put the one that you use in its place.\n"
_DRAFTED = "# A model drafted what follows, and the verdict rests on it. Read it, and change what is off.\n"
_TO_FILL_IN = "# max_tokens: 256  # as in production\n# budget_calls: 1000\n"


def task_schema() -> str:
    """A JSON Schema for task files, with which an editor completes and checks them."""
    schema = Settings.model_json_schema()
    schema["properties"]["var"]["additionalProperties"] = {"type": ["string", "number", "boolean"]}
    schema["properties"]["metric"]["examples"] = [*METRICS, JUDGE]
    schema["properties"]["method"]["examples"] = [*METHODS]
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "burnish task"}
    return json.dumps(heading | schema | heading, indent=2) + "\n"


def write_example(folder: Path, name: str) -> list[str]:
    """Copy the built-in example of this name into the folder, and return the names of its files."""
    example = files("burnish.api") / "examples" / name
    return _write(folder, {source.name: source.read_bytes() for source in example.iterdir()})


def write_own(
    folder: Path,
    given: Mapping[str, Any],
    drafted: Mapping[str, Any] | None = None,
    rows: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Write a task file for the user's own rows, or for those that a model wrote.

    Args:
        folder: Where it goes.
        given: The user's settings, with `data` unless there are `rows`.
        drafted: Settings that a model wrote. The user's own win.
        rows: Those that a model wrote. They go in a file beside the task.
    """
    refuse_file_names(given)
    checked = check(Settings, {"data": rows, **given})
    task = choose_task(checked)
    choose_program(task)  # which refuses a prompt that shows the answer
    metric = None
    if task.settings.metric or plain_metric(task):
        metric = choose_metric(task, task.rows)

    has_prompt = any(task.prompts.values())
    values = {} if has_prompt else _draft(task, metric.instruction() if metric else None)
    texts = [values.get("prompt", ""), *task.prompts.values()]
    values |= {"data": ROWS} | _as_written(folder, given, checked)
    values.setdefault("metric", metric.name if metric else JUDGE)
    columns = task.columns
    if columns.log.reply not in (None, LAST_TURN):
        values["reply"] = columns.log.reply
    if not any(map(task.template.inputs, texts)):
        values["input"] = columns.inputs
    if columns.target:
        values["target"] = columns.conversation if columns.target == LAST_TURN else columns.target
    elif metric is None and not (drafted or task.settings.criterion):
        values.setdefault("requirements", "The answer does what was asked, and is correct and clear.")

    text = _yaml({key: values[key] for key in Settings.model_fields if key in values})
    if not has_prompt:
        text = _FIRST_DRAFT + text
    if drafted := {key: value for key, value in (drafted or {}).items() if key not in values}:
        text += f"\n{_DRAFTED}{_yaml(drafted)}"
    advice = _TO_FILL_IN if task.settings.model else _NO_MODEL + _TO_FILL_IN
    contents = {TASK: f"{text}\n{advice}".encode()}
    if rows:
        lines = [json.dumps(row, ensure_ascii=False) + "\n" for row in rows]
        contents[ROWS] = well_formed("".join(lines)).encode()
    _write(folder, contents)


def refuse_to_overwrite(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} already exists. Choose another folder.")


def _draft(task: Task, instruction: str | None) -> dict[str, Any]:
    """The settings for a prompt of this instruction and the task's inputs."""
    if instruction is None:
        return {"system": "You are a helpful assistant."}
    draft: dict[str, Any] = {}
    if names := [slot.name for slot in slots(instruction)]:
        draft["literal"] = names
    inputs = task.columns.inputs
    if task.columns.conversation:
        return draft | {"system": instruction}
    if not all(map(_can_be_a_placeholder, inputs)):
        return draft | {"prompt": instruction}  # the input will follow it
    lines = [f"{name}: {{{name}}}" for name in inputs]
    if len(inputs) == 1:
        lines = [f"{{{inputs[0]}}}"]
    return draft | {"prompt": "\n".join([instruction, "", *lines])}


def _can_be_a_placeholder(column: str) -> bool:
    return [slot.spelling for slot in slots(f"{{{column}}}")] == [f"{{{column}}}"] and "{" not in column


def _as_written(folder: Path, given: Mapping[str, Any], checked: Settings) -> dict[str, Any]:
    """The settings that a task file can hold, with each path as one in this folder must give it."""
    values: dict[str, Any] = {}
    for key, value in given.items():
        each = value if isinstance(value, list | tuple) else [value]
        if key in _PATHS and all(isinstance(path, str | os.PathLike) for path in each):
            values[key] = [_seen_from(folder, path) for path in each]
        elif not any(map(callable, each)):
            values |= checked.model_dump(mode="json", include={key}, exclude_unset=True)
    if ".py:" in values.get("metric", ""):
        path, _, function = values["metric"].rpartition(":")
        values["metric"] = f"{_seen_from(folder, path)}:{function}"
    return values


def _seen_from(folder: Path, path: str | os.PathLike[str]) -> str:
    whole = expand_user(path)
    with suppress(ValueError):  # another drive
        if not whole.is_absolute():
            whole = Path(os.path.relpath(whole.parent.resolve() / whole.name, folder.resolve()))
    return whole.as_posix()


def _yaml(values: Mapping[str, Any]) -> str:
    def readable(value: Any) -> Any:
        if isinstance(value, tuple | list):
            return value[0] if len(value) == 1 else list(value)
        if isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable():
            return LiteralScalarString(value)
        return value

    text = io.StringIO()
    writer = YAML()
    writer.width = 1 << 20
    writer.dump({key: readable(value) for key, value in values.items()}, text)
    return text.getvalue()


def _write(folder: Path, contents: dict[str, bytes]) -> list[str]:
    """Nothing is written unless all can be, and nothing of the user's is overwritten."""
    contents[TASK] = _FOR_EDITORS.encode() + contents[TASK]
    try:
        present = [name for name in contents if (folder / name).exists()]
        refuse_to_overwrite(
            folder, [name for name in present if (folder / name).read_bytes() != contents[name]]
        )
        folder.mkdir(parents=True, exist_ok=True)
        for name, data in contents.items():
            (folder / name).write_bytes(data)
        if not (folder / SCHEMA).exists():
            (folder / SCHEMA).write_bytes(task_schema().encode())
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder.") from None
    return sorted(contents)
