"""One lasting bash, wherever it runs."""

import os
import secrets
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.resources import files
from subprocess import Popen

from upwright.core.errors import UpwrightError
from upwright.core.text import one_line
from upwright.sandbox.interface import Limits
from upwright.sandbox.terminal.interface import Result
from upwright.sandbox.terminal.machine import Machine
from upwright.sandbox.terminal.output import Marker, Output

BASH = ("bash", "--norc", "--noprofile")
_START_SECONDS = 60
_STOP_SECONDS = 1
_TICK = 0.02
_LONGEST_TICK = 0.2
_ENDED = "[The shell has ended. The next command starts a new one.]"


class NoShell(UpwrightError):
    """Bash did not start. The message is what its launcher said."""


class Shell:
    """Takes over `process`, a bash that reads its stdin and whose stderr is its stdout."""

    def __init__(self, process: Popen[bytes], machine: Machine, limits: Limits) -> None:
        assert process.stdin and process.stdout
        self._process, self._stdin = process, process.stdin
        self._machine, self._limits = machine, limits
        os.set_blocking(self._stdin.fileno(), False)
        last = secrets.token_hex(16)
        self._output = Output(process.stdout, int(limits.output_mb * 2**20), last)
        # The first bash only waits for the second, since neither the end of the output nor an
        # EXIT trap can be trusted to tell that a shell is gone.
        start = (
            f"exec 2>/dev/null; ulimit -c 0; ulimit -f {(limits.disk_mb + 1) * 1024}; "
            f"{' '.join(BASH)}; printf '\\0%s %s\\n' {last} $?; exit\n{_driver()}\n"
        )
        marker = self._exchange(start.encode(), _START_SECONDS, lambda: False)
        said = self._output.take()
        if not marker or marker.last:
            self._stdin.close()
            process.kill()
            process.wait()
            raise NoShell(one_line(said, 300))
        _, self._pid, self._session, self._newest, *self._spared = marker.numbers

    @property
    def ended(self) -> bool:
        return self._output.ended or self._process.poll() is not None

    def run(self, command: str, seconds: float, interrupted: threading.Event) -> Result:
        if "\0" in command:
            return Result("bash: a command cannot hold a NUL byte\n", 2)
        text = command.encode(errors="replace") + b"\n"
        marker = self._exchange(
            b"%d\n%s" % (len(text), text),
            seconds,
            lambda: interrupted.is_set() or self._output.flooded,
        )
        status = None
        if marker:
            status = marker.numbers[0]
        elif self.ended:
            status = self._last_status()
        else:
            marker = self._stop()
        if marker and not marker.last:
            _, _, _, self._newest, *self._spared = marker.numbers
        output = self._output.take()
        if status is None and self._output.flooded:
            note = f"[Stopped: it printed more than {self._limits.output_mb:g} MB.]"
            output = _noted(output, note)
        return Result(_noted(output, _ENDED) if self.ended else output, status)

    def hang_up(self) -> None:
        try:
            signal(self._machine, "hang-up", self._session, self._pid, *self._spared)
        finally:
            self.release()

    def release(self) -> None:
        self._stdin.close()

    def _exchange(self, data: bytes, seconds: float, give_up: Callable[[], bool]) -> Marker | None:
        token = secrets.token_hex(16)
        self._output.expect(token)
        deadline = time.monotonic() + seconds
        unsent = memoryview(data + token.encode() + b"\n")
        writable = select.poll()
        writable.register(self._stdin, select.POLLOUT)
        with suppress(BrokenPipeError):
            while unsent and not self.ended and time.monotonic() < deadline + _STOP_SECONDS:
                if writable.poll(_TICK * 1000):
                    unsent = unsent[os.write(self._stdin.fileno(), unsent) :]
        return self._wait(deadline, give_up)

    def _wait(self, deadline: float, give_up: Callable[[], bool] = lambda: False) -> Marker | None:
        tick = _TICK
        while not (self._output.marker or self.ended or give_up()):
            if (left := deadline - time.monotonic()) <= 0:
                break
            self._output.wait(min(left, tick))
            tick = min(1.1 * tick, _LONGEST_TICK)
        return self._output.marker

    def _stop(self) -> Marker | None:
        # Twice, since the first signal may come before bash has begun the command.
        for action in ("stop", "stop", "kill"):
            signal(self._machine, action, self._session, self._pid, self._newest)
            seconds = _STOP_SECONDS if action == "kill" else _STOP_SECONDS / 4
            if (marker := self._wait(time.monotonic() + seconds)) or self.ended:
                return marker
        self._output.ended = True
        return None

    def _last_status(self) -> int:
        """The command killed the waiting bash too, as `kill 0` does."""
        self._output.wait(5 * _TICK)
        if self._output.marker:
            return self._output.marker.numbers[0]
        status = self._process.poll() or 137
        return status if status > 0 else 128 - status


def signal(machine: Machine, action: str, *pids: int) -> None:
    machine.control(_script("signals.sh"), [action, *map(str, pids)])


def _noted(output: str, note: str) -> str:
    return output + ("\n" if output and not output.endswith("\n") else "") + note + "\n"


@cache
def _script(name: str) -> str:
    return files(__package__).joinpath(name).read_text()


@cache
def _driver() -> str:
    lines = (line.strip() for line in _script("driver.sh").splitlines())
    return " ".join(line for line in lines if line and not line.startswith("#"))
