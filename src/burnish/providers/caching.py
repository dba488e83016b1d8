"""Finds the text that many requests begin with, which providers can keep and charge less for."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.messages import Message, Messages
from burnish.providers.backend import Request, estimate_tokens

LEAST_CACHED = 512  # tokens; no provider caches less
_WORTH_A_SPLIT = 400  # characters; for fewer, a message is left in one piece
_KIND_CHARACTERS = 200  # requests that agree this far are taken to come from one template
_LINE_SEARCH = 200  # how many characters are given up so that a split falls between lines


class Marked(NamedTuple):
    messages: Messages
    last_fixed: int | None  # of the message whose first part ends the fixed text


class FixedTextFinder:
    """Learns the fixed text from the requests themselves, for a role that does not say what it is."""

    def __init__(self) -> None:
        self._starts: dict[str, Messages] = {}  # what all requests of a kind have begun with

    def find(self, messages: Messages) -> Messages:
        """The start that these share with all the earlier requests that opened with the same words."""
        if estimate_tokens(messages) < LEAST_CACHED:
            return ()
        kind = messages[0].text[:_KIND_CHARACTERS]
        start = self._starts.get(kind)
        if start is None or start == messages:
            self._starts[kind] = messages
            return ()
        if start and not begins_with(messages, start):
            start = self._starts[kind] = fixed_start([start, messages])
        return start


def fixed_start(requests: Sequence[Messages]) -> Messages:
    """The messages that all of these begin with, if they are long enough to be cached.

    The last may be only the start of a message. It is never the assistant's, which some APIs cannot mark.
    """
    shared = []
    for messages in zip(*requests, strict=False):
        if len(set(messages)) == 1 and isinstance(messages[0].content, str):
            shared.append(messages[0])
            continue
        if len({message.role for message in messages}) == 1 and (text := _shared_opening(messages)):
            shared.append(Message(messages[0].role, text))
        break
    while shared and (shared[-1].role not in ("system", "user") or not shared[-1].text.strip()):
        shared.pop()
    fixed = tuple(shared)
    return fixed if estimate_tokens(fixed) >= LEAST_CACHED else ()


def begins_with(messages: Messages, fixed: Messages) -> bool:
    last = len(fixed) - 1
    if not 0 <= last < len(messages) or messages[:last] != fixed[:last]:
        return False
    return _opening(messages[last]).startswith(fixed[last].text)


def mark(request: Request) -> Marked:
    """The request's messages, with the one in which the fixed text ends split at that place."""
    messages = request.messages
    if not begins_with(messages, request.fixed):
        return Marked(messages, None)
    index = len(request.fixed) - 1
    message, fixed_text = messages[index], request.fixed[index].text
    rest = _opening(message).removeprefix(fixed_text)
    if rest.strip():  # a part that is only white space would be refused
        message = Message(message.role, (fixed_text, rest, *message.parts[1:]))
    return Marked((*messages[:index], message, *messages[index + 1 :]), index)


def _opening(message: Message) -> str:
    first = next(iter(message.parts), "")
    return first if isinstance(first, str) else ""


def _shared_opening(messages: Sequence[Message]) -> str:
    """It ends with a line, or else with a word, so that a split does not change how the text is tokenized."""
    text = os.path.commonprefix([_opening(message) for message in messages])  # noqa: RUF071 - it is no path
    end = text.rfind("\n") + 1
    if end < len(text) - _LINE_SEARCH:
        end = text.rfind(" ")
    if end < len(text) - _LINE_SEARCH:  # a script without spaces
        end = len(text)
    return text[:end] if end >= _WORTH_A_SPLIT else ""
