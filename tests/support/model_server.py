"""A stand-in model on loopback, reached through the real LiteLLM.

    with ModelServer(monkeypatch, {"intent": "advise", "steps": [], "reply": "Try a bar chart."}) as server:
        chartchat.open(path, model=server.model).ask("what now?")
    server.requests  # the bodies that it was sent

Replies are used in order and the last one repeats. Each is text, a dict sent as JSON, a `RawResponse`, or a function
from the request body to one of those.
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

API_KEY = "sk-stand-in-0123456789"


@dataclass
class RawResponse:
    """An HTTP error; or, with status 200, a reply with its own `delay` and `finish` reason.

    `text` is sent in the delta field `field_name`. `body` replaces the whole body, for another provider's protocol.
    """

    status: int = 200
    text: str = ""
    headers: dict = field(default_factory=dict)
    delay: float = 0
    finish: str | None = "stop"
    field_name: str = "content"
    body: str | None = None


class ModelServer(ThreadingHTTPServer):
    model = "openai/stand-in"
    daemon_threads = True

    def __init__(self, monkeypatch, *replies):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies, self.requests, self.headers = list(replies), [], []
        self.get_paths, self.installed_models = [], []
        self.called, self.closing = threading.Event(), threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        monkeypatch.setenv("OPENAI_API_KEY", API_KEY)
        monkeypatch.setenv("OPENAI_API_BASE", self.url)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Ignore the error: some tests disconnect early."""

    def get_prompt(self, index=-1):
        """Return all the text of the request at `index`."""
        contents = [message["content"] for message in self.requests[index]["messages"]]
        return "\n".join(content if isinstance(content, str) else content[0]["text"] for content in contents)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """List the models as Ollama does."""
        self.server.get_paths.append(self.path)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"models": [{"name": name} for name in self.server.installed_models]}).encode())

    def do_POST(self):
        server = self.server
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(body)
        server.headers.append(self.headers)
        server.called.set()
        reply = server.replies.pop(0) if len(server.replies) > 1 else server.replies[0]
        reply = reply(body) if callable(reply) else reply
        if not isinstance(reply, RawResponse):
            reply = RawResponse(text=reply if isinstance(reply, str) else json.dumps(reply))
        server.closing.wait(reply.delay)
        self.send_response(reply.status)
        kind = "text/event-stream" if reply.status == 200 else "application/json"
        for name, value in {"Content-Type": kind, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if reply.body is not None:
            self.wfile.write(reply.body.encode())
        elif reply.status == 200:
            self._stream_response(body, reply)
        else:
            self.wfile.write(json.dumps({"error": {"message": reply.text, "type": "error"}}).encode())

    def _stream_response(self, body, reply):
        def send_chunk(**chunk):
            head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
            self.wfile.write(f"data: {json.dumps(head | chunk)}\n\n".encode())

        half = len(reply.text) // 2
        for piece in (reply.text[:half], reply.text[half:]):
            send_chunk(choices=[{"index": 0, "delta": {"role": "assistant", reply.field_name: piece}}])
        if reply.finish:
            prompt_tokens, completion_tokens = len(json.dumps(body)) // 4, len(reply.text) // 4 + 1
            send_chunk(choices=[{"index": 0, "delta": {}, "finish_reason": reply.finish}])
            send_chunk(
                choices=[],
                usage={
                    "prompt_tokens": prompt_tokens,
                    "completion_tokens": completion_tokens,
                    "total_tokens": prompt_tokens + completion_tokens,
                },
            )
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
