"""How a request reaches a hosted API: its address, headers, proxy and certificate."""

import ssl
import subprocess
import sys
from pathlib import Path

import anthropic
import openai
import pytest
import trustme
from support import KEY, Fail, ModelServer, Raw

from upwright.core.chat import Request
from upwright.core.errors import BadInput, Broken, Unverified
from upwright.models import pool
from upwright.models.connect import Connection
from upwright.models.settings import ModelSettings

HELLO = [{"role": "user", "content": "hello"}]
both = pytest.mark.parametrize("kind", ["openai", "anthropic"])


@pytest.fixture(autouse=True)
def quick_and_direct(monkeypatch):
    monkeypatch.setattr(pool, "FIRST_PAUSE", 0.001)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


def ask(kind="openai", url=None, **options):
    settings = ModelSettings(endpoints=[{"url": url}])
    return Connection(f"{kind}:m", settings, Path()).model.complete(Request(HELLO, **options))


def meaningful(head):
    path, headers = head
    incidental = ("x-stainless-", "user-agent", "accept", "connection", "content-length")
    return path, {name: it for name, it in headers.items() if not name.startswith(incidental)}


@both
def test_a_request_goes_where_and_as_the_providers_sdk_sends_it(server, monkeypatch, kind):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv(f"{kind.upper()}_CUSTOM_HEADERS", "X-Team: red\nX-Route: a:b")
    ask(kind, max_tokens=9)
    sdk = openai.OpenAI().chat.completions if kind == "openai" else anthropic.Anthropic().messages
    sdk.create(model="m", messages=HELLO, max_tokens=9)
    assert server.requests[0] == server.requests[1]
    assert meaningful(server.heads[0]) == meaningful(server.heads[1])

    ask(kind, server.url)
    assert not {"x-team", "openai-organization"} & server.heads[2][1].keys()


def test_choices_go_to_anthropic_as_its_sdk_would_shape_them(server):
    ask("anthropic", choices=["yes", "no"])
    schema = server.requests[0]["output_config"]["format"]["schema"]
    assert anthropic.transform_schema(schema) == schema


@both
def test_a_plain_call_waits_for_no_sdk(server, kind):
    code = f"""
import sys, pathlib, upwright
from upwright.models.connect import Connection, ModelSettings
Connection("{kind}:m", ModelSettings(), pathlib.Path()).model.complete(upwright.Request({HELLO}))
print({{"openai", "anthropic"}} & sys.modules.keys())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr, len(server.requests)) == ("set()\n", "", 1)


@pytest.mark.parametrize(
    ("ending", "path"),
    [
        ("", "/chat/completions"),
        ("/v1/ ", "/v1/chat/completions"),
        ("/deploy/a%20b?api-version=2", "/deploy/a%20b/chat/completions?api-version=2"),
    ],
)
def test_an_address_keeps_its_path_and_query(server, ending, path):
    ask(url=server.url + ending)
    assert server.heads[0][0] == path


def test_an_address_may_hold_a_password(server):
    ask(url=server.url.replace("//", "//me:pw@"))
    assert server.heads[0][1]["authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize("url", ["localhost:8000/v1", "http://", "ftp://me:pw@h", "http://h:port"])
def test_what_is_no_address_is_refused(url):
    with pytest.raises(BadInput, match="is not of the form http") as refused:
        ask(url=url)
    assert "pw" not in str(refused.value)


@both
@pytest.mark.parametrize("key", [f"{KEY}\u200b", f"{KEY}\nmore", f"\u201c{KEY}\u201d"])
def test_a_key_that_was_pasted_badly_is_refused_and_not_shown(server, monkeypatch, kind, key):
    monkeypatch.setenv(f"{kind.upper()}_API_KEY", key)
    with pytest.raises(BadInput, match=r"The key for 127\.0\.0\.1 has a character") as refused:
        ask(kind)
    assert KEY not in str(refused.value) and not server.requests


@both
def test_a_wrong_path_is_named(server, kind):
    server.plays(Fail(404))
    with pytest.raises(Broken, match=f"404 at {server.url}/typo/"):
        ask(kind, f"{server.url}/typo")


@both
@pytest.mark.parametrize(
    "body", [{"error": {"message": "Sign in"}}, b"<html><style></style><title>Sign in</title>"]
)
def test_a_complaint_with_the_status_of_a_success_is_shown(server, kind, body):
    server.plays(Raw(body))
    with pytest.raises(Unverified, match="Sign in") as outage:
        ask(kind)
    assert "style" not in str(outage.value)


@both
@pytest.mark.parametrize("usage", [{}, {"usage": None}, {"usage": {"input_tokens": None}}])
def test_a_reply_without_usage_is_taken_and_is_not_free(server, kind, usage):
    text = "twelve bytes"
    said = {
        "choices": [{"message": {"content": text}}],
        "content": [{"type": "text", "text": text}],
    }
    server.plays(Raw({**said, **usage}))
    reply = ask(kind)
    assert (reply.text, reply.output_tokens) == (text, 4) and reply.input_tokens > 10


@both
def test_a_redirect_is_named_and_does_not_take_the_key_along(server, new_server, kind):
    other = new_server()
    server.plays(Fail(307, headers={"Location": other.url}))
    with pytest.raises(Broken, match=f"moved to {other.url}"):
        ask(kind)
    assert (server.keys, other.requests) == ({KEY}, [])


def test_the_environments_proxy_is_used_unless_it_is_told_not_to(server, new_server, monkeypatch):
    proxy = new_server()
    monkeypatch.setenv("HTTP_PROXY", proxy.url.replace("http://", "me:pw@"))
    ask()
    [(path, headers)] = proxy.heads
    assert path == f"{server.url}/v1/chat/completions"
    assert headers["proxy-authorization"] == "Basic bWU6cHc="
    monkeypatch.setenv("NO_PROXY", "example.com, 127.0.0.1")
    ask()
    assert (len(proxy.heads), len(server.heads)) == (1, 1)


def test_a_certificate_must_be_trusted(monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server = ModelServer(tls)
    server.plays("fine")
    try:
        with pytest.raises(Unverified, match="certificate verify failed"):
            ask(url=server.url)
        with authority.cert_pem.tempfile() as file:
            monkeypatch.setenv("SSL_CERT_FILE", file)
            assert ask(url=server.url).text == "fine"
    finally:
        server.stop()


@both
@pytest.mark.parametrize(
    "body",
    [
        None,
        ["a list"],
        {"error": {"message": "overloaded"}},
        {"choices": [None], "content": None, "usage": {}},
        {"choices": [{"message": {"content": 5}}], "usage": {"completion_tokens": 1}},
        {"choices": [{"message": {"refusal": 5}}], "content": [{"type": "text", "text": 5}]},
    ],
)
def test_a_reply_of_another_form_is_an_outage(server, kind, body):
    server.plays(Raw(body), "fine")
    assert ask(kind).text == "fine"
