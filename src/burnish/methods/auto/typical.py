"""Which rows say most about a task, found by their words alone, at no cost in calls."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, zip_longest

from burnish.core.rows import Row
from burnish.scoring.answers.extract import words
from burnish.scoring.metrics.targets import parsed

_MOST_CHOSEN = 20  # of one label. By then the common words are covered, and any order will do
_COVERED = 0.25  # what a word is still worth once a chosen row has it
_OVERHEAD = 8  # words' worth of tokens that any row costs, so that the very shortest do not always win


def telling_first(rows: Sequence[Row], label_of: Callable[[Row], str | None]) -> list[Row]:
    """The rows in an order in which the first, however few, take each label in turn and repeat little."""
    by_label = defaultdict(list)
    for row in rows:
        by_label[label_of(row)].append(row)
    everywhere = _counts(rows)
    orders = [_by_coverage(own, everywhere) for own in by_label.values()]
    return [row for turn in zip_longest(*orders) for row in turn if row]


def most_alike(row: Row, others: Iterable[Row]) -> Row | None:
    own = _features(row)

    def overlap(other: Row) -> float:
        theirs = _features(other)
        shared = len(own & theirs)
        return shared / (len(own) + len(theirs) - shared)

    return max(others, key=overlap, default=None)


def _by_coverage(rows: list[Row], everywhere: Counter[str]) -> list[Row]:
    """Each next row adds most, for its length, of the words that are common here and rare elsewhere."""
    worth = {word: count * count / everywhere[word] for word, count in _counts(rows).items()}

    def gain(row: Row) -> float:
        features = _features(row)
        return round(sum(map(worth.__getitem__, features)) / (len(features) + _OVERHEAD), 9)

    # Gains only fall, so a row need be weighed again only when it comes to the top.
    waiting = [(-gain(row), place) for place, row in enumerate(rows)]
    heapq.heapify(waiting)
    chosen: list[Row] = []
    while waiting and len(chosen) < _MOST_CHOSEN:
        promised, place = heapq.heappop(waiting)
        if (now := -gain(rows[place])) > promised:
            heapq.heappush(waiting, (now, place))
            continue
        chosen.append(rows[place])
        for word in _features(rows[place]):
            worth[word] *= _COVERED
    return chosen + [rows[place] for place in sorted(place for _, place in waiting)]


def _counts(rows: Iterable[Row]) -> Counter[str]:
    return Counter(chain.from_iterable(map(_features, rows)))


@lru_cache(maxsize=4096)
def _features(row: Row) -> frozenset[str]:
    """Its words, and the keys of a JSON answer. Never empty."""
    answer = parsed(row.target) if row.target and row.target.startswith("{") else None
    keys = [f"{key}:{copy}" for key in answer for copy in range(3)] if isinstance(answer, dict) else []
    return frozenset([*words(row.input), *keys, ""])
