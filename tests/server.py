"""An OpenAI-compatible server on loopback, whose replies a test scripts."""

import asyncio
import inspect
import threading

from aiohttp import web


def prompt_of(body):
    """All the text that a request sent."""
    return body["prompt"] if "prompt" in body else "\n\n".join(m["content"] for m in body["messages"])


def completion(body, texts, finish_reason="stop"):
    """The JSON that answers `body` with these texts, at four characters a token."""
    texts = [texts] if isinstance(texts, str) else texts
    choices = [
        {"index": index, "finish_reason": finish_reason}
        | ({"text": text} if "prompt" in body else {"message": {"role": "assistant", "content": text}})
        for index, text in enumerate(texts)
    ]
    read, written = max(len(prompt_of(body)) // 4, 1), sum(max(len(text) // 4, 1) for text in texts)
    usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
    return {"model": body["model"], "choices": choices, "usage": usage}


def error(status, message="", headers=None, **fields):
    """An error in OpenAI's layout; `fields` are its `code`, `type`, `param` and so on."""
    return web.json_response({"error": {"message": message, **fields}}, status=status, headers=headers)


class Server:
    """`with Server(handler) as server:` serves from a thread of its own.

    `handler(body)`, sync or async, returns a str (one choice, whatever `n` is), a list of str (the choices),
    a dict (the whole JSON body) or an aiohttp response. If it raises, so does leaving the block.
    """

    def __init__(self, handler, tls=None):
        self._tls = tls
        self.handler = handler
        self.requests = []
        self.headers = []
        self._errors = []

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        self.model = f"m@{self.url}"
        return self

    def __exit__(self, *exception):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        if self._errors:
            raise self._errors[0]

    def routes(self):
        return ["/v1/chat/completions", "/v1/completions", "/v1/embeddings"]

    def stop(self):
        """Go away, as a server that crashed does."""
        if self._runner.sites:
            self._run(self._runner.cleanup())

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _start(self):
        app = web.Application(client_max_size=64 << 20)
        for route in self.routes():
            app.router.add_post(route, self._serve)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0, backlog=1024, ssl_context=self._tls).start()

    async def _serve(self, request):
        body = await request.json()
        self.requests.append(body)
        self.headers.append(request.headers.copy())
        try:
            reply = self.handler(body)
            if inspect.isawaitable(reply):
                reply = await reply
        except web.HTTPException:
            raise
        except Exception as failure:
            self._errors.append(failure)
            return error(401, f"The test's handler raised {failure!r}")  # a status that stops a run at once
        if isinstance(reply, web.StreamResponse):
            return reply
        return web.json_response(reply if isinstance(reply, dict) else completion(body, reply))
