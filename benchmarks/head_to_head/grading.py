"""The one grader of all tools, and the test of a tool's prompt on the test rows."""

import asyncio
import re
from statistics import fmean

from benchmarks.head_to_head.models import DECODING
from benchmarks.head_to_head.tools import FORMAT_TOKENS, INPUT
from burnish.core.rows import Row
from burnish.scoring.metrics.selection import make_metric
from burnish.task.settings import Settings

_QUOTE = 6  # this many words in a row from one row are a quote of it


class Grader:
    def __init__(self, task):
        self._task = task
        self._rows = {
            each["text"]: Row(number, each["text"], each["answer"], each)
            for number, each in enumerate(task.search + task.test)
        }
        rows = list(self._rows.values())
        self._metric = make_metric(task.metric, rows, rows, Settings())

    async def grade(self, text, output):
        """The score, and feedback that holds the right answer, since burnish's optimizer sees that too."""
        row = self._rows[text]
        score = await self._metric.score(row, output)
        return score.value, f"{score.feedback} The right answer is: {row.target}"

    async def test(self, model, checkpoint):
        """Score a prompt in the layout that it was tuned in."""
        *earlier, last = checkpoint["messages"]
        before, _, after = last["content"].rpartition(INPUT)
        max_tokens = self._task.max_tokens + (FORMAT_TOKENS if checkpoint["markers"] else 0)

        async def score(text):
            messages = [*earlier, last | {"content": before + text + after}]
            completion = await model.complete(messages, DECODING["target"] | {"max_tokens": max_tokens})
            output = completion.choices[0][0]
            if checkpoint["markers"]:
                output = output.split("<final_answer>")[-1].split("</final_answer>")[0]
            value, _ = await self.grade(text, output)
            return round(value, 3), completion.input_tokens + completion.output_tokens

        scored = await asyncio.gather(*(score(row["text"]) for row in self._task.test))
        outcomes = [value for value, _ in scored]
        return {
            "tokens": checkpoint["tokens"],
            "score": round(fmean(outcomes), 4),
            "tokens_a_call": round(fmean(tokens for _, tokens in scored)),
            "outcomes": " ".join(f"{value:g}" for value in outcomes),
            "prompt": [each | {"content": self.unquoted(each["content"])} for each in (*earlier, last)],
        }

    def unquoted(self, prompt):
        """The prompt without the lines that quote a row, which may not be published."""
        quotes = set()
        for row in self._task.search:
            words = _words(row["text"])
            length = min(_QUOTE, len(words))
            quotes.update(" ".join(words[start : start + length]) for start in range(len(words) - length + 1))
        own = f" {' '.join(_words(self._task.instruction))} "
        quotes = {f" {quote} " for quote in quotes if f" {quote} " not in own}
        lines = []
        for line in prompt.splitlines():
            said = f" {' '.join(_words(line))} "
            lines.append("[a line that quotes a row]" if any(quote in said for quote in quotes) else line)
        return "\n".join(lines)


def _words(text):
    return re.findall(r"\w+", text.casefold())
