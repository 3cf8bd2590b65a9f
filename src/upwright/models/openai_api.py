"""OpenAI's Chat Completions API, and the servers that speak it."""

import json
import os
from typing import Any

from upwright.core.chat import Json, Reply, Request
from upwright.core.errors import BadInput, Broken, Refused
from upwright.models import constraints
from upwright.models.address import Address, custom_headers
from upwright.models.hosted import HostedEndpoint, Outage, guessed, of_type, reported
from upwright.models.replies import tool_call
from upwright.models.responses_api import ResponsesEndpoint
from upwright.models.settings import ModelSettings

_MOST_STOPS = 4
# The names under which DeepSeek, vLLM, OpenRouter and Gemini send what they want back.
_ECHOED = ("reasoning_content", "reasoning", "reasoning_details", "extra_content")


class OpenAIEndpoint(HostedEndpoint):
    PATH = "chat/completions"
    OPTIONAL = ("max_tokens", "temperature", "stop", "seed")

    def __init__(self, model: str, settings: ModelSettings, url: str | None, key: str) -> None:
        headers = {"authorization": f"Bearer {key or 'none'}", **({} if url else _account())}
        url = url or os.environ.get("OPENAI_BASE_URL")
        if not key and not url:
            raise BadInput(f"openai:{model} needs OPENAI_API_KEY, or OPENAI_BASE_URL for a server.")
        super().__init__(model, settings, Address(url or "https://api.openai.com/v1", headers))
        if self._address.url.host == "api.openai.com":
            self._refused = frozenset({"max_tokens"})
        self._responses: ResponsesEndpoint | None = None

    def complete(self, request: Request) -> Reply:
        if not self._responses:
            try:
                return super().complete(request)
            except (Refused, Broken) as error:
                # The newer reasoning models take tools only there, and a few take nothing here.
                if "v1/responses" not in str(error):
                    raise
                self._responses = ResponsesEndpoint(self._model, self._settings, self._address)
        return self._responses.complete(request)

    def _body(self, request: Request) -> dict[str, Any]:
        # Some servers silently ignore the newer name of the cap, so it is the second choice.
        cap = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        schema = constraints.reply_schema(request)
        shape = {"name": "reply", "schema": schema, "strict": constraints.is_strict(schema or {})}
        return {
            "messages": [_message(message) for message in request.messages],
            cap: request.max_tokens,
            "temperature": request.temperature,
            "stop": list(request.stop[:_MOST_STOPS]) or None,
            "seed": request.seed,
            "response_format": {"type": "json_schema", "json_schema": shape} if schema else None,
            "tools": [_tool(tool) for tool in request.tools] or None,
        }

    def _reply(self, answer: Json, body: Json) -> Reply:
        if not answer.get("choices"):
            raise Outage(f"{self._model} sent something that is no chat completion")
        choice, usage = answer["choices"][0], answer.get("usage") or {}
        if (ending := choice.get("finish_reason")) == "error":
            raise Outage(f"{self._model} failed in the middle of its reply")
        said = choice["message"]
        text, calls = _text(said.get("content")), said.get("tool_calls") or []
        thought = said.get("reasoning_content") or said.get("reasoning")
        details = usage.get("prompt_tokens_details")
        read = reported(usage, "prompt_tokens") or guessed(body)
        written = reported(usage, "completion_tokens") or guessed(text)
        return Reply(
            text=text or _text(said.get("refusal")),
            tool_calls=tuple(
                tool_call(it.get("id"), it["function"]["name"], it["function"].get("arguments"))
                for it in calls
            ),
            reasoning=thought if isinstance(thought, str) else "",
            cut_off=ending == "length",
            declined=ending == "content_filter" or bool(said.get("refusal")),
            input_tokens=read,
            cached_tokens=reported(details, "cached_tokens"),
            cache_write_tokens=reported(details, "cache_write_tokens"),
            # Some servers count reasoning in the total alone, and bill it all the same.
            output_tokens=max(written, reported(usage, "total_tokens") - read),
            echo=_echo([said, *calls]) if calls else None,
        )


def _account() -> dict[str, str]:
    """Like the usual key, these go only to the usual address."""
    return {
        "openai-organization": os.environ.get("OPENAI_ORG_ID", ""),
        "openai-project": os.environ.get("OPENAI_PROJECT_ID", ""),
        **custom_headers("OPENAI_CUSTOM_HEADERS"),
    }


def _text(content: str | list[Json] | None) -> str:
    """Mistral's reasoning models send a list of parts, with their thinking among them."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in of_type(content or [], "text"))


def _echo(parts: list[Json]) -> Json | None:
    """The fields to give back in the message, and then in each of its calls."""
    fields = [{key: it[key] for key in _ECHOED if it.get(key) is not None} for it in parts]
    return {"fields": fields} if any(fields) else None


def _tool(tool: Json) -> Json:
    return {"type": "function", "function": {**tool, "parameters": constraints.parameters_of(tool)}}


def _message(message: Json) -> Json:
    plain = {key: message[key] for key in ("role", "content", "tool_call_id") if key in message}
    if not (calls := message.get("tool_calls")):
        return plain
    own, *of_calls = message.get("echo", {}).get("fields", [{}] * (1 + len(calls)))
    sent = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["arguments"])},
            **fields,
        }
        for call, fields in zip(calls, of_calls, strict=True)
    ]
    return {**plain, **own, "tool_calls": sent}
