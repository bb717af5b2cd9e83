# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The figures as Markdown tables, padded so that they also read well in a terminal."""

from dataclasses import dataclass

from .catalog import COUNTED, METRICS, MODES, PEERS, unit_of
from .results import Key, Results, figure
from .targets import target_rows


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    metrics: tuple[str, ...]
    # Each cost is also given as a multiple of the first peer's among these.
    yardsticks: tuple[str, ...] = ()


OBJECTS = ("ktwheel-object", "ktwheel-user-object")

TABLES = (
    Table("costs", "Cost per operation", ("add", "refresh", "cancel", "expiry"), OBJECTS),
    Table("threads", "One wheel shared by threads", ("refresh-2-threads",)),
    Table("memory", "Memory per timer", ("user-bytes", "kernel-bytes")),
    Table("keepalive", "Every timer kept alive", ("steady", "wakeups", "syscalls"), OBJECTS),
    Table("lateness", "Lateness of a lone timer", ("late-p50", "late-p99", "late-worst")),
    Table("slot", "Worst lateness of a probe beside timers in one slot",
          ("late-cascade", "late-pushback", "late-unread", "late-neighbour")),
    Table("growth", "Growing from empty", ("longest-add",)),
    Table("echo", "Echo server", ("echo",), OBJECTS),
)


def markdown(rows: list[list[str]], text_columns: int) -> str:
    widths = [max(4, *map(len, column)) for column in zip(*rows)]
    rule = ["-" * (width - 1) + ("-" if place < text_columns else ":")
            for place, width in enumerate(widths)]
    return "\n".join("| " + " | ".join(
        cell.ljust(width) if place < text_columns else cell.rjust(width)
        for place, (cell, width) in enumerate(zip(row, widths))) + " |"
        for row in (rows[0], rule, *rows[1:]))


def cell(results: Results, table: Table, key: Key) -> str:
    if key not in results:
        return ""
    yardsticks = [results[other] for peer in table.yardsticks
                  if (other := key._replace(peer=peer)) in results]
    if not yardsticks or METRICS[key.metric].unit:
        return figure(results[key])
    return f"{figure(results[key])} ({results[key] / yardsticks[0]:,.2f}×)"


def render(results: Results, table: Table, mode: str, timers: int) -> str:
    """A peer that stops short of @timers is shown at its largest size."""
    rows = [["", *(f"{METRICS[metric].title} ({unit_of(metric, mode)})"
                   for metric in table.metrics)]]
    for peer in PEERS:
        size = max((key.timers for key in results if (key.mode, key.peer) == (mode, peer)
                    and key.metric in table.metrics and key.timers <= timers), default=0)
        if size:
            rows.append([peer if size == timers else f"{peer}, at {size:,}",
                         *(cell(results, table, Key(mode, peer, metric, size))
                           for metric in table.metrics)])
    return f"{table.title}: {mode}, {timers:,} timers.\n\n{markdown(rows, 1)}"


def shown_size(results: Results, table: Table, mode: str) -> int:
    """That of the targets where it was measured. Caches matter most at the larger one."""
    usual = 10**5 if mode == COUNTED else 10**6
    sizes = results.sizes(mode, table.metrics)
    return usual if usual in sizes else max(sizes, default=0)


def all_tables(results: Results) -> dict[str, str]:
    tables = {f"{table.name}-{mode}": render(results, table, mode, size)
              for mode in MODES for table in TABLES if (size := shown_size(results, table, mode))}
    if len(rows := target_rows(results)) > 1:
        tables["targets"] = markdown(rows, len(rows[0]))
    return tables
