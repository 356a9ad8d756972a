"""A scripted step in each API's own format.

Every reply counts 150 input tokens, 40 of them cached, and 20 output tokens, 5 of them reasoning.
A reply is a list of parts, and the last is the one that a cut-off stream lacks.
"""

import json
import uuid

JSON, EVENTS = "application/json", "text/event-stream"

_ERRORS = {
    400: ("invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "UNAUTHENTICATED"),
    404: ("not_found_error", "NOT_FOUND"),
    429: ("rate_limit_error", "RESOURCE_EXHAUSTED"),
}

_STOPS = {
    "anthropic": {"refusal": "refusal", "length": "max_tokens"},
    "responses": {"refusal": "content_filter", "length": "max_output_tokens"},
    "gemini": {"refusal": "SAFETY", "length": "MAX_TOKENS"},
}


def failure(api, step):
    kind, google = _ERRORS.get(step.status, ("api_error", "INTERNAL"))
    detail = {"code": step.status, "status": google} if api == "gemini" else {"type": kind}
    body = {**detail, "message": step.text, **(step.input or {})}
    return json.dumps({"type": "error", "error": body}).encode()


def reply(request, step):
    formats = {"anthropic": _anthropic, "responses": _responses, "chat": _chat, "gemini": _gemini}
    return formats[request.api](request.body, step)


def _events(*events):
    names = (f"event: {event['type']}\n" if "type" in event else "" for event in events)
    return "".join(
        f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True)
    ).encode()


def _new_id():
    return uuid.uuid4().hex


def _pieces(text):
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def _tool(step, shell_tool, key):
    if step.shell is not None:
        return shell_tool, {key: step.shell}
    if step.verdict is not None:
        return "StructuredOutput", step.verdict
    return step.tool, step.input


def _anthropic(body, step):
    name, arguments = _tool(step, "Bash", "command")
    blocks = [{"type": "text", "text": step.text}] if step.text or not name else []
    if name:
        blocks.append({"type": "tool_use", "id": _new_id(), "name": name, "input": arguments})
    usage = {
        "input_tokens": 100,
        "cache_read_input_tokens": 40,
        "cache_creation_input_tokens": 10,
        "output_tokens": 20,
    }
    message = {"id": _new_id(), "type": "message", "role": "assistant", "model": body["model"]}
    why = _STOPS["anthropic"].get(step.stop, "tool_use" if name else "end_turn")
    stop = {"stop_reason": why, "stop_sequence": None}
    if not body.get("stream"):
        return [json.dumps({**message, **stop, "content": blocks, "usage": usage}).encode()], JSON
    events = [{"type": "message_start", "message": {**message, "content": [], "usage": usage}}]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            start, delta = {**block, "text": ""}, {"type": "text_delta", "text": step.text}
        else:
            start = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    end = {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 20}}
    return [_events(*events[:-1]), _events(events[-1], end, {"type": "message_stop"})], EVENTS


def _responses(body, step):
    name, arguments = _tool(step, "exec_command", "cmd")
    content = [{"type": "output_text", "text": step.text}]
    message = {"type": "message", "id": _new_id(), "role": "assistant", "content": content}
    items = [message] if step.text or not name else []
    if name:
        namespace, _, name = name.rpartition(".")
        named = {"call_id": _new_id(), "name": name, "namespace": namespace or None}
        if "input" in arguments:
            items.append({"type": "custom_tool_call", **named, **arguments})
        else:
            items.append({"type": "function_call", **named, "arguments": json.dumps(arguments)})
    usage = {
        "input_tokens": 150,
        "input_tokens_details": {"cached_tokens": 40},
        "output_tokens": 20,
        "output_tokens_details": {"reasoning_tokens": 5},
        "total_tokens": 170,
    }
    response = {"id": _new_id()}
    start = _events(
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in items),
    )
    end = {"type": "response.completed", "response": {**response, "usage": usage}}
    if step.stop:
        end["type"] = "response.incomplete"
        end["response"]["incomplete_details"] = {"reason": _STOPS["responses"][step.stop]}
    return [start, _events(end)], EVENTS


def _chat(body, step):
    content = step.text if step.verdict is None else json.dumps(step.verdict)
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}
    return [json.dumps({"model": body["model"], "choices": [choice]}).encode()], JSON


def _gemini(body, step):
    name, arguments = _tool(step, "run_shell_command", "command")
    parts = [{"text": piece} for piece in _pieces(step.text)]
    if name:
        parts.append({"functionCall": {"name": name, "args": arguments}})
    chunks = [{"candidates": [{"content": {"role": "model", "parts": [part]}}]} for part in parts]
    usage = {
        "promptTokenCount": 150,
        "cachedContentTokenCount": 40,
        "candidatesTokenCount": 15,
        "thoughtsTokenCount": 5,
        "totalTokenCount": 170,
    }
    why = _STOPS["gemini"].get(step.stop, "STOP")
    last = {"content": {"role": "model", "parts": [{"text": ""}]}, "finishReason": why}
    return [_events(*chunks), _events({"candidates": [last], "usageMetadata": usage})], EVENTS
