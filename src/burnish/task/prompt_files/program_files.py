"""The files that a program reads its prompts from, and the patch that puts new prompts into them."""

import os
from collections.abc import Mapping, Sequence
from difflib import unified_diff
from pathlib import Path
from typing import NamedTuple

from burnish.core.errors import InputError
from burnish.data.files import decode, expand_user, read_bytes


class ProgramFile(NamedTuple):
    path: str  # absolute
    label: str  # its path from where the run began, as a patch names it
    content: str  # exactly as it is on disk, with any byte order mark and carriage returns

    @property
    def prompt(self) -> str:
        return decode(self.content.encode(), self.label).rstrip("\n")

    def is_unchanged(self) -> bool:
        try:
            return read_bytes(Path(self.path)) == self.content.encode()
        except InputError:
            return False

    def patch(self, prompt: str) -> str:
        """A unified diff. The file keeps its line ends, and whatever stands around the text."""
        if prompt == self.prompt:
            return ""
        opening = "\ufeff" if self.content.startswith("\ufeff") else ""
        ending = self.content[len(self.content.rstrip("\r\n")) :]
        line_end = "\r\n" if "\r\n" in self.content else "\n"
        new = opening + prompt.replace("\n", line_end) + ending
        # A tab ends a name that has spaces.
        lines = unified_diff(_lines(self.content), _lines(new), f"a/{self.label}\t", f"b/{self.label}\t")
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
        )


def read_program_files(paths: Sequence[Path]) -> dict[str, ProgramFile]:
    """Each file, by its prompt's name, which is the file's stem."""
    files: dict[str, ProgramFile] = {}
    for given in paths:
        path = expand_user(given)
        if path.stem in files:
            raise InputError(f"Two prompt files are both named {path.stem!r}. Rename one.")
        try:
            content = read_bytes(path).decode()
        except UnicodeDecodeError:
            raise InputError(f"{path} is not UTF-8. Save it as that, as the program will read it.") from None
        label = Path(os.path.relpath(path.resolve())).as_posix()
        files[path.stem] = ProgramFile(str(path.resolve()), label, content)
    return files


def patch_for(files: Mapping[str, ProgramFile], prompts: Mapping[str, str]) -> str:
    """What `git apply` takes to put these prompts into the files."""
    return "".join(file.patch(prompts[name]) for name, file in files.items())


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line for git."""
    *whole, last = text.split("\n")
    lines = [f"{line}\n" for line in whole]
    return [*lines, last] if last else lines
