"""A scripted model that reasons before it answers, keeps to its output cap, and keeps its own accounts."""

import itertools

import world
from server import completion, prompt_of

PRICE = {"input": 2, "output": 10}  # dollars for a million tokens


class Thinker:
    """A handler for `Server`. How long it reasons, and what it then says, depend only on the prompt."""

    def __init__(self, shortest=200, longest=3000):
        self.caps = []
        self.input_tokens = self.output_tokens = 0
        self._range = shortest, longest
        self._draws = itertools.count()

    @property
    def usd(self):
        return (self.input_tokens * PRICE["input"] + self.output_tokens * PRICE["output"]) / 1e6

    def reasoning(self, text):
        shortest, longest = self._range
        return shortest + int(world.chance("length", text) * (longest - shortest))

    def __call__(self, body):
        text, cap = prompt_of(body), body.get("max_tokens") or body["max_completion_tokens"]
        self.caps.append(cap)
        answers = [world.reply(text, next(self._draws)) for _ in range(body.get("n", 1))]
        reply = completion(body, answers)
        written = 0
        for choice, answer in zip(reply["choices"], answers, strict=True):
            needed = self.reasoning(text) + len(answer) // 4 + 1
            if needed > cap:
                choice |= {"finish_reason": "length", "message": {"role": "assistant", "content": ""}}
            written += min(needed, cap)
        read = reply["usage"]["prompt_tokens"]
        self.input_tokens += read
        self.output_tokens += written
        return reply | {"usage": {"prompt_tokens": read, "completion_tokens": written}}
