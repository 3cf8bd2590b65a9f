"""One confined process, as the host sees it: its messages, its limits and its end."""

import errno
import json
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

from upwright.core.errors import Unverified
from upwright.core.text import one_line
from upwright.sandbox.interface import CONFINED, Limits, Stopped

if TYPE_CHECKING:
    from seccompy.notify import Listener

Connect = Callable[[], socket.socket]
"""Makes the socket that confined code gets when it asks for one. `OSError` refuses it."""
HandOver = Callable[[list[int]], object]
"""Sends a new process's descriptors to the one that will fork it."""

START_SECONDS = 60


class Confined:
    """It has a channel for messages, one for its output, and a line to its parent."""

    ANSWER_SECONDS: ClassVar[float | None] = None
    """How long its parent may take to say how it ended."""

    def __init__(self, limits: Limits) -> None:
        ours, self._theirs = zip(*(socket.socketpair() for _ in range(3)), strict=True)
        self._channel, self._output, self._line = ours
        self._ending: dict[str, Any] | None = None
        self._limits = limits
        self._most = int(limits.output_mb * 2**20)
        self._seconds_left = limits.seconds
        self._incoming = bytearray()
        self._printed = 0
        self._last_words = b""
        self._requests: Listener | None = None
        self._connect: Connect | None = None
        self._sources = select.poll()
        for end in (self._channel, self._output):
            self._sources.register(end, select.POLLIN)

    def start(
        self, hand_over: HandOver, terms: bytes = b"", connect: Connect | None = None
    ) -> None:
        """`terms` wait for its parent on the line."""
        self._connect = connect
        try:
            try:
                if terms:
                    self._line.sendall(terms)
                hand_over([end.fileno() for end in self._theirs])
            finally:
                for end in self._theirs:
                    end.close()
            self._wait_until_confined()
        except (OSError, Stopped) as error:
            self.close()
            raise Unverified(f"the sandbox did not start: {error}") from None
        except BaseException:
            self.close()
            raise

    def pass_on(self, descriptors: list[int]) -> None:
        socket.send_fds(self._channel, [b"."], descriptors)

    def _wait_until_confined(self) -> None:
        if not _is_ready(self._channel, select.POLLIN, START_SECONDS):
            raise TimeoutError("timed out")
        said, descriptors, _, _ = socket.recv_fds(self._channel, len(CONFINED), 1)
        if said != CONFINED:
            self._output.settimeout(START_SECONDS)
            while self._read_output():
                pass
            self._explain_end()
        if descriptors:
            from seccompy.notify import Listener

            self._requests = Listener(descriptors[0])
            self._sources.register(self._requests, select.POLLIN)

    def send(self, message: dict[str, Any]) -> None:
        deadline = time.monotonic() + self._seconds_left
        left = memoryview(json.dumps(message).encode() + b"\n")
        while left:
            try:
                left = left[self._channel.send(left, socket.MSG_DONTWAIT) :]
            except BlockingIOError:
                if not _is_ready(self._channel, select.POLLOUT, deadline - time.monotonic()):
                    raise self._out_of_time() from None
            except OSError:
                self._explain_end()
        self._seconds_left = deadline - time.monotonic()

    def receive(self) -> dict[str, Any]:
        deadline = time.monotonic() + self._seconds_left
        while (end := self._incoming.find(b"\n")) < 0:
            wait = deadline - time.monotonic()
            if wait <= 0:
                raise self._out_of_time()
            ready = dict(self._sources.poll(1000 * wait))
            if self._output.fileno() in ready:
                self._read_output()
            elif self._channel.fileno() in ready:
                self._read_channel()
            # A hang-up is reported too, and reading would then block for ever.
            elif (
                self._requests
                and self._connect
                and any(it & select.POLLIN for it in ready.values())
            ):
                self._give_socket(self._requests, self._connect)
        self._seconds_left = deadline - time.monotonic()
        line, self._incoming = self._incoming[:end], self._incoming[end + 1 :]
        with suppress(ValueError, RecursionError):
            if isinstance(message := json.loads(line), dict):
                return message
        raise Stopped("the agent wrote something else to its channel", "exception")

    def _give_socket(self, requests: Listener, connect: Connect) -> None:
        with suppress(OSError):  # the process that asked may have ended since
            request = requests.recv()
            try:
                with connect() as made:
                    made.setblocking(not request.args[1] & os.O_NONBLOCK)
                    flags = request.args[1] & os.O_CLOEXEC
                    number = requests.addfd(request.id, made.fileno(), newfd_flags=flags)
            except OSError as error:
                requests.respond(request.id, error=error.errno or errno.EIO)
            else:
                requests.respond(request.id, val=number)

    def _read_output(self) -> bool:
        """False at its end."""
        if not (data := self._output.recv(2**16)):
            self._sources.unregister(self._output)
        self._printed += len(data)
        self._last_words = (self._last_words + data)[-400:]
        if self._printed > self._most:
            raise Stopped(f"the agent printed more than {self._limits.output_mb:g} MB", "limit")
        return bool(data)

    def _read_channel(self) -> None:
        data = b""
        with suppress(ConnectionError):
            data = self._channel.recv(2**16)
        if not data:
            self._explain_end()
        self._incoming += data
        if len(self._incoming) > self._most:
            raise Stopped(f"the agent sent more than {self._limits.output_mb:g} MB", "limit")

    def _out_of_time(self) -> Stopped:
        return Stopped(f"the agent ran for more than {self._limits.seconds:g} s", "timeout")

    def _explain_end(self) -> NoReturn:
        if not (ending := self.end()):
            raise Unverified("the sandbox's server stopped")
        if ending["breach"]:
            raise Stopped(f"the agent {ending['breach']}", "limit")
        status = ending["status"]
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        last_words = one_line(self._last_words.decode(errors="replace"), 300)
        raise Stopped(
            f"the agent ended without an answer ({how}) {last_words}".strip(), "exception"
        )

    def end(self) -> dict[str, Any]:
        """Have its parent end it, and hear how it went. Empty if the parent is gone."""
        if self._ending is None:
            self._ending = self._ask_to_end()
        return self._ending

    def _ask_to_end(self) -> dict[str, Any]:
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)
            if _is_ready(self._line, select.POLLIN, self.ANSWER_SECONDS):
                return dict(json.loads(self._line.recv(4096) or "{}"))
        return {}

    def close(self) -> None:
        self.end()
        if self._requests:
            self._requests.close()
        for end in (self._channel, self._output, self._line):
            end.close()


def _is_ready(end: socket.socket, event: int, seconds: float | None) -> bool:
    """A socket's own timeout costs two more system calls, and each hands the GIL to a thread."""
    poll = select.poll()
    poll.register(end, event)
    return bool(poll.poll(None if seconds is None else max(0, 1000 * seconds)))
