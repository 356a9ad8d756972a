"""A grader type from another package."""

import os
import subprocess
import sys

import pytest

from tests.support.suites import write, write_case

PACKAGE = """
    from dataclasses import dataclass

    from casekit.grading.check import Check, Target, Verdict


    @dataclass(frozen=True)
    class Brief(Check):
        most: int

        schema = {"required": ["most"], "properties": {"most": {"type": "integer"}}}
        reads = Target()

        @classmethod
        def parse(cls, settings):
            return cls(settings["most"])

        def grade(self, work, judge):
            words = len(self.reads.read(work).split())
            return Verdict(0 < words <= self.most, f"{words} words")
"""
ENTRY_POINTS = "[casekit.graders]\nbrief = tiny:Brief\nbroken = tiny:Missing\n"


@pytest.fixture
def python(suite, tmp_path):
    site = tmp_path / "site"
    write(site / "tiny.py", PACKAGE)
    write(site / "tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
    write(site / "tiny-1.dist-info/entry_points.txt", ENTRY_POINTS)

    def run(*arguments, answer=""):
        return subprocess.run(
            [sys.executable, *arguments],
            cwd=suite,
            env=os.environ | {"PYTHONPATH": str(site)},
            input=answer,
            capture_output=True,
            text=True,
        )

    return run


def test_it_grades_and_is_validated_like_a_built_in_one(suite, python):
    write_case(suite, "sky", short="{type: brief, most: 2, examples: {fail: [Blue.]}}")
    assert python("-m", "casekit", "try", "sky", answer="Blue.").returncode == 0
    assert "3 words" in python("-m", "casekit", "try", "sky", answer="It is blue.").stdout
    assert "example-fails" in python("-m", "casekit", "validate").stdout


@pytest.mark.parametrize(
    ("grader", "cause"),
    [
        ("{type: brief}", "`most` is missing"),
        ("{type: breif, most: 2}", "`brief`"),
        ("{type: broken}", "tiny:Missing"),
    ],
)
def test_its_faults_are_named(suite, python, grader, cause):
    write_case(suite, "sky", short=grader)
    result = python("-m", "casekit", "try", "sky", answer="Blue.")
    assert (result.returncode, cause in result.stderr) == (2, True), result.stderr


def test_a_suite_without_one_does_not_look_for_packages(suite, python):
    write_case(suite, "sky", colour="{type: regex, pattern: Blue}")
    program = (
        "import casekit, casekit.grading.types as types;"
        "print(casekit.grade('sky', 'Blue').passed, types._installed.cache_info().misses)"
    )
    assert python("-c", program).stdout == "True 0\n"


def test_its_version_and_source_are_known(python, tmp_path):
    program = "from casekit.grading.types import provider as p; print(*p('brief'), p('regex'))"
    assert python("-c", program).stdout == f"1 {tmp_path / 'site/tiny.py'} None\n"
