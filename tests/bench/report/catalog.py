# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What can be measured: the peers, the workloads and their figures."""

from dataclasses import dataclass

COUNTED, NATIVE = "counted", "native"
MODES = (COUNTED, NATIVE)
MILLION = 10**6
# The sizes of the server workloads. Caches matter natively, and most at the larger size.
USUAL_TIMERS = {COUNTED: 10**5, NATIVE: MILLION}
NATIVE_RUNS = 3
# Endings of a metric's name: the cost of the loop with no timers, and the range of repeated runs.
LOOP, SPREAD = "-loop", "-spread"


@dataclass(frozen=True)
class Peer:
    name: str
    title: str
    most_timers: int = 10**7
    needs_module: bool = False
    # It puts time limits on requests, and is measured on nothing else.
    limiter: bool = False


PEERS = {peer.name: peer for peer in (
    Peer("array", "ktwheel arrays", needs_module=True),
    Peer("user-array", "ktwheel arrays, user engine"),
    Peer("object", "ktwheel objects", needs_module=True),
    Peer("user-object", "ktwheel objects, user engine"),
    Peer("libev", "libev"),
    Peer("wheel", "bare wheel"),
    Peer("leases", "ktwheel leases", needs_module=True),
    Peer("shared-heap", "shared heap"),
    Peer("keyed", "ktwheel keyed", needs_module=True),
    Peer("user-keyed", "ktwheel keyed, user engine"),
    # A descriptor and a kilobyte of kernel memory for each timer.
    Peer("timerfd", "timerfd", 10**5),
    # Each timer counts against the limit on pending signals.
    Peer("posix-timer", "timer_settime", 10**3),
    Peer("limit", "ktwheel limits", needs_module=True, limiter=True),
    Peer("user-limit", "ktwheel limits, user engine", limiter=True),
    Peer("lazy-timer", "lazy POSIX timer", limiter=True),
    Peer("ticker", "ticker thread", limiter=True),
    Peer("clock", "reading the clock", limiter=True),
)}


@dataclass(frozen=True)
class Scenario:
    """One run of the measuring program, and where a full benchmark runs it."""

    name: str
    counted_peers: tuple[str, ...]
    native_peers: tuple[str, ...] = ()
    # Empty for USUAL_TIMERS.
    sizes: tuple[int, ...] = ()
    # It changes the machine's settings, or takes over its CPU.
    guest_only: bool = False


# They keep leases that processes share, and are measured on nothing else.
LESSORS = ("leases", "shared-heap")
SERVERS = ("array", "object", "libev", "wheel", "keyed", "timerfd")
NATIVE_SERVERS = ("user-array", "user-object", "libev", "wheel")
BOTH_ENGINES = ("object", "user-object")
LIMITERS = tuple(peer.name for peer in PEERS.values() if peer.limiter)

SCENARIOS = {scenario.name: scenario for scenario in (
    Scenario("fill-ordered", SERVERS, NATIVE_SERVERS),
    Scenario("fill-random", SERVERS, NATIVE_SERVERS),
    Scenario("keepalive-ordered", SERVERS, NATIVE_SERVERS),
    Scenario("keepalive-random", SERVERS, (*NATIVE_SERVERS, "user-keyed")),
    Scenario("request", SERVERS, NATIVE_SERVERS),
    Scenario("retransmit", SERVERS, NATIVE_SERVERS),
    Scenario("churn", SERVERS, NATIVE_SERVERS),
    Scenario("start-stop", SERVERS),
    Scenario("deadline", ("array", "posix-timer"), sizes=(1,)),
    Scenario("restart", ("array", "libev"), sizes=(MILLION,)),
    Scenario("idle", ("array", "keyed"), sizes=(1000,)),
    Scenario("pacing", ("array", "user-array", "timerfd"), sizes=(100,)),
    Scenario("threads", (), ("user-array", "wheel"), sizes=(MILLION,)),
    Scenario("scale", ("object", "keyed"), sizes=(10**4, 10**7)),
    Scenario("lease-renew", LESSORS, guest_only=True),
    Scenario("lease-claim", LESSORS, guest_only=True),
    Scenario("lease-wake", LESSORS, sizes=(1000,), guest_only=True),
    Scenario("cascade", BOTH_ENGINES, sizes=(MILLION,)),
    Scenario("pushback", BOTH_ENGINES, sizes=(MILLION,)),
    Scenario("polled-pushback", BOTH_ENGINES, sizes=(MILLION,)),
    Scenario("realtime", (*BOTH_ENGINES, "timerfd"), sizes=(5000,), guest_only=True),
    Scenario("weighted", (*BOTH_ENGINES, "timerfd"), sizes=(10**5,), guest_only=True),
    # A second's worth of ticks on each of 32 wheels.
    Scenario("bystander", (*BOTH_ENGINES, "timerfd"), sizes=(320_000,), guest_only=True),
    # The size is a number of threads, or of samples.
    Scenario("limit-cost", LIMITERS, sizes=(1,)),
    Scenario("limit-threads", LIMITERS, sizes=(64,), guest_only=True),
    Scenario("limit-late", LIMITERS, sizes=(1000,)),
    Scenario("limit-cpu", ("limit", "user-limit", "lazy-timer"), sizes=(100,)),
    Scenario("fine-read", ("array", "timerfd"), sizes=(1000,)),
    Scenario("fine-keepalive", ("array",)),
)}


@dataclass(frozen=True)
class Metric:
    scenario: str
    title: str
    # Empty for a cost, whose unit depends on the mode.
    unit: str = ""


SERVER_METRICS = {
    "add": Metric("fill-ordered", "add"),
    "keepalive-ordered": Metric("keepalive-ordered", "keep-alive, in order"),
    "keepalive-random": Metric("keepalive-random", "keep-alive, random"),
    "request": Metric("request", "request"),
    "retransmit": Metric("retransmit", "retransmit"),
    "churn": Metric("churn", "churn"),
    "expiry-ordered": Metric("fill-ordered", "expiry, in order"),
    "expiry-random": Metric("fill-random", "expiry, random"),
}

SCALE_METRICS = {
    "scale-add": Metric("scale", "add"),
    "scale-refresh": Metric("scale", "refresh"),
    "scale-start-stop": Metric("scale", "start + stop"),
    "scale-expiry": Metric("scale", "expiry"),
}

COSTS = {
    **SERVER_METRICS,
    "start-stop": Metric("start-stop", "start + stop"),
    "deadline": Metric("deadline", "arm + disarm"),
}

LIMIT_COSTS = {
    "limit-50us": Metric("limit-cost", "50 µs"),
    "limit-200us": Metric("limit-cost", "200 µs"),
    "limit-20ms": Metric("limit-cost", "20 ms"),
    "limit-set-clear": Metric("limit-cost", "set + clear alone"),
    "limit-threads": Metric("limit-threads", "64 threads"),
}

LIMIT_LATENESS = {
    "limit-late-median": Metric("limit-late", "median", "µs"),
    "limit-late-99": Metric("limit-late", "99th percentile", "µs"),
    "limit-cpu": Metric("limit-cpu", "CPU time, worst", "µs"),
}

METRICS = {
    **LIMIT_COSTS,
    **LIMIT_LATENESS,
    "fine-read": Metric("fine-read", "a read's lateness", "µs"),
    "fine-interrupts": Metric("fine-keepalive", "interrupts", "per second"),
    **COSTS,
    **{f"{name}-calls": Metric(metric.scenario, metric.title, "calls per 1,000 changes")
       for name, metric in COSTS.items()},
    **SCALE_METRICS,
    "bytes": Metric("fill-ordered", "bytes per timer", "bytes"),
    "wakeups": Metric("keepalive-random", "wake-ups", "per second"),
    "restart": Metric("restart", "restart"),
    "idle-read": Metric("idle", "read or dispatch"),
    "idle-timeout": Metric("idle", "next timeout"),
    "pacing-rate": Metric("pacing", "% of the rate", "%"),
    "pacing-median": Metric("pacing", "µs late, median", "µs"),
    "pacing-99": Metric("pacing", "99th percentile", "µs"),
    "threads-own": Metric("threads", "own indexes"),
    "threads-interleaved": Metric("threads", "interleaved"),
    "lease-renew": Metric("lease-renew", "renew"),
    "lease-claim": Metric("lease-claim", "claim"),
    "lease-wake-one": Metric("lease-wake", "lone expiry, 1 claimer"),
    "lease-wake-many": Metric("lease-wake", "lone expiry, 32 claimers"),
    "late-cascade": Metric("cascade", "cascade", "ms"),
    "late-pushback": Metric("pushback", "pushed back", "ms"),
    "longest-dispatch": Metric("polled-pushback", "longest dispatch", "ms"),
    "late-realtime": Metric("realtime", "real-time owner", "ms"),
    "late-weighted": Metric("weighted", "polling owner", "ms"),
    "slowdown": Metric("bystander", "bystander", "times slower"),
}

# The names that WORKLOAD= takes, and the scenarios that each needs.
WORKLOADS = {
    "servers": tuple(metric.scenario for metric in SERVER_METRICS.values()),
    **{name: (metric.scenario,) for name, metric in SERVER_METRICS.items()},
    "leases": ("lease-renew", "lease-claim", "lease-wake"),
    "keepalive": ("keepalive-ordered", "keepalive-random"),
    "expiry": ("fill-ordered", "fill-random"),
    "memory": ("fill-ordered",),
    "limits": tuple(name for name in SCENARIOS if name.startswith(("limit-", "fine-"))),
    **{name: (name,) for name in SCENARIOS if not name.startswith("fill-")},
}


def unit_of(metric: str, mode: str) -> str:
    return METRICS[metric.removesuffix(SPREAD)].unit or (
        "instructions" if mode == COUNTED else "ns")
