"""Help in sections, and a suggestion for each name that is mistyped."""

from collections.abc import Sequence
from typing import Any

import click

from burnish.core.errors import did_you_mean


class Flag(click.Option):
    def __init__(self, *args: Any, section: str = "Options", **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.section = section


class Choice(click.Choice[str]):
    def get_invalid_choice_message(self, value: Any, ctx: click.Context | None) -> str:
        return f"there is no {value!r}. {did_you_mean(str(value), self.choices)}"


class Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            # Another command's flag is no typo, and its nearest name here would mislead.
            others = getattr(ctx.find_root().command, "commands", {}).values()
            if any(error.option_name in flag.opts for other in others for flag in other.params):
                ctx.fail(f"{self.name} does not take {error.option_name}. See `{ctx.command_path} --help`.")
            raise

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, rows in sections(self, ctx).items():
            with formatter.section(title):
                formatter.write_dl(rows)


class Group(click.Group):
    sections: dict[str, Sequence[click.Command]]

    def fill(self, sections: dict[str, Sequence[click.Command]]) -> None:
        self.sections = sections
        for commands in sections.values():
            for command in commands:
                self.add_command(command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in self.sections.items():
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{each.name:{width}}", each.get_short_help_str(80)) for each in commands]
                )

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not ctx.resilient_parsing:
            ctx.fail(f"There is no command {args[0]!r}. {did_you_mean(args[0], self.commands)}")
        return super().resolve_command(ctx, args)


def sections(command: click.Command, ctx: click.Context) -> dict[str, list[tuple[str, str]]]:
    """A command's flags with their help, under their headings."""
    found: dict[str, list[tuple[str, str]]] = {}
    for parameter in command.get_params(ctx):
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
            found.setdefault(getattr(parameter, "section", "Options"), []).append(record)
    return dict(sorted(found.items(), key=lambda item: item[0] == "Options"))
