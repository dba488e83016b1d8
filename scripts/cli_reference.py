"""The text of docs/cli.md, from the commands themselves."""

import inspect
from collections import Counter

import click

from burnish.cli.main import burnish
from burnish.cli.usage import sections

OPENING = """\
# The command line

<!-- Written by `python scripts/generate.py`. Edit the commands, not this page. -->

Each command is listed with its own flags. Those that several commands take are [at the end](#shared-flags),
with any default in brackets.

Results go to standard output, and progress goes to standard error. `NO_COLOR` turns colour off. The exit
status is 0 on success, and 2 for bad usage or input. It is 1 after a failure, an early stop or a failed
[gate](ci.md).
"""


def commands(group=burnish, parent=None):
    parent = parent or click.Context(group, info_name="burnish")
    for name, command in group.commands.items():
        context = click.Context(command, parent, name)
        if isinstance(command, click.Group):
            yield from commands(command, context)
        else:
            found = sections(command, context).items()
            flags = {title: tuple(row for row in rows if "--help" not in row[0]) for title, rows in found}
            yield context, {title: rows for title, rows in flags.items() if rows}


def table(rows):
    cells = [
        (f"`{flag}`".replace("|", "\\|"), text.removesuffix("  [x>=1]").replace("|", "\\|"))
        for flag, text in rows
    ]
    return "\n".join(["| Flag | Meaning |", "|---|---|", *(f"| {flag} | {text} |" for flag, text in cells)])


def reference():
    """A section that several commands have is shown once, in its fullest form."""
    found = list(commands())
    uses = Counter(row for _, flags in found for rows in flags.values() for row in rows)
    [fullest] = [flags for context, flags in found if context.info_name == "optimize"]
    shared = {
        title: common for title, rows in fullest.items() if (common := [row for row in rows if uses[row] > 1])
    }
    parts = [OPENING.strip()]
    for context, flags in found:
        command, rows = context.command, [row for rows in flags.values() for row in rows]
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
        parts += [
            f"## {context.command_path}",
            f"`{usage}`",
            inspect.cleandoc(command.help or "").replace("\b\n", ""),
        ]
        taken = []
        for title, common in shared.items():
            if names := [f"`{flag.split()[0]}`" for flag, text in common if (flag, text) in rows]:
                link = f"[{title.lower()}](#{title.lower().replace(' ', '-')})"
                taken.append(link if len(names) == len(common) else f"{link} ({', '.join(names)})")
        if taken:
            parts.append(f"Shared flags: {'; '.join(taken)}.")
        if own := [row for row in rows if not any(row in common for common in shared.values())]:
            parts.append(table(own))
    parts.append("## Shared flags")
    for title, common in shared.items():
        parts += [f"### {title}", table(common)]
    return "\n\n".join(parts) + "\n"
