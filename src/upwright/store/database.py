"""The SQLite file: its format version, its one writer, and its errors."""

import json
import re
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from functools import cache
from importlib.resources import files
from itertools import batched, chain
from pathlib import Path
from typing import Any

from upwright.core.errors import BadInput, Broken
from upwright.core.secrets import redact

FORMAT = 1
FILE = "store.db"
_MOST_ROWS = 100
_BUSY_SECONDS = 60
"""How long to wait for another process to end its write."""


class Database:
    """Safe to use from many threads. With no folder, it lives in memory.

    One process at a time is `writing`. Others may be `adding` rows that no run depends on.
    """

    def __init__(self, folder: Path | None, *, writing: bool, adding: bool = False) -> None:
        self._folder = folder
        self._lock = threading.RLock()
        with ExitStack() as opened:
            if folder and (writing or adding):
                _make(folder)
            if folder and writing:
                opened.enter_context(_sole_writer(folder))
            on_disk = folder and (writing or adding or (folder / FILE).exists())
            try:
                self._open(folder / FILE if folder and on_disk else ":memory:", opened)
            except sqlite3.Error as error:
                raise self._failure(error) from None
            self._opened = opened.pop_all()

    def _open(self, path: Path | str, opened: ExitStack) -> None:
        self._connection = sqlite3.connect(
            path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        opened.callback(self._connection.close)
        [(found,)] = self._connection.execute("PRAGMA user_version")
        if found > FORMAT:
            raise BadInput(
                f"{path} has format {found}, and this Upwright reads up to {FORMAT}. Upgrade it."
            )
        self._start_log()
        # With a write-ahead log, NORMAL loses nothing to a killed process, and stays whole always.
        self._connection.execute("PRAGMA synchronous = NORMAL")
        if not found:
            # Two processes may both have found it empty.
            schema = re.sub("CREATE (TABLE|INDEX)", r"\g<0> IF NOT EXISTS", _schema())
            self._connection.executescript(
                f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {FORMAT}; COMMIT"
            )

    def _start_log(self) -> None:
        """This turns a read into a write, and for that SQLite itself never waits."""
        ends = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self._connection.executescript("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > ends:
                    raise
            time.sleep(0.01)

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise self._failure(error) from None

    def put(self, table: str, rows: Iterable[Sequence[object]]) -> None:
        """Insert or replace, many rows to a statement: each step hands the GIL to other threads."""
        for some in batched(rows, _MOST_ROWS, strict=False):
            marks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
            self.query(f"INSERT OR REPLACE INTO {table} VALUES {marks}", *chain(*some))

    def insert_all(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """All the rows or none."""
        with self._lock:
            try:
                with self._connection:
                    self._connection.execute("BEGIN")
                    self._connection.executemany(statement, rows)
            except sqlite3.Error as error:
                raise self._failure(error) from None

    def _failure(self, error: sqlite3.Error) -> Broken:
        return Broken(f"The store in {self._folder} cannot be used: {error}.")

    def close(self) -> None:
        with self._lock:
            self._opened.close()


def _plain(value: Any) -> dict[str, Any]:
    return {name: getattr(value, name) for name in _field_names(value.__class__)}


@cache
def _field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


_encode = json.JSONEncoder(default=_plain, separators=(",", ":")).encode


def to_record(value: object) -> str:
    """Plain data or dataclasses as JSON. Every record passes here, and loses its secrets."""
    return redact(_encode(value))


@cache
def _schema() -> str:
    return files("upwright.store").joinpath("schema.sql").read_text(encoding="utf-8")


def _make(folder: Path) -> None:
    if not folder.exists() or not any(folder.iterdir()):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n!upwright.proofs\n")


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "lock", blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise BadInput(f"Another run is using {folder}. Wait for it to end.") from None
    try:
        yield
    finally:
        lock.release()
