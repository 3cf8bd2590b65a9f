import json
import socket
import time
from pathlib import Path

import pytest
from support import KEY, Fail, Say, Trickle

from upwright.core.budget import Budget, Wallet
from upwright.core.chat import Request, ToolCall
from upwright.core.errors import BadInput, Broken, BudgetSpent, Refused, Unverified
from upwright.core.version import Version
from upwright.models import pool
from upwright.models.client import Client, Conversation
from upwright.models.connect import Connection
from upwright.models.settings import ModelSettings
from upwright.store.store import Store

HELLO = [{"role": "user", "content": "hello"}]
TOOL = {"name": "add", "description": "Adds.", "parameters": {"type": "object"}}


@pytest.fixture(params=["openai", "anthropic"])
def connect(request, server, monkeypatch):
    monkeypatch.setattr(pool, "FIRST_PAUSE", 0.001)
    with Store() as store:
        run = store.open_run("", Version({}))

        def connect(wallet=None, name="m", **settings):
            connection = Connection(f"{request.param}:{name}", ModelSettings(**settings), Path())
            return Client(connection, wallet or Wallet(Budget()), run)

        yield connect


def ask(client, messages=HELLO, scope="task", **options):
    return Conversation(client, scope).complete(Request(messages, **options))


def test_tool_calls_go_out_and_their_results_come_back(connect, server):
    server.plays(Say(call=("add", {"a": 1})), "2")
    client = connect()
    assert ask(client, tools=[TOOL]).tool_calls == (ToolCall("c1", "add", {"a": 1}),)
    call = {"id": "c1", "name": "add", "arguments": {"a": 1}}
    history = [
        *HELLO,
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": "RESULT", "tool_call_id": "c1"},
    ]
    assert ask(client, history, tools=[TOOL]).text == "2"
    sent = json.dumps(server.requests[-1]["messages"][-1])
    assert "RESULT" in sent and "c1" in sent


def test_passing_faults_are_retried(connect, server):
    server.plays(Fail(500), Fail(529), Fail(429), "fine")
    assert ask(connect()).text == "fine"


def test_retry_after_is_honoured(connect, server):
    times, replies = [], iter([Fail(429, headers={"Retry-After": "1"}), "fine"])
    server.script = lambda body: times.append(time.monotonic()) or next(replies)
    assert ask(connect()).text == "fine"
    assert times[1] - times[0] >= 1


def test_an_outage_is_unverified_and_is_not_remembered(connect, server):
    client = connect()
    server.plays(Fail(503, "down for repairs"))
    with pytest.raises(Unverified, match="down for repairs"):
        ask(client)
    server.plays("back")
    assert ask(client).text == "back"


def test_a_reply_that_trickles_meets_the_deadline(connect, server):
    server.plays(Trickle())
    with pytest.raises(Unverified, match=r"no whole reply within 0\.3 s"):
        ask(connect(deadline_seconds=0.3))


@pytest.mark.parametrize(
    "failure",
    [
        Fail(401, f"bad key {KEY}"),
        Fail(404, "no such model"),
        Fail(429, "insufficient_quota"),
        Fail(429, "credit_balance_exhausted"),
        Fail(429, "project_spend_limit_exceeded"),
        Fail(429, f"{'See your plan. ' * 40} enforced_spend_limit_reached"),
    ],
)
def test_a_lasting_fault_breaks_at_once_and_shows_no_key(connect, server, failure):
    server.plays(failure)
    with pytest.raises(Broken, match=failure.message[:7]) as broken:
        ask(connect())
    assert len(server.requests) == 1
    assert KEY not in str(broken.value)


@pytest.mark.parametrize("failure", [Fail(500), Fail(401), Fail(400)])
def test_a_pool_fails_over(connect, new_server, failure):
    bad, good = new_server(), new_server()
    bad.plays(failure)
    good.plays("fine")
    client = connect(endpoints=[{"url": s.url, "key_env": "OPENAI_API_KEY"} for s in (bad, good)])
    assert [ask(client, scope=n).text for n in range(3)] == ["fine"] * 3
    assert client.connection.profile == connect().connection.profile


def test_the_usual_key_does_not_go_to_an_endpoint_that_did_not_ask_for_it(server, new_server):
    other = new_server()
    settings = ModelSettings(endpoints=[{"url": other.url}])
    Connection("openai:m", settings, Path()).model.complete(Request(HELLO))
    assert other.keys == {"none"}


def test_an_empty_reply_is_asked_again_and_then_named(connect, server):
    server.plays("", "there")
    assert ask(connect()).text == "there"
    server.plays("")
    with pytest.raises(Unverified, match="empty"):
        ask(connect(), scope="another")
    assert len(server.requests) == 2 + 3


def test_reasoning_is_kept_apart_and_is_never_the_answer(connect, server):
    server.plays("<think>hmm</think>\n42", Say("<think>hmm, so", cut_off=True))
    reply = ask(connect())
    assert (reply.text, reply.reasoning) == ("42", "hmm")
    with pytest.raises(Refused, match="max_tokens"):
        ask(connect(), scope="another")


def test_a_tool_call_written_as_text_is_asked_again_and_then_named(connect, server):
    server.plays('<tool_call>{"name": "add"}</tool_call>')
    with pytest.raises(Refused, match="as text"):
        ask(connect(), tools=[TOOL])
    assert len(server.requests) == 3


def test_a_server_that_ignores_choices_is_told_them_in_words(connect, server):
    server.plays("Perhaps the first?", "Yes")
    assert ask(connect(), choices=["yes", "no"]).text == "yes"
    assert '["yes", "no"]' in server.requests[-1]["messages"][-1]["content"]


def test_a_schema_cannot_make_the_host_fetch_an_address(connect, server):
    server.plays("{}")
    with pytest.raises(Refused):
        ask(connect(), schema={"$ref": f"{server.url}/schema.json"})
    assert not any("get" in request for request in server.requests)


def test_a_parameter_that_the_model_refuses_is_left_out_from_then_on(connect, server):
    refusal = Fail(400, "Unsupported value: 'temperature' does not support 0 with this model")
    server.script = lambda body: refusal if "temperature" in body else "fine"
    client = connect(temperature=0)
    assert [ask(client, scope=n).text for n in range(2)] == ["fine", "fine"]
    assert len(server.requests) == 3


def test_a_call_is_paid_for_once_but_asking_twice_gives_two_samples(connect, server):
    server.plays("one", "two", "three")
    client = connect()
    for _ in range(2):
        conversation = Conversation(client, "task")
        assert [conversation.complete(Request(HELLO)).text for _ in range(2)] == ["one", "two"]
    assert ask(connect(label="another")).text == "three"


def test_calls_are_priced_and_none_is_made_that_might_not_fit(connect, server):
    wallet = Wallet(Budget(dollars=0.001))
    client = connect(wallet, price={"input": 1, "output": 2})
    reply = ask(client, max_tokens=10)
    assert wallet.spent.dollars == pytest.approx((reply.input_tokens + 2 * 5) / 1e6)
    with pytest.raises(BudgetSpent):
        ask(client, max_tokens=500)
    assert len(server.requests) == 1


def test_a_dollar_cap_needs_a_price(connect):
    connect(Wallet(Budget(dollars=1)), name="gpt-4o-mini")
    with pytest.raises(BadInput, match="price"):
        connect(Wallet(Budget(dollars=1)), name="in-house")


def test_a_refusal_of_every_request_is_no_fault_of_the_agent(connect, server):
    server.plays("fine", Fail(400, "the proxy's budget is exceeded"))
    ask(client := connect(), scope="first")
    with pytest.raises(Broken, match="exceeded"):
        ask(client)
    server.plays(Fail(400, "your messages are odd"), "OK")
    with pytest.raises(Refused, match="odd"):
        ask(connect())


def test_a_server_that_is_down_is_named(connect):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unverified, match=address):
            ask(connect(endpoints=[{"url": f"http://{address}"}]))


def test_a_cap_on_time_cuts_a_call_short(connect, server):
    connect()  # loads the client before the clock starts
    server.plays(Trickle())
    with pytest.raises(BudgetSpent, match="minutes"):
        ask(connect(Wallet(Budget(minutes=0.01))))


def test_one_refused_schema_does_not_turn_constraints_off(connect, server):
    server.plays(Fail(400, "response_format or output_config: allOf is not permitted"), "{}")
    client = connect()
    for scope in range(2):
        ask(client, scope=scope, schema={"type": "object", "properties": {}})
    assert ["json_schema" in json.dumps(body) for body in server.requests] == [True, False, True]
