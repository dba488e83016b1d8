"""What the optimizer is shown. Code does the counting and the grouping, which a model does badly."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from burnish.core.rows import Row
from burnish.core.traces import Step
from burnish.evaluation.outcome import Outcome
from burnish.methods.auto.ledger import Ledger
from burnish.methods.auto.sizes import row_tokens, testable_growth
from burnish.methods.auto.typical import most_alike
from burnish.search.proposing.optimizer import Example
from burnish.search.search import Search

_MOST_CASES, _MOST_COUNTS = 20, 12
_LIKED = 0.75  # of a mark: 4 of 5
_MET = 0.8  # of a criterion; a judge seldom gives full marks
_WORDS_A_REVISION = 150
_MOST_CONTRASTS = 2_000  # rows that are searched for a similar one
_OUTPUT_TOKENS = 400  # the most of one reply that is shown
_MOST_STEPS, _STEP_TOKENS = 6, 500  # that are shown of one row
_WORDS_A_LABEL, _WORDS_A_ROW, _FEWEST_WORDS, _MOST_WORDS = 30, 3, 100, 1500  # that reading may add


class LabelRows(NamedTuple):
    """Rows with one label; or with none, where each has an answer of its own."""

    label: str | None
    rows: list[Row]
    total: int  # of the search rows that have this label


class Case(NamedTuple):
    """An error, beside a similar row that shows where the line runs."""

    error: Example
    contrast: Row | None
    steps: Sequence[Step] = ()  # of a user's program


def for_reading(search: Search, rows: Sequence[Row]) -> dict[str, Any]:
    scorer = search.evaluator.scorer
    totals = Counter(scorer.label_of(row) for row in search.task.rows)
    by_label = _by_label(search, rows)
    groups = [
        LabelRows(label and spelt(search, label), own, totals[label]) for label, own in by_label.items()
    ]
    words = _WORDS_A_LABEL * len(scorer.named_labels) or _WORDS_A_ROW * len(rows)
    return {
        "groups": sorted(groups, key=lambda group: group.label or ""),
        "steps": _program_steps(next(iter(search.evaluator.known(search.task.prompts).values()), None)),
        "most_words": min(_MOST_WORDS, _words_a_reply(search), max(_FEWEST_WORDS, words)),
        "examples": [Example(row) for row in rows],
    }


def for_reviews(search: Search, tokens: float) -> dict[str, Any]:
    """The reviewed rows that fit in `tokens`: comments first, and two complaints to each praise."""
    reviewed = [row for row in search.rows if row.comment or (row.logged_reply and row.rating is not None)]
    reviewed.sort(key=lambda row: not row.comment)
    praise = [row for row in reviewed if (row.rating or 0) >= _LIKED]
    complaints = [row for row in reviewed if (row.rating or 0) < _LIKED]
    rows = []
    for row in filter(None, chain.from_iterable(zip_longest(complaints[::2], complaints[1::2], praise))):
        size = row_tokens(row) + min(len(row.logged_reply or "") // 4, _OUTPUT_TOKENS) + len(row.comment) // 4
        if size <= tokens:
            rows.append(row)
            tokens -= size
    return {
        "rows": rows,
        "most_words": min(2 * _WORDS_A_REVISION, _words_a_reply(search)),
        "examples": [Example(row, row.logged_reply, row.comment) for row in rows],
    }


def for_revising(search: Search, ledger: Ledger, tokens: float) -> dict[str, Any]:
    """All the errors so far, or as many as fit in `tokens`, and at least one."""
    cases: list[Case] = []
    successes, errors = ledger.successes(), ledger.errors()
    wrong = set(errors)
    by_label = _by_label(search, search.task.rows[:_MOST_CONTRASTS])
    for row in errors[:_MOST_CASES]:
        outcome = ledger[row]
        others = by_label.get((outcome.answer or "").casefold(), successes)
        contrast = most_alike(row, (other for other in others if other not in wrong))
        tokens -= (
            row_tokens(row) + min(len(outcome.outputs[0]) // 4, _OUTPUT_TOKENS) + len(outcome.feedback) // 4
        )
        steps = _program_steps(outcome)
        tokens -= sum(min(len(step.given + step.written) // 4, _STEP_TOKENS) for step in steps)
        tokens -= row_tokens(contrast) if contrast else 0
        if tokens < 0 and cases:
            break
        cases.append(Case(Example(row, outcome.outputs[0], outcome.feedback, outcome.score), contrast, steps))
        successes = [each for each in successes if each is not contrast]
    confusions = ledger.confusions().most_common(_MOST_COUNTS) if search.evaluator.scorer.labels else []
    return {
        "cases": cases,
        "most_words": min(_WORDS_A_REVISION, _words_a_reply(search)),
        "tried": len(ledger),
        "wrong": len(errors),
        "mean": ledger.mean(),
        "confusions": [
            (spelt(search, right), given, count)
            for (right, given), count in confusions
            if count > 1 and right != (given or "").casefold()  # as with the right tool, wrongly called
        ],
        "weak": _weakest_criteria(ledger),
        "examples": [case.error for case in cases]
        + [Example(case.contrast) for case in cases if case.contrast],
    }


def spelt(search: Search, label: str) -> str:
    """A folded label, as the rows spell it."""
    return next((each for each in search.evaluator.scorer.labels if each.casefold() == label), label)


def _program_steps(outcome: Outcome | None) -> list[Step]:
    """The first and last calls of a user's program. The middle of a long loop tells least."""
    steps = outcome.rollouts[0].program_steps if outcome else []
    if len(steps) <= _MOST_STEPS:
        return steps
    return steps[: _MOST_STEPS // 2] + steps[-_MOST_STEPS // 2 :]


def _words_a_reply(search: Search) -> int:
    """That the optimizer can write before it is cut off, and that the budget can test, with room to spare."""
    return int(min(search.optimizer.model.config.max_tokens, max(_FEWEST_WORDS, testable_growth(search))) / 2)


def _by_label(search: Search, rows: Sequence[Row]) -> dict[str | None, list[Row]]:
    scorer, by_label = search.evaluator.scorer, defaultdict(list)
    for row in rows:
        by_label[scorer.label_of(row) if scorer.named_labels else None].append(row)
    return dict(by_label)


def _weakest_criteria(ledger: Ledger) -> list[tuple[str, int, int]]:
    """Each field or rule that is often missed: how often, and of how many rows."""
    missed, seen = Counter[str](), Counter[str]()
    for outcome in ledger.values():
        for name, value in outcome.scores[0].criteria:
            seen[name] += 1
            missed[name] += value < _MET
    return [(name, count, seen[name]) for name, count in missed.most_common(_MOST_COUNTS) if count]
