"""A saved judge: the few settings of a task file that say how to judge. `align` writes one."""

import io
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import LiteralScalarString

from burnish.core.errors import InputError, did_you_mean
from burnish.data.files import expand_user, write_text
from burnish.run.storage.trust import check_task_file
from burnish.task.model_spec import ModelSpec
from burnish.task.models_file import mapping, read_roles
from burnish.task.settings import Settings, check
from burnish.task.task_file import Gathered
from burnish.task.yaml_file import read_yaml

_SUFFIXES = (".yaml", ".yml")
_MEASURED = ("judge", "judge_form", "rubric")  # these make it the judge that was measured, so they win
_DEFAULTS = ("requirements", "criterion")  # a task's own may have grown since


def with_saved_judge(gathered: Gathered, *, trusted: bool) -> Gathered:
    """Where `judge` names a file, the settings with what it holds. A run stores those, and not its name."""
    settings = gathered.settings
    if not (path := _named_file(settings)):
        return gathered
    saved = _read(path)

    changes: dict[str, Any] = {"judge": saved.judge}
    changes |= {key: getattr(saved, key) for key in _MEASURED if getattr(saved, key)}
    changes |= {key: getattr(saved, key) for key in _DEFAULTS if not getattr(settings, key)}
    notices = [
        f"{path.name} has its own {key}, so yours is not used."
        for key in ("judge_form", "rubric")
        if key in changes and getattr(settings, key) not in (None, changes[key])
    ]
    merged = gathered._replace(
        settings=settings.model_copy(update=changes), notices=gathered.notices + notices
    )
    if not trusted:  # it names a model, and so could send a key to a stranger's server
        check_task_file(path, merged._replace(own=[*gathered.own, settings]))
    return merged


def save_judge(path: Path, values: dict[str, Any], heading: list[str]) -> None:
    """Write those of `values` that are set, under a comment."""
    text = io.StringIO()
    text.writelines(f"# {line}\n" for line in heading)
    writer = YAML()
    writer.width = 1 << 20
    writer.dump({key: _readable(value) for key, value in values.items() if value}, text)
    write_text(path, text.getvalue())


def _readable(value: object) -> object:
    if isinstance(value, str) and "\n" in value and value.replace("\n", "").isprintable():
        return LiteralScalarString(value)
    return value


def _named_file(settings: Settings) -> Path | None:
    named = settings.judge.model if isinstance(settings.judge, ModelSpec) else settings.judge
    return expand_user(named) if isinstance(named, str) and named.endswith(_SUFFIXES) else None


def _read(path: Path) -> Settings:
    values = mapping(read_yaml(path), str(path))
    for key in values:
        if key not in (known := (*_MEASURED, *_DEFAULTS)):
            raise InputError(f"{path}: a saved judge has no setting {key!r}. {did_you_mean(key, known)}")
    values = {key: value for key, value in values.items() if value is not None}
    # With requirements, even none, rows need no right answers.
    saved = check(Settings, {"requirements": ""} | values | read_roles(values, path.parent), str(path))
    if _named_file(saved):
        raise InputError(f"{path} names another file as its judge. Name a model there.")
    return saved
