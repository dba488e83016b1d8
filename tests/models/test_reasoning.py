import pytest

from burnish.providers.reasoning import strip_reasoning


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("<think>hm</think>\n\nParis", "Paris"),
        ("\n <think>a</think><think>b</think>Paris", "Paris"),
        ("hm, France</think>\nParis", "Paris"),
        ("<think>hm</think>", ""),
        ("<think>a</think><think>b", ""),
        ("<think>a</think>Reason in <think></think> tags.", "Reason in <think></think> tags."),
    ],
)
def test_thinking_is_removed(text, answer):
    assert strip_reasoning(text) == answer


@pytest.mark.parametrize("text", ["", "  indented\n", "<prompt>Use <think>...</think> first.</prompt>"])
def test_an_answer_is_kept_as_written(text):
    assert strip_reasoning(text) == text


def test_thinking_that_never_ends_is_no_answer():
    assert strip_reasoning("<think>Maybe the prompt should") == ""


def test_a_verdict_inside_thinking_is_not_the_verdict():
    assert strip_reasoning('<think>{"winner":"A"} no, wait</think>{"winner":"B"}') == '{"winner":"B"}'
