"""Which variables hold a credential, and so belong in no key and no stored file."""

import re

_CREDENTIAL = r"key|token|secret|passw|passphrase|credential|auth(?!or(?!iz))|header|cookie"
_ABOUT_ONE = r"(file|dir|path|url|uri|endpoint|type|mode|method|env_key|tokens)$"


def is_credential(name: str) -> bool:
    name = name.lower()
    return bool(re.search(_CREDENTIAL, name)) and not re.search(_ABOUT_ONE, name)
