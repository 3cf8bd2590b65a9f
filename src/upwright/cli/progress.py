"""Live progress, on stderr."""

import sys
import time
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from upwright.cli.output import safe
from upwright.cli.screens import ROUND_HEADINGS, plan_lines, round_line, spend_text
from upwright.core.budget import NOTHING, Spend
from upwright.search.plan import Plan
from upwright.search.watcher import Round, Watcher

_QUIET_SECONDS = 20
"""How long a log, which has no live line, goes without news."""


class Progress(Watcher):
    def __init__(self) -> None:
        self._console = Console(file=sys.stderr, soft_wrap=not sys.stderr.isatty())
        self._is_live = self._console.is_terminal
        self._spinner = Spinner("dots")
        self._live = Live(
            self._spinner, console=self._console, transient=True, refresh_per_second=4
        )
        self._doing, self._latest = "starting", ""
        self._spend = NOTHING
        self._cap: int | None = None
        self._stage_size: int | None = None
        self._stage_done = 0
        self._printed = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def planned(self, plan: Plan) -> None:
        self._cap, self._spend = plan.budget.rollouts, plan.resumed or NOTHING
        self._print("\n".join(plan_lines(plan)) + "\n")

    def stage(self, doing: str, rollouts: int | None = None) -> None:
        # The live line starts only now, so that it does not cover a download's own bar.
        if self._is_live:
            self._live.start()
        self._doing, self._stage_size, self._stage_done = doing, rollouts, 0
        if doing == "search":
            self._print(ROUND_HEADINGS, "bold")
        if doing == "gate":
            self._latest = ""
            self._print(f"\nGate: both versions on {(rollouts or 0) // 2} sealed tasks.")
        self._show()

    def racing(self, number: int, role: str) -> None:
        self._doing = f"round {number}, {role}"
        self._show()

    def spent(self, spend: Spend) -> None:
        self._spend = spend
        self._stage_done += 1
        self._show()

    def raced(self, finished: Round) -> None:
        self._latest = f", score ~{finished.score:.0%}"
        self._doing = "search"
        self._show()
        style = {"accepted": "green", "refused": "yellow"}.get(finished.decision, "dim")
        self._print(round_line(finished), style)

    def _show(self) -> None:
        if not self._is_live and time.monotonic() - self._printed <= _QUIET_SECONDS:
            return
        done = f" {self._stage_done}/{self._stage_size}" if self._stage_size else ""
        line = f"{self._doing}{done}{self._latest}; {spend_text(self._spend, self._cap)}"
        if self._is_live:
            self._spinner.text = Text(line)
        else:
            self._print(f"  ... {line}")

    def _print(self, text: str, style: str = "") -> None:
        self._printed = time.monotonic()
        self._console.print(Text(safe(text), style))
