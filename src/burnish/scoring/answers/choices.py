"""Reads which option of a multiple-choice question an output picks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from string import ascii_uppercase

from burnish.providers.reasoning import without_thinking
from burnish.scoring.answers.extract import (
    ANSWER_CUE,
    DECORATION,
    IS,
    LETTER,
    bare,
    passages,
    plain,
)
from burnish.scoring.answers.labels import LabelReader

_OPENING = rf"(?:{DECORATION}|(?i:option|choice|letter|the|clearly|probably|therefore)\b|选项|選項){{0,16}}+"
_ANSWER = re.compile(rf"(?i:{ANSWER_CUE}|\b(?:correct|best|right|my) (?:options?|choices?|one){IS})")
_PICK = re.compile(
    r"(?i:(?<!not )(?<!n't )\b(?:choose|pick|select|go with)\b|\b(?:option|choice)\*{0,2}:)"
    r"|(?<!不)[选選][择擇]?(?![项項择擇]):?"
)
# A letter by itself: not in a word, `I'm`, `e.g.`, `B-cell` or `C++`.
_ALONE = rf"(?<!{LETTER})(?<!\w['./-])([A-Za-z])(?!{LETTER}|['.-][A-Za-z]|[+#])"
_FIRST = re.compile(rf"{_OPENING}{_ALONE}")
_RUN = re.compile(rf"{_OPENING}([A-Z]{{2,10}})(?!{LETTER})")
_NEXT = re.compile(
    r"(?P<gap>(?:[ *_$()\[\]{}\"',、;&/]|\b(?:and|or)\b|[和与與及或]){1,12}+)"
    rf"(?P<letter>[A-Za-z])(?!{LETTER}|['.-][A-Za-z])"
)
_HEDGE = re.compile(r"or|/|或")
_PROSE = re.compile(r"[Aa] (?!(?:is|and|or|because|since|as|seems)\b)\w\w|[Ii] (?!is\b)\w\w|[b-z] [-+*=]")
_REJECTED = re.compile(r"[)*]{0,3} (?:is|are)(?: not|n't| wrong| incorrect)\b")
_ENDORSED = re.compile(rf"{_ALONE}[)*]{{0,3}} is (?:the )?(?:correct|right|best|answer)\b")
_IN_PROSE = re.compile(
    r"(?<!not )(?<!n't )(?:\b[Oo]ption |\(|\*\*|\b(?:is|be|it's|It's|so|So|or|and) )"
    rf"([A-Z])(?!{LETTER}|['.-][A-Za-z]|[+#])"
)
_MARKER = re.compile(
    r"(?<![^\s*])(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?:[.):](?=[\s*]|[^\x00-\x7f])|、|$))", re.M
)
_TARGET = re.compile(r"[(\[]?[A-Za-z][)\].]?(?:(?:[,、;] ?| |,? and )\(?[A-Za-z]\)?){0,25}")
_LISTED_TARGET = re.compile(r"""\[(?: ?["'][A-Za-z]["'],?){1,26}\]""")
_TARGET_WITH_TEXT = re.compile(r"\(?([A-Z])[.)] .+")


def target_letters(target: str) -> str | None:
    """The letters of a target such as `b`, `(B)`, `A, D`, `AD` or `B. Paris`, in the form `A,D`."""
    text = plain(target).strip()
    if _TARGET.fullmatch(text) or _LISTED_TARGET.fullmatch(text):
        return _joined(re.findall(r"\b[A-Za-z]\b", text))
    if re.fullmatch("[A-J]+", text) and list(text) == sorted(set(text)):
        return _joined(text)
    return match[1] if (match := _TARGET_WITH_TEXT.fullmatch(text)) else None


def read_options(question: str) -> dict[str, str]:
    """The text of each option that a question lists as `A. ...`, `(a) ...` or the like."""
    text = plain(question)
    run: list[re.Match[str]] = []
    best = run
    for marker in _markers(text):
        if run and text[run[-1].end() : marker.start()] == " ":  # `B. C. elegans`
            continue
        letter = _letter(marker)
        if letter == "A":
            run = [marker]
        elif ascii_uppercase.index(letter) == len(run):
            run.append(marker)
            best = run
    ends = [*(marker.start() for marker in best[1:]), len(text)]
    return {
        _letter(marker): text[marker.end() : end].strip().partition("\n")[0].strip(" ,;")
        for marker, end in zip(best, ends, strict=False)
    }


def read_choice(output: str, letters: str, options: Mapping[str, str] | None = None) -> str | None:
    """The pick among `letters`, as `B` or `A,D`. With `options`, an option's text counts as its letter."""
    text = plain(without_thinking(output))
    options = options or {}
    by_text = {bare(option): letter for letter, option in options.items() if not target_letters(option)}
    for part in passages(text):
        for cue in (_ANSWER, _PICK):
            for match in reversed(list(cue.finditer(part))):
                if picked := _picked_at(part, match.end(), letters, by_text):
                    return None if picked == "?" else picked
        if picked := _only((m[1] for m in _ENDORSED.finditer(part)), letters):
            return picked
        if not _lists_options(part) and (picked := _picked_at(part, 0, letters, by_text, cued=False)):
            return None if picked == "?" else picked
    if _lists_options(text):
        return None
    if (last := target_letters(text.rpartition("\n")[2].strip("*$ "))) and last in letters:
        return last
    named = (m[1] for m in _IN_PROSE.finditer(text) if _is_pick(text, m.start(1)))
    return _only(named, letters) or _named_by_text(text, options)


def _picked_at(
    text: str, position: int, letters: str, by_text: Mapping[str, str], *, cued: bool = True
) -> str | None:
    """The letters that start here, or `?` for a hedge such as `A or B`."""
    if line := by_text.get(bare(text[position : position + 300].lstrip("* \n").partition("\n")[0])):
        return line
    if (run := _RUN.match(text, position)) and set(run[1]) <= set(letters):
        return target_letters(run[1])
    match = _FIRST.match(text, position)
    if not match or match[1].upper() not in letters or not _is_pick(text, match.start(1)):
        return None
    picked, end = [match[1]], match.end()
    while (more := _NEXT.match(text, end)) and more["letter"].upper() in letters:
        if not _is_pick(text, more.start("letter")) or more["letter"].isupper() != match[1].isupper():
            break
        if _HEDGE.search(more["gap"]):
            return "?"
        picked.append(more["letter"])
        end = more.end()
    if not cued and re.match(r" (?!because|since)[a-z=]", text[end : end + 9]):  # `B cells make ...`
        return None
    return _joined(picked)


def _is_pick(text: str, position: int) -> bool:
    """False for the words `A` and `I`, and for a letter that is named to reject it."""
    return not (_PROSE.match(text, position) or _REJECTED.match(text, position + 1))


def _lists_options(text: str) -> bool:
    """Whether the text opens by echoing the options, or by going through them in turn."""
    markers = list(islice(_markers(text), 3))
    letters = "".join(map(_letter, markers))
    if len(letters) < 2 or ord(letters[1]) != ord(letters[0]) + 1:
        return False
    return letters == "ABC" or "\n" not in text[markers[0].end() : markers[1].start()].strip()


def _named_by_text(text: str, options: Mapping[str, str]) -> str | None:
    option = LabelReader(options.values()).read(text)
    return _only((letter for letter in options if options[letter] == option), ascii_uppercase)


def _markers(text: str) -> Iterator[re.Match[str]]:
    """The letters that may head an option. One that ends a line of words, as in `Vitamin C`, does not."""
    for marker in _MARKER.finditer(text):
        ends_line = text[marker.end() : marker.end() + 1] in ("", "\n")
        if not ends_line or not text[max(0, marker.start() - 2) : marker.start()].rstrip(" ")[-1:].isalnum():
            yield marker


def _letter(marker: re.Match[str]) -> str:
    return (marker[1] or marker[2]).upper()


def _only(found: Iterable[str], letters: str) -> str | None:
    distinct = set(found) & set(letters)
    return distinct.pop() if len(distinct) == 1 else None


def _joined(letters: Iterable[str]) -> str:
    return ",".join(sorted({letter.upper() for letter in letters}))
