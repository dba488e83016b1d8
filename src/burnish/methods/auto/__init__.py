"""The default method: search wording, layout and worked examples together, led by the leader's errors."""

from collections import Counter
from heapq import nlargest
from itertools import zip_longest
from typing import Any

from burnish.core.events import Notice
from burnish.methods.auto.moves import LabelSkew, Moves, is_fluent, optimizer_is_weak
from burnish.methods.method import Method
from burnish.search.candidate import Candidate
from burnish.search.proposing.optimizer import MetaPrompt
from burnish.search.racing import FINALISTS
from burnish.search.schedule import Pace
from burnish.search.search import Search

ROUNDS = (32, 16, 16)
PATIENCE = 3  # rounds without a new leader
FAILURES = 4  # shown to the optimizer
TRIAL = 2
SCREEN = 6  # rows of a candidate's first look
# New candidates are cheap here, so a doubtful one is dropped sooner than in other methods' races.
WIDE = Pace(SCREEN, hopeless=1.25, batches=2.5, written=0.25)
NEAR = WIDE._replace(batches=4.0)  # the leader's neighbours take more rows to tell apart
DEEP = Pace(4 * SCREEN, hopeless=1.25, batches=1.0, written=0.5)  # after a sift
_STUDY_SHARE, _STUDY_ROWS = 0.2, 200  # the most that is spent on finding the leader's errors


async def auto(search: Search) -> None:
    moves: Moves = search.memory.setdefault("moves", Moves(search))
    search.scoreboard.objective = LabelSkew(search)
    stale = 0
    while True:
        await _study(search)
        for count in search.rounds(ROUNDS):
            if not await _study(search):
                search.evaluator.emit(
                    Notice("The best prompt gets every search row right, so the search stops early.")
                )
                return
            if _is_last_scrap(search, count):
                await search.select(_runners_up(search))
                return
            leader, rival = search.best, _complement(search)
            pool = await _candidates(search, moves, rival, count)
            if is_fluent(search):
                pool = await _sift(search, pool, SCREEN)
            # The original runs again on rows that are paid for, in case it once went out by bad luck.
            await search.select([*filter(None, [rival]), search.seed, *pool])
            moves.learn(search.best, leader)
            stale = stale + 1 if search.best is leader else 0
            if stale == PATIENCE and not search.settings.rounds:
                search.evaluator.emit(
                    Notice(f"{PATIENCE} rounds found nothing better, so the search stops early.")
                )
                return
        if search.settings.rounds:
            return


async def _study(search: Search) -> bool:
    """Score the leader until it has made errors to learn from. False if it makes none."""
    if search.objective.preference:
        return True  # there is still variety to gain or lose
    leader, allowance = search.best, search.evaluator.meter.left * _STUDY_SHARE
    while len(search.scoreboard.errors(leader)) < (
        1 if search.evaluator.scorer.match_batches else SCREEN + FAILURES
    ):
        known = len(search.scoreboard.outcomes(leader).items())
        rows = min(2 * known + 1, len(search.rows), _STUDY_ROWS)
        if rows <= known or allowance.fits(search.evaluator.forecast.cost(leader.prompts, rows)) < 1:
            break
        await search.scoreboard.measure([leader], search.rows[:rows])
    if not (search.evaluator.variety or search.evaluator.scorer.match_batches):
        labels = min(len(search.evaluator.scorer.labels), 2 * SCREEN)
        shallow = NEAR if search.pool.round else WIDE
        search.schedule.pace = DEEP if is_fluent(search) else shallow._replace(first=max(SCREEN, labels))
    return bool(search.scoreboard.errors(leader)) or leader.rows < min(len(search.rows), 8 * SCREEN)


async def _candidates(search: Search, moves: Moves, rival: Candidate | None, count: int) -> list[Candidate]:
    # The first rewordings show how many of the places the optimizer deserves.
    first = (
        search.pool.round == 1 and not optimizer_is_weak(search) and count - moves.share(count) > 2 * TRIAL
    )
    reworded = await _reword(search, moves, rival, TRIAL * first)
    share = min(moves.share(count), count - len(reworded))
    free = moves.explore(share) if search.pool.round == 1 else moves.vary(search.best, rival, share)
    reworded += await _reword(search, moves, rival, count - len(free) - len(reworded))
    return _interleaved(free, reworded)


async def _reword(search: Search, moves: Moves, rival: Candidate | None, count: int) -> list[Candidate]:
    """The optimizer studies real failures, then rewrites the leader, which keeps its examples."""
    if count < 1:
        return []
    leader = search.best
    base = moves.wording(leader)
    if search.pool.round == 1 and optimizer_is_weak(search) and not search.evaluator.scorer.match_batches:
        # A weak optimizer copies the failures more than it learns from them, so it starts without them.
        return moves.reworded(
            leader,
            await search.proposer.draft(
                MetaPrompt("burnish.methods.papers", "rewrite"), count, base, [leader], search.brief({})
            ),
        )
    evidence: dict[str, Any] = {
        "examples": [each for each in search.examples(leader, FAILURES) if (each.score or 0) < 1],
        "confusions": _confusions(search),
        "others": [moves.wording(rival)] if rival and moves.worded_differently(rival, leader) else [],
    }
    advice = ""
    if search.settings.introspect and count > 2 and search.pool.round > 1:
        advice = await search.think(MetaPrompt(__package__, "diagnose"), base, **evidence)
    drafts = await search.proposer.draft(
        MetaPrompt(__package__, "revise"), count, base, [leader], search.brief(evidence | {"advice": advice})
    )
    return moves.reworded(leader, drafts)


def _confusions(search: Search) -> list[tuple[str, str | None]]:
    wrong = Counter(
        (row.target or "", met.answer)
        for row, met in search.scoreboard.outcomes(search.best).items()
        if met.score == 0
    )
    return (
        [pair for pair, times in wrong.most_common(4) if times > 1] if search.evaluator.scorer.labels else []
    )


def _complement(search: Search) -> Candidate | None:
    """The strong candidate that gains most on the rows where the leader is weak."""
    leading = dict(search.scoreboard.outcomes(search.best).items())

    def gains(candidate: Candidate) -> float:
        pairs = (
            (met.score, leading[row].score)
            for row, met in search.scoreboard.outcomes(candidate).items()
            if row in leading
        )
        return sum(max(own - other, 0) for own, other in pairs if own is not None and other is not None)

    lasted = min(2 * search.schedule.first_batch, DEEP.first)
    strong = [each for each in search.candidates if each is not search.best and each.rows > lasted]
    return max(strong, key=gains, default=None)


def _is_last_scrap(search: Search, count: int) -> bool:
    """Whether what is left would buy more by checking the leader than by trying so few new prompts."""
    chosen = search.settings.rounds or search.settings.candidates
    return (
        count < FINALISTS
        and search.pool.round > 1
        and not (chosen or search.evaluator.variety or search.evaluator.scorer.match_batches)
    )


def _runners_up(search: Search) -> list[Candidate]:
    others = [each for each in search.candidates if each.rows and each is not search.best]
    return nlargest(FINALISTS - 1, others, key=lambda each: (each.score or 0) - 0.5 / each.rows**0.5)


def _interleaved(*groups: list[Candidate]) -> list[Candidate]:
    """So that a budget that cannot race them all drops some of each kind."""
    return [each for place in zip_longest(*groups) for each in place if each]


async def _sift(search: Search, candidates: list[Candidate], count: int) -> list[Candidate]:
    """The third of the candidates that do best on `count` of the leader's errors, where gains lie."""
    errors, evaluator = dict(search.scoreboard.errors(search.best)[:count]), search.evaluator
    prompts, rows = [each.prompts for each in candidates], list(errors)
    if len(rows) < 3 or evaluator.meter.left.fits(evaluator.cost(prompts, rows)) < 2:
        return list(candidates)
    gains = {}
    for candidate, outcomes in zip(candidates, await evaluator.measure(prompts, rows), strict=True):
        pairs = zip(outcomes, errors.values(), strict=True)
        gains[candidate] = sum(new.score - (old.score or 0) for new, old in pairs if new.score is not None)
        candidate.fate = f"behind on {len(rows)} of the leader's errors"
    gaining = sorted((each for each in candidates if gains[each] > 0), key=lambda each: -gains[each])
    return gaining[: max(FINALISTS, len(candidates) // 3)]


AUTO = Method(auto, ROUNDS, shaping="when judged", shares_a_prompt=True, pace=WIDE)
