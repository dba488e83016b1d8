"""How one prompt did on one row."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from burnish.core.messages import Status
from burnish.core.results import Answered, ProgramStep
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.traces import Rollout
from burnish.core.usage import Usage

_MOST_RETRIEVED = 40_000  # characters


class Outcome(NamedTuple):
    rollouts: tuple[Rollout, ...]  # one for each sample
    scores: tuple[Score, ...]  # one for each rollout
    entropy: float | None = None
    groups: tuple[int, ...] = ()  # for each output; those with one number mean the same

    @property
    def score(self) -> float | None:
        """The mean over the samples. None if none of them could be scored."""
        if len(self.scores) == 1:
            return self.scores[0].value
        values = self.values
        return fmean(values) if values else None

    @property
    def values(self) -> list[float]:
        return [score.value for score in self.scores if score.value is not None]

    @property
    def outputs(self) -> tuple[str, ...]:
        """Those that were scored."""
        scored = zip(self.rollouts, self.scores, strict=True)
        return tuple(rollout.output for rollout, score in scored if score.value is not None)

    @property
    def answer(self) -> str | None:
        return None if self.score is None else self.scores[self._shown].answer

    @property
    def feedback(self) -> str:
        return self.scores[self._shown].feedback

    @property
    def status(self) -> Status:
        return self.rollouts[self._shown].status

    @property
    def usage(self) -> Usage:
        """Of the target alone."""
        return sum((rollout.usage for rollout in self.rollouts), Usage())

    def record(self) -> Answered:
        """As a result keeps it."""
        scored = [score for score in self.scores if score.value is not None] if len(self.values) > 1 else []
        steps = self.rollouts[self._shown].program_steps
        return Answered(
            self.outputs,
            self.score,
            self.answer,
            self.feedback,
            self.entropy,
            self.groups,
            sample_scores=tuple(score.value or 0.0 for score in scored),
            sample_feedback=tuple(score.feedback for score in scored),
            steps=tuple(ProgramStep(step.uses, step.given, step.written) for step in steps),
        )

    @property
    def _shown(self) -> int:
        """The sample that stands for the rest: the first that was scored."""
        for index, score in enumerate(self.scores):
            if score.value is not None:
                return index
        return 0


Outcomes = Mapping[Row, Outcome]


class Paired(NamedTuple):
    """Two prompts on one row."""

    row: Row
    before: Outcome
    after: Outcome


def scored_pairs(before: Outcomes, after: Outcomes, rows: Iterable[Row]) -> list[Paired]:
    """Those of the rows on which both prompts have a score."""
    pairs = [Paired(row, before[row], after[row]) for row in rows if row in before and row in after]
    return [pair for pair in pairs if pair.before.score is not None and pair.after.score is not None]


def doubtful_losses(before: Outcomes, after: Outcomes, rows: Iterable[Row]) -> list[Paired]:
    """The rows that only one prompt has a score on, and that may hide a loss for the new one, as that loss.

    Leaving them out would favour a prompt that times out, or baffles the judge, just where it does badly.
    """
    losses = []
    for row in rows:
        old, new = before[row], after[row]
        if new.score is None and old.score:
            losses.append(
                Paired(row, old, Outcome(new.rollouts[:1], (Score(0.0, None, new.feedback, error=True),)))
            )
        elif old.score is None and new.score is not None and new.score < 1:
            losses.append(Paired(row, Outcome(old.rollouts[:1], (Score(1.0, row.target),)), new))
    return losses


def with_retrieved(row: Row, *rollouts: Rollout) -> Row:
    """The row as a judge of these rollouts should see it: with what the program looked up for them."""
    lines = dict.fromkeys(line for rollout in rollouts for line in rollout.retrieved.splitlines())
    return replace(row, retrieved="\n".join(lines)[:_MOST_RETRIEVED]) if lines else row


def scores_of(outcomes: Iterable[Outcome]) -> list[float]:
    return [score for outcome in outcomes if (score := outcome.score) is not None]
