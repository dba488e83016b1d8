"""The form of a reply is a contract with the code that parses it."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.core.scores import Score
from burnish.evaluation.guards.falls import Tally, fallen
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.outcome import Outcome, Paired
from burnish.scoring.answers.extract import bare

ALPHA = 0.015
_SEARCH_ALPHA = 0.13  # three rows lost and none gained
_MOSTLY = 0.5
_MOST_KEY_DEPTH = 3
_SHORT = 4  # words; where a scorer reads all of a reply, a longer one is no bare answer

JSON, BARE, SPELLING = "JSON alone", "the answer alone", "the label as it is spelt"
_TAG_PAIR = re.compile(r"<([A-Za-z][\w-]{0,40})>(?=.*?</\1>)", re.DOTALL)
_FIELD_LINE = re.compile(r"^([^\W\d][\w ]{0,24}):[ \t]*\S", re.MULTILINE)
_FENCE = re.compile(r"```\w*\n(.*?)\n?```", re.DOTALL)
_ASKS_FOR_JSON = re.compile(r"\bJSON\b", re.IGNORECASE)
_ASKS_FOR_BARE = re.compile(
    r"\b(?:reply|answer|respond|return|output|give|say)\b[^.\n]{0,40}"
    r"\b(?:only|just|alone|exactly one|one word)"
    r"|nothing else|no explanation|只(?:回答|输出|给出)",
    re.IGNORECASE,
)
_LONGEST_SCANNED = 20_000  # characters of a reply


class FormGuard(Guard):
    name = "form"

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        tallies = self._tallies(pairs)
        if not tallies:
            return None
        if falls := _describe_falls(tallies, ALPHA):
            return self.failed(falls)
        return self.held(f"Replies keep their form as often: {'; '.join(tallies)}.")

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        # On a search's few rows each form is tested alone, since breaking one mostly breaks several.
        falls = (
            _describe_falls({form: tally}, _SEARCH_ALPHA) for form, tally in self._tallies(pairs).items()
        )
        return next(filter(None, falls), None)

    def fault(self, prompts: Prompts) -> str | None:
        """A prompt that asks for one form may not be made to ask for answers in new tags."""
        original = " ".join(self.task.prompts.values())
        if not self.asked_for():
            return None
        added = set(_TAG_PAIR.findall(" ".join(prompts.values()))) - set(_TAG_PAIR.findall(original))
        if tags := sorted(added & {"answer", "final_answer", "result", "label", "output"}):
            return f"asks for another form of reply, in <{tags[0]}> tags"
        return None

    def asked_for(self) -> set[str]:
        """The forms that the original prompt asks for."""
        text = "\n".join(self.task.prompts.values())
        forms = {_in_tags(tag) for tag in _TAG_PAIR.findall(text) if not self._wraps_input(tag, text)}
        if self.task.settings.response_schema or _ASKS_FOR_JSON.search(text):
            forms.add(JSON)
        if _ASKS_FOR_BARE.search(text):
            forms.add(BARE)
        return forms

    def contract(self, outcomes: Sequence[Outcome]) -> list[str]:
        """The forms that the original's replies mostly keep, and those that it asks for and ever gets."""
        kept = Counter(form for outcome in outcomes for form in self._forms(outcome))
        asked = self.asked_for()
        return [form for form, rows in kept.items() if rows > _MOSTLY * len(outcomes) or form in asked]

    def _tallies(self, pairs: Sequence[Paired]) -> dict[str, Tally]:
        tallies = {form: Tally() for form in self.contract([pair.before for pair in pairs])}
        for _, before, after in pairs if tallies else ():
            old, new = self._forms(before), self._forms(after)
            for form, tally in tallies.items():
                if self._applies(form, before, after):
                    tally.add(old.get(form, 0.0), new.get(form, 0.0))
        return {form: tally for form, tally in tallies.items() if tally.rows}

    def _applies(self, form: str, before: Outcome, after: Outcome) -> bool:
        """A key that the right answer lacks is not owed, so one may go where the score rises."""
        return not (
            form.startswith("the key")
            and self.scorer.scores_keys
            and (after.score or 0) > (before.score or 0)
        )

    def _forms(self, outcome: Outcome) -> dict[str, float]:
        """Each form that its outputs have, and the share of them that have it."""
        forms: dict[str, float] = {}
        scored = [
            pair for pair in zip(outcome.rollouts, outcome.scores, strict=True) if pair[1].value is not None
        ]
        for rollout, score in scored:
            if self.task.definitions.has_tools and rollout.trace and rollout.trace[-1].reply.tool_calls:
                continue  # the API gives a call its form
            for form in forms_of(rollout.output, self._answer(score), self.scorer.labels):
                forms[form] = forms.get(form, 0.0) + 1 / len(scored)
        return forms

    def _answer(self, score: Score) -> str | None:
        """An open-ended reply is never a bare answer, however short."""
        return score.answer if self.scorer.has_answers else None

    def _wraps_input(self, tag: str, text: str) -> bool:
        inside = re.search(rf"<{tag}>(.*?)</{tag}>", text, re.DOTALL)
        return bool(inside and self.task.template.inputs(inside[1]))


@lru_cache(maxsize=1024)
def forms_of(output: str, answer: str | None, labels: tuple[str, ...]) -> tuple[str, ...]:
    """What code that parses this output might count on."""
    text, forms = output.strip()[:_LONGEST_SCANNED], []
    if keys := _json_keys(output):
        forms += [JSON, *keys[1:]]
    elif fenced := _FENCE.fullmatch(text):
        forms += ["one code fence", *_json_keys(fenced[1])]
    elif (
        answer is not None
        and bare(text) == bare(answer)
        and "\n" not in text
        and (text in labels or len(text.split()) <= _SHORT)
    ):
        forms.append(BARE)
    if text in labels:
        forms.append(SPELLING)
    forms += map(_in_tags, _TAG_PAIR.findall(text))
    if not keys:
        forms += [f"a line that starts with {name}:" for name in _FIELD_LINE.findall(text)]
    return tuple(dict.fromkeys(forms))


def _json_keys(text: str) -> list[str]:
    """A form for the kind of JSON value that the text is, and one for each of its keys."""
    try:
        value = json.loads(text) if text.lstrip().startswith(("{", "[")) else None
    except ValueError, RecursionError:
        return []
    if value is None:
        return []
    return ["JSON", "a JSON list" if isinstance(value, list) else "a JSON object", *_keys(value, "", 1)]


def _keys(value: object, path: str, depth: int) -> list[str]:
    if not isinstance(value, dict) or depth > _MOST_KEY_DEPTH:
        return []
    return [
        form
        for key, item in value.items()
        for form in (f"the key {path}{key}", *_keys(item, f"{path}{key}.", depth + 1))
    ]


def _in_tags(tag: str) -> str:
    return f"<{tag}> tags"


def _describe_falls(tallies: dict[str, Tally], alpha: float) -> str | None:
    falls = [f"{form} ({tallies[form]})" for form in fallen(tallies, alpha)]
    return f"Fewer replies have {'; '.join(falls)}." if falls else None
