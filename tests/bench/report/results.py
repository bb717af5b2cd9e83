# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""A run's figures, and their CSV file."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .catalog import SPREAD, unit_of

CSV = "results.csv"


class Key(NamedTuple):
    mode: str
    peer: str
    metric: str
    timers: int


class Results(dict[Key, float]):
    def record(self, key: Key, runs: Sequence[float], loop_runs: Sequence[float]) -> None:
        """Noise only adds time, so a figure is the least run, less the least of the bare loop."""
        self[key] = min(runs) - min(loop_runs, default=0)
        if len(runs) > 1:
            self[key._replace(metric=key.metric + SPREAD)] = max(runs) - min(runs)

    def save(self, path: Path) -> None:
        with path.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, lineterminator="\n")
            writer.writerow([*Key._fields, "value", "unit"])
            writer.writerows([*key, value, unit_of(key.metric, key.mode)]
                             for key, value in sorted(self.items()))

    @classmethod
    def load(cls, path: Path) -> "Results":
        with path.open(newline="", encoding="utf-8") as file:
            return cls({Key(row["mode"], row["peer"], row["metric"], int(row["timers"])):
                        float(row["value"]) for row in csv.DictReader(file)})


def figure(value: float) -> str:
    """To three digits, or to a whole number if that has more."""
    decimals = 0 if value >= 99.95 or value == 0 else 1 if value >= 9.995 else 2
    return f"{value:,.{decimals}f}"
