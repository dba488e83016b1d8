"""What the proxy costs: the time that it adds to a call, and 64 programs at once.

    python benchmarks/proxy.py

The model is a script, so that only burnish is timed. Each call holds an 800-word prompt, which is swapped.
"""

import asyncio
import json
import resource
import shlex
import statistics
import time

import aiohttp

from burnish.core.messages import Reply
from burnish.core.prompts import Prompts
from burnish.core.traces import Step
from burnish.core.usage import Usage
from burnish.programs.call import Call
from burnish.programs.own.matching import Swap
from burnish.programs.own.process import run_process
from burnish.programs.proxy import serve
from burnish.programs.proxy.embeddings import EmbeddingCall, Vectors
from burnish.task.template import Template

CALLS, PROGRAMS = 1000, 64
RULES = "\n".join(f"Rule {number}: answer only from the passages below." for number in range(100))
PROMPT = f"{RULES}\n\nPassages:\n{{passages}}\n\nQuestion: {{question}}\nAnswer:"
SWAP = Swap(Prompts({"answer": PROMPT}), Prompts({"answer": f"Be brief.\n{PROMPT}"}), Template())
MESSAGES = [{"role": "user", "content": PROMPT.format(passages="A passage. " * 500, question="Why?")}]
BODIES = {
    "chat/completions": {"messages": MESSAGES},
    "responses": {"input": MESSAGES},
    "messages": {"messages": MESSAGES},
}
CLIENT = """
const body = JSON.stringify({input: require("node:fs").readFileSync(0, "utf8")});
fetch(`${process.env.OPENAI_BASE_URL}/responses`, {method: "POST", body})
  .then((response) => response.json())
  .then((response) => console.log(response.output[0].content[0].text));
"""


async def answer(call: Call) -> Step:
    swapped, names = SWAP.apply(call)
    assert names == ("answer",)
    return Step(swapped.messages, Reply("Because it is so. " * 40), Usage(1, 2000, 200))


async def embed(call: EmbeddingCall) -> Vectors:
    return Vectors([[0.0] for _ in call.texts], Usage())


async def time_calls(path: str, stream: bool) -> None:
    """The client shares this process, so its work counts against the proxy."""
    body = json.dumps({**BODIES[path], "stream": stream})
    waits = []
    async with serve(answer, embed) as proxy, aiohttp.ClientSession(raise_for_status=True) as client:
        cpu = time.process_time()
        for _ in range(CALLS):
            start = time.perf_counter()
            async with client.post(f"{proxy.base_url}/{path}", data=body) as response:
                await response.read()
            waits.append(1000 * (time.perf_counter() - start))
        cpu_ms = 1000 * (time.process_time() - cpu) / CALLS
    median = statistics.median(waits)
    print(f"{path:17} stream={stream!s:6} CPU {cpu_ms:.2f} ms a call, median round trip {median:.2f} ms")


async def run_many() -> None:
    """No program gets its reply until all of them are waiting for one."""
    everyone = asyncio.Barrier(PROGRAMS)

    async def echo(call: Call) -> Step:
        await everyone.wait()
        return Step(call.messages, Reply(call.messages[0].text), Usage())

    async def run(row: str) -> bool:
        async with serve(echo, embed) as proxy:
            output = await run_process(f"node -e {shlex.quote(CLIENT)}", row, proxy.environment, None)
        return output.strip() == row

    cpu = time.process_time()
    right = sum(await asyncio.gather(*(run(f"row {number}") for number in range(PROGRAMS))))
    cpu_ms = 1000 * (time.process_time() - cpu) / PROGRAMS
    print(
        f"{right} of {PROGRAMS} Node programs at once got their own reply; burnish's CPU {cpu_ms:.1f} ms each"
    )


async def time_supervisor(runs: int = 50) -> None:
    def children_cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu = children_cpu()
    for _ in range(runs):
        await run_process("true", "", {}, None)
    print(f"Starting and ending a command: CPU {1000 * (children_cpu() - cpu) / runs:.0f} ms")


async def main() -> None:
    for path in BODIES:
        for stream in (False, True):
            await time_calls(path, stream)
    await run_many()
    await time_supervisor()


if __name__ == "__main__":
    asyncio.run(main())
