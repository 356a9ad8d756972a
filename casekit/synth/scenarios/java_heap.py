"""Java heap dumps. Each object has one owner, so what it retains is simply all that it holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from casekit.synth.kernel import Process
from casekit.synth.phone import Phone
from casekit.synth.recording import KIB, SECOND, Message, Recording, encode, packed

CLASSES = (
    "ui.GalleryActivity",
    "feed.StoryPresenter",
    "sync.UploadTask",
    "cache.PreviewEntry",
    "player.TrackSession",
    "location.RouteListener",
)
_HEAP_GRAPH = 56
_JNI_GLOBAL_ROOT = 1
_NORMAL_KIND = 1
_DUMP_SEQUENCE = 2


@dataclass(frozen=True)
class Instance:
    type: str
    size: int
    holds: tuple["Instance", ...] = ()

    @property
    def retained(self) -> int:
        return self.size + sum(held.retained for held in self.holds)


@dataclass(frozen=True)
class Retainer:
    """`largest_shallow` has the most bytes of its own, and `garbage` is large but unreachable."""

    process: str
    class_name: str
    instances: int
    retained_bytes: int
    runner_up: str
    runner_up_bytes: int
    largest_shallow: str
    garbage: str


@dataclass(frozen=True)
class Growth:
    """`bytes_added` counts what the new instances retain, and `own_bytes_added` only themselves.

    `largest` is bigger in both dumps, and `garbage` grows more but is unreachable. So do the
    arrays that the instances hold and the list that holds them, which are not what leaks.
    """

    process: str
    class_name: str
    instances_before: int
    instances_after: int
    instances_added: int
    bytes_added: int
    own_bytes_added: int
    runner_up: str
    runner_up_bytes: int
    largest: str
    garbage: str


def heap_retained(recording: Recording) -> Retainer:
    phone, random = Phone(recording, ftrace=False), recording.random
    app = phone.app()
    culprit, garbage = (f"{app.name}.{name}" for name in random.sample(CLASSES, 2))
    runner_up, unit = f"{culprit}Pool", random.randint(40, 160) * KIB
    payload = (("byte[]", 4), ("int[]", 3), ("long[]", 3))
    arrays = tuple(Instance(name, unit * parts + 16) for name, parts in payload)
    leaked = [Instance(culprit, 312, arrays)] * random.randint(7, 19)
    retained = sum(instance.retained for instance in leaked)
    buffers = tuple(Instance(name, retained // 24 * 8) for name in ("char[]", "float[]"))
    pool = Instance(runner_up, 48, buffers)
    dead = Instance(garbage, 64, (Instance("short[]", retained * 2),))
    recording.enable("android.java_hprof")
    roots = [*_framework(recording), *leaked, pool]
    write_dump(recording, app, recording.start + recording.ms(200, 900), roots, [dead])
    phone.finish()
    return Retainer(
        app.name, culprit, len(leaked), retained, runner_up, pool.retained, "short[]", garbage
    )


def heap_diff(recording: Recording) -> Growth:
    phone, random = Phone(recording, ftrace=False), recording.random
    app = phone.app()
    culprit, garbage = (f"{app.name}.{name}" for name in random.sample(CLASSES, 2))
    runner_up, size = f"{culprit}State", random.randint(20, 60) * 8
    before, added = random.randint(21, 60), random.randint(140, 290)
    others = recording.share(added, 50, 70)
    payload = (Instance("byte[]", random.randint(4, 24) * KIB + 16),)
    one, other = Instance(culprit, size, payload), Instance(runner_up, size, payload)
    cache = Instance(
        f"{app.name}.cache.DiskIndex", 32, (Instance("long[]", added * one.retained * 3),)
    )
    steady = [*_framework(recording), cache]
    dead = Instance(garbage, size * 8, payload * 2)
    recording.enable("android.java_hprof")
    for dump, ts in recording.dump_times():
        leaked = [one] * (before + dump * added) + [other] * (40 + dump * others)
        registry = Instance("java.lang.Object[]", 16 + 4 * len(leaked), tuple(leaked))
        roots = [*steady, Instance("java.util.ArrayList", 20, (registry,))]
        write_dump(recording, app, ts, roots, [dead] * (5 + dump * added * 2 // 3))
    phone.finish()
    return Growth(
        process=app.name,
        class_name=culprit,
        instances_before=before,
        instances_after=before + added,
        instances_added=added,
        bytes_added=added * one.retained,
        own_bytes_added=added * size,
        runner_up=runner_up,
        runner_up_bytes=others * other.retained,
        largest=cache.type,
        garbage=garbage,
    )


def _framework(recording: Recording) -> list[Instance]:
    """The small things that any app's heap has."""

    def strings(number: int) -> tuple[Instance, ...]:
        sizes = (recording.random.randint(3, 12) * 8 for _ in range(number))
        return tuple(Instance("java.lang.String", size) for size in sizes)

    entries = tuple(Instance("java.util.HashMap$Node", 24, strings(2)) for _ in range(60))
    return [
        Instance("android.app.ActivityThread", 224, (Instance("java.util.HashMap", 40, entries),)),
        Instance("android.content.res.Resources", 96, strings(120)),
        Instance("java.lang.Thread", 136, strings(1)),
    ]


def write_dump(
    recording: Recording,
    app: Process,
    ts: int,
    roots: Sequence[Instance],
    unreachable: Sequence[Instance],
) -> None:
    types: dict[str, int] = {}
    objects: list[Message] = []
    addresses: Iterator[int] = count(0x1000, 8)

    def add(instance: Instance) -> int:
        held = [add(child) for child in instance.holds]
        address = next(addresses)
        type_id = types.setdefault(instance.type, len(types) + 1)
        references = {4: packed([1] * len(held)), 5: packed(held)} if held else {}
        objects.append({1: address, 2: type_id, 3: instance.size, **references})
        return address

    rooted = [add(instance) for instance in roots]
    for instance in unreachable:
        add(instance)
    graph: Message = {
        1: app.pid,
        2: objects,
        4: {1: 1, 2: "java.lang.Object value"},
        6: 0,
        7: {1: packed(rooted), 2: _JNI_GLOBAL_ROOT},
        9: [{1: type_id, 3: name, 7: _NORMAL_KIND} for name, type_id in types.items()],
    }
    # Each dump comes from a fork of the app, and so on a sequence of its own.
    sequence = _DUMP_SEQUENCE + (ts - recording.start) // SECOND
    recording.packet(ts, sequence).MergeFromString(encode({_HEAP_GRAPH: graph}))
