"""Ties a prompt's names to the rows, and refuses a prompt that would not reach the model as it was meant."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from burnish.core.errors import InputError, did_you_mean
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.data.nested import all_names, locate
from burnish.data.tables import DataTable, column_key
from burnish.task.settings import Settings
from burnish.task.template import Template
from burnish.task.template.inference import IF_TEXT, infer_syntax
from burnish.task.template.syntaxes import PLAIN, SYNTAXES
from burnish.task.template.syntaxes.syntax import Slot, Syntax, Variable
from burnish.task.template.trial import try_rendering


def choose_syntax(prompts: Prompts, table: DataTable, settings: Settings) -> Syntax:
    """The syntax that was named, or else the one that the prompts plainly have."""
    if settings.template:
        return SYNTAXES[settings.template]
    literal = _literal_names(settings)
    variables = set(map(column_key, settings.var))

    @cache
    def is_known(name: str) -> bool:
        key = column_key(name)
        return key not in literal and (key in variables or locate(table, name) is not None)

    return infer_syntax(list(prompts.values()), is_known)


def bind(
    prompts: Prompts, table: DataTable, settings: Settings, *, own_placeholders: bool = False
) -> Template:
    """The template for these prompts and rows. It has no target yet.

    Args:
        prompts: As the user wrote them.
        table: The rows.
        settings: For `template`, `var` and `literal`.
        own_placeholders: Whether the user's own code fills the names that are not columns.
    """
    syntax = choose_syntax(prompts, table, settings)
    for name, text in prompts.items():
        if fault := syntax.fault(text):
            kind = "prompt" if settings.has_program else "message"
            message = f"The {name.split()[0]} {kind} cannot be rendered as {syntax.title}: {fault}."
            raise InputError(message if settings.template else f"{message} {IF_TEXT}")
    template = Template(
        columns=_columns(prompts, table, syntax),
        variables={column_key(name): value for name, value in settings.var.items()},
        literal=_literal_names(settings),
        syntax=syntax,
    )
    unknown = list(_without_values(prompts, template, table))
    if unknown and own_placeholders:
        names = {column_key(variable.path[0]) for _, variable in unknown}
        return replace(template, literal={*template.literal, *names}, own_names=names)
    for slot, variable in unknown:
        raise _no_value(slot, variable, syntax, table, settings)
    _check_literals(prompts, template)
    return template


def check_rendering(prompts: Prompts, template: Template, rows: Sequence[Row]) -> None:
    """Refuse a template that fails on some row, or that takes too much time or memory."""
    if template.renderer is PLAIN:
        return
    renders = (
        (f"row {row.number}", text, template.values(text, row.fields))
        for row in rows
        for text in prompts.values()
        if text
    )
    if fault := try_rendering(template.syntax, renders):
        raise InputError(
            f"The prompt cannot be rendered as {template.syntax.title}: {fault}. "
            "Mend the template or the rows."
        )


def _literal_names(settings: Settings) -> set[str]:
    return {column_key(name.strip("{} ")) for name in settings.literal}


def _columns(prompts: Prompts, table: DataTable, syntax: Syntax) -> dict[str, str]:
    """Every column, and each nested field that the prompts name."""
    columns = {column_key(name): name for name in table.columns}
    names = {
        name
        for text in prompts.values()
        for slot in syntax.slots(text)
        for variable in slot.variables
        for name in (variable.path[0], variable.name)
    }
    for name in sorted(names):
        if column_key(name) not in columns and (address := locate(table, name)):
            columns[column_key(name)] = address.name
    return columns


def _without_values(
    prompts: Prompts, template: Template, table: DataTable
) -> Iterator[tuple[Slot, Variable]]:
    for text in prompts.values():
        for slot in template.names(text):
            for variable in slot.variables:
                if not _has_value(variable, template, table):
                    yield slot, variable


def _has_value(variable: Variable, template: Template, table: DataTable) -> bool:
    root = column_key(variable.path[0])
    if variable.optional or root in template.variables or root in template.literal:
        return True
    if column_key(variable.name) in template.columns:
        return True
    if variable.maybe_local:  # it may be a key at any depth
        key = re.compile(rf"""["']{re.escape(variable.path[0])}["']\s*:""")
        return any(key.search(cell) for record in table.records for cell in record.values())
    is_computed = variable.path[-1].isdecimal() or variable.path[-1] == "length"
    return is_computed and root in template.columns


def _no_value(
    slot: Slot, variable: Variable, syntax: Syntax, table: DataTable, settings: Settings
) -> InputError:
    named = slot.spelling if slot.verbatim else f"{variable.name}, in {slot.spelling:.60},"
    known = did_you_mean(variable.name, [*all_names(table), *settings.var])
    fix = f"If it is plain text, pass --literal {variable.path[0]}."
    if not slot.verbatim:
        fix = IF_TEXT
    elif syntax is PLAIN and slot.spelling.startswith("{{"):
        fix += " If its braces are doubled for str.format, pass --template format."
    return InputError(
        f"The prompt's {named} is neither a column of {table.origin} nor a --var. {known} {fix}"
    )


def _check_literals(prompts: Prompts, template: Template) -> None:
    """A placeholder can be left as it is written, but logic cannot."""
    for text in prompts.values():
        for slot in template.names(text):
            for variable in slot.variables:
                is_bare = (
                    slot.prints and len(variable.path) == 1 and variable.name == slot.spelling.strip("{} ")
                )
                if column_key(variable.path[0]) in template.literal and not is_bare:
                    raise InputError(
                        f"The prompt's {slot.spelling:.60} needs a value for {variable.path[0]}, "
                        f"so that cannot be --literal. Give it with --var. {IF_TEXT}"
                    )
