"""The main job through the real command, with a scripted model."""

import json
import re
import signal
import subprocess
import sys
import threading

import pytest
from support import KEY, Fail, copy_last_example, edit_block, write_tasks

from upwright import Agent
from upwright.agent.starting import starting_agent
from upwright.store.folder import read_folder
from upwright.tasks.loading import load_tasks
from upwright.tasks.splits import split_tasks

EVOLVE = ("evolve", "tasks.csv", "--model", "openai:m", "--rollouts", 200, "--json")
NEAREST = edit_block("reply.text.strip()", "ctx.similar(task.input, 1)[0].answer", "copy")


def test_the_plan_says_when_the_budget_keeps_sealed_tasks_from_the_gate(upwright):
    upwright("evolve", "tasks.csv", "--model", "openai:m", "--rollouts", 40)
    plan = re.search(r"(?s)(\d+) holdout.* on 10 sealed.*could use (\d+)\.", upwright.err)
    assert plan and plan[1] == plan[2]


def test_from_an_empty_folder_to_a_proven_agent_and_back(upwright):
    result = upwright(*EVOLVE)
    assert (result["verdict"], result["before"], result["promoted"]) == ("better", 0, True)
    assert 0 < result["interval"][0] < result["after"] and result["rollouts"] <= 200
    assert "smallest gain" in upwright.err and "explore" in upwright.err
    assert "more rollouts" not in upwright.err
    assert upwright("run", "the printer printer is on fire") == "falcon\n"
    with Agent(upwright.folder / "agent") as agent:
        assert agent.run("my flight has a flight delay").answer == "maple"
    assert "+def with_examples" in upwright("diff")
    assert upwright("verify", "--json")["valid"]
    assert upwright("status", "--json")["proven"]
    assert "promoted" in upwright("log")
    upwright("rollback")
    assert read_folder(upwright.folder / "agent") == starting_agent()
    assert "rolled back" in upwright("status")
    assert upwright("promote", "--json")["proven"]
    assert "with_examples" in upwright.harness()


def test_columns_with_which_nothing_could_run_are_not_remembered(upwright):
    rows = (f"question {n},team {n % 4}" for n in range(100))
    (upwright.folder / "own.csv").write_text("\n".join(["Frage,Team", *rows]))
    swapped = ("--input", "Team", "--answer", "Frage", "--model", "openai:small", "--json")
    assert "check the input column" in upwright("evolve", "own.csv", *swapped)["reason"]
    assert "Team" not in (upwright.folder / "upwright.toml").read_text()
    assert "No earlier champion" in upwright("diff") and upwright.out == ""


def test_neither_the_holdout_nor_a_key_reaches_a_proposer_or_a_file(upwright, server):
    proposals = iter([edit_block("only.", "only!"), NEAREST])
    server.script = lambda body: next(proposals) if body["model"] == "big" else f"I saw {KEY}"
    assert upwright(*EVOLVE, "--proposer", "openai:big", "--proposals", 2)["verdict"] == "better"
    prompts = json.dumps([body for body in server.requests if body["model"] == "big"])
    public = prompts + upwright.out + upwright.err
    public += "".join(read_folder(upwright.folder / "agent").files.values())
    proofs = (upwright.folder / "upwright.proofs").read_text()
    splits = split_tasks(load_tasks(upwright.folder / "tasks.csv"))
    assert any(task.input in prompts for task in splits.search)
    assert not any(task.input in public for task in splits.holdout)
    assert "ticket" not in proofs and KEY not in public
    files = (path for path in upwright.folder.rglob("*") if path.is_file())
    assert not any(KEY.encode() in path.read_bytes() for path in files)


def test_a_harness_gets_no_task_file_store_key_or_server(upwright, server):
    folder = upwright.folder
    upwright.harness(
        f"""
import os, urllib.request
def solve(task, ctx):
    got = []
    for reach in (
        lambda: open("{folder}/tasks.csv").read(),
        lambda: open("{folder}/.upwright/store.db", "rb").read(),
        lambda: os.environ["OPENAI_API_KEY"],
        lambda: urllib.request.urlopen("{server.url}", timeout=5),
    ):
        try:
            got.append(str(reach()))
        except (OSError, KeyError):
            got.append("no")
    return " ".join(got)
"""
    )
    result = upwright("eval", "tasks.csv", "--model", "openai:m", "--rollouts", 9, "--json")
    assert {detail["output"] for detail in result["details"]} == {"no no no no"}
    assert not server.requests


@pytest.mark.parametrize(
    ("failing", "failure"),
    [("m", Fail(503, "an outage")), ("m", Fail(401, "a wrong key")), ("big", Fail(500, "is dead"))],
)
def test_a_fault_is_broken_changes_nothing_and_can_be_resumed(upwright, server, failing, failure):
    def healthy(body):
        return NEAREST if body["model"] == "big" else copy_last_example(body)

    server.script = lambda body: failure if body["model"] == failing else healthy(body)
    command = (*EVOLVE, "--proposer", "openai:big")
    result = upwright(*command, status=1)
    assert result["verdict"] == "broken" and failure.message in result["reason"]
    assert read_folder(upwright.folder / "agent") == starting_agent()
    assert not (upwright.folder / "upwright.proofs").exists()
    server.script = healthy
    assert upwright(*command)["verdict"] == "better"


def test_killed_again_and_again_it_reaches_the_same_certificate(new_shell, server):
    command = (*EVOLVE, "--workers", 1)
    whole, killed = new_shell("whole"), new_shell("killed")
    expected = whole(*command)
    calls = len(server.requests)
    server.requests.clear()
    moments = [1, 9, calls // 3, calls - 30, calls]
    for moment in moments:
        process = killed.start(*command)

        def script(body, moment=moment, process=process):
            if len(server.requests) >= moment:
                process.kill()
            return copy_last_example(body)

        server.script = script
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert read_folder(killed.folder / "agent") == starting_agent()
    server.script = copy_last_example
    result = killed(*command)
    for name in ("verdict", "interval", "attempt", "versions", "rollouts", "rounds"):
        assert result[name] == expected[name]
    assert len(server.requests) == calls + len(moments)  # only the calls that were cut short


@pytest.mark.parametrize("step", ["write_folder", "Store.add_reign", "Run.finish"])
def test_killed_while_promoting_it_finishes_without_another_call(upwright, server, step):
    killer = f"""
import os, sys
from upwright.api import project
from upwright.store.run import Run
from upwright.cli.main import main
project.Run = Run
owner, _, name = "project.{step}".rpartition(".")
original = getattr(eval(owner), name)
def deadly(*arguments):
    if os.path.exists("upwright.proofs"):
        os.kill(os.getpid(), 9)
    return original(*arguments)
setattr(eval(owner), name, deadly)
main()
"""
    command = [sys.executable, "-c", killer, *map(str, EVOLVE)]
    assert subprocess.run(command, cwd=upwright.folder, capture_output=True).returncode == -9
    server.requests.clear()
    result = upwright(*EVOLVE)
    assert (result["verdict"], result["attempt"], result["promoted"]) == ("better", 1, True)
    assert not server.requests
    assert [each["how"] for each in upwright("log", "--json")["champions"]] == [
        "started",
        "promoted",
    ]


def test_ctrl_c_exits_with_130_even_while_a_model_hangs(upwright, server):
    asked, done = threading.Event(), threading.Event()
    server.script = lambda body: asked.set() or (done.wait(60) and "late")
    process = upwright.start(*EVOLVE)
    asked.wait(60)
    process.send_signal(signal.SIGINT)
    assert "Interrupted" in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    done.set()


def test_an_edit_made_during_the_run_is_left_alone(upwright, server):
    mine = "def solve(task, ctx):\n    return 'mine'\n"
    server.script = lambda body: upwright.harness(mine) and copy_last_example(body)
    result = upwright(*EVOLVE, "--workers", 1)
    assert (result["verdict"], result["promoted"], upwright.harness()) == ("better", False, mine)
    assert upwright("promote", result["best"][:10], "--json")["proven"]
    upwright("rollback")
    assert upwright.harness() == mine


def test_too_few_tasks_stop_before_spending_and_unproven_is_recorded(upwright, server):
    write_tasks(upwright.folder / "tasks.csv", 22)
    rows = (upwright.folder / "tasks.csv").read_text().splitlines()
    splits = ["split", *["train"] * 12, *["val"] * 6, *["test"] * 4]
    (upwright.folder / "tasks.csv").write_text(
        "\n".join(map(",".join, zip(rows, splits, strict=True)))
    )
    result = upwright(*EVOLVE)
    assert (result["verdict"], server.requests) == ("inconclusive", [])
    assert result["more_tasks"] > 0
    assert not upwright(*EVOLVE, "--unproven")["promoted"]
    assert "--unproven" in upwright("promote", status=2)
    upwright("promote", "--unproven")
    assert "promoted unproven" in upwright("log")
    assert not upwright("status", "--json")["proven"]


def test_a_dollar_cap_holds_across_workers_and_leaves_enough_for_the_gate(upwright, server):
    settings = '[models."openai:m"]\nmax_tokens = 10\nprice = {input = 100, output = 100}\n'
    (upwright.folder / "upwright.toml").write_text(settings)
    result = upwright("evolve", "tasks.csv", "--model", "openai:m", "--dollars", 1.5, "--json")
    paid = sum(len(json.dumps(body["messages"])) // 4 + 5 for body in server.requests) / 1e4
    assert result["dollars"] == pytest.approx(paid)
    assert paid <= 1.5
    assert result["verdict"] == "better"


def test_a_judge_scores_through_its_own_model(upwright, server):
    def script(body):
        if body["model"] != "judge":
            return copy_last_example(body)
        unsure = "not sure" in body["messages"][0]["content"]
        return json.dumps({"reason": "read it", "score": int(not unsure)})

    server.script = script
    result = upwright(*EVOLVE, "--scorer", "judge:It names a team.", "--judge", "anthropic:judge")
    assert (result["verdict"], result["after"]) == ("better", 1)
