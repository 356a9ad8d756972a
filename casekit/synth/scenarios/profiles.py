"""Profiles with call stacks: CPU samples, and native allocations."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from casekit.synth.kernel import Process
from casekit.synth.phone import Phone
from casekit.synth.recording import KIB, MS, SECOND, Recording, protos

_Key = TypeVar("_Key", bound=Hashable)


class Function(NamedTuple):
    name: str
    library: str


HOT_FUNCTIONS = (
    "imaging::Blur::convolveRow",
    "codec::Huffman::decodeBlock",
    "search::Index::scoreTerm",
    "geo::Router::relaxEdges",
    "audio::Mixer::resample",
)
ALLOCATORS = (
    "render::GlyphAtlas::addPage",
    "net::Connection::reserveBuffer",
    "media::FrameQueue::push",
    "store::PageCache::load",
    "maps::TileDecoder::unpack",
)
_LIBC = "apex/com.android.runtime/lib64/bionic/libc.so"
_ENGINE = "data/app/lib/arm64/libengine.so"
_THREAD = (Function("__start_thread", _LIBC), Function("__pthread_start(void*)", _LIBC))
_LOOP = (*_THREAD, Function("engine::Worker::loop()", _ENGINE))
_UNWIND = Function("unwindstack::Unwinder::Unwind()", "system/lib64/libunwindstack.so")
_PROFILER_SEQUENCE = 2
_CLEARS_STATE, _NEEDS_STATE = 1, 2
_SAMPLE_PERIOD = 10 * MS


@dataclass(frozen=True)
class Hotspot:
    """Samples are those with the function at the top of the stack, from all of its callers.

    `runner_up` has the largest single stack, and the profiler's own unwinder has more samples.
    """

    function: str
    process: str
    samples: int
    total_samples: int
    runner_up: str
    runner_up_samples: int


@dataclass(frozen=True)
class NativeHeap:
    """`site` holds most at the second dump, and `grown_site` gained most since the first.

    `churner` allocates more than either, and frees nearly all of it.
    """

    process: str
    site: str
    unreleased_bytes: int
    grown_site: str
    growth_bytes: int
    churner: str


def cpu_hotspot(recording: Recording) -> Hotspot:
    phone, random = Phone(recording, ftrace=False), recording.random
    app, other = phone.app(), phone.app()
    profiler = phone.kernel.spawn("/system/bin/traced_perf", uid=9999)
    hot, *cooler = random.sample(HOT_FUNCTIONS, 3)
    runner_up, hits = f"{hot}Fast", random.randint(150, 260)
    second = recording.share(hits, 65, 80)
    plan = [
        (app, _called("engine::Job::run", hot), hits // 2),
        (app, _called("engine::Preview::refresh", hot), hits - hits // 2),
        (other, _called("engine::Job::run", runner_up), second),
        *((app, _called("engine::Job::run", name), random.randint(20, 60)) for name in cooler),
        (phone.server, (*_THREAD, Function("__epoll_pwait", _LIBC)), random.randint(20, 60)),
        (profiler, (*_THREAD, _UNWIND), hits + 30),
    ]
    write_samples(recording, plan)
    phone.finish()
    return Hotspot(hot, app.name, hits, sum(n for *_, n in plan), runner_up, second)


def _called(*names: str) -> tuple[Function, ...]:
    return (*_LOOP, *(Function(f"{name}(int)", _ENGINE) for name in names))


def write_samples(
    recording: Recording, plan: list[tuple[Process, tuple[Function, ...], int]]
) -> None:
    timebase = {"frequency": SECOND // _SAMPLE_PERIOD, "counter": "SW_CPU_CLOCK"}
    recording.enable("linux.perf", perf_event_config={"timebase": timebase})
    stacks = Stacks()
    samples = [(process, stacks.intern(stack)) for process, stack, n in plan for _ in range(n)]
    recording.random.shuffle(samples)
    recording.packet(
        recording.start,
        _PROFILER_SEQUENCE,
        sequence_flags=_CLEARS_STATE,
        trace_packet_defaults={"perf_sample_defaults": {"timebase": timebase}},
        interned_data=stacks.interned,
    )
    for index, (process, stack) in enumerate(samples, 1):
        sample = {
            "cpu": 0,
            "pid": process.pid,
            "tid": process.pid,
            "cpu_mode": "MODE_USER",
            "callstack_iid": stack,
            "timebase_count": index * _SAMPLE_PERIOD,
        }
        ts = recording.start + index * _SAMPLE_PERIOD
        recording.packet(ts, _PROFILER_SEQUENCE, sequence_flags=_NEEDS_STATE, perf_sample=sample)


@dataclass(frozen=True)
class Site:
    """A stack, and how many blocks it has allocated and has freed by each dump."""

    stack: tuple[Function, ...]
    allocated: tuple[int, int]
    freed: tuple[int, int] = (0, 0)


BLOCK = 4 * KIB


def native_heap(recording: Recording) -> NativeHeap:
    phone, random = Phone(recording, ftrace=False), recording.random
    app = phone.app()
    holder, leaker, churner, minor = random.sample(ALLOCATORS, 4)
    malloc, new = Function("malloc", _LIBC), Function("operator new(unsigned long)", _LIBC)
    held = random.randint(3000, 9000)
    leaked, half = recording.share(held, 55, 70), held // 2
    sites = [
        Site((*_called("engine::Job::run", holder), new, malloc), (half, half + 40), (0, 40)),
        Site((*_called("engine::Preview::refresh", holder), malloc), (held - half,) * 2),
        Site((*_called("engine::Job::run", leaker), new, malloc), (90, 90 + leaked)),
        Site((*_called("engine::Job::run", f"{leaker}Async"), malloc), (30, 30 + leaked // 2)),
        Site((*_called(churner), malloc), (held * 4, held * 9), (held * 4 - 25, held * 9 - 60)),
        Site((*_called(minor), Function("calloc", _LIBC)), (400, 420), (100, 300)),
    ]
    write_allocations(recording, app, sites)
    phone.finish()
    return NativeHeap(app.name, holder, held * BLOCK, leaker, leaked * BLOCK, churner)


def write_allocations(recording: Recording, app: Process, sites: list[Site]) -> None:
    config = {"sampling_interval_bytes": BLOCK, "process_cmdline": [app.name]}
    recording.enable("android.heapprofd", heapprofd_config=config)
    stacks = Stacks()
    ids = [stacks.intern(site.stack) for site in sites]
    recording.packet(
        recording.start,
        _PROFILER_SEQUENCE,
        sequence_flags=_CLEARS_STATE,
        interned_data=stacks.interned,
    )
    for index, (dump, ts) in enumerate(recording.dump_times()):
        samples = [
            {
                "callstack_id": stack,
                "self_allocated": site.allocated[dump] * BLOCK,
                "self_freed": site.freed[dump] * BLOCK,
                "alloc_count": site.allocated[dump],
                "free_count": site.freed[dump],
            }
            for stack, site in zip(ids, sites, strict=True)
        ]
        heap = {"pid": app.pid, "heap_name": "libc.malloc", "timestamp": ts, "samples": samples}
        profile = {"index": index, "process_dumps": [heap]}
        recording.packet(ts, _PROFILER_SEQUENCE, profile_packet=profile)


class Stacks:
    """Call stacks, interned as Perfetto's profilers write them. `interned` is the packet's data."""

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
