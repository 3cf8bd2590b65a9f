"""Posting JSON to a hosted API, from any thread.

The providers' SDKs take four times the processor time for a call, and up to two seconds to import.
"""

import asyncio
import atexit
import json
import os
import re
import socket
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
from httpx2 import create_ssl_context
from yarl import URL

from upwright.core import secrets
from upwright.core.chat import Json
from upwright.core.errors import BadInput

_QUIET_SECONDS = 60
_TITLE = re.compile(r"<title>([^<]{1,200})</title>", re.IGNORECASE)


class Unanswered(Exception):
    """No whole reply came, or one that is not JSON."""


class Rejected(Exception):
    """The server answered with an error."""

    def __init__(self, response: aiohttp.ClientResponse, content: bytes) -> None:
        self.status, self.headers = response.status, response.headers
        moved = self.headers.get("location")
        said = f"it has moved to {moved}" if moved else _gist(content)
        where = f" at {response.url.with_user(None).with_query(None)}" * (self.status in (404, 405))
        super().__init__(f"Error code: {self.status}{where} - {said}")


class Address:
    """Redirects are not followed, since the key would go along."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self.url = _parsed(url, "The model's address")
        self._headers = {"content-type": "application/json", "user-agent": "upwright"}
        self._headers.update(
            (name.lower(), value.strip()) for name, value in headers.items() if value
        )
        for name, value in self._headers.items():
            if not (f"{name}{value}".isascii() and f"{name}{value}".isprintable()):
                what = "The key" if name == "authorization" else f"The header {name!r}"
                raise BadInput(f"{what} for {self.url.host} has a character that cannot be sent.")
        if self.url.user:
            self._headers.pop("authorization", None)
        self._proxy = _proxy_for(self.url)
        # aiohttp's own finds no authorities where Python was built for another system.
        self._tls = create_ssl_context() if self.url.scheme == "https" else True

    def post(self, path: str, body: Json, seconds: float) -> Any:
        """Raises `TimeoutError` unless the whole reply comes in time."""
        url = _joined(self.url, path)
        with _starting:
            loop, session = _start()
        # A timeout on reading starts again with every byte, so a trickle would never meet it.
        sending = asyncio.wait_for(self._send(session, url, json.dumps(body).encode()), seconds)
        try:
            response, content = asyncio.run_coroutine_threadsafe(sending, loop).result()
        except aiohttp.ClientError as error:
            by = f", through the proxy {self._proxy.host_port_subcomponent}" if self._proxy else ""
            why = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
            raise Unanswered(f"no reply from {url.host_port_subcomponent}{by}: {why}") from None
        if response.status >= 300:
            raise Rejected(response, content)
        try:
            return json.loads(content)
        except ValueError, RecursionError:
            raise Unanswered(f"the reply is not JSON: {_gist(content)}") from None

    async def _send(
        self, session: aiohttp.ClientSession, url: URL, data: bytes
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        async with session.post(
            url,
            data=data,
            headers=self._headers,
            proxy=self._proxy,
            ssl=self._tls,
            allow_redirects=False,
        ) as response:
            return response, await response.read()


def custom_headers(variable: str) -> dict[str, str]:
    """From lines of `Name: value`, as the providers' SDKs take them."""
    lines = (line.partition(":") for line in os.environ.get(variable, "").splitlines())
    return {name.strip(): value.strip() for name, _, value in lines}


def _gist(content: bytes) -> str:
    """JSON without its escapes, or a page's title."""
    text = content.decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return str(json.loads(text))
    return title[1] if (title := _TITLE.search(text)) else text


@cache
def _joined(base: URL, path: str) -> URL:
    return base.joinpath(path).with_query(base.query)


def _parsed(text: str, what: str) -> URL:
    with suppress(ValueError):
        url = URL(text.strip())
        secrets.notice(url.password or "")
        if url.scheme in ("http", "https") and url.host:
            return url
    shown = text.rpartition("@")[2]
    raise BadInput(f"{what}, {shown!r}, is not of the form http(s)://HOST:PORT/PATH.")


def _proxy_for(url: URL) -> URL | None:
    """Once, where aiohttp would look for each request, and in another thread."""
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(f"{url.host}:{url.port}"):
        return None
    return _parsed(proxy if "://" in proxy else f"http://{proxy}", "The environment's proxy")


def _kept_alive(address: aiohttp.AddrInfoType) -> socket.socket:
    """A gateway drops a connection that stays silent while a model thinks."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    if sys.platform == "linux":
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _QUIET_SECONDS)
    return made


_starting = threading.Lock()


@cache
def _start() -> tuple[asyncio.AbstractEventLoop, aiohttp.ClientSession]:
    async def new_session() -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_kept_alive),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        )

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="upwright-http", daemon=True).start()
    session = asyncio.run_coroutine_threadsafe(new_session(), loop).result()
    atexit.register(lambda: asyncio.run_coroutine_threadsafe(session.close(), loop).result(1))
    return loop, session
