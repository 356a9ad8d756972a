"""`$NAME` and `{name}` in paths and settings."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from casekit.files import checkout_around

PLACEHOLDER = re.compile(r"(?<!\$)\{([\w.-]+)\}")
ENVIRONMENT = re.compile(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)")


@dataclass(frozen=True)
class Variables:
    values: Mapping[str, str]
    declared: Mapping[str, str] = field(default_factory=dict)
    """The suite's `vars` as written. Their values, once expanded, may hold a secret."""

    @classmethod
    def of_suite(cls, root: Path, declared: Mapping[str, str]) -> "Variables":
        built_in = {"repo": str(checkout_around(root) or root), "evals": str(root)}
        raw = cls({**built_in, **declared})
        expanded = {name: raw.expand(text) for name, text in declared.items()}
        return cls({**built_in, **expanded}, declared)

    def expand(self, text: str) -> str:
        """What is not set stays as it was written."""
        text = os.path.expandvars(text)
        return PLACEHOLDER.sub(lambda found: self.values.get(found[1], found[0]), text)

    def unknown(self, text: str) -> list[str]:
        """The `{name}`s in `text` that nothing defines."""
        return [found[0] for found in PLACEHOLDER.finditer(text) if found[1] not in self.values]

    def unset(self, text: str) -> list[str]:
        """The environment variables that `text` needs, itself or through `vars`, and lacks."""
        return [found[0] for found in ENVIRONMENT.finditer(self.expand(text))]
