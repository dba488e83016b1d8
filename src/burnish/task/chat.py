"""The prompts of a chat template: a system message, perhaps some worked turns, and the user's message."""

from collections.abc import Sequence
from typing import cast

from burnish.core.messages import Message, Messages, Speaker
from burnish.core.prompts import Prompts

SYSTEM, USER = "system", "user"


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


def turns_of(prompts: Prompts) -> Messages:
    """The messages between the system's and the user's."""
    names = [name for name in prompts if name not in (SYSTEM, USER)]
    return tuple(Message(cast(Speaker, name.split()[0]), prompts[name]) for name in names)


def messages_of(prompts: Prompts) -> Messages:
    """The messages with their placeholders still in them."""
    messages = [Message("system", prompts[SYSTEM]), *turns_of(prompts), Message("user", prompts[USER])]
    return tuple(message for message in messages if message.content)


def as_one_text(prompts: Prompts, editable: Sequence[str]) -> str:
    """The text that may be rewritten; or, where that is more than one message, each under its role."""
    if len(editable) == 1 and not turns_of(prompts):
        return prompts[editable[0]]
    return "\n\n".join(f"[{message.role}]\n{message.text}" for message in messages_of(prompts))
