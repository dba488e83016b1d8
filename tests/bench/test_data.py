import hashlib
import io
import json
import tarfile
import threading
from collections import Counter
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import fmean

import pytest

from burnish.bench import sources
from burnish.bench.entropy.style_scores import utility
from burnish.bench.promise.exam_data import AGIEVAL, MMLU
from burnish.core.errors import BurnishError, InputError
from burnish.core.texts import is_chinese


def test_mmlu_has_the_published_rows_in_the_papers_groups(shared):
    rows = Counter()
    for task, group in MMLU.groups.items():
        paper = MMLU.read(shared / "mmlu", task)
        rows[group] += len(paper.rows)
        assert len(paper.shots) == 5
    assert (len(MMLU.groups), rows.total()) == (57, 14_042)
    assert rows == {"Humanities": 4705, "Social Sciences": 3077, "STEM": 3018, "Others": 3242}


def test_agieval_has_the_published_rows_in_the_papers_groups(shared):
    papers = {task: AGIEVAL.read(shared / "agieval", task) for task in AGIEVAL.groups}
    rows = Counter()
    for task, paper in papers.items():
        rows[AGIEVAL.groups[task]] += len(paper.rows)
    assert rows == {"GAOKAO&SAT": 2386, "LSAT": 1009, "GRE&GMAT": 254, "CSE": 1302}
    assert (len(papers["lsat-ar"].shots), len(papers["aqua-rat"].shots)) == (3, 5)
    assert sum(is_chinese(paper.template) for paper in papers.values()) == 7
    assert not is_chinese(papers["gaokao-english"].template)
    assert max(len(shot["question"]) for shot in papers["sat-en-without-passage"].shots) < 400


def test_utility_reproduces_the_published_rows(shared):
    lines = (shared / "noveltybench/gemini-1.5-pro/scores.jsonl").read_text().splitlines()
    rows = [json.loads(line) for line in lines]
    ours = [utility(row["partition"], [row["partition_scores"][n] for n in row["partition"]]) for row in rows]
    assert ours == pytest.approx([row["utility"] for row in rows])
    assert round(fmean(ours), 4) == 2.8658


@pytest.mark.parametrize("content", ["", "a,b,c\n", "question,A,B,C,D,answer\n"])
def test_a_damaged_file_is_named(mmlu, content):
    Path("mmlu/test/anatomy_test.csv").write_text(content)
    with pytest.raises(InputError, match=r"anatomy_test\.csv"):
        MMLU.read(Path("mmlu"), "anatomy")


def test_empty_rows_are_passed_over(mmlu):
    Path("mmlu/test/anatomy_test.csv").write_text("\ufeffWhy?,a,b,c,d,B\r\n \r\n,,,,,\r\n", encoding="utf-8")
    [row] = MMLU.read(Path("mmlu"), "anatomy").rows
    assert row == {"question": "Why?", "options": "A. a\nB. b\nC. c\nD. d", "answer": "B"}


def test_two_copies_of_a_file_are_not_guessed_between():
    for name in ("a", "b"):
        Path(name).mkdir()
        Path(name, "curated.jsonl").touch()
    with pytest.raises(InputError, match="narrower"):
        sources.NOVELTY.find(Path(), "curated.jsonl")


@pytest.fixture
def publisher(tmp_path):
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_a_file_is_downloaded_once(publisher):
    source = replace(sources.NOVELTY, url=publisher)
    with pytest.raises(BurnishError, match=r"404.*--data"):
        source.find(None, "curated.jsonl")
    Path("site/curated.jsonl").write_text('{"prompt": "Name a bird."}')
    assert source.records(None, "curated.jsonl", "prompt") == [{"prompt": "Name a bird."}]
    Path("site/curated.jsonl").unlink()
    assert source.find(None, "curated.jsonl").is_file()


def test_an_archive_must_be_the_pinned_one(publisher, mmlu, monkeypatch, bench):
    with tarfile.open("site/data.tar", "w") as tar:
        tar.add("mmlu", "data")
        tar.addfile(tarfile.TarInfo("../../escaped.csv"), io.BytesIO())
    source = replace(sources.MMLU, url=f"{publisher}/data.tar")
    with pytest.raises(BurnishError, match="not the pinned file"):
        source.find(None, "test/anatomy_test.csv")
    digest = hashlib.sha256(Path("site/data.tar").read_bytes()).hexdigest()
    monkeypatch.setattr(sources, "MMLU", replace(source, sha256=digest))
    assert bench("mmlu", "--tasks", "anatomy,philosophy", "--dry-run")["rows"] == 80
    assert not list(Path().rglob("escaped.csv"))


@pytest.mark.parametrize("task", ["lsat-ar", "sat-math", "aqua-rat"])
def test_any_template_shows_the_passage_where_there_is_one(shared, task):
    def shown(template):
        paper = AGIEVAL.read(shared / "agieval", task, template)
        return [paper.template.format(subject="", **row).strip() for row in (*paper.shots, *paper.rows)]

    assert shown("{question}\n{options}") == shown("{passage}\n{question}\n{options}")
    assert all(own in usual for own, usual in zip(shown("{question}\n{options}"), shown(None), strict=True))


def test_a_template_that_hides_the_question_is_refused(mmlu):
    with pytest.raises(InputError, match="must name"):
        MMLU.read(Path("mmlu"), "anatomy", "<question>\n<options>\nAnswer: <answer>")
