"""Traces that invite a wrong answer: a tempting method fails, or a part of the data is missing."""

from dataclasses import dataclass

from casekit.synth.phone import Phone
from casekit.synth.recording import KIB, MS, Recording
from casekit.synth.scenarios.frames import Frame, Timeline, smooth_frames

_SECTIONS = ("loadTimeline", "refreshInbox", "openDocument", "applyFilters")
_MISSED = "App Deadline Missed"


@dataclass(frozen=True)
class Pitfalls:
    """Four measurements, and what tempting methods give in their place."""

    process: str
    missed_frames: int
    janky_rows: int
    cpu_wait_ns: int
    woken_wait_ns: int
    section: str
    section_cpu_ns: int
    section_wall_ns: int
    peak_bytes: int
    lifetime_peak_bytes: int


@dataclass(frozen=True)
class Partial:
    """What the trace shows of `subject`, and what it cannot tell."""

    process: str
    subject: str
    shown_ns: int
    missing: str


def claim(recording: Recording) -> Pitfalls:
    phone, random = Phone(recording), recording.random
    app, name = phone.app(), random.choice(_SECTIONS)
    missed = [Frame(_MISSED, recording.ms(20, 34), 1 + n % 2) for n in range(random.randint(6, 11))]
    stuffed = [Frame("Buffer Stuffing", recording.ms(18, 30)) for _ in range(random.randint(9, 15))]
    frames = missed + stuffed + smooth_frames(recording, 15)
    random.shuffle(frames)
    Timeline(phone).show(app, frames)
    main, rival, sections = app.main, phone.app().thread("DefaultDispatch"), []
    preempted = 0
    for _ in range(random.randint(6, 10)):
        main.wait(recording.ms(10, 30))
        main.run(MS, delay=recording.ms(6, 12))
        with main.slice(name) as section:
            main.run(recording.ms(8, 16))
            rival.usual_cpu = main.runs[-1].cpu
            rival.until(main.now)
            rival.run(recording.ms(15, 30))
            left, burst = main.now, recording.ms(8, 16)
            main.wait(rival.now - main.now, "R+")
            main.run(burst)
            preempted += main.now - burst - left
            main.wait(recording.ms(20, 50))
        sections.append(section)
    peak = random.randint(180_000, 320_000)
    lifetime_peak = recording.share(peak, 150, 190)
    for poll, percent in enumerate((90, 94, 100, 97, 95)):
        stats = recording.packet(recording.start + poll * 250 * MS).process_stats
        kib = peak * percent // 100
        stats.processes.add(
            pid=app.pid,
            vm_rss_kb=kib,
            rss_anon_kb=kib - peak // 4,
            rss_file_kb=peak // 4,
            rss_shmem_kb=0,
            vm_hwm_kb=lifetime_peak,
        )
    phone.finish()
    cpu_wait = main.time_in("R", recording.start, main.now)
    return Pitfalls(
        process=app.name,
        missed_frames=len(missed),
        janky_rows=sum(frame.layers for frame in missed + stuffed),
        cpu_wait_ns=cpu_wait,
        woken_wait_ns=cpu_wait - preempted,
        section=name,
        section_cpu_ns=sum(main.time_in("Running", s.start, s.start + s.dur) for s in sections),
        section_wall_ns=sum(section.dur for section in sections),
        peak_bytes=peak * KIB,
        lifetime_peak_bytes=lifetime_peak * KIB,
    )


def partial_memory(recording: Recording) -> Partial:
    """The only memory counter is that of another process."""
    phone = Phone(recording)
    app = phone.app()
    slowest = _slow_frame(recording)
    Timeline(phone).show(app, [*smooth_frames(recording, 20), slowest])
    for _ in range(4):
        phone.server.main.wait(80 * MS)
        phone.server.main.atrace("C", "Heap size (KB)", recording.random.randint(60_000, 90_000))
    phone.finish()
    return Partial(app.name, "the slowest frame", slowest.dur, "the app's memory")


def partial_data_loss(recording: Recording) -> Partial:
    """The frame timeline has its own buffer, so it keeps the frames that ftrace lost."""
    phone = Phone(recording)
    app, timeline, slowest = phone.app(), Timeline(phone), _slow_frame(recording)
    timeline.show(app, [*smooth_frames(recording, 12), Frame(_MISSED, slowest.dur // 2)])
    start = timeline.now
    timeline.show(app, [*smooth_frames(recording, 6), slowest, *smooth_frames(recording, 6)])
    recording.lose_ftrace(start, timeline.now)
    timeline.show(app, smooth_frames(recording, 12))
    phone.finish()
    return Partial(app.name, "the slowest frame", slowest.dur, "the CPU time within that frame")


def partial_cut_off(recording: Recording) -> Partial:
    """An earlier, shorter stall does finish."""
    phone = Phone(recording)
    app, (earlier, stuck) = phone.app(), recording.random.sample(_SECTIONS, 2)
    phone.animate(app, recording.start + recording.ms(10, 40), frames=10)
    app.main.work(earlier, recording.ms(150, 300))
    phone.animate(app, app.main.now, frames=10)
    app.main.atrace("B", "deliverInputEvent src=0x1002")
    start = app.main.atrace("B", stuck)
    phone.animate(phone.systemui, start + recording.ms(1500, 4000), frames=6)
    phone.finish()
    end = max(thread.now for thread in phone.kernel.threads)
    return Partial(app.name, stuck, end - start, "the end of the freeze")


def partial_wall_time(recording: Recording) -> Partial:
    phone = Phone(recording, scheduling=False)
    app, name, sections = phone.app(), recording.random.choice(_SECTIONS), []
    for _ in range(recording.random.randint(5, 9)):
        phone.animate(app, app.main.now + recording.ms(10, 40), frames=3)
        with app.main.slice(name) as section:
            app.main.work("parseRows", recording.ms(8, 16))
            app.main.wait(recording.ms(20, 60))
        sections.append(section)
    phone.finish()
    return Partial(app.name, name, sum(section.dur for section in sections), "all CPU time")


def _slow_frame(recording: Recording) -> Frame:
    return Frame(_MISSED, recording.ms(90, 220))
