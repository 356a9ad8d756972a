"""An Android phone: its system processes, its apps, and what they do when nothing is wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from casekit.synth.kernel import CPUS, Kernel, Process, Slice, Thread
from casekit.synth.recording import MS, Recording

APPS = (
    "com.example.mailbox",
    "com.example.photobook",
    "com.example.stepcounter",
    "com.example.transit",
    "org.example.cookbook",
    "org.example.podcasts",
    "org.example.wallet",
    "net.example.forecast",
    "net.example.notepad",
    "net.example.marketplace",
)
LAUNCHER = "com.android.launcher3"
VSYNC = 16_666_667
_SYSTEM_UID = 1000
_FIRST_APP_UID = 10_100


class Phone:
    """A simulated phone. `ftrace` records its slices, and with `scheduling` its CPUs too."""

    def __init__(self, recording: Recording, ftrace: bool = True, scheduling: bool = True) -> None:
        self.recording = recording
        self.kernel = kernel = Kernel(recording, ftrace and scheduling)
        self.traced_app = "*"
        """The package that the trace's config names."""
        self._ftrace = ftrace
        self._packages = recording.random.sample(APPS, len(APPS))
        self._uids = count(_FIRST_APP_UID)
        self._transactions = count(recording.random.randint(100_000, 900_000))
        self._background = [
            kernel.spawn(name, kernel_thread=True).main for name in ("rcu_preempt", "kworker/u16:2")
        ]
        self.surfaceflinger = kernel.spawn("/system/bin/surfaceflinger", _SYSTEM_UID)
        self.probes = kernel.spawn("/system/bin/traced_probes", 9999)
        self.server = kernel.spawn("system_server", _SYSTEM_UID)
        self.systemui = self.app("com.android.systemui")
        self._background += [self.probes.thread("traced_probes0"), self.server.thread("android.bg")]

    def app(self, package: str | None = None) -> Process:
        """A process of the package given, or else of one that is not running yet."""
        return self.kernel.spawn(package or self._packages.pop(), next(self._uids))

    def binder_thread(self, process: Process) -> Thread:
        return process.thread(f"binder:{process.pid}_{len(process.threads):X}")

    def call(self, client: Thread, server: Thread, method: str, dur: int) -> Slice:
        """A synchronous binder call of `Interface::method`, on which the server spends `dur`."""
        with self.calling(client, server, method) as call:
            server.run(dur)
        return call

    @contextmanager
    def calling(self, client: Thread, server: Thread, method: str) -> Iterator[Slice]:
        """A synchronous binder call. The block is the server's work, and sets the call's `dur`."""
        request, reply = next(self._transactions), next(self._transactions)
        sent = client.event(
            binder_transaction={
                "debug_id": request,
                "target_node": server.process.pid * 7,
                "to_proc": server.process.pid,
                "code": len(method),
                "flags": 0x10,
            }
        )
        call = Slice(method, sent)
        server.wait_for(client)
        server.event(binder_transaction_received={"debug_id": request})
        with server.slice(f"AIDL::java::{method}::server"):
            yield call
        server.event(
            binder_transaction={
                "debug_id": reply,
                "to_proc": client.process.pid,
                "to_thread": client.tid,
                "reply": 1,
            }
        )
        client.wait_for(server)
        call.dur = client.event(binder_transaction_received={"debug_id": reply}) - sent

    def contend(self, blocked: Thread, holder: Thread, *methods: str) -> Slice:
        """Wait for a monitor until `holder` is done. `methods` are those of holder and waiter."""
        held, wanted = (
            f"void {name}(int)({name.split('.')[-2]}.java:{len(name) * 3})" for name in methods
        )
        name = f"monitor contention with owner {holder.name} ({holder.tid}) at {held}"
        with (
            blocked.slice(f"{name} waiters=0 blocking from {wanted}") as wait,
            blocked.slice(f"Lock contention on a monitor lock (owner tid: {holder.tid})"),
        ):
            blocked.wait_for(holder)
        return wait

    def draw(self, ui: Thread, render: Thread, vsync: int, dur: int) -> None:
        """One frame, which takes about `dur` from its UI thread's start to its render's end."""
        with ui.slice(f"Choreographer#doFrame {vsync}"):
            ui.work("animation", dur // 10)
            ui.work("traversal", dur // 2)
        render.wait_for(ui)
        render.work(f"DrawFrames {vsync}", dur * 3 // 10)

    def animate(self, app: Process, start: int, frames: int) -> None:
        """A run of smooth frames."""
        render = app.render_thread
        first = self.recording.random.randint(10_000, 900_000)
        for index in range(frames):
            app.main.until(start + index * VSYNC)
            self.draw(app.main, render, first + index, self.recording.ms(3, 7))

    def finish(self, end: int = 0) -> None:
        """Add background work up to `end` or the last event, and write out the system's state."""
        self._describe()
        self.kernel.write_processes()
        if self.kernel.records_scheduling:
            end = max(end, *(thread.now for thread in self.kernel.threads)) + 20 * MS
            pause = (end - self.recording.start) // 25
            for thread in self._background:
                while thread.now < end:
                    thread.wait(self.recording.share(pause, 50, 150))
                    thread.run(self.recording.ms(0.05, 0.6))
            self.kernel.write_schedule()

    def _describe(self) -> None:
        recording = self.recording
        recording.enable("linux.process_stats")
        recording.enable("android.packages_list")
        if self._ftrace:
            events = ["sched/sched_switch", "sched/sched_waking", "sched/sched_blocked_reason"]
            config = {
                "ftrace_events": events if self.kernel.records_scheduling else [],
                "atrace_categories": ["am", "wm", "view", "gfx", "dalvik", "aidl", "binder_driver"],
                "atrace_apps": [self.traced_app],
            }
            recording.enable("linux.ftrace", ftrace_config=config)
        system = {
            "utsname": {"sysname": "Linux", "release": "5.15.110", "machine": "aarch64"},
            "android_build_fingerprint": "casekit/synthetic/phone:14/UP1A/1:userdebug/test-keys",
            "android_sdk_version": 34,
            "num_cpus": CPUS,
        }
        recording.packet(recording.start, system_info=system)
        packages = recording.packet(recording.start).packages_list.packages
        for process in self.kernel.processes:
            if process.uid >= _FIRST_APP_UID:
                packages.add(name=process.name, uid=process.uid, version_code=1)


class Launch:
    """A cold start. Creating it runs the app up to bindApplication, and `complete` ends it."""

    def __init__(self, phone: Phone, launcher: Process, app: Process) -> None:
        recording = phone.recording
        self._app = app
        manager = phone.binder_thread(phone.server)
        self._logger = phone.server.thread("android.display")
        self._name = f"launchingActivity#{recording.random.randint(3, 60)}"
        phone.animate(launcher, recording.start + recording.ms(20, 60), frames=8)
        manager.until(launcher.main.now)
        self.start = manager.atrace("S", self._name, 0)
        manager.atrace("S", f"launching: {app.name}", 0)
        manager.work(f"Start proc: {app.name}", recording.ms(4, 9))
        app.main.until(manager.now)
        app.main.work("PostFork", recording.ms(3, 8))
        with app.main.slice("ActivityThreadMain"):
            app.main.run(recording.ms(3, 8))
            phone.call(app.main, manager, "IActivityManager::attachApplication", recording.ms(2, 6))
        self.vsync = recording.random.randint(10_000, 900_000)

    def complete(self) -> int:
        """Render the first frame, and return the time at which the start ends."""
        app, logger = self._app, self._logger
        app.render_thread.wait_for(app.main)
        app.render_thread.work(f"DrawFrames {self.vsync}", app.kernel.recording.ms(8, 18))
        logger.until(app.render_thread.now)
        logger.atrace("F", f"launching: {app.name}", 0)
        end = logger.atrace("F", self._name, 0)
        logger.atrace("I", f"{self._name}:completed-cold:{app.name}")
        return end
