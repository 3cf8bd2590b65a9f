"""How near `eval` comes to the ideal rate with a slow model, and what the broker adds to a call.

python bench/throughput.py
"""

import argparse
import asyncio
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from common import print_table
from port import Instant

from upwright.agent.runner import Runner
from upwright.core.version import Version
from upwright.sandbox.interface import Limits
from upwright.tasks.loading import make_task

HARNESS = """\
def solve(task, ctx):
    for _ in range({calls}):
        reply = ctx.chat([{{"role": "user", "content": task.input}}])
    return reply.text
"""
NAME = "openai:gpt-4o-mini"
"""One that has a price, since working that out takes time too."""
CHOICE = {"index": 0, "message": {"role": "assistant", "content": "yes"}, "finish_reason": "stop"}
BODY = json.dumps({"choices": [CHOICE], "usage": {"prompt_tokens": 9, "completion_tokens": 1}})
HEAD = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(BODY)}\r\n\r\n"
REPLY = (HEAD + BODY).encode()
LENGTH = re.compile(rb"(?i)content-length: (\d+)")
TEXT = "word " * 200


class Model:
    """On loopback, and as cheap as can be, since it shares the cores with what is measured."""

    def __init__(self, seconds: float) -> None:
        self.seconds, self.asked = seconds, list[float]()
        loop = asyncio.new_event_loop()
        starting = loop.create_server(lambda: Caller(self), "127.0.0.1", 0, backlog=512)
        self.port = loop.run_until_complete(starting).sockets[0].getsockname()[1]
        threading.Thread(target=loop.run_forever, daemon=True).start()


class Caller(asyncio.Protocol):
    def __init__(self, model: Model) -> None:
        self.model, self.heard = model, b""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self.write = transport.write

    def data_received(self, data: bytes) -> None:
        self.heard += data
        head, ended, body = self.heard.partition(b"\r\n\r\n")
        if ended and len(body) == int(LENGTH.findall(head)[0]):
            self.heard = b""
            self.model.asked.append(time.perf_counter())
            asyncio.get_running_loop().call_later(self.model.seconds, self.write, REPLY)


@dataclass
class Took:
    whole: float
    calling: float
    """From the first request to the last reply."""
    cpu: float
    """Of the command and all its sandboxes."""


def evaluate(seconds: float, tasks: int, calls: int, workers: int) -> Took:
    model = Model(seconds)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "agent").mkdir()
        (folder / "agent/harness.py").write_text(HARNESS.format(calls=calls))
        (folder / "upwright.toml").write_text(
            f'model = "{NAME}"\nworkers = {workers}\nlimits.calls = {calls}\n'
            f'models."{NAME}".endpoints = [{{url = "http://127.0.0.1:{model.port}"}}]'
        )
        rows = (json.dumps({"input": f"{n} {TEXT}", "answer": "yes"}) for n in range(tasks))
        (folder / "tasks.jsonl").write_text("\n".join(rows))
        command = [sys.executable, "-m", "upwright", "eval", "tasks.jsonl", "--json"]
        cpu, started = children_cpu(), time.perf_counter()
        done = subprocess.run(command, cwd=folder, check=True, capture_output=True)
        whole = time.perf_counter() - started
    assert json.loads(done.stdout)["score"] == 1 and len(model.asked) == tasks * calls
    return Took(whole, model.asked[-1] + seconds - model.asked[0], children_cpu() - cpu)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def bare_call(times: int) -> float:
    connection = HTTPConnection("127.0.0.1", Model(0).port)
    started = time.perf_counter()
    for _ in range(times):
        connection.request("POST", "/", TEXT.encode())
        connection.getresponse().read()
    return (time.perf_counter() - started) / times


def broker_alone(times: int) -> tuple[float, float]:
    """Wall and CPU time of a call from the sandbox to a model in this process that takes none."""

    def spent(calls: int) -> tuple[float, float]:
        version = Version({"harness.py": HARNESS.format(calls=calls)})
        cpu = time.process_time() + children_cpu()
        with closing(Runner(Limits(calls=calls))) as runner:
            runner.load_error(version)  # waits for the fork server
            started = time.perf_counter()
            with closing(runner.begin(version, make_task(TEXT), Instant())) as underway:
                underway.attempt(TEXT).answer()
            wall = time.perf_counter() - started
        return wall, time.process_time() + children_cpu() - cpu

    (wall, cpu), (more_wall, more_cpu) = spent(1), spent(times + 1)
    return (more_wall - wall) / times, (more_cpu - cpu) / times


def median_and_range(figures: Iterable[float], form: str = ".0%") -> str:
    ranked = sorted(figures)
    return f"{median(ranked):{form}} ({ranked[0]:{form}} to {ranked[-1]:{form}})"


def rows(seconds: float, tasks: int, workers: int, runs: int) -> Iterator[tuple[str, str]]:
    start = evaluate(0, 1, 1, 1)
    ideal, cores = workers / seconds, len(os.sched_getaffinity(0))
    yield "The ideal rate", f"{ideal:.0f} calls a second"
    for calls in (1, 5):
        took = [evaluate(seconds, tasks // calls, calls, workers) for _ in range(runs)]
        made = tasks // calls * calls
        cpu, label = [(it.cpu - start.cpu) / made for it in took], f"Calls in a rollout: {calls}"
        yield (
            f"{label}. Share of the ideal",
            median_and_range(made / it.calling / ideal for it in took),
        )
        yield (
            "… with the command's start and end",
            median_and_range(made / it.whole / ideal for it in took),
        )
        yield "… CPU time for each call, ms", median_and_range((1000 * it for it in cpu), ".1f")
        yield (
            f"… the share that {cores} cores allow",
            median_and_range(min(cores / it / ideal, 1) for it in cpu),
        )
    wall, cpu = broker_alone(times := 1000)
    yield "The broker, for each `ctx.chat`", f"{1000 * wall:.1f} ms"
    yield "… in CPU time", f"{1000 * cpu:.1f} ms"
    took = evaluate(0, 1, times, 1)
    added = took.calling / (times - 1) - bare_call(times)
    yield "With the client and the receipt, over a bare HTTP call", f"{1000 * added:.1f} ms"
    yield "… in CPU time", f"{1000 * (took.cpu - start.cpu) / times:.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.2, help="that the model takes")
    parser.add_argument("--calls", type=int, default=3200)
    parser.add_argument("--workers", type=int, default=64)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    measured = rows(options.seconds, options.calls, options.workers, options.runs)
    print_table(["What", "Median, and range"], measured)


if __name__ == "__main__":
    main()
