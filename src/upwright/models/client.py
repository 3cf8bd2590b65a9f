"""The one way to call a model: reserved for, paid, checked and recorded."""

import json
import threading
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, fields, replace
from typing import Protocol

from upwright.core.budget import Wallet
from upwright.core.chat import Json, Reply, Request
from upwright.core.errors import BadInput, Broken, Refused, Unverified
from upwright.core.identity import digest
from upwright.core.secrets import redact
from upwright.models.connect import Connection
from upwright.models.replies import Empty, asked_again, checked

ASKS = 3
PLAINEST = Request([{"role": "user", "content": "Say OK."}])


class Receipts(Protocol):
    def reply(self, key: str) -> Reply | None: ...

    def add_receipt(self, key: str | None, request: Request, reply: Reply, dollars: float) -> None:
        """A receipt without a key is of a reply that was paid for and could not be used."""


class NoReceipts:
    def reply(self, key: str) -> Reply | None:
        return None

    def add_receipt(self, key: str | None, request: Request, reply: Reply, dollars: float) -> None:
        pass


class Client:
    def __init__(self, connection: Connection, wallet: Wallet, receipts: Receipts) -> None:
        if wallet.budget.dollars is not None and connection.pricing is None:
            raise BadInput(
                f"A dollar cap needs the price of {connection.name}. Give it in upwright.toml, for "
                f'a million tokens: [models."{connection.name}"] price = {{input = 1, output = 4}}'
            )
        self.connection = connection
        self._model = connection.model
        self._pricing = connection.pricing
        self._wallet = wallet
        self._receipts = receipts
        self._has_worked = False

    def price(self, reply: Reply) -> float:
        return self._pricing(reply) if self._pricing else 0.0

    def answer(self, request: Request, key: str) -> tuple[Reply, float]:
        """The reply that is on record under `key`, or else a new one; and its price."""
        if (reply := self._receipts.reply(key)) is not None:
            return reply, self.price(reply)
        connection = self.connection
        request = self._with_settings(request)
        # The embedded model would only say the same again.
        for attempt in range(0 if connection.embedded else ASKS - 1):
            with suppress(Empty, _Unusable):
                return self._ask(asked_again(request, attempt), key)
        try:
            return self._ask(asked_again(request, 0 if connection.embedded else ASKS - 1), key)
        except Empty as error:
            # Nothing lies between us and the embedded model, so there the prompt is to blame.
            raise Refused(str(error), "unparsable") if connection.embedded else error from None

    def _with_settings(self, request: Request) -> Request:
        usual = self.connection.settings.temperature
        return replace(
            request,
            max_tokens=request.max_tokens or self.connection.max_tokens,
            temperature=usual if request.temperature is None else request.temperature,
            # A stop could only spoil a reply of a set form.
            stop=() if request.choices or request.schema else tuple(filter(None, request.stop)),
        )

    def _pay_for(self, request: Request) -> tuple[Reply, float]:
        wallet = self._wallet
        with wallet.reserve(self._most_for(request)) as pay:
            if wallet.budget.minutes:
                request = replace(request, until=time.monotonic() + wallet.seconds_left())
            try:
                reply = self._model.complete(request)
            except Unverified:
                wallet.check_time()
                raise
            pay(dollars := self.price(reply))
        self._has_worked = True
        return reply, dollars

    def _check_settings(self) -> None:
        """If the plainest request is refused too, the fault is no agent's, and must not score."""
        plainest = self._with_settings(PLAINEST)
        try:
            self._receipts.add_receipt(None, plainest, *self._pay_for(plainest))
        except Refused as error:
            raise Broken(str(error)) from None

    def _ask(self, request: Request, key: str) -> tuple[Reply, float]:
        try:
            reply, dollars = self._pay_for(request)
        except Refused as error:
            if error.failure == "exception" or not self._has_worked:
                self._check_settings()
            raise
        reply = replace(reply, text=redact(reply.text), reasoning=redact(reply.reasoning))
        try:
            reply = checked(request, reply)
        except (Empty, Refused) as error:
            self._receipts.add_receipt(None, request, reply, dollars)
            if isinstance(error, Refused) and not (reply.cut_off or reply.declined):
                raise _Unusable(str(error), error.failure) from None
            raise
        self._receipts.add_receipt(key, request, reply, dollars)
        return reply, dollars

    def _most_for(self, request: Request) -> float:
        if self._wallet.budget.dollars is None:
            return 0.0
        # No token is shorter than a byte. Providers add a preamble of their own for tools.
        size = len(json.dumps(_plain(request))) + (1000 if request.tools else 0)
        return self.price(Reply("", input_tokens=size, output_tokens=request.max_tokens or 0))


class Conversation:
    """The calls of one rollout or proposal.

    A call is known by its scope, its request, and how often the scope has sent that request. So an
    interrupted rollout, or a version that changed only its parsing, does not pay again, while a
    harness that asks five times still gets five samples.

    Reasoning models want their reasoning back with the results of their tool calls. It is kept
    here, so that no agent has to carry it.
    """

    def __init__(self, client: Client, *scope: object) -> None:
        self._client = client
        self._scope = (client.connection.profile, scope)
        self._sent: Counter[str] = Counter()
        self._echoes: dict[str, Json] = {}
        self._lock = threading.Lock()
        self.tokens = 0
        self.dollars = 0.0

    def complete(self, request: Request) -> Reply:
        asked = digest(_plain(request))
        with self._lock:
            self._sent[asked] += 1
            key = digest(self._scope, asked, self._sent[asked])
        if self._echoes:
            request = replace(request, messages=list(map(self._with_echo, request.messages)))
        reply, dollars = self._client.answer(request, key)
        with self._lock:
            self.tokens += reply.tokens
            self.dollars += dollars
            if reply.echo:
                self._echoes[_turn(reply.text, map(asdict, reply.tool_calls))] = reply.echo
        return replace(reply, echo=None) if reply.echo else reply

    def _with_echo(self, message: Json) -> Json:
        calls = message.get("tool_calls")
        echo = calls and self._echoes.get(_turn(message["content"], calls))
        return {**message, "echo": echo} if echo else message


def _turn(text: str, calls: Iterable[Json]) -> str:
    return digest(text.strip(), *calls)


def _plain(request: Request) -> dict[str, object]:
    """What `asdict` gives, without its copy of every message."""
    return {field.name: getattr(request, field.name) for field in fields(request)}


class _Unusable(Refused):
    """A reply that another try may put right."""
