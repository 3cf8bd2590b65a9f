"""A confined process that holds some files, and forks a child among them for each job.

This file runs inside the sandbox. The parent runs none of those files, and sees no job. It is
asked and answers as the fork server is, and also says whether the child left any trace. If so,
the host has the fork server end it all.

After a fork, each page that either process writes to is copied, and each Python function writes
to several. That is most of a rollout's cost, so both keep to plain system calls.
"""

import ctypes
import gc
import json
import os
import pkgutil
import signal
import socket
import stat
import sys
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import NoReturn

from upwright.sandbox.confine import PR_SET_PDEATHSIG
from upwright.sandbox.interface import CONFINED

_PR_SET_DUMPABLE = 4
_PR_SET_CHILD_SUBREAPER = 36
_libc = ctypes.PyDLL(None, use_errno=True)
_prctl = _libc.prctl if sys.platform == "linux" else None
_plain_fork = _libc.fork


def main(control: socket.socket) -> None:
    with control.makefile("rb") as lines:
        terms = json.loads(lines.readline())
    _furnish(terms["files"])
    program = pkgutil.resolve_name(terms["program"])()
    folder = _Folder()
    # No child may write to this process's memory, and their orphans must come to it.
    is_guarded = bool(
        _prctl and _prctl(_PR_SET_DUMPABLE, 0) == _prctl(_PR_SET_CHILD_SUBREAPER, 1) == 0
    )
    gc.freeze()
    control.sendall(b"{}\n")
    while descriptors := control.recvmsg(1, socket.CMSG_SPACE(3 * 4))[1]:
        channel, output, line = memoryview(descriptors[0][2]).cast("i")
        if not (pid := _fork()):
            os.close(control.fileno())
            os.close(line)
            _become_child(program, channel, output)
        os.close(channel)
        os.close(output)
        os.read(line, 1)
        os.kill(pid, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        clean = is_guarded and not _has_children() and folder.is_as_it_was()
        os.write(line, b'{"status": %d, "breach": "", "clean": %d}' % (status, clean))
        os.close(line)


def _furnish(files: dict[str, str]) -> None:
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(text.encode(errors="surrogateescape"))


def _fork() -> int:
    """`os.fork` would also repair what other threads held, at a tenth more. There are none."""
    if (pid := int(_plain_fork())) < 0:
        raise OSError(ctypes.get_errno(), "cannot fork")
    return pid


def _become_child(program: Callable[[int], None], channel: int, output: int) -> NoReturn:
    try:
        if _prctl:
            _prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        os.dup2(output, 1)
        os.dup2(output, 2)
        os.close(output)
        os.set_inheritable(channel, False)
        os.write(channel, CONFINED)
        program(channel)
    except BaseException as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
    finally:
        os._exit(1)


def _has_children() -> bool:
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return False
    return True


class _Folder:
    """Times alone would miss a change within one tick of the clock, so contents count too."""

    def __init__(self) -> None:
        paths = [".", *(f"{top}/{it}" for top, *kinds in os.walk(".") for it in chain(*kinds))]
        self._was = [(path, (it := _stamp(path)), _contents(path, *it[:2])) for path in paths]

    def is_as_it_was(self) -> bool:
        try:
            return all(
                _stamp(path) == stamp and _contents(path, *stamp[:2]) == contents
                for path, stamp, contents in self._was
            )
        except OSError:
            return False


def _stamp(path: str) -> tuple[int, ...]:
    status = os.lstat(path)
    return status.st_mode, status.st_size, status.st_ino, status.st_ctime_ns


def _contents(path: str, mode: int, size: int) -> object:
    if stat.S_ISDIR(mode):
        return set(os.listdir(path))  # noqa: PTH208
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.read(descriptor, size)
    finally:
        os.close(descriptor)
