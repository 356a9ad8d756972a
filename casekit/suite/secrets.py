"""Which variables hold a credential, and so belong in no key and no stored file."""

import re

_CREDENTIAL = re.compile(
    r"secret|passw|passphrase|api[_-]?key|token(?![a-z])|authorization"
    r"|(key|key_?id|credentials?|auth|headers?|cookie|_pat|_pass)$"
)
_ABOUT_ONE = re.compile(r"(file|dir|path|url|uri|endpoint|type|limit|mechanism|env_key)$")


def is_credential(name: str) -> bool:
    name = name.lower()
    return bool(_CREDENTIAL.search(name)) and not _ABOUT_ONE.search(name)
