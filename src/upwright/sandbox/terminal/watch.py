"""Holding all of a machine's processes, together, to the limits."""

import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from upwright.sandbox.interface import Limits

_EVERY = 0.1
_LONGEST = 1.0
"""With many terminals, readings are spaced out so that all together take a fifth of a core."""
_OWN_PROCESSES = 6
"""The terminal's own: the holder, the shell and their launchers."""
_RESIDENT = re.compile(rb"^Rss(?:Anon|Shmem):\s*(\d+)", re.M)
_SHARE = re.compile(rb"^Pss_(?:Anon|Shmem):\s*(\d+)", re.M)
_running: set[threading.Thread] = set()

Gauge = Callable[[], str | None]
"""Says what the agent did, if it passed a limit."""


class Watch:
    """Calls `end` at the first breach."""

    def __init__(self, end: Callable[[], None]) -> None:
        self._end = end
        self._done = threading.Event()
        self._threads: list[threading.Thread] = []
        self.breach: str | None = None

    def add(self, gauge: Gauge, every: float = _EVERY) -> None:
        thread = threading.Thread(target=self._keep, args=(gauge, every), daemon=True)
        self._threads.append(thread)
        thread.start()

    def read(self, gauge: Gauge) -> None:
        with suppress(OSError):  # the machine is ending
            if not self.breach and (breach := gauge()):
                self.breach = breach
                self._end()

    def close(self) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def _keep(self, gauge: Gauge, every: float) -> None:
        rest = every
        _running.add(me := threading.current_thread())
        try:
            while not self._done.wait(rest) and not self.breach:
                started = time.thread_time()
                self.read(gauge)
                cost = time.thread_time() - started
                rest = max(every, 10 * cost, min(5 * cost * len(_running), _LONGEST))
        finally:
            _running.remove(me)


def process_gauge(proc: Path, limits: Limits) -> Gauge:
    """`proc` is the machine's own /proc."""

    def gauge() -> str | None:
        processes = [path for path in proc.iterdir() if path.name.isdigit()]
        if len(processes) > limits.processes + _OWN_PROCESSES:
            return f"ran more than {limits.processes} processes"
        resident = {path: _kilobytes(path / "status", _RESIDENT) for path in processes}
        most = limits.memory_mb * 1024
        # Forked processes share pages. Counting each page once is slow, so it is done last.
        if sum(resident.values()) > most and most < sum(
            _kilobytes(path / "smaps_rollup", _SHARE) or size for path, size in resident.items()
        ):
            return f"used more than {limits.memory_mb} MB of memory"
        return None

    return gauge


def disk_gauge(used: Callable[[], int], limits: Limits) -> Gauge:
    breach = f"wrote more than {limits.disk_mb} MB of files"
    return lambda: breach if used() > limits.disk_mb * 2**20 else None


def _kilobytes(file: Path, fields: re.Pattern[bytes]) -> int:
    try:
        return sum(map(int, fields.findall(file.read_bytes())))
    except OSError:
        return 0
