"""A program in any language. It is not edited: a proxy swaps its prompts on their way to the model."""

import json
from typing import Any

from burnish.core.prompts import Prompts
from burnish.programs.own.matching import swap_fault
from burnish.programs.own.process import run_process
from burnish.programs.own.program import OwnProgram
from burnish.programs.own.session import Session
from burnish.programs.proxy import serve


class CommandProgram(OwnProgram):
    @property
    def identity(self) -> str:  # type: ignore[override]
        return self._task.settings.run or ""

    def fault(self, prompts: Prompts) -> str | None:
        for name, original in self._task.prompts.items():
            if fault := swap_fault(original, prompts[name], self._task.template):
                return fault
        return None

    def _written(self, prompts: Prompts) -> Prompts:
        return self._task.prompts

    async def _start(self, prompts: Prompts, row: dict[str, Any], session: Session) -> str:
        async with serve(session.answer, session.embed) as proxy:
            given = f"{json.dumps(row)}\n"
            output = await run_process(self.identity, given, proxy.environment, self._task.settings.run_in)
        return output.strip()
