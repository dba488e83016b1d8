"""The two programs, and their rows. It needs only the standard library, so that GEPA's environment runs it.

A program is `run(prompts, row, llm)`, as burnish has it. Each row has `text` and `answer`.
"""

import json
import math
import random
import re
from collections import Counter, defaultdict

SEARCH_ROWS, TEST_ROWS = 250, 150


class StrategyQA:
    """Write a query, look it up among all the questions' facts, and answer from what was found."""

    metric = "label"

    def __init__(self, data):
        records = _lines(data / "strategyqa" / "questions.jsonl")
        self.prompts = {
            "query": "Write a search query that finds the facts for answering the question.",
            "answer": "Answer the question with the help of the facts. Reply with yes or no.",
        }
        self.search, self.test = _split(
            {record["question"]: "yes" if record["answer"] else "no" for record in records}
        )
        self._index = Index(sorted({fact for record in records for fact in record["facts"]}))

    def run(self, prompts, row, llm):
        query = llm(_chat(prompts["query"], row["text"]), max_tokens=48)
        facts = "\n".join(f"- {fact}" for fact in self._index.search(query))
        return llm(_chat(prompts["answer"], f"Facts:\n{facts}\n\nQuestion: {row['text']}"), max_tokens=96)


class MetaTool:
    """One call, which must pick one of ten confusable tools. The prompts are their descriptions."""

    metric = "tool-call"
    max_tokens = 48

    def __init__(self, data):
        described = json.loads((data / "metatool" / "tools.json").read_bytes())
        self.prompts = {f"tools.{_allowed(name)}": text for name, text in described.items()}
        records = _lines(data / "metatool" / "queries.jsonl")
        self.search, self.test = _split({record["query"]: _allowed(record["tool"]) for record in records})

    def tools(self, prompts):
        return [
            {
                "type": "function",
                "function": {
                    "name": name.removeprefix("tools."),
                    "description": prompts[name],
                    "parameters": {"type": "object", "properties": {}},
                },
            }
            for name in self.prompts
        ]

    def run(self, prompts, row, llm):
        messages = [{"role": "user", "content": row["text"]}]
        return llm(messages, tools=self.tools(prompts), max_tokens=self.max_tokens)


APPS = {"strategyqa": StrategyQA, "metatool": MetaTool}


class Index:
    """BM25, with its usual constants."""

    def __init__(self, texts):
        self._texts = texts
        self._counts = defaultdict(dict)  # of each word, by text
        self._lengths = [len(_words(text)) for text in texts]
        self._usual_length = sum(self._lengths) / len(texts)
        for number, text in enumerate(texts):
            for word, count in Counter(_words(text)).items():
                self._counts[word][number] = count

    def search(self, query, most=5):
        scores = Counter()
        for word in sorted(set(_words(query))):
            holders = self._counts.get(word, {})
            rarity = math.log(1 + (len(self._texts) - len(holders) + 0.5) / (len(holders) + 0.5))
            for number, count in holders.items():
                damping = 1.2 * (0.25 + 0.75 * self._lengths[number] / self._usual_length)
                scores[number] += rarity * count * 2.2 / (count + damping)
        return [self._texts[number] for number, _ in scores.most_common(most)]


def written(text, calls):
    """A reply as the grader reads it. `calls` has each tool call's name and arguments."""
    return json.dumps([{name: json.loads(arguments)} for name, arguments in calls]) if calls else text


def _chat(system, user):
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def _allowed(name):
    """Providers refuse a function whose name has `&`."""
    return name.replace("&", "_and_")


def _words(text):
    return re.findall(r"\w+", text.casefold())


def _lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _split(answers):
    rows = [{"text": text, "answer": answer} for text, answer in answers.items()]
    random.Random(0).shuffle(rows)
    return rows[TEST_ROWS : TEST_ROWS + SEARCH_ROWS], rows[:TEST_ROWS]
