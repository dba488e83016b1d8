"""The embedded engine: a hub model or a folder, run in this process by OpenVINO GenAI."""

import asyncio
import json
import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from burnish.core.concurrent import gather, in_thread
from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.core.messages import Messages, Reply, as_dicts, as_text
from burnish.core.usage import Usage
from burnish.providers.backend import Backend, Fatal, Request, Response, TooLong
from burnish.providers.compatible.wire import TOP_TOKENS, weigh
from burnish.providers.local import checkpoints
from burnish.providers.local.batcher import BLOCK, Batcher
from burnish.providers.reasoning import strip_reasoning
from burnish.task.model_spec import ModelSpec

_CACHE_TOKENS = 16_384  # read and written, of all the requests under way
_CHOICES = 4  # fewer options than this are a verdict, whose odds need every spelling of it


class Engine(Backend):
    remote = False
    embedded = True
    constrains = True
    temperature = 0.0
    max_tokens = 256
    concurrency = 64
    honours_n = True

    def __init__(self, spec: ModelSpec, emit: Listener) -> None:
        self.name = spec.model
        self._source = spec.model.partition(":")[2].strip()
        if not self._source:
            raise InputError("local: names no model. Write local:HUB_ID or local:FOLDER.")
        self.identity = json.dumps(["local", checkpoints.fingerprint(self._source), spec.api])
        self._chat = spec.api == "chat"
        self._emit = emit
        self._batcher: Batcher | None = None

    async def start(self) -> None:
        if not (find_spec("openvino_genai") and find_spec("optimum")):
            raise InputError(
                f"{self.name} runs on the embedded engine, which is not installed. "
                "Install burnish with its extra `local`, or name an endpoint with --model."
            )
        loop = asyncio.get_running_loop()

        def tell(text: str) -> None:
            loop.call_soon_threadsafe(self._emit, Notice(text))

        folder = await in_thread(lambda: checkpoints.prepare(self._source, tell))
        await in_thread(lambda: self._load(folder))  # off the loop, so that Ctrl-C need not wait for it
        self._batcher = Batcher(self._pipeline)

    def _load(self, folder: Path) -> None:
        os.environ.update(checkpoints.NO_TELEMETRY)
        import openvino_genai

        self._genai = openvino_genai
        scheduling = openvino_genai.SchedulerConfig()
        scheduling.enable_prefix_caching = True
        scheduling.num_kv_blocks = _CACHE_TOKENS // BLOCK
        scheduling.max_num_batched_tokens = 256  # a longer step is no faster, and delays Ctrl-C
        try:
            self._pipeline = openvino_genai.ContinuousBatchingPipeline(
                folder, scheduling, "CPU", {"ENABLE_CPU_PINNING": False}
            )
            config = json.loads((folder / "config.json").read_bytes())
        except (RuntimeError, OSError, ValueError) as error:
            raise Fatal(f"{self.name} is damaged. Delete {folder} and run again.") from error
        self._context = int(config.get("max_position_embeddings") or config.get("n_positions") or 2048)
        self._tokenizer = self._pipeline.get_tokenizer()
        if self._chat and not self._tokenizer.chat_template:
            raise Fatal(f"{self.name} has no chat template. For a base model, set `api: completion`.")

    async def close(self) -> None:
        if self._batcher:
            self._batcher.close()
            self._batcher = self._pipeline = None

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def count_tokens(self, messages: Messages) -> int:
        return len(self._encode(messages))

    async def complete(self, request: Request, n: int) -> Response:
        tokens = self._encode(request.messages)
        if len(tokens) >= self._context:
            raise TooLong(f"{self.name} reads {self._context:,} tokens, and the prompt has {len(tokens):,}.")
        weights = None
        if request.options:
            top = await self._likeliest(tokens, request.options)
            weights = weigh(request.options, top)
            if request.max_tokens == 1 and not request.temperature:
                return Response((Reply(top[0][0], "ok", weights),) * n, Usage(1, len(tokens), 1))
        room = min(request.max_tokens, self._context - len(tokens))
        # Samples of one engine request would share one grammar state, and spoil each other.
        apart = n if request.temperature and (request.schema or request.pattern) else 1
        batches = await gather(
            lambda draw: self._generate(
                tokens, max_new_tokens=room, **self._decoding(request, n // apart, draw)
            ),
            range(apart),
        )
        outputs = [output for batch in batches for output in batch]
        replies = [replace(self._reply(output), logprobs=weights) for output in outputs]
        written = sum(len(output.generated_ids) for output in outputs)
        return Response(tuple(replies * n)[:n], Usage(1, len(tokens), written))

    async def _likeliest(self, tokens: list[int], options: tuple[str, ...]) -> list[tuple[str, float]]:
        """The likeliest first tokens, by one step of beam search.

        Twenty beams take 40% longer than four. In a multiple choice, the likeliest few tokens are mostly
        the options themselves, so only that many are asked for at first.
        """
        for count in [len(options)] * (_CHOICES <= len(options) < TOP_TOKENS) + [TOP_TOKENS]:
            beams = await self._generate(tokens, num_beams=count, num_return_sequences=count)
            top = [(self._tokenizer.decode(beam.generated_ids), beam.score) for beam in beams]
            if {token.strip() for token, _ in top} == set(options):
                break
        return top

    def _encode(self, messages: Messages) -> list[int]:
        if self._chat:
            text = self._tokenizer.apply_chat_template(as_dicts(messages), True)
        else:
            text = as_text(messages)
        return list(
            self._tokenizer.encode(text, add_special_tokens=not self._chat).input_ids.data[0].tolist()
        )

    def _decoding(self, request: Request, n: int, draw: int) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if request.temperature:
            settings = {"do_sample": True, "temperature": request.temperature, "top_p": request.top_p or 1.0}
            settings |= {"num_return_sequences": n, "rng_seed": (request.seed or 0) + draw}
        if request.schema or request.pattern:
            kind = {"json_schema": request.schema} if request.schema else {"regex": request.pattern}
            settings["structured_output_config"] = self._genai.StructuredOutputConfig(**kind)
        return settings

    async def _generate(self, tokens: list[int], **settings: Any) -> list[Any]:
        assert self._batcher, "start() comes first"
        config = self._pipeline.get_config()  # for the model's stop tokens
        for name, value in ({"do_sample": False, "max_new_tokens": 1} | settings).items():
            setattr(config, name, value)
        try:
            outputs = await asyncio.wrap_future(self._batcher.submit(tokens, config))
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]  # the lines before it are places in C++ files
            raise Fatal(f"{self.name} failed: {cause:.200}") from error
        if not outputs:
            raise TooLong(f"A prompt of {len(tokens):,} tokens does not fit in the memory of {self.name}.")
        return outputs

    def _reply(self, output: Any) -> Reply:
        text = strip_reasoning(self._tokenizer.decode(output.generated_ids))
        if output.finish_reason.name == "LENGTH":
            return Reply(text, "truncated")
        return Reply(text, "ok" if text.strip() else "empty")
