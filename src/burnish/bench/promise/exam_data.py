"""MMLU's and AGIEval's tasks, in the papers' groups, each with its shots and its manual template."""

import ast
import csv
import io
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from burnish.bench import sources
from burnish.core.errors import InputError
from burnish.data.files import read_text
from burnish.task.template import slots

Question = dict[str, str]


class Paper(NamedTuple):
    """One task of an exam."""

    subject: str
    template: str
    shots: list[Question]
    rows: list[Question]


class Exam(NamedTuple):
    name: str
    groups: Mapping[str, str]  # of each task
    reader: Callable[[Path | None, str], Paper]

    def read(self, data: Path | None, task: str, template: str | None = None) -> Paper:
        """Under its manual template, or another. If that names no passage, the question begins with it."""
        paper = self.reader(data, task)
        if template is None:  # a passage has its own line only if all have one, so that none is left empty
            template = "{passage}\n" * all(row.get("passage") for row in paper.rows) + "{question}"
            template = paper.template.replace("{question}", template)
        names = {slot.key for slot in slots(template)}
        if not {"question", "options"} <= names:
            raise InputError(
                "The template must name {question} and {options}, and then {answer} for the shots' answers. "
                "It may also name {subject} and {passage}."
            )

        def fit(question: Question) -> Question:
            rest = {name: text for name, text in question.items() if name != "passage"}
            passage = question.get("passage", "")
            if "passage" in names:
                return {"passage": passage} | rest
            return rest | {"question": f"{passage}\n{rest['question']}".strip()}

        return Paper(paper.subject, template, list(map(fit, paper.shots)), list(map(fit, paper.rows)))


_MMLU = {
    "Humanities": """formal_logic high_school_european_history high_school_us_history
        high_school_world_history international_law jurisprudence logical_fallacies moral_disputes
        moral_scenarios philosophy prehistory professional_law world_religions""",
    "Social Sciences": """econometrics high_school_geography high_school_government_and_politics
        high_school_macroeconomics high_school_microeconomics high_school_psychology human_sexuality
        professional_psychology public_relations security_studies sociology us_foreign_policy""",
    "STEM": """abstract_algebra astronomy college_biology college_chemistry college_computer_science
        college_mathematics college_physics computer_security conceptual_physics electrical_engineering
        elementary_mathematics high_school_biology high_school_chemistry high_school_computer_science
        high_school_mathematics high_school_physics high_school_statistics machine_learning""",
    "Others": """anatomy business_ethics clinical_knowledge college_medicine global_facts human_aging
        management marketing medical_genetics miscellaneous nutrition professional_accounting
        professional_medicine virology""",
}
_AGIEVAL = {
    "GAOKAO&SAT": {
        "sat-math": "SAT mathematics",
        "sat-en": "SAT reading",
        "sat-en-without-passage": "SAT reading",
        "gaokao-english": "Gaokao English",
        "gaokao-chinese": "高考语文",
        "gaokao-geography": "高考地理",
        "gaokao-history": "高考历史",
        "gaokao-biology": "高考生物",
        "gaokao-chemistry": "高考化学",
        "gaokao-mathqa": "高考数学",
    },
    "LSAT": {
        "lsat-ar": "LSAT analytical reasoning",
        "lsat-lr": "LSAT logical reasoning",
        "lsat-rc": "LSAT reading comprehension",
    },
    "GRE&GMAT": {"aqua-rat": "GRE and GMAT algebra"},
    "CSE": {"logiqa-en": "civil service exam logic", "logiqa-zh": "公务员考试逻辑推理"},
}
_ENGLISH = "Each question below is on {subject}, and is followed by the letter of its right option.\n\n"
_CHINESE = "下面是{subject}的选择题，每道题后面是正确选项的字母。\n\n"


def read_mmlu(data: Path | None, task: str) -> Paper:
    def questions(part: str) -> list[Question]:
        rows = _csv(path := sources.MMLU.find(data, f"{part}/{task}_{part}.csv"))
        for number, cells in enumerate(rows, 1):
            if len(cells) != 6 or cells[5].strip() not in ("A", "B", "C", "D"):
                raise InputError(
                    f"{path}, row {number}: expected a question, four options and a letter, between commas, "
                    "and no header. Use the file as it was published."
                )
        return [
            {
                "question": question.strip(),
                "options": "\n".join(map("{}. {}".format, "ABCD", options, strict=False)),
                "answer": answer.strip(),
            }
            for question, *options, answer in rows
        ]

    template = _ENGLISH + "{question}\n{options}\nAnswer: {answer}"
    return Paper(task.replace("_", " "), template, questions("dev"), questions("test"))


def read_agieval(data: Path | None, task: str) -> Paper:
    subject = next(subjects[task] for subjects in _AGIEVAL.values() if task in subjects)
    records = sources.AGIEVAL.records(data, f"v1/{task}.jsonl", "passage", "question", "options", "label")

    def question(record: Mapping[str, Any], options: list[str]) -> Question:
        passage = "" if task == "sat-en-without-passage" else (record["passage"] or "").strip()
        text = {"passage": passage, "question": record["question"].strip()}
        return text | {"options": " ".join(options), "answer": record["label"]}

    try:
        rows = [question(record, json.loads(record["options"])) for record in records]
        shots = [question(shot, shot["options"]) for shot in _agieval_shots(data, task)]
    except (ValueError, SyntaxError, LookupError, TypeError, AttributeError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"The files of {task} are not in the layout of AGIEval v1 ({error!r:.80})."
        ) from None
    header, cue = (_ENGLISH, "Answer: ") if subject.isascii() else (_CHINESE, "答案：")
    return Paper(subject, header + "{question}\n{options}\n" + cue + "{answer}", shots, rows)


def _agieval_shots(data: Path | None, task: str) -> list[dict[str, Any]]:
    """A column for each task. Its cells are by turns a question, as a Python literal, and an explanation."""
    header, *rows = _csv(sources.AGIEVAL.find(data, "few_shot_prompts.csv"))
    column = header.index(task.removesuffix("-without-passage"))
    return [ast.literal_eval(row[column]) for row in rows[::2] if row[column]]


def _csv(path: Path) -> list[list[str]]:
    try:
        rows = [row for row in csv.reader(io.StringIO(read_text(path))) if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path} is not valid CSV ({error}). Use the file as it was published.") from None
    if not rows:
        raise InputError(f"{path} is empty. Use the file as it was published.")
    return rows


MMLU = Exam("MMLU", {task: group for group, tasks in _MMLU.items() for task in tasks.split()}, read_mmlu)
AGIEVAL = Exam("AGIEval", {task: group for group, tasks in _AGIEVAL.items() for task in tasks}, read_agieval)
