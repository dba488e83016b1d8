"""From a task file, models.yaml and the caller's own settings to one set of settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from platformdirs import user_config_path

from burnish.core.errors import InputError
from burnish.data.files import expand_user
from burnish.task.models_file import NAME, ModelsFile, mapping, read_models_file, read_roles, typed
from burnish.task.other_layouts import translate
from burnish.task.settings import Settings, check, names_a_tools_file
from burnish.task.yaml_file import read_yaml

_CONTENT = ("prompt_file", "system_file", "data", "test_data", "shots_data", "response_schema")
_EITHER = (("prompt", "prompt_file"), ("system", "system_file"), ("test_data", "test_size"))


class Gathered(NamedTuple):
    settings: Settings
    own: list[Settings]  # all that the user chose, apart from the task file, which may be someone else's
    files: list[Path]  # those that the task file chose, and whose text goes to a model
    notices: list[str]


def gather_settings(task: Path | None, given: Mapping[str, Any]) -> Gathered:
    """The caller's settings win over the task file's, and those over models.yaml's.

    Args:
        task: The task file, if there is one.
        given: The caller's settings. None means that one is not set.
    """
    given = {key: value for key, value in given.items() if value is not None}
    personal = user_config_path("burnish") / NAME
    named = check(Settings, given).models_file
    models = _models(named or personal, required=bool(named))
    own = check(Settings, models.apply(given))
    chosen = [own, *(check(Settings, each) for each in (models.apply({}), _all_endpoints(models)))]
    if task is None:
        return Gathered(own, chosen, [], [])

    values, ignored = _read(task)
    for one, other in _EITHER:
        if one in given or other in given:
            values = {key: value for key, value in values.items() if key not in (one, other)}
    if "run" in given:
        values.pop("run_in", None)
    if "data" in given:
        values.pop("sheet", None)
    if not named and ("models_file" in values or task.with_name(NAME).is_file()):
        models = read_models_file(values.get("models_file") or task.with_name(NAME))
    named_here = [
        each for key in (*_CONTENT, "tools") if key not in given for each in _listed(values.get(key))
    ]
    files = [each for each in named_here if isinstance(each, Path)]
    notices = [f"{task.name}: ignoring {', '.join(ignored)}."] if ignored else []
    return Gathered(check(Settings, models.apply(values | given), str(task)), chosen, files, notices)


def _models(path: Path, *, required: bool) -> ModelsFile:
    return read_models_file(expand_user(path)) if required or os.path.isfile(path) else ModelsFile()  # noqa: PTH113


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _all_endpoints(models: ModelsFile) -> dict[str, Any]:
    return {"model": list(models.endpoints.values())}


def _read(task: Path) -> tuple[dict[str, Any], list[str]]:
    written = mapping(read_yaml(task), str(task))
    file = {key.replace("-", "_"): value for key, value in written.items()}
    if len(file) < len(written):
        twice = next((key for key in written if "-" in key and key.replace("-", "_") in written), "a key")
        raise InputError(f"{task}: {twice!r} is set twice, once with _ for -. Keep one.")
    values, ignored = translate({key: value for key, value in file.items() if value is not None}, str(task))
    folder = task.parent
    if "run" in values:
        values.setdefault("run_in", ".")
    if names_a_tools_file(values.get("tools")):
        values["tools"] = folder / expand_user(values["tools"])
    elif isinstance(values.get("tools"), list):
        values["tools"] = typed(values["tools"])
    for key in (*_CONTENT, "models_file", "run_in", "out"):
        if isinstance(values.get(key), str):
            values[key] = folder / expand_user(values[key])
    if isinstance(values.get("prompt_file"), list):
        values["prompt_file"] = [folder / expand_user(str(each)) for each in values["prompt_file"]]
    if isinstance(metric := values.get("metric"), str) and ":" in metric:
        values["metric"] = str(folder / expand_user(metric))
    if guards := values.get("guard"):
        values["guard"] = [str(folder / expand_user(str(each))) for each in _listed(guards)]
    if "response_schema" in values:
        values["response_schema"] = typed(values["response_schema"])
    values |= read_roles(values, folder)
    check(Settings, values, str(task))
    return values, ignored
