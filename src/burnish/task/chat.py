"""The prompts of a chat template: a system message, perhaps some worked turns, and the user's message."""

import re
from collections.abc import Iterable, Sequence
from typing import cast

from burnish.core.messages import Message, Messages, Speaker
from burnish.core.prompts import Prompts

SYSTEM, USER = "system", "user"
_TURN = re.compile(r"(system|user|assistant) \d+")


def chat_prompts(user: str = "", system: str = "", turns: Messages = ()) -> Prompts:
    """Each turn is named by its role and place, as in `assistant 2`. All the texts are templates."""
    named = {f"{turn.role} {number}": turn.text for number, turn in enumerate(turns, 1)}
    return Prompts({SYSTEM: system, **named, USER: user})


def prompts_of(messages: Messages) -> Prompts:
    """The reverse of `messages_of`."""
    turns = list(messages)
    system = turns.pop(0).text if turns and turns[0].role == "system" else ""
    user = turns.pop().text if turns and turns[-1].role == "user" else ""
    return chat_prompts(user, system, tuple(turns))


def is_turn(name: str) -> bool:
    """Whether this names one of a prompt's worked turns."""
    return bool(_TURN.fullmatch(name))


def message_texts(prompts: Prompts) -> list[str]:
    """Those that are messages, and not descriptions."""
    return [text for name, text in prompts.items() if name in (SYSTEM, USER) or is_turn(name)]


def turns_of(prompts: Prompts) -> Messages:
    """The messages between the system's and the user's."""
    names = filter(is_turn, prompts)
    return tuple(Message(cast(Speaker, name.split()[0]), prompts[name]) for name in names)


def messages_of(prompts: Prompts) -> Messages:
    """The messages with their placeholders still in them."""
    system, user = prompts.get(SYSTEM, ""), prompts.get(USER, "")
    messages = [Message("system", system), *turns_of(prompts), Message("user", user)]
    return tuple(message for message in messages if message.content)


def as_one_text(prompts: Prompts, editable: Sequence[str]) -> str:
    """The text that may be rewritten; or, where that is more than one, each under its role or name."""
    if len(editable) == 1 and not turns_of(prompts):
        return prompts[editable[0]]
    if set(editable) <= {SYSTEM, USER}:
        return with_headings((message.role, message.text) for message in messages_of(prompts))
    return with_headings((name, prompts[name]) for name in editable)


def with_headings(texts: Iterable[tuple[str, str]]) -> str:
    return "\n\n".join(f"[{heading}]\n{text}" for heading, text in texts if text)
