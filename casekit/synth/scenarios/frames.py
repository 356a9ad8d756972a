"""Frame timelines: an app that janks, and a phone on which nothing goes wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from casekit.synth.kernel import Process
from casekit.synth.phone import VSYNC, Phone
from casekit.synth.recording import Message, Recording, encode

# The trace processor's name for each bit of FrameTimelineEvent.JankType.
JANK_BITS = {
    "None": 1,
    "App Deadline Missed": 64,
    "Buffer Stuffing": 128,
    "SurfaceFlinger CPU Deadline Missed": 16,
    "Display HAL": 8,
}
_FRAME_TIMELINE_EVENT = 76
_EXPECTED_DISPLAY, _ACTUAL_DISPLAY, _EXPECTED_SURFACE, _ACTUAL_SURFACE, _END = range(1, 6)
_ON_TIME, _LATE = 1, 2
_VALID_PREDICTION = 1


@dataclass(frozen=True)
class Frame:
    jank: str
    dur: int
    layers: int = 1


@dataclass(frozen=True)
class Jank:
    """A frame is janky if it has any jank type. `janky_rows` counts it once for each layer."""

    process: str
    pid: int
    frames: int
    janky_frames: int
    janky_rows: int
    app_deadline_missed: int
    worst_ns: int
    main_type: str
    runner_up: str


@dataclass(frozen=True)
class Quiet:
    process: str
    recorded: tuple[str, ...]
    did_not_happen: tuple[str, ...]


def jank(recording: Recording) -> Jank:
    phone = Phone(recording)
    timeline, app, random = Timeline(phone), phone.app(), recording.random
    kinds = list(JANK_BITS)[1:]
    main, second = (kinds[(recording.seed + offset - 1) % len(kinds)] for offset in (0, 1))
    janky = [Frame(main, recording.ms(20, 48), 1 + (n < 3)) for n in range(random.randint(14, 24))]
    janky += [Frame(second, recording.ms(20, 48)) for _ in range(random.randint(4, 8))]
    janky.append(Frame("App Deadline Missed", recording.ms(90, 220)))
    frames = janky + smooth_frames(recording, random.randint(50, 80))
    random.shuffle(frames)
    timeline.show(app, frames)
    # The system's UI janks less often, but has the worst frame of the trace.
    worst = max(frame.dur for frame in janky)
    stall = Frame("App Deadline Missed", recording.share(worst, 130, 170))
    timeline.show(phone.systemui, [*smooth_frames(recording, 12), stall])
    phone.finish()
    counts = Counter(frame.jank for frame in janky)
    return Jank(
        process=app.name,
        pid=app.pid,
        frames=len(frames),
        janky_frames=len(janky),
        janky_rows=sum(frame.layers for frame in janky),
        app_deadline_missed=counts["App Deadline Missed"],
        worst_ns=worst,
        main_type=main,
        runner_up=phone.systemui.name,
    )


def quiet(recording: Recording) -> Quiet:
    phone = Phone(recording)
    app = phone.app()
    Timeline(phone).show(app, smooth_frames(recording, recording.random.randint(60, 90)))
    phone.finish()
    return Quiet(
        app.name,
        recorded=("scheduling", "atrace slices", "frame timeline"),
        did_not_happen=("ANR", "startup", "jank", "binder call", "lock contention", "GC"),
    )


def smooth_frames(recording: Recording, frames: int) -> list[Frame]:
    return [Frame("None", recording.ms(5, 12)) for _ in range(frames)]


class Timeline:
    """What SurfaceFlinger expected of each frame, and what happened to it."""

    def __init__(self, phone: Phone) -> None:
        self._phone, self._recording = phone, phone.recording
        self.now = phone.recording.start + phone.recording.ms(10, 40)
        self._tokens = count(phone.recording.random.randint(10_000, 900_000))
        self._cookies = count(1)
        phone.recording.enable("android.surfaceflinger.frametimeline")

    def show(self, app: Process, frames: Sequence[Frame]) -> None:
        """Draw the frames one after another, and record them in the timeline."""
        render = app.render_thread
        for frame in frames:
            token, display = next(self._tokens), next(self._tokens)
            app.main.until(self.now)
            late_app = frame.jank == "App Deadline Missed"
            self._phone.draw(app.main, render, token, frame.dur if late_app else VSYNC // 3)
            self._surface(app, frame, token, display)
            self.now += -(-frame.dur // VSYNC) * VSYNC
            self._display(frame, display)

    def _surface(self, app: Process, frame: Frame, token: int, display: int) -> None:
        smooth = frame.jank == "None"
        for layer in ("MainActivity#1", "PopupWindow#2")[: frame.layers]:
            surface: Message = {2: token, 3: display, 4: app.pid, 5: f"TX - {app.name}/{layer}"}
            self._slice(_EXPECTED_SURFACE, VSYNC, surface)
            outcome = {
                6: _ON_TIME if smooth else _LATE,
                7: frame.jank != "App Deadline Missed",
                9: JANK_BITS[frame.jank],
                10: _VALID_PREDICTION,
                11: True,
            }
            self._slice(_ACTUAL_SURFACE, frame.dur, {**surface, **outcome})

    def _display(self, frame: Frame, token: int) -> None:
        display = {2: token, 3: self._phone.surfaceflinger.pid}
        self._slice(_EXPECTED_DISPLAY, VSYNC * 2 // 3, display)
        its_fault = frame.jank in ("SurfaceFlinger CPU Deadline Missed", "Display HAL")
        outcome = {
            4: _LATE if its_fault else _ON_TIME,
            5: not its_fault,
            7: JANK_BITS[frame.jank if its_fault else "None"],
            8: _VALID_PREDICTION,
        }
        dur = self._recording.ms(13, 16) if its_fault else self._recording.ms(4, 9)
        self._slice(_ACTUAL_DISPLAY, dur, {**display, **outcome})

    def _slice(self, kind: int, dur: int, fields: Message) -> None:
        cookie = next(self._cookies)
        for ts, event in ((0, {kind: {1: cookie, **fields}}), (dur, {_END: {1: cookie}})):
            packet = self._recording.packet(self.now + ts)
            packet.MergeFromString(encode({_FRAME_TIMELINE_EVENT: event}))
