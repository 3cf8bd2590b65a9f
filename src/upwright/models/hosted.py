"""What the hosted APIs have in common: one try at a request, and what its errors mean."""

import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any, ClassVar

from upwright.core.chat import Json, Reply, Request
from upwright.core.errors import Broken, Refused, Unverified, UpwrightError
from upwright.core.secrets import redact
from upwright.core.text import one_line
from upwright.models.address import Address, Rejected, Unanswered
from upwright.models.constraints import only_in_words
from upwright.models.settings import ModelSettings

_TOO_LONG = re.compile(
    r"context.(length|window|size)|too long|too many tokens|maximum context|token limit", re.I
)
_NO_ACCESS = re.compile(
    r"credit balance|(spend|usage) limit|billing_hard|api.key"
    r"|model_not_found|invalid model|unknown model|model\b.{0,80}\b(does not exist|not found)",
    re.I,
)
# These come with the status of a rate limit, but no wait cures them.
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|(spend|usage)_limit_(exceeded|reached)"
)
_OVER_A_MINUTE = "tokens must be reduced"
_OUT_OF_TOKENS = "model output limit was reached"
_NOT_TAKEN = re.compile(
    r"unsupported|(not|n't) (support|permitted|allowed|avail)|unknown|unrecogni|deprecated"
    r"|only be set|only \S+ is allowed",
    re.I,
)
_ABOUT_THE_CONSTRAINT = re.compile(r"response_format|output_config|schema|grammar", re.I)
_ABOUT_THE_ECHO = re.compile(r"thinking|reasoning|signature|encrypted|extra_content", re.I)


class Outage(Unverified):
    """One try failed in a way that may pass."""

    def __init__(self, message: str, *, retry_after: float = 0, timed_out: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.timed_out = timed_out


class HostedEndpoint(ABC):
    """One address of a hosted API. It makes one try; the pool decides about the next."""

    PATH: ClassVar[str]
    OPTIONAL: ClassVar[tuple[str, ...]]
    """Fields that some models refuse, and that a request can do without."""

    def __init__(self, model: str, settings: ModelSettings, address: Address) -> None:
        self._model = model
        self._address = address
        self._settings = settings
        self._refused: frozenset[str] = frozenset()

    @abstractmethod
    def _body(self, request: Request) -> dict[str, Any]:
        """The request in this API's shape."""

    @abstractmethod
    def _reply(self, answer: Json, body: Json) -> Reply:
        """What the API's answer to `body` says."""

    def complete(self, request: Request) -> Reply:
        body = {
            name: value
            for name, value in self._body(request).items()
            if value is not None and name not in self._refused
        }
        deadline = min(self._settings.deadline_seconds, request.seconds_left())
        sent = _merged({"model": self._model, **body}, self._settings.extra)
        try:
            answer = self._address.post(self.PATH, sent, deadline)
            if complaint := answer.get("error"):
                raise Outage(self._describe(complaint))
            return self._reply(answer, sent)
        except TimeoutError:
            message = f"{self._model} gave no whole reply within {deadline:g} s"
            raise Outage(message, timed_out=True) from None
        except Unanswered as error:
            raise Outage(self._describe(error)) from None
        except Rejected as error:
            if plainer := self._plainer(request, body, error):
                return self.complete(plainer)
            raise self._meaning_of(error) from None
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            odd = f"the reply is not in the API's form ({type(error).__name__}: {error})"
            raise Outage(self._describe(odd)) from None

    def _plainer(self, request: Request, body: Json, error: Rejected) -> Request | None:
        """What to send next, if the model objects to something that a request can do without."""
        if error.status not in (400, 422):
            return None
        said = str(error)
        if _NOT_TAKEN.search(said):
            for name in self.OPTIONAL:
                if name in body and re.search(rf"\b{name}\b", said):
                    self._refused |= {name}
                    return request
        # The rest may concern only this one request, so they are not remembered.
        if (request.choices or request.schema) and _ABOUT_THE_CONSTRAINT.search(said):
            return only_in_words(request)
        if any("echo" in each for each in request.messages) and _ABOUT_THE_ECHO.search(said):
            plain = [{key: m[key] for key in m if key != "echo"} for m in request.messages]
            return replace(request, messages=plain)
        return None

    def _describe(self, error: object) -> str:
        return f"{self._model}: {one_line(redact(str(error)), 400)}"

    def _meaning_of(self, error: Rejected) -> UpwrightError:
        message, status = self._describe(error), error.status
        if _NO_CREDIT.search(said := str(error)):
            return Broken(message)
        invalid = status in (400, 422)
        if invalid and _OUT_OF_TOKENS in said:
            return Refused(message, "limit")
        if status == 413 or _OVER_A_MINUTE in said or (invalid and _TOO_LONG.search(message)):
            return Refused(message, "context overflow")
        if invalid and not _NO_ACCESS.search(message):
            return Refused(message)
        if status >= 500 or status in (408, 409, 429, 499):
            return Outage(message, retry_after=_retry_after(error.headers))
        return Broken(message)


def reported(usage: Json | None, name: str) -> int:
    """A count of tokens. Servers leave out what they do not count, or send null."""
    return int((usage or {}).get(name) or 0)


def guessed(content: str | Json) -> int:
    """Its tokens. A server that reports none must not be free, or a dollar cap would never bind."""
    return len(content if isinstance(content, str) else json.dumps(content)) // 3


def of_type(parts: Iterable[Json], kind: str) -> list[Json]:
    return [part for part in parts if part.get("type") == kind]


def _merged(body: Json, extra: Json) -> dict[str, Any]:
    """Tables are joined, since one may hold both our schema and the user's effort."""
    joined = {
        name: {**body[name], **value}
        for name, value in extra.items()
        if isinstance(value, dict) and isinstance(body.get(name), dict)
    }
    return {**body, **extra, **joined}


def _retry_after(headers: Mapping[str, str]) -> float:
    """The wait that the server asks for, in seconds. It may give a number or a date."""
    asked = headers.get("retry-after", "0")
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        if asked[:1].isdigit():
            return float(asked)
        return parsedate_to_datetime(asked).timestamp() - time.time()
    except ValueError:
        return 0
