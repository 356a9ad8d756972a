"""Writes the pages of docs/ that come from the code: `make docs`."""

from collections.abc import Callable, Iterator
from pathlib import Path

import click

import casekit.cli
import runner.cli
from casekit.checks.rules import reference
from casekit.files import write_atomic

DOCS = Path(__file__).parent.parent / "docs"

_INTRODUCTION = """\
# Commands

<!-- Generated from the commands' own help by `make docs`. -->

| exit code | meaning |
|---|---|
| 0 | All is well. For `runner`, whatever the scores. |
| 1 | An error finding, a failed `try` or gate, or trials that a fault left without a score. |
| 2 | The command could not do its job. |
| 130 | It was interrupted. |

Results go to standard output, and progress to standard error.
"""


def commands_page() -> str:
    sections = (*_sections("casekit", casekit.cli.main), *_sections("runner", runner.cli.main))
    return "\n".join((_INTRODUCTION, *sections))


def _sections(program: str, group: click.Group) -> Iterator[str]:
    parent = click.Context(group, info_name=program, terminal_width=100, **group.context_settings)
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        assert command
        text = command.get_help(click.Context(command, parent, info_name=name))
        yield f"## {program} {name}\n\n```text\n{text}\n```\n"


PAGES: dict[str, Callable[[], str]] = {"commands.md": commands_page, "rules.md": reference}

if __name__ == "__main__":
    for page, text in PAGES.items():
        write_atomic(DOCS / page, text())
