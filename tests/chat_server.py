"""A stand-in for a chat-completions server, on this machine, whose faults a test can script."""

import json
import random
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def fitting(schema, rng):
    """Return a random value that fits the schema, with no repeats in a list of choices."""
    if schema["type"] == "object":
        return {name: fitting(part, rng) for name, part in schema["properties"].items()}
    if schema["type"] == "array" and "enum" in schema["items"]:
        count = schema["minItems"] or min(schema["maxItems"], len(schema["items"]["enum"]))
        return rng.sample(schema["items"]["enum"][:count], count)
    if schema["type"] == "array":
        return [fitting(schema["items"], rng) for _ in range(schema["maxItems"])]
    return rng.choice(schema["enum"]) if "enum" in schema else "Nothing to report."


def schema_of(request):
    return request["response_format"]["json_schema"]["schema"]


def kind_of(request):
    return request["response_format"]["json_schema"]["name"]


def guess(request):
    return fitting(schema_of(request), random.Random(request.get("seed")))


def completion(content, finish_reason="stop", model="stand-in-1", **message):
    text = json.dumps(content) if isinstance(content, dict) else content
    choice = {"message": {"role": "assistant", "content": text, **message}, "finish_reason": finish_reason}
    return 200, {
        "model": model,
        "choices": [choice],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10},
    }


def error(status, message="Something went wrong.", **fields):
    return status, {"error": {"message": message, **fields}}


class Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            number = len(server.requests)
            server.requests.append(request)
            server.headers.append(self.headers)
            server.paths.add(self.path)
            server.in_flight += 1
            server.most_in_flight = max(server.most_in_flight, server.in_flight)
        status, body, *headers = server.script(number, request) or completion(guess(request))
        with server.lock:
            server.in_flight -= 1
        payload = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(ConnectionError):  # the client gave up, or was killed
            self.send_response(status)
            usual = [("Content-Type", "application/json"), ("Content-Length", len(payload))]
            for name, value in [*usual, ("Retry-After-Ms", 1), *headers]:
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(payload)

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """`script(number, request)` returns (status, body, headers...), or None for a reply that fits the schema."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = lambda number, request: None
        self.requests, self.headers, self.paths = [], [], set()
        self.lock, self.in_flight, self.most_in_flight = threading.Lock(), 0, 0


@contextmanager
def chat_server():
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
