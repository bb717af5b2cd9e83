# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The figures as Markdown tables, padded so that they also read well in a terminal."""

from dataclasses import dataclass

from .catalog import (COUNTED, LIMIT_COSTS, LIMIT_LATENESS, METRICS, NATIVE, PEERS, SCALE_METRICS,
                      SERVER_METRICS, SPREAD, USUAL_TIMERS)
from .results import Key, Results, figure


@dataclass(frozen=True)
class Table:
    """A row for each peer and size, and a column for each metric."""

    title: str
    metrics: tuple[str, ...]
    mode: str = COUNTED
    # Whether a figure's size is a number of timers, and so worth showing.
    shows_sizes: bool = True


TABLES = {
    "servers-counted": Table("Instructions per change", (*SERVER_METRICS, "bytes")),
    "servers-native": Table("Nanoseconds per change", (*SERVER_METRICS,), NATIVE),
    "calls": Table("System calls per 1,000 changes",
                   tuple(f"{metric}-calls" for metric in SERVER_METRICS)),
    "start-stop": Table("Instructions per pair", ("start-stop",)),
    "scale": Table("Instructions per change, at a number of timers", (*SCALE_METRICS,)),
    "restart": Table("Instructions per timer", ("restart",)),
    "idle": Table("Instructions per call that finds nothing", ("idle-read", "idle-timeout")),
    "pacing": Table("Pacing", ("pacing-rate", "pacing-median", "pacing-99")),
    "threads": Table("Nanoseconds per change, by two threads",
                     ("threads-own", "threads-interleaved"), NATIVE),
    "leases": Table("Instructions per lease", ("lease-renew", "lease-claim")),
    "lease-wake": Table("Instructions per lease", ("lease-wake-one", "lease-wake-many")),
    "crowd": Table("Emulated milliseconds", ("late-cascade", "late-pushback", "longest-dispatch")),
    "busy": Table("Emulated milliseconds late, or times slower, at a number of timers",
                  ("late-realtime", "late-weighted", "slowdown")),
    "limit-cost": Table("Instructions that a limit adds to a request", (*LIMIT_COSTS,),
                        shows_sizes=False),
    "limit-late": Table("Emulated microseconds late", (*LIMIT_LATENESS,), shows_sizes=False),
    "fine": Table("Microseconds late, and interrupts a second, at a tick of 1 µs",
                  ("fine-read", "fine-interrupts"), shows_sizes=False),
}

# What is measured, ktwheel's figure, and the rival.
HEADLINES = {
    "timeouts": ("moving one of 100,000",
                 Key(COUNTED, "array", "keepalive-random", USUAL_TIMERS[COUNTED]), "libev"),
    "time limits": ("a request under a 200 µs limit",
                    Key(COUNTED, "limit", "limit-200us", 1), "lazy-timer"),
    "leases": ("renewing one of 100,000",
               Key(COUNTED, "leases", "lease-renew", USUAL_TIMERS[COUNTED]), "shared-heap"),
}


def markdown(rows: list[list[str]], text_columns: int = 1) -> str:
    widths = [max(4, *map(len, column)) for column in zip(*rows)]
    rule = ["-" * (width - 1) + ("-" if place < text_columns else ":")
            for place, width in enumerate(widths)]
    return "\n".join("| " + " | ".join(
        cell.ljust(width) if place < text_columns else cell.rjust(width)
        for place, (cell, width) in enumerate(zip(row, widths))) + " |"
        for row in (rows[0], rule, *rows[1:]))


def with_spread(results: Results, key: Key) -> str:
    """Such as "31.2 +4": the least run, and how much more the slowest took."""
    spread = results.get(key._replace(metric=key.metric + SPREAD))
    return figure(results[key]) + ("" if spread is None else f" +{spread:,.0f}")


def figures_table(results: Results, table: Table) -> str:
    """Empty if none of it was measured. Where sizes differ, each row or cell names its own."""
    keys = [key for key in results if key.mode == table.mode and key.metric in table.metrics]
    if not keys:
        return ""
    metrics = [metric for metric in table.metrics if any(key.metric == metric for key in keys)]
    sizes = {key.timers for key in keys if table.shows_sizes}

    def cell(peer: str, metric: str) -> str:
        found = sorted(key for key in keys if (key.peer, key.metric) == (peer, metric))
        return ", ".join(with_spread(results, key)
                         + (f" at {key.timers:,}" if len(sizes) > 1 else "")
                         for key in found) or "-"

    rows = [["", *(METRICS[metric].title for metric in metrics)]]
    rows += [[PEERS[peer].title, *(cell(peer, metric) for metric in metrics)]
             for peer in PEERS if any(key.peer == peer for key in keys)]
    among = f", among {min(sizes):,} timers" if len(sizes) == 1 else ""
    return f"{table.title}{among} ({table.mode}):\n\n{markdown(rows)}"


def summary_table(results: Results) -> str:
    """For the README: one counted figure for each job, beside its rival's. Empty if one lacks."""
    rows = [["Job", "Instructions for", "Rival", "ktwheel", "The rival"]]
    for job, (what, ours, rival) in HEADLINES.items():
        theirs = ours._replace(peer=rival)
        if ours not in results or theirs not in results:
            return ""
        rows.append([job, what, PEERS[rival].title, figure(results[ours]), figure(results[theirs])])
    return markdown(rows, text_columns=3)


def all_tables(results: Results) -> dict[str, str]:
    """By the name of the block that each fills, the server workloads first."""
    tables = {name: figures_table(results, table) for name, table in TABLES.items()}
    return {name: table for name, table in tables.items() if table}
