"""Reads which option of a multiple-choice question an output picks."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from string import ascii_uppercase

from burnish.scoring.answers.clauses import is_meant
from burnish.scoring.answers.extract import DECORATION, LETTER, UNSPACED, bare, plain
from burnish.scoring.answers.form import ReplyForm
from burnish.scoring.answers.labels import LabelReader
from burnish.scoring.answers.languages import COPULA
from burnish.scoring.answers.reader import Reader, Unclear

_OPTION = r"(?i:option|choice|letter|buchstabe|opción|lettre)"
_OPENING = (
    rf"(?:{DECORATION}|(?:{_OPTION}|(?i:the|la|either|clearly|probably|therefore))\b|选项|選項){{0,16}}+"
)
_PICK = re.compile(r"(?i:\b(?:choose|pick|select|go with)\b)|[选選][择擇]?(?![项項择擇]):?")
# A letter by itself: not in a word, `I'm`, `e.g.`, `B-cell` or `C++`.
_ALONE = rf"(?<!{LETTER})(?<!\w['./-])([A-Za-z])(?![^\W_{UNSPACED}가-힣]|['.-][A-Za-z]|[+#])"
_FIRST = re.compile(rf"{_OPENING}{_ALONE}")
_RUN = re.compile(rf"{_OPENING}([A-Z]{{2,10}})(?!{LETTER})")
_NEXT = re.compile(
    r"(?P<gap>(?:[ *_$()\[\]{}\"',、;&/]|\b(?:and|or|und|oder|et|ou)\b|[和与與及或]){1,12}+)"
    rf"(?P<letter>[A-Za-z])(?!{LETTER}|['.-][A-Za-z])"
)
_HEDGE = re.compile(r"or|oder|ou|/|或")
_PROSE = re.compile(r"[Aa] (?!(?:is|and|or|because|since|as|seems)\b)\w\w|[Ii] (?!is\b)\w\w|[b-z] [-+*=]")
_REJECTED = re.compile(r"[)*]{0,3} (?:is|are)(?: not|n't| wrong| incorrect)\b")
_ENDORSED = re.compile(rf"{_ALONE}[)*]{{0,3}} is (?:the )?(?:correct|right|best|answer)\b")
_IN_PROSE = re.compile(
    rf"(?:\b{_OPTION} |\(|\*\*|{COPULA} |\b(?:be|[Ii]t's|[Ss]o|or|and) |:\s+|\b(?=[A-Z] or [A-Z]\b))"
    rf"([A-Z])(?!{LETTER}|['.-][A-Za-z]|[+#])"
)
_MARKED_WRONG = re.compile(r"[^\n.]{0,80}?(?:\b(?:is|are) (?:not (?:correct|right)|wrong|incorrect)\b|[❌✗])")
_MOST_WORDS_UNFINISHED = 20  # in a reply with no full stop, beyond which it is taken to be cut short
_MOST_MATCHES = 100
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


class ChoiceReader(Reader[str]):
    """Finds the pick, as `B` or `A,D`.

    Args:
        letters: All that could be meant as an option.
        options: The text of each, by letter. A text counts as its letter.
        form: What the prompt asks replies to look like.
    """

    def __init__(self, letters: str, options: Mapping[str, str], form: ReplyForm | None = None) -> None:
        super().__init__(form)
        self._letters = letters
        self._options = options
        self._by_text = {bare(text): letter for letter, text in options.items() if not target_letters(text)}

    def alone(self, text: str) -> str | None:
        if letter := self._by_text.get(bare(text)):
            return letter
        picked, end = self._first_letters(text, hedge_is_fault=False)
        rest = bare(text[end:].lstrip(" *_`$)]}.:\\-\"'"))
        is_all = not any(map(str.isalnum, rest)) or self._by_text.get(rest) == picked
        return picked if is_all and "?" not in rest else None

    def opening(self, text: str) -> str | None:
        if letter := self._by_text.get(bare(text[:300].lstrip("* \n").partition("\n")[0])):
            return letter
        picked, end = self._first_letters(text)
        beside = self._by_text.get(bare(text[end : end + 300].lstrip(" *).:").partition("\n")[0]))
        if picked and beside not in (None, picked):  # one option's letter, with another's text
            raise Unclear
        return picked

    def leading(self, text: str) -> str | None:
        if _lists_options(text) or _ENDORSED.search(text):
            return None
        picked, end = self._first_letters(text)
        runs_on = re.match(r" (?!because|since)[a-z=]", text[end : end + 9])  # as in `B cells make ...`
        if not picked or runs_on or _MARKED_WRONG.match(text[end:].lstrip(".) ")):
            return None
        return self.opening(text)

    def in_prose(self, text: str) -> str | None:
        for cue in reversed(list(islice(_PICK.finditer(text), _MOST_MATCHES))):
            if is_meant(text, *cue.span()) and (picked := self.opening(text[cue.end() : cue.end() + 300])):
                return picked
        if picked := self._only(self._meant(_ENDORSED, text)):
            return picked
        if _lists_options(text):  # only what follows the list can be a pick
            *_, last = _markers(text)
            text = text[last.end() :].partition("\n")[2]
        named = self._meant(_IN_PROSE, text)
        return self._only(named) if named else self._named_by_text(text)

    def _first_letters(self, text: str, *, hedge_is_fault: bool = True) -> tuple[str | None, int]:
        """The letters that the text starts with, and where they end."""
        if (run := _RUN.match(text)) and set(run[1]) <= set(self._letters):
            return target_letters(run[1]), run.end()
        match = _FIRST.match(text)
        if not match or match[1].upper() not in self._letters or not _is_pick(text, match.start(1)):
            return None, 0
        picked = [match[1]]
        end = match.end()
        while (more := _NEXT.match(text, end)) and more["letter"].upper() in self._letters:
            if not _is_pick(text, more.start("letter")) or more["letter"].isupper() != match[1].isupper():
                break
            if _HEDGE.search(more["gap"]):
                if hedge_is_fault:
                    raise Unclear
                return None, 0
            picked.append(more["letter"])
            end = more.end()
        return _joined(picked), end

    def _meant(self, pattern: re.Pattern[str], text: str) -> set[str]:
        """The letters in the pattern's first group, where their clause asserts them."""
        matches = islice(pattern.finditer(text), _MOST_MATCHES)
        meant = {
            each[1] for each in matches if _is_pick(text, each.start(1)) and is_meant(text, *each.span(1))
        }
        return meant & set(self._letters)

    def _named_by_text(self, text: str) -> str | None:
        """An option's text may be a word of any sentence, so one that is named alone need only be meant."""
        is_cut_off = len(text.split()) > _MOST_WORDS_UNFINISHED and text.rstrip()[-1].isalnum()
        if not self._options or is_cut_off:
            return None
        reader = LabelReader(self._options.values())
        option = reader.read(text)
        folded = text.casefold()
        mentions = reader.mentions(folded)
        is_alone = len({mention.label for mention in mentions}) == 1
        if not option and is_alone and all(is_meant(folded, each.start, each.end) for each in mentions):
            option = mentions[0].label
        return self._only({letter for letter, each in self._options.items() if each == option})

    def _only(self, letters: set[str]) -> str | None:
        return next(iter(letters)) if len(letters) == 1 else None


def read_choice(
    output: str, letters: str, options: Mapping[str, str] | None = None, form: ReplyForm | None = None
) -> str | None:
    """See `ChoiceReader`."""
    return ChoiceReader(letters, options or {}, form).read(output)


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


def _markers(text: str) -> Iterator[re.Match[str]]:
    """The letters that may head an option. One that ends a line of words, as in `Vitamin C`, does not."""
    for marker in _MARKER.finditer(text):
        ends_line = text[marker.end() : marker.end() + 1] in ("", "\n")
        if not ends_line or not text[max(0, marker.start() - 2) : marker.start()].rstrip(" ")[-1:].isalnum():
            yield marker


def _letter(marker: re.Match[str]) -> str:
    return (marker[1] or marker[2]).upper()


def _joined(letters: Iterable[str]) -> str:
    return ",".join(sorted({letter.upper() for letter in letters}))
