"""Names that a package imports on first use, so that importing the package is instant."""

import importlib
from collections.abc import Callable, Mapping, Sequence


def exports(
    by_module: Mapping[str, Sequence[str]],
) -> tuple[list[str], Callable[[str], object], Callable[[], list[str]]]:
    """The package's `__all__`, `__getattr__` and `__dir__`."""
    modules = {name: module for module, names in by_module.items() for name in names}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(name)
        return getattr(importlib.import_module(modules[name]), name)

    return sorted(modules), find, lambda: sorted(modules)
