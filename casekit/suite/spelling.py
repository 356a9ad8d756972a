"""Guessing what a misspelt word was meant to be."""

from collections.abc import Iterable


def closest(word: str, known: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    by_folded = {_folded(name): name for name in known}
    folded = _folded(word)
    shuffled = [name for name in by_folded if sorted(name) == sorted(folded)]
    close = shuffled or get_close_matches(folded, by_folded, n=1, cutoff=0.75)
    return by_folded[close[0]] if close else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to add to a message, with its leading space. Empty where nothing is close."""
    meant = closest(word, known)
    return f" Did you mean `{meant}`?" if meant else ""


def _folded(word: str) -> str:
    return word[:100].casefold().replace("-", "_").replace(" ", "_")
