"""Replies break the user's hard rules no more often. The judge has checked each rule as it scored."""

from collections.abc import Sequence

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.evaluation.guards.falls import Tally, fallen
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.outcome import Outcome, Paired
from burnish.scoring.judge.standard import is_rule

# Three rows newly broken, and none mended. A missed breach costs more than a sound prompt that is held back.
ALPHA = 0.13


class HardRulesGuard(Guard):
    name = "hard-rules"

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        tallies = tally_rules(pairs)
        if not tallies:
            return None
        if falls := fallen(tallies, ALPHA):
            return self.failed(" ".join(_describe(name, tallies[name], pairs) for name in falls))
        detail = " ".join(_describe(name, tally, pairs) for name, tally in tallies.items())
        return self.held(detail, notable=any(tally.after < tally.rows for tally in tallies.values()))


def tally_rules(pairs: Sequence[Paired]) -> dict[str, Tally]:
    """On how many rows each prompt kept each rule. One sample that breaks it counts against its row."""
    tallies: dict[str, Tally] = {}
    for _, before, after in pairs:
        old, new = _kept(before), _kept(after)
        for name in old:
            if name in new:
                tallies.setdefault(name, Tally()).add(old[name], new[name])
    return tallies


def _kept(outcome: Outcome) -> dict[str, float]:
    kept: dict[str, float] = {}
    for score in outcome.scores:
        for name, value in score.criteria:
            if is_rule(name):
                kept[name] = min(value, kept.get(name, 1.0))
    return kept


def _describe(name: str, tally: Tally, pairs: Sequence[Paired]) -> str:
    before, after = tally.rows - tally.before, tally.rows - tally.after
    numbers = sorted(pair.row.number for pair in pairs if _kept(pair.after).get(name) == 0)
    where = f" (see row {', '.join(map(str, numbers[:3]))})" if numbers else ""
    counts = f"on {before:,.0f} of {tally.rows:,} rows before, and on {after:,.0f} now"
    said = f"Replies broke the {name} {counts}{where}."
    if not (tally.before or tally.after):
        said += " Since that is every row, the judge may be misreading the rule, and then this shows nothing."
    return said
