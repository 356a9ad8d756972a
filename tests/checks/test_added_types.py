"""What `validate` remembers of a grader type from another package."""

from tests.grading.test_entry_point import PACKAGE, python  # noqa: F401
from tests.support.suites import write, write_case


def test_findings_follow_the_package_as_it_changes(suite, python, tmp_path):  # noqa: F811
    write_case(suite, "sky", short="{type: brief, most: 2, examples: {fail: [Blue.]}}")
    assert "example-fails" in python("-m", "casekit", "validate").stdout
    write(tmp_path / "site/tiny.py", PACKAGE.replace("0 < words", "1 + 0 < words"))
    assert "example-fails" not in python("-m", "casekit", "validate").stdout
