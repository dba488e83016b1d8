"""Whether an edited prompt should take the lead.

One small edit gains too little to prove on the rows that a budget covers. So it is tried where a
difference is likeliest to show, and kept if it mends more than it breaks. The held-out test judges the sum
of all edits.
"""

from collections.abc import Sequence
from statistics import fmean

from burnish.core.rows import Row
from burnish.methods.auto.ledger import Ledger
from burnish.search.candidate import Candidate
from burnish.search.search import Search

_ERRORS, _SUCCESSES = 8, 12  # rows in one look
_FEWEST = 2  # of each


async def try_out(
    search: Search, ledger: Ledger, candidate: Candidate, calls: int, fewest_mended: int = 1
) -> float:
    """An estimate of the candidate's gain over all rows, from about `calls` of those in the leader's ledger.

    It meets some of the leader's errors, and only if it mends `fewest_mended`, rows that were right.
    """
    scale = min(1.0, calls / (_ERRORS + _SUCCESSES))
    all_errors, successes = ledger.errors(), ledger.successes()
    errors = search.random.sample(all_errors, min(len(all_errors), max(_FEWEST, round(_ERRORS * scale))))
    on_errors = await _changes(search, ledger, candidate, errors)
    mended = sum(change > 0 for change in on_errors)
    if mended < fewest_mended:
        candidate.fate = f"mended {mended or 'none'} of {len(errors)} of the leader's errors"
        return 0.0

    share_wrong = len(all_errors) / len(ledger)
    count = max(_FEWEST, round(_SUCCESSES * scale))
    for rows in (count, 2 * count):
        # The first rows are those that the original has met too, which the guards need.
        on_successes = await _changes(search, ledger, candidate, successes[:rows])
        gain = share_wrong * fmean(on_errors) + (1 - share_wrong) * fmean(on_successes or [0.0])
        broken = sum(change < 0 for change in [*on_errors, *on_successes])
        is_close = broken and abs(gain) < 1.5 / rows
        if not is_close or calls < len(errors) + 2 * rows:
            break
    candidate.fate = f"mended {mended} of the leader's errors, and broke {broken} rows"
    return gain


async def _changes(search: Search, ledger: Ledger, candidate: Candidate, rows: Sequence[Row]) -> list[float]:
    [values] = await search.scoreboard.measure([candidate], rows)
    before = (search.objective.row_value(ledger[row]) for row in rows)
    return [new - old for new, old in zip(values, before, strict=True) if new is not None and old is not None]
