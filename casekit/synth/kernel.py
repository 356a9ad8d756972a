"""Processes and threads on simulated CPUs, so that slices and scheduling agree with each other."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from casekit.synth.recording import US, Recording

CPUS = 8
_COMM_LENGTH = 15
_PRIORITY = 120
# sched_switch's prev_state, as kernels since 4.14 number it.
_STATE_CODES = {"S": 1, "D": 2, "R+": 256}


@dataclass(order=True)
class Stint:
    """One stay of a thread on a CPU, and the state in which it left."""

    start: int
    end: int
    cpu: int = field(compare=False)
    thread: "Thread" = field(compare=False)
    leaves: str = field(default="S", compare=False)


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


class Thread:
    """A thread with a clock of its own, `now`, which each thing that it does moves on."""

    def __init__(self, process: Process, tid: int, name: str) -> None:
        self.process, self.tid, self.name = process, tid, name
        self.kernel = process.kernel
        self.recording = self.kernel.recording
        self.now = self.recording.start
        self.usual_cpu = tid % CPUS
        self.stints: list[Stint] = []
        self.slices: list[Slice] = []
        self._states: list[tuple[str, int, int]] = []

    def run(self, dur: int) -> None:
        """Use `dur` of CPU time, after waking up or waiting for a CPU if need be."""
        last = self.stints[-1] if self.stints else None
        on_cpu = last is not None and last.end == self.now
        if last and on_cpu and self.kernel.is_free(last.cpu, last.end, last.end + dur):
            last.end += dur
        else:
            last = self.kernel.book(self, self.now + self.recording.ms(0.01, 0.08), dur)
            if on_cpu:
                self.stints[-1].leaves = "R+"
            elif not self.stints or self.stints[-1].leaves != "R+":
                waking = {"comm": self.name, "pid": self.tid, "prio": _PRIORITY}
                self.recording.ftrace(last.cpu, self.now, 0, sched_waking=waking)
            self.stints.append(last)
            self._pass("R", last.start - self.now)
        self._pass("Running", dur)

    def wait(self, dur: int, state: str = "S") -> None:
        """Leave the CPU: asleep (S), in uninterruptible sleep (D) or preempted (R+)."""
        if self.stints:
            if self.stints[-1].end == self.now:
                self.stints[-1].leaves = state
            self._pass(self.stints[-1].leaves.rstrip("+"), dur)
        else:
            self.now += dur

    def until(self, ts: int) -> None:
        if ts > self.now:
            self.wait(ts - self.now)

    def time_in(self, state: str, start: int, end: int) -> int:
        """Time spent Running, R (woken or preempted), S or D between two moments."""
        return sum(
            max(0, min(end, b) - max(start, a)) for name, a, b in self._states if name == state
        )

    @property
    def cpu_time(self) -> int:
        return sum(stint.end - stint.start for stint in self.stints)

    def event(self, **event: Any) -> int:
        """Write an ftrace event, which a thread can do only while it runs. Returns its time."""
        self.run(4 * US)
        ts = self.now - 2 * US
        self.recording.ftrace(self.stints[-1].cpu, ts, self.tid, **event)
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

    def _pass(self, state: str, dur: int) -> None:
        self._states.append((state, self.now, self.now + dur))
        self.now += dur


class Kernel:
    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.processes: list[Process] = []
        self._cpus: list[list[Stint]] = [[] for _ in range(CPUS)]
        self._last_id = 300

    def next_id(self) -> int:
        self._last_id += self.recording.dice.randint(1, 40)
        return self._last_id

    def spawn(self, name: str, uid: int = 0, kernel_thread: bool = False) -> Process:
        self._last_id += self.recording.dice.randint(20, 400)
        self.processes.append(Process(self, name, uid, kernel_thread))
        return self.processes[-1]

    @property
    def threads(self) -> list[Thread]:
        return [thread for process in self.processes for thread in process.threads]

    def is_free(self, cpu: int, start: int, end: int) -> bool:
        """Whether no stint that begins at `start` or later begins by `end`."""
        stints = self._cpus[cpu]
        after = bisect_left(stints, start, key=lambda stint: stint.start)
        return after == len(stints) or stints[after].start > end

    def book(self, thread: Thread, earliest: int, dur: int) -> Stint:
        """The first gap that is long enough, on the thread's usual CPU if others are no sooner."""
        cpus = [(thread.usual_cpu + offset) % CPUS for offset in range(CPUS)]
        start, cpu = min(((self._gap(c, earliest, dur), c) for c in cpus), key=lambda gap: gap[0])
        stint = Stint(start, start + dur, cpu, thread)
        insort(self._cpus[cpu], stint)
        return stint

    def _gap(self, cpu: int, start: int, dur: int) -> int:
        stints = self._cpus[cpu]
        for index in range(bisect_left(stints, start, key=lambda stint: stint.end), len(stints)):
            if stints[index].start > start + dur:
                break
            start = stints[index].end + US
        return start

    def write_processes(self) -> None:
        tree = self.recording.packet(self.recording.start).process_tree
        for process in self.processes:
            if not process.kernel_thread:
                tree.processes.add(pid=process.pid, ppid=1, uid=process.uid, cmdline=[process.name])
            for thread in process.threads:
                tree.threads.add(tid=thread.tid, tgid=process.pid, name=thread.name)

    def write_schedule(self) -> None:
        for cpu, stints in enumerate(self._cpus):
            idle = (0, f"swapper/{cpu}")
            for stint in stints:
                thread = (stint.thread.tid, stint.thread.name)
                self._switch(cpu, stint.start, idle, 0, thread)
                self._switch(cpu, stint.end, thread, _STATE_CODES[stint.leaves], idle)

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
