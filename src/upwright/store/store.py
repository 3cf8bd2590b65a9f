"""What outlasts a run: versions, the champion's history, certificates and spent tasks."""

import json
import os
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, Self

from upwright.core.errors import BadInput, Broken
from upwright.core.identity import short
from upwright.core.version import Version
from upwright.store.archive import Archive
from upwright.store.calls import Calls
from upwright.store.database import Database, to_record
from upwright.store.episodes import Episodes
from upwright.store.lessons import Lessons
from upwright.store.run import Run

How = Literal["started", "edited", "promoted", "promoted unproven", "replayed", "rolled back"]


@dataclass(frozen=True, slots=True)
class Reign:
    """A version's turn as the champion."""

    version: str
    how: How
    time: str


class Store:
    def __init__(
        self, folder: Path | None = None, *, writing: bool = True, adding: bool = False
    ) -> None:
        self._db = Database(folder, writing=writing, adding=adding)
        self.episodes = Episodes(self._db)
        self.calls = Calls(self._db)
        self.lessons = Lessons(self._db)
        self.archive = Archive(self._db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def add_version(self, version: Version) -> None:
        manifest = version.manifest()
        for name, blob in manifest.items():
            if not self.has_blob(blob):
                content = version.files[name].encode(errors="surrogatepass")
                self._db.query("INSERT OR IGNORE INTO blobs VALUES (?, ?)", blob, content)
        self._db.query(
            "INSERT OR IGNORE INTO versions VALUES (?, ?)", version.id, json.dumps(manifest)
        )

    def has_blob(self, identifier: str) -> bool:
        return bool(self._db.query("SELECT 1 FROM blobs WHERE id = ?", identifier))

    def version(self, prefix: str) -> Version | None:
        """The version whose id starts with `prefix`, of at least four characters."""
        like = "SELECT id, manifest FROM versions WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2"
        found = self._db.query(like, prefix) if len(prefix) >= 4 else []
        if len(found) > 1:
            raise BadInput(f"More than one version starts with {prefix}. Give more of its id.")
        if not found:
            return None
        [(identifier, manifest)] = found
        version = Version(
            {
                name: content.decode(errors="surrogatepass")
                for name, blob in json.loads(manifest).items()
                for (content,) in self._db.query("SELECT content FROM blobs WHERE id = ?", blob)
            }
        )
        if version.id != identifier:
            raise Broken(f"The store's copy of version {short(identifier)} is damaged.")
        return version

    def stored(self, identifier: str) -> Version:
        """A version that the store itself names."""
        if (version := self.version(identifier)) is None:
            raise Broken(f"The store has lost version {short(identifier)}.")
        return version

    def check(self) -> None:
        if (found := self._db.query("PRAGMA quick_check")[0][0]) != "ok":
            raise Broken(f"The store is damaged: {found}")

    def history(self) -> list[Reign]:
        rows = self._db.query("SELECT version, how, time FROM history ORDER BY number")
        return [Reign(*row) for row in rows]

    def add_reign(self, version: Version, how: How) -> None:
        self.add_version(version)
        self._db.query("INSERT INTO history VALUES (NULL, ?, ?, ?)", version.id, how, now())

    def spent(self) -> set[str]:
        """The keys of tasks that were learned from or shown, and so can never be sealed."""
        return {key for (key,) in self._db.query("SELECT key FROM spent")}

    def mark_spent(self, keys: Iterable[str]) -> None:
        self._db.insert_all("INSERT OR IGNORE INTO spent VALUES (?)", ((key,) for key in keys))

    def task_paths(self) -> list[Path]:
        return [Path(os.fsdecode(path)) for (path,) in self._db.query("SELECT * FROM task_paths")]

    def add_task_path(self, path: Path) -> None:
        self._db.query("INSERT OR IGNORE INTO task_paths VALUES (?)", bytes(path.resolve()))

    def attempts(self) -> list[dict[str, Any]]:
        return [json.loads(record) for (record,) in self._db.query("SELECT record FROM attempts")]

    def add_attempt(self, attempt: dict[str, Any]) -> None:
        self._db.query("INSERT INTO attempts VALUES (?)", to_record(attempt))

    def add_certificate(self, identifier: str, run: Run, certificate: object) -> None:
        self._db.put("certificates", [(identifier, run.number, to_record(certificate))])

    def certificate(self, identifier: str) -> str | None:
        rows = self._db.query("SELECT record FROM certificates WHERE id = ?", identifier)
        return str(rows[0][0]) if rows else None

    def unfinished_run(self, setup: str, champion: Version) -> Run | None:
        """One that stopped while promoting has left its finalist as the champion, and is found."""
        unfinished = self._db.query(
            "SELECT number, token, champion, finalist FROM runs WHERE open AND setup = ?1 "
            "AND (champion = ?2 OR (finalist = ?2 AND open = 2)) ORDER BY number DESC LIMIT 1",
            setup,
            champion.id,
        )
        return Run(self._db, setup, *unfinished[0], resumed=True) if unfinished else None

    def open_run(self, setup: str, champion: Version) -> Run:
        """The unfinished run of this set-up and champion, or else a new one."""
        self.add_version(champion)
        if run := self.unfinished_run(setup, champion):
            return run
        token = uuid.uuid4().hex
        self._db.query(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?, NULL, NULL, 1, ?)",
            *(token, setup, champion.id, now()),
        )
        # RETURNING needs SQLite 3.35, and RHEL 9 has 3.34.
        [(number,)] = self._db.query("SELECT number FROM runs WHERE token = ?", token)
        return Run(self._db, setup, number, token, champion.id, None, resumed=False)

    def last_search(self) -> dict[str, Any] | None:
        """The latest run that made rounds: its champion, finalist and rounds, and if it ended."""
        rows = self._db.query(
            "SELECT number, champion, finalist, open, time FROM runs "
            "WHERE number = (SELECT max(run) FROM rounds)"
        )
        if not rows:
            return None
        [(number, champion, finalist, still_open, time)] = rows
        rounds = self._db.query("SELECT record FROM rounds WHERE run = ? ORDER BY number", number)
        return {
            "champion": champion,
            "finalist": finalist,
            "finished": not still_open,
            "time": time,
            "rounds": [json.loads(record) for (record,) in rounds],
        }


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
