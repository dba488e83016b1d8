"""The candidates that `auto` makes without the optimizer: other layouts, other examples, and merges."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle, islice

from burnish.core.prompts import Prompts
from burnish.evaluation.objective import Adjusted
from burnish.evaluation.outcome import Outcomes
from burnish.methods.auto.examples import Examples
from burnish.methods.auto.layout import ANY_FORM, Composer, Layout, Recipe
from burnish.scoring.answers.extract import fold
from burnish.search.candidate import Candidate
from burnish.search.search import Search

_TRIES = 8  # for each candidate wanted, since many draws repeat an earlier one
_FLUENT = 0.7
_FREE = ("layout", "examples", "merge")

Draw = tuple[str, Recipe, list[Candidate]]  # how a candidate is made, what of, and its parents


def is_fluent(search: Search) -> bool:
    """Whether the leader is mostly right. It then lacks knowledge more than layout, and errors are scarce."""
    return (search.best.score or 0) >= _FLUENT and not (
        search.evaluator.variety or search.evaluator.scorer.match_batches
    )


def optimizer_is_weak(search: Search) -> bool:
    """Whether it is small enough to run here, or spoils a third of its proposals."""
    return search.optimizer.model.backend.constrains or search.proposer.sound < 2 * search.proposer.unsound


def shortfall(outcomes: Outcomes) -> Counter[str]:
    """How many more times each label, folded, was called for than given."""
    scored = {row: outcome for row, outcome in outcomes.items() if outcome.score is not None}
    given = Counter(fold(outcome.answer or "") for outcome in scored.values())
    return Counter(fold(row.target or "") for row in scored) - given


class LabelSkew(Adjusted):
    """Takes three rows' worth of score from a prompt that never gives the labels called for."""

    def __init__(self, search: Search) -> None:
        super().__init__(search.objective)
        self._search = search

    def penalty(self, prompts: Prompts, outcomes: Outcomes) -> float:
        penalty = super().penalty(prompts, outcomes)
        if self._search.evaluator.scorer.named_labels and not is_fluent(self._search):
            penalty += 3 * shortfall(outcomes).total() / len(outcomes) ** 2
        return penalty


class Moves:
    def __init__(self, search: Search) -> None:
        self._search = search
        self._random = search.random
        self._composer = Composer(
            search.task, search.evaluator.scorer, search.evaluator.target.config.max_tokens
        )
        self._recipes: dict[Candidate, Recipe] = {}
        self._examples = Examples(search, self._composer.can_show)
        self._usable = not (search.evaluator.scorer.match_batches or search.evaluator.program.shots)
        self._earned: Counter[str] = Counter()

    @property
    def _credit(self) -> Counter[str]:
        """Each kind's weight in a round."""
        fluent, turns = is_fluent(self._search), self._search.settings.allow_turns
        return self._earned + Counter(
            layout=3 if fluent else 8,
            examples=8 if turns else 4,
            merge=1,
            reworded=3 if optimizer_is_weak(self._search) else 12,
        )

    def share(self, count: int) -> int:
        """How many of a round's candidates to make here. It follows what has worked."""
        free = 1 - self._credit["reworded"] / self._credit.total()
        return min(count - 1, round(count * min(max(free, 0.25), 0.8))) if self._usable else 0

    def learn(self, winner: Candidate, before: Candidate) -> None:
        """Give more places to a kind of candidate that has clearly beaten the leader."""
        if winner.origin in self._credit and self._search.scoreboard.lead(winner, before) > 1:
            self._earned[winner.origin] += 3

    def explore(self, count: int) -> list[Candidate]:
        """A spread of layouts, some with examples. The form matters most, so each gets its turn."""
        seed, known = self._search.seed, self._composer.forms
        forms = cycle([*self._random.sample(known, len(known)), ANY_FORM])
        if count:
            self._examples.stock()
        every = round(1 + self._credit["layout"] / self._credit["examples"])

        def draw(number: int) -> Draw:
            if number % max(every, 2) == 1 and self._examples.rows:
                return "examples", self._with_fresh_examples(Recipe(seed.prompts)), [seed]
            layout = replace(self._next_layout(Layout()), form=next(forms))
            return "layout", Recipe(seed.prompts, layout), [seed]

        return self._make(count, draw)

    def vary(self, leader: Candidate, rival: Candidate | None, count: int) -> list[Candidate]:
        """Neighbours of the leader, and a few of its rival."""
        met = self._search.scoreboard.outcomes(leader).items()
        errors = [row for row, outcome in met if outcome.score is not None and outcome.score < 0.5]
        hard = cache(lambda: self._examples.take_errors(errors))  # only once an example is wanted

        def draw(_: int) -> Draw:
            [kind] = self._random.choices(_FREE, [self._credit[kind] for kind in _FREE])
            parent, partner = (rival, leader) if rival and self._random.random() < 0.25 else (leader, rival)
            recipe = self._recipe(parent)
            if kind == "examples" and self._examples.rows:
                if (
                    recipe.examples
                    and self._random.random() < 0.75
                    and (rows := self._examples.with_one_more(recipe.examples, hard(), errors))
                ):
                    return kind, replace(recipe, examples=rows), [parent]
                return kind, self._with_fresh_examples(recipe), [parent]
            if kind == "merge" and partner:
                other = self._recipe(partner)
                fields = self._random.choice([["wording"], ["layout"], ["examples", "as_turns"]])
                merged = replace(recipe, **{name: getattr(other, name) for name in fields})
                return kind, merged, [parent, partner]
            return "layout", replace(recipe, layout=self._next_layout(recipe.layout)), [parent]

        return self._make(count, draw)

    def wording(self, candidate: Candidate) -> Prompts:
        return self._composer.worded(self._recipe(candidate))

    def worded_differently(self, one: Candidate, other: Candidate) -> bool:
        return self._recipe(one).wording != self._recipe(other).wording

    def reworded(self, parent: Candidate, drafts: Sequence[Prompts]) -> list[Candidate]:
        """The optimizer's drafts with the parent's examples. Every other one gets its layout too."""
        recipe = self._recipe(parent)
        layouts = (Layout(), recipe.layout)
        recipes = (
            replace(recipe, wording=draft, layout=layouts[number % 2]) for number, draft in enumerate(drafts)
        )
        return list(filter(None, (self._add(each, "reworded", parent) for each in recipes)))

    def _with_fresh_examples(self, recipe: Recipe) -> Recipe:
        """Most show the answer in tags or as a named field, a pattern that models follow readily."""
        flip, form = self._random.random, recipe.layout.form
        as_turns = self._search.settings.allow_turns and flip() < 0.7
        if not form.marks_answer and flip() < 0.85:
            form = self._random.choice([each for each in self._composer.forms if each.is_field] or [form])
        rows = self._examples.fresh(many=as_turns or is_fluent(self._search))
        return Recipe(recipe.wording, replace(recipe.layout, form=form), rows, as_turns)

    def _order(self) -> tuple[str, ...]:
        """At random, or with the labels that the leader gives too seldom in front, where they stand out."""
        labels = self._random.sample(
            self._search.evaluator.scorer.labels, len(self._search.evaluator.scorer.labels)
        )
        if self._random.random() < 0.5:
            missed = shortfall(self._search.scoreboard.outcomes(self._search.best))
            labels.sort(key=lambda label: -missed[fold(label)])
        return tuple(labels)

    def _layout(self) -> Layout:
        flip, forms, labels = self._random.random, self._composer.forms, self._search.evaluator.scorer.labels
        free_order = self._search.evaluator.scorer.name == "label" and not any(
            label.isdigit() for label in labels
        )
        return Layout(
            question_last=flip() < 0.5,
            named=flip() < 0.6,
            quoted=flip() < 0.5,
            form=self._random.choice(forms) if forms and flip() < 0.85 else ANY_FORM,
            form_first=flip() < 0.5,
            cue=flip() < 0.25,
            order=self._order() if free_order and flip() < 0.35 else (),
            bullet=self._random.choice(["", "", "", "{}. ", "{}. ", "- "]) if free_order else "",
        )

    def _next_layout(self, layout: Layout) -> Layout:
        """Mostly a small step from a layout that works, and mostly a leap from one that does not."""
        guessing = 1 / len(labels) if (labels := self._search.evaluator.scorer.labels) else 0.0
        leap = 0.25 if (self._search.best.score or 0) > guessing + 0.15 else 0.75
        return self._layout() if self._random.random() < leap else self._mutated(layout)

    def _mutated(self, layout: Layout) -> Layout:
        """One or two choices made anew. The form has the most values to try."""
        names, other = [*vars(layout), "form", "form", "form"], self._layout()
        return replace(layout, **{name: getattr(other, name) for name in self._random.choices(names, k=2)})

    def _make(self, count: int, draw: Callable[[int], Draw]) -> list[Candidate]:
        drawn = (draw(number) for number in range(count * _TRIES))
        made = (self._add(recipe, origin, *parents) for origin, recipe, parents in drawn)
        return list(islice(filter(None, made), count))

    def _add(self, recipe: Recipe, origin: str, *parents: Candidate) -> Candidate | None:
        if candidate := self._search.add(self._composer.compose(recipe), origin, *parents):
            self._recipes[candidate] = recipe
        return candidate

    def _recipe(self, candidate: Candidate) -> Recipe:
        return self._recipes.get(candidate) or Recipe(candidate.prompts)
