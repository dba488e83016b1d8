"""Reads a short answer in free text."""

import re
from contextlib import suppress
from itertools import compress

from burnish.scoring.answers.clauses import is_meant
from burnish.scoring.answers.extract import bare, out_of_fence, plain, words
from burnish.scoring.answers.fields import Place, Role
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.reader import Reader, Unclear
from burnish.scoring.answers.thinking import final_text

_MOST_WORDS = 5  # of an answer that stands alone among sentences
_MOST_WORDS_OF_A_SENTENCE = 15
_SENTENCE_END = re.compile(r"(?<![A-Z])(?<!\b(?:St|Dr|Mr|Mt))[.!](?=\s+[A-Z])|[。\n]|,? (?:because|since)\b")
_COPULA = re.compile(r" (?:is|are|was|were)(?: (?:written|made|painted) by)? ")
_QUALIFIES = re.compile(r"\b(?:not|never|or|but|if|maybe|perhaps)\b|n't")
_BOLD = re.compile(r"\*\*([^*\n]{1,100})(?<!:)\*\*(?!:)")
_SMALL_WORDS = frozenset(("the", "a", "an", "of", "s", "it", "that", "this", "with", "for", "by"))
_PLEASANTRY = re.compile(r"(?:sure|okay|ok|certainly|of course|hope|let me|thanks|i )", re.IGNORECASE)
_LATEX_LAYOUT = re.compile(r"\\(?:left|right|displaystyle|[,;! ()\[\]])|[$\s]")
_LATEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]*)\}")


class TextReader(Reader[str]):
    """Any words could be the answer, so it is taken out of a longer reply only where it is set apart.

    Args:
        form: What the prompt asks replies to look like.
        question: What was asked. A sentence that only repeats it leaves the answer over.
    """

    def __init__(self, form: ReplyForm | None = None, question: str = "") -> None:
        super().__init__(form)
        self._question = frozenset(words(question[:2000])) | _SMALL_WORDS

    def read(self, output: str) -> str | None:
        """The whole reply, if no part of it is set apart."""
        whole = _whole(output)
        answer = super().read(output) or whole
        return self._new_words(answer) if answer and answer == whole else answer

    def read_marked(self, output: str) -> str | None:
        """What a reply marks as its answer, or else all of it. This suits an answer of any length."""
        text = plain(final_text(output))
        places = [
            place
            for place in self.places(text)
            if place.role >= Role.ANSWER or (place.asked and place.delimited)
        ]
        with suppress(Unclear):
            if named := self.named(places, text):
                return named[0]
        return _whole(output)

    def alone(self, text: str) -> str | None:
        is_marked_up = re.search(r"[:<{\n]|\\boxed|^[-#•] |^```", text) or _BOLD.search(text.strip("*"))
        is_sentence = _COPULA.search(text) or _PLEASANTRY.match(text) or _SENTENCE_END.search(text)
        is_short = 0 < len(text.split()) <= _MOST_WORDS and re.search(r"\w", text) and "答案" not in text
        return text if is_short and not (is_marked_up or is_sentence) else None

    def marked(self, place: Place) -> str | None:
        value = out_of_fence(place.value)
        if place.delimited or self.alone(value):
            return value
        return self.in_prose(value) or value

    def names_an_answer(self, place: Place) -> bool:
        return False

    def opening(self, text: str) -> str | None:
        return _SENTENCE_END.split(text, maxsplit=1)[0].strip() or None

    def leading(self, text: str) -> str | None:
        """As in "Lima. It lies on the coast." """
        first, *rest = _SENTENCE_END.split(text, maxsplit=1)
        goes_on_in_prose = rest and len(rest[0].strip().partition("\n")[0].split()) > _MOST_WORDS
        return self.alone(first.strip()) if goes_on_in_prose else None

    def in_prose(self, text: str) -> str | None:
        """The one phrase in bold, or what the first sentence adds to the words of the question."""
        bold = list(_BOLD.finditer(text))
        new = [each for each in bold if not self._question.issuperset(words(each[1]))]
        if len({bare(each[1]) for each in new}) == 1 and is_meant(text, *new[0].span()):
            return str(new[0][1])
        sides = _COPULA.split(_SENTENCE_END.split(text, maxsplit=1)[0], maxsplit=1)
        added = [side for side in sides if not self._question.issuperset(words(side))]
        return added[0] if len(sides) == 2 and len(added) == 1 and not new else None

    def _new_words(self, reply: str) -> str:
        """For "Who wrote Emma?", "Jane Austen wrote the novel Emma." leaves "Jane Austen"."""
        glossed = re.fullmatch(r"([^()\n]{1,80}) \(([^()\n]{1,80})\)\.?", reply)
        if glossed and self._question.issuperset(words(glossed[2])) and not _QUALIFIES.search(glossed[2]):
            return glossed[1]
        sentence = _SENTENCE_END.split(reply, maxsplit=1)[0]
        said = sentence.split()
        is_a_sentence = sentence != reply or reply.endswith((".", '."'))
        if not is_a_sentence or len(said) > _MOST_WORDS_OF_A_SENTENCE or _QUALIFIES.search(sentence):
            return reply
        is_new = [not self._question.issuperset(words(word)) for word in said]
        if True not in is_new or is_new.count(False) < 2:
            return reply
        start = is_new.index(True)
        end = start
        while end < len(said) and (is_new[end] or said[end] == "of"):
            end += 1
        names_another = any(word[0].isupper() for word in compress(said[end:], is_new[end:]))
        return reply if names_another else " ".join(said[start:end]).removesuffix(" of")


def as_formula(text: str) -> str:
    """LaTeX without what only lays it out, so that `\\left( 1, 2 \\right)` is `(1,2)`."""
    text = _LATEX_LAYOUT.sub("", _LATEX_TEXT.sub(r"\1", bare(text)))
    text = re.sub(r"\\[dt]frac", r"\\frac", text)
    return re.sub(r"\\frac\{(\w+)\}\{(\w+)\}", r"\1/\2", text)


def _whole(output: str) -> str | None:
    return out_of_fence(plain(final_text(output))) or None
