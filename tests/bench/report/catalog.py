# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What can be measured: the peers, the workloads and their figures."""

from dataclasses import dataclass

COUNTED, NATIVE = "counted", "native"
MODES = (COUNTED, NATIVE)
SIZES = (10**3, 10**4, 10**5, 10**6, 10**7)


@dataclass(frozen=True)
class Peer:
    name: str
    colour: str
    most_timers: int = 10**6
    needs_module: bool = False


PEERS = {peer.name: peer for peer in (
    Peer("ktwheel-keyed", "#0b5cad", 10**7, needs_module=True),
    Peer("ktwheel-object", "#00897b", 10**7, needs_module=True),
    Peer("ktwheel-many", "#5e35b1", needs_module=True),
    Peer("ktwheel-user-keyed", "#64a8e8"),
    Peer("ktwheel-user-object", "#4fc3a1"),
    # A descriptor and a kilobyte of kernel memory for each timer.
    Peer("timerfd", "#c62828", 10**5),
    # Each update or removal walks the list of all timeouts.
    Peer("io_uring", "#d81b8c", 10**4),
    Peer("libev", "#ef6c00"),
    Peer("libev-lazy", "#e0a800"),
    Peer("libuv", "#7cb342"),
    Peer("libevent", "#8d5a3c"),
    Peer("rbtree", "#222222"),
    Peer("heap", "#707070"),
    Peer("wheel60", "#b0b0b0"),
)}


def most_timers(peer: str, scenario: str) -> int:
    # With more, io_uring cannot refresh them as fast as they fall due.
    return 10**3 if (peer, scenario) == ("io_uring", "keepalive") else PEERS[peer].most_timers


@dataclass(frozen=True)
class Scenario:
    """One run of the measuring program, and where a full benchmark runs it."""

    name: str
    workloads: tuple[str, ...]
    sizes: tuple[int, ...]
    peers: tuple[str, ...] = tuple(PEERS)
    native_runs: int = 1


CROWD_PEERS = ("ktwheel-object", "ktwheel-user-object", "libev", "libev-lazy")
GROWING_PEERS = ("ktwheel-keyed", "ktwheel-object", "ktwheel-user-keyed", "libev")

SCENARIOS = {scenario.name: scenario for scenario in (
    Scenario("fill", ("add", "memory", "expiry"), SIZES, native_runs=3),
    # It takes the best of several passes itself.
    Scenario("change", ("refresh", "cancel"), SIZES),
    Scenario("keepalive", ("keepalive",), (10**5,)),
    Scenario("lateness", ("lateness",), (10**4,)),
    Scenario("growth", ("growth",), (10**6,), GROWING_PEERS),
    Scenario("slot", ("slot",), (10**6,), CROWD_PEERS),
    Scenario("unread", ("unread",), (10**6,), ("ktwheel-object",)),
    Scenario("pushback", ("pushback",), (10**6,), CROWD_PEERS),
    Scenario("echo", ("echo",), (10**3,)),
)}

WORKLOADS = {workload: scenario for scenario in SCENARIOS.values()
             for workload in scenario.workloads}


@dataclass(frozen=True)
class Metric:
    scenario: str
    title: str
    # Empty for a cost, whose unit depends on the mode.
    unit: str = ""


METRICS = {
    "add": Metric("fill", "add"),
    "first-start": Metric("fill", "first start"),
    "expiry": Metric("fill", "expiry"),
    "user-bytes": Metric("fill", "in the process", "bytes"),
    "kernel-bytes": Metric("fill", "in the kernel", "bytes"),
    "refresh": Metric("change", "refresh"),
    "refresh-2-threads": Metric("change", "refresh, two threads"),
    "cancel": Metric("change", "add + cancel"),
    "steady": Metric("keepalive", "per refresh"),
    "wakeups": Metric("keepalive", "wake-ups", "per second"),
    "syscalls": Metric("keepalive", "system calls", "per second"),
    "late-p50": Metric("lateness", "median", "µs"),
    "late-p99": Metric("lateness", "99th percentile", "µs"),
    "late-worst": Metric("lateness", "worst", "µs"),
    "longest-add": Metric("growth", "longest add"),
    "late-cascade": Metric("slot", "cascade", "µs"),
    "late-neighbour": Metric("slot", "neighbour, dispatched", "µs"),
    "late-unread": Metric("unread", "neighbour, unread", "µs"),
    "late-pushback": Metric("pushback", "pushed back", "µs"),
    "echo": Metric("echo", "server, per message"),
}


def unit_of(metric: str, mode: str) -> str:
    return METRICS[metric].unit or ("instructions" if mode == COUNTED else "ns")
