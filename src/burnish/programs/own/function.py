"""A program that is a Python function of the prompts, a row and `llm`."""

import inspect
import json
import traceback
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from burnish.core.concurrent import in_thread
from burnish.core.errors import InputError
from burnish.core.names import function_name
from burnish.core.prompts import Prompts
from burnish.data.files import well_formed
from burnish.programs.call import ProgramFailed
from burnish.programs.own.handle import LLM, Abandoned, AsyncLLM
from burnish.programs.own.program import OpenByName, OpenEncoder, OwnProgram
from burnish.programs.own.session import Session
from burnish.programs.proxy import serve
from burnish.task.task import Task

_OURS = str(Path(__file__).parents[2])  # the package's folder


class FunctionProgram(OwnProgram):
    def __init__(self, task: Task, open_model: OpenByName, open_encoder: OpenEncoder) -> None:
        super().__init__(task, open_model, open_encoder)
        assert task.settings.program
        function = self._function = task.settings.program
        self.identity = function_name(function)
        try:
            inspect.signature(function).bind("prompts", "row", "llm")
        except TypeError:
            raise InputError(f"The program {self.identity} must take (prompts, row, llm).") from None
        self._is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    def _written(self, prompts: Prompts) -> Prompts:
        return prompts

    async def _start(self, prompts: Prompts, row: dict[str, Any], session: Session) -> str:
        arguments = dict(prompts), deepcopy(row)
        async with serve(session.answer, session.embed) as proxy:
            try:
                if self._is_async:
                    output = await self._function(
                        *arguments, AsyncLLM(session, proxy.base_url, proxy.api_key)
                    )
                else:
                    llm = LLM(session, proxy.base_url, proxy.api_key)
                    # A generator calls `llm` as it is read, so that too must happen in the thread.
                    return await in_thread(lambda: _as_output(self._function(*arguments, llm)))
            except ProgramFailed:
                raise
            except (Exception, SystemExit, Abandoned) as error:
                raise ProgramFailed(_described(error)) from error
        return _as_output(output)


def _described(error: BaseException) -> str:
    """The error, and the line of the user's own code that it came from."""
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(_OURS)
    ]
    place = f" in {frames[0].name}, line {frames[0].lineno}" if frames else ""
    return well_formed(f"It raised {error!r:.300}{place}.")


def _as_output(value: object) -> str:
    """Any value but text is scored as its JSON."""
    if value is None:
        raise ProgramFailed("It returned None. It must return its answer.")
    if isinstance(value, Iterator):  # a stream of text
        value = "".join(value)
    if isinstance(value, str):
        return well_formed(str(value))
    try:
        return well_formed(json.dumps(to_jsonable_python(value), ensure_ascii=False))
    except ValueError:
        raise ProgramFailed(
            f"It returned a {type(value).__name__}, which is neither text nor JSON."
        ) from None
