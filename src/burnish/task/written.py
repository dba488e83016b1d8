"""The prompts as the user wrote them: given as text, in files of text, or in one file with roles."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from burnish.core.errors import InputError
from burnish.core.prompts import Prompts
from burnish.data.files import expand_user, read_text
from burnish.data.nested import locate
from burnish.data.tables import DataTable, column_key
from burnish.task.chat import SYSTEM, USER, chat_prompts
from burnish.task.prompt_files import PromptFile, read_prompt_file, syntax_by_suffix
from burnish.task.prompt_files.program_files import ProgramFile, read_program_files
from burnish.task.settings import Settings

_ROLES = {"prompt": USER, "system": SYSTEM}  # by setting
_NOT_FOR_PROGRAMS = ("edit", "tools", "response_schema", "allow_turns", "shots_data", "context_tokens")


class Written(NamedTuple):
    prompts: Prompts
    file: PromptFile | None
    given: Settings  # with each file's text in place of its path
    program_files: Mapping[str, ProgramFile] = {}

    def settings(self, table: DataTable) -> Settings:
        """The user's settings, and the file's where the user gave none. A column wins over a default."""
        if self.file is None:
            return self.given
        header = self.file.header
        update = {name: value for name, value in header.settings.items() if getattr(self.given, name) is None}
        own = set(map(column_key, self.given.var))
        defaults = {
            name: value
            for name, value in header.defaults.items()
            if column_key(name) not in own and not locate(table, name)
        }
        return self.given.model_copy(update=update | {"var": defaults | self.given.var})


def read_written(settings: Settings) -> Written:
    """Read the settings `prompt` and `system`, or their files."""
    if settings.has_program:
        return _read_for_program(settings)
    if settings.prompts:
        raise InputError("Prompts by name need a program that uses them. Pass `program` or `run`.")
    update: dict[str, Any] = {"prompt_file": (), "system_file": None}
    paths = {"prompt": only_prompt_file(settings), "system": settings.system_file}
    texts = {}
    file = None
    for setting, role in _ROLES.items():
        path = paths[setting]
        text = _text(getattr(settings, setting), path, setting)
        if found := read_prompt_file(text, role, path):
            if file:
                raise InputError(
                    "The prompt and the system message both have a header or roles. Use one file."
                )
            file = found
            update[setting] = text
        else:
            texts[role] = text.rstrip("\n")
            update[setting] = texts[role] or None
        if path and not settings.template and not (found and "template" in found.header.settings):
            update["template"] = syntax_by_suffix(path) or update.get("template")

    prompts = file.prompts if file else chat_prompts()
    for role, text in texts.items():
        if text and prompts[role]:
            raise InputError(f"{file and file.origin} has a {role} message of its own. Give only one.")
        if text:
            prompts = prompts.with_text(role, text)
    return Written(prompts, file, settings.model_copy(update=update))


def _read_for_program(settings: Settings) -> Written:
    """Each text stays as it is written, whatever it holds, since only the program knows how to use it."""
    if settings.run and settings.program:
        raise InputError("Both run and program are set. Keep one.")
    for name in _NOT_FOR_PROGRAMS:
        if getattr(settings, name):
            raise InputError(f"A program makes its own calls, so {name} does not apply. Leave it out.")
    paths = [*settings.prompt_file, *filter(None, [settings.system_file])]
    files = read_program_files(paths)
    texts = {name: file.prompt for name, file in files.items()}
    texts |= {name: text for name in _ROLES if (text := getattr(settings, name))}
    texts |= settings.prompts
    if not texts:
        raise InputError("The program has no prompt to improve. Pass --prompt-file for each that it reads.")
    for name, text in texts.items():
        if not text.strip():
            raise InputError(f"The prompt {name!r} is empty, so it cannot be found in the program's calls.")
    update: dict[str, Any] = dict.fromkeys(("prompt", "system", "system_file"))
    update |= {"prompt_file": (), "prompts": texts}
    if settings.run:
        update["run_in"] = expand_user(settings.run_in or ".").resolve()
        if not update["run_in"].is_dir():
            raise InputError(f"There is no folder {str(update['run_in'])!r} to run the program in.")
    return Written(Prompts(texts), None, settings.model_copy(update=update), files)


def only_prompt_file(settings: Settings) -> Path | None:
    if len(settings.prompt_file) > 1:
        raise InputError(
            "Several prompt files need a program that uses them: pass --run COMMAND. "
            "For a system message, pass --system-file."
        )
    return next(iter(settings.prompt_file), None)


def _text(text: str | None, path: Path | None, name: str) -> str:
    if text is not None and path is not None:
        raise InputError(f"Both {name} and {name}_file are set. Keep one.")
    if path is None:
        return text or ""
    text = read_text(expand_user(path))
    if not text.strip():
        raise InputError(f"{path} is empty. Write the {name} in it.")
    return text
