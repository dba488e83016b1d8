"""The embedded engine: a hub model or a folder, run in this process by OpenVINO GenAI."""

import asyncio
import json
import re
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from burnish.core.concurrent import gather, in_thread
from burnish.core.errors import InputError
from burnish.core.events import Listener, Notice
from burnish.core.messages import Messages, Reply, ToolCall, as_dicts, as_text, has_images
from burnish.core.usage import Usage
from burnish.providers.backend import Backend, Fatal, Request, Response, TooLong
from burnish.providers.local import checkpoints, pipelines
from burnish.providers.local.tool_calls import find_syntax, has_mark, split_calls
from burnish.providers.reasoning import strip_reasoning
from burnish.providers.remote.catalog import REASONERS
from burnish.providers.weighing import TOP_TOKENS, weigh
from burnish.task.model_spec import Effort, ModelSpec

_CHOICES = 4  # fewer options than this are a verdict, whose odds need every spelling of it
_SMALL_MODEL = 2e9  # parameters
_PLAIN_REPLY_CAP = 1024  # by default; a small model that writes more without reasoning is going in circles
_THINKING_SWITCH = re.compile(r"\b(enable_thinking|thinking|reasoning_effort)\b")
_THINK = "<think>"


class Engine(Backend):
    """A model whose weights run in this process.

    Args:
        spec: Names it, as `local:HUB_ID` or `local:FOLDER`.
        emit: Told when it is downloaded or converted.
    """

    remote = False
    embedded = True
    reads_schema = False
    temperature = 0.0
    max_tokens = first_cap = 4096
    concurrency = 64
    honours_n = True

    def __init__(self, spec: ModelSpec, emit: Listener) -> None:
        self.name = spec.model
        self._source = spec.model.partition(":")[2].strip()
        if not self._source:
            raise InputError("local: names no model. Write local:HUB_ID or local:FOLDER.")
        self._chat = spec.api != "completion"
        api = "chat" if self._chat else "completion"
        self.identity = json.dumps(["local", checkpoints.fingerprint(self._source), api])
        self.reasons = self._chat and bool(re.search(REASONERS, Path(self._source).name, re.IGNORECASE))
        self._emit = emit
        self._loaded: pipelines.Loaded | None = None
        self._has_reasoned = False

    @property
    def constrains(self) -> bool:  # type: ignore[override]
        return checkpoints.count_parameters(self._source) < _SMALL_MODEL

    async def start(self) -> None:
        if not find_spec("openvino_genai"):
            raise InputError(
                f"{self.name} runs on the embedded engine, which is not installed. "
                "Install burnish with its extra `local`, or name an endpoint with --model."
            )
        loop = asyncio.get_running_loop()

        def tell(text: str) -> None:
            loop.call_soon_threadsafe(self._emit, Notice(text))

        # Off the loop, so that Ctrl-C need not wait for either.
        folder = await in_thread(lambda: checkpoints.prepare(self._source, tell))
        try:
            config = json.loads((folder / "config.json").read_bytes())
            self._loaded = await in_thread(lambda: pipelines.load(self.name, folder, tell))
        except (RuntimeError, OSError, ValueError) as error:
            raise Fatal(f"{self.name} is damaged. Delete {folder} and run again.") from error
        self._context = int(config.get("max_position_embeddings") or config.get("n_positions") or 2048)
        self._tokenizer = self._loaded.pipeline.get_tokenizer()
        template = self._tokenizer.chat_template
        if self._chat and not template:
            raise Fatal(f"{self.name} has no chat template. For a base model, set `api: completion`.")
        self._has_switch = self._chat and bool(_THINKING_SWITCH.search(template))
        self._call_syntax = find_syntax(template) if self._chat else None
        self._thinks_unasked = self.reasons or (self._chat and "enable_thinking" in template)

    async def close(self) -> None:
        if self._loaded:
            self._loaded.runner.close()
            self._loaded = None

    def price(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def count_tokens(self, messages: Messages) -> int:
        return len(self._encode(self._prompt(messages, None)))

    async def complete(self, request: Request, n: int) -> Response:
        request, changes = self._as_accepted(request)
        call_start = ""
        if request.tools and request.tool_choice and self._call_syntax:
            call_start = self._call_syntax.start(request.tool_choice)
        # A weighed or constrained reply starts with its answer, so the model must not expect to think first.
        starts_with_answer = request.options or request.schema or request.pattern or call_start
        effort = "none" if starts_with_answer else request.reasoning
        prompt = self._prompt(request.messages, effort, request.tools) + call_start
        tokens = self._encode(prompt)
        if len(tokens) >= self._context:
            raise TooLong(f"{self.name} reads {self._context:,} tokens, and the prompt has {len(tokens):,}.")
        weights = None
        if request.options:
            top = await self._likeliest(tokens, request.options)
            weights = weigh(request.options, top)
            if request.max_tokens == 1 and not request.temperature:
                return Response((Reply(top[0][0], "ok", weights),) * n, Usage(1, len(tokens), 1))

        opening = _THINK if prompt.rstrip().endswith(_THINK) else ""  # some templates begin the thought
        cap = min(request.max_tokens, self._context - len(tokens))
        may_think = opening or self._has_reasoned or (effort != "none" and (effort or self._thinks_unasked))
        if request.default_cap and not may_think:
            cap = min(cap, _PLAIN_REPLY_CAP + len(tokens))
        if may_think:  # a stop is meant for the answer, which the runtime cuts in any case
            request = replace(request, stop=())
        outputs = await self._sample(tokens, request, n, cap)
        texts = [opening + call_start + self._tokenizer.decode(output.generated_ids) for output in outputs]
        replies = [
            replace(_reply(text, output, request), logprobs=weights)
            for text, output in zip(texts, outputs, strict=True)
        ]
        if request.tools and any(reply.status == "ok" and has_mark(reply.text) for reply in replies):
            changes += (f"{self.name} wrote a tool call that is not valid JSON, so it counts as text.",)
        reasoned = any(strip_reasoning(text) != text for text in texts)
        self._has_reasoned |= reasoned
        return Response(
            tuple(replies * n)[:n],  # a greedy reply stands for all the samples
            Usage(1, len(tokens), sum(len(output.generated_ids) for output in outputs)),
            changes + self._notices(request, effort, reasoned),
            cap if cap < request.max_tokens else None,
            reasoned=reasoned,
        )

    def _as_accepted(self, request: Request) -> tuple[Request, tuple[str, ...]]:
        """The request as the engine can run it, and a sentence for each setting that was left out."""
        if has_images(request.messages):
            raise Fatal(
                f"{self.name} runs on the embedded engine, which takes no images. "
                "Name a vision model behind an endpoint."
            )
        if not request.tools or request.tool_choice == "none":
            return replace(request, tools=None), ()
        if not self._call_syntax:
            raise Fatal(f"{self.name} has no chat template that takes tools. Choose a model that has.")
        notices: tuple[str, ...] = ()
        if request.schema:
            notices = (f"{self.name} cannot call tools under a schema, so calls with tools go without it.",)
        return replace(request, schema=None, pattern=None), notices

    def _notices(self, request: Request, effort: Effort | None, reasoned: bool) -> tuple[str, ...]:
        if request.reasoning is None:
            if reasoned and self._has_switch:
                return (
                    f"{self.name} reasons before it answers, which is slow. `reasoning: none` stops that.",
                )
        elif not self._has_switch and (reasoned or request.reasoning != "none"):
            return (f"{self.name} has no setting for reasoning, so its calls go without it.",)
        elif effort != request.reasoning:
            return (
                f"{self.name} cannot reason before a reply of fixed form, so such calls go without that.",
            )
        return ()

    async def _sample(self, tokens: list[int], request: Request, n: int, cap: int) -> list[Any]:
        # Samples of one engine request would share one grammar state, and spoil each other.
        apart = n if request.temperature and (request.schema or request.pattern) else 1

        async def generate(draw: int) -> list[Any]:
            return await self._generate(tokens, max_new_tokens=cap, **_decoding(request, n // apart, draw))

        return [output for outputs in await gather(generate, range(apart)) for output in outputs]

    async def _likeliest(self, tokens: list[int], options: tuple[str, ...]) -> list[tuple[str, float]]:
        """The likeliest first tokens, by one step of beam search.

        Twenty beams take 40% longer than four. In a multiple choice, the likeliest few tokens are mostly
        the options themselves, so only that many are asked for at first.
        """
        if _CHOICES <= len(options) < TOP_TOKENS:
            top = await self._first_tokens(tokens, len(options))
            if {token.strip() for token, _ in top} == set(options):
                return top
        return await self._first_tokens(tokens, TOP_TOKENS)

    async def _first_tokens(self, tokens: list[int], count: int) -> list[tuple[str, float]]:
        beams = await self._generate(tokens, num_beams=count, num_return_sequences=count)
        return [(self._tokenizer.decode(beam.generated_ids), beam.score) for beam in beams]

    def _prompt(self, messages: Messages, effort: Effort | None, tools: str | None = None) -> str:
        if not self._chat:
            return as_text(messages)
        switches: dict[str, object] = {}
        if effort and self._has_switch:  # each family of models has its own name for it
            switches = {"enable_thinking": effort != "none", "thinking": effort != "none"}
            switches["reasoning_effort"] = "low" if effort == "none" else effort
        render = partial(
            self._tokenizer.apply_chat_template, add_generation_prompt=True, extra_context=switches
        )
        has_parts = any(not isinstance(message.content, str) for message in messages)
        if self._call_syntax and (tools or has_parts):
            # The library's polyfills would write earlier calls in a syntax that this model never learnt.
            turns = self._call_syntax.turns(messages)
            return str(render(turns, tools=json.loads(tools or "[]") or None, apply_polyfills=False))
        return str(render(as_dicts(messages)))

    def _encode(self, prompt: str) -> list[int]:
        encoded = self._tokenizer.encode(prompt, add_special_tokens=not self._chat)
        return list(encoded.input_ids.data[0].tolist())

    async def _generate(self, tokens: list[int], **settings: Any) -> list[Any]:
        assert self._loaded, "start() comes first"
        config = pipelines.default_config(self._loaded.pipeline)
        for name, value in ({"do_sample": False, "max_new_tokens": 1} | settings).items():
            setattr(config, name, value)
        try:
            outputs = await asyncio.wrap_future(self._loaded.runner.submit(tokens, config))
        except RuntimeError as error:
            cause = str(error).strip().rpartition("\n")[2]  # the lines before it are places in C++ files
            raise Fatal(f"{self.name} failed: {cause:.200}") from error
        if not outputs:
            raise TooLong(f"A prompt of {len(tokens):,} tokens does not fit in the memory of {self.name}.")
        return outputs


def _decoding(request: Request, n: int, draw: int) -> dict[str, Any]:
    """Fields of the engine's `GenerationConfig`."""
    from openvino_genai import StructuredOutputConfig

    settings: dict[str, Any] = {}
    if request.temperature:
        settings = {"do_sample": True, "temperature": request.temperature, "top_p": request.top_p or 1.0}
        settings |= {"num_return_sequences": n, "rng_seed": (request.seed or 0) + draw}
    if request.stop:
        settings |= {"stop_strings": set(request.stop), "include_stop_str_in_output": True}
    if request.schema:
        settings["structured_output_config"] = StructuredOutputConfig(json_schema=request.schema)
    elif request.pattern:
        settings["structured_output_config"] = StructuredOutputConfig(regex=request.pattern)
    return settings


def _reply(written: str, output: Any, request: Request) -> Reply:
    text = strip_reasoning(written)
    calls: tuple[ToolCall, ...] = ()
    if request.tools:
        text, calls = split_calls(text)
    if output.finish_reason.name == "LENGTH":
        return Reply(text, "truncated", tool_calls=calls)
    return Reply(text, "ok" if text.strip() or calls else "empty", tool_calls=calls)
