"""The example apps, optimized as they are, against a scripted model."""

import csv
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import world
from server import Server, prompt_of

import burnish

EXAMPLES = Path(__file__).parents[2] / "examples" / "programs"
HINT = "Name the topic of the help page."


def read_rows(app):
    with (EXAMPLES / app / "rows.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def retrieval_app():
    """A copy in the current folder. CI installs the `openai` package beside promptfoo."""
    promptfoo = shutil.which("promptfoo")
    modules = Path(promptfoo).parents[1] if promptfoo else None
    if modules is None or not (modules / "openai").is_dir():
        pytest.skip("needs Node and its openai package")
    shutil.copytree(EXAMPLES / "retrieval", ".", dirs_exist_ok=True, ignore=lambda *_: ["node_modules"])
    Path("node_modules").symlink_to(modules)


def help_desk(body):
    """Only with the hint does a query find the right article, without which the answer is wrong."""
    text = prompt_of(body)
    if "<prompt>" in text:
        return f'<add to="query">{HINT}</add>'
    rows = read_rows("retrieval")
    number, row = next((number, row) for number, row in enumerate(rows) if row["question"] in text)
    article = (EXAMPLES / "retrieval" / "articles.txt").read_text().splitlines()[number // 4]
    if "search box" in text:
        return article if HINT in text else "students gift cards discounts"
    return row["answer"] if article in text else "I cannot tell."


def test_a_node_app_is_optimized_and_the_diff_gives_what_was_scored(retrieval_app):
    world.write_rows("rows.csv", read_rows("retrieval")[:20])
    before = {path: path.read_bytes() for path in Path("prompts").iterdir()}
    task = ["--prompt-file", "prompts/query.md", "--prompt-file", "prompts/answer.md", "--data", "rows.csv"]
    with Server(help_desk) as server:
        task += ["--run", "node app.js", "--model", server.model, "--json"]
        done = world.cli("optimize", *task, "--no-examples", "--out", "run")
        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["verdict"] == "better" and HINT in result["prompts"]["query"]
        assert {path: path.read_bytes() for path in before} == before

        subprocess.run(["git", "apply", "run/prompts.diff"], check=True)
        assert {path.stem: path.read_text().strip() for path in before} == result["prompts"]
        swapped = list(map(prompt_of, server.requests))
        server.requests.clear()
        assert json.loads(world.cli("eval", *task, "--no-cache").stdout)["score"] == 1
        assert len(server.requests) == 40 and set(map(prompt_of, server.requests)) <= set(swapped)


def support_agent(body):
    if "tools" not in body:
        return '<add to="find_order">Use it for every complaint.</add>'
    return {"choices": [{"message": next_turn(body["messages"], body["tools"][0]["function"])}]}


def next_turn(messages, tool):
    """It looks an order up only if the tool's description says when to, and at first by a wrong number."""
    if "every complaint" not in tool["description"]:
        return {"content": "I am sorry to hear that."}
    results = [json.loads(each["content"]) for each in messages if each["role"] == "tool"]
    if len(results) < 2:
        number = int(re.search(r"\d+", messages[1]["content"])[0]) if results else 1
        function = {"name": "find_order", "arguments": json.dumps({"number": number})}
        return {"tool_calls": [{"id": "the same each time", "function": function}]}
    if results[-1]["days_since_delivery"] > 30:
        return {"content": "decline"}
    return {"content": "replace" if results[-1]["in_stock"] else "refund"}


def test_an_agents_tool_description_is_optimized():
    """The rows are few, since the Agents SDK takes seconds to import."""
    pytest.importorskip("agents")
    with Server(support_agent) as server:
        result = burnish.optimize(
            data=read_rows("agent")[:3],
            prompt_file=[
                EXAMPLES / "agent/prompts/instructions.md",
                EXAMPLES / "agent/prompts/find_order.md",
            ],
            run=shlex.join([sys.executable, str(EXAMPLES / "agent" / "agent.py")]),
            model=server.model,
            no_examples=True,
            test_size=0,
        )
    original, finalist = result.details.candidates
    assert (original.score, finalist.score) == (0, 1)
    assert finalist.prompt.endswith("Gives the details of an order.\n\nUse it for every complaint.")
