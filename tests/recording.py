"""What a model is sent for a prompt and its rows."""

import json
from pathlib import Path

import pytest

import burnish


def write(name, text):
    Path(name).write_text(text, encoding="utf-8", newline="")
    return Path(name)


def write_lines(rows, name="rows.jsonl"):
    return write(name, "".join(json.dumps(row) + "\n" for row in rows))


def evaluated(prompt, rows, reply="ok", **settings):
    """The result, and each request as a list of (role, text). `reply` may be a function of the last text."""
    requests = []

    async def model(messages):
        requests.append([(message["role"], message["content"]) for message in messages])
        return reply(messages[-1]["content"]) if callable(reply) else reply

    return burnish.evaluate(prompt, rows, model=model, **settings), requests


def sent(prompt, row, **settings):
    """The messages for one row, whose right answer is `ok`."""
    _, [request] = evaluated(prompt, [row | {"answer": "ok"}], **settings)
    return request


def refusal(prompt, rows, **settings):
    """The one line with which a task is refused before any call."""
    calls = []
    with pytest.raises(burnish.InputError) as error:
        burnish.evaluate(prompt, rows, model=calls.append, **settings)
    assert not calls and "\n" not in str(error.value)
    return str(error.value)
