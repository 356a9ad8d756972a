"""Which casekit this is, so that what another one worked out is not used again."""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from casekit.files import read_bytes

_PACKAGE = Path(__file__).parent
_LIBRARIES = ("yaml", "regex", "jsonschema", "msgspec", "perfetto", "viztracer", "wasmtime")


@cache
def code_identity() -> str:
    """Changes with casekit's source and schemas, with Python, and with a library's installation."""
    digest = hashlib.sha256(sys.version.encode())
    for path in _source_files():
        digest.update(read_bytes(path))
    for name in _LIBRARIES:
        spec = importlib.util.find_spec(name)
        origin = spec and spec.origin
        status = Path(origin).stat() if origin else None
        digest.update(ascii((origin, status and (status.st_size, status.st_ctime_ns))).encode())
    return digest.hexdigest()


def _source_files() -> Iterable[str]:
    for folder, subfolders, names in os.walk(_PACKAGE, followlinks=True):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        yield from (f"{folder}/{name}" for name in sorted(names) if name.endswith((".py", ".json")))
