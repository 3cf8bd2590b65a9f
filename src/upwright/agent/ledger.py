"""The work ledger: a task's state, worked out from the host's events and from nothing else."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from upwright.agent.effects import Step, steps_of
from upwright.core.events import Event
from upwright.core.templates import render

RECEIPTS = ("command", "edit", "tool")
REGRESSIONS = "regressions"
"""The detail in which the guard's receipt names the tests that broke."""
MOST_REQUIREMENTS = 8
_NOT_FOUND = 127
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+(?=[A-Z`])|\n\s*\n|\n(?=\s*(?:[-*]|\d+[.)])\s)")


@dataclass
class Ledger:
    prompt: str = ""
    receipts: int = 0
    failed: int = 0
    unknown: int = 0
    """Receipts that do not say whether they worked."""
    changes: int = 0
    checks: int = 0
    checked: bool = False
    """Whether a check has worked since the last change."""
    failures: dict[str, Event] = field(default_factory=dict)
    """Those not yet resolved, by the program that must work to resolve them."""
    regressions: dict[str, str] = field(default_factory=dict)
    """The visible tests that broke, each `failed` or `missing`, at the guard's last look."""
    last_failure: str = ""
    reminded: bool = False
    """Whether the completion check has been made."""

    @property
    def requirements(self) -> list[str]:
        parts = (" ".join(part.split()).lstrip("-*# ") for part in _SENTENCE_END.split(self.prompt))
        return [part for part in parts if part][:MOST_REQUIREMENTS]

    @property
    def needs_check(self) -> bool:
        unsettled = self.failures or self.regressions or not self.checked
        return bool(self.changes and not self.reminded and unsettled)

    def view(self) -> str:
        return render("agent/prompts/ledger", ledger=self)

    def take(self, event: Event) -> None:
        self.reminded |= event.kind == "check"
        if event.kind not in RECEIPTS or event.detail.get("denied"):
            return
        steps = _steps(event)
        changed = _changed(event, steps)
        self.regressions = event.detail.get(REGRESSIONS, self.regressions)
        self.receipts += 1
        self.failed += event.ok is False
        self.unknown += event.ok is None
        self.changes += changed
        self.checked &= not changed
        if event.ok and steps and _ends_in_a_check(steps, changed):
            self.checks += 1
            self.checked = True
        if event.ok:
            for step in steps:
                self.failures.pop(step.program, None)
        elif event.ok is False:
            self.last_failure = f"{event.text}\n{event.output}"
            # Looking for a file or a program that is not there leaves nothing to put right.
            doing = [step.program for step in steps if step.effect != "shows"]
            if doing and event.status != _NOT_FOUND:
                self.failures[doing[-1]] = event


def advanced(ledger: Ledger, event: Event) -> Ledger:
    if event.kind == "prompt":
        return Ledger(event.text)
    ledger.take(event)
    return ledger


def _steps(event: Event) -> Sequence[Step]:
    if event.kind == "command":
        return steps_of(event.text)
    return [Step("an edit", "writes")] if event.kind == "edit" else []


def _changed(event: Event, steps: Sequence[Step]) -> bool:
    """What the host saw counts first. Where it could not look, what may write does."""
    effects = {step.effect for step in steps}
    if "starts" in effects:
        return True
    return bool(effects & {"writes", "unknown"}) if event.changed is None else event.changed


def _ends_in_a_check(steps: Sequence[Step], changed: bool) -> bool:
    """Any program counts as one, unless the change must have been its own."""
    *earlier, last = (step.effect for step in steps)
    if last == "unknown":
        return not changed or "writes" in earlier
    return last in ("checks", "shows")
