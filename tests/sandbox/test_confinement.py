"""Harnesses in the real sandbox."""

import itertools
import os
import socket
import stat
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest
from support import KEY

from upwright.agent.runner import Runner
from upwright.core.chat import Reply
from upwright.core.errors import BadInput, Unverified
from upwright.core.version import Version
from upwright.sandbox.interface import Limits
from upwright.tasks.loading import make_task

LIMITS = Limits(seconds=20, memory_mb=256, output_mb=1, disk_mb=8, processes=8, calls=3)


class Echo:
    def complete(self, request):
        return Reply(request.messages[-1]["content"])


@pytest.fixture(scope="module")
def runner():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_API_KEY", KEY)
        with closing(Runner(LIMITS)) as runner:
            yield runner


def run(runner, body, model=None, **files):
    source = "import os, socket, subprocess, sys, time\ndef solve(task, ctx):\n"
    source += textwrap.indent(textwrap.dedent(body), "    ")
    version, task = Version({"harness.py": source, **files}), make_task("the input", "the answer")
    with closing(runner.begin(version, task, model or Echo(), blind=True)) as underway:
        return underway.attempt(task.input)


def has_ended(pid):
    with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
        psutil.Process(pid).wait(0.5)
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def test_ordinary_work_is_possible(runner):
    body = """
        import asyncio, numpy, shutil, tempfile, zoneinfo, helper
        with tempfile.NamedTemporaryFile() as file:
            shutil.copy2("helper.py", file.name)
        asyncio.run(asyncio.sleep(0))
        zoneinfo.ZoneInfo("UTC")
        child = subprocess.check_output([sys.executable, "-c", "print(6 * 7)"], text=True)
        return f"{child.strip()} {numpy.arange(3).sum()} {helper.X} {ctx.chat(task.input).text}"
    """
    attempt = run(runner, body, **{"helper.py": "X = 1"})
    assert (attempt.output, attempt.error) == ("42 3 1 the input", "")
    assert "harness.py:solve" in attempt.touched


def test_libraries_that_it_names_are_loaded_ahead_unless_it_has_its_own(runner):
    harness = (
        "import sys\n"
        "AHEAD = sorted({'csv', 'decimal', 'fractions', 'statistics', 'wave'} & set(sys.modules))\n"
        "import csv as c, statistics\n"
        "from decimal import Decimal\n"
        "def solve(task, ctx):\n"
        "    return f'{AHEAD} {statistics.OWN}'\n"
        "    import winreg"
    )
    attempt = run(runner, "pass", **{"harness.py": harness, "statistics.py": "OWN = 1"})
    assert (attempt.output, attempt.error) == ("['csv', 'decimal'] 1", "")


def test_messages_larger_than_any_buffer_pass_whole_in_both_directions(runner):
    body = "text = 'ab\u00e9' * 100_000; return str(ctx.chat(text).text == text)"
    assert run(runner, body).output == "True"


def test_a_forked_harness_has_working_threads_pools_and_randomness(runner):
    harness = (
        "import concurrent.futures, logging, os, random, threading, uuid\n"
        "def solve(task, ctx):\n"
        "    with concurrent.futures.ThreadPoolExecutor(2) as pool:\n"
        "        said = [it.text for it in pool.map(ctx.chat, 'ab')]\n"
        "    logging.warning('a line')\n"
        "    is_main = threading.current_thread() is threading.main_thread()\n"
        "    return f'{said} {is_main} {random.random()}|{uuid.uuid4()}'"
    )
    outputs = [run(runner, "pass", **{"harness.py": harness}).output.split("|") for _ in range(2)]
    (first, first_id), (second, second_id) = outputs
    assert first == second and first.startswith("['a', 'b'] True 0.") and first_id != second_id


def test_the_functions_that_a_task_ran_are_known_in_every_thread_and_rollout(runner):
    helper = "def both(): pass\ndef at_import(): pass\ndef aside(): pass\nboth(), at_import()"
    harness = (
        "import helper, threading\n"
        "def solve(task, ctx):\n"
        "    (thread := threading.Thread(target=helper.aside)).start()\n"
        "    return str((thread.join(), helper.both()))"
    )
    for _ in range(2):
        attempt = run(runner, "pass", **{"harness.py": harness, "helper.py": helper})
        assert attempt.touched == ("harness.py:solve", "helper.py:aside", "helper.py:both")


@pytest.mark.parametrize(
    "reach",
    [
        "open({file!r}).read()",
        "os.listdir({folder!r})",
        "open({file!r}, 'a').write('x')",
        "os.truncate({file!r}, 0)",
        "os.remove({file!r})",
        "os.link({file!r}, 'mine')",
        "os.symlink({file!r}, 'mine') or open('mine').read()",
        "subprocess.check_output(['cat', {file!r}])",
        "open('/proc/{host}/environ').read()",
        "open(os.path.join(sys.prefix, 'lib', 'planted.pth'), 'w')",
    ],
)
def test_files_outside_are_out_of_reach(runner, tmp_path, reach):
    (file := tmp_path / "tasks.csv").write_text("labels")
    reach = reach.format(file=str(file), folder=str(tmp_path), host=os.getpid())
    attempt = run(runner, f"return str({reach})")
    assert attempt.error.startswith(("PermissionError", "OSError", "CalledProcessError"))
    assert file.read_text() == "labels"


def test_the_mode_of_a_file_outside_cannot_be_changed(runner, tmp_path):
    (file := tmp_path / "private").touch(0o600)
    run(runner, f"os.chmod({str(file)!r}, 0o777)")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600


def test_it_has_neither_keys_nor_the_answer(runner):
    output = run(runner, "return repr([os.environ, task, vars(ctx), os.listdir()])").output
    assert "the input" in output
    assert KEY not in output and "the answer" not in output


def test_an_example_that_duplicates_the_task_is_held_back(runner):
    examples = '{"input": "The  INPUT.", "answer": "leak"}\n{"input": "an input", "answer": "fine"}'
    body = "return repr([ctx.examples, ctx.similar(task.input, 9), os.listdir()])"
    output = run(runner, body, **{"examples.jsonl": examples}).output
    assert output.count("fine") == 2
    assert "leak" not in output and "examples.jsonl" not in output


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_a_server_on_this_machine_is_out_of_reach(runner, tmp_path_factory, family, kind):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else path)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        for make in ("socket.socket({}, {})", "socket.socketpair({}, {})[0]"):
            make = make.format(int(family), int(kind))
            attempt = run(runner, f"{make}.connect({listener.getsockname()!r}); return 'reached'")
            assert attempt.failure == "exception"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept() if kind == socket.SOCK_STREAM else listener.recv(1)


def test_nothing_passes_from_one_rollout_to_the_next(runner):
    first = run(runner, "open('note', 'w').write('x'); sys.note = 1; return os.getcwd()")
    second = run(runner, "return str([os.path.exists('note'), hasattr(sys, 'note')])")
    assert second.output == "[False, False]"
    assert not Path(first.output).exists()


def test_children_end_with_the_rollout_and_cannot_detach(runner):
    assert has_ended(int(run(runner, "return subprocess.Popen(['sleep', '60']).pid").output))
    detached = run(runner, "subprocess.Popen(['sleep', '60'], start_new_session=True)")
    assert "PermissionError" in detached.error


@pytest.mark.parametrize(
    ("body", "failure", "words"),
    [
        ("return str(len(bytearray(2**30)))", "limit", "MemoryError"),
        ("while True: print('x' * 10000)", "limit", "printed more"),
        ("return 'x' * 2**21", "limit", "sent more"),
        ("while True: ctx.chat('again')", "limit", "3 model calls"),
        ("[subprocess.Popen(['sleep', '9']) for _ in range(12)]; time.sleep(9)", "limit", "8 proc"),
        (
            "[open(str(n), 'w').write('x' * 2**22) for n in range(4)]; time.sleep(9)",
            "limit",
            "8 MB",
        ),
        ("os.fork(); os.fork(); x = b'x' * 2**27; time.sleep(9)", "limit", "256 MB of memory"),
        ("os._exit(3)", "exception", "status 3"),
        ("sys.exit(0)", "exception", "SystemExit"),
        ("return None", "exception", "must return text"),
        ("return 1 / 0", "exception", "harness.py line 3, in solve"),
        ("ctx.chat('x', temprature=1)", "exception", "temprature"),
        ("os.write(ctx._host._channel, b'nonsense\\n'); time.sleep(9)", "exception", "channel"),
    ],
)
def test_its_own_faults_end_it_with_their_kind(runner, body, failure, words):
    attempt = run(runner, body)
    assert attempt.failure == failure
    assert words in attempt.error


def test_only_its_own_time_counts():
    class Slow(Echo):
        def complete(self, request):
            time.sleep(1.2)
            return super().complete(request)

    with closing(Runner(Limits(seconds=1))) as runner:
        assert run(runner, "return ctx.chat('waited').text", Slow()).output == "waited"
        assert run(runner, "while True: pass").failure == "timeout"


def test_a_harness_cannot_turn_an_outage_into_an_answer(runner):
    class Down:
        def complete(self, request):
            raise Unverified("down")

    with pytest.raises(Unverified):
        run(runner, "try: ctx.chat('x')\nexcept BaseException: return 'guess'", Down())


@pytest.mark.parametrize("generation", [0, 1])
def test_a_parent_or_server_that_dies_is_replaced(generation):
    class Killer(Echo):
        def complete(self, request):
            harness = psutil.Process(int(request.messages[-1]["content"]))
            self.victim = harness.parents()[generation]
            if self.kills:
                self.victim.kill()
                assert has_ended(self.victim.pid) and has_ended(harness.pid)
            return super().complete(request)

    killer, body = Killer(), "ctx.chat(str(os.getpid())); return 'done'"
    with closing(Runner(LIMITS)) as runner:
        killer.kills = False
        assert run(runner, body, killer).output == "done"
        killer.victim.kill()
        assert has_ended(killer.victim.pid)
        assert run(runner, body, killer).output == "done"
        if generation:
            killer.kills = True
            with pytest.raises(Unverified):
                run(runner, body, killer)


@pytest.mark.parametrize(
    "leave",
    [
        "sys.left = True",
        "open('note.txt', 'r+').write('dirty')",
        "open('new.txt', 'w')",
        "os.remove('note.txt'); os.mkfifo('note.txt')",
        "subprocess.Popen('(sleep .1; echo dirty >note.txt) &', shell=True).wait()",
        "os.kill(os.getppid(), 9); time.sleep(9)",
    ],
)
def test_nothing_passes_to_the_next_rollout_of_the_same_code(runner, leave):
    body = f"""
        time.sleep(0.15 if ctx.chat('').text else 0)
        found = [hasattr(sys, 'left'), sorted(os.listdir()), open('note.txt').read()]
        {leave}
        return repr(found)
    """

    class Wait(Echo):
        def complete(self, request):
            return Reply("wait")

    first = run(runner, body, **{"note.txt": "clean"})
    second = run(runner, body, Wait(), **{"note.txt": "clean"})
    assert (second.output, second.error) == (first.output, first.error)


@pytest.mark.parametrize("leave", ["pass", "open('note', 'w')", "os.kill(os.getppid(), 9)"])
def test_many_rollouts_at_once_each_start_clean(runner, leave):
    body = f"""
        found = os.listdir()
        if ctx.chat('').text:
            {leave}
        return repr(found)
    """

    class Sometimes:
        turns = itertools.count()

        def complete(self, request):
            time.sleep(0.05)
            return Reply("leave" * (next(self.turns) % 5 == 0))

    with ThreadPoolExecutor(20) as pool:
        attempts = list(pool.map(lambda _: run(runner, body, Sometimes()), range(100)))
    answers = [it.output for it in attempts if not it.failure]
    assert set(answers) == {"['harness.py']"} and len(answers) >= (80 if "kill" in leave else 100)


def test_a_harness_cannot_write_to_its_parent(runner):
    body = """
        import ctypes
        libc = ctypes.CDLL(None)
        return libc.ptrace(16, os.getppid(), 0, 0)
    """
    assert run(runner, body).output == "-1"


def test_idle_parents_end(runner):
    parent = psutil.Process(int(run(runner, "return os.getppid()").output))
    assert not psutil.wait_procs([parent], 30)[1]


def test_tasks_that_lie_where_agents_can_read_are_refused():
    with pytest.raises(BadInput, match="agents can read"):
        Runner(LIMITS, [Path(sys.prefix) / "lib" / "tasks.csv"])
