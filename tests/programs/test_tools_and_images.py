"""Tasks with tools, a schema's descriptions or images, from start to end on a scripted server."""

import base64
import io
import json
import shutil
from pathlib import Path

import PIL.Image
import pytest
from server import Server
from world import cli, write_rows

import burnish

HINT = "Use it for broken goods."
ORDER = {"type": "object", "properties": {"order": {"type": "integer"}}, "required": ["order"]}
TOOLS = [
    {"name": "track", "description": "Looks up an order.", "input_schema": ORDER},
    {"name": "refund", "description": "Handles an order.", "input_schema": ORDER},
]
ROWS = [
    {
        "message": f"Order {n} is {('late', 'broken')[n % 2]}.",
        "answer": {("track", "refund")[n % 2]: {"order": n}},
    }
    for n in range(80)
]


def answered(message):
    return {"choices": [{"message": message}], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}


def scripted(target, edited):
    """A server on which `target(body)` answers the rows, and the optimizer adds the hint to one text."""

    def handler(body):
        if not (
            body.keys() & {"tools", "response_format"} or isinstance(body["messages"][-1]["content"], list)
        ):
            return answered({"content": f'<add to="{edited}">{HINT}</add>'})
        return answered(target(body))

    return Server(handler)


def calling(body):
    """It refunds only once it has read the hint."""
    asked = [each["content"] for each in body["messages"] if each["role"] == "user"][-1]
    name = "refund" if "broken" in asked and HINT in json.dumps(body) else "track"
    call = {"name": name, "arguments": json.dumps({"order": int(asked.split()[1])})}
    return {"content": "One moment.", "tool_calls": [{"id": "1", "type": "function", "function": call}]}


def write_lines(rows):
    Path("rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return "rows.jsonl"


def assert_resumes_without(*files):
    """The journal alone gives the same result."""
    first = json.loads(Path("run/result.json").read_text())
    for name in ("run/result.json", *files):
        Path(name).unlink()
    shutil.rmtree("cache")
    assert burnish.resume("run").model_dump(mode="json")["details"]["pairs"] == first["details"]["pairs"]


def test_a_tools_description_is_rewritten_and_nothing_else():
    Path("tools.json").write_text(json.dumps(TOOLS))
    flags = [
        "--data",
        write_lines(ROWS),
        "--tools",
        "tools.json",
        "--edit",
        "tools",
        "--out",
        "run",
        "--json",
    ]
    with scripted(calling, "tools.refund") as server:
        ran = cli("optimize", *flags, "--model", server.model)
    result = json.loads(ran.stdout)
    assert (result["metric"], result["verdict"], result["test"]["optimized"]) == ("tool-call", "better", 1)
    track, refund = (tool["function"] for tool in json.loads(Path("run/prompt.txt").read_text()))
    assert track == {"name": "track", "description": "Looks up an order.", "parameters": ORDER}
    assert HINT in refund["description"] and (refund["name"], refund["parameters"]) == ("refund", ORDER)
    assert_resumes_without("tools.json", "rows.jsonl")
    for format in ("openai", "anthropic", "langchain", "promptfoo"):
        assert HINT in burnish.export("run", format)


def test_a_system_message_is_rewritten_beside_tools():
    with scripted(calling, "system") as server:
        result = burnish.optimize("{message}", ROWS, system="Help.", tools=TOOLS, model=server.model)
    assert (result.verdict, result.prompt.split()) == ("better", f"Help. {HINT}".split())
    assert len({json.dumps(body["tools"]) for body in server.requests if "tools" in body}) == 1


def test_each_row_may_have_its_own_tools_and_earlier_results():
    call = {"id": "7", "type": "function", "function": {"name": "track", "arguments": '{"order": 3}'}}
    earlier = [
        {"role": "user", "content": "Order 3 is late."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "7", "content": "Not found."},
    ]
    rows = [
        {"messages": earlier, "functions": TOOLS[:1], "answer": "none"},
        {"messages": earlier[:1], "functions": TOOLS, "answer": [call]},
    ]
    with scripted(calling, "") as server:
        result = burnish.evaluate(data=rows, system="Help.", tools="functions", model=server.model)
    assert [each.feedback for each in result.answers.values()] == [
        "Expected no call, but got track.",
        "Right.",
    ]
    sent = {len(body["tools"]): body["messages"][1:] for body in server.requests}
    assert sent == {1: earlier, 2: earlier[:1]}


def test_a_fields_description_is_rewritten():
    def extracting(body):
        sent = body["response_format"]["json_schema"]["schema"]["properties"]["refund"]
        refund = "broken" in body["messages"][-1]["content"] and HINT in sent.get("description", "")
        return {"content": json.dumps({"refund": refund})}

    schema = {"type": "object", "properties": {"refund": {"type": "boolean"}}, "required": ["refund"]}
    rows = [row | {"answer": {"refund": "refund" in row["answer"]}} for row in ROWS]
    job = {"response_schema": schema, "edit": "schema"}
    with scripted(extracting, "schema.refund") as server:
        result = burnish.optimize("{message}", rows, model=server.model, **job)
    assert result.verdict == "better"
    assert json.loads(result.prompt) == schema | {
        "properties": {"refund": {"type": "boolean", "description": HINT}}
    }
    with pytest.raises(burnish.InputError, match="never reads"):
        burnish.optimize("{message}", rows, model="local:org/small", **job)


def test_images_are_sent_stored_and_shown():
    def looking(body):
        before, image, after = body["messages"][-1]["content"]
        assert (before["text"], after["text"]) == ("See ", " and say.")
        data = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/png;base64,"))
        is_red = PIL.Image.open(io.BytesIO(data)).getpixel((0, 0))[0] > 0
        return {"content": "broken" if is_red and HINT in body["messages"][0]["content"] else "whole"}

    Path("data").mkdir()
    rows = [{"photo": f"{n}.png", "label": ("whole", "broken")[n % 2]} for n in range(80)]
    for n, row in enumerate(rows):
        PIL.Image.new("RGB", (9, 9), (255 * (n % 2), n, 0)).save(f"data/{row['photo']}")
    shutil.move(write_rows(records=rows), "data/rows.csv")
    with scripted(looking, "system") as server:
        job = {"system": "Check parcels.", "model": server.model, "out": "run"}
        result = burnish.optimize("See {photo} and say.", "data/rows.csv", **job)
    assert (result.verdict, result.test.rows) == ("better", 32)
    assert "image:" not in result.prompt
    assert set(result.details.images) == {pair.input for pair in result.details.pairs}
    assert "data:image/jpeg;base64," in Path("run/report.html").read_text()
    assert_resumes_without(*Path("data").iterdir())


def test_an_image_needs_no_placeholder():
    rows = [
        {"note": "A parcel.", "photo": PIL.Image.new("RGB", (9, 9), (n, 0, 0)), "label": "whole"}
        for n in (1, 2)
    ]
    with Server(lambda body: answered({"content": "whole"})) as server:
        burnish.evaluate(
            "Check this: {note}", rows, input=["note", "photo"], metric="exact", model=server.model
        )
    sent = [[part["type"] for part in body["messages"][-1]["content"]] for body in server.requests]
    assert sent == [["text", "image_url"]] * 2


def test_runs_that_edit_tools_are_compared_but_files_of_tools_are_not():
    call = {"id": "1", "type": "function", "function": {"name": "track", "arguments": '{"order": 0}'}}
    with scripted(lambda body: {"content": None, "tool_calls": [call]}, "tools.refund") as server:
        job = {"data": ROWS, "tools": TOOLS, "edit": "tools", "model": server.model}
        result = burnish.optimize(**job, budget_calls=100)
        assert burnish.compare(result, result).test.gain == 0
        with pytest.raises(burnish.InputError, match="not two files of tools"):
            burnish.compare(json.dumps(TOOLS), json.dumps(TOOLS[::-1]), **job)
