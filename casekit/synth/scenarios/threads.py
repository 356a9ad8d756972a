"""Where threads spend their time: on a CPU, in binder calls, behind locks and in slices."""

from dataclasses import dataclass

from casekit.synth.kernel import Slice, Thread
from casekit.synth.phone import Phone
from casekit.synth.recording import MS, Recording

SERVICES = (
    ("system_server", "IPackageManager::getInstalledPackages"),
    ("/system/bin/cameraserver", "ICameraService::getCameraCharacteristics"),
    ("/system/bin/keystore2", "IKeystoreService::getKeyEntry"),
    ("/system/bin/audioserver", "IAudioFlingerService::createTrack"),
)
# A class, the method that holds its lock, and the method that waits for it.
LOCKS = (
    ("AccountStore", "flushToDisk", "currentAccount"),
    ("ThumbnailCache", "trimToSize", "lookUp"),
    ("SettingsRepository", "migrateSchema", "readFlag"),
)
SLICES = ("decodeImage", "parseFeed", "layoutText", "compileShader", "queryDatabase")


@dataclass(frozen=True)
class TopThread:
    """Idle and `tracing_thread` have more CPU time still, and are not the workload."""

    thread: str
    tid: int
    process: str
    cpu_ns: int
    runner_up: str
    runner_up_ns: int
    tracing_thread: str


@dataclass(frozen=True)
class BinderCall:
    """A background thread of `client` and a shell tool each make a slower call."""

    client: str
    pid: int
    server: str
    method: str
    dur_ns: int
    runner_up: str
    runner_up_ns: int


@dataclass(frozen=True)
class Contention:
    """Another lock has shorter waits that add up to more."""

    process: str
    blocked_thread: str
    holder: str
    holding_method: str
    blocked_method: str
    dur_ns: int
    runner_up_ns: int


@dataclass(frozen=True)
class TopSlice:
    """`wrapper` spans the whole recording, and `longest_single` has the longest other slice."""

    name: str
    total_ns: int
    count: int
    runner_up: str
    runner_up_ns: int
    wrapper: str
    longest_single: str


def cpu_top_thread(recording: Recording) -> TopThread:
    phone = Phone(recording)
    app, other = phone.app(), phone.app()
    first, second = _lookalikes(recording)
    top, runner_up = app.thread(first), other.thread(second)
    span = recording.ms(2000, 3000)
    loads = {phone.probes.main: 70, top: 55, runner_up: 40, app.main: 20, phone.server.main: 10}
    for thread, percent in loads.items():
        for turn in range(40):
            thread.until(recording.start + turn * span // 40 + recording.ms(0, 5))
            thread.run(recording.share(span // 40, percent - 9, percent + 9))
    phone.finish()
    return TopThread(
        top.name,
        top.tid,
        app.name,
        top.cpu_time,
        runner_up.name,
        runner_up.cpu_time,
        phone.probes.main.name,
    )


def _lookalikes(recording: Recording) -> list[str]:
    """Two thread names of which one starts with the other, in either order."""
    name = f"thread-{recording.random.randint(2, 9)}"
    return recording.random.sample([name, f"{name}1"], 2)


def binder(recording: Recording) -> BinderCall:
    phone = Phone(recording)
    app, shell = phone.app(), phone.kernel.spawn("/system/bin/cmd", uid=2000)
    services = [
        (phone.server if name == phone.server.name else phone.kernel.spawn(name, uid=1000), method)
        for name, method in recording.random.sample(SERVICES, 3)
    ]
    slowest, second, third = ((phone.binder_thread(p), method) for p, method in services)
    longest = recording.ms(40, 180)
    plan = [(slowest, longest), (second, recording.share(longest, 55, 75))]
    plan += [(third, recording.ms(0.2, 3)) for _ in range(14)]
    recording.random.shuffle(plan)
    phone.animate(app, recording.start + recording.ms(10, 40), frames=8)
    calls: dict[Thread, Slice] = {}
    for (server, method), dur in plan:
        app.main.wait(recording.ms(5, 30))
        calls[server] = phone.call(app.main, server, method, dur)
    for client in (app.thread("DefaultDispatch"), shell.main):
        client.until(third[0].now + longest)
        phone.call(client, *third, recording.share(longest, 130, 200))
    phone.finish()
    return BinderCall(
        app.name,
        app.pid,
        slowest[0].process.name,
        slowest[1],
        calls[slowest[0]].dur,
        second[0].process.name,
        calls[second[0]].dur,
    )


def lock_contention(recording: Recording) -> Contention:
    phone = Phone(recording)
    app = phone.app()
    holder, other_holder = map(app.thread, _lookalikes(recording))
    blocked, other_blocked = recording.random.sample(
        [app.thread("ImageLoader"), app.thread("Sync")], 2
    )
    (held, wanted), other_methods = (
        [f"{app.name}.{owner}.{method}" for method in methods]
        for owner, *methods in recording.random.sample(LOCKS, 2)
    )
    phone.animate(app, recording.start + recording.ms(10, 40), frames=8)
    blocked.until(app.main.now)
    longest = _contend(phone, blocked, holder, recording.ms(60, 240), held, wanted)
    shorter = [
        _contend(
            phone, other_blocked, other_holder, recording.share(longest, 30, 70), *other_methods
        )
        for _ in range(6)
    ]
    phone.finish()
    return Contention(app.name, blocked.name, holder.name, held, wanted, longest, max(shorter))


def _contend(phone: Phone, blocked: Thread, holder: Thread, dur: int, *methods: str) -> int:
    blocked.wait(phone.recording.ms(20, 60))
    holder.until(blocked.now - MS)
    holder.run(dur)
    return phone.contend(blocked, holder, *methods).dur


def top_slices(recording: Recording) -> TopSlice:
    phone = Phone(recording)
    app = phone.app()
    top, single, frequent = recording.random.sample(SLICES, 3)
    runner_up, total = f"{top}Header", recording.ms(400, 900)
    calls = recording.random.randint(23, 58)
    plan = [(top, recording.share(total // calls, 60, 140)) for _ in range(calls)]
    plan += [(runner_up, recording.share(total // 15, 50, 75)) for _ in range(15)]
    plan += [(single, total * 2 // 5)] + [(frequent, recording.ms(0.1, 0.5)) for _ in range(80)]
    recording.random.shuffle(plan)
    with app.main.slice("ProfilerSession") as wrapper:
        done = [app.main.work(name, dur) for name, dur in plan]
    phone.finish()
    first, second = (sum(s.dur for s in done if s.name == name) for name in (top, runner_up))
    return TopSlice(top, first, calls, runner_up, second, wrapper.name, single)
