"""The one owner of a run's budget. Only this file tells a meter what it may use."""

from dataclasses import dataclass, field

from burnish.core.usage import Budget, Usage
from burnish.runtime.gateway import Gateway
from burnish.runtime.meters import Allowance, Meter

PLANNED = 0.93  # of a budget; the rest is for retries, and for calls that cost more than expected
TEST_SHARE = 0.4  # the most that is set aside for the test
SHARED = 0.25  # for choosing and testing one prompt for several models


def own_share(shares_a_prompt: bool) -> float:
    """The part of the budget that is for each model's own search and test."""
    return 1 - SHARED if shares_a_prompt else 1.0


@dataclass
class TargetBudget:
    """One target model's part of the budget, as a meter for its search and one for its test.

    A run has a *leg* for each budget that it has been given. A resume replays each leg under its own budget.
    """

    gateway: Gateway
    number: int  # of this model, from 0
    models: int
    shares_a_prompt: bool
    search: Meter = field(default_factory=Meter)
    test: Meter = field(default_factory=Meter)
    _leg: Budget = field(default_factory=Budget)  # for all the models' own searches and tests
    _ceiling: Budget = field(default_factory=Budget)

    def allow_search(self, leg: int, budget: Budget) -> None:
        journal, halt = self.gateway.journal, f"halt/{leg}/{self.number}"
        self._leg = budget * own_share(self.shares_a_prompt)
        self._ceiling = self._spend_ceiling(leg)
        limit = self._planned() - self.test.used
        self.search.allow(
            Allowance(limit, self._ceiling, journal.recall(halt), lambda step: journal.note(halt, step))
        )

    def hold_back_for_test(self, cost: Usage) -> None:
        most = (self._planned() - self.test.used) * TEST_SHARE
        self.search.hold_back(cost * min(1.0, most.fits(cost)))

    def allow_test(self) -> None:
        """All that the search has left, and half of the margin. The real spend still guards the cap."""
        limit = self._leg * ((1 + PLANNED) / 2 / self.models) - self.search.used
        self.test.allow(Allowance(limit, self._ceiling))

    def allow_test_replay(self) -> None:
        """Stored replies, however many, and no new call."""
        self.test.allow(Allowance(ceiling=Budget(calls=0)))

    def allow_shared(self, budget: Budget) -> None:
        """After the last leg: this model's part of choosing a shared prompt, and as much to test it."""
        extra = budget * (PLANNED * SHARED / 2 / self.models)
        for meter in (self.search, self.test):
            meter.allow(Allowance(extra + meter.used))

    def _planned(self) -> Budget:
        return self._leg * (PLANNED / self.models)

    def _spend_ceiling(self, leg: int) -> Budget:
        """The run's real spend at which this model stops, so that later models get their part of the leg."""
        journal, name = self.gateway.journal, f"spent/{leg}"
        if journal.recall(name) is None:
            journal.note(name, self.gateway.spend.total.as_tuple())
        before = Usage(*journal.recall(name))
        return (self._leg - before) * ((self.number + 1) / self.models) + before


def allow_turn(meter: Meter, budget: Budget, turns_left: int, test: Usage) -> None:
    """For `rewrite`: an equal part, for each turn that is left, of what the test will not need."""
    free = budget * PLANNED - meter.used - test
    meter.allow(Allowance(free * (1 / turns_left) + meter.used))


def allow_all(meter: Meter, budget: Budget) -> None:
    meter.allow(Allowance(budget))
