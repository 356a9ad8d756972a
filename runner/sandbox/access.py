"""The part of the user's environment and logins that a program gets."""

import json
import re
import tempfile
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import translate
from functools import cache, cached_property
from pathlib import Path

from runner.sandbox.workspace import read_regular

EXTRA_VARIABLE = "CASEKIT_PASS_ENV"
"""Names more variables to let through, with commas between them."""

_FOR_ALL = (
    *("LANG", "LC_*", "TZ"),
    *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"),
    *("http_proxy", "https_proxy", "all_proxy", "no_proxy"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"),
    *("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
)

_NAMES_A_FILE = (
    *("*_FILE", "SSL_CERT_DIR", "*_CA_CERTS", "*_CA_BUNDLE", "*_CA_CERTIFICATE"),
    *("*_CLIENT_CERT", "*_CLIENT_KEY", "GOOGLE_APPLICATION_CREDENTIALS"),
)

_LARGEST = 1 << 20
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Access:
    """What a program gets in order to reach its model."""

    variables: Mapping[str, str] = field(repr=False)
    logins: Mapping[str, Path] = field(default_factory=dict)
    """The user's login files, by their place in the private HOME."""
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Files for the private HOME that say how to log in. They may hold credentials."""
    login: str | None = None
    """The kind of login that was found."""
    secret: tuple[str, ...] = ()
    """Variables that hold a credential, though their names may not say so."""
    endpoints: tuple[str, ...] = ()
    """Where the model and its login are served: URLs, or `host:port`. A host may hold `*`."""
    provider: str = ""
    """The model's server, where `settings` choose it and no variable does."""

    @cached_property
    def files(self) -> dict[str, Path]:
        """By variable, the files that variables name."""
        named = matching(self.variables, _NAMES_A_FILE)
        paths = {value: Path(value).absolute() for value in filter(None, set(named.values()))}
        found = {value: path for value, path in paths.items() if path.exists()}
        return {name: found[value] for name, value in named.items() if value in found}


def allowed(environ: Mapping[str, str], own: Iterable[str]) -> dict[str, str]:
    """The variables that every agent gets, and those that match one of an agent's own patterns."""
    return matching(environ, (*_FOR_ALL, *own, *extra_names(environ)))


def extra_names(environ: Mapping[str, str]) -> list[str]:
    """The variables that CASEKIT_PASS_ENV lets through."""
    patterns = environ.get(EXTRA_VARIABLE, "").replace(",", " ").split()
    return list(matching(environ, tuple(patterns))) if patterns else []


def matching(environ: Mapping[str, str], patterns: tuple[str, ...]) -> dict[str, str]:
    """The variables whose names match one of the patterns."""
    return {name: environ[name] for name in filter(_any_of(patterns).match, environ)}


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def first_set(environ: Mapping[str, str], *names: str) -> str | None:
    """The first of these variables that is set, and not to a word for no."""
    return next((n for n in names if environ.get(n, "").lower() not in ("", "0", "false")), None)


def existing(folder: Path, place: str, *patterns: str) -> dict[str, Path]:
    """Login files in one of the user's folders, by their place in the private HOME."""
    found = (file for pattern in patterns for file in folder.glob(pattern) if file.is_file())
    return {f"{place}/{file.relative_to(folder)}": file for file in found}


def aws_logins(home: Path) -> dict[str, Path]:
    return existing(home / ".aws", ".aws", "config", "credentials", "sso/cache/*.json")


def gcloud_logins(home: Path, environ: Mapping[str, str]) -> dict[str, Path]:
    folder = Path(environ.get("CLOUDSDK_CONFIG") or home / ".config/gcloud")
    return existing(folder, ".config/gcloud", "application_default_credentials.json")


class LoginCopies:
    """One trial's copies of the user's login files.

    A CLI that refreshes its token spends the old one. So a refreshed file is carried back to the
    user's, and from there to the trials that run beside this one.
    """

    def __init__(self, logins: Mapping[str, Path], home: Path) -> None:
        self._pairs = {home / place: own.resolve() for place, own in logins.items()}
        self._synced = {copy: own.read_bytes() for copy, own in self._pairs.items()}
        self.versions = set(self._synced.values())
        """Every content that the files have had, to be redacted."""
        for copy, content in self._synced.items():
            _write_private(copy, content)

    def sync(self) -> None:
        """Carry a refreshed login from either side to the other."""
        with _LOCK:
            for copy, own in self._pairs.items():
                if copy.parent.resolve() == copy.parent:  # The agent may have put a link there.
                    self._sync(copy, own)

    def _sync(self, copy: Path, own: Path) -> None:
        synced = self._synced[copy]
        inside, outside = read_regular(copy, _LARGEST), read_regular(own, _LARGEST)
        self.versions.update(filter(None, (inside, outside)))
        if outside and outside != synced:
            _write_private(copy, outside)
            self._synced[copy] = outside
        elif outside and inside and inside != synced and _is_refreshed(inside, synced):
            _write_private(own, inside)
            self._synced[copy] = inside


def _write_private(path: Path, content: bytes) -> None:
    """Write atomically a file that another user can at no moment read."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    Path(file.name).replace(path)


def _is_refreshed(new: bytes, old: bytes) -> bool:
    """Whether a login has all its tokens still, and is not half written or logged out."""
    try:
        before = _tokens(json.loads(old))
        return bool(before) and before <= _tokens(json.loads(new))
    except (ValueError, RecursionError):
        return False


def _tokens(value: object, place: str = "") -> set[str]:
    """The places in a JSON value that hold a token."""
    if isinstance(value, dict):
        return {found for key, item in value.items() for found in _tokens(item, f"{place}/{key}")}
    return (
        {place} if value and isinstance(value, str) and place.lower().endswith("token") else set()
    )
