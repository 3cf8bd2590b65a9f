"""The host's account of one task: its events, its ledger, and the skills that it was routed."""

import threading
from collections.abc import Sequence
from dataclasses import replace

from upwright.agent.ledger import Ledger, advanced
from upwright.agent.routing import Match, Routed, matches, route
from upwright.agent.skills import skills_of
from upwright.core.events import Event, Observer
from upwright.core.secrets import redact
from upwright.core.templates import render
from upwright.core.text import clip
from upwright.core.version import Version

MOST_OUTPUT = 8000
"""What an event keeps of a command's output."""


class Work:
    def __init__(self, version: Version, profile: str, observer: Observer | None = None) -> None:
        self.events: list[Event] = []
        self.ledger = Ledger()
        self.observer = observer or Observer()
        self.library = skills_of(version)
        self.outage = ""
        """What was down, of the sites that an outside actor asked."""
        self._profile = profile
        self._matches: list[Match] = []
        self._routed: dict[str, str] = {}
        self._lock = threading.Lock()

    def begin(self, text: str, tags: Sequence[str] = ()) -> None:
        self.record(Event("prompt", text))
        found = matches(self.library.values(), text, tags, self._profile) if self.library else []
        self._matches, self._routed = [match for match in found if match.admitted], {}

    def record(self, event: Event) -> None:
        text, output = redact(event.text), clip(redact(event.output), MOST_OUTPUT)
        if (text, output) != (event.text, event.output):
            event = replace(event, text=text, output=output)
        with self._lock:
            self.events.append(event)
            self.ledger = advanced(self.ledger, event)
        self.observer.saw(event)

    def skills(self) -> list[Routed]:
        """Routing is recorded here, when the skills are really handed over."""
        routed = route(self._matches, self.ledger.last_failure) if self._matches else []
        if (reasons := {each.skill.name: each.why for each in routed}) != self._routed:
            self._routed = reasons
            self.record(Event("skills", detail=reasons))
        return routed

    def briefing(self, root: str) -> str:
        """The routed skills as text, for an agent that has no `ctx`."""
        routed = self.skills()
        return render("agent/prompts/briefing", routed=routed, root=root) if routed else ""

    def check(self) -> str | None:
        """The completion check, if the ledger calls for it. It is made once for a prompt."""
        if not self.ledger.needs_check:
            return None
        self.record(check := Event("check", render("agent/prompts/check", ledger=self.ledger)))
        return check.text
