"""Finds one prompt in a text. Each run of its wording is searched for once, so nothing backtracks."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from burnish.programs.own.forms import Form, Gap

_SHORT_WORDING = 24  # characters; so few may occur by chance, so they count only at the start of a line

Span = tuple[int, int]


class Found(NamedTuple):
    """Where a prompt stands. If it starts or ends with a gap, nothing may show how far that value reaches."""

    runs: tuple[Span, ...]  # of its wording, less the spaces around each run
    open_start: bool
    open_end: bool

    @property
    def start(self) -> int:
        return self.runs[0][0]

    @property
    def end(self) -> int:
        return self.runs[-1][1]


class Pattern:
    """Matches a form's wording however it is spaced, since programs trim, indent and change line ends."""

    def __init__(self, form: Form) -> None:
        self.size = sum(len(run.strip()) for run in form.wording)
        self._gaps = form.gaps
        self._runs = _compile(form.wording)

    def search(self, text: str, position: int, fields: Mapping[str, str]) -> Found | None:
        """The first occurrence from `position` on. `fields` are the row's."""
        values: dict[str, str] = {}

        def expected(gap: Gap) -> str:
            return values.get(gap.spelling) or fields.get(gap.column or "", "").strip()

        first = next(run for run in self._runs if run)
        starts_with_gap = self._runs[0] is None
        opening = _after(expected(self._gaps[0]), first, text, position) if starts_with_gap else None
        opening = opening or first.search(text, position)
        if opening is None:
            return None
        runs = [opening.span()]
        open_start = open_end = False
        if starts_with_gap:
            before = text[position : opening.start()].rstrip()
            value = expected(self._gaps[0])
            open_start = not (value and before.endswith(value))
            start = opening.start() if open_start else position + len(before) - len(value)
            runs.insert(0, (start, start))

        for gap, run in list(zip(self._gaps, self._runs[1:], strict=True))[len(runs) - 1 :]:
            start = runs[-1][1]
            if run is None:
                end = _end_of(expected(gap), text, start)
                if end is None or not _ends_line(text, end):
                    end, open_end = start, True
                runs.append((end, end))
                break
            match = _after(expected(gap), run, text, start)
            if match is None:
                is_last = len(runs) == len(self._gaps)
                match = _closing(run, first, text, start) if is_last else run.search(text, start)
            if match is None:
                return None
            runs.append(match.span())
            values.setdefault(gap.spelling, text[start : match.start()].strip())
        return Found(tuple(runs), open_start, open_end)


def starts_line(text: str, position: int) -> bool:
    while position and text[position - 1] in " \t\ufeff":
        position -= 1
    return position == 0 or text[position - 1] == "\n"


@lru_cache(maxsize=256)
def _compile(wording: tuple[str, ...]) -> list[re.Pattern[str] | None]:
    """A regex for each run; None for a run before the first gap or after the last that is empty."""
    sources = [r"\s++".join(map(re.escape, run.split())) for run in wording]
    # A prompt neither starts nor ends within a word.
    if re.match(r"\w", wording[0], re.ASCII):
        sources[0] = rf"(?<![A-Za-z0-9]){sources[0]}"
    if re.match(r"\w", wording[-1][-1:], re.ASCII):
        sources[-1] += "(?![A-Za-z0-9])"
    if wording[0] and len("".join(wording)) < _SHORT_WORDING:
        sources[0] = rf"(?<![^\n\ufeff]){sources[0]}"
    return [re.compile(source) if source else None for source in sources]


def _closing(last: re.Pattern[str], first: re.Pattern[str], text: str, start: int) -> re.Match[str] | None:
    """A prompt's last run. A value may hold it too, so the end of the text is preferred, then of a line."""
    nearest = last.search(text, start)
    if nearest is None:
        return None
    again = first.search(text, nearest.end())
    limit = again.start() if again else len(text)
    matches = list(last.finditer(text, nearest.start(), limit)) or [nearest]
    if _skip_spaces(text, matches[-1].end()) >= limit:
        return matches[-1]
    return next((match for match in matches if _ends_line(text, match.end())), nearest)


def _after(value: str, run: re.Pattern[str], text: str, position: int) -> re.Match[str] | None:
    """A run of wording, if it follows this value at `position`."""
    end = _end_of(value, text, position)
    return None if end is None else run.match(text, _skip_spaces(text, end))


def _end_of(value: str, text: str, position: int) -> int | None:
    """Where this value ends, if it is what stands at `position`."""
    position = _skip_spaces(text, position)
    return position + len(value) if value and text.startswith(value, position) else None


def _skip_spaces(text: str, position: int) -> int:
    while position < len(text) and text[position].isspace():
        position += 1
    return position


def _ends_line(text: str, position: int) -> bool:
    following = _skip_spaces(text, position)
    return following == len(text) or "\n" in text[position:following]
