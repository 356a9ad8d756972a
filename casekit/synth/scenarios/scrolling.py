"""An app that is scrolled and tapped: what its main thread spends, and how two builds differ."""

from collections.abc import Callable
from dataclasses import dataclass

from casekit.synth.kernel import Process, Slice
from casekit.synth.phone import APPS, VSYNC, Phone
from casekit.synth.recording import MS, SECOND, Recording
from casekit.synth.scenarios.stalls import read_disk

_PER_FRAME = ("formatPrices", "trackImpressions", "blurBackground", "sortRows")
_PER_TAP = ("saveDraft", "writeHistory", "persistSelection")
_ONCE = ("importContacts", "rebuildIndex", "resizeAvatar")
_CHANGES = ("none", "slower", "faster", "added", "more often")


@dataclass(frozen=True)
class Cost:
    """The app's costliest section on its main thread. `decoy` costs more, on a worker."""

    process: str
    section: str
    count: int
    total_ns: int
    state: str
    decoy: str


@dataclass(frozen=True)
class Build:
    """One build of a pair. The two recordings differ in length, and so in every total.

    `mean_ns` is the time of one run of `section` in this build, or 0 if it has none.
    """

    process: str
    change: str
    section: str
    count: int
    mean_ns: int
    frames: int


@dataclass(frozen=True)
class Requests:
    """One build of a pair. Requests run on a pool before, and each on a new thread after."""

    process: str
    requests: int
    thread_family: str
    threads: int


class _Session:
    """Frames with a tap before every eighth, beside a worker that is always busy."""

    DECOY = "syncLibrary"

    def __init__(self, recording: Recording, package: str | None = None) -> None:
        self.recording = recording
        self.phone = Phone(recording)
        self.app: Process = self.phone.app(package)
        self.main = self.app.main
        self.phone.traced_app = self.app.name

    def play(
        self,
        frames: int,
        on_frame: Callable[[int], object] = lambda _: None,
        on_tap: Callable[[], object] = lambda: None,
    ) -> None:
        recording, main, render = self.recording, self.main, self.app.render_thread
        vsync = recording.random.randint(10_000, 900_000)
        for index in range(frames):
            if index % 8 == 4:
                with main.slice(f"deliverInputEvent src=0x1002 id={vsync + index}"):
                    main.work("highlightRow", recording.ms(0.4, 0.6))
                    on_tap()
            main.until(main.now + VSYNC - (main.now - recording.start) % VSYNC)
            with main.slice(f"Choreographer#doFrame {vsync + index}"), main.slice("traversal"):
                main.work("layout", recording.ms(3.6, 4.4))
                main.work("updateBadge", recording.ms(0.2, 0.3))
                on_frame(index)
            render.wait_for(main)
            render.work(f"DrawFrames {vsync + index}", recording.ms(2, 4))
        worker = self.app.thread("LibrarySync")
        worker.work(self.DECOY, recording.share(main.now - recording.start, 70, 95))
        self.phone.finish()

    def runs_of(self, section: str) -> list[Slice]:
        return [run for run in self.main.slices if run.name == section]

    def cost(self, section: str, state: str) -> Cost:
        runs = self.runs_of(section)
        total = sum(run.dur for run in runs)
        return Cost(self.app.name, section, len(runs), total, state, self.DECOY)


def main_thread_cost(recording: Recording) -> Cost:
    session, section = _Session(recording), recording.random.choice(_ONCE)
    moment, dur = recording.random.randint(10, 30), recording.ms(120, 300)
    session.play(40, lambda index: index == moment and session.main.work(section, dur))
    return session.cost(section, "running")


def frame_section(recording: Recording) -> Cost:
    """Another section runs once, and is the longest single one."""
    session, section = _Session(recording), recording.random.choice(_PER_FRAME)

    def on_frame(index: int) -> None:
        session.main.work(section, recording.ms(2.5, 4))
        if index == 2:
            session.main.work("showBanner", recording.ms(25, 40))

    session.play(recording.random.randint(45, 70), on_frame)
    return session.cost(section, "running")


def tap_io(recording: Recording) -> Cost:
    """Another section runs more often, and uses more CPU time."""
    session, section = _Session(recording), recording.random.choice(_PER_TAP)

    def on_tap() -> None:
        with session.main.slice(section):
            read_disk(session.main, recording.ms(22, 40), reads=2)

    frames = recording.random.randint(45, 70)
    session.play(frames, lambda _: session.main.work("measureText", recording.ms(0.6, 0.9)), on_tap)
    return session.cost(section, "waiting on I/O")


def _build(recording: Recording) -> tuple[_Session, int]:
    """The session of the build that is being recorded, and its number of frames.

    Random choices made before this call are the same in both builds, and those after it differ.
    """
    random, index = recording.random, 0 if recording.dump == 1 else 1
    package, short = random.choice(APPS), random.randint(36, 44)
    lengths = random.sample([short, short * 7 // 4], 2)
    random.seed(random.getrandbits(64) + index)
    recording.start += index * 600 * SECOND
    return _Session(recording, package), lengths[index]


def what_changed(recording: Recording) -> Build:
    """Seeds take turns at the change, and every fifth has none."""
    change = _CHANGES[recording.seed % len(_CHANGES)]
    section, steady = recording.random.sample(_PER_FRAME, 2)
    usual = recording.ms(1.6, 2.2)
    slow = recording.share(usual, 220, 300)
    before, after = {
        "slower": ([usual], [slow]),
        "faster": ([slow], [usual]),
        "added": ([], [usual]),
        "more often": ([usual // 2], [usual // 2] * 5),
    }.get(change, ([usual], [usual]))
    session, frames = _build(recording)

    def on_frame(_: int) -> None:
        session.main.work(steady, recording.ms(4.5, 5.5))
        for dur in before if recording.dump == 1 else after:
            session.main.work(section, recording.share(dur, 92, 108))

    session.play(frames, on_frame)
    runs = session.runs_of(section)
    mean = sum(run.dur for run in runs) // max(1, len(runs))
    return Build(session.app.name, change, section, len(runs), mean, frames)


def thread_per_request(recording: Recording) -> Requests:
    family = recording.random.choice(("Thread-{}", "Request-{}", "fetch #{}"))
    session, frames = _build(recording)
    app, is_pooled = session.app, recording.dump == 1
    pool = [app.thread(f"pool-1-thread-{number}") for number in (1, 2, 3)]

    def request(index: int) -> None:
        worker = pool[index % len(pool)] if is_pooled else app.thread(family.format(index + 7))
        worker.wait_for(session.main)
        worker.work("fetchPage", recording.ms(2, 3) + (0 if is_pooled else MS // 4))

    session.play(frames, request)
    return Requests(app.name, frames, family.format("*"), 0 if is_pooled else frames)
