"""How fast a run may launch trials, given how the model's service has been answering."""

from dataclasses import dataclass

FIRST_PAUSE = 1.0
LONGEST_PAUSE = 60.0
PATIENCE = 10
"""Slow-downs in a row, with no answer between them, after which the run gives up."""


def backoff(failures: int) -> float:
    """Seconds to wait after so many failures in a row."""
    return min(LONGEST_PAUSE, FIRST_PAUSE * 2.0 ** (failures - 1))


@dataclass
class Pace:
    """A rate limit pauses the run and halves its width. Each answer widens it a little again."""

    jobs: int
    width: float
    resume_at: float = 0.0
    slowdowns: int = 0
    """How many there have been. A launch notes it, so that one burst of refusals counts once."""
    streak: int = 0

    def allows(self, running: int, now: float) -> bool:
        return running < int(self.width) and now >= self.resume_at

    def refused(self, slowdowns_at_launch: int, now: float) -> bool:
        """Slows down, unless the run has done so since that launch. Returns whether it did."""
        if slowdowns_at_launch < self.slowdowns:
            return False
        self.slowdowns += 1
        self.streak += 1
        self.width = max(1.0, self.width / 2)
        self.resume_at = now + backoff(self.streak)
        return True

    def answered(self) -> None:
        self.streak = 0
        self.width = min(self.jobs, self.width + 1 / self.width)

    @property
    def exhausted(self) -> bool:
        return self.streak >= PATIENCE
