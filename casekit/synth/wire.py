"""Protobuf encoding, for the two kinds of packet that the `perfetto` package has no classes for."""

from collections.abc import Mapping, Sequence

Message = Mapping[int, "Field | Sequence[Field]"]
Field = int | str | bytes | Message

_VARINT, _DELIMITED = 0, 2


def encode(message: Message) -> bytes:
    """Keys are field numbers, and a list repeats its field. Integers are not negative."""
    return b"".join(
        _field(number, item)
        for number, value in message.items()
        for item in ([value] if isinstance(value, int | str | bytes | Mapping) else value)
    )


def packed(numbers: Sequence[int]) -> bytes:
    return b"".join(map(_varint, numbers))


def _field(number: int, value: Field) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3 | _VARINT) + _varint(value)
    if isinstance(value, str):
        value = value.encode()
    elif isinstance(value, Mapping):
        value = encode(value)
    return _varint(number << 3 | _DELIMITED) + _varint(len(value)) + value


def _varint(number: int) -> bytes:
    groups = bytearray()
    while number > 0x7F:
        groups.append(number & 0x7F | 0x80)
        number >>= 7
    groups.append(number)
    return bytes(groups)
