"""What goes to the judge's model and comes back, whichever way it is called."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runner.outcome import Ending

_OBJECTS_TRIED = 100
_THINKING = re.compile(r"<think(?:ing)?>")
_THOUGHT = re.compile(r"</think(?:ing)?>")
_OBJECT_START = re.compile(r'\{\s*"')


@dataclass(frozen=True)
class Prompt:
    system: str
    user: str
    schema: Mapping[str, Any]
    """Of the JSON object that the model is to reply with."""


@dataclass(frozen=True)
class Reply:
    """What one call gave."""

    text: str = ""
    cost_usd: float | None = None
    ending: Ending = Ending.ANSWERED
    detail: str = ""
    """Why the call failed."""
    retry_after_s: float | None = None
    prompt_tokens: int = 0
    """As the server counted them."""


def total_cost(*amounts: float | None) -> float | None:
    return None if None in amounts else sum(filter(None, amounts), 0.0)


def json_object(text: str) -> dict[str, Any]:
    """The one JSON object in a reply, after any thinking and among any prose or code fences.

    Raises ValueError where there is none, or more than one.
    """
    decoder = json.JSONDecoder(object_pairs_hook=_each_key_once, strict=False)
    objects: list[dict[str, Any]] = []
    end = tries = 0
    thinking = False
    # A tag is looked for only outside the objects, since a quotation in one may hold a tag.
    while True:
        start = _OBJECT_START.search(text, end)
        between = text[end : start.start() if start else None]
        *thoughts, between = _THOUGHT.split(between)
        if thoughts:
            objects, thinking = [], False
        thinking = thinking or bool(_THINKING.search(between))
        if start is None:
            break
        if (tries := tries + 1) > _OBJECTS_TRIED:
            raise ValueError("it holds too many JSON objects")
        try:
            found, end = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            end = max(error.pos, start.end())
        except RecursionError as error:
            raise ValueError("its JSON is nested too deeply") from error
        else:
            if found not in objects:
                objects.append(found)
    if thinking:
        raise ValueError("its thinking does not end")
    if len(objects) != 1:
        raise ValueError(f"it holds {len(objects) or 'no'} JSON objects")
    return objects[0]


def _each_key_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("it gives a key twice")
    return dict(pairs)
