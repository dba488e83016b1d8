"""The head-to-head's tasks: a seed prompt that a careful person might write, and fixed rows."""

import json
import random
from pathlib import Path
from typing import NamedTuple

from benchmarks import tasks

SEARCH_ROWS, TEST_ROWS = 250, 150


class Task(NamedTuple):
    instruction: str
    metric: str
    max_tokens: int
    search: list[dict[str, str]]  # each has `text` and `answer`
    test: list[dict[str, str]]


def banking77(data: Path) -> Task:
    folder = data / "banking77"
    instruction = (folder / "top_up_seed.txt").read_text("utf-8").strip()
    search, test = (
        [{"text": row["text"], "answer": row["intent"]} for row in _lines(folder / f"top_up_{side}.jsonl")]
        for side in ("search", "test")
    )
    return Task(instruction, "label", 24, search, test)


def snips(data: Path) -> Task:
    records = _lines(data / "snips" / "BookRestaurant.jsonl")
    slots = sorted({slot for record in records for slot in record["slots"]})
    instruction = (
        "Extract the details of this restaurant booking request. Reply with only a JSON object. "
        "Copy each value from the request as a string, and leave out keys that it does not mention. "
        f"The keys are: {', '.join(slots)}."
    )
    pairs = {record["text"]: json.dumps(record["slots"], ensure_ascii=False) for record in records}
    return Task(instruction, "json", 128, *_split(pairs))


def object_counting(data: Path) -> Task:
    instruction = 'Answer the counting question. End your reply with "Answer:" and the number.'
    return Task(instruction, "number", 256, *_split(_bbh(data, "object_counting")))


def trec(data: Path) -> Task:
    task = tasks.load(data, "trec")
    instruction = f"{task.instruction} Reply with that one word."
    return Task(instruction, "label", 16, *_split({row["text"]: row["answer"] for row in task.rows}))


def disambiguation_qa(data: Path) -> Task:
    instruction = (
        'Answer the multiple-choice question. End your reply with "Answer:" and the option\'s letter.'
    )
    return Task(instruction, "choice", 192, *_split(_bbh(data, "disambiguation_qa")))


TASKS = {task.__name__: task for task in (banking77, snips, object_counting, trec, disambiguation_qa)}


def _lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _bbh(data, name):
    examples = json.loads((data / "bbh" / f"{name}.json").read_bytes())["examples"]
    return {example["input"]: example["target"] for example in examples}


def _split(answers):
    """The search rows and the test rows, from each text's answer."""
    rows = [{"text": text, "answer": answer} for text, answer in answers.items()]
    random.Random(0).shuffle(rows)
    return rows[TEST_ROWS : TEST_ROWS + SEARCH_ROWS], rows[:TEST_ROWS]
