"""What the commands give back. Scores are from 0 to 1."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from burnish.core.usage import Budget, Usage

FORMAT = 1  # of result.json

Verdict = Literal["better", "no_worse", "risky", "unproven", "no_gain", "untested"]
SAFE_TO_SHIP: tuple[Verdict, ...] = ("better", "no_worse")
Interval = tuple[float, float]
Preference = Literal[1, 0, -1]
PREFERENCES = {1: "varied answers", 0: "neither varied nor consistent answers", -1: "consistent answers"}


class Record(BaseModel):
    """What grows with the rows stays out of the repr, which `asyncio.run` builds of every result."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def summary(self) -> dict[str, object]:
        """What `--json` prints."""
        return self.model_dump(mode="json")


class Test(Record):
    """Two prompts on the same rows."""

    rows: int = 0  # the number of rows that were tested
    original: float | None = None  # the original's score
    optimized: float | None = None  # the new prompt's score
    gain: float | None = None  # the new score less the original's
    interval: Interval | None = None  # the lowest and highest likely gain
    confidence: float = 0.95  # the interval's level, which rises each time a run is tested again
    look: int = 1  # 1 for a run's first test, 2 after it is extended, and so on
    unscored: int = 0  # rows left out, because one prompt or both could not be scored on them
    counted_against: int = 0  # rows that one prompt could not be scored on, counted as the new one's loss
    rows_to_settle: int | None = None  # about how many rows would settle an unproven verdict
    margin: float = 0.0  # the loss that a cheaper prompt may have; 0 where only a gain counts
    model_written: int = 0  # rows that a model made up, as `init --generate` does


class Saving(Record):
    """What the new prompt saves on 1,000 rows, at today's prices. It is negative for a dearer one."""

    tokens: int
    usd: float | None  # None where a price is unknown
    cheaper: bool  # whether it saves more than chance explains: in dollars, or else in tokens


class Change(Record):
    before: float
    after: float
    interval: Interval  # of after - before


class GuardCheck(Record):
    """Whether the new prompt kept something that it must not break."""

    name: str
    held: bool  # whether the new prompt passed
    detail: str  # what was found, in a sentence
    notable: bool = False  # whether the detail belongs beside the verdict, though the guard held


class Slice(Record):
    """The recall of one label, the accuracy of one field, or how often one rule was kept."""

    name: str
    rows: int
    before: float  # the original's score on these rows
    after: float  # the new prompt's score on them
    fell: bool  # whether it fell by more than chance


class WinRate(Record):
    """The new prompt's answers against the original's, judged in both orders. A tie counts as half."""

    rate: float
    interval: Interval
    consistency: float  # the share of pairs on which the judge named the same answer in both orders
    longer_won: float | None  # the share of decided pairs that went to the longer answer


class JudgeCheck(Record):
    model: str
    form: str
    pairs: int
    scored_right: int
    compared_right: int
    consistent: int


class Style(Record):
    style: Literal["none", "conservative", "creative"]
    quality: float
    entropy: float
    lexical_diversity: float


class Probe(Record):
    preference: Preference  # 1 for varied answers, -1 for consistent ones, 0 for neither
    correlation: float  # between quality and creative guidance, within questions
    p_value: float
    questions: int
    samples: int
    styles: list[Style]
    usage: Usage | None = None


# There are some of these for every row, and a model takes 1 kB more than a dataclass.
@dataclass(frozen=True, slots=True)
class ProgramStep:
    """One call of a user's program."""

    uses: tuple[str, ...]  # the names of the prompts that were in it
    given: str  # what else it showed the model, that no earlier call had
    reply: str


@dataclass(frozen=True, slots=True)
class Answered:
    """One prompt on one row."""

    outputs: tuple[str, ...]
    score: float | None
    answer: str | None = None  # what the metric read from the first output
    feedback: str = ""
    entropy: float | None = None
    groups: tuple[int, ...] = ()  # for each output; those with one number mean the same
    sample_scores: tuple[float, ...] = ()  # for each output, where there are several
    sample_feedback: tuple[str, ...] = ()
    steps: tuple[ProgramStep, ...] = ()  # that led to the first output


@dataclass(frozen=True, slots=True)
class Pair:
    row: int
    input: str
    target: str | None
    before: Answered
    after: Answered


class Tried(Record):
    """A candidate, or a proposal that never became one."""

    id: int
    round: int
    origin: str
    parents: tuple[int, ...]
    prompt: str
    score: float | None  # on the first `rows` search rows, without any bonus
    rows: int
    entropy: float | None
    fate: str
    evidence: tuple[int, ...] = ()  # the numbers of rows that the optimizer was shown when it wrote this


class EvidenceRow(Record):
    """A search row that led to one of the finalist's edits."""

    row: int
    input: str
    target: str | None
    output: str | None  # of the prompt that was then edited


class Round(Record):
    number: int
    best: int  # the id of the leader at its end
    score: float | None
    spent: Usage  # by the search so far, stored answers included
    reasoning: str = ""


class Details(Record):
    """The evidence that the report shows."""

    candidates: list[Tried] = []
    evidence_rows: list[EvidenceRow] = []
    rounds: list[Round] = []
    pairs: list[Pair] = []
    images: dict[str, str] = {}  # a thumbnail's data URL for each marker in the pairs' inputs
    usage_by_role: dict[str, Usage] = {}
    model_usage: Usage | None = None  # of a run with several models, this one's part; stored answers included
    per_1000_calls: tuple[Usage, Usage] | None = None  # what 1,000 rows cost with each prompt
    judge_checks: list[JudgeCheck] = []
    probe: Probe | None = None
    notices: list[str] = []


class Comparison(Record):
    verdict: Verdict  # better, no_worse, risky, unproven, no_gain or untested
    test: Test  # both scores, and the gain with its interval
    guards: list[GuardCheck] = []  # every guard that was checked
    slices: list[Slice] = []  # the scores by label, field, criterion and rule
    entropy: Change | None = None  # how much the answers vary in meaning, if they were sampled
    lexical_diversity: Change | None = None  # how much they vary in wording
    win_rate: WinRate | None = None  # how often the judge preferred the new prompt's answer
    saving: Saving | None = None  # what the new prompt saves on 1,000 rows
    model: str = ""
    baseline_model: str | None = None  # the model that the original was scored on, if it is another
    metric: str = ""
    usage: Usage = Usage()  # what was spent
    details: Details = Field(default=Details(), repr=False)  # the evidence that the report shows

    def summary(self) -> dict[str, object]:
        left_out: Any = {"details": True, "models": {"__all__": {"details"}}, "shared": {"details"}}
        return self.model_dump(mode="json", exclude=left_out)


class Optimization(Comparison):
    prompt: str  # the prompt to use: the new one if the verdict is better or no_worse, else the original
    prompts: dict[str, str] = {}  # the same, by name
    candidate: str  # the finalist, whatever the verdict
    candidate_prompts: dict[str, str] = {}  # the same, by name
    has_program: bool = False  # whether the prompts are those of a user's own program
    candidate_diff: str = ""  # a patch that puts the finalist into a program's files
    original_prompt: str  # the prompt that the run started from
    original_prompts: dict[str, str] = {}  # the same, by name
    tools: list[dict[str, Any]] | None = None  # the target's tools, with their original descriptions
    requirements: str | None = None
    rubric: str | None = None
    quoted_rows: list[int] = []  # the numbers of the rows whose text the finalist holds
    messages: list[dict[str, str]]  # `prompt` with its roles; none for a program
    candidate_messages: list[dict[str, str]]  # `candidate` with its roles
    template: str = "plain"  # the syntax of the messages
    placeholders: dict[str, str] = {}  # each placeholder as it is spelt, and the column or variable for it
    variables: dict[str, str] = {}  # the values given with --var
    inputs: tuple[str, ...] = ()  # the columns that the model is asked about
    appends_input: bool = False  # whether the inputs follow the prompt, which has no placeholder for them
    few_shot: bool = False  # whether the prompt is a few-shot template
    shots: list[dict[str, str]] = []  # the rows that fill it; none if their number varies by row
    method: str
    preference: Preference | None = None  # 1 for varied answers, -1 for consistent ones, 0 for neither
    budget: Budget
    run_dir: str  # the run's folder
    models: list[Optimization] | None = None  # with several models, one for each; the rest is the first's
    shared: Optimization | None = None  # one prompt for them all; its test is of the mean over models
    by_model: dict[str, Test] = {}  # in `shared`, each model's own test
    version: str  # the release of burnish that made it
    format: int = FORMAT  # the version of result.json's layout

    @property
    def diff(self) -> str:
        """What `git apply` takes to put `prompts` into a program's files. Empty if the originals stay."""
        return self.candidate_diff if self.verdict in SAFE_TO_SHIP else ""

    @property
    def parts(self) -> list[Optimization]:
        """Each result that it holds."""
        return [*(self.models or [self]), *filter(None, [self.shared])]


class Evaluation(Record):
    score: float  # the prompt's score
    interval: Interval  # its 95% interval
    rows: int  # the number of rows that were scored
    unscored: int  # rows on which the call, the judge or the metric gave no result
    no_answer: int  # scored rows whose output held no answer at all
    model: str
    metric: str
    entropy: float | None = None
    usage: Usage  # what was spent
    answers: dict[int, Answered] = Field(default={}, repr=False)  # by row number

    def summary(self) -> dict[str, object]:
        return self.model_dump(mode="json", exclude={"answers"})


class Turn(Record):
    original: str
    rewritten: str
    preference: Preference
    rounds: list[str]  # each round's winner
    answer: str


class Rewrite(Record):
    verdict: Verdict  # on fresh samples of this one conversation
    conversation: list[str]  # the turns to use: the originals, if the rewritten ones were not ahead
    turns: list[Turn]
    score: Change  # over fresh samples of this one conversation
    win_rate: WinRate | None
    entropy: tuple[float, float]
    samples: tuple[list[str], list[str]]  # the fresh conversations' answers, before and after
    usage: Usage
    run_dir: str = ""  # if it kept a folder
