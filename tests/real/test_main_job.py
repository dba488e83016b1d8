"""The main job on a real model: embedded, and behind servers that others wrote.

The model is too small to be improved reliably, so these check the run's workings and not its gain.
"""

import asyncio
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest
from watched import Watched
from world import cli, write_rows

import burnish

pytestmark = pytest.mark.real

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
TRANSFORMERS_SERVE = (sys.executable, "-m", "transformers.cli.transformers", "serve")
PROMPT = "Review: {review}\nIs this review positive or negative? Answer in one word."
BUDGET = 70
THINGS = ("film", "soup", "hotel", "book", "concert")
WORDS = {"positive": ("wonderful", "excellent", "a delight"), "negative": ("awful", "dreadful", "a waste")}


def optimize(model, **options):
    """Run a small task through the command line, and check all that must hold whatever the model says."""
    write_rows(
        records=[
            {"review": f"The {thing} was {word}.", "label": label}
            for label, words in WORDS.items()
            for word in words
            for thing in THINGS
        ]
    )
    task = {"prompt": PROMPT, "data": "rows.csv", "model": model, "optimizer": {"max_tokens": 48}}
    task |= {"max_tokens": 6, "temperature": 0, "test_size": 8, "rounds": 1, "candidates": 3}
    Path("task.yaml").write_text(json.dumps(task))
    ran = cli("optimize", "task.yaml", "--budget-calls", BUDGET, "--out", "run", "--json", **options)
    assert ran.returncode == 0, ran.stderr
    result = json.loads(ran.stdout)
    assert result["verdict"] in ("better", "unproven", "no_gain")
    assert (result["test"]["rows"], result["test"]["unscored"]) == (8, 0)
    assert "{review}" in result["candidate"]
    assert Path("run/prompt.txt").read_text(encoding="utf-8") == result["prompt"]
    assert 20 < result["usage"]["calls"] <= BUDGET
    assert result["usage"]["input_tokens"] > 20 * result["usage"]["calls"]
    assert "estimated" not in ran.stderr  # the usage is the server's own

    details = json.loads(Path("run/result.json").read_bytes())["details"]
    assert details["usage_by_role"]["optimizer"]["output_tokens"] > 0
    assert any(pair["before"]["answer"] in WORDS for pair in details["pairs"])
    assert any(each["score"] is not None for each in details["candidates"][1:])
    return result


def assert_replays(result):
    """With the model gone or not yet loaded, the journal alone gives the same result."""
    Path("run/result.json").unlink()  # or a resume would only read that
    shutil.rmtree("cache")
    again = cli("resume", "run", "--json")
    assert again.returncode == 0, again.stderr
    assert json.loads(again.stdout) == result


@contextmanager
def serving(*command):
    """Start a server on a free loopback port, and give its address once it is healthy."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    quiet = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1", "DO_NOT_TRACK": "1"}
    log = Path("server.log")
    with log.open("wb") as output:
        server = subprocess.Popen(
            [*command, "--host", "127.0.0.1", "--port", str(port)],
            env=os.environ | quiet,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 600  # the first start downloads the model
        while not is_healthy(port):
            assert server.poll() is None and time.monotonic() < deadline, log.read_text(errors="replace")
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def is_healthy(port):
    with suppress(OSError), closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


def test_embedded():
    from burnish.providers.local import checkpoints

    checkpoints.prepare(MODEL, print)  # the one download that the run may make
    watched = Watched()
    result = optimize(f"local:{MODEL}", env=watched.environment)
    assert result["usage"]["usd"] == 0
    assert watched.contacted == []
    assert "openvino" in watched.silenced
    assert_replays(result)


def test_the_plain_pipeline_gives_what_the_batched_one_does(monkeypatch):
    from burnish.core.messages import Message
    from burnish.providers.backend import Request
    from burnish.providers.local import pipelines
    from burnish.providers.local.engine import Engine
    from burnish.task.model_spec import ModelSpec

    async def replies():
        engine = Engine(ModelSpec(model=f"local:{MODEL}"), print)
        await engine.start()
        asked = (Message("user", PROMPT.format(review="The soup was awful.")),)
        written = await engine.complete(Request(asked, 4), 1)
        weighed = await engine.complete(Request(asked, 1, options=tuple(WORDS)), 1)
        await engine.close()
        return written.replies[0], weighed.replies[0].logprobs

    batched, batched_weights = asyncio.run(replies())
    monkeypatch.setattr(pipelines, "_batched", pipelines._plain)
    plain, plain_weights = asyncio.run(replies())
    assert (plain, plain_weights) == (batched, pytest.approx(batched_weights, abs=0.5))


def test_half_a_model_gets_a_clear_message():
    from burnish.providers.local import checkpoints

    shutil.copytree(checkpoints.prepare(MODEL, print), "half")
    os.truncate(weights := Path("half/openvino_model.bin"), weights.stat().st_size // 2)
    ran = cli("eval", "--prompt", "{text}", "--data", write_rows(), "--model", "local:half")
    assert ran.returncode == 1 and "is damaged. Delete half" in ran.stderr, ran.stderr


def test_behind_transformers_serve():
    with serving(*TRANSFORMERS_SERVE, MODEL) as url:
        result = optimize(f"{MODEL}@{url}")
    assert result["usage"]["usd"] is None
    assert_replays(result)


@pytest.mark.skipif(
    not (shutil.which("llama-server") and os.environ.get("BURNISH_TEST_GGUF")),
    reason="needs llama-server on PATH, and a chat model's GGUF file in BURNISH_TEST_GGUF",
)
def test_behind_llama_server():
    with serving("llama-server", "--model", os.environ["BURNISH_TEST_GGUF"]) as url:
        result = optimize(f"smol@{url}")
    assert_replays(result)


def test_images_behind_transformers_serve():
    import PIL.Image
    from huggingface_hub import snapshot_download

    shutil.copytree(snapshot_download(VISION_MODEL, ignore_patterns=["onnx/*"]), "vision")
    # By default it cuts each image into up to 17 tiles, which takes minutes on a CPU.
    config = Path("vision/preprocessor_config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {"do_image_splitting": False}))
    rows = [{"image": f"{n}.png", "label": colour} for n, colour in enumerate(("red", "blue", "green"))]
    for row in rows:
        PIL.Image.new("RGB", (64, 64), row["label"]).save(row["image"])
    asked = "{image}What color is this image? Answer in one word."
    with serving(*TRANSFORMERS_SERVE, "vision", "--dtype", "float32") as url:
        result = burnish.evaluate(asked, rows, model=f"vision@{url}", max_tokens=6, temperature=0)
    print(result.usage, result.answers)
    assert (result.rows, result.score) == (3, 1)


def test_the_embedded_engine_calls_a_tool():
    city = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    tools = [{"name": "weather", "description": "Gets the weather in a city.", "parameters": city}]
    rows = [{"question": "What is the weather in Rome?", "answer": {"weather": {"city": "Rome"}}}]
    result = burnish.evaluate("{question}", rows, tools=tools, model="local:ibm-granite/granite-4.0-350m")
    assert (result.metric, result.score) == ("tool-call", 1)
    with pytest.raises(burnish.BurnishError, match=f"{MODEL} has no chat template that takes tools"):
        burnish.evaluate("{question}", rows, tools=tools, model=f"local:{MODEL}")
