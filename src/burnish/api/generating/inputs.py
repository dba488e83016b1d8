"""Test inputs. A model that is asked for many repeats itself, so each is written to a brief of its own."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field, create_model

from burnish.api.generating.application import Application
from burnish.api.generating.writer import Assignment, request, unusable
from burnish.core.concurrent import gather
from burnish.core.errors import InputError, OutOfBudget
from burnish.core.events import Notice, Stage
from burnish.core.rows import Row
from burnish.core.usage import Usage
from burnish.data.columns import Columns
from burnish.data.columns.log import MODEL_WRITTEN
from burnish.data.rows import make_rows
from burnish.data.split import find_units
from burnish.data.tables import read_table
from burnish.data.tables.cells import cell_text
from burnish.report.phrases import count
from burnish.runtime.model import BoundModel, ModelConfig
from burnish.task.template.binding import bind, check_rendering

MOST_TRIES = 2  # for each row that is wanted, since some are dropped
_EDGE_CASE_EVERY = 5  # rows
# Left to itself, a model writes every input in the same polite voice.
_MANNERS = (
    "usual for such an input",
    "as short as it could be, with no greeting",
    "longer than usual, with details that do not matter",
    "hasty, with slips of the kind that real ones have",
    "straight to the point, and complete",
)
_TOKENS_A_VALUE, _TOKENS_A_KIND = 120, 20

Values = dict[str, Any]
Kinds = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]


class Brief(NamedTuple):
    user: str
    situation: str
    manner: str
    is_edge_case: bool = False

    def __str__(self) -> str:
        return f"{'Edge case: ' if self.is_edge_case else ''}{self.situation} ({self.user})"


class Traffic(BaseModel):
    """The kinds of input that an application gets."""

    users: Kinds
    situations: Kinds
    edge_cases: Kinds

    def brief(self, number: int) -> Brief:
        """Each situation has its turn before any has a second, and then meets another user and manner."""
        edge_cases_before, place = divmod(number, _EDGE_CASE_EVERY)
        is_edge_case = place == _EDGE_CASE_EVERY - 1
        situations = self.edge_cases if is_edge_case else self.situations
        rank = edge_cases_before if is_edge_case else number - edge_cases_before
        lap, turn = divmod(rank, len(situations))
        user = self.users[(turn + lap) % len(self.users)]
        return Brief(user, situations[turn], _MANNERS[(turn - lap) % len(_MANNERS)], is_edge_case)


@dataclass(frozen=True)
class InputWriting:
    application: Application
    wanted: int  # rows

    def cost(self, writer: ModelConfig) -> Usage:
        a_row = self._row(Brief("A user", "A situation", _MANNERS[0]))
        return self._plan().cost(writer) + a_row.cost(writer) * self.wanted

    async def run(self, writer: BoundModel) -> list[Values]:
        """Distinct rows that fill the prompt. Fewer than wanted, if the budget or the tries run out."""
        emit = writer.gateway.emit
        emit(Stage("Planning the inputs"))
        traffic = await self._plan().insist(writer)
        emit(Stage("Writing the inputs"))
        written: dict[int, Values] = {}
        faults: list[str] = []

        async def write(number: int) -> None:
            brief = traffic.brief(number)
            answer = await self._row(brief).attempt(writer, number)
            if isinstance(answer, str):
                faults.append(answer)
            elif fault := self._fault(values := answer.model_dump(by_alias=True)):
                faults.append(f"{json.dumps(values):.200} ({fault})")
            else:
                written[number] = values | {MODEL_WRITTEN: str(brief)}

        rows: list[Values] = []
        tried = 0
        while missing := min(self.wanted - len(rows), MOST_TRIES * self.wanted - tried):
            try:
                await gather(write, range(tried, tried + missing))
            except OutOfBudget:
                if not written:
                    raise
                emit(Notice("The budget ran out, so there are fewer rows than you asked for."))
                tried = MOST_TRIES * self.wanted
            else:
                tried += missing
            rows = self._distinct([written[number] for number in sorted(written)])
        if not rows:
            raise unusable(writer, faults[-1])
        dropped = f"{len(written) - len(rows):,} as near-copies and {len(faults):,} as unusable"
        emit(Notice(f"Kept {count(len(rows), 'input')}; dropped {dropped}."))
        return rows

    def _plan(self) -> Assignment[Traffic]:
        edge_cases = math.ceil(self.wanted / _EDGE_CASE_EVERY)
        sizes = {
            "users": min(12, math.isqrt(self.wanted) + 1),
            "situations": min(40, self.wanted),
            "edge_cases": min(15, edge_cases),
        }
        messages = request("plan", self.application.described() | sizes)
        return Assignment(messages, Traffic, _TOKENS_A_KIND * sum(sizes.values()))

    def _row(self, brief: Brief) -> Assignment[BaseModel]:
        columns = self.application.columns
        kind = Any if self.application.structured else str
        fields: dict[str, Any] = {
            f"f{place}": (kind, Field(alias=name)) for place, name in enumerate(columns)
        }
        answer = create_model("Input", __config__={"coerce_numbers_to_str": True}, **fields)
        layout = json.dumps(dict.fromkeys(columns, "..."), ensure_ascii=False)
        messages = request("input", self.application.described() | {"brief": brief, "layout": layout})
        return Assignment(messages, answer, _TOKENS_A_VALUE * len(columns))

    def _fault(self, values: Values) -> str | None:
        """Why the row could not fill the prompt, if it could not."""
        application = self.application
        if all(cell_text(value, "a row").strip() in ("", "...") for value in values.values()):
            return "it is empty"
        if not application.structured:
            return None
        try:
            table = read_table([values])
            template = bind(application.prompts, table, application.settings)
            rows = make_rows(table, Columns(application.columns, None), template.columns.values())
            check_rendering(application.prompts, template, rows)
        except InputError as error:
            return str(error)
        return None

    def _distinct(self, written: Sequence[Values]) -> list[Values]:
        """The first of those that a test would count as one."""
        if not written:
            return []
        rows = {}
        for number, values in enumerate(written):
            text = "\n".join(cell_text(values[name], name) for name in self.application.columns)
            rows[Row(number, text, None, {})] = values
        kept: dict[str, Values] = {}
        for row, unit in find_units(list(rows)).items():
            kept.setdefault(unit, rows[row])
        return list(kept.values())
