"""A first draft of what the judge checks, from the prompt and from people's comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, Field

from burnish.api.generating.application import Application
from burnish.api.generating.writer import Assignment, request
from burnish.core.events import Stage
from burnish.core.usage import Usage
from burnish.runtime.model import BoundModel, ModelConfig

_MOST = 4  # criteria, and rules; the judge checks each for every reply
_MOST_COMMENTS, _COMMENT_CHARACTERS = 100, 400
_TOKENS = 300


class QuotedRule(BaseModel):
    quote: str
    rule: str


class Standards(BaseModel):
    criteria: Annotated[list[str], Field(min_length=1)]
    rules: list[QuotedRule]


@dataclass(frozen=True)
class Drafting:
    application: Application
    comments: Sequence[str] = ()

    def cost(self, writer: ModelConfig) -> Usage:
        return self._assignment().cost(writer)

    async def run(self, writer: BoundModel) -> dict[str, list[str]]:
        """The settings `criterion` and `rule`, where there is anything for them."""
        writer.gateway.emit(Stage("Drafting the criteria"))
        draft = await self._assignment().insist(writer)
        # A rule is a guard, so one that the model made up could block a good prompt.
        prompt = _words("\n".join(self.application.prompts.values()))
        rules = [each.rule for each in draft.rules if each.quote.strip() and _words(each.quote) in prompt]
        settings = {"criterion": _tidy(draft.criteria), "rule": _tidy(rules)}
        return {name: texts for name, texts in settings.items() if texts}

    def _assignment(self) -> Assignment[Standards]:
        comments = [" ".join(each.split())[:_COMMENT_CHARACTERS] for each in self.comments[:_MOST_COMMENTS]]
        values = self.application.described() | {"comments": comments, "most": _MOST}
        return Assignment(request("standards", values), Standards, _TOKENS)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _tidy(texts: Sequence[str]) -> list[str]:
    lines = dict.fromkeys(" ".join(text.split()) for text in texts)
    return [line for line in lines if line][:_MOST]
