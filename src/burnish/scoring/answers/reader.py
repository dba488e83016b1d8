"""The order in which a reply is searched for its answer. It is the same for every kind of answer.

1. A named place: the form that the prompt asks for, and then one such as `Answer:` or `\\boxed{}`.
2. An answer that stands alone at the end or at the start, or a statement such as "the answer is".
3. Prose.

A reply that gives two answers at one of these steps has none.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby, pairwise

from burnish.scoring.answers.clauses import is_doubted, sentence_before
from burnish.scoring.answers.extract import passages, plain
from burnish.scoring.answers.fields import Place, Role, find_places, without_asides
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.languages import ANSWER, COPULA
from burnish.scoring.answers.thinking import final_text

_MOST_PASSAGES = 5
_MOST_STATEMENTS = 20
_LONGEST_LINE = 300  # characters, for an answer that stands alone
_STATEMENT = re.compile(
    rf"(?<!wrong )(?<!incorrect )(?<!initial )(?<!first )(?<!previous )"
    rf"(?:{ANSWER}|\b(?:correct|best|right|my) (?:options?|choices?|one))"
    r"(?: (?:to|for) (?:this|the|your) \w{1,12}| here| correcte?| correcta| corretta| correta| finale?)?"
    rf"""[ *_"']{{0,4}}+(?:{COPULA}:?|[:=]|[-–—] )""",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(r"\b(?:if|unless|had|otherwise|wenn|si)\b.*\b(?:would|wäre|serait|sería)\b", re.I)
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|correction|on second thought|oops|i mean)\b", re.IGNORECASE)
_ONLY_A_JOIN = re.compile(r"(?:[\s,;/$*{}\[\]]|\\[()]|\b(?:or|and)\b)*+")


class Unclear(Exception):
    """The reply hedges between answers, or marks as its answer something that is none."""


class Reader[Answer](ABC):
    """Reads one kind of answer. It never sees which answer is right.

    Args:
        form: What the prompt asks replies to look like.
    """

    def __init__(self, form: ReplyForm | None = None) -> None:
        self.form = form or ReplyForm()

    @abstractmethod
    def alone(self, text: str) -> Answer | None:
        """The answer, if this text is nothing else."""

    @abstractmethod
    def opening(self, text: str) -> Answer | None:
        """The answer that this text starts with, where one has been announced. May raise `Unclear`."""

    @abstractmethod
    def in_prose(self, text: str) -> Answer | None:
        """The one answer that these sentences assert. May raise `Unclear`."""

    def leading(self, text: str) -> Answer | None:
        """The answer that a whole reply starts with, though nothing announced one."""
        return None

    def several(self, answers: Sequence[Answer]) -> Answer:
        """What it means that a reply gives different answers side by side."""
        raise Unclear

    def read(self, output: str) -> Answer | None:
        """The answer that the reply commits to, or None."""
        text = plain(final_text(output))
        try:
            if (answer := self._alone(text)) is not None:
                return answer
            parts = passages(text)[:_MOST_PASSAGES]
            for part in parts:
                if (answer := self._declared(part)) is not None:
                    return answer
            for part in parts:
                if (answer := self._undeclared(part)) is not None:
                    return answer
        except Unclear:
            pass
        return None

    def marked(self, place: Place) -> Answer | None:
        """The answer in a named place. Only a name that promises an answer has its sentences searched."""
        answer = self._alone(place.value)
        if answer is None and (place.role > Role.UNKNOWN or place.asked):
            answer = self.opening(place.value)
        if answer is None and place.role > Role.UNKNOWN:
            answer = self.in_prose(_brief_line(place) or place.value)
        return answer

    def places(self, text: str) -> list[Place]:
        """In `Billing: they were charged twice`, the name is the answer, and so names no place."""
        found = find_places(text, self.form)
        return [place for place in found if place.role != Role.UNKNOWN or not self.names_an_answer(place)]

    def names_an_answer(self, place: Place) -> bool:
        return self._alone(place.name) is not None

    def named(self, places: Sequence[Place], text: str) -> tuple[Answer, Place] | None:
        """The answer in the best of the named places, and the last place that gives it."""
        named = [place for place in places if place.rank > 0 and place.role >= Role.UNKNOWN and place.value]
        for _, group in groupby(sorted(named, key=lambda place: -place.rank), key=lambda place: place.rank):
            peers = _without_superseded(list(group), text)
            read = [(answer, place) for place in peers if (answer := self.marked(place)) is not None]
            if read:
                return self._agreed([answer for answer, _ in read]), read[-1][1]
            if any(map(_is_final, peers)):
                raise Unclear
        return None

    def _declared(self, text: str) -> Answer | None:
        places = self.places(text)
        said = without_asides(text, places, delimited_only=True)
        lines = without_asides(text, places).strip().split("\n")
        last = self._standing_alone(lines[::-1])
        if named := self.named(places, text):
            answer, place = named
            if place.delimited:
                return answer
            # A line such as `Topic: ...` may be a step on the way to the answer.
            later = last if place.rank <= Role.RESULT else None
            if later is None:
                later = self._stated(said[place.start + len(place.name) :])
            return answer if later is None else later

        stated = self._stated(said)
        first = self._standing_alone(lines)
        if last is not None:
            return self._agreed([each for each in (first, stated, last) if each is not None])
        if stated is not None:
            return stated
        leading = first if first is not None else self.leading(said.strip())
        if leading is not None and (second_thought := _SECOND_THOUGHT.search(said)):
            revised = self.in_prose(said[second_thought.end() :])
            return leading if revised is None else revised
        return leading

    def _undeclared(self, text: str) -> Answer | None:
        places = self.places(text)
        prose = without_asides(text, places)
        captions = [place for place in places if place.role >= Role.UNKNOWN]
        if len(captions) == 1 and captions[0].role == Role.RESULT and _brief_line(captions[0]):
            raise Unclear  # as after `Sentiment: mixed`
        # A name that nobody asked for, as in `Capital: Lima`, counts where only other names follow it.
        closing: list[Place] = []
        for place in reversed(places):
            rest = prose[place.end : closing[-1].start if closing else None]
            if place.role == Role.UNKNOWN and not re.search(r"\w", rest):
                closing.append(place)
        answers = [answer for place in closing if (answer := self._alone(place.value)) is not None]
        return self._agreed(answers) if answers else self.in_prose(prose.strip())

    def _stated(self, text: str) -> Answer | None:
        """The answer after the last "the answer is" that is not a mere supposition."""
        for cue in list(_STATEMENT.finditer(text))[: -_MOST_STATEMENTS - 1 : -1]:
            if _SUPPOSED.search(sentence_before(text, cue.end())) or is_doubted(text, *cue.span()):
                continue
            if (answer := self.opening(text[cue.end() :].lstrip())) is not None:
                return answer
        return None

    def _standing_alone(self, lines: Sequence[str]) -> Answer | None:
        """The answer on the first of these lines, unless that line is one item of a list of answers."""
        if lines[0].count('"') % 2:  # a piece of JSON that was cut short
            return None
        answer = self._alone(lines[0])
        neighbour = next((line for line in lines[1:] if line.strip()), None)
        if answer is None or neighbour is None or self._alone(neighbour) in (None, answer):
            return answer
        is_set_apart = not lines[1].strip() and " " not in lines[0].strip() and " " in neighbour.strip()
        return answer if is_set_apart else None

    def _alone(self, text: str) -> Answer | None:
        text = text.strip()
        return self.alone(text) if 0 < len(text) <= _LONGEST_LINE else None

    def _agreed(self, answers: Sequence[Answer]) -> Answer:
        if all(answer == answers[0] for answer in answers):
            return answers[-1]
        return self.several(answers)


def _without_superseded(places: Sequence[Place], text: str) -> list[Place]:
    """A name that comes again later is a correction. If it comes again at once, it is a second answer."""
    kept = []
    for name in dict.fromkeys(place.name for place in places):
        namesakes = [place for place in places if place.name == name]
        run = namesakes[:1]
        for earlier, later in pairwise(namesakes):
            is_json = text[later.start - 1] in "{,"
            side_by_side = earlier.end <= later.start and _ONLY_A_JOIN.fullmatch(
                text, earlier.end, later.start
            )
            run = [*run, later] if is_json or side_by_side else [later]
        kept += run
    return sorted(kept, key=lambda place: place.start)


def _is_final(place: Place) -> bool:
    """Whether a place that holds no answer means that the reply has none. A long one may lead in to it."""
    if place.delimited:
        return place.role > Role.UNKNOWN
    return place.rank > Role.RESULT and bool(_brief_line(place))


def _brief_line(place: Place) -> str:
    """A place's first line, if that is so short that it must be all of what the place names."""
    line = place.value.partition("\n")[0].strip()
    is_brief = len(line.split()) <= 4 and not re.search(r":\Z|\A(?:[-•*] |\d+\. |```|\\\[|\$\$)", line)
    return line if is_brief and not place.delimited else ""
