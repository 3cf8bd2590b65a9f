"""The sandbox of harnesses. Confining takes longer than a rollout, so confined parents are kept."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from upwright.core.errors import Unverified
from upwright.sandbox.confined import Confined
from upwright.sandbox.forked import ForkedSandbox
from upwright.sandbox.interface import Limits, Preload, Process, Reach

IDLE_SECONDS = 1.0
MOST_JOBS = 1000
"""For one parent, whose own processor time is limited too."""
_RETRIES = 2


@dataclass(eq=False)
class _Parent:
    process: Confined
    files: Mapping[str, str]
    jobs: int = 0
    idle_since: float = 0.0


class WarmSandbox:
    """Each parent calls `program`, a `module:function`. Its result serves one descriptor."""

    def __init__(self, program: str, limits: Limits, hidden: Iterable[Path] = ()) -> None:
        preload = Preload(modules=[program.partition(":")[0]])
        self._server = ForkedSandbox("upwright.sandbox.parent:main", limits, hidden, preload)
        self._program, self._limits = program, limits
        self._idle: list[_Parent] = []
        self._changed = threading.Condition()
        self._is_swept = self._closed = False

    def start(self, files: Mapping[str, str]) -> Process:
        for _ in range(_RETRIES):
            with suppress(Unverified):
                return self._fork(self._take(files) or self._new_parent(files))
        return self._fork(self._new_parent(files))

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
            self._changed.wait_for(lambda: not self._is_swept)
        self._server.close()

    def _fork(self, parent: _Parent) -> Process:
        child = _Child(self._limits, parent, self._keep)
        child.start(parent.process.pass_on)
        return child

    def _new_parent(self, files: Mapping[str, str]) -> _Parent:
        process = self._server.start(Reach(is_parent=True))
        try:
            process.send({"program": self._program, "files": dict(files)})
            process.receive()
        except BaseException:
            process.close()
            raise
        return _Parent(process, dict(files))

    def _take(self, files: Mapping[str, str]) -> _Parent | None:
        with self._changed:
            if parent := next((it for it in reversed(self._idle) if it.files == files), None):
                self._idle.remove(parent)
            return parent

    def _keep(self, parent: _Parent) -> bool:
        parent.jobs, parent.idle_since = parent.jobs + 1, time.monotonic()
        with self._changed:
            if self._closed or parent.jobs >= MOST_JOBS:
                return False
            self._idle.append(parent)
            if not self._is_swept:
                self._is_swept = True
                threading.Thread(target=self._sweep, name="upwright-sweep", daemon=True).start()
            return True

    def _sweep(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed, IDLE_SECONDS / 2)
                if not self._idle:
                    self._is_swept = False
                    self._changed.notify_all()
                    return
                since = time.monotonic() - (0 if self._closed else IDLE_SECONDS)
                stale = [parent for parent in self._idle if parent.idle_since <= since]
                self._idle = [parent for parent in self._idle if parent.idle_since > since]
            for parent in stale:
                parent.process.close()


class _Child(Confined):
    ANSWER_SECONDS = 5  # the child can stop its parent

    def __init__(self, limits: Limits, parent: _Parent, keep: Callable[[_Parent], bool]) -> None:
        super().__init__(limits)
        self._parent, self._keep = parent, keep

    def _ask_to_end(self) -> dict[str, Any]:
        ending = super()._ask_to_end()
        if ending.get("clean") and self._keep(self._parent):
            return ending
        # Only the fork server knows of a breach, and it ends whatever the child left running.
        self._parent.process.close()
        return ending or self._parent.process.end()
