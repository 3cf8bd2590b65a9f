"""OpenAI's Responses API, for the models that Chat Completions turns away."""

import json
from collections.abc import Iterator
from typing import Any

from upwright.core.chat import Json, Reply, Request
from upwright.models import constraints
from upwright.models.address import Address
from upwright.models.hosted import HostedEndpoint, Outage, of_type, reported
from upwright.models.replies import tool_call
from upwright.models.settings import ModelSettings

_FEWEST_TOKENS = 16
_MOVED = {"reasoning_effort": ("reasoning", "effort"), "verbosity": ("text", "verbosity")}


class ResponsesEndpoint(HostedEndpoint):
    PATH = "responses"
    OPTIONAL = ("temperature",)

    def __init__(self, model: str, settings: ModelSettings, address: Address) -> None:
        extra = dict(settings.extra)
        for name, (table, key) in _MOVED.items():
            if name in extra:
                extra[table] = {key: extra.pop(name)}
        super().__init__(model, settings.model_copy(update={"extra": extra}), address)

    def _body(self, request: Request) -> dict[str, Any]:
        text = None
        if schema := constraints.reply_schema(request):
            shape = {"name": "reply", "schema": schema, "strict": constraints.is_strict(schema)}
            text = {"format": {"type": "json_schema", **shape}}
        return {
            "input": [item for message in request.messages for item in _items(message)],
            "max_output_tokens": request.max_tokens and max(request.max_tokens, _FEWEST_TOKENS),
            "temperature": request.temperature,
            "text": text,
            "tools": [_tool(tool) for tool in request.tools] or None,
            # Or the provider would keep each conversation for 30 days.
            "store": False,
        }

    def _reply(self, answer: Json, body: Json) -> Reply:
        status, usage = answer.get("status"), answer.get("usage")
        if status not in ("completed", "incomplete") or not usage:
            raise Outage(f"{self._model} failed in the middle of its reply")
        items, details = answer["output"], usage.get("input_tokens_details")
        parts = [part for item in of_type(items, "message") for part in item["content"]]
        thoughts, calls = of_type(items, "reasoning"), of_type(items, "function_call")
        filtered = (answer.get("incomplete_details") or {}).get("reason") == "content_filter"
        return Reply(
            text="".join(part["text"] or "" for part in of_type(parts, "output_text")),
            tool_calls=tuple(tool_call(it["call_id"], it["name"], it["arguments"]) for it in calls),
            reasoning="\n\n".join(part["text"] for item in thoughts for part in item["summary"]),
            cut_off=status == "incomplete" and not filtered,
            declined=filtered or bool(of_type(parts, "refusal")),
            input_tokens=int(usage["input_tokens"]),
            cached_tokens=reported(details, "cached_tokens"),
            cache_write_tokens=reported(details, "cache_write_tokens"),
            output_tokens=int(usage["output_tokens"]),
            echo={"items": items} if calls and thoughts else None,
        )


def _tool(tool: Json) -> Json:
    # Left to itself, this API makes every optional argument a required one.
    parameters = constraints.parameters_of(tool)
    return {**tool, "type": "function", "parameters": parameters, "strict": False}


def _items(message: Json) -> Iterator[Json]:
    role, text, calls = message["role"], message["content"], message.get("tool_calls", ())
    if items := message.get("echo", {}).get("items"):
        yield from items
    elif role == "tool":
        yield {"type": "function_call_output", "call_id": message["tool_call_id"], "output": text}
    else:
        if text or not calls:
            yield {"role": role, "content": text}
        for call in calls:
            made = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
            yield {"type": "function_call", "call_id": call["id"], **made}
