"""What tests need from outside the project."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SHARED = Path(os.environ.get("CASEKIT_TEST_DATA", ROOT.parent / "shared"))


def shared(name):
    """Other people's traces and cases. They are read in place, and absent in a plain clone."""
    path = SHARED / name
    if not path.exists():
        pytest.skip(f"third-party test data is absent: {path}")
    return path


def missing_part(how_to_install):
    """A real part that this machine lacks fails the run in CI, and skips the test elsewhere."""
    if os.environ.get("CI"):
        pytest.fail(how_to_install)
    pytest.skip(how_to_install)
