"""The simplest program: fill a chat template from the row, and send it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from burnish.core.messages import Message, Messages, user_message
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.rows import input_text
from burnish.programs.llm import Llm
from burnish.programs.program import Program
from burnish.providers.backend import estimate_tokens
from burnish.task.chat import SYSTEM, USER, message_texts, turns_of
from burnish.task.definitions import Definitions
from burnish.task.template import Slot, Template


def last_answer(answers: Sequence[str]) -> str:
    return answers[-1]


def all_answers(answers: Sequence[str]) -> str:
    return "\n\n---\n\n".join(answers)


def nothing_more(row: Row) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class TemplateProgram(Program):
    """Sends the prompts, filled from the row, and then each of the row's further turns.

    Args:
        template: How the prompts are filled.
        output_of: Makes the output from the answers to a row's turns.
        definitions: The tools and the schema that go with each call.
        call_settings: Gives further fields of the request for a row.
    """

    template: Template
    output_of: Callable[[Sequence[str]], str] = last_answer
    definitions: Definitions = Definitions()  # noqa: RUF009 - it cannot change
    call_settings: Callable[[Row], dict[str, Any]] = nothing_more

    async def __call__(self, prompts: Prompts, row: Row, llm: Llm) -> str:
        messages = await self._opening(prompts, row, llm)
        settings = self.definitions.for_request(prompts, row) | self.call_settings(row)
        answers = [await _answer(llm, messages, settings)]
        for turn in row.follow_ups:
            messages += (Message("assistant", answers[-1]), Message("user", turn))
            answers.append(await _answer(llm, messages, settings))
        return self.output_of(answers)

    def preview(self, prompts: Prompts, row: Row) -> Messages:
        text = self.template.fill(prompts[USER], row.fields)
        if self.appends_input(prompts):
            text = "\n\n".join(filter(None, (text, self._appended(row))))
        return self._ending_in(text, prompts, row)

    def length(self, prompts: Prompts, row: Row) -> int:
        defined = tuple(
            Message("system", text) for text in self.definitions.for_request(prompts, row).values()
        )
        return super().length(prompts, row) + estimate_tokens(defined)

    def fault(self, prompts: Prompts) -> str | None:
        for text in message_texts(prompts):
            if leaks := self.template.target_slots(text):
                return self._leak(leaks[0])
        return None

    def describe(self, prompts: Prompts) -> dict[str, object]:
        template = self.template
        placeholders = {}
        variables = {}
        for text in message_texts(prompts):
            for slot in template.placeholders(text):
                if slot.key in template.variables:
                    variables[slot.spelling] = template.variables[slot.key]
                elif column := template.column_of(slot.variables[0]):
                    placeholders[slot.spelling] = column
        return {
            "template": template.renderer.name,
            "placeholders": placeholders,
            "variables": variables,
            "appends_input": self.appends_input(prompts),
        }

    def appends_input(self, prompts: Prompts) -> bool:
        """Whether the row's input follows the user message, for want of a placeholder."""
        has_its_input = prompts[USER] and any(map(self.template.takes_input, message_texts(prompts)))
        return bool(self.template.unplaced) or not has_its_input

    def _appended(self, row: Row) -> str:
        return input_text(row.fields, self.template.unplaced) if self.template.unplaced else row.input

    async def _opening(self, prompts: Prompts, row: Row, llm: Llm) -> Messages:
        return self.preview(prompts, row)

    def _ending_in(self, asked: str, prompts: Prompts, row: Row) -> Messages:
        """The prompt's system message takes the place of any that the row's conversation opens with."""
        fill = self.template.fill
        system = tuple(takewhile(lambda message: message.role == "system", row.history))
        history = row.history[len(system) :]
        if prompts[SYSTEM]:
            system = (Message("system", fill(prompts[SYSTEM], row.fields)),)
        turns = [Message(turn.role, fill(turn.text, row.fields)) for turn in turns_of(prompts)]
        images = [image for shot in self.shots for image in shot.images if image.marker in asked]
        images += row.images
        return (*system, *turns, *history, user_message(asked, images), *row.tool_turns)

    def _leak(self, slot: Slot) -> str:
        return (
            f"The prompt's {slot.spelling} would show the model the right answer. Remove it, or put it once "
            f"after the inputs to make a few-shot template. If it is plain text, pass --literal {slot.name}."
        )


async def _answer(llm: Llm, messages: Messages, settings: dict[str, Any]) -> str:
    text = await llm(messages, **settings)
    return llm.trace[-1].written if llm.trace[-1].reply.tool_calls else text
