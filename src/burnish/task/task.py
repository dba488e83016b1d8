"""A task, read and checked: the prompt, its rows and what the names in it mean."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from burnish.core.errors import InputError
from burnish.core.messages import IMAGE_MARKER, Messages
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.columns import Columns, Mentions, choose_columns, names_a_target
from burnish.data.columns.log import named_log
from burnish.data.files import expand_user
from burnish.data.images import load_images, with_images
from burnish.data.nested import find
from burnish.data.rows import choose_options, make_rows
from burnish.data.tables import DataTable, column_key, read_table
from burnish.task.chat import SYSTEM, USER, as_one_text, is_turn
from burnish.task.definitions import Definitions, read_definitions
from burnish.task.definitions.response_schema import read_schema
from burnish.task.prompt_files import PromptFile
from burnish.task.prompt_files.program_files import ProgramFile
from burnish.task.settings import Settings
from burnish.task.template import Template, slots
from burnish.task.template.binding import bind, check_rendering
from burnish.task.template.syntaxes import PLAIN
from burnish.task.written import Written, read_written

TABLES = ("data", "test_data", "shots_data")


@dataclass(frozen=True)
class Task:
    settings: Settings  # with every file read into it, so that it stands alone
    prompts: Prompts  # the originals
    editable: tuple[str, ...]  # the names of those that a search may rewrite
    template: Template
    columns: Columns
    rows: list[Row]
    test_rows: list[Row] | None = None  # where the user gave some
    shot_rows: list[Row] | None = None
    file: PromptFile | None = None  # where the prompts came in a file with roles or settings
    program_files: Mapping[str, ProgramFile] = field(default_factory=dict)
    definitions: Definitions = field(default_factory=Definitions)
    earlier_turns: Messages | None = None  # where the prompt is one turn of a conversation

    def show(self, prompts: Prompts) -> str:
        """These prompts as the user gets them in prompt.txt: in the form in which they came."""
        if self.definitions.edited:
            return self.definitions.show(prompts)
        return self.file.write(prompts) if self.file else self.wording(prompts)

    def wording(self, prompts: Prompts) -> str:
        """The text that a search may rewrite, without a file's header or syntax."""
        return as_one_text(prompts, self.editable)

    def fault(self, prompts: Prompts) -> str | None:
        """Why these prompts could not take the originals' place in the user's code, if they could not."""
        for name in {**self.prompts, **prompts}:
            original = self.prompts.get(name, "")
            text = prompts.get(name, "")
            if text == original:
                continue
            if original and is_turn(name):
                return "changed one of the prompt's own worked turns"
            if IMAGE_MARKER.search(text):
                return "quotes a row's image"
            if difference := self.template.difference(original, text):
                return difference
        return self.file.fault(prompts) if self.file else None


def load_task(
    settings: Settings,
    *,
    own_placeholders: bool = False,
    needs_target: bool = True,
    letters_options: bool = True,
) -> Task:
    """Read and check a task's files.

    Args:
        settings: What the user asked for.
        own_placeholders: Whether the user's own code fills the names that are not columns.
        needs_target: Whether the task cannot be scored without right answers.
        letters_options: Whether a list of options gets letters, and the target becomes one of them.
    """
    written = read_written(settings)
    prompts = written.prompts
    if settings.data is None:
        raise InputError("There are no rows. Pass --data FILE, or set `data` in a task file.")
    tables = _read_tables(settings, prompts)
    table = tables["data"]
    settings = written.settings(table).model_copy(update=tables)
    settings = settings.model_copy(update={"response_schema": read_schema(settings.response_schema)})

    # Before the columns are inferred, so that a typo is reported as a typo.
    template = _bind(written, settings, own_placeholders)
    mentions = _mentions(prompts, template)
    definitions = read_definitions(settings, table, list(mentions.anywhere))
    settings = settings.model_copy(update={"tools": definitions.tools_column or definitions.tools})
    if settings.has_program:  # its {answer} is an earlier step's, whatever the rows call theirs
        mentions = Mentions([column for column in mentions.anywhere if not names_a_target(column)])
    columns = choose_columns(
        replace(table, columns=tuple(name for name in table.columns if name != definitions.tools_column)),
        mentions,
        inputs=settings.input,
        target=settings.target,
        needs_target=needs_target,
        log=named_log(
            table,
            reply=settings.reply,
            feedback=settings.feedback,
            rating=settings.rating,
            scale=settings.rating_scale,
        ),
    )
    template = replace(template, target=columns.target and column_key(columns.target))
    if mentions.anywhere and not mentions.in_user_message:
        template = replace(
            template, unplaced=tuple(name for name in columns.inputs if name not in mentions.anywhere)
        )
    if not own_placeholders:  # a user's own code gets the paths as they are
        named = [find(table, name).name for name in settings.input]
        unplaced = [name for name in named if name not in columns.inputs]
        for name, each in tables.items():
            folder = _folder_of(getattr(written.given, name))
            tables[name] = load_images(each, [*columns.inputs, *unplaced], folder)
        settings = settings.model_copy(update=tables)
        # An image needs no placeholder: it follows the message.
        images = [name for name in unplaced if _holds_markers(tables["data"], name)]
        columns = columns._replace(inputs=(*columns.inputs, *images))
    options = None
    if letters_options:
        said = "\n".join(prompts.values())
        as_text = not template.renderer.takes_values
        options = choose_options(list(tables.values()), columns, said, ours_to_list=as_text)
    wanted = list(template.columns.values())
    if definitions.tools_column:
        wanted.append(definitions.tools_column)
    if settings.group:
        wanted.append(find(table, settings.group).name)
    rows = {
        name: with_images(make_rows(each, columns, wanted, options), each) for name, each in tables.items()
    }
    if not settings.has_program:
        check_rendering(prompts, template, [row for each in rows.values() for row in each])

    descriptions = definitions.descriptions()
    task = Task(
        settings,
        Prompts({**prompts, **descriptions}),
        tuple(descriptions) or _editable(settings, prompts),
        template,
        columns,
        rows["data"],
        rows.get("test_data"),
        rows.get("shots_data"),
        written.file,
        written.program_files,
        definitions,
    )
    if not settings.has_program:
        task = _with_the_logged_system_message(task)
    for passage in settings.lock:
        if not any(passage in text for text in task.prompts.values()):
            raise InputError(f"The locked passage {passage!r:.60} is not in the prompt. Copy it exactly.")
    return task


def load_rival(task: Task, setting: str, text: str) -> Prompts:
    """Read and check other prompts for the same task, such as the second in a comparison.

    Args:
        task: With all its rows.
        setting: `prompt` or `system`.
        text: What takes the place of that setting's text.
    """
    written = read_written(task.settings.model_copy(update={setting: text}))
    if task.file and written.file and task.file.header.decoding != written.file.header.decoding:
        raise InputError(
            "The two prompt files differ in their settings, and a comparison sends both with the same. "
            "Make those equal, or run eval on each."
        )
    own_placeholders = bool(task.template.own_names)
    template = _bind(written, task.settings, own_placeholders)
    if template.syntax not in (task.template.syntax, PLAIN):
        raise InputError(
            f"Only the second prompt is plainly {template.syntax.title}. "
            f"If both are, pass --template {template.syntax.name}."
        )
    settings = task.settings.model_copy(update={"template": task.template.syntax.name})
    template = _bind(written, settings, own_placeholders)
    for column in _mentions(written.prompts, template).anywhere:
        if column not in task.rows[0].fields:
            raise InputError(f"Only the second prompt takes the nested field {column}. Put it first.")
    check_rendering(written.prompts, task.template, task.rows)
    if task.prompts[SYSTEM] and not (task.file or task.settings.system):  # it came from the rows
        return written.prompts.with_text(SYSTEM, task.prompts[SYSTEM])
    return written.prompts


def _read_tables(settings: Settings, prompts: Prompts) -> dict[str, DataTable]:
    """The names that the task uses help a reader to find the header."""
    not_columns = {column_key(name.strip("{}")) for name in (*settings.literal, *settings.var)}
    named = [slot for text in prompts.values() for slot in slots(text) if slot.key not in not_columns]
    expected = [slot.name for slot in named if slot.name.isidentifier()]
    expected += settings.input
    expected += filter(None, (settings.target, settings.reply, settings.feedback, settings.rating))
    tables = {}
    for name in TABLES:
        source = getattr(settings, name)
        if isinstance(source, DataTable):
            tables[name] = source
        elif source is not None:
            sheet = settings.sheet if name == "data" else None
            tables[name] = read_table(source, sheet=sheet, expected=expected)
    return tables


def _holds_markers(table: DataTable, column: str) -> bool:
    return any(IMAGE_MARKER.search(cell) for cell in map(find(table, column).text, table.records))


def _folder_of(source: object) -> Path | None:
    """Where a table's paths start. A table that a run has stored names no files."""
    if isinstance(source, DataTable):
        return None
    return expand_user(source).parent if isinstance(source, str | os.PathLike) else Path()


def _bind(written: Written, settings: Settings, own_placeholders: bool) -> Template:
    template = bind(written.prompts, settings.data, settings, own_placeholders=own_placeholders)
    return replace(template, trims=bool(written.file and written.file.trims))


def _mentions(prompts: Prompts, template: Template) -> Mentions:
    def columns_in(text: str) -> list[str]:
        variables = [variable for slot in template.placeholders(text) for variable in slot.variables]
        certain = [variable for variable in variables if not variable.maybe_local]
        # In a loop, a name such as `label` is more likely the item's own field than the row's right answer.
        likely = [
            variable for variable in variables if variable.maybe_local and not names_a_target(variable.name)
        ]
        return [column for column in map(template.column_of, certain + likely) if column]

    anywhere = [column for text in prompts.values() for column in columns_in(text)]
    return Mentions(anywhere, columns_in(prompts.get(USER, "")), as_text=not template.renderer.takes_values)


def _editable(settings: Settings, prompts: Prompts) -> tuple[str, ...]:
    if settings.has_program:
        return tuple(prompts)
    if settings.edit == "both":
        return SYSTEM, USER
    if settings.edit:
        return (settings.edit,)
    return (SYSTEM,) if prompts[SYSTEM] else (USER,)


def _with_the_logged_system_message(task: Task) -> Task:
    """Where no system message was given, one that all the rows open with is the prompt to improve."""
    is_wanted = not task.prompts[USER] or SYSTEM in task.editable
    if task.prompts[SYSTEM] or not is_wanted:
        return task
    openings = {row.history[:1] for row in task.rows}
    if len(openings) > 1 or not (opening := openings.pop()) or opening[0].role != "system":
        return task
    template = task.template
    text = opening[0].text
    if template.syntax is PLAIN:  # a log holds what was sent, so its braces are text
        own = {slot.key for slot in slots(text)} - {slot.key for slot in slots(task.prompts[USER])}
        template = replace(template, literal={*template.literal, *own})
    else:
        text = template.escape(text) or ""
    prompts = task.prompts.with_text(SYSTEM, text)
    editable = task.editable if task.definitions.edited else _editable(task.settings, prompts)
    return replace(task, prompts=prompts, template=template, editable=editable)
