# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""SVG plots: cost against the number of timers, and lateness."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from .catalog import METRICS, MODES, PEERS, unit_of
from .results import Key, Results

WIDTH = 920
COSTS = ("add", "refresh", "cancel", "expiry")
LATENESS = ("late-p50", "late-p99", "late-worst")
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class LogAxis:
    """Whole decades, laid out from pixel @start to pixel @end."""

    low: int
    high: int
    start: float
    end: float

    @classmethod
    def around(cls, values: Iterable[float], start: float, end: float) -> "LogAxis":
        logs = [math.log10(max(value, 1)) for value in values]
        low = math.floor(min(logs))
        return cls(low, max(math.ceil(max(logs)), low + 1), start, end)

    def at(self, value: float) -> float:
        share = (math.log10(max(value, 1)) - self.low) / (self.high - self.low)
        return round(self.start + share * (self.end - self.start), 1)

    def decades(self) -> list[tuple[int, float]]:
        return [(power, self.at(10**power)) for power in range(self.low, self.high + 1)]


def text(x: float, y: float, words: str, anchor: str = "start", bold: bool = False) -> str:
    weight = ' font-weight="bold"' if bold else ""
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}"{weight}>{escape(words)}</text>'


def line(points: Iterable[tuple[float, float]], colour: str = "#ddd", width: float = 1) -> str:
    path = " ".join(f"{x},{y}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def dot(x: float, y: float, colour: str, radius: float, fill: str = "") -> str:
    return f'<circle cx="{x}" cy="{y}" r="{radius}" fill="{fill or colour}" stroke="{colour}"/>'


def series(points: list[tuple[float, float]], peer: str) -> list[str]:
    colour = PEERS[peer].colour
    width = 3 if peer.startswith("ktwheel") else 1.5
    return [line(points, colour, width), *(dot(x, y, colour, width) for x, y in points)]


def document(title: str, height: int, parts: list[str]) -> str:
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="13">',
        f'<title>{escape(title)}</title><rect width="100%" height="100%" fill="white"/>',
        text(20, 26, title, bold=True), *parts, "</svg>\n"])


def cost_panel(figures: dict[Key, float], title: str, left: int, top: int) -> list[str]:
    across = LogAxis.around((key.timers for key in figures), left, left + 270)
    up = LogAxis.around(figures.values(), top + 290, top)
    parts = [text(left, top - 12, title, bold=True),
             text(left + 135, up.start + 36, "live timers", "middle")]
    for power, x in across.decades():
        parts += [line([(x, up.start), (x, up.end)]),
                  text(x, up.start + 18, "10" + str(power).translate(SUPERSCRIPTS), "middle")]
    for power, y in up.decades():
        parts += [line([(across.start, y), (across.end, y)]),
                  text(left - 8, y + 4, f"{10**power:,}", "end")]
    for peer in reversed(PEERS):
        points = [(across.at(key.timers), up.at(value))
                  for key, value in sorted(figures.items()) if key.peer == peer]
        if points:
            parts += series(points, peer)
    return parts


def cost_plot(figures: dict[Key, float], mode: str) -> str:
    parts: list[str] = []
    metrics = [metric for metric in COSTS if any(key.metric == metric for key in figures)]
    for place, metric in enumerate(metrics):
        parts += cost_panel({key: value for key, value in figures.items() if key.metric == metric},
                            METRICS[metric].title, 85 + 360 * (place % 2), 70 + 365 * (place // 2))
    for place, peer in enumerate(name for name in PEERS if any(k.peer == name for k in figures)):
        y = 76 + 22 * place
        parts += [*series([(738, y), (760, y)], peer), text(770, y + 4, peer)]
    return document(f"Cost per operation in {unit_of('add', mode)} ({mode}); lower is better",
                    50 + 365 * math.ceil(len(metrics) / 2), parts)


def lateness_plot(figures: dict[Key, float], mode: str) -> str:
    across = LogAxis.around(figures.values(), 170, WIDTH - 50)
    sizes = {key.peer: key.timers for key in sorted(figures)}
    bottom = 50 + 24 * len(sizes)
    parts: list[str] = []
    for power, x in across.decades():
        parts += [line([(x, 45), (x, bottom)]), text(x, bottom + 18, f"{10**power:,}", "middle")]
    for place, peer in enumerate(name for name in PEERS if name in sizes):
        y, colour = 60 + 24 * place, PEERS[peer].colour
        median, p99, worst = (across.at(figures[Key(mode, peer, metric, sizes[peer])])
                              for metric in LATENESS)
        parts += [text(across.start - 12, y + 4, peer, "end"),
                  line([(median, y), (worst, y)], colour, 2), dot(median, y, colour, 5),
                  line([(worst, y - 8), (worst, y + 8)], colour, 2),
                  dot(p99, y, colour, 3.5, "white")]
    return document(f"Lateness of a lone timer in µs ({mode}): median (dot), 99th percentile "
                    "(ring) and worst (bar)", bottom + 35, parts)


def all_plots(results: Results) -> dict[str, str]:
    plots = {}
    for mode in MODES:
        for name, metrics, draw in (("cost", COSTS, cost_plot),
                                    ("lateness", LATENESS, lateness_plot)):
            figures = {key: value for key, value in results.items()
                       if key.mode == mode and key.metric in metrics}
            if figures:
                plots[f"{name}-{mode}.svg"] = draw(figures, mode)
    return plots
