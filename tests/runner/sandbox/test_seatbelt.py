from pathlib import Path

from runner.sandbox.policy import View
from runner.sandbox.scratch import Scratch
from runner.sandbox.seatbelt import profile


def test_the_deeper_path_has_the_later_rule_and_a_name_cannot_add_one():
    view = View(shown=(Path("/Users/me/kit"),), hidden=(Path('/Users/me/kit/ca")ses'),))

    rules = [rule for rule in profile(view, Scratch(Path("/s"))).split("\n") if "/Users" in rule]

    assert rules == [
        '(deny file-read-data (subpath "/Users"))',
        '(allow file-read-data (subpath "/Users/me/kit"))',
        '(deny file-read-data (subpath "/Users/me/kit/ca\\")ses"))',
    ]
