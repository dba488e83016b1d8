"""Which model takes each role, and with what decoding settings."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.names import function_name
from burnish.providers import open_backend
from burnish.providers.backend import Backend
from burnish.providers.compatible.embeddings import Embeddings
from burnish.providers.function import FunctionBackend
from burnish.run.storage import version_1
from burnish.runtime.model import ModelConfig
from burnish.search.proposing.optimizer import prompt_tokens
from burnish.task.model_names import DEFAULT_MODEL
from burnish.task.model_spec import DECODING, ModelSpec
from burnish.task.settings import Model, Settings
from burnish.task.task import Task

_SAMPLING_TEMPERATURE = 0.8
# A base model writes on until it is stopped, so its cap is low, and what it wrote up to there is scored.
_EMBEDDED_BASE_MODEL_CAP, _SERVED_BASE_MODEL_CAP = 256, 1024
# Guesses at the reasoning in one reply, which hold until the first calls have been measured.
_REASONING_TOKENS = {
    "none": 0,
    "minimal": 100,
    "low": 400,
    "medium": 1000,
    "high": 2500,
    "xhigh": 5000,
    "max": 5000,
}

Defaults = Mapping[str, Any]


class OpenModel(NamedTuple):
    backend: Backend
    spec: ModelSpec


class ModelResolver:
    """Turns the names in the settings into models. It starts none of them.

    Args:
        settings: The run's.
        emit: Told when a model is downloaded or converted.
    """

    def __init__(self, settings: Settings, emit: Listener) -> None:
        self._settings = settings
        self._emit = emit
        self._functions: list[object] = []
        self.targets = [self.open(model) for model in settings.model or [DEFAULT_MODEL]]
        if len({spec.model_dump_json() for _, spec in self.targets}) < len(self.targets):
            raise InputError("One model is named twice. Name each once.")

    def target(self, model: OpenModel, task: Task, usual: Defaults, *, sampled: bool) -> ModelConfig:
        """One target. The run's settings come first, then the model's own, then the `usual` ones.

        Args:
            model: One of `targets`.
            task: For the run's settings.
            usual: Decoding settings for where the user gives none.
            sampled: Whether the task needs varied replies from a model that is greedy by default.
        """
        backend, spec = model
        for key in ("temperature", "max_tokens", "reasoning"):
            if (value := getattr(task.settings, key)) is not None:
                spec = spec.model_copy(update={key: value})
        if backend.embedded and "api" in usual and spec.api is None:
            spec = spec.model_copy(update={"api": usual["api"]})
            backend = open_backend(spec, self._emit)
        if sampled and backend.temperature == 0:
            usual = {"temperature": _SAMPLING_TEMPERATURE, **usual}
        config = self._config("target", OpenModel(backend, spec), usual)
        schema = task.settings.response_schema
        return replace(
            config, schema=json.dumps(schema) if schema else None, options=usual.get("options", ())
        )

    def optimizer(self, task: Task, usual: Defaults) -> ModelConfig:
        """The model that writes prompts. Unless the user sets its cap, it has room for a whole prompt."""
        model = self._helper(self._settings.optimizer, "optimizer")
        sampling = {"temperature": 0.9, "top_p": 0.95 if model.backend.embedded else None}
        config = self._config("optimizer", model, {**sampling, **usual})
        if model.spec.max_tokens:
            return config
        whole_prompt = 2 * prompt_tokens(task.prompts) + 128
        return replace(
            config,
            max_tokens=max(config.max_tokens, whole_prompt),
            version_1_cap=max(config.version_1_cap, whole_prompt),
        )

    def judge(self, named: Model | None, usual: Defaults, role: str = "judge") -> ModelConfig:
        """The model that scores outputs: the one that is `named`, or else the first target."""
        return self._config(role, self._helper(named, "judge"), {"temperature": 0.0, **usual})

    def encoder(self, named: str | ModelSpec | None) -> ModelConfig | str | None:
        """A model at an endpoint, or the name of one for this machine."""
        if named is None:
            return None
        spec = ModelSpec(model=named) if isinstance(named, str) else named
        provider, colon, name = spec.model.partition(":")
        if provider == "local":
            return name
        names_a_provider = colon and len(provider) > 1  # a single letter is a Windows drive
        if not (spec.urls or names_a_provider):
            return spec.model
        return ModelConfig("encoder", Embeddings(self._priced(spec, Embeddings(spec))), spec, 1, 0.0)

    def _helper(self, named: Model | None, role: str) -> OpenModel:
        if named is None or (isinstance(named, ModelSpec) and not named.model):
            named = self._first_target_with(named or ModelSpec())
        model = self.open(named)
        if model.backend.takes_row:
            raise InputError(
                f"{model.backend.name} takes a row, so it cannot be the {role}. Name a model as `{role}`."
            )
        return model

    def _first_target_with(self, own: ModelSpec) -> Model:
        """The first target with another role's decoding settings, since its own are for another job."""
        first = self._settings.model[0] if self._settings.model else DEFAULT_MODEL
        if callable(first):
            return first
        spec = ModelSpec(model=first) if isinstance(first, str) else first
        changes = {key: getattr(own, key) for key in DECODING}
        if spec.api == "completion":
            changes["api"] = "chat"
        return spec.model_copy(update=changes)

    def open(self, named: Model) -> OpenModel:
        """A model for any role, with its price."""
        if callable(named):
            if named not in self._functions:
                self._functions.append(named)
            number = self._functions.index(named) + 1
            spec = ModelSpec(model=f"python:{function_name(named)}#{number}")
            spec = self._priced(spec, FunctionBackend(named, spec))
            return OpenModel(FunctionBackend(named, spec), spec)
        spec = ModelSpec(model=named) if isinstance(named, str) else named
        if not spec.model:
            spec = spec.model_copy(update={"model": DEFAULT_MODEL})
        if self._settings.flex and "flex" not in spec.model_fields_set:
            spec = spec.model_copy(update={"flex": True})
        spec = self._priced(spec, open_backend(spec, self._emit))
        return OpenModel(open_backend(spec, self._emit), spec)

    def _priced(self, spec: ModelSpec, backend: Backend) -> ModelSpec:
        """With the user's `price`, if the model has none of its own."""
        if self._settings.price is None or backend.price(1, 1) is not None:
            return spec
        return spec.model_copy(update={"price": self._settings.price})

    def _config(self, role: str, model: OpenModel, usual: Defaults) -> ModelConfig:
        backend, spec = model
        decoding: dict[str, Any] = {"temperature": backend.temperature}
        if spec.api == "completion":
            decoding["max_tokens"] = _EMBEDDED_BASE_MODEL_CAP if backend.embedded else _SERVED_BASE_MODEL_CAP
        decoding |= usual
        for key in DECODING:
            if (value := getattr(spec, key)) is not None:
                decoding[key] = value
        effort = spec.reasoning or ("medium" if backend.reasons else "none")
        return ModelConfig(
            role,
            backend,
            spec,
            max_tokens=decoding.get("max_tokens", backend.max_tokens),
            temperature=decoding["temperature"],
            top_p=decoding.get("top_p"),
            reasoning=spec.reasoning,
            default_cap="max_tokens" not in decoding,
            version_1_cap=version_1.default_cap(backend, spec, self._settings.budget),
            reasoning_tokens=_REASONING_TOKENS[effort],
        )
