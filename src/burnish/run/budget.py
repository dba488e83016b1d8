"""The one owner of a run's budget. Only this file tells a meter what it may use."""

from dataclasses import astuple
from functools import partial

from burnish.core.usage import Budget, Usage
from burnish.runtime.gateway import Gateway
from burnish.runtime.lengths import ReplyLengths
from burnish.runtime.meters import Allowance, Meter

PLANNED = 0.93  # of a budget; the rest is for retries, and for calls that cost more than expected
TEST_SHARE = 0.4  # the most that is set aside for the test
SHARED = 0.25  # for choosing and testing one prompt for several models


def own_share(shares_a_prompt: bool) -> float:
    """The part of the budget that is for each model's own search and test."""
    return 1 - SHARED if shares_a_prompt else 1.0


class TargetBudget:
    """One target model's part of the budget, as a meter for its search and one for its test.

    A run has a *leg* for each budget that it has been given. A resume replays each leg under its own budget.

    Args:
        gateway: The run's, for its journal and its real spend.
        number: Of this model, from 0.
        models: How many targets the run has.
        shares_a_prompt: Whether the run also looks for one prompt for all of them.
    """

    def __init__(self, gateway: Gateway, number: int, models: int, shares_a_prompt: bool) -> None:
        self.gateway = gateway
        self.number = number
        self.models = models
        self.shares_a_prompt = shares_a_prompt
        lengths = ReplyLengths()
        self.search = Meter(lengths=lengths)
        self.test = Meter(lengths=lengths)
        self._leg = Budget()  # for all the models' own searches and tests
        self._stop_at = Budget()

    def allow_search(self, leg: int, budget: Budget) -> None:
        """Begin the leg with this number, under its budget for the whole run."""
        journal, halt = self.gateway.journal, f"halt/{leg}/{self.number}"
        self._leg = budget * own_share(self.shares_a_prompt)
        self._stop_at = self._share_of_spend(leg)
        planned = self._planned() - self.test.used
        self.search.allow(
            Allowance(planned, self._stop_at, journal.recall(halt), partial(journal.note, halt))
        )

    def hold_back_for_test(self, cost: Usage) -> None:
        """Keep this much from the search, or as much of it as the test's share allows."""
        most = (self._planned() - self.test.used) * TEST_SHARE
        self.search.hold_back(cost * min(1.0, most.fits(cost)))

    def allow_test(self) -> None:
        """All that the search has left, and half of the margin. The real spend still guards the budget."""
        planned = self._leg * ((1 + PLANNED) / 2 / self.models) - self.search.used
        self.test.allow(Allowance(planned, self._stop_at))

    def allow_test_replay(self) -> None:
        """Stored replies, however many, and no new call."""
        self.test.allow(Allowance(stop_at=Budget(calls=0)))

    def allow_shared(self, budget: Budget) -> None:
        """After the last leg: this model's part of choosing a shared prompt, and as much to test it."""
        extra = budget * (PLANNED * SHARED / 2 / self.models)
        for meter in (self.search, self.test):
            meter.allow(Allowance(extra + meter.used))

    def _planned(self) -> Budget:
        return self._leg * (PLANNED / self.models)

    def _share_of_spend(self, leg: int) -> Budget:
        """The run's real spend at which this model stops, so that later models get their part of the leg."""
        journal, name = self.gateway.journal, f"spent/{leg}"
        if journal.recall(name) is None:
            journal.note(name, astuple(self.gateway.spend.total))
        before = Usage(*journal.recall(name))
        return (self._leg - before) * ((self.number + 1) / self.models) + before


def allow_turn(meter: Meter, budget: Budget, turns_left: int, test: Usage) -> None:
    """For `rewrite`: an equal part, for each turn that is left, of what the test will not need."""
    free = budget * PLANNED - meter.used - test
    meter.allow(Allowance(free * (1 / turns_left) + meter.used))


def allow_all(meter: Meter, budget: Budget) -> None:
    meter.allow(Allowance(budget))
