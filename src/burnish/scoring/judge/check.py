"""Before a budget is spent on a judge: can it tell a sound answer from a plainly spoiled one?"""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle, islice
from statistics import median

from burnish.core.concurrent import gather
from burnish.core.errors import BurnishError
from burnish.core.results import JudgeCheck
from burnish.core.rows import Row
from burnish.scoring.judge import Judge
from burnish.scoring.scorer import Match

PAIRS = 8
CALLS_PER_PAIR = 4
_PASS = 0.75
_SURE = 6.0  # log-odds; a judge this sure of Yes needs a finer scale to tell good answers apart
_OFF_TOPIC = (
    "The spare key to the storage room hangs behind the boiler, next to the old parking permits.",
    "Tighten the rear bolts before the front ones, then let the glue dry overnight.",
    "Our office will be closed on the second Tuesday while the carpets are cleaned.",
    "Lot 47, a box of assorted curtain rings, was withdrawn from the auction.",
)


class FailedCheck(BurnishError):
    """The judge cannot tell a sound answer from a spoiled one."""


async def check_judge(
    judge: Judge, sound: Sequence[tuple[Row, str]], pairs: int, *, chosen: str | None
) -> Judge:
    """The judge in a form that works, with a record of how it did. Raises if it is no use.

    Args:
        judge: In the form to try first.
        sound: Some rows, each with an answer that is not spoiled.
        pairs: How many to try it on.
        chosen: The user's `judge_form`. No other is then tried.
    """
    if judge.form != "written":
        weighing = await in_token_form(judge, sound)
        if weighing is None:
            raise BurnishError(
                f"The judge {judge.model.backend.name} gives no token probabilities. Some providers give "
                "none, and no model does while it reasons. Pass --judge-form written."
            )
        return await _check(judge if chosen == judge.form else weighing, sound, pairs)
    try:
        return await _check(judge, sound, pairs)
    except FailedCheck:
        # A small model that cannot keep to a written form may still be of use by its odds.
        if chosen or not (weighing := await in_token_form(judge, sound)):
            raise
    return await _check(weighing, sound, pairs)


async def in_token_form(judge: Judge, sound: Sequence[tuple[Row, str]]) -> Judge | None:
    """The judge on the scale that suits how sure it is. None if it gives no probabilities."""
    weighing = replace(judge, form="yes_no")
    if await weighing.weigh(*sound[0]) is None:
        return None
    weights = await gather(lambda pair: weighing.weigh(*pair), sound[:4])
    is_sure = median(abs(pair[1] - pair[0]) for pair in weights if pair) > _SURE
    return replace(judge, form="rating") if is_sure else weighing


async def _check(judge: Judge, sound: Sequence[tuple[Row, str]], pairs: int) -> Judge:
    cases = [
        (row, text, spoil(text, number)) for number, (row, text) in enumerate(islice(cycle(sound), pairs))
    ]

    # A strict rubric may rightly give the target's own answers nothing, and then none would be ahead.
    plain = replace(judge, standard=judge.standard._replace(rubric=None))

    async def trial(case: tuple[Row, str, str]) -> tuple[bool, Match]:
        row, text, spoiled = case
        good, bad = [(await plain.quality(row, answer)).value for answer in (text, spoiled)]
        return good is not None and bad is not None and good > bad, await plain.compare(row, text, spoiled)

    trials = await gather(trial, cases)
    check = JudgeCheck(
        model=judge.model.backend.name,
        form=judge.form,
        pairs=pairs,
        scored_right=sum(right for right, _ in trials),
        compared_right=sum((match.win or 0) > 0.5 for _, match in trials),
        consistent=sum(match.win is not None and match.consistent for _, match in trials),
    )
    if check.scored_right + check.compared_right < _PASS * 2 * pairs:
        if pairs < PAIRS:  # a short check saves calls, but is too short to end a run on
            return await _check(judge, sound, PAIRS)
        unreadable = sum(match.win is None for _, match in trials)
        aside = f" ({unreadable} verdicts were unreadable)" if unreadable else ""
        raise FailedCheck(
            f"The judge {check.model} failed its check. "
            f"Of {pairs} plainly spoiled answers, it scored {check.scored_right} below a sound one, "
            f"and ranked {check.compared_right} below it in both orders{aside}. "
            "Name a stronger model with --judge, or score against right answers with --target. "
            "If the target's own answers are cut short, raise --max-tokens."
        )
    return replace(judge, checks=(check,))


def spoil(text: str, number: int) -> str:
    """By turns, an answer to something else and this answer with its letters shuffled."""
    if number % 2 == 0 or len(set(text)) < 8:
        return _OFF_TOPIC[number // 2 % len(_OFF_TOPIC)]
    letters = text[:160]
    return "".join(random.Random(number).sample(letters, len(letters)))
