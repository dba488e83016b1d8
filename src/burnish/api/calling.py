"""Reads the arguments that all the public functions share."""

import os
from collections.abc import Mapping
from typing import Any

from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.core.usage import Budget
from burnish.data.files import expand_user, read_text
from burnish.run.storage.judge_file import with_saved_judge
from burnish.run.storage.trust import check_task_file
from burnish.task.settings import Settings
from burnish.task.task_file import gather_settings

PromptSource = str | os.PathLike[str] | Mapping[str, str | os.PathLike[str]] | None
"""A prompt as text, or the path of a file that holds one; or several of those by name, for a program."""


def read_settings(prompt: PromptSource, data: object, given: Mapping[str, Any], emit: Listener) -> Settings:
    """`given` holds settings, and perhaps `task`, a task file, and `trust`."""
    values: dict[str, Any] = dict(given, data=data)
    task, trust = values.pop("task", None), values.pop("trust", False)
    if isinstance(prompt, Mapping):
        values["prompts"] = {
            name: read_text(expand_user(text)).rstrip("\n") if isinstance(text, os.PathLike) else text
            for name, text in prompt.items()
        }
    elif prompt is not None:
        values["prompt_file" if isinstance(prompt, os.PathLike) else "prompt"] = prompt
    refuse_file_names(values)
    task = expand_user(task) if task else None
    gathered = gather_settings(task, values)
    if task and trust is not True:
        check_task_file(task, gathered)
    gathered = with_saved_judge(gathered, trusted=trust is True)
    for notice in gathered.notices:
        emit(Notice(notice))
    return gathered.settings


def refuse_file_names(given: Mapping[str, Any]) -> None:
    """A file's name would be scored as the prompt, and nobody would notice."""
    for name in ("prompt", "system"):
        if names_a_file(text := given.get(name)):
            raise InputError(f"{text} is a file. To use what it holds, pass --{name}-file.")
    prompts = given.get("prompts")
    for text in prompts.values() if isinstance(prompts, Mapping) else ():
        if names_a_file(text):
            raise InputError(f"{text} is a file. To use what it holds, pass it as a Path.")


def names_a_file(text: object) -> bool:
    return isinstance(text, str) and "." in text and os.path.isfile(text)  # noqa: PTH113 - long text is no error


def as_settings(budget: Budget) -> dict[str, float | None]:
    """The settings that stand for this budget."""
    return {"budget_calls": budget.calls, "budget_tokens": budget.tokens, "budget_usd": budget.usd}
