"""Changes to a prompt that need no model: where things stand, what form is asked for, and worked examples."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from burnish.core.messages import Message, Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.texts import is_chinese, render
from burnish.methods.auto.listing import listed_order, relist
from burnish.programs.template import TemplateProgram
from burnish.scoring.answers.extract import words
from burnish.scoring.scorer import Scorer
from burnish.task.chat import chat_prompts
from burnish.task.task import Task
from burnish.task.template import Slot

_CUE = re.compile(r"(?:^|\n)([^\n.?!:：]{1,24}[:：])\s*\Z")  # a last line such as "Answer:"
_ROOM_TO_THINK = 128  # output tokens
_LEAD_IN = re.compile(r"[.?!:。？！：]\s*\Z")


class Form(NamedTuple):
    """A way to give an answer that the metric reads."""

    request: str = ""
    pattern: str = "{}"

    @property
    def marks_answer(self) -> bool:
        return self.pattern != "{}"

    @property
    def is_field(self) -> bool:
        return self.marks_answer and not self.pattern.endswith(".")

    def answer(self, row: Row) -> str:
        return (row.target or "").join(self.pattern.rsplit("{}", 1))


ANY_FORM = Form()


@dataclass(frozen=True)
class Layout:
    question_last: bool = False  # the instruction follows the input
    named: bool = False  # each input has its column's name before it
    quoted: bool = False  # each input stands in quotation marks
    form: Form = ANY_FORM
    form_first: bool = False  # its request joins the instruction, and does not follow the input
    cue: bool = False  # it ends with a word that invites the answer
    order: tuple[str, ...] = ()  # of the labels, wherever they are listed: models favour some places
    bullet: str = ""  # where set, the labels get a line each, after this; {} is the line's number


@dataclass(frozen=True)
class Recipe:
    wording: Prompts
    layout: Layout = Layout()
    examples: tuple[Row, ...] = ()
    as_turns: bool = False


class Pieces(NamedTuple):
    head: str
    inputs: str  # the lines that hold placeholders
    tail: str
    cue: str


class Composer:
    def __init__(self, task: Task, metric: Scorer, max_tokens: int) -> None:
        self._task = task
        self._part = task.editable[-1]
        chinese = is_chinese(task.show(task.prompts) or task.rows[0].input)
        self._heading = "示例：" if chinese else "Examples:"
        noun = _title(task.columns.target or "Answer")
        self._cue = f"{noun}:"
        self._labels = metric.labels if metric.name == "label" else ()
        forms = render(
            __package__,
            "forms",
            chinese=chinese,
            metric=metric,
            noun=noun.lower(),
            longest=max(len(words(row.target or "")) for row in task.rows[:200]),
            roomy=max_tokens >= _ROOM_TO_THINK,
        )
        self.forms = [Form(*line.rsplit(" => ", 1)) for line in forms.splitlines() if " => " in line]

    def worded(self, recipe: Recipe) -> Prompts:
        """The prompt without its examples."""
        return self.compose(replace(recipe, examples=()))

    def compose(self, recipe: Recipe) -> Prompts:
        layout, original = recipe.layout, recipe.wording[self._part]
        if layout == Layout() and not recipe.examples:
            return recipe.wording
        head, inputs, tail, cue = self._pieces(original)
        form = layout.form
        request = "" if form.request in original else form.request
        order = layout.order or listed_order(original, self._labels)
        head, tail, request = relist((head, tail, request), order, layout.bullet)
        inline = () if recipe.as_turns else recipe.examples
        if inputs:
            inputs = self._dressed(inputs, layout.named or bool(inline), layout.quoted)
            if layout.question_last:
                head, tail = "", _joined(head.rstrip(":："), tail, by="\n")
            cue = cue or (self._cue if layout.cue or inline else "")
        if recipe.examples and form.marks_answer:
            cue = ""  # the examples show how an answer opens
        if not inputs or (head and (layout.form_first or recipe.examples)):
            head = _joined(head, request, by="\n")
        else:
            tail = _joined(tail, request, by="\n")
        shown = [self._inline(row, inputs, cue, form) for row in inline]
        if shown and not inputs:  # no query in their pattern follows, to show what they are
            shown.insert(0, self._heading)
        query = _joined(_joined(inputs, tail), cue, by="\n")
        prompt = recipe.wording.with_text(self._part, _joined(head, *shown, query))
        if not (recipe.as_turns and recipe.examples):
            return prompt
        # The instruction is paid for once, in the first turn, unless some of it must stay in the template.
        fixed = self._task.settings.lock or self._task.template.names(head + tail)
        bare = self._part == "user" and inputs and not fixed
        later = prompt.with_text("user", _joined(inputs, cue, by="\n")) if bare else prompt
        turns = (self._turn(later if n else prompt, row, form) for n, row in enumerate(recipe.examples))
        return chat_prompts(later["user"], later["system"], sum(turns, ()))

    def can_show(self, row: Row) -> bool:
        """Whether the row can be written into a template as plain text, with its answer."""
        text = f"{row.input} {row.target}"
        return bool(row.target) and not (row.history or row.follow_ups or self._task.template.names(text))

    def _pieces(self, text: str) -> Pieces:
        if not (found := self._task.template.inputs(text)):
            return Pieces(text, "", "", "")
        start, end = text.rfind("\n", 0, found[0].start) + 1, (text + "\n").find("\n", found[-1].end)
        before = text[start : found[0].start]
        if len(words(before)) > 3 and _LEAD_IN.search(before):  # an instruction, on the input's own line
            start = found[0].start
        tail = text[end:]
        cue = _CUE.search(tail)
        return Pieces(
            text[:start].strip(),
            text[start:end],
            tail[: cue.start() if cue else None].strip(),
            cue[1] if cue else "",
        )

    def _dressed(self, inputs: str, named: bool, quoted: bool) -> str:
        """Name and quote each placeholder that has a line to itself."""

        def dress(slot: Slot) -> str:
            text = f'"{slot.spelling}"' if quoted else slot.spelling
            return f"{_title(slot.name)}: {text}" if named else text

        dressed = {slot.spelling: dress(slot) for slot in self._task.template.inputs(inputs)}
        return "\n".join(dressed.get(line, line) for line in inputs.splitlines())

    def _inline(self, row: Row, inputs: str, cue: str, form: Form) -> str:
        names = self._task.columns.inputs
        if inputs:
            asked = self._task.template.fill(inputs, row.fields)
        else:
            asked = row.input if len(names) > 1 else f"{_title(names[0])}: {row.input}"
        return f"{asked}\n" + (form.answer(row) if form.marks_answer else f"{cue or self._cue} {row.target}")

    def _turn(self, prompt: Prompts, row: Row, form: Form) -> Messages:
        return TemplateProgram(self._task.template).preview(prompt, row)[-1], Message(
            "assistant", form.answer(row)
        )


def _title(column: str) -> str:
    return column.replace("_", " ").capitalize()


def _joined(*pieces: str, by: str = "\n\n") -> str:
    return by.join(filter(None, pieces))
