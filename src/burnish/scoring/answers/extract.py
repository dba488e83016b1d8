"""What all answer readers share: cleaning a text, its words, and the JSON in it.

Outputs are untrusted, so every pattern here and in the readers takes time linear in the text.
"""

import json
import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from burnish.scoring.answers.thinking import final_text

# Scripts that are written without spaces, where each character counts as a word.
UNSPACED = r"\u0e00-\u0eff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# `\w` leaves out the vowel signs of Hebrew, Arabic and the Indic scripts.
_MARKS = r"\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"
# Markdown, quotes, brackets and LaTeX around an answer.
DECORATION = r"""(?:[\s*_`"'“”‘’«»「」【】()\[\]{}<>$#]|\\(?:text(?:bf)?|math(?:bf|rm)|[(\[]))"""

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"\u2212": "-", "’": "'", "\u00a0": " ", "\u3000": " ", "\r": "", "\u200b": "", "\ufeff": ""}
)
_CHUNK = re.compile(rf".{{1,200}}[{_MARKS}]{{0,8}}", re.DOTALL)
_NEXT_EXAMPLE = re.compile(
    r"\n(?=[*# ]{0,4}(?:q|question|problem|input|text|review|article|sentence|message|ticket|tweet|example"
    r"|user|问题|問題)(?: ?\d{1,3})?\*{0,2}:)",
    re.IGNORECASE,
)
_FENCE = re.compile(r"```(?:[\w+-]{0,20}\n)?(.*?)```", re.DOTALL)
_WORD = re.compile(rf"[{UNSPACED}]|(?:(?<!\w)-)?\d++(?:[.,]\d++){{0,8}}+(?!{LETTER})|{LETTER}++[+#]{{0,2}}")
_JSON_START = re.compile(r'\{\s*+["}]|\[')
_CITATION = re.compile(r"\[\d{1,3}\]")
_JSON_ATTEMPTS = 100  # a failed attempt can cost a pass over the text


def plain(text: str) -> str:
    """The text with one form for each character: `Ｃ` is `C`, and accents are composed."""
    if text.isascii():
        return text.replace("\r", "")
    # In chunks, because a long run of accents takes quadratic time.
    return _CHUNK.sub(lambda chunk: unicodedata.normalize("NFC", chunk[0]), text).translate(_PLAIN)


def fold(text: str) -> str:
    """The form in which texts that differ only in case or spacing are equal."""
    return " ".join(plain(text).casefold().split())


def bare(text: str) -> str:
    """The folded text without markdown or quotes around it, or a full stop after it."""
    folded = fold(text)
    return folded.lstrip(" *`\"'“”「").rstrip(" *`\"'“”」.。!") or folded


def words(text: str) -> list[str]:
    """Folded words and numbers. Chinese, Japanese and Thai go by character."""
    found = []
    for piece in plain(text).casefold().split():
        if piece.isascii() and piece.isalpha():  # most are, and the pattern is ten times slower
            found.append(piece)
        else:
            found += _WORD.findall(piece)
    return found


def whole(phrase: str, pattern: str) -> str:
    """`pattern`, which matches `phrase`, kept from matching inside a longer word or number."""
    if phrase[0].isdigit():
        pattern = r"(?<!\d[.,])(?<!(?<!\w)-)" + pattern
    if re.match(LETTER, phrase[0]):
        pattern = rf"(?<!{LETTER})" + pattern
    takes_particles = "가" <= phrase[-1] <= "힣"  # Korean joins them to the word
    if re.match(LETTER, phrase[-1]) and not takes_particles:
        pattern += rf"(?!{LETTER}|\+\+|#)"
    if phrase[-1].isdigit():
        pattern += r"(?!\.0*+[1-9]|,\d{3})"
    return pattern


def passages(text: str) -> list[str]:
    """The text, split wherever the model runs on into an example of its own invention."""
    return _NEXT_EXAMPLE.split(text)


def name_words(name: str) -> str:
    """The name of a tag, key or column in one form: `finalAnswer` and `FINAL_ANSWER` give `final answer`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", name)
    return fold(spaced)


def out_of_fence(text: str) -> str:
    """What is in the code fence, if all of the text is one."""
    fenced = _FENCE.fullmatch(text)
    return fenced[1].strip() if fenced else text


def read_json(output: str, kind: type) -> tuple[Any, str] | None:
    """The last JSON value of this kind, and its text. One on lines of its own beats one in a sentence."""
    text = final_text(output)
    found = [each for each in _json_values(text) if isinstance(each[0], kind)]
    set_apart = [each for each in found if _is_set_apart(text, *each[1:])]
    not_citations = [each for each in found if not _CITATION.fullmatch(text, *each[1:])]
    if not found:
        return None
    value, start, end = (set_apart or not_citations or found)[-1]
    return value, text[start:end]


def _is_set_apart(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 20) : start].rstrip(" \t")
    after = text[end : end + 20].lstrip(" \t\r")
    return (not before or before.endswith(("\n", "```", "```json", ">"))) and after[:1] in (
        "",
        "\n",
        "`",
        "<",
    )


def _json_values(text: str) -> Iterator[tuple[object, int, int]]:
    """Each outermost value, with its span."""
    decoder = json.JSONDecoder(strict=False)
    position = 0
    failures = 0
    while failures < _JSON_ATTEMPTS and (start := _JSON_START.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            position = max(getattr(error, "pos", 0), start.start() + 1)
            failures += 1
        else:
            yield value, start.start(), position
