"""models.yaml: endpoints by name, and each role's model and decoding settings, once for many tasks."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from burnish.core.errors import InputError, did_you_mean
from burnish.data.files import expand_user
from burnish.task.model_spec import DECODING, ModelSpec
from burnish.task.settings import Settings, check
from burnish.task.yaml_file import Bare, read_yaml

NAME = "models.yaml"
ROLES = ("model", "optimizer", "judge", "test_judge", "baseline_model", "encoder")
_PAPER_ROLES = {"execute_model": "model", "optimize_model": "optimizer", "evaluate_model": "judge"}


@dataclass(frozen=True)
class ModelsFile:
    endpoints: dict[str, dict[str, Any]] = field(default_factory=dict)
    roles: dict[str, Any] = field(default_factory=dict)

    def apply(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values` with the file's names looked up, and its roles filled in where `values` has none."""
        result = dict(values)
        for role in ROLES:
            usual = self.roles.get(role)
            chosen = values.get(role) or usual
            if chosen and isinstance(chosen, list | tuple):
                result[role] = [self._resolve(each, usual) for each in chosen]
            elif chosen:
                result[role] = self._resolve(chosen, usual)
        return result

    def _resolve(self, entry: object, usual: object) -> object:
        """One model's settings, over those that the file has for its role and for its endpoint."""
        if not isinstance(entry, str | Mapping):
            return entry
        spec = _as_spec(entry)
        if usual is not None and not isinstance(usual, list):
            inherited = _as_spec(usual)
            if "model" in spec:  # another model takes only the role's decoding settings
                inherited = {key: item for key, item in inherited.items() if key in DECODING}
            spec = inherited | spec
        name = spec.get("model")
        if isinstance(name, str) and name in self.endpoints:
            endpoint = self.endpoints[name]
            return endpoint | spec | {"model": endpoint["model"]}
        return spec


def read_models_file(path: Path) -> ModelsFile:
    file, folder = mapping(read_yaml(path), str(path)), path.parent
    named = mapping(file.pop("endpoints", None) or {}, f"{path}: endpoints")
    endpoints = {name: {"model": name} | _as_spec(read_model(entry, folder)) for name, entry in named.items()}
    for name, spec in endpoints.items():
        check(ModelSpec, spec, f"{path}, endpoint {name}")
    roles = {_PAPER_ROLES.get(key, key): entry for key, entry in file.items()}
    if unknown := [key for key in roles if key not in ROLES]:
        raise InputError(
            f"{path}: unknown key {unknown[0]!r}. {did_you_mean(unknown[0], ['endpoints', *ROLES])}"
        )
    if len(roles) < len(file):
        raise InputError(f"{path} sets one role under two names, such as model and execute_model. Keep one.")
    found = ModelsFile(endpoints, read_roles(roles, folder))
    check(Settings, found.apply({}), str(path))
    return found


def read_roles(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """The models in a file's settings, in a form that no longer depends on where the file is."""
    roles = {role: values[role] for role in ROLES if values.get(role) is not None}
    if isinstance(encoder := roles.get("encoder"), str) and os.path.isdir(folder / encoder):  # noqa: PTH112
        roles["encoder"] = f"local:{encoder}"
    if isinstance(judge := roles.get("judge"), str) and judge.endswith((".yaml", ".yml")):
        roles["judge"] = str(folder / expand_user(judge))
    return {role: read_model(entry, folder) for role, entry in roles.items()}


def read_model(entry: object, folder: Path) -> object:
    """One role's entry, with any folder that it names made absolute from `folder`, where its file is."""
    if isinstance(entry, list):
        return [read_model(each, folder) for each in entry]
    if isinstance(entry, Mapping):
        spec = _from_paper({key: item for key, item in mapping(entry, "A model").items() if item is not None})
        if isinstance(spec.get("urls"), str):
            spec["urls"] = [spec["urls"]]
        if "model" in spec:
            spec["model"] = read_model(spec["model"], folder)
        if "extra" in spec:
            spec["extra"] = typed(spec["extra"])
        return spec
    if isinstance(entry, str) and entry.startswith("local:"):
        name = entry.removeprefix("local:").strip()
        if name and os.path.isdir(folder / name):  # noqa: PTH112
            return f"local:{(folder / name).resolve()}"
    return entry


def _from_paper(spec: dict[str, Any]) -> dict[str, Any]:
    """The paper's `base_url` and `params`, under our names. Samples are counted by the task, not by `n`."""
    if "base_url" in spec:
        spec["urls"] = spec.pop("base_url")
    if isinstance(spec.get("params"), Mapping):
        params = {key: item for key, item in spec.pop("params").items() if key not in ("n", "stream")}
        spec |= {key: params.pop(key) for key in (*DECODING, "timeout") if key in params}
        return ({"extra": params} if params else {}) | spec
    return spec


def typed(value: object) -> object:
    """YAML is read as text. Where it stands for JSON, numbers and booleans get their types back."""
    if isinstance(value, Mapping):
        return {str(key): typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item) for item in value]
    return json.loads(value.lower()) if isinstance(value, Bare) else value


def mapping(value: object, where: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{where} must hold settings, one `key: value` a line.")
    return {str(key): item for key, item in value.items()}


def _as_spec(entry: object) -> dict[str, Any]:
    return dict(entry) if isinstance(entry, Mapping) else {"model": entry}
