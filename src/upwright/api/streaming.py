"""`stream`: an agent works through mined milestones, and the run is analysed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from upwright.agent.runner import Runner
from upwright.agent.starting import starting_agent
from upwright.api.actors import HARNESS_ACTOR
from upwright.api.config import load_config
from upwright.api.project import Project
from upwright.api.report_streams import note_stream
from upwright.api.rig import Rig, each_path
from upwright.api.stream_folders import runnable
from upwright.core.budget import Spend
from upwright.core.errors import BadInput
from upwright.core.identity import digest
from upwright.core.stream import Stream
from upwright.core.task import Task
from upwright.core.version import Version
from upwright.store.run import Run
from upwright.store.store import Store
from upwright.streams.analysis.means import Means, mean_of
from upwright.streams.analysis.summary import Analysis, analyse
from upwright.streams.run import snapshots
from upwright.streams.run.course import Course
from upwright.streams.run.gaps import after_gaps
from upwright.streams.run.record import Record
from upwright.streams.run.steps import Mode, Step
from upwright.streams.run.submitting import Agent, Reference, Submitter, place_of

CHAMPION = "champion"


class StreamWatcher:
    """Override what you want to hear of."""

    def began(self, stream: Stream, submitted: int) -> None:
        """`submitted` counts the milestones that an earlier run left on record."""

    def ended(self, stream: Stream, step: Step) -> None:
        """From any thread."""


@dataclass(frozen=True, slots=True)
class Streamed:
    stream: Stream
    steps: list[Step]
    means: Means | None
    analysis: Analysis
    files: Path
    """Holds each milestone's diff and its tests' output, and a continuous run's last workspace."""
    after_gaps: Sequence[str] = ()


@dataclass(frozen=True, slots=True)
class Results:
    agent: str
    mode: Mode
    means: Means | None
    spent: Spend
    streams: list[Streamed] = field(default_factory=list)


def run_streams(
    folder: Path,
    paths: Sequence[Path],
    mode: Mode,
    options: Mapping[str, Any],
    watcher: StreamWatcher,
    *,
    again: bool = False,
) -> Results:
    """What is on record is not run twice, unless `again` sets it aside."""
    streams = [runnable(path) for path in each_path(paths)]
    if options.get("actor") == CHAMPION:
        options = {**options, "actor": HARNESS_ACTOR}
    config = load_config(folder, options)
    rig = Rig(Project(folder), config, config.budget.for_work())
    tasks = [_tasks(rig, stream) for stream in streams]
    with rig.runner(paths) as runner, rig.project.writing() as store:
        sitting = _Sitting(rig, runner, store, mode, watcher)
        for stream in streams:
            store.add_task_path(stream.folder)
        runs = [sitting.open(each, again=again) for each in tasks]
        rig.wallet.resume(Spend(dollars=sum(run.spent().dollars for run in runs)))
        done = [sitting.go(*each) for each in zip(streams, tasks, runs, strict=True)]
    means = mean_of(each.means for each in done)
    return Results(_agent_of(rig), mode, means, rig.wallet.spent, done)


def _agent_of(rig: Rig) -> str:
    return CHAMPION if rig.config.actor in (None, HARNESS_ACTOR) else str(rig.config.actor)


def _tasks(rig: Rig, stream: Stream) -> list[Task]:
    placed = (it for it in rig.tasks(stream.folder) if it.terminal and it.terminal.placed)
    found = {place_of(task)[1].milestone.id: task for task in placed}
    if lost := [each.id for each in stream.milestones if each.id not in found]:
        raise BadInput(f"{stream.folder} has no whole task for {lost[0]}. Mine it again.")
    return [found[each.id] for each in stream.milestones]


class _Sitting:
    def __init__(
        self, rig: Rig, runner: Runner, store: Store, mode: Mode, watcher: StreamWatcher
    ) -> None:
        self._rig, self._runner, self._store = rig, runner, store
        self._mode, self._watcher = mode, watcher
        self._version = self._actors_version()

    def open(self, tasks: Sequence[Task], *, again: bool) -> Run:
        """A run stays open when it ends, which is how the same command finds its results."""
        setup = self._setup(tasks, self._mode)
        if again and (old := self._store.unfinished_run(setup, self._version)):
            old.finish()
            snapshots.remove(self._record(old).folder)
        return self._store.open_run(setup, self._version)

    def go(self, stream: Stream, tasks: Sequence[Task], run: Run) -> Streamed:
        rig, mode, record = self._rig, self._mode, self._record(run)
        # By this a report or a branch knows what to keep back.
        run.describe(task for task in tasks if task.split == "holdout")
        gaps = after_gaps(stream) if mode == "continuous" else []
        self._watcher.began(stream, sum(bool(it.effort) for it in record.steps(stream.milestones)))
        tell = partial(self._watcher.ended, stream)
        submit, terminals = self._submitter(run, gaps), self._runner.terminals
        course = Course(stream, tasks, submit, terminals, record, rig.wallet, rig.workers, tell)
        steps = course.run(mode)
        setup = self._setup(tasks, "independent" if mode == "continuous" else "continuous")
        other = self._store.unfinished_run(setup, self._version)
        other_steps = self._record(other).steps(stream.milestones) if other else ()
        analysis = analyse(steps, mode, other_steps)
        means = mean_of(step.scored for step in steps)
        done = Streamed(stream, steps, means, analysis, record.folder, gaps)
        note_stream(run, done, tasks, mode=mode, agent=_agent_of(rig))
        return done

    def _actors_version(self) -> Version:
        rig, project = self._rig, self._rig.project
        is_harness = rig.config.actor in (None, HARNESS_ACTOR)
        if rig.modelless or not project.has_agent:
            return starting_agent("shell") if is_harness else Version({})
        champion = project.champion(self._store)
        if error := self._runner.load_error(champion):
            raise BadInput(f"The agent in {project.agent} does not load: {error}")
        return champion

    def _submitter(self, run: Run, gaps: Sequence[str]) -> Submitter:
        rig = self._rig
        if rig.modelless:
            return Reference(self._runner.terminals, rig.config.actor == "oracle", gaps)
        return Agent(self._runner, self._version, rig.client(run), rig.wallet, run)

    def _setup(self, tasks: Sequence[Task], mode: Mode) -> str:
        return digest("stream 1", [task.id for task in tasks], mode, self._rig.scope)

    def _record(self, run: Run) -> Record:
        return Record(run, self._rig.project.history / "streams" / f"run-{run.number}")
