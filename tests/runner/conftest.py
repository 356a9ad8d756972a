from tests.support.lab import lab
from tests.support.runs import agent

__all__ = ["agent", "lab"]
