"""The columns that tell of a row and are no part of it: a logged reply, and what people made of that."""

from collections.abc import Sequence
from typing import NamedTuple

from burnish.core.errors import InputError, listed
from burnish.data.columns.names import Claim, claim, names_a_reply, names_metadata, names_part_of_a_question
from burnish.data.columns.ratings import RatingScale, infer_scale, parse_scale
from burnish.data.nested import find
from burnish.data.tables import DataTable

LOGGED_REPLY = "logged_reply"  # a trace export has this column, which needs no naming
_COMMENTS = "comments"  # nor does this one, beside it
MODEL_WRITTEN = "model_written"  # the column that marks the rows which a model made up


class Log(NamedTuple):
    """A log's columns. It is false if the rows are no log."""

    reply: str | None = None
    feedback: str | None = None
    rating: str | None = None
    scale: RatingScale | None = None  # of the ratings that are numbers

    @property
    def names(self) -> list[str]:
        return [name for name in (self.reply, self.feedback, self.rating) if name]

    def __bool__(self) -> bool:
        return bool(self.names)

    def facts(self) -> list[str]:
        """For the line that tells the user how the columns were read."""
        rating = f"{self.rating} ({self.scale})" if self.scale else self.rating
        named = {"logged reply": self.reply, "comments": self.feedback, "ratings": rating}
        return [f"{meaning}: {name}" for meaning, name in named.items() if name]


def named_log(
    table: DataTable, *, reply: str | None, feedback: str | None, rating: str | None, scale: str | None
) -> Log:
    """The log's columns as the settings name them, and the scale of its ratings."""
    if scale and not rating:
        raise InputError("--rating-scale needs a column of marks. Name it with --rating.")
    if LOGGED_REPLY in table.columns:
        reply = reply or LOGGED_REPLY
        if _COMMENTS in table.columns:
            feedback = feedback or _COMMENTS
    reply, feedback, rating = (name and find(table, name).name for name in (reply, feedback, rating))
    if not rating:
        return Log(reply, feedback)
    if scale:
        return Log(reply, feedback, rating, parse_scale(scale))
    cells = set(map(find(table, rating).text, table.records))
    return Log(reply, feedback, rating, infer_scale(cells, f"{table.origin}: {rating!r}"))


def infer_reply(
    table: DataTable, free: Sequence[str], target: str | None, *, inputs_known: bool
) -> str | None:
    """Which of a log's free columns holds the replies that people saw, if one does."""
    found = [name for name in free if names_a_reply(name)]
    if not found and target and names_a_reply(target):
        return target
    if not found and inputs_known:
        found = [
            name
            for name in free
            if claim(name) < Claim.USUAL and not names_metadata(name) and not names_part_of_a_question(name)
        ]
    if len(found) > 1:
        raise InputError(
            f"{table.origin}: cannot tell which of {listed(found)} holds the logged replies. "
            "Name it with --reply."
        )
    return next(iter(found), None)
