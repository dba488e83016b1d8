"""Which model takes each role, and with what decoding settings."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from burnish.core.errors import InputError
from burnish.core.events import Listener
from burnish.core.names import function_name
from burnish.providers import open_backend
from burnish.providers.backend import Backend, estimate_tokens
from burnish.providers.compatible.embeddings import Embeddings
from burnish.providers.function import FunctionBackend
from burnish.runtime.model import ModelConfig
from burnish.task.chat import messages_of
from burnish.task.model_names import DEFAULT_MODEL
from burnish.task.model_spec import DECODING, ModelSpec
from burnish.task.settings import Model, Settings
from burnish.task.task import Task

_SAMPLING_TEMPERATURE = 0.8
_CALLS_AT_THEIR_CAP = 25  # the fewest that a budget must cover
_LEAST_CAP = 256

Defaults = Mapping[str, Any]


class OpenModel(NamedTuple):
    backend: Backend
    spec: ModelSpec


class ModelResolver:
    """Turns the names in the settings into models. It starts none of them."""

    def __init__(self, settings: Settings, emit: Listener) -> None:
        self._settings = settings
        self._emit = emit
        self._functions: list[object] = []
        self.targets = [self._open(model) for model in settings.model or [DEFAULT_MODEL]]
        if len({spec.model_dump_json() for _, spec in self.targets}) < len(self.targets):
            raise InputError("One model is named twice. Name each once.")

    def target(self, model: OpenModel, task: Task, usual: Defaults, *, sampled: bool) -> ModelConfig:
        """The user's settings come first, then the model's own, then the `usual` ones."""
        backend, spec = model
        given = {"temperature": task.settings.temperature, "max_tokens": task.settings.max_tokens}
        spec = spec.model_copy(update={key: value for key, value in given.items() if value is not None})
        if backend.embedded and "api" in usual and "api" not in spec.model_fields_set:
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
        model = self._helper(self._settings.optimizer, "optimizer")
        sampling = {"temperature": 0.9, "top_p": 0.95 if model.backend.embedded else None}
        config = self._config("optimizer", model, {**sampling, **usual})
        if model.spec.max_tokens:
            return config
        whole_prompt = 2 * estimate_tokens(messages_of(task.prompts)) + 128
        return replace(config, max_tokens=max(config.max_tokens, whole_prompt))

    def judge(self, named: Model | None, usual: Defaults, role: str = "judge") -> ModelConfig:
        return self._config(role, self._helper(named, "judge"), {"temperature": 0.0, **usual})

    def encoder(self, named: str | ModelSpec | None) -> ModelConfig | str | None:
        """A model at an endpoint, or the name of one for this machine."""
        if named is None:
            return None
        spec = ModelSpec(model=named) if isinstance(named, str) else named
        provider, colon, name = spec.model.partition(":")
        if provider == "local":
            return name
        names_a_provider = colon and len(provider) > 1  # and not a drive
        if not (spec.urls or names_a_provider):
            return spec.model
        return ModelConfig("encoder", Embeddings(self._priced(spec, Embeddings(spec))), spec, 1, 0.0)

    def _helper(self, named: Model | None, role: str) -> OpenModel:
        """By default the first target, but without its decoding settings, which are for another job."""
        if named is None or (isinstance(named, ModelSpec) and not named.model):
            decoding = {key: getattr(named, key, None) for key in DECODING} | {"api": "chat"}
            named = self._settings.model[0] if self._settings.model else ""
            if isinstance(named, str):
                named = ModelSpec(model=named)
            if isinstance(named, ModelSpec):
                named = named.model_copy(update=decoding)
        model = self._open(named)
        if model.backend.takes_row:
            raise InputError(
                f"{model.backend.name} takes a row, so it cannot be the {role}. Name a model as `{role}`."
            )
        return model

    def _open(self, named: Model) -> OpenModel:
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
        spec = self._priced(spec, open_backend(spec, self._emit))
        return OpenModel(open_backend(spec, self._emit), spec)

    def _priced(self, spec: ModelSpec, backend: Backend) -> ModelSpec:
        """With the user's `price`, if the model has none of its own."""
        if self._settings.price is None or backend.price(1, 1) is not None:
            return spec
        return spec.model_copy(update={"price": self._settings.price})

    def _config(self, role: str, model: OpenModel, usual: Defaults) -> ModelConfig:
        backend, spec = model
        decoding = {"max_tokens": self._default_cap(backend), "temperature": backend.temperature, **usual}
        decoding |= {key: value for key in DECODING if (value := getattr(spec, key)) is not None}
        return ModelConfig(
            role, backend, spec, decoding["max_tokens"], decoding["temperature"], decoding.get("top_p")
        )

    def _default_cap(self, backend: Backend) -> int:
        """A call reserves its whole output cap, so one that is large beside the budget stalls the run."""
        budget, price = self._settings.budget, backend.price(0, 1000)
        affordable = budget.tokens or math.inf
        if budget.usd and price:
            affordable = min(affordable, 1000 * budget.usd / price)
        return int(min(backend.max_tokens, max(_LEAST_CAP, affordable / _CALLS_AT_THEIR_CAP)))
