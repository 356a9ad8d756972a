"""Call stacks, interned as Perfetto's profilers write them."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

from casekit.synth.recording import protos

_Key = TypeVar("_Key", bound=Hashable)


class Function(NamedTuple):
    name: str
    library: str


class Stacks:
    """`interned` holds all that the ids handed out so far refer to."""

    def __init__(self) -> None:
        self.interned: Any = protos.InternedData()
        self._libraries: dict[str, int] = {}
        self._functions: dict[Function, int] = {}
        self._stacks: dict[tuple[int, ...], int] = {}

    def intern(self, stack: Sequence[Function]) -> int:
        """The id of a stack that is given from its root to its leaf."""
        frames = tuple(map(self._frame, stack))
        if _is_new(self._stacks, frames):
            self.interned.callstacks.add(iid=self._stacks[frames], frame_ids=frames)
        return self._stacks[frames]

    def _frame(self, function: Function) -> int:
        mapping = self._mapping(function.library)
        if _is_new(self._functions, function):
            iid = self._functions[function]
            self.interned.function_names.add(iid=iid, str=function.name.encode())
            self.interned.frames.add(
                iid=iid, function_name_id=iid, mapping_id=mapping, rel_pc=iid * 0x1A4
            )
        return self._functions[function]

    def _mapping(self, library: str) -> int:
        if _is_new(self._libraries, library):
            iid = self._libraries[library]
            self.interned.mapping_paths.add(iid=iid, str=library.encode())
            self.interned.build_ids.add(iid=iid, str=bytes([iid]) * 16)
            self.interned.mappings.add(
                iid=iid, build_id=iid, start=iid << 32, end=iid + 1 << 32, path_string_ids=[iid]
            )
        return self._libraries[library]


def _is_new(ids: dict[_Key, int], key: _Key) -> bool:
    """Give `key` the next id if it has none."""
    known = len(ids)
    return ids.setdefault(key, known + 1) > known
