"""What all answer readers share: cleaning an output, cues such as `Answer:`, words, and JSON.

Outputs are untrusted, so every pattern here and in the readers takes time linear in the text.
"""

import json
import re
import unicodedata
from collections.abc import Iterator

from burnish.providers.reasoning import without_thinking

# Scripts that are written without spaces, where each character counts as a word.
UNSPACED = r"\u0e00-\u0eff\u3040-\u30fa\u30fc-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
# `\w` leaves out the vowel signs of Hebrew, Arabic and the Indic scripts.
_MARKS = r"\u0300-\u036f\u0591-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
LETTER = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])"
# Markdown, quotes, brackets and LaTeX around an answer.
DECORATION = r"""(?:[\s*_`"'“”‘’«»「」【】()\[\]{}<>$#]|\\(?:text(?:bf)?|math(?:bf|rm)|[(\[]))"""
# Between a cue's noun and the answer.
IS = r"""[ *_"']{0,4}+(?:[:=]|- |(?:is|are|was|(?:would|should|must|will) be)\b:?)"""
ANSWER_CUE = (
    rf"(?:(?<![a-z])(?<!wrong )(?<!incorrect )(?<!if the )answers?"
    rf"(?: (?:to|for) (?:this|the|your) \w{{1,12}}| here)?{IS}"
    r"|<answer>|\\boxed|(?:答案|答え|정답)(?:应该|應該)?[是为為は은]?:?)"
)

_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"\u2212": "-", "’": "'", "\u00a0": " ", "\u3000": " ", "\r": "", "\u200b": "", "\ufeff": ""}
)
_CHUNK = re.compile(rf".{{1,200}}[{_MARKS}]{{0,8}}", re.DOTALL)
_NEXT_EXAMPLE = re.compile(
    r"\n(?=[*# ]{0,4}(?:q|question|problem|input|text|review|article|sentence|message|ticket|tweet|example"
    r"|user|问题|問題)(?: ?\d{1,3})?\*{0,2}:)",
    re.IGNORECASE,
)
_ANSWER_LINE = re.compile(r"^[*# ]{0,6}(?:(?:final )?answer|答案)\*{0,2}:|<answer>", re.I | re.M)
_FENCE = re.compile(r"```(?:[\w+-]{0,20}\n)?(.*?)```", re.DOTALL)
_WORD = re.compile(rf"[{UNSPACED}]|(?:(?<!\w)-)?\d++(?:[.,]\d++){{0,8}}+(?!{LETTER})|{LETTER}++[+#]{{0,2}}")
_JSON_START = re.compile(r'\{\s*+["}]|\[')
_JSON_ATTEMPTS = 100  # a failed attempt can cost a pass over the text


def plain(text: str) -> str:
    """The text with one form for each character: `Ｃ` is `C`, and accents are composed."""
    if not text.isascii():  # in chunks, because a long run of accents takes quadratic time
        text = _CHUNK.sub(lambda chunk: unicodedata.normalize("NFC", chunk[0]), text)
    return text.translate(_PLAIN)


def fold(text: str) -> str:
    """The form in which texts that differ only in case or spacing are equal."""
    return " ".join(plain(text).casefold().split())


def bare(text: str) -> str:
    """The folded text without markdown or quotes around it, or a full stop after it."""
    folded = fold(text)
    return folded.lstrip(" *`\"'“”「").rstrip(" *`\"'“”」.。!") or folded


def words(text: str) -> list[str]:
    """Folded words and numbers. Chinese, Japanese and Thai go by character."""
    return _WORD.findall(fold(text))


def whole(phrase: str, pattern: str) -> str:
    """`pattern`, which matches `phrase`, kept from matching inside a longer word or number."""
    if re.match(LETTER, phrase[0]):
        pattern = rf"(?<!{LETTER})" + (r"(?<!\d[.,])(?<!(?<!\w)-)" if phrase[0].isdigit() else "") + pattern
    if re.match(LETTER, phrase[-1]):
        pattern += rf"(?!{LETTER}|\+\+|#)" + (r"(?!\.0*+[1-9]|,\d{3})" if phrase[-1].isdigit() else "")
    return pattern


def passages(text: str) -> list[str]:
    """The text, split wherever the model runs on into an example of its own invention."""
    return _NEXT_EXAMPLE.split(text)


def stated_answer(output: str) -> str:
    """What follows the last `Answer:` or `<answer>`, or else all of the output, out of its code fence."""
    text = plain(without_thinking(output))
    *before, text = _ANSWER_LINE.split(text)
    if before:
        text = text.partition("</answer>")[0].lstrip("*").strip()
    if fenced := _FENCE.fullmatch(text):
        return fenced[1].strip()
    return text.partition("\n\n")[0] if before else text


def read_json(output: str, kind: type) -> tuple[object, str] | None:
    """The last JSON value of this kind, and its text. One in a code fence beats one in prose."""
    text = without_thinking(output)
    for source in (text,) if text.endswith(("}", "]")) else ("\n".join(_FENCE.findall(text)), text):
        if found := [pair for pair in _json_values(source) if isinstance(pair[0], kind)]:
            return found[-1]
    return None


def _json_values(text: str) -> Iterator[tuple[object, str]]:
    decoder, position, failures = json.JSONDecoder(strict=False), 0, 0
    while failures < _JSON_ATTEMPTS and (start := _JSON_START.search(text, position)):
        try:
            value, position = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            position, failures = max(getattr(error, "pos", 0), start.start() + 1), failures + 1
        else:
            yield value, text[start.start() : position]
