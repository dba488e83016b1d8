import json
from pathlib import Path

import nbformat
import pytest
import world
from nbclient import NotebookClient
from server import Server, prompt_of

from burnish import InputError
from burnish.core.results import Answered, Details, Pair

NOTEBOOK = Path(__file__).parents[2] / "examples" / "notebook.ipynb"


def test_the_example_notebook_runs(tmp_path, monkeypatch):
    def reply(body):
        text = prompt_of(body)
        if "<prompt>" in text:
            return world.handler(body)
        return "shipping" if world.chance(text) < 0.5 else "billing"

    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(tmp_path / name))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    [naming] = [cell for cell in notebook.cells if cell.source == "MODEL = None"]
    with Server(reply) as server:
        naming.source = f"MODEL = {server.model!r}"
        NotebookClient(notebook, timeout=300, record_timing=False).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    [report] = [each for each in shown if each.get("text/plain", "").startswith("Result(")]
    [saved] = tmp_path.glob("burnish-runs/*/result.json")
    assert f"on {json.loads(saved.read_text('utf-8'))['test']['rows']} held-out rows" in report["text/html"]
    assert "optimized_score" in shown[-2]["text/plain"]


def test_the_repr_is_one_short_line(labelled):
    test = labelled.test
    assert repr(labelled) == (
        f"Result(verdict='better', gain={round(test.gain, 3)}, rows={test.rows}, "
        f"run_dir={labelled.run_dir!r})"
    )


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_the_frame_agrees_with_the_verdict(labelled, library):
    frame, test = labelled.to_frame(library), labelled.test
    assert type(frame).__module__.startswith(library)
    assert len(frame) == test.rows
    means = [frame[name].mean() for name in ("original_score", "optimized_score", "gain")]
    assert means == pytest.approx([test.original, test.optimized, test.gain])


def test_the_frame_holds_each_model(labelled):
    both = labelled.model_copy(update={"models": [labelled.model_copy(update={"model": m}) for m in "ab"]})
    assert both.to_frame().model.value_counts().to_dict() == dict.fromkeys("ab", labelled.test.rows)


def test_a_judged_frame_has_entropy(judged):
    assert judged.to_frame().optimized_entropy.mean() == pytest.approx(judged.entropy.after)


def test_what_is_missing_stays_missing(labelled):
    lost = Answered(outputs=(), score=None)
    pairs = [Pair(row=1, input="007", target=None, before=lost, after=lost)]
    frame = labelled.model_copy(update={"details": Details(pairs=pairs)}).to_frame()
    assert frame.input[0] == "007"
    assert frame[["target", "original_output", "original_score", "gain"]].isna().all(axis=None)
    empty = labelled.model_copy(update={"details": Details()}).to_frame()
    assert (len(empty), list(empty)) == (0, list(frame))


def test_a_missing_library_is_named(labelled, monkeypatch):
    monkeypatch.setattr("burnish.run.result.find_spec", lambda name: None)
    with pytest.raises(InputError, match="pip install pandas"):
        labelled.to_frame()
