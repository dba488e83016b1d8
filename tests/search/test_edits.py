import pytest

from burnish.search.proposing.edits import apply_edits, read_edits
from burnish.task.template import Template


def edited(text, reply):
    return apply_edits(text, read_edits(reply), Template(columns={"text": "text"}))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sort it.", "Sort it.\n\nNew."),
        ("Sort it.\n\nText: {text}\nLabel:", "Sort it.\n\nNew.\n\nText: {text}\nLabel:"),
        ("Sort it.\n\n<doc>\nTitle\n\n{text}\n</doc>", "Sort it.\n\nNew.\n\n<doc>\nTitle\n\n{text}\n</doc>"),
        ("Sort it.\n\n```\nA\n\n{text}\n```", "Sort it.\n\nNew.\n\n```\nA\n\n{text}\n```"),
        ("<rules>\nSort it.\n</rules>\n\n{text}", "<rules>\nSort it.\n</rules>\n\nNew.\n\n{text}"),
    ],
)
def test_an_addition_goes_before_the_input_and_whatever_wraps_it(text, expected):
    assert edited(text, "<add>New.</add>") == expected


def test_a_line_that_is_emptied_goes_whole():
    assert edited("One.\nTwo.\nThree.", "<old>Two.</old><new></new>") == "One.\nThree."


def test_an_edit_that_does_not_fit_is_passed_over():
    reply = "<old>Four.</old><new>4</new> <old>One.</old>\n<new>1 \\1</new> <add>Two.</add>"
    assert edited("One.\nTwo.", reply) == "1 \\1\nTwo."
