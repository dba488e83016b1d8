"""The original's instructions, listed labels and wrappers stay, unless rows show one to do harm."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from burnish.core.prompts import Prompts
from burnish.core.results import GuardCheck
from burnish.evaluation.guards.guard import Guard
from burnish.evaluation.guards.sentences import Sentence, is_kept, sentences
from burnish.evaluation.outcome import Paired, scores_of
from burnish.evaluation.stats import paired_interval
from burnish.scoring.answers.extract import fold, whole, words
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

# A prompt's opening says what the task is, which the rows test. With one of these words it is a rule too.
_BINDING = re.compile(
    r"\b(?:never|always|must|only|if|unless|when|not|no|except|exactly|json)\b|n't\b|必须|不|只|如果",
    re.IGNORECASE,
)
# What stays even where the prompt is to be shortened: duties, bans, conditions and the form of reply.
_HARD = re.compile(
    r"\b(?:never|always|must|only|exactly|if|unless|except|avoid|forbidden|prohibited|json)\b"
    r"|\b(?:do|should|may)(?: not|n['’]t)\b|^\W*(?:when|whenever|no|reply|respond|answer|return|output)\b"
    r"|必须|不要|不得|禁止|绝不|只|如果",
    re.IGNORECASE,
)
_HEADS_RULES = re.compile(r"\b(?:rules?|constraints?|requirements?|format)\b", re.IGNORECASE)
_HEADS_BANS = re.compile(r"\b(?:never|not|avoid|forbidden|prohibited)\b|n['’]t", re.IGNORECASE)
BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s")
_PERSONA = re.compile(r"you(?: are|'re) (?:an?|the)\b", re.IGNORECASE)
_LIST_ITEM = r"""["'`]?[\w&+-]+["'`]?"""
_LIST = re.compile(rf"{_LIST_ITEM}(?:(?:\s*[,|/、]\s*(?:or |and )?|\s+or\s+|\n\s*[-*•]\s*){_LIST_ITEM})+")
_OPENER = re.compile(r"(<[A-Za-z][\w-]*(?: [^<>\n]*)?>|```\w*|\"\"\"|''')\s*\Z")
_CLOSER = re.compile(r"\s*(</[A-Za-z][\w-]*>|```|\"\"\"|''')")
_MOST_ON_PURPOSE = 3  # a rewrite that loses more instructions was careless, and is no hint of harm
_EXPERIMENTS = 2  # in a round
_FEWEST_WORDS = 3  # a shorter line, such as a heading or "Answer:", is layout


class RulesGuard(Guard):
    name = "rules"

    def __init__(self, task: Task, scorer: Scorer) -> None:
        super().__init__(task, scorer)
        self._original = sentences(self._text(task.prompts))
        self._dropped: Counter[str] = Counter()  # how often a proposal left out each instruction
        self._tried: set[str] = set()
        self._harmful: set[str] = set()
        limit = task.settings.max_length
        self._shorter_wanted = bool(limit and limit < len(words(task.wording(task.prompts))))

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        if not (self._instructions or self._listed_labels or self._wrappers(self.task.prompts)):
            return None
        lost = self.lost(prompts)
        if not lost:
            return self.held("The original's instructions, labels and wrappers are all there.")
        listed = "; ".join(map(repr, lost))
        if self._shorter_wanted:
            return self.held(f"Left out, to meet --max-length: {listed}.", notable=True)
        if set(lost) <= self._harmful or self._only_change_helps(prompts, lost, pairs):
            return self.held(f"Left out, because rows show harm: {listed}.", notable=True)
        return self.failed(f"Left out, though no rows show harm: {listed}.")

    def objection(self, prompts: Prompts, pairs: Sequence[Paired]) -> str | None:
        return None if set(self.lost(prompts)) <= self._harmful else super().objection(prompts, pairs)

    def mend(self, prompts: Prompts) -> Prompts:
        """Put back the instructions that a rewrite lost."""
        if self._shorter_wanted or self._left_off_list(prompts):
            return prompts
        for name in self.task.editable:
            own = sentences(self.task.prompts[name])
            missing = [
                each
                for each in self._lost_sentences(prompts)
                if each in own and each.text not in self._harmful and not self._needs_its_place(each, name)
            ]
            if len(missing) <= _MOST_ON_PURPOSE:
                self._dropped.update(each.text for each in missing if self._can_go(each))
            if missing:
                prompts = prompts.with_text(
                    name, self._with_lines(prompts[name], [each.text for each in missing])
                )
        return prompts

    def fault(self, prompts: Prompts) -> str | None:
        if torn := self._wrappers(self.task.prompts) - self._wrappers(prompts):
            return f"took the placeholder out of {min(torn)}"
        if not self._shorter_wanted and (label := self._left_off_list(prompts)):
            return f"lost the label {label}"
        return None

    def lost(self, prompts: Prompts) -> list[str]:
        """What the original has and these prompts lack."""
        lost = [each.text for each in self._lost_sentences(prompts)]
        return lost + sorted(self._wrappers(self.task.prompts) - self._wrappers(prompts))

    def experiments(self, prompts: Prompts) -> list[Prompts]:
        """These prompts without each instruction that the optimizer wanted to drop, once for each."""
        found: list[Prompts] = []
        for instruction, _ in self._dropped.most_common():
            without = Prompts({name: _without(text, instruction) for name, text in prompts.items()})
            if instruction not in self._tried and without != prompts and len(found) < _EXPERIMENTS:
                self._tried.add(instruction)
                found.append(without)
        return found

    def allow(self, experiment: Prompts) -> None:
        self._harmful.update(self.lost(experiment))

    @cached_property
    def _instructions(self) -> list[Sentence]:
        found, opening = [], True
        for sentence in self._original:
            if self.task.template.names(sentence.text) and len(sentence.stems) < _FEWEST_WORDS + 1:
                continue  # a placeholder with its caption
            binding = bool(_BINDING.search(sentence.text))
            if _PERSONA.match(sentence.text) and not binding:
                continue
            if binding or (not opening and len(words(sentence.text)) >= _FEWEST_WORDS):
                found.append(sentence)
            opening = False
        return found

    @cached_property
    def _listed_labels(self) -> list[str]:
        """The rows' labels that the original names, and whatever else it lists among them."""
        text, known = self._text(self.task.prompts), set(map(fold, self.scorer.named_labels))
        labels = [label for label in self.scorer.named_labels if _names(text, label)]
        for listing in _LIST.findall(text) if known else ():
            items = [item for item in re.findall(r"[\w&+-]*\w[\w&+-]*", listing) if item not in ("or", "and")]
            if sum(fold(item) in known for item in items) >= 2:
                labels += [item for item in items if not any(_names(label, item) for label in labels)]
        return labels

    def _lost_sentences(self, prompts: Prompts) -> list[Sentence]:
        """The instructions that went, and the first sentence that names each label that went."""
        text = self._text(prompts)
        new = sentences(text)
        lost = [each for each in self._instructions if not is_kept(each, self._original, new)]
        for label in self._listed_labels:
            if not _names(text, label):
                lost += [each for each in self._original if _names(each.text, label)][:1]
        return [each for each in dict.fromkeys(self._original) if each in lost]

    def _left_off_list(self, prompts: Prompts) -> str | None:
        """A label that went, though others are still named. Putting the old list back would give two."""
        text = self._text(prompts)
        missing = [label for label in self._listed_labels if not _names(text, label)]
        return missing[0] if 0 < len(missing) <= len(self._listed_labels) - 2 else None

    def _needs_its_place(self, sentence: Sentence, name: str) -> bool:
        """Whether it stands in a template's logic or a list of bans. Put back alone, it would mislead."""
        text = self.task.prompts[name]
        if sentence in _items_under(_HEADS_BANS, text):
            return True
        start = text.find(sentence.text)
        later = [slot for slot in self.task.template.names(text) if slot.start >= start]
        own = [slot for slot in later if slot.start < start + len(sentence.text)]
        return any(slot.within for slot in later[:1]) or not all(slot.prints for slot in own)

    def _can_go(self, sentence: Sentence) -> bool:
        """Whether the prompt would still take its input, and name its labels, without this sentence."""
        rest = _without(self._text(self.task.prompts), sentence.text)
        names_labels = all(_names(rest, label) for label in self._listed_labels)
        return names_labels and not self.task.template.names(sentence.text)

    def _wrappers(self, prompts: Prompts) -> set[str]:
        """The tags or fence around each placeholder, with the placeholder."""
        found = set()
        for text in prompts.values():
            for slot in self.task.template.inputs(text):
                if wrapper := _wrapper(text, slot.start, slot.end):
                    found.add(f"{wrapper[0]}{slot.spelling}{wrapper[1]}")
        return found

    def _with_lines(self, text: str, lines: list[str]) -> str:
        """With the lines before the inputs' paragraph, or at the top if that is the first."""
        # The rewrite has its own placeholders, and a second would send the input twice.
        for slot in self.task.template.inputs("\n".join(lines)):
            lines = [line.replace(slot.spelling, "the input") for line in lines]
        block, inputs = "\n".join(lines), self.task.template.inputs(text)
        if not inputs:
            return f"{text}\n{block}"
        paragraph = text.rfind("\n\n", 0, inputs[0].start)
        if paragraph < 0:
            return f"{block}\n{text}"
        return f"{text[:paragraph]}\n{block}{text[paragraph:]}"

    def _only_change_helps(self, prompts: Prompts, lost: list[str], pairs: Sequence[Paired]) -> bool:
        """Whether one instruction went, nothing else changed, and the rows prove a gain."""
        rest = [each for each in self._original if each.text not in lost]
        if len(lost) > 1 or list(sentences(self._text(prompts))) != rest or not pairs:
            return False
        before, after = scores_of(pair.before for pair in pairs), scores_of(pair.after for pair in pairs)
        return paired_interval(before, after)[0] > 0

    def _text(self, prompts: Prompts) -> str:
        return "\n".join(prompts.values())


class ShorteningGuard(RulesGuard):
    """For a prompt that is meant to get shorter. Explanations may go, but not rules, labels or wrappers."""

    def __init__(self, task: Task, scorer: Scorer) -> None:
        super().__init__(task, scorer)
        self._shorter_wanted = False  # so that --max-length lets no rule go either

    def check(self, prompts: Prompts, pairs: Sequence[Paired]) -> GuardCheck | None:
        check = super().check(prompts, pairs)
        new = sentences(self._text(prompts))
        gone = sum(not is_kept(each, self._original, new) for each in self._original)
        if not gone or (check and not check.held):
            return check
        told = f"{gone} of the original's {len(self._original)} sentences"
        return self.held(f"The hard rules are kept. Left out or reworded: {told}.", notable=True)

    @cached_property
    def _instructions(self) -> list[Sentence]:
        return [rule for text in self.task.prompts.values() for rule in hard_rules_in(text)]


def hard_rules_in(text: str) -> list[Sentence]:
    """The sentences that bind by their own words, and the lists under a line such as "Rules:"."""
    listed = _items_under(_HARD, text) + _items_under(_HEADS_RULES, text)
    return [each for each in sentences(text) if _HARD.search(each.text) or each in listed]


def _items_under(heading: re.Pattern[str], text: str) -> list[Sentence]:
    """The sentences of each list whose heading has this pattern."""
    items: list[Sentence] = []
    is_under = False
    for line in filter(str.strip, text.splitlines()):
        if not BULLET.match(line):
            is_heading = line.startswith("#") or line.rstrip("* ").endswith(":")
            is_under = is_heading and bool(heading.search(line))
        elif is_under:
            items += sentences(line)
    return items


def _names(text: str, label: str) -> bool:
    folded = fold(label)
    return bool(re.search(whole(folded, re.escape(folded)), fold(text)))


def _without(text: str, sentence: str) -> str:
    """With its line, if it has one to itself."""
    quoted = re.escape(sentence)
    return re.sub(rf"(?m)^[ \t]*{quoted}[ \t]*\n|{quoted}[ \t]*", "", text).rstrip()


def _wrapper(text: str, start: int, end: int) -> tuple[str, str] | None:
    """The nearest tags or fence that enclose this stretch."""
    opener, closer = _OPENER.search(text, max(0, start - 200), start), _CLOSER.match(text, end)
    if opener and closer:
        return opener[1], closer[1]
    for tag in reversed(re.findall(r"<([A-Za-z][\w-]*)>", text[:start])):
        still_open = text.rfind(f"<{tag}>", 0, start) > text.rfind(f"</{tag}>", 0, start)
        if still_open and f"</{tag}>" in text[end:]:
            return f"<{tag}>", f"</{tag}>"
    return ("```", "```") if text.count("```", 0, start) % 2 and "```" in text[end:] else None
