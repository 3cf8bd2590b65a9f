"""An actor at work on a task: its turns, the completion check, and the verifier's repair."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Protocol

from upwright.agent.harness_actor import HarnessActor
from upwright.agent.ledger import RECEIPTS
from upwright.agent.shell import Shell
from upwright.agent.tools.workshop import Workshop
from upwright.agent.verifier import Review, verify
from upwright.agent.work import Work
from upwright.core.chat import Model
from upwright.core.errors import AgentFailed
from upwright.core.events import Event
from upwright.core.outcome import Failure
from upwright.core.templates import render
from upwright.core.text import one_line
from upwright.sandbox.interface import Stopped


class Actor(Protocol):
    def turn(self, text: str) -> str:
        """Work until it has an answer. Its own crash or breach of a limit raises `Stopped`."""

    def close(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Attempt:
    """How an actor ended, before any scoring."""

    output: str = ""
    failure: Failure | None = None
    error: str = ""
    trace: str = ""
    touched: tuple[str, ...] = ()

    @property
    def complaint(self) -> str:
        return f"The agent failed ({self.failure}): {self.error}" if self.failure else ""

    def answer(self) -> str:
        if self.failure:
            raise AgentFailed(self.complaint)
        return self.output


@dataclass(frozen=True, slots=True)
class Underway:
    actor: Actor
    work: Work
    shell: Shell
    workshop: Workshop

    def attempt(self, text: str, tags: Sequence[str] = ()) -> Attempt:
        self.work.begin(text, tags)
        self.shell.renew()
        self.workshop.renew()
        attempt = self._turn(text)
        if not attempt.failure and (check := self.work.check()):
            attempt = self._turn(check)
        trace = _commands(self.work.events)
        if isinstance(actor := self.actor, HarnessActor):
            touched = tuple(sorted(actor.touched))
            return replace(attempt, trace=trace or actor.trace(), touched=touched)
        return replace(attempt, trace=trace)

    def review(self, verifier: Model, text: str) -> list[Review]:
        """The verifier's finding and, after a FAIL, its finding on the one repair."""
        first = verify(verifier, self.shell.terminal, text)
        if first.verdict != "fail":
            return [first]
        repair = render("agent/prompts/repair", task=text, findings=first.findings)
        self.work.record(Event("check", repair, detail={"verifier": True}))
        self.shell.renew()
        if (repaired := self._turn(repair)).failure:
            return [first, Review("fail", f"the repair failed: {repaired.error}")]
        return [first, verify(verifier, self.shell.terminal, text)]

    def _turn(self, text: str) -> Attempt:
        try:
            output = self.actor.turn(text)
        except Stopped as stopped:
            return Attempt(failure=stopped.failure, error=str(stopped))
        self.work.record(Event("answer", output))
        return Attempt(output)

    def close(self) -> None:
        with closing(self.workshop), closing(self.shell):
            self.actor.close()


def _commands(events: Sequence[Event]) -> str:
    """The last receipts, a line each, with the output of those that failed."""
    return "\n".join(
        f"$ {one_line(it.text, 160)}"
        + (f" -> failed: {one_line(it.output, 160)}" if it.ok is False else "")
        for it in [event for event in events if event.kind in RECEIPTS][-8:]
    )
