# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Making the measurements, in a guest or on this machine, with progress."""

import os
import shlex
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .catalog import COUNTED, LOOP, METRICS, NATIVE, NATIVE_RUNS
from .plan import Job
from .results import CSV, Key, Results, figure

END = "status"
GUEST_SECONDS = 7200
GUEST_BYTES_PER_TIMER = 256
# A run with fewer measurements than this stays in one guest.
JOBS_PER_GUEST = 30
MOST_GUESTS = 2


class Runner:
    def __init__(self, program: Path, output: Path, kernel: str) -> None:
        self.program = program
        self.output = output
        self.kernel = kernel
        self.results = Results()
        self.runs: defaultdict[Key, list[float]] = defaultdict(list)
        self.failures: list[str] = []
        self.started = time.monotonic()
        self.done = self.total = 0
        self.lock = threading.Lock()

    def run(self, jobs: Sequence[Job]) -> None:
        counted = [job for job in jobs if job.mode == COUNTED]
        # Repeats lie far apart, so that one busy spell does not spoil them all.
        native = [job for job in jobs if job.mode == NATIVE] * NATIVE_RUNS
        self.total = len(counted) + len(native)
        if counted:
            self.run_in_guests(counted)
        if native:
            self.follow(native, ["sh", str(self.write_script(native, NATIVE))])

    def run_in_guests(self, jobs: Sequence[Job]) -> None:
        """A count does not depend on the host's load, so guests can run side by side."""
        guests = min(MOST_GUESTS, os.cpu_count() or 1, 1 + len(jobs) // JOBS_PER_GUEST)
        by_size = sorted(jobs, key=lambda job: (job.timers, job.peer)) if guests > 1 else jobs
        shares = [by_size[guest::guests] for guest in range(guests)]
        commands = [self.guest_command(share, f"{COUNTED}-{guest}")
                    for guest, share in enumerate(shares)]
        with ThreadPoolExecutor(guests) as pool:
            list(pool.map(self.follow, shares, commands))

    def write_script(self, jobs: Sequence[Job], name: str) -> Path:
        path = self.output / f"{name}.sh"
        program = shlex.quote(str(self.program))
        path.write_text("".join(f"{program} {job} 2>&1; echo {END} $?\n" for job in jobs))
        return path

    def guest_command(self, jobs: Sequence[Job], name: str) -> list[str]:
        memory = 1024 + max(job.timers for job in jobs) * GUEST_BYTES_PER_TIMER // 2**20
        return ["tests/vm/run", *(["--kernel", self.kernel] if self.kernel else []),
                "--mode", "counted", "--memory", str(memory), "--timeout", str(GUEST_SECONDS),
                "--file", str(self.program),
                "--file", f"{self.write_script(jobs, name)}:/jobs.sh", "sh", "/jobs.sh"]

    def follow(self, jobs: Sequence[Job], command: list[str]) -> None:
        waiting = list(jobs)
        lines: list[str] = []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            for line in process.stdout or ():
                if line.startswith(f"{END} "):
                    with self.lock:
                        self.finish(waiting.pop(0), lines, int(line.split()[1]))
                    lines = []
                else:
                    lines.append(line.strip())
        if process.returncode or waiting:
            self.failures.append(f"{command[0]} ended with status {process.returncode} and "
                                 f"{len(waiting)} measurements to go. {' '.join(lines)}")

    def record(self, job: Job, figures: dict[str, float]) -> None:
        keys = {metric: Key(job.mode, job.peer, metric, job.timers) for metric in figures}
        for metric, key in keys.items():
            self.runs[key].append(figures[metric])
        for metric, key in keys.items():
            if not metric.endswith(LOOP):
                self.results.record(key, self.runs[key],
                                    self.runs[key._replace(metric=metric + LOOP)])

    def finish(self, job: Job, lines: list[str], status: int) -> None:
        """Figures count only if the right timers fired."""
        if status:
            complaints = [line for line in lines
                          if line.split(" ")[0].removesuffix(LOOP) not in METRICS]
            summary = f"FAILED with status {status}: {'; '.join(complaints)}"
            self.failures.append(f"{job} {summary}")
        else:
            figures = {metric: float(value) for metric, value in map(str.split, lines)}
            self.record(job, figures)
            # So that an interrupted run keeps what it has.
            self.results.save(self.output / CSV)
            summary = ", ".join(f"{metric} {figure(value)}" for metric, value in figures.items())
        self.done += 1
        minutes, seconds = divmod(int(time.monotonic() - self.started), 60)
        print(f"[{self.done}/{self.total} {minutes}:{seconds:02}] {job}: {summary}",
              file=sys.stderr, flush=True)
