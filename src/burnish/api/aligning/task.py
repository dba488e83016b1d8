"""Aligning as an ordinary task: the judge is the program, its rubric the prompt, and opinions the labels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from burnish.api.aligning.opinions import BAD, FIRST, GOOD, SECOND, TIE, Opinion, better_of
from burnish.core.messages import Messages, Reply
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.scores import Score
from burnish.core.texts import render
from burnish.core.usage import Usage
from burnish.programs.llm import Llm
from burnish.programs.program import Program
from burnish.run.grading import ByMetric
from burnish.runtime.model import ModelConfig, Phase
from burnish.scoring.judge import REASONS_TOKENS, Asked, Form, Lengths
from burnish.scoring.judge.grader import Grader
from burnish.scoring.judge.standard import Standard
from burnish.scoring.scorer import Scorer
from burnish.task.chat import SYSTEM

_PASS_MARK = 0.5


@dataclass(kw_only=True)
class _TracedGrader(Grader):
    llm: Llm | None = None

    async def ask(self, messages: Messages, *, index: int = 0, **settings: Any) -> Reply:
        assert self.llm, "one that only previews asks nothing"
        await self.llm(messages, **settings)
        return self.llm.trace[-1].reply


@dataclass(frozen=True)
class JudgeProgram(Program):
    """Scores each of a row's replies alone, with the very calls that a run's judge makes.

    Its output is the verdict that the scores amount to, and then a line for each with its reasons.
    """

    opinions: Mapping[int, Opinion]  # by row number
    request: Callable[[Row], Asked]
    standard: Standard
    form: Form

    layout_rule = "Say nothing of the form of the judge's reply, which is fixed."

    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        grader, (asked, replies) = self._grader(prompts, llm), self._case(row)
        values, lines = [], []
        for reply in replies:
            score = await grader.score(asked, reply)
            if score.value is None:
                return score.feedback
            values.append(score.value)
            lines.append(f"The judge gave {100 * score.value:.0f} of 100. {score.feedback}".strip())
        return "\n".join([_verdict(values), *lines])

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        asked, replies = self._case(row)
        return self._grader(prompts).preview(asked, replies[0])

    def fault(self, prompts: Prompts) -> str | None:
        return None

    def describe(self, prompts: Prompts) -> dict[str, object]:
        return {}

    def _grader(self, prompts: Prompts, llm: Llm | None = None) -> Grader:
        standard = self.standard._replace(rubric=prompts[SYSTEM])
        return _TracedGrader(request=self.request, standard=standard, form=self.form, llm=llm)

    def _case(self, row: Row) -> tuple[Row, tuple[str, ...]]:
        opinion = self.opinions[row.number]
        # A comment would give the rating away, and so would a reference that is the rated reply itself.
        reference = None if opinion.row.target in opinion.replies else opinion.row.target
        return replace(opinion.row, comment="", target=reference), opinion.replies


class AgreesWithPeople(Scorer):
    """Whether the judge's verdict is the person's."""

    def __init__(self, standard: Standard, *, rated: bool) -> None:
        self.name = "macro-f1" if rated else "agreement"
        self.labels = self.named_labels = (GOOD, BAD) if rated else (FIRST, SECOND)
        self.averaged_by_label = rated  # or calling every reply good would do well, where most are
        self.rule = render(__package__, "rubric", rated=rated, standard=standard)

    def label_of(self, row: Row) -> str | None:
        return row.target

    async def score(self, row: Row, output: str) -> Score:
        verdict = output.partition("\n")[0]
        if verdict not in (*self.labels, TIE):
            return Score(None, None, output)
        return Score(0.5 if verdict == TIE else float(verdict == row.target), verdict)


class ByAgreement(ByMetric):
    """A plan counts one call for each row. The judge's further calls are counted here."""

    def __init__(self, program: JudgeProgram, judge: ModelConfig, *, rated: bool) -> None:
        super().__init__(AgreesWithPeople(program.standard, rated=rated))
        self._judge = judge
        self._reply_tokens = REASONS_TOKENS if program.form == "written" else 1
        self._calls = (1 if rated else 2) * (1 + program.standard.further_calls)

    def answer_tokens(self, rows: Sequence[Row]) -> float:
        return self._reply_tokens

    def call_cost(self, phase: Phase, lengths: Lengths, outputs: int) -> Usage:
        return self._judge.call_cost(*lengths) * (self._calls - 1) if outputs == 1 else Usage()


def _verdict(scores: Sequence[float]) -> str:
    if len(scores) == 1:
        return GOOD if scores[0] >= _PASS_MARK else BAD
    return better_of(*scores)
