"""The choices in which a paper's published procedure differs from what serves a user best."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Procedure:
    racing: bool = True  # whether candidates that are behind stop being scored
    length_penalty: float = 0.005  # of the score, for each doubling of a call's input
    cautious: bool = True  # whether a guard, or too few rows, can keep the top score from leading
    first_proposals: int = 2  # that an optimizer is tried on before it is asked for many; 0: no such trial
    enough_proposals: float = 0.7  # of those wanted; the rest are not worth another wait
    match_pairings: int | None = 6  # of outputs, that a judge compares in one match; None: all that there are
    builds_on_leader: bool = True  # whether a round refines the leader too, and not only the last proposals
    shaping_alpha: float = 50.0  # points of 100, for the whole range of entropy
    # Whether the optimizer hears of the preference, and guidances are candidates. If not, it only selects.
    press_preference: bool = True
    least_trend: float | None = None  # the correlation that shows a preference; None: any beyond chance
    turn_rounds: int = 3  # for each turn of a conversation
    keeps_turn_rounds: bool = False  # whether their winners go into a folder, though the user names none
    most_default_budgets: int = 1  # that it may take, where the user names no budget
    short_round_notice: str | None = None  # for when the budget covers only part of a round


DEFAULT = Procedure()
PUBLISHED = Procedure(
    racing=False,
    length_penalty=0.0,
    cautious=False,
    first_proposals=0,
    enough_proposals=1.0,
    match_pairings=None,
    builds_on_leader=False,
    shaping_alpha=10.0,
    press_preference=False,
    least_trend=0.1,
    turn_rounds=4,
    keeps_turn_rounds=True,
    most_default_budgets=10,
    short_round_notice="The budget covers fewer proposals than the paper makes.",
)
