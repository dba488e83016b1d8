import pytest

from burnish.core.errors import InputError
from burnish.task.yaml_file import read_yaml


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "task.yaml").write_bytes(text.encode())
        return read_yaml(tmp_path / "task.yaml")

    return read


@pytest.mark.parametrize(
    "typed", ["No", "1.10", "12:30", "007", "None", "true", "2024-01-02", "=", r"C:\new"]
)
def test_values_stay_as_written(read, typed):
    assert read(f"answer: {typed}\n{typed}: [a]") == {"answer": typed, typed: ["a"]}


def test_only_three_spellings_are_none(read):
    assert read("a:\nb: ~\nc: null\nd: 'null'\ne: ''") == {
        "a": None,
        "b": None,
        "c": None,
        "d": "null",
        "e": "",
    }
    assert read("# nothing yet\n") is None


def test_own_keys_beat_merged_ones_and_the_first_merge_beats_the_second(read):
    text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n"
    assert read(text)["c"] == {"x": "3", "y": "1", "z": "2"}


def test_escapes_that_are_meant_still_work(read):
    assert read(r'{a: "Q:\n{q}\nA:", b: "C:\\new\\t.csv", c: }') == {
        "a": "Q:\n{q}\nA:",
        "b": r"C:\new\t.csv",
        "c": None,
    }


@pytest.mark.parametrize(
    ("second_line", "fix"),
    [
        ("prompt: {question} Be brief.", "single quotes"),
        ("prompt: {question}", "single quotes"),
        ("prompt: {{question}}", "single quotes"),
        ("prompt: Answer: {q}", "single quotes"),
        ("prompt: [INST] Hi", "single quotes"),
        ("prompt: **Be brief**", "single quotes"),
        ("prompt: Follow rule #1", "single quotes"),
        ("prompt: 'It's here'", "apostrophe"),
        (r'data: "C:\Users\me\rows.csv"', "backslash"),
        (r'data: "C:\new\table.csv"', "backslash"),
        (r'data: "sets\train.csv"', "backslash"),
        (r'prompt: "Use \boxed{}"', "backslash"),
        ('prompt: "never closed', "never closed"),
        ("seed: 2", "set twice"),
        ("\tprompt: a", "tab"),
        ("prompt:\xa0a", "no-break"),
        ('prompt:\xa0"Answer: {q}"', "no-break"),
        ("prompt: a\0", "NUL"),
        ("prompt", "colon"),
        ("prompt: !!python/name:os.getcwd", "tag"),
        ("prompt: &loop [*loop]", "no earlier anchor"),
        ("<<: text", "only mappings"),
        ("---", "second document"),
        ("prompt: \x1b", "control character"),
        ("prompt: " + "[" * 200, "nesting"),
    ],
)
def test_a_mistake_gets_one_line_with_its_place_and_fix(read, second_line, fix):
    with pytest.raises(InputError, match=rf"^task.yaml, line 2\b.*{fix}.*\Z"):
        read(f"seed: 1\n{second_line}\nmodel: m\n")


@pytest.mark.parametrize(("copies", "limit"), [(9, "aliases"), (1, "nesting")])
def test_aliases_count_as_what_they_stand_for(read, copies, limit):
    levels = [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * copies}]" for n in range(70)]
    with pytest.raises(InputError, match=limit):
        read("\n".join(["a0: &a0 x", *levels]))
