"""What a page is made of. Every string is shown as text, and every section may have a title and a note."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

Cell = str | int | float | None
_FIGURE = re.compile(r"[-+$]?\d|unknown$|$")
_PHONE_WIDTH, _COLUMN_GAP, _FLOAT_WIDTH = 44, 1, 6  # characters


@dataclass(frozen=True, kw_only=True)
class Section:
    title: str = ""
    note: str = ""


@dataclass(frozen=True)
class Text(Section):
    """Paragraphs, divided by blank lines."""

    text: str


@dataclass(frozen=True)
class Table(Section):
    """`format` is the format spec of the floats, such as ".1%". `None` is shown as a dash."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    format: str = ".1%"
    flagged: Sequence[int] = ()  # the places of rows that are bad news

    @property
    def is_wide(self) -> bool:
        """Whether it is too wide for a phone, even with its cells broken at every space."""
        columns = zip(self.columns, *self.rows, strict=True)
        return sum(_COLUMN_GAP + max(map(_narrowest, column)) for column in columns) > _PHONE_WIDTH

    @property
    def numeric(self) -> set[int]:
        """The columns of figures, which are set to the right. Some may be written out, as "$1.20" is."""
        return {
            place
            for place, column in enumerate(zip(*self.rows, strict=True))
            if place and all(not isinstance(value, str) or _FIGURE.match(value) for value in column)
        }


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[tuple[float, float]]
    labels: Sequence[str] = ()  # one for each point, shown on hover
    joined: bool = True  # False for a scatter


@dataclass(frozen=True)
class LineChart(Section):
    series: Sequence[Series]
    x_label: str = ""
    y_label: str = ""
    x_format: str = ",.10g"
    y_format: str = ".0%"


@dataclass(frozen=True)
class BarChart(Section):
    """A group of bars for each category. `series` gives each name's values, in the categories' order."""

    categories: Sequence[str]
    series: dict[str, Sequence[float | None]] = field(default_factory=dict)
    format: str = ".1%"


@dataclass(frozen=True)
class HeatMap(Section):
    """`values[row][column]`. The shade follows a value's size, and negative ones take another colour."""

    rows: Sequence[str]
    columns: Sequence[str]
    values: Sequence[Sequence[float | None]]
    format: str = ".1%"
    corner: str = ""  # what the rows and the columns are
    darkest: float | None = None  # the value with the full shade, for maps that are compared
    confusions: bool = False  # whether the diagonal is right and the rest wrong


@dataclass(frozen=True)
class WordCloud(Section):
    """Each word at a size that follows its count."""

    counts: dict[str, int]


def _narrowest(cell: Cell) -> int:
    if isinstance(cell, float):
        return _FLOAT_WIDTH
    text = f"{cell:,}" if isinstance(cell, int) else cell or ""
    return max(map(len, text.split()), default=1)
