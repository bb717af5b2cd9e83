# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Choosing the measurements of a run."""

import os
import resource
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .catalog import COUNTED, LIMITERS, NATIVE, PEERS, SCENARIOS, USUAL_TIMERS, WORKLOADS, Scenario

SMOKE_TIMERS = 32
SPARE_DESCRIPTORS = 2048


class Job(NamedTuple):
    """The arguments of the measuring program."""

    mode: str
    peer: str
    scenario: str
    timers: int

    def __str__(self) -> str:
        return " ".join(map(str, self))


def module_is_loaded() -> bool:
    return os.access("/dev/ktwheel", os.R_OK | os.W_OK)


def default_modes() -> list[str]:
    return [NATIVE] if module_is_loaded() else [COUNTED, NATIVE]


def is_peer_of_its_scenario(job: Job) -> bool:
    return (job.peer in SCENARIOS["lease-claim"].counted_peers) == job.scenario.startswith("lease-")


def obstacle(job: Job) -> str:
    """Why a measurement cannot be made here, if it cannot."""
    most = PEERS[job.peer].most_timers
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if PEERS[job.peer].limiter != job.scenario.startswith("limit-"):
        return f"{job.peer} is not a peer of {job.scenario}"
    if job.timers > most:
        return f"{job.peer} stops at {most:,} timers"
    if not is_peer_of_its_scenario(job):
        return f"{job.peer} is not a peer of {job.scenario}"
    if job.mode == NATIVE and SCENARIOS[job.scenario].guest_only:
        return f"{job.scenario} runs only in a guest"
    if job.mode == NATIVE and PEERS[job.peer].needs_module and not module_is_loaded():
        return f"{job.peer} is timed natively only where /dev/ktwheel can be opened"
    if job.mode == NATIVE and job.peer == "timerfd" and \
            job.timers + SPARE_DESCRIPTORS > descriptors:
        return f"timerfd is limited natively to {descriptors:,} descriptors"
    return ""


def usual_peers(mode: str, scenario: Scenario) -> Sequence[str]:
    if mode == COUNTED:
        return scenario.counted_peers
    if scenario.native_peers and module_is_loaded():
        return [*scenario.native_peers,
                *(name for name in scenario.counted_peers if PEERS[name].needs_module)]
    return scenario.native_peers


def usual_jobs(mode: str, scenario: Scenario, peers: Sequence[str],
               sizes: Sequence[int]) -> Iterator[Job]:
    for name in peers or usual_peers(mode, scenario):
        capped = {min(size, PEERS[name].most_timers)
                  for size in scenario.sizes or [USUAL_TIMERS[mode]]}
        for timers in sizes or sorted(capped):
            yield Job(mode, name, scenario.name, timers)


def benchmark_jobs(modes: Sequence[str], workloads: Sequence[str], peers: Sequence[str],
                   sizes: Sequence[int]) -> list[Job]:
    """An empty choice means the usual ones."""
    scenarios = dict.fromkeys(scenario for name in workloads for scenario in WORKLOADS[name])
    return [job for mode in modes for name in scenarios or SCENARIOS
            for job in usual_jobs(mode, SCENARIOS[name], peers, sizes)]


def smoke_jobs(modes: Sequence[str]) -> list[Job]:
    """Every scenario and every peer. Waiting is free only in the guest, so most run there."""
    jobs: list[Job] = []
    if COUNTED in modes:
        for scenario in SCENARIOS.values():
            # Between them, these three add, free, set and refresh.
            if scenario.name in ("churn", "retransmit", "keepalive-random"):
                peers = [name for name in PEERS if name not in LIMITERS]
            else:
                peers = list(LIMITERS if scenario.name == "limit-late"
                             else scenario.counted_peers[:1])
            jobs += usual_jobs(COUNTED, scenario, peers, [SMOKE_TIMERS])
    if NATIVE in modes:
        jobs.append(Job(NATIVE, "user-object", "fill-ordered", SMOKE_TIMERS))
    return list(filter(is_peer_of_its_scenario, jobs))
