"""Any command as the one who does a task. It runs in the workspace, with the task on stdin."""

import math
import os
import re
import shlex
import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from upwright.agent.outside.clock import ClockedModel
from upwright.agent.outside.program import INSTALLED, AcpSettings, Program, Source
from upwright.core.chat import Model, Reply, Request
from upwright.core.errors import BadInput, Broken
from upwright.core.events import Event
from upwright.core.identity import digest
from upwright.core.secrets import redact
from upwright.core.text import clip, one_line
from upwright.sandbox.interface import Stopped
from upwright.sandbox.terminal.interface import Result, Terminal

if TYPE_CHECKING:
    from upwright.agent.underway import Actor

PREFIX = "command:"
_QUOTED = r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\."""
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\n]|^\s*\w+=")
_WORD = re.compile(rf"(>\s*)?((?:{_QUOTED}|[^\s|&;<>()'\"\\])+)")
_STDERR = "/tmp/.upwright-stderr"


class Command(Program):
    """`line` is the text after `command:`: a program with its arguments, or a line of bash."""

    def __init__(
        self, line: str, settings: AcpSettings, home: Path, source: Source = INSTALLED
    ) -> None:
        if not line.strip():
            raise BadInput(f'{PREFIX} needs a command after it, such as "{PREFIX}sh agent.sh".')
        self.line = line
        is_shell = _SHELL_SYNTAX.search(re.sub(_QUOTED, "", line))
        try:
            words = _through_bash(line, home, source) if is_shell else line
            super().__init__(words, settings, home, source)
        except BadInput as error:
            raise BadInput(str(error).replace("acp:COMMAND", f"{PREFIX}CMD")) from None

    @cached_property
    def identity(self) -> str:
        return digest("command 1", super().identity)


class NoModel:
    """Stands in where a command needs none."""

    tokens, dollars = 0, 0.0

    def complete(self, request: Request) -> Reply:
        raise Broken("The command called a model, and none is named. Give --model.")


class CommandActor:
    """`terminal` must have been opened with `command.shown`. The answer is the command's stdout."""

    def __init__(
        self,
        command: Command,
        terminal: Terminal,
        model: Model,
        most_calls: int,
        seconds: float,
        record: Callable[[Event], None],
    ) -> None:
        self._command, self._terminal, self._record = command, terminal, record
        self._model, self._most_calls, self._seconds = ClockedModel(model), most_calls, seconds

    def turn(self, text: str) -> str:
        from upwright.agent.outside.port import Port

        replies: list[Event] = []
        port = Port(self._terminal.listen(), self._model, self._most_calls, replies.append)
        with closing(port):
            result = self._run(self._script(text, port.url, port.token))
        for reply in replies:
            self._record(reply)
        if port.fault:
            raise port.fault
        output, worked = redact(result.output), result.status == 0
        # As a tool's receipt it brings no completion check, which a command would take for a task.
        receipt = Event("tool", self._command.line, output, result.status, worked)
        self._record(replace(receipt, detail={"is_answer": worked}))
        if worked:
            return output.strip()
        if result.status is None:
            late = f"ran for more than {self._seconds:g} s, or printed too much"
            raise Stopped(f"the command {late}", "timeout")
        said = self._terminal.run(f"tail -c 1000 {_STDERR}", 10).output.strip() or output
        why = one_line(redact(clip(said, 1000)), 1000) or "it said nothing"
        if port.refusal:
            raise Stopped(str(port.refusal), port.refusal.failure)
        raise Stopped(f"the command exited with status {result.status}: {why}", "exception")

    def close(self) -> None:
        self._terminal.hang_up()

    def _run(self, script: str) -> Result:
        """Its waits for the model are not its own time."""
        deadline, done = self._model.now() + self._seconds, threading.Event()

        def watch() -> None:
            while not done.wait(min(max(0.05, deadline - self._model.now()), 60)):
                if self._model.now() > deadline:
                    self._terminal.interrupt()

        (watcher := threading.Thread(target=watch, name="upwright-clock", daemon=True)).start()
        try:
            return self._terminal.run(script, math.inf)
        finally:
            done.set()
            watcher.join()

    def _script(self, text: str, url: str, key: str) -> str:
        command, quote = self._command, shlex.quote
        lines = [
            f"export {name}={quote(value)}" for name, value in command.variables(url, key).items()
        ]
        for name, content in command.files(url, key).items():
            path = f'"$HOME"/{quote(name)}'
            lines.append(f'mkdir -p "$(dirname {path})"; printf %s {quote(content)} >{path}')
        given = quote(text.replace("\0", ""))
        lines.append(f"{shlex.join(command.command)} 2>{_STDERR} <<<{given}")
        return "\n".join(lines)


def actor_of(
    program: Program,
) -> Callable[[Terminal, Model, int, float, Callable[[Event], None]], Actor]:
    """What makes an actor of either sort of program."""
    if isinstance(program, Command):
        return partial(CommandActor, program)
    from upwright.agent.outside.actor import OutsideActor

    return partial(OutsideActor, program)


def _through_bash(line: str, home: Path, source: Source) -> str:
    """The user's files become arguments too, which is how `Program` comes to show and hash them."""
    files: list[str] = []

    def placed(found: re.Match[str]) -> str:
        word = "".join(shlex.split(found[2]))
        path = Path(os.path.normpath(home.absolute() / os.path.expanduser(word)))  # noqa: PTH111
        if not ("." in word or "/" in word):
            is_first = not line[: found.start()].strip()
            program = source.find(word, home) if is_first else None
        else:
            program = path if os.path.isfile(path) and not found[1] else None  # noqa: PTH113
        if not program:
            return found[0]
        files.append(str(program))
        return f'"${{{len(files)}}}"'

    if "\0" in line:
        raise BadInput("A command cannot hold a NUL character.")
    return shlex.join(["bash", "-c", _WORD.sub(placed, line), "bash", *files])
