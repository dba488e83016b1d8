"""What a column's name says of its content."""

import re
from enum import IntEnum

from burnish.data.tables import column_key


def _keys(names: str) -> frozenset[str]:
    return frozenset(column_key(name) for name in names.split())


# Exports of evaluation tools wrap a row's fields in objects with these names.
INPUT_WRAPPERS = _keys("inputs vars item")
TARGET_WRAPPERS = _keys("expectations outputs reference_outputs")
BACKGROUND = _keys("context contexts passage document documents system history")
CONVERSATIONS = _keys("messages turns conversation conversations")
IDS = _keys("id qid uid uuid index idx row no question_id")
_INPUTS = _keys("input inputs question text prompt query message request instruction sentence")
_OPTIONS = _keys("choices options endings candidates answer_choices")
_METADATA = re.compile(r"(.* )?(id|at|timestamp)|(metadata|meta|date|source|url|split|model)")
_RATING = re.compile(r"\b(thumbs?|rating|rated|feedback|votes?|liked|helpful|scores?|(is|was) correct)\b")
_TRUTH = re.compile(
    r"(ground ?truths?|gold(en)?|expected|expectations|ideal)( (answer|output|response|label|result)s?)?"
    r"|(correct|true|right|reference) ?(answer|output|response|label)s?|answer ?key|assert"
)
_ANSWER = re.compile(r"target|labels?|answers?|reference|class")
_OUTPUT = re.compile(r"outputs?|category|response|completion")
_CORRECTION = re.compile(r"\b(gold|truth|true|expected|correct(ed)?|verified|human|final|actual)\b")
_REPLY = re.compile(
    r"((model|llm|ai|bot|assistant|agent|generated|logged|actual) )?"
    r"(outputs?|response|reply|completion|answer|prediction|generation)( text)?"
    r"|assistant( message)?|predicted( .*)?"
)


class Claim(IntEnum):
    """How surely a column's name says that it holds the right answers."""

    NONE = 0
    WEAK = 1  # `output` may be what a model once said, and `category` the kind of product
    USUAL = 2
    CERTAIN = 3


def claim(name: str) -> Claim:
    """A nested field has the stronger of its own claim and its wrapper's."""
    claims = [Claim.NONE]
    for words in map(_words, name.split(".")):
        if _TRUTH.fullmatch(words):
            claims.append(Claim.CERTAIN)
        elif _ANSWER.fullmatch(words):
            claims.append(Claim.USUAL)
        elif _OUTPUT.fullmatch(words):
            claims.append(Claim.WEAK)
    return max(claims)


def names_a_target(name: str) -> bool:
    return bool(claim(name))


def names_a_correction(name: str) -> bool:
    return bool(_CORRECTION.search(_words(name)))


def names_a_reply(name: str) -> bool:
    """Whether it could be what a model once said."""
    return claim(name) < Claim.CERTAIN and any(_REPLY.fullmatch(_words(step)) for step in name.split("."))


def names_a_rating(name: str) -> bool:
    return bool(_RATING.search(_words(name)))


def names_options(name: str) -> bool:
    return last_key(name) in _OPTIONS


def names_an_input(name: str) -> bool:
    return last_key(name) in _INPUTS | CONVERSATIONS


def names_part_of_a_question(name: str) -> bool:
    return names_an_input(name) or last_key(name) in BACKGROUND | _OPTIONS


def names_metadata(name: str) -> bool:
    return bool(_METADATA.fullmatch(_words(name.rpartition(".")[2])))


def last_key(name: str) -> str:
    return column_key(name.rpartition(".")[2])


def _words(name: str) -> str:
    """`GroundTruth` and `ground_truth` both give `ground truth`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))
