"""A user's metric may be slow, cost money or fail now and then, so a replay does not run it again."""

import json

from burnish.core.messages import Reply
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.data.files import well_formed
from burnish.runtime.gateway import Gateway
from burnish.runtime.meters import Meter
from burnish.scoring.scorer import Scorer


class JournaledMetric(Scorer):
    def __init__(self, metric: Scorer, gateway: Gateway, meter: Meter) -> None:
        self.name = metric.name
        self._metric = metric
        self._gateway = gateway
        self._meter = meter

    def label_of(self, row: Row) -> str | None:
        return self._metric.label_of(row)

    async def score(self, row: Row, output: str) -> Score:
        async def work() -> Reply:
            score = await self._metric.score(row, output)
            fields = [score.value, score.answer, well_formed(score.feedback), *score.criteria]
            return Reply(json.dumps(fields), "failed" if score.value is None or score.error else "ok")

        asked = ["score", dict(row.fields), row.history, output]
        reply = await self._gateway.once(self._meter, asked, work)
        value, answer, feedback, *criteria = json.loads(reply.text)
        raised = reply.status == "failed" and value is not None
        return Score(value, answer, feedback, tuple(map(tuple, criteria)), raised)
