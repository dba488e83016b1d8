"""A list of messages in JSON or YAML: alone, or under `messages` as in a request or a .prompt.yml file."""

import io
import json
import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, cast

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString
from ruamel.yaml.util import load_yaml_guess_indent

from burnish.core.errors import InputError
from burnish.core.messages import Message, Messages
from burnish.data.files import unfenced, well_formed
from burnish.task.models_file import typed
from burnish.task.prompt_files.header import read_header
from burnish.task.prompt_files.prompt_file import PromptFile, read_role
from burnish.task.yaml_file import parse_yaml

_YAML_START = re.compile(r"(?:\s*+(?:#.*+|---))*+\s*+(?:-\s+)?[\w-]+:(?:\s|\Z)")
_YAML_MESSAGES = re.compile(r"^(?:messages:|-\s+\{?\s*(?:role|content):)", re.IGNORECASE | re.MULTILINE)
_YAML_ROLE = re.compile(r"^[ \t-]*+\{?[ \"]*role\"?:", re.IGNORECASE | re.MULTILINE)
_JSON_ROLE = re.compile(r"""["']role["']\s*:""", re.IGNORECASE)
# What marks a JSON or YAML file as some tool's wrapper of a prompt, and not as a prompt's own text.
_WRAPPER = re.compile(
    r"""(?:^(?:- )?|[{\[,]\s*")(?:messages|template|prompts?|system|user|human)(?::|"\s*[:,])""",
    re.IGNORECASE | re.MULTILINE,
)


def read_message_list(text: str, origin: str, suffix: str) -> PromptFile | None:
    """None if the text is not such a list."""
    text = unfenced(text)
    is_data_file = suffix in (".json", ".jsonl", ".yaml", ".yml")
    if text.lstrip().startswith(("[", "{")) and _JSON_ROLE.search(text):
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            if not is_data_file:
                return None
            raise InputError(f"{origin} is not valid JSON ({error}). Mend it.") from None
        if _listed(document) is not None:
            return _JsonMessages(text, origin, document)
    elif _looks_like_yaml_messages(text, is_data_file):
        document = parse_yaml(text, origin)
        if _listed(document) is not None:
            return _YamlMessages(text, origin, document)
    if is_data_file and (_WRAPPER.search(text) or _JSON_ROLE.search(text)):
        raise InputError(
            f"{origin} has no list of {{role, content}} messages, alone or under `messages`. "
            "Write it so, or put the prompt's text alone in a .txt file."
        )
    return None


def _looks_like_yaml_messages(text: str, is_data_file: bool) -> bool:
    has_a_header = not is_data_file and re.match(r"\s*+---\n(?:.*\n)+?---\n\s*+\S", text)
    marks = (_YAML_START.match(text), _YAML_MESSAGES.search(text), _YAML_ROLE.search(text))
    return all(marks) and not has_a_header


class _MessageList(PromptFile):
    def __init__(self, source: str, origin: str, document: Any) -> None:
        messages = [
            Message(read_role(item[_key(item, "role")], origin), _content(item, "content", origin))
            for item in _listed(document) or ()
        ]
        settings = typed(document) if isinstance(document, dict) else {}
        self._system_apart = isinstance(document, dict) and bool(
            document.get("system")
        )  # as Anthropic has it
        if self._system_apart:
            messages.insert(0, Message("system", _content(document, "system", origin)))
        super().__init__(source, origin, messages, read_header(settings, origin))  # type: ignore[arg-type]

    def _put(self, document: Any, messages: Messages, places: Sequence[int | None]) -> None:
        """Change the document to hold these messages."""
        items = _listed(document)
        assert items is not None
        old = [(item, _key(item, "content")) for item in items]
        if self._system_apart:
            old.insert(0, (document, "system"))
        position = 0
        for message, place in zip(messages, places, strict=True):
            if place is None:
                items.insert(position, {"role": message.role, "content": self._styled(message.text)})
                position += 1
                continue
            owner, key = old[place]
            if owner is not document:
                position = next(index for index, item in enumerate(items, 1) if item is owner)
            if isinstance(owner[key], list):
                owner, key = owner[key][0], "text"
            if owner[key] != message.text:
                owner[key] = self._styled(message.text)

    @abstractmethod
    def _styled(self, text: str) -> str:
        """The text as this format should write it."""


class _JsonMessages(_MessageList):
    def _with_messages(self, messages: Messages, places: Sequence[int | None]) -> str:
        document = json.loads(self.source)
        self._put(document, messages, places)
        indent = re.search(r"\n([ \t]+)", self.source)
        return json.dumps(document, ensure_ascii=False, indent=indent[1] if indent else None) + "\n"

    def _styled(self, text: str) -> str:
        return text


class _YamlMessages(_MessageList):
    def _with_messages(self, messages: Messages, places: Sequence[int | None]) -> str:
        """Through ruamel's round trip, which keeps comments, quotes and the order of keys."""
        yaml = YAML()
        yaml.preserve_quotes = True
        yaml.width = 1 << 20
        document, indent, dash_offset = load_yaml_guess_indent(self.source, yaml=yaml)
        yaml.indent(sequence=indent, offset=dash_offset or 0)
        self._put(document, messages, places)
        written = io.StringIO()
        yaml.dump(document, written)
        return written.getvalue()

    def _styled(self, text: str) -> str:
        fits_a_block = "\n" in text and text.replace("\n", "").isprintable() and not text[0].isspace()
        style = LiteralScalarString if fits_a_block else DoubleQuotedScalarString
        return cast(str, style(text))


def _listed(document: Any) -> Any:
    """The document's list of messages, or None if it has none."""
    items = document.get(_key(document, "messages")) if isinstance(document, dict) else document
    if not isinstance(items, list) or not items:
        return None
    if not all(isinstance(item, dict) and _key(item, "role") in item for item in items):
        return None
    return items


def _key(item: dict[str, Any], name: str) -> str:
    """The key as this item spells it."""
    return next((key for key in item if str(key).lower() == name), name)


def _content(item: dict[str, Any], name: str, origin: str) -> str:
    content = item.get(_key(item, name))
    if isinstance(content, list) and len(content) == 1 and isinstance(content[0], dict):
        content = content[0].get("text")
    if not isinstance(content, str) or item.get("tool_calls"):
        raise InputError(f"{origin}: a message's content is not one text. Write it as one string.")
    return well_formed(str(content))
