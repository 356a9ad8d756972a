"""`casekit validate`, with its findings as data."""

import json

from tests.support.suites import run_casekit, write

SOUND_GRADER = "---\ntype: regex\npattern: bindApplication\n---\n"


def findings(*args):
    result = run_casekit("validate", "--format", "json", *args)
    assert result.exit_code in (0, 1), result.output
    return json.loads(result.stdout)["findings"]


def lint(*args):
    return findings("--only", "lint", *args)


def places(found):
    return [(finding["rule"], finding["line"]) for finding in found]


def case_with(suite, name, content):
    """A sound case, but for one file, which is written byte for byte. Returns that file."""
    folder = suite / "cases" / "c"
    write(folder / "prompt.md", "What happened?\n")
    write(folder / "graders" / "sound.md", SOUND_GRADER)
    path = suite / name if name == "conditions.json" else folder / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def grader_with(suite, settings):
    return case_with(suite, "graders/g.md", f"---\n{settings}\n---\n")
