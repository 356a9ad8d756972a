"""A cold start in which one phase is slow."""

from dataclasses import dataclass

from casekit.synth.kernel import Thread
from casekit.synth.phone import LAUNCHER, Launch, Phone
from casekit.synth.recording import Recording

# Each phase of the main thread, and the child slice that fills it.
PHASES = {
    "bindApplication": "makeApplication",
    "activityStart": "performCreate:{app}.MainActivity",
    "activityResume": "performResume:{app}.MainActivity",
    "Choreographer#doFrame {vsync}": "traversal",
}


@dataclass(frozen=True)
class Phase:
    name: str
    dur_ns: int
    child: str


@dataclass(frozen=True)
class Startup:
    """Phases come longest first. The states are the main thread's, within the start."""

    package: str
    pid: int
    type: str
    dur_ns: int
    phases: tuple[Phase, ...]
    running_ns: int
    runnable_ns: int
    sleeping_ns: int
    uninterruptible_ns: int


def startup(recording: Recording) -> Startup:
    return _cold_start(recording, runnable=(1, 3), sleeping=(8, 16))


def startup_states(recording: Recording) -> Startup:
    """Seeds take turns at which state dominates."""
    mixes = [((45, 55), (10, 16)), ((8, 14), (50, 60)), ((8, 12), (20, 26))]
    return _cold_start(recording, *mixes[recording.seed % len(mixes)])


def _cold_start(
    recording: Recording, runnable: tuple[int, int], sleeping: tuple[int, int]
) -> Startup:
    """`runnable` and `sleeping` bound those states' percentages of each phase."""
    phone = Phone(recording)
    launcher = phone.app(LAUNCHER)
    app, rival = phone.app(), phone.app().thread("DefaultDispatch")
    launch = Launch(phone, launcher, app)
    phases = []
    for (name, child), dur in zip(PHASES.items(), _phase_lengths(recording), strict=True):
        waits = recording.share(dur, *runnable), recording.share(dur, *sleeping)
        with app.main.slice(name.format(vsync=launch.vsync)) as phase:
            app.main.run(dur // 50)
            with app.main.slice(child.format(app=app.name)) as filler:
                _run_with_waits(app.main, rival, dur, *waits)
        phases.append(Phase(phase.name, phase.dur, filler.name))
    start, end = launch.start, launch.complete()
    _after_the_start(app.main, end, max(phase.dur_ns for phase in phases))
    phone.finish()
    return Startup(
        app.name,
        app.pid,
        "cold",
        end - start,
        tuple(sorted(phases, key=lambda phase: -phase.dur_ns)),
        *(app.main.time_in(state, start, end) for state in ("Running", "R", "S", "D")),
    )


def _phase_lengths(recording: Recording) -> list[int]:
    """Seeds take turns at which phase is the slow one."""
    slow = recording.ms(380, 900)
    lengths = [recording.share(slow, 45, 65), recording.ms(50, 90), recording.ms(20, 45)]
    recording.random.shuffle(lengths)
    lengths.insert(recording.seed % len(PHASES), slow)
    return lengths


def _run_with_waits(main: Thread, rival: Thread, dur: int, runnable: int, sleeping: int) -> None:
    """Spend `dur` in turns of running, being preempted by `rival` and sleeping."""
    turns = 4
    for _ in range(turns):
        running = (dur - runnable - sleeping) // turns
        main.run(running // 2)
        rival.usual_cpu = main.runs[-1].cpu
        rival.until(main.now)
        rival.run(runnable // turns)
        main.wait(runnable // turns, "R+")
        main.run(running // 2)
        main.wait(sleeping // turns)


def _after_the_start(main: Thread, end: int, longest_phase: int) -> None:
    """A slice longer than any phase, for a reader that does not keep to the start's bounds."""
    main.until(end + main.recording.ms(150, 300))
    main.work("prefetchContent", main.recording.share(longest_phase, 115, 140))
