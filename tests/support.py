"""A scripted model on loopback, which speaks both hosted APIs, and tasks that it can learn."""

import csv
import json
import random
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-test-4f9a1c7be2d8450fa3c6"
TOPICS = {"printer": "falcon", "password": "otter", "flight": "maple", "salary": "comet"}


@dataclass
class Say:
    text: str = ""
    cut_off: bool = False
    call: tuple | None = None


@dataclass
class Fail:
    status: int
    message: str = "something went wrong"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    body: object


class Trickle:
    """A reply that never ends, a byte at a time."""


def copy_last_example(body):
    """Like a very small model: it repeats the last answer that it was shown."""
    shown = [message["content"] for message in body["messages"] if message["role"] == "assistant"]
    return shown[-1] if shown else "I am not sure."


class ModelServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.script = copy_last_example
        self.requests = []
        self.heads = []
        self.keys = set()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def plays(self, *replies):
        """These replies in turn, and then the last one for ever."""
        queue = list(replies)
        self.script = lambda body: queue.pop(0) if len(queue) > 1 else queue[0]

    def stop(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """Clients that are killed hang up."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(body)
        self.server.heads.append((self.path, {k.lower(): v for k, v in self.headers.items()}))
        self.server.keys.add(self.headers["x-api-key"] or self.headers["Authorization"][7:])
        reply = self.server.script(body)
        if isinstance(reply, Trickle):
            self.trickle()
        elif isinstance(reply, Raw):
            self.send(200, reply.body, {})
        elif isinstance(reply, Fail):
            self.send(reply.status, {"error": {"message": reply.message}}, reply.headers)
        else:
            shape = _anthropic if self.path.endswith("/messages") else _openai
            self.send(200, shape(Say(reply) if isinstance(reply, str) else reply, body), {})

    def do_GET(self):
        self.server.requests.append({"get": self.path})
        self.send(200, {}, {})

    def send(self, status, content, headers):
        data = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(data)}
        for name, value in {**usual, **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def trickle(self):
        self.send_response(200)
        self.send_header("Content-Length", 10**6)
        self.end_headers()
        with suppress(OSError):
            for _ in range(600):
                self.wfile.write(b" ")
                time.sleep(0.05)

    def log_message(self, *_):
        pass


def _tokens(body):
    return len(json.dumps(body["messages"])) // 4


def _openai(say, body):
    message = {"role": "assistant", "content": say.text}
    if say.call:
        function = {"name": say.call[0], "arguments": json.dumps(say.call[1])}
        message["tool_calls"] = [{"id": "c1", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "length" if say.cut_off else "stop"}
    return {"choices": [choice], "usage": {"prompt_tokens": _tokens(body), "completion_tokens": 5}}


def _anthropic(say, body):
    content = [{"type": "text", "text": say.text}] if say.text else []
    if say.call:
        content.append({"type": "tool_use", "id": "c1", "name": say.call[0], "input": say.call[1]})
    return {
        "type": "message",
        "content": content,
        "stop_reason": "max_tokens" if say.cut_off else "end_turn",
        "usage": {"input_tokens": _tokens(body), "output_tokens": 5},
    }


def write_tasks(path, count=120):
    draw = random.Random(0)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["text", "label"])
        for number in range(count):
            topic = draw.choice(list(TOPICS))
            rows.writerow(
                [f"my {topic} has a {topic} problem, ticket T{number:03}x", TOPICS[topic]]
            )
    return path


def edit_block(old, new, summary="an edit", file="harness.py"):
    block = f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"
    return f"SUMMARY: {summary}\nFILE: {file}\n{block}\n"
