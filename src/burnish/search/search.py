"""What a method is handed: the search rows, and ways to propose, score and choose within the budget."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from burnish.core.errors import OutOfBudget
from burnish.core.events import Leader
from burnish.core.prompts import Prompts
from burnish.core.results import Round
from burnish.core.rows import Row
from burnish.evaluation.evaluator import Evaluator
from burnish.evaluation.objective import Objective
from burnish.runtime.model import BoundModel
from burnish.search.candidate import Candidate
from burnish.search.pool import Pool
from burnish.search.procedure import Procedure
from burnish.search.proposer import Proposer
from burnish.search.proposing.optimizer import Example, MetaPrompt, Optimizer
from burnish.search.proposing.vetting import Vetting
from burnish.search.safety import Safety
from burnish.search.schedule import Schedule
from burnish.search.scoreboard import Scoreboard
from burnish.search.selection import Selector

_RACES_FOR_A_SAFE_WINNER = 3


class Search:
    """One search for one target model. It holds no test row.

    Attributes:
        seed: The original; or a version that fits, where that is longer than is allowed.
        best: The leader, which goes to the test when the method ends or the budget does.
        candidates: All so far, with the proposals that were dropped.
        random: The only source of randomness that a resume can repeat.
        test_rows: How many rows the finalist will be tested on, which the budget must cover too.
        memory: For what a method wants to find again when a run is extended.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        optimizer: BoundModel,
        objective: Objective,
        procedure: Procedure,
        on_leader: Callable[[Candidate], None] = lambda leader: None,
        test_rows: int = 0,
    ) -> None:
        self.test_rows = test_rows
        self.task = evaluator.task
        self.settings = self.task.settings
        self.evaluator = evaluator
        self.objective = objective
        self.procedure = procedure
        self.random = random.Random(self.settings.seed)
        self.memory: dict[str, Any] = {}
        self.history: list[Round] = []

        steering = objective.guards if procedure.cautious else ()
        vetting = self.vetting = Vetting(self.task, evaluator.program, evaluator.scorer, steering)
        self.pool = Pool(self.task.prompts, vetting)
        self.candidates = self.pool.candidates
        self.seed = self.best = self.candidates[0]
        self.optimizer = Optimizer(optimizer, evaluator)
        self.proposer = Proposer(self.optimizer, self.pool, vetting, procedure, self.random)
        self.scoreboard = Scoreboard(evaluator, objective, self.candidates)
        self.schedule = Schedule(procedure, self.pool, self.scoreboard, self.optimizer.cost)
        self.selector = Selector(self.scoreboard, self.schedule)
        self.safety = Safety(self.scoreboard, self.pool, steering, steers=procedure.cautious)
        self._on_leader = on_leader
        self._remarks: list[str] = []

    @property
    def rows(self) -> list[Row]:
        """The rows that races are run on."""
        return self.scoreboard.rows

    def rounds(self, sizes: Sequence[int]) -> Iterator[int]:
        """Begin each round, and say how many proposals its share of the budget covers.

        Args:
            sizes: The proposals that the method would like in each round.
        """
        return self.schedule.rounds(sizes, lambda: self.best.prompts)

    async def propose(
        self, text: str | MetaPrompt, count: int, *parents: Candidate, nonce: bool = False, **values: Any
    ) -> list[Candidate]:
        """Sound, new rewrites of the first parent.

        Args:
            text: The request to the optimizer, as a Jinja text.
            count: The most that are wanted.
            parents: The candidates that they come from.
            nonce: Whether each is asked for in a call of its own, with a random `nonce` for the text.
            values: For the text.
        """
        drafts = await self.proposer.draft(
            text, count, parents[0].prompts, parents, self.brief(values), nonce
        )
        origin = text.name if isinstance(text, MetaPrompt) else "proposal"
        added = [self.add(prompts, origin, *parents) for prompts in drafts]
        entered = [candidate for candidate in added if candidate]
        for candidate in entered:
            candidate.evidence = list(values.get("examples", ()))
        return entered

    async def think(self, text: str | MetaPrompt, about: Prompts | None = None, **values: Any) -> str:
        """The optimizer's free reply, which the report shows.

        Args:
            text: The request to the optimizer, as a Jinja text.
            about: The prompts that it concerns. By default the leader's.
            values: For the text.
        """
        thought = await self.proposer.think(text, about or self.best.prompts, self.brief(values))
        self.remark(thought)
        return thought

    def add(self, prompt: str | Mapping[str, str], origin: str, *parents: Candidate) -> Candidate | None:
        """Enter a candidate that the method made itself. None if it repeats another or is unsound.

        Args:
            prompt: The new text of what is being rewritten; or several texts, by name.
            origin: How it was made, in a few words.
            parents: The candidates that it comes from.
        """
        if not isinstance(prompt, Prompts):
            base = parents[0] if parents else self.seed
            texts = {self.task.editable[0]: prompt} if isinstance(prompt, str) else prompt
            prompt = Prompts({**base.prompts, **texts})
        return self.pool.add(self.vetting.mend(prompt), origin, parents)

    def examples(self, candidate: Candidate, count: int) -> list[Example]:
        """A draw of `count` from the rows that the candidate does worst on, with its outputs."""
        examples = [
            Example(row, outcome.outputs[0], outcome.feedback, outcome.score)
            for row, outcome in self.scoreboard.outcomes(candidate).items()
            if outcome.score is not None
        ]
        self.random.shuffle(examples)
        return sorted(examples, key=lambda example: example.score or 0.0)[:count]

    async def rank(self, candidates: Sequence[Candidate], most_rows: int | None = None) -> list[Candidate]:
        """Race the candidates and the leader, on at most `most_rows` rows. Gives them best first.

        Those that fail a guard come last.
        """
        ranked = await self.selector.rank(self.best, candidates, most_rows)
        unsafe: list[Candidate] = []
        for races_left in reversed(range(_RACES_FOR_A_SAFE_WINNER)):
            if not self.procedure.cautious or ranked[0] is self.best or await self.safety.may_lead(ranked[0]):
                break
            # It may have knocked out safer ones early, so they race again. Rows that they have met are free.
            unsafe += [each for each in ranked if each is not self.best and self.safety.objects_to(each)]
            ranked = [each for each in ranked if each not in unsafe]
            if races_left:
                with suppress(OutOfBudget):
                    ranked = await self.selector.rank(self.best, ranked, most_rows)
        return ranked + unsafe

    async def select(self, candidates: Sequence[Candidate], most_rows: int | None = None) -> list[Candidate]:
        """End a round: race, and let the winner lead. Gives all the entrants, best first."""
        ranked = await self.rank(candidates, most_rows)
        winner = ranked[0]
        if self.procedure.cautious:
            winner = next(each for each in ranked if each is self.best or self._unseats_leader(each))
            winner = await self.safety.drop_harmful_rules(winner)
        self.crown(winner)
        return [winner, *(candidate for candidate in ranked if candidate is not winner)]

    def favour(self, candidate: Candidate) -> None:
        """Let it lead without ending the round."""
        self.best.fate = f"led until candidate {candidate.id}"
        self.best = candidate
        self._on_leader(candidate)

    def start_from(self, candidate: Candidate) -> None:
        """Let it lead, and be what the method builds on. The guards still go by the original."""
        self.favour(candidate)
        self.seed = candidate

    def crown(self, winner: Candidate) -> None:
        """End a round with this leader."""
        self.best, winner.fate = winner, "the finalist"
        reasoning, self._remarks = "\n\n".join(filter(None, self._remarks)), []
        number, spent = self.pool.round, self.evaluator.meter.used
        self.history.append(
            Round(number=number, best=winner.id, score=winner.score, spent=spent, reasoning=reasoning)
        )
        model, text = self.evaluator.target.backend.name, self.task.show(winner.prompts)
        self.evaluator.emit(Leader(model, number, text, winner.score or 0.0, winner.rows))
        self._on_leader(winner)

    def remark(self, text: str) -> None:
        """Add to this round's reasoning, which the report shows."""
        self._remarks.append(text)

    def brief(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """`values`, with what every request to the optimizer may use."""
        examples = list(values.get("examples", ()))
        if not (examples or any(self.task.prompts.values())):
            examples = [
                Example(row) for row in self.rows[:5]
            ]  # with no prompt, only rows say what the task is
        preference = self.objective.preference if self.procedure.press_preference else None
        return {**values, "examples": examples, "preference": preference}

    def _unseats_leader(self, challenger: Candidate) -> bool:
        """A leader that has met many more rows is not unseated by a few lucky ones."""
        enough_rows = 2 * challenger.rows > self.best.rows or self.scoreboard.lead(challenger, self.best) > 1
        return enough_rows and not self.safety.objects_to(challenger)
