"""The rule `loose-number`: a pattern for one number that also accepts another."""

import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace

from casekit.checks.lint.pattern_tree import refusal, samples_of
from casekit.findings import Finding, Rule
from casekit.grading import patterns
from casekit.grading.check import GraderFault
from casekit.grading.numbers.literals import OTHER, Literal, find_literals
from casekit.grading.numbers.units import COUNT
from casekit.suite.case import Grader
from casekit.suite.edit import quote

LOOSE_NUMBER = Rule(
    "loose-number",
    "warning",
    r"A pattern for a number also accepts a longer number that holds its digits: `378 ms` accepts "
    r"1378 ms. `\b` is no bound, since `\b572\b` accepts 1,572. Use `type: number`, or put "
    r"`(?<!\d)(?<!\d[.,])` before the number and, where no unit follows, `(?!,?\d)` after it. "
    r"Digits in a name, and patterns for any number such as `\d+ ms`, are not reported.",
)
RULES = (LOOSE_NUMBER,)

SECONDS = 1.0
"""Of CPU time for one pattern. One that needs more is the business of `runaway-pattern`."""

_NO_DIGIT_BEFORE = r"(?<!\d)(?<!\d[.,])"
_NO_DIGIT_AFTER = r"(?!,?\d)"
# Places in a pattern's text where a bound may belong. Each is tried, so a wrong one does no harm.
_STARTS = re.compile(r"(?:^|(?<=[|()*+?} :])|(?<=\\b))(?=(?:\\b|\\?[-+]|\((?:\?:)?)*\[?\d)")
_ENDS = re.compile(r"(?:(?<=[\d\])}?])|(?<=\\[bd]))(?=$|[|).(]|\[\^|\\[bsSWD])")
_INLINE_FLAGS = re.compile(r"(?:\(\?[a-zA-Z]+\))*")

_DIGITS = re.compile(r"(?P<whole>[1-9]\d{0,2}(?P<groups>(?:,\d{3})+)(?!\d)|\d+)(?P<rest>[.,]\d+)?")
_NAME_BEFORE = re.compile(r"\w[-:/.#@$_\\]+\Z|[/#]\Z")
_NAME_AFTER = re.compile(r"[\d.,]*\d\\?(?:[-:/_]\w|\.[^\W\d])")
_TITLE_BEFORE = re.compile(r"[A-Z][\w#.:]*(?: \w+)*(?<=\w) \Z")
_WORD_BEFORE = re.compile(r"\w \Z")


@dataclass(frozen=True)
class _Longer:
    """A sample in which a number has more digits."""

    sample: str
    number: Literal
    at: int
    added: str

    @property
    def text(self) -> str:
        return self.sample[: self.at] + self.added + self.sample[self.at :]

    @property
    def is_in_front(self) -> bool:
        return not self.sample[: self.at][-1:].isdigit()


@dataclass(frozen=True)
class _Matcher:
    pattern: str
    flags: str
    deadline: float

    def spans(self, text: str) -> list[tuple[int, int]]:
        return patterns.spans(self.pattern, text, self.flags, self._time_left())

    def covers(self, text: str, start: int, end: int) -> bool:
        """Whether one match takes in all of `text[start:end]`."""
        whole = patterns.compiled(self.pattern, self.flags).fullmatch
        return bool(whole(text, timeout=self._time_left())) or any(
            left <= start and end <= right for left, right in self.spans(text)
        )

    def _time_left(self) -> float:
        left = self.deadline - time.process_time()
        if left <= 0:
            raise TimeoutError
        return left


def check_loose_number(grader: Grader) -> list[Finding]:
    check, target = grader.check.search, grader.check.reads
    if check is None or (target and target.source == "bash_commands"):
        return []
    if (
        check.count == 0
        or not re.search("[0-9]", check.pattern)
        or refusal(check.pattern, check.flags)
    ):
        return []
    matcher = _Matcher(check.pattern, check.flags, time.process_time() + SECONDS)
    try:
        samples = [text for text in samples_of(check.pattern, check.flags) if matcher.spans(text)]
        wrong = [longer for sample in samples for longer in _accepted(matcher, sample)]
        if not wrong:
            return []
        wrong.sort(key=lambda longer: (longer.number.unit == COUNT, len(longer.text)))
        # `count:N` passes a text that says it N times.
        text = wrong[0].text.strip() if matcher.spans(wrong[0].text.strip()) else wrong[0].text
        shown = "; ".join([text] * min(check.count or 1, 10))
        found = len(matcher.spans(shown))
    except (GraderFault, TimeoutError):
        return []
    if not found or check.count not in (None, found):
        return []
    message = f'a wrong number passes: "{shown}"\n{_advice(matcher, samples, wrong)}'
    return [LOOSE_NUMBER.at(grader.path, grader.lines.get("pattern", 1), message)]


def _accepted(matcher: _Matcher, sample: str) -> Iterator[_Longer]:
    """The wrong texts, made from one sample, that the pattern accepts and did not mean to."""
    for number in find_literals(sample):
        digits = _DIGITS.search(sample, number.start, number.end)
        if not digits or _is_name(matcher, sample, number):
            continue
        if _is_any_number(matcher, number, digits):
            continue
        for longer in _lengthened(number, digits):
            if matcher.spans(longer.text) and not _is_meant(matcher, longer):
                yield longer


def _is_name(matcher: _Matcher, sample: str, number: Literal) -> bool:
    """As in `HwBinder:1118_1`, `Pixel 6`, `64-bit`, `2024-01-05` and `thread[- ]5`."""
    if number.unit not in (COUNT, OTHER):
        return False
    before, rest = sample[: number.start], sample[number.start :]
    if _WORD_BEFORE.search(before):
        joined = any(matcher.spans(before[:-1] + joint + rest) for joint in "-_")
        is_one_word = joined and not matcher.spans(f"{before}- {rest}")
        if is_one_word or _TITLE_BEFORE.search(before):
            return True
    return bool(_NAME_BEFORE.search(before) or _NAME_AFTER.match(rest))


def _is_any_number(matcher: _Matcher, number: Literal, digits: re.Match[str]) -> bool:
    """Whether the pattern leaves the first digit open, or the count of digits."""
    sample, first = digits.string, digits.start()
    others = (sample[:first] + digit + sample[first + 1 :] for digit in "123456789")
    thousandfold = _Longer(sample, number, digits.end("whole"), "000")
    return all(map(matcher.spans, others)) or _is_meant(matcher, thousandfold)


def _lengthened(number: Literal, digits: re.Match[str]) -> Iterator[_Longer]:
    """Only spellings that people use: 1,572 but not 1,57."""
    sample, whole, is_grouped = digits.string, digits["whole"], bool(digits["groups"])
    is_full = len(whole.partition(",")[0]) == 3
    is_whole = not digits["rest"]
    # A number after a word, as in `worker 5`, may be an id, which has no thousands.
    is_id = number.unit == COUNT and _WORD_BEFORE.search(sample[: number.start])
    start, end = digits.span("whole")
    for at, added, fits in (
        (start, "1", not (is_grouped and is_full)),
        (start, "1,", is_full),
        (end, "0", is_whole and number.value and not is_grouped),
        (end, ",000", is_whole and number.value and (is_grouped or len(whole) < 4) and not is_id),
        (start, "0." if number.value else "1.", is_whole and not is_grouped),
    ):
        if fits:
            yield _Longer(sample, number, at, added)


def _is_meant(matcher: _Matcher, longer: _Longer) -> bool:
    """Whether the added digits are read as digits, as by `150|50` but not by `.*50`."""
    start, end = longer.at, longer.at + len(longer.added)
    start, end = (start, end + 1) if longer.is_in_front else (start - 1, end)
    lettered = replace(longer, added=re.sub(r"\d", "x", longer.added))
    return matcher.covers(longer.text, start, end) and not matcher.covers(lettered.text, start, end)


def _advice(matcher: _Matcher, samples: list[str], wrong: list[_Longer]) -> str:
    try:
        tighter = _tighter(matcher, samples, wrong)
    except (GraderFault, TimeoutError):
        tighter = None
    return "Use `type: number`" + (f", or `pattern: {quote(tighter)}`" if tighter else ".")


def _tighter(matcher: _Matcher, samples: list[str], wrong: list[_Longer]) -> str | None:
    """The pattern with each bound that shuts out a wrong text and no sample, if that is enough."""

    def attempt(pattern: str) -> None:
        nonlocal matcher, wrong
        bounded = replace(matcher, pattern=pattern)
        if not refusal(pattern) and all(map(bounded.spans, samples)):
            left = [longer for longer in wrong if bounded.spans(longer.text)]
            if len(left) < len(wrong):
                matcher, wrong = bounded, left

    def bound_at(places: re.Pattern[str], bound: str, in_front: bool) -> None:
        # Counted from the end, a place stays where it is when a bound goes in before it.
        for tail in [
            matcher.pattern[place.start() :] for place in places.finditer(matcher.pattern)
        ]:
            if any(longer.is_in_front == in_front for longer in wrong):
                attempt(matcher.pattern.removesuffix(tail) + bound + tail)

    body = _INLINE_FLAGS.sub("", matcher.pattern, count=1)
    if "|" in body and all(sample[:1].isdigit() for sample in samples):
        attempt(f"{matcher.pattern.removesuffix(body)}{_NO_DIGIT_BEFORE}(?:{body})")
    bound_at(_STARTS, _NO_DIGIT_BEFORE, in_front=True)
    bound_at(_ENDS, _NO_DIGIT_AFTER, in_front=False)
    return None if wrong else matcher.pattern
