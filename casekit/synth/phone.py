"""An Android phone: its system processes, its apps, and what they do when nothing is wrong."""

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
VSYNC = 16_666_667
_SYSTEM_UID = 1000
_FIRST_APP_UID = 10_100


class Phone:
    """With `ftrace` off, the trace has processes but neither scheduling nor slices."""

    def __init__(self, recording: Recording, ftrace: bool = True) -> None:
        self.recording = recording
        self.kernel = kernel = Kernel(recording)
        self._ftrace = ftrace
        self._packages = recording.dice.sample(APPS, len(APPS))
        self._uids = count(_FIRST_APP_UID)
        self._transactions = count(recording.dice.randint(100_000, 900_000))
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
        server.until(client.now)
        server.event(binder_transaction_received={"debug_id": request})
        server.work(f"AIDL::java::{method}::server", dur)
        server.event(
            binder_transaction={
                "debug_id": reply,
                "to_proc": client.process.pid,
                "to_thread": client.tid,
                "reply": 1,
            }
        )
        client.until(server.now)
        received = client.event(binder_transaction_received={"debug_id": reply})
        return Slice(method, sent, received - sent)

    def draw(self, ui: Thread, render: Thread, vsync: int, dur: int) -> None:
        """One frame, which takes about `dur` from its UI thread's start to its render's end."""
        with ui.slice(f"Choreographer#doFrame {vsync}"):
            ui.work("animation", dur // 10)
            ui.work("traversal", dur // 2)
        render.until(ui.now)
        render.work(f"DrawFrames {vsync}", dur * 3 // 10)

    def animate(self, app: Process, start: int, frames: int) -> None:
        """A run of smooth frames."""
        render = app.thread("RenderThread")
        first = self.recording.dice.randint(10_000, 900_000)
        for index in range(frames):
            app.main.until(start + index * VSYNC)
            self.draw(app.main, render, first + index, self.recording.ms(3, 7))

    def finish(self, end: int = 0) -> None:
        """Add background work up to `end` or the last event, and write out the system's state."""
        self._describe()
        self.kernel.write_processes()
        if self._ftrace:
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
            config = {
                "ftrace_events": ["sched/sched_switch", "sched/sched_waking"],
                "atrace_categories": ["am", "wm", "view", "gfx", "dalvik", "aidl", "binder_driver"],
                "atrace_apps": ["*"],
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
