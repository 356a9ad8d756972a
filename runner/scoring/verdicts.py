"""Moved to runner.scoring.calls and runner.scoring.grading."""

import threading
from typing import Any

from runner.scoring.calls import call_judge

Ruling: Any = Any


def ask_judge(judge: Any, question: Any, cancel: threading.Event) -> Any:
    return call_judge(judge, question, cancel)
