"""A YAML header between lines of `---`, then a text in which lines such as `system:` start each message.

This is Prompty's layout. A Markdown file with such a header is read in the same way.
"""

import re
from collections.abc import Sequence
from typing import cast

from burnish.core.errors import InputError
from burnish.core.messages import Message, Messages, Speaker
from burnish.core.prompts import Prompts
from burnish.task.chat import messages_of
from burnish.task.models_file import typed
from burnish.task.prompt_files.header import Header, read_header
from burnish.task.prompt_files.prompt_file import PromptFile, read_role
from burnish.task.template.syntaxes import JINJA
from burnish.task.yaml_file import parse_yaml

_HEADER = re.compile(r"\s*+---[ \t]*\n(?P<yaml>(?:.*\n)*?)---[ \t]*(?:\n|\Z)")
_MODEL_KEY = re.compile(r"^(?:model|inputs?|config|sample|template):", re.IGNORECASE | re.MULTILINE)
_ANY_KEY = re.compile(
    r"^(?:name|title|description|version|authors?|tags|temperature|id):", re.I | re.MULTILINE
)
_PLACEHOLDER = re.compile(r"(?<!\$)\{\s*\w+\s*\}")
_ROLE_LINE = re.compile(
    r"^[ \t]*+#?[ \t]*+(system|developer|user|assistant|function|tool)(?:\[[^\]\n]*\])?[ \t]*+:[ \t]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_COMPUTED_ROLE = re.compile(r"^[ \t]*+\{\{[^{}\n]*role[^{}\n]*\}\}:[ \t]*$", re.MULTILINE)


def read_prompty(text: str, origin: str, suffix: str, role: str) -> PromptFile | None:
    """None if the text has no header, and does not open with `system:` and go on to another role."""
    found = _HEADER.match(text)
    lines = list(_ROLE_LINE.finditer(text))
    if found and (_is_header(found["yaml"]) or any(line[1].lower() == "system" for line in lines)):
        values = typed(parse_yaml("\n" + found["yaml"], origin)) or {}
        if not isinstance(values, dict):
            raise InputError(f"{origin}: the header must hold `key: value` lines.")
        return _Prompty(text, origin, found.end(), read_header(values, origin), role)
    if len(lines) > 1 and text.lstrip().startswith("system:"):
        return _Prompty(text, origin, 0, Header(), role)
    # A run keeps the text and not the file's name, so the text alone must show what it is.
    if suffix == ".prompty" and (lines or text.lstrip().startswith("---")):
        raise InputError(
            f"{origin}: the header is missing, or is never closed. Put `name:` between two lines of ---."
        )
    return None


def _is_header(yaml: str) -> bool:
    """A prompt may also open with a row's fields between two rules, as in `title: {title}`."""
    if _PLACEHOLDER.search(yaml):
        return bool(re.search(r"^model:[^{\n]*$", yaml, re.MULTILINE))
    return bool(_MODEL_KEY.search(yaml) or _ANY_KEY.search(yaml))


class _Prompty(PromptFile):
    trims = True

    def __init__(self, source: str, origin: str, body: int, header: Header, only_role: str) -> None:
        lines = list(_ROLE_LINE.finditer(source, body))
        _refuse_computed_roles(source[body:], origin)
        roles = [cast(Speaker, "system" if lines else only_role)]
        roles += [read_role(line[1], origin) for line in lines]
        starts = [body, *(line.end() for line in lines)]
        ends = [*(line.start() for line in lines), len(source)]
        self._body = body
        self._spans = [_trimmed(source, start, end) for start, end in zip(starts, ends, strict=True)]
        messages = [
            Message(role, source[slice(*span)]) for role, span in zip(roles, self._spans, strict=True)
        ]
        super().__init__(source, origin, messages, header)

    def fault(self, prompts: Prompts) -> str | None:
        for message in messages_of(prompts):
            if line := _ROLE_LINE.search(message.text):
                return f"has the line {line[0].strip()!r}, which would start a message in {self.origin}"
        return None

    def _with_messages(self, messages: Messages, places: Sequence[int | None]) -> str:
        if None in places:  # there is a new message, so each is written out under its role
            sections = [f"{message.role}:\n{message.text}\n" for message in messages]
            return self.source[: self._body] + "\n".join(sections)
        text = self.source
        for message, place in reversed(list(zip(messages, places, strict=True))):
            start, end = self._spans[cast(int, place)]
            text = text[:start] + message.text + text[end:]
        return text


def _trimmed(source: str, start: int, end: int) -> tuple[int, int]:
    """The span without the line breaks at its ends."""
    text = source[start:end]
    start += len(text) - len(text.lstrip("\n"))
    return start, start + len(text.strip("\n"))


def _refuse_computed_roles(body: str, origin: str) -> None:
    """Prompty renders before it splits, so a loop can make messages. burnish splits first."""
    tags = JINJA.slots(body)
    made_by_logic = _COMPUTED_ROLE.search(body) is not None
    for line in _ROLE_LINE.finditer(body):
        following = next((tag for tag in tags if tag.start > line.start()), None)
        if following and following.within:
            made_by_logic = True
    if made_by_logic:
        raise InputError(
            f"{origin} makes messages in a loop or a condition, which burnish does not follow. "
            "Remove that part, and give earlier turns as a column of messages, named with --input."
        )
