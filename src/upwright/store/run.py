"""One run's part of the store. All that was paid for is here before it is used.

A resumed run starts again from the top, and finds every rollout, call and proposal on record. It
is deterministic given those, so it arrives where it stopped at no cost.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from upwright.core.budget import Spend
from upwright.core.chat import Reply, Request, ToolCall
from upwright.core.outcome import Outcome
from upwright.core.secrets import redact
from upwright.core.task import Task
from upwright.core.text import clip
from upwright.store.database import Database, to_record
from upwright.store.episodes import Episode, Episodes

_MOST_TEXT = 20_000


class Run:
    def __init__(
        self,
        db: Database,
        setup: str,
        number: int,
        token: str,
        champion: str,
        finalist: str | None,
        *,
        resumed: bool,
    ) -> None:
        self._db = db
        self._setup = setup
        self.number = number
        self.token = token
        """Names this run in `upwright.proofs`, among the runs of every clone."""
        self.champion = champion
        self.finalist = finalist
        self.resumed = resumed
        self._described: set[str] = set()

    def spent(self) -> Spend:
        [(rollouts, proposals, dollars)] = self._db.query(
            "SELECT (SELECT count(*) FROM rollouts WHERE run = ?1) "
            "+ (SELECT count(*) FROM journal WHERE run = ?1 "
            "AND kind IN ('lost', 'study', 'task')), "
            "(SELECT count(*) FROM journal WHERE run = ?1 "
            "AND kind IN ('proposal', 'study', 'intake')), "
            "(SELECT total(dollars) FROM receipts WHERE run = ?1)",
            self.number,
        )
        return Spend(rollouts, proposals, dollars)

    def once(self, kind: str, key: str, make: Callable[[], object]) -> Any:
        """What `make` gave the first time that this run asked for `key`, as plain data."""
        where = (self.number, kind, key)
        rows = self._db.query(
            "SELECT record FROM journal WHERE run = ? AND kind = ? AND key = ?", *where
        )
        if rows:
            return json.loads(rows[0][0])
        record = to_record(make())
        self._db.query("INSERT INTO journal VALUES (?, ?, ?, ?)", *where, record)
        return json.loads(record)

    def journal(self, kind: str) -> dict[str, Any]:
        """All that `once` has on record of this kind, oldest first."""
        rows = self._db.query(
            "SELECT key, record FROM journal WHERE run = ? AND kind = ? ORDER BY rowid",
            *(self.number, kind),
        )
        return {key: json.loads(record) for key, record in rows}

    def note(self, kind: str, key: str, record: object) -> None:
        """For the report. No run reads it back, and a later note replaces it."""
        self._db.put("journal", [(self.number, kind, key, to_record(record))])

    def describe(self, tasks: Iterable[Task]) -> None:
        """Rollouts name their task by its hash, and its file may change or go."""
        if new := [task for task in tasks if task.id not in self._described]:
            self._db.put("journal", ((self.number, "text", it.id, _text(it)) for it in new))
            self._described.update(task.id for task in new)

    def outcomes(self, scope: str, version: str) -> dict[tuple[str, int], Outcome]:
        """A version's outcomes from all runs, by task id and repeat."""
        rows = self._db.query(
            "SELECT task, repeat, record FROM rollouts WHERE scope = ? AND version = ?",
            *(scope, version),
        )
        return {(task, repeat): _outcome(json.loads(record)) for task, repeat, record in rows}

    def add_outcomes(self, scope: str, outcomes: Mapping[tuple[str, str, int], Outcome]) -> None:
        """By version, task and repeat."""
        rows = ((scope, *job, self.number, to_record(it)) for job, it in outcomes.items())
        self._db.put("rollouts", rows)

    def add_episode(self, episode: Episode) -> None:
        Episodes(self._db).add(episode, self.number)

    def lost(self) -> set[tuple[str, str, int]]:
        """The search's unverified rollouts. No other run sees them, and they are no outcomes."""
        rows = self._db.query(
            "SELECT key FROM journal WHERE run = ? AND kind = 'lost'", self.number
        )
        return {tuple(json.loads(key)) for (key,) in rows}

    def add_lost(self, jobs: Iterable[tuple[str, str, int]]) -> None:
        rows = ((self.number, json.dumps(job)) for job in jobs)
        self._db.insert_all("INSERT OR IGNORE INTO journal VALUES (?, 'lost', ?, 'null')", rows)

    def reply(self, key: str) -> Reply | None:
        rows = self._db.query("SELECT reply FROM receipts WHERE key = ?", key)
        if not rows:
            return None
        reply = json.loads(rows[0][0])
        return Reply(**reply | {"tool_calls": tuple(ToolCall(**c) for c in reply["tool_calls"])})

    def add_receipt(self, key: str | None, request: Request, reply: Reply, dollars: float) -> None:
        self._db.query(
            "INSERT INTO receipts VALUES (nullif(?1, (SELECT key FROM receipts WHERE key = ?1)), "
            "?2, ?3, ?4, ?5)",
            *(key, self.number, dollars, to_record(request), to_record(reply)),
        )

    def add_round(self, number: int, record: object) -> None:
        self._db.put("rounds", [(self.number, number, to_record(record))])

    def rounds(self) -> list[dict[str, Any]]:
        rows = self._db.query(
            "SELECT record FROM rounds WHERE run = ? ORDER BY number", self.number
        )
        return [json.loads(record) for (record,) in rows]

    def earlier_rounds(self) -> list[dict[str, Any]]:
        """The rounds of earlier runs with the same set-up."""
        rows = self._db.query(
            "SELECT record FROM rounds JOIN runs ON run = runs.number WHERE setup = ? AND run < ?",
            *(self._setup, self.number),
        )
        return [json.loads(record) for (record,) in rows]

    def earlier_finalist(self) -> str | None:
        """The favourite of the last run that started from the same champion."""
        rows = self._db.query(
            "SELECT finalist FROM runs WHERE setup = ? AND champion = ? AND number < ? "
            "AND finalist != champion ORDER BY number DESC LIMIT 1",
            *(self._setup, self.champion, self.number),
        )
        return str(rows[0][0]) if rows else None

    def add_evidence(self, profile: str, round_number: int, record: object) -> None:
        self._db.put("evidence", [(profile, self.number, round_number, to_record(record))])

    def earlier_evidence(self, profile: str) -> list[dict[str, Any]]:
        rows = self._db.query(
            "SELECT record FROM evidence WHERE profile = ? AND run < ? ORDER BY run, rowid",
            *(profile, self.number),
        )
        return [json.loads(record) for (record,) in rows]

    def choose(self, finalist: str, terms: dict[str, Any]) -> None:
        """End the search. From here on, resuming goes straight to the gate, on these terms."""
        self.finalist = finalist
        self._db.query(
            "UPDATE runs SET finalist = ?, terms = ? WHERE number = ?",
            *(finalist, to_record(terms), self.number),
        )

    def terms(self) -> dict[str, Any]:
        [(terms,)] = self._db.query("SELECT terms FROM runs WHERE number = ?", self.number)
        return dict(json.loads(terms))

    def begin_promotion(self) -> None:
        self._db.query("UPDATE runs SET open = 2 WHERE number = ?", self.number)

    def finish(self) -> None:
        self._db.query("UPDATE runs SET open = 0 WHERE number = ?", self.number)


def _text(task: Task) -> str:
    texts = {"input": task.input, "answer": task.answer or ""}
    record = {name: clip(redact(text), _MOST_TEXT) for name, text in texts.items()}
    name = task.terminal.name if task.terminal else ""
    return to_record({**record, "key": task.key, "name": name})


def _outcome(record: dict[str, Any]) -> Outcome:
    record.update(touched=tuple(record["touched"]), events=())
    return Outcome(**record)
