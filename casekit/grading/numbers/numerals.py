"""Numbers written as English words or as Chinese numerals."""

import re
from collections.abc import Iterator

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {
    **{word: value for value, word in enumerate(_SMALL.split())},
    **{word: 10 * value for value, word in enumerate(_TENS.split(), 2)},
    **{sign: value for value, sign in enumerate("零一二三四五六七八九")},
    "两": 2,
    "single": 1,
    "lone": 1,
    "once": 1,
    "twice": 2,
}
_POWERS = {"hundred": 100, "thousand": 1000, "十": 10, "百": 100, "千": 1000, "万": 10_000}
_WORD = "|".join(word for word in _VALUES if word.isascii())
_ENGLISH = re.compile(
    rf"[^\w.-]((?:{_WORD})(?:[ -](?:hundred|thousand)(?: and(?= (?:{_WORD})\b))?"
    rf"|(?:(?<=ty)|(?<=red)|(?<=and))[ -](?:{_WORD})\b){{0,8}})\b(?! of the (?:most|\w+est)\b)"
)
# Only before a measure word, since the same signs stand in many ordinary words.
_CHINESE = re.compile(
    "([一二两三四五六七八九十零][零一二两三四五六七八九十百千万]{0,15})(?:点([零一二三四五六七八九]{1,9}))?"
    "(?:(?=[个次帧条毫微纳秒兆字]|分钟| ?[A-Za-z%])"
    "|(?<=百分之.)|(?<=百分之..)|(?<=百分之...)|(?<=百分之.{5}))"
)
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_ENGLISH_FRACTION = re.compile(
    rf"\b(?:(?P<whole>{_WORD}|[0-9]{{1,3}}) and )?(?:(?P<top>a|{_WORD})[ -])?"
    r"(?P<part>half(?=[ -])|(?:third|quarter|fifth|tenth)s?(?= of an? )|quarters?)"
    r"(?: (?:of )?an?(?= ))?"
)
FRACTION = 0.001
"""What the last digit of a fraction is taken to be worth. It is a quantity only before a unit."""
_NOT_A_COUNT = (
    "not a ",
    "the ",
    "this ",
    "that ",
    "which ",
    "no ",
    "each ",
    "every ",
    "est ",
    "first ",
    "last ",
    "at ",
    "第",
    "这",
    "每",
)


def find(text: str) -> Iterator[tuple[int, int, float, float]]:
    """The start, end and value of each, and what its last digit is worth."""
    lower = " " + text.replace("İ", "I").lower()  # The one letter that grows in lower case.
    for found in _ENGLISH_FRACTION.finditer(lower) if any(p in lower for p in _PARTS) else ():
        whole = found["whole"] or "0"
        part = _VALUES.get(found["top"], 1) / _PARTS[found["part"].removesuffix("s")]
        value = (int(whole) if whole.isdigit() else _VALUES[whole]) + part
        yield found.start() - 1, found.end() - 1, value, FRACTION
    for found in _ENGLISH.finditer(lower):
        if _VALUES.get(found[1]) != 1 or not lower.endswith(_NOT_A_COUNT, 0, found.start(1)):
            yield found.start(), found.end() - 1, _value(re.split("[ -]", found[1])), 1
    if text.isascii():
        return
    yield from ((*half.span(), 0.5, FRACTION) for half in re.finditer("半", text))
    for found in _CHINESE.finditer(text):
        if not text.endswith(_NOT_A_COUNT, 0, found.start()):
            decimals = "".join(str(_VALUES[sign]) for sign in found[2] or "")
            value = float(f"{_value(list(found[1]))}.{decimals}")
            yield *found.span(), value, 10 ** -len(decimals)


def _value(words: list[str]) -> int:
    terms: list[int] = []
    for word in words:
        if power := _POWERS.get(word):
            factor = 0
            while terms and terms[-1] < power:
                factor += terms.pop()
            terms.append((factor or 1) * power)
        else:
            terms.append(_VALUES.get(word, 0))
    return sum(terms)
