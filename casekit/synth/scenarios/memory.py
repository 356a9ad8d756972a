"""Memory over time: resident sizes, and garbage collections."""

from dataclasses import dataclass

from casekit.synth.kernel import Process
from casekit.synth.phone import Phone
from casekit.synth.recording import KIB, MS, Recording

_POLL_PERIOD = 250 * MS
_POLLS = 40
_HEAP_COUNTER = "Heap size (KB)"


@dataclass(frozen=True)
class Peak:
    """`runner_up` is larger on average and at the end, and was larger still before the trace."""

    process: str
    pid: int
    peak_bytes: int
    runner_up: str
    runner_up_bytes: int


@dataclass(frozen=True)
class Collections:
    """The heap sizes are those around the longest collection. `runner_up` collects less."""

    process: str
    pid: int
    collections: int
    longest_ns: int
    heap_before_bytes: int
    heap_after_bytes: int
    runner_up: str
    runner_up_collections: int


def memory_peak(recording: Recording) -> Peak:
    phone, random = Phone(recording, ftrace=False), recording.random
    app = phone.app()
    helper = phone.app(f"{app.name}:sync")
    peak, moment = random.randint(450_000, 900_000), random.randint(10, _POLLS - 10)
    levels = {phone.server: 75, helper: 45, phone.systemui: 30, phone.surfaceflinger: 8}
    sizes = {
        process: [recording.share(peak, level - 2, level + 2) for _ in range(_POLLS)]
        for process, level in levels.items()
    }
    sizes[app] = [peak * max(25, 100 - 12 * abs(poll - moment)) // 100 for poll in range(_POLLS)]
    earlier_peaks = {phone.server: peak * 13 // 10}
    for poll in range(_POLLS):
        stats = recording.packet(recording.start + poll * _POLL_PERIOD).process_stats
        for process, kib in sizes.items():
            file, shared = kib[0] // 4, kib[0] // 100
            stats.processes.add(
                pid=process.pid,
                vm_size_kb=14_000_000 + kib[poll],
                vm_rss_kb=kib[poll],
                rss_anon_kb=kib[poll] - file - shared,
                rss_file_kb=file,
                rss_shmem_kb=shared,
                vm_swap_kb=0,
                vm_hwm_kb=max(earlier_peaks.get(process, 0), *kib[: poll + 1]),
            )
    phone.finish()
    return Peak(app.name, app.pid, peak * KIB, phone.server.name, max(sizes[phone.server]) * KIB)


@dataclass(frozen=True)
class _Collection:
    dur: int
    before_kib: int
    after_kib: int


def gc(recording: Recording) -> Collections:
    phone, random = Phone(recording), recording.random
    app = phone.app()
    longest = recording.ms(140, 420)
    lengths = [longest, recording.share(longest, 55, 75)]
    lengths += [recording.ms(12, 60) for _ in range(random.randint(9, 21))]
    random.shuffle(lengths)
    phone.animate(app, recording.start + recording.ms(10, 40), frames=8)
    collections = _collect(app, lengths)
    others = _collect(phone.systemui, [recording.ms(10, 40) for _ in range(random.randint(2, 4))])
    phone.finish()
    worst = max(collections, key=lambda collection: collection.dur)
    return Collections(
        process=app.name,
        pid=app.pid,
        collections=len(collections),
        longest_ns=worst.dur,
        heap_before_bytes=worst.before_kib * KIB,
        heap_after_bytes=worst.after_kib * KIB,
        runner_up=phone.systemui.name,
        runner_up_collections=len(others),
    )


def _collect(process: Process, lengths: list[int]) -> list[_Collection]:
    """The live heap grows by a tenth each time, so that no two collections leave the same size."""
    daemon, recording = process.thread("HeapTaskDaemon"), process.kernel.recording
    live = recording.random.randint(14_000, 30_000)
    done = []
    for length in lengths:
        live = recording.share(live, 109, 112)
        full = recording.share(live, 170, 220)
        process.main.until(daemon.now + recording.ms(150, 450))
        process.main.atrace("C", _HEAP_COUNTER, full)
        daemon.until(process.main.now)
        young = "young " if length < 60 * MS else ""
        with daemon.slice(f"Background {young}concurrent mark compact GC") as collection:
            daemon.work("MarkingPhase", length * 7 // 10)
            daemon.work("ReclaimPhase", length * 3 // 10)
        daemon.atrace("C", _HEAP_COUNTER, live)
        done.append(_Collection(collection.dur, full, live))
    return done
