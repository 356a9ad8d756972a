"""Text as messages, tables and spreadsheets give it."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDEST_PADDING = 80
"""A longer cell is printed whole, and pushes only its own row aside."""


def printable(text: str) -> str:
    """Text from a user, an agent or a trace, with what would steer a terminal spelt out."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def clipped(text: str, width: int = 120) -> str:
    """Text for a one-line message."""
    text = text.replace("\r\n", "\n").replace("\n", "⏎")
    return text if len(text) <= width else f"{text[: width - 1]}…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listing(words: Iterable[object], joint: str = "or") -> str:
    """`a`, `b` or `c`."""
    *others, last = (f"`{word}`" for word in words)
    return f"{', '.join(others)} {joint} {last}" if others else last


def aligned(
    rows: Iterable[Sequence[str]], right: Container[int] = (), header: bool = False
) -> Iterator[str]:
    """A table's lines for a terminal. `right` are the columns of numbers."""
    cells = [[_on_one_line(cell) for cell in row] for row in rows]
    widths = [min(max(map(_width, column)), _WIDEST_PADDING) for column in zip(*cells, strict=True)]
    if header:
        cells.insert(1, ["-" * width for width in widths])
    pads = [str.rjust if index in right else str.ljust for index in range(len(widths))]
    for row in cells:
        columns = zip(pads, row, widths, strict=True)
        yield "  ".join(pad(c, width + len(c) - _width(c)) for pad, c, width in columns).rstrip()


def _on_one_line(text: str) -> str:
    return text if text.isprintable() else printable(text).replace("\n", r"\n").replace("\t", r"\t")


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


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


_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")


def csv_cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets a leading `'`. Numbers stay numbers."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return f"'{text}" if _FORMULA.match(text) else text
