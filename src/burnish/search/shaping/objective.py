"""Entropy-preference shaping: a bonus for the variety, or the consistency, that a task wants."""

from collections.abc import Sequence

from burnish.core.prompts import Prompts
from burnish.core.results import Preference
from burnish.evaluation.objective import Adjusted, Objective
from burnish.evaluation.outcome import Outcome, Paired, scores_of
from burnish.search.procedure import Procedure
from burnish.search.racing import lead
from burnish.search.shaping.probe import trend
from burnish.task.settings import Settings

STATED: dict[str, Preference] = {"creative": 1, "conservative": -1, "none": 0}
_HISTORY = 20  # candidates


class Shaped(Adjusted):
    """The preference is the one that the user stated; or else None, until something finds it."""

    def __init__(self, inner: Objective, settings: Settings, procedure: Procedure) -> None:
        super().__init__(inner)
        self.preference = STATED.get(settings.prefer)
        self._shaping = settings.shaping
        self._alpha = procedure.shaping_alpha if settings.shaping.alpha is None else settings.shaping.alpha

    def bonus(self, entropy: float) -> float:
        if not self.preference:
            return 0.0
        distance = entropy - self._shaping.high if self.preference > 0 else self._shaping.low - entropy
        return self._alpha / 100 * distance

    def row_value(self, outcome: Outcome) -> float | None:
        value = super().row_value(outcome)
        return None if value is None else value + self.bonus(outcome.entropy or 0.0)

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        loss = lead(scores_of(pair.before for pair in pairs), scores_of(pair.after for pair in pairs))
        if self.preference and loss > 1:
            return "won on variety, but at a loss of quality"
        return super().objection(prompts, pairs)


class ShapedByTrend(Shaped):
    """With one row there is nothing to probe, so the preference follows the candidates' own scores."""

    def __init__(self, inner: Objective, settings: Settings, procedure: Procedure) -> None:
        super().__init__(inner, settings, procedure)
        self._stated = self.preference is not None
        self._least = procedure.least_trend

    def observe(self, scores: Sequence[float], entropies: Sequence[float]) -> None:
        if not self._stated:
            self.preference = trend(entropies[-_HISTORY:], scores[-_HISTORY:], self._least)
