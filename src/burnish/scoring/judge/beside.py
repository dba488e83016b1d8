"""A metric whose replies a judge also holds to the user's rules and criteria."""

from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.scoring.judge import Judge
from burnish.scoring.scorer import Scorer


class MetricWithChecklist(Scorer):
    """The metric alone gives the value. The judge adds criteria, which the guards and the optimizer read."""

    def __init__(self, metric: Scorer, judge: Judge) -> None:
        for name in Scorer.__annotations__:  # all that a scorer tells of its task
            setattr(self, name, getattr(metric, name))
        self.rule = (metric.rule + judge.standard.describe()).strip()
        self.explains = True
        self._metric = metric
        self._judge = judge

    async def score(self, row: Row, output: str) -> Score:
        return await self._judge.with_checklist(await self._metric.score(row, output), row, output)

    def label_of(self, row: Row) -> str | None:
        return self._metric.label_of(row)

    def instruction(self) -> str | None:
        return self._metric.instruction()
