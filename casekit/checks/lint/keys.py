"""Keys that are read twice, or not at all."""

from collections.abc import Iterator
from functools import cache

import yaml

from casekit.checks.lint.field import Field, Problem
from casekit.findings import Rule
from casekit.grading.types import TYPES
from casekit.suite.shape import Shape
from casekit.text import clipped, closest, did_you_mean, listing

DUPLICATE_KEY = Rule(
    "duplicate-key",
    "error",
    """A key stands twice in one mapping, and only its last value is read. Remove one. Two
    patterns that must both match are two graders.""",
)


def duplicate_key(field: Field) -> Iterator[Problem]:
    if not isinstance(field.node, yaml.MappingNode):
        return
    source = field.file.document.source
    first: dict[str, yaml.Node] = {}
    for key, _ in field.node.value:
        if key.value in first and key.value not in ("<<", "_doc"):
            earlier = source.line_at(first[key.value].start_mark.index)
            yield Problem(
                f"`{clipped(key.value)}` is also on line {earlier}, and only the last one is read. "
                "Remove one of them.",
                line=source.line_at(key.start_mark.index),
            )
        first.setdefault(key.value, key)


MISSPELT_KEY = Rule(
    "misspelt-key",
    "error",
    """A key is close to one that decides a verdict or what the agent is given, and that one is
    absent. `flag: i` is skipped, so the pattern stays case-sensitive. Write `flags: i`.""",
)
_OTHER_NAMES = {
    "regex": "pattern",
    "source": "src",
    "destination": "dst",
    "minimum": "min",
    "maximum": "max",
    "criterion": "criteria",
    "rubric": "criteria",
    "query": "sql",
    "value": "expected",
    "timeout": "timeout_seconds",
    "plugins": "plugin_dirs",
}
_CHANGES_NO_VERDICT = {
    *("name", "tags", "runs", "sha256", "recipe", "ignore", "$schema", "_doc", "examples"),
    *("pass", "fail", "truth", "says", "rivals", "invented", "engine"),
}


def misspelt_key(field: Field) -> Problem | None:
    meant = meant_key(field)
    # A grader's own `rivals` decide verdicts. Those of a truth block only make mutants.
    if meant is None or (meant in _CHANGES_NO_VERDICT and (*field.keys[:-1], meant) != ("rivals",)):
        return None
    return Problem(f"{field.name} is not a key, so it is skipped. Did you mean `{meant}`?")


def meant_key(field: Field) -> str | None:
    """The absent key that an unknown one is close to."""
    if not _is_unknown(field) or _types_with(field):
        return None
    assert field.parent is not None
    absent = [key for key in field.parent.shape.keys if key not in field.parent.value]
    other = _OTHER_NAMES.get(str(field.key))
    return other if other in absent else closest(str(field.key), absent)


MISPLACED_KEY = Rule(
    "misplaced-key",
    "error",
    """A key of another type of grader would change the verdict, and is skipped: `match:
    not_contains` on a `bash` grader (write `min: 0` and `max: 0`), or `min: 2` on a `regex` one
    (write `match: count:2`).""",
)
_IDLE_VALUES = {"match": "contains", "min": 1, "max": None, "input_match": None, "pattern": None}


def misplaced_key(field: Field) -> Problem | None:
    if field.value is None or _IDLE_VALUES.get(str(field.key), field.value) == field.value:
        return None
    return Problem(_belongs_elsewhere(field)) if _is_unknown(field) and _types_with(field) else None


UNKNOWN_KEY = Rule(
    "unknown-key",
    "warning",
    """Nothing reads this key. A remark belongs in a grader's body, a `#` comment, or a `_doc` key
    of conditions.json. Keys that start with `_` or `x-` get no finding.""",
)


def unknown_key(field: Field) -> Problem | None:
    if not _is_unknown(field) or str(field.key).startswith(("_", "x-")):
        return None
    if field.typed.startswith("&") or misspelt_key(field) or misplaced_key(field):
        return None
    assert field.parent is not None
    if field.is_setting and not field.has_type:
        return None
    if _types_with(field):
        return Problem(_belongs_elsewhere(field))
    meant = meant_key(field)
    known = [key for key in field.parent.shape.keys if key != "$schema"]
    advice = f"Did you mean `{meant}`?" if meant else f"The keys here are {listing(known, 'and')}."
    return Problem(f"{field.name} is not a key, so it is skipped. {advice}")


def _is_unknown(field: Field) -> bool:
    known = field.parent.shape.keys if field.parent and isinstance(field.key, str) else ()
    return bool(known) and field.key not in known


def _types_with(field: Field) -> list[str]:
    """The types of grader that have this key."""
    if not (field.is_setting and field.has_type):
        return []
    return [name for name in TYPES if field.key in _keys_of(name)]


@cache
def _keys_of(grader_type: str) -> tuple[str, ...]:
    return Shape.of("grader", {"type": grader_type}).keys


def _belongs_elsewhere(field: Field) -> str:
    grader_type = field.top["type"]
    own = [key for key in _keys_of(grader_type) if key not in _keys_of("")]
    inline = " To ignore case, start the pattern with `(?i)`." if field.key == "flags" else ""
    return (
        f"{field.name} belongs to {listing(_types_with(field), 'and')} graders, so it is skipped. "
        f"A `{grader_type}` grader takes {listing(own, 'and')}.{inline}"
    )


UNKNOWN_RULE = Rule(
    "unknown-rule",
    "warning",
    "`ignore` names a rule that does not exist, so it turns nothing off.",
)


def unknown_rule(field: Field) -> Iterator[Problem]:
    if field.keys != ("ignore",) or not isinstance(field.value, list):
        return
    from casekit.checks.rules import rules_by_check  # It imports every check, this one included.

    known = [rule.id for rules in rules_by_check().values() for rule in rules]
    for name in field.value:
        if isinstance(name, str) and name not in known:
            yield Problem(f"`{clipped(name)}` is not a rule.{did_you_mean(name, known)}")
