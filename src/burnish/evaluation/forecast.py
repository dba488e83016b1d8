"""What scoring a prompt is expected to cost, going by what scoring has cost so far."""

from collections.abc import Callable

from burnish.core.prompts import Prompts
from burnish.core.usage import Usage


class Forecast:
    """Learns the cost of a row.

    Args:
        guess: What one row is thought to cost, until some have been measured.
        guess_length: The length of the prompt that the guess is for.
        length: The tokens that the target reads for a typical row, over all its samples.
        token_price: The dollars that each further token of prompt adds to a call.
    """

    def __init__(
        self, guess: Usage, guess_length: int, length: Callable[[Prompts], int], token_price: float
    ) -> None:
        self._guess = guess
        self._guess_length = guess_length
        self._length = length
        self._token_price = token_price
        self._spent = Usage()
        self._rows = 0
        self._read = 0  # the length of all the prompts that `_spent` paid for

    def start_from(self, guess: Usage) -> None:
        """Take a better guess, such as what rows have cost elsewhere."""
        self._guess = guess

    def learn(self, spent: Usage, rows: dict[Prompts, int]) -> None:
        """Note what it cost to score each prompt on so many rows."""
        self._spent += spent
        self._rows += sum(rows.values())
        self._read += sum(self._length(prompts) * count for prompts, count in rows.items())

    def cost(self, prompts: Prompts, rows: int) -> Usage:
        """Of scoring these prompts on so many rows."""
        if self._spent.calls:
            usual, usual_length = self._spent * (rows / self._rows), self._read / self._rows
        else:
            usual, usual_length = self._guess * rows, self._guess_length
        # Only the target reads the prompt, so only its input grows with a longer one.
        extra = round((self._length(prompts) - usual_length) * rows)
        more_tokens = max(extra, rows - usual.input_tokens)
        return usual + Usage(input_tokens=more_tokens, usd=max(extra, 0) * self._token_price)
