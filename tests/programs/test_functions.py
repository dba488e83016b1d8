"""A Python program with two steps: one writes a query, and one answers from what the query found."""

import itertools
import re
import subprocess
import time
from pathlib import Path

import pytest
from server import Server, prompt_of

import burnish

QUERY = "Write a search query for this question.\n\nQuestion: {question}"
ANSWER = "Answer from the passage, with yes or no.\n\nPassage: {passage}\nQuestion: {question}"
PROMPTS = {"query": QUERY, "answer": ANSWER}
HINT = "Keep the serial number in the query."
ROWS = [{"question": f"Is pump {n} sealed?", "label": ("yes", "no")[n % 2]} for n in range(80)]


def search(query):
    found = re.search(r"\d+", query)
    return f"The register says {('yes', 'no')[int(found[0]) % 2]}." if found else "Nothing was found."


def app(prompts, row, llm):
    passage = search(llm(prompts["query"].format(**row)))
    return llm(prompts["answer"].format(passage=passage, **row))


async def async_app(prompts, row, llm):
    passage = search(await llm(prompts["query"].format(**row)))
    return await llm([{"role": "user", "content": prompts["answer"].format(passage=passage, **row)}])


def reply(body):
    """Its queries lose the number without the hint. As optimizer, it must see that nothing was found."""
    text = prompt_of(body)
    if "<prompt>" in text:
        return f'<add to="query">{HINT}</add>' if "Nothing was found." in text else "I see no fault."
    if "search query" in text:
        number = re.findall(r"pump (\d+)", text)[-1]
        return f"pump {number}" if HINT in text else f"pump {'x' * int(number)}"
    return "no" if "register says no" in text else "yes"


@pytest.fixture
def server():
    with Server(reply) as running:
        yield running


def evaluate(program, server, rows=ROWS[:4], **settings):
    return burnish.evaluate(PROMPTS, rows, program=program, model=server.model, **settings)


@pytest.mark.parametrize("program", [app, async_app])
def test_the_trace_shows_which_prompt_is_at_fault(program, server):
    result = burnish.optimize(PROMPTS, ROWS, program=program, model=server.model, no_examples=True)

    assert (result.verdict, result.test.optimized) == ("better", 1)
    assert result.prompts == {"query": QUERY.replace("\n\n", f"\n\n{HINT}\n\n"), "answer": ANSWER}
    first, second = result.details.pairs[0].before.steps
    assert (first.uses, second.uses) == (("query",), ("answer",))
    assert second.given == "Passage: Nothing was found."
    assert burnish.load(result.run_dir).prompts == result.prompts
    assert HINT in burnish.export(result, "json")
    with pytest.raises(burnish.InputError, match="--format json"):
        burnish.export(result, "openai")


def test_examples_go_into_the_step_that_answers(server):
    result = burnish.optimize(PROMPTS, ROWS, program=app, model=server.model)
    [with_examples] = [each.prompt for each in result.details.candidates if each.origin == "examples"]
    assert with_examples.index("[answer]") < with_examples.index("Examples:")


def test_steps_before_a_changed_prompt_cost_nothing(server):
    async def method(search):
        rival = search.add({"answer": f"Be brief. {ANSWER}"}, "by hand")
        await search.scoreboard.measure([rival], search.rows[:12])

    burnish.optimize(PROMPTS, ROWS, program=app, model=server.model, method=method, test_size=0)
    sent = list(map(prompt_of, server.requests))
    assert sum("Be brief" in text for text in sent) == sum("search query" in text for text in sent) == 12


def test_a_resume_does_not_run_the_program_again(server):
    runs = itertools.count()

    def stamped(prompts, row, llm):
        llm(f"The time is {next(runs)}.")
        return app(prompts, row, llm)

    first = burnish.optimize(PROMPTS, ROWS, program=stamped, model=server.model, out="run")
    Path("run/result.json").unlink()
    paid, ran = len(server.requests), next(runs)
    with pytest.raises(burnish.InputError, match="program="):
        burnish.resume("run")
    again = burnish.resume("run", program=stamped)

    assert (len(server.requests), next(runs)) == (paid, ran + 1)
    assert (again.test, again.details.pairs) == (first.test, first.details.pairs)


def test_the_program_gets_typed_fields_but_no_target(server):
    seen = []

    def program(prompts, row, llm):
        seen.append(row)
        return {"sealed": True}

    rows = [{"question": "Is pump 1 sealed?", "tags": ["a"], "expected": {"sealed": True}}]
    assert evaluate(program, server, rows).score == 1
    assert seen == [{"question": "Is pump 1 sealed?", "tags": ["a"]}]


def test_a_prompt_that_never_reaches_the_model_stops_the_run(server):
    def program(prompts, row, llm):
        return llm(ANSWER.format(passage=llm(prompts["query"].format(**row)).upper(), **row).lower())

    with pytest.raises(burnish.InputError, match="The prompt 'answer' never reached the model"):
        burnish.optimize(PROMPTS, ROWS, program=program, model=server.model)
    assert not any("<prompt>" in prompt_of(body) for body in server.requests)


def test_a_prompt_for_rare_rows_is_looked_for_in_more_of_them(server):
    rows = itertools.count()

    def program(prompts, row, llm):
        query = llm(prompts["query"].format(**row))
        return llm(prompts["answer"].format(passage=query, **row)) if next(rows) > 30 else "yes"

    assert burnish.optimize(PROMPTS, ROWS, program=program, model=server.model).test.rows


def crash(llm):
    raise KeyError("passage")


def loop(llm):
    while True:
        try:
            llm("Again.")
        except Exception:
            continue


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (crash, "KeyError('passage') in program, line"),
        (loop, "over 5 calls"),
        (lambda llm: time.sleep(30), "took over 2 s"),
        (lambda llm: None, "returned None"),
        (lambda llm: llm("Hi.", temprature=0), "'temprature'"),
    ],
)
def test_a_failure_is_that_rows_alone(fault, said, server):
    def program(prompts, row, llm):
        return fault(llm) if "pump 1" in row["question"] else "yes"

    answers = evaluate(program, server, program_calls=5, program_seconds=2).answers
    assert [answer.score for answer in answers.values()] == [1, 0, 1, 0]
    assert said in answers[2].feedback


def test_a_program_that_loops_stays_inside_the_budget(server):
    with pytest.raises(burnish.BurnishError, match="budget"):
        evaluate(lambda prompts, row, llm: loop(llm), server, budget_calls=30, program_calls=10_000)
    assert 0 < len(server.requests) <= 30


def test_a_program_may_stream_its_answer(server):
    def program(prompts, row, llm):
        yield from llm("Say yes.")

    assert evaluate(program, server).answers[1].outputs == ("yes",)


def test_a_files_name_is_no_prompt(server):
    Path("query.md").write_text(QUERY)
    with pytest.raises(burnish.InputError, match="as a Path"):
        burnish.evaluate({"query": "query.md"}, ROWS, program=app, model=server.model)


def test_asking_again_draws_anew(server):
    evaluate(lambda prompts, row, llm: [llm("Vote."), llm("Vote.")], server, ROWS[:1], metric="exact")
    assert len(server.requests) == 2


def test_an_outage_is_no_wrong_answer_though_the_program_hides_it():
    def program(prompts, row, llm):
        try:
            return app(prompts, row, llm)
        except BaseException:
            return "no"

    def model(messages):
        if "pump 0" in messages[0]["content"]:
            raise OSError("down")
        return "yes"

    assert burnish.evaluate(PROMPTS, ROWS[:8], program=program, model=model).unscored == 1


def test_tools_another_model_and_the_programs_own_client(server):
    from openai import OpenAI

    tool = {"type": "function", "function": {"name": "look_up", "parameters": {"type": "object"}}}
    call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    calling = {"choices": [{"message": {"role": "assistant", "tool_calls": [call]}}]}

    def program(prompts, row, llm):
        messages = [{"role": "user", "content": row["question"]}]
        asked = llm(messages, tools=[tool], model=other.model)
        messages += [
            asked.message,
            {"role": "tool", "tool_call_id": asked.tool_calls[0].id, "content": "Found."},
        ]
        with OpenAI(base_url=llm.base_url, api_key=llm.api_key) as client:
            return client.chat.completions.create(model="any", messages=messages).choices[0].message.content

    server.handler = lambda body: {"choices": [{"message": {"role": "assistant", "content": "yes"}}]}
    with Server(lambda body: calling) as other:
        result = evaluate(program, server, ROWS[:1], metric="exact")

    assert (result.score, result.usage.calls) == (1, 2)
    assert other.requests[0]["tools"] == [tool]
    assert [step.given for step in result.answers[1].steps] == ["Is pump 0 sealed?", "Found."]


def test_the_judge_sees_what_the_program_retrieved(server):
    asked = []

    def judge(prompt):
        asked.append(prompt)
        if "<verdict>" in prompt:
            return f"<verdict>{'A' if '<answer_a>yes' in prompt.replace(chr(10), '') else 'B'}</verdict>"
        return f"<score>{90 if '<answer>yes' in prompt.replace(chr(10), '') else 10}</score>"

    rows = [{"question": row["question"]} for row in ROWS[:6]]
    evaluate(app, server, rows, judge=judge, requirements="Stick to the passage.", samples=1)
    assert "Passage: Nothing was found." in asked[-1]


@pytest.mark.parametrize("ending", ["", "\n", "\n\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_git_applies_the_diff_and_the_files_are_not_touched(ending, line_end, server):
    Path("my prompts").mkdir()
    files = [Path("my prompts", f"{name}.md") for name in PROMPTS]
    for file in files:
        file.write_bytes(f"\ufeff{PROMPTS[file.stem]}{ending}".replace("\n", line_end).encode())
    before = [file.read_bytes() for file in files]

    async def method(search):
        search.crown(search.add({"query": f"{HINT}\n{QUERY}?"}, "by hand"))

    result = burnish.optimize(data=ROWS, prompt_file=files, program=app, model=server.model, method=method)
    assert [file.read_bytes() for file in files] == before
    assert burnish.export(result, "diff") == result.diff

    subprocess.run(["git", "apply", Path(result.run_dir, "prompts.diff")], check=True)
    expected = f"\ufeff{HINT}\n{QUERY}?{ending}".replace("\n", line_end).encode()
    assert [file.read_bytes() for file in files] == [expected, before[1]]


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"program": None}, "need a program"),
        ({"program": lambda row: ""}, r"must take \(prompts, row, llm\)"),
        ({"run": "true"}, "Both run and program"),
        ({"edit": "system"}, "edit does not apply"),
    ],
)
def test_bad_settings(settings, said, server):
    with pytest.raises(burnish.InputError, match=said):
        burnish.optimize(PROMPTS, ROWS, **{"program": app, "model": server.model} | settings)
