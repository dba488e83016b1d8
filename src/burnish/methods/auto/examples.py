"""Which search rows `auto` shows as worked examples. A row that may be shown is no longer raced on."""

from collections import Counter
from collections.abc import Callable, Sequence

from burnish.core.rows import Row
from burnish.search.search import Search

MOST_EXAMPLES = 12
_SET_ASIDE = 1 / 3  # the most of the search rows that may become examples


class Examples:
    def __init__(self, search: Search, can_show: Callable[[Row], bool]) -> None:
        self.rows: list[Row] = []
        self._search = search
        self._random = search.random
        self._can_show = can_show
        self._room = int(len(search.rows) * _SET_ASIDE)
        self._usual = min(max(len(search.evaluator.scorer.labels), 3), 8)

    def stock(self) -> None:
        """Take short rows from the end, which races seldom reach."""
        last = self._search.rows[::-1][: 12 * self._usual]
        self._take(sorted(last, key=_length), 3 * self._usual)

    def take_errors(self, errors: Sequence[Row]) -> list[Row]:
        """A few short ones of the labels that are missed most. Races still need the rest."""
        missed = Counter(row.target for row in errors)
        later = sorted(errors[len(errors) // 2 :], key=lambda row: _length(row) / missed[row.target])
        return self._take(later, min(3, len(errors) // 4))

    def fresh(self, *, many: bool) -> tuple[Row, ...]:
        """One or two are enough to show a form. It takes one for each label to show the task."""
        count = self._random.choice([self._usual, 2 * self._usual] if many else [1, 1, 2, 2, self._usual])
        return tuple(self._shuffled(self._balanced(self._shuffled(self.rows), min(count, MOST_EXAMPLES))))

    def with_one_more(
        self, shown: Sequence[Row], hard: Sequence[Row], errors: Sequence[Row]
    ) -> tuple[Row, ...]:
        """Add a row, by preference a hard one, perhaps in place of one whose label is seldom missed."""
        rows, missed = list(shown), Counter(row.target for row in errors)
        unused = [row for row in hard if row not in rows] or [row for row in self.rows if row not in rows]
        if not unused:
            return ()
        [row] = self._random.choices(unused, [1 + missed[row.target] for row in unused])
        if len(rows) >= MOST_EXAMPLES or self._random.random() < 0.4:
            rows.remove(min(rows, key=lambda old: (missed[old.target], self._random.random())))
        rows.insert(self._random.randint(0, len(rows)), row)
        return tuple(rows)

    def _take(self, rows: Sequence[Row], count: int) -> list[Row]:
        taken = self._balanced(rows, min(count, self._room - len(self.rows)))
        inputs = {row.input for row in taken}
        if len(taken) >= sum(row.input not in inputs for row in self._search.rows):
            return []
        self.rows += taken
        self._search.scoreboard.set_aside(taken)
        return taken

    def _balanced(self, rows: Sequence[Row], count: int) -> list[Row]:
        """The first `count` rows that can be shown, taking each answer once before any twice."""
        seen: Counter[str | None] = Counter()

        def turn(row: Row) -> int:
            seen[row.target] += 1
            return seen[row.target]

        return sorted(filter(self._can_show, rows), key=turn)[:count]

    def _shuffled(self, rows: Sequence[Row]) -> list[Row]:
        return self._random.sample(rows, len(rows))


def _length(row: Row) -> int:
    return len(row.input) + len(row.target or "")
