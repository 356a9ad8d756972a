"""Keeping credentials out of whatever is stored."""

import base64
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import quote, unquote

from casekit.suite.secrets import is_credential

MARK = b"[redacted]"

SHORTEST = 8
"""A shorter value is a placeholder such as `dummy`, and replacing it would change answers."""

_URL_USER = re.compile(r"://([^/\s@:]*)(?::([^/\s]*))?@")
_SETTING = re.compile(r"""\b([\w.-]++)["']?[ \t]*[:=][ \t]*(?:"((?:[^"\\]|\\.)*)"|([^\s,{\[]+))""")
_PEM_KEY = re.compile(r"PRIVATE KEY-----(.+?)-----END", re.DOTALL)
_PIECE = re.compile(r"[A-Za-z0-9+/_-]{24}")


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
    """Login files are JSON, INI, TOML, PEM or a bare token."""
    if re.fullmatch(r"[\w.+/=-]+", text.strip()):
        yield text.strip()
    is_bundle = "\n-----END CERTIFICATE" in text
    for name, quoted, bare in [] if is_bundle else _SETTING.findall(text):
        yield from secrets_in_variables({name: quoted or bare})
    for key in _PEM_KEY.findall(text):
        yield from key.replace("\\n", "\n").split()


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        forms = {form for secret in set(secrets) for form in _forms(secret)}
        # Tools wrap and cut long lines, which leaves pieces.
        pieces = {piece for form in forms for piece in _PIECE.findall(form)}
        self._needles = sorted(map(os.fsencode, forms | pieces), key=len, reverse=True)

    def __call__(self, data: bytes) -> bytes:
        for needle in self._needles:
            data = data.replace(needle, MARK)
        return data

    def text(self, text: str) -> str:
        return os.fsdecode(self(os.fsencode(text)))


def _forms(secret: str) -> Iterator[str]:
    """As it is, and as JSON, a URL and base64 spell it."""
    if len(secret) < SHORTEST:
        return
    data = os.fsencode(secret)
    yield from (secret, json.dumps(secret)[1:-1], quote(data, safe=""))
    for skip in range(3):
        whole_groups = data[skip : skip + (len(data) - skip) // 3 * 3]
        yield base64.b64encode(whole_groups).decode()
