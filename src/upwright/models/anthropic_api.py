"""Anthropic's Messages API."""

import json
import os
from collections.abc import Iterator
from functools import reduce
from typing import Any

from upwright.core.chat import Json, Reply, Request, ToolCall
from upwright.core.errors import BadInput
from upwright.core.identity import digest
from upwright.models import constraints
from upwright.models.address import Address, custom_headers
from upwright.models.hosted import HostedEndpoint, guessed, of_type, reported
from upwright.models.settings import ModelSettings

_VERSION = "2026-10-21"


class AnthropicEndpoint(HostedEndpoint):
    PATH = "v1/messages"
    OPTIONAL = ("temperature",)

    def __init__(self, model: str, settings: ModelSettings, url: str | None, key: str) -> None:
        if not key and not url:
            raise BadInput(f"anthropic:{model} needs a key. Set ANTHROPIC_API_KEY.")
        headers = {"authorization": f"Bearer {key or 'none'}", "anthropic-version": _VERSION}
        if not url:
            headers |= custom_headers("ANTHROPIC_CUSTOM_HEADERS")
        url = url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        super().__init__(model, settings, Address(url, headers))

    def _body(self, request: Request) -> dict[str, Any]:
        if not (config := _output_config(request)):
            request = constraints.only_in_words(request)
        system = "\n\n".join(m["content"] for m in request.messages if m["role"] == "system")
        body = {
            "system": system if system.strip() else None,
            "max_tokens": request.max_tokens,
            "temperature": request.temperature and min(request.temperature, 1),
            "stop_sequences": [each for each in request.stop if each.strip()] or None,
            "output_config": config,
            "tools": [_tool(tool) for tool in request.tools] or None,
        }
        return {**body, "messages": list(_messages(request, _opening(body)))}

    def _reply(self, answer: Json, body: Json) -> Reply:
        ending, usage = answer.get("stop_reason"), answer.get("usage")
        # The API says to discard such a reply. An empty one is paid for, and asked again.
        blocks = [] if ending == "schema_enforcement_failed" else answer["content"]
        read = reported(usage, "cache_read_input_tokens")
        written = reported(usage, "cache_creation_input_tokens")
        cut_off = ending in ("max_tokens", "model_context_window_exceeded")
        calls = [ToolCall(it["id"], it["name"], it["input"]) for it in of_type(blocks, "tool_use")]
        if cut_off and calls and blocks[-1]["type"] == "tool_use":
            # What there is of its arguments is valid JSON, and would pass for the whole.
            last = calls.pop()
            calls.append(ToolCall(last.id, last.name, {"invalid": json.dumps(last.arguments)}))
        text = "".join(block["text"] for block in of_type(blocks, "text"))
        return Reply(
            text=text,
            tool_calls=tuple(calls),
            reasoning="".join(block["thinking"] for block in of_type(blocks, "thinking")),
            cut_off=cut_off,
            declined=ending == "refusal",
            input_tokens=reported(usage, "input_tokens") + read + written or guessed(body),
            cached_tokens=read,
            cache_write_tokens=written,
            output_tokens=reported(usage, "output_tokens") or guessed(text),
            echo=_echo(blocks, body) if calls else None,
        )


def _output_config(request: Request) -> Json | None:
    schema = _expressed(request)
    return schema and {"format": {"type": "json_schema", "schema": schema}}


def _expressed(request: Request) -> Json | None:
    """The request's constraint as a schema that the API takes, if there is one."""
    schema = constraints.reply_schema(request)
    if not (schema and constraints.names_every_field(schema)):
        return None
    if request.choices:
        return {**schema, "properties": {"answer": {"enum": list(request.choices)}}}
    from anthropic import transform_schema  # this takes seconds

    try:
        return transform_schema(dict(schema))
    except ValueError, TypeError, AttributeError, RecursionError:
        return None


def _tool(tool: Json) -> Json:
    return {
        "name": tool["name"],
        "description": tool.get("description", ""),
        "input_schema": constraints.parameters_of(tool),
    }


def _opening(body: Json) -> str:
    return digest(body.get("system"), body.get("tools"))


def _echo(content: list[Json], body: Json) -> Json | None:
    if all(block["type"] in ("text", "tool_use") for block in content):
        return None
    blocks = [it for it in content if it["type"] != "text" or it["text"].strip()]
    return {"content": blocks, "after": reduce(digest, body["messages"], _opening(body))}


def _messages(request: Request, before: str) -> Iterator[Json]:
    """Thinking is signed together with all that came before it, and is refused after an edit."""
    thinks = any("echo" in message for message in request.messages)
    for message in request.messages:
        if (sent := _message(message)) is None:
            continue
        if thinks:
            if (echo := message.get("echo", {})).get("after") == before:
                sent = {"role": "assistant", "content": echo["content"]}
            before = digest(before, sent)
        yield sent


def _message(message: Json) -> Json | None:
    """The API refuses blank text. It joins neighbours of one role, such as parallel results."""
    role, text = message["role"], message["content"] if message["content"].strip() else ""
    if role == "tool":
        result = {"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text}
        return {"role": "user", "content": [result]}
    if role == "user":
        return {"role": role, "content": text or "(empty)"}
    if calls := message.get("tool_calls"):
        blocks = [{"type": "text", "text": text}] if text else []
        blocks += [
            {"type": "tool_use", "id": call["id"], "name": call["name"], "input": call["arguments"]}
            for call in calls
        ]
        return {"role": "assistant", "content": blocks}
    # Nor may the start of a reply, given as the last message, end in a space.
    return {"role": role, "content": text.rstrip()} if text and role == "assistant" else None
