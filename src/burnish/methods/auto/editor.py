"""Gets changes of wording from the optimizer, in questions as large as it has shown that it can answer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.methods.auto import evidence
from burnish.methods.auto.blame import answering_prompt, suspicion, tool_of, usual_order
from burnish.methods.auto.examples import replies_reason
from burnish.methods.auto.ledger import Ledger
from burnish.methods.auto.sizes import readable_tokens, request_room, row_tokens, take
from burnish.search.candidate import Candidate
from burnish.search.proposer import SmallQuestion
from burnish.search.proposing.optimizer import Example, MetaPrompt
from burnish.search.search import Search

_READ, _REVISE = MetaPrompt(__package__, "read"), MetaPrompt(__package__, "revise")
_DEFINE, _LESSON = MetaPrompt(__package__, "define"), MetaPrompt(__package__, "lesson")
_COMMENTS, _COMMENT = MetaPrompt(__package__, "comments"), MetaPrompt(__package__, "comment")

READING_SHARE, MOST_READING = 0.45, 60_000  # of the budget; and tokens
_ONE_READING = 6_000  # tokens of rows in one request. Beyond this, models skim
_REVIEWS_SHARE = 0.25
_EVIDENCE_SHARE, _MOST_EVIDENCE = 0.15, 6_000
_LEAST_READING = 500  # tokens. Less is not worth sending the prompt again
_ROWS_OF_REASONING = 20  # where answers are worked out, more rows show nothing new
_FAILURES_ALLOWED = 2  # large questions in a row that get no usable reply
_ROWS_A_DEFINITION, _LESSONS = 10, 3
_REJECTIONS_SHOWN = 8


class Editor:
    def __init__(self, search: Search, ledger: Ledger) -> None:
        self._search = search
        self._ledger = ledger
        self._failures = 0
        self.has_edited = False  # in answer to a large question
        self._rejected: list[str] = []
        self._looked_at = Counter[str]()  # how often each prompt has been the one to edit
        self.shown: list[Example] = []  # the rows behind the latest edits

    @property
    def asks_small(self) -> bool:
        """Whether the optimizer has lately failed at large questions, so that the next is a small one."""
        return self._failures >= _FAILURES_ALLOWED

    async def read_reviews(self) -> Prompts:
        """The original, with what the optimizer learns from people's comments and marks, if there are any."""
        search, original = self._search, self._search.seed.prompts
        tokens = min(_ONE_READING, request_room(search, original), readable_tokens(search, _REVIEWS_SHARE))
        shown, part = evidence.for_reviews(search, tokens), answering_prompt(search)
        if not shown["rows"]:
            return original
        self.shown = shown["examples"]
        drafts = await self._ask(_COMMENTS, 1, original, part, search.seed, shown)
        if not drafts and (commented := [row for row in shown["rows"] if row.comment][:_LESSONS]):
            questions = [
                SmallQuestion({"row": row, "examples": [Example(row)]}, part, "- ") for row in commented
            ]
            drafts = await search.proposer.add_lines(_COMMENT, original, search.seed, questions)
        return drafts[0] if drafts else original

    async def read(self, wording: Prompts, telling: Sequence[Row]) -> Prompts:
        """The wording, with what the optimizer learns from as many labelled rows as the budget allows."""
        search, start = self._search, wording
        unread = take(
            (row for row in telling if row.target), min(MOST_READING, readable_tokens(search, READING_SHARE))
        )
        if replies_reason(search):
            unread = unread[:_ROWS_OF_REASONING]
        while rows := take(unread, min(_ONE_READING, request_room(search, wording))):
            if wording != start and sum(map(row_tokens, rows)) < _LEAST_READING:
                break
            shown = evidence.for_reading(search, rows)
            drafts = await self._ask(_READ, 1, wording, answering_prompt(search), search.seed, shown)
            if not drafts:
                return await self._define_labels(wording, telling) if wording == start else wording
            [wording] = drafts
            done = set(rows)
            unread = [row for row in unread if row not in done]
        return wording

    async def revise(self, wording: Prompts, leader: Candidate, count: int) -> list[Prompts]:
        """Up to `count` versions of the leader's wording, each with a few edits for its errors."""
        room = request_room(self._search, wording)
        if room <= 0:
            return []
        tokens = min(_MOST_EVIDENCE, room, readable_tokens(self._search, _EVIDENCE_SHARE))
        shown = evidence.for_revising(self._search, self._ledger, tokens)
        self.shown = [case.error for case in shown["cases"]]
        part = self._next_suspect()
        if self.asks_small:
            if self.has_edited:
                self._failures -= 1  # it gets another large question after this small one
            return await self._draw_lessons(wording, part, leader, shown["cases"])
        shown["rejected"] = self._rejected[-_REJECTIONS_SHOWN:]
        return await self._ask(_REVISE, count, wording, part, leader, shown)

    def note_rejection(self, before: Prompts, after: Prompts) -> None:
        """Remember what a candidate added in vain, so that it is not proposed again."""
        old = {line for text in before.values() for line in text.splitlines()}
        self._rejected += [
            line for text in after.values() for line in text.splitlines() if line.strip() and line not in old
        ]

    def _next_suspect(self) -> str:
        """The prompt with the largest part in the errors. The others get their turn as it is tried."""
        suspects = suspicion(self._search, self._ledger)
        name = max(suspects, key=lambda name: suspects[name] / (1 + self._looked_at[name]))
        self._looked_at[name] += 1
        return name

    async def _ask(
        self,
        text: MetaPrompt,
        count: int,
        wording: Prompts,
        part: str,
        parent: Candidate,
        values: dict[str, Any],
    ) -> list[Prompts]:
        search = self._search
        name = search.evaluator.target.backend.name.partition("@")[0]
        target = None if name.startswith("python:") else name
        values = search.brief(values | {"target": target, "order": usual_order(search)})
        drafts, reasoning = await search.proposer.edit(text, count, wording, part, parent, values)
        search.remark(reasoning)
        self._failures = 0 if drafts else self._failures + 1
        self.has_edited |= bool(drafts)
        return drafts

    async def _define_labels(self, wording: Prompts, telling: Sequence[Row]) -> Prompts:
        """A small question for each label: what do these few rows have in common?"""
        search, scorer = self._search, self._search.evaluator.scorer
        tokens, questions = readable_tokens(search, READING_SHARE), []
        for label, part, prefix in self._places_for_labels():
            rows = [row for row in telling if scorer.label_of(row) == label.casefold()][:_ROWS_A_DEFINITION]
            if rows := take(rows, _ONE_READING / 4):
                tokens -= sum(map(row_tokens, rows)) + 100
                questions.append(
                    SmallQuestion({"label": label, "examples": list(map(Example, rows))}, part, prefix)
                )
        # A prompt that explains only some labels draws answers towards those.
        calls = search.evaluator.meter.left.calls
        if not questions or tokens < 0 or (calls is not None and len(questions) > calls * READING_SHARE):
            return wording
        drafts = await search.proposer.add_lines(_DEFINE, wording, search.seed, questions)
        return drafts[0] if drafts else wording

    def _places_for_labels(self) -> list[tuple[str, str, str]]:
        """Each label, the prompt that its line goes into, and how that line begins."""
        search = self._search
        if search.task.definitions.edited:
            tools = {name: tool for name in search.task.editable if (tool := tool_of(name))}
            return [(tool, name, "") for name, tool in tools.items() if name.endswith(f"tools.{tool}")]
        part = answering_prompt(search)
        return [(label, part, f"- {label}: ") for label in search.evaluator.scorer.named_labels]

    async def _draw_lessons(
        self, wording: Prompts, part: str, leader: Candidate, cases: Sequence[evidence.Case]
    ) -> list[Prompts]:
        """A small question for each of a few errors."""
        chosen = self._search.random.sample(list(cases), min(_LESSONS, len(cases)))
        self.shown = [case.error for case in chosen]
        questions = [SmallQuestion({"case": case, "examples": [case.error]}, part, "- ") for case in chosen]
        return await self._search.proposer.add_lines(_LESSON, wording, leader, questions)
