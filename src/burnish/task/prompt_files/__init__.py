"""Prompt files with roles or settings. They are known by their content, and written back in their form."""

from pathlib import Path

from burnish.core.errors import InputError
from burnish.task.prompt_files.message_list import read_message_list
from burnish.task.prompt_files.prompt_file import PromptFile
from burnish.task.prompt_files.prompty import read_prompty

__all__ = ["PromptFile", "read_prompt_file", "syntax_by_suffix"]

_SYNTAXES = {
    ".j2": "jinja",
    ".jinja": "jinja",
    ".jinja2": "jinja",
    ".prompty": "jinja",
    ".mustache": "mustache",
}
_FOREIGN = {
    ".hbs": "Handlebars",
    ".handlebars": "Handlebars",
    ".liquid": "Liquid",
    ".poml": "POML",
    ".baml": "BAML",
}


def read_prompt_file(text: str, role: str, path: Path | None = None) -> PromptFile | None:
    """The file's messages and settings, or None if it is all one message.

    Args:
        text: Its content.
        role: That of a text which names none.
        path: Where it came from. A suffix such as .json means that a fault in it is an error, and not text.
    """
    origin = path.name if path else "The prompt"
    suffix = path.suffix.lower() if path else ""
    return read_message_list(text, origin, suffix) or read_prompty(text, origin, suffix, role)


def syntax_by_suffix(path: Path) -> str | None:
    """The setting `template` that a file's name calls for."""
    suffix = path.suffix.lower()
    if suffix in _FOREIGN:
        raise InputError(
            f"{path.name} is {_FOREIGN[suffix]}, which burnish does not render. "
            "Write it in Jinja or Mustache; or, if it is valid as one of those, name that with --template."
        )
    return _SYNTAXES.get(suffix)
