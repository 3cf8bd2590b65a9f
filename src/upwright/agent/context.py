"""`task` and `ctx` as a harness sees them. This file runs inside the sandbox."""

import json
import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

_decode = json.JSONDecoder().raw_decode


class Record(dict[str, Any]):
    """Plain data whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no {name!r} here, only {', '.join(self)}") from None


class ChatError(Exception):
    """The model could not serve a request. An outage never reaches the harness."""

    def __init__(self, message: str, failure: str) -> None:
        super().__init__(message)
        self.failure = failure


class Host:
    """The channel out of the sandbox. A file or socket object would add to each rollout's cost."""

    def __init__(self, channel: int) -> None:
        self._channel = channel
        self._unread = b""
        self._lock = threading.Lock()

    def receive(self) -> Any:
        parts = [self._unread]
        while b"\n" not in parts[-1]:
            if not (part := os.read(self._channel, 2**16)):
                raise EOFError("the host has hung up")
            parts.append(part)
        line, _, self._unread = b"".join(parts).partition(b"\n")
        return _decode(line.decode())[0]

    def call(self, name: str, /, **arguments: Any) -> Any:
        unsent = json.dumps({"call": name, **arguments}).encode() + b"\n"
        with self._lock:
            while unsent:
                unsent = unsent[os.write(self._channel, unsent) :]
            response = self.receive()
        if "error" in response:
            raise ChatError(response["error"], response["failure"])
        return response["result"]


class Tools:
    """A tool comes as `chat` takes it, or else as its `name` and an `error`."""

    def __init__(self, host: Host) -> None:
        self._host = host

    def find(self, text: str, count: int = 20) -> list[Record]:
        """Names and descriptions: this task's own tools, and then those most like `text`."""
        return [Record(tool) for tool in self._host.call("find tools", text=text, count=count)]

    def get(self, name: str) -> Record:
        return Record(self._host.call("get tool", name=name))

    def build(self, requests: Iterable[Mapping[str, str]]) -> list[Record]:
        """Have a tool written for each `name` and `description`, all at once."""
        return [Record(tool) for tool in self._host.call("build tools", requests=list(requests))]

    def call(self, name: str, arguments: Mapping[str, Any]) -> Record:
        """Its `result`, or its `error` and whose `fault` that is; and any `warning`."""
        return Record(self._host.call("call tool", name=name, arguments=arguments))


class Context:
    def __init__(self, host: Host, history: list[Any]) -> None:
        self._host = host
        self.tools = Tools(host)
        self.history = history
        """The harness's own list of plain data. It lasts from turn to turn of one task."""

    def chat(
        self,
        messages: str | Sequence[Mapping[str, Any]],
        *,
        choices: Iterable[str] | None = None,
        **options: Any,
    ) -> Record:
        """The model's reply: `text`, `tool_calls`, `reasoning`, `cut_off` and `message`.

        Options are `max_tokens`, `temperature`, `stop`, `schema`, `tools` and `seed`.
        """
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        if isinstance(choices, str):
            raise TypeError("choices must be a list of strings")
        request = {"messages": messages, "choices": list(choices or ()), **options}
        reply = Record(self._host.call("chat", request=request))
        reply["tool_calls"] = calls = [Record(call) for call in reply["tool_calls"]]
        said = {"role": "assistant", "content": reply["text"]}
        reply["message"] = {**said, "tool_calls": calls} if calls else said
        return reply

    @cached_property
    def examples(self) -> list[Record]:
        """Solved examples, each with `input` and `answer`."""
        return [Record(example) for example in self._host.call("examples")]

    def similar(self, text: str, count: int = 4) -> list[Record]:
        """The examples most like `text`, nearest first, each with a `similarity` from 0 to 1."""
        return [Record(found) for found in self._host.call("similar", text=text, count=count)]

    def shell(self, command: str, seconds: float | None = None) -> Record:
        """Run it in the task's lasting bash: `output`, and `status`, or None if it was stopped."""
        return Record(self._host.call("shell", command=command, seconds=seconds))

    def guard(self, command: str | None = None) -> list[str]:
        """The visible tests that passed at this task's first call, and do not now.

        They enter the ledger. `command` writes JUnit XML to `{junit}`; a mined task has its own.
        """
        return list(self._host.call("guard", command=command))

    @property
    def skills(self) -> list[Record]:
        """The skills that are routed now, each with `name` and `text`."""
        return [Record(skill) for skill in self._host.call("skills")]

    @property
    def ledger(self) -> str:
        """A short view of the host's work ledger."""
        return str(self._host.call("ledger"))
