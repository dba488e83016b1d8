"""The simplest program: fill a chat template from the row, and send it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from burnish.core.messages import Message, Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.programs.llm import Llm
from burnish.programs.program import Program
from burnish.task.chat import SYSTEM, USER, turns_of
from burnish.task.template import Slot, Template


def last_answer(answers: Sequence[str]) -> str:
    return answers[-1]


def all_answers(answers: Sequence[str]) -> str:
    return "\n\n---\n\n".join(answers)


def nothing_more(row: Row) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class TemplateProgram(Program):
    template: Template
    output_of: Callable[[Sequence[str]], str] = last_answer  # from the answers to a row's turns
    call_settings: Callable[[Row], dict[str, Any]] = nothing_more

    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        messages, settings = await self._opening(prompts, row, llm), self.call_settings(row)
        answers = [await llm(messages, **settings)]
        for turn in row.follow_ups:
            messages += (Message("assistant", answers[-1]), Message("user", turn))
            answers.append(await llm(messages, **settings))
        return self.output_of(answers)

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        text = self.template.fill(prompts[USER], row.fields)
        if self.appends_input(prompts):
            text = "\n\n".join(filter(None, (text, row.input)))
        return self._ending_in(text, prompts, row)

    def fault(self, prompts: Prompts) -> str | None:
        for text in prompts.values():
            if leaks := self.template.target_slots(text):
                return self._leak(leaks[0])
        return None

    def describe(self, prompts: Prompts) -> dict[str, object]:
        template = self.template
        placeholders, variables = {}, {}
        for slot in template.placeholders(prompts[SYSTEM]) + template.placeholders(prompts[USER]):
            if slot.key in template.variables:
                variables[slot.spelling] = template.variables[slot.key]
            else:
                placeholders[slot.spelling] = template.columns[slot.key]
        return {
            "placeholders": placeholders,
            "variables": variables,
            "appends_input": self.appends_input(prompts),
        }

    def appends_input(self, prompts: Prompts) -> bool:
        """Whether the row's input follows the user message, for want of a placeholder."""
        if self.template.inputs(prompts[USER]):
            return False
        return not (prompts[USER] and self.template.inputs(prompts[SYSTEM]))

    async def _opening(self, prompts: Prompts, row: Row, llm: Llm) -> Messages:
        return self.preview(prompts, row)

    def _ending_in(self, asked: str, prompts: Prompts, row: Row) -> Messages:
        messages = (*turns_of(prompts), *row.history, Message("user", asked))
        if not prompts[SYSTEM]:
            return messages
        return (Message("system", self.template.fill(prompts[SYSTEM], row.fields)), *messages)

    def _leak(self, slot: Slot) -> str:
        return (
            f"The prompt's {slot.spelling} would show the model the right answer. Remove it, or put it once "
            f"after the inputs to make a few-shot template. If it is plain text, pass --literal {slot.name}."
        )
