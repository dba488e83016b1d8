"""Feed the parsers mutated text, and report any crash, broken promise or hang.

python benchmarks/fuzz.py [templates] [replies] [answers] [--seconds 600] [--seed 0]

Seconds are processor time. Each input is made from its own seed, so a failure can be repeated.
Exits with 1 if there is one.
"""

import argparse
import json
import random
import signal
import sys
import time
import traceback
from contextlib import suppress
from functools import cache
from unittest.mock import patch

from burnish.core.errors import InputError
from burnish.core.messages import Message, Reply, as_text
from burnish.core.rows import Row
from burnish.providers.backend import Request
from burnish.providers.compatible import wire
from burnish.providers.compatible.dialect import Dialect
from burnish.providers.remote import reading
from burnish.providers.remote.failures import diagnose, read_failure, redact
from burnish.providers.remote.routes import find_route
from burnish.run.choose import choose_program
from burnish.scoring.answers.choices import read_options
from burnish.scoring.judge import replies as judged
from burnish.scoring.metrics.selection import make_metric
from burnish.search.proposing.vetting import Rejected, Vetting, read_proposal
from burnish.task.model_spec import ModelSpec
from burnish.task.settings import Settings
from burnish.task.task import load_task

HANG = 2.0  # seconds of processor time for one input
LONGEST = 40_000  # characters, about a reply of 8,192 tokens
KEY = "sk-fuzz-0123456789abcdef"
ODD = [
    *"{}[]()<>\"'`*_$\\/|#:;,.-+=%^ \n\r\t\0\x1b\xa0\u200b\u202e\ufeff",
    *"éßİﬃ²½٣Ｃ答案：、。😀",
    "\u0301",
]
TEMPLATES = [
    *("{text}", "{{text}}", "{ Text }", "{label}", "{tone}", "{typo}", "{}", "{{{text}}}", "{text!r:>9}"),
    *('Reply as {"n": {"m": 2}}. ', "Q: {text}\nA: {label}\n", "Classify this.\n\n", "${text}", "{0}"),
    *(
        "{% if text %}",
        "{% else %}",
        "{% endif %}",
        "{% for x in text %}",
        "{% endfor %}",
        "{{ text | upper }}",
    ),
    *("{# note #}", "{% raw %}", "{{#text}}", "{{/text}}", "{{^tone}}", "{{> part}}", "{{ text.a.0 }}"),
    *("---\nname: x\nmodel:\n  temperature: 0\n---\n", "system:\n", "user:\n", "messages:\n"),
    *("- role: user\n  content: '{text}'\n", '[{"role": "user", "content": "{text}"}]'),
]
REPLIES = [
    *("<prompt>", "</prompt>", "<prompt>\nBe brief. {text}\n</prompt>", "```text\n", "\n```\n", "{text}"),
    *("<think>", "</think>", "<verdict>A</verdict>", "<verdict>", "<score>87.5</score>", "<score>", "100"),
    *("<reasons>Fuller.</reasons>", "<points>\n- One\n2) Two\n</points>", '{"winner": "B"}', "Score: 9/100"),
]
ERRORS = [
    *("maximum context length is 4096 tokens. ", "you requested 5000 tokens (4000 in the messages", KEY),
    *(
        "try again in 1m2.5s",
        "max_tokens is too large: 9000",
        "Unsupported value: temperature",
        "n must be 1",
    ),
    *("limit: 0", "requests per day", "model x not found", "https://a:b@host/", "retryDelay", "1e999", "99"),
]
ANSWERS = [
    *("Answer: ", "The answer is ", "**C**", "\\boxed{", "\\frac{1}{2}", "(B)", "A, B, and D", "答案：B、D"),
    *("1,234.50", "-7", "3e400", "1/0", "12 %", "twenty-one", "5 million", "#### ", "not ", "billing", "n/a"),
    *("tech support", "```json\n", '{"a": [1, {"b": null}]}', '{"a": ', "<think>", "</think>", "\nA. red\n"),
    *(
        "\\sqrt{2}",
        "2^{9}",
        "\\pi",
        " \\times ",
        "1.234,5",
        "四十二",
        "<label>",
        "</label>",
        "\nReason: ",
        "| a | b |",
    ),
    *("<|channel|>final<|message|>", "[THINK]", "\n\n", "- ", "Antwort: ", "Total: ", " or ", "although "),
]
TARGETS = {
    "exact": ["Paris", '["a", "b"]'],
    "label": ["billing", "tech support", "not spam", "1", "是"],
    "set": ['["billing", "1"]', "tech support"],
    "choice": ["A", "B,D"],
    "number": ["1234.5", "1/2", "12%"],
    "contains": ["Paris", "答案"],
    "f1": ["the old red barn"],
    "regex": [r"\d+"],
    "json": ['{"a": [1, {"b": null}]}'],
}


def mutated(rng, pieces):
    """Pieces of real input, spliced, cut, and now and then repeated at length to find slow patterns."""
    text = "".join(rng.choice(pieces if rng.random() < 0.7 else ODD) for _ in range(rng.randint(0, 10)))
    for _ in range(rng.randint(0, 3)):
        start = rng.randint(0, len(text))
        end = min(len(text), start + rng.choice((1, 1, 2, 5, 20)))
        middle, kind = text[start:end], rng.random()
        if kind < 0.02:
            middle *= LONGEST // max(len(middle), 1)
        else:
            character = chr(rng.choice((rng.randrange(0x80), rng.randrange(0xD800))))
            middle = rng.choice(("", middle * rng.randint(2, 40), middle.swapcase(), character))
        text = (text[:start] + middle + text[end:])[: LONGEST + 200]
    return text


def damaged(rng, value):
    """JSON in which any part may be missing, or of another type."""
    if rng.random() < 0.08:
        odd = (None, True, -1, 0.5, 10**30, float("nan"), float("inf"), [], {}, [[]], [None], "\ud800")
        return rng.choice((*odd, [value], {"text": value}, mutated(rng, ERRORS)))
    if isinstance(value, dict):
        return {key: damaged(rng, item) for key, item in value.items() if rng.random() < 0.9}
    return [damaged(rng, item) for item in value] if isinstance(value, list) else value


def templates(rng):
    prompt, system, cell = (mutated(rng, TEMPLATES) for _ in range(3))
    rows = [{"text": f"⟦{cell}⟧", "label": "⟦secret⟧"}]
    settings = Settings(
        prompt=prompt, system=rng.choice((None, system)), data=rows, target="label", var={"tone": "dry"}
    )
    # The trial of a template is left out, since it starts a process. These pieces ask for little.
    with suppress(InputError), patch("burnish.task.task.check_rendering"):
        task = load_task(settings)
        program = choose_program(task)
        if task.file:
            task.show(task.prompts.with_text("user", cell or "x"))
        task.fault(task.prompts.with_text("user", cell))
        if task.template.renderer.takes_values:
            values = [task.template.values(text, task.rows[0].fields) for text in task.prompts.values()]
            assert "⟦secret⟧" not in str(values), "the answer was given away"
            return
        sent = as_text(program.preview(task.prompts, task.rows[0]))
        assert task.rows[0].input in sent, "the row's text was lost or changed"
        assert "⟦secret⟧" not in sent, "the answer was given away"


def replies(rng):
    text = mutated(rng, REPLIES)
    with suppress(Rejected):
        reply = Reply(text, rng.choice(("ok", "ok", "truncated")))
        proposal = vetting().repair(read_proposal(reply, rng.choice(("Do. {text}", text))), "user")
        assert "{text}" in proposal, "a proposal lost its placeholder"
    assert judged.read_verdict(text) in (None, "A", "B", "T")
    assert 0 <= (judged.read_score(text) or 0) <= 1
    judged.read_reasons(text), judged.read_points(text)
    completion(rng, text)
    refusal(rng)


def completion(rng, text):
    top = [{"token": token, "logprob": -rng.random()} for token in ("A", " b", "Ġ")]
    choice = {
        "message": {"content": rng.choice((text, [{"type": "text", "text": text}])), "refusal": None},
        "finish_reason": rng.choice(("stop", "length", "error")),
        "logprobs": {"content": [{"top_logprobs": top}]},
    }
    usage = {"prompt_tokens": 9, "completion_tokens": 2, "total_tokens": 11, "cost": 0.1, "is_byok": False}
    usage["prompt_tokens_details"] = {"cached_tokens": 4, "cache_write_tokens": 1}
    raw = json.dumps(damaged(rng, {"choices": [choice], "usage": usage}))
    body = reading.parse(raw if rng.random() < 0.9 else mutated(rng, [raw, "[", '{"a":']))
    if reply := wire.read_choice(reading.dig(body, "choices", 0), ("A", "B")):
        reply.text.encode()  # the journal must be able to store it
        assert all(weight <= 0 for weight in reply.logprobs or ())
    if bill := wire.read_bill(body):
        assert min(bill.input - bill.cached - bill.written, bill.output - bill.reasoning, bill.usd or 0) >= 0
        wire.was_cut((Message("user", text),), bill)


def refusal(rng):
    spec = ModelSpec(model="openai:m")
    error = {"message": mutated(rng, ERRORS), "code": 429, "param": "n", "details": [{"retryDelay": "1.5s"}]}
    raw = json.dumps(damaged(rng, {"error": error}))
    headers = {"retry-after": mutated(rng, ["1.5", "Sun, 06 Nov 1994 08:49:37 GMT"])}
    failure = read_failure(rng.choice((200, 400, 402, 413, 429, 500)), headers, reading.parse(raw), raw)
    said = redact(failure.message, KEY)
    assert KEY not in said and said.isprintable() and (failure.wait or 0) >= 0
    dialect, request = Dialect(spec, find_route(spec)), Request((Message("user", "Hi"),), 8192, 0.5)
    dialect.learn(failure, request, dialect.write(request, 2), said)
    diagnose(failure, find_route(spec), "the server", said)


def answers(rng):
    text = mutated(rng, ANSWERS)
    read_options(text)
    for name in TARGETS:
        scorer, rows = metric(name)
        try:
            scorer(rng.choice(rows), text).send(None)  # it never waits, so it needs no event loop
        except StopIteration as done:
            assert 0 <= done.value.value <= 1, name


@cache
def vetting():
    task = load_task(Settings(prompt="Do. {text}", data=[{"text": "a", "label": "b"}]))
    return Vetting(task, choose_program(task), make_metric("exact", task.rows, task.rows, task.settings))


@cache
def metric(name):
    question = "Which?\nA. red\nB. green\nC. 12\nD. None"
    rows = [Row(1, question, target, {"text": question}) for target in TARGETS[name]]
    return make_metric(name, rows, rows, Settings()).score, rows


def hang(*_):
    raise TimeoutError(f"one input took over {HANG} s")


def fuzz(parser, seed, seconds):
    """Print each kind of failure once, and return how many inputs failed."""
    count, failed, slowest, kinds = 0, 0, 0.0, set()
    ends = time.process_time() + seconds
    while time.process_time() < ends:
        began = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG)
        try:
            parser(random.Random(f"{seed}/{count}"))
        except Exception as error:
            failed += 1
            place = traceback.extract_tb(error.__traceback__)[-2:]
            if (kind := (type(error), str(place))) not in kinds:
                kinds.add(kind)
                print(f"{parser.__name__}(random.Random('{seed}/{count}')): {error!r:.200}")
                print(*traceback.format_list(place), sep="", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        count, slowest = count + 1, max(slowest, time.process_time() - began)
    print(
        f"{parser.__name__}: {count:,} inputs in {seconds:g} s, "
        f"{failed} failed, the slowest took {slowest:.2f} s",
        flush=True,
    )
    return failed


PARSERS = {parser.__name__: parser for parser in (templates, replies, answers)}

if __name__ == "__main__":
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("parsers", nargs="*", default=list(PARSERS))
    flags.add_argument("--seconds", type=float, default=600)
    flags.add_argument("--seed", type=int, default=0)
    given = flags.parse_args()
    make_metric("number", *[[Row(1, "", "\\sqrt{2} million", {})]] * 2, Settings())  # loads its libraries
    signal.signal(signal.SIGVTALRM, hang)
    sys.exit(any([fuzz(PARSERS[name], given.seed, given.seconds) for name in given.parsers]))  # noqa: C419
