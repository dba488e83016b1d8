"""What an experiment found, and its files: CSV, JSON, Markdown, a page and the winning prompts."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from burnish.bench.cell import Json
from burnish.core.usage import Usage
from burnish.data.files import write_text
from burnish.data.tables import write_csv
from burnish.report import render_page
from burnish.report.phrases import describe_usage
from burnish.report.sections import HeatMap, Section, Table, Text


@dataclass(frozen=True)
class Findings:
    title: str
    results: list[Json]  # flat records, with scores from 0 to 1
    sections: list[Section]
    notes: list[str]
    prompts: list[Json] = field(default_factory=list)  # the winners, each with what it won
    prompts_note: str = ""
    usage: Usage = field(default_factory=Usage)
    unfinished: list[str] = field(default_factory=list)
    run_dir: str = ""

    @property
    def tables(self) -> list[Table]:
        """The tables and the heat maps, with every cell as text."""
        return [_as_text(each) for each in self.sections if isinstance(each, Table | HeatMap) and each.rows]

    def summary(self) -> Json:
        """What `--json` prints."""
        tables = [{"title": each.title, "columns": each.columns, "rows": each.rows} for each in self.tables]
        kept = ("results", "prompts", "notes", "unfinished", "run_dir")
        return {name: getattr(self, name) for name in kept} | {"tables": tables, "usage": asdict(self.usage)}

    def write(self, folder: Path) -> None:
        remarks = [*self.notes, *(f"Not finished: {each}" for each in self.unfinished)]
        remarks.append(f"Spent: {describe_usage(self.usage)}.")
        won = [list(each.values()) for each in self.prompts]
        winners = (
            [Table(list(self.prompts[0]), won, title="Winning prompts", note=self.prompts_note)]
            if won
            else []
        )
        for name, records in (("results", self.results), ("prompts", self.prompts)):
            columns = list(dict.fromkeys(key for record in records for key in record))
            write_csv(
                folder / f"{name}.csv", columns, ([each.get(key) for key in columns] for each in records)
            )
        write_text(folder / "results.json", json.dumps(self.summary(), ensure_ascii=False, indent=1))
        blocks = [
            f"# {self.title}",
            *map(_inert, remarks),
            *map(_markdown, [*self.tables, *map(_as_text, winners)]),
        ]
        write_text(folder / "results.md", "\n\n".join(blocks) + "\n")
        filled = [each for each in self.sections if not isinstance(each, Table | HeatMap) or each.rows]
        page = render_page(self.title, [Text("\n\n".join(remarks)), *filled, *winners])
        write_text(folder / "report.html", page)


def spread(value: float, interval: Sequence[float], form: str = ".1f", scale: float = 100) -> str:
    """A figure with its 95% interval."""
    return f"{value * scale:{form}} ({interval[0] * scale:{form}} to {interval[1] * scale:{form}})"


def grouped[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In the order in which the keys first occur."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _as_text(section: Table | HeatMap) -> Table:
    if isinstance(section, HeatMap):
        rows = [[name, *values] for name, values in zip(section.rows, section.values, strict=True)]
        columns = [section.corner, *section.columns]
    else:
        rows, columns = [list(row) for row in section.rows], list(section.columns)

    def text(cell: object) -> str:
        return "-" if cell is None else format(cell, section.format) if isinstance(cell, float) else str(cell)

    return Table(columns, [list(map(text, row)) for row in rows], title=section.title, note=section.note)


def _markdown(table: Table) -> str:
    header, *rows = ([_inert(str(cell)) for cell in row] for row in (table.columns, *table.rows))
    lines = "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    return "\n\n".join(filter(None, (f"## {_inert(table.title)}", _inert(table.note), lines)))


def _inert(text: str) -> str:
    return "<br>".join(re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text).splitlines())
