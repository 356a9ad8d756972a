"""Units, and the ways in which people spell them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Unit:
    symbol: str
    dimension: str
    factor: float
    """Its size in the dimension's smallest unit."""
    binary: float | None = None
    """The other size that people mean by it: a KB is 1000 bytes or 1024."""

    @property
    def factors(self) -> tuple[float, ...]:
        return (self.factor,) if self.binary is None else (self.factor, self.binary)


@dataclass(frozen=True)
class Quantity:
    value: float
    unit: Unit

    def __str__(self) -> str:
        number = f"{self.value:.15g}"
        if self.unit == COUNT:
            return number
        return f"{number}%" if self.unit.symbol == "%" else f"{number} {self.unit.symbol}"

    def to(self, unit: Unit) -> "Quantity":
        return Quantity(self.value * self.unit.factor / unit.factor, unit)


COUNT = Unit("count", "count", 1)

# Spellings besides the symbol, in lower case. An English word may also take an `s`.
SPELLINGS = {
    COUNT: "",
    Unit("ns", "time", 1): "nsec nanosec nanosecond nano 纳秒 納秒 奈秒 ナノ秒",
    Unit("µs", "time", 1e3): "us μs usec µsec μsec microsec microsecond micro 微秒 マイクロ秒",
    Unit("ms", "time", 1e6): (
        "msec millisec millisecond milli millisekunde millisekunden milliseconde milisegundo "
        "мс 毫秒 ミリ秒"
    ),
    Unit("s", "time", 1e9): "sec second sekunde sekunden seconde segundo 秒 秒钟 秒鐘",
    Unit("min", "time", 60e9): "minute minuten minuto 分钟 分鐘 分",
    Unit("h", "time", 3600e9): "hr hour 小时 小時",
    Unit("B", "size", 1): "byte octet 字节 个字节 字節 位元組 バイト",
    Unit("KB", "size", 1e3, 2**10): "kbyte kilobyte ko 千字节",
    Unit("MB", "size", 1e6, 2**20): "mbyte megabyte meg mo 兆字节 兆",
    Unit("GB", "size", 1e9, 2**30): "gbyte gigabyte gig 吉字节 千兆字节",
    Unit("TB", "size", 1e12, 2**40): "terabyte",
    Unit("KiB", "size", 2**10): "kibibyte",
    Unit("MiB", "size", 2**20): "mebibyte",
    Unit("GiB", "size", 2**30): "gibibyte",
    Unit("TiB", "size", 2**40): "tebibyte",
    Unit("%", "share", 1): "％ percent pct percentage prozent",
    Unit("Hz", "frequency", 1): "hertz fps 赫兹",
    Unit("kHz", "frequency", 1e3): "kilohertz 千赫 千赫兹",
    Unit("MHz", "frequency", 1e6): "megahertz 兆赫 兆赫兹",
    Unit("GHz", "frequency", 1e9): "gigahertz 吉赫 吉赫兹",
}


MEASURES = {
    "count": "a count",
    "time": "a duration",
    "size": "a size",
    "share": "a percentage",
    "frequency": "a frequency",
}
"""What a quantity of each dimension is called."""


def _by_spelling() -> dict[str, Unit]:
    table = {}
    for unit, spellings in SPELLINGS.items():
        table[unit.symbol.lower()] = unit
        for word in spellings.split():
            table[word] = unit
            if word.isascii() and word.isalpha() and not word.endswith("s"):
                table[f"{word}s"] = unit
    return table


BY_SPELLING = _by_spelling()


def unit_named(name: str) -> Unit:
    """Raises ValueError, with a message for the author."""
    unit = BY_SPELLING.get(name.strip().lower())
    if unit is None:
        known = ", ".join(unit.symbol for unit in SPELLINGS)
        raise ValueError(f"`{name}` is not a unit. Use one of {known}.")
    return unit


def units_of(dimension: str) -> tuple[Unit, ...]:
    return tuple(unit for unit in SPELLINGS if unit.dimension == dimension)
