"""The fork server. It holds no secret, loads a program once, and forks a confined child per job.

For each job the host sends three descriptors: the child's channel, its output, and a line to this
server, on which the job's reach is waiting. When the host shuts that line, or dies, the child's
whole process group is ended and its scratch folder removed, and the line carries back how it ended.
"""

import gc
import importlib
import json
import os
import pkgutil
import selectors
import shutil
import signal
import socket
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import psutil

from upwright.sandbox.confine import Confinement
from upwright.sandbox.interface import CONFINED, Limits, Preload, Reach

WATCH_SECONDS = 0.1
LONE_SECONDS = 0.5
"""Between looks at a lone process, whose memory and each of whose files the kernel limits."""


@dataclass
class _Child:
    pid: int
    folder: Path
    reach: Reach
    started: float
    next_walk: float
    next_look: float
    breach: str = ""


class _Server:
    def __init__(self, control: socket.socket, program: str, limits: Limits) -> None:
        self._control = control
        self._program: Callable[[socket.socket], None] = pkgutil.resolve_name(program)
        self._limits = limits
        self._confinement = Confinement(limits)
        self._children: dict[socket.socket, _Child] = {}
        self._selector = selectors.DefaultSelector()
        self._selector.register(control, selectors.EVENT_READ)

    def serve(self) -> None:
        gc.freeze()  # or a child's first collection copies every page
        watched = time.monotonic()
        try:
            while True:
                for key, _ in self._selector.select(WATCH_SECONDS if self._children else None):
                    assert isinstance(key.fileobj, socket.socket)
                    if key.fileobj is not self._control:
                        self._end(key.fileobj)
                    elif descriptors := socket.recv_fds(self._control, 1, 3)[1]:
                        self._fork(*descriptors)
                    else:
                        return
                if time.monotonic() - watched >= WATCH_SECONDS:
                    self._watch()
                    watched = time.monotonic()
        finally:
            # The host must not take these endings for the agents' own crashes.
            for line in list(self._children):
                self._end(line, report=False)

    def _fork(self, channel: int, output: int, line: int) -> None:
        folder = Path(tempfile.mkdtemp(prefix="upwright-")).resolve()
        reach = Reach(**json.loads(os.read(line, 2**18)))
        started = folder.stat().st_ctime  # by the coarse clock that files get their times from
        pid = os.fork()
        if pid == 0:
            self._become_child(channel, output, folder, reach)
        with suppress(OSError):  # the child does this too, and either may come first
            os.setpgid(pid, pid)
        os.close(channel)
        os.close(output)
        to_host = socket.socket(fileno=line)
        now = time.monotonic()
        self._children[to_host] = _Child(
            pid, folder, reach, started, now + WATCH_SECONDS, now + LONE_SECONDS
        )
        self._selector.register(to_host, selectors.EVENT_READ)

    def _become_child(self, channel: int, output: int, folder: Path, reach: Reach) -> NoReturn:
        try:
            os.setpgid(0, 0)
            os.dup2(output, 1)
            os.dup2(output, 2)
            _close_all_but({0, 1, 2, channel})
            os.set_inheritable(channel, False)
            tempfile.tempdir = None
            with socket.socket(fileno=channel) as host:
                requests = self._confinement.apply(folder, reach)
                socket.send_fds(host, [CONFINED], requests)
                for descriptor in requests:
                    os.close(descriptor)
                self._program(host)
        except BaseException as error:
            print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        finally:
            os._exit(1)

    def _end(self, line: socket.socket, *, report: bool = True) -> None:
        child = self._children.pop(line)
        _kill(child)
        status = os.waitstatus_to_exitcode(os.waitpid(child.pid, 0)[1])
        with suppress(OSError, RecursionError):
            shutil.rmtree(child.folder)
        self._selector.unregister(line)
        with line, suppress(OSError):
            if report:
                line.sendall(json.dumps({"status": status, "breach": child.breach}).encode())

    def _watch(self) -> None:
        """Hold the limits that span processes and files, which the kernel sets only one by one."""
        groups: dict[int, list[int]] = {child.pid: [] for child in self._children.values()}
        parents = {child.pid for child in self._children.values() if child.reach.is_parent}
        for pid in set(psutil.pids()) - parents if groups else ():
            with suppress(OSError, KeyError):
                groups[os.getpgid(pid)].append(pid)
        now = time.monotonic()
        for child in self._children.values():
            if len(group := groups[child.pid]) <= 1 and now < child.next_look:
                continue
            child.next_look = now + LONE_SECONDS
            # A parent may have gone on to its next job since those were measured.
            if (breach := self._breach(child, group)) and any(map(psutil.pid_exists, group)):
                child.breach = breach
                _kill(child)

    def _breach(self, child: _Child, group: list[int]) -> str:
        limits = self._limits
        if len(group) > limits.processes:
            return f"started more than {limits.processes} processes"
        if sum(map(_memory, group)) > limits.memory_mb * 2**20:
            return f"used more than {limits.memory_mb} MB of memory"
        if _wrote_more_than(child, limits.disk_mb * 2**20):
            return f"wrote more than {limits.disk_mb} MB of files"
        return ""


def _memory(pid: int) -> int:
    try:
        return psutil.Process(pid).memory_info().rss
    except OSError, psutil.Error:
        return 0


def _close_all_but(kept: set[int]) -> None:
    """In some builds of Python, `os.closerange` tries every number up to the limit."""
    for descriptor in set(map(int, os.listdir("/dev/fd"))) - kept:  # noqa: PTH208
        with suppress(OSError):  # one was the listing's own
            os.close(descriptor)


def _kill(child: _Child) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def _wrote_more_than(child: _Child, most: int) -> bool:
    if (began := time.monotonic()) < child.next_walk:
        return False
    waiting, seen = [str(child.folder), *child.reach.writable], set()
    while waiting and most >= 0:
        if (folder := waiting.pop()) in seen:
            continue
        seen.add(folder)
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if (status := entry.stat(follow_symlinks=False)).st_ctime >= child.started:
                    most -= max(4096, status.st_size)
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
    # A granted folder can be large, and walking it must not keep this server from forking.
    child.next_walk = began + 4 * (time.monotonic() - began)
    return most < 0


def _load(preload: Preload) -> None:
    if preload.path:
        sys.path.insert(0, preload.path)
    for name in preload.modules:
        with suppress(Exception):  # the child that needs it will meet the error, and report it
            importlib.import_module(name)


def main() -> None:
    control = socket.socket(fileno=int(sys.argv[1]))
    try:
        server = _Server(control, sys.argv[2], Limits(**json.loads(sys.argv[3])))
        _load(Preload(**json.loads(sys.argv[4])))
    except Exception as error:
        control.sendall(f"{type(error).__name__}: {error}".encode())
    else:
        control.sendall(b"ready")
        server.serve()


if __name__ == "__main__":
    main()
