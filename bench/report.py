"""How long the report takes to write and to load, with 10,000 rollouts. Needs Chromium."""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil
from common import outside, print_table

import upwright
from upwright.core.outcome import Outcome
from upwright.core.version import Version
from upwright.store.folder import write_folder
from upwright.store.store import Store
from upwright.tasks.loading import make_task

ROLLOUTS = 10_000
TIMES = ("Writing, CPU", "Loading, CPU", "Loading, clock", "Finding a text, clock")
WORDS = [f"word{number}" for number in range(500)]
SEED = {"harness.py": "".join(f"def part{n}():\n    return 0\n\n\n" for n in range(8))}
FIND = """
const find = document.getElementById("find"), began = performance.now();
find.value = "word17 word3";
find.dispatchEvent(new Event("input"));
document.body.offsetHeight;
return performance.now() - began;
"""


def outcome(draw: random.Random, chance: float) -> Outcome:
    """With about 300 characters of output and 2,000 of trace."""
    output, trace = (" ".join(draw.choices(WORDS, k=count)) for count in (40, 250))
    return Outcome(float(draw.random() < chance), output, trace=trace, cost=draw.gauss(900, 50))


def evaluate(candidate: dict[str, str], task: int) -> Outcome:
    values = [float(line.split()[1]) for line in candidate["harness.py"].splitlines()[1::4]]
    return outcome(random.Random(f"{candidate} {task}"), 0.3 + sum(values))


def propose(draw: random.Random, request: upwright.ProposalRequest) -> dict[str, str]:
    lines = request.candidate["harness.py"].split("\n")
    lines[1 + 4 * draw.randrange(8)] = f"    return {draw.gauss(-0.05, 0.09):.4f}"
    return {"harness.py": "\n".join(lines)}


def long_search(folder: Path) -> None:
    budget, store = upwright.Budget(rollouts=ROLLOUTS), folder / ".upwright"
    proposer = partial(propose, random.Random(0))
    result = upwright.optimize(SEED, range(2000), evaluate, proposer, budget, store=store)
    write_folder(folder / "agent", None, Version(result.champion))
    shutil.move(store / "upwright.proofs", folder)


def every_rollout_shown(folder: Path) -> None:
    version, draw = Version(SEED), random.Random(0)
    write_folder(folder / "agent", None, version)
    tasks = [make_task(" ".join(draw.choices(WORDS, k=40))) for _ in range(ROLLOUTS)]
    with Store(folder / ".upwright") as store:
        run = store.open_run("eval", version)
        store.mark_spent(task.key for task in tasks)
        run.describe(tasks)
        run.add_outcomes("scope", {(version.id, it.id, 0): outcome(draw, 0.7) for it in tasks})


def measure(folder: Path) -> list[str]:
    """Other work on the machine changes CPU time far less than the clock."""
    command = [sys.executable, "-m", "upwright", "report", "--out", "report.html", "--json"]
    before = sum(psutil.Process().cpu_times()[2:4])
    written = json.loads(subprocess.check_output(command, cwd=folder))
    seconds = sum(psutil.Process().cpu_times()[2:4]) - before
    with outside(Path(__file__).parents[1] / "tests", "browser").chromium() as browser:
        browser.execute_cdp_cmd("Performance.enable", {})
        browser.get((folder / "report.html").as_uri())
        browser.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")
        metrics = browser.execute_cdp_cmd("Performance.getMetrics", {})["metrics"]
        [working] = [each["value"] for each in metrics if each["name"] == "ProcessTime"]
        timing = 'return performance.getEntriesByType("navigation")[0].loadEventEnd'
        loading, finding = browser.execute_script(timing), browser.execute_script(FIND)
    size = f"{written['bytes'] / 1e6:.1f} MB"
    times = [f"{seconds:.1f} s", f"{working:.1f} s", f"{loading / 1000:.1f} s", f"{finding:.0f} ms"]
    return [f"{written['rollouts']:,}", size, *times]


if __name__ == "__main__":
    rows = []
    for make in (long_search, every_rollout_shown):
        with tempfile.TemporaryDirectory() as scratch:
            make(Path(scratch))
            rows.append([make.__name__.replace("_", " "), *measure(Path(scratch))])
    print_table(["Store", "Rollouts", "File", *TIMES], rows)
