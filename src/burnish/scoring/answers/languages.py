"""The few words of each language that say where an answer is, and whether it is meant."""

import re
from collections import Counter
from typing import NamedTuple

from burnish.scoring.answers.extract import LETTER, UNSPACED


class Language(NamedTuple):
    """Each field lists words, apart by spaces. An underscore stands for a space within one."""

    answer: str
    copula: str  # what stands between "the answer" and the answer
    negation: str
    contrast: str  # what starts a new clause, as "but" and "because" do
    common: str  # frequent words, by which the language is known


LANGUAGES = {
    "en": Language(
        "answer answers",
        "is are was would_be should_be must_be will_be",
        "not no never neither nor cannot hardly without "
        "rather_than instead_of unrelated nothing far_from anything_but",
        "but so and because since therefore thus hence although though while whereas however which",
        "the of there each it has have that",
    ),
    "de": Language(
        "antwort lösung",
        "ist sind lautet wäre",
        "nicht kein keine keinen weder nie",
        "aber sondern und weil denn also daher obwohl",
        "der die das ein eine jedem jeder beträgt",
    ),
    "fr": Language(
        "réponse",
        "est sont serait",
        "pas ni aucun aucune jamais",
        "mais et donc car parce",
        "le les une il de",
    ),
    "es": Language(
        "respuesta",
        "es son sería",
        "no ni nunca ningún",
        "pero sino porque aunque",
        "el los las una hay cada",
    ),
    "it": Language("risposta", "è sono", "non né mai nessun", "ma bensì perché quindi", "gli della ogni di"),
    "pt": Language("resposta", "é são seria", "não nem nunca", "mas porque portanto", "os uma há um"),
    "nl": Language("antwoord", "is zijn luidt", "niet geen nooit", "maar omdat dus want", "het een van elke"),
    "pl": Language("odpowiedź", "to jest brzmi", "nie ani", "ale lecz więc ponieważ", "się wynosi że"),
    "ru": Language("ответ", "это", "не ни", "но а потому поэтому", "в на всего равно"),
    "tr": Language("cevap yanıt", "", "", "ama fakat çünkü", "bir ve için"),
    "zh": Language("答案", "是 为 為 应该是 應該是", "不 非 没 沒", "而是 但 所以 因为 因為", "的 共"),
    "ja": Language("答え 正解 回答", "は", "", "", "です"),
    "ko": Language("정답 답", "은 는", "", "", "입니다"),
}


def listed_words(field: str) -> frozenset[str]:
    """One field's words, of all the languages."""
    lists = (getattr(language, field) for language in LANGUAGES.values())
    return frozenset(word.replace("_", " ") for words in lists for word in words.split())


def any_of(words: frozenset[str] | str) -> str:
    """A pattern for any of these words, whole. Scripts without spaces have no edges of words to check."""
    listed = words.split() if isinstance(words, str) else words
    spaced, unspaced = [], []
    for word in sorted(listed, key=lambda each: (-len(each), each)):
        pattern = re.escape(word.replace("_", " "))
        if re.match(rf"[{UNSPACED}가-힣]", word):
            unspaced.append(pattern)
        else:
            spaced.append(pattern)
    whole_words = rf"(?<!{LETTER})(?:{'|'.join(spaced)})(?!{LETTER})"
    return f"(?:{'|'.join([whole_words, *unspaced] if spaced else unspaced)})"


ANSWER = any_of(listed_words("answer"))
COPULA = any_of(listed_words("copula"))
_SPEAKERS = {code: frozenset(" ".join(language).split()) for code, language in LANGUAGES.items()}


def guess_language(text: str) -> str:
    """The code of the language that has most of this text's words. English where that is unclear."""
    words = Counter(re.findall(r"[^\W\d_]{2,}", text[:2000].lower()))
    return max(_SPEAKERS, key=lambda code: sum(words[word] for word in _SPEAKERS[code]))
