"""Money spent, where some of it may be unknown."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    usd: float = 0.0
    unknown: int = 0
    """Attempts and judge calls that did not say what they cost."""

    @classmethod
    def of(cls, amounts: Iterable[float | None]) -> "Cost":
        listed = list(amounts)
        return cls(sum(amount or 0.0 for amount in listed), listed.count(None))

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.usd + other.usd, self.unknown + other.unknown)

    def __str__(self) -> str:
        dollars = f"${self.usd:,.4f}" if 0 < self.usd < 0.1 else f"${self.usd:,.2f}"
        if not self.unknown:
            return dollars
        return f"{dollars} and {self.unknown:,} of unknown cost" if self.usd else "cost unknown"
