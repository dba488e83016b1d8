"""Worked examples: which rows a prompt shows, and how they are written into it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from statistics import median

from burnish.core.messages import Message
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.core.texts import is_chinese
from burnish.data.personal import personal_details
from burnish.evaluation.outcome import Outcome
from burnish.methods.auto.blame import answering_prompt
from burnish.methods.auto.ledger import Ledger
from burnish.methods.auto.sizes import row_tokens, take, testable_growth
from burnish.search.proposing.edits import with_block
from burnish.search.proposing.optimizer import prompt_tokens
from burnish.search.search import Search
from burnish.task.chat import SYSTEM, USER, chat_prompts, turns_of

FIRST_TOKENS, MOST_TOKENS = 1000, 2000  # that examples may add to every call
_FIRST_A_LABEL, _FIRST_WITH_LABELS = 4, 48  # a few broad labels each hold several kinds of input
_FIRST_WITHOUT_LABELS, _FIRST_WORKED = 16, 2
_MOST_OF_THE_ROWS = 0.4  # the rest are needed to score with
_FIRST_SHARE = 0.7  # of those; the rest are for showing errors
_REASONING_WORDS = 20  # a reply with more than this beside its answer works the answer out
_HEADINGS = {False: "Examples:", True: "示例："}  # by whether the task is in Chinese


def replies_reason(search: Search) -> bool:
    """Whether the original's replies work their answers out."""
    scorer = search.evaluator.scorer
    if scorer.named_labels or scorer.scores_keys:
        return False
    outcomes = [each for each in search.evaluator.known(search.task.prompts).values() if each.outputs]
    extra = [len(_last_reply(each).split()) - len((each.answer or "").split()) for each in outcomes]
    return bool(extra) and median(extra) > _REASONING_WORDS


def _last_reply(outcome: Outcome) -> str:
    """What the model wrote. A program may make something else of that."""
    trace = outcome.rollouts[0].trace
    return trace[-1].reply.text if trace and trace[-1].uses else outcome.outputs[0]


class Examples:
    def __init__(self, search: Search, ledger: Ledger) -> None:
        self._search = search
        self._task = search.task
        self._scorer = search.evaluator.scorer
        self._ledger = ledger
        self._part = answering_prompt(search)
        self._heading = _HEADINGS[is_chinese(self._task.show(self._task.prompts) or self._task.rows[0].input)]
        self._block = re.compile(rf"(?:\n\n|\A){re.escape(self._heading)}\n.*?(?=\n\n|\Z)", re.DOTALL)
        self._room = int(len(search.rows) * _MOST_OF_THE_ROWS)
        self._answers: dict[Row, str] = {}  # of each row that has been shown

    @property
    def allowed(self) -> bool:
        """Not where the user forbids them, the program has its own, or there is no one right answer."""
        has_its_own = self._search.evaluator.program.shots or self._block.search(
            self._task.show(self._task.prompts)
        )
        definitions = self._task.definitions
        if (
            definitions.has_tools or definitions.edited
        ):  # a call that is shown as text would be copied as text
            return False
        return self._scorer.has_answers and not (self._task.settings.no_examples or has_its_own)

    def first(self, telling: Sequence[Row], wording: Prompts) -> tuple[Row, ...]:
        """The rows to show beside this wording, from all in the order of how much they tell."""
        grown = prompt_tokens(wording) - prompt_tokens(self._task.prompts)
        tokens = min(FIRST_TOKENS, testable_growth(self._search) - grown)
        if replies_reason(self._search):
            # A bare answer would teach the model to skip its working, so it is shown its own right replies.
            return self._take(sorted(self._ledger.successes(), key=row_tokens), _FIRST_WORKED, tokens)
        unmet = [row for row in telling if row not in self._ledger]
        labels = len(self._scorer.named_labels)
        count = max(_FIRST_A_LABEL * labels, _FIRST_WITH_LABELS) if labels else _FIRST_WITHOUT_LABELS
        return self._take(unmet, min(count, math.ceil(self._room * _FIRST_SHARE)), tokens)

    def with_errors(self, shown: Sequence[Row]) -> tuple[Row, ...]:
        """With rows that the leader got wrong. Every second is kept back, to try the new prompt on."""
        if replies_reason(self._search):
            return tuple(shown)
        errors = self._ledger.errors()[::2]
        tokens_left = min(MOST_TOKENS - sum(map(row_tokens, shown)), testable_growth(self._search))
        return (*shown, *self._take(errors, len(errors), tokens_left))

    def added_to(self, wording: Prompts, rows: Sequence[Row]) -> Prompts:
        if not rows:
            return wording
        if self._task.settings.allow_turns:
            return self._as_turns(wording, rows)
        part = self._part
        lines = self._in_pairs(rows)
        return wording.with_text(
            part,
            with_block(wording[part], self._escaped("\n".join([self._heading, *lines])), self._task.template),
        )

    def removed_from(self, prompts: Prompts) -> Prompts:
        if not self._answers:
            return prompts
        if self._task.settings.allow_turns:
            return chat_prompts(prompts[USER], prompts[SYSTEM], turns_of(self._task.prompts))
        return prompts.with_text(self._part, self._block.sub("", prompts[self._part]).lstrip("\n"))

    def _take(self, rows: Sequence[Row], count: int, tokens: float) -> tuple[Row, ...]:
        """Rows without personal details come first. Those that are taken are no longer scored on."""
        if not self.allowed:
            return ()
        count = min(count, self._room - len(self._answers))
        usable = [row for row in rows[: 4 * count] if self._can_show(row)]
        usable.sort(key=lambda row: bool(personal_details(row.input)))
        taken = take(self._sparing_labels(usable)[:count], tokens)
        self._search.random.shuffle(taken)  # or the labels would come in a cycle, which a model may follow
        for row in taken:
            self._answers[row] = self._answer(row)
        self._search.scoreboard.set_aside(taken)
        return tuple(taken)

    def _sparing_labels(self, rows: Sequence[Row]) -> list[Row]:
        """At most half of a label's rows are ever shown, or the search could not see that label fail."""
        if not self._scorer.named_labels:
            return list(rows)
        label_of = self._scorer.label_of
        spare = Counter(map(label_of, self._task.rows))
        spare.subtract(2 * [label_of(row) for row in self._answers])
        kept = []
        for row in rows:
            spare[label_of(row)] -= 2
            if spare[label_of(row)] >= 0:
                kept.append(row)
        return kept

    def _can_show(self, row: Row) -> bool:
        """Whether it can stand in a template as plain text."""
        is_one_turn = not (row.history or row.follow_ups or row.tool_turns or row.images)
        return bool(row.target) and is_one_turn and bool(self._escaped(f"{row.input} {row.target}"))

    def _escaped(self, text: str) -> str:
        return self._task.template.escape(text) or ""

    def _answer(self, row: Row) -> str:
        """The right answer, in the form that the model's replies have."""
        if replies_reason(self._search):
            return _last_reply(self._ledger[row])
        for right in self._ledger.successes():
            outcome = self._ledger[right]
            before, found, after = _last_reply(outcome).strip().partition(outcome.answer or "\0")
            if found and not re.search(r"\w \w", before + after):  # tags, a key or a caption, but no prose
                return f"{before}{row.target}{after}"
        return row.target or ""

    def _in_pairs(self, rows: Sequence[Row]) -> list[str]:
        pairs = (f"Input: {row.input}\nReply: {self._answers[row]}" for row in rows)
        return [re.sub(r"\n\s*\n", "\n", pair.strip()) for pair in pairs]

    def _as_turns(self, wording: Prompts, rows: Sequence[Row]) -> Prompts:
        turns = list(turns_of(self._task.prompts))
        for row in rows:
            turns += (
                Message("user", self._escaped(row.input)),
                Message("assistant", self._escaped(self._answers[row])),
            )
        return chat_prompts(wording[USER], wording[SYSTEM], tuple(turns))
