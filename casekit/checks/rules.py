"""The rules of all checks, and their reference page."""

import importlib
import textwrap

from casekit.findings import Rule

CHECKS = {
    "lint": "What YAML or the runner would read differently from what the author meant.",
    "truth": "Whether every expected value is what SQL finds in the trace.",
    "graders": "Whether the graders tell right answers from nearly right ones. No model is used.",
    "baseline": "Whether a measured baseline fails the case often enough to show a change.",
}

_INTRODUCTION = """\
# Rules

<!-- Generated from the rules themselves by `make docs`. -->

`casekit validate` runs four checks. An error makes it exit 1, a warning does so with `--strict`,
and a note never does. `runner run` refuses a case that has a `lint` error.
[Writing a case](cases.md#turning-a-rule-off) shows how to turn a rule off for one file.
"""


def rules_by_check() -> dict[str, tuple[Rule, ...]]:
    rules = {name: importlib.import_module(f"casekit.checks.{name}").RULES for name in CHECKS}
    rules["graders"] += importlib.import_module("casekit.checks.hints").RULES
    return rules


def reference() -> str:
    """The text of docs/rules.md."""
    parts = [_INTRODUCTION]
    for check, rules in rules_by_check().items():
        parts.append(f"## {check}\n\n{CHECKS[check]}\n")
        rows = (f"| [`{rule.id}`](#{rule.id}) | {rule.severity} |\n" for rule in rules)
        parts.append(f"| rule | severity |\n|---|---|\n{''.join(rows)}")
        parts += (f"### {rule.id}\n\n{_wrapped(rule.manual)}\n" for rule in rules)
    return "\n".join(parts)


def _wrapped(manual: str) -> str:
    text = " ".join(manual.split())
    return textwrap.fill(text, 100, break_long_words=False, break_on_hyphens=False)
