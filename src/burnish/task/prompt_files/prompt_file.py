"""What every kind of prompt file offers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from difflib import SequenceMatcher

from burnish.core.errors import InputError
from burnish.core.messages import Message, Messages, Speaker
from burnish.core.prompts import Prompts
from burnish.data.conversations import ROLES
from burnish.task.chat import messages_of, prompts_of
from burnish.task.prompt_files.header import Header


class PromptFile(ABC):
    """Messages and settings that were read from one file.

    Args:
        source: The file's text.
        origin: Its name, for an error.
        messages: In its order. An empty one is left out of the prompts.
        header: What it says apart from them.
    """

    trims = False  # whether its own tool drops the line breaks around a rendered message

    def __init__(self, source: str, origin: str, messages: Sequence[Message], header: Header) -> None:
        self.source = source
        self.origin = origin
        self.header = header
        self._messages = tuple(messages)
        filled = tuple(message for message in messages if message.text.strip())
        if not filled:
            raise InputError(f"{origin} has no message with any text. Write the prompt in it.")
        if filled[-1].role != "user" and any(message.role != "system" for message in filled):
            raise InputError(
                f"{origin} ends with a message of the {filled[-1].role}. "
                "End it with the user's, which holds the placeholders."
            )
        self.prompts = prompts_of(filled)

    def write(self, prompts: Prompts) -> str:
        """The file with these prompts in it, and all else as it was."""
        if prompts == self.prompts:
            return self.source
        messages = messages_of(prompts)
        return self._with_messages(messages, self._places(messages))

    def fault(self, prompts: Prompts) -> str | None:
        """Why the file cannot hold these prompts, if it cannot."""
        return None

    @abstractmethod
    def _with_messages(self, messages: Messages, places: Sequence[int | None]) -> str:
        """`places` has, for each message, the index of the file's message that it replaces, if any."""

    def _places(self, messages: Messages) -> list[int | None]:
        """A search changes texts, and may add a system message or worked turns. It never reorders."""
        places: list[int | None] = [None] * len(messages)
        filled = [index for index, message in enumerate(self._messages) if message.text.strip()]
        old = [self._messages[index].role for index in filled]
        new = [message.role for message in messages]
        if old[-1] == new[-1] == "user":
            places[-1] = filled[-1]
            del old[-1], new[-1]
        for start, new_start, size in SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks():
            places[new_start : new_start + size] = filled[start : start + size]
        return places


def read_role(name: object, origin: str) -> Speaker:
    role = ROLES.get(str(name).strip().lower())
    if role is None or role == "tool":
        raise InputError(
            f"{origin} has a message with the role {name!r:.40}. Use system, user or assistant. "
            "Earlier turns of a conversation belong in a column of the rows."
        )
    return role
