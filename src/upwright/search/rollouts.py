"""Getting outcomes: from the store where they are known, else from workers, within the budget."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from upwright.core.budget import Wallet
from upwright.core.errors import Broken, BudgetSpent, Unverified
from upwright.core.outcome import Outcome
from upwright.core.secrets import redact
from upwright.core.task import Task
from upwright.core.text import clip
from upwright.core.version import Version
from upwright.search.health import MOST_UNVERIFIED, Health, JobKey
from upwright.search.watcher import Watcher
from upwright.store.run import Run

Evaluate = Callable[[Version, Task, int], Outcome]
"""Runs a version on a task. The number tells repeated tries apart."""

_MOST_TEXT = 20_000
_STORE_SECONDS = 0.05
"""The waiting thread stores outcomes this often, so that workers do not queue for the store."""


class Job(NamedTuple):
    version: Version
    task: Task
    repeat: int = 0

    @property
    def key(self) -> JobKey:
        return self.version.id, self.task.id, self.repeat


class Rollouts:
    """`scope` names all that an outcome depends on, besides its version and task."""

    def __init__(
        self,
        evaluate: Evaluate,
        scope: str,
        run: Run,
        wallet: Wallet,
        workers: int,
        watcher: Watcher,
    ) -> None:
        self.workers = workers
        self.scope = scope
        self.health = Health()
        self.fresh = 0
        """How many outcomes were got here, and not from the store."""
        self._evaluate = evaluate
        self._run = run
        self._wallet = wallet
        self._watcher = watcher
        self._known = lru_cache(maxsize=64)(lambda version: run.outcomes(scope, version))
        self._lock, self._storing = threading.Lock(), threading.Lock()
        self._finished: list[tuple[Job, Outcome]] = []
        self._lost: set[JobKey] | None = None
        self._closed = False
        self._pool = ThreadPoolExecutor(workers, "upwright-rollout") if workers > 1 else None

    def close(self) -> None:
        """Rollouts still under way are dropped, since what they run on is being taken down."""
        with self._lock:
            self._closed = True
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)
        self._store()

    def known(self, job: Job) -> Outcome | None:
        return self._known(job.version.id).get((job.task.id, job.repeat))

    @contextmanager
    def replayable(self) -> Iterator[None]:
        """Within this, what is unverified stays so, and a resumed search takes the same path."""
        self._lost = self._run.lost()
        try:
            yield
        finally:
            self._lost = None

    def run(self, jobs: Sequence[Job]) -> list[Outcome | None]:
        """Outcomes in the order of the jobs; None where one is unverified.

        If one job raises, those under way are finished and stored, and no other is begun.
        """
        new = [job for job in jobs if self.known(job) is None]
        self.health.note_known(len(jobs) - len(new))
        if self._lost:
            self.health.replayed += sum(job.key in self._lost for job in new)
            new = [job for job in new if job.key not in self._lost]
        self._fill(new, stop_early=len(new) > max(self.workers, MOST_UNVERIFIED * len(jobs)))
        return [self.known(job) for job in jobs]

    def retry(self, jobs: Sequence[Job]) -> None:
        self._fill([job for job in jobs if self.known(job) is None], stop_early=False)

    def _fill(self, jobs: Sequence[Job], *, stop_early: bool) -> None:
        def roll_out(job: Job) -> None:
            if not self._roll_out(job) and stop_early:
                self.health.check_midway()

        if self._pool is None:
            for job in jobs:
                roll_out(job)
        elif jobs:
            self._spread(self._pool, roll_out, jobs)

    def _spread(
        self, pool: ThreadPoolExecutor, roll_out: Callable[[Job], None], jobs: Sequence[Job]
    ) -> None:
        waiting = list(reversed(jobs))

        def work() -> None:
            try:
                while job := take():
                    roll_out(job)
            except BaseException:
                stop()
                raise

        def take() -> Job | None:
            with self._lock:
                return waiting.pop() if waiting else None

        def stop() -> None:
            with self._lock:
                waiting.clear()

        try:
            workers = [pool.submit(work) for _ in range(min(self.workers, len(jobs)))]
            while wait(workers, _STORE_SECONDS).not_done:
                self._store()
        finally:
            stop()
        self._store()
        if errors := [error for worker in workers if (error := worker.exception())]:
            raise next((error for error in errors if isinstance(error, Broken)), errors[0])

    def _roll_out(self, job: Job) -> bool:
        """False if it is unverified."""
        self._wallet.take_rollout()
        started = time.perf_counter()
        try:
            outcome = _tidy(self._evaluate(*job), time.perf_counter() - started)
        except BudgetSpent:
            self._wallet.return_rollout()
            raise
        except Unverified as error:
            with self._lock:
                self.health.note_failure(job.key, redact(str(error)))
            self._watcher.spent(self._wallet.spent)
            return False
        with self._lock:
            if self._closed:
                return False
            passing_faults = self.health.note_success(job.key)
            if self._lost is not None and passing_faults:
                self._lost.update(passing_faults)
                self._run.add_lost(passing_faults)
            self._finished.append((job, outcome))
        if self._pool is None:
            self._store()
        self._watcher.spent(self._wallet.spent)
        return True

    def _store(self) -> None:
        with self._storing:
            with self._lock:
                finished, self._finished = self._finished, []
            self._run.describe(job.task for job, _ in finished)
            self._run.add_outcomes(self.scope, {job.key: outcome for job, outcome in finished})
            for job, outcome in finished:
                self._known(job.version.id)[job.task.id, job.repeat] = outcome
            self.fresh += len(finished)


def _tidy(outcome: Outcome, seconds: float) -> Outcome:
    return replace(
        outcome,
        output=clip(redact(outcome.output), _MOST_TEXT),
        feedback=clip(redact(outcome.feedback), _MOST_TEXT),
        trace=redact(outcome.trace),
        failure=outcome.failure or (None if outcome.passed else "wrong answer"),
        seconds=seconds,
    )
