"""Sentence vectors from an endpoint. A vector is a reply like any other, so it is journaled and paid for."""

import json

from burnish.core.messages import Reply
from burnish.core.usage import Usage
from burnish.providers.backend import Request, Response
from burnish.providers.compatible.endpoint import Endpoint
from burnish.providers.compatible.failures import read_failure
from burnish.providers.compatible.routes import find_route
from burnish.providers.compatible.wire import dig
from burnish.task.model_spec import ModelSpec


class Embeddings(Endpoint):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, find_route(spec))
        self._path = "/embeddings"
        self.identity += self._path

    async def complete(self, request: Request, n: int) -> Response:
        sent = {**self._spec.extra, "model": self._route.model, "input": [request.messages[0].text or " "]}
        answer, body = await self._post(sent)
        vector = dig(body, "data", 0, "embedding")
        if not (isinstance(vector, list) and vector and all(type(value) in (int, float) for value in vector)):
            raise self._explain(
                read_failure(answer.status, answer.headers, body, answer.text), request, sent, answer.url
            )
        read = dig(body, "usage", "prompt_tokens")
        return Response(
            (Reply(json.dumps(vector)),),
            Usage(1, read, 0, self.price(read, 0)) if type(read) is int else None,
        )
