"""An answer as a person sees it: without terminal colours, invisible characters or look-alikes."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache

from casekit.grading.check import Span

_INVISIBLE = re.compile(
    r"(?:\x1b\[[0-9;?]*[A-Za-z]|\r(?=\n)"
    r"|[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0e\ufe0f\ufeff])+"
)
_LOOK_ALIKES = str.maketrans("‐‑‒’‘ʼ\xa0\u2007\u2009\u200a\u202f", "---'''     ")


class Visible:
    """The visible text, and the way back from a place in it to a place in the original."""

    def __init__(self, original: str) -> None:
        self.text = _INVISIBLE.sub("", original).translate(_LOOK_ALIKES)
        self._gaps: list[int] = []
        self._removed = [0]
        for found in _INVISIBLE.finditer(original) if len(self.text) < len(original) else ():
            self._gaps.append(found.start() - self._removed[-1])
            self._removed.append(self._removed[-1] + len(found[0]))

    def original(self, span: Span) -> Span:
        start, end = span
        return (
            start + self._removed[bisect_right(self._gaps, start)],
            end + self._removed[bisect_left(self._gaps, end)],
        )


@lru_cache(maxsize=256)
def visible(original: str) -> Visible:
    """Cached, since a case's graders all read the same answer."""
    return Visible(original)
