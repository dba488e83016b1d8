"""Sentence vectors from an endpoint. A vector is a reply like any other, so it is journaled and paid for."""

import json

from burnish.core.errors import InputError
from burnish.core.messages import Reply
from burnish.providers.backend import Request, Response, TooLong
from burnish.providers.compatible.endpoint import Endpoint
from burnish.providers.remote.failures import diagnose, read_failure
from burnish.providers.remote.prices import Bill, Prices
from burnish.providers.remote.reading import dig, is_number
from burnish.providers.remote.routes import find_route
from burnish.task.model_spec import ModelSpec


class Embeddings(Endpoint):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, find_route(spec))
        if not self._route.urls:
            raise InputError(f"{spec.model} cannot be the encoder. Name an OpenAI-compatible endpoint.")
        self.identity += "/embeddings"
        self.reasons = self.picks_host = False
        self.caps_reasoning = True
        self._prices = Prices(self._route, spec.price, writes=False)

    async def complete(self, request: Request, n: int) -> Response:
        sent = {**self._spec.extra, "model": self._route.model, "input": [request.messages[0].text or " "]}
        answer, body = await self._post("/embeddings", sent)
        vector = dig(body, "data", 0, "embedding")
        if not (isinstance(vector, list) and vector and all(map(is_number, vector))):
            failure = read_failure(answer.status, answer.headers, body, answer.text)
            said = self._quote(failure)
            if failure.overflows:
                raise TooLong(f"A reply is too long for the encoder {self.name} ({said}).")
            raise diagnose(failure, self._route, answer.url, said) or self._unexplained(answer.url, said)
        self._has_answered = True
        read = dig(body, "usage", "prompt_tokens")
        usage = self._usage(Bill(read, 0)) if type(read) is int else None
        return Response((Reply(json.dumps(vector)),), usage)
