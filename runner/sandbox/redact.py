"""Keeping credentials, and other values from the environment, out of whatever is stored."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from urllib.parse import quote, unquote

from casekit.suite.secrets import is_credential

MARK = b"[redacted]"

SHORTEST = 8
"""A shorter value is a placeholder such as `dummy`, and replacing it would change answers."""
SHORTEST_PRIVATE = 3
"""A private value from this length up to SHORTEST is replaced only where it is a whole word."""

_URL_USER = re.compile(r"://([^/\s@:]*)(?::([^/\s]*))?@")
_SETTING = re.compile(r"""\b([\w.-]++)["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\]|\\.)*)"|([^\s,{\[]+))""")
_PEM_KEY = re.compile(r"PRIVATE KEY-----(.+?)-----END", re.DOTALL)
_PIECE = re.compile(r"[A-Za-z0-9+/_-]{24}")
_JSON_STRING = re.compile(
    rb'"(?:type|subtype|role|status|\w+_reason)": ?"[a-z_.]+"|"[A-Za-z_]+":|("(?:[^"\\]++|\\.)*+")'
)
"""Its group is a string of text. The rest matches the keys and words that say what an event is."""


def secrets_in_variables(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        for user, password in _URL_USER.findall(value):
            login = f"{user}:{password}"
            yield from (login, unquote(login), password or user, unquote(password))
        if is_credential(name) and not (value.startswith("/") and os.access(value, os.F_OK)):
            yield value.strip()
            for header in value.splitlines() if "header" in name.lower() else ():
                yield header.rpartition(" ")[2].rpartition(":")[2]
            if value.startswith("Bearer "):
                yield value.removeprefix("Bearer ")


def secrets_in_file(text: str) -> Iterator[str]:
    """The credentials in a login file, which is JSON, INI, TOML, PEM or a bare token."""
    if re.fullmatch(r"[\w.+/=-]+", text.strip()):
        yield text.strip()
    is_bundle = "\n-----END CERTIFICATE" in text
    for name, quoted, bare in [] if is_bundle else _SETTING.findall(text):
        yield from secrets_in_variables({name: quoted or bare})
    for key in _PEM_KEY.findall(text):
        yield from key.replace("\\n", "\n").split()


class Redactor:
    """Replaces `secrets` wherever they are, and `private` values wherever they are text.

    A private value may be an ordinary word or number, such as the syntax of events has too.
    """

    def __init__(self, secrets: Iterable[str], private: Iterable[str] = ()) -> None:
        private = {value for value in private if len(value) >= SHORTEST_PRIVATE}
        self._secrets, self._private = _needles(secrets), _needles(private)
        words = [os.fsencode(v) for v in private if len(v) < SHORTEST]
        self._words = {word: rb"(?<![^\W_])%b(?![^\W_])" % re.escape(word) for word in words}
        self._hints = [*self._private, *(json.dumps(v)[1:-1].encode() for v in private), *words]

    def __call__(self, data: bytes) -> bytes:
        data = _replaced(data, [*self._secrets, *self._private])
        for word, pattern in self._words.items():
            data = re.sub(pattern, MARK, data) if word in data else data
        return data

    def text(self, text: str) -> str:
        return self(text.encode("utf-8", "backslashreplace")).decode("utf-8", "replace")

    def events(self, data: bytes) -> bytes:
        """Redact lines of JSON, and keep each readable as the event that it was."""
        data = _replaced(data, self._secrets)
        if not any(hint in data for hint in self._hints):
            return data
        return b"\n".join(map(self._event, data.split(b"\n")))

    def _event(self, line: bytes) -> bytes:
        if not any(hint in line for hint in self._hints):
            return line
        with suppress(ValueError, RecursionError):
            if isinstance(json.loads(line), dict):
                return _JSON_STRING.sub(self._string, line)
        return self(line)

    def _string(self, found: re.Match[bytes]) -> bytes:
        if found[1] and (redacted := self.text(text := json.loads(found[1]))) != text:
            return json.dumps(redacted).encode()
        return found[0]


def _replaced(data: bytes, needles: Iterable[bytes]) -> bytes:
    for needle in needles:
        data = data.replace(needle, MARK)
    return data


def _needles(values: Iterable[str]) -> list[bytes]:
    """Longest first, every spelling of each value."""
    forms = {form for value in set(values) for form in _forms(value)}
    # Tools wrap and cut long lines, which leaves pieces.
    pieces = {piece for form in forms for piece in _PIECE.findall(form)}
    return sorted(map(os.fsencode, forms | pieces), key=len, reverse=True)


def _forms(secret: str) -> Iterator[str]:
    """A value as it is, and as JSON, a URL and base64 spell it."""
    if len(secret) < SHORTEST:
        return
    data = os.fsencode(secret)
    yield from (secret, json.dumps(secret)[1:-1], quote(data, safe=""))
    for skip in range(3):
        whole_groups = data[skip : skip + (len(data) - skip) // 3 * 3]
        yield base64.b64encode(whole_groups).decode()
