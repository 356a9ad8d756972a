"""GPU work on a Linux desktop, with nothing of Android in the trace."""

from dataclasses import dataclass

from casekit.synth.kernel import Kernel
from casekit.synth.recording import Recording

PROGRAMS = ("/opt/example/terrain_viewer", "/opt/example/voxel_editor", "/opt/example/flight_sim")
_STAGES = ("Shadow pass", "Geometry pass", "Lighting pass", "Particle update")
_QUEUES = ("Graphics queue", "Compute queue")
_FRAMES = 60
_SEQUENCE = 2


@dataclass(frozen=True)
class GpuLoad:
    """`busy_ns` counts overlapping work once, and `summed_ns` twice.

    `window_ns` runs from the first GPU work to the last, and `busy_percent` is a share of it.
    """

    process: str
    busy_ns: int
    summed_ns: int
    window_ns: int
    busy_percent: float
    gpu_bound: bool


def desktop_gpu(recording: Recording) -> GpuLoad:
    return _render(recording, recording.random.randint(60, 72))


def gpu_busy(recording: Recording) -> GpuLoad:
    """Odd seeds starve the GPU, and even seeds saturate it."""
    low, high = (18, 42) if recording.seed % 2 else (91, 96)
    return _render(recording, recording.random.randint(low, high))


def _render(recording: Recording, percent: int) -> GpuLoad:
    kernel = Kernel(recording)
    program = kernel.spawn(recording.random.choice(PROGRAMS), uid=1000)
    _describe(recording, program.pid)
    cpu, period = program.main, recording.ms(14, 24)
    busy = summed = first = last = 0
    for frame in range(_FRAMES):
        cpu.until(recording.start + frame * period)
        with cpu.slice("Frame"):
            cpu.work("UpdateScene", period * (85 if percent < 50 else 30) // 100)
            cpu.work("vkQueueSubmit", recording.ms(0.1, 0.3))
        third = recording.share(period, percent - 2, percent + 2) // 3
        start = max(cpu.now, last)
        for index in range(3):
            _stage(recording, start + index * third, third, queue=0, stage=index)
        # Compute work runs beside the graphics work, so a sum of durations overstates the load.
        _stage(recording, start + third, third, queue=1, stage=3)
        first, last = first or start, start + 3 * third
        busy, summed = busy + 3 * third, summed + 4 * third
    kernel.write_processes()
    kernel.write_schedule()
    share = 100 * busy / (last - first)
    return GpuLoad(program.name, busy, summed, last - first, round(share, 2), share > 80)


def _describe(recording: Recording, pid: int) -> None:
    recording.enable("gpu.renderstages")
    recording.enable("linux.process_stats")
    events = ["sched/sched_switch", "sched/sched_waking", "ftrace/print"]
    recording.enable("linux.ftrace", ftrace_config={"ftrace_events": events})
    machine = {"sysname": "Linux", "release": "6.8.0", "machine": "x86_64"}
    recording.packet(recording.start, system_info={"utsname": machine})
    names = [{"iid": iid, "name": name} for iid, name in enumerate(_QUEUES + _STAGES, 1)]
    context = {"iid": 1, "pid": pid, "api": "VULKAN"}
    interned = {"gpu_specifications": names, "graphics_contexts": [context]}
    recording.packet(recording.start, _SEQUENCE, sequence_flags=1, interned_data=interned)


def _stage(recording: Recording, ts: int, dur: int, queue: int, stage: int) -> None:
    event = {
        "event_id": ts + queue,
        "duration": dur,
        "hw_queue_iid": 1 + queue,
        "stage_iid": 1 + len(_QUEUES) + stage,
        "context": 1,
    }
    recording.packet(ts, _SEQUENCE, gpu_render_stage_event=event)
