"""Candidate skills. Here they stay, inactive, whatever their races show."""

import json
from dataclasses import dataclass

from upwright.core.identity import digest
from upwright.store.database import Database, to_record


@dataclass(frozen=True, slots=True)
class Lesson:
    name: str
    text: str
    """Its `SKILL.md`, which lists no profile yet."""
    sources: tuple[str, ...]
    """The keys of the tasks that it came from."""

    @property
    def id(self) -> str:
        return digest(self.name, self.text)


class Lessons:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, lesson: Lesson) -> None:
        self._db.query(
            "INSERT OR IGNORE INTO lessons VALUES (?, ?, ?)",
            *(lesson.id, lesson.name, to_record(lesson)),
        )

    def latest(self) -> list[Lesson]:
        """The newest of each name, oldest first."""
        rows = self._db.query(
            "SELECT record FROM lessons "
            "WHERE rowid IN (SELECT max(rowid) FROM lessons GROUP BY name) ORDER BY rowid"
        )
        return [lesson_from(json.loads(record)) for (record,) in rows]

    def add_race(self, lesson: Lesson, profile: str, decision: str) -> None:
        self._db.put("lesson_races", [(lesson.id, profile, decision)])

    def races(self, profile: str) -> dict[str, str]:
        """How each lesson's last race ended, by its id."""
        query = "SELECT lesson, decision FROM lesson_races WHERE profile = ?"
        return dict(self._db.query(query, profile))


def lesson_from(record: dict[str, str]) -> Lesson:
    return Lesson(record["name"], record["text"], tuple(record["sources"]))
