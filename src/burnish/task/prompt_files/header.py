"""The settings in a prompt file, under whichever tool's names."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from burnish.core.errors import InputError
from burnish.data.tables import column_key
from burnish.data.tables.cells import cell_text
from burnish.data.values import parse_container
from burnish.task.definitions.response_schema import read_schema
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings, check

# These are all folded, as column names are.
_SECTIONS = ("model", "parameters", "modelparameters", "options", "config", "generationconfig")
_DECODING = {
    "temperature": "temperature",
    "topp": "top_p",
    "maxtokens": "max_tokens",
    "maxcompletiontokens": "max_tokens",
    "maxoutputtokens": "max_tokens",
}
_SCHEMAS = ("responseformat", "jsonschema")
_NOT_SENT = (
    *("stop", "stopsequences", "seed", "topk", "frequencypenalty", "presencepenalty", "logitbias"),
    *("reasoningeffort", "reasoning", "thinking", "verbosity", "outputs", "output"),
)
_SYNTAXES = {"jinja": "jinja", "jinja2": "jinja", "mustache": "mustache", "fstring": "format"}


@dataclass
class Header:
    """What a prompt file says apart from its messages."""

    settings: dict[str, Any] = field(default_factory=dict)  # under burnish's names
    top_p: float | None = None
    defaults: dict[str, str] = field(default_factory=dict)  # values for variables that the rows may lack
    ignored: list[str] = field(default_factory=list)  # the keys that could change a reply, but are not sent

    @property
    def decoding(self) -> dict[str, Any]:
        """What is sent with each request."""
        return {name: value for name, value in self.settings.items() if name != "template"} | {
            "top_p": self.top_p
        }


def read_header(values: Mapping[str, Any], origin: str) -> Header:
    """Read a file's keys. Those that only describe it, and the model's name, are passed over."""
    header = Header()
    decoding = {}
    for name, value in _entries(values):
        key = column_key(name)
        if key in _DECODING:
            decoding[_DECODING[key]] = value
        elif key in _SCHEMAS:
            _read_format(name, value, header, origin)
        elif key in ("template", "templateformat"):
            header.settings["template"] = _syntax(value, origin)
        elif key == "inputs":
            header.defaults = _defaults(value, origin)
        elif key in ("tools", "functions") and value:
            raise InputError(f"{origin} has {name}, which burnish would not send. Remove them.")
        elif key in _NOT_SENT:
            header.ignored.append(name)
    spec = check(ModelSpec, decoding, origin)
    header.top_p = spec.top_p
    header.settings |= spec.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)
    check(Settings, header.settings, origin)
    return header


def _entries(values: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The keys that are set, with those of the sections that tools keep a model's settings in."""
    for name, value in values.items():
        if column_key(name) in _SECTIONS and isinstance(value, Mapping):
            yield from _entries(value)
        elif value is not None:
            yield name, value


def _read_format(name: str, value: Any, header: Header, origin: str) -> None:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = parse_container(value)
        if value is None:
            raise InputError(f"{origin}: {name} is not valid JSON. It must hold a JSON Schema.")
    kind = value.get("type") if isinstance(value, dict) else value
    if kind in ("text", "json_schema") and not (isinstance(value, dict) and len(value) > 1):
        return
    if isinstance(value, dict) and kind != "json_object":
        header.settings["response_schema"] = read_schema(value)
    else:
        header.ignored.append(name)


def _syntax(value: Any, origin: str) -> str:
    while isinstance(value, dict):
        value = value.get("format") or value.get("kind") or value.get("type") or "jinja"
    if column_key(str(value)) not in _SYNTAXES:
        raise InputError(
            f"{origin} is written in {value!r:.40}, which burnish does not render. Use Jinja or Mustache."
        )
    return _SYNTAXES[column_key(str(value))]


def _defaults(inputs: Any, origin: str) -> dict[str, str]:
    """Prompty declares its inputs by name, or in a list."""
    if isinstance(inputs, list):
        inputs = {each.get("name"): each for each in inputs if isinstance(each, dict)}
    if not isinstance(inputs, dict):
        return {}
    declared = {str(name): each for name, each in inputs.items() if isinstance(each, dict)}
    for name, each in declared.items():
        if each.get("kind") in ("thread", "image", "audio", "file"):
            raise InputError(
                f"{origin}: the input {name!r} is of the kind {each['kind']}, which burnish does not fill. "
                "Remove it. Earlier turns of a conversation can be a column of the rows."
            )
    return {name: cell_text(each["default"], origin) for name, each in declared.items() if "default" in each}
