"""The program that runs a harness. This file runs inside the sandbox."""

import compileall
import importlib
import inspect
import json
import os
import random
import re
import socket
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

from upwright.agent.context import ChatError, Context, Host, Record

_IMPORTS = re.compile(r"^[ \t]*(?:import[ \t]+([\w., \t]+)|from[ \t]+(\w+))", re.MULTILINE)
_LOADED_AHEAD = {"numpy", *sys.stdlib_module_names} - {"antigravity", "this"}


def prepare() -> Callable[[int], None]:
    """Runs once, before the forks. It must run nothing from the agent's folder."""
    home = f"{Path.cwd()}/"
    _ready_imports(home)
    coverage = _Coverage(home)
    _rehearse(home, coverage)
    return partial(_serve, home, coverage, _loader(home))


def _ready_imports(home: str) -> None:
    """Load the libraries that the agent's files name, and compile its own modules."""
    paths = [f"{top}/{it}" for top, _, names in os.walk(home[:-1]) for it in names]
    own = {path.removeprefix(home).partition("/")[0].removesuffix(".py") for path in paths}
    for path in (it for it in paths if it.endswith(".py")):
        lines = _IMPORTS.findall(Path(path).read_text(errors="replace"))
        named = {
            word.partition(".")[0] for word in " ".join(chain(*lines)).replace(",", " ").split()
        }
        # A child that imports a missing library or a faulty file reports it.
        for name in sorted(named & _LOADED_AHEAD - own):
            with suppress(Exception):
                importlib.import_module(name)
        if path != f"{home}harness.py":
            compileall.compile_file(path, quiet=2)


def _loader(home: str) -> Callable[[], object]:
    """What imports the harness and gives its `solve`. All but running it is done here, once."""
    loader = SourceFileLoader("harness", f"{home}harness.py")
    spec = spec_from_loader("harness", loader)
    assert spec
    module, code = module_from_spec(spec), None
    with suppress(Exception):  # each child then meets the error, and reports it
        code = loader.get_code("harness")

    def load() -> object:
        sys.path.insert(0, home[:-1])
        if not code:
            return getattr(importlib.import_module("harness"), "solve", None)
        sys.modules["harness"] = module
        exec(code, vars(module))
        return getattr(module, "solve", None)

    return load


def _rehearse(home: str, coverage: _Coverage) -> None:
    """Python rewrites code in its first runs, and each child would copy those pages to do so."""
    job = {"seed": "", "task": {"input": ""}, "history": []}
    lines = (job, {"result": {"text": "", "tool_calls": []}}, {"result": None})
    for _ in range(3):
        host, channel = socket.socketpair()
        with host, channel:
            host.sendall("".join(f"{json.dumps(line)}\n" for line in lines).encode())
            _serve(home, coverage, lambda: _understudy, channel.fileno())
    coverage.is_on = False


def _understudy(task: Record, ctx: Context) -> object:
    return ctx.chat(task.input).text


class _Coverage:
    """The agent's functions that ran, in any thread. Each costs one callback, not one a call."""

    def __init__(self, home: str) -> None:
        self.names: set[str] = set()
        self.is_on = False
        self._home = home
        # The ids with a name are left for a harness's own debugger, coverage or profiler.
        sys.monitoring.use_tool_id(tool := 4, "upwright")
        sys.monitoring.register_callback(tool, sys.monitoring.events.PY_START, self._note)
        sys.monitoring.set_events(tool, sys.monitoring.events.PY_START)

    def _note(self, code: CodeType, _offset: int) -> object:
        if code.co_filename.startswith(self._home):
            if not self.is_on:
                return None
            file = code.co_filename.removeprefix(self._home)
            self.names.add(f"{file}:{code.co_qualname.partition('.<')[0]}")
        return sys.monitoring.DISABLE


def _serve(home: str, coverage: _Coverage, load: Callable[[], object], channel: int) -> None:
    host = Host(channel)
    job = host.receive()
    random.seed(int.from_bytes(job["seed"].encode()))
    try:
        solve = load()
        if not (job["task"] and _is_usual(solve)):
            _check(solve)
        coverage.is_on = True
        ending = _turn(solve, job, host) if job["task"] else {"output": ""}
    except BaseException as error:
        ending = {"error": _describe(error, home), "failure": _failure(error)}
    host.call("end", touched=sorted(coverage.names), **ending)


def _is_usual(solve: object) -> bool:
    """Spares most rollouts `inspect`, whose pages every fork would have to copy."""
    return isinstance(solve, FunctionType) and solve.__code__.co_argcount == 2


def _check(solve: object) -> None:
    if not callable(solve):
        raise TypeError("harness.py must define solve(task, ctx)")
    try:
        inspect.signature(solve).bind("task", "ctx")
    except TypeError:
        raise TypeError("solve must take two arguments: solve(task, ctx)") from None


def _turn(solve: Any, job: dict[str, Any], host: Host) -> dict[str, Any]:
    ctx = Context(host, job["history"])
    output = _answer(solve, Record(job["task"]), ctx)
    try:
        json.dumps(ctx.history)
    except (TypeError, ValueError) as error:
        raise TypeError(f"ctx.history must hold plain data: {error}") from None
    return {"output": output, "history": ctx.history}


def _answer(solve: Any, task: Record, ctx: Context) -> str:
    answer = solve(task, ctx)
    if inspect.iscoroutine(answer):
        import asyncio

        answer = asyncio.run(answer)
    if isinstance(answer, Record) and "text" in answer:
        raise TypeError("solve must return text, such as the reply's .text, not the reply")
    if not isinstance(answer, str | int | float):
        raise TypeError(f"solve must return text, not {type(answer).__name__}")
    return str(answer)


def _failure(error: BaseException) -> str:
    if isinstance(error, ChatError):
        return error.failure
    return "limit" if isinstance(error, MemoryError) else "exception"


def _describe(error: BaseException, home: str) -> str:
    places = [
        f"{frame.filename} line {frame.lineno}, in {frame.name}"
        for frame in traceback.extract_tb(error.__traceback__)
        if frame.filename.startswith(home)
    ]
    where = f" ({places[-1]})" if places else ""
    # The folder's name is random, and would make equal failures look different.
    return f"{type(error).__name__}: {error}{where}".replace(home, "")
