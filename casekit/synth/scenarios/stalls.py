"""A start or a frame that one cause makes slow, on the main thread or behind it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from casekit.synth.kernel import Process, Slice, Thread
from casekit.synth.phone import LAUNCHER, VSYNC, Launch, Phone
from casekit.synth.recording import MS, Recording

_COMPUTING = ("parseCatalog", "decryptVault", "buildSearchIndex", "decodeAtlas")
_READING = ("readSnapshot", "openJournal", "loadDictionary")
_QUERIES = ("OrderDao.loadAll", "MessageDao.countUnread", "TrackDao.findRecent")
_INITIALIZERS = ("initModule#{}", "Initializer-{}", "setUpPlugin {}")
_SERVICES = ("IAccountManager::getAccounts", "IPackageManager::getInstalledPackages")


@dataclass(frozen=True)
class Cause:
    """The work that holds the main thread up. In `section`, `*` stands for a number.

    `thread` is None where the main thread does the work itself. `state` is the main thread's.
    """

    section: str
    dur_ns: int
    state: str
    thread: str | None = None


@dataclass(frozen=True)
class Stall:
    """A slow start or frame. `decoy` is a longer section that the main thread does not wait for."""

    process: str
    dur_ns: int
    cause: Cause
    decoy: str


Fault = Callable[[Phone, Process, int], Cause]
"""Holds an app's main thread up for about the given time."""


def read_disk(thread: Thread, dur: int, reads: int = 4) -> None:
    """Spend `dur` on reads, nine tenths of it waiting for the disk."""
    for _ in range(reads):
        thread.run(dur // reads // 10)
        thread.wait(dur // reads * 9 // 10, "D")


def _compute(phone: Phone, app: Process, dur: int) -> Cause:
    work = app.main.work(phone.recording.random.choice(_COMPUTING), dur)
    return Cause(work.name, work.dur, "running")


def _read(phone: Phone, app: Process, dur: int) -> Cause:
    with app.main.slice(phone.recording.random.choice(_READING)) as work:
        read_disk(app.main, dur)
    return Cause(work.name, work.dur, "waiting on I/O")


def _query(phone: Phone, app: Process, dur: int) -> Cause:
    """A database query. A worker runs a longer one at the same time."""
    name, other = phone.recording.random.sample(_QUERIES, 2)
    worker = app.thread("arch_disk_io_0")
    worker.wait_for(app.main)
    with app.main.slice(name) as work:
        read_disk(app.main, dur, reads=12)
    with worker.slice(other):
        read_disk(worker, dur * 2)
    return Cause(work.name, work.dur, "waiting on I/O")


def _initialize(phone: Phone, app: Process, dur: int) -> Cause:
    """Many short steps in a row, each shorter than the app's other sections."""
    recording = phone.recording
    name, steps = recording.random.choice(_INITIALIZERS), recording.random.randint(18, 30)
    done = [
        app.main.work(name.format(step), recording.share(dur // steps, 70, 130))
        for step in range(1, steps + 1)
    ]
    return Cause(name.format("*"), sum(step.dur for step in done), "running")


def _await_worker(phone: Phone, app: Process, dur: int) -> Cause:
    random = phone.recording.random
    worker = app.thread(f"Loader-{random.randint(2, 9)}")
    with app.main.slice("awaitResult"):
        worker.wait_for(app.main)
        work = worker.work(random.choice(_COMPUTING), dur)
        app.main.wait_for(worker)
    return Cause(work.name, work.dur, "sleeping", worker.name)


def _call_service(phone: Phone, app: Process, dur: int) -> Cause:
    server, method = phone.binder_thread(phone.server), phone.recording.random.choice(_SERVICES)
    with app.main.slice("checkEnvironment"):
        phone.call(app.main, server, method, dur)
    work = server.slices[-1]
    return Cause(work.name, work.dur, "sleeping", server.name)


def _wait_for_lock(phone: Phone, app: Process, dur: int) -> Cause:
    with app.main.slice("readSettings"):
        return _behind_lock(phone, app.main, app.thread("StoreWriter"), f"{app.name}.Store", dur)


def _call_locked_service(phone: Phone, app: Process, dur: int) -> Cause:
    server, holder = phone.binder_thread(phone.server), phone.server.thread("PackageManager")
    with app.main.slice("checkEnvironment"), phone.calling(app.main, server, _SERVICES[1]):
        return _behind_lock(phone, server, holder, "com.android.server.pm.Settings", dur)


def _behind_lock(phone: Phone, blocked: Thread, holder: Thread, owner: str, dur: int) -> Cause:
    """`holder` began its work before the wait, so only a part of that work delays `blocked`."""
    name = phone.recording.random.choice(("compactRecords", "rewriteManifest"))
    head_start = min(dur // 3, blocked.now - phone.recording.start - MS)
    holder.until(blocked.now - head_start)
    holder.work(name, head_start + dur)
    wait = phone.contend(blocked, holder, f"{owner}.{name}", f"{owner}.get")
    return Cause(name, wait.dur, "sleeping", holder.name)


_FAULTS: tuple[Fault, ...] = (
    _call_service,
    _call_locked_service,
    _await_worker,
    _compute,
    _wait_for_lock,
    _read,
)


def why_slow(recording: Recording) -> Stall:
    """Seeds take turns at the kind of cause."""
    return _slow_start(recording, _FAULTS[recording.seed % len(_FAULTS)])


def startup_query(recording: Recording) -> Stall:
    return _slow_start(recording, _query)


def serial_initializers(recording: Recording) -> Stall:
    return _slow_start(recording, _initialize)


def _slow_start(recording: Recording, fault: Fault) -> Stall:
    phone = Phone(recording)
    launcher, app = phone.app(LAUNCHER), phone.app()
    launch, main, dur = Launch(phone, launcher, app), app.main, recording.ms(450, 900)
    decoy = _busy_background(phone, app, dur)
    phases = {
        "bindApplication": "makeApplication",
        "activityStart": f"performCreate:{app.name}.MainActivity",
        "activityResume": f"performResume:{app.name}.MainActivity",
    }
    slow = recording.random.choice(list(phases))
    others = recording.random.sample(("registerChannels", "applyTheme", "restoreState"), 3)
    for (phase, child), other in zip(phases.items(), others, strict=True):
        with main.slice(phase), main.slice(child):
            main.work(other, recording.share(dur, 9, 16))
            if phase == slow:
                cause = fault(phone, app, dur)
    with _frame(app, launch.vsync):
        main.work("inflate", recording.ms(10, 20))
    end = launch.complete()
    main.until(end + recording.ms(150, 300))
    main.work("prefetchContent", recording.share(dur, 115, 140))
    phone.finish()
    return Stall(app.name, end - launch.start, cause, decoy)


def why_slow_frame(recording: Recording) -> Stall:
    """Seeds take turns at the kind of cause. A section in every frame takes longer in total."""
    phone = Phone(recording)
    app, dur = phone.app(), recording.ms(70, 140)
    vsync, slow = recording.random.randint(10_000, 900_000), recording.random.randint(15, 30)
    for index in range(40):
        app.main.until(app.main.now + VSYNC - (app.main.now - recording.start) % VSYNC)
        with _frame(app, vsync + index) as frame:
            app.main.work("bindRows", recording.ms(4, 6))
            if index == slow:
                decoy = _busy_background(phone, app, dur)
                cause = _FAULTS[recording.seed % len(_FAULTS)](phone, app, dur)
                slowest = frame
        app.render_thread.wait_for(app.main)
        app.render_thread.work(f"DrawFrames {vsync + index}", recording.ms(2, 4))
    phone.finish()
    return Stall(app.name, slowest.dur, cause, decoy)


@contextmanager
def _frame(app: Process, vsync: int) -> Iterator[Slice]:
    with app.main.slice(f"Choreographer#doFrame {vsync}") as frame, app.main.slice("traversal"):
        yield frame


def _busy_background(phone: Phone, app: Process, dur: int) -> str:
    """Start long work, a lock wait and a collection, none of which the main thread waits for."""
    names = ("ImagePrefetch", "Analytics", "HeapTaskDaemon")
    busy, blocked, collector = threads = [app.thread(name) for name in names]
    for thread in threads:
        thread.wait_for(app.main)
    decoy = busy.work("warmImageCache", phone.recording.share(dur, 200, 240))
    phone.contend(blocked, busy, f"{app.name}.ImageCache.warm", f"{app.name}.ImageCache.size")
    collector.work("Background concurrent mark compact GC", dur // 3)
    return decoy.name
