"""The manual MMLU prompt in probability mode, against lm-eval's Hugging Face back end: answers and time.

python benchmarks/lm_eval_parity.py --data ../shared/data/mmlu --lm-eval VENV/bin/lm_eval

lm-eval reads the publisher's files and builds its prompts by itself. It is given only our template.
"""

import argparse
import json
import os
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from burnish.bench.experiment import LEDGER
from burnish.bench.promise.exam_data import read_mmlu

QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1", "HF_DATASETS_OFFLINE": "1"}


def timed(command, **environment):
    """The whole process, start-up included: seconds on the clock, and of the processors."""

    def clocks():
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic(), used.ru_utime + used.ru_stime

    before = clocks()
    subprocess.run(
        list(map(str, command)), env=os.environ | QUIET | environment, stdout=sys.stderr, check=True
    )
    return {
        name: round(end - start, 1)
        for name, start, end in zip(("seconds", "cpu"), before, clocks(), strict=True)
    }


def ours(options, folder):
    flags = ["--data", options.data, "--model", f"local:{options.model}", "--tasks", options.tasks]
    flags += ["--methods", "manual+probability", "--limit", options.limit, "--no-cache", "--out", folder]
    took = timed([sys.executable, "-m", "burnish", "bench", "mmlu", *flags])
    with closing(sqlite3.connect(folder / LEDGER)) as ledger:
        cells = [
            json.loads(value)["result"]
            for (value,) in ledger.execute("SELECT value FROM notes ORDER BY rowid")
        ]
    return took, [cell["answers"] for cell in cells], [cell["scores"] for cell in cells]


def theirs(options, folder):
    folder.mkdir()
    tasks = options.tasks.split(",")
    for task in tasks:
        paper = read_mmlu(options.data, task)
        files = {part: str(options.data.resolve() / part / f"{task}_{part}.csv") for part in ("dev", "test")}
        columns = ["question", "a", "b", "c", "d", "answer"]
        config = {
            "task": f"own_{task}",
            "dataset_path": "csv",
            "dataset_kwargs": {"data_files": files, "column_names": columns, "keep_default_na": False},
            "test_split": "test",
            "fewshot_split": "dev",
            "fewshot_config": {"sampler": "first_n"},
            "output_type": "multiple_choice",
            "description": paper.template.partition("{question}")[0].format(subject=paper.subject),
            "doc_to_text": "{{question.strip()}}\nA. {{a}}\nB. {{b}}\nC. {{c}}\nD. {{d}}\nAnswer:",
            "doc_to_choice": list("ABCD"),
            "doc_to_target": "{{'ABCD'.index(answer)}}",
            "metric_list": [{"metric": "acc"}],
        }
        (folder / f"{task}.yaml").write_text(json.dumps(config))
    flags = ["--model", options.backend, "--model_args", f"pretrained={options.model}", "--device", "cpu"]
    flags += ["--include_path", folder, "--tasks", ",".join(f"own_{task}" for task in tasks)]
    flags += ["--num_fewshot", 5, "--limit", options.limit, "--log_samples", "--output_path", folder]
    took = timed([options.lm_eval, *flags], HF_DATASETS_CACHE=str(folder / "cache"))
    files = [next(folder.rglob(f"samples_own_{task}_*")) for task in tasks]
    rows = [
        sorted(map(json.loads, file.read_text().splitlines()), key=lambda row: row["doc_id"])
        for file in files
    ]
    weights = [[[float(each[0]) for each in row["filtered_resps"]] for row in task] for task in rows]
    return took, weights, [[row["acc"] for row in task] for task in rows]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--lm-eval", default="lm_eval")
    parser.add_argument("--backend", default="hf")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--tasks", default="computer_security,philosophy,sociology")
    parser.add_argument("--limit", type=int, default=50)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        our_time, answers, our_scores = ours(options, Path(folder, "ours"))
        their_time, weights, their_scores = theirs(options, Path(folder, "theirs"))
    # How far below its own choice lm-eval puts ours, in log-probability. It often ties, in 16 bits.
    gaps = [
        max(row) - (row["ABCD".index(answer)] if answer else min(row))
        for task in zip(answers, weights, strict=True)
        for answer, row in zip(*task, strict=True)
    ]
    found = {"model": options.model, "tasks": options.tasks.split(","), "rows": len(gaps)}
    found["burnish"] = our_time | {"right": [sum(task) for task in our_scores]}
    found["lm_eval"] = their_time | {"right": [sum(task) for task in their_scores]}
    found |= {"same_choice": gaps.count(0), "gaps": sorted(round(gap, 3) for gap in gaps if gap)}
    found["times_as_fast"] = {clock: round(their_time[clock] / our_time[clock], 1) for clock in our_time}
    print(json.dumps(found, indent=1))


if __name__ == "__main__":
    main()
