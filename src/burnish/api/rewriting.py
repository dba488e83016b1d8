"""The function that improves each turn of one conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from burnish.api.blocking import blocking
from burnish.api.calling import read_settings
from burnish.api.keywords import RewriteKeywords
from burnish.core.errors import InputError
from burnish.core.events import Announcer, Listener, Notice
from burnish.core.results import Rewrite
from burnish.data.files import expand_user, read_text
from burnish.run.choose import make_plan
from burnish.run.conversation import rewrite_conversation
from burnish.run.estimate import estimate_turns
from burnish.run.plan import Plan
from burnish.run.storage.folder import new_folder
from burnish.task.settings import Settings
from burnish.task.written import only_prompt_file


async def rewrite_async(
    turns: Sequence[str] | str = (), *, on_event: Listener | None = None, **settings: Unpack[RewriteKeywords]
) -> Rewrite:
    """Rewrite each user turn so that it gets a better answer.

    A later turn sees the earlier winners' answers. The judge always grades against the original turns.

    Args:
        turns: The user's turns, in order. They may instead be the one row of `data`, or one `prompt`.
        on_event: Called with each notice, stage and new leader.
        settings: Those of a task file. With `out`, each round's winner and answers are kept in that folder.
    """
    emit = Announcer(on_event)
    plan = plan_rewrite(turns, settings, emit)
    place = _claim_folder(plan)
    guess = estimate_turns(plan)
    emit(guess)
    result = await rewrite_conversation(plan, guess.budget, emit, place)
    if place:
        emit(Notice(f"Each round's winner and its answers are in {place}."))
    return result


def plan_rewrite(turns: Sequence[str] | str, settings: Mapping[str, Any], emit: Listener) -> Plan:
    """A plan whose one row is the conversation. The arguments are those of `rewrite`."""
    given = dict(settings)
    turns = [turns] if isinstance(turns, str) else list(turns)
    data, prompt = given.pop("data", None), given.pop("prompt", None)
    ways = (turns or None, data, prompt or given.get("prompt_file"))
    if sum(way is not None for way in ways) > 1:
        raise InputError("Give the conversation in one way: with --turn, as --data, or as one --prompt.")
    read = read_settings(prompt, [{"turns": turns}] if turns else data, given, emit)
    fixed = {"prompt": None, "prompt_file": (), "metric": "judge", "test_size": 0, "edit": "user"}
    usual = {"method": read.method or "spo-entropy"}
    conversation = {"data": _conversation(read), "requirements": read.requirements or ""}
    plan = make_plan(read.model_copy(update=fixed | usual | conversation), "rewrite", emit)
    if (count := len(plan.task.rows)) > 1:
        origin = plan.whole.settings.data.origin
        raise InputError(f"{origin} holds {count} conversations, and rewrite takes one.")
    with_rounds = plan.settings.model_copy(update={"rounds": read.rounds or plan.procedure.turn_rounds})
    return replace(plan, task=replace(plan.task, settings=with_rounds))


rewrite = blocking(rewrite_async)


def _claim_folder(plan: Plan) -> Path | None:
    """Made before any call, so that a folder that cannot be written costs nothing."""
    if not (plan.settings.out or plan.procedure.keeps_turn_rounds):
        return None
    place = new_folder(plan.settings.out)
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make {place}: {error.strerror}. Choose another --out.") from None
    return place


def _conversation(settings: Settings) -> object:
    """The rows, or else the prompt as the only turn."""
    if settings.data is not None:
        return settings.data
    file = only_prompt_file(settings)
    text = read_text(expand_user(file)) if file else settings.prompt or ""
    if not text.strip():
        raise InputError(
            "There is no conversation. Pass each turn with --turn, or a file of one with --data."
        )
    return [{"turns": [text.rstrip("\n")]}]
