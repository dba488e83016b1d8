"""The steps of `auto`, and what it knows between them."""

from collections.abc import Sequence
from contextlib import suppress

from burnish.core.errors import OutOfBudget
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.methods.auto.editor import Editor
from burnish.methods.auto.examples import Examples
from burnish.methods.auto.layout import other_layouts
from burnish.methods.auto.ledger import Ledger
from burnish.methods.auto.trial import try_out
from burnish.methods.auto.typical import telling_first
from burnish.search.candidate import Candidate
from burnish.search.search import Search

MOST_ROWS_WEIGHED = 2_000  # for reading and for examples; the search rows are in a fair order
_PATIENCE, _PATIENCE_WITH_LESSONS = 4, 2
_FIRST_LOOK_ROWS = 4
_RACE_SHARE = 0.3  # of the budget that is left
_FRESH_SHARE, _TRIAL_SHARE = 0.35, 0.3
_ERRORS_WANTED, _FRESH_ROWS, _MOST_FRESH_ROWS = 8, 24, 200  # in one round
_PROPOSALS = 2  # in a round, where the budget is ample
_MENDED_BY_A_LESSON = 3
_AMPLE_CALLS = 150
_MOST_RACE_ROWS = 50  # prompts that are still level by then differ too little to pay for more
_SETTLED_ROWS = 24  # with fewer, a race cannot overrule what reading has taught


class Learner:
    def __init__(self, search: Search) -> None:
        self.ledger = Ledger(search.evaluator.scorer.label_of)
        self._search = search
        self._board = search.scoreboard
        self._editor = Editor(search, self.ledger)
        self._examples = Examples(search, self.ledger)
        self._shown: dict[Candidate, tuple[Row, ...]] = {}  # each candidate's examples
        self._more_examples_help = True  # until they once do not
        self._leaders: list[Candidate] = []
        self.ledger.note(self._board.outcomes(search.seed))

    async def find_errors(self, wanted: int = _ERRORS_WANTED) -> bool:
        """Run the leader on rows that no leader has met, until it has enough errors. Whether it has any."""
        leader = self._search.best
        allowed = min(_MOST_FRESH_ROWS, max(1, self._calls(_FRESH_SHARE)))
        while len(self.ledger.errors()) < wanted and (rows := self._fresh(min(allowed, _FRESH_ROWS))):
            await self._board.measure([leader], rows)
            self.ledger.note(self._board.outcomes(leader))
            allowed -= len(rows)
        return bool(self.ledger.errors())

    async def open(self) -> None:
        """The first round: learn from the labelled rows without running them, and see what of that pays."""
        search = self._search
        search.schedule.begin_round(search.evaluator.meter.left)
        reviewed = await self._editor.read_reviews()
        # The optimizer is not sent images, so it could only make up what tells them apart.
        if search.evaluator.scorer.has_answers and not any(row.images for row in search.rows):
            alternatives = await self._read(reviewed)
            await self._favour_first_sound(alternatives)
        elif from_reviews := self._enter(reviewed, (), "people's comments"):
            from_reviews.evidence = self._editor.shown
            alternatives = [from_reviews]
            await self._favour_first_sound(alternatives)
        else:  # there is nothing to read but what the original made of the rows
            alternatives = await self._edits()
        winner = search.best
        with suppress(OutOfBudget):
            winner = await self._race([*alternatives, search.seed])
        self._crown(winner, afresh=winner is not search.seed)

    async def improve(self) -> bool:
        """One round: edit the leader for its errors, and keep what helps. Whether anything did."""
        search, leader = self._search, self._search.best
        search.schedule.begin_round(search.evaluator.meter.left)
        # Any change of wording mends some errors by luck. A lesson is often no more than that.
        fewest_mended = _MENDED_BY_A_LESSON if self._editor.asks_small else 1
        candidates = await self._edits()
        gains = {}
        with suppress(OutOfBudget):
            for candidate in candidates:
                gain = await try_out(search, self.ledger, candidate, self._calls(_TRIAL_SHARE), fewest_mended)
                gains[candidate] = gain - self._extra_length(candidate)
                if gains[candidate] <= 0:
                    self._editor.note_rejection(leader.prompts, candidate.prompts)
        winner = await self._best_safe(gains) or await self._with_more_examples() or leader
        self._crown(await search.safety.drop_harmful_rules(winner))
        return search.best is not leader

    async def check_leader(self) -> None:
        """In case edits misled, race it against the leaders before it, and itself without examples."""
        search, leader = self._search, self._search.best
        leaner = self._enter(self._examples.removed_from(leader.prompts), (), "without examples", leader)
        rivals = [
            each for each in (leaner, *self._leaders[:1], *self._leaders[-3:]) if each and each is not leader
        ]
        if rivals and self._calls(1) >= _SETTLED_ROWS * (1 + len(rivals)):
            search.schedule.begin_round(search.evaluator.meter.left)
            await search.select(rivals, most_rows=2 * _MOST_RACE_ROWS)
            if search.best is not leader:
                self._adopt(search.best, afresh=True)

    @property
    def patience(self) -> int:
        """How many rounds in a row may pass without a new leader."""
        gives_only_lessons = self._editor.asks_small and not self._editor.has_edited
        return _PATIENCE_WITH_LESSONS if gives_only_lessons else _PATIENCE

    def can_afford_a_round(self) -> bool:
        return self._calls(1) >= 2 * _FIRST_LOOK_ROWS

    async def _read(self, reviewed: Prompts) -> list[Candidate]:
        """What reading, examples and layout make of the original, likeliest winner first."""
        search, original = self._search, self._search.seed.prompts
        telling = telling_first(search.rows[:MOST_ROWS_WEIGHED], search.evaluator.scorer.label_of)
        wording = await self._editor.read(reviewed, telling)
        rows = self._examples.first(telling, wording)
        versions = []
        if rows and wording != original:
            versions.append(self._enter(wording, rows, "reading, with examples"))
        versions.append(self._enter(wording, (), "reading"))
        versions.append(self._enter(original, rows, "examples"))
        versions += [self._enter(each, (), "layout") for each in other_layouts(search, self.ledger, wording)]
        return [each for each in versions if each]

    async def _edits(self) -> list[Candidate]:
        """Versions of the leader, each edited for its errors. The optimizer is not shown its examples."""
        search, leader = self._search, self._search.best
        if not self.ledger.errors():
            return []
        count = search.settings.candidates or (_PROPOSALS if self._calls(1) >= _AMPLE_CALLS else 1)
        drafts = await self._editor.revise(self._examples.removed_from(leader.prompts), leader, count)
        entered = [self._enter(draft, self._examples_of(leader), "edit", leader) for draft in drafts]
        candidates = [each for each in entered if each]
        for candidate in candidates:
            candidate.evidence = self._editor.shown
        return candidates

    async def _race(self, entrants: Sequence[Candidate]) -> Candidate:
        """The favourite, unless the budget covers rows enough to overrule it. Shaping's guidances join in."""
        search, favourite = self._search, self._search.best
        is_original = favourite is search.seed
        if not is_original and self._calls(_RACE_SHARE) < search.schedule.first_batch * len(entrants) / 2:
            return favourite
        search.schedule.allow(search.evaluator.meter.left * _RACE_SHARE)
        ranked = await search.rank(entrants, most_rows=_MOST_RACE_ROWS)
        winner = next(each for each in ranked if each is search.seed or not search.safety.objects_to(each))
        is_settled = winner.rows >= _SETTLED_ROWS or self._board.lead(winner, favourite) >= 1
        return winner if is_original or is_settled or search.safety.objects_to(favourite) else favourite

    async def _favour_first_sound(self, candidates: Sequence[Candidate]) -> None:
        """Let the first lead that keeps up with the original on a few rows, which would show it broken."""
        search = self._search
        for candidate in candidates:
            rows = search.rows[: min(_FIRST_LOOK_ROWS, self._calls(0.9, candidate))]
            if not rows:
                continue
            await self._board.measure([search.seed, candidate], rows)
            if self._board.lead(search.seed, candidate) < 1 and await search.safety.may_lead(candidate):
                search.favour(candidate)
                return

    async def _with_more_examples(self) -> Candidate | None:
        """Where no edit helped but examples do, show the rows that the leader gets wrong."""
        search, leader = self._search, self._search.best
        rows = self._examples_of(leader)
        if not (rows and self._more_examples_help) or self._calls(1) < _FIRST_LOOK_ROWS:
            return None
        more = self._examples.with_errors(rows)
        candidate = self._enter(self._examples.removed_from(leader.prompts), more, "more examples", leader)
        if candidate is None:
            return None
        gain = await try_out(search, self.ledger.without(more), candidate, self._calls(_TRIAL_SHARE))
        self._more_examples_help = gain > 0 and await search.safety.may_lead(candidate)
        return candidate if self._more_examples_help else None

    async def _best_safe(self, gains: dict[Candidate, float]) -> Candidate | None:
        for candidate in sorted(gains, key=gains.__getitem__, reverse=True):
            if gains[candidate] > 0 and await self._search.safety.may_lead(candidate):
                return candidate
        return None

    def _extra_length(self, candidate: Candidate) -> float:
        """What the objective takes off this candidate's score beyond the leader's, whatever the rows."""
        penalty = self._search.objective.penalty
        return penalty(candidate.prompts, {}) - penalty(self._search.best.prompts, {})

    def _enter(
        self, wording: Prompts, rows: Sequence[Row], origin: str, parent: Candidate | None = None
    ) -> Candidate | None:
        candidate = self._search.add(
            self._examples.added_to(wording, rows), origin, parent or self._search.seed
        )
        if candidate:
            self._shown[candidate] = tuple(rows)
        return candidate

    def _examples_of(self, candidate: Candidate) -> tuple[Row, ...]:
        """One that was made elsewhere has its parent's."""
        if candidate in self._shown or not candidate.parents:
            return self._shown.get(candidate, ())
        return self._examples_of(candidate.parents[0])

    def _crown(self, leader: Candidate, *, afresh: bool = False) -> None:
        if leader is not self._search.best:
            self._search.best.fate = f"led until candidate {leader.id}"
        self._adopt(leader, afresh=afresh)
        self._search.crown(leader)

    def _adopt(self, leader: Candidate, *, afresh: bool) -> None:
        """`afresh` is for a leader so unlike the last that the last one's outcomes say nothing of it."""
        if afresh:
            self.ledger.clear()
        self.ledger.forget(self._examples_of(leader))
        self.ledger.note(self._board.outcomes(leader))
        if leader not in self._leaders:
            self._leaders.append(leader)

    def _fresh(self, count: int) -> list[Row]:
        met = self._search.evaluator.known(self._search.best.prompts)
        return [row for row in self._search.rows if row not in self.ledger and row not in met][:count]

    def _calls(self, share: float, candidate: Candidate | None = None) -> int:
        """On how many rows this share of what is left would score the candidate, or else the leader."""
        evaluator = self._search.evaluator
        one_row = evaluator.forecast.cost((candidate or self._search.best).prompts, 1)
        return int(min((evaluator.meter.left * share).fits(one_row), 1e9))
