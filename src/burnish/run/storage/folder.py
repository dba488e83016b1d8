"""A run's folder: claiming it, and writing what the user takes away."""

import hashlib
import json
import re
import secrets
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from burnish.core.errors import InputError, RunStopped
from burnish.core.results import Optimization
from burnish.data.files import expand_user, write_text
from burnish.report import render_report
from burnish.runtime.journal import Journal
from burnish.runtime.store import is_damage
from burnish.search.search import Search

RUNS = Path("burnish-runs")
JOURNAL, LOCK, RESULT = "journal.sqlite", "journal.lock", "result.json"
_OUTPUTS = (
    "prompt.txt",
    "candidate.txt",
    "prompt.json",
    "prompts.diff",
    "candidate.diff",
    "report.html",
    RESULT,
)


def new_folder(out: Path | None) -> Path:
    folder = expand_user(out or RUNS / f"{datetime.now():%Y%m%d-%H%M%S}-{secrets.token_hex(2)}")
    try:
        # A journal alone may be that of a run that never began. Opening it tells.
        if folder.exists() and any(not path.name.startswith((JOURNAL, LOCK)) for path in folder.iterdir()):
            raise _in_use(folder)
    except OSError as error:
        raise InputError(
            f"Cannot use {folder} as a folder: {error.strerror}. Choose another --out."
        ) from None
    return folder


def _in_use(folder: Path) -> InputError:
    fix = f"Go on with `{resume_command(folder)}`, or choose" if (folder / JOURNAL).exists() else "Choose"
    return InputError(f"{folder} is already in use, and is never overwritten. {fix} another --out.")


def resume_command(folder: Path) -> str:
    return f"burnish resume {shlex.quote(str(folder))}"


@contextmanager
def open_journal(folder: Path, *, new: bool) -> Iterator[Journal]:
    """The folder's journal, for this process alone. A disk that fails stops the run with what was saved."""
    if not new and not (folder / JOURNAL).is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {JOURNAL}.")
    opened = False
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK, timeout=0), closing(Journal(folder / JOURNAL)) as journal:
            begun = journal.recall("task") is not None
            if new and begun:
                raise _in_use(folder)
            if not new and journal.recall("alignment"):
                raise InputError(
                    f"{folder} is from align. To go on, give that command again, with it as --out."
                )
            if not (new or begun):
                raise InputError(f"The run in {folder} was stopped before it began. Run optimize again.")
            opened = True
            yield journal
    except Timeout:
        raise InputError(
            f"Another run is using {folder}. Wait for it to end, or choose another --out."
        ) from None
    except (OSError, sqlite3.DatabaseError) as error:
        if is_damage(error):
            raise InputError(
                f"{folder / JOURNAL} is damaged ({error}). Restore it, or start a new run."
            ) from error
        then = f" Then go on with: {resume_command(folder)}" if opened else ""
        raise RunStopped(
            f"Cannot write to {folder} ({error}). Check the disk space and the permissions.{then}"
        ) from error


def discard(folder: Path) -> None:
    """Clear away a run that ended before its first call, so that the same command can be given again."""
    with suppress(OSError):
        for name in (JOURNAL, LOCK):
            (folder / name).unlink(missing_ok=True)
        folder.rmdir()
        if folder.parent == RUNS:
            RUNS.rmdir()


def model_folder(folder: Path, number: int, name: str) -> Path:
    """Where the results go for the target with this number, from 0, and this name."""
    without_address = name.partition("@")[0]
    slug = re.sub(r"[^A-Za-z0-9.]+", "-", without_address)[-60:].strip("-.")
    return folder / "models" / f"{number + 1}-{slug}"


def write_result(folder: Path, result: Optimization) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_text(folder / "prompt.txt", result.prompt)
    write_text(folder / "candidate.txt", result.candidate)
    write_text(
        folder / "prompt.json", json.dumps(result.messages or result.prompts, ensure_ascii=False, indent=2)
    )
    patches = {"prompts.diff": result.diff, "candidate.diff": result.candidate_diff}
    for name, patch in patches.items():
        if patch:
            write_text(folder / name, patch)
        else:  # one from before the run was extended must not be applied
            (folder / name).unlink(missing_ok=True)
    write_text(folder / "report.html", render_report(result))
    write_text(folder / RESULT, result.model_dump_json())  # last, since it marks the run as finished


def keep_result(folder: Path, journal: Journal) -> None:
    """Copy a result to earlier/N before the run goes on, and replaces it."""
    if not (folder / RESULT).is_file():
        return
    number = journal.enter("results", hashlib.sha256((folder / RESULT).read_bytes()).hexdigest())
    if not (kept := folder / "earlier" / str(number)).exists():
        (draft := kept.with_suffix(".partial")).mkdir(parents=True, exist_ok=True)
        for name in _OUTPUTS:
            with suppress(FileNotFoundError):
                shutil.copyfile(folder / name, draft / name)
        draft.rename(kept)


def write_rounds(folder: Path, search: Search) -> None:
    """Each round's leading prompt, and its answers on the search rows."""
    shutil.rmtree(folder / "rounds", ignore_errors=True)
    for ended in search.history:
        place, leader = folder / "rounds" / str(ended.number), search.candidates[ended.best]
        place.mkdir(parents=True, exist_ok=True)
        answers = (
            {"row": row.number, "input": row.input, "outputs": met.outputs, "score": met.score}
            for row, met in search.scoreboard.outcomes(leader).items()
        )
        write_text(place / "prompt.txt", search.task.show(leader.prompts))
        write_text(
            place / "answers.jsonl", "".join(f"{json.dumps(each, ensure_ascii=False)}\n" for each in answers)
        )
