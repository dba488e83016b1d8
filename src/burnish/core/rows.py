"""One example of a task."""

from collections.abc import Mapping
from dataclasses import dataclass

from burnish.core.messages import Image, Messages


@dataclass(frozen=True, slots=True, eq=False)
class Row:
    number: int  # where the user finds it: its line, or its place in a list, from 1
    input: str  # what the model is asked, with several input columns joined
    target: str | None  # the right answer, or a reference answer for the judge
    fields: Mapping[str, str]  # every column that a model or a program may see, and the target
    history: Messages = ()  # the conversation before `input`
    follow_ups: tuple[str, ...] = ()  # user turns after `input`, each sent once the model has answered
    options: tuple[str, ...] = ()  # of a multiple-choice question, where the data lists them; the first is A
    images: tuple[Image, ...] = ()  # that go with `input`
    retrieved: str = ""  # for a judge: what a program found and showed the model while it worked on this row
    logged_reply: str | None = None  # what the model said in production, which may be wrong
    comment: str = ""  # what a person said of that reply
    rating: float | None = None  # a person's mark for it, from 0 (the worst) to 1
    tool_turns: Messages = ()  # the tool calls and results after `input`, from which the model is to go on
    model_written: bool = False  # whether a model made the row up
