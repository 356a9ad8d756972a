"""Which variables hold a credential, and so belong in no key and no stored file."""

import os
import re
from collections.abc import Iterable, Mapping

from casekit.suite.conditions import Condition
from casekit.suite.variables import ENVIRONMENT, PLACEHOLDER, Variables

_CREDENTIAL = re.compile(
    r"secret|passw|passphrase|api[_-]?key|token(?![a-z])|authorization"
    r"|(key|key_?id|credentials?|auth|headers?|cookie|_pat|_pass)$"
)
_ABOUT_ONE = re.compile(r"(file|dir|path|url|uri|endpoint|type|limit|mechanism|env_key)$")
_MAY_BE_SECRET = re.compile(r"(?i)(^|_)(pwd?|key|pin)(_|$)")
_EVERYDAY = re.compile(r"[A-Za-z]{1,5}|[\d.]{1,5}")


def is_credential(name: str) -> bool:
    name = name.lower()
    return bool(_CREDENTIAL.search(name)) and not _ABOUT_ONE.search(name)


def may_be_secret(name: str) -> bool:
    return is_credential(name) or bool(_MAY_BE_SECRET.search(name))


def environment_names(condition: Condition, variables: Variables) -> tuple[str, ...]:
    """The environment variables that a condition takes values from, directly or through `vars`."""
    texts = [*condition.raw.get("env", {}).values(), condition.raw.get("append_system_prompt", "")]
    return names_in(filter(None, texts), variables)


def names_in(texts: Iterable[str], variables: Variables) -> tuple[str, ...]:
    """The environment variables that expanding `texts` would read."""
    reached = list(texts)
    for text in reached:
        declared = (variables.declared.get(name, "") for name in PLACEHOLDER.findall(text))
        reached += [value for value in declared if value not in reached]
    return tuple(sorted({a or b for text in reached for a, b in ENVIRONMENT.findall(text)}))


def private_values(names: Iterable[str], environ: Mapping[str, str]) -> list[str]:
    """The values of those variables, except for paths. None of them may be stored."""
    values = filter(None, map(environ.get, names))
    return [value for value in values if not all(map(_is_path, value.split(os.pathsep)))]


def values_to_redact(names: Iterable[str], environ: Mapping[str, str]) -> list[str]:
    """The private values, less short words and numbers such as `main`, which any answer may have.

    One whose name says that it may be a secret is redacted all the same.
    """
    return [
        part
        for name in names
        for value in private_values([name], environ)
        # A shell prints a value without its last line end, and a tool may print one line of it.
        for part in dict.fromkeys(map(str.strip, (value, *value.splitlines())))
        if may_be_secret(name) or not _EVERYDAY.fullmatch(part)
    ]


def _is_path(text: str) -> bool:
    """A key in base64 may start with a slash too, so the path or its folder must exist."""
    folder = os.path.dirname(text)  # noqa: PTH120
    return text.startswith("/") and os.access(text if folder == "/" else folder, os.F_OK)
