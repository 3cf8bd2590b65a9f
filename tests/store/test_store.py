import json
import shutil
import sqlite3
import threading
from pathlib import Path

import pytest

from upwright.core.errors import BadInput, Broken
from upwright.core.outcome import Outcome
from upwright.core.version import Version
from upwright.search.certificate import discrepancies, parse_certificate
from upwright.store.proofs import Proofs
from upwright.store.store import Store

FORMATS = Path(__file__).with_name("formats")


def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path):
    with Store(tmp_path) as store:
        store.add_reign(Version({"a": "b"}), "started")
        with pytest.raises(BadInput, match="Another run"):
            Store(tmp_path)
        with Store(tmp_path, writing=False) as reader:
            assert len(reader.history()) == 1


def test_a_new_store_waits_for_another_process_that_is_making_it(tmp_path):
    other = sqlite3.connect(tmp_path / "store.db", check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    threading.Timer(0.1, other.close).start()
    with Store(tmp_path, writing=False, adding=True) as store:
        assert store.history() == []


def test_a_newer_format_is_refused_untouched(tmp_path):
    sqlite3.connect(tmp_path / "store.db").execute("PRAGMA user_version = 99")
    before = (tmp_path / "store.db").read_bytes()
    with pytest.raises(BadInput, match="format 99"):
        Store(tmp_path)
    assert (tmp_path / "store.db").read_bytes() == before


def test_a_damaged_store_says_so(tmp_path):
    (tmp_path / "store.db").write_text("not a database at all" * 100)
    with pytest.raises(Broken, match="cannot be used"):
        Store(tmp_path)


def test_a_full_disk_breaks_the_run_and_leaves_the_store_whole(tmp_path):
    with Store(tmp_path) as store:
        store.add_reign(Version({"a": "b"}), "started")
        store._db.query("PRAGMA max_page_count = 40")
        with pytest.raises(Broken, match="full"):
            store.add_reign(Version({"a": "large" * 10**6}), "edited")
    with Store(tmp_path) as store:
        store.check()
        assert [reign.how for reign in store.history()] == ["started"]


def test_an_outcome_answers_only_for_its_own_scope_version_and_task():
    with Store() as store:
        run = store.open_run("setup", Version({}))
        run.add_outcomes("scope", {("version", "task", 0): Outcome(1.0, touched=("a",))})
        assert run.outcomes("scope", "version") == {("task", 0): Outcome(1.0, touched=("a",))}
        assert run.outcomes("other", "version") == run.outcomes("scope", "other") == {}


def test_attempts_count_by_task_and_a_clone_continues_them(tmp_path):
    path = tmp_path / "upwright.proofs"
    assert Proofs(path).attempt("run 1", "claim", ["a", "b"]) == 1
    assert Proofs(path).attempt("run 1", "claim", ["a", "b"]) == 1
    assert Proofs(path).attempt("run 2", "claim", ["b", "c"]) == 2
    assert Proofs(path).attempt("run 3", "claim", ["d"]) == 1
    assert Proofs(path).attempt("run 4", "claim", ["a", "b", "d"]) == 3


def test_a_merge_conflict_in_the_proofs_is_named(tmp_path):
    (path := tmp_path / "upwright.proofs").write_text("<<<<<<< HEAD\n")
    with pytest.raises(BadInput, match=r"Line 1 .* merge conflict"):
        Proofs(path)


@pytest.mark.parametrize("format", sorted(path.name for path in FORMATS.iterdir()))
def test_a_store_of_each_format_opens_whole(tmp_path, format):
    shutil.copytree(FORMATS / format, tmp_path, dirs_exist_ok=True)
    [verdict] = Proofs(tmp_path / "upwright.proofs").verdicts()
    with Store(tmp_path) as store:
        store.check()
        assert [reign.how for reign in store.history()] == ["started", "promoted"]
        assert "with_examples" in store.stored(verdict["after"]).files["harness.py"]
        assert store.last_search()["rounds"][0]["decision"] == "accepted"
        certificate = parse_certificate(store.certificate(verdict["certificate"]), "it")
    assert certificate.id == verdict["certificate"]
    assert (certificate.verdict, discrepancies(certificate)) == ("better", [])
    assert json.loads(certificate.to_json())["claim"]["after"] == verdict["after"]
