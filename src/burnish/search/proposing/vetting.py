"""Reads a proposal out of the optimizer's reply, repairs what is safe to, and finds what rules it out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from burnish.core.messages import Reply
from burnish.core.prompts import Prompts
from burnish.core.rows import Row
from burnish.evaluation.guards.guard import Guard
from burnish.programs.program import Program
from burnish.providers.reasoning import strip_reasoning
from burnish.scoring.answers.extract import words
from burnish.scoring.scorer import Scorer
from burnish.task.task import Task

CUT_OFF = "cut off at the optimizer's output cap"
REPEAT = "repeats another"
_FENCED = re.compile(r"^(`{3,})[\w-]*[ \t]*\n(.*)\n\1[ \t]*$", re.DOTALL | re.MULTILINE)
_WANTS_A_PROMPT = re.compile(
    r"\b(?:(?:re)?write|provide|create|give) (?:an?|the|this) (?:\w+ )?prompt\b", re.I
)
GAP = "\0"  # in our own wording, where a value goes
_FEWEST_OF_OURS = 7  # words around such gaps, for a sentence to be known as ours
_RUN = 8  # this many words in a row from one example are a copy


class Rejected(Exception):
    """Why a proposal is dropped."""


def read_proposal(reply: Reply, original: str) -> str:
    if not reply.answered:
        raise Rejected(f"the optimizer's call failed: {reply.text}")
    text = strip_reasoning(reply.text)
    # The last pair of tags, since prose before it may name the tags or quote the old prompt.
    opened = text.find("<prompt>") if "<prompt>" in original else text.rfind("<prompt>")
    closed = text.rfind("</prompt>")
    if reply.status == "truncated" and not 0 <= opened < closed:
        raise Rejected(CUT_OFF)
    if opened >= 0:
        text = text[opened + len("<prompt>") : closed if closed > opened else None].strip()
        fenced = None if original.startswith("```") else _FENCED.fullmatch(text)
    elif not (fenced := _FENCED.search(text)) or len(fenced[0]) < len(text) / 2:
        raise Rejected("no <prompt> tags in the reply")
    if not (text := fenced[2].strip() if fenced else text):
        raise Rejected("empty")
    return text


class Vetting:
    def __init__(self, task: Task, program: Program, scorer: Scorer, guards: Sequence[Guard] = ()) -> None:
        self._guards = guards
        self._task = task
        self._program = program
        self._shown: set[Row] = set()
        self._passages: set[tuple[str, ...]] = set()
        self._passage_lengths: set[int] = set()
        # What several rows share, or the original prompt says, is the task's wording and not an example's.
        counts = Counter(run for row in task.rows[:200] for run in _runs(row.input[:2000]))
        self._common = {run for run, count in counts.items() if count > 2}
        self._original = " ".join(words(" ".join(task.prompts.values())))
        for prompt in scorer.sample_rewrite:  # only its first sentence, since the rest suits real tasks too
            self._forbid(_runs(re.split("[.?]", prompt)[0]))
        told = f"{self._original} {task.settings.requirements}"
        self._about_prompts = "prompt" in told.lower() or not self._original
        self._wordings: set[str] = set()
        self._ours: set[tuple[str, ...]] = set()
        self._our_sentences: set[re.Pattern[str]] = set()

    def asking(self, wording: str) -> None:
        """Note our own words to the optimizer, which a weak one gives back as its prompt."""
        if wording in self._wordings:
            return
        self._wordings.add(wording)
        self._ours |= {run for run in _runs(wording) if " ".join(run) not in self._original}
        for sentence in re.split(r"[.:?]\s|\n", wording):
            pieces = [" ".join(words(piece)) for piece in sentence.split(GAP)]
            if len(pieces) > 1 and len(words(sentence)) >= _FEWEST_OF_OURS:
                pattern = re.compile(".{1,80}".join(map(re.escape, pieces)))
                if not pattern.search(self._original):
                    self._our_sentences.add(pattern)

    def showing(self, rows: Iterable[Row]) -> None:
        """Note rows that the optimizer is about to see, and so could copy."""
        for row in set(rows) - self._shown:
            self._shown.add(row)
            self._forbid(_runs(row.input[:2000]) | _runs(row.target or "", _RUN))

    def _forbid(self, runs: set[tuple[str, ...]]) -> None:
        own = {run for run in runs - self._common if " ".join(run) not in self._original}
        self._passages |= own
        self._passage_lengths.update(map(len, own))

    def repair(self, text: str, part: str) -> str:
        """`text` with its placeholders spelt as in the original. Raises if they differ, or if it copies."""
        template = self._task.template
        original = self._task.prompts[part]
        if original and not text:
            raise Rejected("empty")
        text = template.respell(original, text)
        if difference := template.difference(original, text):
            raise Rejected(difference)
        if copied := self.copied(text):
            raise Rejected(copied)
        return text

    def copied(self, text: str) -> str | None:
        """What the text has taken from the optimizer's request, if anything."""
        meta = _WANTS_A_PROMPT.search(text) and not self._about_prompts
        said = words(text)
        echoes = any(pattern.search(" ".join(said)) for pattern in self._our_sentences)
        if meta or echoes or not self._ours.isdisjoint(_runs(text)):
            return "repeats the request for a prompt"
        for length in self._passage_lengths:
            if not self._passages.isdisjoint(_windows(said, length)):
                return "copies an example"
        return None

    def mend(self, prompts: Prompts) -> Prompts:
        """With what the guards can put right in the text: lost rules are back, and personal details gone."""
        for guard in self._guards:
            prompts = guard.mend(prompts)
        return prompts

    def check(self, prompts: Prompts) -> None:
        """Hold a whole candidate to its program, the original's tags, the guards, locks and length cap."""
        task, settings = self._task, self._task.settings
        for find_fault in (self._program.fault, task.fault, *(guard.fault for guard in self._guards)):
            if fault := find_fault(prompts):
                raise Rejected(fault)
        for name in task.editable:
            for passage in settings.lock:
                if passage in task.prompts[name] and passage not in prompts[name]:
                    raise Rejected("changed a locked passage")
        if settings.max_length and len(words(task.wording(prompts))) > settings.max_length:
            raise Rejected(f"longer than {settings.max_length} words")


def _runs(text: str, shortest: int = 5) -> set[tuple[str, ...]]:
    said = words(text)
    length = min(len(said), _RUN)
    return set(_windows(said, length)) if length >= shortest else set()


def _windows(said: Sequence[str], length: int) -> Iterator[tuple[str, ...]]:
    return zip(*(said[start:] for start in range(length)), strict=False)
