"""What the three formats share: reading the parts of a request, and refusing what a run cannot give."""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, cast, get_args

from burnish.core.messages import Image, Message, Part, Speaker
from burnish.programs.call import CallRefused
from burnish.task.model_spec import Effort

Fields = dict[str, Any]


@contextmanager
def reading() -> Iterator[None]:
    """Readers take a request's layout on trust. This turns their failure on a wrong one into a refusal."""
    try:
        yield
    except KeyError as error:
        raise CallRefused(f"The request lacks the field {error}.") from None
    except (TypeError, ValueError, AttributeError, RecursionError) as error:
        raise CallRefused(f"The request is malformed: {error}.") from None


def unsupported(what: str, fix: str) -> CallRefused:
    return CallRefused(f"burnish cannot pass on {what}. {fix}")


def unsupported_part(kind: object) -> CallRefused:
    return unsupported(f"content of the type {kind!r:.40}", "Send text, images, or calls of functions.")


def unsupported_tool(kind: object) -> CallRefused:
    return unsupported(f"a tool of the type {kind!r:.40}", "Make it a function that the program runs itself.")


def refuse_fields(body: Fields, *names: str) -> None:
    """These fields would change the reply, so they cannot be dropped in silence."""
    for name in names:
        if body.get(name):
            raise unsupported(f"the request's {name!r}", "Leave it out while the program is optimized.")


def text_of(value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{value!r:.40} is not a string")
    return value.encode(errors="replace").decode()  # JavaScript's `slice` can leave half an emoji


def number_of(value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, int | float) or not 0 <= value < 1e9:
        raise TypeError(f"{value!r:.40} is not a number from 0 up")
    return float(value)


def count_of(value: object) -> int | None:
    return int(number_of(value) or 0) or None


def stops_of(value: Any) -> tuple[str, ...]:
    return tuple(map(text_of, [value] if isinstance(value, str) else value or ()))


def effort_of(value: object) -> Effort | None:
    if value is not None and value not in get_args(Effort):
        raise ValueError(f"{value!r:.40} is not a reasoning effort")
    return cast(Effort | None, value)


def image_at(url: str) -> Image:
    header, _, data = text_of(url).partition(";base64,")
    if not header.startswith("data:") or not data:
        raise unsupported("an image that is given by its address", "Send the image itself, in base64.")
    return Image(header.removeprefix("data:"), data)


def message_of(role: Speaker, parts: Sequence[Part]) -> Message:
    """Plain text is a string however it was sent, so that equal calls are stored as one."""
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) == len(parts):
        return Message(role, "\n".join(texts))
    return Message(role, tuple(part for part in parts if part != ""))


def result_text(parts: Sequence[Part]) -> str:
    texts = [part for part in parts if isinstance(part, str)]
    if len(texts) < len(parts):
        raise unsupported("an image in a tool's result", "Send it in a user's message.")
    return "\n".join(texts)


def tools_json(functions: Iterable[tuple[str, str | None, Fields | None]]) -> str | None:
    """Functions in OpenAI's layout, from the name, description and parameters of each."""
    tools = []
    for name, description, parameters in functions:
        function: Fields = {"name": text_of(name)}
        if description:
            function["description"] = text_of(description)
        if parameters:
            function["parameters"] = dict(parameters)
        tools.append({"type": "function", "function": function})
    return to_json(tools) if tools else None


def schema_json(form: Fields) -> str:
    """The schema of a reply's format, with the description that OpenAI lets stand beside it."""
    schema = dict(form["schema"])
    if form.get("description"):
        schema.setdefault("description", text_of(form["description"]))
    return to_json(schema)


def to_json(value: object) -> str:
    return text_of(json.dumps(value, ensure_ascii=False))


def new_id(prefix: str) -> str:
    """Frameworks merge messages that have the same id."""
    return prefix + secrets.token_hex(12)
