"""The one path by which a prompt is scored on a row."""

from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache

from burnish.core.concurrent import gather
from burnish.core.messages import Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.traces import Rollout
from burnish.core.usage import Usage
from burnish.evaluation.forecast import Forecast
from burnish.evaluation.outcome import Outcome, Outcomes, with_retrieved
from burnish.evaluation.unreadable import UnreadableReplies
from burnish.evaluation.watch import Watch
from burnish.programs.call import ProgramFailed
from burnish.programs.llm import Llm, NoReply, Samples
from burnish.programs.program import Program
from burnish.providers.backend import estimate_tokens
from burnish.providers.caching import LEAST_CACHED, fixed_start
from burnish.runtime.model import BoundModel
from burnish.scoring.metrics.metric import Metric
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

Variety = Callable[[Sequence[str]], Awaitable[tuple[float, Sequence[int]]]]
"""The semantic entropy of some outputs, and the group of each."""

_ROWS_FOR_FIXED_TEXT = 32
_FAILURES = {"filtered": "The provider's content filter stopped the reply.", "refused": "The model refused."}


def fixed_text(program: Program, prompts: Prompts, rows: Sequence[Row]) -> Messages:
    """What the program's request begins with on every row, if that is long enough for a provider to cache."""
    if len(rows) < 2:
        return ()
    spread = rows[:: max(1, len(rows) // _ROWS_FOR_FIXED_TEXT)]
    first = program.preview(prompts, rows[0])
    if estimate_tokens(first) < LEAST_CACHED:
        return ()
    return fixed_start([first, *(program.preview(prompts, row) for row in spread[1:])])


@dataclass
class Evaluator:
    """Runs a program on rows, scores its outputs, and remembers every outcome.

    Attributes:
        task: Its prompts are the original ones.
        program: Turns prompts and a row into an output.
        target: The model that the program calls.
        scorer: Scores each output.
        guess: What scoring the original on one row is thought to cost.
        samples: Rollouts for each row.
        variety: Measures the entropy of a row's outputs, where that is wanted.
    """

    task: Task
    program: Program
    target: BoundModel
    scorer: Scorer
    guess: Usage
    samples: int = 1
    variety: Variety | None = None

    def __post_init__(self) -> None:
        original = self.task.prompts
        self.meter = self.target.meter
        self.emit = self.target.gateway.emit
        self.length = cache(self._length)
        self._fixed = cache(lambda prompts: fixed_text(self.program, prompts, self.task.rows))
        self.forecast = Forecast(self.guess, self._read(original), self._read, self._token_price())
        self._watch = Watch(original, self.target.config.max_tokens, self.emit)
        self._unreadable = UnreadableReplies(self.emit)
        self._known: dict[Prompts, dict[Row, Outcome]] = defaultdict(dict)

    def known(self, prompts: Prompts) -> Outcomes:
        """The outcome of these prompts on each row that they have met."""
        return self._known[prompts]

    async def measure(self, entrants: Sequence[Prompts], rows: Sequence[Row]) -> list[list[Outcome]]:
        """Each entrant's outcome on each row, in one batch. Known outcomes are free."""
        if work := self._unknown(entrants, rows):
            if isinstance(self.scorer, Metric):
                self._unreadable.expect([row for prompts, row in work if prompts == self.task.prompts])
            before = self.meter.used
            with self.meter.batch(self.cost(entrants, rows)):
                width = self.program.rows_a_call * self.target.client.limiter.most
                outcomes = await gather(self._evaluate, work, width)
            for (prompts, row), outcome in zip(work, outcomes, strict=True):
                self._known[prompts][row] = outcome
            run_by = [prompts for prompts, _ in work]
            self.forecast.learn(self.meter.used - before, Counter(run_by))
            self._watch.see(zip(run_by, outcomes, strict=True))
        return [[known[row] for row in rows] for known in map(self.known, entrants)]

    def cost(self, entrants: Sequence[Prompts], rows: Sequence[Row]) -> Usage:
        """What `measure` is expected to cost."""
        total = Usage()
        for prompts in dict.fromkeys(entrants):
            known = self._known[prompts]
            if count := sum(row not in known for row in rows):
                total += self.forecast.cost(prompts, count)
        return total

    def _unknown(self, entrants: Sequence[Prompts], rows: Sequence[Row]) -> list[tuple[Prompts, Row]]:
        tables = [(prompts, self._known[prompts]) for prompts in dict.fromkeys(entrants)]
        if self.target.phase == "test":
            # Row by row, so that a batch that is cut short leaves whole pairs in the journal.
            return [(prompts, row) for row in rows for prompts, known in tables if row not in known]
        # Prompt by prompt, so that a server finds the start of each call in its cache.
        return [(prompts, row) for prompts, known in tables for row in rows if row not in known]

    async def _evaluate(self, work: tuple[Prompts, Row]) -> Outcome:
        prompts, row = work
        samples = Samples(self.target, self.samples, self._fixed(prompts))
        rollouts = await gather(
            lambda index: self._roll_out(prompts, row, Llm(samples, index)), range(self.samples)
        )
        scores = await gather(lambda rollout: self._score(row, rollout), rollouts)
        outcome = Outcome(tuple(rollouts), tuple(scores))
        if prompts == self.task.prompts:
            self._unreadable.see(row, outcome)
        if self.variety and outcome.outputs:
            entropy, groups = await self.variety(outcome.outputs)
            return outcome._replace(entropy=entropy, groups=tuple(groups))
        return outcome

    async def _roll_out(self, prompts: Prompts, row: Row, llm: Llm) -> Rollout:
        try:
            output = await self.program(prompts, row, llm)
        except NoReply as cause:
            return Rollout(str(cause), tuple(llm.trace), failed=isinstance(cause, ProgramFailed))
        return Rollout(output, tuple(llm.trace))

    async def _score(self, row: Row, rollout: Rollout) -> Score:
        if rollout.status == "failed":  # an outage, which says nothing of the prompt
            return Score(None, None, rollout.output)
        if rollout.failed:
            return Score(0.0, None, rollout.output, error=True)
        if rollout.status in self.scorer.failures:
            return Score(0.0, None, _FAILURES.get(rollout.status, rollout.output), error=True)
        return await self.scorer.score(with_retrieved(row, rollout), rollout.output)

    def _length(self, prompts: Prompts) -> int:
        """About how many tokens the target reads for a typical row."""
        return self.program.length(prompts, self.task.rows[0])

    def _token_price(self) -> float:
        """What one more token of prompt costs in a call, given how much of the original is cached."""
        original = self.task.prompts
        read, fixed = self.length(original), estimate_tokens(self._fixed(original))
        return (self.target.backend.usual_price(read, 0, fixed) or 0.0) / max(read, 1)

    def _read(self, prompts: Prompts) -> int:
        return self.length(prompts) * self.samples
