"""Small suites, and the two commands run in this process."""

import textwrap
from pathlib import Path

from click.testing import CliRunner

import casekit.cli
import runner.cli


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), "utf-8")
    return path


def write_case(suite, case_id, prompt="What happened?", frontmatter="", **graders):
    """Each grader is the YAML of its frontmatter."""
    folder = suite / "cases" / case_id
    write(folder / "prompt.md", f"---\n{textwrap.dedent(frontmatter).strip()}\n---\n{prompt}\n")
    for name, settings in graders.items():
        write(folder / "graders" / f"{name}.md", f"---\n{textwrap.dedent(settings).strip()}\n---\n")
    return folder


def snapshot(root):
    return {path: path.read_bytes() for path in Path(root).rglob("*") if path.is_file()}


def run_casekit(*args, input=None):
    return CliRunner().invoke(casekit.cli.main, [*map(str, args)], input, catch_exceptions=False)


def run_runner(*args):
    return CliRunner().invoke(runner.cli.main, [*map(str, args)], catch_exceptions=False)
