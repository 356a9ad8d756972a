"""Two apps that stop responding, for different reasons."""

import uuid
from dataclasses import dataclass

from casekit.synth.kernel import Process, Thread
from casekit.synth.phone import Phone
from casekit.synth.recording import Recording

# Android's own wording for each type that the stdlib tells apart, and the wait in seconds.
SUBJECTS = {
    "INPUT_DISPATCHING_TIMEOUT": (
        "Input dispatching timed out (5c1e7a2 {app}/{app}.MainActivity (server) is not "
        "responding. Waited 5001ms for MotionEvent)",
        5,
    ),
    "EXECUTING_SERVICE": ("executing service {app}/.SyncService", 20),
    "BROADCAST_OF_INTENT": (
        "Broadcast of Intent {{ act=android.intent.action.TIME_SET flg=0x10000010 "
        "cmp={app}/.ClockReceiver }}",
        10,
    ),
    "BIND_APPLICATION": (
        "Process ProcessRecord{{8d41f0b {pid}:{app}/u0a101}} failed to complete startup",
        15,
    ),
    "INPUT_DISPATCHING_TIMEOUT_NO_FOCUSED_WINDOW": (
        "Input dispatching timed out (ActivityRecord{{3b9d2e4 u0 {app}/.MainActivity t41}} "
        "does not have a focused window)",
        5,
    ),
    "START_FOREGROUND_SERVICE": (
        "Context.startForegroundService() did not then call Service.startForeground(): "
        "ServiceRecord{{71aa03c u0 {app}/.UploadService}}",
        30,
    ),
    "CONTENT_PROVIDER_NOT_RESPONDING": ("ContentProvider not responding", 20),
    "GPU_HANG": (
        "App requested: Buffer processing hung up due to stuck fence. Indicates GPU hang",
        4,
    ),
    "JOB_SERVICE_START": ("No response to onStartJob", 8),
    "FOREGROUND_SHORT_SERVICE_TIMEOUT": (
        "A foreground service of FOREGROUND_SERVICE_TYPE_SHORT_SERVICE did not stop within a "
        "timeout: ComponentInfo{{{app}/{app}.ExportService}}",
        10,
    ),
    "JOB_SERVICE_STOP": ("No response to onStopJob", 8),
    "APP_TRIGGERED": ("App requested: watchdog saw no heartbeat", 5),
    "JOB_SERVICE_BIND": ("Timed out while trying to bind", 18),
    "FOREGROUND_SERVICE_TIMEOUT": (
        "A foreground service of type dataSync did not stop within its timeout: "
        "ComponentInfo{{{app}/{app}.BackupService}}",
        10,
    ),
    "JOB_SERVICE_NOTIFICATION_NOT_PROVIDED": ("required notification not provided", 10),
    "UNKNOWN_ANR_TYPE": ("Timed out waiting for the wallpaper engine to attach", 10),
}
_STALLS = ("FutureTask#get", "SQLiteConnection#execute", "Socket#connect", "CountDownLatch#await")


@dataclass(frozen=True)
class Anr:
    process: str
    pid: int
    type: str
    subject: str


@dataclass(frozen=True)
class Anrs:
    """`bystander` stalls for a while too, but not for long enough."""

    anrs: tuple[Anr, ...]
    bystander: str


def anr(recording: Recording) -> Anrs:
    phone = Phone(recording)
    reporter = phone.server.thread("AnrConsumer")
    # Neighbours in the table, so that any eight seeds in a row give all of the types.
    types = list(SUBJECTS)
    first = (recording.seed - 1) * 2 % len(types)
    anrs = tuple(_hang(phone, phone.app(), reporter, type_) for type_ in types[first : first + 2])
    bystander = phone.app(f"{anrs[0].process}lite")
    phone.animate(bystander, recording.start + recording.ms(50, 400), frames=6)
    with bystander.main.slice("SharedPreferences#commit"):
        bystander.main.wait(recording.ms(1200, 2400), "D")
    phone.finish()
    return Anrs(anrs, bystander.name)


def _hang(phone: Phone, app: Process, reporter: Thread, type_: str) -> Anr:
    recording = phone.recording
    wording, seconds = SUBJECTS[type_]
    subject = wording.format(app=app.name, pid=app.pid)
    phone.animate(app, reporter.now + recording.ms(100, 900), frames=6)
    deadline = app.main.now + recording.ms(seconds * 1000, seconds * 1000 + 30)
    with app.main.slice(recording.random.choice(_STALLS)):
        app.main.until(deadline + recording.ms(500, 1500))
    reporter.until(deadline)
    error_id = uuid.UUID(int=recording.random.getrandbits(128), version=4)
    with reporter.slice("appNotResponding"):
        reporter.atrace("C", f"ErrorId:{app.name} {app.pid}#{error_id}", 1)
        reporter.atrace("C", f"Subject(for ErrorId {error_id}):{subject}", 1)
        reporter.work("dumpStackTraces", recording.ms(150, 400))
    return Anr(app.name, app.pid, type_, subject)
