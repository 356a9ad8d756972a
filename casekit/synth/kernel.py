"""Processes and threads on simulated CPUs, so that slices and scheduling agree with each other."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from casekit.synth.recording import US, Recording

CPUS = 8
_COMM_LENGTH = 15
_PRIORITY = 120
# sched_switch's prev_state, as kernels since 4.14 number it.
_STATE_CODES = {"S": 1, "D": 2, "R+": 256}


@dataclass(order=True)
class CpuRun:
    """One period of a thread on a CPU, and the state in which it left."""

    start: int
    end: int
    cpu: int = field(compare=False)
    thread: "Thread" = field(compare=False)
    end_state: str = field(default="S", compare=False)


@dataclass
class Slice:
    name: str
    start: int
    dur: int = 0


class Process:
    def __init__(self, kernel: "Kernel", name: str, uid: int, kernel_thread: bool) -> None:
        self.kernel, self.name, self.uid, self.kernel_thread = kernel, name, uid, kernel_thread
        self.threads: list[Thread] = []
        # Android names an app's main thread by the end of its package, Linux by a file's start.
        base = name.rpartition("/")[2] if name.startswith("/") else name[-_COMM_LENGTH:]
        self.main = self.thread(base)
        self.pid = self.main.tid

    def thread(self, name: str) -> "Thread":
        self.threads.append(Thread(self, self.kernel.next_id(), name[:_COMM_LENGTH]))
        return self.threads[-1]

    @cached_property
    def render_thread(self) -> "Thread":
        return self.thread("RenderThread")


class Thread:
    """A simulated thread. Each action advances its own clock, `now`."""

    def __init__(self, process: Process, tid: int, name: str) -> None:
        self.process, self.tid, self.name = process, tid, name
        self.kernel = process.kernel
        self.recording = self.kernel.recording
        self.now = self.recording.start
        self.usual_cpu = tid % CPUS
        self.runs: list[CpuRun] = []
        self.slices: list[Slice] = []
        self._states: list[tuple[str, int, int]] = []
        self._waker: Thread | None = None

    def run(self, dur: int, delay: int = 0) -> None:
        """Use `dur` of CPU time. A thread that is off the CPU first waits `delay` for one."""
        last = self.runs[-1] if self.runs else None
        on_cpu = last is not None and last.end == self.now
        if last and on_cpu and self.kernel.is_free(last.cpu, last.end, last.end + dur):
            last.end += dur
        else:
            last = self.kernel.schedule(self, self.now + delay + self.recording.ms(0.01, 0.08), dur)
            if on_cpu:
                self.runs[-1].end_state = "R+"
            elif not self.runs or self.runs[-1].end_state != "R+":
                self._wake_up(last.cpu)
            self.runs.append(last)
            self._pass("R", last.start - self.now)
        self._pass("Running", dur)

    def wait(self, dur: int, state: str = "S") -> None:
        """Leave the CPU: asleep (S), in uninterruptible sleep (D) or preempted (R+)."""
        if self.runs:
            if self.runs[-1].end == self.now:
                self.runs[-1].end_state = state
            self._pass(self.runs[-1].end_state.rstrip("+"), dur)
        else:
            self.now += dur

    def until(self, ts: int) -> None:
        if ts > self.now:
            self.wait(ts - self.now)

    def wait_for(self, other: "Thread") -> None:
        """Sleep until `other` has done its work so far and wakes this thread."""
        if other.now > self.now:
            self.until(other.now)
            self._waker = other

    def time_in(self, state: str, start: int, end: int) -> int:
        """Time spent Running, R (woken or preempted), S or D between two moments."""
        return sum(
            max(0, min(end, b) - max(start, a)) for name, a, b in self._states if name == state
        )

    @property
    def cpu_time(self) -> int:
        return sum(run.end - run.start for run in self.runs)

    def event(self, **event: Any) -> int:
        """Write an ftrace event, which a thread can do only while it runs. Returns its time."""
        self.run(4 * US)
        ts = self.now - 2 * US
        self.recording.ftrace(self.runs[-1].cpu, ts, self.tid, **event)
        return ts

    def atrace(self, phase: str, *fields: object) -> int:
        text = "|".join(map(str, (phase, self.process.pid, *fields)))
        return self.event(print={"buf": f"{text}\n"})

    @contextmanager
    def slice(self, name: str) -> Iterator[Slice]:
        """The slice's `dur` is set when the block ends."""
        opened = Slice(name, self.atrace("B", name))
        self.slices.append(opened)
        yield opened
        opened.dur = self.atrace("E") - opened.start

    def work(self, name: str, dur: int) -> Slice:
        """A slice that is spent on the CPU."""
        with self.slice(name) as done:
            self.run(dur)
        return done

    def _wake_up(self, cpu: int) -> None:
        """Write the events of a wake-up: by another thread, or else by an interrupt while idle."""
        waker, self._waker = self._waker, None
        if not self.kernel.records_scheduling:
            return
        cpu, tid = (waker.runs[-1].cpu, waker.tid) if waker else (cpu, 0)
        waking = {"comm": self.name, "pid": self.tid, "prio": _PRIORITY}
        self.recording.ftrace(cpu, self.now, tid, sched_waking=waking)
        if self.runs and self.runs[-1].end_state == "D":
            reason = {"pid": self.tid, "io_wait": 1}
            self.recording.ftrace(cpu, self.now, tid, sched_blocked_reason=reason)

    def _pass(self, state: str, dur: int) -> None:
        self._states.append((state, self.now, self.now + dur))
        self.now += dur


class Kernel:
    def __init__(self, recording: Recording, records_scheduling: bool = True) -> None:
        self.recording = recording
        self.records_scheduling = records_scheduling
        self.processes: list[Process] = []
        self._cpus: list[list[CpuRun]] = [[] for _ in range(CPUS)]
        self._last_id = 300

    def next_id(self) -> int:
        self._last_id += self.recording.random.randint(1, 40)
        return self._last_id

    def spawn(self, name: str, uid: int = 0, kernel_thread: bool = False) -> Process:
        self._last_id += self.recording.random.randint(20, 400)
        self.processes.append(Process(self, name, uid, kernel_thread))
        return self.processes[-1]

    @property
    def threads(self) -> list[Thread]:
        return [thread for process in self.processes for thread in process.threads]

    def is_free(self, cpu: int, start: int, end: int) -> bool:
        """Whether no run begins on the CPU between `start` and `end`."""
        runs = self._cpus[cpu]
        after = bisect_left(runs, start, key=lambda run: run.start)
        return after == len(runs) or runs[after].start > end

    def schedule(self, thread: Thread, earliest: int, dur: int) -> CpuRun:
        """Take the first gap that is long enough. The thread's usual CPU wins a tie."""
        cpus = [(thread.usual_cpu + offset) % CPUS for offset in range(CPUS)]
        start, cpu = min(((self._gap(c, earliest, dur), c) for c in cpus), key=lambda gap: gap[0])
        run = CpuRun(start, start + dur, cpu, thread)
        insort(self._cpus[cpu], run)
        return run

    def _gap(self, cpu: int, start: int, dur: int) -> int:
        runs = self._cpus[cpu]
        for index in range(bisect_left(runs, start, key=lambda run: run.end), len(runs)):
            if runs[index].start > start + dur:
                break
            start = runs[index].end + US
        return start

    def write_processes(self) -> None:
        tree = self.recording.packet(self.recording.start).process_tree
        for process in self.processes:
            if not process.kernel_thread:
                tree.processes.add(pid=process.pid, ppid=1, uid=process.uid, cmdline=[process.name])
            for thread in process.threads:
                tree.threads.add(tid=thread.tid, tgid=process.pid, name=thread.name)

    def write_schedule(self) -> None:
        for cpu, runs in enumerate(self._cpus):
            idle = (0, f"swapper/{cpu}")
            for run in runs:
                thread = (run.thread.tid, run.thread.name)
                self._switch(cpu, run.start, idle, 0, thread)
                self._switch(cpu, run.end, thread, _STATE_CODES[run.end_state], idle)

    def _switch(
        self, cpu: int, ts: int, old: tuple[int, str], state: int, new: tuple[int, str]
    ) -> None:
        switch = {
            "prev_pid": old[0],
            "prev_comm": old[1],
            "prev_prio": _PRIORITY,
            "prev_state": state,
            "next_pid": new[0],
            "next_comm": new[1],
            "next_prio": _PRIORITY,
        }
        self.recording.ftrace(cpu, ts, old[0], sched_switch=switch)
