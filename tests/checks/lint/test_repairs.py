"""`--fix`."""

import random
import re

import pytest
import yaml
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from casekit.checks.lint.one_file import lint_markdown
from casekit.suite.document import parse_yaml, split_markdown
from casekit.suite.variables import Variables
from tests.support.parts import ROOT
from tests.support.suites import run_casekit
from tests.support.validating import case_with, grader_with, lint, places

VARIABLES = Variables({"repo": "/r", "evals": "/r"})


def linted(text, kind="grader"):
    return lint_markdown(kind, ROOT / "g.md", text.encode(), VARIABLES)


def repaired(text, kind="grader"):
    """As `--fix` leaves it, which must come to an end. None where it has nothing to repair."""
    result = None
    for _ in range(10):
        if (text := linted(text, kind).repaired()) is None:
            return result
        result = text
    raise AssertionError(f"repairs without end: {text}")


def fix():
    return run_casekit("validate", "--only", "lint", "--fix")


@pytest.mark.parametrize(
    ("typed", "repaired"),
    [
        (r'"\bANR\b"  # why', r"'\bANR\b'  # why"),
        ('"\\d+ it\'s \\"x\\""', r"""'\d+ it''s "x"'"""),
        (r"'\\d+\\s*ms'", r"'\d+\s*ms'"),
        ("[0-9]+ ms # why", "'[0-9]+ ms' # why"),
        ("启动: 5", "'启动: 5'"),
        ("1.50", "'1.50'"),
        ("[abc]", "'[abc]'"),
        ("(a #b)", "'(a #b)'"),
        ("| # why\n  ANR", "|- # why\n  ANR"),
        ('"\\bone\n  two"', '"\\\\bone\n  two"'),
        (r'&p "\bANR"', r"&p '\bANR'"),
    ],
)
@pytest.mark.parametrize(("mark", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_fix_changes_only_the_value_and_only_once(suite, typed, repaired, mark, line_end):
    def file(pattern):
        alias = "x-same: *p\n" * pattern.startswith("&")
        text = f'{mark}\n--- \n# é😀\npattern: {pattern}\n{alias}type:   regex\n---\nNote: "\\b"'
        return text.replace("\n", line_end).encode()

    path = case_with(suite, "graders/g.md", file(typed))
    assert "--fix repairs 1." in run_casekit("validate", "--only", "lint").stdout
    assert "g.md:4: fixed" in fix().stderr
    assert path.read_bytes() == file(repaired)
    assert fix().stderr == ""
    assert path.read_bytes() == file(repaired)


@pytest.mark.parametrize(
    "settings",
    [
        "pattern: frame #12",
        r'pattern: "C:\\dir\d"',
        r"pattern: '\d+\\.\\d'",
        "pattern: [slow, hang]",
        "pattern: 'can't'",
        "pattern: |\n  a\n  b",
        "pattern: com.example.app",
        "patern: x",
        'pattern: "\\bx"\nflags: [i',
        'pattern: "\\bx"\nignore: [backspace]',
    ],
)
def test_fix_leaves_alone_what_is_not_certain(suite, settings):
    path = grader_with(suite, f"type: regex\n{settings}")
    before = path.read_bytes()
    fix()
    assert path.read_bytes() == before


def test_fix_keeps_a_link_and_the_mode_of_its_file(suite):
    link = grader_with(suite, "type: regex\npattern: 15")
    shared = link.rename(suite / "shared.md")
    shared.chmod(0o640)
    link.symlink_to(shared)
    assert fix().exit_code == 0
    assert link.is_symlink()
    assert "'15'" in shared.read_text()
    assert shared.stat().st_mode & 0o777 == 0o640


def test_fix_goes_on_to_the_faults_behind_a_syntax_error(suite):
    path = grader_with(
        suite,
        'type: regex\npattern: "\\d+ ms"\nweight: 0\ntruth:\n  trace: {repo}/a\n  sql: SELECT 1',
    )
    assert places(lint()) == [("invalid-escape", 3)]
    fix()
    assert places(lint()) == [("schema", 4)]
    assert "trace: '{repo}/a'" in path.read_text()


def test_an_alias_is_not_blamed_for_a_fault_below_it(suite):
    grader_with(suite, "x-p: &p a\ntruth:\n  sql: *p\n  trace: 'a' b\ntype: llm\ncriteria: x")
    assert places(lint()) == [("needs-quotes", 5)]


SIGNS = r"\b \d+ \s* \. \w \( \[ \$ [0-9] (a|b) {2} * + ? ^ % & ! @ ` | > ' : , - # ~ = [ ] { }"
WORDS = "1.50 no null 2024-01-31 0x1F ANR é 启动 😀"
PIECES = [*SIGNS.split(), *WORDS.split(), ": ", " #", " "]
PATTERNS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join)


@settings(max_examples=1500)
@given(PATTERNS, st.sampled_from(["bare", "double", "doubled", "block"]))
def test_a_repaired_pattern_reads_back_exactly(pattern, way):
    assume(pattern == pattern.strip())
    # These are YAML's own ways to write a comment or a quoted, tagged or empty value.
    assume(way != "bare" or not re.search(r"^['|>#]|^!(!| |$)|^&\S*$| #( |$)", pattern))
    typed = {
        "bare": pattern,
        "double": f'"{pattern}"',
        "doubled": "'" + pattern.replace("\\", "\\\\").replace("'", "''") + "'",
        "block": f"|\n  {pattern}",
    }[way]
    if text := repaired(f"---\ntype: regex\npattern: {typed}\n---\n"):
        assert yaml.safe_load(text.split("---\n")[1])["pattern"] == pattern


def test_no_damage_to_a_file_ends_in_a_traceback_or_in_endless_repairs():
    samples = {
        "grader": 'type: regex\npattern: "a\\\\.b"\nflags: [i]\ntarget: {source: file, path: a}\n'
        "truth:\n  - trace: a\n    sql: |\n      SELECT 1\n    value: [[1, x]]\n    says: a.b\n"
        "examples:\n  pass: ['a.b']\n",
        "prompt": "name: x\ntags: [a]\nruns: 3\nfiles:\n  - src: '{repo}/a'\n    dst: a\n  - b\n",
    }
    damage = [*PIECES, "\n", "\t", "\r", '"', "? ", "<<: ", "&a ", "*a", "!!set ", "\u2028", "\n  "]
    damage += ["!!binary ", "!!omap ", "!!int ", "!!timestamp ", "\n...\n", "\ufeff", "", "", ""]
    chance = random.Random(1)
    for _ in range(1500):
        kind, text = chance.choice(list(samples.items()))
        for _ in range(chance.randint(1, 3)):
            at = chance.choice(
                [chance.randrange(len(text)), text.find(": ", chance.randrange(99)) + 2]
            )
            text = text[:at] + chance.choice(damage) + text[at + chance.choice([0, 0, 1, 5]) :]
        text = f"---\n{text}\n---\nWhy?"
        text = repaired(text, kind) or text
        if not linted(text, kind).errors:
            parse_yaml(split_markdown(ROOT / "g.md", text))
