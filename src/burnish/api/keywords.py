"""The keywords of the public functions, for editors. `python scripts/generate.py` writes this file."""

from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, TypedDict

FilePath = str | PathLike[str]
Function = Callable[..., Any]
Fields = Mapping[str, Any]


class Keywords(TypedDict, total=False):
    task: FilePath | None
    """A task file. The other keywords win over it."""
    trust: bool | None
    """Let a file from someone else run its code, and send keys where it says."""
    prompt_file: FilePath | Sequence[FilePath] | None
    """A file that holds the user message. With --run, one for each of the program's prompts."""
    prompts: Fields | None
    """A program's prompts, by name."""
    system: str | None
    """The system message."""
    system_file: FilePath | None
    """A file that holds the system message."""
    edit: Literal["system", "user", "both", "tools", "schema"] | None
    """What to rewrite: messages, or descriptions. By default the system message, if there is one."""
    template: Literal["jinja", "mustache", "format", "plain"] | None
    """The prompt's syntax. It is inferred where that is plain."""
    var: Fields | None
    """A value for a placeholder that is not a column."""
    literal: str | Sequence[str] | None
    """A name in braces that is plain text."""
    tools: str | FilePath | Sequence[object] | None
    """The functions that the target may call, in OpenAI's layout: a JSON file, or a column."""
    run: str | None
    """A program that reads a row as JSON on standard input, and prints its answer."""
    run_in: FilePath | None
    """The folder that it runs in. By default the task file's, or else the current one."""
    program: Function | None
    """A Python program: a function of the prompts, a row and `llm`."""
    program_seconds: float | None
    """How long a program may take on one row, apart from waiting for the model (120)."""
    program_calls: int | None
    """How many calls a program may make on one row (50)."""
    sheet: str | None
    """The sheet of a workbook."""
    input: str | Sequence[str] | None
    """The column that the model is asked about."""
    target: str | None
    """The column of right answers."""
    group: str | None
    """Rows that share this column's value stay on one side of the split, and count as one in a test."""
    feedback: str | None
    """The column of people's comments on a logged reply."""
    rating: str | None
    """The column of people's marks for a logged reply."""
    rating_scale: str | None
    """The scale of those marks, such as 1-5. It is inferred where that is plain."""
    reply: str | None
    """The column of logged replies, which may be wrong."""
    shots: int | None
    """Rows that fill a few-shot template (5)."""
    shots_data: object | None
    """The rows for a few-shot template. By default they come from the search rows."""
    context_tokens: int | None
    """Drop whole shots until a few-shot prompt fits in this many tokens."""
    test_data: object | None
    """Rows for the final test, in place of a split."""
    test_size: float | None
    """Rows to hold out, or a share below 1 (0.4; 0.7 to shorten a prompt)."""
    metric: str | Function | None
    """A metric's name, or FILE.py:FUNCTION. By default it is inferred."""
    pattern: str | None
    """The pattern of the regex metric."""
    field: str | None
    """The field of a JSON reply that holds the label, for macro-f1."""
    guard: str | Function | Sequence[str | Function] | None
    """A function of a reply that must not be false more often with the new prompt."""
    skip_guard: str | Sequence[str] | None
    """A built-in guard to turn off, where you mean to change what it keeps."""
    answer_from: Literal["text", "probability"] | None
    """Read the text, or take the likeliest label."""
    requirements: str | None
    """What a good answer is, for the judge and the optimizer."""
    rubric: str | None
    """Criteria for the judge."""
    criterion: str | Sequence[str] | None
    """A quality that the judge scores alone."""
    rule: str | Sequence[str] | None
    """A hard rule for replies. The judge checks each alone, and it is a guard."""
    judge_form: Literal["written", "token", "yes_no", "rating"] | None
    """Whether the judge reasons in writing, or answers in one weighed token: yes_no, rating, or either."""
    judge: str | Fields | Function | None
    """The model that judges, or a file that `align` saved. By default the first model."""
    test_judge: str | Fields | Function | None
    """Another judge for the final test."""
    samples: int | None
    """Answers drawn for each row."""
    estimator: Literal["default", "snn"] | None
    """How semantic entropy is estimated."""
    encoder: str | Fields | None
    """The sentence encoder: a hub id, a folder, or a model at an endpoint."""
    method: str | Function | None
    """How to search. By default auto."""
    goal: Literal["better", "cheaper"] | None
    """A higher score, or the same score for less."""
    margin: float | None
    """The most points that a cheaper prompt may lose (2). With compare, it allows no_worse."""
    baseline_model: str | Fields | Function | None
    """The model that the original prompt is scored on, where --model is to replace it."""
    paper: bool | None
    """Follow the method's paper, with its numbers."""
    optimizer: str | Fields | Function | None
    """The model that writes prompts. By default the first model."""
    prefer: Literal["auto", "creative", "conservative", "none"] | None
    """Whether varied or consistent answers are wanted. auto probes for it."""
    shaping: Fields | None
    """The numbers of the score that entropy shapes."""
    rounds: int | None
    """Rounds of proposals."""
    candidates: int | None
    """Proposals in the first round. Later rounds keep their proportion."""
    introspect: bool | None
    """Have the optimizer explain the scores first (on)."""
    max_length: int | None
    """The most words that a new prompt may have."""
    lock: str | Sequence[str] | None
    """A passage of the prompt that must stay word for word."""
    no_examples: bool | None
    """Put no row's text into the prompt."""
    allow_turns: bool | None
    """Let worked examples be chat turns. The result is then a list of messages."""
    model: str | Fields | Function | Sequence[str | Fields | Function] | None
    """The target: openai:NAME and the like, NAME@http://HOST:PORT/v1, or local:HUB_ID."""
    models_file: FilePath | None
    """A models.yaml that names endpoints and roles."""
    temperature: float | None
    """The target's temperature, as in production."""
    max_tokens: int | None
    """The target's output cap, as in production."""
    reasoning: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None
    """How hard the target thinks, as in production: none, minimal, low, medium, high, xhigh or max."""
    flex: bool | None
    """Use the providers' flex tier for every role. It is slower, and costs half."""
    response_schema: FilePath | Fields | None
    """A JSON Schema for the target's replies."""
    price: Fields | None
    """Dollars for a million tokens, where no price is known. A third number is for cached input."""
    seed: int | None
    """The seed of the search and the samples. It does not move the split."""
    cache: bool | None
    """Reuse other runs' answers. By default a search does, and a test only with an embedded model."""
    budget_usd: float | None
    """The most dollars to spend, on all roles and the test."""
    budget_tokens: int | None
    """The most tokens, input and output."""
    budget_calls: int | None
    """The most calls."""
    concurrency: int | None
    """Calls at once to each model."""
    out: FilePath | None
    """The run's folder. It must be new or empty."""
    track: Literal["mlflow"] | None
    """Log the run to this tracker."""


class CompareKeywords(Keywords, total=False):
    prompt: str | None
    """The user message, with {column} placeholders."""


class RewriteKeywords(CompareKeywords, total=False):
    data: object | None
    """The rows: CSV, TSV, JSON, JSON Lines, Excel or Parquet."""
