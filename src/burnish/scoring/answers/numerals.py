"""Numbers as each language writes them: its separators, its words for millions, and its numerals."""

import re
import unicodedata
from contextlib import suppress
from fractions import Fraction
from functools import cache

from burnish.scoring.answers.languages import LANGUAGES

# Between them, these have every usual way to group digits: 1,234.5  1.234,5  1 234,5  1'234.5  1,23,456.5
_LOCALES = ("en", "de", "fr", "de_CH", "en_IN")
_SPELT_OUT = ("en", "de", "fr", "es", "it", "pt", "nl")  # the languages that text2num reads
_CHINESE = re.compile(r"[负負]?[零〇一二两兩三四五六七八九十百千万萬亿億点點]{1,30}(?=\D{0,2}\Z)")


def parse_numeral(numeral: str, language: str) -> tuple[Fraction, int] | None:
    """The value of digits with separators, and its count of decimal places.

    Args:
        numeral: Such as `1,234.5` or `3,5`.
        language: That of the text around it, which decides what `1.234` is.
    """
    numeral = re.sub(r"\d", lambda digit: str(unicodedata.digit(digit[0])), numeral)
    if numeral.isdigit() or (language == "en" and re.fullmatch(r"\d*\.\d+", numeral)):
        return Fraction(numeral), len(numeral.partition(".")[2])
    from babel.numbers import NumberFormatError, get_group_symbol, parse_decimal

    for locale in (language, *_LOCALES):
        group = get_group_symbol(locale)
        written = numeral if group in ".," else re.sub("[ ']", group, numeral)
        with suppress(NumberFormatError, ArithmeticError):
            value = parse_decimal(written, locale, strict=True)
            return Fraction(value), -int(value.as_tuple().exponent)
    return None


def scale_at(text: str, position: int, language: str) -> tuple[int, int] | None:
    """The factor of a word such as `million` or `万` at this position, and where the word ends."""
    word = re.compile(r" ?([万萬亿億千만억]|[^\W\d_]{3,})").match(text, position)
    factor = word and _scales(language).get(word[1].lower())
    return (factor, word.end()) if word and factor else None


def words_as_digits(text: str, language: str, *, alone: bool) -> str:
    """The text with its spelt-out numbers in digits.

    Args:
        text: It has no digits.
        language: Its likeliest language.
        alone: Whether it should be an answer and little more. In prose, "one" is seldom a number.
    """
    if alone and (chinese := _CHINESE.match(text)):
        import cn2an

        with suppress(ValueError, KeyError):
            return f"{cn2an.cn2an(chinese[0], 'smart'):.15g}{text[chinese.end() :]}"
    from text_to_num import alpha2digit, text2num

    if alone:
        for code in _SPELT_OUT:
            with suppress(ValueError):
                return str(text2num(text.strip(" .!*"), code))
    if language not in _SPELT_OUT:
        return text
    least = 0 if alone and "one of" not in text.lower() else 2
    return str(alpha2digit(text, language, threshold=least))


@cache
def _scales(language: str) -> dict[str, int]:
    """From the patterns with which each language shortens large numbers. A billion differs among them."""
    from babel import Locale

    scales: dict[str, int] = {}
    for code in (language, *LANGUAGES, "zh_Hant"):
        for patterns in Locale.parse(code).compact_decimal_formats["long"].values():
            for size, pattern in patterns.items():
                if short := re.fullmatch(r"(0+)\s?([^\W\d_]+)", pattern.pattern):
                    scales.setdefault(short[2].lower(), int(size) // 10 ** (len(short[1]) - 1))
    return scales
