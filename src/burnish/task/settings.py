"""Every setting, declared once.

A field of `Settings` is a key of the task file and a line of its schema. `python scripts/generate.py` makes
its flag and its typed Python keyword from the same declaration.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
)
from pydantic.json_schema import SkipJsonSchema

from burnish.core.errors import InputError, did_you_mean
from burnish.core.usage import Budget
from burnish.data.files import well_formed
from burnish.task.model_spec import Count, ModelSpec, Price, Reasoning, Strict

Function = SkipJsonSchema[Callable[..., Any]]
Model = str | ModelSpec | Function


def _as_list(value: object) -> object:
    if value is None:
        return []
    return value if isinstance(value, list | tuple) else [value]


def _as_text(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    return {key: "" if item is None else str(item) for key, item in value.items()}


Names = Annotated[tuple[str, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Paths = Annotated[tuple[Path, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Functions = Annotated[
    tuple[str | Function, ...], BeforeValidator(_as_list, json_schema_input_type=str | list[str])
]
Models = Annotated[
    tuple[Model, ...],
    BeforeValidator(_as_list, json_schema_input_type=str | ModelSpec | list[str | ModelSpec]),
]


class Shaping(Strict):
    """The paper's shaped score, on its scale of 0 to 100: raw + alpha × the distance from a threshold."""

    alpha: NonNegativeFloat | None = None
    """Points for the whole range of entropy."""
    high: float = 0.55
    """The threshold where varied answers are preferred."""
    low: float = 0.20
    """The threshold where consistent answers are preferred."""


class AsFlag(NamedTuple):
    """How a setting stands on the command line. Its type and its docstring give the rest."""

    section: str  # its heading in --help; commands take whole sections
    metavar: str = ""


PROMPT, ROWS, SPLIT, METRIC, JUDGE = "Prompt", "Rows", "Held-out rows", "Metric", "Judge and entropy"
PROGRAM, SEARCH, MODEL, RUN = "Program", "Search", "Model", "Budget and run"


class Settings(Strict):
    """A burnish task."""

    prompt: Annotated[str | None, AsFlag(PROMPT, "TEXT")] = None
    """The user message, with {column} placeholders."""
    prompt_file: Annotated[Paths, AsFlag(PROMPT, "FILE")] = ()
    """A file that holds the user message. With --run, one for each of the program's prompts."""
    prompts: dict[str, str] = Field(default_factory=dict)
    """A program's prompts, by name."""
    system: Annotated[str | None, AsFlag(PROMPT, "TEXT")] = None
    """The system message."""
    system_file: Annotated[Path | None, AsFlag(PROMPT, "FILE")] = None
    """A file that holds the system message."""
    edit: Annotated[Literal["system", "user", "both", "tools", "schema"] | None, AsFlag(PROMPT)] = None
    """What to rewrite: messages, or descriptions. By default the system message, if there is one."""
    template: Annotated[Literal["jinja", "mustache", "format", "plain"] | None, AsFlag(PROMPT)] = None
    """The prompt's syntax. It is inferred where that is plain."""
    var: Annotated[dict[str, str], BeforeValidator(_as_text), AsFlag(PROMPT, "NAME=VALUE")] = Field(
        default_factory=dict
    )
    """A value for a placeholder that is not a column."""
    literal: Annotated[Names, AsFlag(PROMPT, "NAME")] = ()
    """A name in braces that is plain text."""
    tools: Annotated[str | Path | list[Any] | None, AsFlag(PROMPT, "FILE")] = None
    """The functions that the target may call, in OpenAI's layout: a JSON file, or a column."""

    run: Annotated[str | None, AsFlag(PROGRAM, "COMMAND")] = None
    """A program that reads a row as JSON on standard input, and prints its answer."""
    run_in: Annotated[Path | None, AsFlag(PROGRAM, "FOLDER")] = None
    """The folder that it runs in. By default the task file's, or else the current one."""
    program: Function | None = None
    """A Python program: a function of the prompts, a row and `llm`."""
    program_seconds: Annotated[PositiveFloat, AsFlag(PROGRAM, "N")] = 120
    """How long a program may take on one row, apart from waiting for the model (120)."""
    program_calls: Annotated[PositiveInt, AsFlag(PROGRAM, "N")] = 50
    """How many calls a program may make on one row (50)."""

    data: Annotated[Any, AsFlag(ROWS, "FILE")] = None
    """The rows: CSV, TSV, JSON, JSON Lines, Excel or Parquet."""
    sheet: Annotated[str | None, AsFlag(ROWS, "NAME")] = None
    """The sheet of a workbook."""
    input: Annotated[Names, AsFlag(ROWS, "COLUMN")] = ()
    """The column that the model is asked about."""
    target: Annotated[str | None, AsFlag(ROWS, "COLUMN")] = None
    """The column of right answers."""
    group: Annotated[str | None, AsFlag(ROWS, "COLUMN")] = None
    """Rows that share this column's value stay on one side of the split, and count as one in a test."""
    feedback: Annotated[str | None, AsFlag(ROWS, "COLUMN")] = None
    """The column of people's comments on a logged reply."""
    rating: Annotated[str | None, AsFlag(ROWS, "COLUMN")] = None
    """The column of people's marks for a logged reply."""
    rating_scale: Annotated[str | None, AsFlag(ROWS, "WORST-BEST")] = None
    """The scale of those marks, such as 1-5. It is inferred where that is plain."""
    reply: Annotated[str | None, AsFlag(ROWS, "COLUMN")] = None
    """The column of logged replies, which may be wrong."""
    shots: Annotated[PositiveInt, AsFlag(ROWS, "N")] = 5
    """Rows that fill a few-shot template (5)."""
    shots_data: Annotated[Any, AsFlag(ROWS, "FILE")] = None
    """The rows for a few-shot template. By default they come from the search rows."""
    context_tokens: Annotated[PositiveInt | None, AsFlag(ROWS, "N")] = None
    """Drop whole shots until a few-shot prompt fits in this many tokens."""

    test_data: Annotated[Any, AsFlag(SPLIT, "FILE")] = None
    """Rows for the final test, in place of a split."""
    test_size: Annotated[NonNegativeFloat | None, AsFlag(SPLIT, "N")] = None
    """Rows to hold out, or a share below 1 (0.4; 0.7 to shorten a prompt)."""

    metric: Annotated[str | Function | None, AsFlag(METRIC, "NAME")] = None
    """A metric's name, or FILE.py:FUNCTION. By default it is inferred."""
    pattern: Annotated[str | None, AsFlag(METRIC, "REGEX")] = None
    """The pattern of the regex metric."""
    field: Annotated[str | None, AsFlag(METRIC, "KEY")] = None
    """The field of a JSON reply that holds the label, for macro-f1."""
    guard: Annotated[Functions, AsFlag(METRIC, "FILE.py:FUNCTION")] = ()
    """A function of a reply that must not be false more often with the new prompt."""
    skip_guard: Annotated[Names, AsFlag(METRIC, "NAME")] = ()
    """A built-in guard to turn off, where you mean to change what it keeps."""
    answer_from: Annotated[Literal["text", "probability"], AsFlag(METRIC)] = "text"
    """Read the text, or take the likeliest label."""

    requirements: Annotated[str | None, AsFlag(JUDGE, "TEXT")] = None
    """What a good answer is, for the judge and the optimizer."""
    rubric: Annotated[str | None, AsFlag(JUDGE, "TEXT")] = None
    """Criteria for the judge."""
    criterion: Annotated[Names, AsFlag(JUDGE, "TEXT")] = ()
    """A quality that the judge scores alone."""
    rule: Annotated[Names, AsFlag(JUDGE, "TEXT")] = ()
    """A hard rule for replies. The judge checks each alone, and it is a guard."""
    judge_form: Annotated[Literal["written", "token", "yes_no", "rating"] | None, AsFlag(JUDGE)] = None
    """Whether the judge reasons in writing, or answers in one weighed token: yes_no, rating, or either."""
    judge: Annotated[Model | None, AsFlag(JUDGE, "MODEL")] = None
    """The model that judges, or a file that `align` saved. By default the first model."""
    test_judge: Annotated[Model | None, AsFlag(JUDGE, "MODEL")] = None
    """Another judge for the final test."""
    samples: Annotated[PositiveInt | None, AsFlag(JUDGE, "K")] = None
    """Answers drawn for each row."""
    estimator: Annotated[Literal["default", "snn"] | None, AsFlag(JUDGE)] = None
    """How semantic entropy is estimated."""
    encoder: Annotated[str | ModelSpec | None, AsFlag(JUDGE, "MODEL")] = None
    """The sentence encoder: a hub id, a folder, or a model at an endpoint."""

    method: Annotated[str | Function | None, AsFlag(SEARCH, "NAME")] = None
    """How to search. By default auto."""
    goal: Annotated[Literal["better", "cheaper"], AsFlag(SEARCH)] = "better"
    """A higher score, or the same score for less."""
    margin: Annotated[Annotated[float, Field(gt=0, lt=100)], AsFlag(SEARCH, "POINTS")] = 2
    """The most points that a cheaper prompt may lose (2). With compare, it allows no_worse."""
    baseline_model: Annotated[Model | None, AsFlag(SEARCH, "MODEL")] = None
    """The model that the original prompt is scored on, where --model is to replace it."""
    paper: Annotated[bool, AsFlag(SEARCH)] = False
    """Follow the method's paper, with its numbers."""
    optimizer: Annotated[Model | None, AsFlag(SEARCH, "MODEL")] = None
    """The model that writes prompts. By default the first model."""
    prefer: Annotated[Literal["auto", "creative", "conservative", "none"], AsFlag(SEARCH)] = "auto"
    """Whether varied or consistent answers are wanted. auto probes for it."""
    shaping: Shaping = Shaping()
    """The numbers of the score that entropy shapes."""
    rounds: Annotated[PositiveInt | None, AsFlag(SEARCH, "N")] = None
    """Rounds of proposals."""
    candidates: Annotated[PositiveInt | None, AsFlag(SEARCH, "N")] = None
    """Proposals in the first round. Later rounds keep their proportion."""
    introspect: Annotated[bool, AsFlag(SEARCH)] = True
    """Have the optimizer explain the scores first (on)."""
    max_length: Annotated[PositiveInt | None, AsFlag(SEARCH, "WORDS")] = None
    """The most words that a new prompt may have."""
    lock: Annotated[Names, AsFlag(SEARCH, "TEXT")] = ()
    """A passage of the prompt that must stay word for word."""
    no_examples: Annotated[bool, AsFlag(SEARCH)] = False
    """Put no row's text into the prompt."""
    allow_turns: Annotated[bool, AsFlag(SEARCH)] = False
    """Let worked examples be chat turns. The result is then a list of messages."""

    model: Annotated[Models, AsFlag(MODEL, "MODEL")] = ()
    """The target: openai:NAME and the like, NAME@http://HOST:PORT/v1, or local:HUB_ID."""
    models_file: Annotated[Path | None, AsFlag(MODEL, "FILE")] = None
    """A models.yaml that names endpoints and roles."""
    temperature: Annotated[NonNegativeFloat | None, AsFlag(MODEL, "X")] = None
    """The target's temperature, as in production."""
    max_tokens: Annotated[Count | None, AsFlag(MODEL, "N")] = None
    """The target's output cap, as in production."""
    reasoning: Annotated[Reasoning, AsFlag(MODEL, "EFFORT")] = None
    """How hard the target thinks, as in production: none, minimal, low, medium, high, xhigh or max."""
    flex: Annotated[bool, AsFlag(MODEL)] = False
    """Use the providers' flex tier for every role. It is slower, and costs half."""
    response_schema: Annotated[Path | dict[str, Any] | None, AsFlag(MODEL, "FILE")] = None
    """A JSON Schema for the target's replies."""
    price: Annotated[Price | None, AsFlag(MODEL, "IN,OUT")] = None
    """Dollars for a million tokens, where no price is known. A third number is for cached input."""
    seed: Annotated[NonNegativeInt, AsFlag(MODEL, "N")] = 0
    """The seed of the search and the samples. It does not move the split."""
    cache: Annotated[bool | None, AsFlag(MODEL)] = None
    """Reuse other runs' answers. By default a search does, and a test only with an embedded model."""

    budget_usd: Annotated[PositiveFloat | None, AsFlag(RUN, "X")] = None
    """The most dollars to spend, on all roles and the test."""
    budget_tokens: Annotated[Count | None, AsFlag(RUN, "N")] = None
    """The most tokens, input and output."""
    budget_calls: Annotated[Count | None, AsFlag(RUN, "N")] = None
    """The most calls."""
    concurrency: Annotated[Annotated[int, Field(ge=1, le=4096)] | None, AsFlag(RUN, "N")] = None
    """Calls at once to each model."""
    out: Annotated[Path | None, AsFlag(RUN, "RUN_DIR")] = None
    """The run's folder. It must be new or empty."""
    track: Annotated[Literal["mlflow"] | None, AsFlag(RUN)] = None
    """Log the run to this tracker."""

    @field_validator(
        *("edit", "template", "metric", "answer_from", "prefer", "estimator", "method"),
        *("judge_form", "goal", "track"),
        mode="before",
    )
    @classmethod
    def _in_any_case(cls, value: object) -> object:
        return value.strip().lower() if isinstance(value, str) and ":" not in value else value

    @field_validator("prompt", "prompts", "system", "var", "requirements", "rubric", "criterion", "rule")
    @classmethod
    def _is_text(cls, value: str | tuple[str, ...] | dict[str, str] | None) -> object:
        """Bytes that a terminal in another encoding sent could be neither asked nor saved."""
        text = "".join([*value, *value.values()]) if isinstance(value, dict) else "".join(value or "")
        if text != well_formed(text):
            raise ValueError("should be typed in UTF-8")
        return value

    @field_validator("tools")
    @classmethod
    def _file_or_column(cls, value: object) -> object:
        return Path(value) if names_a_tools_file(value) else value  # type: ignore[arg-type]

    @field_validator("response_schema", mode="before")
    @classmethod
    def _from_pydantic(cls, value: object) -> object:
        is_a_model = isinstance(value, type) and issubclass(value, BaseModel)
        return cast(type[BaseModel], value).model_json_schema() if is_a_model else value

    @field_validator("model", "optimizer", "judge", "test_judge", "baseline_model")
    @classmethod
    def _is_named(cls, value: object) -> object:
        """An unset shell variable must not stand for the default model."""
        if "" in (value if isinstance(value, tuple) else [value]):
            raise ValueError("should name a model")
        return value

    @property
    def has_program(self) -> bool:
        """Whether the user's own program makes the calls."""
        return bool(self.run or self.program)

    @property
    def describes_quality(self) -> bool:
        """Whether the user has said what a good answer is, so that a judge can do without right answers."""
        return self.requirements is not None or bool(self.criterion or self.rule)

    @property
    def budget(self) -> Budget:
        return Budget(self.budget_calls, self.budget_tokens, self.budget_usd)


def names_a_tools_file(value: object) -> bool:
    """Any other text names a column."""
    return isinstance(value, str) and value.lower().endswith(".json")


def check[Checked: BaseModel](kind: type[Checked], values: Mapping[str, Any], where: str = "") -> Checked:
    """Validate `values`, or raise one line about the key at fault. `where` names their file."""
    try:
        return kind.model_validate(values)
    except ValidationError as invalid:
        # A union reports one error for each of its arms. The deepest is about what the user meant.
        error = max(
            invalid.errors(),
            key=lambda each: (
                each["type"] == "extra_forbidden",
                len(each["loc"]),
                each["type"] == "value_error",
            ),
        )
    keys = [step for step in error["loc"] if isinstance(step, str)]
    path = ".".join([keys[0], *(key for key in keys[1:] if key in _NESTED_KEYS)]) if keys else "the file"
    prefix = f"{where}: " if where else ""
    if error["type"] == "extra_forbidden":
        known = kind.model_fields if len(keys) == 1 else _NESTED_KEYS
        raise InputError(f"{prefix}unknown setting {keys[-1]!r}. {did_you_mean(keys[-1], known)}")
    problem = error["msg"].removeprefix("Input ").removeprefix("Value error, ").partition(", unable to")[0]
    if error["type"] == "missing":
        raise InputError(f"{prefix}{path} is missing. Add it.")
    if isinstance(error["input"], Mapping | list):  # not quoted back, since a key may have been put in it
        raise InputError(f"{prefix}{path} {problem}.")
    raise InputError(f"{prefix}{path} {problem}, not {error['input']!r:.80}.")


_NESTED_KEYS = (*ModelSpec.model_fields, *Price.model_fields, *Shaping.model_fields)
